package stats

import (
	"testing"
	"time"
)

func TestATimelineShowsAStallAndLosesNoRequest(t *testing.T) {
	var line Timeline
	for at := time.Duration(0); at < time.Hour; at += 100 * time.Millisecond {
		if stalled := at >= 30*time.Minute && at < 32*time.Minute; stalled {
			line.Add(at, time.Second, true)
		} else {
			line.Add(at, time.Millisecond, false)
		}
	}
	var requests, failed int64
	for _, m := range line.Moments() {
		requests, failed = requests+m.Requests, failed+m.Failed
		want := time.Millisecond
		if 2*m.Failed > m.Requests {
			want = time.Second
		}
		if (m.P50 - want).Abs() > want/15 {
			t.Errorf("at %v, the median is %v", m.At, m.P50)
		}
	}
	if requests != 36000 || failed != 1200 || len(line.Moments()) > mostSlots {
		t.Errorf("%d requests, %d failed, in %d moments", requests, failed, len(line.Moments()))
	}
}
