package flow

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// LosesSight returns a place where a value of type t may get to code that the package cannot see: it is put into
// an interface, a container or something exported, or passed to another package. It may be kept in private fields only if inFields.
func LosesSight(pkg *source.Package, t types.Type, inFields bool) (inspector.Cursor, bool) {
	for c := range pkg.Root.Preorder() {
		e, ok := c.Node().(ast.Expr)
		if ok && pkg.Info.Types[e].IsValue() && types.Identical(pkg.Info.TypeOf(e), t) && !staysInSight(pkg, c, t, inFields) {
			return c, true
		}
	}
	return inspector.Cursor{}, false
}

func staysInSight(pkg *source.Package, c inspector.Cursor, t types.Type, inFields bool) bool {
	canHold := func(target ast.Expr) bool {
		if selector, ok := target.(*ast.SelectorExpr); ok {
			target = selector.Sel
		}
		id, _ := target.(*ast.Ident)
		v, _ := pkg.Info.ObjectOf(id).(*types.Var)
		return source.IsBlank(target) || v != nil && types.Identical(v.Type(), t) && (source.IsLocal(v) && !v.IsField() && v.Kind() != types.ResultVar || inFields && !v.Exported())
	}
	switch parent := c.Parent().Node().(type) {
	case *ast.SelectorExpr, *ast.BinaryExpr, *ast.ParenExpr, *ast.ExprStmt:
		return true
	case *ast.AssignStmt:
		return c.ParentEdgeKind() == edge.AssignStmt_Lhs || len(parent.Lhs) == len(parent.Rhs) && canHold(parent.Lhs[c.ParentEdgeIndex()])
	case *ast.ValueSpec:
		return len(parent.Names) == len(parent.Values) && canHold(parent.Names[c.ParentEdgeIndex()])
	case *ast.KeyValueExpr:
		key, _ := parent.Key.(*ast.Ident)
		field, _ := pkg.Info.Uses[key].(*types.Var)
		return field != nil && field.IsField() && canHold(key)
	case *ast.CallExpr:
		parameter, isOwn := pkg.ParameterOf(c)
		return isOwn && types.Identical(parameter.Type(), t)
	case *ast.ReturnStmt:
		fn, _ := source.Function(c)
		decl, isDeclared := fn.Node().(*ast.FuncDecl)
		return isDeclared && !token.IsExported(decl.Name.Name) && len(parent.Results) == 1 && types.Identical(pkg.Info.TypeOf(decl.Type.Results.List[0].Type), t)
	}
	return false
}
