package stats

import (
	"encoding/json"
	"errors"
	"math"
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

// A Series sums up any number of times in fixed memory. Its zero value is empty.
type Series struct {
	Count     int64
	total     float64 // an int64 of nanoseconds would overflow on a long backlog
	min, Max  time.Duration
	histogram *hdrhistogram.Histogram
}

// Add counts a time, that many times.
func (s *Series) Add(d time.Duration, count int64) {
	if s.histogram == nil {
		s.histogram, s.min = newHistogram(), d
	}
	s.Count, s.total, s.min, s.Max = s.Count+count, s.total+float64(d)*float64(count), min(s.min, d), max(s.Max, d)
	_ = s.histogram.RecordValues(int64(min(max(d, 0), longest)), count) // it is in range
}

// Percentile returns the time that p percent are at or below.
func (s *Series) Percentile(p float64) time.Duration {
	if s.Count == 0 || p == 0 {
		return s.min
	}
	return min(max(time.Duration(s.histogram.ValueAtPercentile(p)), s.min), s.Max)
}

func (s *Series) mean() time.Duration { return time.Duration(s.total / float64(max(s.Count, 1))) }

// Latencies returns the usual percentiles.
func (s *Series) Latencies() result.Latencies {
	return result.Latencies{
		Total: time.Duration(min(s.total, 1<<62)), Mean: s.mean(), Min: s.min, Max: s.Max,
		P50: s.Percentile(50), P90: s.Percentile(90), P95: s.Percentile(95), P99: s.Percentile(99), P999: s.Percentile(99.9),
	}
}

// Phase returns the figures of ab's report.
func (s *Series) Phase() result.Phase {
	if s.Count == 0 {
		return result.Phase{}
	}
	return result.Phase{Min: s.min, Mean: s.mean(), Deviation: time.Duration(s.histogram.StdDev()), Median: s.Percentile(50), Max: s.Max}
}

// Buckets counts the times between 1, 2, 5, 10, 20 and so on, from the least time to the greatest.
func (s *Series) Buckets() (buckets []result.Bucket) {
	if s.Count == 0 {
		return nil
	}
	bucket := result.Bucket{High: finest}
	for step := 0; bucket.Low <= s.Max; step++ {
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

// Curve returns percentiles that close in on the tail, as far as there are times to tell them.
func (s *Series) Curve() (curve []result.Percentile) {
	for tenth := 0.0; math.Pow(10, tenth/10) <= float64(s.Count); tenth++ {
		p := 100 - 100*math.Pow(10, -tenth/10)
		curve = append(curve, result.Percentile{Percent: p, Latency: s.Percentile(p)})
	}
	return curve
}

// Merge adds other's times. The result is as if all had been added to one.
func (s *Series) Merge(other *Series) {
	if other.Count == 0 {
		return
	}
	if s.histogram == nil {
		s.histogram, s.min = newHistogram(), other.min
	}
	s.Count, s.total, s.min, s.Max = s.Count+other.Count, s.total+other.total, min(s.min, other.min), max(s.Max, other.Max)
	s.histogram.Merge(other.histogram)
}

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(int64(finest), int64(longest), digits)
}

// A storedSeries has a time and a count for each bucket that is not empty.
type storedSeries struct {
	Total   float64       `json:"total"`
	Min     time.Duration `json:"min"`
	Max     time.Duration `json:"max"`
	Buckets [][2]int64    `json:"buckets"`
}

// MarshalJSON implements json.Marshaler, and loses nothing.
func (s *Series) MarshalJSON() ([]byte, error) {
	stored := storedSeries{Total: s.total, Min: s.min, Max: s.Max}
	if s.histogram != nil {
		for _, bar := range s.histogram.Distribution() {
			if bar.Count > 0 {
				stored.Buckets = append(stored.Buckets, [2]int64{bar.From, bar.Count})
			}
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Series) UnmarshalJSON(text []byte) error {
	var stored storedSeries
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	for _, bucket := range stored.Buckets {
		if bucket[1] < 0 || bucket[1] > 1<<48 {
			return errors.New("a count is out of range")
		}
		s.Add(time.Duration(bucket[0]), bucket[1])
	}
	s.total, s.min, s.Max = stored.Total, min(max(stored.Min, 0), longest), min(max(stored.Max, stored.Min, 0), 100*longest)
	return nil
}
