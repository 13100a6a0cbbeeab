package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
)

var rowStyles = map[result.RowVerdict]Style{result.Better: Good, result.Worse: Bad, result.Same: Neutral, result.Unsure: Open}

// measurements groups rows by benchmark. A page and a comment, which may be cut short, have those with a loss first.
func (l *layout) measurements(rows []result.Row) Block {
	hasLoss := make(map[result.BenchmarkName]bool)
	spansPackages := false
	for _, r := range rows {
		hasLoss[r.Name()] = hasLoss[r.Name()] || r.Verdict == result.Worse
		spansPackages = spansPackages || r.Package != rows[0].Package
	}
	var losses, rest Measurements
	for _, r := range rows {
		name := r.Benchmark
		if spansPackages {
			name += " in " + r.Package
		}
		if hasLoss[r.Name()] && l.form != Text {
			losses = append(losses, l.measurement(name, r))
		} else {
			rest = append(rest, l.measurement(name, r))
		}
	}
	return when(len(rows) > 0, append(losses, rest...))
}

func (l *layout) measurement(group string, r result.Row) Measurement {
	m := Measurement{
		Group: group, Name: r.Measure(), Old: result.Quantity(r.Old, r.Unit), New: result.Quantity(r.New, r.Unit),
		Verdict: string(r.Verdict), Style: rowStyles[r.Verdict], Movement: r.Movement(), Ratio: r.Ratio, Low: r.Low, High: r.High,
	}
	if r.HigherIsBetter && l.form == Page {
		m.Name += " (more is better)"
	}
	return m
}

// withoutRepeats leaves out the rows of CPU that only repeat those of time.
func withoutRepeats(rows []result.Row) []result.Row {
	return filter(rows, func(r result.Row) bool { return r.Unit != result.UnitCPU || r.Verdict == result.Worse || r.PerRequest })
}

func withVerdict(rows []result.Row, verdict result.RowVerdict) []result.Row {
	return filter(rows, func(r result.Row) bool { return r.Verdict == verdict })
}

// leadingRow returns the row that matters most: the largest loss or else the largest gain. Time counts for more than memory.
func leadingRow(rows []result.Row) (leading result.Row) {
	if len(rows) == 0 {
		return leading
	}
	return slices.MaxFunc(rows, func(a, b result.Row) int { return cmp.Compare(weight(a), weight(b)) })
}

func weight(r result.Row) float64 {
	const far, timeFactor = 10, 4
	distance := min(math.Abs(math.Log(r.Ratio)), far)
	isTime := r.Unit == result.UnitTime && !r.PerRequest || r.Unit == result.UnitCPU && r.PerRequest
	switch {
	case isTime && r.Verdict == result.Better:
		distance += far
	case isTime:
		distance *= timeFactor
	}
	return distance + map[result.RowVerdict]float64{result.Worse: 3000, result.Better: 2000, result.Unsure: 1000}[r.Verdict]
}

// movedLines has a table for each benchmark and unit, of the lines whose cost changed.
func (l *layout) movedLines(lines []result.MovedLine) (blocks Group) {
	var t Table
	for i, m := range lines {
		if i == 0 || lines[i-1].BenchmarkName != m.BenchmarkName || lines[i-1].Unit != m.Unit {
			t = Table{Align: "llrrl", Head: []string{"line", "function", "old", "new", ""}, Links: map[int]*Link{}}
			title := fmt.Sprintf("Where the %s of %s changed, according to the profiles:", result.Row{Unit: m.Unit}.Measure(), cmp.Or(m.Benchmark, "a request"))
			blocks = append(blocks, Heading(title), nil)
		}
		note := ""
		if m.Removed {
			note = "(in the old code)"
		} else if m.Edited {
			note = "(edited)"
		}
		measure := map[string]hotspot.Measure{result.UnitBytes: hotspot.MeasureBytes, result.UnitAllocs: hotspot.MeasureAllocs}[m.Unit]
		t.Links[len(t.Rows)] = &Link{Position: m.Position, IsNew: !m.Removed, Workload: m.Benchmark, Measure: cmp.Or(measure, hotspot.MeasureCPU)}
		t.Add(position(m.Position), m.Function, result.Quantity(m.Old, m.Unit), result.Quantity(m.New, m.Unit), note)
		if m.Source != "" {
			t.Rows = append(t.Rows, []Cell{{"  " + Shorten(m.Source, l.room(76)), Source}})
		}
		blocks[len(blocks)-1] = t
	}
	const twoCosts = "A row has the line's own cost, with the libraries that it calls and the garbage collection that it causes. " +
		"Edited lines that stand together share a row. The source under the profiles may show another cost for the line: " +
		"that includes your functions that it calls, and leaves out background collection."
	return append(blocks, when(len(lines) > 0, l.only(Page, aside(twoCosts)))...)
}

// sides says which versions were compared, if one was a commit.
func sides(base string) string {
	if base == "" {
		return ""
	}
	return "Old is commit " + shortCommit(base) + ", and new is the working tree."
}
