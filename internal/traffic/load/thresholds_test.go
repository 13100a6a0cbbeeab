package load

import (
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
)

func TestAThresholdIsMetOnlyByARunThatCouldHaveMissedIt(t *testing.T) {
	const fast, slow = time.Millisecond, time.Minute
	for _, c := range []struct {
		name                   string
		quick, tardy, failures int64 // failures are quick too
		out                    result.Load
		shortfall              string
		want                   result.GateStatus
	}{
		{name: "a few failures", quick: 90, failures: 10, want: result.GatePassed},
		{name: "mostly failures", quick: 10, failures: 90, want: result.GateUnsure},
		{name: "failures hide slow replies", quick: 51, tardy: 9, failures: 40, want: result.GateUnsure},
		{name: "a few timeouts", quick: 90, failures: 10, out: result.Load{Failures: failures{result.Timeout: 10}}, want: result.GatePassed},
		{name: "many timeouts", quick: 80, failures: 20, out: result.Load{Failures: failures{result.Timeout: 20}}, want: result.GateUnsure},
		{name: "stopped early", quick: 100, out: result.Load{Interrupted: true, Plan: result.LoadPlan{Duration: time.Hour}}, want: result.GateUnsure},
		{name: "stopped, as planned", quick: 100, out: result.Load{Interrupted: true}, want: result.GatePassed},
		{name: "too few connections", quick: 100, out: result.Load{Generator: result.Generator{Limits: []result.Limit{result.LimitFiles}}}, want: result.GateUnsure},
		{name: "a part of the requests", quick: 100, shortfall: "Most were held back.", want: result.GateUnsure},
		{name: "missed all the same", tardy: 100, shortfall: "Most were held back.", want: result.GateFailed},
	} {
		var l ledger
		var successes stats.Series
		for took, count := range map[time.Duration]int64{fast: c.quick, slow: c.tardy} {
			if count > 0 {
				successes.Add(took, count)
			}
		}
		if l.all.Merge(&successes); c.failures > 0 {
			l.all.Series.Add(fast, c.failures)
		}
		c.out.Requests, c.out.Succeeded = l.all.Count, successes.Count
		Thresholds{Latencies: []LatencyLimit{{"p90", 90, time.Second}}, Shortfall: c.shortfall}.judge(&l, &successes, &c.out)
		if c.out.Status() != c.want || (c.want == result.GateUnsure) != (len(c.out.Warnings) == 1) {
			t.Errorf("%s: %s, with the notes %q", c.name, c.out.Status(), c.out.Warnings)
		}
	}
}
