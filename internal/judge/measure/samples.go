package measure

// This file turns a trial's turns and runs into samples.

import (
	"cmp"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

// A run is a whole one, or all the measured turns of a process.
type run struct {
	workload.Reading
	turns map[string][]float64 // the time and the CPU time of an operation in each
}

func wholeRun(reading workload.Reading) run {
	if cpu := reading.CPUPerOp(); cpu > 0 {
		reading.PerOp[result.UnitCPU] = cpu
	}
	return run{Reading: reading}
}

// joinTurns adds up the turns of a process, without the time that other processes took from it.
func joinTurns(turns []workload.Reading, pace workload.Pace) run {
	// Where a benchmark may wait now and then, or has several threads at work, its CPU time says nothing of what was taken.
	computes := pace.Loop.Goroutines == 1 && !pace.Loop.IsLumpy
	sum := run{Reading: workload.Reading{PerOp: make(map[string]float64)}}
	costs := make(map[string][]float64)
	for _, turn := range turns {
		if turn.Preempted && computes && turn.CPU < turn.Wall {
			turn.PerOp[result.UnitTime] *= float64(turn.CPU) / float64(turn.Wall)
			turn.Wall = turn.CPU
		}
		for unit, value := range turn.PerOp {
			sum.PerOp[unit] += value * float64(turn.Iterations)
		}
		sum.Iterations, sum.Wall, sum.CPU = sum.Iterations+turn.Iterations, sum.Wall+turn.Wall, sum.CPU+turn.CPU
		costs[result.UnitTime], costs[result.UnitCPU] = append(costs[result.UnitTime], turn.PerOp[result.UnitTime]), append(costs[result.UnitCPU], turn.CPUPerOp())
	}
	for unit := range sum.PerOp {
		sum.PerOp[unit] /= float64(sum.Iterations)
	}
	size := cmp.Or(turns[0].InputSize, pace.Loop.InputSize)
	if sum = wholeRun(sum.Reading); size > 0 {
		sum.PerOp[unitThroughput] = float64(size) / sum.PerOp[result.UnitTime] * float64(time.Second) / 1e6
	}
	sum.turns = costs
	return sum
}

// dropStrayBytes takes out the runtime's own allocations, which come to nothing in a long run. A survey may
// have had a few more of those than the other, so two runs that both have so little are treated alike.
func (runs pair) dropStrayBytes(p paces) {
	var isStray [2]bool
	for side, r := range runs {
		n := float64(r.Iterations)
		isFew := r.PerOp[result.UnitAllocs]*n < min(workload.StrayAllocs, n/2)
		isStray[side] = isFew && (p[side].BytesPerOp == 0 || r.PerOp[result.UnitBytes]*n <= workload.StrayBytes)
	}
	for side, r := range runs {
		if other := 1 - side; isStray[side] && (p[side].BytesPerOp == 0 || isStray[other] && p[other].BytesPerOp == 0) {
			r.PerOp[result.UnitBytes] = 0
		}
	}
}

// units returns those that both sides have reported in every layout.
func (t *trial) units() []string {
	var units []string
	for _, p := range t.layouts[0] {
		for unit := range p[Old].PerOp {
			if !slices.Contains(units, unit) && !slices.ContainsFunc(t.values(unit), func(pairs []sample) bool { return len(pairs) == 0 }) {
				units = append(units, unit)
			}
		}
	}
	if !slices.ContainsFunc(slices.Concat(t.values(result.UnitFailed)...), func(s sample) bool { return s != sample{} }) {
		units = slices.DeleteFunc(units, func(unit string) bool { return unit == result.UnitFailed })
	}
	slices.SortFunc(units, compareUnits)
	return units
}

// values returns each layout's samples: one for each pair of whole runs, or one for all its divided runs.
func (t *trial) values(unit string) [][]sample {
	layouts := make([][]sample, len(t.layouts))
	for i, pairs := range t.layouts {
		for _, p := range pairs {
			before, hadIt := p[Old].PerOp[unit]
			if after, hasIt := p[New].PerOp[unit]; hadIt && hasIt {
				layouts[i] = append(layouts[i], sample{before, after})
			}
		}
		if t.paces.areDivided() && len(layouts[i]) > 0 {
			layouts[i] = []sample{t.rounded(unit, meanOf(layouts[i]))}
		}
	}
	return layouts
}

// rounded is for a sample of divided runs.
func (t *trial) rounded(unit string, s sample) sample {
	if unit != result.UnitBytes && unit != result.UnitAllocs {
		return s
	}
	return sample{t.paces[Old].Loop.WholeCount(unit, s.old), t.paces[New].Loop.WholeCount(unit, s.new)}
}

func meanOf(samples []sample) (mean sample) {
	for _, s := range samples {
		mean.old, mean.new = mean.old+s.old/float64(len(samples)), mean.new+s.new/float64(len(samples))
	}
	return mean
}
