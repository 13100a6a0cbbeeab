package rules

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

// matchUnsizedBuffer is for a local strings.Builder or bytes.Buffer that is never told its size.
func matchUnsizedBuffer(s site, id inspector.Cursor, _ *ast.Ident) (match, bool) {
	v := s.Package.Var(id.Node())
	if v == nil || !source.IsLocal(v) || !isStringBuffer(v.Type()) && !isStringBuffer(types.NewPointer(v.Type())) {
		return match{}, false
	}
	b := &textBuffer{File: s.File, v: v}
	b.declaration, _ = declarationOf(s.Package, v)
	if n, empty := b.capacity(); !b.statement.Valid() || !empty || n != nil || slices.ContainsFunc(b.calls(), func(c inspector.Cursor) bool {
		return calledName(c.Node().(*ast.CallExpr)) == "Grow"
	}) {
		return match{}, false
	}
	m := match{
		anchor: v.Pos(), editAt: v.Pos(),
		claims: func(sample hotspot.Sample) bool {
			return sample.Callees.Has("bytes.(*Buffer).grow") || sample.Callees.Has("strings.(*Builder).Write") && (sample.ObjectSize > 0 || sample.Callees.Has("runtime.growslice"))
		},
		summary: fmt.Sprintf("%s starts empty, and is reallocated and copied as it fills.", v.Name()),
		remedy:  fmt.Sprintf("Call %s.Grow with the expected size before the first write.", v.Name()),
	}
	m.plan = func() ([]fix, error) {
		size := b.expectedSize()
		if size == "" || !s.Predeclared(b.statement.Node().Pos(), "len") {
			return nil, errors.New("the size is not known before the first write")
		}
		return []fix{{"reserve room in " + v.Name(), func(r *source.Rewrite) {
			for _, call := range bytesHandedOn(s.Package, v) {
				r.Replace(call.Node(), clipped(r, call.Node().(ast.Expr), call.Node().Pos()))
			}
			r.InsertBefore(b.firstUse().Node(), v.Name()+".Grow("+size+")")
		}}}, nil
	}
	return m, true
}

// expectedSize adds up what is always written, and the text that a loop transcribes.
// It is only a hint, so what cannot be known is left out.
func (b *textBuffer) expectedSize() string {
	const mostTerms = 5
	var terms []string
	fixed := 0
	addLength := func(e ast.Expr) {
		if text, constant := constantString(b.Package, e); constant {
			fixed += len(text)
		} else if length := lengthOf(b.Source(e), e); b.knownAtFirstUse(e) && !slices.Contains(terms, length.text) {
			terms = append(terms, length.text)
		}
	}
	for _, c := range b.calls() {
		call, loops := c.Node().(*ast.CallExpr), loopsWithin(c, b.v)
		switch name := calledName(call); {
		case name == "Reset":
			return ""
		case !strings.HasPrefix(name, "Write") || name == "WriteTo" || !source.SameFunction(c, b.statement):
		case len(loops) == 1:
			if text := transcribedBy(b.Package, loops[0]); text != nil && len(exitsOf(loops[0]).breaks) == 0 {
				addLength(text)
			}
		case len(loops) > 0 || c.Parent().Parent() != b.statement.Parent():
		case name == "WriteByte" || name == "WriteRune":
			fixed++
		default:
			addLength(call.Args[0])
		}
	}
	if len(terms) == 0 || len(terms) > mostTerms || hasGoto(b.statement) || fixed == 0 && b.showsNil() {
		return ""
	}
	if fixed > 0 {
		terms = append(terms, strconv.Itoa(fixed))
	}
	return strings.Join(terms, " + ")
}

// showsNil reports whether code may get at the bytes of a bytes.Buffer, which are nil until it grows.
func (b *textBuffer) showsNil() bool {
	return strings.HasSuffix(b.v.Type().String(), "bytes.Buffer") && slices.ContainsFunc(b.Package.Uses(b.v), func(use inspector.Cursor) bool {
		call, ok := callOn(use)
		return !ok || !hasPrefix(calledName(call.Node().(*ast.CallExpr)), "Write", "Len", "String", "Truncate")
	})
}

// knownAtFirstUse reports whether the length of e can be taken ahead of the first
// write, with no panic or race that the code did not have.
func (b *textBuffer) knownAtFirstUse(e ast.Expr) bool {
	first := b.firstUse()
	if !pure(b.Package, e) || convertsText(b.Package, e) || !meansSameAt(b.File, e, first.Node().Pos()) {
		return false
	}
	if v := b.Package.Var(e); v != nil {
		return private(b.Package, v)
	}
	// A field may be behind a nil check or a lock, unless only writes come before it.
	at, _ := b.Cursor.FindNode(e)
	_, isField := e.(*ast.SelectorExpr)
	for statement := first; isField && !statement.Contains(at); statement, _ = statement.NextSibling() {
		call, ok := statement.Node().(*ast.ExprStmt)
		isField = ok && hasPrefix(b.Package.Callee(call.X), "(*strings.Builder).", "(*bytes.Buffer).")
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
	if over == nil || !isString(pkg.Info.TypeOf(over)) && !isBytes(pkg.Info.TypeOf(over)) {
		return nil
	}
	return over
}
