package judge

import (
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
)

// Pays reports whether rows show a gain that is worth having, if the change passes its checks.
func Pays(rows []result.Row, margin float64) bool {
	verdict, _ := weigh(rows, margin)
	return verdict == result.Verified
}

// weigh returns the verdict for a change that passes all checks.
func weigh(rows []result.Row, margin float64) (result.Verdict, string) {
	slower, faster := find(rows, result.Row.IsTime, result.Worse), find(rows, result.Row.IsTime, result.Better)
	fatter, leaner := find(rows, result.Row.IsMemory, result.Worse), find(rows, result.Row.IsMemory, result.Better)
	failing := find(rows, func(r result.Row) bool { return r.Unit == result.UnitFailed }, result.Worse)
	switch {
	case len(rows) == 0:
		return result.Unverified, "no benchmark measured it"
	case failing != nil:
		return result.Differs, "more requests fail under load: " + failing.Sentence()
	case slower != nil:
		return result.Slower, slower.Sentence()
	case fatter != nil && faster == nil:
		return result.Slower, fatter.Sentence() + ", with no gain in time"
	case fatter != nil:
		return result.Verified, faster.Sentence() + "; memory is traded for time: " + fatter.Sentence()
	case faster != nil:
		return result.Verified, faster.Sentence()
	case leaner != nil:
		return result.Verified, leaner.Sentence()
	}
	if open := find(rows, func(r result.Row) bool { return mayGain(r, margin) }, result.Unsure); open != nil {
		return result.Unverified, fmt.Sprintf("the timing cannot tell, and nothing else improves: %s", open.Sentence())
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

// Thorough returns the options for a figure that users quote. With too few link layouts (see package measure),
// a gain that is certain has an interval too wide to be of use.
func (j *Judge) Thorough(leastLayouts int) measure.Options {
	settled := verdictSettled(j.Margin)
	return measure.Options{Settled: func(own, all []result.Row) bool { return own[0].Samples >= leastLayouts && settled(own, all) }}
}

// Quick returns the options for one change of many, whose gain the whole patch must confirm.
func (j *Judge) Quick() measure.Options {
	const plainGain = 0.9
	settled := verdictSettled(j.Margin)
	return measure.Options{Hurried: true, Settled: func(own, all []result.Row) bool {
		gainsPlainly := slices.ContainsFunc(own, func(r result.Row) bool { return r.IsTime() && r.Ratio < plainGain })
		return settled(own, all) || gainsPlainly && find(all, result.Row.IsTime, result.Better) != nil
	}}
}

// verdictSettled reports whether more runs of a benchmark are unlikely to
// change the verdict.
func verdictSettled(margin float64) func(own, all []result.Row) bool {
	return func(own, all []result.Row) bool {
		const enoughToTrustTheCentre = 8
		i := slices.IndexFunc(own, result.Row.IsTime)
		if i < 0 || own[i].Verdict != result.Unsure || find(all, result.Row.IsTime, result.Worse) != nil {
			return true
		}
		switch verdict, _ := weigh(all, margin); {
		case verdict == result.Verified: // all that matters here is that there is no loss
			return own[i].High < 1+margin || own[i].Samples >= enoughToTrustTheCentre && own[i].Ratio < 1+margin
		case own[i].Samples < enoughToTrustTheCentre:
			return false
		case verdict == result.Slower: // on memory; only a gain in time could make up for it
			return !mayGain(own[i], margin) || own[i].Ratio > 1-margin
		}
		return !mayGain(own[i], margin) && own[i].Samples > enoughToTrustTheCentre
	}
}
