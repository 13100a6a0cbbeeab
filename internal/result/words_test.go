package result

import "testing"

func TestASentenceNamesItsMeasureUnlessItSaysFasterOrSlower(t *testing.T) {
	for want, r := range map[string]Row{
		"2.00x faster (1.67x to 2.50x) in B": {Unit: UnitTime, Ratio: 0.5, Low: 0.4, High: 0.6},
		"2.00x slower (1.50x to 3.00x) in B": {Unit: UnitTime, Ratio: 2, Low: 1.5, High: 3},
		"time -10% (-20% to -5.0%) in B":     {Unit: UnitTime, Ratio: 0.9, Low: 0.8, High: 0.95},
		"time -50% (-80% to +10%) in B":      {Unit: UnitTime, Ratio: 0.5, Low: 0.2, High: 1.1},
		"time +100% (no interval) in B":      {Unit: UnitTime, Ratio: 2, Low: 1.5, High: Unbounded},
		"time up from none in B":             {Unit: UnitTime, Ratio: Unbounded, Low: 2, High: Unbounded},
		"bytes -50% in B":                    {Unit: UnitBytes, Ratio: 0.5, Low: 0.5, High: 0.5},
		"allocs unchanged in B":              {Unit: UnitAllocs, Ratio: 1, Low: 1, High: 1},
	} {
		r.Benchmark = "B"
		if got := r.Sentence(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSomeOf(t *testing.T) {
	names := []string{"a", "b", "c"}
	for n, want := range []string{"", "a", "a, b", "a, b and 1 more"} {
		if got := SomeOf(names[:n], 2); got != want {
			t.Errorf("SomeOf(%q, 2) = %q, want %q", names[:n], got, want)
		}
	}
}
