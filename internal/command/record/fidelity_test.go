package record

import (
	"math"
	"strings"
	"testing"
)

func stacks(counts map[string]float64) (all []stack) {
	for parts, count := range counts {
		all = append(all, stack{strings.Fields(parts), count})
	}
	return all
}

func TestOverlap(t *testing.T) {
	real := map[string]float64{"f parse": 600, "f sort": 380, "f sort less": 20}
	for _, c := range []struct {
		replayed map[string]float64
		want     float64
		differs  string
	}{
		{map[string]float64{"f parse": 1180, "f sort": 820}, 1, ""},
		{map[string]float64{"f parse": 1000}, 0.6, "parse"},
		{map[string]float64{"f parse": 300, "f sort": 400, "f reject": 300}, 0.7, "parse"},
		{map[string]float64{"f reject": 1000}, 0, "reject"},
		{nil, 0, ""},
	} {
		got, differences := overlap(stacks(real), stacks(c.replayed))
		isListed := c.differs == "" && len(differences) == 0
		for _, d := range differences {
			isListed = isListed || d.Where == c.differs
		}
		if math.Abs(got-c.want) > 0.005 || !isListed {
			t.Errorf("%v: got %.3f, and %v", c.replayed, got, differences)
		}
	}
}

func TestFewSamplesGetNoAllowanceForChance(t *testing.T) {
	if got, _ := overlap(stacks(map[string]float64{"f a": 3, "f b": 1}), stacks(map[string]float64{"f a": 500, "f b": 500})); got != 0.75 {
		t.Errorf("got %v", got)
	}
}
