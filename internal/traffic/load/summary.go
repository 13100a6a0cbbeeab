package load

import (
	"maps"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// summarise closes the ledger, once the engine has stopped.
func (r *run) summarise(generator result.Generator, stopped time.Duration, interrupted bool) *result.Load {
	l := r.ledger
	out := &result.Load{
		Header:   result.Header{Schema: result.Schema, Command: "load"},
		Requests: l.all.Count, Succeeded: l.all.succeeded,
		Late: l.late, Interrupted: interrupted, Abandoned: int64(len(l.abandoned)), Connections: l.opened,
		Plan: result.LoadPlan{
			Connections: r.Connections, Requests: r.Count, Duration: r.Duration,
			RateFrom: r.Rate.From, RateTo: r.Rate.To, Timeout: r.Timeout, KeepAlive: !r.NoKeepAlive,
		},
	}
	l.addTotals(out, r.start.Round(0))
	l.addGroups(out)

	// Leaving out the requests that never went, or that hung until the interruption, would hide the worst of a stall.
	slowest := max(l.all.Max, result.LateAfter)
	if silence := stopped - l.lastEnd; len(l.abandoned) > 0 && slices.Max(l.abandoned) > max(2*slowest, time.Second) && silence > time.Second {
		out.Stalled = silence
	}
	for i, waited := range l.abandoned {
		if waited > slowest {
			l.all.Series.Add(waited, 1)
			l.byDue.AddKind(l.abandonedDue[i], waited, result.KindAbandoned, 1)
			l.overdue++
		}
	}
	r.schedule.unsent(stopped, func(due, waited time.Duration, count int64) {
		l.all.Series.Add(waited, count)
		l.byDue.AddKind(due, waited, result.KindUnsent, count)
		out.Unsent += count
	})
	l.addLatencies(out, r.schedule.paced)
	if l.ab != nil {
		out.AB = l.ab.figures()
	}
	out.Generator, out.Timings = generator, l.timings
	out.Generator.Late, out.Generator.Limits = l.ownLate, r.limits(out, stopped)
	out.Warnings, out.IsOwnDelay, out.Shortfall = r.notes(out), isToBlame(out), r.Thresholds.Shortfall
	r.Thresholds.judge(l, successesOf(slices.Values(l.byStatus[:])), out)
	return out
}

func (l *ledger) addTotals(out *result.Load, start time.Time) {
	first := min(l.firstStart, l.lastStart)
	out.Earliest, out.Latest, out.End = start.Add(first), start.Add(l.lastStart), start.Add(l.lastEnd)
	out.Duration, out.Wait = l.lastStart-first, l.lastEnd-l.lastStart
	if out.Requests == 0 {
		return
	}
	requests, elapsed := float64(out.Requests), max(out.Duration+out.Wait, 1).Seconds()
	out.Rate, out.Throughput = requests/elapsed, float64(out.Succeeded)/elapsed
	if out.Duration > 0 {
		out.Rate = requests / out.Duration.Seconds()
	}
	out.Success = float64(out.Succeeded) / requests
	out.BytesIn = result.ByteCount{Total: l.bytesIn, Mean: float64(l.bytesIn) / requests}
	out.BytesOut = result.ByteCount{Total: l.bytesOut, Mean: float64(l.bytesOut) / requests}
	for _, f := range l.faults {
		out.Errors = append(out.Errors, f.String())
	}
}

func (l *ledger) addGroups(out *result.Load) {
	out.StatusCodes, out.Failures = map[string]int64{}, map[result.Failure]int64{}
	for status, g := range l.byStatus {
		if g != nil {
			out.StatusCodes[statusNames[status]] = g.Count
			out.ByStatus = append(out.ByStatus, g.row(statusNames[status]))
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(l.byFailure)) {
		g := l.byFailure[kind]
		out.Failures[kind] = g.Count
		out.StatusCodes["0"] += g.Count
		out.ByStatus = append(out.ByStatus, g.row(string(kind)))
	}
	for i, name := range l.run.rows.all() {
		if l.byTarget == nil {
			out.ByTarget = append(out.ByTarget, l.all.row(name))
		} else if l.run.feed == nil || l.byTarget[i].Count > 0 { // a feed reads ahead
			out.ByTarget = append(out.ByTarget, l.byTarget[i].row(name))
		}
	}
}

func (g *group) row(name string) result.LoadGroup {
	return result.LoadGroup{Name: name, Requests: g.Count, Succeeded: g.succeeded, Latencies: g.Latencies()}
}

func (l *ledger) addLatencies(out *result.Load, isPaced bool) {
	out.Latencies, out.Histogram = l.all.Latencies(), l.all.Buckets()
	out.Timeline, out.ByDue, out.Curve = l.timeline.Moments(), l.byDue.Moments(), l.all.Curve()
	for p := range out.Percentiles {
		out.Percentiles[p] = l.all.Percentile(float64(p))
	}
	if isPaced {
		out.Service = new(l.service.Latencies())
	}
}
