package workload

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/xtest"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

func (r *Runner) profilingBuild(tree edit.Snapshot, pkg *gotool.Package) gotool.Build {
	if r.Project.CanOverlay(pkg) {
		var in instrument.Instrumenter
		in.AddTestFile(pkg, "rate")
		tree = tree.With(in.Files())
	}
	return gotool.Build{Package: pkg.ImportPath, Snapshot: tree.With(r.harness)}
}

// Profile records b for about d. Each kind of profile has a run of its own,
// because counting allocations or waits distorts the time.
func (r *Runner) Profile(ctx context.Context, tree edit.Snapshot, b *Benchmark, d time.Duration) (*hotspot.Recording, error) {
	p := profiler{Runner: r, build: r.profilingBuild(tree, b.Package), benchmark: b}
	var err error
	if p.pace, err = r.Calibrate(ctx, p.build, b); err != nil {
		return nil, err
	}
	if p.dir, err = r.Project.TempDir("profile"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(p.dir)

	rec := new(hotspot.Recording)
	if err := p.recordCPU(ctx, rec, d*9/10); err != nil {
		return nil, err
	}
	if err := p.recordAllocations(ctx, rec); err != nil {
		return nil, err
	}
	return rec, p.recordWaits(ctx, rec, d/10)
}

type profiler struct {
	*Runner
	build     gotool.Build
	benchmark *Benchmark
	pace      Pace
	dir       string
}

// record runs n iterations and returns a profile for each of kinds, which are
// named as in the flags of go test.
func (p *profiler) record(ctx context.Context, n int, flags, env []string, kinds ...string) (Reading, []*profile.Profile, error) {
	for _, kind := range kinds {
		flags = append(flags, fmt.Sprintf("-test.%sprofile=%s", kind, filepath.Join(p.dir, kind)))
	}
	reading, err := p.run(ctx, p.build, p.benchmark, n, p.pace.Duration(n), flags, env)
	if err != nil {
		return Reading{}, nil, err
	}
	profiles := make([]*profile.Profile, len(kinds))
	for i, kind := range kinds {
		content, err := os.ReadFile(filepath.Join(p.dir, kind))
		if err == nil {
			profiles[i], err = profile.ParseData(content)
		}
		if err != nil {
			return Reading{}, nil, &Failure{
				Package: p.benchmark.Package.ImportPath, Benchmark: p.benchmark.Label,
				Kind: Silent, Detail: fmt.Sprintf("wrote no %s profile (%v)", kind, err),
			}
		}
		p.NameOriginals(profiles[i])
	}
	return reading, profiles, nil
}

// NameOriginals makes the profiles of a version that was built in a copy name the user's own files.
func (r *Runner) NameOriginals(profiles ...*profile.Profile) {
	for _, p := range profiles {
		for _, fn := range p.Function {
			fn.Filename = r.Project.Original(fn.Filename)
		}
	}
}

func (p *profiler) recordCPU(ctx context.Context, rec *hotspot.Recording, d time.Duration) error {
	// The heap is sampled finely enough to stand in when counting is too dear.
	flags, env := []string{"-test.memprofilerate=131072"}, []string{xtest.HotlineRateVariable + "=1"}
	n := max(p.pace.Iterations(max(d, p.pace.TimedSetup)), p.benchmark.leastIterations(d))
	reading, profiles, err := p.record(ctx, n, flags, env, "cpu", "mem")
	if err != nil {
		return err
	}
	hotspot.CalibrateCPU(profiles[0], reading.CPU)
	rec.CPU.Run, rec.Heap.Run, rec.SampledHeap = profiles[0], profiles[1], profiles[1]
	rec.NsPerOp, rec.BytesPerOp, rec.AllocsPerOp = reading.PerOp[result.UnitTime], reading.PerOp[result.UnitBytes], reading.PerOp[result.UnitAllocs]
	rec.Heap.Iterations = n
	rec.Busy = float64(reading.CPU) / float64(max(p.pace.Duration(n), reading.Timed(), 1))

	if p.pace.Setup > max(d/100, 15*time.Millisecond) && n > 4*IdleIterations {
		idle, profiles, err := p.record(ctx, IdleIterations, flags, env, "cpu", "mem")
		if err != nil {
			return err
		}
		hotspot.CalibrateCPU(profiles[0], idle.CPU)
		rec.CPU.Idle, rec.Heap.Idle = profiles[0], profiles[1]
		rec.BytesPerOp, rec.AllocsPerOp = marginal(reading, idle, result.UnitBytes), marginal(reading, idle, result.UnitAllocs)
		rec.NsPerOp = cmp.Or(marginal(reading, idle, result.UnitTime), rec.NsPerOp)
	}
	return nil
}

// marginal returns what an iteration adds, without the set-up that a benchmark
// counts for want of b.ResetTimer.
func marginal(run, idle Reading, unit string) float64 {
	total := func(r Reading) float64 { return r.PerOp[unit] * float64(r.Iterations) }
	perOp := max(0, total(run)-total(idle)) / float64(run.Iterations-idle.Iterations)
	if unit != result.UnitTime {
		return math.Round(perOp)
	}
	return perOp
}

// leastIterations is 2, so that a first call's work does not stand alone,
// unless one iteration is as long as d.
func (b *Benchmark) leastIterations(d time.Duration) int {
	if b.first.Timed() > d {
		return 1
	}
	return 2
}

// recordAllocations counts every allocation of a few iterations, unless there
// are too many: each then costs about a microsecond.
func (p *profiler) recordAllocations(ctx context.Context, rec *hotspot.Recording) error {
	const (
		affordable = 60_000
		heavySetup = 150 * time.Millisecond
	)
	if rec.BytesPerOp == 0 || rec.AllocsPerOp > affordable || p.pace.Duration(IdleIterations) > heavySetup {
		return nil
	}
	extra := min(p.pace.Iterations(20*time.Millisecond), int(affordable/max(rec.AllocsPerOp, 1)))
	flags := []string{"-test.memprofilerate=1"}
	_, idle, err := p.record(ctx, IdleIterations, flags, nil, "mem")
	if err != nil {
		return err
	}
	_, run, err := p.record(ctx, IdleIterations+extra, flags, nil, "mem")
	if err != nil {
		return err
	}
	rec.Heap = hotspot.Pair{Run: run[0], Idle: idle[0], Iterations: extra, Exact: true}
	return nil
}

func (p *profiler) recordWaits(ctx context.Context, rec *hotspot.Recording, d time.Duration) error {
	flags := []string{"-test.blockprofilerate=10000", "-test.mutexprofilefraction=10"}
	reading, profiles, err := p.record(ctx, p.pace.Iterations(d), flags, nil, "block", "mutex")
	if err != nil {
		return err
	}
	rec.Block, rec.Mutex, rec.BlockCPU = profiles[0], profiles[1], reading.CPU
	return nil
}

// LeastProfilingTime estimates what Profile takes beyond the time that it is
// given, for a benchmark with a slow set-up or iteration.
func (b *Benchmark) LeastProfilingTime() time.Duration {
	const setupsAndIterations = 8
	return setupsAndIterations * b.first.Wall
}

// LongestTraced bounds an operation, as a trace may take 30 MB a second.
const LongestTraced = 6 * time.Second

// Trace writes an execution trace of a short run of b, or returns false if set-up would be most of it.
func (r *Runner) Trace(ctx context.Context, tree edit.Snapshot, b *Benchmark, nsPerOp float64, path string) (bool, error) {
	const length, slowSetup = 150 * time.Millisecond, 500 * time.Millisecond
	if operation := time.Duration(nsPerOp); b.first.Wall > max(slowSetup, 3*operation) || operation > LongestTraced {
		return false, nil
	}
	n := Pace{NsPerOp: max(nsPerOp, 0.1)}.Iterations(length)
	_, err := r.run(ctx, r.profilingBuild(tree, b.Package), b, n, 10*max(length, time.Duration(nsPerOp)), []string{"-test.trace=" + path}, nil)
	return err == nil, err
}
