package measure

import (
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/workload"
)

// Trees is the Rig that compares two versions of a project.
type Trees struct {
	Runner   *workload.Runner
	Old, New edit.Tree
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

func (t Trees) build(side Side, layout int, b *workload.Benchmark) gotool.Build {
	if side == New && t.Old.ID() == t.New.ID() {
		layout += 1000 // or the sides would be one binary, and the comparison too easy
	}
	return gotool.Build{Package: b.Package.ImportPath, Tree: [2]edit.Tree{t.Old, t.New}[side], Layout: layout}
}

// Link implements Rig. It returns only when all are linked, so that no build
// disturbs a run.
func (t Trees) Link(ctx context.Context, layout int, benchmarks []*workload.Benchmark) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	linked := make(map[string]bool)
	for _, b := range benchmarks {
		if linked[b.Package.ImportPath] {
			continue
		}
		linked[b.Package.ImportPath] = true
		for _, side := range []Side{Old, New} {
			group.Go(func() error {
				_, err := t.Runner.Project.TestBinary(ctx, t.build(side, layout, b))
				return blame(side, err)
			})
		}
	}
	return group.Wait()
}

// Pace implements Rig.
func (t Trees) Pace(ctx context.Context, side Side, b *workload.Benchmark) (workload.Pace, error) {
	pace, err := t.Runner.Calibrate(ctx, t.build(side, 1, b), b)
	return pace, blame(side, err)
}

// Run implements Rig.
func (t Trees) Run(ctx context.Context, side Side, layout int, b *workload.Benchmark, n int, expected time.Duration) (workload.Reading, error) {
	reading, err := t.Runner.Run(ctx, t.build(side, layout, b), b, n, expected)
	return reading, blame(side, err)
}
