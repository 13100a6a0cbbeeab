package judge

import (
	"testing"

	"github.com/hotline/hotline/internal/result"
)

func TestALargeGainIsSettledEvenIfAnotherDecidesTheVerdict(t *testing.T) {
	goal := Goal{Margin: DefaultMargin}
	plain := result.Row{Benchmark: "A", Unit: result.UnitTime, Ratio: 0.5, Low: 0.45, High: 0.55, Verdict: result.Better, Samples: 4}
	for ratio, want := range map[float64]bool{0.64: false, 0.98: true} {
		vague := result.Row{Benchmark: "B", Unit: result.UnitTime, Ratio: ratio, Low: 0.4, High: 1.015, Verdict: result.Unsure, Samples: 4}
		if got := goal.settled([]result.Row{vague}, []result.Row{plain, vague}); got != want {
			t.Errorf("a ratio of %v: settled is %t", ratio, got)
		}
	}
}

func TestACacheCountsOnlyIfTheGoalLetsIt(t *testing.T) {
	row := result.Row{Benchmark: "A", Unit: result.UnitTime, Ratio: 0.01, Low: 0.009, High: 0.011, Verdict: result.Better}
	e := Evidence{Rows: []result.Row{row}, Checks: []result.Check{{VariedInputs: []result.VariedInputs{{BenchmarkName: row.Name(), Ratio: 1.02}}}}}
	for noCaches, want := range map[bool]result.Verdict{false: result.Verified, true: result.NoGain} {
		if got, reason := e.speed(Goal{Margin: DefaultMargin, NoCaches: noCaches}); got != want {
			t.Errorf("NoCaches %t: %s, %s", noCaches, got, reason)
		}
	}
}
