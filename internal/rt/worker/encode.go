//go:build go1.22

package worker

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"reflect"
	"sort"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/hotline/hotline/internal/rt/value"
)

// An encoder describes real values as a caller could make them again. It is the reverse of a builder.
type encoder struct {
	*registry
	known map[identity]value.Value // the results and arguments of earlier calls
	used  int                      // by the present step
}

// An identity tells one object from others. Holding the pointer keeps its address from being reused.
type identity struct {
	typ     reflect.Type
	pointer unsafe.Pointer
	content string
}

func newEncoder(r *registry) *encoder {
	return &encoder{registry: r, known: map[identity]value.Value{}}
}

// step returns false if the function is not registered for such arguments, or they are too large.
func (e *encoder) step(name string, id int, args []any) (value.Step, bool) {
	const largest = 128 << 10
	for flavour := 1; ; flavour++ { // of a generic function
		key := name
		if flavour > 1 {
			key += "#" + strconv.Itoa(flavour)
		}
		fn, ok := e.funcs[key]
		if !ok || fn.Type().NumIn() != len(args) {
			return value.Step{}, false
		}
		step := value.Step{ID: id, Func: key}
		e.used = 0
		for i, arg := range args {
			if holder, ok := hold(arg, fn.Type().In(i)); ok {
				step.Args = append(step.Args, e.encode(holder, 0))
			}
		}
		if len(step.Args) == len(args) {
			return step, e.used < largest
		}
	}
}

// hold returns a variable of type t that holds x.
func hold(x any, t reflect.Type) (reflect.Value, bool) {
	holder, v := reflect.New(t).Elem(), reflect.ValueOf(x)
	if v.IsValid() && !v.Type().AssignableTo(t) {
		return holder, false
	} else if v.IsValid() {
		holder.Set(v)
	}
	return holder, true
}

func (e *encoder) identify(v reflect.Value) (identity, bool) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Chan:
		return identity{typ: v.Type(), pointer: v.UnsafePointer()}, !v.IsNil()
	case reflect.Func: // whose own address is that of its code, and not of the closure
		holder := reflect.New(v.Type())
		holder.Elem().Set(v)
		return identity{typ: v.Type(), pointer: *(*unsafe.Pointer)(holder.UnsafePointer())}, !v.IsNil()
	case reflect.Struct:
		holder := reflect.New(v.Type())
		holder.Elem().Set(v)
		return identity{typ: v.Type(), content: string(unsafe.Slice((*byte)(holder.UnsafePointer()), v.Type().Size()))}, e.hasPrivateState(v)
	}
	return identity{}, false
}

func (e *encoder) hasPrivateState(v reflect.Value) bool {
	_, isRegistered := e.names[v.Type()]
	for i := range v.NumField() {
		if isRegistered && !e.open[v.Type()] && !v.Type().Field(i).IsExported() && !v.Field(i).IsZero() {
			return true
		}
	}
	return false
}

// remember lets later calls refer to a slot.
func (e *encoder) remember(v reflect.Value, id, slot int) {
	const most = 50000
	if id := (value.Value{Kind: value.Ref, Step: id, Slot: slot}); v.IsValid() && len(e.known) < most {
		if key, ok := e.identify(v); ok && e.known[key].Kind == value.Zero {
			e.known[key] = id
		}
	}
}

// rememberVariables lets calls refer to the package-level variables that hold objects.
func (e *encoder) rememberVariables() {
	for name, fn := range e.funcs {
		if !strings.HasPrefix(name, GetPrefix) {
			continue
		}
		v := fn.Call(nil)[0]
		if v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if key, ok := e.identify(v); ok {
			e.known[key] = value.Value{Kind: value.Call, Text: name}
		}
	}
}

func (e *encoder) encode(v reflect.Value, depth int) value.Value {
	const deepest, mostWork = 12, 1 << 20
	if e.used += 8; depth > deepest || e.used > mostWork || v.IsZero() {
		return value.Value{}
	}
	if v.Kind() == reflect.Interface {
		held := e.encode(v.Elem(), depth)
		if held.Kind < value.Ref {
			if held.Type = e.spell(v.Elem().Type(), 0); held.Type == nil || v.NumMethod() > 0 && !e.isRegistered(v.Elem().Type()) {
				return value.Value{Kind: value.Unknown}
			}
		}
		return held
	}
	if key, ok := e.identify(v); ok && e.known[key].Kind != value.Zero {
		return e.known[key]
	}
	if made, ok := e.standard(v); ok {
		return made
	}
	switch v.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return value.Value{Kind: value.Unknown}
	case reflect.Pointer:
		target := e.encode(v.Elem(), depth+1)
		if target.Kind >= value.Ref {
			return target
		}
		return value.Value{Kind: value.Pointer, Items: []value.Value{target}}
	case reflect.Struct:
		return e.fields(v, depth)
	case reflect.String:
		return e.text(v.String())
	case reflect.Slice, reflect.Array, reflect.Map:
		return e.items(v, depth)
	}
	return number(v)
}

func (e *encoder) isRegistered(t reflect.Type) bool {
	return e.names[t] != "" || t.Kind() == reflect.Pointer && e.names[t.Elem()] != ""
}

func (e *encoder) text(s string) value.Value {
	e.used += len(s)
	return value.Value{Kind: value.Text, Text: strings.Clone(s)}
}

func number(v reflect.Value) value.Value {
	n := value.Value{Kind: value.Number, Bits: 1} // true, as it is not zero
	switch {
	case v.CanInt():
		n.Bits = uint64(v.Int())
	case v.CanUint():
		n.Bits = v.Uint()
	case v.CanFloat():
		n.Bits = math.Float64bits(v.Float())
	case v.CanComplex():
		n.Bits = math.Float64bits(real(v.Complex()))
	}
	return n
}

func (e *encoder) fields(v reflect.Value, depth int) value.Value {
	if e.hasPrivateState(v) {
		return value.Value{Kind: value.Unknown}
	}
	holder := reflect.New(v.Type()).Elem()
	holder.Set(v)
	encoded := value.Value{Kind: value.Struct}
	for i := range v.NumField() {
		if field := v.Type().Field(i); (field.IsExported() || e.open[v.Type()]) && !v.Field(i).IsZero() {
			item := e.encode(exposed(holder.Field(i)), depth+1)
			item.Field = field.Name
			encoded.Items = append(encoded.Items, item)
		}
	}
	return encoded
}

func (e *encoder) items(v reflect.Value, depth int) value.Value {
	if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
		return e.text(string(v.Bytes()))
	}
	encoded := value.Value{Kind: value.List}
	if v.Kind() != reflect.Map {
		for i := 0; i < v.Len() && e.used < 1<<20; i++ {
			encoded.Items = append(encoded.Items, e.encode(v.Index(i), depth+1))
		}
		return encoded
	}
	keys := v.MapKeys()
	sort.Slice(keys, func(i, j int) bool { return fmt.Sprint(keys[i]) < fmt.Sprint(keys[j]) })
	for _, key := range keys {
		if item := v.MapIndex(key); item.IsValid() {
			encoded.Items = append(encoded.Items, e.encode(key, depth+1), e.encode(item, depth+1))
		}
	}
	return encoded
}

// standard encodes some types of the standard library as calls that make them.
func (e *encoder) standard(v reflect.Value) (value.Value, bool) {
	made := func(name string, args ...value.Value) (value.Value, bool) {
		return value.Value{Kind: value.Call, Text: name, Items: args}, true
	}
	switch x := v.Interface().(type) {
	case time.Time:
		return made("time.Unix", number(reflect.ValueOf(x.Unix())), number(reflect.ValueOf(x.Nanosecond())))
	case *bytes.Buffer:
		return made("bytes.NewBufferString", e.text(x.String()))
	case *strings.Reader:
		return made("strings.NewReader", e.text(unread(x, x.Size(), x.Len())))
	case *bytes.Reader:
		return made("bytes.NewReader", e.text(unread(x, x.Size(), x.Len())))
	}
	if v.Type().String() == "*http.Request" {
		return made("web.Request", e.request(v.Elem()))
	}
	return value.Value{}, false
}

func unread(r io.ReaderAt, size int64, left int) string {
	data := make([]byte, left)
	n, _ := r.ReadAt(data, size-int64(left)) // it is in memory
	return string(data[:n])
}

// request returns a web.Request. It uses reflection, so that only code with requests links net/http.
func (e *encoder) request(r reflect.Value) value.Value {
	field := func(name string, v value.Value) value.Value {
		v.Field = name
		return v
	}
	header, path, body := value.Value{Kind: value.List}, "/", ""
	fields := r.FieldByName("Header").Convert(reflect.TypeFor[map[string][]string]()).Interface().(map[string][]string)
	for name, values := range fields {
		for _, text := range values {
			header.Items = append(header.Items, value.Value{Kind: value.Struct, Items: []value.Value{field("Name", e.text(name)), field("Value", e.text(text))}})
		}
	}
	sort.SliceStable(header.Items, func(i, j int) bool { return header.Items[i].Items[0].Text < header.Items[j].Items[0].Text })
	if url := r.FieldByName("URL"); !url.IsNil() {
		path = url.Interface().(interface{ RequestURI() string }).RequestURI()
	}
	if closer := r.FieldByName("Body").Elem(); closer.Kind() == reflect.Struct && closer.NumField() == 1 && closer.Field(0).CanInterface() {
		if reader := e.encode(closer.Field(0), 0); reader.Kind == value.Call && len(reader.Items) == 1 {
			body = reader.Items[0].Text
		}
	}
	return value.Value{Kind: value.Struct, Items: []value.Value{
		field("Method", e.text(r.FieldByName("Method").String())), field("Path", e.text(path)), field("Header", header), field("Body", e.text(body)),
	}}
}
