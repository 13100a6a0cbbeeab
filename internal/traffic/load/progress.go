package load

import (
	"fmt"
	"time"

	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
)

// reportProgress updates the meter once a second, until stop is called.
func (r *run) reportProgress(meter *progress.Meter) (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		var last tally
		for tick := time.Tick(time.Second); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			if meter != nil {
				now := r.ledger.tally()
				r.show(meter, last, now)
				last = now
			}
		}
	}()
	return func() { close(done); <-stopped }
}

// A tally is the state of a run at one time.
type tally struct {
	at           time.Duration
	done, failed int64
	p99          time.Duration
}

func (r *run) show(meter *progress.Meter, last, now tally) {
	const steps = 100
	rate := float64(now.done-last.done) / (now.at - last.at).Seconds()
	text := fmt.Sprintf("%s done, %s/s, %s failed, p99 %s", result.Grouped(now.done), result.Grouped(int64(rate+0.5)), result.Grouped(now.failed), result.Latency(now.p99))
	if r.schedule.finished(now.at) {
		text = fmt.Sprintf("%s done; %s still in flight (Ctrl-C stops)", result.Grouped(now.done), result.Grouped(r.schedule.taken()-now.done))
	}
	if r.Count == 0 && r.Duration == 0 {
		meter.Update(0, 0, text)
		return
	}
	meter.Update(int(steps*max(float64(now.done)/float64(r.schedule.limit()), float64(now.at)/float64(r.schedule.span))), steps, text)
}
