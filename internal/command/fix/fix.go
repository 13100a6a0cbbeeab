// Package fix is "hotline fix". It tries the rewrite of each hot finding, one on top of the other, and keeps those that the judge verifies.
package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/command/diagnose"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// Options say what to fix, and how.
type Options struct {
	diagnose.Options
	command.CheckOptions
	Margin   float64
	Write    bool
	Deps     bool     // try newer versions of dependencies
	Settings []string // those to measure
	// With is a shell command that proposes edits for findings with no rewrite.
	With                    string
	WithTries, WithFindings int
	WithTimeout             time.Duration
}

type fixer struct {
	*analysis.Analyzer
	options Options
	judge   *judge.Judge
}

// Run diagnoses the targets, and keeps each rewrite that is verified. If the
// patch is good but could not be written, it returns both a result and an error.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Fix, error) {
	job := command.Begin(ws, "fix", options.Output)
	defer job.Close()
	inputs, err := job.ReadCorpus(options.CheckOptions)
	if err != nil {
		return nil, err
	}
	start, err := diagnose.ForFixing(ctx, job, options.Options)
	if err != nil {
		return nil, err
	}
	timePerBenchmark := 20 * time.Second // each run is a process of its own
	if _, repeats := job.Workload.(workload.Repeater); repeats {
		timePerBenchmark = 6 * time.Second
	}
	fx := &fixer{start.Analyzer, options, job.NewJudge(options.Margin, timePerBenchmark)}
	fx.judge.Checks = job.NewChecker(job.Disk(), options.Target, options.CheckOptions, inputs)
	r := &result.Fix{Diagnosis: *start.Diagnosis}
	improved, err := fx.improveAndConfirm(ctx, start.Profiles, r)
	if err != nil {
		return nil, err
	}
	if len(options.Settings) > 0 {
		if r.Settings, err = fx.measureSettings(ctx, improved, start.Profiles); err != nil {
			return nil, err
		}
	}
	changes, err := edit.Changes(job.Disk(), improved)
	if err != nil {
		return nil, err
	}
	fx.setPatch(r, changes)
	writeErr := fx.finish(ctx, r, changes)
	r.Header = job.Header
	return r, errors.Join(writeErr, job.Raw.Save(rundir.File{Name: rundir.PatchName, Kind: rundir.KindPatch}, []byte(r.GitPatch)), job.Raw.SaveResult(r))
}

// improveAndConfirm returns the improved code once fresh runs of the whole
// patch have confirmed it: a change that was picked for winning may have won
// by luck, and was measured on only some of the benchmarks.
func (fx *fixer) improveAndConfirm(ctx context.Context, profiles []*analysis.Profiled, r *result.Fix) (edit.Snapshot, error) {
	var guards []*workload.Benchmark
	// The user's program needs to hear at once what is wrong with a proposal, and an upgrade is no safe rewrite.
	checksTogether := fx.options.With == "" && !fx.options.Deps
	for {
		im := &improver{
			fixer: fx, snapshot: fx.Disk(), profiles: slices.Clone(profiles), guards: guards, checksTogether: checksTogether,
			delegated: map[string]bool{}, grouped: map[string]bool{}, upgraded: map[string]bool{},
		}
		if err := im.improve(ctx); err != nil {
			return fx.Disk(), err
		}
		if len(im.snapshot.Edits()) == 0 {
			r.Changes = im.changes()
			return fx.Disk(), nil
		}
		if checksTogether {
			passed, err := im.checkTogether(ctx)
			if err != nil {
				return fx.Disk(), err
			}
			if !passed { // start again, and check each change as it comes
				checksTogether = false
				continue
			}
		}
		rows, err := im.confirm(ctx)
		if err != nil {
			return fx.Disk(), err
		}
		r.Changes = im.changes()
		if judge.Pays(rows, fx.options.Margin) {
			r.Rows = rows
			return im.snapshot, im.keepOutcome()
		}
		losers := lostOn(im.touched, rows)
		if guards != nil || len(losers) == 0 {
			return fx.Disk(), nil
		}
		guards = losers // start again, and this time measure every change on what lost
	}
}

// checkTogether runs the checks once, on all kept changes. Rules rewrite only where that is safe, so they seldom fail.
func (im *improver) checkTogether(ctx context.Context) (passed bool, err error) {
	review, err := im.judge.Begin(ctx, "the whole patch", check.Change{From: im.Disk(), To: im.snapshot, ByRules: true})
	if err != nil {
		return false, err
	}
	review.Follow(judge.Plan{Old: im.Disk(), New: im.snapshot, Benchmarks: im.measured})
	if err := review.CheckUntilFailure(ctx); err != nil {
		return false, err
	}
	return im.reconsider(func(e *judge.Evidence) { e.Checks = review.Checks }), nil
}

// confirm measures the whole patch on fresh runs.
func (im *improver) confirm(ctx context.Context) ([]result.Row, error) {
	const leastLayouts = 8
	total, err := im.judge.Compare(ctx, "the whole patch", im.Disk(), im.snapshot, im.touched, im.judge.Thorough(leastLayouts))
	if err != nil {
		return nil, workload.Explain(err)
	}
	im.reconsider(func(e *judge.Evidence) { e.Confirmation = total.Rows })
	return total.Rows, im.SaveRuns(total)
}

// reconsider adds to the evidence on each kept change, and reports whether all are verified then.
func (im *improver) reconsider(add func(*judge.Evidence)) (allHold bool) {
	allHold = true
	for _, a := range im.attempts {
		if a.Kept {
			add(&a.evidence)
			a.Judgement = judge.Decide(a.evidence, im.options.Margin)
			a.Kept = a.Verdict == result.Verified
			allHold = allHold && a.Kept
		}
	}
	return allHold
}

// keepOutcome saves the profiles of the patched code, and the files that were checked last.
func (im *improver) keepOutcome() error {
	for i, p := range im.profiles {
		if slices.Contains(im.touched, p.Benchmark) {
			if err := im.Keep(i+1, analysis.Version{Side: rundir.SideNew, Snapshot: im.snapshot}, p); err != nil {
				return err
			}
		}
	}
	for _, a := range slices.Backward(im.attempts) {
		if a.Kept {
			return im.KeepChecked(a.Checks)
		}
	}
	return nil
}

func lostOn(benchmarks []*workload.Benchmark, rows []result.Row) []*workload.Benchmark {
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool {
		return !slices.ContainsFunc(rows, func(r result.Row) bool {
			return r.Name() == b.ID() && r.Verdict == result.Worse && (r.IsTime() || r.IsMemory())
		})
	})
}

func (fx *fixer) setPatch(r *result.Fix, changes []edit.Change) {
	r.Patch, r.GitPatchDir = edit.Patch(fx.Project.Root, changes), fx.Project.Root
	if top, ok := edit.WorkTree(fx.Project.Root); ok {
		r.GitPatchDir = top
	}
	for _, c := range changes { // in a workspace, they may lie in other modules
		r.GitPatchDir = edit.CommonDir(r.GitPatchDir, c.Path)
	}
	r.GitPatch = edit.Patch(r.GitPatchDir, changes)
}

// finish applies the patch, if the user asked and the measurements still hold.
func (fx *fixer) finish(ctx context.Context, r *result.Fix, changes []edit.Change) error {
	var err error
	if edited := fx.EditedMeanwhile(); edited != "" {
		fx.Warn(edited + ".")
		err = errors.New(edited)
	}
	if !fx.options.Write || len(changes) == 0 {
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
