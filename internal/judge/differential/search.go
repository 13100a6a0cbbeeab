package differential

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/judge/differential/corpus"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/mutator"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// A search tries histories in one scope. Its choices depend on the seed and on what the workers answer. Time only cuts it short.
// If a worker cannot run, its context ends, and so does each of its loops.
type search struct {
	*scope
	ctx    context.Context
	effort time.Duration
	pair   *workers.Pair
	// session runs the cases. aside examines those that differ, so that its second process has few to catch up on.
	session, aside *workers.Session
	options        worker.Options
	random         *rand.Rand
	words          *mutator.Dictionary
	*coverage
	findings
	leftovers

	// public makes the histories of the main search, and private, if it is set, those that call private functions.
	public, private *fuzzer
	seeds           []value.History // what the user's tests and benchmarks call
	risks           risks
}

// A fuzzer is a mutator with the pool that it draws on.
type fuzzer struct {
	*mutator.Mutator
	*pool
	private bool
	// pending run before any new history.
	pending   []trial
	untrimmed []untrimmed
	// sweeps hold what is left of each core's. The first are those of edited lines.
	sweeps [][]value.History
	// heavy are seeds that wait for their turn, one in each few batches.
	heavy []value.History
	// cases counts those that have run, and lastGain those before the latest new feature in changed code.
	cases, lastGain int
	credit          int // the weight that heavy histories may still take
	// differs is told of a case whose outcomes do not agree. It reports whether that was only chance.
	differs func(value.History, workers.Answer) (isChance bool)
}

// A trial is a history to run. If it is an entry's, that is to get its operands.
type trial struct {
	history value.History
	entry   *entry
	// weight, if it is set, is about what the history should have. One that takes far longer is cut short.
	weight int
}

// The shares of the effort.
const (
	mainShare    = 0.62
	privateShare = 0.08
	growthShare  = 0.10
	atOnceShare  = 0.10
	mutantShare  = 0.10
)

func newSearch(ctx context.Context, scope *scope, pair *workers.Pair, effort time.Duration) *search {
	s := &search{
		scope: scope, ctx: ctx, effort: effort, pair: pair, session: pair.Session(ctx), aside: pair.Session(ctx),
		random: rand.New(rand.NewPCG(scope.Seed, 0)), words: scope.dictionary(), coverage: newCoverage(scope), risks: risks{},
		findings: findings{settled: map[string]bool{}, habits: mismatch.Habits{}},
		options:  worker.Options{Settings: trace.Settings{Budget: 400_000}, Millis: 150, Megabytes: 256, Files: scope.api.Uses.Files, Prints: scope.api.Uses.Prints},
	}
	s.public = &fuzzer{Mutator: mutator.New(s.api, s.words, s.Seed), pool: newPool(scope), differs: s.pursueMismatch}
	return s
}

// run is the whole search. Once it has a difference that is no trifle, it skips the stages that are left.
func (s *search) run(captured []capture, report *Report) {
	defer debugProfile()()
	s.seeds = seedsOf(captured)
	for _, h := range s.seeds {
		s.words.ReadHistory(h)
	}
	for i, stage := range []func(){
		s.tryKept, s.searchPublic, s.pursueLeftovers, s.searchPrivate, s.searchGrowth, s.searchAtOnce,
		s.settleBranches, func() { s.tryMutants(report) }, func() { report.Varied = append(report.Varied, s.varyBenchmarks(captured)...) },
	} {
		if s.ctx.Err() == nil && !s.hasGraveFinding() {
			stage()
			debugf("stage %d: cases %d pool %d/%d hunts %d seeds %d cores %d unfinished %v", i, s.public.cases, len(s.public.changed), len(s.public.all), s.hunts, len(s.seeds), len(s.public.cores), s.unfinished())
		}
	}
	s.session.Close()
	s.aside.Close()
	debugf("%v", spent)
	s.reportCoverage(report)
	s.reportFindings(report)
}

// deadline returns what reports whether some time has passed since now.
func (s *search) deadline(d time.Duration) (isLate func() bool) {
	end := time.Now().Add(d)
	return func() bool { return s.ctx.Err() != nil || time.Now().After(end) }
}

func (s *search) share(of float64) (isLate func() bool) {
	return s.deadline(time.Duration(of * float64(s.effort)))
}

// tryKept has a fuzzer of its own, so that what is in the cache does not steer the search.
func (s *search) tryKept() {
	f := &fuzzer{Mutator: mutator.New(s.api, s.words, s.Seed), pool: newPool(s.scope), differs: s.pursueMismatch}
	for _, h := range readKept(s.Kept, s.host.Listed.ImportPath) {
		if h = f.Repair(h); len(h) == 0 || s.hasGraveFinding() {
			continue
		}
		switch {
		case slices.ContainsFunc(h, func(step value.Step) bool { return step.Thread > 0 }):
			s.keptAtOnce = append(s.keptAtOnce, h)
		case h[len(h)-1].Times == growthRounds:
			s.pursueGrowth(h)
		default:
			s.try(f, []trial{{history: h}})
			s.session.Close()
		}
	}
}

func (s *search) searchPublic() {
	const enough = 5000
	f, isDue, isOverdue := s.public, s.share(mainShare), s.deadline(time.Duration(mainShare*float64(s.effort))+s.Overtime)
	isLate := func() bool { return isDue() && (f.cases >= enough || isOverdue()) }
	if !f.HasFocus() {
		return
	}
	for _, h := range s.seeds {
		f.queue(f.Inspect(f.Repair(h)))
	}
	const warmUp = 256
	s.explore(f, s.share(mainShare/2), func() bool { return len(f.pending) == 0 && f.cases >= warmUp })
	for _, h := range s.withInputs(s.Corpus, 4) { // the user has asked for these, however heavy
		f.pending = append(f.pending, trial{history: h})
	}
	for _, h := range s.withInputs(corpus.Near(s.host.Listed.Dir), 1) {
		f.queue(h)
	}
	// More effort buys more patience, too.
	patience := int(2000 * s.effort.Seconds())
	s.explore(f, isLate, func() bool { return len(f.pending)+len(f.heavy)+len(f.sweeps) == 0 && f.cases-f.lastGain > patience })
}

func (f *fuzzer) queue(h value.History) {
	if weightOf(h) > 4*light {
		f.heavy = append(f.heavy, h)
	} else if len(h) > 0 {
		f.pending = append(f.pending, trial{history: h})
	}
}

// withInputs puts each real input into some histories that reach the change. Requests also run in their own order.
func (s *search) withInputs(inputs []corpus.Input, each int) (histories []value.History) {
	const longestSeries = 30
	f := s.public
	model := func() value.History {
		if len(f.all) == 0 {
			return f.Generate()
		}
		return f.pickLight(s.random).history
	}
	for _, input := range inputs {
		for tries, queued := 0, 0; tries < 4*each && queued < each; tries++ {
			if h := f.With(model(), input); h != nil {
				histories, queued = append(histories, h), queued+1
			}
		}
	}
	for requests := range slices.Chunk(slices.DeleteFunc(slices.Clone(inputs), func(input corpus.Input) bool { return input.Request == nil }), longestSeries) {
		for range each {
			if h := f.Series(model(), requests); h != nil {
				histories = append(histories, h)
			}
		}
	}
	return histories
}

// explore runs batches of histories. After a grave finding it goes on only briefly, for other faults.
func (s *search) explore(f *fuzzer, isLate, isDone func() bool) {
	const batchSize, afterFinding = 32, 1000
	for left := afterFinding; left > 0 && !isLate() && !isDone() && len(s.found) < mostFindings; {
		n := min(len(f.pending), batchSize-4)
		batch := slices.Clone(f.pending[:n])
		if len(f.heavy) > 0 && (f.cases%(4*batchSize) == 0 || f.cases-f.lastGain > 1000) {
			batch, f.heavy = append(batch, trial{history: f.heavy[0]}), f.heavy[1:]
		}
		for f.pending = f.pending[n:]; len(batch) < batchSize; {
			if t := s.nextTrial(f); len(t.history) > 0 && s.risks.admits(t.history, s.random) {
				batch = append(batch, t)
			}
		}
		if s.try(f, batch); s.hasGraveFinding() {
			left -= batchSize
		}
		if len(f.untrimmed) > 0 && len(f.pending) < batchSize && 80*len(f.cores) < f.cases && !s.hasGraveFinding() {
			s.trim(f)
		}
		if f == s.public && f.cases%(16*batchSize) == 0 {
			s.refocus()
		}
	}
}

func (s *search) nextTrial(f *fuzzer) trial {
	if len(f.sweeps) > 0 && s.random.IntN(3) == 0 {
		i := min(s.random.IntN(len(f.sweeps)), s.random.IntN(len(f.sweeps)))
		if left := f.sweeps[i]; len(left) > 0 {
			f.sweeps[i] = left[1:]
			return trial{history: left[0], weight: light}
		}
		f.sweeps = slices.Delete(f.sweeps, i, i+1)
	}
	if len(f.all) == 0 || s.random.IntN(8) == 0 || len(f.changed) == 0 && s.random.IntN(2) == 0 {
		return f.afford(f.Generate(), 0)
	}
	e := f.pick(s.random)
	if e.weight > light && e.weight > f.credit {
		f.credit += light / 10
		return trial{}
	}
	if s.Diff.SharesState && s.random.IntN(5) == 0 {
		return f.afford(f.Workout(e.history), 0)
	}
	return f.afford(f.Mutate(e.history, f.pickLight(s.random).history, e.operands), e.weight)
}

// afford returns no history in place of a heavy one, unless light ones have earned it. So heavy ones take a fixed share of the work.
func (f *fuzzer) afford(h value.History, least int) trial {
	weight := max(weightOf(h), least)
	switch {
	case weight <= light:
		f.credit += light / 8
	case weight <= f.credit:
		f.credit -= weight
	default:
		return trial{}
	}
	return trial{history: h, weight: weight}
}

// refocus gives equal shares of the new calls to the functions that lead to any change, to edited code, and to such code that has not run yet.
func (s *search) refocus() {
	isPrivate := func(fn *api.Func) bool { return fn.IsPrivate }
	all := slices.DeleteFunc(slices.Clone(s.api.Funcs), func(fn *api.Func) bool { return !fn.IsTarget || fn.IsPrivate })
	size := len(all)
	for _, keys := range [][]string{s.focus, s.unfinished()} {
		wanted := slices.DeleteFunc(s.callersOf(keys...), isPrivate)
		all = append(all, slices.Repeat(wanted, size/max(len(wanted), 1))...)
	}
	s.public.Focus(all)
}

func (s *search) caseOf(h value.History, private bool) worker.Case {
	c := worker.Case{History: h, Options: s.options}
	if c.Private = private; s.api.Uses.Goroutines {
		c.Cleanup = s.public.Tidy(h)[len(h):]
	}
	return c
}

func (s *search) try(f *fuzzer, trials []trial) {
	cases := make([]worker.Case, len(trials))
	for i, t := range trials {
		cases[i] = s.caseOf(t.history, f.private)
		cases[i].Operands, cases[i].Detailed = t.entry != nil, 10*s.usual > f.cases
		if t.weight > 0 {
			cases[i].Budget, cases[i].Millis = min(30_000+20*t.weight, s.options.Budget), min(40+t.weight/500, s.options.Millis)
		}
	}
	t0 := time.Now()
	answers := s.session.Run(cases...)
	debugBatch(s, t0, cases, answers)
	defer debugSpent("consider", time.Now())
	for i, a := range answers {
		if s.learnReleases(a.Old) {
			f.pending, f.cases = append(f.pending, trials[i:]...), f.cases+len(trials)-i
			return
		}
		f.cases++
		if s.risks.note(trials[i].history, a.New == nil || a.Old.IsSpent || a.Old.End == worker.Blocked || a.Old.Cost > 20*max(trials[i].weight, light)); a.New == nil {
			continue
		}
		if e := trials[i].entry; e != nil {
			e.operands = f.usefulOperands(a)
		} else {
			s.consider(f, trials[i].history, a)
		}
	}
}

// learnReleases notes each function that the old version lets put its argument into a pool. A caller must
// not use that again, and so later histories do not. It reports whether it has started new processes for that.
func (s *search) learnReleases(old *workers.Outcome) bool {
	known := s.options.Releases
	for _, m := range old.Marks {
		if _, isKnown := s.options.Releases[m.Func]; m.Harm == worker.Released && !isKnown {
			s.options.Releases = map[string]int{m.Func: m.Slot}
			maps.Copy(s.options.Releases, known)
			s.session.Close()
			return true
		}
	}
	return false
}

func (s *search) consider(f *fuzzer, h value.History, a workers.Answer) {
	varies := mismatch.FirstStep(a.Old, a.New) >= 0
	if varies && !f.differs(h, a) || a.New.IsFatal() {
		return
	}
	if (a.Old.LeftFiles || a.New.LeftFiles) && !s.options.Files { // a dependency has written them
		s.options.Files, s.api.Uses.Files = true, true
		f.queue(h)
	}
	if !f.private {
		s.noteLeftovers(h, a)
	}
	if isCompared(a) {
		s.cover(h, a)
	}
	if a.Old.End == worker.Finished {
		if goals := f.newGoals(a); len(goals) > 0 {
			f.untrimmed = append(f.untrimmed, untrimmed{h, goals})
		}
	}
	e := &entry{history: h, varies: varies, private: f.private}
	isKept, isInChange := f.add(e, a)
	if isKept && e.weight <= 4*light {
		f.pending = append(f.pending, trial{history: h, entry: e})
	}
	if isInChange || isKept && len(s.unfinished()) > 0 {
		f.lastGain = f.cases
	}
}
