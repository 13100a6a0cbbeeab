package report

import (
	"fmt"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// CommitMessage describes a change for its reviewer: the cause, the gain and the evidence.
func CommitMessage(c result.Change) string {
	const mostRows = 12
	subject := c.Description
	if c.Agent == "" {
		subject = "in " + c.Function + ", " + subject
	}
	paragraphs := []string{Shorten(capitalize(oneLine(subject)), 100), wrapped("Cause: ", fmt.Sprintf("%s (%s in %s)", c.Explanation, c.Cause, c.Function))}
	if c.Verdict != result.Verified {
		paragraphs = append(paragraphs, wrapped("Not verified: ", sentence(c.Reason)))
	}
	gain := "Gain, against the commit before, with 98% intervals:"
	moved := filter(withoutRepeats(c.Rows), func(r result.Row) bool { return r.Verdict != result.Same || r.IsTime() })
	for _, r := range first(moved, mostRows) {
		gain += fmt.Sprintf("\n  %s %s: %s -> %s, %s", r.Benchmark, r.Measure(), result.Quantity(r.Old, r.Unit), result.Quantity(r.New, r.Unit), r.Movement())
	}
	evidence := "Evidence:"
	for _, check := range c.Checks {
		evidence += "\n" + wrapped(fmt.Sprintf("  %s %s: ", check.Name, check.Status), check.Detail)
	}
	author := "Written and checked by hotline."
	if c.Agent != "" {
		author = "Written by " + c.Agent + ", and checked by hotline."
	}
	return strings.Join(append(paragraphs, gain, evidence, author), "\n\n") + "\n"
}

func oneLine(text string) string { return strings.Join(strings.Fields(Printable(text)), " ") }

// wrapped indents each line after the first. git am would take a line that starts with "---" or "diff -" for the patch.
func wrapped(label, text string) string {
	const width = 72
	lines := []string{strings.TrimRight(label, " ")}
	for word := range strings.FieldsSeq(Printable(text)) {
		if last := &lines[len(lines)-1]; len(*last)+1+len(word) <= width {
			*last += " " + word
		} else {
			lines = append(lines, "    "+word)
		}
	}
	return strings.Join(lines, "\n")
}
