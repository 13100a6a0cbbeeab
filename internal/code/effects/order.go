package effects

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// Settled reports whether no call can change e's value once it has been evaluated.
func Settled(pkg *source.Package, e ast.Expr) bool {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && !pkg.IsConversion(call) {
		return true // calls are made in the order of the source
	}
	v := pkg.Var(e)
	return pkg.Info.Types[e].Value != nil || v != nil && pkg.IsPrivate(v)
}

// FirstEffect returns the first of list that may change something, or nil.
func FirstEffect(pkg *source.Package, list []ast.Expr) ast.Expr {
	if i := slices.IndexFunc(list, func(e ast.Expr) bool { return !ChangesNothing(pkg, e) }); i >= 0 {
		return list[i]
	}
	return nil
}

// goesRound reports whether the loop can go on after c has run.
func goesRound(pkg *source.Package, c, loop inspector.Cursor) bool {
	for inner := c; inner != loop; inner = inner.Parent() {
		switch n := inner.Node().(type) {
		case *ast.ReturnStmt:
			return false
		case *ast.IfStmt:
			// Code that settles its own condition has been made lazy already.
			if source.Holds(n.Body, c.Node().Pos()) && slices.ContainsFunc(Of(pkg, inner.Child(n.Body)).Writes, func(l Location) bool {
				return l.v != nil && pkg.Mentions(n.Cond, l.v)
			}) {
				return false
			}
		case *ast.BlockStmt:
			if pkg.Leaves(n) && !slices.ContainsFunc(source.Within[*ast.BranchStmt](inner), func(branch inspector.Cursor) bool {
				return branch.Node().(*ast.BranchStmt).Tok == token.CONTINUE
			}) {
				return false
			}
		}
	}
	return true
}

// InvariantLoop returns the outermost loop in which the call at c gives the same answer on every
// iteration. The cursor is not valid if there is none.
func InvariantLoop(file *source.File, c inspector.Cursor) (found inspector.Cursor) {
	call, pkg := c.Node().(*ast.CallExpr), file.Package
	switch c.ParentEdgeKind() {
	case edge.ExprStmt_X, edge.GoStmt_Call, edge.DeferStmt_Call:
		return found
	}
	result := pkg.Info.Types[call]
	if !result.IsValue() || result.Value != nil || source.HoldsState(result.Type) || !strings.Contains(pkg.Callee(call), ".") {
		return found
	}
	for _, loop := range source.LoopsAround(c) {
		if !Of(pkg, loop).KeepsValue(c) || !file.MeansSameAt(call, loop.Node().Pos()) || !goesRound(pkg, c, loop) {
			break
		}
		found = loop
	}
	return found
}

// StatementBefore returns the statement ahead of which the expression at c can
// be evaluated instead: c runs exactly once in it, and no effect comes between.
func StatementBefore(pkg *source.Package, c inspector.Cursor) (inspector.Cursor, bool) {
	statement, ok := source.Statement(c)
	if !ok || source.HasGoto(c) {
		return statement, false
	}
	harmless := ChangesNothing(pkg, c.Node())
	for inner := c; inner != statement; inner = inner.Parent() {
		switch parent := inner.Parent().Node(); inner.ParentEdgeKind() {
		case edge.BinaryExpr_Y:
			if op := parent.(*ast.BinaryExpr).Op; op == token.LAND || op == token.LOR {
				return statement, false
			}
		case edge.IfStmt_Else, edge.ForStmt_Cond, edge.ForStmt_Post, edge.CaseClause_List, edge.CommClause_Comm, edge.LabeledStmt_Stmt:
			return statement, false
		}
		for earlier, ok := inner.PrevSibling(); ok; earlier, ok = earlier.PrevSibling() {
			_, isInit := earlier.Node().(ast.Stmt)
			_, isName := earlier.Node().(*ast.Ident)
			if isInit || !ChangesNothing(pkg, earlier.Node()) || !harmless && !isName && earlier.ParentEdgeKind() != edge.CallExpr_Fun {
				return statement, false
			}
		}
	}
	return statement, true
}

// SameAtUse reports whether e, a part of the statement from, would have the same
// value if it were written at use, which lies further down the same block. If from
// is a block, it is about the value at its start.
func SameAtUse(file *source.File, e, from, use inspector.Cursor) bool {
	if !source.SameFunction(from, use) || source.HasGoto(use) || !file.MeansSameAt(e.Node(), use.Node().Pos()) {
		return false
	}
	between := []inspector.Cursor{use}
	for inner := use; inner != from && inner != from.Parent(); inner = inner.Parent() {
		switch inner.ParentEdgeKind() {
		case edge.ForStmt_Cond, edge.ForStmt_Post, edge.ForStmt_Body, edge.RangeStmt_Body, edge.DeferStmt_Call, edge.GoStmt_Call:
			between = append(between, inner.Parent())
		}
		for earlier, ok := inner.PrevSibling(); ok && earlier != from; earlier, ok = earlier.PrevSibling() {
			guard, isIf := earlier.Node().(*ast.IfStmt)
			switch {
			case isIf && guard.Init == nil && guard.Else == nil && file.Package.Leaves(guard.Body):
				between = append(between, earlier.Child(guard.Cond))
			case source.Assigned(earlier): // the store comes after use, but its operands before
				between = slices.AppendSeq(between, earlier.Children())
			default:
				between = append(between, earlier)
			}
		}
		for later, ok := inner.NextSibling(); ok; later, ok = later.NextSibling() {
			if _, isExpression := later.Node().(ast.Expr); isExpression {
				between = append(between, later)
			}
		}
	}
	return Of(file.Package, between...).KeepsValue(e)
}

// FollowsAtOnce reports whether use is evaluated whenever statement has run, with
// nothing between that can be seen. A panic can then move from one to the other.
func FollowsAtOnce(pkg *source.Package, statement, use inspector.Cursor) bool {
	user, ok := StatementBefore(pkg, use)
	next, more := statement.NextSibling()
	for more && next != user && OnlyDeclares(pkg, next.Node()) && !May(pkg, Panic, next.Node()) {
		next, more = next.NextSibling()
	}
	return ok && next == user
}

// Following returns the later expressions of c's statement that may run before a
// variable or a comparison in c's place. Go orders only calls, && and ||.
func Following(pkg *source.Package, c inspector.Cursor) []ast.Expr {
	var later []ast.Expr
	for ; ; c = c.Parent() {
		_, inExpression := c.Node().(ast.Expr)
		logic, _ := c.Parent().Node().(*ast.BinaryExpr)
		if !inExpression || logic != nil && (logic.Op == token.LAND || logic.Op == token.LOR) {
			return later
		}
		for next, ok := c.NextSibling(); ok; next, ok = next.NextSibling() {
			if e, ok := next.Node().(ast.Expr); ok {
				later = append(later, e)
			}
		}
		if call, ok := c.Parent().Node().(*ast.CallExpr); ok && pkg.IsFunctionCall(call) {
			return later
		}
	}
}
