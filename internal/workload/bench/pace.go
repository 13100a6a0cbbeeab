package bench

import (
	"context"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Pace implements workload.Workload.
func (s *Suite) Pace(ctx context.Context, build gotool.Build, b *workload.Benchmark) (workload.Pace, error) {
	pace, err := s.calibrate(ctx, build, b)
	if err == nil && pace.TimedSetup > 0 {
		pace.TimedSetup, err = s.warmSetup(ctx, build, b, pace)
	}
	pace.LongBatch = pace.Iterations(100 * time.Millisecond)
	return pace, err
}

// calibrate finds a benchmark's pace in a few short runs.
func (s *Suite) calibrate(ctx context.Context, build gotool.Build, b *workload.Benchmark) (workload.Pace, error) {
	const (
		enough = 8 * time.Millisecond
		slowOp = 300 * time.Millisecond
	)
	once := b.First.Timed()
	slow := workload.Pace{Setup: 2 * max(0, b.First.Wall-once), NsPerOp: float64(once)}
	if once > max(s.Patience/10, 2*time.Second) {
		return slow, nil
	}
	idle, err := s.Run(ctx, build, b, workload.IdleIterations, 3*b.First.Wall)
	if err != nil {
		return workload.Pace{}, err
	}
	if once > slowOp && idle.Timed() > once*8/5 {
		slow.NsPerOp = float64(idle.Timed()) / workload.IdleIterations
		return slow, nil
	}
	// What more iterations add must stand out from the noise of the set-up,
	// which the timer may or may not count.
	timedGoal, wallGoal := max(enough, 2*idle.Timed()), max(4*enough, 2*idle.Wall)
	growth := float64(timedGoal) / float64(max(idle.Timed(), 1))
	for n := workload.IdleIterations; ; {
		// A benchmark may get slower as b.N grows, or stop its timer for most
		// of each iteration, so the steps are bounded.
		n = int(min(float64(n)*min(max(2*growth, 2), 200), workload.MaxIterations))
		long, err := s.Run(ctx, build, b, n, idle.Wall+2*wallGoal)
		if err != nil {
			return workload.Pace{}, err
		}
		timed, wall := long.Timed()-idle.Timed(), long.Wall-idle.Wall
		if timed < timedGoal && wall < wallGoal && n < workload.MaxIterations {
			growth = min(float64(timedGoal)/float64(max(timed, 1)), float64(wallGoal)/float64(max(wall, 1)))
			continue
		}
		extra := float64(n - workload.IdleIterations)
		pace := workload.Pace{NsPerOp: max(float64(timed)/extra, 0.1), BytesPerOp: long.PerOp[result.UnitBytes], AllocsPerOp: long.PerOp[result.UnitAllocs], Counted: true}
		pace.TimedSetup = max(0, idle.Timed()-pace.Duration(workload.IdleIterations))
		if wall > 2*timed+idle.Wall/2 {
			pace.NsPerOp = float64(wall) / extra
		}
		pace.Setup = max(0, idle.Wall-pace.Duration(workload.IdleIterations))
		return pace, nil
	}
}

// warmSetup returns the set-up that the timer counts in a process that has run
// before. In a new one, cold caches and first calls look like set-up too.
func (s *Suite) warmSetup(ctx context.Context, build gotool.Build, b *workload.Benchmark, pace workload.Pace) (time.Duration, error) {
	const runs, slow = 6, 20 * time.Millisecond
	if pace.Duration(workload.IdleIterations) > slow {
		return pace.TimedSetup, nil
	}
	series, err := s.Start(ctx, build, b, workload.IdleIterations, runs, slow)
	if err != nil {
		return 0, err
	}
	defer series.Close()
	least := pace.TimedSetup
	for range runs {
		reading, err := series.Next(0)
		if err != nil {
			return 0, err
		}
		least = min(least, max(0, reading.Timed()-time.Duration(workload.IdleIterations*pace.NsPerOp)))
	}
	return least, nil
}
