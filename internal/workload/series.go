package workload

import (
	"context"
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/gate"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Gated returns tree with a gate in each benchmark function of the targets, or with the agent in the program.
func (r *Runner) Gated(ctx context.Context, tree edit.Snapshot) (edit.Snapshot, error) {
	if r.Program != nil {
		build, err := r.WithAgent(ctx, gotool.Build{Snapshot: tree})
		return build.Snapshot, err
	}
	targets, err := r.Project.TargetsIn(ctx, tree)
	if err != nil {
		return tree, err
	}
	tree = tree.With(r.harness)
	var in instrument.Instrumenter
	for _, pkg := range targets {
		if r.Project.ReadOnly(pkg) != "" {
			continue
		}
		for _, path := range append(pkg.TestSources(), filepath.Join(pkg.Dir, harnessFile)) {
			content, _ := tree.Read(path)
			if file, err := source.Parse(path, content); err == nil { // or it is absent, or the build reports it
				addGates(&in, file, instrument.RuntimeIn(pkg, "gate"))
			}
		}
	}
	return tree.With(in.Files()), nil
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

// A Series is a fixed number of runs of one benchmark, each made on request.
type Series struct {
	// alone makes a run in a process of its own, for a benchmark with no gate.
	alone func() (Reading, error)

	pid     atomic.Int64
	release *os.File
	events  chan seriesEvent
	stop    context.CancelFunc
	err     error // set before events is closed
}

// A seriesEvent is a result, or else tells that the benchmark waits.
type seriesEvent struct{ reading Reading }

// Start starts a process that makes count runs of n iterations, from a tree
// that Gated has returned. A run, with its partner's, takes about as long as
// expected. The caller must Close the series.
func (r *Runner) Start(ctx context.Context, build gotool.Build, b *Benchmark, n, count int, expected time.Duration) (*Series, error) {
	alone := &Series{alone: func() (Reading, error) { return r.Run(ctx, build, b, n, expected) }}
	if b.ungated || b.Program != nil {
		return alone, nil
	}
	cmd, err := r.Command(ctx, build, b, n)
	if err != nil {
		return nil, err
	}
	stdin, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	processCtx, stop := context.WithCancel(ctx)
	s := &Series{release: release, events: make(chan seriesEvent), stop: stop}
	cmd.Args = append(cmd.Args, "-test.count="+strconv.Itoa(count))
	cmd.Env, cmd.Stdin = append(cmd.Env, gate.Variable+"="+b.Name), stdin
	// Between runs the runtime returns memory, and faulting it in again would
	// be much of a short run. The user's own setting, if any, comes later and wins.
	cmd.Env = append(cmd.Env, strings.TrimSuffix("GODEBUG=madvdontneed=0,"+os.Getenv("GODEBUG"), ","))
	cmd.Timeout += 4 * expected
	cmd.Watch, cmd.Started = s.watch(processCtx, b), func(pid int) { s.pid.Store(int64(pid)) }
	go func() {
		defer close(s.events)
		defer stdin.Close()
		outcome, err := proc.Run(processCtx, cmd)
		if s.err = err; err == nil {
			s.err = r.failure(b.Package, b.Label, outcome, cmd.Timeout)
		}
	}()
	switch event, alive := <-s.events; {
	case !alive:
		s.Close()
		return nil, s.err
	case event.reading.Iterations > 0: // its function is not in a test file
		s.stop()
		s.Close()
		b.ungated = true
		return alone, nil
	}
	return s, nil
}

func (s *Series) watch(ctx context.Context, b *Benchmark) func(string) bool {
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
		case s.events <- seriesEvent{reading}:
		case <-ctx.Done():
		}
		return true
	}
}

// Next makes a run, starting on the given core. When it returns, the process is
// waiting again, or gone.
func (s *Series) Next(core byte) (Reading, error) {
	if s.alone != nil {
		return s.alone()
	}
	var reading Reading
	// Before a run proper, the testing package may make one of a single iteration.
	for reading.Iterations == 0 {
		_, _ = s.release.Write([]byte{core}) // if the process has died, events says how
		event, alive := <-s.events
		if !alive {
			return Reading{}, s.err
		}
		reading = event.reading
	}
	<-s.events
	return reading, nil
}

// Close ends the process, if its runs are not all made.
func (s *Series) Close() {
	if s.alone == nil {
		s.stop()
		for range s.events {
		}
		s.release.Close()
	}
}

// CPUPerOp returns the timed share of the CPU time, or 0 if that is not known.
func (r Reading) CPUPerOp() float64 {
	if measured, ok := r.PerOp[result.UnitCPU]; ok {
		return measured
	}
	return r.PerOp[result.UnitTime] * float64(r.CPU) / float64(max(r.Wall, 1))
}

// WarmSetup returns the set-up that the timer counts in a process that has run
// before. In a new one, cold caches and first calls look like set-up too.
func (r *Runner) WarmSetup(ctx context.Context, build gotool.Build, b *Benchmark, pace Pace) (time.Duration, error) {
	const runs, slow = 6, 20 * time.Millisecond
	if pace.Duration(IdleIterations) > slow {
		return pace.TimedSetup, nil
	}
	s, err := r.Start(ctx, build, b, IdleIterations, runs, slow)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	least := pace.TimedSetup
	for range runs {
		reading, err := s.Next(0)
		if err != nil {
			return 0, err
		}
		least = min(least, max(0, reading.Timed()-time.Duration(IdleIterations*pace.NsPerOp)))
	}
	return least, nil
}
