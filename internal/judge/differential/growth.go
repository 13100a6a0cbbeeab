package differential

// This file looks for memory that keeps growing with distinct inputs, where the old version's does not.

import (
	"fmt"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/gotest"
	"github.com/hotline/hotline/internal/judge/differential/minimize"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

const (
	// growthRounds is how often a step runs for a first look.
	growthRounds = 402
	// leastGrowth is in bytes for each round. No entry of a table takes less.
	leastGrowth = 12
	// largestBound is the most entries that still make a cache bounded.
	largestBound = 1 << 18
)

func (s *search) searchGrowth() {
	const mostTries, mostPursuits = 400, 3
	f, isLate, pursuits := s.public, s.share(growthShare), 0
	old, new := s.pair.Runner(s.ctx, &s.pair.Old), s.pair.Runner(s.ctx, &s.pair.New)
	defer old.Close()
	defer new.Close()
	grownInOld := make(map[string]int) // by function
	for tries := 0; tries < mostTries && len(f.changed) > 0 && pursuits < mostPursuits && !isLate() && !s.hasFound(result.KindGrowth); tries++ {
		h := f.pickLight(s.random).history
		if tries%4 > 0 && len(f.cores) > 0 {
			h = f.cores[tries%len(f.cores)].history
		}
		at := len(h) - 1
		for at > 0 && (!s.api.ByKey[h[at].Func].IsTarget || s.random.IntN(4) == 0) {
			at--
		}
		if h = f.Distinct(h, at); h == nil || !s.api.ByKey[h[at].Func].IsTarget || h.Size() > 4<<10 || grownInOld[h[at].Func] > 2 {
			continue
		}
		if growth(new, h, growthRounds, 100) < leastGrowth {
			continue
		} else if growth(old, h, growthRounds, 200) >= leastGrowth {
			grownInOld[h[at].Func]++
		} else if s.pursueGrowth(h) {
			pursuits++
		}
	}
}

// growth returns how many bytes stay for each round of a history's last step, or 0 if that does not go on to the end.
func growth(runner *workers.Runner, h value.History, rounds, millis int) int {
	h = slices.Clone(h)
	h[len(h)-1].Times = rounds
	heap := runner.Run(worker.Case{History: h, Options: worker.Options{Growth: true, Millis: millis, Megabytes: 1024}})[0].Heap
	if len(heap) < 3 {
		return 0
	}
	return min((heap[2]-heap[0])/rounds, 3*(heap[2]-heap[1])/rounds)
}

func (s *search) freshGrowth(binary *workers.Binary, h value.History, rounds int) int {
	runner := s.pair.Runner(s.ctx, binary)
	defer runner.Close()
	return growth(runner, h, rounds, 5000+int(s.effort.Milliseconds()))
}

// pursueGrowth goes well past each constant of the change that may be a bound. It reports whether only the new version grew at first.
func (s *search) pursueGrowth(h value.History) (isSuspect bool) {
	const tolerance = leastGrowth * 2 / 3 // the runtime takes some kilobytes now and then
	onlyNewGrows := func(h value.History) bool {
		return s.freshGrowth(&s.pair.New, h, growthRounds) >= leastGrowth && s.freshGrowth(&s.pair.Old, h, 10*growthRounds) < tolerance
	}
	if !onlyNewGrows(h) {
		return false
	}
	rounds := 24_000
	for _, limit := range s.words.Limits() {
		if limit <= largestBound {
			rounds = max(rounds, 6*int(limit))
		}
	}
	id := h[len(h)-1].ID
	h = minimize.Shrink(s.api, h, func(h value.History) bool { return h[len(h)-1].ID == id && onlyNewGrows(h) }, s.deadline(500*time.Millisecond))
	first, later := s.freshGrowth(&s.pair.New, h, growthRounds), s.freshGrowth(&s.pair.New, h, rounds)
	if later < max(first/4, leastGrowth) {
		return true
	}
	h = slices.Clone(h)
	h[len(h)-1].Times = rounds
	s.record(&sighting{history: h, Difference: &mismatch.Difference{
		Kind: result.KindGrowth, Check: gotest.Growth, Place: worker.Place{After: len(h) - 1},
		Old: "it does not", New: fmt.Sprintf("it does, by about %d bytes for each of %d", later, rounds),
	}})
	return true
}
