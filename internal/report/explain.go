package report

import (
	"cmp"
	"strings"

	"github.com/hotline/hotline/internal/rules/rule"
)

// Explanation returns the document that says what a cause is.
func Explanation(rule *rule.Rule) *Document {
	rewrite := Paragraph{Label: "hotline fix", Text: cmp.Or(rule.Rewrite, "No rewrite.")}
	return &Document{Summary: group(Paragraph{Text: rule.Cause + ": " + rule.Title, Style: Strong}, explanation(rule), rewrite)}
}

func explanation(rule *rule.Rule) Group {
	example := func(title Heading, code string) Group {
		return when(code != "", title, Code{Text: strings.ReplaceAll(code, "\t", "    "), Language: Go, Indented: true})
	}
	return group(prose(rule.Why), example("Before", rule.Before), example("After", rule.After), Heading("Traps"), List(rule.Traps))
}

// Causes returns a document with a line for each cause.
func Causes(all []*rule.Rule) *Document {
	t := Table{Align: "ll"}
	for _, rule := range all {
		t.Rows = append(t.Rows, []Cell{{rule.Cause, Strong}, {Text: rule.Title}})
	}
	return &Document{Summary: Group{t}, Next: Step{"To read about one", "hotline explain " + all[0].Cause}}
}
