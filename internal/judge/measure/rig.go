package measure

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/memo"
)

// Versions is the Rig that compares two versions of a project.
type Versions struct {
	project   *gotool.Project
	workload  workload.Workload
	snapshots [2]edit.Snapshot
	sameCode  memo.Map[string, bool] // by package
	// Settings, if set, are those of the new side. Runs are then long enough
	// for the heap to reach its size, and peak memory is measured.
	Settings *gotool.Settings
}

// NewVersions returns the rig for two versions.
func NewVersions(ctx context.Context, project *gotool.Project, w workload.Workload, old, new edit.Snapshot) (*Versions, error) {
	v := &Versions{project: project, workload: w}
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
		for next := layout; next <= layout+layout%2 && (next == layout || layout > 1); next++ {
			for _, side := range []Side{Old, New} {
				group.Go(func() error {
					_, err := v.workload.Link(ctx, v.build(side, next, b))
					return blame(side, err)
				})
			}
		}
	}
	return group.Wait()
}

// Pace implements Rig.
func (v *Versions) Pace(ctx context.Context, side Side, b *workload.Benchmark, study workload.Study) (workload.Pace, error) {
	study.WholeRuns = study.WholeRuns || v.Settings != nil
	pace, err := v.workload.Pace(ctx, v.build(side, 1, b), b, study)
	if v.Settings != nil {
		pace.Batch = pace.LongBatch
	}
	return pace, blame(side, err)
}

// Start implements Rig.
func (v *Versions) Start(ctx context.Context, side Side, layout int, b *workload.Benchmark, schedule workload.Schedule) (workload.Series, error) {
	series, err := v.workload.Start(ctx, v.build(side, layout, b), b, schedule)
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
