//go:build linux

// Mirror holds "hotline mirror" against nginx's mirror directive at 2,000 requests a second, with
// the new build healthy and with it hung, in interleaved rounds:
//
//	go run ./bench/mirror
//
// Run it from the repository's root, on Linux, with nginx installed. The proxy has core 1, and all else core 0.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/bench/internal/nginx"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

var (
	rounds  = flag.Int("rounds", 5, "how many runs to make of each case")
	seconds = flag.Int("seconds", 4, "how long each half of a run is")
)

const (
	upstreams = "upstream old { server %s; keepalive 64; } upstream new { server %s; keepalive 64; }"
	locations = `proxy_http_version 1.1; proxy_set_header Connection ""; proxy_read_timeout 10s;
		location = /tiny { mirror /copy; proxy_pass http://old; }
		location = /copy { internal; proxy_pass http://new$request_uri; }`
)

// A sample is one run. Memory is read after each half, and the rest is of the second.
type sample struct {
	result.Load
	cpu time.Duration
	rss [2]int64
}

// A starter starts a proxy.
type starter func(dir, old, new string) (address string, pid int, stop func(), err error)

func main() { harness.Main(compare) }

func compare(dir string) error {
	var backends [2]*nginx.Server
	for i := range backends {
		server, err := nginx.Start(dir, 0, "", nginx.Tiny)
		if err != nil {
			return err
		}
		defer server.Stop()
		backends[i] = server
	}
	hung, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer hung.Close()
	go neverAnswer(hung)

	cases := []struct {
		name, new string
		start     starter
		runs      []sample
	}{
		{name: "hotline", new: backends[1].Address, start: startHotline},
		{name: "hotline, new build hung", new: hung.Addr().String(), start: startHotline},
		{name: "nginx", new: backends[1].Address, start: startNginx},
		{name: "nginx, new build hung", new: hung.Addr().String(), start: startNginx},
	}
	for range *rounds {
		for _, i := range rand.Perm(len(cases)) {
			c := &cases[i]
			address, pid, stop, err := c.start(dir, backends[0].Address, c.new)
			if err != nil {
				return err
			}
			s, err := measure(address, pid)
			if stop(); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			c.runs = append(c.runs, s)
		}
	}
	fmt.Println("| Proxy | Requests due that did not succeed | p99, ms | CPU a request, µs | MB, half way | MB, at the end |\n|---|---|---|---|---|---|")
	for _, c := range cases {
		column := func(format string, figure func(sample) float64) string {
			return harness.Spread(format, len(c.runs), func(i int) float64 { return figure(c.runs[i]) })
		}
		fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", c.name,
			column("%.0f", func(s sample) float64 { return float64(s.Requests + s.Unsent - s.Succeeded) }),
			column("%.2f", func(s sample) float64 { return s.Latencies.P99.Seconds() * 1e3 }),
			column("%.0f", func(s sample) float64 { return s.cpu.Seconds() * 1e6 / float64(s.Requests) }),
			column("%.0f", func(s sample) float64 { return float64(s.rss[0]) / 1e6 }),
			column("%.0f", func(s sample) float64 { return float64(s.rss[1]) / 1e6 }))
	}
	return nil
}

func neverAnswer(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			_, _ = io.Copy(io.Discard, conn) // until the proxy gives up
		}()
	}
}

func measure(address string, pid int) (s sample, err error) {
	for half := range s.rss {
		before := proc.UsageOf(pid).CPU
		out, err := exec.Command("taskset", "-c", "0", "hotline", "load", "--json", "--rate", "2000", "-s", "1s", "-t", fmt.Sprint(*seconds), "http://"+address+"/tiny").Output()
		if len(out) == 0 { // failed requests are a result
			return s, err
		}
		if err := json.Unmarshal(out, &s.Load); err != nil {
			return s, err
		}
		usage := proc.UsageOf(pid)
		s.cpu, s.rss[half] = usage.CPU-before, usage.RSS
	}
	return s, nil
}

func startNginx(dir, old, new string) (string, int, func(), error) {
	server, err := nginx.Start(dir, 1, fmt.Sprintf(upstreams, old, new), locations)
	if err != nil {
		return "", 0, nil, err
	}
	return server.Address, server.PID(), server.Stop, nil
}

func startHotline(_, old, new string) (string, int, func(), error) {
	address, err := harness.FreeAddress()
	if err != nil {
		return "", 0, nil, err
	}
	cmd := exec.Command("taskset", "-c", "1", "hotline", "mirror", "--listen", address, "--old", "http://"+old, "--new", "http://"+new, "--duration", "10m")
	if err := cmd.Start(); err != nil {
		return "", 0, nil, err
	}
	stop := func() {
		_ = cmd.Process.Signal(os.Kill) // its report is not wanted
		_ = cmd.Wait()
	}
	time.Sleep(500 * time.Millisecond)
	return address, cmd.Process.Pid, stop, nil
}
