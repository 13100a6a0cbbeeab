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
	// end is called as the step endsAt starts.
	endsAt string
	end    func()
}

func (s *script) note(step string) {
	if s.done = append(s.done, step); step == s.endsAt {
		s.end()
	}
}

func (s *script) run(name result.CheckName) result.Check {
	s.note(string(name))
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

func (*script) BuildAhead(context.Context, *check.Built) {}

func (s *script) Steps(*check.Built) []check.Step {
	return []check.Step{s.step(result.CheckTests), s.step(result.CheckCoverage)}
}

func (s *script) SkippedWork(context.Context, *check.Built, check.Earlier) (notes, gaps []string, err error) {
	s.note("work")
	return nil, nil, nil
}

func (*script) Link(context.Context, int, []*workload.Benchmark) error { return nil }

func (*script) IsSameCode(context.Context, *workload.Benchmark) (bool, error) { return false, nil }

func (s *script) Pace(_ context.Context, side measure.Side, _ *workload.Benchmark, _ workload.Study) (workload.Pace, error) {
	if side == measure.New && s.newError != nil {
		return workload.Pace{}, &measure.SideError{Side: side, Err: s.newError}
	}
	return workload.Pace{NsPerOp: 100, AllocsPerOp: []float64{10, s.newAllocs}[side], Counted: true}, nil
}

func (s *script) Start(ctx context.Context, side measure.Side, _ int, _ *workload.Benchmark, _ workload.Schedule) (workload.Series, error) {
	if !slices.Contains(s.done, "timing") {
		s.note("timing")
	}
	return workload.Alone(func() (workload.Reading, error) {
		return workload.Reading{Iterations: 1, PerOp: map[string]float64{result.UnitTime: []float64{100, s.newTime}[side]}}, ctx.Err()
	}), nil
}

func TestReview(t *testing.T) {
	checkFirst := func(ctx context.Context, r *Review) error {
		return errors.Join(r.CheckAll(ctx), r.Measure(ctx, r.judge.Thorough()))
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
		j := &Judge{Checks: s, Goal: Goal{Margin: 0.02}, TimePerBenchmark: time.Hour, Rig: func(context.Context, edit.Snapshot, edit.Snapshot) (measure.Rig, error) { return s, nil }}
		r := j.NewReview(t.Context(), name)
		if err := r.Build(t.Context(), check.Change{}); err != nil {
			t.Fatal(err)
		}
		r.Follow(Plan{Old: edit.Empty(), New: edit.Empty(), Reaching: check.Reaching{Benchmarks: []*workload.Benchmark{{Package: new(gotool.Package)}}}, OnlyAllocation: c.onlyAllocation})
		if err := c.steps(t.Context(), r); err != nil {
			t.Fatal(err)
		}
		if got, done := r.Decide(), strings.Join(s.done, " "); got.Verdict != c.want || done != c.done {
			t.Errorf("%s: %s (%s) after %q, want %s after %q", name, got.Verdict, got.Reason, done, c.want, c.done)
		}
	}
}

func TestAReviewThatIsCutShortIsNeverVerified(t *testing.T) {
	for _, c := range []struct {
		script     script
		want       result.Verdict
		unfinished string
	}{
		{script{endsAt: "tests", newTime: 50}, result.Unverified, "the tests check, the coverage check, the timing"},
		{script{endsAt: "coverage", newTime: 50}, result.Unverified, "the coverage check, the timing"},
		{script{endsAt: "timing", newTime: 50}, result.Unverified, "the timing of B"},
		{script{endsAt: "work", newTime: 50}, result.Unverified, "the search for skipped work"},
		{script{endsAt: "coverage", failing: result.CheckTests}, result.Differs, "the coverage check"},
	} {
		s := &c.script
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s.end = cancel
		j := &Judge{Checks: s, Goal: Goal{Margin: 0.02}, TimePerBenchmark: time.Hour, Rig: func(context.Context, edit.Snapshot, edit.Snapshot) (measure.Rig, error) { return s, nil }}
		r := j.NewReview(ctx, "")
		err := r.Build(ctx, check.Change{})
		r.Follow(Plan{Old: edit.Empty(), New: edit.Empty(), Reaching: check.Reaching{Benchmarks: []*workload.Benchmark{{Package: new(gotool.Package), Label: "B"}}}})
		if err = errors.Join(err, r.CheckAll(ctx)); err == nil {
			if err = r.Measure(ctx, j.Thorough()); err == nil {
				_, err = r.LookForSkippedWork(ctx)
			}
		}
		r.CutShort(err)
		if got, unfinished := r.Decide(), strings.Join(r.Unfinished.What, ", "); got.Verdict != c.want || unfinished != c.unfinished {
			t.Errorf("ended at %s: %s, without %q", s.endsAt, got.Verdict, unfinished)
		}
	}
}
