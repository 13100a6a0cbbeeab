package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// profilingBuild returns the build in which benchmarks are found and profiled.
func (s *Suite) profilingBuild(ctx context.Context, version edit.Snapshot, pkg *gotool.Package) (gotool.Build, error) {
	if s.WillBeTimed && s.Project.ReadOnly(pkg) == "" {
		timed, err := s.Timed(ctx, version)
		return gotool.Build{Package: pkg.ImportPath, Snapshot: timed, Layout: 1}, err
	}
	if s.Project.CanOverlay(pkg) {
		var in instrument.Instrumenter
		in.AddTestFile(pkg, "rate")
		version = version.With(in.Files())
	}
	return gotool.Build{Package: pkg.ImportPath, Snapshot: s.Project.WithTrueLines(version).With(s.harness)}, nil
}

// Profile implements workload.Workload.
func (s *Suite) Profile(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, request workload.ProfileRequest) (*workload.Profile, error) {
	build, err := s.profilingBuild(ctx, version, b.Package)
	if err != nil {
		return nil, err
	}
	rec, err := (&profiler{Suite: s, build: build, benchmark: b}).record(ctx, request)
	if err != nil {
		return nil, err
	}
	p := &workload.Profile{
		Ledger: hotspot.Charge(rec, request.Code, request.Index), NsPerOp: rec.NsPerOp, BytesPerOp: rec.BytesPerOp, AllocsPerOp: rec.AllocsPerOp, Busy: rec.Busy, Starved: rec.Starved,
		Raw: []workload.RawProfile{{Kind: "cpu", Profile: rec.CPU.Run}, {Kind: "allocs", Profile: rec.Heap.Run}, {Kind: "block", Profile: rec.Block.Run}, {Kind: "mutex", Profile: rec.Mutex}},
	}
	if request.TraceFile == "" {
		return p, nil
	}
	if b.HasHeavySetup() {
		p.Notes = append(p.Notes, fmt.Sprintf("%s takes %v to set up, and hotline starts it three times. That comes on top of --time.", b.Label, b.Setup().Round(100*time.Millisecond)))
	}
	if time.Duration(p.NsPerOp) > longestTraced {
		p.Notes = append(p.Notes, fmt.Sprintf("An operation of %s is too long to trace, so tiny goroutines and GC pressure were not looked for.", b.Label))
	}
	p.IsTraced, err = s.trace(ctx, build, b, p.NsPerOp, request.TraceFile)
	if errors.As(err, new(*workload.Failure)) { // as when it takes a trace of its own
		return p, nil
	}
	return p, err
}

// longestTraced bounds an operation, as a trace may take 30 MB a second.
const longestTraced = 6 * time.Second

// trace writes an execution trace of a short run of b, or returns false if set-up would be most of it.
func (s *Suite) trace(ctx context.Context, build gotool.Build, b *workload.Benchmark, nsPerOp float64, path string) (bool, error) {
	const length, slowSetup = 150 * time.Millisecond, 500 * time.Millisecond
	if operation := time.Duration(nsPerOp); b.First.Wall > max(slowSetup, 3*operation) || operation > longestTraced {
		return false, nil
	}
	n := workload.Pace{NsPerOp: max(nsPerOp, 0.1)}.Iterations(length)
	_, err := s.run(ctx, build, b, n, 10*max(length, time.Duration(nsPerOp)), []string{"-test.trace=" + path}, nil)
	return err == nil, err
}
