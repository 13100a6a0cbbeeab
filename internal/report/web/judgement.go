package web

import (
	"fmt"
	"math"
	"slices"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

// A plot shows ratios with their intervals, on one logarithmic axis. Places on it are in percent.
type plot struct {
	Rows  []plotRow
	Ticks []tick
	One   float64
}

type plotRow struct {
	Group, Name, Old, New, Verdict, Movement string
	Tone                                     report.Tone
	At, From, Length                         float64
	Beyond                                   string // the end of the axis that it lies past, if any
}

type tick struct {
	At    float64
	Label string
}

// plotOf puts each row under the heading that group gives it.
func plotOf(rows []result.Row, group func(i int) string) block {
	const farthest, nearest = 100, 1.25
	low, high := 1/nearest, nearest
	bounded := func(ratio float64) float64 { return min(max(ratio, 1.0/farthest), farthest) }
	for _, r := range rows {
		if r.Ratio == bounded(r.Ratio) { // one that is off the scale must not squeeze the rest
			low, high = min(low, max(bounded(r.Low), r.Ratio/3)), max(high, min(bounded(r.High), r.Ratio*3))
		}
	}
	at := func(ratio float64) float64 {
		return math.Round(1e4*math.Log(min(max(ratio, low), high)/low)/math.Log(high/low)) / 100
	}
	p := &plot{One: at(1), Ticks: []tick{{at(1), "1"}}}
	for _, ratio := range []float64{0.1, 10, 0.01, 100, 0.5, 2, 0.2, 5, 0.8, 1.25, 0.9, 1.1} {
		const apart = 20
		if ratio >= low && ratio <= high && !slices.ContainsFunc(p.Ticks, func(t tick) bool { return math.Abs(t.At-at(ratio)) < apart }) {
			p.Ticks = append(p.Ticks, tick{at(ratio), fmt.Sprint(ratio)})
		}
	}
	for i, r := range rows {
		row := plotRow{
			Name: r.Measure(), Old: result.Quantity(r.Old, r.Unit), New: result.Quantity(r.New, r.Unit), Verdict: string(r.Verdict), Movement: r.Movement(),
			Tone: report.ToneOf(r.Verdict), At: at(r.Ratio), From: at(r.Low), Length: at(r.High) - at(r.Low),
		}
		if r.Ratio < low {
			row.Beyond = "left"
		} else if r.Ratio > high {
			row.Beyond = "right"
		}
		if r.HigherIsBetter {
			row.Name += " (more is better)"
		}
		if i == 0 || group(i) != group(i-1) {
			row.Group = group(i)
		}
		p.Rows = append(p.Rows, row)
	}
	return block{Plot: p}
}

// rowBlocks puts the benchmarks with a loss first.
func rowBlocks(rows []result.Row) []block {
	if len(rows) == 0 {
		return nil
	}
	keeps := make(map[result.BenchmarkName]int)
	for _, r := range rows {
		if r.Verdict == result.Worse {
			keeps[result.BenchmarkName{Package: r.Package, Benchmark: r.Benchmark}] = -1
		}
	}
	place := func(r result.Row) int { return keeps[result.BenchmarkName{Package: r.Package, Benchmark: r.Benchmark}] }
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b result.Row) int { return place(a) - place(b) })
	name := report.RowNamer(rows)
	return []block{plotOf(rows, func(i int) string { return name(rows[i]) })}
}

// checkBlocks is the checks, and then the changed lines that they ran.
func checkBlocks(checks []result.Check) (blocks []block) {
	if len(checks) > 0 {
		blocks = append(blocks, block{Checks: checks})
	}
	if all := report.Statements(checks); len(all) > 0 {
		ran := slices.DeleteFunc(slices.Clone(all), func(s result.Statement) bool { return !s.Ran })
		blocks = append(blocks, fold(fmt.Sprintf("Which changed lines ran: %d of %d statements", len(ran), len(all)), block{Code: statementCode(all)}))
	}
	return blocks
}

func (p *page) moved(lines []result.MovedLine) {
	if len(lines) > 0 {
		p.section("moved", "Where the cost moved", table(report.MovedTable(lines)))
	}
}

func (p *page) verification(v *result.Verification) {
	p.section("cost", "Cost", rowBlocks(report.Telling(v.Rows))...)
	p.section("checks", "Checks", checkBlocks(v.Checks)...)
	if v.Verdict != result.Verified && v.Verdict != result.Slower && v.Verdict != result.NoGain {
		slices.Reverse(p.Sections) // the checks are the answer
	}
	p.section("change", "The change", block{Code: diffCode(v.Diff)})
	p.moved(v.Moved)
	p.flames()
}

func (p *page) comparison(c *result.Comparison) {
	p.section("cost", "Cost", append(rowBlocks(c.Rows), asides(report.Remarks(c))...)...)
	p.moved(c.Moved)
	p.flames()
}

func (p *page) fix(f *result.Fix) {
	kept := report.Kept(f)
	p.section("gain", "The whole patch, on fresh runs", rowBlocks(report.Telling(f.Rows))...)
	var steps []result.Row
	for _, c := range kept {
		steps = append(steps, report.Leading(slices.DeleteFunc(slices.Clone(c.Rows), func(r result.Row) bool { return r.Verdict != result.Better })))
	}
	var changes []block
	if len(kept) > 1 {
		changes = append(changes, plotOf(steps, func(i int) string {
			return fmt.Sprintf("%d. %s at %s, in %s", i+1, kept[i].Cause, place(kept[i].Position), steps[i].Benchmark)
		}), block{Aside: "Each step is measured against the code with the earlier steps in it, in runs of its own."})
	}
	step, shared := 0, report.ShareChecks(kept)
	for i, change := range f.Changes {
		c := &card{ID: fmt.Sprint("change-", i+1), Label: "dropped", Position: change.Position, Function: change.Function, Tag: string(change.Verdict), Tone: report.ToneOf(change.Verdict)}
		if change.Kept {
			step++
			c.Label = fmt.Sprint(step)
		}
		c.fact("change", report.Sentence(change.Description))
		c.fact("why", report.Sentence(change.Reason))
		c.Blocks = append(c.Blocks, fold("Its diff", block{Code: diffCode(change.Diff)}))
		if len(change.Rows) > 0 {
			c.Blocks = append(c.Blocks, fold("Its measurements", rowBlocks(report.Telling(change.Rows))...))
		}
		if hasRun := slices.ContainsFunc(change.Checks, func(c result.Check) bool { return c.Name != result.CheckBuild && c.Status != result.Skipped }); change.Verdict == result.Differs || change.Verdict == result.Broken {
			c.Blocks = append(checkBlocks(change.Checks), c.Blocks...)
		} else if hasRun && !(change.Kept && shared) {
			c.Blocks = append(c.Blocks, fold("Its checks", checkBlocks(change.Checks)...))
		}
		changes = append(changes, block{Card: c})
	}
	p.section("changes", "Step by step", changes...)
	if shared {
		p.section("checks", "Checks", checkBlocks(kept[0].Checks)...)
	}
	if f.Patch != "" {
		p.section("patch", "The patch", block{Code: diffCode(f.Patch)})
	}
	if len(f.Settings) > 0 {
		p.section("settings", "Settings", block{Text: "Each is measured on top of any patch, and is not part of it."}, table(report.SettingsTable(f.Settings)))
	}
	p.diagnosis(&f.Diagnosis, f)
}
