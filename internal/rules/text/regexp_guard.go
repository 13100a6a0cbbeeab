package text

// This file keeps a regular expression from text that lacks a literal part of it.

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// guard returns the function and the literal that every match passes, or "".
func (p *pattern) guard() (function, literal string) {
	if parts := sequenceOf(p.parsed); p.atStart && len(parts) > 1 && isExactLiteral(parts[1]) {
		return "HasPrefix", string(parts[1].Rune)
	}
	return "Contains", p.requiredLiteral()
}

// planGuard is for a pattern that has no plain equivalent. It pays only if most text fails the test.
func (u *regexpUse) planGuard() ([]rule.Fix, error) {
	function, literal := u.guard()
	subject := u.call.Args[0]
	library, quoted := "strings", strconv.Quote(literal)
	if source.IsBytes(u.Package.Info.TypeOf(subject)) {
		library, quoted = "bytes", "[]byte("+quoted+")"
	}
	switch {
	case literal == "" || strings.HasSuffix(u.method, "Reader") || strings.HasPrefix(u.method, "Expand"):
		return nil, errors.New("no literal text is part of every match")
	case !effects.IsSimple(u.Package, subject) || effects.May(u.Package, effects.Call|effects.Panic, u.call.Args[1:]...) || !u.KeepsPredeclared(u.c, "byte", "string", "int"):
		return nil, errors.New("the arguments cannot be looked at twice, or left out")
	case u.isGuarded(literal):
		return nil, errors.New("a test for its literal part comes first already")
	}
	test := func(r *refactor.Rewrite) string {
		return fmt.Sprintf("%s(%s, %s)", r.Qualify(u.call.Pos(), library, function), u.Source(subject), quoted)
	}
	description := fmt.Sprintf("test for %q before %s", literal, u.method)
	if strings.HasPrefix(u.method, "Match") && u.Package.IsCondition(u.c) || u.method == "MatchString" && u.c.ParentEdgeKind() == edge.ReturnStmt_Results {
		return rule.OneFix(description, func(r *refactor.Rewrite) { r.ReplaceExpression(u.c, test(r)+" && "+u.Source(u.call), token.LAND) }), nil
	}
	if header, ok := u.testedIn(); ok {
		return rule.OneFix(description, func(r *refactor.Rewrite) {
			r.Insert(header.Pos(), "if "+test(r)+" {\n")
			r.InsertAfter(header, "}")
		}), nil
	}
	assign, ok := u.c.Parent().Node().(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 || !source.InList(u.c.Parent()) || u.Package.Var(assign.Lhs[0]) == nil {
		return nil, errors.New("there is no place for a test before the call")
	}
	target, declaration := u.Package.Var(assign.Lhs[0]), ""
	switch {
	case strings.HasPrefix(u.method, "ReplaceAll") && library == "strings" && assign.Tok == token.ASSIGN && target == u.Package.Var(subject):
	case strings.HasPrefix(u.method, "Find") && assign.Tok == token.DEFINE && !source.Shadows(u.call, target):
		declaration = fmt.Sprintf("var %s %s\n", target.Name(), target.Type())
	default:
		return nil, errors.New("there is no place for a test before the call")
	}
	return rule.OneFix(description, func(r *refactor.Rewrite) {
		r.Replace(assign, fmt.Sprintf("%sif %s {\n%s = %s\n}", declaration, test(r), target.Name(), u.Source(u.call)))
	}), nil
}

// testedIn recognises "if m := re.Find(s); m != nil { ... }", which does nothing without a match.
func (u *regexpUse) testedIn() (*ast.IfStmt, bool) {
	header, ok := u.c.Parent().Parent().Node().(*ast.IfStmt)
	m, isHeld := u.Package.HolderOf(u.c)
	if !ok || !isHeld || header.Else != nil || !source.InList(u.c.Parent().Parent()) || !strings.HasPrefix(u.method, "Find") {
		return nil, false
	}
	test, isLength := u.Package.AsLengthTest(header.Cond, m)
	return header, u.Package.ComparesWithNil(header.Cond, m, token.NEQ) || isLength && !test.HoldsFor(0)
}

// isGuarded reports whether the function looks for the literal before the call.
func (u *regexpUse) isGuarded(literal string) bool {
	fn, _ := source.Function(u.c)
	return !fn.Valid() || slices.ContainsFunc(source.Within[*ast.CallExpr](fn), func(c inspector.Cursor) bool {
		call := c.Node().(*ast.CallExpr)
		if call.End() > u.call.Pos() || len(call.Args) != 2 || u.Source(call.Args[0]) != u.Source(u.call.Args[0]) || !u.Package.Calls(call, "strings.", "bytes.") {
			return false
		}
		sought, _ := u.Package.ConstantString(cmp.Or(u.Package.Converted(call.Args[1]), call.Args[1]))
		return sought == literal
	})
}
