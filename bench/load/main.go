//go:build linux

// Load holds "hotline load" against the other generators that are on PATH, in
// interleaved rounds, with nginx on core 0 and the generator on core 1:
//
//	go run ./bench/load
//
// Run it from the repository's root, on Linux, with nginx and wrk installed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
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

func main() {
	log.SetFlags(0)
	flag.Parse()
	dir, err := os.MkdirTemp("", "hotline-load-")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(compare(dir), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func compare(dir string) error {
	if out, err := exec.Command("go", "build", "-o", dir, "./cmd/hotline").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	os.Setenv("PATH", dir+":"+os.Getenv("PATH")+":/usr/sbin")
	os.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache"))
	server, err := startNginx(dir)
	if err != nil {
		return err
	}
	defer server.stop()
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
	requests, cpu, wall, megabytes float64
}

func measure(server *nginx, command, path string) (s sample, err error) {
	url := server.url + path
	command = strings.NewReplacer(" T", fmt.Sprint(" ", *seconds), "URL", url).Replace(command)
	cmd := exec.Command("taskset", append([]string{"-c", "1"}, strings.Fields(command)...)...)
	cmd.Stdin = strings.NewReader("GET " + url)
	before, err := server.served()
	if err != nil {
		return s, err
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return s, fmt.Errorf("%s: %w", command, err)
	}
	wall, state := time.Since(start), cmd.ProcessState
	after, err := server.served()
	return sample{float64(after - before - 1), (state.UserTime() + state.SystemTime()).Seconds(), wall.Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}, err
}

// spread returns the median of a figure, with its least and greatest values.
func spread(format string, n int, figure func(i int) float64) string {
	values := make([]float64, n)
	for i := range values {
		values[i] = figure(i)
	}
	slices.Sort(values)
	return fmt.Sprintf(format+" ("+format+" to "+format+")", values[n/2], values[0], values[n-1])
}

func flatOut(server *nginx, path string) error {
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
	fmt.Printf("\n| %s | Requests a CPU-second, over wrk's | Requests a second | Peak MB |\n|---|---|---|---|\n", path)
	for i, runs := range samples {
		if wrk, n := samples[0], len(runs); n > 0 {
			fmt.Printf("| %s | %s | %s | %s |\n", generators[i].name,
				spread("%.2f", n, func(j int) float64 { return runs[j].requests / runs[j].cpu / (wrk[j].requests / wrk[j].cpu) }),
				spread("%.0f", n, func(j int) float64 { return runs[j].requests / runs[j].wall }),
				spread("%.0f", n, func(j int) float64 { return runs[j].megabytes }))
		}
	}
	return nil
}

func fixedRate(server *nginx) error {
	runs := make([]sample, *rounds)
	for i := range runs {
		var err error
		if runs[i], err = measure(server, "hotline load -c 100 --rate 20000 -t 5", "/tiny"); err != nil {
			return err
		}
	}
	fmt.Printf("\nAt 20,000 a second for 5s: %s a second of the process's life, on %s of a core\n",
		spread("%.0f", len(runs), func(i int) float64 { return runs[i].requests / runs[i].wall }),
		spread("%.2f", len(runs), func(i int) float64 { return runs[i].cpu / runs[i].wall }))
	return nil
}

func memory(server *nginx) error {
	for _, n := range []int{300_000, 3_000_000} {
		s, err := measure(server, fmt.Sprint("hotline load -c 100 -n ", n), "/tiny")
		if err != nil {
			return err
		}
		fmt.Printf("%.0f requests: a peak of %.1f MB\n", s.requests, s.megabytes)
	}
	return nil
}
