package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// kernelsWith declares the rounds, and some functions that are linked but never run. So no two
// versions have the same machine code, or the same layouts, and only the timing can compare them.
func kernelsWith(rounds int) string {
	text := fmt.Sprintf("const Rounds = %d\n\nvar unused []func() int\n\nfunc init() {\n", rounds)
	for range 1 + rand.N(200) {
		text += fmt.Sprintf("\tunused = append(unused, func() int { return %d })\n", rand.Int32())
	}
	return text + "}"
}

func falseAlarms(dir string) error {
	l, err := newLab(dir, "kernels", kernelsWith(20))
	if err != nil {
		return err
	}
	counts := make(map[string]map[result.RowVerdict]int)
	for range cmp.Or(*repeats, 20) {
		if err := l.edit(kernelsWith(20)); err != nil {
			return err
		}
		rows, _, err := l.compare()
		if err != nil {
			return err
		}
		for _, r := range rows {
			if counts[r.Measure()] == nil {
				counts[r.Measure()] = make(map[result.RowVerdict]int)
			}
			if counts[r.Measure()][r.Verdict]++; r.Verdict == result.Better || r.Verdict == result.Worse {
				fmt.Println("false alarm:", r.Sentence())
			}
		}
	}
	for _, measure := range []string{"time", "CPU", "bytes", "allocs"} {
		n := counts[measure]
		alarms := n[result.Better] + n[result.Worse]
		fmt.Printf("%s: %d false alarms in %d rows (%d same, %d unsure)\n", measure, alarms, alarms+n[result.Same]+n[result.Unsure], n[result.Same], n[result.Unsure])
	}
	return nil
}

// besideNeighbour runs a neighbour that churns memory on one core, in bursts of
// up to 300 ms with shorter pauses. A steady load would be easier.
func besideNeighbour(dir string) error {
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
	return falseAlarms(dir)
}

// slower adds one round to so many.
func slower(dir string, rounds int, margin string) error {
	const soon = 10 * time.Second
	l, err := newLab(dir, "kernels", kernelsWith(rounds))
	if err != nil {
		return err
	}
	found, foundSoon := 0, 0
	var times []time.Duration
	for range cmp.Or(*repeats, 2) {
		for name := range strings.FieldsSeq("Arithmetic Hash Lookup Sort Format Match Encode Tree Split Locked") {
			if err := l.edit(kernelsWith(rounds + 1)); err != nil {
				return err
			}
			rows, took, err := l.compare("--bench", "^Benchmark"+name+"$", "--margin", margin)
			if err != nil {
				return err
			}
			row := rowOf(rows, result.UnitTime)
			fmt.Printf("%-6s after %4.1fs, %2d layouts: %s\n", row.Verdict, took.Seconds(), row.Samples, row.Sentence())
			if times = append(times, took); row.Verdict == result.Worse {
				if found++; took <= soon {
					foundSoon++
				}
			}
		}
	}
	slices.Sort(times)
	fmt.Printf("found %d of %d, and %d within %v; the median command took %.1fs, the longest %.1fs\n",
		found, len(times), foundSoon, soon, times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	return nil
}
