package rules

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// Questions about variables and their values.

// mentions reports whether v appears within n.
func mentions(pkg *source.Package, n ast.Node, v *types.Var) bool {
	for inner := range ast.Preorder(n) {
		if id, ok := inner.(*ast.Ident); ok && pkg.Info.Uses[id] == v {
			return true
		}
	}
	return false
}

// private reports whether only its own function's statements can reach v: it
// is local, no closure uses it, and its address is not taken.
func private(pkg *source.Package, v *types.Var) bool {
	def, ok := pkg.Def(v)
	return ok && source.IsLocal(v) && !slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool {
		return !source.SameFunction(def, use) || pkg.Modified(use) && !source.Assigned(use)
	})
}

// A declaration is where a variable or constant gets its first value.
type declaration struct {
	value inspector.Cursor // not valid for the zero value
	// statement declares nothing else and stands in a list; or it is not valid.
	statement inspector.Cursor
}

// declarationOf returns false for a parameter, a range variable, and one of
// several results of a call.
func declarationOf(pkg *source.Package, obj types.Object) (declaration, bool) {
	def, ok := pkg.Def(obj)
	if !ok {
		return declaration{}, false
	}
	var d declaration
	parent := def.Parent()
	switch n := parent.Node().(type) {
	case *ast.AssignStmt:
		if len(n.Lhs) != len(n.Rhs) {
			return d, false
		}
		d.value = parent.ChildAt(edge.AssignStmt_Rhs, def.ParentEdgeIndex())
		if len(n.Lhs) == 1 && source.InList(parent) {
			d.statement = parent
		}
	case *ast.ValueSpec:
		if len(n.Values) == len(n.Names) {
			d.value = parent.ChildAt(edge.ValueSpec_Values, def.ParentEdgeIndex())
		} else if len(n.Values) > 0 {
			return d, false
		}
		if stmt := parent.Parent().Parent(); len(n.Names) == 1 && len(parent.Parent().Node().(*ast.GenDecl).Specs) == 1 && source.InList(stmt) {
			d.statement = stmt
		}
	default:
		return d, false
	}
	return d, true
}

// fixedValue returns the only value that the variable e ever has.
func fixedValue(pkg *source.Package, e ast.Node) (inspector.Cursor, bool) {
	v := pkg.Var(e)
	if v == nil || !pkg.NeverModified(v) {
		return inspector.Cursor{}, false
	}
	d, ok := declarationOf(pkg, v)
	return d.value, ok && d.value.Valid()
}

// constantString returns the value of e if it is a constant, or made of
// constants and variables that never change.
func constantString(pkg *source.Package, e ast.Expr) (string, bool) {
	if value := pkg.Info.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value), true
	}
	if sum, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && sum.Op == token.ADD {
		left, leftOK := constantString(pkg, sum.X)
		right, rightOK := constantString(pkg, sum.Y)
		return left + right, leftOK && rightOK
	}
	if value, ok := fixedValue(pkg, e); ok {
		return constantString(pkg, value.Node().(ast.Expr))
	}
	return "", false
}

func isEmptyString(pkg *source.Package, e ast.Expr) bool {
	value := pkg.Info.Types[e].Value
	return value != nil && value.Kind() == constant.String && constant.StringVal(value) == ""
}

func constantInt(pkg *source.Package, e ast.Expr) (int, bool) {
	value := pkg.Info.Types[e].Value
	if value == nil {
		return 0, false
	}
	n, exact := constant.Int64Val(constant.ToInt(value))
	return int(n), exact
}

// holderOf returns the local variable that the expression at c, or its first
// result, initialises. Nothing else is ever assigned to it.
func holderOf(pkg *source.Package, c inspector.Cursor) (*types.Var, bool) {
	var name ast.Expr
	switch n := c.Parent().Node().(type) {
	case *ast.AssignStmt:
		if c.ParentEdgeKind() == edge.AssignStmt_Rhs {
			name = n.Lhs[c.ParentEdgeIndex()]
		}
	case *ast.ValueSpec:
		if c.ParentEdgeKind() == edge.ValueSpec_Values && n.Type == nil {
			name = n.Names[c.ParentEdgeIndex()]
		}
	}
	v := pkg.Var(name)
	return v, v != nil && v.Pos() == name.Pos() && source.IsLocal(v) && !isBlank(name) && !slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool {
		return source.Assigned(use) || pkg.Addressed(use)
	})
}

// storedIn returns the field or package-level variable that e names, or nil.
func storedIn(pkg *source.Package, e ast.Expr) *types.Var {
	if selector, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		e = selector.Sel
	}
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		if v, ok := pkg.Info.Uses[id].(*types.Var); ok && !source.IsLocal(v) {
			return v.Origin()
		}
	}
	return nil
}

// whole returns x.f for the identifier f in it, and any other cursor as it is.
func whole(use inspector.Cursor) inspector.Cursor {
	if use.ParentEdgeKind() == edge.SelectorExpr_Sel {
		return use.Parent()
	}
	return use
}

// shadows reports whether code uses another variable of v's name.
func shadows(code ast.Node, v *types.Var) bool {
	for n := range ast.Preorder(code) {
		if id, ok := n.(*ast.Ident); ok && id.Name == v.Name() {
			return true
		}
	}
	return false
}
