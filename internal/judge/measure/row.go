package measure

import (
	"cmp"
	"math"
	"slices"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
	"github.com/hotline/hotline/internal/workload"
)

// A sample is one unit's values in a pair of runs.
type sample struct{ old, new float64 }

// pairedRow estimates a ratio from pairs of runs, grouped by layout.
func pairedRow(layouts [][]sample, unit string, declared workload.Units, alpha, margin float64) result.Row {
	all := slices.Concat(layouts...)
	scale := scale{logarithmic: !slices.ContainsFunc(all, func(s sample) bool { return s.old <= 0 || s.new <= 0 })}
	differences, old, new := byLayout(layouts, scale)
	return scale.finish(result.Row{Unit: unit, Samples: len(layouts), HigherIsBetter: declared.HigherIsBetter(unit)}, old, new, stats.Mean(differences, alpha), margin)
}

// byLayout returns each layout's difference, and the mean of each side, on a scale.
func byLayout(layouts [][]sample, scale scale) (differences []float64, old, new float64) {
	for _, pairs := range layouts {
		// An interrupted run spoils its pair, so only the middle half count.
		middle := stats.MiddleHalf(pairs, func(s sample) float64 { return scale.of(s.new) - scale.of(s.old) })
		var before, after float64
		for _, s := range middle {
			before += scale.of(s.old) / float64(len(middle))
			after += scale.of(s.new) / float64(len(middle))
		}
		differences = append(differences, after-before)
		old, new = old+before/float64(len(layouts)), new+after/float64(len(layouts))
	}
	return differences, old, new
}

// unpairedRow estimates a ratio from runs that have no order in common.
func unpairedRow(row result.Row, old, new []float64, declared workload.Units, alpha, margin float64) result.Row {
	scale := scale{logarithmic: min(slices.Min(old), slices.Min(new)) > 0}
	var scaled [2][]float64
	for side, values := range [2][]float64{old, new} {
		for _, v := range values {
			scaled[side] = append(scaled[side], scale.of(v))
		}
	}
	row.Samples, row.HigherIsBetter = min(len(old), len(new)), declared.HigherIsBetter(row.Unit)
	difference := stats.Difference(scaled[Old], scaled[New], alpha)
	if declared.IsExact(row.Unit) && slices.Min(old) == slices.Max(old) && slices.Min(new) == slices.Max(new) {
		difference.Low, difference.High = difference.Center, difference.Center
	}
	return scale.finish(row, stats.Mean(scaled[Old], 1).Center, stats.Mean(scaled[New], 1).Center, difference, margin)
}

// A scale is what values are averaged on. Times vary by a factor, so it is
// logarithmic unless a value is zero or less.
type scale struct{ logarithmic bool }

func (s scale) of(x float64) float64 {
	if s.logarithmic {
		return math.Log(x)
	}
	return x
}

// finish completes a row from the two means and their difference, on the scale.
func (s scale) finish(row result.Row, old, new float64, difference stats.Interval, margin float64) result.Row {
	if !s.logarithmic {
		row.Old, row.New = tidy(old), tidy(new)
		return finishRow(row, relativeTo(old, difference), margin)
	}
	row.Old, row.New = tidy(math.Exp(old)), tidy(math.Exp(new))
	return finishRow(row, difference.Exp(), margin)
}

// tidy removes the rounding error of logarithms from what was a whole number.
func tidy(x float64) float64 {
	if whole := math.Round(x); math.Abs(x-whole) < 1e-9*math.Abs(x) {
		return whole
	}
	return x
}

// relativeTo turns a difference into a ratio.
func relativeTo(old float64, difference stats.Interval) stats.Interval {
	ratio := func(d float64) float64 {
		if d == 0 {
			return 1
		}
		return max(0, 1+d/math.Abs(old)) // infinite if old is 0
	}
	return stats.Interval{Center: ratio(difference.Center), Low: ratio(difference.Low), High: ratio(difference.High)}
}

const peakMargin = 0.15

func finishRow(row result.Row, ratio stats.Interval, margin float64) result.Row {
	// The testing package rounds bytes down, and the runtime's own few can tip them over.
	if row.Unit == result.UnitBytes && row.Old != row.New && math.Abs(row.Old-row.New) <= 1 {
		ratio.Low, ratio.High = min(ratio.Low, 1), max(ratio.High, 1)
	}
	// The peak depends on when a collection happens to start.
	if row.Unit == result.UnitPeak {
		margin = max(margin, peakMargin)
	}
	row.Ratio, row.Low, row.High = min(ratio.Center, result.Unbounded), min(ratio.Low, result.Unbounded), min(ratio.High, result.Unbounded)
	fell, rose := row.High < 1 && row.Ratio < 1-margin, row.Low > 1 && row.Ratio > 1+margin
	if row.HigherIsBetter {
		fell, rose = rose, fell
	}
	switch {
	case row.Low >= 1-margin && row.High <= 1+margin:
		row.Verdict = result.Same
	case fell:
		row.Verdict = result.Better
	case rose:
		row.Verdict = result.Worse
	default:
		row.Verdict = result.Unsure
	}
	return row
}

// doubtRoundedCounts looks at one benchmark's rows. The testing package rounds
// allocs/op down, so 1.00 to 0.99 reads as 1 to 0. A step of one is believed
// only if the bytes move with it.
func doubtRoundedCounts(rows []result.Row, margin float64) {
	unit := func(name string) int {
		return slices.IndexFunc(rows, func(r result.Row) bool { return r.Unit == name })
	}
	if unit(result.UnitAllocs) < 0 || unit(result.UnitBytes) < 0 {
		return
	}
	allocs, bytes := &rows[unit(result.UnitAllocs)], rows[unit(result.UnitBytes)]
	if step := allocs.New - allocs.Old; step != 0 && math.Abs(step) <= 1 && (bytes.New-bytes.Old)*math.Copysign(1, step) <= 1 {
		*allocs = finishRow(*allocs, stats.Interval{Center: allocs.Ratio, Low: min(allocs.Low, 1), High: max(allocs.High, 1)}, margin)
	}
}

// compareUnits puts the standard units first.
func compareUnits(a, b string) int {
	rank := func(unit string) int {
		return slices.Index([]string{result.UnitPeak, result.UnitAllocs, result.UnitBytes, result.UnitCPU, result.UnitTime}, unit)
	}
	return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a, b))
}
