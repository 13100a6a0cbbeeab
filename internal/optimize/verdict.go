package optimize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// decide returns the first verdict that applies, and why.
func decide(checks []result.Check, rows []result.Row) (result.Verdict, string) {
	var notes []string
	unchecked := ""
	for _, c := range checks {
		switch {
		case c.Status == result.Passed:
		case c.Name == result.CheckCoverage:
			unchecked = c.Detail
		case c.Status == result.Skipped:
			notes = append(notes, "the "+string(c.Name)+" check was skipped")
		case c.Name == result.CheckBuild || c.Name == result.CheckVet:
			return result.Broken, c.Detail
		default:
			return result.Differs, c.Detail
		}
	}
	verdict, reason := decideOnRows(rows)
	switch {
	case verdict == result.Slower:
	case unchecked != "":
		return result.Unverified, unchecked
	case verdict == result.Verified:
		reason = strings.Join(slices.Insert(notes, 0, reason), "; ")
	}
	return verdict, reason
}

// decideOnRows returns the verdict for a change that passes all checks.
func decideOnRows(rows []result.Row) (result.Verdict, string) {
	slower, faster := find(rows, isTime, result.Worse), find(rows, isTime, result.Better)
	fatter, leaner := find(rows, isMemory, result.Worse), find(rows, isMemory, result.Better)
	switch {
	case len(rows) == 0:
		return result.Unverified, "no benchmark measured it"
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
	if open := find(rows, isTime, result.Unsure); open != nil {
		return result.Unverified, fmt.Sprintf("the timing cannot tell, and nothing else improves: %s", open.Sentence())
	}
	return result.NoGain, "nothing improves by more than the margin"
}

func isTime(r result.Row) bool { return r.Unit == result.UnitTime }

func isMemory(r result.Row) bool { return r.Unit == result.UnitBytes || r.Unit == result.UnitAllocs }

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

// verdictSettled reports whether more runs of a benchmark are unlikely to
// change the verdict.
func verdictSettled(margin float64) func(own, all []result.Row) bool {
	return func(own, all []result.Row) bool {
		const enoughToTrustTheCentre = 8
		i := slices.IndexFunc(own, isTime)
		if i < 0 || own[i].Verdict != result.Unsure || find(all, isTime, result.Worse) != nil {
			return true
		}
		// With a win elsewhere, all that matters here is that there is no loss.
		verdict, _ := decideOnRows(all)
		return verdict == result.Verified && (own[i].High < 1+margin || own[i].Samples >= enoughToTrustTheCentre && own[i].Ratio < 1+margin)
	}
}
