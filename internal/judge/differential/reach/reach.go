// Package reach finds which declarations of some packages lead to which others.
// They are known by a key that is the same in any load of any version.
package reach

import (
	"fmt"
	"go/ast"
	"go/types"
	"iter"
	"maps"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A Decl is a function, or a package-level variable, constant or type.
type Decl struct {
	File *source.File
	inspector.Cursor
}

// A Graph has an edge from each declaration to all that it mentions. A call through an
// interface leads to each method of that shape, and a variable to the init functions that mention it.
type Graph struct {
	Decls        map[string][]Decl
	uses, usedBy map[string][]string
}

// A Set holds keys, each with its distance from where a search began.
type Set map[string]int

// Has reports whether a key is in the set.
func (s Set) Has(key string) bool {
	_, ok := s[key]
	return ok
}

// Sorted returns the keys, the nearest first.
func (s Set) Sorted() []string {
	keys := slices.Sorted(maps.Keys(s))
	slices.SortStableFunc(keys, func(a, b string) int { return s[a] - s[b] })
	return keys
}

// Key names a package-level object or a method. All methods of interfaces that have one shape share a key.
func Key(obj types.Object) string {
	if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() != nil {
		if receiver := Named(fn.Signature().Recv().Type()); receiver != nil && !types.IsInterface(receiver) {
			return Key(receiver.Obj()) + "." + fn.Name()
		}
		return shape(fn)
	}
	if obj.Pkg() == nil {
		return obj.Name()
	}
	return obj.Pkg().Path() + "." + obj.Name()
}

func shape(fn *types.Func) string {
	return fmt.Sprintf("~%s/%d/%d", fn.Name(), fn.Signature().Params().Len(), fn.Signature().Results().Len())
}

// Named returns the named type that t is or points to, or nil.
func Named(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

// Objects returns what a FuncDecl, a ValueSpec or a TypeSpec declares.
func (d Decl) Objects() (objects []types.Object) {
	var names []*ast.Ident
	switch n := d.Node().(type) {
	case *ast.FuncDecl:
		names = append(names, n.Name)
	case *ast.TypeSpec:
		names = append(names, n.Name)
	case *ast.ValueSpec:
		names = n.Names
	}
	for _, name := range names {
		if obj := d.File.Package.Info.Defs[name]; obj != nil {
			objects = append(objects, obj)
		}
	}
	return objects
}

// Key returns the key of the first object that d declares.
func (d Decl) Key() string {
	if objects := d.Objects(); len(objects) > 0 {
		return Key(objects[0])
	}
	return d.File.Package.Types.Path() + "._"
}

// Mentions returns the functions, methods and package-level objects that d names.
func (d Decl) Mentions() (objects []types.Object) {
	for id := range d.Preorder((*ast.Ident)(nil)) {
		obj := d.File.Package.Info.Uses[id.Node().(*ast.Ident)]
		if _, isFunc := obj.(*types.Func); isFunc || obj != nil && obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
			objects = append(objects, obj)
		}
	}
	return objects
}

// New returns the graph of some packages.
func New(packages []*source.Package) *Graph {
	g := &Graph{Decls: map[string][]Decl{}, uses: map[string][]string{}, usedBy: map[string][]string{}}
	var methods []*types.Func
	for _, pkg := range packages {
		for _, file := range pkg.Files {
			for top := range file.Cursor.Children() {
				if _, isFunc := top.Node().(*ast.FuncDecl); isFunc {
					methods = append(methods, g.add(Decl{file, top})...)
					continue
				}
				for spec := range top.Children() {
					g.add(Decl{file, spec})
				}
			}
		}
	}
	// Other packages call a method such as String or Less on behalf of whoever has the value.
	for _, method := range methods {
		if receiver := Named(method.Signature().Recv().Type()); receiver != nil && method.Exported() && len(g.usedBy[shape(method)]) == 0 && len(g.usedBy[Key(method)]) == 1 {
			g.link(Key(receiver.Obj()), Key(method))
		}
	}
	return g
}

func (g *Graph) add(d Decl) (methods []*types.Func) {
	for _, obj := range d.Objects() {
		key := Key(obj)
		g.Decls[key] = append(g.Decls[key], d)
		fn, isFunc := obj.(*types.Func)
		if isFunc && fn.Signature().Recv() != nil {
			g.link(shape(fn), key)
			methods = append(methods, fn)
		}
		for _, used := range d.Mentions() {
			if _, isType := obj.(*types.TypeName); isType && !isTypeName(used) {
				continue
			}
			g.link(key, Key(used))
			if _, isVariable := used.(*types.Var); isVariable && isFunc && fn.Name() == "init" {
				g.link(Key(used), key)
			}
		}
	}
	return methods
}

func isTypeName(obj types.Object) bool {
	_, ok := obj.(*types.TypeName)
	return ok
}

func (g *Graph) link(from, to string) {
	if from != to && !slices.Contains(g.uses[from], to) {
		g.uses[from], g.usedBy[to] = append(g.uses[from], to), append(g.usedBy[to], from)
	}
}

// Below returns keys, and all that they lead to.
func (g *Graph) Below(keys ...string) Set { return closure(g.uses, keys) }

// Above returns keys, and all that leads to them.
func (g *Graph) Above(keys ...string) Set { return closure(g.usedBy, keys) }

// Callers is Above without what leads to keys only by naming a type that has them as methods.
func (g *Graph) Callers(keys ...string) Set {
	edges := maps.Clone(g.usedBy)
	maps.DeleteFunc(edges, func(key string, _ []string) bool {
		return slices.ContainsFunc(g.Decls[key], func(d Decl) bool {
			_, isType := d.Node().(*ast.TypeSpec)
			return isType
		})
	})
	return closure(edges, keys)
}

// Mentioned returns the keys that some declaration mentions, and that match.
func (g *Graph) Mentioned(matches func(key string) bool) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(g.usedBy)), func(key string) bool { return !matches(key) })
}

// Writers returns the declarations that assign to a field which some code reads, in the order of their keys.
func (g *Graph) Writers(readers Set) (keys []string) {
	isRead := make(map[types.Object]bool)
	for _, d := range g.Code(readers) {
		for field := range d.fields() {
			isRead[field] = true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(g.Decls)) {
		for field, use := range g.Decls[key][0].fields() {
			if isRead[field] && source.Assigned(use) {
				keys = append(keys, key)
				break
			}
		}
	}
	return keys
}

// fields yields each field that d selects, with the selector.
func (d Decl) fields() iter.Seq2[types.Object, inspector.Cursor] {
	return func(yield func(types.Object, inspector.Cursor) bool) {
		for c := range d.Preorder((*ast.SelectorExpr)(nil)) {
			field, ok := d.File.Package.Info.Uses[c.Node().(*ast.SelectorExpr).Sel].(*types.Var)
			if ok && field.IsField() && !yield(field.Origin(), c) {
				return
			}
		}
	}
}

// Users returns what mentions a key itself.
func (g *Graph) Users(key string) []string { return g.usedBy[key] }

func closure(edges map[string][]string, keys []string) Set {
	set, queue := make(Set), slices.Clone(keys)
	for _, key := range keys {
		set[key] = 0
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range edges[queue[0]] {
			if !set.Has(next) {
				set[next], queue = set[queue[0]]+1, append(queue, next)
			}
		}
	}
	return set
}

// Code returns the declarations of a set, the nearest first.
func (g *Graph) Code(set Set) (code []Decl) {
	seen := make(map[Decl]bool)
	for _, key := range set.Sorted() {
		for _, d := range g.Decls[key] {
			if !seen[d] {
				seen[d], code = true, append(code, d)
			}
		}
	}
	return code
}
