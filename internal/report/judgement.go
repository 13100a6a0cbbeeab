package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

var verdicts = map[result.Verdict]Answer{
	result.Verified:   {Style: Good, Title: "Verified"},
	result.Broken:     {Style: Bad, Title: "It is broken"},
	result.Differs:    {Style: Bad, Title: "It behaves differently"},
	result.Slower:     {Style: Bad, Title: "It is slower"},
	result.Unverified: {Style: Open, Title: "Unverified"},
	result.NoGain:     {Style: Open, Title: "No gain"},
}

var statusStyles = map[result.Status]Style{result.Passed: Good, result.Failed: Bad, result.Skipped: Open}

// reasons returns why a change has its verdict, and the list of what was not checked.
// The reason for an unverified change may repeat that list. Each sentence is then shown only once.
func reasons(j result.Judgement) (reason string, notChecked Group) {
	gaps := j.Evidence.NotChecked
	if j.Verdict == result.Verified && len(gaps) == 0 {
		return j.Reason, limitsOfVerified(j)
	}
	if len(gaps) == 0 || len(gaps) == 1 && gaps[0] == j.Reason {
		return j.Reason, nil
	}
	reason = j.Reason
	if j.Verdict == result.Unverified && strings.Contains(reason, gaps[0]) {
		reason = "parts of the change were not checked"
	}
	return reason, Group{Heading("Not checked:"), List(gaps)}
}

// checks lists the checks with their evidence, and on a page the changed statements.
func (l *layout) checks(checks []result.Check) Group {
	var list Facts
	for _, c := range checks {
		if slices.Contains(c.NotChecked, c.Detail) { // so it is shown with the verdict
			c.Detail = "see the verdict for what was not checked"
		}
		list = append(list, Fact{Name: string(c.Name), Text: c.Detail, Status: Cell{string(c.Status), statusStyles[c.Status]}, Evidence: l.evidence(c)})
	}
	coverage, ran := Table{Align: "lll"}, 0
	for _, s := range statements(checks) {
		row := []Cell{{"not run", Bad}, {position(s.Position), Faint}, {s.Source, Removed}}
		if s.Ran {
			row[0], row[2].Style = Cell{Text: "ran"}, Source
			ran++
		}
		coverage.Rows = append(coverage.Rows, row)
	}
	return group(list, l.only(Page, fold(fmt.Sprintf("Which changed lines ran: %d of %d statements", ran, len(coverage.Rows)), coverage)))
}

func statements(checks []result.Check) (all []result.Statement) {
	for _, c := range checks {
		all = append(all, c.Statements...)
	}
	return all
}

// evidence returns what a check saw that made it fail.
func (l *layout) evidence(c result.Check) Group {
	blocks := l.foldedIn(Comment, "What the "+string(c.Name)+" check saw", Code{Text: c.Output})
	if l.form == Text {
		blocks = append(blocks, l.differences(first(c.Differences, 5), false))
	} else {
		blocks = append(blocks, l.ranked(l.differences(c.Differences, true), "other difference"))
	}
	return group(blocks, l.counterexamples(c))
}

func (l *layout) differences(all []result.Difference, withCurl bool) (cards Group) {
	for _, d := range all {
		card := Card{Title: d.Field, Blocks: group(Values{d.Example.Old, d.Example.New}, when(withCurl, Code{Text: d.Example.Curl}))}
		if d.Route != "" {
			card.Remark = fmt.Sprintf(", in %s to %s", result.Count(d.Count, "response"), d.Route)
		} else if d.Example.Request != "" {
			card.Remark = fmt.Sprintf(", in %s, such as to %s", result.Count(d.Count, "response"), d.Example.Request)
		}
		if d.Unconfirmed && l.form != Text {
			card.Tag = "may vary by itself"
		}
		cards = append(cards, card)
	}
	return cards
}

// ignoreHint says how to allow the differences that checks have found, if they are few.
func ignoreHint(checks []result.Check) Group {
	const few = 4
	var flags []string
	for _, check := range checks {
		for _, d := range check.Differences {
			flags = append(flags, "--ignore "+proc.Quote(d.Field))
		}
	}
	return when(len(flags) > 0 && len(flags) <= few, prose("To accept that difference, run again with "+strings.Join(flags, " ")+"."))
}
