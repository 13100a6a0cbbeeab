package measure

// This file turns a trial's samples into rows.

import (
	"math"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
)

// noisyRows counts the trial's rows that could raise a false alarm. One whose ratio hardly varies
// cannot, and those of time, CPU time and throughput move together.
func (t *trial) noisyRows() (n int) {
	const steady = 1.01
	if t.isSameCode {
		return 0
	} else if len(t.layouts) == 0 {
		return 1
	}
	for _, unit := range t.units() {
		all := slices.Concat(t.values(unit)...)
		varies := func(s sample) bool { return !within(s.new*all[0].old, s.old*all[0].new, steady) }
		if !isTime(unit) && slices.ContainsFunc(all, varies) {
			n++
		}
	}
	return n + 1
}

// summarize sets the rows. alpha is the chance that an interval may miss.
func (t *trial) summarize(alpha, margin float64) {
	b := t.benchmark
	for _, unit := range t.units() {
		samples := t.steadiest(unit)
		row := pairedRow(samples, unit, b.Units, alpha, margin)
		if t.isEarly() {
			row = t.earlyRow(unit, margin)
		} else if hasMoved(row) {
			row = t.sized(row, samples, margin)
		}
		if t.isDistant && isTime(unit) && row.Verdict == result.Better {
			row = finishRow(row, stats.Interval{Center: row.Ratio, Low: row.Low / alignment, High: row.High * alignment}, margin)
		}
		if t.isSameCode {
			row.Old = (row.Old + row.New) / 2
			row.New, row.Ratio, row.Low, row.High, row.Verdict, row.SameCode = row.Old, 1, 1, 1, result.Same, true
		}
		row.Package, row.Benchmark, row.PerRequest = b.Package.ImportPath, b.Label, b.Kind == result.KindService
		t.rows = append(t.rows, row)
	}
	doubtRoundedCounts(t.rows, margin)
}

// isEarly reports whether the trial may have rows though its layouts are too few to show what those do.
func (t *trial) isEarly() bool {
	return (t.isHurried || t.isGuard) && t.paces.areDivided() && len(t.layouts) < FewestLayouts && len(slices.Concat(t.layouts...)) >= t.fewestEarlyRuns()
}

func (t *trial) fewestEarlyRuns() int {
	if t.isGuard {
		return 2
	}
	return 3
}

// earlyRow takes each pair of processes as a sample, and widens a time's interval by more than layouts are known to cause.
func (t *trial) earlyRow(unit string, margin float64) result.Row {
	const allowance = 4 * layoutEffect
	var samples [][]sample
	for _, runs := range slices.Concat(t.layouts...) {
		samples = append(samples, []sample{t.rounded(unit, sample{runs[Old].PerOp[unit], runs[New].PerOp[unit]})})
	}
	row := pairedRow(samples, unit, t.benchmark.Units, sizeAlpha, margin)
	if row.Samples = len(t.layouts); !isTime(unit) || row.Low <= 0 {
		return row
	}
	radius := math.Hypot(math.Log(row.High/row.Ratio), allowance/math.Sqrt(float64(len(t.layouts))))
	return finishRow(row, stats.Interval{Center: row.Ratio, Low: row.Ratio / math.Exp(radius), High: row.Ratio * math.Exp(radius)}, margin)
}

// layoutEffect is about the largest standard deviation of a time between layouts that bench/timing shows.
const layoutEffect = 0.03

// alignment is about the most that a tight loop gains from a new place within its function. A change that is
// inlined into a benchmark's set-up moves the loop in the same way in every layout.
const alignment = 1.5

func isTime(unit string) bool {
	return unit == result.UnitTime || unit == result.UnitCPU || unit == unitThroughput
}

// sizeAlpha is the chance that the interval of a row which has moved misses. That it has moved is no longer in question.
const sizeAlpha = 0.02

// sized gives a row that has moved the interval that says how far.
func (t *trial) sized(row result.Row, samples [][]sample, margin float64) result.Row {
	if row = pairedRow(samples, row.Unit, t.benchmark.Units, sizeAlpha, margin); !t.isLargeChange(row) {
		return row
	}
	// Beside a large change layouts count for little, so each pair of processes is a sample. The
	// error is still taken to be no less than the layouts show.
	logs := t.logRatios(row.Unit)
	layouts, _, _ := byLayout(samples, scale{logarithmic: true})
	radius := stats.Around(0, max(stats.StandardError(logs), stats.StandardError(layouts)), len(logs), sizeAlpha).High
	// Unlike code feels a machine's changing state in unlike ways, which a few seconds cannot show.
	const ofTheChange, mostDrift = 0.15, 0.08
	radius = max(min(radius, math.Log(row.High/row.Ratio)), min(ofTheChange*math.Abs(math.Log(row.Ratio)), mostDrift))
	return finishRow(row, stats.Interval{Center: row.Ratio, Low: row.Ratio / math.Exp(radius), High: row.Ratio * math.Exp(radius)}, margin)
}

// logRatios returns that of each pair of processes.
func (t *trial) logRatios(unit string) (logs []float64) {
	for _, runs := range slices.Concat(t.layouts...) {
		logs = append(logs, math.Log(runs[New].PerOp[unit]/runs[Old].PerOp[unit]))
	}
	return logs
}

func (t *trial) isLargeChange(r result.Row) bool {
	return t.paces.areDivided() && isTime(r.Unit) && hasMoved(r) && r.Ratio > 0 && !within(r.Ratio, 1, largeChange)
}

// isFutile reports whether the time will most likely be unsure when the budget is spent.
func (t *trial) isFutile(options Options, alpha float64) bool {
	differences, _, _ := byLayout(t.steadiest(result.UnitTime), scale{logarithmic: true})
	if t.isEarly() { // only the spread between processes is known yet
		noise := float64(min(len(t.layouts), 2)) * stats.StandardError(t.logRatios(result.UnitTime))
		return stats.Mean(differences, 1).Center > -max(options.Margin/2, noise) && !slices.ContainsFunc(t.rows, hasMoved)
	}
	layouts := min(mostRounds, int(t.allowance/max(1, t.spent/time.Duration(len(differences)))))
	return !stats.MayDecide(differences, max(layouts, len(differences)), alpha, options.Margin)
}
