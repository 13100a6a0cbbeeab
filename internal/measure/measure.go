// Package measure compares the cost of two versions of the user's code.
//
// Two things make short benchmarks lie. The machine's speed drifts, so the
// versions run in close pairs, in random order. And a binary's speed depends
// on where the linker put its functions, so each version is linked several
// ways, and each such layout counts as a single sample.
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
	Run(ctx context.Context, side Side, layout int, b *workload.Benchmark, n int, expected time.Duration) (workload.Reading, error)
}

// Options tune a comparison.
type Options struct {
	Margin float64 // a ratio this close to 1 is the same
	// Budget is the time that one benchmark may take, links included. The
	// first look is taken whatever it costs.
	Budget time.Duration
	// Settled reports whether a benchmark with these rows needs no more runs.
	// It also gets the rows of all benchmarks so far.
	Settled func(own, all []result.Row) bool
	// Order decides which side of a pair runs first. If nil, it is seeded anew.
	Order *rand.Rand
}

// looks are the numbers of layouts at which a comparison may stop because of
// what it sees. Each look is a chance of a false alarm, so there are few.
var looks = []int{4, 8, 16, 32, 64}

// falseAlarmRate bounds the chance that any interval of a comparison misses
// the truth, over all its rows and looks.
const falseAlarmRate = 0.02

// A Comparison is the result of Compare.
type Comparison struct {
	Rows   []result.Row
	trials []*trial
}

// Compare measures benchmarks on both sides until each is settled.
func Compare(ctx context.Context, rig Rig, benchmarks []*workload.Benchmark, options Options) (*Comparison, error) {
	c := new(Comparison)
	order := cmp.Or(options.Order, rand.New(rand.NewPCG(rand.Uint64(), 0)))
	for _, b := range benchmarks {
		c.trials = append(c.trials, &trial{benchmark: b, order: order})
	}
	open := slices.Clone(c.trials)
	for layout := 1; len(open) > 0 && layout <= looks[len(looks)-1]; layout++ {
		if err := runLayout(ctx, rig, layout, open); err != nil {
			return nil, err
		}
		if layout < looks[0] {
			continue
		}
		c.summarize(options.Margin)
		open = slices.DeleteFunc(open, func(t *trial) bool {
			outOfTime := t.spent+t.spent/time.Duration(layout) > options.Budget
			return outOfTime || slices.Contains(looks, layout) && options.Settled(t.rows, c.Rows)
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
		rows += len(t.units())
	}
	alpha := falseAlarmRate / float64(rows*len(looks))
	c.Rows = nil
	for _, t := range c.trials {
		t.rows = nil
		for _, unit := range t.units() {
			row := pairedRow(t.values(unit), unit, alpha, margin)
			row.Package, row.Benchmark = t.benchmark.Package.ImportPath, t.benchmark.Label
			t.rows = append(t.rows, row)
		}
		doubtRoundedCounts(t.rows, margin)
		c.Rows = append(c.Rows, t.rows...)
	}
}
