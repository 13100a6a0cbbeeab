package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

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

func (s *Summary) declares(v *types.Var) bool { return s.holds(v.Pos()) }

func (s *Summary) holds(pos token.Pos) bool {
	return slices.ContainsFunc(s.inside, func(code ast.Node) bool { return source.Holds(code, pos) })
}

// Locate returns the place that e names, unless that is the code's own.
func (s *Summary) Locate(e ast.Expr) (Location, bool) {
	t := s.pkg.Info.TypeOf(e)
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v := s.pkg.Var(e)
		if v == nil || s.declares(v) {
			return Location{}, false
		}
		return Location{inVariable, v, v.Type(), s.pkg.IsPrivate(v) || s.pkg.NeverModified(v)}, true
	case *ast.SelectorExpr:
		v, isVar := s.pkg.Info.Uses[e.Sel].(*types.Var)
		switch {
		case !isVar:
			return Location{}, false
		case !v.IsField():
			return Location{kind: inVariable, v: v, typ: t}, true
		case !s.pkg.Info.Selections[e].Indirect():
			if whole, shared := s.Locate(e.X); !shared || whole.Sealed || whole.kind == inEntry {
				return whole, shared
			}
		case s.isOwn(e.X) && len(s.pkg.Info.Selections[e].Index()) == 1:
			return Location{}, false
		}
		return Location{kind: inField, v: v.Origin(), typ: t}, true
	case *ast.IndexExpr:
		if source.Is[*types.Array](s.pkg.Info.TypeOf(e.X)) {
			return s.Locate(e.X)
		}
		return s.locateContents(e.X)
	case *ast.StarExpr:
		return Location{kind: inPointee, typ: t}, t != nil
	}
	return Location{}, false
}

func (s *Summary) locateContents(container ast.Expr) (Location, bool) {
	if v := s.pkg.Var(container); v != nil && s.isUnshared(v) {
		return Location{inVariable, v, v.Type(), true}, !s.declares(v)
	}
	t := s.pkg.Info.TypeOf(container)
	if t == nil || s.isOwn(container) {
		return Location{}, false
	}
	if _, unresolved := source.CoreType(t).(*types.TypeParam); unresolved {
		s.effects |= Unknown
	}
	return ContentsOf(t)
}

// isOwn reports whether e refers to memory that the code has made itself.
func (s *Summary) isOwn(e ast.Expr) bool {
	v := s.pkg.Var(e)
	return s.pkg.IsNew(e) || v != nil && s.declares(v) && holdsOnlyNew(s.pkg, v)
}

// holdsOnlyNew reports whether v starts as nil or new memory, and is only appended to.
func holdsOnlyNew(pkg *source.Package, v *types.Var) bool {
	d, declared := pkg.DeclarationOf(v)
	if !declared && v.Kind() != types.ResultVar || d.Value.Valid() && !pkg.IsNew(d.Value.Node().(ast.Expr)) || !pkg.IsPrivate(v) {
		return false
	}
	return !pkg.AnyUse(v, func(use inspector.Cursor) bool {
		target := pkg.SelfAppend(use.Parent().Node())
		return source.Assigned(use) && target == nil
	})
}

// isUnshared reports whether nothing but v refers to its contents while the code runs.
func (s *Summary) isUnshared(v *types.Var) bool {
	return holdsOnlyNew(s.pkg, v) && !s.pkg.AnyUse(v, func(use inspector.Cursor) bool {
		if use.Node().Pos() > s.inside[0].End() && len(source.LoopsWithin(use, v)) == 0 {
			return false
		}
		target := s.pkg.SelfAppend(use.Parent().Parent().Node())
		kind := use.ParentEdgeKind()
		appendedTo := target != nil && kind == edge.CallExpr_Args && use.ParentEdgeIndex() == 0
		return !source.Assigned(use) && !appendedTo && s.pkg.Callee(use.Parent().Node()) != "len" && kind != edge.ReturnStmt_Results &&
			kind != edge.RangeStmt_X && (kind != edge.IndexExpr_X || s.pkg.AddressEscapes(use.Parent()))
	})
}
