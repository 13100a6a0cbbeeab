package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
)

// This file tells whether some code can change what other code reads. Without
// unsafe, two references reach the same memory only if their types agree.

type locationKind int

const (
	inVariable locationKind = iota
	inField
	inElement // of a slice or an array
	inEntry   // of a map
	inPointee
)

// A Location is a kind of place in memory.
type Location struct {
	kind locationKind
	v    *types.Var // the variable or the field
	typ  types.Type // of what it holds; for an entry, of the map
	// Sealed means that it is a variable which only assignments to its name change.
	Sealed bool
}

// AnyBytes is an element of any slice or array of bytes.
var AnyBytes = Location{kind: inElement, typ: types.Typ[types.Byte]}

// parts returns the location and all that lie within it.
func (l Location) parts() []Location {
	parts := []Location{l}
	switch t := l.typ.Underlying().(type) {
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, Location{kind: inField, v: field.Origin(), typ: field.Type()}.parts()...)
		}
	case *types.Array:
		parts = append(parts, Location{kind: inElement, typ: t.Elem()}.parts()...)
	}
	return parts
}

func (l Location) mayBe(other Location) bool {
	switch {
	case l.v != nil && other.v != nil:
		return l.v == other.v
	case l.kind != other.kind && (l.kind != inPointee && other.kind != inPointee || l.kind == inEntry || other.kind == inEntry):
		return false
	}
	return source.IsGeneric(l.typ) || source.IsGeneric(other.typ) || types.Identical(l.typ.Underlying(), other.typ.Underlying())
}

func (l Location) overlaps(other Location) bool {
	if l.Sealed || other.Sealed {
		return l.v == other.v
	}
	return slices.ContainsFunc(l.parts(), other.mayBe) || slices.ContainsFunc(other.parts(), l.mayBe)
}

// A Summary is what some code reads and writes, with the package's functions
// that it calls. What is declared within that code is left out.
type Summary struct {
	Pkg           *source.Package
	Reads, Writes []Location
	// opaque is a call or a channel operation that may change anything shared.
	opaque ast.Node
	// varies means that it asks the clock, or makes a value with an identity.
	varies bool
	inside []ast.Node
}

func Of(pkg *source.Package, code ...inspector.Cursor) *Summary {
	f := &Summary{Pkg: pkg}
	for _, c := range code {
		f.inside = append(f.inside, c.Node())
	}
	for _, c := range code {
		f.walk(c)
	}
	return f
}

// Disturbs reports whether f's code may change one of the locations.
func (f *Summary) Disturbs(reads ...Location) bool {
	return slices.ContainsFunc(reads, func(read Location) bool {
		return f.opaque != nil && !read.Sealed || slices.ContainsFunc(f.Writes, read.overlaps)
	})
}

// KeepsValue reports whether e, which changes nothing, is the same throughout f's code.
func (f *Summary) KeepsValue(e inspector.Cursor) bool {
	for id := range e.Preorder((*ast.Ident)(nil)) {
		if v := f.Pkg.Var(id.Node()); v != nil && f.declares(v) && !source.Holds(e.Node(), v.Pos()) {
			return false
		}
	}
	own := Of(f.Pkg, e)
	return own.IsPure() && !f.Disturbs(own.Reads...)
}

// Sees reports whether f's code may read a location.
func (f *Summary) Sees(l Location) bool {
	return f.opaque != nil && !l.Sealed || slices.ContainsFunc(f.Reads, l.overlaps)
}

// IsPure reports whether the code's outcome depends on its reads alone.
func (f *Summary) IsPure() bool { return f.opaque == nil && !f.varies && len(f.Writes) == 0 }

func (f *Summary) declares(v *types.Var) bool {
	return slices.ContainsFunc(f.inside, func(code ast.Node) bool { return source.Holds(code, v.Pos()) })
}

func (f *Summary) walk(code inspector.Cursor) {
	for c := range code.Preorder() {
		switch n := c.Node().(type) {
		case *ast.GoStmt, *ast.SendStmt, *ast.SelectStmt:
			f.opaque = n
		case *ast.RangeStmt:
			if t := source.CoreType(f.Pkg.Info.TypeOf(n.X)); source.Is[*types.Chan](t) || source.Is[*types.Signature](t) {
				f.opaque = n.X
			} else if e := source.ExitsOf(c); source.Is[*types.Map](t) && len(e.Breaks)+len(e.Returns)+len(e.Jumps) > 0 {
				f.varies = true // it takes whichever key comes first
			}
		case *ast.SelectorExpr:
			f.readImplicitly(n)
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				f.opaque = n
			}
		case *ast.CallExpr:
			f.call(c, n)
		}
		if e, ok := c.Node().(ast.Expr); ok && c.ParentEdgeKind() != edge.SelectorExpr_Sel {
			f.access(c, e)
		}
	}
}

func (f *Summary) access(c inspector.Cursor, e ast.Expr) {
	if source.Assigned(c) {
		f.write(e)
	}
	t := f.Pkg.Info.TypeOf(e)
	if t == nil || f.Pkg.Info.Types[e].IsType() {
		return
	}
	// Of x.f, only the field is read.
	partly := c.ParentEdgeKind() == edge.SelectorExpr_X && source.Is[*types.Struct](t) && f.Pkg.Var(e) == nil &&
		f.Pkg.Info.Selections[c.Parent().Node().(*ast.SelectorExpr)].Kind() == types.FieldVal
	if l, ok := f.Locate(e); ok && !partly {
		f.Reads = append(f.Reads, l)
	}
	if call, ok := e.(*ast.CallExpr); ok && isSelfContained(f.Pkg, call) {
		return // what it returns is new, or a part of an argument
	}
	if f.Pkg.Callee(c.Parent().Node()) != "len" || source.Is[*types.Map](source.CoreType(t)) {
		if l, ok := ContentsOf(t); ok && !f.isOwn(e) {
			f.Reads = append(f.Reads, l)
		}
	}
}

// readImplicitly notes what x.m reaches with no syntax of its own: through
// embedded fields, or through a pointer for a method's value receiver.
func (f *Summary) readImplicitly(e *ast.SelectorExpr) {
	selection := f.Pkg.Info.Selections[e]
	if selection == nil || selection.Kind() == types.MethodExpr {
		return
	}
	t := selection.Recv()
	for _, i := range selection.Index()[:len(selection.Index())-1] {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
		}
		field := t.Underlying().(*types.Struct).Field(i)
		if t = field.Type(); source.Is[*types.Pointer](t) || types.IsInterface(t) {
			f.Reads = append(f.Reads, Location{kind: inField, v: field.Origin(), typ: t})
		}
	}
	if method, ok := selection.Obj().(*types.Func); ok && selection.Indirect() {
		if receiver := method.Signature().Recv().Type(); !source.Is[*types.Pointer](receiver) {
			f.Reads = append(f.Reads, Location{kind: inPointee, typ: receiver})
		}
	}
}

// ContentsOf returns what a slice, a map or a pointer to an array refers to.
func ContentsOf(t types.Type) (Location, bool) {
	switch u := source.CoreType(t).Underlying().(type) {
	case *types.Slice:
		return Location{kind: inElement, typ: u.Elem()}, true
	case *types.Map:
		return Location{kind: inEntry, typ: u}, true
	case *types.Pointer:
		return Location{kind: inPointee, typ: u.Elem()}, source.Is[*types.Array](u.Elem())
	}
	return Location{}, false
}

// Locate returns the place that e names, unless that is the code's own.
func (f *Summary) Locate(e ast.Expr) (Location, bool) {
	t := f.Pkg.Info.TypeOf(e)
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v := f.Pkg.Var(e)
		if v == nil || f.declares(v) {
			return Location{}, false
		}
		return Location{inVariable, v, v.Type(), f.Pkg.IsPrivate(v) || f.Pkg.NeverModified(v)}, true
	case *ast.SelectorExpr:
		v, isVar := f.Pkg.Info.Uses[e.Sel].(*types.Var)
		switch {
		case !isVar:
			return Location{}, false
		case !v.IsField():
			return Location{kind: inVariable, v: v, typ: t}, true
		case !f.Pkg.Info.Selections[e].Indirect():
			if whole, shared := f.Locate(e.X); !shared || whole.Sealed || whole.kind == inEntry {
				return whole, shared
			}
		case f.isOwn(e.X) && len(f.Pkg.Info.Selections[e].Index()) == 1:
			return Location{}, false
		}
		return Location{kind: inField, v: v.Origin(), typ: t}, true
	case *ast.IndexExpr:
		if source.Is[*types.Array](f.Pkg.Info.TypeOf(e.X)) {
			return f.Locate(e.X)
		}
		return f.locateContents(e.X)
	case *ast.StarExpr:
		return Location{kind: inPointee, typ: t}, t != nil
	}
	return Location{}, false
}

func (f *Summary) locateContents(container ast.Expr) (Location, bool) {
	if v := f.Pkg.Var(container); v != nil && f.isUnshared(v) {
		return Location{inVariable, v, v.Type(), true}, !f.declares(v)
	}
	t := f.Pkg.Info.TypeOf(container)
	if t == nil || f.isOwn(container) {
		return Location{}, false
	}
	if _, unresolved := source.CoreType(t).(*types.TypeParam); unresolved {
		f.opaque = container
	}
	return ContentsOf(t)
}

func (f *Summary) write(e ast.Expr) {
	if l, ok := f.Locate(e); ok {
		f.Writes = append(f.Writes, l)
	}
}

// isOwn reports whether e refers to memory that the code has made itself.
func (f *Summary) isOwn(e ast.Expr) bool {
	v := f.Pkg.Var(e)
	return f.Pkg.IsNew(e) || v != nil && f.declares(v) && holdsOnlyNew(f.Pkg, v)
}

// holdsOnlyNew reports whether v starts as nil or new memory, and is only appended to.
func holdsOnlyNew(pkg *source.Package, v *types.Var) bool {
	d, declared := pkg.DeclarationOf(v)
	if !declared && v.Kind() != types.ResultVar || d.Value.Valid() && !pkg.IsNew(d.Value.Node().(ast.Expr)) || !pkg.IsPrivate(v) {
		return false
	}
	return !slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool {
		target := pkg.SelfAppend(use.Parent().Node())
		return source.Assigned(use) && target == nil
	})
}

// isUnshared reports whether nothing but v refers to its contents while the code runs.
func (f *Summary) isUnshared(v *types.Var) bool {
	return holdsOnlyNew(f.Pkg, v) && !slices.ContainsFunc(f.Pkg.Uses(v), func(use inspector.Cursor) bool {
		if use.Node().Pos() > f.inside[0].End() && len(source.LoopsWithin(use, v)) == 0 {
			return false
		}
		target := f.Pkg.SelfAppend(use.Parent().Parent().Node())
		kind := use.ParentEdgeKind()
		appendedTo := target != nil && kind == edge.CallExpr_Args && use.ParentEdgeIndex() == 0
		return !source.Assigned(use) && !appendedTo && f.Pkg.Callee(use.Parent().Node()) != "len" && kind != edge.ReturnStmt_Results &&
			kind != edge.RangeStmt_X && (kind != edge.IndexExpr_X || f.Pkg.AddressEscapes(use.Parent()))
	})
}

// These touch nothing of the user's, but do not give the same answer twice.
var varyingCalls = []string{"time.Now", "time.Since", "time.Until", "errors.New", "math/rand.", "math/rand/v2."}

func (f *Summary) call(c inspector.Cursor, call *ast.CallExpr) {
	const mostFunctions = 40
	callee := f.Pkg.Callee(call)
	switch {
	case callee == "append" || callee == "copy" || callee == "clear" || callee == "delete":
		if l, ok := f.locateContents(call.Args[0]); ok {
			f.Writes = append(f.Writes, l)
		}
	case (callee == "len" || callee == "cap") && source.Is[*types.Chan](source.CoreType(f.Pkg.Info.TypeOf(call.Args[0]))):
		f.varies = true
	case callee == "panic" || slices.Contains(pureBuiltins, callee) || f.Pkg.IsConversion(call):
	case isSelfContained(f.Pkg, call) || slices.Contains(stdfacts.ReadingFunctions, callee):
	case source.HasAnyPrefix(callee, varyingCalls...) && !strings.HasSuffix(callee, "Shuffle") && !strings.HasSuffix(callee, "Read"):
		f.varies = true
	case source.HasAnyPrefix(callee, "(*strings.Builder).", "(*bytes.Buffer).Write") && !strings.HasSuffix(callee, "WriteTo"):
		buffer := f.Pkg.ReceiverOf(call)
		if v := f.Pkg.Var(buffer); buffer == nil || v == nil || !f.declares(v) || source.Is[*types.Pointer](v.Type()) && !f.isOwn(buffer) {
			receiver := f.Pkg.Info.Uses[source.CalledIdent(call)].(*types.Func).Signature().Recv().Type().(*types.Pointer)
			f.Writes = append(f.Writes, Location{kind: inPointee, typ: receiver.Elem()})
			if strings.Contains(callee, "bytes.") {
				f.Writes = append(f.Writes, AnyBytes)
			}
		}
	default:
		body, ok := f.Pkg.Declaration(call)
		if !ok {
			body, ok = f.Pkg.ClosureOf(c.Child(call.Fun))
		}
		if !ok || len(f.inside) > mostFunctions {
			f.opaque = call
		} else if !slices.ContainsFunc(f.inside, func(code ast.Node) bool { return source.Holds(code, body.Node().Pos()) }) {
			f.inside = append(f.inside, body.Node())
			f.walk(body)
		}
	}
}
