package sites

// This file says what goes around each sort of node. It calls nothing generic, and moves no line.

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rt/trace"
)

func (a *adder) at(pos token.Pos) instrument.Point {
	return instrument.Point{File: a.decl.File, At: pos}
}

// open inserts what comes before a node, and returns what comes after it.
func (a *adder) open(c inspector.Cursor) (closing string) {
	if source.InList(c) && a.function != nil {
		closing = a.statement(c)
	}
	switch n := c.Node().(type) {
	case *ast.BlockStmt:
		if kind := c.ParentEdgeKind(); kind == edge.ForStmt_Body || kind == edge.RangeStmt_Body || kind == edge.FuncLit_Body {
			a.block(c, n.Lbrace)
		}
	case *ast.CaseClause:
		a.block(c, n.Colon)
	case *ast.CommClause:
		a.block(c, n.Colon)
	case ast.Expr:
		return a.expression(c, n)
	}
	return closing
}

func (a *adder) block(c inspector.Cursor, opening token.Pos) {
	if a.function != nil && c.ParentEdgeKind() == edge.FuncLit_Body { // which may run long after its function
		a.insert(a.at(opening+1), "§Enter(%d); ", a.add(Block, c))
	} else {
		a.insert(a.at(opening+1), "§Hit(%d); ", a.add(Block, c))
	}
}

func (a *adder) statement(c inspector.Cursor) (closing string) {
	if !a.isEdited(c) || !a.canSkip(c.Node()) {
		a.insert(a.at(c.Node().Pos()), "§Hit(%d); ", a.add(Statement, c))
		return ""
	}
	a.insert(a.at(c.Node().Pos()), "if !§Skip(%d) { ", a.add(Statement, c, trace.Spoil))
	return " }"
}

// canSkip leaves out declarations and terminating statements, which the code needs to compile,
// and calls of locks and pools, without which it only hangs or gets slower.
func (a *adder) canSkip(statement ast.Node) bool {
	var call ast.Expr
	switch n := statement.(type) {
	case *ast.AssignStmt:
		return n.Tok != token.DEFINE
	case *ast.IncDecStmt:
		return true
	case *ast.ExprStmt:
		call = ast.Unparen(n.X)
	case *ast.DeferStmt:
		call = n.Call
	}
	callee := a.pkg.Callee(call)
	return call != nil && callee != "panic" && !strings.HasPrefix(callee, "(*sync.") && !strings.HasSuffix(callee, ".Grow")
}

var orders = map[token.Token]trace.Op{
	token.LSS: trace.Less, token.LEQ: trace.Less | trace.Equal, token.EQL: trace.Equal,
	token.NEQ: trace.Less | trace.Greater, token.GEQ: trace.Greater | trace.Equal, token.GTR: trace.Greater,
}

var textTests = []string{"strings.EqualFold", "strings.HasPrefix", "strings.HasSuffix", "strings.Contains"}

func (a *adder) expression(c inspector.Cursor, e ast.Expr) (closing string) {
	if test, ok := e.(*ast.BinaryExpr); ok && orders[test.Op] != 0 && a.pkg.IsPlainBool(e) {
		if function := a.comparer(test); function != "" {
			return a.comparison(c, test, function)
		}
	}
	switch {
	case a.pkg.IsCondition(c), a.function != nil && c.ParentEdgeKind() == edge.ReturnStmt_Results && a.pkg.IsPlainBool(e):
		site := a.condition(c, trace.Spoil)
		a.insert(a.at(e.Pos()), "§If(%d, ", site)
		if call, ok := e.(*ast.CallExpr); ok && len(call.Args) == 2 && slices.Contains(textTests, a.pkg.Callee(e)) {
			a.in.Replace(a.at(call.Lparen), call.Lparen+1, a.qualify(fmt.Sprintf("(§Texts(%d, ", site)))
			return "))"
		}
	case a.pkg.Callee(e) == "runtime.GOMAXPROCS" && isOperand(c):
		a.insert(a.at(e.Pos()), "§Procs(")
	case c.ParentEdgeKind() == edge.CallExpr_Args && a.pkg.Calls(c.Parent().Node(), "(*sync.Pool).Put"):
		a.insert(a.at(e.Pos()), "§Release(")
	case a.spoiler(c) != "":
		a.insert(a.at(e.Pos()), "§"+a.spoiler(c)+"(%d, ", a.add(Operand, c, trace.Spoil))
	default:
		return ""
	}
	return ")"
}

func isOperand(call inspector.Cursor) bool {
	kind := call.ParentEdgeKind()
	return kind != edge.ExprStmt_X && kind != edge.DeferStmt_Call && kind != edge.GoStmt_Call
}

func (a *adder) condition(c inspector.Cursor, mutants ...trace.Change) int {
	site := a.add(IfFalse, c, mutants...)
	a.add(IfTrue, c)
	return site
}

// comparer returns the function of package trace that can stand for a comparison, or "".
func (a *adder) comparer(test *ast.BinaryExpr) string {
	x, isBasic := a.underlying(test.X).(*types.Basic)
	y, isAlsoBasic := a.underlying(test.Y).(*types.Basic)
	switch {
	case !isBasic || !isAlsoBasic || x.Info() != y.Info() || a.hasUntypedShift(test):
		return ""
	case x.Info()&types.IsString != 0:
		return "Strings"
	case x.Info()&types.IsUnsigned != 0:
		return "Uints"
	case x.Info()&types.IsInteger != 0:
		return "Ints"
	}
	return ""
}

func (a *adder) underlying(e ast.Expr) types.Type { return a.pkg.Info.TypeOf(e).Underlying() }

// hasUntypedShift finds a shift such as 1<<n, whose type depends on what is around it.
func (a *adder) hasUntypedShift(e ast.Expr) bool {
	return source.Any(e, func(n ast.Node) bool {
		shift, ok := n.(*ast.BinaryExpr)
		return ok && (shift.Op == token.SHL || shift.Op == token.SHR) && a.pkg.Info.Types[shift.X].Value != nil && a.pkg.Info.Types[shift].Value == nil
	})
}

// comparison turns "x < y" into "Ints(site, Less, I(x), I(y))".
func (a *adder) comparison(c inspector.Cursor, test *ast.BinaryExpr, function string) (closing string) {
	op, mutants := orders[test.Op], []trace.Change{trace.Spoil}
	if test.Op != token.EQL && test.Op != token.NEQ {
		mutants = append(mutants, trace.Boundary)
	}
	if a.function != nil {
		op |= trace.Near
	}
	conversion := "§" + function[:1] + "("
	a.insert(a.at(test.Pos()), "§"+function+"(%d, %d, "+conversion, a.condition(c, mutants...), int(op))
	a.in.Replace(a.at(test.OpPos), test.OpPos+token.Pos(len(test.Op.String())), a.qualify("), "+conversion))
	return "))"
}

var spoilers = map[string]string{
	"int": "Int", "int32": "Int32", "rune": "Int32", "int64": "Int64", "byte": "Uint8", "uint8": "Uint8", "uint32": "Uint32", "uint64": "Uint64",
	"float64": "Float64", "string": "String", "[]byte": "Bytes",
}

// spoiler returns the function of package trace that can alter a value which an edited line
// returns or stores, or "". An atomic load gets one too, so that goroutines can switch after it.
func (a *adder) spoiler(c inspector.Cursor) string {
	e, kind := c.Node().(ast.Expr), c.ParentEdgeKind()
	isLoad := strings.Contains(a.pkg.Callee(e), "sync/atomic") && isOperand(c)
	isKept := kind == edge.ReturnStmt_Results || kind == edge.AssignStmt_Rhs
	if t := a.pkg.Info.Types[e].Type; t != nil && (isLoad || isKept) && a.isEdited(c) && !a.pkg.Calls(e, "make") {
		return spoilers[t.String()]
	}
	return ""
}

func (a *adder) isTelling(kind Kind, c inspector.Cursor) bool {
	if statement, ok := c.Node().(*ast.ExprStmt); ok {
		return source.HasAnyPrefix(source.LastName(a.pkg.Callee(statement.X)), "Write", "Fprint", "Print")
	}
	return kind == Operand && (a.spoiler(c) == "String" || c.ParentEdgeKind() == edge.ReturnStmt_Results)
}
