package report

import (
	"fmt"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

var gateAnswers = map[result.GateStatus]Answer{
	result.GatePassed: {Style: Good, Title: "Passed"},
	result.GateFailed: {Style: Bad, Title: "Failed"},
	result.GateUnsure: {Style: Open, Title: "Cannot tell"},
}

func (l *layout) comparison(c *result.Comparison) {
	leading := leadingRow(c.Rows)
	l.summarize(l.only(Text, Paragraph{Text: tally(c.Rows), Style: Strong}), when(len(c.Gaps) == 0, unfinished(c.Completion)))
	switch {
	case c.Gate != nil:
		l.conclude(gateAnswers[c.Gate.Status], c.Gate.Reason)
	case leading.Verdict == result.Better || leading.Verdict == result.Worse:
		l.Answer = Answer{rowStyles[leading.Verdict], capitalize(leading.Sentence()), ""}
		l.summarize(l.only(Text, Paragraph{"Main change", leading.Sentence() + ".", l.Answer.Style}))
	case leading.Verdict == result.Unsure:
		l.Answer = Answer{Open, "Cannot tell", "No difference was shown, but the noise could hide one: " + leading.Sentence() + "."}
	case len(c.Gaps) > 0:
		l.Answer = Answer{Open, "Cannot tell", "No difference was shown, but not everything was compared."}
	default:
		l.Answer = Answer{Neutral, "No difference", ""}
	}
	l.addToAnswer(tally(c.Rows) + " " + sides(c.Base))

	l.section("cost", "Cost", l.measurements(c.Rows), l.movedLines(c.Moved),
		benchmarkNames("Added", c.Added), benchmarkNames("Removed", c.Removed), benchmarkNames("Changed", c.Changed), gaps(c.Gaps), leftOut(c.LeftOut))
	l.profiles(c.Rows)

	switch {
	case leading.Verdict == result.Worse && len(c.Moved) > 0:
		l.next("To see the new code's profile", "hotline view")
	case leading.Verdict == result.Better && c.Paired:
		l.next("To check its behaviour too", l.rerun("verify", "--base "+shortCommit(c.Base)))
	case !c.Paired:
		l.next("For paired runs, which cancel out drift", "hotline compare PACKAGES --base REF")
	default:
		l.next("To see where the time goes", l.rerun("diagnose"))
	}
}

func tally(rows []result.Row) string {
	var counts []string
	for _, verdict := range []result.RowVerdict{result.Better, result.Worse, result.Same, result.Unsure} {
		if n := len(withVerdict(rows, verdict)); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, verdict))
		}
	}
	if len(counts) == 0 {
		return "Rows: none."
	}
	return "Rows: " + strings.Join(counts, ", ") + "."
}

func benchmarkNames(label string, names []result.BenchmarkName) Group {
	var short []string
	for _, name := range names {
		short = append(short, name.Short())
	}
	return when(len(names) > 0, Paragraph{label, strings.Join(short, ", ") + ".", Open})
}

func gaps(all []result.Gap) (paragraphs Group) {
	const most = 10
	for _, gap := range first(all, most) {
		paragraphs = append(paragraphs, Paragraph{"Gap", gap.Sentence() + ".", Open})
	}
	return append(paragraphs, when(len(all) > most, aside("--json lists "+result.Count(len(all)-most, "more gap")+".")))
}
