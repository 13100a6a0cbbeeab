package mutator

// This file makes the parts of a history fit each other: a name in a text, and the field, key or file that it stands for.

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// link replaces a word in a text with a name that another value has.
func (m *Mutator) link(h value.History) {
	var names []string
	var texts []api.Spot
	for _, s := range m.spots(h) {
		if s.Kind == value.Text && s.Counter == 0 && len(s.Text) <= longestWord {
			texts, names = append(texts, s), append(names, wordToken.FindAllString(s.Text, 2)...)
		} else if s.Value.Type != nil {
			names = append(names, fieldNames(m.api.Concrete(s), 3)...)
		}
	}
	if len(texts) == 0 || len(names) == 0 {
		return
	}
	s := pick(m.random, texts)
	if words := wordToken.FindAllString(s.Text, 50); len(words) > 0 {
		s.Text = strings.ReplaceAll(s.Text, pick(m.random, words), pick(m.random, names))
	} else {
		s.Text += pick(m.random, names)
	}
}

func fieldNames(t *api.Type, depth int) (names []string) {
	if t.Elem != nil && depth > 0 {
		return fieldNames(t.Elem, depth-1)
	}
	for i := 0; i < len(t.Fields) && depth > 0; i++ {
		names = append(append(names, t.Fields[i].Name), fieldNames(t.Fields[i].Type, depth-1)...)
	}
	return names
}

// addFile first writes a file whose name is a word of the history.
func (m *Mutator) addFile(h value.History) value.History {
	words := wordToken.FindAllString(strings.Join(m.texts, " "), 50)
	if len(words) == 0 || m.api.ByKey[api.WriteFile] == nil {
		return m.callAgain(h)
	}
	return slices.Insert(h, 0, value.Step{ID: m.newID(), Func: api.WriteFile, Args: []value.Value{text(pick(m.random, words)), text(m.text(""))}})
}

// retype gives a value in an interface a type that differs in one part.
func (m *Mutator) retype(h value.History) {
	spots := slices.DeleteFunc(m.spots(h), func(s api.Spot) bool { return s.Value.Type == nil || !s.Param.Type.IsAny() })
	if len(spots) == 0 {
		m.changeValue(h)
		return
	}
	s := pick(m.random, spots)
	if t := m.api.Resolve(m.varyType(s.Value.Type)); t != nil && t.IsLiteral {
		m.budget = valuesInStep
		*s.Value = named(s.Field, m.held(t, s.Name, place{s.Scope, 1}))
	}
}

func (m *Mutator) varyType(t *value.Type) *value.Type {
	varied := *t
	switch {
	case len(t.Fields) > 0:
		varied.Fields = slices.Clone(t.Fields)
		if field := &varied.Fields[m.random.IntN(len(t.Fields))]; m.oneIn(4) {
			field.Tag = m.tag()
		} else {
			field.Type, field.Embedded = m.varyType(field.Type), false
		}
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
