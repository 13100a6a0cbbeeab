//go:build go1.22

package capture

// This file keeps the table of objects, which is how values share memory and form cycles.

import (
	"cmp"
	"hash/maphash"
	"reflect"
	"slices"
	"unsafe"

	"github.com/hotline/hotline/internal/rt/value"
)

type object struct {
	Object
	v      reflect.Value // a pointer, a slice, a map or a string
	parent *object
	// work is what it took to read, and then also what it took to read those below it.
	work, bytes                  int
	isRead, isInside, hasChanged bool
}

// A largeObject holds on to one, so that no other gets its address.
type largeObject struct {
	v         reflect.Value
	isLasting bool
}

func pointerOf(v reflect.Value) unsafe.Pointer {
	switch v.Kind() {
	case reflect.String:
		return unsafe.Pointer(unsafe.StringData(v.String()))
	case reflect.Func: // whose own address is that of its code, and not of the closure
		return *(*unsafe.Pointer)(addressable(v).Addr().UnsafePointer())
	}
	return v.UnsafePointer()
}

// idOf is the same for the same memory under the same type.
func idOf(v reflect.Value) int {
	id := scatter(scatter(uint64(uintptr(pointerOf(v)))) ^ uint64(reflect.ValueOf(v.Type()).Pointer()))
	switch v.Kind() {
	case reflect.Slice:
		id = scatter(id ^ uint64(v.Cap()))
		fallthrough
	case reflect.String:
		id = scatter(id ^ uint64(v.Len()))
	}
	return int(id)
}

// refer returns a Ref to an object, which drain will read.
func (w *walk) refer(v reflect.Value) value.Value {
	id := idOf(v)
	if w.byID[id] == nil {
		o := &object{Object: Object{ID: id}, v: reflect.ValueOf(v.Interface()), parent: w.reading}
		w.byID[id], w.objects = o, append(w.objects, o)
		if large := w.large[id]; w.isFull || large == nil || !large.isLasting {
			w.pending = append(w.pending, o)
		}
	}
	return value.Value{Kind: value.Ref, Step: id}
}

// drain does not recur, as a long list would overflow the program's stack.
func (w *walk) drain() {
	const bytesForValue = 32 // that take as long to read
	for len(w.pending) > 0 {
		o, values, textBytes := w.pending[len(w.pending)-1], w.values, w.textBytes
		w.pending, w.reading = w.pending[:len(w.pending)-1], o
		switch v := o.v; v.Kind() {
		case reflect.Pointer:
			w.lock(v.Elem())
			o.Value = value.Value{Kind: value.Pointer, Items: []value.Value{w.encode(v.Elem())}}
		case reflect.String:
			o.Value = w.text(v.String())
		case reflect.Slice:
			o.Value = w.elements(v, place{})
		case reflect.Map:
			o.Value = value.Value{Kind: value.List, Of: reflect.Map, Items: w.entries(func(yield func(key, item reflect.Value)) {
				for entries := v.MapRange(); entries.Next(); {
					yield(entries.Key(), entries.Value())
				}
			})}
		}
		values, textBytes = w.values-values, w.textBytes-textBytes
		o.isRead, o.work, o.bytes = true, values+textBytes/bytesForValue, bytesEach*values+textBytes
	}
	w.reading = nil
}

// add makes an object of something that stands in for the program's own.
func (w *walk) add(content value.Value) *object {
	o := &object{Object: Object{int(scatter(standIns.Add(1))), content}, parent: w.reading, isRead: true}
	w.objects = append(w.objects, o)
	return o
}

func (o *object) bounds() (start, end uintptr) {
	switch o.v.Kind() {
	case reflect.Pointer:
		return o.v.Pointer(), o.v.Pointer() + o.v.Type().Elem().Size()
	case reflect.Slice:
		return o.v.Pointer(), o.v.Pointer() + uintptr(o.v.Len())*o.v.Type().Elem().Size()
	}
	return 0, 0
}

// pointInside turns each pointer to a field or an element of another object into a path from that.
func (w *walk) pointInside(roots ...[]value.Value) {
	type span struct {
		*object
		start, end uintptr
	}
	var spans []span
	for _, o := range w.objects {
		if start, end := o.bounds(); start < end {
			spans = append(spans, span{o, start, end})
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end), cmp.Compare(b.v.Kind(), a.v.Kind()))
	})
	inside, outer := map[int]value.Value{}, span{}
	for _, s := range spans {
		if s.end > outer.end {
			outer = s
		} else if path, ok := w.pathTo(outer.v, s.start-outer.start, s.v.Type()); ok && w.large[s.ID] == nil {
			s.isInside, inside[s.ID] = true, value.Value{Step: outer.ID, Items: path}
		}
	}
	if len(inside) == 0 {
		return
	}
	redirect := func(v *value.Value) {
		if to, ok := inside[v.Step]; ok && v.Kind == value.Ref {
			v.Step, v.Items = to.Step, to.Items
		}
	}
	for _, o := range w.objects {
		o.Walk(redirect)
	}
	for _, values := range roots {
		for i := range values {
			values[i].Walk(redirect)
		}
	}
}

// pathTo returns the fields and indexes that lead to what a pointer of some type points to, at an offset into an object.
func (w *walk) pathTo(outer reflect.Value, offset uintptr, pointer reflect.Type) (path []value.Value, ok bool) {
	t := outer.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for pointer.Kind() == reflect.Pointer {
		switch {
		case len(path) > 0 && t == pointer.Elem() && offset == 0:
			return path, true
		case t.Kind() == reflect.Array || t.Kind() == reflect.Slice && len(path) == 0 && outer.Kind() == reflect.Slice:
			t = t.Elem()
			path, offset = append(path, value.Value{Kind: value.Number, Of: reflect.Int, Bits: uint64(offset / t.Size())}), offset%t.Size()
		case t.Kind() == reflect.Struct:
			l := w.layoutOf(t)
			i := slices.IndexFunc(l.fields, func(f reflect.StructField) bool { return offset < f.Offset+f.Type.Size() })
			if i < 0 || offset < l.fields[i].Offset || !w.reads(l, i) {
				return nil, false
			}
			path, offset, t = append(path, value.Value{Kind: value.Text, Of: reflect.String, Text: l.fields[i].Name}), offset-l.fields[i].Offset, l.fields[i].Type
		default:
			return nil, false
		}
	}
	return nil, false
}

var seed = maphash.MakeSeed()

func digestOf(v *value.Value) uint64 {
	digest := scatter(uint64(v.Kind)<<56 ^ uint64(v.Spare) ^ scatter(v.Bits^uint64(v.Step)))
	digest = scatter(digest^maphash.String(seed, v.Text)) ^ maphash.String(seed, v.Field)
	for t := v.Type; t != nil; t = t.Elem {
		digest = scatter(digest ^ maphash.String(seed, t.Name) ^ uint64(t.Kind))
	}
	for i := range v.Items {
		digest = scatter(digest ^ digestOf(&v.Items[i]))
	}
	return digest
}

// changedObjects returns those that hotline does not have as they are now.
func (w *walk) changedObjects() (changed []Object) {
	for _, o := range w.objects {
		if !o.isRead || o.isInside {
			continue
		}
		if digest := digestOf(&o.Value); w.sent[o.ID] != digest {
			w.sent[o.ID], o.hasChanged, changed = digest, true, append(changed, o.Object)
			w.sentBytes += o.bytes
		}
	}
	return changed
}

// newLasting returns the large objects that turn out to outlive calls: those that have not changed, and maps, which are usually stores or caches.
func (w *walk) newLasting() (ids []int) {
	const large = 4000 // values
	for i := len(w.objects) - 1; i >= 0; i-- {
		o := w.objects[i]
		known := w.large[o.ID]
		switch {
		case known != nil && known.isLasting:
			continue
		case o.work < large || o.isInside || !o.v.IsValid():
		case known == nil:
			w.large[o.ID] = &largeObject{v: o.v}
			continue
		case !o.hasChanged || o.v.Kind() == reflect.Map:
			known.isLasting, ids = true, append(ids, o.ID)
			continue
		}
		if o.parent != nil {
			o.parent.work, o.parent.hasChanged = o.parent.work+o.work, o.parent.hasChanged || o.hasChanged
		}
	}
	return ids
}
