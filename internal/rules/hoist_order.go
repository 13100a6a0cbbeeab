package rules

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// placeVariable returns the declaration before which a new variable can stand,
// if user is to use it and its initialiser refers to references.
//
// Go initialises variables in the order of their declarations, but postpones
// one until those that it visibly depends on are ready. A dependency through
// an interface is not visible, and postponing reorders side effects. So the
// new variable goes before any initialiser that may run user.
func placeVariable(file *source.File, user inspector.Cursor, references []types.Object) (ast.Node, error) {
	pkg := file.Package
	own := newReach(pkg)
	for _, obj := range references {
		own.object(obj)
	}
	if own.seen[user] {
		return nil, errors.New("the value refers to the function that builds it, which would be an initialisation cycle")
	}
	earlier := initialisersBefore(pkg, user)
	for i, initialiser := range earlier {
		r := newReach(pkg)
		r.visit(initialiser)
		visible := r.seen[user]
		if !visible && !r.throughInterfaces()[user] {
			continue
		}
		other := pkg.FileAt(initialiser.Node().Pos())
		switch {
		case other == file && !own.needsInitialising():
			return source.TopLevel(initialiser).Node(), nil
		case !visible || i < len(earlier)-1:
			return nil, fmt.Errorf("the initialiser at %s:%d may run the function before a new variable has its value",
				filepath.Base(other.Path), other.Line(initialiser.Node().Pos()))
		}
	}
	return user.Node(), nil
}

// initialisersBefore returns the package-level variables that are declared
// before end and call a function for their value.
func initialisersBefore(pkg *source.Package, end inspector.Cursor) []inspector.Cursor {
	var found []inspector.Cursor
	for _, file := range pkg.Files {
		for decl := range file.Cursor.Children() {
			if decl == end {
				return found
			}
			if gen, ok := decl.Node().(*ast.GenDecl); !ok || gen.Tok != token.VAR {
				continue
			}
			for spec := range decl.Children() {
				if slices.ContainsFunc(within[*ast.CallExpr](spec), func(call inspector.Cursor) bool {
					n := call.Node().(*ast.CallExpr)
					return !pkg.IsConversion(n) && !pkg.Info.Types[n.Fun].IsBuiltin() && pkg.Callee(n) != "errors.New" && pkg.Callee(n) != "regexp.MustCompile"
				}) {
					found = append(found, spec)
				}
			}
		}
	}
	return found
}

// A reach is the declarations of a package that some code refers to, directly
// or not.
type reach struct {
	pkg     *source.Package
	seen    map[inspector.Cursor]bool
	types   []*types.Named
	vars    []*types.Var
	dynamic bool // some of it may call a method through an interface
}

func newReach(pkg *source.Package) *reach {
	return &reach{pkg: pkg, seen: make(map[inspector.Cursor]bool)}
}

func (r *reach) object(obj types.Object) {
	def, ok := r.pkg.Def(obj)
	if !ok || source.IsLocal(obj) {
		return
	}
	switch obj := obj.(type) {
	case *types.TypeName:
		if named, ok := obj.Type().(*types.Named); ok && !r.seen[def.Parent()] {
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
	r.visit(def.Parent())
}

func (r *reach) visit(c inspector.Cursor) {
	if r.seen[c] {
		return
	}
	r.seen[c], r.seen[source.TopLevel(c)] = true, true
	for id := range c.Preorder((*ast.Ident)(nil)) {
		obj := r.pkg.Info.Uses[id.Node().(*ast.Ident)]
		if fn, ok := obj.(*types.Func); ok && callsThroughInterface(r.pkg, fn) {
			r.dynamic = true
		}
		if obj != nil {
			r.object(obj)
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

// throughInterfaces extends the reach by the methods of the types within it.
func (r *reach) throughInterfaces() map[inspector.Cursor]bool {
	for i := 0; r.dynamic && i < len(r.types); i++ {
		for method := range r.types[i].Methods() {
			r.object(method)
		}
	}
	return r.seen
}

// needsInitialising reports whether the reach holds a variable, for which a
// new one that uses it would have to wait.
func (r *reach) needsInitialising() bool { return len(r.vars) > 0 }
