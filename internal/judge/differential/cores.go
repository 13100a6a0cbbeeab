package differential

// This file trims histories to their cores. A change to a history of three calls is far likelier
// to touch what matters than a change to one of thirty, and it runs ten times as fast.

import (
	"reflect"
	"regexp"
	"slices"
	"sort"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/judge/differential/minimize"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A goal is a site in an edited function of one version.
type goal struct {
	isNew bool
	site  int
}

// An untrimmed history is the first to have reached some goals.
type untrimmed struct {
	history value.History
	goals   []goal
}

// newGoals returns those that an answer reaches, and that no earlier one has.
func (f *fuzzer) newGoals(a workers.Answer) (goals []goal) {
	for side, outcome := range []*workers.Outcome{a.Old, a.New} {
		for _, feature := range outcome.Features {
			if g := (goal{side == 1, feature.Site()}); f.sides[side].isFocus[g.site] && !f.hasCore[g] {
				f.hasCore[g], goals = true, append(goals, g)
			}
		}
	}
	isEdited := func(g goal) int { return btoi(f.sides[btoi(g.isNew)].Sites[g.site].IsEdited) }
	slices.SortStableFunc(goals, func(a, b goal) int { return isEdited(a) - isEdited(b) })
	return goals
}

func (f *fuzzer) hasEditedGoal(u untrimmed) bool {
	last := u.goals[len(u.goals)-1]
	return f.sides[btoi(last.isNew)].Sites[last.site].IsEdited
}

func reached(a workers.Answer, goals []goal) []goal {
	if a.New == nil || a.Old.End != worker.Finished || a.New.End != worker.Finished {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(goals), func(g goal) bool {
		outcome := map[bool]*workers.Outcome{false: a.Old, true: a.New}[g.isNew]
		return !slices.ContainsFunc(outcome.Features, func(f trace.Feature) bool { return f.Site() == g.site })
	})
}

// trim makes a core for the last goal of a history. It leaves those that the core does not reach for another.
func (s *search) trim(f *fuzzer) {
	slices.SortStableFunc(f.untrimmed, func(a, b untrimmed) int { return btoi(f.hasEditedGoal(b)) - btoi(f.hasEditedGoal(a)) })
	next := f.untrimmed[0]
	f.untrimmed = f.untrimmed[1:]
	run := func(h value.History) workers.Answer {
		c := s.caseOf(h, f.private)
		c.Detailed, c.Operands = true, true
		return s.session.Run(c)[0]
	}
	core, goals := next.history, reached(run(next.history), next.goals) // a miss in a cache does not come again
	if len(goals) > 0 {
		core = s.coreOf(core, goals[len(goals)-1], run)
	}
	a := run(core)
	done := reached(a, goals)
	if left := slices.DeleteFunc(goals[:max(len(goals)-1, 0)], func(g goal) bool { return slices.Contains(done, g) }); len(left) > 0 {
		f.untrimmed = append(f.untrimmed, untrimmed{next.history, left})
	}
	if a.New == nil || slices.ContainsFunc(f.cores, func(e *entry) bool { return reflect.DeepEqual(e.history, core) }) {
		return
	}
	f.cores = append(f.cores, &entry{history: core, operands: f.usefulOperands(a), weight: weightOf(core) + (a.Old.Cost+a.New.Cost)/4, private: f.private})
	if slices.ContainsFunc(s.api.ByKey[core[len(core)-1].Func].Results, func(t *api.Type) bool { return len(t.Users) > 0 }) {
		core = f.Inspect(core)
	}
	if f.queue(core); weightOf(core) <= light {
		f.sweeps = append(f.sweeps, f.Sweep(core))
	}
	const enlargedCores = 4
	if len(f.cores) <= enlargedCores && !f.private {
		for _, h := range f.Enlarge(core) {
			f.queue(h)
		}
	}
	const drainedCores, drainsEach = 6, 6
	for i := 0; i < drainsEach && len(f.cores) <= drainedCores && !f.private; i++ {
		f.queue(f.FillAndDrain(core))
	}
}

// coreOf ends a history at the step that reaches a goal, and takes out all that this step's answer does not depend on.
// So a call that succeeds still does, and has something to get wrong.
func (s *search) coreOf(h value.History, g goal, run func(value.History) workers.Answer) value.History {
	const mostTries = 50
	reaches := func(a workers.Answer) bool { return len(reached(a, []goal{g})) > 0 }
	h = h[:1+sort.Search(len(h)-1, func(i int) bool { return reaches(run(h[:i+1])) })]
	answerOf := func(h value.History, a workers.Answer) (texts []string) {
		for _, o := range a.Old.Observations {
			isResponse := o.After == len(h)-1 && o.Subject == worker.Argument && s.api.ByKey[h[len(h)-1].Func].Slot(o.Slot).Has("WriteHeader")
			if o.After == len(h)-1 && (o.Subject == worker.Result || isResponse) {
				texts = append(texts, firstWord.FindString(o.Text))
			}
		}
		return texts
	}
	last, want, tries := h[len(h)-1].ID, answerOf(h, run(h)), 0
	return minimize.Trim(s.api, h, func(h value.History) bool {
		if h[len(h)-1].ID != last {
			return false
		}
		tries += 1 + weightOf(h)/light
		a := run(h)
		return reaches(a) && slices.Equal(answerOf(h, a), want)
	}, func() bool { return tries > mostTries || s.ctx.Err() != nil })
}

// firstWord tells true from false, nil from an error, and an empty text from another.
var firstWord = regexp.MustCompile(`^(""|\w*)`)
