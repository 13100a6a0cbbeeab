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
	return slices.Concat(m.withTwins(h), m.withPauses(h), m.withReuse(h), m.withEachMethod(h), m.withContents(h), m.withTypes(h), m.withOptions(h), m.withReentry(h), m.withAddedHeaders(h), m.withRenaming(h), m.Renumber(h), all)
}

// Enlarge returns histories in which one of the last texts has just outgrown a common limit: a byte, a bufio buffer, or 16 bits.
func (m *Mutator) Enlarge(h value.History) (all []value.History) {
	const mostSpots = 2
	h, taken := m.begin(h), 0
	for i, s := range slices.Backward(m.spots(h)) {
		isInput := s.Kind == value.Stub && s.Script.Input != ""
		if s.Kind != value.Text && !isInput || s.Counter != 0 || s.Field == "Method" || taken == mostSpots {
			continue
		}
		taken++
		for _, limit := range []int{1 << 8, 1 << 12, 1 << 16} {
			changed := h.Clone()
			spot := m.spots(changed)[i]
			text := &spot.Text
			if isInput {
				text = &spot.Script.Input
			}
			*text = stretch(m.random, *text, limit+2)
			all = append(all, changed)
		}
	}
	return all
}

// withTwins returns the histories that make the last call twice, with one difference. A cache must tell the two apart, in either order.
func (m *Mutator) withTwins(h value.History) (all []value.History) {
	const most = 24
	last := len(h) - 1
	twice := append(h.Clone(), m.copyOf(h[last]))
	for i, s := range m.spots(twice) {
		change := func(how func(api.Spot)) {
			changed := twice.Clone()
			how(m.spots(changed)[i])
			all = append(all, changed, append(slices.Clone(changed[:last]), changed[last+1], changed[last]))
		}
		switch {
		case s.In != &twice[last+1] || s.Kind == value.Ref || s.Counter != 0 || len(all) > 4*most:
		case m.isTime(s):
			change(m.changeZone)
		case s.Value.Type != nil && s.Param.Type.IsAny() && (s.Kind == value.Number || s.Kind == value.Text):
			change(m.changeSpot)
			change(m.changeScalarType)
			change(m.changeScalarType)
		case s.Kind == value.Text && s.Field != "Method":
			change(func(s api.Spot) { s.Text += "x" })
			change(func(s api.Spot) { s.Text = lookalike(m.random, s.Text) })
		case s.Kind == value.List && m.api.Concrete(s).Kind == reflect.Slice && !hasStub(s.Items):
			for n := range min(len(s.Items), 4) {
				change(func(s api.Spot) { s.Items = append(s.Items, withLastTextChanged(s.Items[n])) })
				change(func(s api.Spot) { s.Items = slices.Delete(s.Items, n, n+1) })
			}
		default:
			change(m.changeSpot)
		}
	}
	m.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return append(all[:min(len(all), 3*most)], twice)
}

func withLastTextChanged(v value.Value) value.Value {
	v, last := v.Clone(), new(value.Value)
	v.Walk(func(part *value.Value) {
		if part.Kind == value.Text {
			last = part
		}
	})
	last.Text += "x"
	return v
}

// withPauses returns the histories that wait before the last call, until just about when one of their durations ends.
func (m *Mutator) withPauses(h value.History) (all []value.History) {
	last := len(h) - 1
	for _, wait := range m.durationsIn(h) {
		for i := 0; i < 3 && m.api.Uses.Clock && len(all) < 12; i++ {
			pause := value.Step{ID: m.newID(), Func: api.Pause, Args: []value.Value{number(int64(wait) + 1 - int64(i))}}
			all = append(all, slices.Insert(h.Clone(), last, pause), append(h.Clone(), pause, m.copyOf(h[last])))
		}
	}
	return all
}

// withReentry returns histories in which a stub calls the object that it was given to.
func (m *Mutator) withReentry(h value.History) (all []value.History) {
	const most = 16
	for i, s := range m.spots(h) {
		for n := 0; s.Kind == value.Stub && n < most && len(all) < 2*most; n++ {
			changed := h.Clone()
			spot := m.spots(changed)[i]
			spot.Script.Hook, spot.Script.HookAt, spot.Script.Steps = pick(m.random, m.api.StubOf(spot).Methods).Name, -m.random.IntN(2), nil
			scope := m.api.HookScope(spot)
			if fn, receiver := m.user(scope); fn != nil && !isGetter(m.api.StubOf(spot).Method(spot.Script.Hook)) {
				m.budget = valuesInStep
				spot.Script.Steps = []value.Step{m.step(fn, receiver, place{scope, 3})}
				all = append(all, m.finish(changed))
			}
		}
	}
	return all
}

// withAddedHeaders returns histories in which an inner handler adds to the headers that the code has set, as their values may share memory.
func (m *Mutator) withAddedHeaders(h value.History) (all []value.History) {
	for i, s := range m.spots(h) {
		if s.Kind != value.Stub || m.api.ByKey[api.AddToHeaders] == nil {
			continue
		}
		changed := h.Clone()
		spot := m.spots(changed)[i]
		spot.Script.Hook, spot.Script.HookAt, spot.Script.Steps = m.api.StubOf(spot).Methods[0].Name, -1, nil
		for _, v := range m.api.HookScope(spot)[len(spot.Scope):] {
			if v.Type.Has("WriteHeader") {
				spot.Script.Steps = []value.Step{{ID: m.newID(), Func: api.AddToHeaders, Args: []value.Value{v.Ref()}}}
				all = append(all, changed)
			}
		}
	}
	return all
}

// withOptions returns the histories that set one more field of a struct, pass one more option, or change a setting before or between calls.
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
		case s.Kind == value.Call && s.Text == api.NewResponse:
			changed := h.Clone()
			*m.spots(changed)[i].Value = made(api.BegunResponse)
			all = append(all, changed)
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
		all = append(all, append(m.insertCall(h.Clone(), len(h), fn, nil), m.copyOf(h[len(h)-1])))
	}
	m.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(len(all), most)]
}

// spiced puts each of spices after the last word of a text, and makes a few other small changes.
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
	words := wordToken.FindAllStringIndex(text, -1)
	for _, word := range words[max(0, len(words)-6):] {
		for _, other := range []string{"", "0", "x", "10"} {
			all = append(all, text[:word[0]]+other+text[word[1]:])
		}
	}
	return append(all, "", " "+text, "-"+text, "0"+text, "./"+text, text+"\n", strings.ToUpper(text), text[:len(text)/2], text+text)
}
