//go:build go1.22

// Package gate is compiled into the user's benchmarks, through an overlay. It
// holds a benchmark at the start of each of its runs until hotline lets it go,
// so that two live processes can take turns a few milliseconds long.
package gate

import (
	"fmt"
	"os"
	"testing"
	"time"
)

const (
	// Variable names the benchmark to hold. A byte on standard input lets it go,
	// and says which core to start on.
	Variable = "HOTLINE_GATE"
	// Waiting is the line that a held benchmark prints.
	Waiting = "hotline-gate waiting"
	// Used starts the line that gives a run's CPU time and wall time.
	Used = "hotline-gate used "
)

var (
	// A benchmark may replace the standard streams.
	in, out = os.Stdin, os.Stdout
	held    = os.Getenv(Variable)
	running bool
)

// Enter is called first in every function that may be a benchmark.
func Enter(b *testing.B) {
	if running || b.Name() != held {
		return
	}
	running = true
	b.StopTimer()
	fmt.Fprintf(out, "\n%s\n", Waiting)
	var core [1]byte
	if _, err := in.Read(core[:]); err != nil {
		os.Exit(1) // hotline has gone
	}
	moveTo(int(core[0]))
	var cpu time.Duration
	var start time.Time
	b.Cleanup(func() {
		running = false
		fmt.Fprintf(out, "\n%s%d %d\n", Used, cpuTime()-cpu, time.Since(start))
	})
	cpu, start = cpuTime(), time.Now()
	b.ResetTimer()
	b.StartTimer()
}
