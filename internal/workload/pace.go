package workload

import (
	"context"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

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
	Batch    int
	ExitCode int // of a program
}

// maxIterations is the testing package's own limit.
const maxIterations = 1_000_000_000

// Iterations returns how many iterations take d, and at least one.
func (p Pace) Iterations(d time.Duration) int {
	return int(max(1, min(float64(d)/p.NsPerOp, maxIterations)))
}

// Duration returns how long a process of n iterations runs.
func (p Pace) Duration(n int) time.Duration {
	return p.Setup + time.Duration(p.NsPerOp*float64(n))
}

// IdleIterations is the length of a run that shows the cost of set-up. One
// iteration would not do: the testing package then sets up once, not twice.
const IdleIterations = 2

// Calibrate finds a benchmark's pace in a few short runs.
func (r *Runner) Calibrate(ctx context.Context, build gotool.Build, b *Benchmark) (Pace, error) {
	const (
		enough = 8 * time.Millisecond
		slowOp = 300 * time.Millisecond
	)
	if b.Program != nil {
		return r.calibrateProgram(ctx, build, b)
	}
	once := b.first.Timed()
	slow := Pace{Setup: 2 * max(0, b.first.Wall-once), NsPerOp: float64(once)}
	if once > max(r.Patience/10, 2*time.Second) {
		return slow, nil
	}
	idle, err := r.Run(ctx, build, b, IdleIterations, 3*b.first.Wall)
	if err != nil {
		return Pace{}, err
	}
	if once > slowOp && idle.Timed() > once*8/5 {
		slow.NsPerOp = float64(idle.Timed()) / IdleIterations
		return slow, nil
	}
	// What more iterations add must stand out from the noise of the set-up,
	// which the timer may or may not count.
	timedGoal, wallGoal := max(enough, 2*idle.Timed()), max(4*enough, 2*idle.Wall)
	growth := float64(timedGoal) / float64(max(idle.Timed(), 1))
	for n := IdleIterations; ; {
		// A benchmark may get dearer as b.N grows, or stop its timer for most
		// of each iteration, so the steps are bounded.
		n = int(min(float64(n)*min(max(2*growth, 2), 200), maxIterations))
		long, err := r.Run(ctx, build, b, n, idle.Wall+2*wallGoal)
		if err != nil {
			return Pace{}, err
		}
		timed, wall := long.Timed()-idle.Timed(), long.Wall-idle.Wall
		if timed < timedGoal && wall < wallGoal && n < maxIterations {
			growth = min(float64(timedGoal)/float64(max(timed, 1)), float64(wallGoal)/float64(max(wall, 1)))
			continue
		}
		extra := float64(n - IdleIterations)
		pace := Pace{NsPerOp: max(float64(timed)/extra, 0.1), BytesPerOp: long.PerOp[result.UnitBytes], AllocsPerOp: long.PerOp[result.UnitAllocs], Counted: true}
		pace.TimedSetup = max(0, idle.Timed()-pace.Duration(IdleIterations))
		if wall > 2*timed+idle.Wall/2 {
			pace.NsPerOp = float64(wall) / extra
		}
		pace.Setup = max(0, idle.Wall-pace.Duration(IdleIterations))
		return pace, nil
	}
}

// BriefIterations returns a number of iterations that is quick even under the
// race detector, and enough for a parallel benchmark's goroutines to meet.
func (b *Benchmark) BriefIterations() int {
	const brief, most = 50 * time.Millisecond, 5000
	return min(b.IterationsIn(brief), most)
}

// IterationsIn estimates, from its first, how many iterations take d.
func (b *Benchmark) IterationsIn(d time.Duration) int {
	return Pace{NsPerOp: max(1, float64(b.first.Timed()))}.Iterations(d)
}
