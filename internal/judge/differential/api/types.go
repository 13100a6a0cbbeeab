package api

import (
	"go/constant"
	"go/types"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/rt/value"
)

var basicKinds = map[types.BasicKind]reflect.Kind{
	types.Bool: reflect.Bool, types.String: reflect.String,
	types.Int: reflect.Int, types.Int8: reflect.Int8, types.Int16: reflect.Int16, types.Int32: reflect.Int32, types.Int64: reflect.Int64,
	types.Uint: reflect.Uint, types.Uint8: reflect.Uint8, types.Uint16: reflect.Uint16, types.Uint32: reflect.Uint32, types.Uint64: reflect.Uint64,
	types.Uintptr: reflect.Uintptr, types.Float32: reflect.Float32, types.Float64: reflect.Float64,
	types.Complex64: reflect.Complex64, types.Complex128: reflect.Complex128,
}

// typeOf returns the one Type for t, with its parts. Its Kind is Invalid if a harness cannot use it.
func (f *finder) typeOf(t types.Type) *Type {
	t = types.Unalias(t)
	name := spell(t)
	if known := f.types[name]; known != nil {
		return known
	}
	out := &Type{Name: name, typ: t, underlying: spell(t.Underlying()), methodSet: map[string]string{}, Depth: Unmakeable}
	f.types[name] = out
	named, isNamed := t.(*types.Named)
	const longestName = 2000 // a generic type can grow without end
	if _, ok := f.hostOf(name); !ok || len(name) > longestName || !f.isKept(t) {
		return out
	}
	f.order = append(f.order, out)
	for selection := range types.NewMethodSet(t).Methods() {
		out.methodSet[selection.Obj().Id()] = spell(selection.Type())
	}
	out.IsLiteral = !isNamed || f.hasSameForm(named)
	switch u := t.Underlying().(type) {
	case *types.Basic:
		out.Kind, out.Bits = basicKinds[u.Kind()], int(f.Host.Sizes.Sizeof(u))*8
		if isNamed {
			out.Constants = constantsOf(named)
		}
	case *types.Pointer:
		out.Kind, out.Elem = reflect.Pointer, f.typeOf(u.Elem())
	case *types.Slice:
		out.Kind, out.Elem = reflect.Slice, f.typeOf(u.Elem())
	case *types.Array:
		out.Kind, out.Elem, out.Len = reflect.Array, f.typeOf(u.Elem()), int(u.Len())
	case *types.Map:
		out.Kind, out.Key, out.Elem = reflect.Map, f.typeOf(u.Key()), f.typeOf(u.Elem())
	case *types.Chan:
		out.Kind, out.Elem, out.IsLiteral = reflect.Chan, f.typeOf(u.Elem()), false
	case *types.Struct:
		out.Kind = reflect.Struct
		out.HasState = isNamed && hasPrivateFields(out) && (f.isMutable(named) || holdsLock(named, 1))
	case *types.Signature:
		out.Kind, out.IsLiteral = reflect.Func, false
	case *types.Interface:
		out.Kind, out.IsLiteral = reflect.Interface, false
	}
	out.Wire = wireOf(out)
	out.IsShared, out.IsReadAtOnce = f.isShared(out), f.isReadAtOnce(out)
	out.isReshaped = f.holdsReshaped(t, map[types.Type]bool{})
	return out
}

func wireOf(t *Type) *value.Type {
	if _, isBasic := t.typ.(*types.Basic); isBasic || t.Name == "any" {
		return &value.Type{Kind: t.Kind}
	}
	return &value.Type{Name: t.Name}
}

func constantsOf(named *types.Named) (values []value.Value) {
	scope := named.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		c, ok := scope.Lookup(name).(*types.Const)
		if !ok || !c.Exported() && named.Obj().Exported() || !types.Identical(c.Type(), named) {
			continue
		}
		v := value.Value{Kind: value.Number}
		switch info := named.Underlying().(*types.Basic).Info(); {
		case info&types.IsString != 0:
			v = value.Value{Kind: value.Text, Text: constant.StringVal(c.Val())}
		case info&types.IsUnsigned != 0:
			v.Bits, _ = constant.Uint64Val(c.Val())
		case info&types.IsInteger != 0:
			n, _ := constant.Int64Val(c.Val())
			v.Bits = uint64(n)
		case info&types.IsFloat != 0:
			x, _ := constant.Float64Val(c.Val())
			v.Bits = math.Float64bits(x)
		default:
			continue
		}
		values = append(values, v)
	}
	return values
}

// need looks for the ways to get a value of t.
func (f *finder) need(t *Type) {
	if t.isNeeded || t.Kind == reflect.Invalid {
		return
	}
	t.isNeeded = true
	f.later(func() { f.findMakers(t) })
	for _, part := range []*Type{t.Key, t.Elem} {
		if part != nil {
			f.need(part)
		}
	}
	switch u := t.typ.Underlying().(type) {
	case *types.Struct:
		f.findFields(t, u)
	case *types.Signature:
		if f.sign(t, "call", u) {
			t.Stubs = append(t.Stubs, t)
		}
	case *types.Interface:
		f.findStubs(t, u)
	}
}

// findFields lists those that both versions have, and that the struct's makers can set.
func (f *finder) findFields(t *Type, fields *types.Struct) {
	named, _ := t.typ.(*types.Named)
	if named != nil && f.isStandard(named.Obj().Pkg()) && hasPrivateFields(t) {
		return
	}
	isOwn := named != nil && f.isHomemade(named) && !f.isReshaped(named)
	for field := range fields.Fields() {
		if field.Name() == "_" || !field.Exported() && !isOwn || named != nil && !f.isKeptField(named, field) {
			continue
		}
		if part := f.typeOf(field.Type()); part.Kind != reflect.Invalid && !strings.HasPrefix(part.Name, "⟦sync") {
			t.Fields = append(t.Fields, Field{field.Name(), part})
			f.later(func() { f.need(part) })
		}
	}
}

func hasPrivateFields(t *Type) bool {
	fields, _ := t.typ.Underlying().(*types.Struct)
	return fields != nil && slices.ContainsFunc(slices.Collect(fields.Fields()), func(v *types.Var) bool { return !v.Exported() })
}

// sign adds a method to a type that a stub is to have, and reports whether a stub can.
func (f *finder) sign(t *Type, name string, signature *types.Signature) bool {
	method := Signed{Name: name, IsVariadic: signature.Variadic()}
	for v := range signature.Params().Variables() {
		method.Params = append(method.Params, f.typeOf(v.Type()))
	}
	for v := range signature.Results().Variables() {
		method.Results = append(method.Results, f.typeOf(v.Type()))
	}
	if slices.ContainsFunc(slices.Concat(method.Params, method.Results), func(t *Type) bool { return t.Kind == reflect.Invalid }) {
		return false
	}
	t.Methods = append(t.Methods, method)
	f.later(func() {
		for _, param := range method.Params {
			f.use(param)
		}
		for _, result := range method.Results {
			f.need(result)
		}
	})
	return true
}

// lawful are methods whose answers must agree with each other in ways that a stub's would not.
var lawful = strings.Fields("Seek ReadAt ReadByte ReadRune WriteRune UnreadByte ReadFrom WriteTo WriteAt Peek Swap Sum Deadline WriteHeader Open Unwrap Is As Hijack")

// findStubs gives an interface a stub, and one more for each interface that the code asks its values for.
func (f *finder) findStubs(t *Type, methods *types.Interface) {
	const mostMethods, mostStubs = 24, 8
	if named, ok := t.typ.(*types.Named); t.Name == "error" || methods.NumMethods() > mostMethods || ok && !f.isUnaltered(named) {
		return
	}
	for _, extra := range append([]*types.Interface{types.NewInterfaceType(nil, nil)}, f.asserted...) {
		all := slices.Collect(methods.Methods())
		for method := range extra.Methods() {
			if !t.Has(method.Id()) {
				all = append(all, method)
			}
		}
		isNew := len(all) > methods.NumMethods() || extra.NumMethods() == 0
		if stub := f.stubWith(all, isNew && len(t.Stubs) < mostStubs); stub != nil && !slices.Contains(t.Stubs, stub) {
			t.Stubs = append(t.Stubs, stub)
		} else if extra.NumMethods() == 0 && len(all) > 0 {
			return
		}
	}
}

// stubWith returns the type of a stub that has some methods, or nil.
func (f *finder) stubWith(methods []*types.Func, isWanted bool) *Type {
	if !isWanted || len(methods) == 0 {
		return nil
	}
	slices.SortFunc(methods, func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) })
	var spelled []string
	for _, method := range methods {
		if !method.Exported() || slices.Contains(lawful, method.Name()) {
			return nil
		}
		spelled = append(spelled, method.Name()+spellSignature(method.Signature()))
	}
	name := "stub{" + strings.Join(spelled, "; ") + "}"
	if known, ok := f.stubs[name]; ok {
		return known
	}
	f.stubs[name] = nil
	stub := &Type{Name: name, Kind: reflect.Interface}
	if _, ok := f.hostOf(name); !ok {
		return nil
	}
	for _, method := range methods {
		if !f.sign(stub, method.Name(), method.Signature()) {
			return nil
		}
	}
	f.stubs[name], f.types[name], f.order = stub, stub, append(f.order, stub)
	return stub
}

// IsStub reports whether t is the type of a stub of an interface.
func (t *Type) IsStub() bool { return strings.HasPrefix(t.Name, "stub{") }

// settle decides which structs callers may write out, and how deep each type's makers go. It drops the functions that cannot be called.
func (f *finder) settle() {
	for _, t := range f.order {
		if named, ok := t.typ.(*types.Named); ok && t.Kind == reflect.Struct {
			t.isOpen = f.isRecord(named)
			t.IsLiteral = t.IsLiteral && (!hasPrivateFields(t) || f.hasUsableZero(named, f.isConstructed(t)))
		}
	}
	for _, t := range f.order {
		if t.Kind == reflect.Pointer {
			t.IsLiteral = t.Elem.IsLiteral
		}
	}
	for changed := true; changed; {
		changed = false
		for _, t := range f.order {
			if depth := t.leastDepth(); depth < t.Depth {
				t.Depth, changed = depth, true
			}
		}
	}
	isUnusable := func(fn *Func) bool { return fn.Depth() >= Unmakeable }
	for _, fn := range f.Funcs {
		if i := slices.IndexFunc(fn.Params, Param.isLacking); i >= 0 {
			f.Unreachable[fn.Declared] = "no " + Plain(fn.Params[i].Type.Name) + " can be made for " + fn.Label
		}
	}
	for _, t := range f.order {
		t.Makers = slices.DeleteFunc(t.Makers, func(s Source) bool { return isUnusable(s.Func) })
		t.Held = slices.DeleteFunc(t.Held, func(held *Type) bool { return !held.IsLiteral })
	}
	f.Samples = slices.DeleteFunc(f.Samples, func(t *Type) bool { return t.Depth >= Unmakeable || t.isReshaped })
}

// isConstructed reports whether some function makes a t without being given one.
func (f *finder) isConstructed(t *Type) bool {
	pointer := f.typeOf(types.NewPointer(t.typ))
	return slices.ContainsFunc(slices.Concat(t.Makers, pointer.Makers), func(s Source) bool {
		isOpenlyMade := s.Func.Role != Method && !strings.HasPrefix(s.Func.Key, "get ") || len(t.Fields) == 0
		return isOpenlyMade && !slices.ContainsFunc(s.Func.Params, func(p Param) bool { return p.Type == t || p.Type == pointer })
	})
}

func (t *Type) leastDepth() int {
	if t.IsLiteral || t.IsAny() || len(t.Stubs) > 0 || slices.ContainsFunc(t.Held, func(held *Type) bool { return held.IsLiteral }) {
		return 0
	}
	least := Unmakeable
	for _, maker := range t.Makers {
		least = min(least, maker.Func.Depth()+1)
	}
	return least
}

func (p Param) isLacking() bool { return p.Type.Depth >= Unmakeable && !p.MayBeNil }

// Depth is that of the deepest argument that a call needs.
func (f *Func) Depth() (depth int) {
	for _, param := range f.Params {
		if !param.MayBeNil {
			depth = max(depth, param.Type.Depth)
		}
	}
	return depth
}

// Plain returns a type's name or a template as people write it.
func Plain(source string) string {
	return Qualify(source, func(path, name string) string { return path[strings.LastIndex(path, "/")+1:] + "." + name })
}
