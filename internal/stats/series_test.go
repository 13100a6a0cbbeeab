package stats

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestBucketsHoldEveryTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Series
		for _, n := range rapid.SliceOfN(rapid.Int64Range(0, int64(2*longest)), 1, 20).Draw(t, "times") {
			s.Add(time.Duration(n), 1)
		}
		buckets, count := s.Buckets(), int64(0)
		for _, b := range buckets {
			count += b.Count
		}
		if count != s.Count || buckets[0].Low > s.min || buckets[len(buckets)-1].High <= s.Max {
			t.Fatalf("%d times from %v to %v in %v", s.Count, s.min, s.Max, buckets)
		}
	})
}
