package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/xtest"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// This file makes the runs that profile one benchmark.

// record makes a run for each kind of profile, because counting allocations or waits distorts the time.
func (p *profiler) record(ctx context.Context, request workload.ProfileRequest) (_ *hotspot.Recording, err error) {
	if p.dir, err = p.Project.TempDir("profile"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(p.dir)
	rec, d := new(hotspot.Recording), request.Length
	if p.benchmark.HasHeavySetup() {
		return rec, p.recordAtOnce(ctx, rec, d)
	}
	if p.pace, err = p.calibrate(ctx, p.build, p.benchmark); err != nil {
		return nil, err
	}
	if err := p.recordCPU(ctx, rec, d*9/10); err != nil || request.OnlyCPU {
		return rec, err
	}
	if err := p.recordWork(ctx, rec, d/10); err != nil {
		return nil, err
	}
	if err := p.recordAllocations(ctx, rec); err != nil {
		return nil, err
	}
	return rec, p.recordWaits(ctx, rec, d/10)
}

type profiler struct {
	*Suite
	build     gotool.Build
	benchmark *workload.Benchmark
	pace      workload.Pace
	dir       string
	// isWatched means that the benchmark fails if it sees the profiler's goroutine.
	isWatched bool
}

// A profiledRun is one with its profiles, by their kinds as the flags of go test name them.
type profiledRun struct {
	workload.Reading
	profiles map[string]*profile.Profile
}

// The heap is sampled finely enough to stand in when counting is too slow.
var (
	samplingFlags = []string{"-test.memprofilerate=131072"}
	waitingFlags  = []string{"-test.blockprofilerate=10000", "-test.mutexprofilefraction=10"}
)

// take runs n iterations.
func (p *profiler) take(ctx context.Context, n int, flags []string, kinds ...string) (profiledRun, error) {
	var env []string
	args, hasCPU := slices.Clone(flags), slices.Contains(kinds, "cpu")
	for _, kind := range kinds {
		if path := filepath.Join(p.dir, kind); kind == "cpu" && p.isWatched {
			args = append(args, "-test.bench="+workload.ExactPattern(p.benchmark.Name)+"|BenchmarkHotlineSaveProfile")
			env = append(env, xtest.HotlineProfileVariable+"="+path)
		} else {
			args = append(args, fmt.Sprintf("-test.%sprofile=%s", kind, path))
		}
	}
	if hasCPU {
		env = append(env, xtest.HotlineRateVariable+"=1")
	}
	reading, err := p.run(ctx, p.build, p.benchmark, n, p.pace.Duration(n), args, env)
	if failure, ok := errors.AsType[*workload.Failure](err); ok && hasCPU && !p.isWatched && failure.Kind != workload.Hung && failure.Kind != workload.Silent {
		if p.isWatched = p.Project.CanOverlay(p.benchmark.Package); p.isWatched {
			return p.take(ctx, n, flags, kinds...)
		}
		failure.Detail += " while it was profiled, which adds a goroutine"
	}
	if err != nil {
		return profiledRun{}, err
	}
	run := profiledRun{reading, make(map[string]*profile.Profile)}
	for _, kind := range kinds {
		content, err := os.ReadFile(filepath.Join(p.dir, kind))
		if err == nil {
			run.profiles[kind], err = profile.ParseData(content)
		}
		if err != nil {
			return profiledRun{}, &workload.Failure{
				Package: p.benchmark.Package.ImportPath, Benchmark: p.benchmark.Label,
				Kind: workload.Silent, Detail: fmt.Sprintf("wrote no %s profile (%v)", kind, err),
			}
		}
		workload.NameOriginals(p.Project, run.profiles[kind])
	}
	if hasCPU {
		hotspot.CalibrateCPU(run.profiles["cpu"], reading.CPU)
	}
	return run, nil
}

func (p *profiler) recordCPU(ctx context.Context, rec *hotspot.Recording, d time.Duration) error {
	n := max(p.pace.Iterations(max(d, p.pace.TimedSetup)), leastIterations(p.benchmark, d))
	run, err := p.take(ctx, n, samplingFlags, "cpu", "mem")
	if more := iterationsForSamples(run.Reading, d); err == nil && more > n {
		run, err = p.take(ctx, more, samplingFlags, "cpu", "mem")
	}
	if err != nil {
		return err
	}
	p.addRun(rec, run)
	if p.pace.Setup <= max(d/100, 15*time.Millisecond) || run.Iterations <= 4*workload.IdleIterations {
		return nil
	}
	idle, err := p.take(ctx, workload.IdleIterations, slices.Concat(samplingFlags, waitingFlags), "cpu", "mem", "block")
	if err == nil {
		subtractIdle(rec, run, idle)
	}
	return err
}

// recordAtOnce pays for the set-up as seldom as it can. A short run gives the pace and the cost of the set-up, and a long one gives all the profiles.
func (p *profiler) recordAtOnce(ctx context.Context, rec *hotspot.Recording, d time.Duration) error {
	const shortPart = 50
	flags := slices.Concat(samplingFlags, waitingFlags)
	p.pace = workload.Pace{Setup: 2 * p.benchmark.Setup(), NsPerOp: float64(max(p.benchmark.First.Timed(), 1))}
	idle, err := p.take(ctx, max(p.pace.Iterations(d/shortPart), workload.IdleIterations), flags, "cpu", "mem", "block")
	if err != nil {
		return err
	}
	p.pace.NsPerOp = max(idle.PerOp[result.UnitTime], 0.1)
	run, err := p.take(ctx, max(p.pace.Iterations(d), 2*idle.Iterations), flags, "cpu", "mem", "block", "mutex")
	if err != nil {
		return err
	}
	p.addRun(rec, run)
	subtractIdle(rec, run, idle)
	rec.Block.Run, rec.Mutex, rec.BlockCPU = run.profiles["block"], run.profiles["mutex"], max(run.CPU-idle.CPU, 0)
	return nil
}

func (p *profiler) addRun(rec *hotspot.Recording, run profiledRun) {
	rec.CPU.Run, rec.Heap.Run, rec.SampledHeap = run.profiles["cpu"], run.profiles["mem"], run.profiles["mem"]
	rec.NsPerOp, rec.BytesPerOp, rec.AllocsPerOp = run.PerOp[result.UnitTime], run.PerOp[result.UnitBytes], run.PerOp[result.UnitAllocs]
	rec.Heap.Iterations = run.Iterations
	rec.Busy = float64(run.CPU) / float64(max(min(p.pace.Duration(run.Iterations), run.Wall), run.Timed(), 1))
}

// subtractIdle takes out the set-up, which both runs had.
func subtractIdle(rec *hotspot.Recording, run, idle profiledRun) {
	rec.CPU.Idle, rec.Heap.Idle, rec.Block.Idle = idle.profiles["cpu"], idle.profiles["mem"], idle.profiles["block"]
	rec.BytesPerOp, rec.AllocsPerOp = marginal(run.Reading, idle.Reading, result.UnitBytes), marginal(run.Reading, idle.Reading, result.UnitAllocs)
	rec.NsPerOp = cmp.Or(marginal(run.Reading, idle.Reading, result.UnitTime), rec.NsPerOp)
	rec.Heap.Iterations = run.Iterations - idle.Iterations
	// A set-up that works differs too much between runs to be subtracted, and hardly distorts the whole.
	if hasWaited := idle.CPU < idle.Wall/2; hasWaited && run.CPU > idle.CPU {
		rec.Busy = float64(run.CPU-idle.CPU) / float64(max(run.Wall-idle.Wall, run.Timed()-idle.Timed(), 1))
	}
}

// iterationsForSamples returns how long to run again if a profile that was to take d has few CPU samples, or else 0.
// A busy machine misleads the calibration, and takes the core away. A benchmark that mostly waits gains nothing from a second run.
func iterationsForSamples(r workload.Reading, d time.Duration) int {
	enough := min(d/2, 500*time.Millisecond)
	factor := min(float64(d)/float64(max(r.CPU, 1)), float64(3*d)/float64(max(r.Wall, 1)))
	if r.CPU >= enough || factor < 2 || factor*float64(r.CPU) < float64(enough/2) {
		return 0
	}
	return int(min(factor*float64(r.Iterations), workload.MaxIterations))
}

// marginal returns what an iteration adds, without the set-up that a benchmark
// counts if it lacks b.ResetTimer.
func marginal(run, idle workload.Reading, unit string) float64 {
	total := func(r workload.Reading) float64 { return r.PerOp[unit] * float64(r.Iterations) }
	perOp := max(0, total(run)-total(idle)) / float64(run.Iterations-idle.Iterations)
	if unit != result.UnitTime {
		return math.Round(perOp)
	}
	return perOp
}

// leastIterations is 2, so that a first call's work does not stand alone,
// unless one iteration is as long as d.
func leastIterations(b *workload.Benchmark, d time.Duration) int {
	if b.First.Timed() > d {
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
	if rec.BytesPerOp == 0 || rec.AllocsPerOp > affordable || p.pace.Duration(workload.IdleIterations) > heavySetup {
		return nil
	}
	extra := min(p.pace.Iterations(20*time.Millisecond), int(affordable/max(rec.AllocsPerOp, 1)))
	flags := []string{"-test.memprofilerate=1"}
	idle, err := p.take(ctx, workload.IdleIterations, flags, "mem")
	if err != nil {
		return err
	}
	run, err := p.take(ctx, workload.IdleIterations+extra, flags, "mem")
	if err != nil {
		return err
	}
	rec.Heap = hotspot.Pair{Run: run.profiles["mem"], Idle: idle.profiles["mem"], Iterations: extra, Exact: true}
	return nil
}

// recordWork tells a benchmark that waits from one that a busy machine has kept from the cores.
func (p *profiler) recordWork(ctx context.Context, rec *hotspot.Recording, d time.Duration) error {
	const plainlyAtWork = 0.6
	if rec.Busy >= plainlyAtWork || p.pace.Setup > d || time.Duration(rec.NsPerOp) > longestTraced {
		return nil
	}
	working, err := p.shareAtWork(func(flag string) error {
		_, err := p.take(ctx, p.pace.Iterations(d), []string{flag})
		return err
	})
	if errors.As(err, new(*workload.Failure)) { // as when it takes a trace of its own
		return nil
	}
	rec.Starved = max(0, working-rec.Busy)
	return err
}

func (p *profiler) recordWaits(ctx context.Context, rec *hotspot.Recording, d time.Duration) error {
	run, err := p.take(ctx, p.pace.Iterations(d), waitingFlags, "block", "mutex")
	if err != nil {
		return err
	}
	rec.Block.Run, rec.Mutex, rec.BlockCPU = run.profiles["block"], run.profiles["mutex"], run.CPU
	return nil
}
