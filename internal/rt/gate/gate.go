//go:build go1.22

// Package gate is compiled into the user's benchmarks, through an overlay. It makes a
// benchmark wait for hotline, so that two live processes can take turns a few milliseconds long.
//
// A turn is one run of the benchmark's function or, with TurnsVariable, a part of its loop.
// Before each turn the process reads a byte that says which core to start on.
package gate

import (
	"fmt"
	"os"
	"testing"
	"time"
)

const (
	// Variable names the benchmark to hold.
	Variable = "HOTLINE_GATE"
	// Waiting is the line that is printed before a whole run is held.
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
	b.Cleanup(func() { running = false })
	b.StopTimer()
	if turns := os.Getenv(TurnsVariable); turns != "" {
		divide(b, turns)
	} else {
		holdRun(b)
	}
	b.ResetTimer()
	b.StartTimer()
}

func holdRun(b *testing.B) {
	fmt.Fprintf(out, "\n%s\n", Waiting)
	moveTo(awaitTurn())
	start := time.Now()
	before, _ := usage()
	b.Cleanup(func() {
		after, _ := usage()
		fmt.Fprintf(out, "\n%s%d %d\n", Used, after-before, time.Since(start))
	})
}

// moveTo starts a turn on a core, and leaves the thread free to move on. Cores differ in
// speed from moment to moment, and left alone, each of two processes would keep to its own.
func moveTo(core int) { unpin(pin(core)) }

var token [1]byte

func awaitTurn() (core int) {
	if !readToken() {
		os.Exit(1) // hotline has gone
	}
	return int(token[0])
}
