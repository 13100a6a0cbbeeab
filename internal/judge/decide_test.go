package judge

import (
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/result"
)

const better, worse, same, unsure = result.Better, result.Worse, result.Same, result.Unsure

func rows(time, bytes result.RowVerdict) []result.Row {
	return []result.Row{
		{Unit: result.UnitTime, Ratio: 1, Verdict: time},
		{Unit: result.UnitCPU, Ratio: 1, Verdict: better}, // which alone decides nothing
		{Unit: result.UnitBytes, Ratio: 1, Verdict: bytes},
	}
}

// checked returns evidence with the given checks, and a coverage check that passed unless one is given.
func checked(time, bytes result.RowVerdict, checks ...result.Check) Evidence {
	if len(checks) == 0 || checks[len(checks)-1].Name != result.CheckCoverage {
		checks = append(checks, result.Check{Name: result.CheckCoverage, Status: result.Passed})
	}
	return Evidence{Checks: checks, Rows: rows(time, bytes)}
}

func TestDecide(t *testing.T) {
	check := func(name result.CheckName, status result.Status, gaps ...string) result.Check {
		return result.Check{Name: name, Status: status, Detail: "detail of " + string(name), NotChecked: gaps}
	}
	confirmed := func(time result.RowVerdict) Evidence {
		e := checked(better, same)
		e.Confirmation = rows(time, same)
		return e
	}
	varied := func(isSpecial bool) result.Check {
		return result.Check{Name: result.CheckDifferential, Status: result.Passed, VariedInputs: []result.VariedInputs{{Ratio: 1.1, SpecialCase: isSpecial}}}
	}
	spared := []result.Check{check(result.CheckCoverage, result.Skipped)}
	for name, c := range map[string]struct {
		evidence Evidence
		want     result.Verdict
		reason   string
	}{
		"no build":                     {checked(better, better, check(result.CheckBuild, result.Failed)), result.Broken, "of build"},
		"a new vet complaint":          {checked(better, better, check(result.CheckVet, result.Failed)), result.Broken, "of vet"},
		"a failed test before vet":     {checked(better, better, check(result.CheckVet, result.Failed), check(result.CheckTests, result.Failed)), result.Differs, "of tests"},
		"a race before a loss":         {checked(worse, same, check(result.CheckRace, result.Failed)), result.Differs, "of race"},
		"a loss before no coverage":    {checked(worse, better, check(result.CheckCoverage, result.Failed)), result.Slower, "time"},
		"memory lost for nothing":      {checked(unsure, worse), result.Slower, "no gain in time"},
		"lines that no test ran":       {checked(better, better, check(result.CheckCoverage, result.Failed)), result.Unverified, "of coverage"},
		"coverage that is unknown":     {checked(same, same, check(result.CheckCoverage, result.Skipped)), result.Unverified, "of coverage"},
		"timing that cannot tell":      {checked(unsure, same), result.Unverified, "cannot tell"},
		"nothing moves":                {checked(same, same), result.NoGain, "margin"},
		"memory alone wins":            {checked(unsure, better), result.Verified, "bytes"},
		"memory traded for time":       {checked(better, worse), result.Verified, "traded"},
		"a skipped check is named":     {checked(better, same, check(result.CheckRace, result.Skipped)), result.Verified, "race check was skipped"},
		"a gap in a check that passed": {checked(better, better, check(result.CheckBuild, result.Passed, "a gap")), result.Unverified, "a gap"},
		"a gap in a skipped check":     {checked(better, better, check(result.CheckRace, result.Skipped, "a gap")), result.Unverified, "a gap"},
		"a difference before a gap":    {checked(better, better, check(result.CheckTests, result.Failed, "a gap")), result.Differs, "of tests"},
		"a gain with no checks":        {Evidence{Rows: rows(better, better)}, result.Unverified, "not been checked"},
		"a gain with checks spared":    {Evidence{Checks: spared, Rows: rows(better, better), SkippedChecks: true}, result.Unverified, "of coverage"},
		"no gain with checks spared":   {Evidence{Checks: spared, Rows: rows(same, same), SkippedChecks: true}, result.NoGain, "margin"},
		"nothing to save":              {Evidence{Checks: spared, SkippedChecks: true, SavesNoAllocation: true}, result.NoGain, "not timed"},
		"nothing but a gap":            {Evidence{Gaps: []string{"a gap"}}, result.Unverified, "a gap"},
		"a confirmed gain":             {confirmed(better), result.Verified, ""},
		"a gain that does not hold":    {confirmed(same), result.NoGain, "did not confirm"},
		"a cache":                      {checked(better, same, varied(false)), result.Verified, "takes 110% of its old time"},
		"a special case":               {checked(better, better, varied(true)), result.NoGain, "special case"},
		"a special case that loses":    {checked(worse, same, varied(true)), result.Slower, "time"},
		"a setting that saves CPU":     {Evidence{Rows: rows(same, worse), IsSetting: true}, result.Verified, "CPU"},
		"a setting that costs time":    {Evidence{Rows: rows(worse, same), IsSetting: true}, result.Slower, "time"},
	} {
		if got := Decide(c.evidence, Goal{Margin: 0.02}); got.Verdict != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, got.Verdict, got.Reason, c.want, c.reason)
		}
	}
}

func TestDecideReportsAllowedDifferencesAndFunctions(t *testing.T) {
	growth, text := result.Counterexample{Kind: result.KindGrowth, Allowed: true}, result.Counterexample{Kind: result.KindErrorText, Allowed: true}
	got := Decide(checked(better, same, result.Check{
		Name: result.CheckDifferential, Status: result.Passed, Functions: []result.FunctionEvidence{{Function: "Parse"}},
		Counterexample: &growth, OtherCounterexamples: []result.Counterexample{text, text},
	}), Goal{Margin: 0.02})
	namesEachOnce := strings.Count(got.Reason, "growth") == 1 && strings.Count(got.Reason, "error-text") == 1
	if got.Verdict != result.Verified || !namesEachOnce || len(got.Evidence.Functions) != 1 {
		t.Errorf("got %+v", got)
	}
}
