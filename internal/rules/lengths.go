package rules

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// This file reads what the conditions around some code say of a length.

// A lengthTest compares a variable's length with a constant.
type lengthTest struct {
	op    token.Token
	bound int
}

var mirrored = map[token.Token]token.Token{
	token.EQL: token.EQL, token.NEQ: token.NEQ, token.LSS: token.GTR, token.GTR: token.LSS, token.LEQ: token.GEQ, token.GEQ: token.LEQ,
}

func asLengthTest(pkg *source.Package, n ast.Node, v *types.Var) (lengthTest, bool) {
	comparison, ok := n.(*ast.BinaryExpr)
	if !ok || mirrored[comparison.Op] == token.ILLEGAL {
		return lengthTest{}, false
	}
	if bound, ok := constantInt(pkg, comparison.Y); ok && isLengthOf(pkg, comparison.X, v) {
		return lengthTest{comparison.Op, bound}, true
	}
	bound, ok := constantInt(pkg, comparison.X)
	return lengthTest{mirrored[comparison.Op], bound}, ok && isLengthOf(pkg, comparison.Y, v)
}

func isLengthOf(pkg *source.Package, e ast.Expr, v *types.Var) bool {
	return pkg.Callee(e) == "len" && pkg.Var(e.(*ast.CallExpr).Args[0]) == v
}

func (t lengthTest) holdsFor(length int) bool {
	return constant.Compare(constant.MakeInt64(int64(length)), t.op, constant.MakeInt64(int64(t.bound)))
}

// mayBe reports whether a condition can have a value while v has a length.
func mayBe(pkg *source.Package, condition ast.Expr, value bool, v *types.Var, length int) bool {
	condition = ast.Unparen(condition)
	if test, ok := asLengthTest(pkg, condition, v); ok {
		return test.holdsFor(length) == value
	}
	switch e := condition.(type) {
	case *ast.UnaryExpr:
		return e.Op != token.NOT || mayBe(pkg, e.X, !value, v, length)
	case *ast.BinaryExpr:
		if e.Op == token.LAND || e.Op == token.LOR {
			left, right := mayBe(pkg, e.X, value, v, length), mayBe(pkg, e.Y, value, v, length)
			if value == (e.Op == token.LAND) {
				return left && right
			}
			return left || right
		}
	}
	return true
}

// reachedWith reports whether c can run while v, which is never assigned, has a length.
func reachedWith(pkg *source.Package, c inspector.Cursor, v *types.Var, length int) bool {
	if hasGoto(c) {
		return true
	}
	for inner := range c.Enclosing() {
		if _, top := inner.Node().(*ast.File); top {
			break
		}
		possible := true
		switch parent := inner.Parent().Node(); inner.ParentEdgeKind() {
		case edge.IfStmt_Body, edge.IfStmt_Else:
			possible = mayBe(pkg, parent.(*ast.IfStmt).Cond, inner.ParentEdgeKind() == edge.IfStmt_Body, v, length)
		case edge.BinaryExpr_Y:
			if e := parent.(*ast.BinaryExpr); e.Op == token.LAND || e.Op == token.LOR {
				possible = mayBe(pkg, e.X, e.Op == token.LAND, v, length)
			}
		}
		for earlier, ok := inner.PrevSibling(); possible && ok && source.InList(earlier); earlier, ok = earlier.PrevSibling() {
			if guard, ok := earlier.Node().(*ast.IfStmt); ok && leaves(pkg, guard.Body) {
				possible = mayBe(pkg, guard.Cond, false, v, length)
			}
		}
		if !possible {
			return false
		}
	}
	return true
}

// leaves reports whether what follows a block is never reached through it.
func leaves(pkg *source.Package, block *ast.BlockStmt) bool {
	if len(block.List) == 0 {
		return false
	}
	switch last := block.List[len(block.List)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	case *ast.ExprStmt:
		return slices.Contains([]string{"panic", "os.Exit", "log.Fatal", "log.Fatalf", "log.Fatalln"}, pkg.Callee(last.X))
	}
	return false
}

// atLeastLong reports whether the array or slice e is known to have n elements or more.
func atLeastLong(file *source.File, e ast.Expr, n int) bool {
	at, _ := file.Cursor.FindNode(e)
	return longEnough(file.Package, at, e, n)
}

func longEnough(pkg *source.Package, at inspector.Cursor, e ast.Expr, n int) bool {
	if array, ok := pkg.Info.TypeOf(e).Underlying().(*types.Array); ok {
		return array.Len() >= int64(n)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.SliceExpr:
		low, known := 0, true
		if e.Low != nil {
			low, known = constantInt(pkg, e.Low)
		}
		if e.High == nil {
			return known && longEnough(pkg, at, e.X, low+n)
		}
		high, fixed := constantInt(pkg, e.High)
		return known && fixed && high-low >= n
	case *ast.CallExpr:
		return pkg.IsConversion(e) && isBytes(pkg.Info.TypeOf(e.Args[0])) && longEnough(pkg, at, e.Args[0], n)
	}
	if value, ok := fixedValue(pkg, e); ok && longEnough(pkg, at, value.Node().(ast.Expr), n) {
		return true
	}
	v := pkg.Var(e)
	for shorter := range n {
		if v == nil || !pkg.NeverModified(v) || reachedWith(pkg, at, v, shorter) {
			return false
		}
	}
	return true
}

// staysWithin reports whether x[a:b] is known to end within the length of x. Otherwise
// it shows the spare capacity, and what lies there.
func staysWithin(pkg *source.Package, c inspector.Cursor) bool {
	slice := c.Node().(*ast.SliceExpr)
	if slice.High == nil {
		return true
	}
	if slice.Slice3 && !atMostLength(pkg, slice.Max, slice.X) {
		return false
	}
	const mostTried = 64
	if n, constant := constantInt(pkg, slice.High); constant {
		return n <= mostTried && longEnough(pkg, c, slice.X, n)
	}
	return atMostLength(pkg, slice.High, slice.X)
}

// atMostLength recognises len(x), a place that was found in x, and less than those.
func atMostLength(pkg *source.Package, n, x ast.Expr) bool {
	if value, fixed := fixedValue(pkg, n); fixed && (pkg.Var(x) == nil || pkg.NeverModified(pkg.Var(x))) {
		n = value.Node().(ast.Expr)
	}
	switch n := ast.Unparen(n).(type) {
	case *ast.BinaryExpr:
		k, constant := constantInt(pkg, n.Y)
		return constant && k > 0 && (n.Op == token.SUB || n.Op == token.QUO) && atMostLength(pkg, n.X, x)
	case *ast.CallExpr:
		switch callee := pkg.Callee(n); {
		case callee == "min":
			return slices.ContainsFunc(n.Args, func(arg ast.Expr) bool { return atMostLength(pkg, arg, x) })
		case callee == "len" || hasPrefix(callee, "bytes.Index", "bytes.LastIndex"):
			return types.ExprString(n.Args[0]) == types.ExprString(x) && pkg.Var(n.Args[0]) == pkg.Var(x)
		case callee == "(*bytes.Buffer).Len" && receiverOf(pkg, n) != nil:
			return types.ExprString(x) == types.ExprString(receiverOf(pkg, n))+".Bytes()"
		}
	}
	return false
}
