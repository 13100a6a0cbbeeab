package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Review gathers the evidence on one change. If its context ends, a step returns the cause, and the evidence is what was settled until then.
type Review struct {
	Evidence
	Title  string
	Change *check.Built
	// Comparison is set once the change has been timed, even in part.
	Comparison *measure.Comparison

	judge   *Judge
	plan    Plan
	earlier check.Earlier // what the checks so far have returned
	ahead   *queue        // builds beside whatever is not timed
	// isMeasured means that Measure has ended by itself, and hasLooked that LookForSkippedWork has.
	isMeasured, hasLooked bool
}

// A Plan says what to measure.
type Plan struct {
	Old, New edit.Snapshot // with the same benchmarks in both, as far as can be
	check.Reaching
	// OnlyAllocation means that the change is timed only if it saves allocation.
	OnlyAllocation bool
	// Gaps say why a gain on these benchmarks may be none.
	Gaps []string
}

// NewReview returns the review of a change of which nothing is known yet. The caller must Close it.
func (j *Judge) NewReview(ctx context.Context, title string) *Review {
	return &Review{Title: title, judge: j, ahead: startQueue(ctx)}
}

// Build is the first check.
func (r *Review) Build(ctx context.Context, change check.Change) error {
	r.judge.Progress.Step(fmt.Sprintf("%s: checking %s", r.Title, result.CheckBuild))
	built, outcome, err := r.judge.Checks.Build(ctx, change)
	if err == nil {
		outcome.Name = result.CheckBuild
		r.Change, r.Checks = built, []result.Check{outcome}
	}
	return workload.Explain(err)
}

// BuildAhead starts to build what the checks will need, unless the change does not build.
func (r *Review) BuildAhead() {
	if change := r.Change; !r.HasFailed() {
		r.ahead.add(func(ctx context.Context) { r.judge.Checks.BuildAhead(ctx, change) })
	}
}

// LinkAhead starts to link some layouts for the timing, which meets any error again.
func (r *Review) LinkAhead(plan Plan, layouts int) {
	r.ahead.add(func(ctx context.Context) {
		if layouts > 1 { // they would take time from the search for differences
			ctx = proc.InBackground(ctx)
		}
		rig, err := r.judge.Rig(ctx, plan.Old, plan.New)
		for layout := 1; err == nil && layout <= layouts && len(plan.Benchmarks) > 0; layout++ {
			err = rig.Link(ctx, layout, plan.Benchmarks)
		}
	})
}

// Wait returns when all that was started ahead is built.
func (r *Review) Wait() { r.ahead.finish() }

// Close stops what is being built ahead.
func (r *Review) Close() { r.ahead.cancel() }

// Follow sets the plan for the steps that come after.
func (r *Review) Follow(plan Plan) {
	r.plan, r.Gaps = plan, append(r.Gaps, plan.Gaps...)
	r.Change = r.Change.Measuring(plan.Old, plan.New, plan.Benchmarks)
}

// Decide returns the verdict on the evidence so far.
func (r *Review) Decide() result.Judgement { return Decide(r.Evidence, r.judge.Goal) }

// Pays reports whether the change has been measured, and gains.
func (r *Review) Pays() bool { return r.judge.Goal.Pays(r.Rows) }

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
	steps := r.judge.Checks.Steps(r.Change)
	for i, step := range steps {
		if skips() {
			r.skip(step, fmt.Sprintf("not run, as the %s check failed", r.failedCheck()))
			continue
		}
		left := time.Duration(0)
		for _, later := range steps[i:] {
			left += later.Expected
		}
		if !r.isMeasured && !r.HasFailed() {
			left += measure.Expected(len(r.plan.Benchmarks)-len(r.plan.Guards), len(r.plan.Guards))
		}
		r.judge.Progress.Expect(left)
		r.judge.Progress.StepOf(i, len(steps), fmt.Sprintf("%s: checking %s", r.Title, step.Name))
		evidence, err := step.Run(ctx, r.earlier)
		// A check that was cut short may take the end of its processes for an answer.
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return workload.Explain(err)
		}
		outcome := evidence.Summary()
		outcome.Name, r.earlier = step.Name, append(r.earlier, evidence)
		r.add(outcome)
	}
	return nil
}

// SkipChecks is for a change that does not pay, or not enough.
func (r *Review) SkipChecks() {
	why := "not run, as no gain was shown"
	if r.SavesNoAllocation {
		why = "not run, as no allocation was saved"
	} else if r.Pays() {
		why = "not run, as the gain is small"
	}
	r.SkippedChecks = true
	for _, step := range r.judge.Checks.Steps(r.Change) {
		r.skip(step, why)
	}
}

func (r *Review) skip(step check.Step, why string) {
	r.add(result.Check{Name: step.Name, Status: result.Skipped, Detail: why})
}

// add keeps the checks in the order of a report, which is not that in which they run.
func (r *Review) add(c result.Check) {
	r.Checks = append(r.Checks, c)
	slices.SortStableFunc(r.Checks, func(a, b result.Check) int { return a.Name.Rank() - b.Name.Rank() })
}

// CutShort notes in the evidence what the steps have left undone, and why.
func (r *Review) CutShort(why error) {
	r.Close()
	steps := []check.Step{{Name: result.CheckBuild}}
	if r.Change != nil {
		steps = r.judge.Checks.Steps(r.Change)
	}
	var unfinished []string
	for _, step := range steps {
		if !slices.ContainsFunc(r.Checks, func(c result.Check) bool { return c.Name == step.Name }) {
			r.skip(step, "not finished, as "+why.Error())
			unfinished = append(unfinished, "the "+string(step.Name)+" check")
		}
	}
	switch {
	case r.Change == nil:
		unfinished = []string{"the checks", "the timing"}
	case r.HasFailed():
	case r.Comparison != nil && len(r.Comparison.Unfinished) > 0:
		for _, b := range r.Comparison.Unfinished {
			unfinished = append(unfinished, "the timing of "+b.Label)
		}
	case !r.isMeasured:
		unfinished = append(unfinished, "the timing")
	case r.Pays() && !r.hasLooked:
		unfinished = append(unfinished, "the search for skipped work")
	}
	r.Unfinished = Unfinished{unfinished, why.Error()}
}

// Measure times the plan's benchmarks, unless a check has failed. One that fails with the change counts as a failed check.
func (r *Review) Measure(ctx context.Context, options measure.Options) error {
	if r.HasFailed() || len(r.plan.Benchmarks) == 0 {
		r.isMeasured = true
		return nil
	}
	r.Wait()
	options.Guards, options.Distant = r.plan.Guards, r.plan.Distant
	err := r.measure(ctx, options)
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	}
	r.isMeasured = true
	side, ok := errors.AsType[*measure.SideError](err)
	if !ok {
		return workload.Explain(err)
	} else if side.Side == measure.Old {
		return fmt.Errorf("without the change, %w", workload.Explain(err))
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
	if r.Comparison = j.measured[key]; r.Comparison == nil {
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
		if r.Comparison, err = j.compareOn(ctx, r.Title, rig, r.plan.Benchmarks, options); r.Comparison != nil {
			r.Rows = r.Comparison.Rows
		}
		if err != nil {
			return err
		}
		if j.measured == nil {
			j.measured = make(map[string]*measure.Comparison)
		}
		j.measured[key] = r.Comparison
	}
	r.Rows = r.Comparison.Rows
	return nil
}

// LookForSkippedWork adds to the evidence on a change that pays, and returns notes for the user.
func (r *Review) LookForSkippedWork(ctx context.Context) ([]string, error) {
	if !r.Pays() {
		return nil, nil
	}
	r.judge.Progress.Step(r.Title + ": looking for skipped work")
	notes, gaps, err := r.judge.Checks.SkippedWork(ctx, r.Change, r.earlier)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r.SkipsWork, r.Gaps, r.hasLooked = len(notes) > 0, append(r.Gaps, gaps...), true
	return notes, err
}
