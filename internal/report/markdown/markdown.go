// Package markdown renders a report.Document as a comment for a pull request.
package markdown

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/report"
)

// longestComment leaves room below GitHub's limit of 65,536 characters.
const longestComment = 60_000

// Comment renders a document that was laid out as report.Comment. It leaves out the blocks that there is no room for.
func Comment(d *report.Document) []byte {
	c := new(comment)
	c.add(fmt.Sprintf("<!-- hotline %s -->\n### hotline %[1]s: %s", d.Command, escape(d.Answer.Title)))
	c.add(escape(d.Answer.Sentence))
	c.blocks(d.Summary)
	for _, warning := range d.Warnings {
		first, rest, _ := strings.Cut(warning, "\n")
		c.add("> **Note:** " + escape(first))
		c.code("", rest)
	}
	for _, section := range d.Sections {
		c.blocks(section.Blocks)
	}
	if c.isCut {
		c.WriteString("_Some parts are left out, because a comment has no room for them. `--html` has everything._\n")
	}
	return []byte(report.Printable(strings.TrimRight(c.String(), "\n") + "\n"))
}

// A comment holds the Markdown so far.
type comment struct {
	strings.Builder
	isCut bool
}

// add writes a block whole, or not at all.
func (c *comment) add(block string) {
	if c.Len()+len(block) > longestComment {
		c.isCut = true
	} else if block != "" {
		c.WriteString(block + "\n\n")
	}
}

func (c *comment) blocks(blocks report.Group) {
	for _, block := range blocks {
		c.block(block)
	}
}

func (c *comment) block(block report.Block) {
	switch b := block.(type) {
	case report.Heading:
		c.add(bold(string(b)))
	case report.Paragraph:
		if b.Label != "" {
			b.Text = b.Label + ": " + b.Text
		}
		c.add(escape(b.Text))
	case report.List:
		var lines []string
		for _, item := range b {
			lines = append(lines, "- "+escape(item))
		}
		c.add(strings.Join(lines, "\n"))
	case report.Code:
		c.code(b.Language, b.Text)
	case report.Values:
		c.code("", "old: "+b.Old+"\nnew: "+b.New)
	case report.Table:
		c.table(b)
	case report.Measurements:
		t := report.Table{Align: "llrrll", Head: []string{"benchmark", "measure", "old", "new", "verdict", "change, with its interval"}}
		for _, m := range b {
			t.Add(m.Group, m.Name, m.Old, m.New, m.Verdict, m.Movement)
		}
		c.table(t)
	case report.Facts:
		t := report.Table{Align: "lll"}
		if b[0].Status.Text != "" {
			t.Head = []string{"check", "status", "detail"}
		}
		var evidence report.Group
		for _, f := range b {
			t.Add(f.Name, f.Status.Text, f.Text+" "+f.Source)
			evidence = append(evidence, f.Evidence...)
		}
		c.table(t)
		c.blocks(evidence)
	case report.Card:
		title := bold(b.Label+" "+b.Title) + escape(b.Remark)
		for _, part := range []string{b.Function, b.Tag} {
			if part != "" {
				title += " · " + escape(part)
			}
		}
		c.add(title)
		c.code(report.Go, b.Source)
		c.blocks(b.Blocks)
	case report.Fold:
		inner := new(comment)
		inner.blocks(b.Blocks)
		c.isCut = c.isCut || inner.isCut
		if inner.Len() > 0 {
			c.add("<details><summary>" + html.EscapeString(b.Title) + "</summary>\n\n" + inner.String() + "</details>")
		}
	}
}

func bold(text string) string { return "**" + escape(text) + "**" }

func (c *comment) code(language report.Language, text string) {
	if text != "" {
		fence := fenceFor(text, 3)
		c.add(fence + string(language) + "\n" + strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n" + fence)
	}
}

func (c *comment) table(t report.Table) {
	const mostRows = 200
	head := new(report.Table).Add(t.Head...)
	lines := []string{tableRow(head, len(t.Align)), "|" + strings.NewReplacer("l", "---|", "r", "--:|").Replace(t.Align)}
	for _, row := range t.Rows[:min(len(t.Rows), mostRows)] {
		lines = append(lines, tableRow(row, len(t.Align)))
	}
	c.isCut = c.isCut || len(t.Rows) > mostRows
	c.add(strings.Join(lines, "\n"))
}

func tableRow(cells []report.Cell, columns int) string {
	texts := make([]string, columns)
	for i, cell := range cells {
		texts[i] = escape(cell.Text)
	}
	return "| " + strings.Join(texts, " | ") + " |"
}

var (
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&$!]|^#|^[-+=]([^0-9]|$)")
	listStart = regexp.MustCompile(`^(\d+)([.)])( |$)`)
	// GitHub makes links, mentions and pictures of these even when they are escaped, but not in code.
	linkable  = regexp.MustCompile(`\S*(@|://|(?i:www\.|gh-\d)|#\d|:[a-z_+]\w*:)(\S*[^\s.,;])?`)
	backticks = regexp.MustCompile("`+")
)

// escape returns text that stays text, on one line.
func escape(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	var out strings.Builder
	from := 0
	for _, span := range linkable.FindAllStringIndex(text, -1) {
		out.WriteString(markup.ReplaceAllString(text[from:span[0]], `\$0`))
		// A table's cell ends at a bar even in code, and nothing escapes it both in and out of tables.
		word := strings.ReplaceAll(text[span[0]:span[1]], "|", "¦")
		fence := fenceFor(word, 1)
		out.WriteString(fence + " " + word + " " + fence)
		from = span[1]
	}
	return listStart.ReplaceAllString(out.String()+markup.ReplaceAllString(text[from:], `\$0`), `$1\$2$3`)
}

func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
