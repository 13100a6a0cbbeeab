package rules

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// Questions about calls.

// receiverOf returns what a method is called on, or nil for another call.
func receiverOf(pkg *source.Package, call *ast.CallExpr) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := pkg.Info.Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
			return selector.X
		}
	}
	return nil
}

// calledIdent returns the F of F(), p.F(), x.F() or F[T](), or nil.
func calledIdent(call *ast.CallExpr) *ast.Ident {
	fun := ast.Unparen(call.Fun)
	switch instance := fun.(type) {
	case *ast.IndexExpr:
		fun = instance.X
	case *ast.IndexListExpr:
		fun = instance.X
	}
	if selector, ok := fun.(*ast.SelectorExpr); ok {
		return selector.Sel
	}
	id, _ := fun.(*ast.Ident)
	return id
}

func calledName(call *ast.CallExpr) string {
	if id := calledIdent(call); id != nil {
		return id.Name
	}
	return ""
}

// argument returns the cursor of a call's argument.
func argument(call inspector.Cursor, i int) inspector.Cursor {
	return call.ChildAt(edge.CallExpr_Args, i)
}

// callOn returns the call of a method on the variable or field at use.
func callOn(use inspector.Cursor) (inspector.Cursor, bool) {
	use = whole(use)
	if use.ParentEdgeKind() != edge.SelectorExpr_X || use.Parent().ParentEdgeKind() != edge.CallExpr_Fun {
		return inspector.Cursor{}, false
	}
	return use.Parent().Parent(), true
}

// parameterOf returns the parameter of the package's own function that the argument at c becomes.
func parameterOf(pkg *source.Package, c inspector.Cursor) (*types.Var, bool) {
	call := c.Parent().Node().(*ast.CallExpr)
	decl, ok := pkg.Declaration(call)
	if !ok {
		return nil, false
	}
	signature := pkg.Info.Defs[decl.Node().(*ast.FuncDecl).Name].Type().(*types.Signature)
	if signature.Variadic() || signature.Params().Len() != len(call.Args) {
		return nil, false
	}
	return signature.Params().At(c.ParentEdgeIndex()), true
}

// spreads reports whether a call's arguments are the results of another.
func spreads(pkg *source.Package, call *ast.CallExpr) bool {
	return len(call.Args) == 1 && source.Is[*types.Tuple](pkg.Info.TypeOf(call.Args[0]))
}
