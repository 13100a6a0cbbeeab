package repeated

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// UnusedResult finds a result that is built for a caller who throws it away:
//
//	return fmt.Errorf("no key %q", key)  =>  return errNoKey
var UnusedResult = &rule.Rule{
	Cause: "unused-result",
	Title: "A result is built, and its caller throws it away",
	Why: "A function builds each of its results for every caller. A hot caller that only asks whether there was an error, " +
		"or that assigns a result to _, still pays for formatting the message or making the value.",
	Before: "return 0, fmt.Errorf(\"no key %q\", key)\n...\nif _, err := lookup(key); err != nil {\n\tcontinue",
	After:  "return 0, false\n...\nif _, ok := find(key); !ok {\n\tcontinue",
	Traps:  []string{"Other callers may read the result: keep the function for them, and have it call the cheap one."},
	Match:  rule.EachNode(matchUnusedResult),
}

// A built is a result of a function, on its way up the stack.
type built struct {
	index   int  // among the results
	isError bool // that is never nil
}

func matchUnusedResult(s rule.Site, c inspector.Cursor, e ast.Expr) (rule.Match, bool) {
	isError := makesError(s.Package, e)
	if !isError && (!mayCost(s.Package, c) || effects.May(s.Package, effects.Write|effects.Unknown, e)) {
		return rule.Match{}, false
	}
	index, isReturned := returnedAs(s.Package, c)
	if v, held := s.Package.HolderOf(c); held && len(s.Package.Uses(v)) == 1 && !source.Is[*types.Tuple](s.Package.Info.TypeOf(e)) {
		index, isReturned = returnedAs(s.Package, s.Package.Uses(v)[0])
	}
	if !isReturned {
		return rule.Match{}, false
	}
	costs := rule.Either(rule.Beneath(s.Package, e), s.AllocationIn(e, "runtime.newobject", "runtime.convT", "runtime.concatstring", "runtime.slicebytetostring"))
	dropper := func(sample hotspot.Sample) token.Pos { return droppedAt(s, sample, built{index, isError}) }
	weights := make(map[token.Pos]float64)
	for _, sample := range s.Spot.Samples {
		if at := dropper(sample); at.IsValid() && costs(sample) {
			weights[at] += sample.Share.Weight()
		}
	}
	if len(weights) == 0 {
		return rule.Match{}, false
	}
	at := rule.Largest(weights)[0]
	file := s.Package.Program.FileAt(at)
	caller := fmt.Sprintf("%s, on %s,", file.FunctionAt(file.Line(at)), s.DescribePlace(at))
	m := rule.Match{
		Anchor: e.Pos(), EditAt: at, Claims: func(sample hotspot.Sample) bool { return costs(sample) && dropper(sample).IsValid() },
		Summary: fmt.Sprintf("%s is worked out for a result that %s throws away.", source.Brief(e), caller),
		Remedy:  "Give that caller a function that leaves the result out.",
	}
	if isError {
		m.Summary = fmt.Sprintf("This error is built, but %s never reads it.", caller)
		m.Remedy = "Give that caller a function that returns a bool, return an error that was made beforehand, or format the message only when Error is called."
	}
	return m.WithCount(c), true
}

func mayCost(pkg *source.Package, c inspector.Cursor) bool {
	return rule.MayAllocate(pkg, c) || pkg.IsFunctionCall(c.Node())
}

// makesError reports whether e is a new error.
func makesError(pkg *source.Package, e ast.Expr) bool {
	if _, isLiteral := source.WithoutAddress(e).(*ast.CompositeLit); isLiteral {
		return source.HasMethods(pkg.Info.TypeOf(e), "Error")
	}
	callee := pkg.Callee(e)
	return callee == "fmt.Errorf" || slices.ContainsFunc([]string{"errors.New", "errors.Errorf", "errors.Wrap", "errors.Wrapf", "errors.WithStack"}, func(name string) bool {
		return strings.HasSuffix(callee, name)
	})
}

// returnedAs returns which result of its declared function the value at c is, alone or wrapped in another error.
func returnedAs(pkg *source.Package, c inspector.Cursor) (index int, ok bool) {
	if parent, isCall := c.Parent().Node().(*ast.CallExpr); isCall && makesError(pkg, parent) && source.IsErrorType(pkg.Info.TypeOf(c.Node().(ast.Expr))) {
		c = c.Parent()
	}
	kind, index := c.ParentEdge()
	fn, _ := source.Function(c)
	return index, kind == edge.ReturnStmt_Results && fn == source.TopLevel(c) && !source.Is[*types.Tuple](pkg.Info.TypeOf(c.Node().(ast.Expr)))
}

// droppedAt follows a result up a sample's stack, and returns the call whose caller ignores it, if any.
func droppedAt(s rule.Site, sample hotspot.Sample, value built) token.Pos {
	callee := s.FunctionAt(s.Spot.Line)
	for _, frame := range sample.Callers {
		file := s.Package.Program.File(frame.File)
		if file == nil {
			break
		}
		calls := rule.Caller{Site: s.SiteAt(file, &hotspot.Spot{File: frame.File, Line: frame.Line}), Callee: source.LastName(callee)}.Calls()
		if len(calls) != 1 {
			break
		}
		next, isPassedOn, isUsed := fateOf(file.Package, calls[0], value)
		if isUsed {
			break
		} else if !isPassedOn {
			return calls[0].Node().Pos()
		}
		callee, value.index = file.FunctionAt(frame.Line), next
	}
	return token.NoPos
}

// fateOf says what becomes of a result of a call. To test a new error against nil is no use of it.
func fateOf(pkg *source.Package, call inspector.Cursor, value built) (index int, isPassedOn, isUsed bool) {
	uses := []inspector.Cursor{call}
	switch parent := call.Parent().Node().(type) {
	case *ast.ExprStmt: // a call whose every result is dropped is there for its cost, as in a benchmark
		return 0, false, !value.isError
	case *ast.ReturnStmt:
		if fn, _ := source.Function(call); source.Is[*types.Tuple](pkg.Info.TypeOf(call.Node().(ast.Expr))) {
			return value.index, true, fn != source.TopLevel(call)
		}
	case *ast.AssignStmt:
		if len(parent.Rhs) != 1 || value.index >= len(parent.Lhs) {
			return 0, false, true
		}
		target := parent.Lhs[value.index]
		if source.IsBlank(target) {
			return 0, false, !value.isError && !slices.ContainsFunc(parent.Lhs, func(e ast.Expr) bool { return !source.IsBlank(e) })
		}
		v := pkg.Var(target)
		if v == nil || !pkg.IsPrivate(v) || v.Kind() == types.ResultVar || len(source.LoopsWithin(call, v)) > 0 {
			return 0, false, true
		}
		uses = pkg.UsesAfter(v, call.Parent())
	}
	for _, use := range uses {
		test, _ := use.Parent().Node().(*ast.BinaryExpr)
		if i, isReturned := returnedAs(pkg, use); isReturned {
			index, isPassedOn = i, true
		} else if test == nil || !value.isError || !pkg.Info.Types[test.Y].IsNil() {
			return 0, false, true
		}
	}
	return index, isPassedOn, false
}
