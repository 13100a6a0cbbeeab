package measure

import "github.com/hotline/hotline/internal/result"

// Gate judges rows against the largest loss that is allowed.
func Gate(rows []result.Row, failOver float64) *result.Gate {
	var failed, open []result.Row
	for _, r := range rows {
		switch GateStatus(r, failOver) {
		case result.GateFailed:
			failed = append(failed, r)
		case result.GateUnsure:
			open = append(open, r)
		}
	}
	switch {
	case len(failed) > 0:
		return &result.Gate{FailOver: failOver, Status: result.GateFailed, Rows: failed}
	case len(open) > 0:
		return &result.Gate{FailOver: failOver, Status: result.GateUnsure, Rows: open}
	}
	return &result.Gate{FailOver: failOver, Status: result.GatePassed}
}

// GateStatus returns what one row says to a gate.
func GateStatus(r result.Row, failOver float64) result.GateStatus {
	least, loss, most := r.Low, r.Ratio, r.High
	if r.HigherIsBetter { // half the rate is twice the time
		least, loss, most = 1/r.High, 1/r.Ratio, 1/r.Low
	}
	if r.Unit == result.UnitPeak {
		failOver = max(failOver, peakMargin)
	}
	switch {
	case least > 1 && loss > 1+failOver:
		return result.GateFailed
	case most > 1+failOver && !roundingOnly(r):
		return result.GateUnsure
	}
	return result.GatePassed
}

// roundingOnly reports whether a row is of a few bytes or objects, which the
// runtime's own allocations tip one way or the other from run to run.
func roundingOnly(r result.Row) bool {
	return r.Unit == result.UnitBytes && r.Samples > 1 && r.New-r.Old < 1 && r.Old < 20
}
