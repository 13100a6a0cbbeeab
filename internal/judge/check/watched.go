package check

// This file builds each version once with all that is learnt from running its benchmarks:
// which of them run the change, what their calls return, and how often untouched code runs.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/rt/probe"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A watched is an old and a new version with counters and witnesses in them.
type watched struct {
	trees [2]edit.Snapshot
	// The first counters are those of the changed statements, by their probes' numbers. Only the new version has them.
	// Those of places follow, from firstPlace, which depends on nothing but the places. So the old version is seldom built again.
	statements int
	places     []place
	hasWitness bool
}

const firstPlace = probe.Most / 4

// watch returns the two versions of a change, for its candidates to run in.
func (c *Checker) watch(ctx context.Context, change *Built, old, new edit.Snapshot, benchmarks []*workload.Benchmark) (*watched, error) {
	return change.watched.Get(old.ID()+new.ID(), func() (*watched, error) {
		p, err := c.probesOf(ctx, change)
		if err != nil {
			return nil, err
		}
		w := &watched{statements: min(p.statements, firstPlace), trees: [2]edit.Snapshot{old, new}}
		var points [2]map[int]instrument.Counter
		w.places, points = c.untouchedPlaces(w.trees)
		for id, probe := range p.probes[:w.statements] {
			points[1][id] = instrument.Counter{Point: instrument.Point{File: probe.File, At: probe.Node().Pos()}}
		}
		for side, tree := range w.trees {
			w.trees[side] = c.repeater().WithCounters(tree, benchmarks, points[side])
		}
		w.trees, w.hasWitness = c.addWitness(w.trees, change, benchmarks)
		return w, nil
	})
}

// countStatements returns how often a benchmark runs each changed statement that it runs at all, set-up included.
func (c *Checker) countStatements(ctx context.Context, w *watched, b *workload.Benchmark) (workload.Counts, error) {
	return c.repeater().Count(ctx, w.trees[1], b, b.BriefIterations(), w.statements)
}

// Reaching are the benchmarks that may run a change.
type Reaching struct {
	// Benchmarks that run changed statements most often for their time come first, where that can be told.
	Benchmarks []*workload.Benchmark
	// Guards are all but the first few. They are measured last, and only for a loss.
	Guards []*workload.Benchmark
	// Distant are the guards that run the change only in their set-up. They may still feel it.
	Distant []*workload.Benchmark
}

// Reaching picks from benchmarks.
func (c *Checker) Reaching(ctx context.Context, change *Built, old, new edit.Snapshot, benchmarks []*workload.Benchmark) (Reaching, error) {
	const mostLeading = 4
	p, err := c.probesOf(ctx, change)
	if err != nil || !change.files.isOnlyGo() {
		return Reaching{Benchmarks: benchmarks}, err
	}
	reaching := slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool {
		return len(change.changed) == 0 || !slices.Contains(gotool.ImportPaths(change.affected), b.Package.ImportPath)
	})
	if len(reaching) == 0 || p.statements == 0 || p.statements > firstPlace {
		return Reaching{Benchmarks: reaching}, nil
	}
	w, err := c.watch(ctx, change, old, new, reaching)
	if err != nil {
		return Reaching{}, err
	}
	const unknown, none = -1, -2
	rates, err := each(ctx, reaching, func(ctx context.Context, b *workload.Benchmark) (rate float64, err error) {
		counts, err := c.countStatements(ctx, w, b)
		if isComplaint(err) {
			return unknown, nil
		} else if len(counts.PerOp) == 0 {
			return none, err
		}
		for perOp := range maps.Values(counts.PerOp) {
			rate += max(perOp, 0) / max(counts.NsPerOp, 1)
		}
		return rate, err
	})
	if err != nil {
		return Reaching{}, fmt.Errorf("finding the benchmarks that run the change: %w", err)
	}
	rateOf := make(map[*workload.Benchmark]float64)
	for i, b := range reaching {
		rateOf[b] = rates[i]
	}
	reaching = slices.DeleteFunc(reaching, func(b *workload.Benchmark) bool { return rateOf[b] == none })
	slices.SortStableFunc(reaching, func(a, b *workload.Benchmark) int { return cmp.Compare(rateOf[b], rateOf[a]) })
	r := Reaching{Benchmarks: reaching}
	for i, b := range reaching {
		best := rateOf[reaching[0]]
		if rateOf[b] != unknown && (i >= mostLeading || rateOf[b] < best/100) {
			r.Guards = append(r.Guards, b)
		}
		if rateOf[b] == 0 && best > 0 {
			r.Distant = append(r.Distant, b)
		}
	}
	return r, nil
}
