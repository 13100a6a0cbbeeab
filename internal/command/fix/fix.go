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
	"github.com/hotline/hotline/internal/command/fix/agent"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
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
	Goal     judge.Goal
	Budget   time.Duration
	Write    bool
	Deps     bool     // try newer versions of dependencies
	Settings []string // those to measure
	// With is a shell command that proposes edits for findings with no rewrite.
	With string
	// Agent names a coding agent to ask for edits, and Permit lifts some of its limits. The next three hold for it too.
	Agent  string
	Permit []agent.Permission

	WithTries, WithFindings int
	WithTimeout             time.Duration
}

// longestProfile is shorter than for diagnose, as it only has to find what is worth a try.
const longestProfile = analysis.ShortestProfile

type fixer struct {
	*analysis.Analyzer
	options Options
	judge   *judge.Judge
	agent   *agent.Agent
	// agentFailure is why the agent is asked no more.
	agentFailure error

	result   *result.Fix
	attempts []*attempt    // of the latest search
	improved edit.Snapshot // with the changes that are confirmed
	stage    string        // what would be left unfinished now
}

// Run diagnoses the targets, and keeps each rewrite that is verified. If ctx or the budget ends first, the result is what
// was settled until then. If the patch is good but could not be written, it returns both a result and an error.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Fix, error) {
	if options.LongestProfile = longestProfile; options.Budget > 0 {
		options.ProfileTime = min(options.Time, options.Budget/6)
	}
	options.Bench.WillBeTimed = true
	options.Goal.NoCaches = options.Agent != "" && !slices.Contains(options.Permit, agent.Cache)
	job := command.Begin(ws, "fix", options.Output)
	defer job.Close()
	fx := &fixer{Analyzer: &analysis.Analyzer{Job: job}, options: options, result: &result.Fix{Agent: options.Agent}, improved: edit.Empty()}
	budgeted, stop := command.Within(ctx, options.Budget)
	defer stop()
	err := fx.run(budgeted)
	r := fx.result
	if why := command.WhyCutShort(budgeted, err); why != nil {
		r.Leave(fx.stage)
	} else if err != nil {
		return nil, err
	}
	if job.Raw == nil {
		r.Header = job.Header
		return r, nil
	}
	changes, err := edit.Changes(job.Disk(), fx.improved)
	if err != nil {
		return nil, err
	}
	fx.setPatch(r, changes)
	writeErr := errors.Join(fx.agentFailure, fx.saveSeries(r), fx.finish(ctx, r, changes))
	r.Header = job.Header
	return r, errors.Join(writeErr, job.Raw.Save(rundir.File{Name: rundir.PatchName, Kind: rundir.KindPatch}, []byte(r.GitPatch)), job.Save(r))
}

func (fx *fixer) run(ctx context.Context) error {
	options := fx.options
	fx.stage = "the profiling"
	inputs, err := fx.ReadCorpus(options.CheckOptions)
	if err != nil {
		return err
	}
	if options.Agent != "" {
		if fx.agent, err = agent.Find(options.Agent); err != nil {
			return err
		}
	}
	start, err := diagnose.ForFixing(ctx, fx.Job, options.Options)
	if fx.improved = fx.Disk(); err != nil {
		return err
	}
	timePerBenchmark := 20 * time.Second // each run is a process of its own
	if _, repeats := fx.Workload.(workload.Repeater); repeats {
		timePerBenchmark = 6 * time.Second
	}
	fx.Analyzer, fx.judge, fx.result.Diagnosis = start.Analyzer, fx.NewJudge(options.Goal, timePerBenchmark), *start.Diagnosis
	fx.judge.Checks = fx.NewChecker(fx.Disk(), options.Target, options.CheckOptions, inputs)
	if err := fx.improveAndConfirm(ctx, start.Profiles); err != nil || len(options.Settings) == 0 {
		return err
	}
	fx.stage = "the measuring of settings"
	fx.result.Settings, err = fx.measureSettings(ctx, fx.improved, start.Profiles)
	return err
}

// improveAndConfirm sets the improved code once fresh runs of the whole
// patch have confirmed it: a change that was picked for winning may have won
// by luck, and was measured on only some of the benchmarks.
func (fx *fixer) improveAndConfirm(ctx context.Context, profiles []*analysis.Profiled) error {
	var guards []*workload.Benchmark
	// The user's program needs to hear at once what is wrong with a proposal, and an upgrade is no safe rewrite.
	checksTogether := fx.options.With == "" && fx.agent == nil && !fx.options.Deps
	for {
		fx.attempts = nil
		im := &improver{
			fixer: fx, snapshot: fx.Disk(), profiles: slices.Clone(profiles), guards: guards, checksTogether: checksTogether,
			delegated: map[string]bool{}, grouped: map[string]bool{}, upgraded: map[string]bool{},
		}
		if err := im.search(ctx); err != nil {
			return err
		}
		if len(im.snapshot.Edits()) == 0 {
			fx.result.Changes = im.changes()
			return nil
		}
		fx.stage = "the checks and the timing of the whole patch"
		passed, rows, err := im.judgeWhole(ctx)
		if why := command.WhyCutShort(ctx, err); why != nil {
			im.reconsider(func(e *judge.Evidence) { e.Unfinished = judge.Unfinished{What: []string{fx.stage}, Why: why.Error()} })
		}
		fx.result.Changes = im.changes()
		losers := lostOn(im.touched, rows)
		switch {
		case err != nil:
			return err
		case passed && fx.options.Goal.Pays(rows):
			fx.result.Rows, fx.improved = rows, im.snapshot
			return im.keepOutcome()
		case passed && (guards != nil || len(losers) == 0):
			return nil
		case fx.result.Incomplete:
			fx.result.Leave("another try without the changes that did harm")
			return nil
		case passed:
			guards = losers // start again, and this time measure every change on what lost
		default:
			checksTogether = false // start again, and check each change as it comes
		}
	}
}

// search is improve within the budget. Once it has a change, it leaves time to check and confirm that.
func (im *improver) search(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	im.onKeep = func() {}
	if end, ok := ctx.Deadline(); ok {
		budget := im.options.Budget
		end = end.Add(-max(budget/3, min(budget/2, 12*time.Second)))
		im.onKeep = func() { time.AfterFunc(time.Until(end), func() { stop(command.ErrBudget) }) }
	}
	err := im.improve(ctx)
	why := command.WhyCutShort(ctx, err)
	if why == nil {
		return err
	}
	for _, a := range im.attempts {
		if !a.Kept && a.Verdict == "" {
			a.Judgement = judge.Decide(judge.Evidence{Unfinished: judge.Unfinished{What: []string{"its trial"}, Why: why.Error()}}, im.options.Goal)
		}
	}
	im.result.Leave("the search for more changes")
	return nil
}

// judgeWhole runs the checks on all kept changes together, unless each has had them, and then measures those on fresh runs.
// Rules rewrite only where that is safe, so the checks seldom fail.
func (im *improver) judgeWhole(ctx context.Context) (passed bool, rows []result.Row, err error) {
	const title = "the whole patch"
	if im.checksTogether {
		review := im.judge.NewReview(ctx, title)
		defer review.Close()
		if err := review.Build(ctx, check.Change{From: im.Disk(), To: im.snapshot, ByRules: true}); err != nil {
			return false, nil, err
		}
		review.BuildAhead()
		review.LinkAhead(judge.Plan{Old: im.Disk(), New: im.snapshot, Reaching: check.Reaching{Benchmarks: im.touched}}, measure.FewestLayouts)
		review.Follow(judge.Plan{Old: im.Disk(), New: im.snapshot, Reaching: check.Reaching{Benchmarks: im.measured}})
		if err := review.CheckUntilFailure(ctx); err != nil {
			return false, nil, err
		}
		if !im.reconsider(func(e *judge.Evidence) { e.Checks = review.Checks }) {
			return false, nil, nil
		}
		review.Wait()
	}
	options := im.judge.Thorough()
	options.Brief = im.checksTogether
	options.Guards = slices.DeleteFunc(slices.Clone(im.touched), func(b *workload.Benchmark) bool { return slices.Contains(im.measured, b) })
	total, err := im.judge.Compare(ctx, title, im.Disk(), im.snapshot, im.touched, options)
	if err != nil {
		return false, nil, workload.Explain(err)
	}
	im.reconsider(func(e *judge.Evidence) { e.Confirmation = total.Rows })
	return true, total.Rows, im.SaveRuns(total)
}

// reconsider adds to the evidence on each kept change, and reports whether all are verified then.
func (im *improver) reconsider(add func(*judge.Evidence)) (allHold bool) {
	allHold = true
	for _, a := range im.attempts {
		if a.Kept {
			add(&a.evidence)
			a.Judgement = judge.Decide(a.evidence, im.options.Goal)
			a.Kept = a.Verdict == result.Verified
			allHold = allHold && a.Kept
		}
	}
	return allHold
}

// keepOutcome saves the profiles of the patched code, and the files that were checked last.
func (im *improver) keepOutcome() error {
	for i, p := range im.profiles {
		if slices.Contains(im.touched, p.Benchmark) && !slices.Contains(im.stale, i) {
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
