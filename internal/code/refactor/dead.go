package refactor

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/source"
)

// This file removes the code that a rewrite makes dead.

// ReplaceCondition removes a test whose outcome is known, with what that makes dead.
// It returns false, and edits nothing, if the test stands where that is not simple.
func (r *Rewrite) ReplaceCondition(c inspector.Cursor, outcome bool) bool {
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
		unreachable := followed && r.Package.Leaves(parent.Body)
		switch {
		case !outcome && !r.Package.HoldsLastUse(c.Parent(), nil):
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
	return returns && !followed && !pkg.HoldsLastUse(c, nil) && effects.IsSimple(pkg, c.Node())
}

// DeleteDeclaration removes the declaration of a field or a variable, which declares nothing else.
func (r *Rewrite) DeleteDeclaration(v *types.Var) {
	def, _ := r.Package.Def(v)
	dead := def.Parent()
	if group, ok := dead.Parent().Node().(*ast.GenDecl); ok && len(group.Specs) == 1 {
		dead = dead.Parent()
	}
	r.At(v.Pos()).DeleteWithComments(dead.Node())
}
