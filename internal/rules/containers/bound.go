package containers

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
)

// A bound is the number of iterations that a loop makes at most.
type bound struct {
	text  string
	exprs []ast.Expr // what text is made of
	// positive is the condition under which the loop runs at all.
	positive string
	// isLength means that it is an int, not negative, and no larger than
	// something that is in memory already.
	isLength bool
	// unnamed is the call that the loop ranges over. It needs a variable
	// before its length can be taken; text is empty until then.
	unnamed ast.Expr
}

func lengthOf(text string, exprs ...ast.Expr) bound {
	return bound{text: "len(" + text + ")", positive: "len(" + text + ") > 0", exprs: exprs, isLength: true}
}

var errNoBound = errors.New("the number of iterations is not known before the loop")

func boundOf(file *source.File, loop inspector.Cursor) (bound, error) {
	pkg := file.Package
	if counted, ok := loop.Node().(*ast.ForStmt); ok {
		return countedBound(file, loop, counted)
	}
	over := loop.Node().(*ast.RangeStmt).X
	t := source.CoreType(pkg.Info.TypeOf(over))
	switch kind := source.BasicKind(t); {
	case kind == types.String || source.Is[*types.Slice](t) || source.Is[*types.Array](t) || source.Is[*types.Map](t):
		if _, literal := ast.Unparen(over).(*ast.CompositeLit); literal || !effects.IsSimple(pkg, over) || pkg.Converted(over) != nil {
			return bound{unnamed: over, isLength: true}, nil
		}
		return lengthOf(file.Source(over), over), nil
	case kind != types.Invalid:
		return countOf(file, over)
	}
	return bound{}, errNoBound
}

// countOf returns the bound of a loop from 0 up to n.
func countOf(file *source.File, n ast.Expr) (bound, error) {
	pkg := file.Package
	b := bound{text: file.Source(n), positive: file.Source(n) + " > 0", exprs: []ast.Expr{n}}
	callee := pkg.Callee(ast.Unparen(n))
	switch value := pkg.Info.Types[n].Value; {
	case value != nil:
		const largest = 1 << 20
		count, exact := constant.Int64Val(constant.ToInt(value))
		if !exact || count <= 0 || count > largest {
			return bound{}, errNoBound
		}
		b.isLength, b.positive = source.BasicKind(pkg.Info.TypeOf(n)) == types.Int, ""
	case stdfacts.Of(callee).Has(stdfacts.Length) && effects.IsSimple(pkg, ast.Unparen(n).(*ast.CallExpr).Fun):
		b.isLength = true
	case !effects.IsSimple(pkg, n):
		return bound{}, errNoBound
	default:
		b.isLength = callee == "len"
	}
	return b, nil
}

// countedBound reads "for i := a; i < n; i++" and "for i := n - 1; i >= 0; i--".
func countedBound(file *source.File, loop inspector.Cursor, n *ast.ForStmt) (bound, error) {
	pkg := file.Package
	init, isAssign := n.Init.(*ast.AssignStmt)
	condition, isComparison := n.Cond.(*ast.BinaryExpr)
	step, isStep := n.Post.(*ast.IncDecStmt)
	if !isAssign || !isComparison || !isStep || len(init.Lhs) != 1 || init.Tok != token.DEFINE {
		return bound{}, errNoBound
	}
	counter, start, end := pkg.Var(init.Lhs[0]), init.Rhs[0], condition.Y
	if pkg.Var(condition.X) != counter || pkg.Var(step.X) != counter || pkg.Mentions(end, counter) ||
		source.BasicKind(counter.Type()) == types.Invalid || types.Typ[source.BasicKind(counter.Type())].Info()&types.IsInteger == 0 {
		return bound{}, errNoBound
	}
	for use := range loop.Child(n.Body).Preorder((*ast.Ident)(nil)) {
		if v := pkg.Var(use.Node()); v != nil && (v == counter || pkg.Mentions(end, v)) && pkg.Modified(use) {
			return bound{}, errNoBound
		}
	}
	is := func(e ast.Expr, n int) bool {
		value, constant := pkg.ConstantInt(e)
		return constant && value == n
	}
	last, _ := start.(*ast.BinaryExpr)
	switch up := step.Tok == token.INC; {
	case up && (condition.Op == token.LSS && is(start, 0) || condition.Op == token.LEQ && is(start, 1)):
		return countOf(file, end)
	case !up && condition.Op == token.GEQ && is(end, 0) && last != nil && last.Op == token.SUB && is(last.Y, 1):
		return countOf(file, last.X)
	case !up && condition.Op == token.GTR && is(end, 0):
		return countOf(file, start)
	case !up || condition.Op != token.LSS && condition.Op != token.LEQ || !effects.IsSimple(pkg, start) || !effects.IsSimple(pkg, end) ||
		pkg.Info.Types[start].Value != nil && pkg.Info.Types[end].Value != nil && !is(start, 0) && !is(start, 1):
		return bound{}, errNoBound
	case source.BasicKind(counter.Type()) != types.Int && source.BasicKind(counter.Type()) != types.Int64:
		return bound{}, errNoBound // the difference may not fit the type
	}
	b := bound{text: file.Source(end), positive: fmt.Sprintf("%s %s %s", file.Source(start), condition.Op, file.Source(end)), exprs: []ast.Expr{start, end}}
	if !is(start, 0) {
		b.text = file.Operand(end) + " - " + file.Operand(start)
	}
	if condition.Op == token.LEQ {
		b.text += " + 1"
	}
	return b, nil
}

// sameAt reports whether the bound's names mean at pos what they do in the loop.
func (b bound) sameAt(file *source.File, pos token.Pos) bool {
	return !slices.ContainsFunc(b.exprs, func(e ast.Expr) bool { return !file.MeansSameAt(e, pos) })
}

// steadyFrom reports whether the bound can be taken at pos, ahead of its loop,
// with no risk of a panic or a race, and is the same there.
func (b bound) steadyFrom(file *source.File, pos token.Pos) bool {
	pkg := file.Package
	return b.isLength && b.unnamed == nil && b.sameAt(file, pos) && !slices.ContainsFunc(b.exprs, func(e ast.Expr) bool {
		if pkg.Info.Types[e].Value != nil {
			return false
		}
		if pkg.Callee(e) == "len" {
			e = e.(*ast.CallExpr).Args[0]
		}
		v := pkg.Var(e)
		return v == nil || !pkg.IsPrivate(v) || source.Is[*types.Map](v.Type()) && !quietBetween(file, pos, e.Pos()) ||
			pkg.AnyUse(v, func(use inspector.Cursor) bool { return use.Node().Pos() > pos && source.Assigned(use) })
	})
}

// quietBetween reports whether no call, which might take a lock, stands
// between two positions.
func quietBetween(file *source.File, from, to token.Pos) bool {
	return !source.Any(file.Syntax, func(n ast.Node) bool {
		return from <= n.Pos() && n.End() <= to && file.Package.IsFunctionCall(n) && file.Package.Callee(n) != "maps.Copy"
	})
}

// factor returns the bound's text; for arithmetic, as an int that binds tightly.
func (b bound) factor(pkg *source.Package, arithmetic bool) string {
	if !arithmetic || b.isLength && !strings.Contains(b.text, " ") || strings.HasPrefix(b.text, "len(") && b.isLength {
		return b.text
	}
	last := b.exprs[len(b.exprs)-1]
	if _, compound := last.(*ast.BinaryExpr); !types.Identical(types.Default(pkg.Info.TypeOf(last)), types.Typ[types.Int]) {
		return "int(" + b.text + ")"
	} else if compound || len(b.exprs) > 1 {
		return "(" + b.text + ")"
	}
	return b.text
}
