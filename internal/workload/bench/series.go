package bench

import (
	"context"
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/gate"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Timed returns a version with a gate in each benchmark function of the targets.
func (s *Suite) Timed(ctx context.Context, version edit.Snapshot) (edit.Snapshot, error) {
	targets, err := s.Project.TargetsIn(ctx, version)
	if err != nil {
		return version, err
	}
	version = version.With(s.harness)
	var in instrument.Instrumenter
	for _, pkg := range targets {
		if s.Project.ReadOnly(pkg) != "" {
			continue
		}
		for _, path := range append(pkg.TestSources(), filepath.Join(pkg.Dir, harnessFile)) {
			content, _ := version.Read(path)
			if file, err := source.Parse(path, content); err == nil { // or it is absent, or the build reports it
				addGates(&in, file, instrument.RuntimeIn(pkg, "gate"))
			}
		}
	}
	return version.With(in.Files()), nil
}

// Link implements workload.Workload.
func (s *Suite) Link(ctx context.Context, build gotool.Build) error {
	_, err := s.Project.Binary(ctx, build)
	return err
}

// addGates puts a gate into every func(b *testing.B) of a file.
func addGates(in *instrument.Instrumenter, file *source.File, gate instrument.Runtime) {
	for n := range ast.Preorder(file.Syntax) {
		var signature *ast.FuncType
		var body *ast.BlockStmt
		switch fn := n.(type) {
		case *ast.FuncDecl:
			signature, body = fn.Type, fn.Body
		case *ast.FuncLit:
			signature, body = fn.Type, fn.Body
		}
		if body == nil || signature.Params.NumFields() != 1 || signature.Results.NumFields() > 0 {
			continue
		}
		if param := signature.Params.List[0]; types.ExprString(param.Type) == "*testing.B" && len(param.Names) == 1 && param.Names[0].Name != "_" {
			in.Call(instrument.Point{File: file, At: body.Lbrace + 1}, gate, "Enter", param.Names[0].Name)
		}
	}
}

// A series is one process that a gate holds between its runs.
type series struct {
	pid     atomic.Int64
	release *os.File
	events  chan workload.Reading // one with no iterations tells that the benchmark waits
	stop    context.CancelFunc
	err     error // set before events is closed
}

// Start starts a process that makes count runs of n iterations, from a version
// that Timed has returned. A run, with its partner's, takes about as long as
// expected. The caller must Close the series.
func (s *Suite) Start(ctx context.Context, build gotool.Build, b *workload.Benchmark, n, count int, expected time.Duration) (workload.Series, error) {
	alone := workload.Alone(func() (workload.Reading, error) { return s.Run(ctx, build, b, n, expected) })
	if slices.Contains(s.ungated, b) {
		return alone, nil
	}
	cmd, err := s.Command(ctx, build, b, n)
	if err != nil {
		return nil, err
	}
	stdin, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	processCtx, stop := context.WithCancel(ctx)
	runs := &series{release: release, events: make(chan workload.Reading), stop: stop}
	cmd.Args = append(cmd.Args, "-test.count="+strconv.Itoa(count))
	cmd.Env, cmd.Stdin = append(cmd.Env, gate.Variable+"="+b.Name), stdin
	// Between runs the runtime returns memory, and faulting it in again would
	// be much of a short run. The user's own setting, if any, comes later and wins.
	cmd.Env = append(cmd.Env, strings.TrimSuffix("GODEBUG=madvdontneed=0,"+os.Getenv("GODEBUG"), ","))
	cmd.Timeout += 4 * expected
	cmd.Watch, cmd.Started = runs.watch(processCtx, b), func(pid int) { runs.pid.Store(int64(pid)) }
	go func() {
		defer close(runs.events)
		defer stdin.Close()
		outcome, err := proc.Run(processCtx, cmd)
		if runs.err = err; err == nil {
			runs.err = s.failure(b.Package, b.Label, outcome, cmd.Timeout)
		}
	}()
	switch event, alive := <-runs.events; {
	case !alive:
		runs.Close()
		return nil, runs.err
	case event.Iterations > 0: // its function is not in a test file
		runs.stop()
		runs.Close()
		s.ungated = append(s.ungated, b)
		return alone, nil
	}
	return runs, nil
}

func (s *series) watch(ctx context.Context, b *workload.Benchmark) func(string) bool {
	var cpu, wall time.Duration
	var peak int64
	return func(line string) bool {
		if used, ok := strings.CutPrefix(line, gate.Used); ok {
			_, err := fmt.Sscan(used, &cpu, &wall)
			peak = max(peak, proc.UsageOf(int(s.pid.Load())).PeakRSS) // after its last run, it may be gone
			return err == nil
		}
		name, reading, ok := parseResult(line, b.Procs)
		if line != gate.Waiting && (!ok || name != b.Name) {
			return false
		}
		reading.CPU, reading.Wall, reading.Peak = cpu, wall, peak
		select {
		case s.events <- reading:
		case <-ctx.Done():
		}
		return true
	}
}

// Next makes a run, starting on the given core. When it returns, the process is
// waiting again, or gone.
func (s *series) Next(core byte) (workload.Reading, error) {
	var reading workload.Reading
	// Before a run proper, the testing package may make one of a single iteration.
	for reading.Iterations == 0 {
		_, _ = s.release.Write([]byte{core}) // if the process has died, events says how
		event, alive := <-s.events
		if !alive {
			return workload.Reading{}, s.err
		}
		reading = event
	}
	<-s.events
	return reading, nil
}

// Close ends the process, if its runs are not all made.
func (s *series) Close() {
	s.stop()
	for range s.events {
	}
	s.release.Close()
}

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
