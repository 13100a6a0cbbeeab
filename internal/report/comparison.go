package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// Comparison writes the result of "hotline compare".
func Comparison(w io.Writer, c *result.Comparison, options Options) error {
	p := &page{Options: options}
	p.rows("", c.Rows)
	p.movedLines(c.Moved)
	p.remarks(Remarks(c))
	p.warnings(c.Header)
	p.gap()
	p.line(p.paint(bold, tally(c.Rows)))
	if c.Gate != nil {
		a := gateAnswer(c.Gate)
		p.answer(a, a.Sentence)
	} else if leading := Leading(c.Rows); leading.Verdict == result.Better || leading.Verdict == result.Worse {
		p.wrap("Most of note: ", rowStyles[leading.Verdict], leading.Sentence()+".")
	}
	if leading := Leading(c.Rows); leading.Verdict == result.Worse && len(c.Moved) > 0 {
		p.next("To see the new code's profile", "hotline view")
	} else if leading.Verdict == result.Better && c.Paired {
		p.next("To check its behaviour too", "hotline verify --base "+c.Base[:min(len(c.Base), 12)]+" "+p.Rerun)
	} else if !c.Paired {
		p.next("For paired runs, which drift cannot fool", "hotline compare PACKAGES --base REF")
	} else {
		p.next("To see where the time goes", "hotline diagnose "+p.Rerun)
	}
	return p.flush(w)
}

func (p *page) movedLines(lines []result.MovedLine) {
	for i, m := range lines {
		if i == 0 || m.BenchmarkName != lines[i-1].BenchmarkName || m.Unit != lines[i-1].Unit {
			p.gap()
			p.line(p.paint(bold, fmt.Sprintf("Where the %s of %s moved, by its profiles:", result.Row{Unit: m.Unit}.Measure(), cmp.Or(m.Benchmark, "a request"))))
		}
		note := ""
		if m.Removed {
			note = "  (in the old code)"
		} else if m.Edited {
			note = "  (edited)"
		}
		p.line("  ", p.paint(plain, fmt.Sprintf("%s  %s  %s -> %s", position(m.Position), m.Function, result.Quantity(m.Old, m.Unit), result.Quantity(m.New, m.Unit))), p.paint(faint, note))
		p.block("    ", cyan, shorten(m.Source, width-4))
	}
}

// MovedTable returns the lines whose cost moved.
func MovedTable(lines []result.MovedLine) Table {
	t := Table{Align: "lllrr", Head: []string{"line", "function", "measure", "old", "new"}}
	for _, m := range lines {
		at := position(m.Position)
		if m.Removed {
			at += " (old code)"
		}
		t.Rows = append(t.Rows, []string{at, m.Function, result.Row{Unit: m.Unit}.Measure() + " of " + cmp.Or(m.Benchmark, "a request"), result.Quantity(m.Old, m.Unit), result.Quantity(m.New, m.Unit)})
	}
	return t
}

// Remarks returns what a comparison has left out or cannot vouch for.
func Remarks(c *result.Comparison) (sentences []string) {
	const mostGaps = 10
	for _, group := range []struct {
		label string
		names []result.BenchmarkName
	}{{"Added: ", c.Added}, {"Removed: ", c.Removed}, {"Changed: ", c.Changed}} {
		var words []string
		for _, name := range group.names {
			words = append(words, name.Short())
		}
		if len(words) > 0 {
			sentences = append(sentences, group.label+strings.Join(words, ", ")+".")
		}
	}
	for _, gap := range c.Gaps[:min(len(c.Gaps), mostGaps)] {
		sentences = append(sentences, "Gap: "+gap.Sentence()+".")
	}
	if more := len(c.Gaps) - mostGaps; more > 0 {
		sentences = append(sentences, "--json lists "+result.Count(more, "more gap")+".")
	}
	return append(sentences, LeftOut(c.LeftOut)...)
}
