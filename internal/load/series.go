package load

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/hotline/hotline/internal/result"
)

// A histogram tells times apart to half a microsecond, or to three digits if that is coarser.
const (
	finest  = time.Microsecond
	longest = 24 * time.Hour
	digits  = 3
)

// A series sums up any number of times in fixed memory. Its zero value is empty.
type series struct {
	count     int64
	total     float64 // an int64 of nanoseconds would overflow on a long backlog
	min, max  time.Duration
	histogram *hdrhistogram.Histogram
}

func (s *series) add(d time.Duration, count int64) {
	if s.histogram == nil {
		s.histogram, s.min = hdrhistogram.New(int64(finest), int64(longest), digits), d
	}
	s.count, s.total, s.min, s.max = s.count+count, s.total+float64(d)*float64(count), min(s.min, d), max(s.max, d)
	_ = s.histogram.RecordValues(int64(min(max(d, 0), longest)), count) // it is in range
}

func (s *series) percentile(p float64) time.Duration {
	if s.count == 0 || p == 0 {
		return s.min
	}
	return min(max(time.Duration(s.histogram.ValueAtPercentile(p)), s.min), s.max)
}

func (s *series) mean() time.Duration { return time.Duration(s.total / float64(max(s.count, 1))) }

func (s *series) latencies() result.Latencies {
	return result.Latencies{
		Total: time.Duration(min(s.total, float64(never))), Mean: s.mean(), Min: s.min, Max: s.max,
		P50: s.percentile(50), P90: s.percentile(90), P95: s.percentile(95), P99: s.percentile(99), P999: s.percentile(99.9),
	}
}

func (s *series) phase() result.Phase {
	if s.count == 0 {
		return result.Phase{}
	}
	return result.Phase{Min: s.min, Mean: s.mean(), Deviation: time.Duration(s.histogram.StdDev()), Median: s.percentile(50), Max: s.max}
}

// buckets counts the times between 1, 2, 5, 10, 20 and so on, from the least time to the greatest.
func (s *series) buckets() (buckets []result.Bucket) {
	if s.count == 0 {
		return nil
	}
	bucket := result.Bucket{High: finest}
	for step := 0; bucket.Low <= s.max; step++ {
		if bucket.High > s.min {
			buckets = append(buckets, bucket)
		}
		bucket = result.Bucket{Low: bucket.High, High: bucket.High * 2}
		if step%3 == 1 {
			bucket.High = bucket.Low * 5 / 2
		}
	}
	i := 0
	for _, bar := range s.histogram.Distribution() {
		for i < len(buckets)-1 && time.Duration(bar.To) >= buckets[i].High {
			i++
		}
		buckets[i].Count += bar.Count
	}
	return buckets
}
