package optimize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// JudgeOptions are the choices of the commands that judge a change.
type JudgeOptions struct {
	Margin      float64
	Tests       workload.Pattern
	TestTimeout time.Duration
	Ignore      []string // fields in which a program or a service may answer differently
}

// A judge gives verdicts on changes to one baseline.
type judge struct {
	*session
	checker *check.Checker
	margin  float64
	// budget is the time for measuring one benchmark.
	budget time.Duration
	// measureFirst spares a change that does not pay the behaviour checks.
	measureFirst bool
	// checksLater leaves the behaviour checks of a change that pays to checkTogether.
	checksLater bool
	// timed holds the comparisons so far, for a search that starts again.
	timed map[string]*measure.Comparison
}

func (s *session) newJudge(baseline edit.Snapshot, options JudgeOptions) *judge {
	return &judge{session: s, margin: options.Margin, timed: map[string]*measure.Comparison{}, checker: &check.Checker{
		Project: s.project, Runner: s.runner, Baseline: baseline,
		Tests: options.Tests.Text, Short: s.Short, Timeout: options.TestTimeout, EdgeCases: rules.EdgeCases(),
		Program: s.program, Ignore: options.Ignore,
	}}
}

// A hearing is the judging of one change.
type hearing struct {
	*judge
	title  string
	change check.Change
	plan   plan

	evidence
	comparison *measure.Comparison
	// cutShort says why the remaining steps do not run, if they do not.
	cutShort  cut
	skipsWork bool
}

// A cut is worded for the checks that are skipped.
type cut string

const (
	notWorthTiming   cut = "not run, as no allocation was saved"
	notWorthChecking cut = "not run, as no gain was shown"
	checkedLater     cut = "left for the whole patch"
)

// A plan says what to measure.
type plan struct {
	old, new   edit.Snapshot // with the same benchmarks in both, as far as can be
	benchmarks []*workload.Benchmark
	// screened means that the change is timed only if it saves allocation.
	screened bool
	gaps     []string // why a gain on these may be none
}

// A planner chooses the benchmarks for a change that is known to build.
type planner func(context.Context, *check.Change) (plan, error)

// hear checks and measures the change from one version to another.
func (j *judge) hear(ctx context.Context, title string, change check.Change, choose planner) (*hearing, error) {
	h := &hearing{judge: j, title: title, change: change}
	err := h.check(ctx, []check.Step{j.checker.Build()})
	if err == nil && h.cutShort == "" {
		h.plan, err = choose(ctx, &h.change)
		h.change.Measured, h.gaps = h.plan.new, h.plan.gaps
	}
	if err != nil {
		return nil, err
	}
	h.change.Benchmarks = briefRuns(h.plan.benchmarks)
	phases := []func(context.Context) error{
		func(ctx context.Context) error { return h.check(ctx, j.checker.Steps(&h.change)) },
		h.measure,
	}
	if j.measureFirst {
		slices.Reverse(phases)
	}
	for i, phase := range phases {
		if j.checksLater && i > 0 && h.cutShort == "" {
			h.cutShort = checkedLater
			break
		}
		if err := phase(ctx); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func briefRuns(benchmarks []*workload.Benchmark) (runs []check.BenchmarkRun) {
	for _, b := range benchmarks {
		if b.Program == nil { // which has a check of its own
			runs = append(runs, check.BenchmarkRun{Benchmark: b, Iterations: b.BriefIterations()})
		}
	}
	return runs
}

func (h *hearing) check(ctx context.Context, steps []check.Step) error {
	for _, step := range steps {
		outcome := result.Check{Status: result.Skipped, Detail: string(h.cutShort)}
		if h.cutShort == "" {
			h.Progress.Step(fmt.Sprintf("%s: checking %s", h.title, step.Name))
			var err error
			if outcome, err = step.Run(ctx, &h.change); err != nil {
				return explain(err)
			}
		}
		outcome.Name = step.Name
		h.record(outcome)
	}
	return nil
}

func (h *hearing) record(outcome result.Check) {
	h.checks = append(h.checks, outcome)
	// A counterexample says more than a failed test does, so verify goes on.
	decisive := outcome.Name == result.CheckBuild || h.measureFirst && outcome.Name != result.CheckCoverage
	if outcome.Status == result.Failed && decisive {
		h.cutShort = cut(fmt.Sprintf("not run, as the %s check failed", outcome.Name))
	}
}

func (h *hearing) measure(ctx context.Context) (err error) {
	if verdict := decide(h.evidence, h.margin).Verdict; h.cutShort != "" || len(h.plan.benchmarks) == 0 || verdict != result.Unverified {
		return nil
	}
	err = h.time(ctx)
	if side, ok := errors.AsType[*measure.SideError](err); ok && side.Side == measure.New {
		outcome := result.Check{Name: result.CheckBenchmarks, Status: result.Failed}
		if outcome.Detail, outcome.Output, _ = strings.Cut(err.Error(), "\n"); errors.As(err, new(*gotool.Error)) {
			outcome.Detail, outcome.Output = "the benchmarks no longer build", err.Error()
		}
		h.record(outcome)
		return nil
	} else if err != nil || h.cutShort != "" {
		return explain(err)
	}
	if verdict, _ := decideOnRows(h.comparison.Rows, h.margin); verdict != result.Verified && h.measureFirst {
		h.cutShort = notWorthChecking
	}
	return nil
}

// timing is brief for one change of many, whose gain the whole patch must confirm.
func (h *hearing) timing() measure.Options {
	const plainGain = 0.9
	settled := verdictSettled(h.margin)
	if !h.measureFirst {
		const enoughToQuote = 5 // with fewer layouts, a gain that is certain has an interval too wide to be of use
		return measure.Options{Settled: func(own, all []result.Row) bool { return own[0].Samples >= enoughToQuote && settled(own, all) }}
	}
	return measure.Options{Hurried: true, Settled: func(own, all []result.Row) bool {
		return settled(own, all) || find(all, isTime, result.Better) != nil && slices.ContainsFunc(own, func(r result.Row) bool { return isTime(r) && r.Ratio < plainGain })
	}}
}

// time screens the change first, if that is planned: allocation counts are exact, so one short run a side tells.
func (h *hearing) time(ctx context.Context) error {
	key := fmt.Sprint(h.plan.old.ID(), h.plan.new.ID(), h.plan.benchmarks)
	if h.comparison = h.timed[key]; h.comparison != nil {
		return nil
	}
	rig, err := measure.NewTrees(ctx, h.runner, h.plan.old, h.plan.new)
	if err != nil {
		return err
	}
	if h.plan.screened {
		h.Progress.Step(h.title + ": counting allocations")
		if saves, err := measure.SavesAllocation(ctx, rig, h.plan.benchmarks); err != nil {
			return err
		} else if !saves {
			h.cutShort = notWorthTiming
			return nil
		}
	}
	h.comparison, err = h.compareOn(ctx, h.title, rig, h.plan.benchmarks, h.timing())
	h.timed[key] = h.comparison
	return err
}

func (j *judge) compare(ctx context.Context, title string, from, to edit.Snapshot, benchmarks []*workload.Benchmark, options measure.Options) (*measure.Comparison, error) {
	rig, err := measure.NewTrees(ctx, j.runner, from, to)
	if err != nil {
		return nil, err
	}
	return j.compareOn(ctx, title, rig, benchmarks, options)
}

func (j *judge) compareOn(ctx context.Context, title string, rig measure.Rig, benchmarks []*workload.Benchmark, options measure.Options) (*measure.Comparison, error) {
	j.Progress.Step(fmt.Sprintf("%s: measuring %s", title, result.Count(len(benchmarks), "benchmark")))
	options.Margin, options.Budget = j.margin, j.budget
	return measure.Compare(ctx, rig, benchmarks, options)
}

// judgement returns the verdict with its evidence.
func (h *hearing) judgement() result.Judgement {
	if h.comparison != nil {
		h.rows = h.comparison.Rows
	}
	j := decide(h.evidence, h.margin)
	switch h.cutShort {
	case notWorthTiming:
		j.Verdict, j.Reason = result.NoGain, "it saves no allocation, and little else was to be gained there, so it was not timed"
	case notWorthChecking, checkedLater:
		j.Verdict, j.Reason = decideOnRows(j.Rows, h.margin)
	}
	if h.skipsWork && j.Verdict == result.Verified {
		j.Reason += "; see the note on untouched code"
	}
	return j
}
