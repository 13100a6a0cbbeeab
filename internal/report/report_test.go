package report_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/report/markdown"
	"github.com/hotline/hotline/internal/report/text"
	"github.com/hotline/hotline/internal/report/web"
	"github.com/hotline/hotline/internal/result"
)

func TestTheStepAfterUnverifiedFitsItsCause(t *testing.T) {
	unsure := []result.Row{row("B", result.UnitTime, 100, 95, result.Unsure)}
	gap := result.Evidence{NotChecked: []string{"a file was not built"}}
	const again = "hotline verify --base 0123456789ab"
	for name, c := range map[string]struct {
		result.Judgement
		want string
	}{
		"noise":                          {result.Judgement{Rows: unsure}, "hotline verify --time 2m --base 0123456789ab"},
		"noise, and excused statements":  {result.Judgement{Rows: unsure, Checks: []result.Check{coverage(result.Passed, false)}}, "hotline verify --time 2m --base 0123456789ab"},
		"statements did not run":         {result.Judgement{Rows: unsure, Checks: []result.Check{coverage(result.Failed, false)}}, "hotline view coverage"},
		"all ran, but were not compared": {result.Judgement{Rows: unsure, Checks: []result.Check{coverage(result.Failed, true)}}, again},
		"something else was not checked": {result.Judgement{Rows: unsure, Evidence: gap}, again},
		"no benchmark":                   {result.Judgement{}, again},
	} {
		c.Verdict = result.Unverified
		if got := report.Layout(verification(c.Judgement), report.Text, report.Options{}).Next.Command; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEveryFormSaysOnceWhatWasNotChecked(t *testing.T) {
	one, other := unverified(), unverified()
	one.Evidence.NotChecked = one.Evidence.NotChecked[:1]
	one.Reason = one.Evidence.NotChecked[0]
	other.Verdict, other.Reason = result.Slower, "2x slower"
	for _, j := range []result.Judgement{unverified(), one, other} {
		for _, r := range []result.Report{verification(j), &result.Fix{Changes: []result.Change{{Judgement: j}}}} {
			var out bytes.Buffer
			err := text.Write(&out, report.Layout(r, report.Text, report.Options{}), text.Options{})
			page, pageErr := web.Page(report.Layout(r, report.Page, report.Options{}), "", nil)
			if err != nil || pageErr != nil {
				t.Fatal(err, pageErr)
			}
			for _, form := range [][]byte{out.Bytes(), page, markdown.Comment(report.Layout(r, report.Comment, report.Options{}))} {
				if n := bytes.Count(form, []byte("check ran the changed lines")); n != 1 {
					t.Errorf("%T, %q: said %d times in %.40q", r, j.Reason, n, form)
				}
			}
		}
	}
}

func TestSuggestedCommandsWorkFromTheGivenDirectory(t *testing.T) {
	for dir, want := range map[string]string{"/shop": "git apply a.patch", "/shop/cart": "git -C /shop apply " + proc.Quote(filepath.Join("/shop/cart", "a.patch"))} {
		if got := report.Layout(fix(), report.Text, report.Options{Dir: dir, SavedAs: "a.patch"}).Next.Command; got != want {
			t.Errorf("in %s: got %q, want %q", dir, got, want)
		}
	}
}
