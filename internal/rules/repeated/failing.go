package repeated

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/rules/rule"
)

// FailingParse is shown by counting, not by the syntax:
//
//	time.Parse(layout, s)  =>  len(s) == len(layout) && ... time.Parse(layout, s)
var FailingParse = &rule.Rule{
	Cause: "failing-parse",
	Title: "A costly parse or match nearly always fails",
	Why: "Code that tries one parser or pattern after another pays in full for each that fails, and often for its error too. " +
		"The length, the first byte or a literal part can rule most of them out. hotline counts the failures in a short run of the benchmark.",
	Before: "if t, err := time.Parse(time.DateOnly, s); err == nil {",
	After:  "if len(s) == 10 && s[4] == '-' {\n\tif t, err := time.Parse(time.DateOnly, s); err == nil {",
	Traps:  []string{"The cheap test must let through all that the parser accepts: ParseFloat takes \"Inf\", \"+1\", \".5\" and \"0x1p3\"."},
}

// An Attempt is a call that parses or matches, with the condition that tells how it went.
type Attempt struct {
	Call      *ast.CallExpr
	Condition ast.Expr
	FailsIf   bool
}

// AttemptAt returns the one that the call at c is, if any.
func AttemptAt(pkg *source.Package, c inspector.Cursor) (Attempt, bool) {
	call := c.Node().(*ast.CallExpr)
	if !pkg.Facts(call).Has(stdfacts.Parses) && !pkg.Calls(call, "(*regexp.Regexp).Match", "(*regexp.Regexp).Find", "encoding/json.Unmarshal", "encoding/json.Valid", "fmt.Sscan") {
		return Attempt{}, false
	}
	if pkg.IsPlainBool(call) {
		return Attempt{call, call, false}, !source.IsPostponed(c)
	}
	outcome, v := c, (*types.Var)(nil)
	if assign, ok := c.Parent().Node().(*ast.AssignStmt); ok && len(assign.Rhs) == 1 {
		if v = pkg.Var(assign.Lhs[len(assign.Lhs)-1]); v == nil || len(pkg.UsesAfter(v, c.Parent())) == 0 {
			return Attempt{}, false
		}
		outcome = pkg.UsesAfter(v, c.Parent())[0]
	}
	if test, ok := outcome.Parent().Node().(*ast.BinaryExpr); ok && pkg.Info.Types[test.Y].IsNil() && pkg.IsPlainBool(test) {
		isError := source.IsErrorType(pkg.Info.TypeOf(test.X))
		return Attempt{call, test, (test.Op == token.NEQ) == isError}, true
	}
	if test, ok := outcome.Parent().Parent().Node().(*ast.BinaryExpr); ok && v != nil && pkg.IsPlainBool(test) {
		length, ok := pkg.AsLengthTest(test, v)
		return Attempt{call, test, length.HoldsFor(0)}, ok
	}
	return Attempt{}, false
}
