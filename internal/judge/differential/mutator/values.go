package mutator

// This file makes a value of a type.

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

const (
	valuesInStep = 80
	deepest      = 5
)

// A place is where a new value is to stand.
type place struct {
	scope []api.Variable
	depth int
}

func (p place) inside() place { return place{p.scope, p.depth + 1} }

func (m *Mutator) isTight(at place) bool { return at.depth >= deepest || m.budget <= 0 }

func (m *Mutator) value(p api.Param, at place) value.Value {
	m.budget--
	t := p.Type
	if t.Depth >= api.Unmakeable || p.MayBeNil && isNillable(t) && (m.oneIn(6) || m.isTight(at)) || at.depth > 3*deepest {
		return value.Value{}
	}
	if v, ok := m.fromPalette(p, at); ok {
		return v
	}
	if v, ok := m.reuse(t, at); ok && (!t.HasState || p.IsReceiver || m.isCopiedByCallers(p, v, at)) {
		return v
	}
	if v, ok := m.special(p, at); ok {
		return v
	}
	var ways []func() value.Value
	offer := func(weight int, way func() value.Value) {
		ways = append(ways, slices.Repeat([]func() value.Value{way}, weight)...)
	}
	if t.IsLiteral {
		offer(2, func() value.Value { return m.literal(p, at) })
	}
	if t.IsAny() {
		offer(8, func() value.Value { return m.anything(p.Name, at) })
	}
	if len(t.Stubs) > 0 && (!p.IsReceiver && !m.isPlain || len(t.Makers)+len(t.Held) == 0 || m.isPlain && len(m.makers(t, at)) == 0) {
		offer(3, func() value.Value { return m.stub(t, at) })
	}
	if len(t.Held) > 0 {
		offer(2, func() value.Value { return m.held(pick(m.random, t.Held), p.Name, at) })
	}
	if makers := m.makers(t, at); len(makers) > 0 {
		offer(3, func() value.Value { return m.call(pick(m.random, makers), at) })
	}
	if len(ways) == 0 {
		return value.Value{}
	}
	return pick(m.random, ways)()
}

func isNillable(t *api.Type) bool {
	return t.Kind == reflect.Pointer || t.Kind == reflect.Interface || t.Kind == reflect.Func || t.Kind == reflect.Chan
}

// reuse mostly takes an object that is there, and now and then an earlier result.
func (m *Mutator) reuse(t *api.Type, at place) (value.Value, bool) {
	isObject := !t.IsAny() && t.Name != "error" && (!t.IsLiteral || len(t.Users) > 0 && !t.IsNumber() && !t.IsText())
	isSpent := t.Has("Read") || t.Has("WriteHeader") || t.Name == "*⟦net/http⟧.Request" || t.Kind == reflect.Func && len(t.Stubs) > 0
	if isObject && !isSpent && m.oneIn(8) || (!isObject || isSpent) && !m.oneIn(7) {
		return value.Value{}, false
	}
	var fitting []api.Variable
	for _, v := range at.scope {
		fit := api.FitOf(v.Type, t)
		if fit != api.NoFit && (fit != api.Asserted || m.oneIn(8)) && (v.IsResult || !t.IsNumber() && t.Kind != reflect.String) {
			fitting = append(fitting, v)
		}
	}
	if len(fitting) == 0 {
		return value.Value{}, false
	}
	return pick(m.random, fitting).Ref(), true
}

// isCopiedByCallers reports whether a variable is of a struct type that is passed by value, and is not to be copied to behind a new pointer.
func (m *Mutator) isCopiedByCallers(p api.Param, ref value.Value, at place) bool {
	return !p.IsPointee && slices.ContainsFunc(at.scope, func(v api.Variable) bool { return v.Step == ref.Step && v.Slot == ref.Slot && v.Type == p.Type })
}

// makers prefers constructors to methods. Where room is tight, it keeps only those that lead out.
func (m *Mutator) makers(t *api.Type, at place) (makers []api.Source) {
	onlyPlain := !m.oneIn(4)
	for _, maker := range t.Makers {
		leadsOut := maker.Func.Depth() < t.Depth
		if m.canCall(maker.Func) && (leadsOut || !m.isTight(at) && (maker.Func.Role != api.Method || !onlyPlain)) {
			makers = append(makers, maker)
		}
	}
	if m.isPlain {
		makers = slices.DeleteFunc(slices.Clone(t.Makers), func(maker api.Source) bool { return !m.canCall(maker.Func) || maker.Func.Depth() >= max(t.Depth, 1) })
		slices.SortStableFunc(makers, func(a, b api.Source) int { return len(a.Func.Params) - len(b.Func.Params) })
		return slices.DeleteFunc(slices.Clone(makers), func(maker api.Source) bool { return len(maker.Func.Params) > len(makers[0].Func.Params) })
	}
	return makers
}

func (m *Mutator) call(maker api.Source, at place) value.Value {
	return value.Value{Kind: value.Call, Text: maker.Func.Key, Slot: maker.Slot, Items: m.arguments(maker.Func, at.inside())}
}

func (m *Mutator) arguments(fn *api.Func, at place) []value.Value {
	args := make([]value.Value, len(fn.Params))
	for i, param := range fn.Params {
		args[i] = m.value(param, at)
	}
	return args
}

func (m *Mutator) held(t *api.Type, name string, at place) value.Value {
	if !t.IsLiteral {
		v := m.value(api.Param{Name: name, Type: t}, at.inside())
		if v.Kind == value.Stub { // whose type only its own spot tells
			return value.Value{}
		}
		return v
	}
	v := m.literal(api.Param{Name: name, Type: t}, at)
	v.Type = t.Wire
	return v
}

func (m *Mutator) literal(p api.Param, at place) value.Value {
	t := p.Type
	switch {
	case len(t.Constants) > 0 && !m.oneIn(8):
		v := pick(m.random, t.Constants)
		if v.Kind == value.Number && isBitSet(t.Constants) {
			for range 2 {
				v.Bits |= pick(m.random, t.Constants).Bits
			}
		}
		return v
	case t.IsNumber():
		return value.Value{Kind: value.Number, Bits: m.number(p)}
	case t.IsText():
		return value.Value{Kind: value.Text, Text: m.text(p.Name), Spare: m.spare(t)}
	case t.Kind == reflect.Pointer:
		return value.Value{Kind: value.Pointer, Items: []value.Value{m.literal(api.Param{Name: p.Name, Type: t.Elem}, at)}}
	case t.Kind == reflect.Struct:
		v, share := value.Value{Kind: value.Struct}, pick(m.random, []int{2, 6, 9, 10})
		for _, field := range t.Fields {
			if m.random.IntN(10) < share && !m.isTight(at) {
				v.Items = append(v.Items, m.field(field, at))
			}
		}
		return v
	}
	return m.list(p, at)
}

func isBitSet(constants []value.Value) bool {
	return len(constants) > 3 && !slices.ContainsFunc(constants, func(c value.Value) bool { return c.Bits == 3 })
}

func (m *Mutator) field(f api.Field, at place) value.Value {
	v := m.value(api.Param{Name: f.Name, Type: f.Type, MayBeNil: true}, at.inside())
	v.Field = f.Name
	return v
}

func (m *Mutator) list(p api.Param, at place) value.Value {
	t, length := p.Type, pick(m.random, []int{0, 1, 1, 2, 2, 3, 3, 4, 6, 9})
	if t.Kind == reflect.Array {
		length = min(t.Len, 32)
	} else if length == 0 && m.oneIn(2) {
		return value.Value{}
	}
	v := value.Value{Kind: value.List, Spare: m.spare(t)}
	for i := 0; i < length && !m.isTight(at); i++ {
		v.Items = append(v.Items, m.entry(p, at)...)
	}
	return v
}

// entry returns one element of a list, with its key if it has one.
func (m *Mutator) entry(list api.Param, at place) (items []value.Value) {
	if list.Type.Kind == reflect.Map {
		items = append(items, m.value(api.Param{Name: "key", Type: list.Type.Key}, at.inside()))
	}
	return append(items, m.value(api.Param{Name: list.Name, Type: list.Type.Elem}, at.inside()))
}

func (m *Mutator) spare(t *api.Type) int {
	if t.Kind != reflect.Slice {
		return 0
	}
	return pick(m.random, []int{0, 0, 0, 1, 4, 200})
}

var (
	pathName = regexp.MustCompile(`(?i)path|file|dir|^name$|^src$|^dst$`)
	keyName  = regexp.MustCompile(`(?i)key|name|^id$|^k$`)
)

func (m *Mutator) text(name string) (word string) {
	switch {
	case m.api.Uses.Files && pathName.MatchString(name) && !m.oneIn(5):
		word = pick(m.random, []string{"a.txt", "a.txt", "b.log", "d/a.txt", "."})
	case m.oneIn(6) || keyName.MatchString(name) && m.oneIn(2):
		word = pick(m.random, []string{"a", "b", "c", "d", "e", "ab", "A"})
	default:
		word = m.words.word(m.random, m.texts)
	}
	m.texts = append(m.texts, word)
	return word
}

var (
	awkwardIntegers = []int64{-1, -2, 9, 10, 11, 16, 63, 64, 65, 99, 100, 127, 128, 255, 256, 1000, 0xd800, 0xfffd, 0x10ffff, 1 << 16, math.MaxInt32, math.MinInt32, 1 << 32, 1<<53 + 1, math.MaxInt64, math.MinInt64}
	awkwardFloats   = []float64{0.1, 0.5, -0.5, 1.5, 2.5, 1.005, 1e-7, 1e6, 1e15, 1e20, 1e21, 1 << 53, 1 << 63, 123456.789, math.MaxFloat64, math.SmallestNonzeroFloat64, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN()}
	durations       = []time.Duration{0, time.Millisecond, 100 * time.Millisecond, time.Second, time.Second, 2 * time.Second, 10 * time.Second, time.Minute, time.Minute, time.Hour, math.MaxInt64}
)

const duration = "⟦time⟧.Duration"

func (m *Mutator) number(p api.Param) uint64 {
	switch t := p.Type; {
	case t.Kind == reflect.Bool:
		return uint64(m.random.IntN(2))
	case t.IsFloat():
		return math.Float64bits(m.float())
	case t.Name == duration && !m.oneIn(6):
		m.numbers = append(m.numbers, uint64(pick(m.random, durations)))
		return m.numbers[len(m.numbers)-1]
	}
	n := narrow(p.Type, m.integer())
	m.numbers = append(m.numbers, n)
	return n
}

func (m *Mutator) float() float64 {
	switch m.random.IntN(4) {
	case 0:
		return pick(m.random, awkwardFloats)
	case 1:
		return m.random.NormFloat64() * math.Pow10(m.random.IntN(12)-4)
	}
	return float64(m.integer()) / pick(m.random, []float64{1, 1, 4, 10, 100})
}

func (m *Mutator) integer() int64 {
	switch n := m.random.IntN(20); {
	case n < 3 && len(m.numbers) > 0:
		return int64(pick(m.random, m.numbers))
	case n >= 3 && n < 6 && len(m.words.numbers) > 0:
		return pick(m.random, m.words.numbers) + pick(m.random, []int64{-1, 0, 0, 1})
	case n == 6 || n == 7:
		return pick(m.random, awkwardIntegers)
	case n == 8:
		return m.random.Int64() >> m.random.IntN(63) * pick(m.random, []int64{1, 1, -1})
	}
	return pick(m.random, []int64{0, 1, 1, 2, 2, 3, 3, 4, 5, 8})
}

// narrow returns the bits of n as an integer of type t holds it.
func narrow(t *api.Type, n int64) uint64 {
	unused := 64 - t.Bits
	if t.IsSigned() {
		return uint64(n << unused >> unused)
	}
	return uint64(n) << unused >> unused
}

// size returns a length or a count that is at or just past a limit.
func (m *Mutator) size(most int) int {
	limit := pick(m.random, []int64{8, 12, 16, 32, 64, 128, 256, 512, 1024, 4096})
	if len(m.words.limits) > 0 && m.oneIn(2) {
		limit = pick(m.random, m.words.limits)
	} else if m.oneIn(30) {
		limit = pick(m.random, []int64{32 << 10, 64 << 10})
	}
	if n := int(min(limit, 1<<30)); 2*n+1 <= most {
		return pick(m.random, []int{n - 1, n, n + 1, n + 1, n + 2, 2*n + 1})
	} else if n < most {
		return n + 1
	}
	return 20
}

// anything returns a value for an empty interface.
func (m *Mutator) anything(name string, at place) value.Value {
	switch n := m.random.IntN(20); {
	case n < 1:
		return value.Value{}
	case n < 2 && m.api.ByKey[api.Twin] != nil:
		return m.call(api.Source{Func: m.api.ByKey[pick(m.random, []string{api.Twin, api.OtherTwin})]}, at)
	case n < 7 && len(m.api.Samples) > 0 && !m.isTight(at):
		return m.held(pick(m.random, m.api.Samples), name, at)
	}
	wire := m.someType(at.depth)
	if wire.Kind != reflect.Pointer && wire.Kind != reflect.Interface && at.depth <= 1 && m.oneIn(4) { // for the code to fill
		wire = &value.Type{Kind: reflect.Pointer, Elem: wire}
	}
	t := m.api.Resolve(wire)
	if t == nil || !t.IsLiteral {
		t = m.api.Type("string")
	}
	return m.held(t, name, at)
}

var scalars = []reflect.Kind{
	reflect.String, reflect.String, reflect.String, reflect.String, reflect.Int, reflect.Int, reflect.Int, reflect.Bool, reflect.Float64, reflect.Float64,
	reflect.Float32, reflect.Int8, reflect.Int32, reflect.Int64, reflect.Uint8, reflect.Uint16, reflect.Uint, reflect.Uint64,
}

func (m *Mutator) someType(depth int) *value.Type {
	switch n := m.random.IntN(20); {
	case depth >= 4 || n < 10:
		return &value.Type{Kind: pick(m.random, scalars)}
	case n < 11 && len(m.api.Samples) > 0:
		return pick(m.random, m.api.Samples).Wire
	case n < 12:
		return &value.Type{Kind: reflect.Pointer, Elem: m.someType(depth + 2)}
	case n < 13:
		return &value.Type{Kind: reflect.Array, Len: 2, Elem: m.someType(depth + 2)}
	case n < 15:
		return &value.Type{Kind: reflect.Slice, Elem: m.partType(depth + 1)}
	case n < 17:
		return &value.Type{Kind: reflect.Map, Key: &value.Type{Kind: pick(m.random, scalars[:5])}, Elem: m.partType(depth + 1)}
	}
	t := &value.Type{Kind: reflect.Struct}
	for _, name := range []string{"A", "Name", "ID", "Value"}[m.random.IntN(4):] {
		t.Fields = append(t.Fields, value.Field{Name: name, Tag: m.tag(), Type: m.partType(depth + 1)})
	}
	return t
}

func (m *Mutator) partType(depth int) *value.Type {
	if m.oneIn(3) {
		return &value.Type{Kind: reflect.Interface}
	}
	return m.someType(depth)
}

func (m *Mutator) tag() string {
	if m.oneIn(2) {
		return ""
	} else if len(m.words.wholeTags) > 0 && m.oneIn(2) {
		return pick(m.random, m.words.wholeTags)
	}
	name := pick(m.random, []string{"a", "b", "name", "Name", "-", ""})
	if option := m.words.word(m.random, []string{"omitempty"}); m.oneIn(2) && len(option) < 20 && !strings.ContainsFunc(option, isAwkwardInTag) {
		name += "," + option
	}
	return pick(m.random, m.words.tags) + `:"` + name + `"`
}

func isAwkwardInTag(r rune) bool { return r <= ' ' || r > 'z' || r == '"' || r == '\\' || r == '`' }
