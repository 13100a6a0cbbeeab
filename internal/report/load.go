package report

import (
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// Load writes the report of a load run.
func Load(w io.Writer, l *result.Load, o Options) error {
	p := &page{Options: o}
	if len(l.ByTarget) == 1 {
		p.line(p.paint(bold, shorten(l.ByTarget[0].Name, 2*width)))
	}
	p.wrap("", faint, describePlan(l))
	p.gap()
	p.table("", "lrl", loadCounts(l))
	if l.Requests > 0 {
		p.latencies(l)
		p.histogram(l.Histogram)
		p.loadGroups("status", l.ByStatus)
	}
	if len(l.ByTarget) > 1 {
		p.loadGroups("target", l.ByTarget)
	}
	p.gap()
	for _, text := range l.Errors {
		p.wrap("Error: ", red, text)
	}
	p.warnings(l.Header)
	p.thresholds(l)
	if p.Rerun != "" && l.Succeeded > 0 {
		p.next("To profile a Go server under this load", "hotline diagnose PPROF_URL "+p.Rerun)
	}
	p.Truncate(len(strings.TrimRight(p.String(), "\n")) + 1)
	return p.flush(w)
}

func describePlan(l *result.Load) string {
	plan := l.Plan
	text := "As fast as replies come, over " + result.Count(plan.Connections, "connection")
	if plan.RateFrom != plan.RateTo {
		text = fmt.Sprintf("From %s to %s a second", perSecond(plan.RateFrom), perSecond(plan.RateTo))
	} else if plan.RateFrom > 0 {
		text = perSecond(plan.RateFrom) + " a second"
	}
	if l.Service != nil {
		text += ", over at most " + result.Count(plan.Connections, "connection")
	}
	if s := l.Shards; s != nil {
		text += fmt.Sprintf(", from %d of %s", s.Of-len(s.Missing), result.Count(s.Of, "pod"))
	}
	if !plan.KeepAlive {
		text += " at a time, without keep-alive"
	}
	if l.Interrupted {
		text += "; stopped early"
	}
	return text + "."
}

func perSecond(rate float64) string {
	if rate >= 100 {
		return result.Grouped(int64(math.Round(rate)))
	}
	return strconv.FormatFloat(rate, 'g', 3, 64)
}

// share never rounds to all or to none.
func share(part, whole int64) string {
	value := 100 * float64(part) / float64(max(whole, 1))
	switch {
	case part == 0 || part == whole:
		return fmt.Sprintf("%.0f%%", value)
	case value < 0.01:
		return "<0.01%"
	}
	return fmt.Sprintf("%.2f%%", min(value, 99.99))
}

// LoadTables returns the counts, the latencies, and the requests by status and by target.
func LoadTables(l *result.Load) (tables []Table) {
	if tables = []Table{tableOf("lrl", false, loadCounts(l))}; l.Requests > 0 {
		tables = append(tables, tableOf("lrrrrrr", true, latencyRows(l)), tableOf("rrrrrl", true, groupRows("status", l.ByStatus)), tableOf("rrrrrl", true, groupRows("target", l.ByTarget)))
	}
	return tables
}

func loadCounts(l *result.Load) [][]cell {
	row := func(label string, s style, n int64, remark string) []cell {
		return []cell{{label, faint}, {result.Grouped(n), s}, {remark, plain}}
	}
	outcome := green
	if l.Succeeded < l.Requests || l.Succeeded == 0 {
		outcome = red
	}
	// n starts span n-1 intervals, which vegeta's figure overlooks.
	rate := l.Rate
	if l.Service != nil && l.Requests > 1 {
		rate *= float64(l.Requests-1) / float64(l.Requests)
	}
	rows := [][]cell{
		row("requests", bold, l.Requests, fmt.Sprintf("in %s, sent at %s a second", result.Latency(l.Duration+l.Wait), perSecond(rate))),
		row("succeeded", outcome, l.Succeeded, fmt.Sprintf("%s, or %s a second", share(l.Succeeded, l.Requests), perSecond(min(l.Throughput, rate*l.Success)))),
	}
	failed := l.StatusCodes["0"]
	if n := l.Requests - l.Succeeded - failed; n > 0 {
		rows = append(rows, row("bad status", red, n, "not 2xx or 3xx"))
	}
	if failed > 0 {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(l.Failures)) {
			kinds = append(kinds, fmt.Sprintf("%s %s", result.Grouped(l.Failures[kind]), kind))
		}
		rows = append(rows, row("failed", red, failed, strings.Join(kinds, ", ")))
	}
	if l.Service != nil {
		rows = append(rows, row("late", plain, l.Late, fmt.Sprintf("sent over %v after they were due", result.LateAfter)))
	}
	if l.Unsent > 0 {
		rows = append(rows, row("never sent", red, l.Unsent, "their wait until the end counts as their latency"))
	}
	rows = append(rows, row("connections", plain, l.Connections, fmt.Sprintf("opened; %s of bodies in, %s out", bytesText(l.BytesIn.Total), bytesText(l.BytesOut.Total))))
	return rows
}

func heading(names ...string) (row []cell) {
	for _, name := range names {
		row = append(row, cell{name, faint})
	}
	return row
}

func latencyCells(times ...time.Duration) (row []cell) {
	for _, d := range times {
		row = append(row, cell{text: result.Latency(d)})
	}
	return row
}

func latencyRows(l *result.Load) [][]cell {
	row := func(name string, t result.Latencies) []cell {
		return append(heading(name), latencyCells(t.Mean, t.P50, t.P90, t.P99, t.P999, t.Max)...)
	}
	rows := [][]cell{heading("", "mean", "p50", "p90", "p99", "p99.9", "max"), row("latency", l.Latencies)}
	if l.Service != nil {
		rows = append(rows, row("service", *l.Service))
	}
	return rows
}

func (p *page) latencies(l *result.Load) {
	p.gap()
	p.table("", "lrrrrrr", latencyRows(l))
	if l.Service != nil {
		p.line(p.paint(faint, "Latency counts from when a request was due; service time, from when it went."))
	}
}

func (p *page) histogram(buckets []result.Bucket) {
	const barWidth = 40
	var total, most int64
	for _, b := range buckets {
		total, most = total+b.Count, max(most, b.Count)
	}
	var rows [][]cell
	for _, b := range buckets {
		bar := strings.Repeat("#", int(math.Ceil(barWidth*float64(b.Count)/float64(most))))
		bound := strings.NewReplacer(".000", "").Replace(result.Latency(b.High))
		rows = append(rows, []cell{{"< " + bound, faint}, {result.Grouped(b.Count), plain}, {share(b.Count, total), faint}, {bar, cyan}})
	}
	p.gap()
	p.table("", "rrrl", rows)
}

func (p *page) loadGroups(title string, groups []result.LoadGroup) {
	p.gap()
	p.table("", "rrrrrl", groupRows(title, groups))
}

func groupRows(title string, groups []result.LoadGroup) [][]cell {
	rows := [][]cell{heading("requests", "success", "p50", "p99", "max", title)}
	origin := commonOrigin(groups)
	if origin != "" {
		rows[0][5].text += " at " + origin
	}
	for _, g := range groups {
		name := cell{text: shorten(strings.Replace(g.Name, origin, "", 1), width)}
		if g.Succeeded < g.Requests {
			name.style = red
		}
		counts := []cell{{text: result.Grouped(g.Requests)}, {text: share(g.Succeeded, g.Requests)}}
		rows = append(rows, slices.Concat(counts, latencyCells(g.Latencies.P50, g.Latencies.P99, g.Latencies.Max), []cell{name}))
	}
	return rows
}

var originInName = regexp.MustCompile(`https?://[^/?]+`)

// commonOrigin returns the scheme and host that all targets share, if they do.
func commonOrigin(groups []result.LoadGroup) string {
	first := originInName.FindString(groups[0].Name)
	for _, g := range groups {
		if origin := originInName.FindString(g.Name); origin != first && origin != "" {
			return ""
		}
	}
	return first
}

// Thresholds returns how each has fared.
func Thresholds(l *result.Load) (answers []Answer) {
	for _, t := range l.Thresholds {
		text := fmt.Sprintf("%s is %s; the limit is %s.", t.Name, result.Latency(time.Duration(t.Value)), time.Duration(t.Limit))
		if t.Name == "success" {
			text = fmt.Sprintf("%s of the requests that were due succeeded; the least allowed is %.6g%%.", share(l.Succeeded, l.Requests+l.Unsent), 100*t.Limit)
		}
		if t.Status == result.GateUnsure {
			text += " See the note above."
		}
		answers = append(answers, Answer{ToneOf(t.Status), map[result.GateStatus]string{result.GatePassed: "Met", result.GateFailed: "Missed", result.GateUnsure: "Cannot tell"}[t.Status], text})
	}
	return answers
}

func (p *page) thresholds(l *result.Load) {
	p.gap()
	for _, a := range Thresholds(l) {
		p.wrap(a.Title+": ", toneStyles[a.Tone], a.Sentence)
	}
	if l.Succeeded == 0 {
		p.line(p.paint(red, "No request succeeded."))
	}
}
