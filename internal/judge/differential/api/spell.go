package api

import (
	"fmt"
	"go/types"
	"reflect"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/rt/value"
)

// unnameable marks a type that no harness can write.
const unnameable = "⟦⟧."

func qualified(obj types.Object) string {
	switch {
	case obj.Pkg() == nil:
		return obj.Name()
	case obj.Parent() != nil && obj.Parent() != obj.Pkg().Scope():
		return unnameable + obj.Name()
	}
	return "⟦" + obj.Pkg().Path() + "⟧." + obj.Name()
}

// spell returns the same text for identical types, in any load of any version.
func spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		switch t.Kind() {
		case types.Uint8:
			return "byte"
		case types.UnsafePointer, types.Invalid:
			return unnameable
		}
		return types.Typ[t.Kind()].Name()
	case *types.Named:
		if t.TypeArgs().Len() == 0 {
			return qualified(t.Obj())
		}
		var args []string
		for arg := range t.TypeArgs().Types() {
			args = append(args, spell(arg))
		}
		return qualified(t.Obj()) + "[" + strings.Join(args, ", ") + "]"
	case *types.TypeParam:
		return unnameable + strconv.Itoa(t.Index())
	case *types.Pointer:
		return "*" + spell(t.Elem())
	case *types.Slice:
		return "[]" + spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), spell(t.Elem()))
	case *types.Map:
		return "map[" + spell(t.Key()) + "]" + spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + spell(t.Elem())
	case *types.Signature:
		return "func" + spellSignature(t)
	case *types.Struct:
		var fields []string
		for i := range t.NumFields() {
			f := t.Field(i)
			fields = append(fields, spellField(memberName(f), spell(f.Type()), t.Tag(i), f.Embedded()))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		var methods []string
		for m := range t.Methods() {
			methods = append(methods, memberName(m)+spellSignature(m.Signature()))
		}
		if len(methods) == 0 {
			return "any"
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	}
	return unnameable
}

// memberName qualifies a private field or method, which only its own package can write.
func memberName(obj types.Object) string {
	if obj.Exported() || obj.Pkg() == nil {
		return obj.Name()
	}
	return "⟦" + obj.Pkg().Path() + "⟧." + obj.Name()
}

func spellField(name, typ, tag string, isEmbedded bool) string {
	if !isEmbedded {
		typ = name + " " + typ
	}
	if strconv.CanBackquote(tag) && tag != "" {
		return typ + " `" + tag + "`"
	} else if tag != "" {
		return typ + " " + strconv.Quote(tag)
	}
	return typ
}

func spellSignature(s *types.Signature) string {
	var params, results []string
	for v := range s.Params().Variables() {
		params = append(params, spell(v.Type()))
	}
	if s.Variadic() {
		params[len(params)-1] = "..." + strings.TrimPrefix(params[len(params)-1], "[]")
	}
	for v := range s.Results().Variables() {
		results = append(results, spell(v.Type()))
	}
	return "(" + strings.Join(params, ", ") + ")" + resultList(results)
}

func resultList(results []string) string {
	switch len(results) {
	case 0:
		return ""
	case 1:
		return " " + results[0]
	}
	return " (" + strings.Join(results, ", ") + ")"
}

// Resolve returns the type that a value in an interface has, or nil if there is no such type.
func (a *API) Resolve(wire *value.Type) *Type {
	if wire.Name != "" {
		return a.types[wire.Name]
	}
	if a.resolved[wire] == nil {
		a.resolved[wire] = a.spellOut(wire)
	}
	return a.resolved[wire]
}

func (a *API) spellOut(wire *value.Type) *Type {
	t := &Type{Kind: wire.Kind, Len: wire.Len, Wire: wire, IsLiteral: true}
	if wire.Key != nil {
		if t.Key = a.Resolve(wire.Key); t.Key == nil {
			return nil
		}
	}
	if wire.Elem != nil {
		if t.Elem = a.Resolve(wire.Elem); t.Elem == nil {
			return nil
		}
	}
	switch wire.Kind {
	case reflect.Pointer:
		t.Name, t.IsLiteral = "*"+t.Elem.Name, t.Elem.IsLiteral
	case reflect.Slice:
		t.Name = "[]" + t.Elem.Name
	case reflect.Array:
		t.Name = fmt.Sprintf("[%d]%s", t.Len, t.Elem.Name)
	case reflect.Map:
		t.Name = "map[" + t.Key.Name + "]" + t.Elem.Name
	case reflect.Struct:
		var fields []string
		for _, f := range wire.Fields {
			field := a.Resolve(f.Type)
			// Only a named type can be embedded in source, and reflection cannot give a struct its methods.
			if field == nil || t.Field(f.Name) != nil || f.Embedded && (!strings.HasSuffix(field.Name, "⟧."+f.Name) || len(field.methodSet) > 0) {
				return nil
			}
			t.Fields, fields = append(t.Fields, Field{f.Name, field}), append(fields, spellField(f.Name, field.Name, f.Tag, f.Embedded))
		}
		t.Name = "struct{" + strings.Join(fields, "; ") + "}"
	case reflect.Interface:
		return a.types["any"]
	case reflect.Uint8:
		return a.types["byte"]
	default:
		return a.types[wire.Kind.String()]
	}
	if known := a.types[t.Name]; known != nil {
		return known
	}
	t.underlying, a.types[t.Name] = t.Name, t
	return t
}
