package optimize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// An evidence is all that is known of a change.
type evidence struct {
	checks []result.Check
	rows   []result.Row
	// gaps say what else was not checked, as a check's NotChecked does.
	gaps []string
}

// notChecked lists what of the change has not been built, run, compared or understood, each with what would settle it.
func (e evidence) notChecked() (gaps []string) {
	for _, c := range e.checks {
		gaps = append(gaps, c.NotChecked...)
	}
	return append(gaps, e.gaps...)
}

// decide returns the first verdict that applies, and why. Verified needs positive evidence
// about the whole change: the coverage check has passed, and nothing is left unchecked.
func decide(e evidence, margin float64) result.Judgement {
	j := result.Judgement{Checks: e.checks, Rows: e.rows, Evidence: result.Evidence{NotChecked: e.notChecked()}}
	var notes []string
	doubts := e.notChecked()
	for _, c := range e.checks {
		switch {
		case c.Status == result.Passed:
		case c.Name == result.CheckCoverage && len(c.NotChecked) == 0:
			doubts = append(doubts, c.Detail)
		case c.Name == result.CheckCoverage:
		case c.Status == result.Skipped:
			notes = append(notes, "the "+string(c.Name)+" check was skipped")
		case c.Name == result.CheckBuild || c.Name == result.CheckVet && !slices.ContainsFunc(e.checks, showsDifference):
			j.Verdict, j.Reason = result.Broken, c.Detail
			return j
		case c.Name != result.CheckVet:
			j.Verdict, j.Reason = result.Differs, c.Detail
			return j
		}
	}
	switch j.Verdict, j.Reason = decideOnRows(e.rows, margin); {
	case j.Verdict == result.Slower || j.Verdict == result.Differs:
	case len(doubts) > 0:
		j.Verdict, j.Reason = result.Unverified, strings.Join(doubts, ". Also, ")
	case j.Verdict == result.Verified:
		j.Reason = strings.Join(slices.Insert(notes, 0, j.Reason), "; ")
	}
	return j
}

func showsDifference(c result.Check) bool {
	return c.Status == result.Failed && !slices.Contains([]result.CheckName{result.CheckBuild, result.CheckVet, result.CheckCoverage}, c.Name)
}

// decideOnRows returns the verdict for a change that passes all checks.
func decideOnRows(rows []result.Row, margin float64) (result.Verdict, string) {
	slower, faster := find(rows, isTime, result.Worse), find(rows, isTime, result.Better)
	fatter, leaner := find(rows, isMemory, result.Worse), find(rows, isMemory, result.Better)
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

// mayGain reports whether a row leaves room for a gain in time.
func mayGain(r result.Row, margin float64) bool { return isTime(r) && r.Low < 1-margin }

// isTime includes the CPU of a request, which is what decides how much a service can serve.
func isTime(r result.Row) bool {
	return r.Unit == result.UnitTime || r.PerRequest && r.Unit == result.UnitCPU
}

func isMemory(r result.Row) bool {
	return r.Unit == result.UnitBytes || r.Unit == result.UnitAllocs || r.Unit == result.UnitPeak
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

// verdictSettled reports whether more runs of a benchmark are unlikely to
// change the verdict.
func verdictSettled(margin float64) func(own, all []result.Row) bool {
	return func(own, all []result.Row) bool {
		const enoughToTrustTheCentre = 8
		i := slices.IndexFunc(own, isTime)
		if i < 0 || own[i].Verdict != result.Unsure || find(all, isTime, result.Worse) != nil {
			return true
		}
		switch verdict, _ := decideOnRows(all, margin); {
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
