//go:build go1.22

package worker

import (
	"reflect"
	"sort"

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
)

// A registry is what the harness has put into package trace, ready for reflection.
type registry struct {
	funcs     map[string]reflect.Value
	types     map[string]reflect.Type
	names     map[reflect.Type]string
	open      map[reflect.Type]bool
	sentinels []string
}

func newRegistry() *registry {
	r := &registry{funcs: map[string]reflect.Value{}, types: map[string]reflect.Type{}, names: map[reflect.Type]string{}, open: map[reflect.Type]bool{}}
	for name, f := range trace.Funcs {
		r.funcs[name] = reflect.ValueOf(f)
	}
	for name, pointer := range trace.Types {
		t := reflect.TypeOf(pointer).Elem()
		r.types[name], r.names[t], r.open[t] = t, name, trace.Open[name]
	}
	for name := range trace.Errors {
		r.sentinels = append(r.sentinels, name)
	}
	sort.Strings(r.sentinels)
	return r
}

var basicTypes = map[reflect.Kind]reflect.Type{reflect.Interface: reflect.TypeFor[any]()}

func init() {
	for _, x := range []any{false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), uintptr(0), float32(0), 0.0, complex64(0), 0i} {
		basicTypes[reflect.TypeOf(x).Kind()] = reflect.TypeOf(x)
	}
}

// resolve panics if there is no such type.
func (r *registry) resolve(t *value.Type) reflect.Type {
	if t.Name != "" {
		return r.types[t.Name]
	}
	switch t.Kind {
	case reflect.Pointer:
		return reflect.PointerTo(r.resolve(t.Elem))
	case reflect.Slice:
		return reflect.SliceOf(r.resolve(t.Elem))
	case reflect.Array:
		return reflect.ArrayOf(t.Len, r.resolve(t.Elem))
	case reflect.Map:
		return reflect.MapOf(r.resolve(t.Key), r.resolve(t.Elem))
	case reflect.Struct:
		fields := make([]reflect.StructField, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = reflect.StructField{Name: f.Name, Tag: reflect.StructTag(f.Tag), Anonymous: f.Embedded, Type: r.resolve(f.Type)}
		}
		return reflect.StructOf(fields)
	}
	return basicTypes[t.Kind]
}

// spell is the reverse of resolve. A type that is not registered, such as a test's own, loses
// its name, its methods and its private fields. It returns nil for one that is not plain data.
func (r *registry) spell(t reflect.Type, depth int) *value.Type {
	const deepest = 6
	if name, ok := r.names[t]; ok {
		return &value.Type{Name: name}
	}
	spelled := &value.Type{Kind: t.Kind()}
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return nil
	case reflect.Map:
		if spelled.Key = r.spell(t.Key(), depth+1); spelled.Key == nil {
			return nil
		}
		fallthrough
	case reflect.Pointer, reflect.Slice, reflect.Array:
		if t.Kind() == reflect.Array {
			spelled.Len = t.Len()
		}
		if depth < deepest {
			spelled.Elem = r.spell(t.Elem(), depth+1)
		}
		if spelled.Elem == nil {
			return nil
		}
	case reflect.Struct:
		for i := range t.NumField() {
			f := t.Field(i)
			if !f.IsExported() {
				continue
			}
			if field := r.spell(f.Type, depth+1); field != nil {
				spelled.Fields = append(spelled.Fields, value.Field{Name: f.Name, Tag: string(f.Tag), Embedded: f.Anonymous && field.Kind == reflect.Struct, Type: field})
			}
		}
	}
	return spelled
}
