package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/result"
)

// capacity gives the answer of a search, and its steps in the order of their rates.
func (l *layout) capacity(r *result.Load) {
	c := r.Capacity
	a := Answer{Style: gateAnswers[c.Status].Style, Title: "Cannot tell"}
	switch {
	case c.Status == result.GateFailed:
		a.Title = "No rate was kept"
	case c.Limit == result.ByServer:
		a.Title = fmt.Sprintf("It takes %s requests a second", perSecond(c.Rate))
	case c.Rate > 0:
		a.Title = fmt.Sprintf("It takes at least %s requests a second", perSecond(c.Rate))
	}
	l.conclude(a, c.Reason)

	steps := slices.SortedStableFunc(slices.Values(c.Steps), func(a, b result.Step) int { return cmp.Compare(a.Rate, b.Rate) })
	t := Table{Align: "rrrrrrl", Head: []string{"rate", "for", "served", "success", "p50", "p99", ""}}
	median, tail := Series{Name: "p50"}, Series{Name: "p99"}
	for _, s := range steps {
		row := t.Add(perSecond(s.Rate), s.Duration.String(), perSecond(s.Throughput), percent(s.Success),
			result.Latency(s.Latencies.P50), result.Latency(s.Latencies.P99), cmp.Or(s.Reason, "kept"))
		row[6].Style = gateAnswers[s.Status].Style
		median.addPoint(s.Rate, float64(s.Latencies.P50))
		tail.addPoint(s.Rate, float64(s.Latencies.P99))
	}
	curve := Chart{Title: "Latency by rate", X: eachSecond, Y: nanoseconds, Series: []Series{median, tail}}
	l.section("search", "Search", l.only(Page, charts(curve)), t, aside(fmt.Sprintf("The other figures are of the run at %s a second.", perSecond(r.Plan.RateFrom))))
}
