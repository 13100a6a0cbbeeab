package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/hotline/hotline/internal/rules"
)

// Explanation writes what a cause is.
func Explanation(w io.Writer, rule *rules.Rule, options Options) error {
	p := &page{Options: options}
	p.line(p.paint(bold, rule.Cause), ": ", rule.Title)
	p.gap()
	p.wrap("", plain, rule.Why)
	for _, example := range [][2]string{{"Before", rule.Before}, {"After", rule.After}} {
		if example[1] != "" {
			p.gap()
			p.line(p.paint(bold, example[0]))
			p.block("    ", cyan, strings.ReplaceAll(example[1], "\t", "    "))
		}
	}
	p.gap()
	p.line(p.paint(bold, "Traps"))
	for _, trap := range rule.Traps {
		p.wrap("  - ", plain, trap)
	}
	p.gap()
	p.wrap("hotline fix: ", plain, cmp.Or(rule.Rewrite, "No rewrite."))
	return p.flush(w)
}

// Causes writes a line for each cause.
func Causes(w io.Writer, all []*rules.Rule, options Options) error {
	p := &page{Options: options}
	var rows [][]cell
	for _, rule := range all {
		rows = append(rows, []cell{{rule.Cause, bold}, {text: rule.Title}})
	}
	p.table("", "ll", rows)
	p.next("To read about one", "hotline explain "+all[0].Cause)
	return p.flush(w)
}

// CausesMarkdown returns the manual's page on causes.
func CausesMarkdown(all []*rules.Rule) string {
	var page strings.Builder
	page.WriteString("# Causes\n\n<!-- Written from the rules by: go test ./internal/report -update -->\n\n")
	page.WriteString("`hotline explain CAUSE` prints the same text. The names are the values of `cause` in JSON, `--only` and `--skip`.\n\n")
	page.WriteString("| Cause | What it is | Rewrite |\n|---|---|---|\n")
	for _, rule := range all {
		rewrites := "no"
		if rule.Rewrite != "" {
			rewrites = "yes"
		}
		fmt.Fprintf(&page, "| [`%[1]s`](#%[1]s) | %s | %s |\n", rule.Cause, rule.Title, rewrites)
	}
	for _, rule := range all {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", rule.Cause, rule.Why)
		if rule.Before != "" {
			fmt.Fprintf(&page, "\n```go\n// Before\n%s\n\n// After\n%s\n```\n", rule.Before, rule.After)
		}
		if rule.Rewrite != "" {
			fmt.Fprintf(&page, "\n**Rewrite.** %s\n", rule.Rewrite)
		}
		fmt.Fprintf(&page, "\n**Traps.**\n\n- %s\n", strings.Join(rule.Traps, "\n- "))
	}
	return page.String()
}
