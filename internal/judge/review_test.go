package judge

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A script stands in for the checks and the rig, and notes what was asked of it.
type script struct {
	failing   result.CheckName
	newTime   float64 // the old is 100
	newAllocs float64 // the old is 10
	newError  error
	done      []string
}

func (s *script) run(name result.CheckName) result.Check {
	s.done = append(s.done, string(name))
	if name == s.failing {
		return result.Check{Status: result.Failed}
	}
	return result.Check{Status: result.Passed}
}

func (s *script) step(name result.CheckName) check.Step {
	return check.Step{Name: name, Run: func(context.Context, check.Earlier) (check.Evidence, error) { return s.run(name), nil }}
}

func (s *script) Build(context.Context, check.Change) (*check.Built, result.Check, error) {
	return new(check.Built), s.run(result.CheckBuild), nil
}

func (s *script) Steps(*check.Built) []check.Step {
	return []check.Step{s.step(result.CheckTests), s.step(result.CheckCoverage)}
}

func (*script) SkippedWork(context.Context, *check.Built, check.Earlier, edit.Snapshot) (notes, gaps []string, err error) {
	return nil, nil, nil
}

func (*script) Link(context.Context, int, []*workload.Benchmark) error { return nil }

func (s *script) Pace(_ context.Context, side measure.Side, _ *workload.Benchmark) (workload.Pace, error) {
	if side == measure.New && s.newError != nil {
		return workload.Pace{}, &measure.SideError{Side: side, Err: s.newError}
	}
	return workload.Pace{NsPerOp: 100, AllocsPerOp: []float64{10, s.newAllocs}[side], Counted: true}, nil
}

func (s *script) Start(_ context.Context, side measure.Side, _ int, _ *workload.Benchmark, _, _ int, _ time.Duration) (workload.Series, error) {
	if !slices.Contains(s.done, "timing") {
		s.done = append(s.done, "timing")
	}
	return workload.Alone(func() (workload.Reading, error) {
		return workload.Reading{Iterations: 1, PerOp: map[string]float64{result.UnitTime: []float64{100, s.newTime}[side]}}, nil
	}), nil
}

func TestReview(t *testing.T) {
	checkFirst := func(ctx context.Context, r *Review) error {
		return errors.Join(r.CheckAll(ctx), r.Measure(ctx, r.judge.Thorough(5)))
	}
	measureFirst := func(ctx context.Context, r *Review) error {
		if err := r.Measure(ctx, r.judge.Quick()); err != nil || r.Pays() || r.HasFailed() {
			return errors.Join(err, r.CheckUntilFailure(ctx))
		}
		r.SkipChecks()
		return nil
	}
	for name, c := range map[string]struct {
		script         script
		steps          func(context.Context, *Review) error
		onlyAllocation bool
		want           result.Verdict
		done           string
	}{
		"a gain":                  {script{newTime: 50}, checkFirst, false, result.Verified, "build tests coverage timing"},
		"a loss":                  {script{newTime: 200}, checkFirst, false, result.Slower, "build tests coverage timing"},
		"no build":                {script{failing: result.CheckBuild}, checkFirst, false, result.Broken, "build"},
		"a failed test":           {script{failing: result.CheckTests}, checkFirst, false, result.Differs, "build tests coverage"},
		"no coverage":             {script{failing: result.CheckCoverage, newTime: 50}, checkFirst, false, result.Unverified, "build tests coverage timing"},
		"a benchmark that fails":  {script{newError: errors.New("it panics")}, checkFirst, false, result.Differs, "build tests coverage"},
		"a gain, measured first":  {script{newTime: 50}, measureFirst, false, result.Verified, "build timing tests coverage"},
		"no gain, so no checks":   {script{newTime: 100}, measureFirst, false, result.NoGain, "build timing"},
		"a stop at a failed test": {script{failing: result.CheckTests, newTime: 50}, measureFirst, false, result.Differs, "build timing tests"},
		"no allocation saved":     {script{newTime: 50, newAllocs: 10}, measureFirst, true, result.NoGain, "build"},
		"some allocation saved":   {script{newTime: 50, newAllocs: 9}, measureFirst, true, result.Verified, "build timing tests coverage"},
	} {
		s := &c.script
		j := &Judge{Checks: s, Margin: 0.02, TimePerBenchmark: time.Hour, Rig: func(context.Context, edit.Snapshot, edit.Snapshot) (measure.Rig, error) { return s, nil }}
		r, err := j.Begin(t.Context(), name, check.Change{})
		if err != nil {
			t.Fatal(err)
		}
		r.Follow(Plan{Old: edit.Empty(), New: edit.Empty(), Benchmarks: []*workload.Benchmark{{Package: new(gotool.Package)}}, OnlyAllocation: c.onlyAllocation})
		if err := c.steps(t.Context(), r); err != nil {
			t.Fatal(err)
		}
		if got, done := r.Decide(), strings.Join(s.done, " "); got.Verdict != c.want || done != c.done {
			t.Errorf("%s: %s (%s) after %q, want %s after %q", name, got.Verdict, got.Reason, done, c.want, c.done)
		}
	}
}
