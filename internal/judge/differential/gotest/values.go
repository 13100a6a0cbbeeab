package gotest

// This file writes values as expressions.

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

func conversion(t *api.Type, expression string) string {
	if strings.HasPrefix(t.Name, "*") || strings.HasPrefix(t.Name, "func") || strings.HasPrefix(t.Name, "<-") {
		return "(" + t.Name + ")(" + expression + ")"
	}
	return t.Name + "(" + expression + ")"
}

// value returns an expression that can be assigned to the spot's type. If isExact, it has that very type.
func (w *writer) value(s api.Spot, round string, isExact bool) string {
	t := w.api.Concrete(s)
	isExact = isExact || t != s.Param.Type
	item := func(i int, isExact bool) string {
		return w.value(api.Spot{Value: &s.Items[i], Param: w.api.Item(s, i)}, round, isExact)
	}
	var plain string
	switch s.Kind {
	case value.Ref:
		return w.ref(s)
	case value.Call:
		args := make([]string, len(s.Items))
		for i := range args {
			args[i] = item(i, false)
		}
		fn := w.api.ByKey[s.Text]
		return w.fit(w.fill(fn, s.Items, args), fn.Results[0], t, false)
	case value.Stub:
		return w.stub(s)
	case value.Pointer:
		if kind := s.Items[0].Kind; kind == value.Struct || kind == value.Zero && t.Elem.Kind == reflect.Struct {
			return "&" + item(0, true)
		}
		return fmt.Sprintf("&[]%s{%s}[0]", t.Elem.Name, item(0, false))
	case value.Struct, value.List:
		return w.withSpare(t, s.Spare, t.Name+"{"+strings.Join(w.items(s, t, item), ", ")+"}")
	case value.Text:
		if plain = w.text(s.Value, round); t.IsBytes() {
			return w.withSpare(t, s.Spare, conversion(t, plain))
		}
		isExact = isExact || s.Counter != 0 || strings.Contains(plain, "⟦strings⟧")
	case value.Number:
		var isTyped bool
		plain, isTyped = number(t, s.Bits)
		if s.Counter != 0 {
			if t.Name != "int" {
				round = conversion(t, round)
			}
			plain = strings.TrimPrefix(plain+" + "+round, "0 + ")
		}
		isExact = isExact || isTyped
	default:
		if plain = zero(t); t.Kind == reflect.Struct || t.Kind == reflect.Array {
			return plain
		}
	}
	if isExact && t.Name != "string" && t.Name != "bool" && t.Name != "int" {
		return conversion(t, plain)
	}
	return plain
}

func zero(t *api.Type) string {
	switch {
	case t.Kind == reflect.Bool:
		return "false"
	case t.IsNumber():
		return "0"
	case t.Kind == reflect.String:
		return `""`
	case t.Kind == reflect.Struct || t.Kind == reflect.Array:
		return t.Name + "{}"
	}
	return "nil"
}

// number also reports whether the expression is no constant, and so needs a conversion.
func number(t *api.Type, bits uint64) (text string, isTyped bool) {
	x := math.Float64frombits(bits)
	if t.Kind == reflect.Float32 {
		x = float64(float32(x))
	}
	switch {
	case t.Kind == reflect.Bool:
		return strconv.FormatBool(bits != 0), false
	case t.IsFloat() && math.IsNaN(x):
		return "⟦math⟧.NaN()", true
	case t.IsFloat() && math.IsInf(x, 0):
		return fmt.Sprintf("⟦math⟧.Inf(%g)", math.Copysign(1, x)), true
	case t.IsFloat() && x == 0 && math.Signbit(x):
		return "⟦math⟧.Copysign(0, -1)", true
	case t.IsFloat():
		return strconv.FormatFloat(x, 'g', -1, 64), false
	case t.Name == "⟦time⟧.Duration" && bits != 0 && time.Duration(bits)%time.Second == 0:
		return fmt.Sprintf("%d * ⟦time⟧.Second", time.Duration(bits)/time.Second), false
	case t.IsSigned():
		return strconv.FormatInt(int64(bits)<<(64-t.Bits)>>(64-t.Bits), 10), false
	}
	return strconv.FormatUint(bits<<(64-t.Bits)>>(64-t.Bits), 10), false
}

func (w *writer) text(v *value.Value, round string) string {
	if v.Counter == 0 {
		return quote(v.Text)
	}
	counter := "⟦strconv⟧.Itoa(" + round + ")"
	if v.Counter == value.Letters {
		counter = w.world("Letters") + "(" + round + ")"
	} else if v.Counter == value.Runes {
		counter = "string(rune('0' + " + round + "))"
	}
	parts := []string{quote(v.Text[:v.Bits]), counter, quote(v.Text[v.Bits:])}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == `""` }), " + ")
}

// quote writes a long run of one piece as a repetition. It escapes the brackets that this package gives a meaning.
func quote(text string) string {
	const longestPiece, shortestRun = 16, 64
	for start := 0; start+shortestRun <= len(text); start++ {
		for size := 1; size <= longestPiece; size++ {
			end := start + size
			for strings.HasPrefix(text[end:], text[start:start+size]) {
				end += size
			}
			if end-start >= shortestRun {
				parts := []string{quote(text[:start]), fmt.Sprintf("⟦strings⟧.Repeat(%s, %d)", quote(text[start:start+size]), (end-start)/size), quote(text[end:])}
				return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == `""` }), " + ")
			}
		}
	}
	return brackets.Replace(strconv.Quote(text))
}

var brackets = strings.NewReplacer("⟦", `\u27e6`, "⟪", `\u27ea`)

func (w *writer) withSpare(t *api.Type, spare int, literal string) string {
	if spare == 0 || t.Kind != reflect.Slice {
		return literal
	}
	return fmt.Sprintf("%s(%s, %d)", w.world("WithRoom"), literal, spare)
}

func (w *writer) items(s api.Spot, t *api.Type, item func(i int, isExact bool) string) (items []string) {
	keys := make(map[string]bool)
	for i := 0; i < len(s.Items); i++ {
		switch {
		case t.Kind == reflect.Struct:
			items = append(items, s.Items[i].Field+": "+item(i, false))
		case t.Kind == reflect.Map:
			if key := item(i, false); !keys[key] {
				keys[key], items = true, append(items, key+": "+item(i+1, false))
			}
			i++
		case s.Items[i].Kind == value.Struct && t.Elem.Kind == reflect.Struct:
			items = append(items, strings.TrimPrefix(item(i, false), t.Elem.Name))
		default:
			items = append(items, item(i, false))
		}
	}
	return items
}

func (w *writer) ref(s api.Spot) string {
	from := slot{s.Step, s.Slot}
	if w.types[from] == nil {
		return "nil"
	}
	return w.fit(w.names[from], w.types[from], s.Param.Type, true)
}

func (w *writer) fit(expression string, from, to *api.Type, isVariable bool) string {
	switch api.FitOf(from, to) {
	case api.Address:
		if !isVariable {
			return fmt.Sprintf("&[]%s{%s}[0]", from.Name, expression)
		}
		return "&" + expression
	case api.Target:
		return "*" + expression
	case api.Asserted:
		return expression + ".(" + to.Name + ")"
	}
	return expression
}

// stub declares a world.Stub, and returns a value that passes its calls on to that.
func (w *writer) stub(s api.Spot) string {
	script, t, name := s.Script, w.api.StubOf(s), w.newName("stub")
	w.stubs[script.ID] = name
	w.add("⟪⟫ := &⟪⟫{⟪⟫}", name, w.world("Stub"), strings.Join(w.stubFields(script, t), ", "))
	if len(script.Steps) > 0 {
		w.add("⟪⟫.During = func(args []any) { ⟪⟫ }", name, w.inner(func() { w.hook(script, t.Method(script.Hook), name) }))
	}
	if script.Type == "" {
		return "func" + t.Methods[0].Forwarding(name+".Call")
	}
	if !slices.Contains(w.stubTypes, t) {
		w.stubTypes = append(w.stubTypes, t)
	}
	return "&" + stubName(t) + "{" + name + ".Call}"
}

func stubName(t *api.Type) string {
	name := "stubWith"
	for _, method := range t.Methods[:min(len(t.Methods), 3)] {
		name += method.Name
	}
	return name
}

func (w *writer) stubFields(script *value.Script, t *api.Type) (fields []string) {
	var answers []string
	for _, method := range t.Methods {
		var lists []string
		for _, answer := range script.Answers {
			var results []string
			for i := 0; answer.Field == method.Name && i < len(method.Results); i++ {
				spot := api.Spot{Value: &answer.Items[i], Param: api.Param{Type: method.Results[i]}}
				results = append(results, w.value(spot, "0", method.Results[i].Kind != reflect.Interface))
			}
			if results != nil {
				lists = append(lists, "{"+strings.Join(results, ", ")+"}")
			}
		}
		if lists != nil {
			answers = append(answers, strconv.Quote(method.Name)+": {"+strings.Join(lists, ", ")+"}")
		}
	}
	set := func(isSet bool, field string) {
		if isSet {
			fields = append(fields, field)
		}
	}
	set(answers != nil, "Answers: map[string][][]any{"+strings.Join(answers, ", ")+"}")
	set(script.Input != "", "Input: "+quote(script.Input))
	set(script.Chunk != 0, fmt.Sprint("Chunk: ", script.Chunk))
	set(script.Fail != "", fmt.Sprintf("Fail: %q, FailAt: %d", script.Fail, script.FailAt))
	set(script.Panics, "Panics: true")
	set(len(script.Steps) > 0, fmt.Sprintf("Hook: %q, HookAt: %d", script.Hook, script.HookAt))
	return fields
}

func (w *writer) hook(script *value.Script, method *api.Signed, stub string) {
	for i, t := range method.Params {
		if s := (slot{script.ID, i}); w.needed[s] {
			w.add("⟪⟫, _ := args[⟪⟫].(⟪⟫)", w.declare(s, t, "arg"), strconv.Itoa(i), t.Name)
		}
	}
	for i := range script.Steps {
		if w.canWrite(script.Steps[i].Args) {
			w.step(&script.Steps[i], stub+".Note(⟪⟫)")
		}
	}
}

// canWrite reports whether all variables in some values have been declared. One that a skipped step would have made is not.
func (w *writer) canWrite(values []value.Value) bool {
	return !slices.ContainsFunc(values, func(v value.Value) bool {
		return v.Kind == value.Ref && w.types[slot{v.Step, v.Slot}] == nil || !w.canWrite(v.Items)
	})
}
