package tracing

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/hotline/hotline/internal/result"
)

// Times sums up any number of times to two digits, in fixed memory. Its zero value is empty.
type Times struct {
	histogram *hdrhistogram.PackedHistogram
	total     time.Duration
	max       time.Duration
}

const longest = time.Hour

func (t *Times) start() {
	if t.histogram == nil {
		t.histogram = hdrhistogram.NewPacked(1, int64(longest), 2)
	}
}

func (t *Times) add(d time.Duration) {
	t.start()
	t.total, t.max = t.total+d, max(t.max, d)
	_ = t.histogram.RecordValue(int64(min(max(d, 0), longest))) // it is in range
}

// Merge adds other's times to t's.
func (t *Times) Merge(other Times) {
	if t.start(); other.histogram != nil {
		t.histogram.Merge(other.histogram)
		t.total, t.max = t.total+other.total, max(t.max, other.max)
	}
}

// Quantiles are all zero if there are no times.
func (t *Times) Quantiles() result.Quantiles {
	t.start()
	at := func(percentile float64) time.Duration {
		return min(time.Duration(t.histogram.ValueAtPercentile(percentile)), t.max)
	}
	return result.Quantiles{Total: t.total, P50: at(50), P90: at(90), P99: at(99), Max: t.max}
}
