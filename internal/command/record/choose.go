package record

// This file decides which candidates become benchmarks.

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"
)

// choose returns the named functions that can be replayed, and else those that cover most of the real run most truly.
func (r *recorder) choose(ctx context.Context) (chosen []*candidate, err error) {
	const mostUnnamed, mostMeasured, leastTrue, trueEnough = 3, 5, 0.5, 0.9
	if err := r.buildTrials(ctx); err != nil {
		return nil, err
	}
	for _, c := range r.hopefuls() {
		if !c.isNamed {
			continue
		}
		if err := r.try(ctx, c); err != nil {
			return nil, err
		} else if c.whyNot == "" {
			chosen = append(chosen, c)
		}
	}
	// A candidate that has not been tried is taken to be just true enough. So the search ends when the best is one that has.
	worth := func(c *candidate) float64 {
		fidelity := trueEnough
		if c.isTried {
			fidelity = min(c.fidelity, trueEnough)
		}
		return r.uncovered(c, chosen) * c.suitability() * math.Pow(fidelity, 6)
	}
	for measured, unnamed := 0, 0; unnamed < mostUnnamed; {
		left := slices.DeleteFunc(r.hopefuls(), func(c *candidate) bool {
			share := r.uncovered(c, chosen)
			isWanted := share >= leastShare || len(chosen) == 0
			return c.isNamed || !isWanted || share < r.uncovered(c, nil)/2 || !c.isTried && measured >= mostMeasured || r.options.Func != nil && !r.standsIn(c)
		})
		if len(left) == 0 {
			break
		}
		best := slices.MaxFunc(left, func(a, b *candidate) int { return cmp.Compare(worth(a), worth(b)) })
		if best.isTried {
			chosen, unnamed = append(chosen, best), unnamed+1
		} else if err := r.try(ctx, best); err != nil {
			return nil, err
		} else if best.whyNot == "" {
			if measured++; best.fidelity < leastTrue && !best.isRough {
				best.whyNot = fmt.Sprintf("when it is replayed it does other work, with a fidelity of %.2f; --func records it anyway", best.fidelity)
			}
		}
	}
	return chosen, nil
}

// uncovered returns a candidate's share of the time in the user's code, less what lies within the chosen ones.
func (r *recorder) uncovered(c *candidate, chosen []*candidate) float64 {
	var own, total float64
	for _, s := range r.real {
		if !s.isUsers() {
			continue
		}
		if total += s.count; s.below(c.function) != nil && !slices.ContainsFunc(chosen, func(other *candidate) bool { return s.below(other.function) != nil }) {
			own += s.count
		}
	}
	return own / max(total, 1)
}

// standsIn reports whether a candidate runs below a named function that cannot be recorded.
func (r *recorder) standsIn(c *candidate) bool {
	return slices.ContainsFunc(r.candidates, func(named *candidate) bool {
		return named.isNamed && named.whyNot != "" && slices.ContainsFunc(r.real, func(s sample) bool {
			return sample{frames: s.below(named.function)}.below(c.function) != nil
		})
	})
}

// suitability is 1 for many calls that were captured whole. One long call makes a slow benchmark, and a poor corpus.
func (c *candidate) suitability() float64 {
	const few, longCall = 20, float64(300 * time.Millisecond)
	suits := 1.0
	for _, flaw := range []struct {
		has    bool
		weight float64
	}{{len(c.recording.Calls) < few, 0.7}, {c.nsPerOp > longCall, 0.7}, {c.recording.IsCut, 0.8}, {c.hasGaps, 0.9}, {c.restoresSlowly, 0.7}} {
		if flaw.has {
			suits *= flaw.weight
		}
	}
	return suits
}
