package mutator

// This file changes the values in a history.

import (
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
)

func (m *Mutator) spots(h value.History) (spots []api.Spot) {
	m.api.Walk(h, func(s api.Spot) {
		if m.api.ByKey[s.In.Func].Role != api.Action || s.In.Func == api.Respond {
			spots = append(spots, s)
		}
	})
	return spots
}

// changeValue prefers texts, which have the most forms, to references, which have the fewest.
func (m *Mutator) changeValue(h value.History) {
	spots := m.spots(h)
	for tries := 0; len(spots) > 0; tries++ {
		if s := pick(m.random, spots); s.Kind == value.Text || s.Kind != value.Ref && tries > 0 || tries > 3 {
			m.changeSpot(s)
			return
		}
	}
}

// spices are characters that code often treats specially, and that a fast path may forget.
var spices = []string{"\x00", "\n", "\r", "\t", " ", `"`, "'", `\`, "<", ">", "&", "%", "+", "/", "//", ".", "..", ",", ";", ":", "=", "?", "#", "-", "_", "\x7f", "\xff", "é", "É", "\u2028", "🙂", "A", "0"}

// spice puts one of spices, or many, into a text. In what may be a URL it often escapes them.
func (m *Mutator) spice(h value.History) {
	var texts []*string
	for _, s := range m.spots(h) {
		if s.Kind == value.Text && s.Counter == 0 && s.Field != "Method" {
			texts = append(texts, &s.Text)
		} else if s.Kind == value.Stub && s.Script.Input != "" {
			texts = append(texts, &s.Script.Input)
		}
	}
	if len(texts) == 0 {
		m.changeValue(h)
		return
	}
	text, spice := texts[max(m.random.IntN(len(texts)), m.random.IntN(len(texts)))], pick(m.random, spices)
	for more := 12 * btoi(m.oneIn(3)); more > 0; more-- {
		spice += pick(m.random, spices)
	}
	if strings.HasPrefix(*text, "/") && m.oneIn(2) {
		spice = url.QueryEscape(spice)
	}
	at, end := len(*text), len(*text)
	if words := wordToken.FindAllStringIndex(*text, 200); len(words) > 0 && m.oneIn(2) {
		word := pick(m.random, words)
		at, end = pick(m.random, word), word[1]
		spice = pick(m.random, []string{spice, spice, spice, ""})
	} else if m.oneIn(2) {
		at = m.random.IntN(at + 1)
		end = at
	}
	*text = (*text)[:at] + spice + (*text)[end:]
}

func (m *Mutator) changeSpot(s api.Spot) {
	m.budget = valuesInStep
	t, at := m.api.Concrete(s), place{s.Scope, 2}
	switch {
	case m.oneIn(6) || len(t.Constants) > 0:
		m.replace(s)
	case m.isTime(s) && m.oneIn(2):
		m.changeZone(s)
	case s.Value.Type != nil && s.Param.Type.IsAny() && (s.Kind == value.Number || s.Kind == value.Text) && m.oneIn(4):
		m.changeScalarType(s)
	case s.Kind == value.Text && s.Field == "Method":
		s.Text, s.Counter = pick(m.random, methods), 0
	case s.Kind == value.Text:
		s.Text, s.Counter = m.changedText(s.Text), 0
	case s.Kind == value.Number:
		s.Bits = m.changedNumber(t, s.Bits)
	case s.Kind == value.Stub:
		m.changeStub(s)
	case s.Kind == value.Struct && len(t.Fields) > 0:
		field := pick(m.random, t.Fields)
		s.Items = slices.DeleteFunc(s.Items, func(item value.Value) bool { return item.Field == field.Name })
		if strings.HasSuffix(field.Type.Name, "web⟧.Pair") && !m.oneIn(4) {
			s.Items = append(s.Items, named(field.Name, m.pairs(field.Name)))
		} else if !m.oneIn(4) {
			s.Items = append(s.Items, m.field(field, at))
		}
	case s.Kind == value.List && t.Kind != reflect.Array:
		m.changeList(s, t, at)
	default:
		m.replace(s)
	}
	if s.In.Times > 1 && !m.canRepeat(s.In) {
		s.In.Times = 0
	}
}

func (m *Mutator) isTime(s api.Spot) bool {
	return s.Kind == value.Call && m.api.ByKey[api.InZone] != nil && m.api.ByKey["time.FixedZone"] != nil && m.api.ByKey[s.Text].Results[0] == m.api.ByKey[api.InZone].Results[0]
}

// changeZone keeps the instant.
func (m *Mutator) changeZone(s api.Spot) {
	zone := made("time.FixedZone", text("Z"), number(3600*pick(m.random, []int64{-8, 0, 1, 9})))
	*s.Value = named(s.Field, made(api.InZone, named("", *s.Value), zone))
}

// changeScalarType keeps a value in an interface about the same, as 1, 1.0 and "1" are.
func (m *Mutator) changeScalarType(s api.Spot) {
	from, to := m.api.Concrete(s), m.api.Resolve(&value.Type{Kind: pick(m.random, scalars)})
	n := int64(s.Bits)
	if from.IsFloat() {
		n = int64(math.Float64frombits(s.Bits))
	} else if s.Kind == value.Text {
		n, _ = strconv.ParseInt(s.Text, 10, 64)
	}
	changed := text(strconv.FormatInt(n, 10))
	if to.IsFloat() {
		changed = value.Value{Kind: value.Number, Bits: math.Float64bits(float64(n))}
	} else if to.IsNumber() {
		changed = value.Value{Kind: value.Number, Bits: narrow(to, n)}
	}
	changed.Type = to.Wire
	*s.Value = named(s.Field, changed)
}

func (m *Mutator) changedText(old string) string {
	switch n := m.random.IntN(30); {
	case n == 0:
		return stretch(m.random, old, m.size(longestText))
	case n == 1:
		return repeatPart(m.random, old, m.size(mostRounds))
	case len(old) > longestWord && n < 15:
		return old[:m.random.IntN(len(old))]
	}
	changed := m.words.mutate(m.random, old)
	return changed[:min(len(changed), longestText)]
}

func (m *Mutator) changedNumber(t *api.Type, bits uint64) uint64 {
	n := int64(bits)
	switch {
	case t.Kind == reflect.Bool:
		return bits ^ 1
	case t.IsFloat():
		x := math.Float64frombits(bits)
		return math.Float64bits(pick(m.random, []float64{-x, x + 1, x / 10, x * 10, x + 0.5, math.Nextafter(x, math.Inf(1)), m.float(), m.float()}))
	}
	return narrow(t, pick(m.random, []int64{n + 1, n + 1, n - 1, n - 1, n * 2, n / 2, -n, n * 10, n ^ 1<<m.random.IntN(t.Bits), m.integer(), m.integer(), m.integer()}))
}

func (m *Mutator) changeList(s api.Spot, t *api.Type, at place) {
	width := 1 + btoi(t.Kind == reflect.Map)
	length := len(s.Items) / width
	i, j := width*m.random.IntN(max(length, 1)), width*m.random.IntN(max(length, 1))
	switch n := m.random.IntN(12); {
	case length > 12 && m.oneIn(2):
		s.Items = s.Items[i:min(len(s.Items), i+width*(1+m.random.IntN(9)))]
	case n < 4 || length == 0:
		s.Items = slices.Insert(s.Items, i, m.entry(api.Param{Name: s.Name, Type: t}, at)...)
	case n < 6:
		s.Items = slices.Delete(s.Items, i, i+width)
	case n < 8:
		for k := range width {
			s.Items[i+k], s.Items[j+k] = s.Items[j+k], s.Items[i+k]
		}
	case n < 10 && !hasStub(s.Items[i:i+width]):
		s.Items = slices.Insert(s.Items, j, (value.Value{Items: s.Items[i : i+width]}).Clone().Items...)
	case n < 11:
		s.Spare = m.spare(t)
	default:
		m.resize(s, t, m.size(mostItems))
	}
}

func hasStub(items []value.Value) (found bool) {
	(&value.Value{Items: items}).Walk(func(v *value.Value) { found = found || v.Kind == value.Stub })
	return found
}

// resize fills a list with copies of its items, which mostly get a text or a number of their own.
func (m *Mutator) resize(s api.Spot, t *api.Type, length int) {
	width := 1 + btoi(t.Kind == reflect.Map)
	model, varies := s.Items, width == 2 || !m.oneIn(4)
	if len(model) == 0 || hasStub(model) || length*(value.History{{Args: model}}).Size()/len(model) > longestText {
		return
	}
	for n := len(model); n < length*width; n++ {
		item, isDone := model[n%len(model)].Clone(), !varies || n%width > 0
		item.Walk(func(v *value.Value) {
			if v.Kind == value.Text && !isDone {
				v.Text, isDone = v.Text+strconv.Itoa(m.random.IntN(4*length)), true
			} else if v.Kind == value.Number && !isDone && v.Bits < 1<<32 {
				v.Bits, isDone = uint64(m.random.IntN(4*length)), true
			}
		})
		s.Items = append(s.Items, item)
	}
	s.Items = s.Items[:length*width]
}

// matchOperands looks in a history for one side of a comparison, and puts the other in its place.
func (m *Mutator) matchOperands(h value.History, all []trace.Operands) bool {
	spots := m.spots(h)
	for range 8 {
		o := pick(m.random, all)
		if m.oneIn(4) { // the constant is mostly on the right
			o.A, o.B, o.X, o.Y = o.B, o.A, o.Y, o.X
		}
		o.B += pick(m.random, []int64{0, 0, 1, -1})
		for _, i := range m.random.Perm(len(spots)) {
			if m.match(spots[i], o) {
				return true
			}
		}
	}
	return false
}

func (m *Mutator) match(s api.Spot, o trace.Operands) bool {
	switch t := m.api.Concrete(s); {
	case s.Kind == value.Text && s.Counter == 0:
		return m.matchText(&s.Text, o)
	case s.Kind == value.Stub && s.Script.Input != "":
		return m.matchText(&s.Script.Input, o)
	case o.IsText:
		return false
	case s.Kind == value.Number && int64(s.Bits) == o.A && !t.IsFloat() && t.Kind != reflect.Bool:
		s.Bits = narrow(t, o.B)
	case s.Kind == value.List && t.Kind != reflect.Array && int64(len(s.Items)/(1+btoi(t.Kind == reflect.Map))) == o.A && o.B >= 0 && o.B <= mostItems:
		m.resize(s, t, int(o.B))
	default:
		return false
	}
	return true
}

// matchText finds an operand as a part of a text, as one of its characters, as a numeral in it, or as its length.
func (m *Mutator) matchText(text *string, o trace.Operands) bool {
	forms := [][2]string{{o.X, o.Y}}
	if !o.IsText {
		forms = [][2]string{{strconv.FormatInt(o.A, 10), strconv.FormatInt(o.B, 10)}}
		if o.A >= 0 && o.A <= 0x10ffff && o.B >= 0 && o.B <= 0x10ffff {
			forms = append(forms, [2]string{string(rune(o.A)), string(rune(o.B))})
		}
		if length := int64(len(*text)) + o.B - o.A; length >= 0 && length <= longestText && o.A >= 0 && (o.A == int64(len(*text)) || o.B > 8 && m.oneIn(6)) {
			*text = stretch(m.random, *text, int(length))
			return true
		}
	}
	form := pick(m.random, forms)
	parts := strings.SplitN(*text, form[0], 64)
	if form[0] == "" && *text == "" {
		*text = form[1]
		return true
	} else if form[0] == "" || len(parts) < 2 {
		return false
	}
	at := 1 + m.random.IntN(len(parts)-1)
	*text = strings.Join(parts[:at], form[0]) + form[1] + strings.Join(parts[at:], form[0])
	return true
}
