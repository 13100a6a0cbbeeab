package capacity

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load"
)

// A queue is a server that takes a fixed number of requests a second, and keeps the rest for later, also between runs.
type queue struct {
	capacity float64
	backlog  float64 // in seconds
	adjust   func(*result.Load)
}

func (q *queue) send(rate float64, length time.Duration) (*result.Load, error) {
	const moments, base = 30, 10 * time.Millisecond
	n := int64(math.Ceil(rate * length.Seconds()))
	l := &result.Load{Requests: n, Succeeded: n, Duration: length, Plan: result.LoadPlan{RateFrom: rate, Duration: length, Connections: load.MaxConnections}}
	for i := range time.Duration(moments) {
		q.backlog = max(0, q.backlog+(rate/q.capacity-1)*length.Seconds()/moments)
		l.ByDue = append(l.ByDue, result.Moment{At: i * length / moments, Requests: 1, P50: base + time.Duration(q.backlog*1e9)})
	}
	l.Latencies = result.Latencies{P50: l.ByDue[moments/2].P50, Mean: l.ByDue[moments/2].P50, P99: max(l.ByDue[0].P50, l.ByDue[moments-1].P50)}
	l.Service, l.Thresholds = &l.Latencies, []result.Threshold{{Name: "p99", Status: result.GatePassed}}
	if l.Latencies.P99 > 500*time.Millisecond {
		l.Thresholds[0].Status = result.GateFailed
	}
	if q.adjust != nil {
		q.adjust(l)
	}
	return l, nil
}

func find(q *queue, rate load.Rate) *result.Capacity {
	s := newSearch(rate, 2*time.Second)
	s.send = q.send
	l, _ := s.run()
	return l.Capacity
}

func TestFindsACapacityDespiteAHiccup(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		q, hiccup := &queue{capacity: math.Pow(10, rapid.Float64Range(1.8, 5).Draw(t, "capacity"))}, rapid.IntRange(1, 25).Draw(t, "hiccup")
		q.adjust = func(l *result.Load) {
			if hiccup--; hiccup == 0 {
				l.Thresholds[0].Status = result.GateFailed
			}
		}
		c := find(q, load.Rate{})
		if c.Status != result.GatePassed || c.Rate != c.Low || c.Rate < 0.95*q.capacity || c.Rate > 1.03*q.capacity || c.High < q.capacity || c.High > 1.05*c.Low {
			t.Fatalf("a capacity of %.0f: got %+v", q.capacity, c)
		}
	})
}

func TestSearchEnds(t *testing.T) {
	above := func(rate float64, change func(*result.Load)) func(*result.Load) {
		return func(l *result.Load) {
			if l.Plan.RateFrom > rate {
				change(l)
			}
		}
	}
	miss := func(l *result.Load) { l.Thresholds[0].Status = result.GateFailed }
	isBroken := false
	for name, c := range map[string]struct {
		within      load.Rate
		adjust      func(*result.Load)
		status      result.GateStatus
		limit       result.SearchLimit
		least, most float64
	}{
		"at the top of a range": {within: load.Rate{From: 100, To: 700}, status: result.GatePassed, limit: result.ByRange, least: 700, most: 700},
		"below its start":       {adjust: above(7, miss), status: result.GatePassed, limit: result.ByServer, least: 6.7, most: 7},
		"with no rate kept":     {adjust: miss, status: result.GateFailed, limit: result.ByServer},
		"if nothing succeeds":   {adjust: func(l *result.Load) { l.Succeeded = 0 }, status: result.GateFailed, limit: result.ByServer},
		"at an interruption":    {adjust: above(300, func(l *result.Load) { l.Interrupted = true }), status: result.GateUnsure, limit: result.ByInterruption},
		"at the generator's CPU": {
			adjust: above(300, func(l *result.Load) { miss(l); l.Generator.Limits = []result.Limit{result.LimitCPU} }),
			status: result.GateUnsure, limit: result.ByGenerator, least: 285, most: 300,
		},
		"at the number of connections": {
			adjust: above(300, func(l *result.Load) { miss(l); l.Plan.Connections = 3 }),
			status: result.GateUnsure, limit: result.ByGenerator, least: 285, most: 300,
		},
		"lower, if only a short step is kept": {
			adjust: above(900, func(l *result.Load) {
				if l.Plan.Duration > 2*time.Second {
					miss(l)
				}
			}),
			status: result.GatePassed, limit: result.ByServer, least: 860, most: 900,
		},
		"if the server stays down": {
			adjust: func(l *result.Load) {
				if isBroken = isBroken || l.Plan.RateFrom > 300; isBroken {
					l.Succeeded = 0
				}
			},
			status: result.GateUnsure, limit: result.ByNoRecovery,
		},
	} {
		got := find(&queue{capacity: 1000, adjust: c.adjust}, c.within)
		if got.Status != c.status || got.Limit != c.limit || got.Rate < c.least || got.Rate > c.most || got.Limit == result.ByGenerator && got.High != 0 {
			t.Errorf("%s: got %s by %s at %v to %v: %s", name, got.Status, got.Limit, got.Rate, got.High, got.Reason)
		}
	}
}
