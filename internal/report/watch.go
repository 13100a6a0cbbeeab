package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// Watch writes the result of "hotline watch".
func Watch(w io.Writer, r *result.Watch, options Options) error {
	p := &page{Options: options}
	for i, line := range Vitals(r.Target, r.Samples) {
		p.line(p.paint([]style{bold, faint, plain}[min(i, 2)], line))
	}
	p.gap()
	p.underLoad(r.Load)
	p.wrap("GC: ", plain, GCSummary(r.GC, r.Duration))
	if r.Memory != nil {
		p.wrap("Memory: ", plain, MemorySummary(*r.Memory))
	}
	holds := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.LiveBytes == 0 })
	if holds < 0 {
		holds = len(r.Findings)
	}
	if p.gap(); holds == 0 {
		p.wrap("", plain, "No line of yours holds much of the live heap.")
	}
	p.someFindings("What holds the live heap:", r.Findings[:holds], 0)
	p.someFindings("What makes garbage, and holds none of it:", r.Findings[holds:], min(holds, cmp.Or(p.Top, holds)))
	p.warnings(r.Header)
	for _, leak := range r.Leaks {
		p.gap()
		p.leak(leak)
	}
	p.gap()
	p.answer(AnswerOf(r), r.Reason)
	if (r.Doubt == result.DoubtTime || r.Doubt == result.DoubtResident) && !r.Exited {
		p.next("To watch for longer", fmt.Sprintf("hotline watch --duration %v %s", max(time.Minute, 4*r.Duration).Round(time.Minute), p.Rerun))
	} else if len(r.Leaks) > 0 && r.Leaks[0].Kind == result.GoroutineLeak {
		p.next("To see all goroutines", "hotline view --profile goroutine")
	} else {
		p.next("To see all of the heap", "hotline view")
	}
	return p.flush(w)
}

func (p *page) someFindings(title string, findings []result.Finding, before int) {
	for i, f := range findings[:min(len(findings), cmp.Or(p.Top, len(findings)))] {
		if p.gap(); i == 0 {
			p.line(p.paint(bold, title))
		}
		p.finding(before+i+1, f, false)
	}
}

// GCSummary puts the collections of a time in words.
func GCSummary(gc result.GCSummary, d time.Duration) string {
	text := fmt.Sprintf("%s in %s", result.Count(int(gc.Count), "collection"), timeText(d))
	if gc.Forced > 0 {
		text += fmt.Sprintf(" (%d forced, as hotline does to weigh the heap)", gc.Forced)
	}
	if text += " took " + percent(gc.CPU); gc.OfAllCores {
		text += " of all cores' time since the start."
	} else {
		text += " of the CPU used."
	}
	return text + fmt.Sprintf(" Pauses were %s in all: p50 %s, p90 %s, p99 %s, max %s. It allocates %s a second; %s is live, and %s is taken from the system.",
		timeText(gc.Pauses.Total), timeText(gc.Pauses.P50), timeText(gc.Pauses.P90), timeText(gc.Pauses.P99), timeText(gc.Pauses.Max),
		bytesText(int64(gc.AllocationRate)), bytesText(gc.Live), bytesText(gc.System))
}

// MemorySummary says where the memory is.
func MemorySummary(m result.Memory) string {
	text := fmt.Sprintf("Go holds %s of heap, %s of stacks, %s for its runtime, and %s that is free but not yet returned.",
		bytesText(m.Heap), bytesText(m.Stacks), bytesText(m.Runtime), bytesText(m.Unreturned))
	if m.OutsideGo > 0 {
		text += fmt.Sprintf(" Another %s is resident outside Go, the binary included.", bytesText(m.OutsideGo))
	}
	return text
}

// Growth says how fast a leak grows.
func Growth(leak result.Leak) string {
	if leak.Kind == result.HeapLeak {
		return fmt.Sprintf("The heap grows by %s a second, to %s so far", bytesText(int64(leak.PerSecond)), bytesText(leak.Now))
	}
	return fmt.Sprintf("Goroutines grow by %s a second, to %s so far", perSecond(leak.PerSecond), result.Grouped(leak.Now))
}

func (p *page) leak(leak result.Leak) {
	at := func(label string, line result.Line) {
		p.line(p.paint(faint, fmt.Sprintf("  %-11s", label)), p.paint(bold, position(line.Position)), "  ", p.paint(plain, line.Function))
		if line.Source != "" {
			p.line(strings.Repeat(" ", 15), p.paint(cyan, shorten(line.Source, width-15)))
		}
	}
	if p.line(p.paint(red, Growth(leak)+":")); leak.Kind == result.HeapLeak {
		at("allocated", leak.Line)
		return
	}
	at("started", leak.Line)
	if at("stuck", *leak.Stuck); leak.State != "" {
		p.line(p.paint(faint, fmt.Sprintf("  %-11s", "in")), p.paint(plain, leak.State))
	}
}

// Vitals returns the lines of a top-like view: each figure now, its range, and its course.
func Vitals(target string, samples []result.Vitals) []string {
	last := samples[len(samples)-1]
	lines := []string{fmt.Sprintf("%s, watched for %v", target, last.At.Round(100*time.Millisecond)), fmt.Sprintf("%-10s %9s %9s %9s", "", "now", "least", "most")}
	row := func(name string, samples []result.Vitals, figure func(result.Vitals) float64, text func(float64) string) {
		var values []float64
		for _, s := range samples {
			values = append(values, figure(s))
		}
		if len(values) > 0 && slices.Max(values) > 0 {
			lines = append(lines, fmt.Sprintf("%-10s %9s %9s %9s  %s", name, text(values[len(values)-1]), text(slices.Min(values)), text(slices.Max(values)), sparkline(values)))
		}
	}
	bytes := func(n float64) string { return bytesText(int64(n)) }
	row("CPU", samples[1:], func(s result.Vitals) float64 { return s.CPU }, func(cores float64) string { return fmt.Sprintf("%.0f%%", 100*cores) })
	row("RSS", samples, func(s result.Vitals) float64 { return float64(s.RSS) }, bytes)
	row("heap", samples, func(s result.Vitals) float64 { return float64(s.Heap) }, bytes)
	row("live heap", samples, func(s result.Vitals) float64 { return float64(s.Live) }, bytes)
	row("goroutines", samples, func(s result.Vitals) float64 { return float64(s.Goroutines) }, func(n float64) string { return result.Grouped(int64(n)) })
	return lines
}

// VitalsLine is Vitals for a log.
func VitalsLine(s result.Vitals) string {
	return fmt.Sprintf("CPU %.0f%%, RSS %s, live heap %s, %s", 100*s.CPU, bytesText(s.RSS), bytesText(s.Live), result.Count(int(s.Goroutines), "goroutine"))
}

// sparkline draws values from zero up, so that a level series looks level.
func sparkline(values []float64) string {
	const columns = 36
	bars, top := []rune("▁▂▃▄▅▆▇█"), slices.Max(values)
	var line []rune
	for part := range slices.Chunk(values, (len(values)+columns-1)/columns) {
		line = append(line, bars[min(int(max(0, slices.Max(part))/top*float64(len(bars))), len(bars)-1)])
	}
	return string(line)
}
