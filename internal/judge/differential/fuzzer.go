package differential

import (
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/mutator"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// This file is the loop of the search: it chooses histories, runs them, and keeps what they teach.

// A fuzzer is a mutator with the pool that it draws on.
type fuzzer struct {
	*mutator.Mutator
	*pool
	private bool
	// pending run before any new history.
	pending   []trial
	untrimmed []untrimmed
	// sweeps hold what is left of each core's. The first are those of edited lines.
	sweeps [][]value.History
	// heavy are seeds that wait for their turn, one in each few batches.
	heavy []value.History
	// cases counts those that have run, and lastGain those before the latest new feature in changed code.
	cases, lastGain int
	batches         int
	credit          int // the weight that heavy histories may still take
	// retried counts the histories that were cut short and got a second run, and shortestRetried is the fewest steps of those.
	retried, shortestRetried int
	// differs is told of a case whose outcomes do not agree. It reports whether that was only chance.
	differs func(value.History, workers.Answer) (isChance bool)
}

// A trial is a history to run. If it is an entry's, that is to get its operands.
type trial struct {
	history value.History
	entry   *entry
	// weight, if it is set, is about what the history should have. One that takes far longer is cut short.
	weight  int
	isSweep bool
	isReal  bool // it has an input of the user's, which may take long
}

// batchSize is how many cases the workers get at once.
const batchSize = 32

func (f *fuzzer) queue(h value.History) {
	if weightOf(h) > 4*light {
		f.heavy = append(f.heavy, h)
	} else if len(h) > 0 {
		f.pending = append(f.pending, trial{history: h})
	}
}

// queueSeeds runs a few of each series of calls first. A table of tests gives hundreds that are alike, and those can wait.
func (f *fuzzer) queueSeeds(seeds []value.History) {
	const mostAlike, mostRenumbered = 24, 60
	var shapes []string
	alike := make(map[string][]value.History)
	for _, h := range seeds {
		var shape string
		for _, step := range h {
			shape += step.Func
		}
		if alike[shape] == nil {
			shapes = append(shapes, shape)
		}
		alike[shape] = append(alike[shape], f.Inspect(f.Repair(h)))
	}
	var renumbered, later []value.History
	for _, shape := range shapes {
		if h := alike[shape][0]; weightOf(h) <= light && len(renumbered) < mostRenumbered {
			renumbered = append(renumbered, f.Renumber(h)...)
		}
		for i, h := range alike[shape] {
			if i%(len(alike[shape])/mostAlike+1) == 0 || weightOf(h) > light {
				f.queue(h)
			} else if len(h) > 0 {
				later = append(later, h)
			}
		}
	}
	for _, h := range renumbered {
		f.queue(h)
	}
	f.sweeps = append(f.sweeps, later)
}

// explore runs batches of histories. After a grave finding it goes on only briefly, for other faults.
func (s *search) explore(f *fuzzer, isLate, isDone func() bool) {
	const afterFinding = 1000
	for left := afterFinding; left > 0 && !isLate() && !isDone() && (len(s.found) < mostFindings || !s.hasGraveFinding()); {
		f.batches++
		n := min(len(f.pending), batchSize-4)
		batch := slices.Clone(f.pending[:n])
		if len(f.heavy) > 0 && (f.batches%4 == 1 || f.cases-f.lastGain > 1000) {
			batch, f.heavy = append(batch, trial{history: f.heavy[0]}), f.heavy[1:]
		}
		for f.pending = f.pending[n:]; len(batch) < batchSize && !isLate(); {
			if t := s.nextTrial(f); len(t.history) > 0 && s.risks.admits(t.history, t.isSweep, s.random) {
				batch = append(batch, t)
			}
		}
		if s.try(f, batch); s.hasGraveFinding() {
			left -= batchSize
		}
		if len(f.untrimmed) > 0 && len(f.pending) < batchSize && 80*len(f.cores) < f.cases && !s.hasGraveFinding() {
			s.trim(f)
		}
		if f == s.public && f.batches%16 == 0 {
			s.refocus()
		}
	}
}

func (s *search) nextTrial(f *fuzzer) trial {
	if len(f.sweeps) > 0 && s.random.IntN(3) == 0 {
		i := min(s.random.IntN(len(f.sweeps)), s.random.IntN(len(f.sweeps)))
		if left := f.sweeps[i]; len(left) > 0 {
			f.sweeps[i] = left[1:]
			return trial{history: left[0], weight: light, isSweep: true}
		}
		f.sweeps = slices.Delete(f.sweeps, i, i+1)
	}
	if len(f.all) == 0 || s.random.IntN(8) == 0 || len(f.changed) == 0 && s.random.IntN(2) == 0 {
		return f.afford(f.Generate(), 0)
	}
	e := f.pick(s.random)
	if e.weight > light && e.weight > f.credit {
		f.credit += light / 10
		return trial{}
	}
	if s.Diff.SharesState && s.random.IntN(5) == 0 {
		return f.afford(f.Workout(e.history), 0)
	}
	return f.afford(f.Mutate(e.history, f.pickLight(s.random).history, e.operands), e.weight)
}

// afford returns no history in place of a heavy one, unless light ones have earned it. So heavy ones take a fixed share of the work.
func (f *fuzzer) afford(h value.History, least int) trial {
	weight := max(weightOf(h), least)
	switch {
	case weight <= light:
		f.credit += light / 8
	case weight <= f.credit:
		f.credit -= weight
	default:
		f.credit += light / 100 // in case there are no light ones
		return trial{}
	}
	return trial{history: h, weight: weight}
}

// refocus gives equal shares of the new calls to the functions that lead to any change, to edited code, and to such code that has not run yet.
func (s *search) refocus() {
	isPrivate := func(fn *api.Func) bool { return fn.IsPrivate }
	all := slices.DeleteFunc(slices.Clone(s.api.Funcs), func(fn *api.Func) bool { return !fn.IsTarget || fn.IsPrivate })
	size := len(all)
	for _, keys := range [][]string{s.focus, s.unfinished()} {
		wanted := slices.DeleteFunc(s.callersOf(keys...), isPrivate)
		all = append(all, slices.Repeat(wanted, size/max(len(wanted), 1))...)
	}
	s.public.Focus(all)
}

func (s *search) try(f *fuzzer, trials []trial) {
	cases := make([]worker.Case, len(trials))
	for i, t := range trials {
		cases[i] = s.caseOf(t.history, f.private)
		cases[i].Operands, cases[i].Detailed = t.entry != nil, 10*s.usual > f.cases
		if t.isReal {
			cases[i].Budget, cases[i].Millis = 50*s.options.Budget, 500
		} else if t.weight > 0 {
			cases[i].Budget, cases[i].Millis = min(30_000+20*t.weight, s.options.Budget), min(40+t.weight/500, s.options.Millis)
		}
	}
	for i, a := range s.session.Run(cases...) {
		if isStale := cases[i].NoErrorText != s.options.NoErrorText || cases[i].NilIsEmpty != s.options.NilIsEmpty; isStale || s.learnReleases(a.Old) {
			f.pending = append(f.pending, trials[i:]...)
			return
		}
		f.cases++
		if s.risks.note(trials[i].history, a.New == nil || a.Old.IsSpent || a.Old.End == worker.Blocked || a.Old.Cost > 20*max(trials[i].weight, light)); a.New == nil {
			if a.Old.End == worker.Overran && trials[i].weight > 0 {
				f.retry(trials[i].history)
			}
			continue
		}
		if e := trials[i].entry; e != nil {
			e.operands = f.usefulOperands(a)
		} else {
			s.consider(f, trials[i].history, a)
		}
	}
}

// retry gives the full budget to a few of the histories that were cut short, as the code may be slow for a whole class of inputs.
func (f *fuzzer) retry(h value.History) {
	const oneIn = 500
	if f.retried == 0 || len(h) < f.shortestRetried || len(h) == f.shortestRetried && f.retried < 3+f.cases/oneIn {
		f.heavy, f.retried, f.shortestRetried = slices.Insert(f.heavy, 0, h), f.retried+1, len(h)
	}
}

func (s *search) consider(f *fuzzer, h value.History, a workers.Answer) {
	varies := mismatch.FirstStep(a.Old, a.New) >= 0
	if varies && !f.differs(h, a) || a.New.IsFatal() {
		if s.hasGraveFinding() { // so the report does not deny what a counterexample ran
			s.cover(h, a)
		}
		return
	}
	if (a.Old.LeftFiles || a.New.LeftFiles) && !s.caseOf(h, f.private).Files {
		s.options.Files, s.api.Uses.Files, s.dependencyWrites = true, true, true
		f.queue(h)
	}
	if !f.private {
		s.noteLeftovers(h, a)
	}
	if isCompared(a) {
		s.cover(h, a)
	}
	if a.Old.End == worker.Finished {
		if goals := f.newGoals(a); len(goals) > 0 {
			f.untrimmed = append(f.untrimmed, untrimmed{h, goals})
		}
	}
	e := &entry{history: h, varies: varies, private: f.private}
	isKept, isInChange := f.add(e, a)
	if isKept && e.weight <= 4*light {
		f.pending = append(f.pending, trial{history: h, entry: e})
	}
	if isKept && !isInChange && e.weight <= light && len(f.cores) > 0 && s.Diff.SharesState {
		f.queue(f.FollowUp(h, pick(s.random, f.cores).history))
	}
	if isInChange || isKept && len(s.unfinished()) > 0 {
		f.lastGain = f.cases
	}
}
