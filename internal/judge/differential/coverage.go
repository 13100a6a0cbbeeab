package differential

import (
	"iter"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/sites"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/rt/value"
)

// coverage is what has run in the cases that were compared.
type coverage struct {
	oldRan, newRan []bool // by site
	// These hold, by site, the start-up code whose work a case uses if it runs that site.
	oldStartUp, newStartUp map[int][]int
	// excused are sites of the new version that need no case. See settleBranches.
	excused []int
	// compared counts the cases that ran changed code, in all and for each function.
	compared int
	casesOf  map[*source.ChangedFunction]int
	called   map[string]bool // the keys of what those cases call
}

func newCoverage(s *scope) *coverage {
	return &coverage{oldRan: make([]bool, len(s.old.Sites)), newRan: make([]bool, len(s.new.Sites)), casesOf: map[*source.ChangedFunction]int{}, called: map[string]bool{}}
}

func (s *search) cover(h value.History, a workers.Answer) {
	for site := range sitesOf(a.Old, s.oldStartUp) {
		s.oldRan[site] = true
	}
	var ran []*source.ChangedFunction
	for site := range sitesOf(a.New, s.newStartUp) {
		s.newRan[site] = true
		if fn := s.new.Sites[site].Function; fn != nil && !slices.Contains(ran, fn) {
			ran = append(ran, fn)
			s.casesOf[fn]++
		}
	}
	if len(ran) > 0 {
		s.compared++
		h.Funcs(func(key string) { s.called[key] = true })
	}
}

// sitesOf yields the sites that a case ran, and the start-up code behind them.
func sitesOf(o *workers.Outcome, startUp map[int][]int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, feature := range o.Features {
			if !yield(feature.Site()) {
				return
			}
			for _, site := range startUp[feature.Site()] {
				if !yield(site) {
					return
				}
			}
		}
	}
}

// unfinished returns the keys of the changed functions that have not run, or have an edited site that has not.
func (s *search) unfinished() (keys []string) {
	for n, site := range s.new.Sites {
		isWanted := site.IsEdited || site.Function != nil && site.Kind == sites.Entry && slices.Contains(s.focus, site.Decl)
		if isWanted && !s.newRan[n] && !slices.Contains(keys, site.Decl) {
			keys = append(keys, site.Decl)
		}
	}
	return keys
}

// lacksStatement reports whether an edited statement that must run has not.
func (s *search) lacksStatement() bool {
	for n, site := range s.new.Sites {
		if site.IsEdited && site.Kind == sites.Statement && !s.newRan[n] && !site.IsExcused {
			return true
		}
	}
	return false
}

func (s *search) reportCoverage(report *Report) {
	for n, site := range s.old.Sites {
		if s.oldRan[n] && site.Function != nil {
			report.Old[Point{site.Place, site.Kind}] = true
		}
	}
	for n, site := range s.new.Sites {
		report.Ran[site.Decl] = report.Ran[site.Decl] || s.newRan[n]
		if site.Function != nil && (s.newRan[n] || slices.Contains(s.excused, n)) {
			report.New[Point{site.Place, site.Kind}] = true
		}
	}
	if s.hasGraveFinding() {
		for _, fn := range s.functions {
			report.Functions[fn].Why = "the search ended at a difference"
		}
	}
	for fn, cases := range s.casesOf {
		report.Functions[fn].Cases, report.Functions[fn].Why = cases, ""
	}
	report.Cases += s.compared
	for _, private := range []bool{false, true} {
		for _, fn := range s.api.Funcs {
			if s.called[fn.Key] && fn.IsTarget && fn.Object != nil && fn.IsPrivate == private && !slices.Contains(report.Called, fn.Label) {
				report.Called = append(report.Called, fn.Label)
			}
		}
		if len(report.Called) > 0 {
			break
		}
	}
}
