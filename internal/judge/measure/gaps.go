package measure

import (
	"fmt"
	"math"
	"slices"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

const unitThroughput = "MB/s"

// gapsIn returns what the rows of one benchmark leave open, given the runs that they were made of.
func gapsIn(name result.BenchmarkName, old, new *runs, rows []result.Row, declared workload.Units) (gaps []result.Gap) {
	add := func(kind result.GapKind, unit, detail, remedy string) {
		gaps = append(gaps, result.Gap{Kind: kind, BenchmarkName: name, Unit: unit, Detail: detail, Remedy: remedy})
	}
	oldUnits := unitsOf(old)
	for _, unit := range unitsOf(old, new) {
		isCompared := slices.ContainsFunc(rows, func(r result.Row) bool { return r.Unit == unit })
		switch {
		case !old.isFinite(unit) || !new.isFinite(unit):
			add(result.GapNotANumber, unit, "reports NaN or Inf for "+unit, "have it report a number, or leave the metric out")
		case !isCompared && slices.Contains(oldUnits, unit):
			add(result.GapMissing, unit, "reports "+unit+" on the old side, and not on the new", "report it on both, with the same flags")
		case isCompared && declared.IsUnclear(unit):
			add(result.GapUnclearUnit, unit, "reports "+unit+", whose Unit lines do not agree on better=higher or better=lower", "declare one of the two on both sides")
		case declared.IsGuessed(unit) && slices.ContainsFunc(rows, func(r result.Row) bool { return r.Unit == unit && r.Verdict == result.Better }):
			add(result.GapUnclearUnit, unit, "reports less "+unit+", and nothing says whether that is better", "print a line such as \"Unit "+unit+" better=lower\"")
		}
	}
	oldLow, oldHigh, hadSize := old.inputSize()
	newLow, newHigh, hasSize := new.inputSize()
	if hadSize && hasSize && (newHigh < oldLow || oldHigh < newLow) {
		size := func(low, high float64) string { return result.Quantity(math.Round((low+high)/2), result.UnitBytes) }
		add(result.GapOtherInput, unitThroughput,
			fmt.Sprintf("has another input: by its MB/s an operation was of %s, and is now of %s", size(oldLow, oldHigh), size(newLow, newHigh)),
			"run both sides on one input")
	}
	return gaps
}

// Gaps returns what the rows leave open.
func (c *Comparison) Gaps() (gaps []result.Gap) {
	for _, t := range c.trials {
		if t.rows == nil {
			continue
		}
		name := t.benchmark.ID()
		var sides [2]runs
		for _, p := range slices.Concat(t.layouts...) {
			sides[Old].add(p[Old].Reading)
			sides[New].add(p[New].Reading)
		}
		gaps = append(gaps, slices.DeleteFunc(gapsIn(name, &sides[Old], &sides[New], t.rows, t.benchmark.Units), func(g result.Gap) bool {
			// hotline adds these itself, where the system's clock has moved and where requests fail.
			return g.Kind == result.GapMissing && (g.Unit == result.UnitCPU || g.Unit == result.UnitFailed)
		})...)
		if slices.ContainsFunc(t.rows, func(r result.Row) bool { return r.Unit == result.UnitFailed && max(r.Old, r.New) > 0.5 }) {
			gaps = append(gaps, result.Gap{Kind: result.GapFailed, BenchmarkName: name, Unit: result.UnitFailed,
				Detail: "fails most of its requests, so the figures are those of errors", Remedy: "send requests that succeed"})
		}
	}
	return gaps
}
