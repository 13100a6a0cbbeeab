package differential

import (
	"cmp"
	"context"
	"fmt"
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
	"github.com/hotline/hotline/internal/workspace/store"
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
	resumed         []value.History // from an earlier search
	risks           risks
	// dependencyWrites means that files have come from code which is not in the scope.
	dependencyWrites bool
}

// The shares of the effort.
const (
	mainShare    = 0.62
	privateShare = 0.08
	growthShare  = 0.10
	atOnceShare  = 0.10
	mutantShare  = 0.10
	resumedShare = 0.33 // of all of them
)

func newSearch(ctx context.Context, scope *scope, pair *workers.Pair, effort time.Duration) *search {
	s := &search{
		scope: scope, ctx: ctx, effort: effort, pair: pair, session: pair.Session(ctx), aside: pair.Session(ctx),
		random: rand.New(rand.NewPCG(scope.Seed, 0)), words: scope.dictionary(), coverage: newCoverage(scope), risks: risks{},
		findings: findings{settled: map[string]bool{}, habits: mismatch.Habits{}},
		options:  worker.Options{Settings: trace.Settings{Budget: 400_000}, Millis: 150, Megabytes: 256, Files: scope.api.Uses.Files, Prints: scope.api.Uses.Prints},
	}
	if s.resumed, _ = store.Load[[]value.History](s.Kept, s.poolKey()); s.resumed != nil {
		s.effort = time.Duration(resumedShare * float64(effort))
	}
	s.public = &fuzzer{Mutator: mutator.New(s.api, s.words, s.Seed), pool: newPool(scope), differs: s.pursueMismatch}
	return s
}

// run is the whole search. Once it has a difference that is no trifle, it skips the stages that are left.
func (s *search) run(captured []capture, report *Report) {
	defer s.buildRaceWorkerAhead()()
	s.seeds = seedsOf(captured)
	if s.api.ByKey[api.FromNow] != nil {
		s.seeds = append(seedsOf(redated(captured)), s.seeds...)
	}
	for _, h := range s.seeds {
		s.words.ReadHistory(h)
	}
	for _, stage := range []func(){
		s.learnStartUp, s.tryKept, s.searchPublic, s.pursueLeftovers, s.searchPrivate, s.searchGrowth, s.searchAtOnce,
		s.settleBranches, func() { s.tryMutants(report) }, func() { report.Varied = append(report.Varied, s.varyBenchmarks(captured)...) },
	} {
		if s.ctx.Err() == nil && !s.hasGraveFinding() {
			stage()
		}
	}
	s.session.Close()
	s.aside.Close()
	s.keepPool()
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
	for _, h := range keptCounterexamples(s.Kept, s.host.Listed.ImportPath) {
		if h = f.Repair(h); len(h) == 0 || s.hasGraveFinding() && len(s.found) >= mostFindings {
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
	const tooFew, enoughEachSecond = 200, 625
	main, enough := time.Duration(mainShare*float64(s.effort)), min(5000, int(enoughEachSecond*s.effort.Seconds()))
	f, isDue, isOverdue := s.public, s.deadline(main), s.deadline(main+s.Overtime)
	isLate := func() bool { return isDue() && (f.cases >= enough && !s.lacksStatement() || isOverdue()) }
	if !f.HasFocus() {
		return
	}
	for _, h := range s.resumed {
		f.queue(f.Repair(h))
	}
	f.queueSeeds(s.seeds)
	const warmUp = 256
	s.explore(f, s.share(mainShare/2), func() bool { return len(f.pending) == 0 && f.cases >= warmUp })
	s.tryCorpus(isLate)
	for _, h := range s.withInputs(corpus.Near(s.host.Listed.Dir), 1) {
		f.queue(h)
	}
	// More effort buys more patience, too.
	patience := cmp.Or(s.Patience, int(2000*s.effort.Seconds()))
	s.explore(f, isLate, func() bool { return len(f.pending)+len(f.heavy)+len(f.sweeps) == 0 && f.cases-f.lastGain > patience })
	if f.cases < tooFew && s.ctx.Err() == nil && !s.hasGraveFinding() {
		s.doubts = append(s.doubts, fmt.Sprintf("the differential check had time for only %d cases; raise --effort, or run again when the machine is quiet", f.cases))
	}
}

// tryCorpus runs each of the user's inputs once, however heavy, and queues each for some other histories.
func (s *search) tryCorpus(isLate func() bool) {
	histories := s.withInputs(s.Corpus, 1)
	for left := histories; len(left) > 0 && !s.hasGraveFinding(); {
		if isLate() {
			s.doubts = append(s.doubts, fmt.Sprintf("there was time for only %d of the corpus's %d cases; raise --effort", len(histories)-len(left), len(histories)))
			return
		}
		var batch []trial
		for ; len(left) > 0 && len(batch) < batchSize; left = left[1:] {
			batch = append(batch, trial{history: left[0], isReal: true})
		}
		s.try(s.public, batch)
	}
	for _, h := range s.withInputs(spread(s.Corpus, 500), 3) {
		s.public.queue(h)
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

func (s *search) caseOf(h value.History, private bool) worker.Case {
	c := worker.Case{History: h, Options: s.options}
	if c.Files && !s.dependencyWrites { // to look at the folder takes longer than most cases do
		c.Files = false
		h.Funcs(func(key string) { c.Files = c.Files || !s.api.ByKey[key].AvoidsFiles })
	}
	if c.Private = private; s.api.Uses.Goroutines {
		c.Cleanup = s.public.Tidy(h)[len(h):]
	}
	return c
}
