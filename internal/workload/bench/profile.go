package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/xtest"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

func (s *Suite) profilingBuild(version edit.Snapshot, pkg *gotool.Package) gotool.Build {
	if s.Project.CanOverlay(pkg) {
		var in instrument.Instrumenter
		in.AddTestFile(pkg, "rate")
		version = version.With(in.Files())
	}
	return gotool.Build{Package: pkg.ImportPath, Snapshot: version.With(s.harness)}
}

// Profile implements workload.Workload. Each kind of profile has a run of its
// own, because counting allocations or waits distorts the time.
func (s *Suite) Profile(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, request workload.ProfileRequest) (*workload.Profile, error) {
	rec, err := s.record(ctx, version, b, request.Length)
	if err != nil {
		return nil, err
	}
	p := &workload.Profile{
		Ledger: hotspot.Charge(rec, request.Code, request.Index), NsPerOp: rec.NsPerOp, BytesPerOp: rec.BytesPerOp, AllocsPerOp: rec.AllocsPerOp, Busy: rec.Busy,
		Raw: []workload.RawProfile{{Kind: "cpu", Profile: rec.CPU.Run}, {Kind: "allocs", Profile: rec.Heap.Run}, {Kind: "block", Profile: rec.Block}, {Kind: "mutex", Profile: rec.Mutex}},
	}
	if request.TraceFile == "" {
		return p, nil
	}
	if time.Duration(p.NsPerOp) > longestTraced {
		p.Notes = append(p.Notes, fmt.Sprintf("An operation of %s is too long to trace, so tiny goroutines and GC pressure were not looked for.", b.Label))
	}
	p.IsTraced, err = s.trace(ctx, version, b, p.NsPerOp, request.TraceFile)
	if errors.As(err, new(*workload.Failure)) { // as when it takes a trace of its own
		return p, nil
	}
	return p, err
}

func (s *Suite) record(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, d time.Duration) (*hotspot.Recording, error) {
	p := profiler{Suite: s, build: s.profilingBuild(version, b.Package), benchmark: b}
	var err error
	if p.pace, err = s.calibrate(ctx, p.build, b); err != nil {
		return nil, err
	}
	if p.dir, err = s.Project.TempDir("profile"); err != nil {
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
	*Suite
	build     gotool.Build
	benchmark *workload.Benchmark
	pace      workload.Pace
	dir       string
}

// record runs n iterations and returns a profile for each of kinds, which are
// named as in the flags of go test.
func (p *profiler) record(ctx context.Context, n int, flags, env []string, kinds ...string) (workload.Reading, []*profile.Profile, error) {
	for _, kind := range kinds {
		flags = append(flags, fmt.Sprintf("-test.%sprofile=%s", kind, filepath.Join(p.dir, kind)))
	}
	reading, err := p.run(ctx, p.build, p.benchmark, n, p.pace.Duration(n), flags, env)
	if err != nil {
		return workload.Reading{}, nil, err
	}
	profiles := make([]*profile.Profile, len(kinds))
	for i, kind := range kinds {
		content, err := os.ReadFile(filepath.Join(p.dir, kind))
		if err == nil {
			profiles[i], err = profile.ParseData(content)
		}
		if err != nil {
			return workload.Reading{}, nil, &workload.Failure{
				Package: p.benchmark.Package.ImportPath, Benchmark: p.benchmark.Label,
				Kind: workload.Silent, Detail: fmt.Sprintf("wrote no %s profile (%v)", kind, err),
			}
		}
		workload.NameOriginals(p.Project, profiles[i])
	}
	return reading, profiles, nil
}

func (p *profiler) recordCPU(ctx context.Context, rec *hotspot.Recording, d time.Duration) error {
	// The heap is sampled finely enough to stand in when counting is too slow.
	flags, env := []string{"-test.memprofilerate=131072"}, []string{xtest.HotlineRateVariable + "=1"}
	n := max(p.pace.Iterations(max(d, p.pace.TimedSetup)), leastIterations(p.benchmark, d))
	reading, profiles, err := p.record(ctx, n, flags, env, "cpu", "mem")
	if more := iterationsForSamples(reading, d); err == nil && more > n {
		n = more
		reading, profiles, err = p.record(ctx, n, flags, env, "cpu", "mem")
	}
	if err != nil {
		return err
	}
	hotspot.CalibrateCPU(profiles[0], reading.CPU)
	rec.CPU.Run, rec.Heap.Run, rec.SampledHeap = profiles[0], profiles[1], profiles[1]
	rec.NsPerOp, rec.BytesPerOp, rec.AllocsPerOp = reading.PerOp[result.UnitTime], reading.PerOp[result.UnitBytes], reading.PerOp[result.UnitAllocs]
	rec.Heap.Iterations = n
	rec.Busy = float64(reading.CPU) / float64(max(min(p.pace.Duration(n), reading.Wall), reading.Timed(), 1))

	if p.pace.Setup > max(d/100, 15*time.Millisecond) && n > 4*workload.IdleIterations {
		idle, profiles, err := p.record(ctx, workload.IdleIterations, flags, env, "cpu", "mem")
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
	_, idle, err := p.record(ctx, workload.IdleIterations, flags, nil, "mem")
	if err != nil {
		return err
	}
	_, run, err := p.record(ctx, workload.IdleIterations+extra, flags, nil, "mem")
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

// longestTraced bounds an operation, as a trace may take 30 MB a second.
const longestTraced = 6 * time.Second

// trace writes an execution trace of a short run of b, or returns false if set-up would be most of it.
func (s *Suite) trace(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, nsPerOp float64, path string) (bool, error) {
	const length, slowSetup = 150 * time.Millisecond, 500 * time.Millisecond
	if operation := time.Duration(nsPerOp); b.First.Wall > max(slowSetup, 3*operation) || operation > longestTraced {
		return false, nil
	}
	n := workload.Pace{NsPerOp: max(nsPerOp, 0.1)}.Iterations(length)
	_, err := s.run(ctx, s.profilingBuild(version, b.Package), b, n, 10*max(length, time.Duration(nsPerOp)), []string{"-test.trace=" + path}, nil)
	return err == nil, err
}

// WithCounters returns a version with a counter at each of at most probe.Most points, for CountPerOp to run the benchmarks in.
func (*Suite) WithCounters(version edit.Snapshot, benchmarks []*workload.Benchmark, points []instrument.Point) edit.Snapshot {
	var in instrument.Instrumenter
	counter := instrument.RuntimeIn(benchmarks[0].Package, "probe") // one for all modules, so that one call saves all counts
	for _, b := range benchmarks {
		in.AddTestFile(b.Package, "counts", counter)
	}
	for id, p := range points {
		in.Call(p, counter, "Count", strconv.Itoa(id))
	}
	return version.With(in.Files())
}

// CountPerOp returns how often each point runs in an iteration, over so many.
// Two runs of different lengths cancel the set-up. If the code with counters
// does not build or run, the error is a *gotool.Error.
func (s *Suite) CountPerOp(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, iterations int) (map[int]float64, error) {
	dir, err := s.Project.TempDir("counts")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	perOp := make(map[int]float64)
	for n, sign := range map[int]float64{workload.IdleIterations: -1, workload.IdleIterations + iterations: 1} {
		cmd, err := s.Command(ctx, gotool.Build{Snapshot: version}, b, n)
		if err != nil {
			return nil, err
		}
		log := instrument.ProbeLog(filepath.Join(dir, strconv.Itoa(n)))
		cmd.Env = append(cmd.Env, log.Env())
		cmd.Args = append(cmd.Args, "-test.bench="+workload.ExactPattern(b.Name)+"|BenchmarkHotlineSaveCounts")
		outcome, err := proc.Run(ctx, cmd)
		if err != nil {
			return nil, err
		}
		counts, err := log.Counts()
		if err != nil {
			return nil, &gotool.Error{Output: b.Label + " ended with " + outcome.Status}
		}
		for id, count := range counts {
			perOp[id] += sign * float64(count) / float64(iterations)
		}
	}
	return perOp, nil
}
