package analysis

// This file counts, in one short instrumented run of each benchmark, what a profile cannot show.

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/calls"
	"github.com/hotline/hotline/internal/rt/probe"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A census is the counters that are wanted, the benchmarks to run them in, and what to do with their counts.
type census struct {
	*Analyzer
	snapshot edit.Snapshot
	profiles []*Profiled

	places      map[instrument.Counter]int
	next        int
	benchmarks  []*workload.Benchmark
	counts      map[*workload.Benchmark]workload.Counts
	conclusions []func()
}

// A count is that of one place.
type count struct{ perOp, whole float64 }

// ask adds counters to the run of a profile's benchmark, if that can be afforded. It returns what reads their counts
// once the census is taken. Those are 0 if there was no run.
func (c *census) ask(profile int, counters ...instrument.Counter) (read func() []count) {
	b := c.profiles[profile].Benchmark
	_, canCount := c.Workload.(workload.Repeater)
	canCount = canCount && b != nil && c.Project.ReadOnly(b.Package) == "" && b.LeastProfilingTime() <= c.CountTime && !b.HasHeavySetup()
	for _, counter := range counters {
		if _, ok := c.places[counter]; !ok && canCount && c.Project.ReadOnly(counter.File.Package.Listed) == "" {
			c.places[counter], c.next = c.next, c.next+counter.Places()
		}
	}
	if canCount && !slices.Contains(c.benchmarks, b) {
		c.benchmarks = append(c.benchmarks, b)
	}
	return func() (counts []count) {
		for _, counter := range counters {
			first, ok := c.places[counter]
			if !ok {
				first = probe.Most
			}
			for place := first; place < first+counter.Places(); place++ {
				counts = append(counts, count{c.counts[b].PerOp[place], c.counts[b].Whole[place]})
			}
		}
		return counts
	}
}

// take runs the benchmarks. Counts are optional, so it is no error if the code does not build or run with counters.
func (c *census) take(ctx context.Context) error {
	const enough = 100
	if repeater, ok := c.Workload.(workload.Repeater); ok && len(c.places) > 0 {
		c.Progress.Step("counting calls")
		counters := make(map[int]instrument.Counter)
		for counter, place := range c.places {
			counters[place] = counter
		}
		snapshot := repeater.WithCounters(c.snapshot, c.benchmarks, counters)
		for _, b := range c.benchmarks {
			counts, err := repeater.Count(ctx, snapshot, b, min(b.BriefIterations(), enough), probe.Most)
			if err == nil {
				c.counts[b] = counts
			} else if !errors.As(err, new(*gotool.Error)) {
				return err
			}
		}
	}
	for _, conclude := range c.conclusions {
		conclude()
	}
	return nil
}

// addCounts rewords the first few findings by their counts, and returns them with those that only counts can show.
func (a *Analyzer) addCounts(ctx context.Context, snapshot edit.Snapshot, hot []*Ranked, g *callGraph, profiles []*Profiled) ([]*Ranked, error) {
	const mostFindings = 25
	c := &census{Analyzer: a, snapshot: snapshot, profiles: profiles, places: map[instrument.Counter]int{}, counts: map[*workload.Benchmark]workload.Counts{}}
	for _, f := range hot[:min(len(hot), mostFindings)] {
		for _, q := range f.Questions() {
			read := c.ask(f.HotIn[0], q.Counters...)
			c.conclusions = append(c.conclusions, func() {
				var perOp []float64
				for _, n := range read() {
					perOp = append(perOp, n.perOp)
				}
				q.Answer(perOp)
			})
		}
		c.askAboutGrowth(f)
	}
	for _, fn := range g.listed(blendOf(profiles)) {
		c.askAboutEntries(fn)
	}
	var found []*calledFunction
	for _, fn := range g.costliestCalled(profiles) {
		c.askAboutCalls(g, fn, func(f *Ranked) { found = append(found, &calledFunction{fn.function, f}) })
	}
	if err := c.take(ctx); err != nil {
		return nil, err
	}
	lines := slices.Clone(hot)
	for _, f := range found {
		// A line says the same more exactly. Of a chain of functions that say it, the outermost saves most.
		isSaid := slices.ContainsFunc(lines, func(line *Ranked) bool {
			return line.Rule == f.finding.Rule && line.File == f.File && line.Function == f.name
		}) || slices.ContainsFunc(found, func(other *calledFunction) bool {
			return other.finding.Rule == f.finding.Rule && f.callers[other.function] != nil && other.callers[f.function] == nil
		})
		if !isSaid && a.InFocus(f.File) {
			hot = append(hot, f.finding)
		}
	}
	return hot, nil
}

type calledFunction struct {
	*function
	finding *Ranked
}

// A hotFunction is one with the profile in which it costs most.
type hotFunction struct {
	*function
	profile int
	share   result.Share // of the calls that the user's own code makes
}

// costliestCalled returns the functions whose calls are worth counting.
func (g *callGraph) costliestCalled(profiles []*Profiled) (all []hotFunction) {
	const most, leastShare = 16, 0.08
	for _, fn := range g.functions {
		best := hotFunction{function: fn}
		for i := range profiles {
			if share := fn.total[i].Less(fn.entered[i]); share.CPU > best.share.CPU {
				best.profile, best.share = i, share
			}
		}
		if best.share.CPU >= leastShare && fn.decl != nil && rules.MayRepeatOrFail(fn.decl) {
			all = append(all, best)
		}
	}
	slices.SortStableFunc(all, func(a, b hotFunction) int { return cmp.Compare(b.share.CPU, a.share.CPU) })
	return all[:min(len(all), most)]
}

func (fn *function) counter() instrument.Counter {
	return instrument.Counter{Point: instrument.Point{File: fn.file}, Function: fn.decl}
}

// askAboutCalls also counts the calls of the benchmark's entry point. What the benchmark itself repeats is no finding.
func (c *census) askAboutCalls(g *callGraph, fn hotFunction, report func(*Ranked)) {
	p := c.profiles[fn.profile]
	entry := slices.MaxFunc(g.functions, func(a, b *function) int { return cmp.Compare(a.entered[fn.profile].CPU, b.entered[fn.profile].CPU) })
	if entry.decl == nil || entry.decl.Body == nil {
		return
	}
	read := c.ask(fn.profile, fn.counter(), entry.counter())
	c.conclusions = append(c.conclusions, func() {
		own, entries := read()[:calls.Places], read()[calls.Places:]
		if own[calls.Made].perOp <= 0 {
			return
		}
		counted := rules.Calls{
			PerOp: own[calls.Made].perOp, FailedPerOp: own[calls.Failed].perOp, Distinct: own[calls.Distinct].whole, Varying: own[calls.Varying].whole,
			Repeats:     entries[calls.Made].perOp / max(entries[calls.Distinct].whole, 1),
			Nanoseconds: fn.total[fn.profile].CPU * p.NsPerOp * p.Busy / own[calls.Made].perOp,
		}
		if counted.Distinct >= calls.MostDistinct {
			counted.Distinct = 0
		}
		if f := rules.FindInCalls(fn.file, fn.decl, counted); f != nil {
			f.Edit = fn.mainCall()
			if ranked := newRanked(f, map[int]result.Share{fn.profile: fn.total[fn.profile]}, c.profiles); !IsCold(ranked) {
				report(ranked)
			}
		}
	})
}
