package mutator

// This file varies the types of the values behind empty interfaces, for code that works by reflection.

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

func isTyped(s api.Spot) bool { return s.Value.Type != nil && s.Param.Type.IsAny() }

// retype gives a value in an interface a type that differs in one part.
func (m *Mutator) retype(h value.History) {
	spots := slices.DeleteFunc(m.spots(h), func(s api.Spot) bool { return !isTyped(s) })
	if len(spots) == 0 {
		m.changeValue(h)
		return
	}
	s := pick(m.random, spots)
	m.giveType(s, m.varyType(s.Value.Type))
}

func (m *Mutator) giveType(s api.Spot, wire *value.Type) {
	t := m.api.Resolve(wire)
	if t == nil || !t.IsLiteral {
		return
	}
	m.budget = valuesInStep
	v := m.held(t, s.Name, place{s.Scope, 1})
	if t.Kind == reflect.Pointer && t.Elem.Kind == reflect.Struct && m.oneIn(2) {
		v.Items[0] = m.toFill(t.Elem, 3)
	}
	*s.Value = named(s.Field, v)
}

// toFill returns a value as a caller prepares it for a decoder: with its structs in place, and with slices that have been emptied.
func (m *Mutator) toFill(t *api.Type, depth int) (v value.Value) {
	switch {
	case depth == 0 || !t.IsLiteral:
	case t.Kind == reflect.Struct:
		v.Kind = value.Struct
		for _, field := range t.Fields {
			if part := m.toFill(field.Type, depth-1); part.Kind != value.Zero {
				v.Items = append(v.Items, named(field.Name, part))
			}
		}
	case t.Kind == reflect.Pointer && t.Elem.Kind == reflect.Struct:
		v = value.Value{Kind: value.Pointer, Items: []value.Value{m.toFill(t.Elem, depth)}}
	case t.Kind == reflect.Slice && !t.IsBytes():
		v = value.Value{Kind: value.List, Spare: 4}
	}
	return v
}

// withTypes returns the histories that reshape the last struct which is passed as any value.
func (m *Mutator) withTypes(h value.History) (all []value.History) {
	const most = 30
	for i, s := range slices.Backward(m.spots(h)) {
		if !isTyped(s) || !s.IsArgument || len(structIn(s.Value.Type).Fields) == 0 {
			continue
		}
		for n := range most {
			changed := h.Clone()
			m.giveType(m.spots(changed)[i], withStruct(s.Value.Type, func(t *value.Type) *value.Type { return m.reshape(t, n) }))
			all = append(all, m.finish(changed))
		}
		break
	}
	return all
}

func structIn(t *value.Type) *value.Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

func withStruct(t *value.Type, change func(*value.Type) *value.Type) *value.Type {
	if t.Elem == nil {
		return change(t)
	}
	outer := *t
	outer.Elem = withStruct(t.Elem, change)
	return &outer
}

var nameInTag = regexp.MustCompile(`:"[^,"]*`)

// namedField mostly returns the index of a field that a text of the history names.
func (m *Mutator) namedField(fields []value.Field) int {
	words, order := wordToken.FindAllString(strings.ToLower(strings.Join(m.texts, " ")), 200), m.random.Perm(len(fields))
	for _, i := range order {
		inTag := wordToken.FindAllString(strings.ToLower(nameInTag.FindString(fields[i].Tag)), -1)
		isInTag := len(inTag) > 0 && !slices.ContainsFunc(inTag, func(word string) bool { return !slices.Contains(words, word) })
		if (isInTag || slices.Contains(words, strings.ToLower(fields[i].Name))) && !m.oneIn(8) {
			return i
		}
	}
	return order[0]
}

// reshape changes the fields of a struct in one of several ways. Each keeps the names that an input may have.
func (m *Mutator) reshape(t *value.Type, way int) *value.Type {
	fields, i := slices.Clone(t.Fields), m.namedField(t.Fields)
	fields[i].Embedded = false
	twin := fields[i]
	switch way % 8 {
	case 0: // as it is, for another value
		return t
	case 1: // a field whose name differs only in its case
		if twin.Name = strings.ToUpper(twin.Name); twin.Name == fields[i].Name {
			twin.Name = twin.Name[:1] + strings.ToLower(twin.Name[1:])
		}
		twin.Tag = nameInTag.ReplaceAllStringFunc(twin.Tag, strings.ToUpper)
		if twin.Name == fields[i].Name && twin.Tag != fields[i].Tag {
			twin.Name += "2"
		}
	case 2: // two fields with one tag
		twin.Name += "2"
	case 3: // the same, with no name in it
		fields[i].Tag = nameInTag.ReplaceAllString(cmp.Or(twin.Tag, pick(m.random, m.words.tags)+`:""`), `:"`)
		twin.Name, twin.Tag = twin.Name+"2", fields[i].Tag
	case 4:
		if fields[i].Type = twin.Type.Elem; twin.Type.Kind != reflect.Pointer {
			fields[i].Type = &value.Type{Kind: reflect.Pointer, Elem: twin.Type}
		}
	case 5:
		fields = fields[i : i+1]
	case 6:
		fields = []value.Field{{Name: "A", Type: pick(m.random, []*value.Type{t, {Kind: reflect.Pointer, Elem: t}, {Kind: reflect.Pointer, Elem: t}})}}
	case 7:
		fields[i].Tag = m.tag()
	}
	if twin.Name != t.Fields[i].Name && !slices.ContainsFunc(fields, func(f value.Field) bool { return f.Name == twin.Name }) {
		fields = slices.Insert(fields, i+m.random.IntN(2), twin)
	}
	return &value.Type{Kind: reflect.Struct, Fields: fields}
}

func (m *Mutator) varyType(t *value.Type) *value.Type {
	varied := *t
	switch {
	case len(t.Fields) > 0 && m.oneIn(2):
		return m.reshape(t, m.random.IntN(8))
	case len(t.Fields) > 0:
		varied.Fields = slices.Clone(t.Fields)
		field := &varied.Fields[m.random.IntN(len(t.Fields))]
		field.Type, field.Embedded = m.varyType(field.Type), false
	case t.Elem != nil && !m.oneIn(8):
		varied.Elem = m.varyType(t.Elem)
	case m.oneIn(3) && len(m.api.Samples) > 0:
		return pick(m.random, m.api.Samples).Wire
	case m.oneIn(6):
		return &value.Type{Kind: pick(m.random, []reflect.Kind{reflect.Pointer, reflect.Slice}), Elem: t}
	default:
		return &value.Type{Kind: pick(m.random, scalars[3:])}
	}
	return &varied
}
