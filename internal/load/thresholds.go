package load

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
)

// Thresholds are what a run must meet.
type Thresholds struct {
	Latencies  []LatencyLimit
	MinSuccess float64 // zero for none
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

// judge holds a run against the thresholds. One that the server met, but for
// hotline's own delay, is neither passed nor failed.
func (t Thresholds) judge(l *ledger, out *result.Load) (judged []result.Threshold) {
	status := func(met, serverMet bool) result.GateStatus {
		switch {
		case met:
			return result.GatePassed
		case serverMet && isToBlame(out):
			return result.GateUnsure
		}
		return result.GateFailed
	}
	for _, limit := range t.Latencies {
		value := l.all.Percentile(limit.Percentile)
		judged = append(judged, result.Threshold{
			Name: limit.Name, Limit: float64(limit.Limit), Value: float64(value),
			Status: status(value <= limit.Limit && out.Requests > 0, l.service.Percentile(limit.Percentile) <= limit.Limit),
		})
	}
	if t.MinSuccess > 0 {
		const rounding = 1e-12 // 99.9% is not quite 0.999
		value := float64(out.Succeeded) / float64(max(1, out.Requests+out.Unsent))
		judged = append(judged, result.Threshold{
			Name: "success", Limit: t.MinSuccess, Value: value,
			Status: status(value >= t.MinSuccess-rounding, out.Success >= t.MinSuccess-rounding),
		})
		// Those that hung until the interruption might yet have failed.
		if last := &judged[len(judged)-1]; last.Status == result.GatePassed && float64(out.Succeeded) < (t.MinSuccess-rounding)*float64(out.Requests+out.Unsent+l.overdue) {
			last.Status = result.GateUnsure
		}
	}
	return judged
}
