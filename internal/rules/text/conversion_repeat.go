package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// matchFill is for bytes that a loop fills with one value, only to convert them:
//
//	b := make([]byte, n); for i := range b { b[i] = ' ' }; string(b)  =>  strings.Repeat(" ", n)
func matchFill(s rule.Site, _ inspector.Cursor, id *ast.Ident) (rule.Match, bool) {
	pkg, v := s.Package, s.Package.Var(id)
	if v == nil || !source.IsLocal(v) || !source.IsBytes(v.Type()) {
		return rule.Match{}, false
	}
	d, _ := pkg.DeclarationOf(v)
	if !d.Value.Valid() || pkg.Callee(d.Value.Node()) != "make" || len(d.Value.Node().(*ast.CallExpr).Args) != 2 {
		return rule.Match{}, false
	}
	declaring, _ := source.Statement(d.Value)
	loop, hasNext := declaring.NextSibling()
	if !hasNext {
		return rule.Match{}, false
	}
	filler, fills := fillerOf(pkg, loop, v)
	later := pkg.UsesAfter(v, loop)
	if !fills || len(later) != 1 || pkg.Converted(later[0].Parent().Node()) == nil || !types.Identical(pkg.Info.TypeOf(later[0].Parent().Node().(ast.Expr)), types.Typ[types.String]) {
		return rule.Match{}, false
	}
	conversion, count, text := later[0].Parent(), source.Argument(d.Value, 1), strconv.Quote(string([]byte{filler}))
	return rule.Match{
		Anchor: v.Pos(), EditAt: v.Pos(), Kind: "fill",
		Claims:  rule.Either(rule.AllocatesDirectly, rule.Calling("runtime.makeslice", "runtime.slicebytetostring")),
		Summary: fmt.Sprintf("%s is filled with one byte, and then copied to make a string.", v.Name()),
		Remedy:  fmt.Sprintf("Use strings.Repeat(%s, %s).", text, source.Brief(count.Node().(ast.Expr))),
		Plan: func() ([]rule.Fix, error) {
			n := count.Node().(ast.Expr)
			switch {
			case !d.Statement.Valid():
				return nil, fmt.Errorf("%s is declared together with other variables", v.Name())
			case !isNeverNegative(pkg, count):
				return nil, fmt.Errorf("if %s is negative, Repeat panics with another message", source.Brief(n))
			case !effects.IsSimple(pkg, n) || !effects.SameAtUse(s.File, count, d.Statement, conversion) || len(source.LoopsWithin(conversion, v)) > 0:
				return nil, errors.New("the length may change before the string is made, or it is made in a loop")
			}
			return rule.OneFix("make the string with strings.Repeat", func(r *refactor.Rewrite) {
				r.Delete(d.Statement.Node())
				r.Delete(loop.Node())
				at := conversion.Node()
				r.Replace(at, fmt.Sprintf("%s(%s, %s)", r.Qualify(at.Pos(), "strings", "Repeat"), text, refactor.Convert(s.Source(n), types.Default(pkg.Info.TypeOf(n)), types.Int)))
			}), nil
		},
	}, true
}

// fillerOf returns the c of "for i := range v { v[i] = c }".
func fillerOf(pkg *source.Package, loop inspector.Cursor, v *types.Var) (byte, bool) {
	over, index := pkg.IndexLoop(loop)
	if index == nil || pkg.Var(over) != v || len(source.LoopBody(loop).List) != 1 {
		return 0, false
	}
	assign, ok := source.LoopBody(loop).List[0].(*ast.AssignStmt)
	if !ok || assign.Tok != token.ASSIGN || len(assign.Lhs) != 1 {
		return 0, false
	}
	element, ok := assign.Lhs[0].(*ast.IndexExpr)
	c, isConstant := pkg.ConstantInt(assign.Rhs[0])
	return byte(c), ok && isConstant && pkg.Var(element.X) == v && pkg.Var(element.Index) == index
}

// isNeverNegative holds for a constant, a length, a small unsigned number, and a variable after a test of its sign.
func isNeverNegative(pkg *source.Package, c inspector.Cursor) bool {
	e, v := c.Node().(ast.Expr), pkg.Var(c.Node())
	kind := source.BasicKind(pkg.Info.TypeOf(e))
	if _, isConstant := pkg.ConstantInt(e); isConstant || pkg.Callee(e) == "len" || kind == types.Uint8 || kind == types.Uint16 {
		return true
	}
	compares := func(guard *ast.IfStmt, ops ...token.Token) bool {
		test, ok := guard.Cond.(*ast.BinaryExpr)
		if !ok || pkg.Var(test.X) != v || !slices.Contains(ops, test.Op) {
			return false
		}
		bound, isConstant := pkg.ConstantInt(test.Y)
		return isConstant && bound >= 0
	}
	fn, _ := source.Function(c)
	return v != nil && pkg.NeverModified(v) && !source.HasGoto(c) && slices.ContainsFunc(source.Within[*ast.IfStmt](fn), func(at inspector.Cursor) bool {
		guard := at.Node().(*ast.IfStmt)
		isAfter := source.InList(at) && at.Parent().Contains(c) && guard.End() < e.Pos()
		return source.Holds(guard.Body, e.Pos()) && compares(guard, token.GTR, token.GEQ) || isAfter && pkg.Leaves(guard.Body) && compares(guard, token.LSS, token.LEQ)
	})
}
