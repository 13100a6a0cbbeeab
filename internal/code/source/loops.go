package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/stdfacts"
)

// Questions about loops, branches and statements.

// LoopsAround returns the loops that repeat c within its function, innermost first.
func LoopsAround(c inspector.Cursor) []inspector.Cursor {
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

// LoopsWithin returns those of the loops around c that v outlives.
func LoopsWithin(c inspector.Cursor, v *types.Var) []inspector.Cursor {
	return slices.DeleteFunc(LoopsAround(c), func(loop inspector.Cursor) bool { return v != nil && Holds(LoopBody(loop), v.Pos()) })
}

// LoopBody returns the body of a for or range statement.
func LoopBody(loop inspector.Cursor) *ast.BlockStmt {
	if r, ok := loop.Node().(*ast.RangeStmt); ok {
		return r.Body
	}
	return loop.Node().(*ast.ForStmt).Body
}

// Holds reports whether pos is within n.
func Holds(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }

// WithLabel returns the statement that stands in a list for a loop.
func WithLabel(loop inspector.Cursor) inspector.Cursor {
	for loop.ParentEdgeKind() == edge.LabeledStmt_Stmt {
		loop = loop.Parent()
	}
	return loop
}

// Within returns the nodes of one type under c, but not in function literals.
func Within[N ast.Node](c inspector.Cursor) []inspector.Cursor {
	var found []inspector.Cursor
	c.Inspect(nil, func(inner inspector.Cursor) bool {
		if isA[N](inner.Node()) {
			found = append(found, inner)
		}
		return !isA[*ast.FuncLit](inner.Node()) || inner == c
	})
	return found
}

// BranchTarget returns the statement that a break or continue leaves, or
// nothing for a goto or fallthrough.
func BranchTarget(c inspector.Cursor) (inspector.Cursor, bool) {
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

// Exits tells how a loop's iteration can end before its last statement.
type Exits struct {
	Breaks, Continues, Returns []inspector.Cursor
	Jumps                      []inspector.Cursor // to somewhere other than the next statement
}

// ExitsOf returns the statements that end an iteration of a loop early.
func ExitsOf(loop inspector.Cursor) Exits {
	e := Exits{Returns: Within[*ast.ReturnStmt](loop)}
	for _, c := range Within[*ast.BranchStmt](loop) {
		tok := c.Node().(*ast.BranchStmt).Tok
		switch target, ok := BranchTarget(c); {
		case tok == token.FALLTHROUGH:
		case !ok || !loop.Contains(target):
			e.Jumps = append(e.Jumps, c)
		case target == loop && tok == token.BREAK:
			e.Breaks = append(e.Breaks, c)
		case target == loop:
			e.Continues = append(e.Continues, c)
		}
	}
	return e
}

// OnEveryPath reports whether each way through stmt, if nothing leaves it early,
// passes a statement that is wanted.
func OnEveryPath(stmt ast.Stmt, wanted func(ast.Stmt) bool) bool {
	anyOf := func(list []ast.Stmt) bool {
		for _, s := range list {
			if OnEveryPath(s, wanted) {
				return true
			}
			if Any(s, isA[*ast.BranchStmt]) {
				return false
			}
		}
		return false
	}
	switch n := stmt.(type) {
	case *ast.BlockStmt:
		return anyOf(n.List)
	case *ast.IfStmt:
		return n.Else != nil && anyOf(n.Body.List) && OnEveryPath(n.Else, wanted)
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

// HasGoto reports whether the declaration around c has a goto.
func HasGoto(c inspector.Cursor) bool {
	return slices.ContainsFunc(slices.Collect(TopLevel(c).Preorder((*ast.BranchStmt)(nil))), IsGoto)
}

// IsGoto reports whether the branch statement at c is a goto.
func IsGoto(c inspector.Cursor) bool { return c.Node().(*ast.BranchStmt).Tok == token.GOTO }

// Leaves reports whether what follows a block is never reached through it.
func (p *Package) Leaves(block *ast.BlockStmt) bool {
	if len(block.List) == 0 {
		return false
	}
	switch last := block.List[len(block.List)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	case *ast.ExprStmt:
		return p.Facts(last.X).Has(stdfacts.Exits)
	}
	return false
}

// SiblingAround returns the statement around c that is in the same list as other.
func SiblingAround(c, other inspector.Cursor) inspector.Cursor {
	for outer := range c.Enclosing() {
		if outer.Parent() == other.Parent() && InList(outer) {
			return outer
		}
	}
	return inspector.Cursor{}
}

func isA[N ast.Node](n ast.Node) bool {
	_, ok := n.(N)
	return ok
}

// IndexLoop recognises a loop whose variable takes each index of x in turn, however that is spelled. It returns
// nil for any other. The variable is nil if a range has none, and the length is that of x when the loop starts,
// unless the body changes it.
func (p *Package) IndexLoop(loop inspector.Cursor) (x ast.Expr, index *types.Var) {
	var length ast.Expr
	var step ast.Node
	switch n := loop.Node().(type) {
	case *ast.RangeStmt:
		if n.Tok != token.DEFINE {
			return nil, nil
		}
		if over := CoreType(p.Info.TypeOf(n.X)); Is[*types.Slice](over) || Is[*types.Array](over) {
			x = n.X
		}
		if length = n.X; !IsBlank(n.Key) {
			index = p.Var(n.Key)
		}
	case *ast.ForStmt:
		start, _ := n.Init.(*ast.AssignStmt)
		test, _ := n.Cond.(*ast.BinaryExpr)
		increment, _ := n.Post.(*ast.IncDecStmt)
		if start == nil || test == nil || increment == nil || start.Tok != token.DEFINE || len(start.Lhs) > 1 || test.Op != token.LSS || increment.Tok != token.INC {
			return nil, nil
		}
		index, length, step = p.Var(start.Lhs[0]), test.Y, increment.X
		if from, ok := p.ConstantInt(start.Rhs[0]); !ok || from != 0 || p.Var(test.X) != index || p.Var(increment.X) != index {
			return nil, nil
		}
	}
	if x == nil && length != nil && p.Callee(length) == "len" {
		x = length.(*ast.CallExpr).Args[0]
	}
	if x == nil || index != nil && p.AnyUse(index, func(use inspector.Cursor) bool { return use.Node() != step && p.Modified(use) }) {
		return nil, nil
	}
	return x, index
}
