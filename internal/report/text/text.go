// Package text renders a report.Document for a terminal or a log, and a load as ApacheBench prints it.
package text

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/report"
)

// Options say what the output can show.
type Options struct{ Terminal, Color bool }

const (
	width = 80
	// longestValue bounds a line of a counterexample or of a difference.
	longestValue = 300
)

var colors = map[report.Style]string{
	report.Strong: "1", report.Faint: "2", report.Bad: "31", report.Good: "32", report.Open: "33", report.Source: "36",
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
		case report.Facts, report.Measurements, report.Checks:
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
	case report.Checks:
		p.checks(indent, b)
	case report.Card:
		p.card(indent, b)
	}
}

func (p *printer) code(indent string, c report.Code) {
	if c.Language == report.Diff {
		p.diff(c.Text)
		return
	}
	style := report.Plain
	if c.Language == report.Go {
		style = report.Source
	}
	for line := range strings.Lines(c.Text) {
		line = strings.TrimRight(line, "\r\n")
		if c.Indented {
			line = "    " + line
		} else if c.Language == report.Go && indent != "" { // it is evidence, and not to be pasted
			line = report.Shorten(line, longestValue)
		}
		p.line(indent, p.paint(style, line))
	}
}

// diff writes a patch byte for byte, unless it is for a terminal.
func (p *printer) diff(patch string) {
	if !p.Terminal {
		p.WriteString(patch)
		return
	}
	styles := map[byte]report.Style{'+': report.Good, '-': report.Bad, '@': report.Source, 'd': report.Strong}
	for line := range strings.Lines(patch) {
		style := styles[line[0]]
		if strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ") {
			style = report.Strong
		}
		p.WriteString(p.paint(style, strings.TrimRight(line, "\r\n")) + "\n")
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
	for _, row := range rows {
		parts := []string{indent}
		for i, c := range row {
			padding := strings.Repeat(" ", max(0, widths[i]-utf8.RuneCountInString(c.Text)))
			if t.Align[i] == 'r' {
				parts = append(parts, padding, p.paint(c.Style, c.Text), "  ")
			} else {
				parts = append(parts, p.paint(c.Style, c.Text), padding, "  ")
			}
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
		if f.Source == "" {
			p.wrap(label, report.Plain, f.Text)
			continue
		}
		source := report.Shorten(f.Source, max(20, width-len(label)-len(f.Text)-2))
		p.line(p.paint(report.Faint, label), p.paint(report.Plain, f.Text), "  ", p.paint(report.Source, source))
	}
}

func (p *printer) measurements(indent string, all report.Measurements) {
	t := report.Table{Align: "lrlrll"}
	for i, m := range all {
		if i == 0 || m.Group != all[i-1].Group {
			t.Rows = append(t.Rows, []report.Cell{{Text: m.Group, Style: report.Strong}})
		}
		t.Rows = append(t.Rows, []report.Cell{
			{Text: "  " + m.Name}, {Text: m.Old}, {Text: "->", Style: report.Faint}, {Text: m.New}, {Text: m.Verdict, Style: m.Style}, {Text: m.Movement},
		})
	}
	p.table(indent, t)
}

func (p *printer) checks(indent string, checks report.Checks) {
	longest := 0
	for _, c := range checks {
		longest = max(longest, len(c.Name))
	}
	for _, c := range checks {
		if c.Style == report.Good { // only what needs attention stands out
			c.Style = report.Plain
		}
		p.wrap(fmt.Sprintf("%s%-*s  %-7s  ", indent, longest, c.Name, c.Status), c.Style, c.Detail)
		p.blocks(indent+"  | ", c.Blocks)
	}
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
