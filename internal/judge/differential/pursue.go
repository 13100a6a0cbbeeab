package differential

// This file turns a sign of a difference into a small history that shows it in new processes, or dismisses it.

import (
	"context"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/minimize"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A question is one sort of difference to look for.
type question struct {
	options worker.Options
	find    func(h value.History, old, new *workers.Outcome, blurs mismatch.Blurs) *mismatch.Difference
	// persists means that it counts only if it comes in each run. What a package starts once is no leak.
	persists bool
}

func (s *search) ask(q question, h value.History) worker.Case {
	c := s.caseOf(h, false)
	c.Options = q.options
	c.Detailed = true
	return c
}

// A sighting is a difference, with the history that shows it.
type sighting struct {
	*mismatch.Difference
	history  value.History
	old, new *workers.Outcome
	blurs    mismatch.Blurs
	// round is the first run of the history that showed it. isFlaky means that this differs from process to process.
	round   int
	isFlaky bool
}

// examine runs a history many times, as what the old version leaves to chance may show only now and then.
// It also returns the first step in which the old version disagreed with itself, or -1.
func (s *search) examine(session *workers.Session, h value.History, q question, blurs mismatch.Blurs) (found *sighting, variesAt int) {
	var rounds []workers.Round
	variesAt, isLate := -1, s.deadline(100*time.Millisecond)
	for _, n := range []int{2, 6, 16} {
		for _, r := range session.Repeat(s.ask(q, h), n, s.api.Uses.Goroutines) {
			if r.New == nil || r.Control.IsFatal() {
				return nil, 0
			}
			if at := mismatch.FirstStep(r.Old, r.Control); at >= 0 && (variesAt < 0 || at < variesAt) {
				variesAt = at
			}
			blurs.Learn(h, r.Old, r.Control)
			rounds = append(rounds, r)
		}
		if found = firstSighting(h, q, rounds, blurs); found == nil && (variesAt >= 0 || q.persists) || found != nil && found.new.IsFatal() || isLate() {
			break
		}
	}
	return found, variesAt
}

func firstSighting(h value.History, q question, rounds []workers.Round, blurs mismatch.Blurs) (found *sighting) {
	for i, r := range rounds {
		d := q.find(h, r.Old, r.New, blurs)
		switch {
		case d == nil && q.persists, q.find(h, r.Old, r.Control, blurs) != nil, q.find(h, r.Control, r.Old, blurs) != nil:
			return nil
		case d != nil && found == nil:
			found = &sighting{Difference: d, history: h, old: r.Old, new: r.New, blurs: blurs, round: i}
		}
	}
	return found
}

// confirm returns a difference only if it shows in several sets of new processes, with time to spare.
func (s *search) confirm(h value.History, q question) *sighting {
	const times = 3
	q.options.Millis, q.options.Budget = 500, 50*q.options.Budget
	var sightings []*sighting
	blurs := mismatch.Blurs{}
	for len(sightings) < times {
		session := s.pair.Session(s.ctx)
		found, _ := s.examine(session, h, q, blurs)
		if session.Close(); found == nil {
			return nil
		}
		if sightings = append(sightings, found); found.new.End == worker.Overran {
			break // its test will be the second try
		}
	}
	last := sightings[len(sightings)-1]
	for _, found := range sightings {
		if q.find(h, found.old, found.new, blurs) == nil {
			return nil
		}
		last.isFlaky = last.isFlaky || found.round != last.round
	}
	if last.round == 0 || last.isFlaky {
		return last
	}
	// It needs the state that the history leaves in the package.
	if longer := merge(slices.Repeat([]value.History{h}, last.round+1)); len(longer) <= longestMerge {
		return s.confirm(longer, q)
	}
	return nil
}

const longestMerge = 600

func merge(histories []value.History) (merged value.History) {
	last := 0
	for _, h := range histories {
		merged, last = append(merged, h.Shifted(last)...), last+h.LastID()
	}
	return merged
}

// shrink first reuses its processes, which is quick. If state in them has misled it, it starts new ones for each try.
func (s *search) shrink(found *sighting, q question) *sighting {
	session := s.pair.Session(s.ctx)
	defer session.Close()
	for _, isFresh := range []bool{false, true} {
		shows := func(h value.History) bool {
			if isFresh {
				session.Close()
			}
			answers := session.Run(slices.Repeat([]worker.Case{s.ask(q, h)}, 1+7*btoi(found.isFlaky)+btoi(q.persists))...)
			return slices.ContainsFunc(answers[btoi(q.persists):], func(a workers.Answer) bool {
				return a.New != nil && found.isLike(h, q.find(h, a.Old, a.New, found.blurs))
			})
		}
		if !shows(found.history) || !isFresh && !found.new.IsFatal() && !shows(found.history) {
			continue
		}
		small := minimize.Shrink(s.api, found.history, shows, s.deadline(1500*time.Millisecond))
		if shrunk := s.confirm(small, q); shrunk != nil && found.isLike(shrunk.history, shrunk.Difference) {
			if found.Subject == worker.Rounds && shrunk.Subject != worker.Rounds {
				return s.shrink(shrunk, q)
			}
			return shrunk
		}
	}
	return found
}

// isLike reports whether a difference in another history is of the same kind, or a better way to see this one.
func (found *sighting) isLike(h value.History, d *mismatch.Difference) bool {
	if d == nil || d.Check != found.Check || d.Subject == worker.Rounds && found.Subject != worker.Rounds {
		return false
	}
	if found.Subject == worker.StubCalls && hasHook(found.history) && !hasHook(h) {
		return true
	}
	return d.Kind == found.Kind || found.Subject == worker.Rounds && mismatch.StepID(h, d.Place) == mismatch.StepID(found.history, found.Place)
}

// hasHook reports whether a stub makes calls of its own.
func hasHook(h value.History) (has bool) {
	h.Walk(func(v *value.Value) { has = has || v.Script != nil && len(v.Script.Steps) > 0 })
	return has
}

// withPast returns a history that starts with the earlier cases which h needs to differ, or nil if it does not differ even after all.
func (s *search) withPast(h value.History, past []worker.Case, options worker.Options) value.History {
	ctx, cancel := context.WithTimeout(s.ctx, s.effort/time.Duration(2+8*btoi(len(s.habits) > 0)))
	defer cancel()
	var outcomes []workers.Answer
	differs := func(past []worker.Case) bool {
		session := s.pair.Session(ctx)
		defer session.Close()
		answers := session.Run(append(slices.Clone(past), worker.Case{History: h, Options: options})...)
		if last := answers[len(past)]; last.New == nil || ctx.Err() != nil || mismatch.FirstStep(last.Old, last.New) < 0 {
			return false
		}
		outcomes = answers
		return true
	}
	n := min(2, len(past))
	for ; !differs(past[len(past)-n:]); n = min(8*n, len(past)) {
		if n == len(past) {
			return nil
		}
	}
	var histories []value.History
	for i, c := range minimize.List(past[len(past)-n:], differs, func() bool { return ctx.Err() != nil }) {
		steps := c.History
		if old := outcomes[i].Old; old.End == worker.Panicked {
			steps = slices.Clone(steps[:len(old.Sums)])
			steps[len(steps)-1].Recovers = true
		} else if old.End != worker.Finished {
			steps = steps[:max(len(old.Sums)-1, 0)]
		}
		histories = append(histories, steps)
	}
	return merge(append(histories, h))
}
