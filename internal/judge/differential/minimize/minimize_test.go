package minimize

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestListKeepsJustWhatIsNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []int
		for i := range rapid.IntRange(1, 300).Draw(t, "length") {
			all = append(all, i)
		}
		needed := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.SampledFrom(all), 0, 3, rapid.ID).Draw(t, "needed")))
		hasAll := func(items []int) bool {
			return !slices.ContainsFunc(needed, func(n int) bool { return !slices.Contains(items, n) })
		}
		if got := List(all, hasAll, func() bool { return false }); !slices.Equal(got, needed) {
			t.Errorf("got %v, want %v", got, needed)
		}
	})
}

func TestLeastFindsAThreshold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := rapid.Uint64().Draw(t, "start")
		threshold := rapid.Uint64Max(got).Draw(t, "threshold")
		least(got, func(n uint64) bool {
			if n >= threshold {
				got = n
			}
			return n >= threshold
		})
		if got != threshold {
			t.Errorf("got %d", got)
		}
	})
}
