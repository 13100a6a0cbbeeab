package fix

import (
	"testing"

	"github.com/hotline/hotline/internal/result"
)

func TestAChangeMustEarnItsLines(t *testing.T) {
	if n := addedLines("--- a/p.go\n+++ b/p.go\n@@ -1,2 +1,4 @@\n same\n-old\n+new\n+\n+more\n"); n != 1 {
		t.Errorf("%d lines are added", n)
	}
	for _, c := range []struct {
		lines  int
		unit   string
		ratio  float64
		isKept bool
	}{
		{0, result.UnitTime, 0.97, true}, {2, result.UnitBytes, 0.97, true},
		{4, result.UnitTime, 0.97, false}, {4, result.UnitTime, 0.95, true},
		{15, result.UnitTime, 0.95, false}, {15, result.UnitAllocs, 0.9, false}, {4, result.UnitAllocs, 0.92, false},
		{40, result.UnitTime, 0.89, true}, {40, result.UnitBytes, 0.75, true},
	} {
		rows := []result.Row{{Unit: result.UnitCPU, Ratio: 0.5, Verdict: result.Better}, {Unit: c.unit, Ratio: c.ratio, Verdict: result.Better}}
		if why := whyNotWorth(c.lines, rows, 0.02); (why == "") != c.isKept {
			t.Errorf("%+v: %q", c, why)
		}
	}
}
