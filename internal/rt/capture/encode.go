//go:build go1.22

package capture

// This file describes plain data.

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/hotline/hotline/internal/rt/value"
)

// A walk reads the arguments of one call.
type walk struct {
	*function
	isFull bool
	// isDigest means that it only looks for a change, and sends nothing.
	isDigest bool
	objects  []*object // each after the one that led to it
	byID     map[int]*object
	pending  []*object
	reading  *object
	types    map[reflect.Type]bool // the structs that it has met
	held     map[unsafe.Pointer]func()
	streams  []stream

	values, textBytes, sentBytes int
}

func (f *function) newWalk(isFull bool) *walk {
	return &walk{function: f, isFull: isFull, byID: map[int]*object{}, types: map[reflect.Type]bool{}, held: map[unsafe.Pointer]func(){}}
}

// A place says what is special about where a value stands.
type place struct {
	isKey       bool // all its fields count, or two keys could become one
	isWrappable bool // only this goroutine uses the reader there, and only to read
}

// bytesEach is about what a value takes in a benchmark's data.
const bytesEach = 12

func (w *walk) spend(values, textBytes int) {
	const slack = 2
	w.values, w.textBytes = w.values+values, w.textBytes+textBytes
	if bytesEach*w.values+w.textBytes > slack*w.Size {
		panic(failure(tooLarge))
	}
}

func (w *walk) encode(v reflect.Value) value.Value { return w.encodeAt(v, place{}) }

// encodeAt never looks at a whole struct, as other goroutines may be writing some of its fields.
func (w *walk) encodeAt(v reflect.Value, at place) value.Value {
	const longString = 256
	w.spend(1, 0)
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer, reflect.Map, reflect.Slice, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		if v.IsNil() {
			return value.Value{}
		}
	}
	if v.Kind() == reflect.Interface {
		return w.dynamic(v, at)
	}
	if made, ok := w.special(v); ok {
		return made
	}
	switch v.Kind() {
	case reflect.Struct:
		return w.fields(addressable(v), at)
	case reflect.Array:
		return w.elements(addressable(v), at)
	case reflect.String:
		if v.Len() < longString {
			return w.text(v.String())
		}
	case reflect.Slice:
		if v.Cap() == 0 {
			return w.elements(v, at)
		}
	case reflect.Pointer, reflect.Map:
	default:
		return number(v)
	}
	return w.refer(v)
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	holder := reflect.New(v.Type()).Elem()
	holder.Set(v)
	return holder
}

// exposed lets a private field of an addressable struct be read and set.
func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

func (w *walk) text(s string) value.Value {
	if w.spend(0, len(s)); s == "" {
		return value.Value{}
	}
	return value.Value{Kind: value.Text, Of: reflect.String, Text: strings.Clone(s)}
}

func number(v reflect.Value) value.Value {
	n := value.Value{Kind: value.Number, Of: v.Kind()}
	switch size := v.Type().Size(); {
	case v.Kind() == reflect.Bool:
		if v.Bool() {
			n.Bits = 1
		}
	case v.CanFloat():
		n.Bits = math.Float64bits(v.Float())
	case v.CanComplex():
		return value.Value{Kind: value.List, Of: v.Kind(), Items: []value.Value{number(reflect.ValueOf(real(v.Complex()))), number(reflect.ValueOf(imag(v.Complex())))}}
	// Others may be using package atomic on it.
	case v.CanAddr() && size == 8 && v.UnsafeAddr()%8 == 0:
		n.Bits = atomic.LoadUint64((*uint64)(v.Addr().UnsafePointer()))
	case v.CanAddr() && size == 4 && v.CanInt():
		n.Bits = uint64(atomic.LoadInt32((*int32)(v.Addr().UnsafePointer())))
	case v.CanAddr() && size == 4:
		n.Bits = uint64(atomic.LoadUint32((*uint32)(v.Addr().UnsafePointer())))
	case v.CanInt():
		n.Bits = uint64(v.Int())
	default:
		n.Bits = v.Uint()
	}
	if n.Bits == 0 {
		return value.Value{}
	}
	return n
}

// A layout is what reflection says of a struct type, which is slow to ask.
type layout struct {
	name   string
	fields []reflect.StructField
	keys   []string // by which a plan knows the fields
}

func (w *walk) layoutOf(t reflect.Type) *layout {
	if w.layouts[t] == nil {
		l := &layout{name: w.nameOf(t)}
		for i := range t.NumField() {
			l.fields, l.keys = append(l.fields, t.Field(i)), append(l.keys, l.name+"."+t.Field(i).Name)
		}
		w.layouts[t] = l
	}
	return w.layouts[t]
}

func (w *walk) reads(l *layout, i int) bool {
	key := l.keys[i]
	return l.fields[i].Name != "_" && !w.isUnread[key] && !(w.lacksOptional && w.isOptional[key]) && !neverRead[key]
}

func (w *walk) fields(v reflect.Value, at place) value.Value {
	l, encoded := w.layoutOf(v.Type()), value.Value{Kind: value.Struct}
	w.types[v.Type()] = true
	w.lockFields(v)
	for i, field := range l.fields {
		if !w.reads(l, i) && (!at.isKey || field.Name == "_") {
			continue
		}
		item, ok := w.specialField(l.keys[i], v)
		if !ok {
			item = w.encodeAt(exposed(v.Field(i)), place{isKey: at.isKey, isWrappable: wrappable[l.keys[i]]})
		}
		if item.Field = field.Name; !isZero(item) {
			encoded.Items = append(encoded.Items, item)
		}
	}
	return encoded
}

func isZero(v value.Value) bool {
	return v.Type == nil && (v.Kind == value.Zero || len(v.Items)+len(v.Text) == 0 && (v.Kind == value.Struct || v.Of == reflect.Array))
}

// elements describes those of a slice or an addressable array.
func (w *walk) elements(v reflect.Value, at place) value.Value {
	encoded := value.Value{Kind: value.List, Of: v.Kind(), Spare: spareOf(v)}
	if v.Type().Elem().Kind() == reflect.Uint8 {
		w.spend(0, v.Len())
		if encoded.Kind, encoded.Text = value.Text, string(v.Bytes()); v.Kind() == reflect.Array {
			encoded.Text = strings.TrimRight(encoded.Text, "\x00")
		}
		return encoded
	}
	w.spend(v.Len(), 0) // so that a huge one fails before its room is made
	w.values -= v.Len()
	encoded.Items = make([]value.Value, v.Len())
	for i := range encoded.Items {
		encoded.Items[i] = w.encodeAt(v.Index(i), place{isKey: at.isKey})
	}
	for n := len(encoded.Items); v.Kind() == reflect.Array && n > 0 && isZero(encoded.Items[n-1]); n-- {
		encoded.Items = encoded.Items[:n-1]
	}
	return encoded
}

// spareOf keeps the room in a buffer, but not the rest of a large input that a slice is cut from.
func spareOf(v reflect.Value) int {
	const ofBuffer, ofEmptyBuffer = 64 << 10, 4 << 20
	spare, size := v.Cap()-v.Len(), max(1, int(v.Type().Elem().Size()))
	if spare*size <= ofBuffer || v.Len() == 0 {
		return min(spare, ofEmptyBuffer/size)
	}
	return min(spare, v.Len())
}

// entries describes keys and values in an order that does not change from one walk to the next.
func (w *walk) entries(each func(yield func(key, item reflect.Value))) []value.Value {
	var pairs [][2]value.Value
	each(func(key, item reflect.Value) {
		pairs = append(pairs, [2]value.Value{w.encodeAt(key, place{isKey: true}), w.encode(item)})
	})
	order := make([]*[2]value.Value, len(pairs))
	for i := range pairs {
		order[i] = &pairs[i]
	}
	slices.SortFunc(order, func(a, b *[2]value.Value) int {
		if c := cmp.Or(strings.Compare(a[0].Text, b[0].Text), cmp.Compare(a[0].Bits, b[0].Bits)); c != 0 {
			return c
		}
		return cmp.Compare(digestOf(&a[0]), digestOf(&b[0]))
	})
	items := make([]value.Value, 0, 2*len(pairs))
	for _, pair := range order {
		items = append(items, pair[0], pair[1])
	}
	return items
}

// newShapes returns those of the structs that hotline has not heard of. The standard library's may change with Go.
func (w *walk) newShapes() (shapes []Shape) {
	for t := range w.types {
		if w.shaped[t] || t.Name() == "" || w.isStandard(t.PkgPath()) {
			continue
		}
		var fields []string
		for _, field := range w.layoutOf(t).fields {
			fields = append(fields, field.Name+" "+field.Type.String())
		}
		w.shaped[t], shapes = true, append(shapes, Shape{t.String(), strings.Join(fields, "; ")})
	}
	return shapes
}
