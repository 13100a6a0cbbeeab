package measure

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
)

// Gate decides whether a comparison holds a loss of more than failOver. It
// passes only if there are rows, each rules out such a loss, and there is no gap.
func Gate(c *result.Comparison, failOver float64) *result.Gate {
	rows := make(map[result.GateStatus][]result.Row)
	for _, r := range c.Rows {
		status := GateStatus(r, failOver)
		rows[status] = append(rows[status], r)
	}
	failed, open := rows[result.GateFailed], rows[result.GateUnsure]
	limit := fmt.Sprintf("%.6g%%", 100*failOver)
	g := &result.Gate{FailOver: failOver, Status: result.GateUnsure, Rows: open}
	switch {
	case len(failed) > 0:
		g.Status, g.Rows = result.GateFailed, failed
		g.Reason = "worse by more than " + limit + ": " + gravest(failed).Sentence()
	case len(c.Gaps) > 0:
		g.Reason = c.Gaps[0].Sentence()
		if len(c.Gaps) > 1 {
			g.Reason += fmt.Sprintf(" (the first of %d gaps)", len(c.Gaps))
		}
	case len(open) > 0:
		remedy := "More runs may settle it"
		if c.Paired {
			remedy = "A longer --time may settle it"
		}
		g.Reason = "a loss of more than " + limit + " is possible: " + gravest(open).Sentence() + ". " + remedy
	case len(c.Rows) == 0:
		g.Reason = "nothing was compared; run the same benchmarks on both sides"
	default:
		g.Status, g.Reason = result.GatePassed, "nothing is worse by more than "+limit
	}
	return g
}

// gravest returns the row of time that lost most or, if there is none, any that did.
func gravest(rows []result.Row) result.Row {
	rank := func(r result.Row) int {
		if r.Unit == result.UnitTime {
			return 1
		}
		return 0
	}
	return slices.MaxFunc(rows, func(a, b result.Row) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(lossOf(a).Center, lossOf(b).Center))
	})
}

// lossOf returns a row's ratio, inverted if need be, so that more is worse.
func lossOf(r result.Row) stats.Interval {
	if r.HigherIsBetter { // half the rate is twice the time
		return stats.Interval{Center: 1 / r.Ratio, Low: 1 / r.High, High: 1 / r.Low}
	}
	return stats.Interval{Center: r.Ratio, Low: r.Low, High: r.High}
}

// GateStatus returns what one row says to a gate.
func GateStatus(r result.Row, failOver float64) result.GateStatus {
	if r.Unit == result.UnitPeak {
		failOver = max(failOver, peakMargin)
	}
	switch loss := lossOf(r); {
	case loss.Low > 1 && loss.Center > 1+failOver:
		return result.GateFailed
	case loss.High <= 1+failOver || roundingOnly(r):
		return result.GatePassed
	}
	return result.GateUnsure
}

// roundingOnly reports whether a row is of a few bytes or objects, which the
// runtime's own allocations tip one way or the other from run to run.
func roundingOnly(r result.Row) bool {
	return r.Unit == result.UnitBytes && r.Samples > 1 && r.New-r.Old < 1 && r.Old < 20
}
