package judge

import (
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
)

// weigh is Goal.weigh where any gain beyond the margin will do.
func weigh(rows []result.Row, margin float64) (result.Verdict, string) {
	slower, faster := find(rows, result.Row.IsTime, result.Worse), find(rows, result.Row.IsTime, result.Better)
	fatter, leaner := find(rows, result.Row.IsMemory, result.Worse), find(rows, result.Row.IsMemory, result.Better)
	failing := find(rows, func(r result.Row) bool { return r.Unit == result.UnitFailed }, result.Worse)
	open := nearestToGain(rows, margin)
	switch {
	case len(rows) == 0:
		return result.Unverified, "no benchmark measured it"
	case failing != nil:
		return result.Differs, "more requests fail under load: " + failing.Sentence()
	case slower != nil:
		return result.Slower, slower.Sentence()
	case fatter != nil && faster == nil && open != nil && open.Ratio < 1-margin:
		return result.Unverified, fmt.Sprintf("%s, and the timing cannot tell whether that buys time: %s", fatter.Sentence(), open.Sentence())
	case fatter != nil && faster == nil:
		return result.Slower, fatter.Sentence() + ", with no gain in time"
	case fatter != nil:
		return result.Verified, faster.Sentence() + "; memory is traded for time: " + fatter.Sentence()
	case faster != nil:
		return result.Verified, faster.Sentence()
	case leaner != nil:
		return result.Verified, leaner.Sentence()
	case open != nil:
		return result.Unverified, "the timing cannot tell, and nothing else improves: " + open.Sentence()
	case !slices.ContainsFunc(rows, func(r result.Row) bool { return !r.SameCode }):
		return result.NoGain, "the benchmarks compile to the same machine code as before"
	}
	return result.NoGain, "nothing improves by more than the margin"
}

// weighSetting is weigh for a setting, which may spend memory, and gains by saving CPU too.
func weighSetting(rows []result.Row) (result.Verdict, string) {
	costsTime := func(r result.Row) bool { return r.IsTime() || r.Unit == result.UnitCPU }
	if loss := find(rows, costsTime, result.Worse); loss != nil {
		return result.Slower, loss.Sentence()
	}
	if gain := find(rows, costsTime, result.Better); gain != nil {
		return result.Verified, gain.Sentence()
	}
	if open := find(rows, costsTime, result.Unsure); open != nil {
		return result.Unverified, "the timing cannot tell: " + open.Sentence()
	}
	return result.NoGain, "nothing improves by more than the margin"
}

// mayGain reports whether a row leaves room for a gain in time.
func mayGain(r result.Row, margin float64) bool { return r.IsTime() && r.Low < 1-margin }

// nearestToGain returns the unsure time whose interval comes closest to showing a gain, or nil if none leaves room for one.
func nearestToGain(rows []result.Row, margin float64) (found *result.Row) {
	for i, r := range rows {
		if r.Verdict == result.Unsure && mayGain(r, margin) && (found == nil || r.High < found.High) {
			found = &rows[i]
		}
	}
	return found
}

// find returns the row of a kind that has a verdict and has moved most, or nil.
func find(rows []result.Row, kind func(result.Row) bool, verdict result.RowVerdict) *result.Row {
	var found *result.Row
	distance := func(r result.Row) float64 { return max(r.Ratio, 1/r.Ratio) }
	for i, r := range rows {
		if kind(r) && r.Verdict == verdict && (found == nil || distance(r) > distance(*found)) {
			found = &rows[i]
		}
	}
	return found
}

// plainGain is a ratio of times that is seldom noise.
const plainGain = 0.9

// Thorough returns the options for a figure that users quote.
func (j *Judge) Thorough() measure.Options {
	return measure.Options{Settled: j.Goal.settled}
}

// Quick returns the options for one change of many, whose gain the whole patch must confirm.
func (j *Judge) Quick() measure.Options {
	return measure.Options{Hurried: true, Settled: func(own, all []result.Row) bool {
		gainsPlainly := slices.ContainsFunc(own, func(r result.Row) bool { return r.IsTime() && r.Ratio < plainGain })
		seemsHarmless := j.Goal.Pays(all) && !slices.ContainsFunc(own, func(r result.Row) bool { return r.IsTime() && r.Ratio > 1 })
		return j.Goal.settled(own, all) || seemsHarmless || gainsPlainly && find(all, result.Row.IsTime, result.Better) != nil && !j.Goal.isOpen(own, all)
	}}
}

// settled reports whether more runs of a benchmark are unlikely to change the verdict.
func (g Goal) settled(own, all []result.Row) bool {
	const enoughToTrustTheCentre, fewRows = 8, 32
	if g.isOpen(own, all) {
		return false
	}
	i := slices.IndexFunc(own, result.Row.IsTime)
	if i < 0 || own[i].Verdict != result.Unsure || find(all, result.Row.IsTime, result.Worse) != nil {
		return true
	}
	row, margin := own[i], g.Margin
	switch verdict, _ := g.weigh(all); {
	case verdict == result.Verified && row.Ratio < plainGain && len(all) <= fewRows && row.Samples < 2*enoughToTrustTheCentre:
		return false // users quote this figure too, and a few more runs will show it
	case verdict == result.Verified: // all that matters here is that there is no loss
		return row.High < 1+margin || row.Samples >= enoughToTrustTheCentre && row.Ratio < 1+margin
	case verdict == result.NoGain && len(g.Require) > 0:
		return true
	case row.Samples < enoughToTrustTheCentre:
		return false
	case verdict == result.Slower: // on memory; only a gain in time could make up for it
		return !mayGain(row, margin) || row.Ratio > 1-margin
	}
	return !mayGain(row, margin) && row.Samples > enoughToTrustTheCentre
}
