// Timing measures how far "hotline compare" can be trusted, on the ten
// benchmarks in testdata/kernels:
//
//	go run ./bench/timing quiet   # identical code: every alarm is false
//	go run ./bench/timing busy    # the same, beside a busy neighbour
//	go run ./bench/timing slower  # 5% more work, one benchmark at a time
//
// Run it from the repository's root. It needs git.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/bench/internal/harness"
	"github.com/hotline/hotline/internal/result"
)

var (
	repeats = flag.Int("repeats", 0, "how many comparisons to make of each benchmark (default: 5, or 2 for slower)")
	keep    = flag.String("out", "", "keep each comparison's raw data under this directory")
)

func main() {
	harness.Main(func(dir string) error {
		experiment := map[string]func(*lab) error{"quiet": identical, "busy": besideNeighbour, "slower": slower}[flag.Arg(0)]
		if experiment == nil || flag.NArg() != 1 {
			return errors.New("usage: go run ./bench/timing [flags] quiet|busy|slower")
		}
		l := &lab{module: filepath.Join(dir, "kernels")}
		if err := l.setUp(); err != nil {
			return err
		}
		return experiment(l)
	})
}

// A lab is a repository of the kernels, with 20 rounds at HEAD.
type lab struct {
	module      string
	comparisons int
}

func (l *lab) setUp() error {
	return errors.Join(
		os.CopyFS(l.module, os.DirFS("bench/timing/testdata/kernels")),
		os.WriteFile(filepath.Join(l.module, "go.mod"), []byte("module kernels\n\ngo 1.24\n"), 0o666),
		l.setRounds(20),
		harness.Commit(l.module),
	)
}

// setRounds also adds a comment of its own, so that each comparison has new layouts.
func (l *lab) setRounds(n int) error {
	return os.WriteFile(filepath.Join(l.module, "rounds.go"), fmt.Appendf(nil, "package kernels\n\nconst Rounds = %d // %x\n", n, rand.Uint64()), 0o666)
}

func (l *lab) compare(rounds int, bench string) (result.Comparison, time.Duration, error) {
	var c result.Comparison
	if err := l.setRounds(rounds); err != nil {
		return c, 0, err
	}
	l.comparisons++
	out := filepath.Join(cmp.Or(*keep, filepath.Dir(l.module)), fmt.Sprintf("%s-%02d", flag.Arg(0), l.comparisons))
	start := time.Now()
	text, err := harness.Output("hotline", "compare", l.module, "--json", "--bench", bench, "--out", out)
	if err != nil {
		return c, 0, err
	}
	return c, time.Since(start), json.Unmarshal([]byte(text), &c)
}

func identical(l *lab) error {
	all, timed := map[result.RowVerdict]int{}, map[result.RowVerdict]int{}
	for range cmp.Or(*repeats, 5) {
		c, _, err := l.compare(20, ".")
		if err != nil {
			return err
		}
		for _, r := range c.Rows {
			if all[r.Verdict]++; r.Unit == result.UnitTime || r.Unit == result.UnitCPU {
				timed[r.Verdict]++
			}
			if r.Verdict == result.Better || r.Verdict == result.Worse {
				fmt.Println("false alarm:", r.Sentence())
			}
		}
	}
	for i, counts := range []map[result.RowVerdict]int{all, timed} {
		alarms := counts[result.Better] + counts[result.Worse]
		fmt.Printf("%s: %d false alarms in %d (%d same, %d unsure)\n", []string{"all rows", "time and CPU rows"}[i],
			alarms, alarms+counts[result.Same]+counts[result.Unsure], counts[result.Same], counts[result.Unsure])
	}
	return nil
}

// besideNeighbour runs a neighbour that churns memory on one core, in bursts of
// up to 300 ms with shorter pauses. A steady load would be easier.
func besideNeighbour(l *lab) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		memory := make([]byte, 64<<20)
		for ctx.Err() == nil {
			for end := time.Now().Add(rand.N(300 * time.Millisecond)); time.Now().Before(end); {
				for range 10_000 {
					memory[rand.N(len(memory))]++
				}
			}
			time.Sleep(rand.N(100 * time.Millisecond))
		}
	}()
	return identical(l)
}

func slower(l *lab) error {
	const limit = 15 * time.Second
	found := 0
	var times []time.Duration
	for range cmp.Or(*repeats, 2) {
		for name := range strings.FieldsSeq("Arithmetic Hash Lookup Sort Format Match Encode Tree Split Locked") {
			c, took, err := l.compare(21, "^Benchmark"+name+"$")
			if err != nil {
				return err
			}
			row := c.Rows[slices.IndexFunc(c.Rows, func(r result.Row) bool { return r.Unit == result.UnitTime })]
			fmt.Printf("%-6s after %4.1fs, %2d layouts: %s\n", row.Verdict, took.Seconds(), row.Samples, row.Sentence())
			if times = append(times, took); row.Verdict == result.Worse && took <= limit {
				found++
			}
		}
	}
	slices.Sort(times)
	fmt.Printf("found within %v: %d of %d; the median command took %.1fs, the longest %.1fs\n", limit, found, len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	return nil
}
