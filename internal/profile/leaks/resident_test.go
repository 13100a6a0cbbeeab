package leaks

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/result"
)

func TestDivide(t *testing.T) {
	for name, c := range map[string]struct {
		live.Vitals
		want result.Memory
	}{
		"after a burst": {
			live.Vitals{RSS: 350, BesideHeap: 20, System: 400, Released: 60, Heap: 50, Live: 40, Stacks: 2, Unreturned: 280},
			result.Memory{Resident: 350, Heap: 40, Stacks: 2, Runtime: 8, Unreturned: 288, OutsideGo: 12},
		},
		"with memory of C": {
			live.Vitals{RSS: 350, System: 60, Heap: 40, Live: 40, Stacks: 2, Unreturned: 10},
			result.Memory{Resident: 350, Heap: 40, Stacks: 2, Runtime: 8, Unreturned: 10, OutsideGo: 290},
		},
		"with a ballast": {
			live.Vitals{RSS: 50, BesideHeap: 20, System: 1010, Heap: 1000, Live: 1000, Stacks: 2},
			result.Memory{Resident: 50, Heap: 28, Stacks: 2, Runtime: 8, OutsideGo: 12, Untouched: 972},
		},
		"with pages that the runtime has not touched": {
			live.Vitals{RSS: 60, FromFiles: 7, System: 70, Heap: 40, Live: 40, Stacks: 2, Unreturned: 20},
			result.Memory{Resident: 60, Heap: 40, Stacks: 2, Runtime: 8, Unreturned: 3, OutsideGo: 7},
		},
		"on another machine": {
			live.Vitals{System: 70, Heap: 50, Live: 40, Stacks: 2, Unreturned: 10},
			result.Memory{Heap: 40, Stacks: 2, Runtime: 8, Unreturned: 20},
		},
	} {
		if got := *divide(c.Vitals); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestPartsAddUpToTheRSS(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		n := rapid.SliceOfN(rapid.Int64Range(0, 1000), 8, 8).Draw(t, "figures")
		m := divide(live.Vitals{RSS: n[0] + 1, BesideHeap: n[1], System: n[2], Released: n[3], Heap: n[4], Live: n[5], Stacks: n[6], Unreturned: n[7]})
		if m.Heap+m.Stacks+m.Runtime+m.Unreturned+m.OutsideGo != m.Resident || min(m.Heap, m.Stacks, m.Runtime, m.Unreturned, m.OutsideGo) < 0 {
			t.Fatalf("got %+v", m)
		}
	})
}
