package measure

import (
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Trees is the Rig that compares two versions of a project.
type Trees struct {
	runner *workload.Runner
	trees  [2]edit.Snapshot
	paces  [2]map[*workload.Benchmark]workload.Pace
	// Settings, if set, are those of the new side. Runs are then long enough
	// for the heap to reach its size, and peak memory is measured.
	Settings *gotool.Settings
}

// NewTrees returns the rig for two versions.
func NewTrees(ctx context.Context, runner *workload.Runner, old, new edit.Snapshot) (*Trees, error) {
	t := &Trees{runner: runner, paces: [2]map[*workload.Benchmark]workload.Pace{{}, {}}}
	for side, tree := range []edit.Snapshot{old, new} {
		var err error
		if t.trees[side], err = runner.Gated(ctx, tree); err != nil {
			return nil, blame(Side(side), err)
		}
	}
	return t, nil
}

// A SideError is an error that one side caused.
type SideError struct {
	Side Side
	Err  error
}

func (e *SideError) Error() string { return e.Err.Error() }
func (e *SideError) Unwrap() error { return e.Err }

func blame(side Side, err error) error {
	_, failed := errors.AsType[*workload.Failure](err)
	if _, broken := errors.AsType[*gotool.Error](err); failed || broken {
		return &SideError{side, err}
	}
	return err
}

func (t *Trees) build(side Side, layout int, b *workload.Benchmark) gotool.Build {
	if side == New && t.trees[Old].ID() == t.trees[New].ID() {
		layout += 1000 // or the sides would be one binary, and the comparison too easy
	}
	build := gotool.Build{Package: b.Package.ImportPath, Snapshot: t.trees[side], Layout: layout, Main: b.Program != nil}
	if side == New && t.Settings != nil {
		build.Settings = *t.Settings
	}
	return build
}

// Link implements Rig. It returns only when all are linked, so that no build
// disturbs a run. The old side is often linked already, so to keep two cores
// busy it links layouts two at a time.
func (t *Trees) Link(ctx context.Context, layout int, benchmarks []*workload.Benchmark) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	linked := make(map[string]bool)
	for _, b := range benchmarks {
		if linked[b.Package.ImportPath] {
			continue
		}
		linked[b.Package.ImportPath] = true
		for next := layout; next <= layout+layout%2; next++ {
			for _, side := range []Side{Old, New} {
				group.Go(func() error {
					_, err := t.runner.Project.Binary(ctx, t.build(side, next, b))
					return blame(side, err)
				})
			}
		}
	}
	return group.Wait()
}

// Pace implements Rig.
func (t *Trees) Pace(ctx context.Context, side Side, b *workload.Benchmark) (workload.Pace, error) {
	if pace, isKnown := t.paces[side][b]; isKnown {
		return pace, nil
	}
	pace, err := t.runner.Calibrate(ctx, t.build(side, 1, b), b)
	if err == nil && pace.TimedSetup > 0 {
		pace.TimedSetup, err = t.runner.WarmSetup(ctx, t.build(side, 1, b), b, pace)
	}
	switch {
	case t.Settings != nil && b.IsService():
		pace.Batch *= 3
	case t.Settings != nil && b.Program == nil:
		pace.Batch = pace.Iterations(100 * time.Millisecond)
	}
	if err == nil {
		t.paces[side][b] = pace
	}
	return pace, blame(side, err)
}

// Start implements Rig.
func (t *Trees) Start(ctx context.Context, side Side, layout int, b *workload.Benchmark, n, count int, expected time.Duration) (Series, error) {
	series, err := t.runner.Start(ctx, t.build(side, layout, b), b, n, count, expected)
	if err == nil && t.Settings != nil {
		return weighed{series}, nil
	}
	return series, blame(side, err)
}

// A weighed is a series that also reports a benchmark's peak memory.
type weighed struct{ Series }

func (w weighed) Next(core byte) (workload.Reading, error) {
	reading, err := w.Series.Next(core)
	if reading.Peak > 0 {
		reading.PerOp[result.UnitPeak] = float64(reading.Peak)
	}
	return reading, err
}
