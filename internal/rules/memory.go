package rules

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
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

// A location is a kind of place in memory.
type location struct {
	kind locationKind
	v    *types.Var // the variable or the field
	typ  types.Type // of what it holds; for an entry, of the map
	// sealed means that it is a variable which only assignments to its name change.
	sealed bool
}

// anyBytes is an element of any slice or array of bytes.
var anyBytes = location{kind: inElement, typ: types.Typ[types.Byte]}

// parts returns the location and all that lie within it.
func (l location) parts() []location {
	parts := []location{l}
	switch t := l.typ.Underlying().(type) {
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, location{kind: inField, v: field.Origin(), typ: field.Type()}.parts()...)
		}
	case *types.Array:
		parts = append(parts, location{kind: inElement, typ: t.Elem()}.parts()...)
	}
	return parts
}

func (l location) mayBe(other location) bool {
	switch {
	case l.v != nil && other.v != nil:
		return l.v == other.v
	case l.kind != other.kind && (l.kind != inPointee && other.kind != inPointee || l.kind == inEntry || other.kind == inEntry):
		return false
	}
	return isGeneric(l.typ) || isGeneric(other.typ) || types.Identical(l.typ.Underlying(), other.typ.Underlying())
}

func (l location) overlaps(other location) bool {
	if l.sealed || other.sealed {
		return l.v == other.v
	}
	return slices.ContainsFunc(l.parts(), other.mayBe) || slices.ContainsFunc(other.parts(), l.mayBe)
}

// A footprint is what some code reads and writes, with the package's functions
// that it calls. What is declared within that code is left out.
type footprint struct {
	pkg           *source.Package
	reads, writes []location
	// opaque is a call or a channel operation that may change anything shared.
	opaque ast.Node
	// varies means that it asks the clock, or makes a value with an identity.
	varies bool
	inside []ast.Node
}

func footprintOf(pkg *source.Package, code ...inspector.Cursor) *footprint {
	f := &footprint{pkg: pkg}
	for _, c := range code {
		f.inside = append(f.inside, c.Node())
	}
	for _, c := range code {
		f.walk(c)
	}
	return f
}

// disturbs reports whether f's code may change one of the locations.
func (f *footprint) disturbs(reads ...location) bool {
	return slices.ContainsFunc(reads, func(read location) bool {
		return f.opaque != nil && !read.sealed || slices.ContainsFunc(f.writes, read.overlaps)
	})
}

// keepsValue reports whether e, which changes nothing, is the same throughout f's code.
func (f *footprint) keepsValue(e inspector.Cursor) bool {
	for id := range e.Preorder((*ast.Ident)(nil)) {
		if v := f.pkg.Var(id.Node()); v != nil && f.declares(v) && !holds(e.Node(), v.Pos()) {
			return false
		}
	}
	own := footprintOf(f.pkg, e)
	return own.isPure() && !f.disturbs(own.reads...)
}

// sees reports whether f's code may read a location.
func (f *footprint) sees(l location) bool {
	return f.opaque != nil && !l.sealed || slices.ContainsFunc(f.reads, l.overlaps)
}

// isPure reports whether the code's outcome depends on its reads alone.
func (f *footprint) isPure() bool { return f.opaque == nil && !f.varies && len(f.writes) == 0 }

func (f *footprint) declares(v *types.Var) bool {
	return slices.ContainsFunc(f.inside, func(code ast.Node) bool { return holds(code, v.Pos()) })
}

func (f *footprint) walk(code inspector.Cursor) {
	for c := range code.Preorder() {
		switch n := c.Node().(type) {
		case *ast.GoStmt, *ast.SendStmt, *ast.SelectStmt:
			f.opaque = n
		case *ast.RangeStmt:
			if t := coreType(f.pkg.Info.TypeOf(n.X)); source.Is[*types.Chan](t) || source.Is[*types.Signature](t) {
				f.opaque = n.X
			} else if e := exitsOf(c); source.Is[*types.Map](t) && len(e.breaks)+len(e.returns)+len(e.jumps) > 0 {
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

func (f *footprint) access(c inspector.Cursor, e ast.Expr) {
	if source.Assigned(c) {
		f.write(e)
	}
	t := f.pkg.Info.TypeOf(e)
	if t == nil || f.pkg.Info.Types[e].IsType() {
		return
	}
	// Of x.f, only the field is read.
	partly := c.ParentEdgeKind() == edge.SelectorExpr_X && source.Is[*types.Struct](t) && f.pkg.Var(e) == nil &&
		f.pkg.Info.Selections[c.Parent().Node().(*ast.SelectorExpr)].Kind() == types.FieldVal
	if l, ok := f.locate(e); ok && !partly {
		f.reads = append(f.reads, l)
	}
	if call, ok := e.(*ast.CallExpr); ok && isSelfContained(f.pkg, call) {
		return // what it returns is new, or a part of an argument
	}
	if f.pkg.Callee(c.Parent().Node()) != "len" || source.Is[*types.Map](coreType(t)) {
		if l, ok := contentsOf(t); ok && !f.isOwn(e) {
			f.reads = append(f.reads, l)
		}
	}
}

// readImplicitly notes what x.m reaches with no syntax of its own: through
// embedded fields, or through a pointer for a method's value receiver.
func (f *footprint) readImplicitly(e *ast.SelectorExpr) {
	selection := f.pkg.Info.Selections[e]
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
			f.reads = append(f.reads, location{kind: inField, v: field.Origin(), typ: t})
		}
	}
	if method, ok := selection.Obj().(*types.Func); ok && selection.Indirect() {
		if receiver := method.Signature().Recv().Type(); !source.Is[*types.Pointer](receiver) {
			f.reads = append(f.reads, location{kind: inPointee, typ: receiver})
		}
	}
}

// contentsOf returns what a slice, a map or a pointer to an array refers to.
func contentsOf(t types.Type) (location, bool) {
	switch u := coreType(t).Underlying().(type) {
	case *types.Slice:
		return location{kind: inElement, typ: u.Elem()}, true
	case *types.Map:
		return location{kind: inEntry, typ: u}, true
	case *types.Pointer:
		return location{kind: inPointee, typ: u.Elem()}, source.Is[*types.Array](u.Elem())
	}
	return location{}, false
}

// locate returns the place that e names, unless that is the code's own.
func (f *footprint) locate(e ast.Expr) (location, bool) {
	t := f.pkg.Info.TypeOf(e)
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v := f.pkg.Var(e)
		if v == nil || f.declares(v) {
			return location{}, false
		}
		return location{inVariable, v, v.Type(), private(f.pkg, v) || f.pkg.NeverModified(v)}, true
	case *ast.SelectorExpr:
		v, isVar := f.pkg.Info.Uses[e.Sel].(*types.Var)
		switch {
		case !isVar:
			return location{}, false
		case !v.IsField():
			return location{kind: inVariable, v: v, typ: t}, true
		case !f.pkg.Info.Selections[e].Indirect():
			if whole, shared := f.locate(e.X); !shared || whole.sealed || whole.kind == inEntry {
				return whole, shared
			}
		case f.isOwn(e.X) && len(f.pkg.Info.Selections[e].Index()) == 1:
			return location{}, false
		}
		return location{kind: inField, v: v.Origin(), typ: t}, true
	case *ast.IndexExpr:
		if source.Is[*types.Array](f.pkg.Info.TypeOf(e.X)) {
			return f.locate(e.X)
		}
		return f.locateContents(e.X)
	case *ast.StarExpr:
		return location{kind: inPointee, typ: t}, t != nil
	}
	return location{}, false
}

func (f *footprint) locateContents(container ast.Expr) (location, bool) {
	if v := f.pkg.Var(container); v != nil && f.isUnshared(v) {
		return location{inVariable, v, v.Type(), true}, !f.declares(v)
	}
	t := f.pkg.Info.TypeOf(container)
	if t == nil || f.isOwn(container) {
		return location{}, false
	}
	if _, unresolved := coreType(t).(*types.TypeParam); unresolved {
		f.opaque = container
	}
	return contentsOf(t)
}

func (f *footprint) write(e ast.Expr) {
	if l, ok := f.locate(e); ok {
		f.writes = append(f.writes, l)
	}
}

// isOwn reports whether e refers to memory that the code has made itself.
func (f *footprint) isOwn(e ast.Expr) bool {
	v := f.pkg.Var(e)
	return isNew(f.pkg, e) || v != nil && f.declares(v) && holdsOnlyNew(f.pkg, v)
}

func isNew(pkg *source.Package, e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.UnaryExpr:
		_, literal := e.X.(*ast.CompositeLit)
		return literal
	case *ast.CallExpr:
		copies := pkg.IsConversion(e) && basicKind(pkg.Info.TypeOf(e.Args[0])) == types.String
		return copies || pkg.Callee(e) == "make" || pkg.Callee(e) == "new"
	}
	return false
}

// holdsOnlyNew reports whether v starts as nil or new memory, and is only appended to.
func holdsOnlyNew(pkg *source.Package, v *types.Var) bool {
	d, declared := declarationOf(pkg, v)
	if !declared && v.Kind() != types.ResultVar || d.value.Valid() && !isNew(pkg, d.value.Node().(ast.Expr)) || !private(pkg, v) {
		return false
	}
	return !slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool {
		target, _ := appendFill(pkg, use.Parent().Node())
		return source.Assigned(use) && target == nil
	})
}

// isUnshared reports whether nothing but v refers to its contents while the code runs.
func (f *footprint) isUnshared(v *types.Var) bool {
	return holdsOnlyNew(f.pkg, v) && !slices.ContainsFunc(f.pkg.Uses(v), func(use inspector.Cursor) bool {
		if use.Node().Pos() > f.inside[0].End() && len(loopsWithin(use, v)) == 0 {
			return false
		}
		target, _ := appendFill(f.pkg, use.Parent().Parent().Node())
		kind := use.ParentEdgeKind()
		appendedTo := target != nil && kind == edge.CallExpr_Args && use.ParentEdgeIndex() == 0
		return !source.Assigned(use) && !appendedTo && f.pkg.Callee(use.Parent().Node()) != "len" && kind != edge.ReturnStmt_Results &&
			kind != edge.RangeStmt_X && (kind != edge.IndexExpr_X || addressEscapes(f.pkg, use.Parent()))
	})
}

// These touch nothing of the user's, but do not give the same answer twice.
var varyingCalls = []string{"time.Now", "time.Since", "time.Until", "errors.New", "math/rand.", "math/rand/v2."}

func (f *footprint) call(c inspector.Cursor, call *ast.CallExpr) {
	const mostFunctions = 40
	callee := f.pkg.Callee(call)
	switch {
	case callee == "append" || callee == "copy" || callee == "clear" || callee == "delete":
		if l, ok := f.locateContents(call.Args[0]); ok {
			f.writes = append(f.writes, l)
		}
	case (callee == "len" || callee == "cap") && source.Is[*types.Chan](coreType(f.pkg.Info.TypeOf(call.Args[0]))):
		f.varies = true
	case callee == "panic" || slices.Contains(pureBuiltins, callee) || f.pkg.IsConversion(call):
	case isSelfContained(f.pkg, call) || slices.Contains(readingFunctions, callee):
	case hasPrefix(callee, varyingCalls...) && !strings.HasSuffix(callee, "Shuffle") && !strings.HasSuffix(callee, "Read"):
		f.varies = true
	case hasPrefix(callee, "(*strings.Builder).", "(*bytes.Buffer).Write") && !strings.HasSuffix(callee, "WriteTo"):
		buffer := receiverOf(f.pkg, call)
		if v := f.pkg.Var(buffer); buffer == nil || v == nil || !f.declares(v) || source.Is[*types.Pointer](v.Type()) && !f.isOwn(buffer) {
			receiver := f.pkg.Info.Uses[calledIdent(call)].(*types.Func).Signature().Recv().Type().(*types.Pointer)
			f.writes = append(f.writes, location{kind: inPointee, typ: receiver.Elem()})
			if strings.Contains(callee, "bytes.") {
				f.writes = append(f.writes, anyBytes)
			}
		}
	default:
		body, ok := f.pkg.Declaration(call)
		if !ok {
			body, ok = closureOf(f.pkg, c.Child(call.Fun))
		}
		if !ok || len(f.inside) > mostFunctions {
			f.opaque = call
		} else if !slices.ContainsFunc(f.inside, func(code ast.Node) bool { return holds(code, body.Node().Pos()) }) {
			f.inside = append(f.inside, body.Node())
			f.walk(body)
		}
	}
}

// closureOf returns the function literal that an expression always stands for.
func closureOf(pkg *source.Package, c inspector.Cursor) (inspector.Cursor, bool) {
	if value, ok := fixedValue(pkg, c.Node()); ok {
		c = value
	}
	_, ok := c.Node().(*ast.FuncLit)
	return c, ok
}
