package web

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
)

// A unit is one that the script knows how to write.
type unit string

const (
	nanoseconds unit = "ns"
	inBytes     unit = "B"
	inPercent   unit = "%"
	number      unit = ""
	perSecond   unit = "/s"
	// nines is 1 for p90, 2 for p99 and so on.
	nines unit = "nines"
)

type chart struct {
	Title  string   `json:"title"`
	X      unit     `json:"x"`
	Y      unit     `json:"y"`
	Series []series `json:"series"`
}

type series struct {
	Name   string       `json:"name"`
	Points [][2]float64 `json:"points"`
}

// A bar is a share.
type bar struct {
	Name    string
	Percent float64
}

// seriesOf leaves out the items for which point returns NaN.
func seriesOf[T result.Moment | result.Vitals | result.Percentile](name string, items []T, point func(T) (x, y float64)) series {
	s := series{Name: name}
	for _, item := range items {
		if x, y := point(item); !math.IsNaN(y) {
			s.Points = append(s.Points, [2]float64{x, y})
		}
	}
	return s
}

// charts returns a block of those that have something to show.
func (p *page) charts(charts ...chart) (b block) {
	for _, c := range charts {
		c.Series = slices.DeleteFunc(c.Series, func(s series) bool {
			return len(s.Points) < 2 || !slices.ContainsFunc(s.Points, func(point [2]float64) bool { return point[1] > 0 })
		})
		if len(c.Series) > 0 {
			b.Charts, p.Data.Charts = append(b.Charts, len(p.Data.Charts)), append(p.Data.Charts, c)
		}
	}
	return b
}

func latencies(name string, moments []result.Moment, of func(result.Moment) time.Duration) series {
	return seriesOf(name, moments, func(m result.Moment) (float64, float64) {
		if m.Requests == 0 {
			return 0, math.NaN()
		}
		return float64(m.At + m.Length/2), float64(of(m))
	})
}

func median(m result.Moment) time.Duration { return m.P50 }
func p99(m result.Moment) time.Duration    { return m.P99 }

func curve(name string, points []result.Percentile) series {
	return seriesOf(name, points, func(p result.Percentile) (float64, float64) {
		return -math.Log10(1 - p.Percent/100), float64(p.Latency)
	})
}

func (p *page) loadCharts(l *result.Load) block {
	rate := func(name string, of func(result.Moment) int64) series {
		return seriesOf(name, l.Timeline, func(m result.Moment) (float64, float64) {
			return float64(m.At + m.Length/2), float64(of(m)) / m.Length.Seconds()
		})
	}
	return p.charts(
		chart{"Latency over time", nanoseconds, nanoseconds, []series{
			latencies("p50", l.Timeline, median), latencies("p99", l.Timeline, p99), latencies("max", l.Timeline, func(m result.Moment) time.Duration { return m.Max }),
		}},
		chart{"Latency by percentile", nines, nanoseconds, []series{curve("latency", l.Curve)}},
		chart{"Replies a second", nanoseconds, perSecond, []series{
			rate("succeeded", func(m result.Moment) int64 { return m.Requests - m.Failed }), rate("failed", func(m result.Moment) int64 { return m.Failed }),
		}},
	)
}

func (p *page) load(l *result.Load) {
	var thresholds, counts []block
	for _, a := range report.Thresholds(l) {
		thresholds = append(thresholds, block{Verdict: &a})
	}
	p.section("thresholds", "Thresholds", thresholds...)
	if charts := p.loadCharts(l); l.Service != nil {
		p.section("latency", "Latency", charts, block{Aside: "Latency counts from when a request was due; service time, from when it went."})
	} else if len(charts.Charts) > 0 {
		p.section("latency", "Latency", charts)
	}
	for _, t := range report.LoadTables(l) {
		counts = append(counts, table(t))
	}
	for _, text := range l.Errors {
		counts = append(counts, block{Verdict: &report.Answer{Tone: report.Bad, Title: "Error", Sentence: text}})
	}
	p.section("requests", "Requests", counts...)
}

func (p *page) underLoad(l *result.Load) []block {
	a := report.AnswerOf(l)
	return []block{{Heading: "Its load"}, {Text: a.Title + ". " + a.Sentence}, p.loadCharts(l)}
}

func (p *page) traces(traces []result.Trace) {
	const most, manyTeeth = 30, 40
	var blocks []block
	for _, t := range traces[:min(len(traces), most)] {
		heap, collections := series{Name: "heap"}, series{Name: "collections"}
		for i, point := range t.Heap { // it rises, and drops at a collection
			first, second := point.Low, point.High
			if i > 0 && point.Low < t.Heap[i-1].High*9/10 {
				first, second = point.High, point.Low
			}
			heap.Points = append(heap.Points, [2]float64{float64(point.At), float64(first)}, [2]float64{float64(point.At), float64(second)})
			collections.Points = append(collections.Points, [2]float64{float64(point.At), float64(point.Collections)})
		}
		charts := []chart{{"Heap over time", nanoseconds, inBytes, []series{heap}}, {"Collections so far", nanoseconds, number, []series{collections}}}
		if t.GC.Count > manyTeeth { // they merge into a band
			charts = append(charts, chart{"Heap, close up", nanoseconds, inBytes, []series{{"heap", heap.Points[:min(len(heap.Points), max(60, len(heap.Points)*12/int(t.GC.Count)))]}}})
		}
		var cores []bar
		for i, busy := range t.Cores {
			cores = append(cores, bar{fmt.Sprint("core ", i), math.Round(100 * busy)})
		}
		title := fmt.Sprintf("%s, for %s", t.Workload, result.Quantity(float64(t.Duration), result.UnitTime))
		parts := []block{table(report.TraceTable(t)), p.charts(charts...), {Heading: "How busy each core was"}, {Bars: cores}}
		if len(traces) > 1 {
			blocks = append(blocks, fold(title, parts...))
		} else {
			blocks = append([]block{{Aside: title}}, parts...)
		}
	}
	p.section("traces", "Trace", blocks...)
}

func vitals(name string, samples []result.Vitals, of func(result.Vitals) float64) series {
	return seriesOf(name, samples, func(s result.Vitals) (float64, float64) { return float64(s.At), of(s) })
}

func rss(s result.Vitals) float64 { return float64(s.RSS) }
func cpu(s result.Vitals) float64 { return 100 * s.CPU }

func (p *page) watch(w *result.Watch) {
	var leaks []block
	for i, leak := range w.Leaks {
		c := &card{
			ID: fmt.Sprint("leak-", i+1), Label: fmt.Sprint(i + 1), Position: leak.Position, Function: leak.Function, Source: leak.Source,
			Tag: string(leak.Kind) + " leak", Tone: report.Bad, Workload: w.Target, Measure: hotspot.MeasureLive,
		}
		if c.fact("growth", report.Growth(leak)+"."); leak.Stuck != nil {
			c.Measure = hotspot.MeasureGoroutines
			c.fact("stuck", place(leak.Stuck.Position)+"  "+leak.Stuck.Source)
			c.fact("in", leak.State)
		}
		course := series{Name: place(leak.Position)}
		for _, point := range leak.Course {
			course.Points = append(course.Points, [2]float64{float64(point.At), float64(point.Amount)})
		}
		if leak.Kind == result.HeapLeak {
			c.Blocks = []block{p.charts(chart{"What this line holds", nanoseconds, inBytes, []series{course}})}
		} else {
			c.Blocks = []block{p.charts(chart{"Goroutines stuck there", nanoseconds, number, []series{course}})}
		}
		p.mark(c, c.Tag, report.Growth(leak)+".")
		leaks = append(leaks, block{Card: c})
	}
	p.section("leaks", "Leaks", leaks...)
	collections := series{Name: "collections"}
	for i, step := 0, max(1, len(w.Samples)/40); i+step < len(w.Samples); i += step {
		from, to := w.Samples[i], w.Samples[i+step]
		collections.Points = append(collections.Points, [2]float64{float64(to.At), float64(to.Collections-from.Collections) / max(to.At-from.At, 1).Seconds()})
	}
	summary := report.GCSummary(w.GC, w.Duration)
	if w.Memory != nil {
		summary += " " + report.MemorySummary(*w.Memory)
	}
	p.section("vitals", "Over time", p.charts(
		chart{"Memory", nanoseconds, inBytes, []series{
			vitals("live heap", w.Samples, func(s result.Vitals) float64 { return float64(s.Live) }), vitals("RSS", w.Samples, rss),
			vitals("heap", w.Samples, func(s result.Vitals) float64 { return float64(s.Heap) }),
		}},
		chart{"Goroutines", nanoseconds, number, []series{vitals("goroutines", w.Samples, func(s result.Vitals) float64 { return float64(s.Goroutines) })}},
		chart{"CPU, where 100% is one core", nanoseconds, inPercent, []series{vitals("CPU", w.Samples[1:], cpu)}},
		chart{"Garbage collections a second", nanoseconds, perSecond, []series{collections}},
	), block{Text: summary})
	p.section("findings", "What holds the heap", p.findings(w.Findings, nil, false)...)
	if p.flames(); w.Load != nil {
		p.section("workload", "Workload", p.underLoad(w.Load)...)
	}
}

func (p *page) mirror(m *result.Mirror) {
	const most = 200
	var answers []block
	if len(m.Differences) > 0 {
		answers = append(answers, block{Differences: m.Differences[:min(len(m.Differences), most)]})
	}
	counts, cost := report.MirrorTables(m)
	p.section("answers", "Answers", append(append(answers, block{Heading: "What became of the requests"}, table(counts)), asides(report.Masks(m.Noise))...)...)
	if m.New.Requests == 0 {
		return
	}
	both := func(of func(name string, s result.MirrorSide) series) []series {
		return []series{of("old", m.Old), of("new", m.New)}
	}
	p.section("cost", "Cost", append([]block{table(cost), {Aside: strings.Join(report.CostSources(m), " ")}}, p.charts(
		chart{"Latency by percentile", nines, nanoseconds, both(func(name string, s result.MirrorSide) series { return curve(name, s.Curve) })},
		chart{"p99 latency over time", nanoseconds, nanoseconds, both(func(name string, s result.MirrorSide) series { return latencies(name, s.Timeline, p99) })},
		chart{"RSS", nanoseconds, inBytes, both(func(name string, s result.MirrorSide) series { return vitals(name, s.Samples, rss) })},
		chart{"CPU, where 100% is one core", nanoseconds, inPercent, both(func(name string, s result.MirrorSide) series { return vitals(name, s.Samples, cpu) })},
	))...)
	p.moved(m.Moved)
	p.flames()
}
