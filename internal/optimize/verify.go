package optimize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// VerifyOptions are the choices that only "hotline verify" has.
type VerifyOptions struct {
	JudgeOptions
	// The change is Patch against the working tree or, if that is empty, the
	// working tree against Base.
	Patch, Base string
	Budget      time.Duration // for measuring one benchmark
}

// Verify judges a change that anyone has made.
func Verify(ctx context.Context, options Options, verify VerifyOptions) (*result.Verification, error) {
	s, err := open(ctx, "verify", options)
	if err != nil {
		return nil, err
	}
	defer s.close()
	r := new(result.Verification)
	change, err := s.versions(ctx, verify, r)
	if err != nil {
		return nil, err
	}
	found, err := s.discover(ctx, change.From, s.Time)
	if err != nil && !errors.Is(err, errNoBenchmarks) {
		return nil, fmt.Errorf("without the change, %w", err)
	}
	noBenchmarks := err
	if err := s.startRunFolder(); err != nil {
		return nil, err
	}
	j := s.newJudge(change.From, verify.JudgeOptions)
	j.budget = verify.Budget
	h, err := j.hear(ctx, "the change", change, func(ctx context.Context, change *check.Change) (plan, error) {
		return j.planVerification(ctx, change, found.Benchmarks, noBenchmarks)
	})
	if err != nil {
		return nil, err
	}
	if h.comparison != nil {
		if err := errors.Join(s.saveRuns(h.comparison), h.lookForSkippedWork(ctx)); err != nil {
			return nil, err
		}
	}
	if edited := s.editedMeanwhile(); edited != "" {
		h.gaps = append(h.gaps, edited+"; run again")
	}
	r.Judgement = h.judgement()
	if h.comparison != nil && s.Book != nil {
		if r.Moved, err = s.movedLines(ctx, h.plan.old, h.plan.new, h.plan.benchmarks, r.Rows); err != nil {
			return nil, err
		}
	}
	if err := s.keepChecked(r.Checks); err != nil {
		return nil, err
	}
	r.Header = s.header
	return r, s.raw.SaveResult(r)
}

// versions returns the change that the user has named.
func (s *session) versions(ctx context.Context, verify VerifyOptions, r *result.Verification) (change check.Change, err error) {
	change.From, change.To = s.disk(), s.disk()
	nothing := errors.New("the patch changes nothing")
	if verify.Patch != "" {
		patched, err := s.applyPatch(verify.Patch)
		if err != nil {
			return change, err
		}
		change.To, change.Unapplied = s.disk().With(patched.Tree), patched.Unapplied
	} else {
		nothing = fmt.Errorf("the working tree is the same as %s, so there is nothing to verify\nto judge the last commit, pass --base HEAD~", verify.Base)
		base, err := s.checkout(ctx, verify.Base)
		if err != nil {
			return change, err
		}
		change.From, change.Unapplied, r.Base = base.Snapshot, base.Unapplied, base.Commit
	}
	files, err := edit.Changes(change.From, change.To)
	if err != nil {
		return change, err
	}
	for _, f := range files {
		r.Files = append(r.Files, s.project.Relative(f.Path))
	}
	for _, u := range change.Unapplied {
		r.Files = append(r.Files, s.project.Relative(u.Path))
	}
	if len(r.Files) == 0 {
		return change, nothing
	}
	r.Files = slices.Compact(slices.Sorted(slices.Values(r.Files)))
	r.Diff = edit.Patch(s.project.Root, slices.DeleteFunc(files, func(f edit.Change) bool { return !gotool.IsSource(f.Path) }))
	return change, nil
}

// planVerification chooses the baseline's benchmarks that run the change. Only
// if there are none does it turn to those that the change brings.
func (j *judge) planVerification(ctx context.Context, change *check.Change, baseline []*workload.Benchmark, noBenchmarks error) (plan, error) {
	p := plan{old: change.From, new: change.Tested}
	if j.program != nil {
		p.benchmarks = baseline
		return p, nil
	}
	compatible := slices.DeleteFunc(slices.Clone(baseline), func(b *workload.Benchmark) bool { return change.Drops(b.Package.ImportPath, b.Name) })
	var err error
	if p.benchmarks, err = j.checker.Reaching(ctx, change, p.new, compatible); err != nil {
		return p, err
	}
	if len(compatible) < len(baseline) {
		j.warn(fmt.Sprintf("Of the baseline's benchmarks, %d cannot be compiled with the change.", len(baseline)-len(compatible)))
	}
	if len(p.benchmarks) > 0 {
		return p, j.warnOfEditedBenchmarks(ctx, change.From, change.To, p.benchmarks, "The change edits %s. The baseline's version was measured on both sides.")
	}
	if change.EditsTests() {
		if p, err = j.planWithNewBenchmarks(ctx, change, baseline); err != nil || len(p.benchmarks) > 0 {
			return p, err
		}
	}
	switch {
	case noBenchmarks != nil && j.Benchmarks.Bench.Text != ".":
		return p, noBenchmarks
	case noBenchmarks != nil:
		j.warn("Speed was not measured: " + noBenchmarks.Error())
	default:
		j.warn("No benchmark runs the changed lines, so speed was not measured.")
	}
	return plan{old: change.From, new: change.Tested}, nil
}

func (j *judge) planWithNewBenchmarks(ctx context.Context, change *check.Change, baseline []*workload.Benchmark) (plan, error) {
	p := plan{old: change.OldWithNewTests, new: change.To}
	found, err := j.discover(ctx, p.old, j.Time)
	warning := "The benchmarks are those that come with the change, run on both sides."
	if err != nil {
		// They need the new code, so each side can only run its own.
		p.old, warning = change.From, "Neither side's benchmarks compile with the other's code, so each side ran its own."
		found, _ = j.discover(ctx, change.To, j.Time) // the checks report what is wrong with it
		found.Benchmarks = inBoth(baseline, found.Benchmarks)
		if slices.ContainsFunc(found.Benchmarks, func(b *workload.Benchmark) bool { return !change.KeepsInput(b.Package.ImportPath, b.Name) }) {
			p.gaps = []string{"each side could only run its own benchmarks, and their inputs differ; adapt only the calls in them, or measure through a function that both sides have"}
		}
	}
	if p.benchmarks, err = j.checker.Reaching(ctx, change, p.new, found.Benchmarks); len(p.benchmarks) > 0 {
		j.warn(warning)
	}
	return p, err
}

// lookForSkippedWork adds to the evidence on a change that gains.
func (h *hearing) lookForSkippedWork(ctx context.Context) error {
	if gain, _ := decideOnRows(h.comparison.Rows, h.margin); gain != result.Verified {
		return nil
	}
	h.Progress.Step(h.title + ": looking for skipped work")
	notes, gaps, err := h.checker.SkippedWork(ctx, &h.change, h.plan.old)
	for _, note := range notes {
		h.warn(note)
	}
	h.skipsWork, h.gaps = len(notes) > 0, append(h.gaps, gaps...)
	return err
}
