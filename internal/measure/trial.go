package measure

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

// A trial is the measuring of one benchmark.
type trial struct {
	benchmark  *workload.Benchmark
	order      *rand.Rand
	paces      [2]workload.Pace
	iterations int // the same on both sides, since some costs depend on it
	pairs      int // for each layout

	layouts [][]pair
	spent   time.Duration
	rows    []result.Row
}

// A pair is two runs, one straight after the other, indexed by Side.
type pair [2]workload.Reading

const (
	runTime       = 15 * time.Millisecond // long enough for several garbage collections
	longestRun    = 60 * time.Millisecond // of the slower side, where they differ much
	timePerLayout = 400 * time.Millisecond
	mostPairs     = 10
)

func (t *trial) plan(ctx context.Context, rig Rig) (err error) {
	for _, side := range []Side{Old, New} {
		if t.paces[side], err = rig.Pace(ctx, side, t.benchmark); err != nil {
			return err
		}
	}
	before, after := t.paces[Old], t.paces[New]
	mean := workload.Pace{NsPerOp: math.Sqrt(before.NsPerOp * after.NsPerOp)}
	slower := workload.Pace{NsPerOp: max(before.NsPerOp, after.NsPerOp)}
	// Where set-up is dear, longer runs cost little more; and where the timer
	// counts it, only longer runs make it negligible.
	outweighSetup := max(max(before.Setup, after.Setup)/2, min(20*max(before.TimedSetup, after.TimedSetup), time.Second))
	t.iterations = max(min(mean.Iterations(runTime), slower.Iterations(longestRun)), slower.Iterations(outweighSetup))
	t.pairs = int(max(1, min(timePerLayout/(before.Duration(t.iterations)+after.Duration(t.iterations)), mostPairs)))
	return nil
}

func (t *trial) run(ctx context.Context, rig Rig, layout int) error {
	if t.iterations == 0 {
		if err := t.plan(ctx, rig); err != nil {
			return err
		}
	}
	first := Side(t.order.IntN(2))
	runPair := func(n int) (p pair, err error) {
		first = New - first // each side goes first equally often
		for _, side := range []Side{first, New - first} {
			if p[side], err = rig.Run(ctx, side, layout, t.benchmark, n, t.paces[side].Duration(n)); err != nil {
				return p, err
			}
		}
		return p, nil
	}
	var idle pair
	if t.iterations > 4*workload.IdleIterations {
		var err error
		if idle, err = runPair(workload.IdleIterations); err != nil {
			return err
		}
	}
	// Where the sides start up alike, one figure for both keeps its noise out of the ratio.
	if low, high := min(idle[Old].CPU, idle[New].CPU), max(idle[Old].CPU, idle[New].CPU); high < low*3/2+3*time.Millisecond {
		idle[Old].CPU, idle[New].CPU = low, low
	}
	pairs := make([]pair, t.pairs)
	for i := range pairs {
		if i%2 == 0 {
			first = Side(t.order.IntN(2))
		}
		var err error
		if pairs[i], err = runPair(t.iterations); err != nil {
			return err
		}
		for side, reading := range pairs[i] {
			reading.PerOp[result.UnitCPU] = cpuPerOp(reading, idle[side])
		}
	}
	t.layouts = append(t.layouts, pairs)
	return nil
}

// cpuPerOp takes start-up and set-up out of a process's CPU time: by an idle
// run or, for a few long iterations, by the timed share of the wall time.
func cpuPerOp(run, idle workload.Reading) float64 {
	if idle.Iterations > 0 {
		return max(0, float64(run.CPU-idle.CPU)) / float64(run.Iterations-idle.Iterations)
	}
	return float64(run.CPU) * run.PerOp[result.UnitTime] / float64(max(run.Wall, 1))
}

// units returns those that every run has reported.
func (t *trial) units() []string {
	var units []string
	for unit := range t.layouts[0][0][Old].PerOp {
		if !slices.ContainsFunc(slices.Concat(t.layouts...), func(p pair) bool {
			_, before := p[Old].PerOp[unit]
			_, after := p[New].PerOp[unit]
			return !before || !after
		}) {
			units = append(units, unit)
		}
	}
	slices.SortFunc(units, compareUnits)
	return units
}

func (t *trial) values(unit string) [][]sample {
	layouts := make([][]sample, len(t.layouts))
	for i, pairs := range t.layouts {
		for _, p := range pairs {
			layouts[i] = append(layouts[i], sample{p[Old].PerOp[unit], p[New].PerOp[unit]})
		}
	}
	return layouts
}
