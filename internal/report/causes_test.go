package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/rules/rule"
)

func TestCausesPageIsCurrent(t *testing.T) {
	golden(t, "../../docs/causes.md", []byte(causesPage(rules.All())), nil)
}

// causesPage returns the manual's page on causes.
func causesPage(all []*rule.Rule) string {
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
