package source

import (
	"go/types"
	"iter"
	"slices"
)

// Questions about types.

// BasicKind returns the kind of t's underlying basic type, or types.Invalid.
func BasicKind(t types.Type) types.BasicKind {
	if t != nil {
		if basic, ok := types.Default(t).Underlying().(*types.Basic); ok {
			return basic.Kind()
		}
	}
	return types.Invalid
}

// IsBytes reports whether t is a slice of bytes.
func IsBytes(t types.Type) bool {
	slice, ok := t.Underlying().(*types.Slice)
	return ok && types.Identical(slice.Elem(), types.Typ[types.Byte])
}

// CoreType returns []E for a type parameter that is constrained by ~[]E, and
// any other type as it is.
func CoreType(t types.Type) types.Type {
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

// IsGeneric reports whether a type's layout or identity depends on a type parameter.
func IsGeneric(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return true
	case *types.Named:
		return slices.ContainsFunc(slices.Collect(t.TypeArgs().Types()), IsGeneric) || t.TypeParams().Len() > t.TypeArgs().Len()
	case *types.Struct:
		return anyType(t.Fields(), IsGeneric)
	case *types.Map:
		return IsGeneric(t.Key()) || IsGeneric(t.Elem())
	case interface{ Elem() types.Type }:
		return IsGeneric(t.Elem())
	}
	return false
}

// ByteSlice is the type []byte.
var ByteSlice = types.NewSlice(types.Typ[types.Byte])

// IsString reports whether t is a string type.
func IsString(t types.Type) bool { return BasicKind(t) == types.String }

// IsText reports whether t is a string or a slice of bytes. It may be nil.
func IsText(t types.Type) bool { return t != nil && (IsString(t) || IsBytes(t)) }

// HasMethods reports whether t has any of the methods.
func HasMethods(t types.Type, anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(name string) bool { return types.NewMethodSet(t).Lookup(nil, name) != nil })
}

// HoldsState reports whether a value of type t holds a function or a channel,
// which even calls and receives can use up.
func HoldsState(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Signature, *types.Chan:
		return true
	case *types.Tuple:
		return anyType(t.Variables(), HoldsState)
	case *types.Struct:
		return anyType(t.Fields(), HoldsState)
	case *types.Array:
		return HoldsState(t.Elem())
	case *types.Slice, *types.Map:
		return Is[*types.Signature](t.(interface{ Elem() types.Type }).Elem())
	}
	return false
}

// IsErrorType reports whether t is the type error itself.
func IsErrorType(t types.Type) bool { return t == types.Universe.Lookup("error").Type() }

// IsByteArray reports whether t is an array of bytes.
func IsByteArray(t types.Type) bool {
	array, ok := t.Underlying().(*types.Array)
	return ok && types.Identical(array.Elem(), types.Typ[types.Byte])
}

// SizeOf returns the size of a struct or an array in bytes, and 0 for any other type.
func (p *Package) SizeOf(t types.Type) int64 {
	if t == nil || IsGeneric(t) || !Is[*types.Struct](t) && !Is[*types.Array](t) {
		return 0
	}
	return p.Sizes.Sizeof(t)
}

// HoldsReferences reports whether a copy of a value of type t can be used to
// change the original.
func HoldsReferences(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	case *types.Signature:
		return false
	case *types.Array:
		return HoldsReferences(t.Elem())
	case *types.Struct:
		return anyType(t.Fields(), HoldsReferences)
	}
	return true
}

func anyType(variables iter.Seq[*types.Var], wanted func(types.Type) bool) bool {
	return slices.ContainsFunc(slices.Collect(variables), func(v *types.Var) bool { return wanted(v.Type()) })
}
