//go:build go1.22

package driver

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An observer takes values apart into leaves, and groups those by path.
type observer struct {
	*machine
	paths  []string
	leaves map[string][]Leaf
	open   map[uintptr]bool // the pointers that are being followed
	budget int
}

func (m *machine) newObserver() *observer {
	const mostLeaves = 200_000
	return &observer{machine: m, leaves: map[string][]Leaf{}, open: map[uintptr]bool{}, budget: mostLeaves}
}

func (m *machine) observe(step int, names []string) {
	for _, name := range names {
		v, o := m.values[name], m.newObserver()
		switch {
		case m.faulty && v.Type() == errorType:
			o.leaf(name, name+" == nil", strconv.FormatBool(v.IsNil()))
		case m.faulty:
		case m.logs[name] != nil:
			o.leaf("calls of "+name, name+"Calls", fmt.Sprintf("%#v", *m.logs[name]))
		default:
			if fault := recovered(func() { o.walk(v, name, name) }); fault != "" {
				o.leaf(name, name, fault)
			}
		}
		for _, path := range o.paths {
			m.record(step, path, o.leaves[path], v)
		}
	}
}

// observeSharing notes whether two results are the same map or array, so that
// a caller who changes one changes the other.
func (m *machine) observeSharing(step int) {
	for i, a := range m.results {
		for _, b := range m.results[:i] {
			va, vb := m.values[a], m.values[b]
			if va.Type() == vb.Type() && (va.Kind() == reflect.Map || va.Kind() == reflect.Slice) && !m.faulty {
				shared := va.Len() > 0 && vb.Len() > 0 && va.Pointer() == vb.Pointer()
				m.note(step, "whether "+b+" and "+a+" share memory", fmt.Sprintf(`fmt.Sprintf("%%p", %s) == fmt.Sprintf("%%p", %s)`, b, a), strconv.FormatBool(shared))
			}
		}
	}
}

func (m *machine) note(step int, path, expression, value string) {
	m.record(step, path, []Leaf{{expression, value}}, reflect.Value{})
}

func (m *machine) record(step int, path string, leaves []Leaf, whole reflect.Value) {
	var text []byte
	for _, leaf := range leaves {
		text = append(append(text, leaf.Value...), '\n')
	}
	masked := maskNumbers(text)
	o := Observation{Step: step, Path: path, Digests: [Blurs]uint64{digest(text), digestAnyOrder(text), digest(masked), digestAnyOrder(masked)}}
	if m.batch.Detailed {
		if o.Leaves = leaves; whole.Kind() == reflect.Slice || whole.Kind() == reflect.Map {
			o.Whole = fmt.Sprintf("%#v", whole)
		}
	}
	m.outcome.Observations = append(m.outcome.Observations, o)
}

func digest(text []byte) uint64 {
	hash := fnv.New64a()
	hash.Write(text)
	return hash.Sum64()
}

func digestAnyOrder(text []byte) (sum uint64) {
	for _, b := range text {
		x := (uint64(b) + 1) * 0x9e3779b97f4a7c15
		sum += (x ^ x>>29) * 0xbf58476d1ce4e5b9
	}
	return sum
}

// maskNumbers drops each word that holds a digit, and each long run of hex
// letters, which an identifier may be by chance.
func maskNumbers(text []byte) []byte {
	masked := make([]byte, 0, len(text))
	for len(text) > 0 {
		n := bytes.IndexFunc(text, func(r rune) bool { return !(r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' || r == '.') })
		if n < 0 {
			n = len(text)
		}
		word := text[:max(n, 1)]
		if text = text[len(word):]; !bytes.ContainsAny(word, "0123456789") && (len(word) < 4 || len(bytes.Trim(word, "abcdefABCDEF")) > 0) {
			masked = append(masked, word...)
		}
	}
	return masked
}

// describe returns all of a value's leaves as one text.
func (m *machine) describe(v reflect.Value) string {
	o := m.newObserver()
	o.walk(addressable(v), "", "")
	var values []string
	for _, path := range o.paths {
		for _, leaf := range o.leaves[path] {
			values = append(values, leaf.Value)
		}
	}
	return strings.Join(values, " ")
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func (o *observer) leaf(path, expression, value string) {
	if o.leaves[path] == nil {
		o.paths = append(o.paths, path)
	}
	o.leaves[path] = append(o.leaves[path], Leaf{expression, value})
}

// Optional marks a path through a private type behind an interface. Another
// version may use another type there, and then has no such path.
const Optional = "?"

// walk observes an addressable value. Each leaf comes after those that make
// its expression safe to evaluate.
func (o *observer) walk(v reflect.Value, path, expr string) {
	if o.budget--; o.budget < 0 || isMachinery(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map, reflect.Func, reflect.Chan:
		if o.leaf(path, expr+" == nil", strconv.FormatBool(v.IsNil())); v.IsNil() {
			return
		}
	}
	if o.special(v, path, expr) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !o.open[v.Pointer()] {
			if o.open[v.Pointer()] = true; v.Elem().Kind() != reflect.Struct {
				expr = "(*" + expr + ")"
			}
			o.walk(v.Elem(), path, expr)
			delete(o.open, v.Pointer())
		}
	case reflect.Interface:
		inner := v.Elem().Type()
		if v.NumMethod() > 0 && isPrivate(inner) {
			path += Optional + inner.String()
		} else {
			o.leaf(path, `fmt.Sprintf("%T", `+expr+")", strconv.Quote(inner.String()))
		}
		o.walk(addressable(v.Elem()), path, expr+".("+inner.String()+")")
	case reflect.Struct:
		typeName, _, _ := strings.Cut(v.Type().Name(), "[")
		for i := range v.NumField() {
			if name := v.Type().Field(i).Name; name != "_" && !o.batch.Hidden[v.Type().PkgPath()+"."+typeName+"."+name] {
				o.walk(exposed(v.Field(i)), deeper(path, name), expr+"."+name)
			}
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
			o.leaf(path, "string("+expr+")", strconv.Quote(string(v.Bytes())))
			return
		}
		o.leaf(path, "len("+expr+")", strconv.Itoa(v.Len()))
		for i := range v.Len() {
			o.walk(v.Index(i), path, expr+"["+strconv.Itoa(i)+"]")
		}
	case reflect.Map:
		o.walkMap(v, path, expr)
	case reflect.String:
		o.leaf(path, expr, strconv.Quote(v.String()))
	case reflect.Chan:
		o.drain(v, path, expr)
	case reflect.Func, reflect.UnsafePointer, reflect.Uintptr:
	default:
		o.leaf(path, expr, fmt.Sprintf("%#v", v))
	}
}

// deeper adds a field to a path, unless a recursive type has been there before.
func deeper(path, field string) string {
	if i := strings.Index(path+".", "."+field+"."); i >= 0 {
		return path[:i+1+len(field)]
	}
	return path + "." + field
}

func (o *observer) walkMap(v reflect.Value, path, expr string) {
	type entry struct {
		key, order string
		value      reflect.Value
	}
	var entries []entry
	for iter := v.MapRange(); iter.Next(); {
		order := o.describe(iter.Key())
		entries = append(entries, entry{fmt.Sprintf("%#v", iter.Key()), order, addressable(iter.Value())})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.order, b.order) })
	o.leaf(path, "len("+expr+")", strconv.Itoa(len(entries)))
	for _, e := range entries {
		o.leaf(path, "func() bool { _, ok := "+expr+"["+e.key+"]; return ok }()", "true // "+e.order)
		o.walk(e.value, path, expr+"["+e.key+"]")
	}
}

// drain observes what a result sends until it is closed or falls silent.
func (o *observer) drain(v reflect.Value, path, expr string) {
	const most, silence = 1000, 20 * time.Millisecond
	if !slices.Contains(o.results, expr) || v.Type().ChanDir()&reflect.RecvDir == 0 {
		return
	}
	for range most {
		_, item, ok := reflect.Select([]reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: v}, {Dir: reflect.SelectRecv, Chan: reflect.ValueOf(time.After(silence))}})
		if !ok || item.Type() != v.Type().Elem() {
			return
		}
		o.walk(addressable(item), path, "(<-"+expr+")")
	}
}

// specials observe the values of packages that not every program imports.
var specials []func(o *observer, value any, path, expr string) bool

// special observes a value by what it means, where its fields would mislead.
func (o *observer) special(v reflect.Value, path, expr string) bool {
	if v.Kind() != reflect.Struct && v.Kind() != reflect.Interface {
		return false
	}
	if v.Kind() == reflect.Struct {
		v = v.Addr()
	}
	switch value := v.Interface().(type) {
	case *source:
	case *sink:
		value.mu.Lock()
		defer value.mu.Unlock()
		o.leaf(path, expr+".String()", strconv.Quote(string(value.written)))
	case *time.Time:
		o.leaf(path, expr+".Format(time.RFC3339Nano)", strconv.Quote(value.Format(time.RFC3339Nano)))
	case *bytes.Buffer, *strings.Builder, *regexp.Regexp, *big.Int, *big.Rat, *big.Float, reflect.Type:
		o.leaf(path, expr+".String()", strconv.Quote(fmt.Sprint(value)))
	default:
		return slices.ContainsFunc(specials, func(f func(*observer, any, string, string) bool) bool { return f(o, value, path, expr) }) ||
			v.Kind() == reflect.Interface && o.behindInterface(v, path, expr)
	}
	return true
}

func (o *observer) behindInterface(v reflect.Value, path, expr string) bool {
	if v.NumMethod() == 0 && !isPrivate(v.Elem().Type()) {
		return false
	}
	switch value := v.Interface().(type) {
	case error:
		for ; value != nil; value, expr = errors.Unwrap(value), "errors.Unwrap("+expr+")" {
			o.leaf(path, expr+".Error()", strconv.Quote(value.Error()))
			if t := reflect.TypeOf(value); !isPrivate(t) { // callers can ask for it
				o.leaf(path, `fmt.Sprintf("%T", `+expr+")", strconv.Quote(t.String()))
			}
			o.leaf(path, "errors.Unwrap("+expr+") == nil", strconv.FormatBool(errors.Unwrap(value) == nil))
		}
	case io.Reader:
		if slices.Contains(o.results, expr) {
			content, _ := io.ReadAll(io.LimitReader(value, 1<<20))
			o.leaf(path, "func() string { b, _ := io.ReadAll("+expr+"); return string(b) }()", strconv.Quote(string(content)))
		}
	default:
		return false
	}
	return true
}

func named(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	return t
}

func isPrivate(t reflect.Type) bool {
	name := named(t).Name()
	return named(t).PkgPath() != "" && name[0] >= 'a' && name[0] <= 'z'
}

// isMachinery reports whether a type's contents are a library's own business.
func isMachinery(t reflect.Type) bool {
	path := named(t).PkgPath()
	switch top, _, _ := strings.Cut(path, "/"); top {
	case "bufio", "compress", "context", "crypto", "hash", "internal", "log", "os", "runtime", "testing":
		return named(t).Kind() == reflect.Struct || top == "context"
	}
	return path == "sync" || path == "text/template" || path == "html/template" || strings.HasPrefix(path, "math/rand") ||
		slices.Contains([]string{"strings.Reader", "bytes.Reader", "strings.Replacer", "time.Timer", "time.Ticker", "reflect.Value", "http.ServeMux", "json.Encoder", "json.Decoder"}, named(t).String())
}
