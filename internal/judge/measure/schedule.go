package measure

// This file decides how long each side's processes run, from the paces of both.

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/hotline/hotline/internal/workload"
)

type paces [2]workload.Pace

const (
	// Shorter turns see more nearly the same machine, and most of them have no collection. But each
	// starts with the other side's data in the core's caches, which counts where the sides differ much.
	shortTurn, longTurn = 600 * time.Microsecond, 10 * time.Millisecond
	// A process is measured for at least so long, after a warm-up.
	leastWindow, leastWarmUp = 16 * time.Millisecond, 5 * time.Millisecond
	// leastIterations are wanted of a slow benchmark, which may have another input for each, if they fit into longWindow.
	leastIterations, longWindow = 16, 150 * time.Millisecond
)

func within(a, b, factor float64) bool { return max(a, b) <= factor*min(a, b) }

func (p paces) areDivided() bool { return p[Old].Loop != nil && p[New].Loop != nil }

// areAlike reports whether the sides can run the same iterations. Paces are rough, and some costs depend on b.N.
func (p paces) areAlike() bool {
	return within(p[Old].NsPerOp, p[New].NsPerOp, 1.6)
}

func (p paces) hasLargeHeap() bool {
	return max(p[Old].Loop.HeapGoal, p[New].Loop.HeapGoal) >= workload.LargeHeap
}

// divided returns the schedules for one process of each side, which take the same number of turns.
func (p paces) divided(random *rand.Rand) (schedules [2]workload.Schedule) {
	turn := shortTurn
	if !p.areAlike() || p.hasLargeHeap() {
		turn = longTurn
	}
	// A process is worth as much measuring as its set-up has cost.
	window := max(leastWindow, 3*turn, min(max(p[Old].Setup, p[New].Setup), longWindow))
	var warmUp, length [2]int
	var turns float64
	phase := random.Float64() // so that no one place in the collector's cycle decides
	if !p.hasLargeHeap() {    // its cycle is known well, and starts with the process
		phase = 0.1 + phase/4
	}
	for side, pace := range p {
		loop := pace.Loop
		if pace.NsPerOp < float64(longWindow) {
			// The heap's pages are new until the first collection.
			warmUp[side] = loop.WarmUp + max(pace.Iterations(leastWarmUp), int((1+phase)*float64(loop.Cycle)))
		}
		length[side] = max(pace.Iterations(window), pace.Least, min(leastIterations, pace.Iterations(longWindow)))
		if loop.Cycle > 0 {
			length[side] = loop.Cycle * int(math.Ceil(float64(length[side])/float64(loop.Cycle)))
		}
		turns = max(turns, float64(length[side])*pace.NsPerOp/float64(turn))
	}
	if p.areAlike() {
		warmUp[Old], length[Old] = max(warmUp[Old], warmUp[New]), max(length[Old], length[New])
		warmUp[New], length[New] = warmUp[Old], length[Old]
	}
	for side, pace := range p {
		if goroutines := pace.Loop.Goroutines; goroutines > 1 { // each is in the middle of an iteration when a turn ends
			const iterationsEach = 16
			length[side] = max(length[side], min(2*iterationsEach*goroutines, pace.Iterations(2*longWindow)))
			turns = min(turns, float64(length[side]/(iterationsEach*goroutines)))
		}
		turns = min(turns, float64(length[side]))
	}
	if p.areAlike() {
		length[Old] = max(length[Old], length[New])
		length[New] = length[Old]
	}
	var expected time.Duration
	for side, pace := range p {
		s := workload.Schedule{Divided: true, Pace: pace, Turns: max(1, int(turns))}
		s.Iterations = int(math.Round(float64(length[side]) / float64(s.Turns)))
		s.WarmUp = (warmUp[side] + s.Iterations - 1) / s.Iterations
		schedules[side], expected = s, expected+pace.Duration(warmUp[side]+length[side])
	}
	schedules[Old].Expected, schedules[New].Expected = expected, expected
	return schedules
}

// whole returns the schedules for a number of whole runs.
func (p paces) whole(runs int, stretch float64) (schedules [2]workload.Schedule) {
	const timesTheSetUp = 30 // where the timer counts set-up, only longer runs make it negligible
	var n [2]int
	for side, pace := range p {
		length := max(shortTurn, min(pace.Setup/2, longWindow), min(timesTheSetUp*pace.TimedSetup, time.Second))
		n[side] = max(pace.Least, pace.Iterations(length))
	}
	if p.areAlike() {
		n[Old] = max(n[Old], n[New])
		n[New] = n[Old]
	}
	if batch := min(p[Old].Batch, p[New].Batch); batch > 0 {
		n = [2]int{batch, batch}
	}
	for side, pace := range p {
		schedules[side] = workload.Schedule{
			Turns: runs, Iterations: int(float64(n[side]) * stretch), Pace: pace, Expected: p[Old].Duration(n[Old]) + p[New].Duration(n[New]),
		}
	}
	return schedules
}
