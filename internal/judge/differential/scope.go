package differential

import (
	"cmp"
	"context"
	"go/types"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/judge/differential/mutator"
	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/judge/differential/safety"
	"github.com/hotline/hotline/internal/judge/differential/sites"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A scope is all that is known of a group before anything runs.
type scope struct {
	*Request
	group
	host     *source.Package
	old, new *version
	// focus holds the keys of the functions that the search dwells on.
	focus    []string
	api      *api.API
	harness  *api.Harness
	runtimes edit.Tree
	temp     string
}

// A version is one side of a scope, with its sites.
type version struct {
	*sites.Table
	snapshot edit.Snapshot
	program  *source.Program
	graph    *reach.Graph
	changed  map[string]*source.ChangedFunction // by key
	// near holds the declarations that lead to the change or set the fields that it reads, and all that those lead to.
	near reach.Set
}

func keyOf(fn *source.ChangedFunction) string {
	return reach.Decl{File: fn.File, Cursor: fn.Decl}.Key()
}

func newScope(ctx context.Context, r *Request, g group) (*scope, error) {
	s := &scope{Request: r, group: g, old: &version{snapshot: r.From}, new: &version{snapshot: r.To}}
	s.runtimes = s.runtime("worker").Files().With(s.runtime("world/web").Files())
	var loads errgroup.Group
	loads.Go(func() error {
		kept := slices.DeleteFunc(slices.Clone(g.packages), func(pkg *gotool.Package) bool { return holds(r.Added, pkg) })
		return s.old.load(ctx, r.Project, r.From, kept, r.Diff.Earlier)
	})
	loads.Go(func() error { return s.new.load(ctx, r.Project, r.To.With(s.runtimes), g.packages, g.functions) })
	if err := loads.Wait(); err != nil {
		return nil, err
	}
	if err := s.findAPI(ctx); err != nil {
		return nil, err
	}
	keys := slices.Sorted(maps.Keys(s.new.changed))
	s.focus = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !s.isAffected(s.new.changed[key]) })
	if len(s.focus) == 0 {
		s.focus = keys
	}
	s.focus = append(s.focus, slices.Sorted(maps.Keys(s.old.changed))...)
	for _, key := range keys {
		if s.old.changed[key] == nil { // it loses no statement
			s.old.changed[key] = new(source.ChangedFunction)
		}
	}
	for _, v := range []*version{s.old, s.new} {
		v.addSites(keys, s.runtime("trace"), s.api)
	}
	return s, nil
}

// isAffected reports whether a function is edited, or uses a value that is. One that only mentions a type with a new field is not.
func (s *scope) isAffected(fn *source.ChangedFunction) bool {
	return fn.Edited != nil || slices.ContainsFunc(s.Diff.Alterations, func(a *source.Alteration) bool { return a.EachUser && slices.Contains(a.Users, fn) })
}

func (s *scope) runtime(name string) instrument.Runtime {
	return instrument.RuntimeIn(s.packages[0], name)
}

func (v *version) load(ctx context.Context, project *gotool.Project, tree edit.Snapshot, packages []*gotool.Package, changed []*source.ChangedFunction) (err error) {
	if v.program, err = source.Load(ctx, project.Tool, tree, gotool.ImportPaths(packages)...); err != nil {
		return err
	}
	v.graph, v.changed = reach.New(v.program.Packages), map[string]*source.ChangedFunction{}
	for _, fn := range changed {
		v.changed[keyOf(fn)] = fn
	}
	return nil
}

func (v *version) packageAt(importPath string) *source.Package {
	for _, pkg := range v.program.Packages {
		if pkg.Listed.ImportPath == importPath {
			return pkg
		}
	}
	return nil
}

func (s *scope) findAPI(ctx context.Context) (err error) {
	change := api.Change{
		Old: map[string]*types.Package{}, Graph: s.new.graph, OldGraph: s.old.graph,
		World: s.runtime("world").Path, Web: s.runtime("world/web").Path, Forbidden: s.forbidden(ctx),
	}
	paths := append(api.Libraries(s.packages[0].Deps), change.World)
	for _, listed := range s.packages {
		change.Scope = append(change.Scope, s.new.packageAt(listed.ImportPath))
		if slices.Contains(listed.Deps, "net/http") {
			paths = append(paths, change.Web)
		}
	}
	for _, listed := range s.Changed {
		if old := s.old.packageAt(listed.ImportPath); old != nil {
			change.Old[listed.ImportPath] = old.Types
		} else if holds(s.Added, listed) {
			change.Old[listed.ImportPath] = nil
		}
	}
	if change.Imported, err = s.new.program.Import(ctx, paths...); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(s.new.changed)) {
		change.Changed = append(change.Changed, s.new.graph.Decls[key]...)
	}
	for _, listed := range s.new.program.Listed {
		if s.Diff.AltersAllOf(listed.ImportPath) && slices.Contains(listed.Imports, "os") {
			change.OpaqueFileUsers = append(change.OpaqueFileUsers, listed.ImportPath)
		}
	}
	readme, _ := s.From.Read(filepath.Join(s.packages[0].Dir, "README.md")) // it only tells what may be shared
	change.Host, change.Readme = change.Scope[0], string(readme)
	s.host, s.api = change.Host, api.Find(change)
	s.harness = s.api.Harness(change.Scope, s.runtime("trace").Path, s.runtime("worker").Path)
	return nil
}

// forbidden returns what says why a function must get no generated input. Given nil, it speaks of code that is not known.
func (s *scope) forbidden(ctx context.Context) func(*types.Func) string {
	if s.Confine {
		return func(*types.Func) string { return "" }
	}
	root := slices.MaxFunc(s.packages, func(a, b *gotool.Package) int { return len(a.Deps) - len(b.Deps) })
	guard := safety.NewGuard(ctx, s.Project, root.ImportPath, s.From, s.To)
	return func(fn *types.Func) string {
		hazard := "any code"
		if fn != nil {
			hazard = guard.Admit(fn)
		}
		if hazard == "" {
			return ""
		}
		return "it can reach " + hazard + ", and processes cannot be confined here"
	}
}

func (v *version) addSites(changed []string, runtime instrument.Runtime, a *api.API) {
	changed = slices.Concat(changed, slices.Sorted(maps.Keys(v.changed)))
	v.near = v.graph.Below(changed...)
	around := slices.Concat(v.graph.Above(changed...).Sorted(), v.graph.Writers(v.near))
	for key, distance := range v.graph.Below(around...) {
		if !v.near.Has(key) {
			v.near[key] = distance + 3
		}
	}
	all := maps.Clone(v.near)
	for key := range v.graph.Decls {
		if !all.Has(key) {
			all[key] = api.Unmakeable
		}
	}
	v.Table = sites.Add(sites.Request{Runtime: runtime, Code: v.graph.Code(all), Changed: v.changed, WatchName: a.WatchName})
}

// dictionary returns the constants of the code around the change, and of its tests.
func (s *scope) dictionary() *mutator.Dictionary {
	words := mutator.NewDictionary(s.EdgeCases)
	for _, v := range []*version{s.new, s.old} {
		for _, d := range v.graph.Code(v.near) {
			words.ReadCode(d, v.changed[d.Key()] != nil || len(s.old.graph.Decls[d.Key()]) == 0)
		}
	}
	for _, pkg := range s.packages {
		for _, path := range pkg.TestSources() {
			text, _ := s.From.Read(path) // only a source of words
			words.ReadTests(text)
		}
	}
	return words
}

func (s *scope) canCallChange() bool {
	return slices.ContainsFunc(s.api.Funcs, func(fn *api.Func) bool { return fn.IsTarget && fn.Depth() < api.Unmakeable })
}

// callersOf returns the functions of the API that lead to some declarations.
func (s *scope) callersOf(keys ...string) []*api.Func {
	above := s.new.graph.Above(keys...)
	return slices.DeleteFunc(slices.Clone(s.api.Funcs), func(fn *api.Func) bool { return !above.Has(fn.Declared) || fn.Depth() >= api.Unmakeable })
}

// whyNotCalled explains a function in which no case runs.
func (s *scope) whyNotCalled(fn *source.ChangedFunction) (why string) {
	if len(s.callersOf(keyOf(fn))) > 0 {
		return "no generated input got through it"
	}
	for _, key := range s.new.graph.Above(keyOf(fn)).Sorted() {
		why = cmp.Or(why, s.api.Unreachable[key])
	}
	return cmp.Or(why, "nothing that a caller can use leads to it")
}

// mutantsOf returns those of a function, starting with the one that makes it return at once.
func (s *scope) mutantsOf(fn *source.ChangedFunction) (mutants []trace.Mutant) {
	for n, site := range s.new.Sites {
		for i := 0; site.Function == fn && fn.Edited != nil && i < len(site.Mutants); i++ {
			mutants = append(mutants, trace.Mutant{Site: n, Change: site.Mutants[i]})
		}
	}
	return mutants
}
