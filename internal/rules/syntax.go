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

// Questions about loops, branches and statements.

// loopsAround returns the loops that repeat c within its function, innermost first.
func loopsAround(c inspector.Cursor) []inspector.Cursor {
	var loops []inspector.Cursor
	for inner := range c.Enclosing() {
		switch inner.Node().(type) {
		case *ast.FuncLit, *ast.FuncDecl:
			return loops
		}
		switch inner.ParentEdgeKind() {
		case edge.ForStmt_Body, edge.ForStmt_Cond, edge.ForStmt_Post, edge.RangeStmt_Body:
			loops = append(loops, inner.Parent())
		}
	}
	return loops
}

// loopsWithin returns those of the loops around c that v outlives.
func loopsWithin(c inspector.Cursor, v *types.Var) []inspector.Cursor {
	return slices.DeleteFunc(loopsAround(c), func(loop inspector.Cursor) bool { return v != nil && holds(loopBody(loop), v.Pos()) })
}

func loopBody(loop inspector.Cursor) *ast.BlockStmt {
	if r, ok := loop.Node().(*ast.RangeStmt); ok {
		return r.Body
	}
	return loop.Node().(*ast.ForStmt).Body
}

func holds(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }

// withLabel returns the statement that stands in a list for a loop.
func withLabel(loop inspector.Cursor) inspector.Cursor {
	for loop.ParentEdgeKind() == edge.LabeledStmt_Stmt {
		loop = loop.Parent()
	}
	return loop
}

// within returns the nodes of one type under c, but not in function literals.
func within[N ast.Node](c inspector.Cursor) []inspector.Cursor {
	var found []inspector.Cursor
	c.Inspect(nil, func(inner inspector.Cursor) bool {
		if _, ok := inner.Node().(N); ok {
			found = append(found, inner)
		}
		_, isClosure := inner.Node().(*ast.FuncLit)
		return !isClosure || inner == c
	})
	return found
}

// branchTarget returns the statement that a break or continue leaves, or
// nothing for a goto or fallthrough.
func branchTarget(c inspector.Cursor) (inspector.Cursor, bool) {
	branch := c.Node().(*ast.BranchStmt)
	if branch.Tok != token.BREAK && branch.Tok != token.CONTINUE {
		return inspector.Cursor{}, false
	}
	for outer := range c.Enclosing() {
		switch n := outer.Node().(type) {
		case *ast.LabeledStmt:
			if branch.Label != nil && branch.Label.Name == n.Label.Name {
				return outer.Child(n.Stmt), true
			}
		case *ast.ForStmt, *ast.RangeStmt:
			if branch.Label == nil {
				return outer, true
			}
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			if branch.Label == nil && branch.Tok == token.BREAK {
				return outer, true
			}
		}
	}
	return inspector.Cursor{}, false
}

// exits tells how a loop's turn can end before its last statement.
type exits struct {
	breaks, continues, returns []inspector.Cursor
	jumps                      []inspector.Cursor // to somewhere other than the next statement
}

func exitsOf(loop inspector.Cursor) exits {
	e := exits{returns: within[*ast.ReturnStmt](loop)}
	for _, c := range within[*ast.BranchStmt](loop) {
		tok := c.Node().(*ast.BranchStmt).Tok
		switch target, ok := branchTarget(c); {
		case tok == token.FALLTHROUGH:
		case !ok || !loop.Contains(target):
			e.jumps = append(e.jumps, c)
		case target == loop && tok == token.BREAK:
			e.breaks = append(e.breaks, c)
		case target == loop:
			e.continues = append(e.continues, c)
		}
	}
	return e
}

// operand returns the text of e, fit to stand before a dot or a bracket.
func operand(file *source.File, e ast.Expr) string {
	switch e.(type) {
	case *ast.BinaryExpr, *ast.UnaryExpr, *ast.StarExpr:
		return "(" + file.Source(e) + ")"
	}
	return file.Source(e)
}

// onEveryPath reports whether each way through stmt, if nothing leaves it early,
// passes a statement that is wanted.
func onEveryPath(stmt ast.Stmt, wanted func(ast.Stmt) bool) bool {
	anyOf := func(list []ast.Stmt) bool {
		for _, s := range list {
			if onEveryPath(s, wanted) {
				return true
			}
			for n := range ast.Preorder(s) {
				if _, leaves := n.(*ast.BranchStmt); leaves {
					return false
				}
			}
		}
		return false
	}
	switch n := stmt.(type) {
	case *ast.BlockStmt:
		return anyOf(n.List)
	case *ast.IfStmt:
		return n.Else != nil && anyOf(n.Body.List) && onEveryPath(n.Else, wanted)
	case *ast.SwitchStmt:
		hasDefault := false
		for _, s := range n.Body.List {
			clause := s.(*ast.CaseClause)
			if hasDefault = hasDefault || clause.List == nil; !anyOf(clause.Body) {
				return false
			}
		}
		return hasDefault
	}
	return wanted(stmt)
}

func hasGoto(c inspector.Cursor) bool {
	return slices.ContainsFunc(slices.Collect(source.TopLevel(c).Preorder((*ast.BranchStmt)(nil))), isGoto)
}
