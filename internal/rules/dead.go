package rules

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// This file removes the code that a rewrite makes dead.

// replaceCondition removes a test whose outcome is known, with what that makes dead.
// It returns false, and edits nothing, if the test stands where that is not simple.
func replaceCondition(r *source.Rewrite, c inspector.Cursor, outcome bool) bool {
	switch parent := c.Parent().Node().(type) {
	case *ast.BinaryExpr:
		if neutral := outcome && parent.Op == token.LAND || !outcome && parent.Op == token.LOR; !neutral {
			return false
		}
		if c.ParentEdgeKind() == edge.BinaryExpr_X {
			r.ReplaceRange(parent.Pos(), parent.Y.Pos(), "")
		} else {
			r.ReplaceRange(parent.X.End(), parent.End(), "")
		}
		return true
	case *ast.IfStmt:
		if parent.Init != nil || parent.Else != nil || !source.InList(c.Parent()) {
			return false
		}
		next, followed := c.Parent().NextSibling()
		unreachable := followed && leaves(r.Package, parent.Body)
		switch {
		case !outcome && !holdsLastUse(r.Package, c.Parent(), nil):
			r.Delete(parent)
		case outcome && len(parent.Body.List) > 0 && r.Package.Info.Scopes[parent.Body].Len() == 0 && (!unreachable || isLastReturn(r.Package, next)):
			if unreachable {
				r.DeleteWithComments(next.Node())
			}
			r.ReplaceRange(parent.Pos(), parent.Body.List[0].Pos(), "")
			r.ReplaceRange(parent.Body.List[len(parent.Body.List)-1].End(), parent.End(), "")
		default:
			return false
		}
		return true
	}
	return false
}

func isLastReturn(pkg *source.Package, c inspector.Cursor) bool {
	_, followed := c.NextSibling()
	_, returns := c.Node().(*ast.ReturnStmt)
	return returns && !followed && !holdsLastUse(pkg, c, nil) && pure(pkg, c.Node())
}

// holdsLastUse reports whether a label, or a variable other than except, is used only in code.
func holdsLastUse(pkg *source.Package, code inspector.Cursor, except *types.Var) bool {
	for id := range code.Preorder((*ast.Ident)(nil)) {
		if label, ok := pkg.Info.Uses[id.Node().(*ast.Ident)].(*types.Label); ok && !slices.ContainsFunc(pkg.Uses(label), func(use inspector.Cursor) bool { return !code.Contains(use) }) {
			return true
		}
		if v := pkg.Var(id.Node()); v != nil && v != except && v.Kind() == types.LocalVar && !holds(code.Node(), v.Pos()) &&
			!slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool { return !code.Contains(use) && !source.Assigned(use) }) {
			return true
		}
	}
	return false
}
