package report

import (
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/result"
)

// traces describes each. Of a benchmark's traces, a short text has only those that led to a finding.
func (l *layout) traces(d *result.Diagnosis) (blocks Group) {
	const most = 30
	for i, t := range d.Traces {
		isBenchmark := slices.ContainsFunc(d.Benchmarks, func(b result.Benchmark) bool { return b.Name == t.Workload && b.Kind == result.KindBenchmark })
		hasFinding := slices.ContainsFunc(d.Findings, func(f result.Finding) bool { return f.Benchmark == t.Workload && f.Cause == "tiny-goroutines" })
		if isBenchmark && !hasFinding && l.Top > 0 || l.form == Page && i >= most {
			continue
		}
		cores := Table{Align: "lr", Bars: t.Cores}
		for core, busy := range t.Cores {
			cores.Add(fmt.Sprint("core ", core), coresText(busy))
		}
		title := fmt.Sprintf("A trace of %s, %s long", t.Workload, timeText(t.Duration))
		parts := group(traceFacts(t), l.only(Page, heapCharts(t), Heading("How busy each core was"), cores))
		if l.form == Page && len(d.Traces) > 1 {
			blocks = append(blocks, Fold{title, parts})
		} else {
			blocks = append(blocks, Heading(title+":"), parts)
		}
	}
	return blocks
}

func traceFacts(t result.Trace) (facts Facts) {
	cores := fmt.Sprintf("%.2f of %d were running goroutines, on average.", t.Busy(), len(t.Cores))
	if len(t.Cores) > 1 {
		cores += fmt.Sprintf(" The busiest was at %s, the idlest at %s.", percent(slices.Max(t.Cores)), percent(slices.Min(t.Cores)))
	}
	facts.add("cores", cores)
	if gc := t.GC; gc.Count == 0 {
		facts.add("GC", "There was no collection.")
	} else {
		facts.add("GC", fmt.Sprintf("%s, or %s a second, took %s of the running time, and assists %s. Pauses were %s at the median and %s at most, %s in all.",
			result.Count(int(gc.Count), "collection"), perSecond(gc.PerSecond), percent(gc.CPU), percent(gc.Assists), timeText(gc.Pauses.P50), timeText(gc.Pauses.Max), timeText(gc.Pauses.Total)))
	}
	if t.GC.Peak > 0 {
		facts.add("heap", fmt.Sprintf("A sawtooth: it rises from %s to %s, and is collected again.", bytesText(t.GC.Trough), bytesText(t.GC.Peak)))
	}
	delay := t.SchedulingDelay
	facts.add("scheduling", fmt.Sprintf("A goroutine that is ready waits %s for a core at the median, %s at p99 and %s at most.", timeText(delay.P50), timeText(delay.P99), timeText(delay.Max)))
	label := "goroutines"
	for _, g := range first(t.GoStatements, 5) {
		text := g.Function
		if g.Own {
			text = position(g.Position)
		}
		text += " started " + result.Grouped(g.Started)
		if g.Ended > 0 {
			text += fmt.Sprintf(", which ran for %s at the median", timeText(g.Median))
		} else {
			text += ", which did not end during the trace"
		}
		facts.add(label, text+".")
		label = ""
	}
	return facts
}

func heapCharts(t result.Trace) Block {
	heap, collections := Series{Name: "heap"}, Series{Name: "collections"}
	for i, point := range t.Heap { // it rises, and drops at a collection
		from, to := point.Low, point.High
		if i > 0 && point.Low < t.Heap[i-1].High*9/10 {
			from, to = to, from
		}
		heap.add(point.At, float64(from))
		heap.add(point.At, float64(to))
		collections.add(point.At, float64(point.Collections))
	}
	var closeUp Series
	const manyCollections = 40 // their teeth merge into a band
	if t.GC.Count > manyCollections {
		points := slices.Concat(heap.Parts...)
		closeUp = Series{Name: "heap", Parts: [][][2]float64{first(points, max(60, len(points)*12/int(t.GC.Count)))}}
	}
	return charts(overTime("Heap over time", inBytes, heap), overTime("Collections so far", number, collections), overTime("Heap, close up", inBytes, closeUp))
}
