//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const nginxConfig = `daemon off; master_process off; pid %[1]s/pid; error_log stderr;
events { worker_connections 4096; }
http {
	access_log off; keepalive_requests 1000000000; open_file_cache max=10;
	client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
	server {
		listen %[2]s; root %[1]s;
		location = /tiny { return 200 "ok\n"; }
		location = /status { stub_status; }
	}
}
`

// An nginx is one worker on core 0.
type nginx struct {
	url     string
	process *exec.Cmd
}

func startNginx(dir string) (*nginx, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address, config := listener.Addr().String(), filepath.Join(dir, "nginx.conf")
	listener.Close()
	for path, content := range map[string][]byte{config: fmt.Appendf(nil, nginxConfig, dir, address), filepath.Join(dir, "10k"): bytes.Repeat([]byte("x"), 10<<10)} {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return nil, err
		}
	}
	n := &nginx{url: "http://" + address, process: exec.Command("taskset", "-c", "0", "nginx", "-e", "stderr", "-c", config)}
	n.process.Stderr, n.process.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := n.process.Start(); err != nil {
		return nil, err
	}
	for range 100 {
		if _, err = n.served(); err == nil {
			return n, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	n.stop()
	return nil, fmt.Errorf("nginx did not start: %w", err)
}

func (n *nginx) stop() {
	_ = n.process.Process.Kill() // it may have failed already
	_ = n.process.Wait()
}

// served returns how many requests nginx has had, so that no generator is taken at its word.
func (n *nginx) served() (requests int, err error) {
	response, err := http.Get(n.url + "/status")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	_, counts, _ := bytes.Cut(text, []byte("requests\n"))
	var accepted, handled int
	_, err = fmt.Sscan(string(counts), &accepted, &handled, &requests)
	return requests, err
}
