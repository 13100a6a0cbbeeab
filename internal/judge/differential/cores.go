package differential

// This file trims histories to their cores. A change to a history of three calls is far likelier
// to touch what matters than a change to one of thirty, and it runs ten times as fast.

import (
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/minimize"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A goal is a site in an edited line of one version.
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
			if g := (goal{side == 1, feature.Site()}); f.sides[side].Sites[g.site].IsEdited && !f.hasCore[g] {
				f.hasCore[g], goals = true, append(goals, g)
			}
		}
	}
	return goals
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
	const mostTries = 60
	next := &f.untrimmed[0]
	run := func(h value.History) workers.Answer { return s.session.Run(s.caseOf(h, f.private))[0] }
	core, goals := next.history, reached(run(next.history), next.goals) // a miss in a cache does not come again
	if len(goals) == 0 {
		f.untrimmed = f.untrimmed[1:]
		f.cores = append(f.cores, &entry{history: core, weight: weightOf(core), private: f.private})
		return
	}
	tries := 0
	core = minimize.Trim(s.api, core, func(h value.History) bool {
		tries += 1 + weightOf(h)/light
		return len(reached(run(h), goals[len(goals)-1:])) > 0
	}, func() bool { return tries > mostTries || s.ctx.Err() != nil })
	c := s.caseOf(core, f.private)
	c.Operands = true
	a := s.session.Run(c)[0]
	done := append(reached(a, goals), goals[len(goals)-1])
	if next.goals = slices.DeleteFunc(goals, func(g goal) bool { return slices.Contains(done, g) }); len(next.goals) == 0 {
		f.untrimmed = f.untrimmed[1:]
	}
	if a.New != nil {
		f.cores = append(f.cores, &entry{history: core, operands: f.usefulOperands(a), weight: weightOf(core) + (a.Old.Cost+a.New.Cost)/4, private: f.private})
		f.queue(core)
	}
}
