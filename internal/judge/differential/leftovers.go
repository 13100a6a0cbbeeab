package differential

// This file looks for what calls leave behind: goroutines, open files, and changes to memory that is the caller's.

import (
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A habit is a harm that one function does to one of its slots. If the old version ever does the same, callers must expect it.
type habit struct {
	harm     worker.Harm
	function string
	slot     int
}

func habitOf(m worker.Mark) habit { return habit{m.Harm, m.Func, m.Slot} }

// leftovers are the signs that the main search has gathered.
type leftovers struct {
	oldHabits map[habit]bool
	newHabits []habit
	showing   map[habit][]value.History
	leaking   []value.History
}

func (l *leftovers) noteLeftovers(h value.History, a workers.Answer) {
	const mostEach, mostLeaking = 4, 2000
	if l.oldHabits == nil {
		l.oldHabits, l.showing = map[habit]bool{}, map[habit][]value.History{}
	}
	for _, m := range a.Old.Marks {
		l.oldHabits[habitOf(m)] = m.Harm != worker.ReadAhead // any reader may happen to need all of an input
	}
	for _, m := range a.New.Marks {
		if key := habitOf(m); len(l.showing[key]) < mostEach && m.Harm != worker.Released && isOnlyNew(m, a.Old) {
			if len(l.showing[key]) == 0 {
				l.newHabits = append(l.newHabits, key)
			}
			l.showing[key] = append(l.showing[key], h)
		}
	}
	if mismatch.Leak(h, a.Old, a.New) != nil && len(l.leaking) < mostLeaking {
		l.leaking = append(l.leaking, h)
	}
}

func isOnlyNew(m worker.Mark, old *workers.Outcome) bool {
	return old.End == worker.Finished && !slices.ContainsFunc(old.Marks, func(other worker.Mark) bool { return habitOf(other) == habitOf(m) })
}

func (s *search) pursueLeftovers() {
	for _, key := range s.newHabits {
		q := question{options: s.options, find: func(_ value.History, old, new *workers.Outcome, _ mismatch.Blurs) *mismatch.Difference {
			if i := slices.IndexFunc(new.Marks, func(m worker.Mark) bool { return habitOf(m) == key && isOnlyNew(m, old) }); i >= 0 {
				return mismatch.Harm(new.Marks[i])
			}
			return nil
		}}
		for i := 0; i < len(s.showing[key]) && !s.oldHabits[key] && !s.hasGraveFinding(); i++ {
			if found := s.confirm(s.showing[key][i], q); found != nil {
				s.record(s.shrink(found, q))
				break
			}
		}
	}
	s.pursueLeaks()
}

// pursueLeaks counts only what is left after the caller has closed all that can be closed.
func (s *search) pursueLeaks() {
	const most = 100
	q := question{options: s.options, persists: true, find: func(h value.History, old, new *workers.Outcome, _ mismatch.Blurs) *mismatch.Difference {
		if !s.public.IsTidy(h) {
			return nil
		}
		return mismatch.Leak(h, old, new)
	}}
	isLate := s.share(growthShare)
	for _, h := range spread(s.leaking, most) {
		h = s.public.Tidy(h)
		if found, _ := s.examine(s.aside, h, q, mismatch.Blurs{}); found != nil {
			if found = s.confirm(h, q); found != nil {
				s.record(s.shrink(found, q))
				return
			}
		}
		if isLate() {
			return
		}
	}
}
