// Package judge says whether a change should be kept. A Judge begins a Review of it. The review's steps,
// which each command puts in its own order, check and measure the change and add to its Evidence.
// Decide is the one function that turns evidence into a verdict.
package judge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Checks are the checks of a change's behaviour. A *check.Checker has them.
type Checks interface {
	Build(context.Context, check.Change) (*check.Built, result.Check, error)
	Steps(*check.Built) []check.Step
	SkippedWork(ctx context.Context, change *check.Built, earlier check.Earlier, old edit.Snapshot) (notes, gaps []string, err error)
}

// A Judge reviews changes to one baseline.
type Judge struct {
	Checks Checks
	// Rig returns what builds and times two versions.
	Rig    func(ctx context.Context, old, new edit.Snapshot) (measure.Rig, error)
	Margin float64
	// TimePerBenchmark is the most to spend on measuring one.
	TimePerBenchmark time.Duration
	Progress         *progress.Meter

	// measured holds the reviews' comparisons so far, since fix may try the same change again.
	measured map[string]*measure.Comparison
}

// Compare measures two versions on fresh runs.
func (j *Judge) Compare(ctx context.Context, title string, old, new edit.Snapshot, benchmarks []*workload.Benchmark, options measure.Options) (*measure.Comparison, error) {
	rig, err := j.Rig(ctx, old, new)
	if err != nil {
		return nil, err
	}
	return j.compareOn(ctx, title, rig, benchmarks, options)
}

func (j *Judge) compareOn(ctx context.Context, title string, rig measure.Rig, benchmarks []*workload.Benchmark, options measure.Options) (*measure.Comparison, error) {
	j.Progress.Step(fmt.Sprintf("%s: measuring %s", title, result.Count(len(benchmarks), "benchmark")))
	options.Margin, options.TimePerBenchmark = j.Margin, j.TimePerBenchmark
	return measure.Compare(ctx, rig, benchmarks, options)
}

// A Review gathers the evidence on one change.
type Review struct {
	Evidence
	Title  string
	Change *check.Built
	// Comparison is set once the change has been timed.
	Comparison *measure.Comparison

	judge   *Judge
	plan    Plan
	earlier check.Earlier // what the checks so far have returned
}

// A Plan says what to measure.
type Plan struct {
	Old, New   edit.Snapshot // with the same benchmarks in both, as far as can be
	Benchmarks []*workload.Benchmark
	// OnlyAllocation means that the change is timed only if it saves allocation.
	OnlyAllocation bool
	// Gaps say why a gain on these benchmarks may be none.
	Gaps []string
}

// Begin builds a change, which is the first check.
func (j *Judge) Begin(ctx context.Context, title string, change check.Change) (*Review, error) {
	j.Progress.Step(fmt.Sprintf("%s: checking %s", title, result.CheckBuild))
	built, outcome, err := j.Checks.Build(ctx, change)
	outcome.Name = result.CheckBuild
	return &Review{Evidence: Evidence{Checks: []result.Check{outcome}}, Title: title, Change: built, judge: j}, workload.Explain(err)
}

// Follow sets the plan for the steps that come after.
func (r *Review) Follow(plan Plan) {
	r.plan, r.Gaps = plan, append(r.Gaps, plan.Gaps...)
	r.Change = r.Change.Measuring(plan.New, plan.Benchmarks)
}

// Decide returns the verdict on the evidence so far.
func (r *Review) Decide() result.Judgement { return Decide(r.Evidence, r.judge.Margin) }

// Pays reports whether the change has been measured, and gains.
func (r *Review) Pays() bool { return Pays(r.Rows, r.judge.Margin) }

// HasFailed reports whether a check has found a fault.
func (r *Review) HasFailed() bool { return r.failedCheck() != "" }

func (r *Review) failedCheck() result.CheckName {
	for _, c := range r.Checks {
		if c.Status == result.Failed && c.Name != result.CheckCoverage {
			return c.Name
		}
	}
	return ""
}

// CheckAll runs every check of a change that builds, since a counterexample says more than a failed test does.
func (r *Review) CheckAll(ctx context.Context) error {
	return r.check(ctx, func() bool { return r.failedCheck() == result.CheckBuild })
}

// CheckUntilFailure skips the checks that follow one that has failed.
func (r *Review) CheckUntilFailure(ctx context.Context) error { return r.check(ctx, r.HasFailed) }

func (r *Review) check(ctx context.Context, skips func() bool) error {
	for _, step := range r.judge.Checks.Steps(r.Change) {
		if skips() {
			r.skip(step, fmt.Sprintf("not run, as the %s check failed", r.failedCheck()))
		} else if err := r.run(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// SkipChecks is for a change that does not pay.
func (r *Review) SkipChecks() {
	why := "not run, as no gain was shown"
	if r.SavesNoAllocation {
		why = "not run, as no allocation was saved"
	}
	r.SkippedChecks = true
	for _, step := range r.judge.Checks.Steps(r.Change) {
		r.skip(step, why)
	}
}

func (r *Review) skip(step check.Step, why string) {
	r.Checks = append(r.Checks, result.Check{Name: step.Name, Status: result.Skipped, Detail: why})
}

func (r *Review) run(ctx context.Context, step check.Step) error {
	r.judge.Progress.Step(fmt.Sprintf("%s: checking %s", r.Title, step.Name))
	evidence, err := step.Run(ctx, r.earlier)
	if err != nil {
		return workload.Explain(err)
	}
	outcome := evidence.Summary()
	outcome.Name = step.Name
	r.Checks, r.earlier = append(r.Checks, outcome), append(r.earlier, evidence)
	return nil
}

// Measure times the plan's benchmarks, unless a check has failed. One that fails with the change counts as a failed check.
func (r *Review) Measure(ctx context.Context, options measure.Options) error {
	if r.HasFailed() || len(r.plan.Benchmarks) == 0 {
		return nil
	}
	err := r.measure(ctx, options)
	side, ok := errors.AsType[*measure.SideError](err)
	if !ok || side.Side != measure.New {
		return workload.Explain(err)
	}
	outcome := result.Check{Name: result.CheckBenchmarks, Status: result.Failed}
	outcome.Detail, outcome.Output, _ = strings.Cut(err.Error(), "\n")
	if errors.As(err, new(*gotool.Error)) {
		outcome.Detail, outcome.Output = "the benchmarks no longer build", err.Error()
	}
	r.Checks = append(r.Checks, outcome)
	return nil
}

func (r *Review) measure(ctx context.Context, options measure.Options) error {
	j, key := r.judge, fmt.Sprint(r.plan.Old.ID(), r.plan.New.ID(), r.plan.Benchmarks)
	if j.measured[key] == nil {
		rig, err := j.Rig(ctx, r.plan.Old, r.plan.New)
		if err != nil {
			return err
		}
		if r.plan.OnlyAllocation { // counts are exact, so one short run a side tells
			j.Progress.Step(r.Title + ": counting allocations")
			saves, err := measure.SavesAllocation(ctx, rig, r.plan.Benchmarks)
			r.SavesNoAllocation = err == nil && !saves
			if !saves {
				return err
			}
		}
		comparison, err := j.compareOn(ctx, r.Title, rig, r.plan.Benchmarks, options)
		if err != nil {
			return err
		}
		if j.measured == nil {
			j.measured = make(map[string]*measure.Comparison)
		}
		j.measured[key] = comparison
	}
	r.Comparison, r.Rows = j.measured[key], j.measured[key].Rows
	return nil
}

// LookForSkippedWork adds to the evidence on a change that pays, and returns notes for the user.
func (r *Review) LookForSkippedWork(ctx context.Context) ([]string, error) {
	if !r.Pays() {
		return nil, nil
	}
	r.judge.Progress.Step(r.Title + ": looking for skipped work")
	notes, gaps, err := r.judge.Checks.SkippedWork(ctx, r.Change, r.earlier, r.plan.Old)
	r.SkipsWork, r.Gaps = len(notes) > 0, append(r.Gaps, gaps...)
	return notes, err
}
