package web

import (
	"fmt"
	"math"
	"slices"

	"github.com/hotline/hotline/internal/report"
)

// A plot shows ratios with their intervals, on one logarithmic axis. Places on it are in percent.
type plot struct {
	Rows  []plotRow
	Ticks []tick
	One   float64
}

type plotRow struct {
	report.Measurement
	At, From, Length float64
	Beyond           string // the end of the axis that it lies past, if any
}

type tick struct {
	At    float64
	Label string
}

func plotOf(rows report.Measurements) *plot {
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
		row := plotRow{Measurement: r, At: at(r.Ratio), From: at(r.Low), Length: at(r.High) - at(r.Low)}
		if r.Ratio < low {
			row.Beyond = "left"
		} else if r.Ratio > high {
			row.Beyond = "right"
		}
		if i > 0 && r.Group == rows[i-1].Group {
			row.Group = ""
		}
		p.Rows = append(p.Rows, row)
	}
	return p
}
