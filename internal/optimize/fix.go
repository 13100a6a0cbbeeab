package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// FixOptions are the choices that only "hotline fix" has.
type FixOptions struct {
	JudgeOptions
	Causes   Causes
	Write    bool
	Deps     bool     // try newer versions of dependencies
	Settings []string // those to measure
	// With is a shell command that proposes edits for findings with no rewrite.
	With                    string
	WithTries, WithFindings int
	WithTimeout             time.Duration
}

// Fix diagnoses the targets, and keeps each rewrite that is verified. If the
// patch is good but could not be written, it returns both a result and an error.
func Fix(ctx context.Context, options Options, fix FixOptions) (*result.Fix, error) {
	s, err := open(ctx, "fix", options)
	if err != nil {
		return nil, err
	}
	defer s.close()
	diagnosis, profiles, err := s.diagnose(ctx, fix.Causes)
	if err = cmp.Or(err, s.crash, s.cutShort); err != nil {
		return nil, err
	}
	j := s.newJudge(s.disk(), fix.JudgeOptions)
	// The user's program needs to hear at once what is wrong with a proposal, and an upgrade is no safe rewrite.
	j.budget, j.measureFirst, j.checksLater = 6*time.Second, true, fix.With == "" && !fix.Deps
	if s.program != nil { // each run is a process of its own
		j.budget = 20 * time.Second
	}
	r := &result.Fix{Diagnosis: *diagnosis}
	tree, err := improveAndConfirm(ctx, j, fix, profiles, r)
	if err != nil {
		return nil, err
	}
	if len(fix.Settings) > 0 {
		if r.Settings, err = j.measureSettings(ctx, tree, profiles, fix.Settings); err != nil {
			return nil, err
		}
	}
	changes, err := edit.Changes(s.disk(), tree)
	if err != nil {
		return nil, err
	}
	s.setPatch(r, changes)
	writeErr := s.finish(ctx, r, changes, fix.Write)
	r.Header = s.header
	return r, errors.Join(writeErr, s.raw.Save(rundir.File{Name: "fix.patch", Kind: rundir.KindPatch}, []byte(r.GitPatch)), s.raw.SaveResult(r))
}

// improveAndConfirm returns the improved tree once fresh runs of the whole
// patch have confirmed it: a change that was picked for winning may have won
// by luck, and was measured on only some of the benchmarks.
func improveAndConfirm(ctx context.Context, j *judge, options FixOptions, profiles []*profiled, r *result.Fix) (edit.Snapshot, error) {
	var guards []*workload.Benchmark
	for {
		im := &improver{judge: j, FixOptions: options, delegated: map[string]bool{}, grouped: map[string]bool{}, upgraded: map[string]bool{}, profiles: slices.Clone(profiles), guards: guards, tree: j.disk()}
		if err := im.improve(ctx); err != nil {
			return j.disk(), err
		}
		if j.checksLater && len(im.tree.Edits()) > 0 {
			passed, err := im.checkTogether(ctx)
			if err != nil {
				return j.disk(), err
			}
			if !passed { // start again, and check each change as it comes
				j.checksLater = false
				continue
			}
		}
		if r.Changes = im.changes(); len(im.tree.Edits()) == 0 {
			return j.disk(), nil
		}
		total, err := j.confirm(ctx, im)
		if err != nil {
			return j.disk(), err
		}
		verdict, reason := decideOnRows(total.Rows, j.margin)
		if verdict == result.Verified {
			r.Rows = total.Rows
			return im.tree, im.keepOutcome()
		}
		// Start again, and this time measure every change on what lost.
		if losers := lostOn(im.touched, total.Rows); guards == nil && len(losers) > 0 {
			guards = losers
			continue
		}
		for i := range r.Changes {
			if c := &r.Changes[i]; c.Kept {
				c.Kept, c.Verdict, c.Reason = false, verdict, "fresh runs of the whole patch did not confirm the gain: "+reason
			}
		}
		return j.disk(), nil
	}
}

// keepOutcome saves the profiles of the patched code, and the files that were checked last.
func (im *improver) keepOutcome() error {
	for i, p := range im.profiles {
		if slices.Contains(im.touched, p.Benchmark) {
			if err := im.keep(i+1, version{rundir.SideNew, im.tree}, p); err != nil {
				return err
			}
		}
	}
	for _, a := range slices.Backward(im.attempts) {
		if a.Kept {
			return im.keepChecked(a.Checks)
		}
	}
	return nil
}

// checkTogether runs the behaviour checks once, on all kept changes. Rules
// rewrite only where that is safe, so as a rule they all pass.
func (im *improver) checkTogether(ctx context.Context) (passed bool, err error) {
	h := &hearing{judge: im.judge, title: "the whole patch", change: check.Change{From: im.disk(), To: im.tree, ByRules: true}}
	if err := h.check(ctx, []check.Step{im.checker.Build()}); err != nil {
		return false, err
	}
	h.change.Measured, h.change.Benchmarks = im.tree, briefRuns(im.measured)
	if err := h.check(ctx, im.checker.Steps(&h.change)); err != nil {
		return false, err
	}
	for _, a := range im.attempts {
		if !a.Kept {
			continue
		}
		if a.Judgement = decide(evidence{checks: h.checks, rows: a.Rows}, im.margin); a.Verdict != result.Verified {
			return false, nil
		}
	}
	return true, nil
}

func (j *judge) confirm(ctx context.Context, im *improver) (*measure.Comparison, error) {
	// The total is the figure that users quote, so it gets a narrower interval.
	const leastLayouts = 8
	settled := verdictSettled(j.margin)
	total, err := j.compare(ctx, "the whole patch", j.disk(), im.tree, im.touched, measure.Options{Settled: func(own, all []result.Row) bool {
		return own[0].Samples >= leastLayouts && settled(own, all)
	}})
	if err != nil {
		return nil, explain(err)
	}
	return total, j.saveRuns(total)
}

func (s *session) saveRuns(c *measure.Comparison) error {
	return errors.Join(
		s.raw.Save(rundir.File{Name: "old.txt", Kind: rundir.KindBenchmarks}, c.Text(measure.Old)),
		s.raw.Save(rundir.File{Name: "new.txt", Kind: rundir.KindBenchmarks}, c.Text(measure.New)),
	)
}

func lostOn(benchmarks []*workload.Benchmark, rows []result.Row) []*workload.Benchmark {
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool {
		return !slices.ContainsFunc(rows, func(r result.Row) bool {
			return r.Package == b.Package.ImportPath && r.Benchmark == b.Label && r.Verdict == result.Worse && (isTime(r) || isMemory(r))
		})
	})
}

func (s *session) setPatch(r *result.Fix, changes []edit.Change) {
	r.Patch, r.GitPatchDir = edit.Patch(s.project.Root, changes), s.project.Root
	if top, ok := edit.WorkTree(s.project.Root); ok {
		r.GitPatchDir = top
	}
	for _, c := range changes { // in a workspace, they may lie in other modules
		r.GitPatchDir = edit.CommonDir(r.GitPatchDir, c.Path)
	}
	r.GitPatch = edit.Patch(r.GitPatchDir, changes)
}

// finish applies the patch, if the user asked and the measurements still hold.
func (s *session) finish(ctx context.Context, r *result.Fix, changes []edit.Change, write bool) error {
	var err error
	if edited := s.editedMeanwhile(); edited != "" {
		s.warn(edited + ".")
		err = errors.New(edited)
	}
	if !write || len(changes) == 0 {
		return nil
	}
	if err = cmp.Or(err, context.Cause(ctx)); err == nil {
		err = edit.Write(changes)
	}
	if r.Written = err == nil; err != nil {
		return fmt.Errorf("nothing was written: %w\nrun hotline fix again, or apply the patch by hand", err)
	}
	return nil
}
