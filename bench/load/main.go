//go:build linux

// Load holds "hotline load" against the other generators that are on PATH, in
// interleaved rounds, with nginx on core 0 and the generator on core 1:
//
//	go run ./bench/load
//
// Run it from the repository's root, on Linux, with nginx and wrk installed.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/bench/internal/nginx"
)

var (
	rounds  = flag.Int("rounds", 11, "how many runs to make of each generator")
	seconds = flag.Int("seconds", 2, "how long each run is")
	only    = flag.String("only", "", "run only wrk and the generators that match")
	parts   = flag.String("parts", "tiny,10k,rate,memory", "what to measure")
)

// In a command, T stands for the seconds. vegeta reads its URL from standard input.
var generators = []struct{ name, command string }{
	{"wrk", "wrk -t1 -c100 -d T URL"},
	{"hotline", "hotline load -c 100 -t T URL"},
	{"hotline --portable", "hotline load --portable -c 100 -t T URL"},
	{"ab -k", "ab -q -k -c 100 -t T -n 2000000 URL"},
	{"bombardier", "bombardier -c 100 -d Ts URL"},
	{"hey", "hey -c 100 -z Ts URL"},
	{"vegeta", "vegeta attack -rate 0 -max-workers 100 -duration Ts -max-body 0"},
}

func main() { harness.Main(compare) }

func compare(dir string) error {
	if err := os.WriteFile(filepath.Join(dir, "10k"), bytes.Repeat([]byte("x"), 10<<10), 0o644); err != nil {
		return err
	}
	server, err := nginx.Start(dir, 0, "", nginx.Tiny)
	if err != nil {
		return err
	}
	defer server.Stop()
	for part := range strings.SplitSeq(*parts, ",") {
		switch part {
		case "rate":
			err = fixedRate(server)
		case "memory":
			err = memory(server)
		default:
			err = flatOut(server, "/"+part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A sample is one run of a generator.
type sample struct {
	requests, cpu, wall float64
	// megabytes is the peak of what it allocated. The pages of its own file, which Linux shares and can drop, do not count.
	megabytes float64
}

func measure(server *nginx.Server, command, path string) (s sample, err error) {
	url := "http://" + server.Address + path
	command = strings.NewReplacer(" T", fmt.Sprint(" ", *seconds), "URL", url).Replace(command)
	cmd := exec.Command("taskset", append([]string{"-c", "1"}, strings.Fields(command)...)...)
	cmd.Stdin = strings.NewReader("GET " + url)
	before, err := server.Served()
	if err != nil {
		return s, err
	}
	start := time.Now()
	peak, err := runWatchingMemory(cmd)
	if err != nil {
		return s, fmt.Errorf("%s: %w", command, err)
	}
	wall, state := time.Since(start), cmd.ProcessState
	after, err := server.Served()
	return sample{float64(after - before - 1), (state.UserTime() + state.SystemTime()).Seconds(), wall.Seconds(), peak}, err
}

var anonymousMemory = regexp.MustCompile(`RssAnon:\s*(\d+) kB`)

// runWatchingMemory runs cmd, and returns the peak of its anonymous memory in megabytes. Linux keeps no such peak, so it is sampled.
func runWatchingMemory(cmd *exec.Cmd) (peak float64, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(50 * time.Millisecond); ; {
		select {
		case err := <-ended:
			return peak, err
		case <-tick:
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // it may just have ended
		if m := anonymousMemory.FindSubmatch(status); m != nil {
			kilobytes, _ := strconv.ParseFloat(string(m[1]), 64)
			peak = max(peak, kilobytes/1024)
		}
	}
}

func flatOut(server *nginx.Server, path string) error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	samples := make([][]sample, len(generators))
	for range *rounds {
		for _, i := range rand.Perm(len(generators)) {
			g := generators[i]
			if _, err := exec.LookPath(strings.Fields(g.command)[0]); i > 0 && (err != nil || !wanted.MatchString(g.name)) {
				continue
			}
			s, err := measure(server, g.command, path)
			if err != nil {
				return err
			}
			samples[i] = append(samples[i], s)
		}
	}
	fmt.Printf("\n| %s | Requests a CPU-second, over wrk's | Requests a second | Peak MB allocated |\n|---|---|---|---|\n", path)
	for i, runs := range samples {
		if wrk, n := samples[0], len(runs); n > 0 {
			fmt.Printf("| %s | %s | %s | %s |\n", generators[i].name,
				harness.Spread("%.2f", n, func(j int) float64 { return runs[j].requests / runs[j].cpu / (wrk[j].requests / wrk[j].cpu) }),
				harness.Spread("%.0f", n, func(j int) float64 { return runs[j].requests / runs[j].wall }),
				harness.Spread("%.0f", n, func(j int) float64 { return runs[j].megabytes }))
		}
	}
	return nil
}

func fixedRate(server *nginx.Server) error {
	runs := make([]sample, *rounds)
	for i := range runs {
		var err error
		if runs[i], err = measure(server, "hotline load -c 100 --rate 20000 -t 5", "/tiny"); err != nil {
			return err
		}
	}
	fmt.Printf("\nAt 20,000 a second for 5s: %s a second of the process's life, on %s of a core\n",
		harness.Spread("%.0f", len(runs), func(i int) float64 { return runs[i].requests / runs[i].wall }),
		harness.Spread("%.2f", len(runs), func(i int) float64 { return runs[i].cpu / runs[i].wall }))
	return nil
}

func memory(server *nginx.Server) error {
	for _, n := range []int{300_000, 3_000_000} {
		s, err := measure(server, fmt.Sprint("hotline load -c 100 -n ", n), "/tiny")
		if err != nil {
			return err
		}
		fmt.Printf("%.0f requests: a peak of %.1f MB allocated\n", s.requests, s.megabytes)
	}
	return nil
}
