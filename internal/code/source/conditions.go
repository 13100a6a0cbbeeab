package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// IsCondition reports whether c decides which code runs next, and has no &&, || or ! at its top.
func (p *Package) IsCondition(c inspector.Cursor) bool {
	e, ok := c.Node().(ast.Expr)
	if !ok || isLogical(e) || !p.IsPlainBool(e) {
		return false
	}
	for ; isLogical(c.Parent().Node()); c = c.Parent() {
		if _, shortCircuits := c.Parent().Node().(*ast.BinaryExpr); shortCircuits {
			return true
		}
	}
	switch c.ParentEdgeKind() {
	case edge.IfStmt_Cond, edge.ForStmt_Cond:
		return true
	case edge.CaseClause_List:
		choice, ok := c.Parent().Parent().Parent().Node().(*ast.SwitchStmt)
		return ok && choice.Tag == nil
	}
	return false
}

// IsPlainBool reports whether e is no constant, and a value of type bool can stand in its place.
func (p *Package) IsPlainBool(e ast.Expr) bool {
	info := p.Info.Types[e]
	basic, ok := types.Unalias(info.Type).(*types.Basic)
	return ok && info.IsValue() && info.Value == nil && basic.Info()&types.IsBoolean != 0
}

func isLogical(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ParenExpr:
		return true
	case *ast.UnaryExpr:
		return n.Op == token.NOT
	case *ast.BinaryExpr:
		return n.Op == token.LAND || n.Op == token.LOR
	}
	return false
}

// A Branch is one outcome of a condition.
type Branch struct {
	Condition inspector.Cursor
	Outcome   bool
}

// IsDefensive reports whether a branch is taken only on a nil, an error, a missing value or a lost race with another goroutine or a timer, or just
// before a panic. Careful code has many of those that no input can reach.
func (p *Package) IsDefensive(b Branch) bool {
	if test, ok := b.Condition.Node().(*ast.BinaryExpr); ok && p.Info.Types[test.Y].IsNil() {
		return b.Outcome == (test.Op == token.EQL) != p.isError(test.X)
	}
	if callee := p.Callee(b.Condition.Node()); !b.Outcome && (strings.HasPrefix(LastName(callee), "CompareAndSwap") || callee == "(*time.Timer).Stop") {
		return true
	}
	if id, ok := b.Condition.Node().(*ast.Ident); ok && id.Name == "ok" && !b.Outcome {
		return true
	}
	c, outcome := b.Condition, b.Outcome
	for ; isLogical(c.Parent().Node()); c = c.Parent() {
		if _, negates := c.Parent().Node().(*ast.UnaryExpr); negates {
			outcome = !outcome
		}
	}
	if c.ParentEdgeKind() != edge.IfStmt_Cond || !outcome {
		return false
	}
	first, ok := c.Parent().ChildAt(edge.IfStmt_Body, -1).FirstChild()
	return ok && p.failureOf(first) == asserts
}

// newBranches returns those of the conditions in a unit whose text is not one of known.
func (u unit) newBranches(known map[string]bool) (branches []Branch) {
	for _, c := range u.conditions() {
		if !known[u.spelled(c)] {
			branches = append(branches, Branch{c, false}, Branch{c, true})
		}
	}
	return branches
}

func (u unit) conditions() (all []inspector.Cursor) {
	for c := range u.decl.Preorder() {
		if _, inFunction := Statement(c); inFunction && u.file.Package.IsCondition(c) {
			all = append(all, c)
		}
	}
	return all
}

// spelled returns the text of a node without its layout, and without the names of local variables.
func (u unit) spelled(c inspector.Cursor) string {
	text, from := "", c.Node().Pos()
	for id := range c.Preorder((*ast.Ident)(nil)) {
		if v := u.file.Package.Var(id.Node()); v != nil && IsLocal(v) && id.Node() != c.Node() {
			if text, from = text+u.file.Between(from, id.Node().Pos()), id.Node().End(); id.ParentEdgeKind() != edge.SelectorExpr_X {
				text += u.file.Package.TypeString(v.Type())
			}
		}
	}
	return string(dense([]byte(text + u.file.Between(from, c.Node().End()))))
}
