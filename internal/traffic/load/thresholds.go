package load

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
)

// Thresholds are what a run must meet.
type Thresholds struct {
	Latencies  []LatencyLimit
	MinSuccess float64 // zero for none
	// Shortfall says how the requests fall short of those that were asked for, if they do. No threshold is then met.
	Shortfall string
}

// A LatencyLimit bounds a percentile.
type LatencyLimit struct {
	Name       string
	Percentile float64
	Limit      time.Duration
}

// ParseLatencyLimit reads "p99=50ms" or "max=1s".
func ParseLatencyLimit(text string) (LatencyLimit, error) {
	name, limitText, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "=")
	number, isPercentile := strings.CutPrefix(name, "p")
	if name == "max" {
		number, isPercentile = "100", true
	}
	percentile, err := strconv.ParseFloat(number, 64)
	limit, limitErr := time.ParseDuration(limitText)
	if !isPercentile || err != nil || !(percentile > 0 && percentile <= 100) || limitErr != nil || limit <= 0 {
		return LatencyLimit{}, errors.New("write a percentile and a time, such as p99=50ms, p99.9=200ms or max=1s")
	}
	return LatencyLimit{name, percentile, limit}, nil
}

// judge holds a run against the thresholds. One that the server met, but for hotline's own delay, is neither
// passed nor failed, and nor is one that was met by a run that could not have shown a miss. successes are their latencies.
func (t Thresholds) judge(l *ledger, successes *stats.Series, out *result.Load) {
	add := func(threshold result.Threshold, met, serverMet bool, doubt string) {
		doubt = cmp.Or(t.Shortfall, shortfallOf(out), doubt)
		switch {
		case met && doubt == "":
			threshold.Status = result.GatePassed
		case met:
			if threshold.Status = result.GateUnsure; !slices.Contains(out.Warnings, doubt) {
				out.Warnings = append(out.Warnings, doubt)
			}
		case serverMet && isToBlame(out):
			threshold.Status = result.GateUnsure
		default:
			threshold.Status = result.GateFailed
		}
		out.Thresholds = append(out.Thresholds, threshold)
	}
	for _, limit := range t.Latencies {
		value := l.all.Percentile(limit.Percentile)
		add(result.Threshold{Name: limit.Name, Limit: float64(limit.Limit), Value: float64(value)},
			value <= limit.Limit && out.Requests > 0, l.service.Percentile(limit.Percentile) <= limit.Limit, t.doubtOn(limit, successes, l.overdue, out))
	}
	if t.MinSuccess > 0 {
		const rounding = 1e-12 // 99.9% is not quite 0.999
		least, doubt := t.MinSuccess-rounding, ""
		if float64(out.Succeeded) < least*float64(out.Requests+out.Unsent+l.overdue) {
			doubt = "The requests that hung until the interruption might still have failed."
		}
		value := float64(out.Succeeded) / float64(max(1, out.Requests+out.Unsent))
		add(result.Threshold{Name: "success", Limit: t.MinSuccess, Value: value}, value >= least, out.Success >= least, doubt)
	}
}

// shortfallOf says how the server got less load than was asked for, if it did. At a fixed rate, a backlog is in the figures already.
func shortfallOf(out *result.Load) string {
	isShortage := func(limit result.Limit) bool { return limit != result.LimitCPU && limit != result.LimitScheduling }
	switch {
	case out.Interrupted && (out.Plan.Requests > 0 || out.Plan.Duration > 0):
		return "The run was stopped before its end, so the thresholds were not tested against the whole load. Let it end, or use -t 0."
	case out.Service == nil && slices.ContainsFunc(out.Generator.Limits, isShortage):
		return "hotline kept fewer requests in flight than -c asks for, so the thresholds were not tested against the whole load. Lift its limit, or lower -c."
	}
	return ""
}

// doubtOn says why a percentile of all requests may be lower than that of the server's work, if it may.
func (t Thresholds) doubtOn(limit LatencyLimit, successes *stats.Series, overdue int64, out *result.Load) string {
	// These count with the time until they were given up, and would have taken longer.
	endless := out.Failures[result.Timeout] + out.Unsent + overdue
	percentile := limit.Percentile * float64(successes.Count+endless) / float64(max(1, successes.Count))
	const rounding = 1e-9
	switch {
	case 2*out.Succeeded < out.Requests && t.MinSuccess == 0:
		return "Most requests failed, so their times say little about the server's speed. Fix the failures, or use --min-success to say how many may fail."
	case percentile <= 100+rounding && successes.Percentile(min(percentile, 100)) <= limit.Limit:
		return ""
	case endless > 0:
		return fmt.Sprintf("%s is within its limit only if the requests that timed out, or were given up, would have been. Raise --timeout, or -c.", limit.Name)
	case out.Succeeded < out.Requests:
		return fmt.Sprintf("%s is within its limit only because requests failed quickly: that of the successes is %s.", limit.Name, result.Latency(successes.Percentile(limit.Percentile)))
	}
	return ""
}

// successesOf returns the latencies of the groups, by status, that succeeded.
func successesOf(groups iter.Seq[*group]) *stats.Series {
	all := new(stats.Series)
	for g := range groups {
		if g != nil && g.succeeded > 0 {
			all.Merge(&g.Series)
		}
	}
	return all
}
