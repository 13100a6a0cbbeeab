package effects

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A reach is the declarations of a package that some code refers to, directly
// or not.
type reach struct {
	pkg     *source.Package
	Seen    map[inspector.Cursor]bool
	types   []*types.Named
	vars    []*types.Var
	dynamic bool // some of it may call a method through an interface
}

func NewReach(pkg *source.Package) *reach {
	return &reach{pkg: pkg, Seen: make(map[inspector.Cursor]bool)}
}

func (r *reach) Object(obj types.Object) {
	def, ok := r.pkg.Def(obj)
	if !ok || source.IsLocal(obj) {
		return
	}
	switch obj := obj.(type) {
	case *types.TypeName:
		if named, ok := obj.Type().(*types.Named); ok && !r.Seen[def.Parent()] {
			r.types = append(r.types, named)
		}
	case *types.Var:
		if obj.IsField() {
			return
		}
		r.vars = append(r.vars, obj)
	case *types.Func:
		if _, declared := def.Parent().Node().(*ast.FuncDecl); !declared {
			return
		}
	}
	r.Visit(def.Parent())
}

func (r *reach) Visit(c inspector.Cursor) {
	if r.Seen[c] {
		return
	}
	r.Seen[c], r.Seen[source.TopLevel(c)] = true, true
	for id := range c.Preorder((*ast.Ident)(nil)) {
		obj := r.pkg.Info.Uses[id.Node().(*ast.Ident)]
		if fn, ok := obj.(*types.Func); ok && callsThroughInterface(r.pkg, fn) {
			r.dynamic = true
		}
		if obj != nil {
			r.Object(obj)
		}
	}
}

func callsThroughInterface(pkg *source.Package, fn *types.Func) bool {
	if receiver := fn.Signature().Recv(); receiver != nil && types.IsInterface(receiver.Type()) {
		return true
	}
	if fn.Pkg() == pkg.Types {
		return false
	}
	for parameter := range fn.Signature().Params().Variables() {
		t := parameter.Type()
		if slice, ok := t.(*types.Slice); ok {
			t = slice.Elem()
		}
		if types.IsInterface(t) {
			return true
		}
	}
	return false
}

// ThroughInterfaces extends the reach by the methods of the types within it.
func (r *reach) ThroughInterfaces() map[inspector.Cursor]bool {
	for i := 0; r.dynamic && i < len(r.types); i++ {
		for method := range r.types[i].Methods() {
			r.Object(method)
		}
	}
	return r.Seen
}

// NeedsInitialising reports whether the reach holds a variable, for which a
// new one that uses it would have to wait.
func (r *reach) NeedsInitialising() bool { return len(r.vars) > 0 }
