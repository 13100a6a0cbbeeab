package optimize

import (
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/result"
)

func TestDecide(t *testing.T) {
	const better, worse, same, unsure = result.Better, result.Worse, result.Same, result.Unsure
	check := func(name result.CheckName, status result.Status) []result.Check {
		return []result.Check{{Name: name, Status: status, Detail: "detail"}}
	}
	gap := func(name result.CheckName, status result.Status) []result.Check {
		return []result.Check{{Name: name, Status: status, NotChecked: []string{"a gap"}}}
	}
	for name, c := range map[string]struct {
		checks      []result.Check
		time, bytes result.RowVerdict
		want        result.Verdict
		reason      string
	}{
		"no build":                     {check(result.CheckBuild, result.Failed), better, better, result.Broken, "detail"},
		"a new vet complaint":          {check(result.CheckVet, result.Failed), better, better, result.Broken, "detail"},
		"a race before a loss":         {check(result.CheckRace, result.Failed), worse, same, result.Differs, "detail"},
		"a loss before no coverage":    {check(result.CheckCoverage, result.Failed), worse, better, result.Slower, "time"},
		"memory lost for nothing":      {nil, unsure, worse, result.Slower, "no gain in time"},
		"lines that no test ran":       {check(result.CheckCoverage, result.Failed), better, better, result.Unverified, "detail"},
		"coverage that is unknown":     {check(result.CheckCoverage, result.Skipped), same, same, result.Unverified, "detail"},
		"timing that cannot tell":      {nil, unsure, same, result.Unverified, "cannot tell"},
		"nothing moves":                {nil, same, same, result.NoGain, "margin"},
		"memory alone wins":            {nil, unsure, better, result.Verified, "bytes"},
		"memory traded for time":       {nil, better, worse, result.Verified, "traded"},
		"a gap in a check that passed": {gap(result.CheckBuild, result.Passed), better, better, result.Unverified, "a gap"},
		"a gap in a skipped check":     {gap(result.CheckRace, result.Skipped), better, better, result.Unverified, "a gap"},
		"a difference before a gap":    {gap(result.CheckTests, result.Failed), better, better, result.Differs, ""},
		"a skipped check is named":     {check(result.CheckRace, result.Skipped), better, same, result.Verified, "race check was skipped"},
	} {
		j := decide(evidence{checks: c.checks, rows: []result.Row{
			{Unit: result.UnitTime, Ratio: 1, Verdict: c.time},
			{Unit: result.UnitCPU, Ratio: 1, Verdict: better}, // which alone decides nothing
			{Unit: result.UnitBytes, Ratio: 1, Verdict: c.bytes},
		}}, 0.02)
		got, reason := j.Verdict, j.Reason
		if got != c.want || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, got, reason, c.want, c.reason)
		}
	}
}
