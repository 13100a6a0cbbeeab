package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

var leakAnswers = map[result.LeakVerdict]Answer{
	result.Leaks:      {Style: Bad, Title: "It leaks"},
	result.NoLeak:     {Style: Good, Title: "No leak"},
	result.CannotTell: {Style: Open, Title: "Cannot tell"},
}

func (l *layout) watch(w *result.Watch) {
	if w.Memory != nil {
		l.summarize(Paragraph{Label: "Memory", Text: memorySummary(*w.Memory)})
	}
	l.conclude(leakAnswers[w.Verdict], w.Reason)
	l.section("leaks", "Leaks", l.leaks(w))
	usage := Group{Paragraph{Label: "GC", Text: gcSummary(w.GC, w.Duration)}}
	l.section("vitals", "Over time", l.only(Page, vitalCharts(w.Samples), usage))

	cards := l.findings(w.Findings, nil, false)
	holders := len(filter(w.Findings, func(f result.Finding) bool { return f.LiveBytes > 0 })) // they come first
	l.section("findings", "Findings",
		when(holders == 0, prose("No line of yours holds much of the live heap.")),
		when(holders > 0, Heading("What holds the live heap:"), l.ranked(cards[:holders], "smaller finding")),
		when(holders < len(cards), Heading("What makes garbage but holds no memory:"), l.ranked(cards[holders:], "smaller finding")))
	l.profiles(nil)
	table := Vitals(w.Target, w.Samples)
	l.section("workload", "Workload", l.only(Text, Heading(table[0]), Code{Text: strings.Join(table[1:], "\n")}), l.underLoad(w.Load), l.only(Text, usage))

	switch {
	case w.CanPause:
		l.next("To find what holds the leak, which stops the process for a moment", l.rerun("watch", "--pause"))
	case (w.Doubt == result.DoubtTime || w.Doubt == result.DoubtResident) && !w.Exited:
		l.next("To watch for longer", l.rerun("watch", "--duration "+longer(w.Duration, time.Minute)))
	case len(w.Leaks) > 0 && w.Leaks[0].Kind == result.GoroutineLeak:
		l.next("To see all goroutines", "hotline view --profile goroutine")
	default:
		l.next("To see all of the heap", "hotline view")
	}
}

func gcSummary(gc result.GCSummary, d time.Duration) string {
	text := fmt.Sprintf("%s in %s", result.Count(int(gc.Count), "collection"), timeText(d))
	if gc.Forced > 0 {
		text += fmt.Sprintf(" (%d forced, which hotline does to measure the live heap)", gc.Forced)
	}
	text += " took " + percent(gc.CPU)
	if gc.OfAllCores {
		text += " of all cores' time since the start."
	} else {
		text += " of the CPU used."
	}
	return text + fmt.Sprintf(" Pauses were %s in all: p50 %s, p90 %s, p99 %s, max %s. It allocates %s a second; %s is live, and %s is taken from the system.",
		timeText(gc.Pauses.Total), timeText(gc.Pauses.P50), timeText(gc.Pauses.P90), timeText(gc.Pauses.P99), timeText(gc.Pauses.Max),
		bytesText(gc.AllocationRate), bytesText(gc.Live), bytesText(gc.System))
}

func memorySummary(m result.Memory) string {
	parts := fmt.Sprintf("%s is live heap, %s is garbage or free but not yet returned, %s is stacks", bytesText(m.Heap), bytesText(m.Unreturned), bytesText(m.Stacks))
	if m.Resident == 0 {
		return fmt.Sprintf("Of what Go holds, %s, and %s is the runtime's. The RSS is not known.", parts, bytesText(m.Runtime))
	}
	text := fmt.Sprintf("Of %s resident, %s, %s is the runtime's, and %s is outside Go, such as the binary, cgo and mmap.", bytesText(m.Resident), parts, bytesText(m.Runtime), bytesText(m.OutsideGo))
	if m.Untouched > m.Resident/10 {
		text += fmt.Sprintf(" Another %s of live heap is not resident, as it was never written or is swapped out.", bytesText(m.Untouched))
	}
	return text
}

func vitalCharts(samples []result.Vitals) Block {
	collections := Series{Name: "collections"}
	for i, step := 0, max(1, len(samples)/40); i+step < len(samples); i += step {
		from, to := samples[i], samples[i+step]
		collections.add(to.At, float64(to.Collections-from.Collections)/max(to.At-from.At, 1).Seconds())
	}
	return charts(
		overTime("Memory", inBytes, vitalSeries("live heap", samples, liveHeap), vitalSeries("RSS", samples, rss), vitalSeries("heap", samples, heapSize)),
		overTime("Goroutines", number, vitalSeries("goroutines", samples, goroutines)),
		overTime("CPU, where 100% is one core", inPercent, vitalSeries("CPU", samples[1:], cpuPercent)),
		overTime("Garbage collections a second", eachSecond, collections))
}

// Vitals returns the lines of a top-like view: each figure now, its range, and a sparkline.
func Vitals(target string, samples []result.Vitals) []string {
	last := samples[len(samples)-1]
	lines := []string{fmt.Sprintf("%s, watched for %v", target, last.At.Round(100*time.Millisecond)), fmt.Sprintf("%-10s %9s %9s %9s", "", "now", "least", "most")}
	row := func(name string, samples []result.Vitals, figure vital, text func(float64) string) {
		var values []float64
		for _, s := range samples {
			values = append(values, figure(s))
		}
		if len(values) > 0 && slices.Max(values) > 0 {
			lines = append(lines, fmt.Sprintf("%-10s %9s %9s %9s  %s", name, text(values[len(values)-1]), text(slices.Min(values)), text(slices.Max(values)), sparkline(values)))
		}
	}
	row("CPU", samples[1:], func(s result.Vitals) float64 { return s.CPU }, coresText)
	row("RSS", samples, rss, bytesText)
	row("heap", samples, heapSize, bytesText)
	row("live heap", samples, liveHeap, bytesText)
	row("goroutines", samples, goroutines, countText)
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
