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

// Versions is the Rig that compares two versions of a project.
type Versions struct {
	workload  workload.Workload
	snapshots [2]edit.Snapshot
	paces     [2]map[*workload.Benchmark]workload.Pace
	// Settings, if set, are those of the new side. Runs are then long enough
	// for the heap to reach its size, and peak memory is measured.
	Settings *gotool.Settings
}

// NewVersions returns the rig for two versions.
func NewVersions(ctx context.Context, w workload.Workload, old, new edit.Snapshot) (*Versions, error) {
	v := &Versions{workload: w, paces: [2]map[*workload.Benchmark]workload.Pace{{}, {}}}
	for side, version := range []edit.Snapshot{old, new} {
		var err error
		if v.snapshots[side], err = w.Timed(ctx, version); err != nil {
			return nil, blame(Side(side), err)
		}
	}
	return v, nil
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

func (v *Versions) build(side Side, layout int, b *workload.Benchmark) gotool.Build {
	if side == New && v.snapshots[Old].ID() == v.snapshots[New].ID() {
		layout += 1000 // or the sides would be one binary, and the comparison too easy
	}
	build := gotool.Build{Package: b.Package.ImportPath, Snapshot: v.snapshots[side], Layout: layout}
	if side == New && v.Settings != nil {
		build.Settings = *v.Settings
	}
	return build
}

// Link implements Rig. It returns only when all are linked, so that no build
// disturbs a run. The old side is often linked already, so to keep two cores
// busy it links layouts two at a time.
func (v *Versions) Link(ctx context.Context, layout int, benchmarks []*workload.Benchmark) error {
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
					return blame(side, v.workload.Link(ctx, v.build(side, next, b)))
				})
			}
		}
	}
	return group.Wait()
}

// Pace implements Rig.
func (v *Versions) Pace(ctx context.Context, side Side, b *workload.Benchmark) (workload.Pace, error) {
	if pace, isKnown := v.paces[side][b]; isKnown {
		return pace, nil
	}
	pace, err := v.workload.Pace(ctx, v.build(side, 1, b), b)
	if v.Settings != nil {
		pace.Batch = pace.LongBatch
	}
	if err == nil {
		v.paces[side][b] = pace
	}
	return pace, blame(side, err)
}

// Start implements Rig.
func (v *Versions) Start(ctx context.Context, side Side, layout int, b *workload.Benchmark, n, count int, expected time.Duration) (workload.Series, error) {
	series, err := v.workload.Start(ctx, v.build(side, layout, b), b, n, count, expected)
	if err == nil && v.Settings != nil {
		return weighed{series}, nil
	}
	return series, blame(side, err)
}

// A weighed is a series that also reports a benchmark's peak memory.
type weighed struct{ workload.Series }

func (w weighed) Next(core byte) (workload.Reading, error) {
	reading, err := w.Series.Next(core)
	if reading.Peak > 0 {
		reading.PerOp[result.UnitPeak] = float64(reading.Peak)
	}
	return reading, err
}
