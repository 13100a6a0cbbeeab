package repeated

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
)

// This file replaces a call that yields a value and an error, known to be nil,
// by the value alone.

func canDropError(pkg *source.Package, call inspector.Cursor) bool {
	switch n := call.Parent().Node().(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.AssignStmt:
		err := pkg.Var(n.Lhs[1])
		return !source.IsBlank(n.Lhs[0]) && (source.IsBlank(n.Lhs[1]) || err != nil && source.IsLocal(err) && !pkg.Mentions(call.Node(), err))
	}
	return false
}

func dropError(r *refactor.Rewrite, call inspector.Cursor, value string) {
	parent := call.Parent()
	assign, ok := parent.Node().(*ast.AssignStmt)
	if !ok {
		r.Replace(call.Node(), value+", nil")
		return
	}
	if source.InList(parent) {
		if instead := settleError(r, parent); instead != "" {
			r.InsertBefore(assign, instead)
		}
	} else if !source.IsBlank(assign.Lhs[1]) && !dropFromCondition(r, parent) {
		r.Replace(call.Node(), value+", error(nil)")
		return
	}
	operator := " = "
	if id, ok := assign.Lhs[0].(*ast.Ident); ok && r.Package.Info.Defs[id] != nil {
		operator = " := "
	}
	r.ReplaceRange(assign.Lhs[0].End(), assign.End(), operator+value)
}

// settleError removes the check of an error that an assignment no longer sets.
// It returns the statement, if any, that must set the error instead.
func settleError(r *refactor.Rewrite, statement inspector.Cursor) string {
	assign := statement.Node().(*ast.AssignStmt)
	if source.IsBlank(assign.Lhs[1]) {
		return ""
	}
	err := r.Package.Var(assign.Lhs[1])
	uses := r.Package.Uses(err)
	if guard, ok := statement.NextSibling(); ok && isRemovableGuard(r.Package, guard, err) {
		uses = slices.DeleteFunc(slices.Clone(uses), guard.Contains)
		if slices.ContainsFunc(uses, func(use inspector.Cursor) bool { return !source.Assigned(use) }) || err.Kind() != types.LocalVar || len(uses) == 0 {
			r.Delete(guard.Node())
		} else {
			uses = r.Package.Uses(err) // without the guard, nothing would read it
		}
	}
	if next, ok := statement.NextSibling(); ok {
		guard, isIf := next.Node().(*ast.IfStmt)
		if isIf && r.Package.ComparesWithNil(guard.Cond, err, token.EQL) && !r.Package.Mentions(guard.Body, err) {
			others := slices.DeleteFunc(slices.Clone(uses), next.Contains)
			stillRead := len(others) == 0 || slices.ContainsFunc(others, func(use inspector.Cursor) bool { return !source.Assigned(use) })
			if stillRead && r.ReplaceCondition(next.Child(guard.Cond), true) {
				uses = others
			}
		}
	}
	switch {
	case err.Pos() != assign.Lhs[1].Pos():
		stillZero := err.Kind() == types.ResultVar && statement.Contains(uses[0]) && len(source.LoopsAround(statement)) == 0 && r.Package.IsPrivate(err)
		neverRead := err.Kind() == types.LocalVar && statement.Contains(uses[len(uses)-1]) && len(source.LoopsAround(statement)) == 0 && r.Package.IsPrivate(err) && !source.HasGoto(statement)
		if !stillZero && !neverRead {
			return err.Name() + " = nil"
		}
	case len(uses) > 0 && !redeclares(r.Package, uses[0], err):
		if next, ok := uses[0].Parent().Node().(*ast.AssignStmt); ok && uses[0].Parent().Parent() == statement.Parent() &&
			len(next.Lhs) == 1 && next.Lhs[0] == uses[0].Node() && !r.Package.Mentions(next.Rhs[0], err) && types.Identical(r.Package.Info.TypeOf(next.Rhs[0]), err.Type()) {
			r.ReplaceRange(next.TokPos, next.TokPos+1, ":=")
			return ""
		}
		return "var " + err.Name() + " error"
	}
	return ""
}

// redeclares reports whether use would declare err if nothing before it did.
func redeclares(pkg *source.Package, use inspector.Cursor, err *types.Var) bool {
	assign, ok := use.Parent().Node().(*ast.AssignStmt)
	if !ok || assign.Tok != token.DEFINE || use.ParentEdgeKind() != edge.AssignStmt_Lhs || len(assign.Rhs) != 1 || pkg.Mentions(assign.Rhs[0], err) {
		return false
	}
	results, ok := pkg.Info.TypeOf(assign.Rhs[0]).(*types.Tuple)
	return ok && types.Identical(results.At(use.ParentEdgeIndex()).Type(), err.Type())
}

// isRemovableGuard reports whether c is "if err != nil {...}", and does not
// hold the last use of another variable.
func isRemovableGuard(pkg *source.Package, c inspector.Cursor, err *types.Var) bool {
	guard, ok := c.Node().(*ast.IfStmt)
	return ok && guard.Init == nil && guard.Else == nil && pkg.ComparesWithNil(guard.Cond, err, token.NEQ) && !pkg.HoldsLastUse(c, err)
}

// dropFromCondition simplifies "if ok, err := f(); err != nil || !ok".
func dropFromCondition(r *refactor.Rewrite, init inspector.Cursor) bool {
	assign := init.Node().(*ast.AssignStmt)
	stmt, isIf := init.Parent().Node().(*ast.IfStmt)
	err := r.Package.Var(assign.Lhs[1])
	if !isIf || assign.Tok != token.DEFINE || len(r.Package.Uses(err)) != 1 {
		return false
	}
	condition, ok := stmt.Cond.(*ast.BinaryExpr)
	if !ok {
		return false
	}
	neutral, ok := map[token.Token]token.Token{token.LOR: token.NEQ, token.LAND: token.EQL}[condition.Op]
	switch {
	case ok && r.Package.ComparesWithNil(condition.X, err, neutral):
		r.ReplaceRange(condition.Pos(), condition.Y.Pos(), "")
	case ok && r.Package.ComparesWithNil(condition.Y, err, neutral):
		r.ReplaceRange(condition.X.End(), condition.End(), "")
	default:
		return false
	}
	return true
}
