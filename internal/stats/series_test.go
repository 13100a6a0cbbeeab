package stats

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

func TestBucketsHoldEveryTime(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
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

func TestMergedSeriesAreAsOne(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var whole, merged Series
		for _, times := range rapid.SliceOf(rapid.SliceOf(rapid.Int64Range(0, int64(time.Hour)))).Draw(t, "parts") {
			var part, stored Series
			for _, d := range times {
				part.Add(time.Duration(d), 1)
				whole.Add(time.Duration(d), 1)
			}
			text, err := json.Marshal(&part)
			if err = errors.Join(err, json.Unmarshal(text, &stored)); err != nil {
				t.Fatal(err)
			}
			merged.Merge(&stored)
		}
		if merged.Latencies() != whole.Latencies() || !slices.Equal(merged.Buckets(), whole.Buckets()) {
			t.Fatalf("merged %+v, want %+v", merged.Latencies(), whole.Latencies())
		}
	})
}
