package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// counterexamples shows the gravest that a check found with its test, and the others with only their input.
func (l *layout) counterexamples(c result.Check) Group {
	all := c.Counterexamples()
	if len(all) == 0 {
		return nil
	}
	// One that was allowed may be graver than the one that failed the check, but matters less.
	all = slices.Concat(filter(all, isRefused), filter(all, isAllowed))
	blocks, others := Group{counterexampleCard(all[0], true)}, all[1:]
	var cards Group
	for _, found := range first(others, l.room(4)) {
		cards = append(cards, counterexampleCard(found, l.form != Text))
	}
	if left := len(others) - len(cards); left > 0 {
		cards = append(cards, aside("--json also has "+result.Count(left, "other difference")+"."))
	}
	return group(blocks, l.foldedIn(^Text, result.Count(len(others), "other difference"), cards))
}

func isAllowed(c result.Counterexample) bool { return c.Allowed }
func isRefused(c result.Counterexample) bool { return !c.Allowed }

func counterexampleCard(found result.Counterexample, inFull bool) Card {
	card := Card{Title: cmp.Or(string(found.Kind), "difference")}
	if found.Function != "" {
		card.Remark = ", in " + found.Function
	}
	if found.What != "" {
		card.Remark += ": " + found.What
	}
	if found.Allowed {
		card.Tag = "allowed"
	}
	card.Blocks = group(
		Code{Text: found.Input, Language: Go}, Values{found.Old, found.New},
		when(inFull, fold("The counterexample as a test", Code{Text: found.Test, Language: Go})))
	return card
}

func allCounterexamples(checks []result.Check) (all []result.Counterexample) {
	for _, c := range checks {
		all = append(all, c.Counterexamples()...)
	}
	return all
}

// testToPaste shows the test of the gravest difference that was not allowed, if it has one.
func testToPaste(checks []result.Check) Group {
	refused := filter(allCounterexamples(checks), isRefused)
	if len(refused) == 0 || refused[0].Test == "" {
		return nil
	}
	blocks := Group{Paragraph{Text: "The counterexample as a test to paste:", Style: Strong}, Code{Text: refused[0].Test, Language: Go}}
	if file := refused[0].TestFile; file != "" && strings.Contains(refused[0].Test, result.HelpersComment) {
		blocks = Group{Paragraph{Text: "The counterexample as a test, with the helpers that it uses. Copy it into the package as a _test.go file:", Style: Strong}, Code{Text: file}}
	}
	var others []string
	for _, found := range refused[1:] {
		if found.TestFile != "" {
			others = append(others, found.TestFile)
		}
	}
	if len(others) > 0 {
		blocks = append(blocks, Paragraph{Text: "The tests of the other differences:", Style: Strong}, Code{Text: strings.Join(others, "\n")})
	}
	return blocks
}

// kindsOf returns the kinds of some counterexamples, each once.
func kindsOf(all []result.Counterexample) (kinds []string) {
	for _, found := range all {
		if found.Kind != "" && !slices.Contains(kinds, string(found.Kind)) {
			kinds = append(kinds, string(found.Kind))
		}
	}
	return kinds
}

// allowHint says how to accept the differences that were found, if nothing else has failed and all can be accepted.
func allowHint(checks []result.Check) Group {
	failsOtherwise := slices.ContainsFunc(checks, func(c result.Check) bool {
		return c.Status == result.Failed && c.Name != result.CheckCoverage && !slices.ContainsFunc(c.Counterexamples(), isRefused)
	})
	refused := filter(allCounterexamples(checks), isRefused)
	isGrave := slices.ContainsFunc(refused, func(c result.Counterexample) bool { return !c.Kind.CanBeAllowed() })
	if len(refused) == 0 || failsOtherwise || isGrave {
		return nil
	}
	return Group{prose("If no caller depends on this, accept it with --allow=" + strings.Join(kindsOf(refused), ",") + ".")}
}
