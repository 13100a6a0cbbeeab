// Package text renders a report.Document for a terminal or a log, and a load as ApacheBench prints it.
package text

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/report"
)

// Options say what the output can show.
type Options struct{ Terminal, Color bool }

const (
	width    = 80
	barWidth = 40
	// longestValue bounds a line of a counterexample or of a difference.
	longestValue = 300
)

var colors = map[report.Style]string{
	report.Strong: "1", report.Faint: "2", report.Bad: "31", report.Good: "32", report.Open: "33", report.Source: "36",
	report.Removed: "31", report.Added: "32",
}

// Write writes a document that was laid out as report.Text.
func Write(w io.Writer, d *report.Document, options Options) error {
	p := &printer{Options: options}
	for _, section := range slices.Backward(d.Sections) {
		p.spaced(section.Blocks)
	}
	p.warnings(d.Warnings)
	p.spaced(d.Summary)
	p.next(d.Next)
	_, err := p.WriteTo(w)
	return err
}

// A printer holds the text so far.
type printer struct {
	Options
	bytes.Buffer
}

// spaced writes blocks with empty lines between them, except after a heading or a labelled paragraph that the next continues.
func (p *printer) spaced(blocks report.Group) {
	var previous report.Block
	for _, block := range blocks {
		switch block.(type) {
		case report.Fold, report.Leads:
			continue
		}
		_, afterHeading := previous.(report.Heading)
		before, _ := previous.(report.Paragraph)
		_, isParagraph := block.(report.Paragraph)
		if !afterHeading && !(isParagraph && before.Label != "") {
			p.gap()
		}
		indent := ""
		switch block.(type) {
		case report.Facts, report.Measurements:
			if afterHeading {
				indent = "  "
			}
		}
		p.block(indent, block)
		previous = block
	}
}

func (p *printer) blocks(indent string, blocks report.Group) {
	for _, block := range blocks {
		p.block(indent, block)
	}
}

func (p *printer) block(indent string, block report.Block) {
	switch b := block.(type) {
	case report.Heading:
		p.wrap(indent, report.Strong, string(b))
	case report.Paragraph:
		if b.Label != "" {
			indent += b.Label + ": "
		}
		p.wrap(indent, b.Style, b.Text)
	case report.List:
		for _, item := range b {
			p.wrap(indent+"  - ", report.Plain, item)
		}
	case report.Code:
		p.code(indent, b)
	case report.Table:
		p.table(indent, b)
	case report.Facts:
		p.facts(indent, b)
	case report.Values:
		for _, value := range [][2]string{{"old: ", b.Old}, {"new: ", b.New}} {
			oneLine := report.Shorten(strings.ReplaceAll(value[1], "\n", `\n`), longestValue)
			p.line(indent, p.paint(report.Faint, value[0]), p.paint(report.Plain, oneLine))
		}
	case report.Measurements:
		p.measurements(indent, b)
	case report.Card:
		p.card(indent, b)
	}
}

func (p *printer) code(indent string, c report.Code) {
	if c.Language == report.Diff && !p.Terminal { // git may read it, so it goes byte for byte
		p.WriteString(c.Text)
		return
	}
	for _, line := range c.Lines() {
		if c.Indented {
			line.Text = "    " + line.Text
		} else if c.Language == report.Go && indent != "" { // it is evidence, and not to be pasted
			line.Text = report.Shorten(line.Text, longestValue)
		}
		p.line(indent, p.paint(line.Style, line.Text))
	}
}

func (p *printer) table(indent string, t report.Table) {
	rows := t.Rows
	if t.Head != nil {
		var head []report.Cell
		for _, name := range t.Head {
			head = append(head, report.Cell{Text: name, Style: report.Faint})
		}
		rows = append([][]report.Cell{head}, rows...)
	}
	widths := make([]int, len(t.Align))
	for _, row := range rows {
		for i, c := range row {
			if len(row) > 1 {
				widths[i] = max(widths[i], utf8.RuneCountInString(c.Text))
			}
		}
	}
	for n, row := range rows {
		parts := []string{indent}
		for i, c := range row {
			padding := strings.Repeat(" ", max(0, widths[i]-utf8.RuneCountInString(c.Text)))
			if t.Align[i] == 'r' {
				parts = append(parts, padding, p.paint(c.Style, c.Text), "  ")
			} else {
				parts = append(parts, p.paint(c.Style, c.Text), padding, "  ")
			}
		}
		if bar := n - (len(rows) - len(t.Bars)); bar >= 0 {
			parts = append(parts, p.paint(report.Source, strings.Repeat("#", int(math.Ceil(barWidth*t.Bars[bar])))))
		}
		p.line(parts...)
	}
}

func (p *printer) facts(indent string, facts report.Facts) {
	longest := 6
	for _, f := range facts {
		longest = max(longest, len(f.Name))
	}
	for _, f := range facts {
		label := fmt.Sprintf("%s%-*s  ", indent, longest, f.Name)
		style := report.Plain
		if f.Status.Text != "" {
			label += fmt.Sprintf("%-7s  ", f.Status.Text)
		}
		if f.Status.Style != report.Good { // only what needs attention stands out
			style = f.Status.Style
		}
		if f.Source == "" {
			p.wrap(label, style, f.Text)
		} else {
			source := report.Shorten(f.Source, max(20, width-len(label)-len(f.Text)-2))
			p.line(p.paint(report.Faint, label), p.paint(style, f.Text), "  ", p.paint(report.Source, source))
		}
		p.blocks(indent+"  | ", f.Evidence)
	}
}

func (p *printer) measurements(indent string, all report.Measurements) {
	t := report.Table{Align: "lrlrll"}
	for i, m := range all {
		if i == 0 || m.Group != all[i-1].Group {
			t.Rows = append(t.Rows, []report.Cell{{Text: m.Group, Style: report.Strong}})
		}
		row := t.Add("  "+m.Name, m.Old, "->", m.New, m.Verdict, m.Movement)
		row[2].Style, row[4].Style = report.Faint, m.Style
	}
	p.table(indent, t)
}

func (p *printer) card(indent string, c report.Card) {
	lead, inner := "", indent+"  "
	if c.Label != "" {
		lead = p.paint(c.Style, c.Label) + "  "
	} else if c.Number > 0 {
		lead = fmt.Sprintf("%d. ", c.Number)
		inner = indent + strings.Repeat(" ", len(lead))
	}
	title := p.paint(report.Strong, c.Title) + p.paint(report.Plain, c.Remark)
	if c.Function != "" {
		title += "  " + p.paint(report.Plain, c.Function)
	}
	p.line(indent, lead, title, "  ", p.paint(report.Open, c.Tag))
	if c.Source != "" {
		p.line(inner, "  ", p.paint(report.Source, report.Shorten(c.Source, width-len(inner)-2)))
	}
	p.blocks(inner, c.Blocks)
}

func (p *printer) warnings(warnings []string) {
	for _, warning := range warnings {
		first, rest, _ := strings.Cut(warning, "\n")
		p.gap()
		p.wrap("Note: ", report.Open, first)
		p.code("  ", report.Code{Text: rest})
	}
}

func (p *printer) next(step report.Step) {
	if step.Command == "" {
		return
	}
	separator := ": "
	if len(step.Purpose)+len(separator)+len(step.Command) > width {
		separator = ":\n  "
	}
	p.gap()
	p.line(step.Purpose, separator, p.paint(report.Strong, step.Command))
}

// paint returns text, which may be a user's, as harmless text in a style.
func (p *printer) paint(style report.Style, text string) string {
	text = report.Printable(text)
	if !p.Color || colors[style] == "" || text == "" {
		return text
	}
	return "\x1b[" + colors[style] + "m" + text + "\x1b[0m"
}

// line writes parts that are painted already.
func (p *printer) line(parts ...string) {
	p.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// gap separates what follows from what came before.
func (p *printer) gap() {
	if p.Len() > 0 && !bytes.HasSuffix(p.Bytes(), []byte("\n\n")) {
		p.WriteByte('\n')
	}
}

// wrap writes a paragraph after a label, with its later lines aligned.
func (p *printer) wrap(label string, style report.Style, text string) {
	indent := utf8.RuneCountInString(label)
	lead, line := p.paint(report.Faint, label), ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && indent+utf8.RuneCountInString(line+" "+word) > width {
			p.line(lead, p.paint(style, line))
			lead, line = strings.Repeat(" ", indent), ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	p.line(lead, p.paint(style, line))
}
