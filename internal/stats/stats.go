// Package stats estimates a mean with a confidence interval.
package stats

import (
	"cmp"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

// An Interval is an estimate and the bounds within which the truth lies.
type Interval struct{ Center, Low, High float64 }

// Mean returns the mean of independent samples with Student's interval, which
// misses the true mean with probability alpha. One sample has no bounds.
func Mean(samples []float64, alpha float64) Interval {
	center := stats.Mean(samples)
	if len(samples) < 2 {
		return Interval{center, math.Inf(-1), math.Inf(1)}
	}
	if alpha >= 1 || slices.Min(samples) == slices.Max(samples) {
		return Interval{center, center, center}
	}
	return Around(center, StandardError(samples), len(samples), alpha)
}

// Around returns Student's interval for a mean of n samples that has the given standard error.
func Around(center, standardError float64, n int, alpha float64) Interval {
	radius := stats.InvCDF(stats.TDist{V: float64(n - 1)})(1-alpha/2) * standardError
	return Interval{center, center - radius, center + radius}
}

// StandardError returns that of the mean of independent samples.
func StandardError(samples []float64) float64 {
	return stats.StdDev(samples) / math.Sqrt(float64(len(samples)))
}

// MayDecide reports whether, with n samples like these, Mean's interval may come
// to exclude 0 or to lie within a margin of it. It allows for the samples so far
// being one standard error off.
func MayDecide(samples []float64, n int, alpha, margin float64) bool {
	deviation := stats.StdDev(samples)
	radius := stats.InvCDF(stats.TDist{V: float64(n - 1)})(1-alpha/2) * deviation / math.Sqrt(float64(n))
	return radius < margin || math.Abs(stats.Mean(samples))+deviation/math.Sqrt(float64(len(samples))) >= radius
}

// Exp turns an interval of logarithms into one of ratios.
func (i Interval) Exp() Interval {
	return Interval{math.Exp(i.Center), math.Exp(i.Low), math.Exp(i.High)}
}

// MiddleHalf returns the items that remain when the quarters with the lowest
// and the highest keys are dropped. Their mean resists outliers as the median
// does, and wastes less.
func MiddleHalf[T any](items []T, key func(T) float64) []T {
	sorted := slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
	cut := (len(sorted) + 1) / 4
	return sorted[cut : len(sorted)-cut]
}

// Difference returns the mean of after less that of before, for independent
// samples, with Welch's interval. Fewer than two on a side have no bounds.
func Difference(before, after []float64, alpha float64) Interval {
	center := stats.Mean(after) - stats.Mean(before)
	if len(before) < 2 || len(after) < 2 {
		return Interval{center, math.Inf(-1), math.Inf(1)}
	}
	n, m := float64(len(before)), float64(len(after))
	a, b := stats.Variance(before)/n, stats.Variance(after)/m
	if a+b == 0 {
		return Interval{center, center, center}
	}
	freedom := (a + b) * (a + b) / (a*a/(n-1) + b*b/(m-1))
	radius := stats.InvCDF(stats.TDist{V: freedom})(1-alpha/2) * math.Sqrt(a+b)
	return Interval{center, center - radius, center + radius}
}
