package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

var (
	verdictStyles = map[result.Verdict]style{
		result.Broken: red, result.Differs: red, result.Slower: red,
		result.Unverified: yellow, result.NoGain: yellow, result.Verified: green,
	}
	statusStyles = map[result.Status]style{result.Passed: plain, result.Failed: red, result.Skipped: yellow}
	rowStyles    = map[result.RowVerdict]style{result.Better: green, result.Worse: red, result.Unsure: yellow}
)

func (p *page) checks(indent string, checks []result.Check) {
	names := 0
	for _, c := range checks {
		names = max(names, len(c.Name))
	}
	for _, c := range checks {
		p.wrap(fmt.Sprintf("%s%-*s  %-7s  ", indent, names, c.Name, c.Status), statusStyles[c.Status], c.Detail)
		p.block(indent+"  | ", plain, c.Output)
		p.differences(indent+"  | ", c.Differences)
		if found := c.Counterexample; found != nil {
			const longest = 300
			for line := range strings.Lines(found.Input) {
				p.block(indent+"  | ", cyan, shorten(line, longest))
			}
			p.line(indent, "  | ", p.paint(faint, "old: "), p.paint(plain, shorten(found.Old, longest)))
			p.line(indent, "  | ", p.paint(faint, "new: "), p.paint(plain, shorten(found.New, longest)))
		}
	}
}

// rows writes a table for each benchmark.
func (p *page) rows(indent string, rows []result.Row) {
	var table [][]cell
	name := RowNamer(rows)
	for i, r := range rows {
		if i == 0 || r.Benchmark != rows[i-1].Benchmark || r.Package != rows[i-1].Package {
			table = append(table, []cell{{name(r), bold}})
		}
		table = append(table, []cell{
			{text: "  " + r.Measure()}, {text: result.Quantity(r.Old, r.Unit)}, {"->", faint}, {text: result.Quantity(r.New, r.Unit)},
			{string(r.Verdict), rowStyles[r.Verdict]}, {text: r.Movement()},
		})
	}
	p.table(indent, "lrlrll", table)
}

func (p *page) differences(indent string, differences []result.Difference) {
	const shown = 5
	for _, d := range differences[:min(len(differences), shown)] {
		p.line(indent, p.paint(bold, d.Field), p.paint(plain, Where(d)))
		p.line(indent, p.paint(faint, "  old: "), p.paint(plain, strings.ReplaceAll(d.Example.Old, "\n", `\n`)))
		p.line(indent, p.paint(faint, "  new: "), p.paint(plain, strings.ReplaceAll(d.Example.New, "\n", `\n`)))
	}
}

// ignoreHint says how to allow the differences that checks have found, if they are few.
func (p *page) ignoreHint(indent string, checks []result.Check) {
	const few = 4
	var flags []string
	for _, check := range checks {
		for _, d := range check.Differences {
			flags = append(flags, "--ignore "+Quote(d.Field))
		}
	}
	if len(flags) > 0 && len(flags) <= few {
		p.gap()
		p.wrap(indent, plain, "If that difference is welcome, run again with "+strings.Join(flags, " ")+".")
	}
}

// RowNamer returns what names a row: its benchmark, with its package if the rows are of several.
func RowNamer(rows []result.Row) func(result.Row) string {
	if slices.ContainsFunc(rows, func(r result.Row) bool { return r.Package != rows[0].Package }) {
		return func(r result.Row) string { return r.Benchmark + " in " + r.Package }
	}
	return func(r result.Row) string { return r.Benchmark }
}

// Where says, after the name of a field, in which responses it differs.
func Where(d result.Difference) string {
	switch {
	case d.Route != "":
		return fmt.Sprintf(", in %s to %s", result.Count(d.Count, "response"), d.Route)
	case d.Example.Request != "":
		return fmt.Sprintf(", in %s, such as to %s", result.Count(d.Count, "response"), d.Example.Request)
	}
	return ""
}
