package leaks

import (
	"testing"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
)

func TestNoLineHoldsMoreThanTheLiveHeap(t *testing.T) {
	const exact = 13_000_000
	r := &Record{last: live.Vitals{Live: exact}, snapshots: []snapshot{{vitals: live.Vitals{Live: exact}, heap: map[stackID]int64{1: 19_500_000, 2: 6_500_000}}}}
	heap := &profile.Profile{Sample: []*profile.Sample{{Value: []int64{1, 19_500_000, 1, 19_500_000}}, {Value: []int64{1, 6_500_000, 1, 6_500_000}}}}
	if held := r.DropFloating(heap); held != exact || heap.Sample[0].Value[3] != exact*3/4 {
		t.Errorf("%v are held, %d of them by the first line", held, heap.Sample[0].Value[3])
	}
	line := &suspect{amount: func(s snapshot) int64 { return s.heap[1] }}
	if leak := r.leakOf(line, result.HeapLeak); leak.Now != exact*3/4 || leak.Course[0].Amount != leak.Now {
		t.Errorf("got %+v", leak)
	}
}
