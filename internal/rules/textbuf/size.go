package textbuf

import (
	"go/ast"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/source"
)

// ExpectedSize adds up what is always written, and the text that a loop transcribes.
// It is only a hint, so what cannot be known is left out.
func (b *Local) ExpectedSize() string {
	const mostTerms = 5
	var terms []string
	fixed := 0
	addLength := func(e ast.Expr) {
		if text, constant := b.Package.ConstantString(e); constant {
			fixed += len(text)
		} else if length := "len(" + b.Source(e) + ")"; b.knownAtFirstUse(e) && !slices.Contains(terms, length) {
			terms = append(terms, length)
		}
	}
	for _, use := range b.Package.Uses(b.V) {
		c, called := source.CallOn(use)
		if !called {
			continue
		}
		call, loops := c.Node().(*ast.CallExpr), source.LoopsWithin(c, b.V)
		switch name := source.CalledName(call); {
		case name == "Reset":
			return ""
		case !strings.HasPrefix(name, "Write") || name == "WriteTo" || !source.SameFunction(c, b.Statement):
		case len(loops) == 1:
			if text := transcribedBy(b.Package, loops[0]); text != nil && len(source.ExitsOf(loops[0]).Breaks) == 0 {
				addLength(text)
			}
		case len(loops) > 0 || c.Parent().Parent() != b.Statement.Parent():
		case name == "WriteByte" || name == "WriteRune":
			fixed++
		default:
			addLength(call.Args[0])
		}
	}
	if len(terms) == 0 || len(terms) > mostTerms || source.HasGoto(b.Statement) || fixed == 0 && b.showsNil() {
		return ""
	}
	if fixed > 0 {
		terms = append(terms, strconv.Itoa(fixed))
	}
	return strings.Join(terms, " + ")
}

// showsNil reports whether code may get at the bytes of a bytes.Buffer, which are nil until it grows.
func (b *Local) showsNil() bool {
	return strings.HasSuffix(b.V.Type().String(), "bytes.Buffer") && b.Package.AnyUse(b.V, func(use inspector.Cursor) bool {
		return !source.HasAnyPrefix(source.MethodCalled(use), "Write", "Len", "String", "Truncate")
	})
}

// knownAtFirstUse reports whether the length of e can be taken ahead of the first
// write, with no panic or race that the code did not have.
func (b *Local) knownAtFirstUse(e ast.Expr) bool {
	first := b.FirstUse()
	if !effects.IsSimple(b.Package, e) || b.Package.Converted(e) != nil || !b.MeansSameAt(e, first.Node().Pos()) {
		return false
	}
	if v := b.Package.Var(e); v != nil {
		return b.Package.IsPrivate(v)
	}
	// A field may be behind a nil check or a lock, unless only writes come before it.
	at, _ := b.Cursor.FindNode(e)
	_, isField := e.(*ast.SelectorExpr)
	for statement := first; isField && !statement.Contains(at); statement, _ = statement.NextSibling() {
		call, ok := statement.Node().(*ast.ExprStmt)
		isField = ok && b.Package.Calls(call.X, "(*strings.Builder).", "(*bytes.Buffer).")
	}
	statement, _ := source.Statement(at)
	return isField && statement.Parent() == first.Parent()
}

// transcribedBy returns the string or bytes that a loop goes through, or nil.
func transcribedBy(pkg *source.Package, loop inspector.Cursor) ast.Expr {
	var over ast.Expr
	switch n := loop.Node().(type) {
	case *ast.RangeStmt:
		over = n.X
	case *ast.ForStmt:
		if condition, ok := n.Cond.(*ast.BinaryExpr); ok && pkg.Callee(condition.Y) == "len" {
			over = condition.Y.(*ast.CallExpr).Args[0]
		}
	}
	if over == nil || !source.IsString(pkg.Info.TypeOf(over)) && !source.IsBytes(pkg.Info.TypeOf(over)) {
		return nil
	}
	return over
}
