package report

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// Comparison writes the result of "hotline compare".
func Comparison(w io.Writer, c *result.Comparison, options Options) error {
	p := &page{Options: options}
	p.rows("", c.Rows)
	p.movedLines(c.Moved)
	p.names("Added: ", c.Added, "")
	p.names("Removed: ", c.Removed, "")
	p.names("Changed: ", c.Changed, " The benchmark's own code differs, so the two sides may not do the same work.")
	p.leftOut(c.LeftOut)
	p.warnings(c.Header)
	p.gap()
	var counts []string
	for _, verdict := range []result.RowVerdict{result.Better, result.Worse, result.Same, result.Unsure} {
		if n := len(slices.DeleteFunc(slices.Clone(c.Rows), func(r result.Row) bool { return r.Verdict != verdict })); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, verdict))
		}
	}
	p.line(p.paint(bold, "Rows: "+strings.Join(counts, ", ")+"."))
	if c.Gate != nil {
		p.gate(c.Gate, c.Paired)
	}
	return p.flush(w)
}

func (p *page) gate(g *result.Gate, paired bool) {
	limit := fmt.Sprintf("%.6g%%", 100*g.FailOver)
	switch g.Status {
	case result.GatePassed:
		p.wrap("", green, "Passed: nothing is worse by more than "+limit+".")
	case result.GateFailed:
		p.wrap("", red, "Failed: worse by more than "+limit+": "+g.Rows[0].Sentence()+".")
	default:
		if len(g.Rows) == 0 {
			p.wrap("", yellow, "Cannot tell: a benchmark failed.")
			return
		}
		advice := " More runs may settle it."
		if paired {
			advice = " A longer --time may settle it."
		}
		p.wrap("", yellow, "Cannot tell: a loss of more than "+limit+" is possible: "+g.Rows[0].Sentence()+"."+advice)
	}
}

func (p *page) names(label string, names []result.BenchmarkName, note string) {
	var words []string
	for _, name := range names {
		words = append(words, strings.TrimPrefix(path.Base(name.Package)+"."+name.Benchmark, ".."))
	}
	if len(words) > 0 {
		p.gap()
		p.wrap(label, yellow, strings.Join(words, ", ")+"."+note)
	}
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
