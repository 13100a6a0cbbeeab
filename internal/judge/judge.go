// Package judge says whether a change should be kept. A Judge begins a Review of it. The review's steps,
// which each command puts in its own order, check and measure the change and add to its Evidence.
// Decide is the one function that turns evidence into a verdict.
package judge

import (
	"context"
	"fmt"
	"time"

	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// Checks are the checks of a change's behaviour. A *check.Checker has them.
type Checks interface {
	Build(context.Context, check.Change) (*check.Built, result.Check, error)
	BuildAhead(context.Context, *check.Built)
	Steps(*check.Built) []check.Step
	SkippedWork(ctx context.Context, change *check.Built, earlier check.Earlier) (notes, gaps []string, err error)
}

// A Judge reviews changes to one baseline.
type Judge struct {
	Checks Checks
	// Rig returns what builds and times two versions.
	Rig  func(ctx context.Context, old, new edit.Snapshot) (measure.Rig, error)
	Goal Goal
	// TimePerBenchmark is the most to spend on measuring one.
	TimePerBenchmark time.Duration
	Progress         *progress.Meter

	// measured holds the reviews' comparisons so far, since fix may try the same change again.
	measured map[string]*measure.Comparison
}

// Compare measures two versions on fresh runs. If ctx ends first, it may return a part with the error.
func (j *Judge) Compare(ctx context.Context, title string, old, new edit.Snapshot, benchmarks []*workload.Benchmark, options measure.Options) (*measure.Comparison, error) {
	rig, err := j.Rig(ctx, old, new)
	if err != nil {
		return nil, err
	}
	return j.compareOn(ctx, title, rig, benchmarks, options)
}

func (j *Judge) compareOn(ctx context.Context, title string, rig measure.Rig, benchmarks []*workload.Benchmark, options measure.Options) (*measure.Comparison, error) {
	text := fmt.Sprintf("%s: measuring %s", title, result.Count(len(benchmarks), "benchmark"))
	j.Progress.Expect(measure.Expected(len(benchmarks)-len(options.Guards), len(options.Guards)))
	j.Progress.Step(text)
	defer j.Progress.Expect(0)
	options.Margin, options.TimePerBenchmark = j.Goal.Margin, j.TimePerBenchmark
	options.Progress = func(done int, left time.Duration) {
		j.Progress.Expect(left)
		j.Progress.Update(done, len(benchmarks), fmt.Sprintf("%s, %d done", text, done))
	}
	return measure.Compare(ctx, rig, benchmarks, options)
}
