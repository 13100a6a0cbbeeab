package markdown

import (
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

func render(r result.Report) string {
	return string(Comment(report.Layout(r, report.Comment, report.Options{})))
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"(*T).m <b>&amp; a|b": `(\*T).m \<b\>\&amp; a\|b`,
		"![x](y)\n# z":        `\!\[x\](y) # z`,
		"- a":                 `\- a`,
		"-5%":                 "-5%",
		"1. a":                `1\. a`,
		"ask @ann, see #12":   "ask ` @ann `, see ` #12 `",
		"http://h/`<i>|":      "`` http://h/`<i>¦ ``",
	} {
		if got := escape(text); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
	fence := result.Difference{Example: result.DifferenceExample{Old: "\n```\n<b>\x1b[2J"}}
	if text := render(&result.Mirror{Differences: []result.Difference{fence}}); !strings.Contains(text, "````\nold:") || strings.Contains(text, "\x1b") {
		t.Error(text)
	}
}

func TestACommentFitsAPullRequest(t *testing.T) {
	rows := append(make([]result.Row, 5000), result.Row{Benchmark: "Loser", Verdict: result.Worse, Ratio: 2})
	text := render(&result.Fix{Changes: []result.Change{{Kept: true}}, Rows: rows, GitPatch: strings.Repeat("+x\n", 50_000)})
	if len(text) > 65_536 || !strings.Contains(text, "| Loser |") || !strings.Contains(text, "left out") {
		t.Errorf("%d bytes: %.500s", len(text), text)
	}
}
