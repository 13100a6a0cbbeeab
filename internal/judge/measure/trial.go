package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

// A trial is the measuring of one benchmark.
type trial struct {
	benchmark *workload.Benchmark
	order     *rand.Rand
	// These come from the Options.
	isGuard   bool // it is measured only for a loss
	isDistant bool // its loop does not run the change
	isHurried bool // its result is not the last word
	isBrief   bool // it gets a short survey
	allowance time.Duration

	isSameCode  bool
	paces       paces
	corrections int           // of the paces
	pairTime    time.Duration // as last seen

	layouts        [][]pair
	spent, linking time.Duration
	atEnd, isDone  bool
	wantsOnlySize  bool // of a change that is large
	rows           []result.Row
}

// A pair is a run of each side, made at the same time or one straight after the other.
type pair [2]run

// surveyLength returns how long a run must be to count as a long one.
func (t *trial) surveyLength() time.Duration {
	switch {
	case t.isGuard || t.isSameCode:
		return 75 * time.Millisecond
	case t.isBrief:
		return 150 * time.Millisecond
	}
	return 500 * time.Millisecond
}

// both calls f for the two sides at once.
func both(f func(Side) error) error {
	var errs [2]error
	var group sync.WaitGroup
	for side := range errs {
		group.Go(func() { errs[side] = f(Side(side)) })
	}
	group.Wait()
	return cmp.Or(errs[Old], errs[New])
}

// study finds the paces.
func (t *trial) study(ctx context.Context, rig Rig, wholeRuns bool) error {
	study := workload.Study{Length: t.surveyLength(), WholeRuns: wholeRuns}
	pace := func(side Side) (err error) {
		t.paces[side], err = rig.Pace(ctx, side, t.benchmark, study)
		return err
	}
	// Two processes may get in each other's way, as when they listen on one port.
	if wholeRuns || t.benchmark.Kind != result.KindBenchmark || both(pace) != nil {
		for _, side := range []Side{Old, New} {
			if err := pace(side); err != nil {
				return err
			}
		}
	}
	before, after := t.paces[Old], t.paces[New]
	switch {
	case before.ExitCode != after.ExitCode:
		return &SideError{New, fmt.Errorf("%s exits with status %d, and with %d without the change, so their times cannot be compared", t.benchmark.Label, after.ExitCode, before.ExitCode)}
	case (before.Loop == nil) != (after.Loop == nil):
		return t.study(ctx, rig, true)
	}
	t.pairTime = t.paces.whole(1, 1)[Old].Expected
	return nil
}

// run adds a layout, or adds to one.
func (t *trial) run(ctx context.Context, rig Rig, layout int) (err error) {
	if len(t.layouts) == 0 {
		if t.isSameCode, err = rig.IsSameCode(ctx, t.benchmark); err != nil {
			return err
		}
		if err := t.study(ctx, rig, false); err != nil {
			return err
		}
	}
	// A layout is worth about as much running as its linking has cost.
	length := max(150*time.Millisecond, t.linking/time.Duration(len(t.layouts)+1))
	if t.isGuard || t.isSameCode || t.isHurried && t.paces.areDivided() {
		length /= 3
	} else if layout > FewestLayouts && t.paces.areDivided() { // as a rule, what leaves it open is the spread between processes
		length *= 2
	}
	var pairs []pair
	if t.paces.areDivided() {
		pairs, err = t.runDivided(ctx, rig, layout, length)
		if errors.As(err, new(*SideError)) && ctx.Err() == nil { // whole runs never overlap
			if t.layouts, t.wantsOnlySize, err = nil, false, t.study(ctx, rig, true); err != nil {
				return err
			}
		}
	}
	if !t.paces.areDivided() {
		pairs, err = t.runWhole(ctx, rig, layout, 2*length)
	}
	switch {
	case err != nil:
	case layout <= len(t.layouts):
		t.layouts[layout-1] = append(t.layouts[layout-1], pairs...)
	default:
		t.layouts = append(t.layouts, pairs)
	}
	return err
}

func (t *trial) runDivided(ctx context.Context, rig Rig, layout int, length time.Duration) (pairs []pair, err error) {
	const mostProcesses = 8
	least := 1
	// More processes cost less than more layouts, unless each takes long.
	if (t.isHurried || t.isGuard) && len(t.layouts) == 0 && t.paces.divided(t.order)[Old].Expected < longWindow {
		least = t.fewestEarlyRuns()
	}
	for start := time.Now(); len(pairs) < least || len(pairs) < mostProcesses && time.Since(start)+time.Since(start)/time.Duration(2*len(pairs)) < length; {
		turns, err := t.alternate(ctx, rig, layout, t.paces.divided(t.order))
		if err != nil {
			return nil, err
		}
		runs := pair{joinTurns(turns[Old], t.paces[Old]), joinTurns(turns[New], t.paces[New])}
		runs.dropStrayBytes(t.paces)
		pairs = append(pairs, runs)
		t.correctPaces(runs)
	}
	return pairs, nil
}

// correctPaces moves the paces towards those of two runs. At first, each is from a machine that was busy in its own way.
func (t *trial) correctPaces(runs pair) {
	t.corrections++
	for side, r := range runs {
		pace := &t.paces[side].NsPerOp
		*pace *= math.Pow(max(float64(r.Wall)/float64(r.Iterations), 0.1) / *pace, 1/(float64(t.corrections)+0.5))
	}
}

func (t *trial) runWhole(ctx context.Context, rig Rig, layout int, length time.Duration) (pairs []pair, err error) {
	const pairsPerProcess = 20
	wanted, start := int(max(1, length/t.pairTime)), time.Now()
	processes := (wanted + pairsPerProcess - 1) / pairsPerProcess
	for range processes {
		// The length varies, so that no one count of collections in a run decides.
		runs, err := t.alternate(ctx, rig, layout, t.paces.whole(wanted/processes, 1+0.4*t.order.Float64()))
		if err != nil {
			return nil, err
		}
		for i := range runs[Old] {
			pairs = append(pairs, pair{wholeRun(runs[Old][i]), wholeRun(runs[New][i])})
		}
	}
	t.pairTime = max(time.Since(start)/time.Duration(len(pairs)), 2*time.Millisecond)
	return pairs, nil
}

// alternate starts a series for each side, and has them take turns.
func (t *trial) alternate(ctx context.Context, rig Rig, layout int, schedules [2]workload.Schedule) (readings [2][]workload.Reading, err error) {
	var series [2]workload.Series
	start := func(side Side) (err error) {
		series[side], err = rig.Start(ctx, side, layout, t.benchmark, schedules[side])
		return err
	}
	defer func() {
		err = cmp.Or(err, both(func(side Side) error {
			if series[side] == nil {
				return nil
			}
			return blame(side, series[side].Close())
		}))
	}()
	first, core, isDivided := Side(t.order.IntN(2)), byte(t.order.Uint32()), schedules[Old].Divided
	if isDivided {
		err = both(start)
	} else if err = start(first); err == nil {
		err = start(New - first)
	}
	for i := 0; i < schedules[Old].Turns && err == nil; i++ {
		// Of whole runs, each side goes first once in every two pairs.
		if !isDivided {
			if first = New - first; i%2 == 0 {
				first = Side(t.order.IntN(2))
			}
		}
		for _, side := range []Side{first, New - first} {
			reading, err := series[side].Next(core)
			if err != nil {
				return readings, blame(side, err)
			}
			readings[side] = append(readings[side], reading)
		}
	}
	return readings, err
}
