//go:build go1.22

package replay

import (
	hotlineOS "os"
	hotlineTesting "testing"
	hotlineTime "time"

	hotlineTrial "github.com/hotline/hotline/internal/rt/replay/trial"
)

func init() {
	if dir := hotlineOS.Getenv(hotlineTrial.Variable); dir != "" {
		recordedDir = dir
	}
}

// hotlineTry makes each call once, and reports what they have changed.
func hotlineTry[C any](_ *hotlineTesting.B, r *recordedCalls[C], call func(i int)) hotlineTrial.Report {
	report := hotlineTrial.Run(len(r.calls), call)
	for _, state := range r.states {
		if state.hasChanged() {
			start := hotlineTime.Now()
			if state.restore(); state.object < r.file.Lasting {
				report.Restoring += hotlineTime.Since(start)
			}
			report.Changed = append(report.Changed, state.object)
		}
	}
	return report
}

// hotlineRepeat makes whole rounds of the calls for a fixed time, however long it takes to restore them.
func hotlineRepeat[C any](b *hotlineTesting.B, r *recordedCalls[C], length hotlineTime.Duration, call func(i int)) hotlineTrial.Report {
	b.ResetTimer()
	start, calls := hotlineTime.Now(), 0
	for ; r.at < len(r.calls) || hotlineTime.Since(start) < length; calls++ {
		r.next(b)
		call(r.at - 1)
	}
	timed := float64(b.Elapsed())
	return hotlineTrial.Report{NsPerOp: timed / float64(calls), Slowdown: float64(hotlineTime.Since(start)) / timed}
}
