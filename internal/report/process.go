package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
)

// ProgramCost says what one run, or one request, costs.
func ProgramCost(b result.Benchmark) string {
	each, took := "run", "takes "+result.Quantity(b.NsPerOp, result.UnitTime)
	if b.Kind == result.KindService {
		each, took = "request", took+" of CPU"
	}
	text := fmt.Sprintf("A %s %s, and allocates %s in %s objects.", each, took, bytesText(int64(b.BytesPerOp)), result.Quantity(b.AllocsPerOp, result.UnitAllocs))
	if b.PeakMemory > 0 {
		text += fmt.Sprintf(" Memory peaks at %s, with the profilers'.", bytesText(b.PeakMemory))
	}
	return text + fmt.Sprintf(" Your lines owe %s of the CPU.", percent(b.Own.CPU))
}

func (p *page) underLoad(l *result.Load) {
	if l != nil && l.Requests > 0 {
		p.wrap("Load: ", plain, fmt.Sprintf("%s requests at %s a second, of which %s succeeded; latency p50 %s, p99 %s.",
			result.Grouped(l.Requests), perSecond(l.Rate), share(l.Succeeded, l.Requests), result.Latency(l.Latencies.P50), result.Latency(l.Latencies.P99)))
	}
}

// traces writes each trace in words. Of benchmarks, it writes only those that led to a finding.
func (p *page) traces(d *result.Diagnosis) {
	for _, t := range d.Traces {
		isBenchmark := slices.ContainsFunc(d.Benchmarks, func(b result.Benchmark) bool { return b.Name == t.Workload && b.Kind == result.KindBenchmark })
		if !isBenchmark || p.Top == 0 || slices.ContainsFunc(d.Findings, func(f result.Finding) bool { return f.Benchmark == t.Workload && f.Cause == "tiny-goroutines" }) {
			p.gap()
			p.trace(t)
		}
	}
}

func (p *page) trace(t result.Trace) {
	p.wrap("", bold, fmt.Sprintf("A trace of %s, %s long:", t.Workload, timeText(t.Duration)))
	for _, row := range TraceTable(t).Rows {
		p.wrap(fmt.Sprintf("  %-12s", row[0]), plain, row[1])
	}
}

// TraceTable puts a trace in words.
func TraceTable(t result.Trace) Table {
	const shown = 5
	table := Table{Align: "ll"}
	field := func(name, text string) { table.Rows = append(table.Rows, []string{name, text}) }
	cores := fmt.Sprintf("%.2f of %d were running goroutines, on average.", t.Busy(), len(t.Cores))
	if len(t.Cores) > 1 {
		cores += fmt.Sprintf(" The busiest was at %s, the idlest at %s.", percent(slices.Max(t.Cores)), percent(slices.Min(t.Cores)))
	}
	field("cores", cores)
	if gc := t.GC; gc.Count == 0 {
		field("GC", "There was no collection.")
	} else {
		field("GC", fmt.Sprintf("%s, or %s a second, took %s of the running time, and assists %s. Pauses were %s at the median and %s at most, %s in all.",
			result.Count(int(gc.Count), "collection"), perSecond(gc.PerSecond), percent(gc.CPU), percent(gc.Assists), timeText(gc.Pauses.P50), timeText(gc.Pauses.Max), timeText(gc.Pauses.Total)))
	}
	if t.GC.Peak > 0 {
		field("heap", fmt.Sprintf("A sawtooth: it rises from %s to %s, and is collected again.", bytesText(t.GC.Trough), bytesText(t.GC.Peak)))
	}
	delay := t.SchedulingDelay
	field("scheduling", fmt.Sprintf("A goroutine that is ready waits %s for a core at the median, %s at p99 and %s at most.", timeText(delay.P50), timeText(delay.P99), timeText(delay.Max)))
	label := "goroutines"
	for _, g := range t.GoStatements[:min(len(t.GoStatements), shown)] {
		text := g.Function
		if g.Own {
			text = position(g.Position)
		}
		if text += " started " + result.Grouped(g.Started); g.Ended > 0 {
			text += fmt.Sprintf(", which ran for %s at the median", timeText(g.Median))
		}
		if g.Ended == 0 {
			text += ", which did not end within it"
		}
		field(label, text+".")
		label = ""
	}
	return table
}

// InstanceTable returns the figures of a fleet's instances.
func InstanceTable(instances []result.Instance) Table {
	return tableOf("lrrrr", true, instanceRows(instances, 500))
}

// instanceRows has those that are unlike the rest first, and then the busiest.
func instanceRows(instances []result.Instance, most int) [][]cell {
	up := slices.DeleteFunc(slices.Clone(instances), func(in result.Instance) bool { return in.Error != "" })
	slices.SortStableFunc(up, func(a, b result.Instance) int {
		return cmp.Or(min(len(b.Unlike), 1)-min(len(a.Unlike), 1), cmp.Compare(*cmp.Or(b.CPU, new(0.0)), *cmp.Or(a.CPU, new(0.0))))
	})
	figure := func(n *float64, scale float64, text func(int64) string) cell {
		if n == nil {
			return cell{text: "-"}
		}
		return cell{text: text(int64(math.Round(*n * scale)))}
	}
	percentage := func(n int64) string { return fmt.Sprint(n, "%") }
	rows := [][]cell{heading("instance", "CPU", "bytes/s", "live heap", "goroutines")}
	for _, in := range up[:min(len(up), most)] {
		name := cell{text: shorten(strings.TrimPrefix(in.URL, "http://"), 36)}
		if in.Unlike != "" {
			name = cell{name.text + " (!)", yellow}
		}
		rows = append(rows, []cell{name, figure(in.CPU, 100, percentage), figure(in.BytesPerSecond, 1, bytesText), figure(in.LiveHeap, 1, bytesText), figure(in.Goroutines, 1, result.Grouped)})
	}
	if len(up) > most {
		rows = append(rows, heading(fmt.Sprintf("and %d more", len(up)-most)))
	}
	return rows
}
