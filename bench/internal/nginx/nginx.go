//go:build linux

// Package nginx runs one worker of nginx for a benchmark.
package nginx

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/hotline/hotline/bench/internal/harness"
)

const config = `daemon off; master_process off; pid %[1]s/pid; error_log stderr crit;
events { worker_connections 16384; }
http {
	access_log off; keepalive_requests 1000000000; open_file_cache max=10;
	client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
	%[3]s
	server {
		listen %[2]s; root %[1]s;
		location = /status { stub_status; }
		%[4]s
	}
}
`

// Tiny is a location that answers with three bytes.
const Tiny = `location = /tiny { return 200 "ok\n"; }`

// A Server is a running nginx.
type Server struct {
	Address string
	process *exec.Cmd
}

// Start serves dir on a core, with more configuration for the http block and for the server.
func Start(dir string, core int, upstreams, locations string) (*Server, error) {
	address, err := harness.FreeAddress()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, address+".conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, config, dir, address, upstreams, locations), 0o644); err != nil {
		return nil, err
	}
	s := &Server{address, exec.Command("taskset", "-c", strconv.Itoa(core), "nginx", "-e", "stderr", "-c", path)}
	s.process.Stderr, s.process.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	for range 100 {
		if _, err = s.Served(); err == nil {
			return s, nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	s.Stop()
	return nil, fmt.Errorf("nginx did not start: %w", err)
}

// PID returns its process's id.
func (s *Server) PID() int { return s.process.Process.Pid }

// Stop kills it.
func (s *Server) Stop() {
	_ = s.process.Process.Kill() // it may have failed already
	_ = s.process.Wait()
}

// Served returns how many requests nginx has had, so that no generator is taken at its word.
func (s *Server) Served() (requests int, err error) {
	response, err := http.Get("http://" + s.Address + "/status")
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
