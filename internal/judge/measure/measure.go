// Package measure compares the cost of two versions of the user's code.
//
// Two things make short benchmarks lie. The machine's speed drifts, so the
// versions alternate in runs of a few milliseconds, on one core, in random order. And
// a binary's speed depends on where the linker put its functions, so each version is
// linked several ways, and each such layout counts as a single sample.
package measure

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

// A Side is one of the two versions.
type Side int

// The sides.
const (
	Old Side = iota
	New
)

// A Rig builds and runs the two versions.
type Rig interface {
	// Link makes ready a layout, counted from 1, of both sides.
	Link(ctx context.Context, layout int, benchmarks []*workload.Benchmark) error
	Pace(ctx context.Context, side Side, b *workload.Benchmark) (workload.Pace, error)
	// Start prepares count runs of n iterations. A pair of runs takes about as long as expected.
	Start(ctx context.Context, side Side, layout int, b *workload.Benchmark, n, count int, expected time.Duration) (workload.Series, error)
}

// Options tune a comparison.
type Options struct {
	Margin float64 // a ratio this close to 1 is the same
	// TimePerBenchmark is the time that one benchmark may take, links included. The
	// first look is taken whatever it costs.
	TimePerBenchmark time.Duration
	// Settled reports whether a benchmark with these rows needs no more runs.
	// It also gets the rows of all benchmarks so far.
	Settled func(own, all []result.Row) bool
	// Hurried is for trying many changes. It gives up on a benchmark whose time
	// the budget is unlikely to decide, and spends less on one that is plain.
	Hurried bool
	// Order decides which side of a pair runs first. If nil, it is seeded anew.
	Order *rand.Rand
}

// looks are the numbers of layouts at which a comparison may stop because of
// what it sees. Otherwise it stops when its time is spent, or at mostLayouts.
var looks = []int{4, 8, 16, 32, 64}

const mostLayouts = 100

// falseAlarmRate bounds the chance that any interval of a comparison misses the
// truth, over all its rows and looks. The looks get a third of it between them,
// since what shows early is large; the end gets the rest.
const falseAlarmRate = 0.035

// A Comparison is the result of Compare.
type Comparison struct {
	Rows   []result.Row
	trials []*trial
	// endAlpha is the chance that a row's last interval may miss.
	endAlpha float64
}

// Compare measures benchmarks on both sides until each is settled.
func Compare(ctx context.Context, rig Rig, benchmarks []*workload.Benchmark, options Options) (*Comparison, error) {
	c := new(Comparison)
	order := cmp.Or(options.Order, rand.New(rand.NewPCG(rand.Uint64(), 0)))
	for _, b := range benchmarks {
		c.trials = append(c.trials, &trial{benchmark: b, order: order, hurried: options.Hurried})
	}
	open := slices.Clone(c.trials)
	for layout := 1; len(open) > 0 && layout <= mostLayouts; layout++ {
		if err := runLayout(ctx, rig, layout, open); err != nil {
			return nil, err
		}
		if layout < looks[0] {
			continue
		}
		for _, t := range open {
			t.atEnd = layout == mostLayouts || t.spent+t.spent/time.Duration(layout) > options.TimePerBenchmark
		}
		look := slices.Contains(looks, layout)
		if look || slices.ContainsFunc(open, func(t *trial) bool { return t.atEnd }) {
			c.summarize(options.Margin)
		}
		open = slices.DeleteFunc(open, func(t *trial) bool {
			return t.atEnd || look && (options.Settled(t.rows, c.Rows) || options.Hurried && t.isFutile(options, c.endAlpha))
		})
	}
	return c, nil
}

func runLayout(ctx context.Context, rig Rig, layout int, trials []*trial) error {
	benchmarks := make([]*workload.Benchmark, len(trials))
	for i, t := range trials {
		benchmarks[i] = t.benchmark
	}
	start := time.Now()
	if err := rig.Link(ctx, layout, benchmarks); err != nil {
		return err
	}
	linking := time.Since(start) / time.Duration(len(trials))
	for _, t := range trials {
		start := time.Now()
		if err := t.run(ctx, rig, layout); err != nil {
			return err
		}
		t.spent += linking + time.Since(start)
	}
	return nil
}

func (c *Comparison) summarize(margin float64) {
	rows := 0
	for _, t := range c.trials {
		for _, unit := range t.units() {
			// A row whose sides always agree cannot raise an alarm.
			if slices.ContainsFunc(slices.Concat(t.values(unit)...), func(s sample) bool { return s.old != s.new }) {
				rows++
			}
		}
	}
	c.Rows, c.endAlpha = nil, falseAlarmRate/float64(max(rows, 1))*2/3
	for _, t := range c.trials {
		t.rows = nil
		alpha := falseAlarmRate / float64(max(rows, 1)) / 3 / float64(len(looks))
		if t.atEnd {
			alpha = c.endAlpha
		}
		for _, unit := range t.units() {
			row := pairedRow(t.values(unit), unit, t.benchmark.Units, alpha, margin)
			row.Package, row.Benchmark, row.PerRequest = t.benchmark.Package.ImportPath, t.benchmark.Label, t.benchmark.Kind == result.KindService
			t.rows = append(t.rows, row)
		}
		doubtRoundedCounts(t.rows, margin)
		c.Rows = append(c.Rows, t.rows...)
	}
}

// SavesAllocation reports whether any of the benchmarks allocates less on the new side.
func SavesAllocation(ctx context.Context, rig Rig, benchmarks []*workload.Benchmark) (bool, error) {
	// The runtime's own allocations move the bytes a little.
	const steady = 0.998
	if err := rig.Link(ctx, 1, benchmarks); err != nil {
		return false, err
	}
	for _, b := range benchmarks {
		t := trial{benchmark: b}
		if err := t.plan(ctx, rig); err != nil {
			return false, err
		}
		// Of a very slow benchmark, the pace has no counts.
		if before, after := t.paces[Old], t.paces[New]; !before.Counted || !after.Counted || after.AllocsPerOp < before.AllocsPerOp || after.BytesPerOp < steady*before.BytesPerOp {
			return true, nil
		}
	}
	return false, nil
}

// Glance returns the ratio of new to old in each unit, from one layout and so with no interval.
func Glance(ctx context.Context, rig Rig, b *workload.Benchmark, runs int) (map[string]float64, error) {
	t := trial{benchmark: b, order: rand.New(rand.NewPCG(rand.Uint64(), 0)), hurried: true}
	if err := rig.Link(ctx, 1, []*workload.Benchmark{b}); err != nil {
		return nil, err
	}
	for range runs {
		if err := t.run(ctx, rig, 1); err != nil {
			return nil, err
		}
	}
	ratios := make(map[string]float64)
	for _, unit := range t.units() {
		ratios[unit] = pairedRow([][]sample{slices.Concat(t.values(unit)...)}, unit, b.Units, 1, 0).Ratio
	}
	return ratios, nil
}
