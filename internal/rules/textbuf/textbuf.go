// Package textbuf answers questions about a buffer that a function builds text in, for the rules that
// size it, pool it or write to it in another way. [Local] is such a buffer.
package textbuf

import (
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
)

// A Local is a local []byte, bytes.Buffer or strings.Builder, which rules turn
// into a Builder, size, or take from a pool.
type Local struct {
	*source.File
	V *types.Var
	source.Declaration
}

// Of returns the buffer that v is, if v is a local variable that starts empty. The caller checks its type.
func Of(file *source.File, v *types.Var) (*Local, bool) {
	if v == nil || !source.IsLocal(v) {
		return nil, false
	}
	d, declared := file.Package.DeclarationOf(v)
	b := &Local{File: file, V: v, Declaration: d}
	_, empty := b.Capacity()
	return b, declared && empty
}

// Grow returns the line that gives the buffer the capacity that it is made with, or "".
func (b *Local) Grow() string {
	n, _ := b.Capacity()
	if n == nil {
		return ""
	}
	return "\n" + b.V.Name() + ".Grow(" + refactor.Convert(b.Source(n), b.Package.Info.TypeOf(n), types.Int) + ")"
}

// Capacity returns the n of make([]byte, 0, n), alone or within bytes.NewBuffer.
func (b *Local) Capacity() (n ast.Expr, empty bool) {
	if !b.Value.Valid() {
		return nil, !source.Is[*types.Pointer](b.V.Type())
	}
	e := source.WithoutAddress(b.Value.Node().(ast.Expr))
	if b.Package.Callee(e) == "bytes.NewBuffer" {
		e = e.(*ast.CallExpr).Args[0]
	}
	if call, _ := e.(*ast.CallExpr); b.Package.Callee(e) == "make" && len(call.Args) == 3 {
		length, constant := b.Package.ConstantInt(call.Args[1])
		return call.Args[2], constant && length == 0
	}
	return nil, b.Package.Callee(e) == "new" || b.Package.Info.Types[e].IsNil() || b.Package.IsEmptyContainer(e)
}

// FirstUse returns the statement of the declaration's block that first uses the buffer.
func (b *Local) FirstUse() inspector.Cursor {
	return source.SiblingAround(b.Package.Uses(b.V)[0], b.Statement)
}

// IsOwn reports whether w, as it is written to at c, is a Builder or Buffer that
// the function made and has not yet shown to other code. Then no operand is a view of
// its bytes, its array is no one else's, and no one finds it half written after a panic.
func IsOwn(file *source.File, w ast.Expr, c inspector.Cursor) bool {
	pkg := file.Package
	v := pkg.Var(source.WithoutAddress(w))
	if _, ok := Of(file, v); !ok || source.HasGoto(c) {
		return false
	}
	def, _ := pkg.Def(v)
	if !source.SameFunction(def, c) {
		return false
	}
	end := c.Node().End()
	if loops := source.LoopsWithin(c, v); len(loops) > 0 {
		end = loops[len(loops)-1].Node().End()
	}
	return !pkg.AnyUse(v, func(use inspector.Cursor) bool {
		return use.Node().Pos() < end && (!source.SameFunction(def, use) || showsBuffer(pkg, use))
	})
}

// showsBuffer reports whether a use lets other code see the buffer or its bytes afterwards.
func showsBuffer(pkg *source.Package, use inspector.Cursor) bool {
	call, isMethod := source.CallOn(use)
	if !isMethod {
		if use.ParentEdgeKind() == edge.UnaryExpr_X {
			use = use.Parent()
		}
		call = use.Parent()
	}
	switch {
	case source.IsPostponed(call):
		return true
	case isMethod:
		return source.IsBytes(pkg.Info.TypeOf(call.Node().(ast.Expr))) || source.CalledName(call.Node().(*ast.CallExpr)) == "Peek"
	}
	return !pkg.Facts(call.Node()).Has(stdfacts.OnlyWrites) || use.ParentEdgeIndex() != 0
}

func isBuilder(t types.Type) bool {
	return strings.TrimPrefix(types.Unalias(t).String(), "*") == "strings.Builder"
}

// TakesPartsAlike reports whether writing parts to w one by one, at c, is as good as
// writing them joined. Another's Buffer may slide or leave its array between two writes.
func TakesPartsAlike(file *source.File, w ast.Expr, c inspector.Cursor, parts []ast.Expr) bool {
	if IsOwn(file, w, c) {
		return len(BytesHandedOn(file.Package, file.Package.Var(source.WithoutAddress(w)))) == 0
	}
	return isBuilder(file.Package.Info.TypeOf(w)) && !effects.May(file.Package, effects.Panic, parts...)
}

// BytesHandedOn returns the calls of v.Bytes whose capacity, which depends on how v grew, can be seen.
func BytesHandedOn(pkg *source.Package, v *types.Var) []inspector.Cursor {
	var calls []inspector.Cursor
	for _, use := range pkg.Uses(v) {
		if call, ok := source.CallOn(use); ok && pkg.Callee(call.Node()) == "(*bytes.Buffer).Bytes" && flow.Reaches(pkg, call, flow.Capacity) {
			calls = append(calls, call)
		}
	}
	return calls
}

// LeavesBytesAlone reports whether a Write to w, at c, cannot change the bytes that it is given.
func LeavesBytesAlone(file *source.File, w ast.Expr, c inspector.Cursor) bool {
	t := file.Package.Info.TypeOf(w)
	return isBuilder(t) || t.String() == "*os.File" || (IsPointer(t) || IsPointer(types.NewPointer(t))) && IsOwn(file, w, c)
}

// IsPointer reports whether t is *strings.Builder or *bytes.Buffer.
func IsPointer(t types.Type) bool {
	name := types.Unalias(t).String()
	return name == "*strings.Builder" || name == "*bytes.Buffer"
}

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
	if over == nil || !source.IsText(pkg.Info.TypeOf(over)) {
		return nil
	}
	return over
}
