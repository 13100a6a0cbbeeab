package report_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/report/markdown"
	"github.com/hotline/hotline/internal/report/text"
	"github.com/hotline/hotline/internal/report/web"
	"github.com/hotline/hotline/internal/result"
)

func textOf(t *testing.T, r result.Report) string {
	t.Helper()
	var out bytes.Buffer
	if err := text.Write(&out, report.Layout(r, report.Text, report.Options{}), text.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func failedOn(found ...result.Counterexample) result.Check {
	return result.Check{Name: result.CheckDifferential, Status: result.Failed, Counterexample: &found[0], OtherCounterexamples: found[1:]}
}

func TestAllowIsSuggestedOnlyWhereItWouldHelp(t *testing.T) {
	growth, nilEmpty := result.Counterexample{Kind: result.KindGrowth, Allowed: true}, result.Counterexample{Kind: result.KindNilEmpty}
	for name, c := range map[string]struct {
		checks []result.Check
		want   string
	}{
		"trifles":              {[]result.Check{failedOn(growth, nilEmpty, trifle(false), trifle(false))}, "--allow=nil-empty,error-text."},
		"a wrong result too":   {[]result.Check{failedOn(result.Counterexample{Kind: result.KindResult}, nilEmpty)}, ""},
		"a failed test too":    {[]result.Check{{Name: result.CheckTests, Status: result.Failed}, failedOn(nilEmpty)}, ""},
		"all allowed already":  {verified().Checks, ""},
		"a result has no kind": {[]result.Check{failedOn(result.Counterexample{})}, ""},
	} {
		j := result.Judgement{Verdict: result.Differs, Checks: c.checks}
		for _, r := range []result.Report{verification(j), &result.Fix{Changes: []result.Change{{Judgement: j}}}} {
			page, err := web.Page(report.Layout(r, report.Page, report.Options{}), "", nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, form := range []string{textOf(t, r), string(page), string(markdown.Comment(report.Layout(r, report.Comment, report.Options{})))} {
				if strings.Contains(form, "--allow") != (c.want != "") || !strings.Contains(form, c.want) {
					t.Errorf("%s, %T: want %q in %.40q", name, r, c.want, form)
				}
			}
		}
	}
}

func TestTheTestToPasteIsOfWhatFailed(t *testing.T) {
	allowed := result.Counterexample{Kind: result.KindGrowth, Allowed: true, Test: "func TestGrowth"}
	refused := result.Counterexample{Kind: result.KindNilEmpty, Test: "func TestNil"}
	got := textOf(t, verification(result.Judgement{Checks: []result.Check{failedOn(allowed, refused)}}))
	if strings.Contains(got, "TestGrowth") || !strings.Contains(got, "TestNil") {
		t.Error(got)
	}
	if got := textOf(t, verification(result.Judgement{Checks: []result.Check{failedOn(trifle(false))}})); strings.Contains(got, "to paste") {
		t.Error(got)
	}
}

func TestManyFunctionsStayShortUnderVerified(t *testing.T) {
	j := verified()
	for i := range 30 {
		j.Evidence.Functions = append(j.Evidence.Functions, result.FunctionEvidence{Function: fmt.Sprint("helper", i), Reason: "only its tests ran it"})
	}
	got := textOf(t, verification(j))
	for _, want := range []string{"helper6 ", "also has 24 other functions", "\nNot fully checked: (*Cart).Save, helper0 and 29 more (--json says why)\n\n"} {
		if !strings.Contains(got, want) || strings.Contains(got, "only its tests") {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func TestASuggestedFlagReplacesTheUsers(t *testing.T) {
	options := report.Options{Time: time.Minute, Rerun: map[string][]string{"verify": {".", "--time=1m0s", "--base=main", "--seed=2", "--", "--time=3"}}}
	unsure := result.Judgement{Verdict: result.Unverified, Rows: []result.Row{row("B", result.UnitTime, 100, 95, result.Unsure)}}
	const want = "hotline verify --time 4m --base 0123456789ab . --seed=2 -- --time=3"
	if got := report.Layout(verification(unsure), report.Text, options).Next.Command; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
