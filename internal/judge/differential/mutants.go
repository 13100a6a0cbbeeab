package differential

// This file switches on deliberate faults, to learn what the cases could have shown.

import (
	"go/ast"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/mismatch"
	"github.com/hotline/hotline/internal/judge/differential/sites"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/worker"
)

// entriesAt returns at most n of each fuzzer's entries that reach a site, the light ones first.
func (s *search) entriesAt(site, n int) (entries []*entry) {
	for _, f := range []*fuzzer{s.public, s.private} {
		if f != nil {
			sorted := slices.SortedStableFunc(slices.Values(f.reaching[site]), func(a, b *entry) int { return a.weight - b.weight })
			entries = append(entries, spread(sorted, n)...)
		}
	}
	return entries
}

// catches reports whether some entries show a mutant. If none does, it also returns their answers.
func (s *search) catches(mutant trace.Mutant, entries []*entry) (isCaught bool, answers []workers.Answer) {
	session := s.pair.Session(s.ctx) // a warm cache would keep the mutant from running
	defer session.Close()
	session.Mutant = mutant
	for batch := range slices.Chunk(entries, 8) {
		cases := make([]worker.Case, len(batch))
		for i, e := range batch {
			cases[i] = s.caseOf(e.history, e.private)
			cases[i].Millis /= 4 // many mutants hang
		}
		for i, a := range session.Run(cases...) {
			if a.New == nil {
				continue
			}
			answers = append(answers, a)
			isHarmful := mismatch.Leak(cases[i].History, a.Old, a.New) != nil || slices.ContainsFunc(a.New.Marks, func(m worker.Mark) bool {
				return m.Harm != worker.Released && !s.oldHabits[habitOf(m)] && isOnlyNew(m, a.Old)
			})
			if isHarmful || a.New.IsFatal() {
				return true, nil
			} else if mismatch.FirstStep(a.Old, a.New) < 0 {
				continue
			} else if len(s.habits) == 0 && !batch[i].varies {
				return true, nil
			} else if found, _ := s.examine(session, cases[i].History, question{options: cases[i].Options, find: mismatch.Observed}, mismatch.Blurs{}); found != nil {
				return true, nil
			}
		}
	}
	return false, answers
}

// settleBranches forces each edited branch that no input has taken. If all answers stay the same, as when a full cache is emptied
// or a slow path is taken, the branch needs no input. But code that is there for other arguments cannot be judged on these.
func (s *search) settleBranches() {
	const mostEntries = 60
	isLate := s.share(2 * mutantShare)
	for n, site := range s.new.Sites {
		if site.Kind != sites.IfFalse || !site.IsEdited || s.newRan[n] == s.newRan[n+1] || isLate() {
			continue
		}
		if site.Callee != "" && s.hasRunWhole(site.Callee) {
			s.excused = append(s.excused, n, n+1)
			continue
		}
		taken, change := n, trace.ForceTrue
		if s.newRan[n+1] {
			taken, change = n+1, trace.ForceFalse
		}
		_, answers := s.catches(trace.Mutant{Site: n, Change: change}, s.entriesAt(taken, mostEntries))
		var forced []int
		for _, a := range answers {
			for _, feature := range a.New.Features {
				if at := feature.Site(); isCompared(a) && !s.newRan[at] && !slices.Contains(forced, at) {
					forced = append(forced, at)
				}
			}
		}
		if site.TestsState || !slices.ContainsFunc(forced, func(at int) bool { return at != n && at != n+1 && s.doesOwnWork(s.new.Sites[at]) }) {
			s.excused = append(s.excused, forced...)
		}
	}
}

// doesOwnWork reports whether a site is in edited code that decides, loops or computes, and does not just go on to other code.
func (s *search) doesOwnWork(site sites.Site) bool {
	return site.Function != nil && site.Function.Edited != nil && site.Kind != sites.Statement && (site.Kind != sites.Operand || site.Computes)
}

// hasRunWhole reports whether a function has both passed and failed, and has no site left. If
// one call of it always gives one answer, then that is the nature of the call's arguments.
func (s *search) hasRunWhole(key string) bool {
	isWhole := false
	for n, site := range s.new.Sites {
		if site.Decl == key {
			if isWhole = s.newRan[n]; !isWhole {
				break
			}
		}
	}
	return isWhole && len(s.new.graph.Users(key)) > 1
}

// tryMutants first finds out whether each function could have been refused, and then tries other mutants while there is time.
func (s *search) tryMutants(report *Report) {
	const mostEntries, mostNeeded = 32, 12
	try := func(f *Function, mutant trace.Mutant) bool {
		entries := s.entriesAt(mutant.Site, mostEntries)
		if s.new.Sites[mutant.Site].Kind == sites.IfFalse {
			entries = slices.Concat(s.entriesAt(mutant.Site+1, mostEntries/2), spread(entries, mostEntries/2))
		}
		if len(entries) == 0 {
			return false
		}
		isCaught, _ := s.catches(mutant, entries)
		f.Mutants.Total, f.Mutants.Caught = f.Mutants.Total+1, f.Mutants.Caught+btoi(isCaught)
		return isCaught
	}
	tried, all := make(map[trace.Mutant]bool), make(map[*source.ChangedFunction][]trace.Mutant)
	for _, fn := range s.functions {
		f := report.Functions[fn]
		all[fn] = f.Untried
		f.Untried, f.IsRefutable = s.telling(f.Untried), mattersOnlyThroughOthers(fn) || len(f.Untried) == 0 || s.runsOnlyAtStartUp(fn)
		for i := 0; i < min(len(f.Untried), mostNeeded) && !f.IsRefutable && s.ctx.Err() == nil; i++ {
			tried[f.Untried[i]], f.IsRefutable = true, try(f, f.Untried[i])
		}
	}
	isLate := s.share(mutantShare)
	for round, isLeft := 0, true; isLeft && !isLate(); round++ {
		isLeft = false
		for _, fn := range s.functions {
			if round >= len(all[fn]) || isLate() {
				continue
			}
			isLeft = true
			if mutant := all[fn][round]; !tried[mutant] && s.new.Sites[mutant.Site].Kind != sites.Entry {
				try(report.Functions[fn], mutant)
			}
		}
	}
}

// telling returns the mutants of a function, one of which some check must catch. If an edited line makes
// a value or sends one, they are those of the edited lines. Otherwise it is enough that the function as a whole is missed.
func (s *search) telling(mutants []trace.Mutant) []trace.Mutant {
	isTelling := func(m trace.Mutant) bool { return s.new.Sites[m.Site].IsTelling }
	if !slices.ContainsFunc(mutants, isTelling) {
		return mutants
	}
	mutants = slices.DeleteFunc(slices.Clone(mutants), func(m trace.Mutant) bool { return s.new.Sites[m.Site].Kind == sites.Entry })
	slices.SortStableFunc(mutants, func(a, b trace.Mutant) int { return btoi(isTelling(b)) - btoi(isTelling(a)) })
	return mutants
}

// mattersOnlyThroughOthers reports whether a function is a new helper of edited code, or only hands memory back.
// It may well be that no fault in such a function changes an answer.
func mattersOnlyThroughOthers(fn *source.ChangedFunction) bool {
	decl, isFunc := fn.Decl.Node().(*ast.FuncDecl)
	return fn.IsNew || isFunc && decl.Type.Results.NumFields() == 0 && source.Any(decl, func(n ast.Node) bool { return fn.File.Package.Calls(n, "(*sync.Pool).Put") })
}
