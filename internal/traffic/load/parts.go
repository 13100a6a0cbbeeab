package load

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
)

// A Part is the result of one of several generators, with the whole histograms that its percentiles come from.
type Part struct {
	Load     *result.Load             `json:"load"`
	Start    time.Time                `json:"start"`
	All      *stats.Series            `json:"all"`
	Service  *stats.Series            `json:"service"`
	ByStatus map[string]*stats.Series `json:"by_status"`
	ByTarget map[string]*stats.Series `json:"by_target"`
	Timeline []stats.Stretch          `json:"timeline"`
	ByDue    []stats.Stretch          `json:"by_due"` // the first release lacks it
	Overdue  int64                    `json:"overdue"`
	// Shortfall is that of the generator's Thresholds.
	Shortfall string `json:"shortfall,omitempty"`
}

// Part returns the part for what Run has returned.
func (g *Generator) Part(out *result.Load) Part {
	l := g.ledger
	p := Part{out, g.start.Round(0), &l.all.Series, &l.service, map[string]*stats.Series{}, map[string]*stats.Series{}, l.timeline.Stretches(), l.byDue.Stretches(), l.overdue, g.Thresholds.Shortfall}
	for status, group := range l.byStatus {
		if group != nil {
			p.ByStatus[strconv.Itoa(status)] = &group.Series
		}
	}
	for kind, group := range l.byFailure {
		p.ByStatus[string(kind)] = &group.Series
	}
	names := g.rows.all()
	for i := range min(len(l.byTarget), len(names)) {
		p.ByTarget[names[i]] = &l.byTarget[i].Series
	}
	if l.byTarget == nil { // all, less what was never sent
		only := new(stats.Series)
		for _, series := range p.ByStatus {
			only.Merge(series)
		}
		p.ByTarget[names[0]] = only
	}
	return p
}

// A Sum adds up parts as they come. Its zero value is empty.
type Sum struct {
	ledger
	out                result.Load
	start              time.Time
	statuses, ofTarget map[string]*group
	shortfall          string
}

// Add adds counts and histograms, and never percentiles. planned is when all parts were to start.
func (s *Sum) Add(p Part, planned time.Time) {
	in, out := p.Load, &s.out
	if s.statuses == nil {
		s.statuses, s.ofTarget, s.start = map[string]*group{}, map[string]*group{}, planned
		out.StatusCodes, out.Failures, out.Generator.Engine = map[string]int64{}, map[result.Failure]int64{}, in.Generator.Engine
		out.Plan = in.Plan // which is of the whole, but for the connections
		out.Plan.Connections = 0
	}
	for sum, part := range map[*int64]int64{
		&out.Requests: in.Requests, &out.Succeeded: in.Succeeded, &out.Late: in.Late, &out.Unsent: in.Unsent, &out.Abandoned: in.Abandoned,
		&out.Connections: in.Connections, &out.Generator.Late: in.Generator.Late,
		&s.bytesIn: in.BytesIn.Total, &s.bytesOut: in.BytesOut.Total, &s.overdue: p.Overdue,
	} {
		*sum += part
	}
	out.Plan.Connections += in.Plan.Connections
	out.Generator.Threads, out.Generator.Busy = out.Generator.Threads+in.Generator.Threads, max(out.Generator.Busy, in.Generator.Busy)
	out.Generator.Limits = slices.Compact(slices.Sorted(slices.Values(append(out.Generator.Limits, in.Generator.Limits...))))
	s.shortfall = cmp.Or(s.shortfall, p.Shortfall)
	out.Interrupted = out.Interrupted || in.Interrupted
	for status, n := range in.StatusCodes {
		out.StatusCodes[status] += n
	}
	for kind, n := range in.Failures {
		out.Failures[kind] += n
	}
	for _, text := range in.Errors {
		if len(out.Errors) < maxErrors && !slices.Contains(out.Errors, text) {
			out.Errors = append(out.Errors, text)
		}
	}
	if in.Requests > 0 {
		if out.Requests == in.Requests {
			s.firstStart = never
		}
		s.firstStart, s.lastStart, s.lastEnd = min(s.firstStart, in.Earliest.Sub(s.start)), max(s.lastStart, in.Latest.Sub(s.start)), max(s.lastEnd, in.End.Sub(s.start))
	}
	s.all.Merge(p.All)
	s.service.Merge(p.Service)
	s.timeline.Merge(p.Timeline, p.Start.Sub(s.start))
	s.byDue.Merge(p.ByDue, p.Start.Sub(s.start))
	addGroups(s.statuses, in.ByStatus, p.ByStatus)
	addGroups(s.ofTarget, in.ByTarget, p.ByTarget)
}

func addGroups(sum map[string]*group, rows []result.LoadGroup, series map[string]*stats.Series) {
	const mostGroups = 300 // each has a histogram of its own
	for _, row := range rows {
		name := row.Name
		if sum[name] == nil && len(sum) >= mostGroups {
			name = "others"
		}
		sum[name] = cmp.Or(sum[name], new(group))
		sum[name].Merge(cmp.Or(series[row.Name], new(stats.Series)))
		sum[name].succeeded += row.Succeeded
	}
}

// Result returns the load that all parts made together, held against thresholds.
func (s *Sum) Result(t Thresholds) *result.Load {
	out := s.out
	out.Header = result.Header{Schema: result.Schema, Command: "load"}
	s.addTotals(&out, s.start)
	s.addLatencies(&out, out.Plan.RateFrom+out.Plan.RateTo > 0)
	for _, name := range slices.Sorted(maps.Keys(s.statuses)) {
		out.ByStatus = append(out.ByStatus, s.statuses[name].row(name))
	}
	for _, name := range slices.Sorted(maps.Keys(s.ofTarget)) {
		out.ByTarget = append(out.ByTarget, s.ofTarget[name].row(name))
	}
	t.Shortfall = cmp.Or(t.Shortfall, s.shortfall)
	t.judge(&s.ledger, successesOf(maps.Values(s.statuses)), &out)
	return &out
}
