package measure

// This file finds a small change in time from the turns that nothing has disturbed.

import (
	"math"
	"slices"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
)

// largeChange is the ratio beyond which a change stands out from collections, and from layouts.
const largeChange = 1.25

// steadiest is values, but where it can it takes the ratio of times from the calm turns, which have far less noise.
func (t *trial) steadiest(unit string) [][]sample {
	layouts, direction := t.values(unit), 1.0
	if unit == unitThroughput {
		unit, direction = result.UnitTime, -1
	}
	for i, excess := range t.calmExcess(unit) {
		// The two values keep their level, which includes collections.
		shift := math.Exp(direction * excess / 2)
		layouts[i][0] = sample{layouts[i][0].old * shift, layouts[i][0].new / shift}
	}
	return layouts
}

// calmExcess returns, for each layout, the logarithm of the ratio of all time over that of the calm turns. Those leave out
// collections and rare slow operations, so it returns nil on any sign that such costs weigh differently on the two sides.
func (t *trial) calmExcess(unit string) (excess []float64) {
	const sameGarbage, negligible, deviations = 1.15, 0.01, 2.5
	p := t.paces
	if !isTime(unit) || !p.areDivided() || !p.areAlike() || p.hasLargeHeap() || p[Old].Loop.IsLumpy || p[New].Loop.IsLumpy {
		return nil
	}
	var calm []float64
	for i, total := range t.values(unit) {
		if len(total) == 0 || min(total[0].old, total[0].new) <= 0 {
			return nil
		}
		var logs []float64
		for _, runs := range t.layouts[i] {
			if ratio, ok := p.calmRatio(runs, unit); ok {
				logs = append(logs, ratio)
			}
		}
		if logs == nil {
			logs = []float64{math.Log(total[0].new / total[0].old)}
		}
		calm = append(calm, stats.Mean(logs, 1).Center)
		excess = append(excess, math.Log(total[0].new/total[0].old)-calm[i])
	}
	change, bias := stats.Mean(calm, 1).Center, stats.Mean(excess, 1).Center
	collects := p[Old].Loop.Cycle > 0 || p[New].Loop.Cycle > 0
	switch {
	case !within(math.Exp(change), 1, largeChange): // all time shows that well enough
	case collects && !within(p[Old].BytesPerOp*math.Exp(change), p[New].BytesPerOp, sameGarbage):
	case math.Abs(bias) > max(negligible, deviations*stats.StandardError(excess)):
	case math.Abs(change) > 2*negligible && change*(change+bias) < 0:
	default:
		return excess
	}
	return nil
}

// calmRatio returns the logarithm of new over old in a typical pair of turns. Where many turns hold a collection,
// or wait for a core, each side's cheapest two of every six are paired instead.
func (p paces) calmRatio(runs pair, unit string) (_ float64, ok bool) {
	const enoughTurns, often = 6, 20 * shortTurn
	block, kept := 1, 1
	for _, pace := range p {
		collectsOften := pace.Loop.Cycle > 0 && float64(pace.Loop.Cycle)*pace.NsPerOp < float64(often)
		// The system counts the CPU time of other threads late, so the least of that is too little.
		if isParallel := pace.Loop.Goroutines > 1; isParallel && unit == result.UnitTime || !isParallel && collectsOften {
			block, kept = 6, 2
		}
	}
	before, after := runs[Old].turns[unit], runs[New].turns[unit]
	if len(before) < enoughTurns || min(slices.Min(before), slices.Min(after)) <= 0 {
		return 0, false
	}
	cheapest := func(costs []float64) float64 { return stats.Mean(slices.Sorted(slices.Values(costs))[:kept], 1).Center }
	var ratios []float64
	for end := len(before); end >= block; end -= block {
		ratios = append(ratios, math.Log(cheapest(after[end-block:end])/cheapest(before[end-block:end])))
	}
	return stats.Mean(stats.MiddleHalf(ratios, func(r float64) float64 { return r }), 1).Center, true
}
