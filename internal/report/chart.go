package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// A Chart is lines on two axes. The page's script reads it as JSON.
type Chart struct {
	Title  string   `json:"title"`
	X      Unit     `json:"x"`
	Y      Unit     `json:"y"`
	Series []Series `json:"series"`
	// HasLegend is set even if only one of several series has anything to show.
	HasLegend bool `json:"hasLegend"`
}

// A Series is one line of a chart.
type Series struct {
	Name string `json:"name"`
	// Class chooses its colour and dashes. By default that goes by its place in the chart.
	Class string `json:"class"`
	// Parts are the stretches that have data. No line joins them.
	Parts [][][2]float64 `json:"parts"`

	isBroken bool
}

// A Unit is that of an axis. The page's script knows how to write each.
type Unit string

const (
	nanoseconds Unit = "ns"
	inBytes     Unit = "B"
	inPercent   Unit = "%"
	number      Unit = ""
	eachSecond  Unit = "/s"
	nines       Unit = "nines" // 1 for p90, 2 for p99, and so on
)

func (s *Series) add(at time.Duration, value float64) { s.addPoint(float64(at), value) }

func (s *Series) addPoint(x, y float64) {
	if len(s.Parts) == 0 || s.isBroken {
		s.Parts, s.isBroken = append(s.Parts, nil), false
	}
	s.Parts[len(s.Parts)-1] = append(s.Parts[len(s.Parts)-1], [2]float64{x, y})
}

func (s Series) isWorthDrawing() bool {
	points := slices.Concat(s.Parts...)
	return len(points) > 1 && slices.ContainsFunc(points, func(point [2]float64) bool { return point[1] > 0 })
}

// charts returns those that have something to show, or nil.
func charts(all ...Chart) Block {
	var shown Charts
	for _, c := range all {
		for i := range c.Series {
			c.Series[i].Class = cmp.Or(c.Series[i].Class, fmt.Sprint("series", i))
		}
		c.HasLegend = c.HasLegend || len(c.Series) > 1
		if c.Series = filter(c.Series, Series.isWorthDrawing); len(c.Series) > 0 {
			shown = append(shown, c)
		}
	}
	return when(len(shown) > 0, shown)
}

func overTime(title string, unit Unit, series ...Series) Chart {
	return Chart{Title: title, X: nanoseconds, Y: unit, Series: series}
}

func byPercentile(series ...Series) Chart {
	return Chart{Title: "Latency by percentile", X: nines, Y: nanoseconds, Series: series}
}

func percentileSeries(name string, curve []result.Percentile) Series {
	s := Series{Name: name}
	for _, p := range curve {
		s.addPoint(-math.Log10(1-p.Percent/100), float64(p.Latency))
	}
	return s
}

// latencySeries has a gap where there was no request.
func latencySeries(name string, timeline []result.Moment, of func(result.Moment) time.Duration) Series {
	s := Series{Name: name}
	for _, m := range timeline {
		if m.Requests > 0 {
			s.add(m.At+m.Length/2, float64(of(m)))
		} else {
			s.isBroken = true
		}
	}
	return s
}

func p99(m result.Moment) time.Duration { return m.P99 }

// A vital is one figure of a process.
type vital func(result.Vitals) float64

func cpuPercent(s result.Vitals) float64 { return 100 * s.CPU }
func rss(s result.Vitals) float64        { return float64(s.RSS) }
func heapSize(s result.Vitals) float64   { return float64(s.Heap) }
func liveHeap(s result.Vitals) float64   { return float64(s.Live) }
func goroutines(s result.Vitals) float64 { return float64(s.Goroutines) }

func vitalSeries(name string, samples []result.Vitals, of vital) Series {
	s := Series{Name: name}
	for _, sample := range samples {
		s.add(sample.At, of(sample))
	}
	return s
}
