// Package report writes results for people to read.
package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// Options say how a text report looks.
type Options struct {
	Terminal bool
	Color    bool
	Top      int // how many findings to show; 0 for all
	// Rerun is the targets and flags, as a shell reads them, that select the
	// same workload in the command that the report suggests next.
	Rerun   string
	Patch   string // the file that verify was given
	SavedAs string // the file that fix saved its patch in
	Dir     string // the working directory, with links resolved
	// TriedUpgrades means that --deps need not be suggested.
	TriedUpgrades bool
}

// Text writes the result of any command.
func Text(w io.Writer, r result.Report, o Options) error {
	switch r := r.(type) {
	case *result.Diagnosis:
		return Diagnosis(w, r, o)
	case *result.Fix:
		return Fix(w, r, o.SavedAs, o)
	case *result.Verification:
		return Verification(w, r, o)
	case *result.Comparison:
		return Comparison(w, r, o)
	case *result.Load:
		return Load(w, r, o)
	case *result.Watch:
		return Watch(w, r, o)
	case *result.Mirror:
		return Mirror(w, r, o)
	}
	return fmt.Errorf("%T has no layout", r)
}

const width = 80

type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// A page is a text report that is being written.
type page struct {
	Options
	bytes.Buffer
}

func (p *page) flush(w io.Writer) error {
	_, err := w.Write(p.Bytes())
	return err
}

// paint returns the user's text as harmless text in a style.
func (p *page) paint(s style, text string) string {
	if text = Printable(text); !p.Color || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Printable replaces what a terminal would take for a command. Tabs and
// newlines stay.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return utf8.RuneError
		}
		return r
	}, text)
}

// line writes parts that are painted already.
func (p *page) line(parts ...string) {
	p.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// gap separates what follows from what came before.
func (p *page) gap() {
	if p.Len() > 0 && !bytes.HasSuffix(p.Bytes(), []byte("\n\n")) {
		p.WriteByte('\n')
	}
}

// wrap writes a paragraph after a label, with its later lines aligned.
func (p *page) wrap(label string, s style, text string) {
	indent := utf8.RuneCountInString(label)
	lead, line := p.paint(faint, label), ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && indent+utf8.RuneCountInString(line+" "+word) > width {
			p.line(lead, p.paint(s, line))
			lead, line = strings.Repeat(" ", indent), ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	p.line(lead, p.paint(s, line))
}

// block writes text line for line.
func (p *page) block(indent string, s style, text string) {
	for line := range strings.Lines(text) {
		p.line(indent, p.paint(s, strings.TrimRight(line, "\r\n")))
	}
}

// A cell is an entry of a table.
type cell struct {
	text  string
	style style
}

// table writes rows in columns. In align, "r" puts a column to the right.
func (p *page) table(indent, align string, rows [][]cell) {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, c := range row {
			if len(row) > 1 {
				widths[i] = max(widths[i], utf8.RuneCountInString(c.text))
			}
		}
	}
	for _, row := range rows {
		parts := []string{indent}
		for i, c := range row {
			padding := strings.Repeat(" ", max(0, widths[i]-utf8.RuneCountInString(c.text)))
			if align[i] == 'r' {
				parts = append(parts, padding, p.paint(c.style, c.text), "  ")
			} else {
				parts = append(parts, p.paint(c.style, c.text), padding, "  ")
			}
		}
		p.line(parts...)
	}
}

func (p *page) warnings(h result.Header) {
	for _, warning := range h.Warnings {
		p.gap()
		first, rest, _ := strings.Cut(warning, "\n")
		p.wrap("Note: ", yellow, first)
		p.block("  ", plain, rest)
	}
}

// remarks writes sentences that each start with a label.
func (p *page) remarks(sentences []string) {
	for _, sentence := range sentences {
		label, text, _ := strings.Cut(sentence, ": ")
		p.gap()
		p.wrap(label+": ", yellow, text)
	}
}

func (p *page) next(purpose, command string) {
	p.gap()
	if strings.Contains(command, traffic.Mask) {
		purpose += ", with the credentials put back"
	}
	if command = strings.TrimSpace(command); len(purpose)+len(command)+2 > width {
		p.line(purpose, ":")
		p.line("  ", p.paint(bold, command))
		return
	}
	p.line(purpose, ": ", p.paint(bold, command))
}

func position(at result.Position) string { return fmt.Sprintf("%s:%d", at.File, at.Line) }

func percent(share float64) string {
	switch {
	case share > 0 && share < 0.005:
		return "<1%"
	case share > 0.99 && share < 1-1e-6:
		return "99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// shorten cuts text to a number of characters.
func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// Quote returns an argument as a POSIX shell reads it.
func Quote(arg string) string {
	if arg != "" && strings.Trim(arg, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=,:@+%") == "" {
		return arg
	}
	return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
}

func bytesText(n int64) string { return result.Quantity(float64(n), result.UnitBytes) }

func timeText(d time.Duration) string { return result.Quantity(float64(d), result.UnitTime) }
