package analysis

import (
	"slices"
	"testing"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

func benchmark(samples int, nsPerOp, allocsPerOp float64) *Profiled {
	return &Profiled{
		Benchmark: new(workload.Benchmark),
		Profile:   &workload.Profile{Ledger: &hotspot.Ledger{CPUSamples: samples}, NsPerOp: nsPerOp, AllocsPerOp: allocsPerOp, Busy: 1},
	}
}

func TestIsHot(t *testing.T) {
	for name, c := range map[string]struct {
		in    *Profiled
		share result.Share
		want  bool
	}{
		"a tenth of the CPU":               {benchmark(1000, 1000, 0), result.Share{CPU: 0.1}, true},
		"a hundredth of it":                {benchmark(1000, 1000, 0), result.Share{CPU: 0.01}, false},
		"two samples of twenty":            {benchmark(20, 1000, 0), result.Share{CPU: 0.1}, false},
		"half of much allocation":          {benchmark(1000, 1000, 10), result.Share{Allocs: 0.5}, true},
		"all of next to no allocation":     {benchmark(1000, 1e6, 1), result.Share{Allocs: 1}, false},
		"waiting, which takes no CPU time": {benchmark(1000, 1000, 0), result.Share{Wait: 0.1}, true},
	} {
		if got := c.in.isHot(c.share); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAnImportedProfileAloneSaysWhatIsHot(t *testing.T) {
	profiles := []*Profiled{benchmark(1000, 1000, 0), benchmark(1000, 1000, 0)}
	shares := map[int]result.Share{0: {CPU: 0.1}, 1: {CPU: 0.5}}
	f := &Ranked{Shares: shares}
	f.Weigh(profiles)
	if !slices.Equal(f.HotIn, []int{1, 0}) {
		t.Errorf("it is hot in %v", f.HotIn)
	}
	f = &Ranked{Shares: shares}
	f.Weigh(append(profiles, Imported("production", &hotspot.Ledger{CPUSamples: 1000})))
	if !IsCold(f) {
		t.Errorf("it costs nothing in production, and is hot in %v", f.HotIn)
	}
}
