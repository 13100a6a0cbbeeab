package bench

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
)

// Pace implements workload.Workload.
func (s *Suite) Pace(ctx context.Context, build gotool.Build, b *workload.Benchmark, study workload.Study) (workload.Pace, error) {
	name := fmt.Sprint(b.Package.ImportPath, " ", b.Name, " ", b.Procs, s.Short, study, b.Outside)
	return s.paces.Get(fmt.Sprint(name, build.Snapshot.ID(), build.Settings), func() (workload.Pace, error) {
		return store.Get(s.Project.Store, s.Project.RunKey(build, "pace", name), func() (workload.Pace, error) { return s.findPace(ctx, build, b, study) })
	})
}

func (s *Suite) findPace(ctx context.Context, build gotool.Build, b *workload.Benchmark, study workload.Study) (workload.Pace, error) {
	if s.isVerySlow(b) {
		return s.calibrate(ctx, build, b)
	}
	v, err := s.surveyLong(ctx, build, b, study.Length)
	if err != nil {
		return workload.Pace{}, err
	}
	var pace workload.Pace
	// Where the survey cannot tell what a short run would miss, runs are long.
	shortest := study.Length / 4
	if v.addsUp {
		if pace = v.pace(); !v.needsCompany() && !v.worksOutside {
			shortest = 3 * time.Millisecond
		}
		shortest = max(shortest, time.Duration(float64(pace.Least)*pace.NsPerOp))
	}
	if !v.addsUp || v.metrics > 0 || v.worksOutside || v.needsCompany() || study.WholeRuns || !proc.CanFreeze {
		pace, err = s.paceOfRuns(ctx, build, b, shortest, study.Length, v.heapGoal)
	}
	pace.LongBatch = pace.Iterations(100 * time.Millisecond)
	return pace, err
}

// isVerySlow reports whether a benchmark is too slow to run for its pace alone.
func (s *Suite) isVerySlow(b *workload.Benchmark) bool {
	return b.First.Timed() > max(s.Patience/10, 2*time.Second)
}

// paceOfRuns is for a benchmark whose loop cannot be divided. Each run then starts with
// a fresh heap, so it finds the shortest that allocates as a long one does, and collects.
func (s *Suite) paceOfRuns(ctx context.Context, build gotool.Build, b *workload.Benchmark, shortest, length time.Duration, heapGoal int64) (workload.Pace, error) {
	const collections, smallHeapRun = 3, 20 * time.Millisecond
	pace, err := s.calibrate(ctx, build, b)
	if err != nil || !pace.Counted {
		return pace, err
	}
	n := pace.Iterations(length)
	long, err := s.Run(ctx, build, b, n, pace.Duration(n))
	if err != nil {
		return pace, err
	}
	pace.BytesPerOp, pace.AllocsPerOp = long.PerOp[result.UnitBytes], long.PerOp[result.UnitAllocs]
	pace.Least = collections * cycleOf(pace.NsPerOp, pace.BytesPerOp, heapGoal)
	if heapGoal < workload.LargeHeap {
		pace.Least = min(pace.Least, pace.Iterations(smallHeapRun))
	}
	for pace.Least = max(pace.Least, pace.Iterations(shortest)); pace.Least < n; pace.Least = min(n, 4*pace.Least) {
		short, err := s.Run(ctx, build, b, pace.Least, pace.Duration(n))
		if err != nil || math.Abs(short.PerOp[result.UnitBytes]-pace.BytesPerOp) <= steady*pace.BytesPerOp+1 {
			return pace, err
		}
	}
	return pace, nil
}

// calibrate finds a benchmark's pace in a few short runs.
func (s *Suite) calibrate(ctx context.Context, build gotool.Build, b *workload.Benchmark) (workload.Pace, error) {
	const (
		enough = 8 * time.Millisecond
		slowOp = 300 * time.Millisecond
	)
	once := b.First.Timed()
	slow := workload.Pace{Setup: 2 * max(0, b.First.Wall-once), NsPerOp: float64(once), LongBatch: 1}
	if s.isVerySlow(b) {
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
