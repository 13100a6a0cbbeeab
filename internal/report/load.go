package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

func (l *layout) load(r *result.Load) {
	l.Answer = loadAnswer(r)
	l.summarize(l.only(Text, Thresholds(r)))
	if r.Capacity != nil {
		l.capacity(r)
	}
	l.section("thresholds", "Thresholds", when(len(r.Thresholds) > 0, l.only(^Text, Thresholds(r))))
	l.section("latency", "Latency", l.only(Page, loadCharts(r)))

	var intro, details Group
	if len(r.ByTarget) == 1 {
		intro = Group{Heading(Shorten(r.ByTarget[0].Name, 160))}
	}
	if r.Requests > 0 {
		note := when(r.Service != nil, aside("Latency counts from when a request was due; service time, from when it was sent."))
		details = Group{latencies(r), note, histogram(r.Histogram), l.loadGroups("status", r.ByStatus)}
	}
	if len(r.ByTarget) > 1 {
		details = append(details, l.loadGroups("target", r.ByTarget))
	}
	for _, text := range r.Errors {
		details = append(details, Paragraph{"Error", text, Bad})
	}
	l.section("requests", "Requests", intro, l.only(Text, aside(describePlan(r))), loadCounts(r), details)
	if len(l.Rerun["diagnose"]) > 0 && r.Succeeded > 0 {
		l.next("To profile a Go server under this load", l.rerun("diagnose", "PPROF_URL"))
	}
}

func loadAnswer(r *result.Load) Answer {
	if r.Succeeded == 0 {
		return Answer{Bad, "No request succeeded", sentence(strings.Join(r.Errors, "; "))}
	}
	due := r.Requests + r.Unsent
	a := Answer{
		Style:    gateAnswers[r.Status()].Style,
		Title:    fmt.Sprintf("%s succeeded, with a p99 of %s", share(r.Succeeded, due), timeText(r.Latencies.P99)),
		Sentence: fmt.Sprintf("%s requests in %s. %s", result.Grouped(r.Requests), timeText(r.Duration+r.Wait), describePlan(r)),
	}
	switch {
	case r.Status() == result.GateFailed:
		a.Title = "A threshold was missed: " + a.Title
	case r.Status() == result.GateUnsure:
		a.Title = "Cannot tell: " + a.Title
	case 100*(due-r.Succeeded) >= due && !slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { return t.Name == "success" }):
		a.Style, a.Title = Bad, fmt.Sprintf("%s failed, and the p99 is %s", share(due-r.Succeeded, due), timeText(r.Latencies.P99))
	case r.Succeeded < due && len(r.Thresholds) == 0:
		a.Style = Neutral
	}
	return a
}

// Thresholds says whether a load met each threshold, and says so if no request succeeded.
func Thresholds(r *result.Load) (paragraphs Group) {
	labels := map[result.GateStatus]string{result.GatePassed: "Met", result.GateFailed: "Missed", result.GateUnsure: "Cannot tell"}
	for _, t := range r.Thresholds {
		text := fmt.Sprintf("%s is %s; the limit is %s.", t.Name, result.Latency(time.Duration(t.Value)), time.Duration(t.Limit))
		if t.Name == "success" {
			text = fmt.Sprintf("%s of the requests that were due succeeded; the least allowed is %.6g%%.", share(r.Succeeded, r.Requests+r.Unsent), 100*t.Limit)
		}
		if t.Status == result.GateUnsure {
			text += " See the note above."
		}
		paragraphs = append(paragraphs, Paragraph{labels[t.Status], text, gateAnswers[t.Status].Style})
	}
	return group(paragraphs, when(r.Succeeded == 0, Paragraph{Text: "No request succeeded.", Style: Bad}))
}

// underLoad sums up the load that another command put on a service. r may be nil.
func (l *layout) underLoad(r *result.Load) Group {
	if r == nil || r.Requests == 0 {
		return nil
	}
	text := fmt.Sprintf("%s requests at %s a second, of which %s succeeded; latency p50 %s, p99 %s.",
		result.Grouped(r.Requests), perSecond(r.Rate), share(r.Succeeded, r.Requests), result.Latency(r.Latencies.P50), result.Latency(r.Latencies.P99))
	return Group{Paragraph{Label: "Load", Text: text}, l.only(Page, aside(describePlan(r)), loadCharts(r))}
}

func describePlan(r *result.Load) string {
	plan := r.Plan
	inFlight := result.Count(plan.Connections, "connection")
	if r.Generator.Engine == "grpc" {
		inFlight = result.Count(plan.Connections, "stream")
	}
	text := "As fast as replies come, over " + inFlight
	if plan.RateFrom != plan.RateTo {
		text = fmt.Sprintf("From %s to %s a second", perSecond(plan.RateFrom), perSecond(plan.RateTo))
	} else if plan.RateFrom > 0 {
		text = perSecond(plan.RateFrom) + " a second"
	}
	if r.Service != nil {
		text += ", over at most " + inFlight
	}
	if s := r.Shards; s != nil {
		text += fmt.Sprintf(", from %d of %s", s.Of-len(s.Missing), result.Count(s.Of, "pod"))
	}
	if !plan.KeepAlive {
		text += " at a time, without keep-alive"
	}
	if r.Interrupted {
		text += "; stopped early"
	}
	return text + "."
}

func loadCounts(r *result.Load) Table {
	// n starts span n-1 intervals, which vegeta's figure overlooks.
	rate := r.Rate
	if r.Service != nil && r.Requests > 1 {
		rate *= float64(r.Requests-1) / float64(r.Requests)
	}
	var failures []string
	for _, kind := range slices.Sorted(maps.Keys(r.Failures)) {
		failures = append(failures, fmt.Sprintf("%s %s", result.Grouped(r.Failures[kind]), kind))
	}
	t := Table{Align: "lrl"}
	t.Add("requests", result.Grouped(r.Requests), fmt.Sprintf("in %s, sent at %s a second", result.Latency(r.Duration+r.Wait), perSecond(rate)))
	row := t.Add("succeeded", result.Grouped(r.Succeeded), fmt.Sprintf("%s, or %s a second", share(r.Succeeded, r.Requests), perSecond(min(r.Throughput, rate*r.Success))))
	row[1].Style = Good
	if r.Succeeded < r.Requests || r.Succeeded == 0 {
		row[1].Style = Bad
	}
	good := "2xx or 3xx"
	if r.Generator.Engine == "grpc" {
		good = "OK"
	}
	t.addCount("bad status", r.Requests-r.Succeeded-r.StatusCodes["0"], Bad, "not "+good)
	t.addCount("failed", r.StatusCodes["0"], Bad, strings.Join(failures, ", "))
	if r.Service != nil {
		t.Add("late", result.Grouped(r.Late), fmt.Sprintf("sent over %v after they were due", result.LateAfter))
	}
	t.addCount("never sent", r.Unsent, Bad, "their wait until the end counts as their latency")
	t.Add("connections", result.Grouped(r.Connections), fmt.Sprintf("opened; %s of bodies in, %s out", bytesText(r.BytesIn.Total), bytesText(r.BytesOut.Total)))
	return t
}

func latencies(r *result.Load) Table {
	t := Table{Align: "lrrrrrr", Head: []string{"", "mean", "p50", "p90", "p99", "p99.9", "max"}}
	add := func(name string, l result.Latencies) {
		t.Add(name, result.Latency(l.Mean), result.Latency(l.P50), result.Latency(l.P90), result.Latency(l.P99), result.Latency(l.P999), result.Latency(l.Max))
	}
	add("latency", r.Latencies)
	if r.Service != nil {
		add("service", *r.Service)
	}
	return t
}

func histogram(buckets []result.Bucket) Table {
	var total, most int64
	for _, b := range buckets {
		total, most = total+b.Count, max(most, b.Count)
	}
	t := Table{Align: "rrr"}
	for _, b := range buckets {
		t.Add("< "+strings.ReplaceAll(result.Latency(b.High), ".000", ""), result.Grouped(b.Count), share(b.Count, total))
		t.Bars = append(t.Bars, float64(b.Count)/float64(max(most, 1)))
	}
	return t
}

func (l *layout) loadGroups(title string, groups []result.LoadGroup) Table {
	origin := commonOrigin(groups)
	if origin != "" {
		title += " at " + origin
	}
	t := Table{Align: "rrrrrl", Head: []string{"requests", "success", "p50", "p99", "max", title}}
	for _, g := range groups {
		row := t.Add(result.Grouped(g.Requests), share(g.Succeeded, g.Requests),
			result.Latency(g.Latencies.P50), result.Latency(g.Latencies.P99), result.Latency(g.Latencies.Max),
			Shorten(strings.Replace(g.Name, origin, "", 1), l.room(80)))
		if g.Succeeded < g.Requests {
			row[5].Style = Bad
		}
	}
	if l.form != Text { // there a long name would push the figures apart; elsewhere it may be out of sight
		t.Align, t.Head = "lrrrrr", slices.Concat(t.Head[5:], t.Head[:5])
		for i, row := range t.Rows {
			t.Rows[i] = slices.Concat(row[5:], row[:5])
		}
	}
	return t
}

var originInName = regexp.MustCompile(`(http|grpc)s?://[^/?]+`)

// commonOrigin returns the scheme and host that all targets share, if they do.
func commonOrigin(groups []result.LoadGroup) string {
	common := originInName.FindString(groups[0].Name)
	for _, g := range groups {
		if origin := originInName.FindString(g.Name); origin != common && origin != "" {
			return ""
		}
	}
	return common
}

// loadCharts place each request at the time when it was due. By its end, a hang would show long after it began.
func loadCharts(r *result.Load) Block {
	timeline, when := r.ByDue, ", by when requests were due"
	if r.Service == nil {
		when = ", by when requests were sent"
	}
	if len(timeline) == 0 { // the logs of the first release's pods lack it
		timeline, when = r.Timeline, ", by when requests ended"
	}
	outcomes := overTime("Outcomes a second"+when, eachSecond, outcomeSeries(timeline)...)
	outcomes.HasLegend = true
	return charts(
		overTime("Latency"+when, nanoseconds,
			latencySeries("p50", timeline, func(m result.Moment) time.Duration { return m.P50 }),
			latencySeries("p99", timeline, p99),
			latencySeries("max", timeline, func(m result.Moment) time.Duration { return m.Max })),
		byPercentile(percentileSeries("latency", r.Curve)), outcomes)
}

// outcomeSeries has the successes, each of the commonest kinds of failure, and the rest of those.
func outcomeSeries(timeline []result.Moment) []Series {
	const mostKinds = 4
	totals := make(map[string]int64)
	for _, m := range timeline {
		for kind, n := range m.Failures {
			totals[kind] += n
		}
	}
	kinds := first(slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) }), mostKinds)
	all, rest := []Series{{Name: "succeeded"}}, Series{Name: "failed", Class: fmt.Sprint("failure", len(kinds))}
	for i, kind := range kinds {
		if _, err := strconv.Atoi(kind); err == nil {
			kind = "status " + kind
		}
		all, rest.Name = append(all, Series{Name: kind, Class: fmt.Sprint("failure", i)}), "other failures"
	}
	for _, m := range timeline {
		add := func(s *Series, n int64) { s.add(m.At+m.Length/2, float64(n)/max(m.Length, 1).Seconds()) }
		add(&all[0], m.Requests-m.Failed)
		for i, kind := range kinds {
			add(&all[i+1], m.Failures[kind])
			m.Failed -= m.Failures[kind]
		}
		add(&rest, m.Failed)
	}
	return append(all, rest)
}
