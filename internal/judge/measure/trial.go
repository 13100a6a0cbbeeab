package measure

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
	"github.com/hotline/hotline/internal/workload"
)

// A trial is the measuring of one benchmark.
type trial struct {
	benchmark *workload.Benchmark
	order     *rand.Rand
	hurried   bool

	paces      [2]workload.Pace
	iterations int           // the same on both sides, since some costs depend on it
	pairTime   time.Duration // as last seen

	layouts [][]pair
	spent   time.Duration
	atEnd   bool
	rows    []result.Row
}

// A pair is two runs, one straight after the other, indexed by Side.
type pair [2]workload.Reading

const (
	// Shorter runs see more nearly the same machine. But each run starts with a
	// fresh heap, so where the sides make different garbage, it must last for
	// some collections, or their cost would be missed.
	shortRun      = 2 * time.Millisecond
	collectingRun = 20 * time.Millisecond
	firstHeapGoal = 4 << 20
	longestRun    = 60 * time.Millisecond // of the slower side, where they differ much

	timePerLayout = 300 * time.Millisecond
	// A process has a speed of its own too, from its hash seeds and addresses.
	pairsPerProcess = 20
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
	t.iterations = min(mean.Iterations(shortRun), slower.Iterations(longestRun))
	alike := func(a, b float64) bool { return max(a, b) <= 1.1*min(a, b) }
	sameGarbage := alike(before.BytesPerOp, after.BytesPerOp) && alike(before.AllocsPerOp, after.AllocsPerOp)
	for _, pace := range t.paces {
		if n := pace.Iterations(collectingRun); !sameGarbage && float64(n)*pace.BytesPerOp > firstHeapGoal {
			t.iterations = max(t.iterations, min(n, int(3*firstHeapGoal/pace.BytesPerOp), slower.Iterations(longestRun)))
		}
	}
	// Where the timer counts set-up, only longer runs make it negligible.
	setup, faster := max(before.TimedSetup, after.TimedSetup), workload.Pace{NsPerOp: min(before.NsPerOp, after.NsPerOp)}
	t.iterations = max(t.iterations, slower.Iterations(min(20*setup, time.Second)), min(faster.Iterations(50*setup), slower.Iterations(longestRun)))
	if before.Batch > 0 {
		t.iterations = min(before.Batch, after.Batch)
	}
	if before.ExitCode != after.ExitCode {
		return &SideError{New, fmt.Errorf("%s exits with status %d, and with %d without the change, so their times cannot be compared", t.benchmark.Label, after.ExitCode, before.ExitCode)}
	}
	t.pairTime = before.Duration(t.iterations) + after.Duration(t.iterations)
	return nil
}

func (t *trial) run(ctx context.Context, rig Rig, layout int) error {
	if t.iterations == 0 {
		if err := t.plan(ctx, rig); err != nil {
			return err
		}
	}
	var pairs []pair
	length := timePerLayout
	if ratio := t.paces[Old].NsPerOp / t.paces[New].NsPerOp; t.hurried && max(ratio, 1/ratio) > 2 {
		length /= 2
	}
	wanted, start := int(max(1, length/t.pairTime)), time.Now()
	processes := (wanted + pairsPerProcess - 1) / pairsPerProcess
	for range processes {
		more, err := t.runProcesses(ctx, rig, layout, wanted/processes)
		if err != nil {
			return err
		}
		pairs = append(pairs, more...)
	}
	t.pairTime = max(time.Since(start)/time.Duration(len(pairs)), shortRun)
	t.layouts = append(t.layouts, pairs)
	return nil
}

// runProcesses starts a process for each side, and alternates their runs.
func (t *trial) runProcesses(ctx context.Context, rig Rig, layout, count int) ([]pair, error) {
	// The length varies, so that no one count of collections in a run decides.
	n := max(1, int(float64(t.iterations)*(0.8+0.5*t.order.Float64())))
	var series [2]workload.Series
	first := Side(t.order.IntN(2))
	for _, side := range []Side{first, New - first} {
		var err error
		if series[side], err = rig.Start(ctx, side, layout, t.benchmark, n, count, t.pairTime); err != nil {
			return nil, err
		}
		defer series[side].Close()
	}
	pairs := make([]pair, count)
	core := byte(t.order.Uint32())
	for i := range pairs {
		// Each side goes first once in every two pairs.
		if first = New - first; i%2 == 0 {
			first = Side(t.order.IntN(2))
		}
		for _, side := range []Side{first, New - first} {
			reading, err := series[side].Next(core)
			if err != nil {
				return nil, blame(side, err)
			}
			if cpu := reading.CPUPerOp(); cpu > 0 {
				reading.PerOp[result.UnitCPU] = cpu
			}
			pairs[i][side] = reading
		}
	}
	return pairs, nil
}

// isFutile reports whether the time will most likely be unsure when the budget is spent.
func (t *trial) isFutile(options Options, alpha float64) bool {
	differences, _, _ := byLayout(t.values(result.UnitTime), scale{logarithmic: true})
	layouts := min(mostLayouts, int(options.TimePerBenchmark/max(1, t.spent/time.Duration(len(differences)))))
	return !stats.MayDecide(differences, max(layouts, len(differences)), alpha, options.Margin)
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

func (t *trial) values(unit string) [][]sample {
	layouts := make([][]sample, len(t.layouts))
	for i, pairs := range t.layouts {
		for _, p := range pairs {
			before, hadIt := p[Old].PerOp[unit]
			if after, hasIt := p[New].PerOp[unit]; hadIt && hasIt {
				layouts[i] = append(layouts[i], sample{before, after})
			}
		}
	}
	return layouts
}
