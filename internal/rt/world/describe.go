//go:build go1.22

package world

import (
	"errors"
	"fmt"
	"go/token"
	"io"
	"reflect"
	"sort"
	"strconv"
	"strings"
	"time"
)

// Describe returns what a caller can see of a value without calling the package's
// methods. That leaves out private fields, private types, addresses and capacities.
func Describe[T any](x T) string { return View{}.Describe(reflect.ValueOf(&x).Elem()) }

// A View says what Describe leaves out, or adds.
type View struct {
	NoErrorText, NilIsEmpty bool
	Open                    map[reflect.Type]bool // structs whose private fields show
	Hidden                  map[string]bool       // fields that do not, as "Type.Field"
}

// Describe is the function Describe with this view.
func (view View) Describe(v reflect.Value) string {
	d := describer{view: view, budget: 200000}
	d.value(v)
	return string(d.text)
}

type describer struct {
	view   View
	text   []byte
	budget int
	path   []uintptr
}

func (d *describer) add(texts ...string) {
	for _, text := range texts {
		d.text = append(d.text, text...)
	}
}

func (d *describer) value(v reflect.Value) {
	if kind := v.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map { // through which a value can share its parts
		if d.budget--; d.budget < 0 {
			return
		}
	}
	if d.special(v) {
		return
	}
	switch v.Kind() {
	case reflect.Interface:
		d.dynamic(v)
	case reflect.Pointer:
		for _, outer := range d.path {
			if outer == v.Pointer() && v.Type().Elem().Size() > 0 {
				d.add("cycle")
				return
			}
		}
		d.path = append(d.path, v.Pointer())
		d.add("&")
		d.value(v.Elem())
		d.path = d.path[:len(d.path)-1]
	case reflect.Struct:
		d.add(typeName(v.Type()), "{")
		d.fields(v, len(d.text))
		d.add("}")
	case reflect.Slice, reflect.Array, reflect.Map:
		d.items(v)
	case reflect.String:
		d.text = strconv.AppendQuote(d.text, v.String())
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr:
		d.add(v.Kind().String())
	case reflect.Bool:
		d.text = strconv.AppendBool(d.text, v.Bool())
	case reflect.Float32, reflect.Float64:
		d.text = strconv.AppendFloat(d.text, v.Float(), 'g', -1, v.Type().Bits())
	case reflect.Complex64, reflect.Complex128:
		d.add(fmt.Sprint(v.Complex()))
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		d.text = strconv.AppendInt(d.text, v.Int(), 10)
	default:
		d.text = strconv.AppendUint(d.text, v.Uint(), 10)
	}
}

// special describes nil, errors, and the standard types that keep their value in private fields.
func (d *describer) special(v reflect.Value) bool {
	kind := v.Kind()
	if kind == reflect.Invalid || (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Func || kind == reflect.Chan) && v.IsNil() {
		d.add("nil")
		return true
	}
	if kind == reflect.Struct && v.CanAddr() && isStandard(v.Type()) {
		v = v.Addr()
	}
	if kind == reflect.Interface || v.NumMethod() == 0 || !v.CanInterface() {
		return false
	}
	switch x := v.Interface().(type) {
	case interface{ Transcript() string }:
		d.add(x.Transcript())
	case error:
		d.error(x)
	case time.Time:
		d.add(x.Format(time.RFC3339Nano + " MST"))
	case *time.Time:
		d.add(x.Format(time.RFC3339Nano + " MST"))
	case reflect.Value:
		d.value(x)
	case interface{ Done() <-chan struct{} }:
		d.add("context")
	case fmt.Stringer:
		if !isStandard(v.Type()) || kind != reflect.Struct && kind != reflect.Pointer {
			return false
		}
		d.text = strconv.AppendQuote(d.text, fmt.Sprint(x))
	default:
		return false
	}
	return true
}

func (d *describer) error(err error) {
	d.add("error")
	if text := fmt.Sprint(err); !d.view.NoErrorText {
		d.add("(", strconv.Quote(text), ")")
	} else if strings.Contains(text, "(PANIC=Error method: ") {
		d.add("(its Error method panics)")
	}
	for depth := 0; err != nil && depth < 8; err, depth = errors.Unwrap(err), depth+1 {
		v := reflect.Indirect(reflect.ValueOf(err))
		if !v.IsValid() {
			return
		}
		if !token.IsExported(v.Type().Name()) {
			continue
		}
		d.add(" as ", v.Type().String())
		for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
			if field := v.Type().Field(i); field.IsExported() && !(d.view.NoErrorText && strings.Contains(" Msg Message Text Reason Detail Description ", " "+field.Name+" ")) {
				d.add(" ", field.Name, ":")
				d.value(v.Field(i))
			}
		}
	}
}

// dynamic describes what an interface holds. Behind methods, a private or a standard type may give way to another.
func (d *describer) dynamic(v reflect.Value) {
	held := v.Elem()
	t := held.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case v.Type().Implements(reflect.TypeFor[io.Reader]()) && !v.Type().Implements(reflect.TypeFor[io.Writer]()):
		d.add("a reader")
	case d.special(held):
	case isStandard(t) && (v.NumMethod() > 0 || held.Kind() == reflect.Pointer && held.NumMethod() > 0), held.NumMethod() > 0 && t.Kind() >= reflect.Array && t.Name() != "" && !token.IsExported(t.Name()) && !d.view.Open[t]:
		d.add("set")
	case t.Kind() <= reflect.Complex128 && t != reflect.TypeFor[int]() || t.Kind() == reflect.String && t.PkgPath() != "":
		d.add(typeName(t), "(")
		d.value(held)
		d.add(")")
	default:
		d.value(held)
	}
}

func (d *describer) fields(v reflect.Value, start int) {
	t := v.Type()
	isRequest := t.Name() == "Request" && t.PkgPath() == "net/http" // whose other fields are caches
	for i := range t.NumField() {
		field := t.Field(i)
		switch {
		case isRequest && !strings.Contains("Method URL Header Host RemoteAddr", field.Name):
		case len(d.view.Hidden) > 0 && d.view.Hidden[strings.Split(t.Name(), "[")[0]+"."+field.Name]:
		case field.IsExported() || d.view.Open[t]:
			if len(d.text) > start {
				d.add(", ")
			}
			d.add(field.Name, ":")
			d.value(v.Field(i))
		case field.Anonymous && field.Type.Kind() == reflect.Struct:
			d.fields(v.Field(i), start)
		}
	}
}

func (d *describer) items(v reflect.Value) {
	d.add(typeName(v.Type()))
	switch {
	case v.Kind() != reflect.Array && v.IsNil() && !d.view.NilIsEmpty:
		d.add("(nil)")
		return
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		d.add("(", strconv.Quote(string(v.Bytes())), ")")
		return
	}
	d.add("{")
	if v.Kind() == reflect.Map {
		d.entries(v)
	}
	for i := 0; v.Kind() != reflect.Map && i < v.Len() && d.budget > 0; i++ {
		if i > 0 {
			d.add(", ")
		}
		d.value(v.Index(i))
	}
	if d.budget <= 0 {
		d.add("... ", strconv.Itoa(v.Len()), " in all")
	}
	d.add("}")
}

// entries gives each the same share of the budget, so that their order does not matter.
func (d *describer) entries(v reflect.Value) {
	var entries []string
	share := d.budget / max(v.Len(), 1)
	for entry := v.MapRange(); entry.Next(); {
		one := describer{view: d.view, budget: share, path: d.path}
		one.value(entry.Key())
		one.add(":")
		one.value(entry.Value())
		entries, d.budget = append(entries, string(one.text)), d.budget-(share-one.budget)
	}
	sort.Strings(entries)
	d.add(strings.Join(entries, ", "))
}

// typeName is empty for a type that other packages cannot name.
func typeName(t reflect.Type) string {
	for inner := t; ; inner = inner.Elem() {
		switch kind := inner.Kind(); {
		case inner.PkgPath() != "" && !token.IsExported(inner.Name()), inner.Name() == "" && kind == reflect.Struct:
			return ""
		case inner.Name() != "" || kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Array && kind != reflect.Map:
			return strings.ReplaceAll(t.String(), "[]uint8", "[]byte")
		}
	}
}

func isStandard(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	first, _, _ := strings.Cut(t.PkgPath(), "/")
	return first != "" && !strings.Contains(first, ".") && strings.Contains(" bufio bytes compress container context crypto encoding hash io log math net os reflect regexp strings sync text time ", " "+first+" ")
}
