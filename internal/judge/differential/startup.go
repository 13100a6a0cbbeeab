package differential

// This file credits code that runs only as a package starts, such as the making of a table, to the cases that use its work.

import (
	"go/ast"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/sites"
	"github.com/hotline/hotline/internal/rt/worker"
)

func (s *search) learnStartUp() {
	c := worker.Case{Options: s.options}
	c.StartUp = true
	if a := s.session.Run(c)[0]; a.New != nil {
		s.oldStartUp, s.newStartUp = s.old.readersOf(a.Old.StartUp), s.new.readersOf(a.New.StartUp)
	}
}

// readersOf takes the sites that ran at start-up, and keeps those of changed functions.
// It lists each under the entry site of every function that uses a variable which that code leads to.
func (v *version) readersOf(startUp []int) map[int][]int {
	byDecl := make(map[string][]int)
	for _, n := range startUp {
		if site := v.Sites[n]; site.Function != nil {
			byDecl[site.Decl] = append(byDecl[site.Decl], n)
		}
	}
	byReader := make(map[string][]int)
	for key, ran := range byDecl {
		for above := range v.graph.Above(key) {
			if !v.isVariable(above) {
				continue
			}
			for _, reader := range v.graph.Users(above) {
				byReader[reader] = append(byReader[reader], ran...)
			}
		}
	}
	byEntry := make(map[int][]int)
	for n, site := range v.Sites {
		if ran := byReader[site.Decl]; site.Kind == sites.Entry && ran != nil {
			byEntry[n] = slices.Compact(slices.Sorted(slices.Values(ran)))
		}
	}
	return byEntry
}

func (v *version) isVariable(key string) bool {
	if decls := v.graph.Decls[key]; len(decls) > 0 {
		_, ok := decls[0].Node().(*ast.ValueSpec)
		return ok
	}
	return false
}

// runsOnlyAtStartUp reports whether cases have used a function's work, though none has called it. A mutant would come too late for it.
func (s *search) runsOnlyAtStartUp(fn *source.ChangedFunction) bool {
	entry := slices.IndexFunc(s.new.Sites, func(site sites.Site) bool { return site.Function == fn && site.Kind == sites.Entry })
	for reader, ran := range s.newStartUp {
		if s.newRan[reader] && slices.Contains(ran, entry) {
			return len(s.entriesAt(entry, 1)) == 0
		}
	}
	return false
}
