// Package verify is "hotline verify". It judges a change that anyone has made.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/revision"
)

// Options say what to verify.
type Options struct {
	command.Output
	command.Target
	command.CheckOptions
	// The change is the file Patch, or else PatchText, against the working tree. Without those, it is the working tree against Base.
	Patch, PatchText, Base string
	Goal                   judge.Goal
	Budget                 time.Duration
	TimePerBenchmark       time.Duration
}

// DefaultTime is the usual TimePerBenchmark.
const DefaultTime = 30 * time.Second

type verifier struct {
	*command.Job
	options Options
	judge   *judge.Judge
	checker *check.Checker
}

// Run checks a change, and then measures it unless a check has failed. If ctx or the budget ends first, the result is what was settled until then.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Verification, error) {
	ctx, stop := command.Within(ctx, options.Budget)
	defer stop()
	options.Bench.WillBeTimed = true
	v := &verifier{Job: command.Begin(ws, "verify", options.Output), options: options}
	defer v.Close()
	v.judge = v.NewJudge(options.Goal, options.TimePerBenchmark)
	review, r := v.judge.NewReview(ctx, "the change"), new(result.Verification)
	err := v.review(ctx, review, r)
	review.Close()
	if why := command.WhyCutShort(ctx, err); why != nil {
		review.CutShort(why)
		r.Leave(review.Unfinished.What...)
	} else if err != nil {
		return nil, err
	}
	if review.Comparison != nil {
		if err := v.SaveRuns(review.Comparison); err != nil {
			return nil, err
		}
	}
	if edited := v.EditedMeanwhile(); edited != "" {
		review.Gaps = append(review.Gaps, edited+"; run again")
	}
	r.Judgement, r.Header = review.Decide(), v.Header
	return r, errors.Join(v.KeepChecked(r.Checks), v.Save(r))
}

func (v *verifier) review(ctx context.Context, review *judge.Review, r *result.Verification) error {
	options := v.options
	inputs, err := v.ReadCorpus(options.CheckOptions)
	if err != nil {
		return err
	}
	if err := v.Open(ctx, options.Target); err != nil {
		return err
	}
	change, err := v.versions(ctx, r)
	if err != nil {
		return err
	}
	revision := ""
	if r.Base != "" {
		revision = options.Base
	}
	found, noBenchmarks := v.DiscoverOld(ctx, change.From, revision, options.Time)
	if noBenchmarks != nil && !errors.Is(noBenchmarks, workload.ErrNoBenchmarks) {
		return noBenchmarks
	}
	if err := v.StartRunFolder(); err != nil {
		return err
	}
	v.checker = v.NewChecker(change.From, options.Target, options.CheckOptions, inputs)
	v.judge.Checks = v.checker
	if err := review.Build(ctx, change); err != nil {
		return err
	}
	var plan judge.Plan
	if !review.HasFailed() {
		review.BuildAhead()
		v.Progress.Step("finding the benchmarks that run the change")
		if plan, err = v.planVerification(ctx, review.Change, found.Benchmarks, noBenchmarks); err != nil {
			return err
		}
		review.Follow(plan)
		review.LinkAhead(plan, measure.FewestLayouts)
	}
	if err := review.CheckAll(ctx); err != nil {
		return err
	}
	if err := review.Measure(ctx, v.judge.Thorough()); err != nil || review.Comparison == nil {
		return err
	}
	return v.explainRows(ctx, review, plan, r)
}

// explainRows looks for where a gain or a loss comes from.
func (v *verifier) explainRows(ctx context.Context, review *judge.Review, plan judge.Plan, r *result.Verification) error {
	notes, err := review.LookForSkippedWork(ctx)
	v.Warn(notes...)
	if err == nil && v.Book != nil {
		r.Moved, err = (&analysis.Analyzer{Job: v.Job}).MovedLines(ctx, plan.Old, plan.New, plan.Benchmarks, review.Rows)
		if command.WhyCutShort(ctx, err) != nil {
			r.Leave("the profiles for the page")
		}
	}
	return err
}

// versions returns the change that the user has named.
func (v *verifier) versions(ctx context.Context, r *result.Verification) (change check.Change, err error) {
	change.From, change.To = v.Disk(), v.Disk()
	nothing := errors.New("the patch changes nothing")
	if v.options.Patch != "" || v.options.PatchText != "" {
		patched, err := v.applyPatch()
		if err != nil {
			return change, err
		}
		change.To, change.Unapplied = v.Disk().With(patched.Tree), patched.Unapplied
	} else {
		nothing = fmt.Errorf("the working tree is the same as %s, so there is nothing to verify\nto judge the last commit, pass --base HEAD~", v.options.Base)
		base, err := v.Checkout(ctx, v.options.Base)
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
		r.Files = append(r.Files, v.Project.Relative(f.Path))
	}
	for _, u := range change.Unapplied {
		r.Files = append(r.Files, v.Project.Relative(u.Path))
	}
	if len(r.Files) == 0 {
		return change, nothing
	}
	r.Files = slices.Compact(slices.Sorted(slices.Values(r.Files)))
	r.Diff = edit.Patch(v.Project.Root, slices.DeleteFunc(files, func(f edit.Change) bool { return !gotool.IsSource(f.Path) }))
	return change, nil
}

func (v *verifier) readPatch() ([]byte, error) {
	if v.options.Patch != "" {
		return textfile.ReadText(v.Workspace.Path(v.options.Patch), revision.LargestPatch)
	}
	if len(v.options.PatchText) > revision.LargestPatch {
		return nil, fmt.Errorf("it is over %d MB", revision.LargestPatch>>20)
	}
	return textfile.Decode([]byte(strings.TrimSuffix(v.options.PatchText, "\n") + "\n")), nil
}

// applyPatch returns the working tree with the patch in it.
func (v *verifier) applyPatch() (revision.Version, error) {
	text, err := v.readPatch()
	if err != nil {
		return revision.Version{}, fmt.Errorf("cannot read the patch: %w", err)
	}
	dirs := []string{v.Project.Root}
	if top, ok := edit.WorkTree(v.Project.Root); ok {
		dirs = append(dirs, top)
	}
	if here := v.Workspace.Dir(); edit.Within(here, v.Project.Root) || edit.Within(v.Project.Root, here) {
		dirs = append(dirs, here)
	}
	patched, err := revision.Apply(text, append(dirs, v.Project.Targets[0].Dir))
	if err != nil && v.options.PatchText != "" {
		return patched, fmt.Errorf("the patch does not apply: %w\nit must be exactly as git diff prints it; it is easier to edit the files, and verify with no patch", err)
	} else if err != nil {
		return patched, fmt.Errorf("the patch does not apply: %w", err)
	}
	return patched, nil
}

// planVerification chooses the baseline's benchmarks that run the change. Only
// if there are none does it turn to those that the change brings.
func (v *verifier) planVerification(ctx context.Context, change *check.Built, baseline []*workload.Benchmark, noBenchmarks error) (judge.Plan, error) {
	p := judge.Plan{Old: change.From, New: change.Tested}
	if _, repeats := v.Workload.(workload.Repeater); !repeats { // a program is all that there is to run
		p.Benchmarks = baseline
		return p, nil
	}
	compatible := slices.DeleteFunc(slices.Clone(baseline), func(b *workload.Benchmark) bool { return change.Drops(b.Package.ImportPath, b.Name) })
	if len(compatible) < len(baseline) {
		v.Warn(fmt.Sprintf("Of the baseline's benchmarks, %d cannot be compiled with the change.", len(baseline)-len(compatible)))
	}
	compatible, outdated := change.WithoutOutdated(compatible)
	var err error
	if p.Reaching, err = v.checker.Reaching(ctx, change, p.Old, p.New, compatible); err != nil {
		return p, err
	}
	if len(p.Benchmarks) == 0 && len(outdated) > 0 {
		p.Gaps = outdated
		return p, nil
	}
	v.Warn(outdated...)
	if len(p.Benchmarks) > 0 {
		return p, v.warnOfEditedBenchmarks(ctx, change, p.Benchmarks)
	}
	if change.EditsTests() {
		if p, err = v.planWithNewBenchmarks(ctx, change, baseline); err != nil || len(p.Benchmarks) > 0 {
			return p, err
		}
	}
	isChosen := v.options.Bench.Bench.Text != "." // by --bench or --run
	switch {
	case noBenchmarks != nil && isChosen:
		return p, noBenchmarks
	case noBenchmarks != nil:
		v.Warn("Speed was not measured: " + noBenchmarks.Error())
	default:
		v.Warn("No benchmark runs the changed lines, so speed was not measured. Write one, make one with hotline record, or pass --run . to time the tests.")
	}
	return judge.Plan{Old: change.From, New: change.Tested}, nil
}

func (v *verifier) planWithNewBenchmarks(ctx context.Context, change *check.Built, baseline []*workload.Benchmark) (judge.Plan, error) {
	p := judge.Plan{Old: change.OldWithNewTests, New: change.To}
	found, err := v.Discover(ctx, p.Old, v.options.Time)
	warning := "The benchmarks are those that come with the change, run on both sides."
	if err != nil {
		// They need the new code, so each side can only run its own.
		p.Old, warning = change.From, "Neither side's benchmarks compile with the other's code, so each side ran its own."
		found, _ = v.Discover(ctx, change.To, v.options.Time) // the checks report what is wrong with it
		found.Benchmarks = workload.InBoth(baseline, found.Benchmarks)
		if slices.ContainsFunc(found.Benchmarks, func(b *workload.Benchmark) bool { return !change.KeepsInput(b.Package.ImportPath, b.Name) }) {
			p.Gaps = []string{"each side could only run its own benchmarks, and their inputs differ; adapt only the calls in them, or measure through a function that both sides have"}
		}
	}
	if p.Reaching, err = v.checker.Reaching(ctx, change, p.Old, p.New, found.Benchmarks); len(p.Benchmarks) > 0 {
		v.Warn(warning)
	}
	return p, err
}

func (v *verifier) warnOfEditedBenchmarks(ctx context.Context, change *check.Built, benchmarks []*workload.Benchmark) error {
	edited, err := bench.Edited(ctx, v.Project, change.From, change.To, benchmarks)
	var names []string
	for _, b := range edited {
		names = append(names, b.Function().Benchmark)
	}
	if len(names) > 0 {
		v.Warn(fmt.Sprintf("The change edits %s. The baseline's version was measured on both sides.", strings.Join(slices.Compact(names), ", ")))
	}
	return err
}
