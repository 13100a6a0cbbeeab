package differential

import (
	"maps"
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// This file recognises histories that break the old version's rules, and so show nothing about the new.

// learnReleases notes each function that the old version lets put its argument into a pool. A caller must
// not use that again, and so later histories do not. It reports whether it has started new processes for that.
func (s *search) learnReleases(old *workers.Outcome) bool {
	known := s.options.Releases
	for _, m := range old.Marks {
		if _, isKnown := s.options.Releases[m.Func]; m.Harm == worker.Released && !isKnown {
			s.options.Releases = map[string]int{m.Func: m.Slot}
			maps.Copy(s.options.Releases, known)
			s.session.Close()
			return true
		}
	}
	return false
}

func overwrites(step value.Step) bool {
	return step.Func == worker.Overwrite || step.Func == worker.AppendToEach
}

// oldKeepsOverwritten reports whether the old version's answers up to a step depend on memory that the history
// overwrites. No caller does that, as it breaks the old version too.
func (s *search) oldKeepsOverwritten(h value.History, step int) bool {
	polite, isRude := h.Clone(), slices.ContainsFunc(h, overwrites)
	polite.Walk(func(v *value.Value) {
		for v.Kind == value.Call && s.api.ByKey[v.Text].Refills() {
			field := v.Field
			*v, isRude = v.Items[1], true
			v.Field = field
		}
	})
	if !isRude {
		return false
	}
	for i := range polite {
		if overwrites(h[i]) {
			polite[i].Func, polite[i].Args = worker.Overwrite, make([]value.Value, 1)
		}
	}
	answers := s.session.Run(s.caseOf(h, false), s.caseOf(polite, false))
	at := mismatch.FirstStep(answers[0].Old, answers[1].Old)
	return at >= 0 && at <= step
}

// usesConsumed reports whether a history, up to a step, passes on a slice that the old version has used up. No caller does that.
func (s *search) usesConsumed(h value.History, old *workers.Outcome, step int) (uses bool) {
	for _, m := range old.Marks {
		if m.Harm != worker.Consumed || m.After > step {
			continue
		}
		call := h[m.After]
		arg := call.Args[m.Slot-len(s.api.ByKey[call.Func].Results)]
		h[m.After+1-btoi(call.Times > 1) : min(step+1, len(h))].Walk(func(v *value.Value) {
			uses = uses || v.Kind == value.Ref && (v.Step == m.ID && v.Slot == m.Slot || arg.Kind == value.Ref && v.Step == arg.Step && v.Slot == arg.Slot)
		})
	}
	return uses
}
