package capacity

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// A trial is a step, with the run that it sums up.
type trial struct {
	result.Step
	load *result.Load
	// isOverloaded means that a backlog grew, and isHopeless that no request succeeded, which a lower rate will hardly change.
	isOverloaded, isHopeless bool
}

// judge says whether a run kept its rate. calm, if there is one, is a run that put no strain on the server.
func judge(l, calm *result.Load) trial {
	t := trial{load: l, isHopeless: l.Succeeded == 0, Step: result.Step{
		Rate: l.Plan.RateFrom, Duration: l.Plan.Duration, Latencies: l.Latencies, Status: result.GateFailed,
		Success:    float64(l.Succeeded) / float64(max(1, l.Requests+l.Unsent)),
		Throughput: float64(l.Succeeded) / max(l.Plan.Duration, l.Duration+l.Wait-l.Latencies.Min).Seconds(),
	}}
	const mostGrowth, plainGrowth = 0.02, 0.1
	growth := backlogGrowth(l)
	t.isOverloaded = growth > plainGrowth || l.Unsent > 0
	missed := slices.IndexFunc(l.Thresholds, func(t result.Threshold) bool { return t.Status != result.GatePassed })
	switch {
	case t.isHopeless:
		t.Reason = "no request succeeded (" + strings.Join(l.Errors, "; ") + ")"
	case growth > mostGrowth || l.Unsent > 0:
		t.Reason = "the server fell behind"
	case missed < 0:
		t.Status = result.GatePassed
		return t
	case l.Thresholds[missed].Name == "success":
		t.Reason = "too many requests failed"
	default:
		t.Reason = l.Thresholds[missed].Name + " was over its limit"
	}
	if limit := ownLimit(l, calm); limit != "" && !t.isHopeless {
		t.Status, t.Reason = result.GateUnsure, limit
	} else if l.Shortfall != "" {
		t.Status, t.Reason = result.GateUnsure, "too little of the recording was sent"
	}
	return t
}

// backlogGrowth returns by how many seconds the latency rose in a second. That is about the share of the
// requests that the server could not take, and it shows an overload that a short step would otherwise get away with.
func backlogGrowth(l *result.Load) float64 {
	moments := slices.DeleteFunc(slices.Clone(l.ByDue), func(m result.Moment) bool { return m.Requests == 0 })
	third := len(moments) / 3
	if third < 2 {
		return 0
	}
	// A backlog delays every request. A low quantile ignores a pause, and the slow requests of a mix.
	floor := func(part []result.Moment) time.Duration {
		var medians []time.Duration
		for _, m := range part {
			medians = append(medians, m.P50)
		}
		slices.Sort(medians)
		return medians[len(medians)/4]
	}
	const precision = 0.15 // of two such times
	early, late := moments[:third], moments[len(moments)-third:]
	if float64(floor(late)) <= (1+precision)*float64(floor(early)) {
		return 0
	}
	return float64(floor(late)-floor(early)) / float64(late[0].At-early[0].At)
}

// ownLimit says why a miss is not the server's, or returns "".
func ownLimit(l, calm *result.Load) string {
	for _, limit := range l.Generator.Limits {
		switch {
		case limit == result.LimitCPU:
			return "hotline itself ran out of CPU"
		case limit != result.LimitScheduling:
			return fmt.Sprintf("hotline ran out of %s", strings.ReplaceAll(string(limit), "-", " "))
		case l.IsOwnDelay:
			return "hotline itself was late, as this machine was busy"
		}
	}
	// If the server were the limit, its replies would have slowed.
	const full = 0.9
	if calm != nil && l.Service.Mean < calm.Service.Mean*5/4 && l.Plan.RateFrom*l.Service.Mean.Seconds() > full*float64(l.Plan.Connections) {
		return fmt.Sprintf("all of hotline's %d connections (-c) were in use", l.Plan.Connections)
	}
	return ""
}
