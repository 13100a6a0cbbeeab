package judge

import (
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/result"
)

func TestRequirements(t *testing.T) {
	row := func(unit string, low, high float64, verdict result.RowVerdict) result.Row {
		return result.Row{Unit: unit, Ratio: (low + high) / 2, Low: low, High: high, Verdict: verdict}
	}
	time := func(low, high float64) result.Row { return row(result.UnitTime, low, high, better) }
	steady, fewerBytes := row(result.UnitTime, 0.99, 1.01, same), row(result.UnitBytes, 0.8, 0.8, better)
	fifth := func(units ...string) (all []Requirement) {
		for _, unit := range units {
			all = append(all, Requirement{unit, 0.2})
		}
		return all
	}
	for name, c := range map[string]struct {
		require []Requirement
		rows    []result.Row
		want    result.Verdict
		reason  string
	}{
		"met":                     {fifth(result.UnitTime), []result.Row{time(0.6, 0.7)}, result.Verified, "meets the required 20%"},
		"short":                   {fifth(result.UnitTime), []result.Row{time(0.85, 0.95)}, result.NoGain, "falls short"},
		"open":                    {fifth(result.UnitTime), []result.Row{time(0.7, 0.85)}, result.Unverified, "cannot tell"},
		"met in one benchmark":    {fifth(result.UnitTime), []result.Row{steady, time(0.6, 0.7)}, result.Verified, "meets"},
		"exactly met":             {fifth(result.UnitBytes), []result.Row{steady, fewerBytes}, result.Verified, "bytes"},
		"a gain in another unit":  {fifth(result.UnitTime), []result.Row{steady, fewerBytes}, result.NoGain, "time"},
		"one of two":              {fifth(result.UnitBytes, result.UnitTime), []result.Row{time(0.85, 0.95), fewerBytes}, result.NoGain, "time"},
		"CPU alone":               {fifth(result.UnitCPU), []result.Row{steady, row(result.UnitCPU, 0.5, 0.6, better)}, result.Verified, "CPU"},
		"not measured":            {fifth(result.UnitCPU), []result.Row{time(0.6, 0.7)}, result.Unverified, "not measured"},
		"met, with a loss beside": {fifth(result.UnitBytes), []result.Row{row(result.UnitTime, 1.1, 1.2, worse), fewerBytes}, result.Slower, "time"},
		"none of none":            {fifth(result.UnitAllocs), []result.Row{time(0.6, 0.7), row(result.UnitAllocs, 1, 1, same)}, result.NoGain, "falls short"},
		"more bytes, and no requirement, for time that may be saved": {nil, []result.Row{row(result.UnitTime, 0.7, 1.1, unsure), row(result.UnitBytes, 2, 2, worse)}, result.Unverified, "buys time"},
	} {
		goal, e := Goal{Margin: 0.02, Require: c.require}, checked(same, same)
		e.Rows = c.rows
		if got := Decide(e, goal); got.Verdict != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, got.Verdict, got.Reason, c.want, c.reason)
		}
		if isOpen := name == "open"; c.require != nil && goal.isOpen(c.rows, c.rows) != isOpen {
			t.Errorf("%s: wants more runs: %t", name, !isOpen)
		}
	}
}
