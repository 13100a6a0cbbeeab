package mutator

import (
	"math"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// Sweep returns the histories that have one edge case in one place of a short history, the last places first.
// Random changes would take many times as long to try them all.
func (m *Mutator) Sweep(h value.History) (all []value.History) {
	const mostSpots = 6
	h, taken := m.begin(h), 0
	for i, s := range slices.Backward(m.spots(h)) {
		change := func(how func(*value.Value)) {
			changed := h.Clone()
			how(m.spots(changed)[i].Value)
			all = append(all, changed)
		}
		switch t := m.api.Concrete(s); {
		case taken == mostSpots || s.Counter != 0 || s.Field == "Method" || len(s.Text) > longestWord:
			continue
		case s.Kind == value.Text:
			for _, text := range spiced(s.Text) {
				change(func(v *value.Value) { v.Text = text })
			}
		case s.Kind == value.Stub && s.Script.Input != "":
			for _, text := range spiced(s.Script.Input) {
				change(func(v *value.Value) { v.Script.Input = text })
			}
		case s.Kind == value.Stub:
			for _, method := range m.api.StubOf(s).Methods {
				for at := 0; at < 3 && len(method.Results) > 0 && method.Results[len(method.Results)-1].Name == "error"; at++ {
					change(func(v *value.Value) { v.Script.Fail, v.Script.FailAt, v.Script.Panics = method.Name, at, false })
				}
			}
		case s.Kind == value.Number && t.IsFloat():
			for _, x := range awkwardFloats {
				change(func(v *value.Value) { v.Bits = math.Float64bits(x) })
			}
		case s.Kind == value.Number && t.Kind != reflect.Bool && len(t.Constants) < 8 || s.Param.Type.Name == duration && s.Kind == value.Number:
			for _, n := range []int64{0, 1, -1, 255, 1000, math.MaxInt64, math.MinInt64, math.MaxInt64 >> (64 - t.Bits), math.MinInt64 >> (64 - t.Bits)} {
				change(func(v *value.Value) { v.Bits = narrow(t, n) })
			}
		default:
			continue
		}
		taken++
	}
	return append(m.withOptions(h), all...)
}

// withOptions returns the histories that set one more field of a struct, pass one more option, or change a setting.
func (m *Mutator) withOptions(h value.History) (all []value.History) {
	const most = 40
	for i, s := range m.spots(h) {
		t, at := m.api.Concrete(s), place{s.Scope, 2}
		add := func(kind value.Kind, item value.Value) {
			changed := h.Clone()
			v := m.spots(changed)[i].Value
			v.Kind, v.Items = kind, append(slices.DeleteFunc(v.Items, func(other value.Value) bool { return item.Field != "" && other.Field == item.Field }), item)
			all = append(all, m.finish(changed))
		}
		switch m.budget = valuesInStep; {
		case !s.IsArgument || !t.IsLiteral || s.Kind != value.Zero && s.Kind != value.Struct && s.Kind != value.List:
		case t.Kind == reflect.Struct:
			for n, field := range slices.Repeat(t.Fields, 2) {
				m.budget, m.isPlain = valuesInStep, n < len(t.Fields)
				add(value.Struct, named(field.Name, m.value(api.Param{Name: field.Name, Type: field.Type}, at)))
			}
		case t.Kind == reflect.Slice && !t.Elem.IsLiteral:
			for _, maker := range t.Elem.Makers {
				if m.budget = valuesInStep; maker.Func.Role == api.Function && m.canCall(maker.Func) {
					add(value.List, m.call(maker, at))
				}
			}
		}
	}
	for _, fn := range m.settings {
		all = append(all, m.insertCall(h.Clone(), 0, fn, nil))
	}
	m.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(len(all), most)]
}

// spiced puts each of spices after the last word of a text, and a few before the first.
func spiced(text string) (all []string) {
	end := len(text)
	if words := wordToken.FindAllStringIndex(text, -1); len(words) > 0 {
		end = words[len(words)-1][1]
	}
	for _, spice := range spices {
		all = append(all, text[:end]+spice+text[end:])
		if escaped := url.QueryEscape(spice); strings.HasPrefix(text, "/") && escaped != spice {
			all = append(all, text[:end]+escaped+text[end:])
		}
	}
	return append(all, "", " "+text, "-"+text, "0"+text, "./"+text, text+"\n", strings.ToUpper(text), text[:len(text)/2], text+text)
}
