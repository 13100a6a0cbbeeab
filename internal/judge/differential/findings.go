package differential

// This file decides which mismatches of the main search are worth pursuing, and what kind each is.

import (
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// mostFindings bounds the time spent on tests, as each needs two builds.
const mostFindings = 5

// findings are the distinct differences so far.
type findings struct {
	found []*sighting
	// settled holds the functions whose mismatches are known, by key. A trifle settles none, as it must not hide a fault.
	settled map[string]bool
	doubts  []string

	// These count the costly pursuits: of overruns in the new version, and of mismatches that did not come again.
	slowCases, hunts int
	unrepeated       []string // the function of each hunt that failed
	// habits say what the old version leaves to chance. usual counts the mismatches that they have explained.
	habits     mismatch.Habits
	usual      int
	lookedAt   int // the case at which one of those was last examined all the same
	keptAtOnce []value.History
}

func (f *findings) hasGraveFinding() bool {
	return slices.ContainsFunc(f.found, func(found *sighting) bool { return !found.Kind.CanBeAllowed() })
}

func (f *findings) hasFound(kind result.DifferenceKind) bool {
	return slices.ContainsFunc(f.found, func(found *sighting) bool { return found.Kind == kind })
}

// record keeps one difference of each kind for each function, and one in all of each kind that can be allowed.
func (s *search) record(found *sighting) {
	if !slices.ContainsFunc(s.found, func(other *sighting) bool {
		return other.Kind == found.Kind && (found.Kind.CanBeAllowed() || s.blamed(other) == s.blamed(found))
	}) {
		s.found = append(s.found, found)
	}
}

// blamed returns the user's function in whose result or effect a difference shows.
func (s *search) blamed(found *sighting) *api.Func {
	h := found.history
	if i := slices.IndexFunc(h, func(step value.Step) bool { return step.ID == found.ID }); i >= 0 && found.Subject == worker.Final && found.Kind == result.KindAliasing {
		h = h[:i+1]
	} else if found.After < len(h) {
		h = h[:max(found.After, 0)+1]
	}
	for i, step := range slices.Backward(h) {
		isAsked := i == found.After && found.Subject != worker.Final
		if fn := s.api.ByKey[step.Func]; fn.Object != nil && (fn.IsTarget || isAsked && fn.Role != api.Maker) {
			return fn
		}
	}
	return s.api.ByKey[h[len(h)-1].Func]
}

// pursueMismatch reports whether a mismatch was only chance.
func (s *search) pursueMismatch(h value.History, a workers.Answer) (isChance bool) {
	const mostHunts = 8
	step := mismatch.FirstStep(a.Old, a.New)
	key := h[min(step, len(h)-1)].Func
	switch {
	case a.New.IsFatal() && (a.Old.End != worker.Finished || s.hasFound(result.KindHang) || s.hasFound(result.KindPanic)):
		return false
	case a.New.End == worker.Overran:
		s.pursueOverrun(h)
		return false
	case s.settled[key] && !a.New.IsFatal(), mismatch.IsOldPanic(a.Old, a.New) && s.hasFound(result.KindOldPanic):
		return false // it is known
	case s.usesConsumed(h, a.Old, step), s.oldKeepsOverwritten(h, step):
		return false // no caller does that
	}
	q, blurs := question{options: s.options, find: mismatch.Observed}, mismatch.Blurs{}
	if s.isUsualChance(h, a, q) {
		return true
	}
	found, variesAt := s.examine(s.aside, h, q, blurs)
	s.habits.Add(h, blurs)
	if found == nil && variesAt >= 0 && variesAt <= step {
		return true
	}
	if s.classify(h) {
		s.settled[key] = s.hasGraveFinding()
		return false
	}
	if s.hunts >= mostHunts || len(s.habits) > 0 && s.hunts >= mostHunts/4 || s.hasGraveFinding() {
		return false
	}
	s.hunts++
	if longer := s.withPast(h, a.Past, s.options); longer != nil && len(longer) <= longestMerge && s.classify(longer) {
		s.settled[key] = s.hasGraveFinding()
	} else if variesAt < 0 && (longer != nil || found != nil || !s.hasFound(result.KindErrorText) && !s.hasFound(result.KindNilEmpty)) {
		s.unrepeated = append(s.unrepeated, s.api.ByKey[key].Label)
	}
	return false
}

// pursueOverrun gives the new version more room, and then far more. Only a few cases get the last, as each may take seconds.
func (s *search) pursueOverrun(h value.History) {
	const most = 6
	if s.slowCases == most {
		return
	}
	c := s.caseOf(h, false)
	c.Budget *= 4
	if a := s.aside.Run(c)[0]; a.New == nil || mismatch.FirstStep(a.Old, a.New) >= 0 {
		s.slowCases++
		s.classify(h)
	}
}

// isUsualChance takes most mismatches for chance if they are where the old version has varied before.
// It spares some for a closer look, as it may not vary there in this history.
func (s *search) isUsualChance(h value.History, a workers.Answer, q question) bool {
	const oneIn = 40
	if len(s.habits) == 0 {
		return false
	} else if a.Old.Observations == nil {
		a = s.session.Run(s.ask(q, h))[0]
	}
	if a.New == nil || mismatch.Observed(h, a.Old, a.New, s.habits.Blurs(h, a.Old)) != nil {
		return false
	}
	if s.usual++; s.public.cases < s.lookedAt+oneIn || weightOf(h) > light {
		return true
	}
	s.lookedAt = s.public.cases
	return false
}

// classify looks first with all trifles hidden. Once it has found a kind of trifle, the search no longer sees that.
func (s *search) classify(h value.History) (isFound bool) {
	if calm := withoutPanics(h); calm != nil && s.classify(calm) {
		return true
	}
	for _, trifle := range []result.DifferenceKind{"", result.KindErrorText, result.KindNilEmpty} {
		q := question{options: s.options, find: mismatch.Observed}
		q.options.NoErrorText, q.options.NilIsEmpty = trifle != result.KindErrorText, trifle != result.KindNilEmpty
		if s.hasFound(trifle) {
			continue
		}
		found := s.confirm(h, q)
		if found == nil {
			continue
		}
		found = s.inFull(s.shrink(found, q))
		switch {
		case trifle != "":
			found.Kind = trifle
		case slices.ContainsFunc(found.history, overwrites):
			found.Kind = result.KindAliasing
		}
		s.record(found)
		s.options.NoErrorText, s.options.NilIsEmpty = s.hasFound(result.KindErrorText), s.hasFound(result.KindNilEmpty)
		return true
	}
	return false
}

// withoutPanics returns a history whose stubs do not panic, or nil if none did. Such a panic often only marks a call that should not have come.
func withoutPanics(h value.History) (calm value.History) {
	clone := h.Clone()
	clone.Walk(func(v *value.Value) {
		if v.Script != nil && v.Script.Panics {
			v.Script.Fail, v.Script.FailAt, v.Script.Panics, calm = "", 0, false, clone
		}
	})
	return calm
}

// inFull gives a difference the texts that it has when no trifle is hidden.
func (s *search) inFull(found *sighting) *sighting {
	if found.new.IsFatal() || found.isFlaky {
		return found
	}
	session := s.pair.Session(s.ctx)
	defer session.Close()
	c := s.caseOf(found.history, false)
	c.Detailed, c.NoErrorText, c.NilIsEmpty = true, false, false
	if a := session.Run(c)[0]; a.New != nil {
		if old, new := observationAt(a.Old, found.Place), observationAt(a.New, found.Place); old != nil && new != nil && old.Text != new.Text {
			found.Old, found.New, found.IsGoSyntax = old.Text, new.Text, old.IsGoSyntax
		}
	}
	return found
}

func observationAt(o *workers.Outcome, at worker.Place) *worker.Observation {
	if i := slices.IndexFunc(o.Observations, func(seen worker.Observation) bool { return seen.Place == at }); i >= 0 {
		return &o.Observations[i]
	}
	return nil
}
