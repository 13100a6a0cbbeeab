package recorded

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hotline/hotline/internal/rt/capture"
	"github.com/hotline/hotline/internal/rt/value"
)

// Format is the version of a file.
const Format = 1

// A Header is the start of a file.
type Header struct {
	Format int `json:"format"`
	// Function is as source.FunctionName gives it, and Params are its parameters.
	Function string   `json:"function"`
	Params   []string `json:"params"`
	Count    int      `json:"count"`
	Prints   bool     `json:"prints,omitempty"`
	// Unread names the fields that are left zero, as the function did not use them.
	Unread       []string `json:"unread,omitempty"`
	Lasting      int      `json:"lasting,omitempty"`
	RestoreEvery int      `json:"restoreEvery,omitempty"`
	// Structs has the fields of each struct type, by its package's name and its own. Encode writes it by itself.
	Structs map[string][]string `json:"types,omitempty"`
}

// Options say how to write a recording.
type Options struct {
	Header // Encode sets its Format, Params, Count and Lasting
	// Package is the import path of the function, which names in the file leave out.
	Package string
	// IsChanged marks the objects that calls change. Each call gets its own copy of those, unless they last.
	IsChanged map[int]bool
	// ListsAll puts every object into the table, and not only those that are shared.
	ListsAll bool
}

// A File is a recording as JSON.
type File struct {
	Text []byte
	// Listed gives the recording's object for each in the file's table.
	Listed []int
	// Types are those that interfaces hold. Each of these maps is by the names in the file.
	Types            map[string]*value.Type
	Funcs, Variables map[string]string
	// Memory is about how many bytes it takes when loaded, beyond the text.
	Memory int
}

// A copyOf is an object as the file has it: for one call, or for all if that is 0.
type copyOf struct{ object, call int }

type encoder struct {
	*Recording
	Options
	File
	lasts, isPrivate map[int]bool
	uses             map[copyOf]int // more than one puts it into the table
	order            []copyOf
	numbers          map[copyOf]int
}

// Encode writes the same text for the same calls.
func (r *Recording) Encode(o Options) File {
	e := &encoder{
		Recording: r, Options: o, File: File{Types: map[string]*value.Type{}, Funcs: map[string]string{}, Variables: map[string]string{}},
		lasts: map[int]bool{}, uses: map[copyOf]int{}, numbers: map[copyOf]int{},
	}
	e.findPrivate()
	e.countUses()
	var table []copyOf
	for _, lasts := range []bool{true, false} {
		e.Lasting = len(table)
		for _, c := range e.order {
			if e.uses[c] > 1 && e.lasts[c.object] == lasts {
				e.numbers[c], table, e.Listed = len(table), append(table, c), append(e.Listed, c.object)
			}
		}
	}
	e.Format, e.Header.Params, e.Count = Format, r.Params, len(r.Calls)
	header, _ := json.Marshal(e.Header) // it is plain data
	e.Text = header[:len(header)-1]
	names := slices.Sorted(maps.Keys(r.Shapes))
	e.section(`"types":{`, "}", len(names), func(i int) {
		shapes, _ := json.Marshal(r.Shapes[names[i]])
		e.text(names[i])
		e.printf(":%s", shapes)
	})
	e.section(`"variables":{`, "}", len(r.Variables), func(i int) {
		name := r.Variables[i].Field
		e.File.Variables[e.short(name)] = name
		e.member(e.short(name), &r.Variables[i], 0)
	})
	e.section(`"objects":[`, "]", len(table), func(i int) { e.content(&r.Objects[table[i].object], table[i].call) })
	e.section(`"calls":[`, "]", len(r.Calls), func(i int) {
		e.list("{", "}", len(r.Params), func(arg int) { e.member(r.Params[arg], &r.Calls[i].Args[arg], i+1) })
	})
	e.printf("}\n")
	return e.File
}

// findPrivate marks the objects that change, and those that lead to them.
func (e *encoder) findPrivate() {
	var args []value.Value
	for _, call := range e.Calls {
		args = append(args, call.Args...)
	}
	lasting, parents, queue := slices.Clone(e.Recording.Variables), map[int][]int{}, []int(nil)
	for _, object := range e.reachable(args) {
		if e.IsLasting[object] {
			lasting = append(lasting, value.Value{Kind: value.Ref, Step: object})
		}
		if e.IsChanged[object] {
			queue = append(queue, object)
		}
		eachRef(&e.Objects[object], func(ref *value.Value) { parents[ref.Step] = append(parents[ref.Step], object) })
	}
	for _, object := range e.reachable(lasting) {
		e.lasts[object] = true
	}
	for e.isPrivate = map[int]bool{}; len(queue) > 0; queue = queue[1:] {
		if object := queue[0]; !e.isPrivate[object] && !e.lasts[object] {
			e.isPrivate[object], queue = true, append(queue, parents[object]...)
		}
	}
}

func (e *encoder) copyFor(object, call int) copyOf {
	if !e.isPrivate[object] {
		call = 0
	}
	return copyOf{object, call}
}

// countUses adds one for an object that cannot be written in the place that refers to it.
func (e *encoder) countUses() {
	const deepest = 24
	depths := make(map[copyOf]int)
	count := func(v *value.Value, call, depth int, lasts bool) {
		eachRef(v, func(ref *value.Value) {
			c := e.copyFor(ref.Step, call)
			if e.uses[c]++; e.uses[c] == 1 {
				e.order, depths[c] = append(e.order, c), (depth+1)%deepest
			}
			if e.ListsAll || len(ref.Items) > 0 || depths[c] == 0 || lasts != e.lasts[c.object] || looksLikeItsTarget(&e.Objects[c.object]) {
				e.uses[c]++
			}
		})
	}
	count(&value.Value{Items: e.Recording.Variables}, 0, 0, true)
	for i, call := range e.Calls {
		count(&value.Value{Items: call.Args}, i+1, 0, false)
	}
	for i := 0; i < len(e.order); i++ {
		c := e.order[i]
		count(&e.Objects[c.object], c.call, depths[c], e.lasts[c.object])
	}
}

// looksLikeItsTarget reports whether a pointer, if it were written as what it points to, would be read as that.
func looksLikeItsTarget(v *value.Value) bool {
	return v.Kind == value.Pointer && (v.Items[0].Type != nil || v.Items[0].Kind == value.Zero || v.Items[0].Kind >= value.Ref)
}

func (e *encoder) short(name string) string {
	if name == e.Package+"."+LastName(name) {
		return LastName(name)
	}
	return name
}

func (e *encoder) printf(format string, args ...any) { e.Text = fmt.Appendf(e.Text, format, args...) }

// section has a line for each item, so that a file can be read, searched and compared.
func (e *encoder) section(opening, closing string, n int, item func(i int)) {
	e.list(",\n"+opening, "\n"+closing, n, func(i int) {
		e.Text = append(e.Text, '\n')
		item(i)
	})
}

func (e *encoder) list(opening, closing string, n int, item func(i int)) {
	e.Text = append(e.Text, opening...)
	for i := range n {
		if i > 0 {
			e.Text = append(e.Text, ',')
		}
		item(i)
	}
	e.Text = append(e.Text, closing...)
}

func (e *encoder) items(items []value.Value, call int) {
	e.list("[", "]", len(items), func(i int) { e.value(&items[i], call) })
}

func (e *encoder) member(name string, v *value.Value, call int) {
	e.text(name)
	e.Text = append(e.Text, ':')
	e.value(v, call)
}

func (e *encoder) value(v *value.Value, call int) {
	if v.Type == nil {
		e.content(v, call)
		return
	}
	name := Spell(v.Type, e.short)
	e.Types[name] = v.Type
	e.printf(`{"$type":%q,"$value":`, name)
	e.content(v, call)
	e.printf("}")
}

func (e *encoder) content(v *value.Value, call int) {
	switch v.Kind {
	case value.Number:
		e.number(v)
	case value.Text, value.List:
		e.container(v, call)
	case value.Struct:
		e.list("{", "}", len(v.Items), func(i int) { e.member(v.Items[i].Field, &v.Items[i], call) })
	case value.Pointer:
		e.value(&v.Items[0], call)
	case value.Ref:
		c := e.copyFor(v.Step, call)
		if e.uses[c] == 1 {
			e.content(&e.Objects[c.object], c.call)
			return
		}
		if e.printf(`{"$ref":%d`, e.numbers[c]); len(v.Items) > 0 {
			e.printf(`,"$path":`)
			e.items(v.Items, call)
		}
		e.printf("}")
	case value.Call:
		args := v.Items
		if names := map[string]map[string]string{capture.MakeFunc: e.Funcs, capture.MakeGet: e.File.Variables, capture.MakeAddress: e.File.Variables}[v.Text]; names != nil {
			names[e.short(args[0].Text)] = args[0].Text
			args = []value.Value{{Kind: value.Text, Text: e.short(args[0].Text)}}
		}
		e.printf(`{"$make":%q,"$args":`, v.Text)
		e.items(args, call)
		e.printf("}")
	default:
		e.Text = append(e.Text, "null"...)
	}
}

// container leaves out the zeros at the end of a slice.
func (e *encoder) container(v *value.Value, call int) {
	const fewZeros, bytesEach = 16, 16
	text, items := strings.TrimRight(v.Text, "\x00"), v.Items
	for len(items) > 0 && items[len(items)-1].Kind == value.Zero && items[len(items)-1].Type == nil {
		items = items[:len(items)-1]
	}
	length := len(v.Text) + len(v.Items)
	switch {
	case v.Of == reflect.Map:
		e.printf(`{"$map":`)
		defer e.printf("}")
		items = v.Items
	case v.Of == reflect.Slice && (v.Spare > 0 || length-len(text)-len(items) > fewZeros):
		e.printf(`{"$len":%d,"$cap":%d,"$items":`, length, length+v.Spare)
		defer e.printf("}")
		e.Memory += (length + v.Spare) * map[value.Kind]int{value.Text: 1, value.List: bytesEach}[v.Kind]
	default:
		text, items = v.Text, v.Items
	}
	if v.Kind == value.Text {
		e.text(text)
	} else {
		e.items(items, call)
	}
}

func (e *encoder) text(text string) {
	if !utf8.ValidString(text) || 8*strings.Count(text, "\x00") > len(text) {
		e.printf(`{"$base64":%q}`, base64.StdEncoding.EncodeToString([]byte(text)))
		return
	}
	out := bytes.NewBuffer(e.Text)
	quoter := json.NewEncoder(out)
	quoter.SetEscapeHTML(false)
	_ = quoter.Encode(text) // a string always can be
	e.Text = bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// number gives a float a point or an exponent, so that Read can tell it from an integer.
func (e *encoder) number(v *value.Value) {
	switch x := math.Float64frombits(v.Bits); {
	case v.Of == reflect.Bool:
		e.printf("true")
	case v.Of <= reflect.Int64:
		e.Text = strconv.AppendInt(e.Text, int64(v.Bits), 10)
	case v.Of <= reflect.Uintptr:
		e.Text = strconv.AppendUint(e.Text, v.Bits, 10)
	case math.IsNaN(x) || math.IsInf(x, 0):
		e.printf(`"%v"`, x)
	default:
		digits := strconv.FormatFloat(x, 'g', -1, 64)
		if e.printf("%s", digits); !strings.ContainsAny(digits, ".e") {
			e.printf(".0")
		}
	}
}

// Spell returns a type as Go source. qualify is given each declared type's import path and name.
func Spell(t *value.Type, qualify func(name string) string) string {
	switch t.Kind {
	case reflect.Invalid:
		return qualify(t.Name)
	case reflect.Pointer:
		return "*" + Spell(t.Elem, qualify)
	case reflect.Slice:
		return "[]" + Spell(t.Elem, qualify)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len, Spell(t.Elem, qualify))
	case reflect.Map:
		return "map[" + Spell(t.Key, qualify) + "]" + Spell(t.Elem, qualify)
	case reflect.Interface:
		return "any"
	case reflect.Struct:
		return "struct{}"
	}
	return t.Kind.String()
}
