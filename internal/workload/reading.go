package workload

import (
	"time"

	"github.com/hotline/hotline/internal/result"
)

// A Reading is the outcome of one run of one benchmark.
type Reading struct {
	Iterations int
	PerOp      map[string]float64 // by unit, as the benchmark printed it
	NotFinite  []string           // the units that it printed as NaN or Inf, which PerOp lacks
	Wall, CPU  time.Duration      // set-up included
	Peak       int64              // the memory of a benchmark's process, if that is known
	ExitCode   int                // of a program
}

// Timed returns how long the benchmark's timer ran.
func (r Reading) Timed() time.Duration {
	return time.Duration(r.PerOp[result.UnitTime] * float64(r.Iterations))
}

// CPUPerOp returns the timed share of the CPU time, or 0 if that is not known.
func (r Reading) CPUPerOp() float64 {
	if measured, ok := r.PerOp[result.UnitCPU]; ok {
		return measured
	}
	return r.PerOp[result.UnitTime] * float64(r.CPU) / float64(max(r.Wall, 1))
}

// A Pace tells how long a benchmark's process runs.
type Pace struct {
	Setup time.Duration // whatever the number of iterations
	// TimedSetup is the part of Setup that the benchmark's timer includes,
	// for want of b.ResetTimer. Short runs overstate it.
	TimedSetup              time.Duration
	NsPerOp                 float64 // of wall time, including any time with the timer stopped
	BytesPerOp, AllocsPerOp float64
	Counted                 bool // those two are known
	// Batch, if set, is how many iterations make a run: for a program, one.
	Batch int
	// LongBatch is how many iterations let the heap reach its size.
	LongBatch int
	ExitCode  int // of a program
}

// MaxIterations is the testing package's own limit.
const MaxIterations = 1_000_000_000

// Iterations returns how many iterations take d, and at least one.
func (p Pace) Iterations(d time.Duration) int {
	return int(max(1, min(float64(d)/p.NsPerOp, MaxIterations)))
}

// Duration returns how long a process of n iterations runs.
func (p Pace) Duration(n int) time.Duration {
	return p.Setup + time.Duration(p.NsPerOp*float64(n))
}

// IdleIterations is the length of a run that shows the cost of set-up. One
// iteration would not do: the testing package then sets up once, not twice.
const IdleIterations = 2
