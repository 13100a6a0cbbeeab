package stats

import (
	"math"
	"slices"
	"testing"
)

func TestMeanMatchesTheTable(t *testing.T) {
	// The standard error is sqrt(0.5), and t(0.975, 4) is 2.776.
	got := Mean([]float64{1, 2, 3, 4, 5}, 0.05)
	if radius := 2.776 * math.Sqrt(0.5); got.Center != 3 || math.Abs(got.High-3-radius) > 0.001 || math.Abs(3-got.Low-radius) > 0.001 {
		t.Errorf("got %+v", got)
	}
	if one := Mean([]float64{7}, 0.05); !math.IsInf(one.Low, -1) || !math.IsInf(one.High, 1) {
		t.Errorf("one sample gives %+v", one)
	}
}

func TestMiddleHalf(t *testing.T) {
	items := []float64{900, 3, 1, 2, -900, 4, 5, 0}
	got := MiddleHalf(items, func(x float64) float64 { return x })
	if !slices.Equal(got, []float64{1, 2, 3, 4}) || items[0] != 900 {
		t.Errorf("got %v, and the input is now %v", got, items)
	}
}

func TestMayDecide(t *testing.T) {
	for name, c := range map[string]struct {
		samples []float64
		want    bool
	}{
		"lost in noise": {[]float64{-0.08, 0.07, -0.05, 0.04}, false},
		"large":         {[]float64{-0.28, -0.13, -0.25, -0.16}, true},
		"quiet":         {[]float64{-0.004, 0.003, -0.002, 0.003}, true},
	} {
		if got := MayDecide(c.samples, 10, 0.01, 0.02); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
