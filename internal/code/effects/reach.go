package effects

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A Reach is the declarations of a package that some code refers to, directly or not.
// It is how Go decides the order in which it initialises variables.
type Reach struct {
	// HasVariable means that a package-level variable is among them.
	HasVariable bool

	pkg     *source.Package
	decls   map[inspector.Cursor]bool
	types   []*types.Named
	effects Effect
}

// ReachOf returns the reach of code that names some objects.
func ReachOf(pkg *source.Package, objects ...types.Object) *Reach {
	r := &Reach{pkg: pkg, decls: make(map[inspector.Cursor]bool)}
	for _, obj := range objects {
		r.add(obj)
	}
	return r
}

// Has reports whether a top-level declaration is within reach.
func (r *Reach) Has(decl inspector.Cursor) bool { return r.decls[decl] }

// ThroughInterfaces extends the reach by the methods that a call through an interface may run,
// which Go's own order leaves out.
func (r *Reach) ThroughInterfaces() *Reach {
	for i := 0; r.effects&dispatch != 0 && i < len(r.types); i++ {
		for method := range r.types[i].Methods() {
			r.add(method)
		}
	}
	return r
}

func (r *Reach) add(obj types.Object) {
	def, ok := r.pkg.Def(obj)
	if !ok || source.IsLocal(obj) {
		return
	}
	decl := def.Parent()
	if r.decls[decl] {
		return
	}
	switch decl.Node().(type) {
	case *ast.TypeSpec:
		if named, ok := obj.Type().(*types.Named); ok {
			r.types = append(r.types, named)
		}
	case *ast.ValueSpec:
		_, isVariable := obj.(*types.Var)
		r.HasVariable = r.HasVariable || isVariable
	case *ast.FuncDecl:
	default:
		return
	}
	r.decls[decl], r.decls[source.TopLevel(decl)] = true, true
	s := (&Summary{pkg: r.pkg, onlyNames: true}).summarize(decl)
	r.effects |= s.effects
	for _, named := range s.named {
		r.add(named)
	}
}

// callsThroughInterface reports whether fn is an interface's method, or is in another package and
// takes an interface.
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
