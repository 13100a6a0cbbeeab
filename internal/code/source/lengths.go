package source

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// This file reads what the conditions around some code say of a length.

// A LengthTest compares a variable's length with a constant.
type LengthTest struct {
	op    token.Token
	Bound int
}

// Mirrored maps each comparison to the one with its operands swapped.
var Mirrored = map[token.Token]token.Token{
	token.EQL: token.EQL, token.NEQ: token.NEQ, token.LSS: token.GTR, token.GTR: token.LSS, token.LEQ: token.GEQ, token.GEQ: token.LEQ,
}

// AsLengthTest reads n as a comparison of len(v) with a constant.
func (p *Package) AsLengthTest(n ast.Node, v *types.Var) (LengthTest, bool) {
	comparison, ok := n.(*ast.BinaryExpr)
	if !ok || Mirrored[comparison.Op] == token.ILLEGAL {
		return LengthTest{}, false
	}
	if bound, ok := p.ConstantInt(comparison.Y); ok && p.isLengthOf(comparison.X, v) {
		return LengthTest{comparison.Op, bound}, true
	}
	bound, ok := p.ConstantInt(comparison.X)
	return LengthTest{Mirrored[comparison.Op], bound}, ok && p.isLengthOf(comparison.Y, v)
}

// LengthIs returns the test of a case in a switch on a length.
func LengthIs(n int) LengthTest { return LengthTest{token.EQL, n} }

func (p *Package) isLengthOf(e ast.Expr, v *types.Var) bool {
	return p.Callee(e) == "len" && p.Var(e.(*ast.CallExpr).Args[0]) == v
}

// HoldsFor reports whether the test is true for a length.
func (t LengthTest) HoldsFor(length int) bool {
	return constant.Compare(constant.MakeInt64(int64(length)), t.op, constant.MakeInt64(int64(t.Bound)))
}

// mayBe reports whether a condition can have a value while v has a length.
func (p *Package) mayBe(condition ast.Expr, value bool, v *types.Var, length int) bool {
	condition = ast.Unparen(condition)
	if test, ok := p.AsLengthTest(condition, v); ok {
		return test.HoldsFor(length) == value
	}
	switch e := condition.(type) {
	case *ast.UnaryExpr:
		return e.Op != token.NOT || p.mayBe(e.X, !value, v, length)
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			left, right := p.mayBe(e.X, value, v, length), p.mayBe(e.Y, value, v, length)
			if value == (e.Op == token.LAND) {
				return left && right
			}
			return left || right
		}
	}
	return true
}

// ReachedWith reports whether c can run while v, which is never assigned, has a length.
func (p *Package) ReachedWith(c inspector.Cursor, v *types.Var, length int) bool {
	if HasGoto(c) {
		return true
	}
	for inner := range c.Enclosing() {
		if _, top := inner.Node().(*ast.File); top {
			break
		}
		possible := true
		switch parent := inner.Parent().Node(); inner.ParentEdgeKind() {
		case edge.IfStmt_Body, edge.IfStmt_Else:
			possible = p.mayBe(parent.(*ast.IfStmt).Cond, inner.ParentEdgeKind() == edge.IfStmt_Body, v, length)
		case edge.CaseClause_Body:
			possible = p.mayEnter(inner.Parent(), v, length)
		case edge.BinaryExpr_Y:
			if e := parent.(*ast.BinaryExpr); e.Op == token.LAND || e.Op == token.LOR {
				possible = p.mayBe(e.X, e.Op == token.LAND, v, length)
			}
		}
		for earlier, ok := inner.PrevSibling(); possible && ok && InList(earlier); earlier, ok = earlier.PrevSibling() {
			if guard, ok := earlier.Node().(*ast.IfStmt); ok && p.Leaves(guard.Body) {
				possible = p.mayBe(guard.Cond, false, v, length)
			}
		}
		if !possible {
			return false
		}
	}
	return true
}

// mayEnter reports whether the body of a case can run while v has a length.
func (p *Package) mayEnter(clause inspector.Cursor, v *types.Var, length int) bool {
	choice, ok := clause.Parent().Parent().Node().(*ast.SwitchStmt)
	if !ok || Any(choice.Body, func(n ast.Node) bool { branch, ok := n.(*ast.BranchStmt); return ok && branch.Tok == token.FALLTHROUGH }) {
		return true
	}
	mayGive := func(e ast.Expr, value bool) bool {
		if choice.Tag == nil {
			return p.mayBe(e, value, v, length)
		}
		n, constant := p.ConstantInt(e)
		return !constant || !p.isLengthOf(choice.Tag, v) || (n == length) == value
	}
	own := clause.Node().(*ast.CaseClause)
	for _, other := range choice.Body.List {
		isTriedFirst := other != own && (own.List == nil || other.Pos() < own.Pos())
		if isTriedFirst && slices.ContainsFunc(other.(*ast.CaseClause).List, func(e ast.Expr) bool { return !mayGive(e, false) }) {
			return false
		}
	}
	return own.List == nil || slices.ContainsFunc(own.List, func(e ast.Expr) bool { return mayGive(e, true) })
}

// AtLeastLong reports whether the array or slice e is known to have n elements or more.
func (f *File) AtLeastLong(e ast.Expr, n int) bool {
	at, _ := f.Cursor.FindNode(e)
	return f.Package.longEnough(at, e, n)
}

func (p *Package) longEnough(at inspector.Cursor, e ast.Expr, n int) bool {
	if array, ok := p.Info.TypeOf(e).Underlying().(*types.Array); ok {
		return array.Len() >= int64(n)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.SliceExpr:
		low, known := 0, true
		if e.Low != nil {
			low, known = p.ConstantInt(e.Low)
		}
		if e.High == nil {
			return known && p.longEnough(at, e.X, low+n)
		}
		high, fixed := p.ConstantInt(e.High)
		return known && fixed && high-low >= n
	case *ast.CallExpr:
		return p.IsConversion(e) && IsBytes(p.Info.TypeOf(e.Args[0])) && p.longEnough(at, e.Args[0], n)
	}
	if value, ok := p.FixedValue(e); ok && p.longEnough(at, value.Node().(ast.Expr), n) {
		return true
	}
	v := p.Var(e)
	for shorter := range n {
		if v == nil || !p.NeverModified(v) || p.ReachedWith(at, v, shorter) {
			return false
		}
	}
	return true
}

// StaysWithin reports whether x[a:b] is known to end within the length of x. Otherwise
// it shows the spare capacity, and what lies there.
func (p *Package) StaysWithin(c inspector.Cursor) bool {
	slice := c.Node().(*ast.SliceExpr)
	if slice.High == nil {
		return true
	}
	if slice.Slice3 && !p.atMostLength(slice.Max, slice.X) {
		return false
	}
	const mostTried = 64
	if n, constant := p.ConstantInt(slice.High); constant {
		return n <= mostTried && p.longEnough(c, slice.X, n)
	}
	return p.atMostLength(slice.High, slice.X)
}

// atMostLength recognises len(x), a place that was found in x, and less than those.
func (p *Package) atMostLength(n, x ast.Expr) bool {
	if value, fixed := p.FixedValue(n); fixed && (p.Var(x) == nil || p.NeverModified(p.Var(x))) {
		n = value.Node().(ast.Expr)
	}
	switch n := ast.Unparen(n).(type) {
	case *ast.BinaryExpr:
		k, constant := p.ConstantInt(n.Y)
		return constant && k > 0 && (n.Op == token.SUB || n.Op == token.QUO) && p.atMostLength(n.X, x)
	case *ast.CallExpr:
		switch callee := p.Callee(n); {
		case callee == "min":
			return slices.ContainsFunc(n.Args, func(arg ast.Expr) bool { return p.atMostLength(arg, x) })
		case callee == "len" || HasAnyPrefix(callee, "bytes.Index", "bytes.LastIndex"):
			return types.ExprString(n.Args[0]) == types.ExprString(x) && p.Var(n.Args[0]) == p.Var(x)
		case callee == "(*bytes.Buffer).Len" && p.ReceiverOf(n) != nil:
			return types.ExprString(x) == types.ExprString(p.ReceiverOf(n))+".Bytes()"
		}
	}
	return false
}
