package differential

// This file finds out whether a gain depends on a benchmark's repeating its input.

import (
	"reflect"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/mutator"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A variation makes calls that are like the last of a benchmark's history.
type variation struct {
	*search
	history value.History
	// fixed holds the old version's constants. A call with another word in their place means something else.
	fixed *mutator.Dictionary
}

func (s *search) varyBenchmarks(captured []capture) (all []result.VariedInputs) {
	fixed := mutator.NewDictionary(nil)
	for _, d := range s.old.graph.Code(s.old.near) {
		fixed.ReadCode(d, false)
	}
	for _, c := range captured {
		var found *result.VariedInputs
		for _, h := range c.lastCalls() {
			last := h[len(h)-1].Func
			if h = s.public.Repair(h); c.by.Benchmark.Benchmark == "" || len(h) == 0 || h[len(h)-1].Func != last {
				continue
			}
			if varied := (variation{s, h, fixed}).measure(); varied != nil {
				found, varied.BenchmarkName = varied, c.by.Benchmark
				break
			}
		}
		if found != nil {
			all = append(all, *found)
		}
	}
	return all
}

// lastCalls returns a history for each of the last few distinct calls that ran edited code.
func (c capture) lastCalls() (histories []value.History) {
	const most = 3
	for _, calls := range slices.Backward(related(c.calls)) {
		for end := len(calls); end > max(0, len(calls)-8) && len(histories) < most; end-- {
			step := calls[end-1]
			if step.IsEdited && !slices.ContainsFunc(histories, func(h value.History) bool { return reflect.DeepEqual(h[len(h)-1].Args, step.Args) }) {
				histories = append(histories, leadingTo(calls[:end]))
			}
		}
	}
	return histories
}

func (v variation) followedBy(steps ...value.Step) value.History {
	h := slices.Clone(v.history)
	for _, step := range steps {
		step.ID = v.history.LastID() + len(h)
		h = append(h, step)
	}
	return h
}

// sitesOf returns the sites that the last of some more steps runs in each version.
func (v variation) sitesOf(steps ...value.Step) (old, new []int) {
	c := v.caseOf(v.followedBy(steps...), false)
	c.TraceLast, c.Budget, c.Millis = true, 20*c.Budget, 500
	a := v.session.Run(c)[0]
	if a.New == nil || a.Old.End != worker.Finished || a.New.End != worker.Finished {
		return nil, nil
	}
	list := func(o *workers.Outcome) (sites []int) {
		for _, feature := range o.Features {
			sites = append(sites, feature.Site())
		}
		return slices.Compact(slices.Sorted(slices.Values(sites)))
	}
	return list(a.Old), list(a.New)
}

// measure returns nil unless the benchmark's own call runs edited code that calls like it do not.
func (v variation) measure() *result.VariedInputs {
	const tries, least, warmUp = 24, 6, 4
	own, isLate := v.history[len(v.history)-1], v.deadline(500*time.Millisecond)
	oldPath, shortcut := v.sitesOf(slices.Repeat([]value.Step{own}, warmUp)...)
	shortcut = slices.DeleteFunc(shortcut, func(site int) bool { return !v.new.Sites[site].IsEdited })
	var alike []value.Step
	for try := 0; try < tries && len(shortcut) > 0 && !isLate(); try++ {
		step, varies := v.public.Alike(v.history, v.fixed.IsConstant)
		if !varies || slices.ContainsFunc(alike, func(other value.Step) bool { return reflect.DeepEqual(other, step) }) {
			continue
		}
		if old, new := v.sitesOf(step); new != nil && slices.Equal(old, oldPath) {
			alike, shortcut = append(alike, step), slices.DeleteFunc(shortcut, func(site int) bool { return slices.Contains(new, site) })
		}
	}
	if len(alike) < least || len(shortcut) == 0 {
		return nil
	}
	_, repeated := v.sitesOf(slices.Repeat(alike[:1], warmUp)...)
	isCache := slices.ContainsFunc(shortcut, func(site int) bool { return slices.Contains(repeated, site) })
	same, varied := v.ratios(own)
	const gain = 0.85
	if same == nil || same.median() > gain || varied.median() < 1.3*same.median() {
		return nil
	}
	return &result.VariedInputs{Function: v.api.ByKey[own.Func].Label, SpecialCase: !isCache && !varied.showGain(), Ratio: varied.median()}
}

// ratios has the new version's time over the old one's, for each turn.
type ratios []float64

func (r ratios) median() float64 { return slices.Sorted(slices.Values(r))[len(r)/2] }

// showGain asks three quarters of the turns to agree, since one lucky run must not let a special case pass.
func (r ratios) showGain() bool {
	const noGain = 0.92
	return slices.Sorted(slices.Values(r))[len(r)*3/4] < noGain
}

// ratios times both versions in turns, without sites in them. It returns nil for what cannot be timed.
func (v variation) ratios(own value.Step) (same, varied ratios) {
	const turns = 25
	pair, err := v.buildPair(v.ctx, v.pair.Fail, nil, nil)
	if err != nil {
		return nil, nil
	}
	pair.Old.RealClock, pair.New.RealClock = true, true
	runners := [2]*workers.Runner{pair.Runner(v.ctx, &pair.Old), pair.Runner(v.ctx, &pair.New)}
	defer runners[0].Close()
	defer runners[1].Close()
	calls, isLate := max(4, min(200, (1<<20)/value.History{own}.Size())), v.deadline(2*time.Second)
	var all [2]ratios // by whether the calls vary
	for turn := 0; turn < turns && (turn < 2 || !isLate()); turn++ {
		steps := [2][]value.Step{slices.Repeat([]value.Step{own}, calls)}
		for range calls {
			step, _ := v.public.Alike(v.history, v.fixed.IsConstant)
			steps[1] = append(steps[1], step)
		}
		for varies := range all {
			var took [2]time.Duration
			for _, side := range []int{turn % 2, 1 - turn%2} {
				took[side] = runners[side].Run(worker.Case{History: v.followedBy(steps[varies]...), Options: worker.Options{Timed: calls, Millis: 4000, Megabytes: 1024}})[0].Took
				if took[side] == 0 {
					return nil, nil
				}
			}
			all[varies] = append(all[varies], float64(took[1])/float64(took[0]))
		}
	}
	return all[0], all[1]
}
