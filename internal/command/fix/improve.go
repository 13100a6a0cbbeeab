package fix

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// An improver tries the rewrites of hot findings, one on top of the other.
type improver struct {
	*fixer
	// checksTogether leaves the checks of a change that pays until all changes are known.
	checksTogether bool
	delegated      map[string]bool       // the functions that were handed to the user's program
	grouped        map[string]bool       // the sets of small rewrites that were tried together
	upgraded       map[string]bool       // the modules whose versions were searched
	profiles       []*analysis.Profiled  // of snapshot; but see stale
	guards         []*workload.Benchmark // measured for every change
	onKeep         func()

	snapshot edit.Snapshot
	touched  []*workload.Benchmark // those that run a kept change
	measured []*workload.Benchmark // those that showed a kept change's gain
	stale    []int                 // the profiles that were taken before one
}

// An attempt is the last try at one finding.
type attempt struct {
	result.Change
	evidence judge.Evidence
	edits    []edit.Change // set once it is kept
	key      string
	round    int
	base     string // the ID of the snapshot that it was tried on
	// inconclusive means that it did no harm, and may show a gain once larger
	// costs around it are gone.
	inconclusive bool
}

// maxRounds is a safeguard. A round that keeps nothing ends the search.
const maxRounds = 20

func (im *improver) improve(ctx context.Context) error {
	for round := range maxRounds {
		for kept := true; kept; {
			var err error
			if kept, err = im.keepNext(ctx, round); err != nil {
				return err
			}
		}
		if len(im.stale) == 0 {
			kept, err := im.keepTogether(ctx, round)
			if !kept && err == nil {
				kept, err = im.keepFromAgent(ctx, round)
			}
			if !kept {
				return err
			}
		}
		if err := im.profileAgain(ctx); err != nil {
			return err
		}
	}
	return nil
}

// keepNext tries findings, hottest first, until a change is kept.
func (im *improver) keepNext(ctx context.Context, round int) (bool, error) {
	program, err := im.Load(ctx, im.snapshot, im.profiles)
	if err != nil {
		return false, err
	}
	for _, f := range slices.DeleteFunc(im.Rank(program, im.profiles, im.options.Causes), analysis.IsCold) {
		if module := im.upgradable(f); module != nil {
			if kept, err := im.upgrade(ctx, im.newAttempt(im.snapshot, f, round), f, module); kept || err != nil {
				return kept, err
			}
		}
		candidates, _ := im.Candidates(f)
		if len(candidates) == 0 && !im.canDelegate(f) {
			continue
		}
		a := im.newAttempt(im.snapshot, f, round)
		if i := slices.IndexFunc(im.attempts, func(earlier *attempt) bool { return earlier.key == a.key && !earlier.Kept }); i >= 0 {
			if earlier := im.attempts[i]; !earlier.inconclusive || earlier.round == round || earlier.base == a.base {
				continue
			}
			im.attempts = slices.Delete(im.attempts, i, i+1)
		}
		if len(candidates) == 0 {
			if kept, err := im.delegate(ctx, a, f); kept || err != nil {
				return kept, err
			}
			continue
		}
		im.attempts = append(im.attempts, a)
		for _, candidate := range candidates {
			if err := im.try(ctx, a, f, candidate.WithNeighbours(ctx)); err != nil || a.Kept {
				return a.Kept, err
			}
			if a.Verdict == result.Differs || a.Verdict == result.Unverified && !a.inconclusive {
				break // another wording of the same change would fare no better
			}
		}
	}
	return false, nil
}

// newAttempt names a finding in a snapshot by its place in the original code.
func (im *improver) newAttempt(snapshot edit.Snapshot, f *analysis.Ranked, round int) *attempt {
	original := func(at rules.Place) rules.Place {
		if current, changed := snapshot.Edits()[at.File]; changed {
			before, _ := im.Disk().Read(at.File) // a source file, which the snapshot holds
			at.Line, _ = edit.Compare(current, before).Follow(at.Line)
		}
		return at
	}
	return &attempt{
		Change: result.Change{Position: im.Position(original(f.Place)), Function: f.Function, Cause: f.Cause, Explanation: f.Summary},
		key:    fmt.Sprint(f.Cause, original(f.AnchorPlace()), f.Anchor()),
		round:  round, base: snapshot.ID(),
	}
}

func (im *improver) try(ctx context.Context, a *attempt, f *analysis.Ranked, candidate rules.Candidate) error {
	next := im.snapshot.With(candidate.Files)
	changes, err := edit.Changes(im.snapshot, next)
	if err != nil {
		return err
	}
	affected := im.affectedBy(f, changes)
	a.Description, a.Diff = candidate.Description, edit.Patch(im.Project.Root, changes)
	if len(affected) == 0 {
		a.Judgement = judge.Decide(judge.Evidence{Gaps: []string{"the profile shows this line hot, but no benchmark runs it, so no gain can be shown"}}, im.options.Goal)
		im.Warn(fmt.Sprintf("The benchmarks do not exercise %s (%s:%d), which the profile shows hot. Add a benchmark that does.", a.Function, a.File, a.Line))
		return nil
	}
	isRewrite := a.Try == 0 && a.Upgrade == nil
	_, repeats := im.Workload.(workload.Repeater)
	plan := judge.Plan{Old: im.snapshot, New: next, Reaching: check.Reaching{Benchmarks: im.toMeasure(affected)}, OnlyAllocation: isRewrite && repeats && savesOnlyAllocation(f, affected)}
	change := check.Change{From: im.snapshot, To: next, ByRules: isRewrite}
	if _, outdated := change.WithoutOutdated(plan.Benchmarks); len(outdated) > 0 {
		a.Judgement = judge.Decide(judge.Evidence{Gaps: outdated}, im.options.Goal)
		return nil
	}
	if err := im.review(ctx, a, change, plan); err != nil {
		return err
	}
	if !a.Kept {
		return nil
	}
	im.snapshot, a.edits = next, changes
	im.onKeep()
	im.measured = addNew(im.measured, plan.Benchmarks...)
	analysis.Follow(im.profiles, changes, false)
	for _, i := range affected {
		im.stale = addNew(im.stale, i)
		im.touched = addNew(im.touched, im.profiles[i].Benchmark)
	}
	return nil
}

// addNew appends those of items that list lacks.
func addNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// review measures a change first, which spares one that does not pay the checks.
func (im *improver) review(ctx context.Context, a *attempt, change check.Change, plan judge.Plan) error {
	review := im.judge.NewReview(ctx, fmt.Sprintf("%s:%d %s", a.File, a.Line, a.Cause))
	defer review.Close()
	review.LinkAhead(plan, 1)
	err := review.Build(ctx, change)
	if err != nil {
		return err
	}
	review.Follow(plan)
	if err := review.Measure(ctx, im.judge.Quick()); err != nil {
		return err
	}
	if a.Offered = false; review.Pays() && change.ByRules && len(im.options.Goal.Require) == 0 {
		if why := whyNotWorth(addedLines(a.Diff), review.Rows, im.options.Goal.Margin); why != "" {
			a.Offered, review.Gaps = true, append(review.Gaps, why)
		}
	}
	switch {
	case a.Offered:
		review.SkipChecks()
	case review.Pays() && im.checksTogether:
		a.evidence, a.Kept = review.Evidence, true
		im.Progress.Step(review.Title + ": pays")
		return nil
	case review.Pays() || review.HasFailed():
		err = review.CheckUntilFailure(ctx)
	default:
		review.SkipChecks()
	}
	if err == nil && a.Try > 0 && review.Decide().Verdict == result.Verified {
		var notes []string
		notes, err = review.LookForSkippedWork(ctx)
		im.Warn(notes...)
	}
	if err != nil {
		return err
	}
	a.evidence, a.Judgement = review.Evidence, review.Decide()
	a.Kept, a.inconclusive = a.Verdict == result.Verified, review.SkippedChecks && a.Verdict != result.Slower
	im.Progress.Step(fmt.Sprintf("%s: %s", review.Title, a.Verdict))
	return nil
}

// savesOnlyAllocation reports whether a rewrite that saves no allocation could not
// show a gain: by its nature, or as its share of the time is lost in the noise.
func savesOnlyAllocation(f *analysis.Ranked, affected []int) bool {
	return f.OnlyAllocation || !slices.ContainsFunc(affected, func(i int) bool { return f.Shares[i].CPU+f.Shares[i].Wait >= 2*analysis.LeastShare })
}

// affectedBy returns the benchmarks that run a changed function, those in which
// the finding weighs most first.
func (im *improver) affectedBy(f *analysis.Ranked, changes []edit.Change) []int {
	affected := slices.Sorted(maps.Keys(f.Shares))
	f.HottestFirst(affected, im.profiles)
	for _, c := range changes {
		for _, lines := range source.ChangedDeclarations(c.Before, c.After) {
			for i, p := range im.profiles {
				if p.Runs(c.Path, lines) {
					affected = addNew(affected, i)
				}
			}
		}
	}
	return slices.DeleteFunc(affected, func(i int) bool { return im.profiles[i].IsImported() })
}

// toMeasure picks the benchmarks where a change should gain most, and those
// where it has least to gain and so most to lose. The total measures the rest.
func (im *improver) toMeasure(affected []int) []*workload.Benchmark {
	hottest, coolest := 2, 2
	if im.agent != nil { // to start again would cost its work
		hottest, coolest = 4, 4
	}
	benchmarks := slices.Clone(im.guards)
	for rank, i := range affected {
		if rank < hottest || rank >= len(affected)-coolest {
			benchmarks = addNew(benchmarks, im.profiles[i].Benchmark)
		}
	}
	return benchmarks
}

func (im *improver) profileAgain(ctx context.Context) error {
	length := cmp.Or(im.options.BenchTime, longestProfile*2/3)
	for done, i := range im.stale {
		b := im.profiles[i].Benchmark
		im.Progress.StepOf(done, len(im.stale), "profiling "+b.Label+" again")
		p, err := im.Profile(ctx, im.snapshot, b, workload.ProfileRequest{Length: length, Index: i})
		if err != nil {
			return workload.Explain(err)
		}
		im.profiles[i] = p
	}
	im.stale = nil
	return nil
}

func (fx *fixer) changes() []result.Change {
	var changes []result.Change
	for _, a := range fx.attempts {
		changes = append(changes, a.Change)
	}
	return changes
}
