// Package measure compares the cost of two versions of the user's code.
//
// Three things make benchmarks lie. The machine's speed drifts, so a process of each version takes
// turns of about a millisecond, on one core. A process has a speed of its own, from its hash seeds and
// addresses, so there are many short ones, each just long enough to cost what a long one does. And a binary's
// speed depends on where the linker put its functions, so each version is linked several ways, and each
// such layout counts as a single sample.
package measure

import (
	"cmp"
	"context"
	"math"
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

// A Rig builds and runs the two versions. It may be asked about both sides at once.
type Rig interface {
	// Link makes ready a layout, counted from 1, of both sides.
	Link(ctx context.Context, layout int, benchmarks []*workload.Benchmark) error
	// IsSameCode reports whether a benchmark is known to run the same machine code on the same data on both sides.
	IsSameCode(ctx context.Context, b *workload.Benchmark) (bool, error)
	Pace(ctx context.Context, side Side, b *workload.Benchmark, study workload.Study) (workload.Pace, error)
	Start(ctx context.Context, side Side, layout int, b *workload.Benchmark, schedule workload.Schedule) (workload.Series, error)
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
	// Guards are measured after the others, and only until it is plain whether they lose, unless they seem to gain.
	Guards []*workload.Benchmark
	// Distant are the guards whose loops do not run the change. Most of what they show is the layout's doing, so only a large move is followed up.
	Distant []*workload.Benchmark
	// Hurried is for trying many changes. It gives up on a benchmark whose time
	// the budget is unlikely to decide, and believes a large change before it has all layouts.
	Hurried bool
	// Brief is for changes that add no cache, whose costs a shorter survey shows.
	Brief bool
	// Order decides which side of a pair runs first. If nil, it is seeded anew.
	Order *rand.Rand
	// Progress, if set, is told how many benchmarks are done, and about how long the others will take.
	Progress func(done int, left time.Duration)
}

// looks are the numbers of rounds after which a comparison may stop because of
// what it sees. Otherwise it stops when its time is spent, or at mostRounds.
var looks = []int{4, 6, 8, 10, 12, 14, 16, 20, 24, 32, 48, 64}

const (
	// FewestLayouts is how many any comparison links of each side, unless the code is the same.
	FewestLayouts = 4
	together      = 8 // benchmarks are measured, so that some are done when the time runs out
	mostRounds    = 100
)

// The chances that an interval misses at a look, and at the end, for a comparison with one noisy row. They are
// divided among several. With the looks sharing most of their samples, and the margin, that gives a false alarm in at most about 1% of comparisons.
const lookAlpha, endAlpha = 0.0016, 0.0025

// A Comparison is the result of Compare.
type Comparison struct {
	Rows []result.Row
	// Unfinished are the benchmarks that were cut short, or never started. Those that got far enough have rows.
	Unfinished []*workload.Benchmark

	options Options
	trials  []*trial
	// endAlpha is the chance that a row's last interval may miss.
	endAlpha float64
}

// Compare measures benchmarks on both sides until each is settled. If ctx ends first, it returns what it has, with the cause.
func Compare(ctx context.Context, rig Rig, benchmarks []*workload.Benchmark, options Options) (*Comparison, error) {
	c := &Comparison{options: options}
	order := cmp.Or(options.Order, rand.New(rand.NewPCG(rand.Uint64(), 0)))
	var leading, guards []*trial
	for _, b := range benchmarks {
		t := &trial{benchmark: b, order: order, isHurried: options.Hurried, isGuard: slices.Contains(options.Guards, b)}
		t.isDistant = slices.Contains(options.Distant, b)
		t.isBrief = options.Hurried || options.Brief || len(benchmarks)-len(options.Guards) > together
		t.allowance = options.allowance(t, len(benchmarks))
		if c.trials = append(c.trials, t); t.isGuard {
			guards = append(guards, t)
		} else {
			leading = append(leading, t)
		}
	}
	for _, group := range slices.AppendSeq(slices.Collect(slices.Chunk(leading, together)), slices.Chunk(guards, together)) {
		if err := c.settle(ctx, rig, group); err != nil && ctx.Err() != nil {
			c.cutShort()
			return c, context.Cause(ctx)
		} else if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// allowance returns the time that one of so many trials may take.
func (o Options) allowance(t *trial, all int) time.Duration {
	switch {
	case t.isGuard:
		return o.TimePerBenchmark / 12
	case len(o.Guards) > together: // the guards need time too
		return o.TimePerBenchmark / time.Duration(all-len(o.Guards))
	case t.isHurried && t.benchmark.Kind == result.KindBenchmark:
		return o.TimePerBenchmark / 2
	}
	return o.TimePerBenchmark
}

// settle runs rounds of some trials until each is done. A round has a new layout, unless all that is still wanted is the size of a large change.
func (c *Comparison) settle(ctx context.Context, rig Rig, open []*trial) error {
	for round, linked := 1, 0; len(open) > 0; round++ {
		if c.options.Progress != nil {
			c.options.Progress(len(c.trials)-len(c.undone()), c.timeLeft())
		}
		layout := linked + 1
		if slices.ContainsFunc(open, func(t *trial) bool { return !t.wantsOnlySize }) {
			linked++
		} else {
			layout = 1 + round%linked
		}
		if err := runLayout(ctx, rig, layout, open); err != nil {
			return err
		}
		for _, t := range open {
			isSpent := t.spent+t.spent/time.Duration(round) > t.allowance
			t.atEnd = t.isSameCode || round == mostRounds || isSpent && len(t.layouts) >= FewestLayouts
		}
		look := slices.Contains(looks, round) || layout < linked || slices.ContainsFunc(open, (*trial).isEarly)
		if look || slices.ContainsFunc(open, func(t *trial) bool { return t.atEnd }) {
			c.summarize()
		}
		open = slices.DeleteFunc(open, func(t *trial) bool {
			if t.isDone = t.atEnd; look && !t.isDone && t.rows != nil {
				isDecided := c.isDecided(t)
				t.isDone = isDecided && (t.isGuard || c.options.Hurried || !t.isVague())
				t.wantsOnlySize = isDecided && slices.ContainsFunc(t.rows, t.isLargeChange)
			}
			return t.isDone
		})
	}
	return nil
}

// isDecided reports whether more runs would only narrow a trial's intervals.
func (c *Comparison) isDecided(t *trial) bool {
	if t.isGuard {
		promising, tolerated := 0.95, c.options.Margin
		if t.isDistant {
			promising, tolerated = 1/alignment, max(tolerated, 3*layoutEffect)
		}
		mayGain := slices.ContainsFunc(t.rows, func(r result.Row) bool { return r.IsTime() && r.Ratio < promising })
		// A gain or a loss decides the verdict, so it must show in several layouts.
		isPremature := t.isEarly() && slices.ContainsFunc(t.rows, func(r result.Row) bool { return r.IsTime() && hasMoved(r) })
		hasLost := slices.ContainsFunc(c.trials, func(other *trial) bool { return other.isDone && slices.ContainsFunc(other.rows, isLostTime) })
		return hasLost || !isPremature && showsWhetherItLoses(t.rows, tolerated) && (!mayGain || c.options.Settled(t.rows, c.Rows))
	}
	return c.options.Settled(t.rows, c.Rows) || c.options.Hurried && t.isFutile(c.options, c.endAlpha)
}

// isVague reports whether a time has moved for certain, but a few more runs would say much better how far.
func (t *trial) isVague() bool {
	const enoughRuns, ofTheChange, narrowest, widest = 32, 0.3, 0.035, 0.1
	return len(slices.Concat(t.layouts...)) < enoughRuns && slices.ContainsFunc(t.rows, func(r result.Row) bool {
		wanted := min(max(ofTheChange*math.Abs(math.Log(r.Ratio)), narrowest), widest)
		return r.IsTime() && hasMoved(r) && math.Log(r.High/r.Low)/2 > wanted
	})
}

func isLostTime(r result.Row) bool { return r.IsTime() && r.Verdict == result.Worse }

func hasMoved(r result.Row) bool { return r.Verdict == result.Better || r.Verdict == result.Worse }

// showsWhetherItLoses reports whether a benchmark has lost time, or gives no reason to think that it may.
func showsWhetherItLoses(rows []result.Row, margin float64) bool {
	return !slices.ContainsFunc(rows, func(r result.Row) bool {
		return r.IsTime() && r.Verdict == result.Unsure && r.Ratio > 1+margin
	})
}

// Expected guesses how long it takes to measure some benchmarks, and some guards.
func Expected(leading, guards int) time.Duration {
	return time.Duration(leading)*2*time.Second + time.Duration(guards)*time.Second/2
}

// timeLeft goes by the trials of each kind that are done, if any are.
func (c *Comparison) timeLeft() (left time.Duration) {
	usual := map[bool]time.Duration{false: Expected(1, 0), true: Expected(0, 1)}
	done := make(map[bool]time.Duration)
	for _, t := range c.trials {
		if t.isDone {
			done[t.isGuard]++
			usual[t.isGuard] += (t.spent - usual[t.isGuard]) / done[t.isGuard]
		}
	}
	for _, t := range c.undone() {
		left += max(usual[t.isGuard]-t.spent, min(t.spent/2, t.allowance-t.spent), 0)
	}
	return left
}

func (c *Comparison) undone() []*trial {
	return slices.DeleteFunc(slices.Clone(c.trials), func(t *trial) bool { return t.isDone })
}

func (c *Comparison) cutShort() {
	for _, t := range c.undone() {
		c.Unfinished, t.atEnd = append(c.Unfinished, t.benchmark), true
	}
	c.summarize()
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
		t.linking += linking
		if err := t.run(ctx, rig, layout); err != nil {
			return err
		}
		t.spent += linking + time.Since(start)
	}
	return nil
}

func (c *Comparison) summarize() {
	rows := 0
	for _, t := range c.trials {
		rows += t.noisyRows()
	}
	share := 1 / float64(max(rows, 1))
	c.Rows, c.endAlpha = nil, share*endAlpha
	for _, t := range c.trials {
		alpha := share * lookAlpha
		if t.atEnd {
			alpha = c.endAlpha
		}
		if t.rows = nil; t.isSameCode && len(t.layouts) > 0 || len(t.layouts) >= FewestLayouts || t.isEarly() {
			t.summarize(alpha, c.options.Margin)
		}
		c.Rows = append(c.Rows, t.rows...)
	}
}
