package rules

import (
	"go/types"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
)

// Questions about types.

// basicKind returns the kind of t's underlying basic type, or types.Invalid.
func basicKind(t types.Type) types.BasicKind {
	if t != nil {
		if basic, ok := types.Default(t).Underlying().(*types.Basic); ok {
			return basic.Kind()
		}
	}
	return types.Invalid
}

func isBytes(t types.Type) bool {
	slice, ok := t.Underlying().(*types.Slice)
	return ok && types.Identical(slice.Elem(), types.Typ[types.Byte])
}

// converted returns text, which has type t, as a value of a basic type.
func converted(text string, t types.Type, to types.BasicKind) string {
	if types.Identical(types.Default(t), types.Typ[to]) {
		return text
	}
	if to == types.Rune {
		return "rune(" + text + ")"
	}
	return types.Typ[to].Name() + "(" + text + ")"
}

// coreType returns []E for a type parameter that is constrained by ~[]E, and
// any other type as it is.
func coreType(t types.Type) types.Type {
	if parameter, ok := t.(*types.TypeParam); ok {
		if constraint := parameter.Underlying().(*types.Interface); constraint.NumEmbeddeds() == 1 {
			if union, ok := constraint.EmbeddedType(0).(*types.Union); ok && union.Len() == 1 {
				return union.Term(0).Type()
			} else if !ok && !types.IsInterface(constraint.EmbeddedType(0)) {
				return constraint.EmbeddedType(0)
			}
		}
	}
	return t
}

// isGeneric reports whether a type's layout or identity depends on a type parameter.
func isGeneric(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return true
	case *types.Named:
		return slices.ContainsFunc(slices.Collect(t.TypeArgs().Types()), isGeneric) || t.TypeParams().Len() > t.TypeArgs().Len()
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return isGeneric(f.Type()) })
	case *types.Map:
		return isGeneric(t.Key()) || isGeneric(t.Elem())
	case interface{ Elem() types.Type }:
		return isGeneric(t.Elem())
	}
	return false
}

var byteSlice = types.NewSlice(types.Typ[types.Byte])

func isString(t types.Type) bool { return basicKind(t) == types.String }

func hasMethods(t types.Type, anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(name string) bool { return types.NewMethodSet(t).Lookup(nil, name) != nil })
}

// holdsState reports whether a value of type t holds a function or a channel,
// which even calls and receives can use up.
func holdsState(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Signature, *types.Chan:
		return true
	case *types.Tuple:
		return slices.ContainsFunc(slices.Collect(t.Variables()), func(v *types.Var) bool { return holdsState(v.Type()) })
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(v *types.Var) bool { return holdsState(v.Type()) })
	case *types.Array:
		return holdsState(t.Elem())
	case *types.Slice:
		return source.Is[*types.Signature](t.Elem())
	case *types.Map:
		return source.Is[*types.Signature](t.Elem())
	}
	return false
}

// isError reports whether t is the type error itself.
func isError(t types.Type) bool { return t == types.Universe.Lookup("error").Type() }
