package mutator

import (
	"reflect"
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

func (m *Mutator) knownSteps(steps []value.Step) []value.Step {
	return slices.DeleteFunc(steps, func(step value.Step) bool { return !m.isKnown(step.Func, step.Args) })
}

func (m *Mutator) isKnown(key string, args []value.Value) bool {
	fn := m.api.ByKey[key]
	return fn != nil && len(fn.Params) == len(args) && m.canCall(fn)
}

// repair replaces what does not suit its spot, such as a reference to a step that is gone.
func (m *Mutator) repair(h value.History) value.History {
	m.api.Walk(h, func(s api.Spot) {
		if !m.suits(s) {
			m.replace(s)
		}
	})
	return h
}

func (m *Mutator) replace(s api.Spot) {
	field := s.Field
	m.budget = valuesInStep
	*s.Value = m.value(s.Param, place{scope: s.Scope, depth: 1})
	s.Field = field
}

// suits may also drop parts of the value, to make it suit.
func (m *Mutator) suits(s api.Spot) bool {
	switch s.Kind {
	case value.Zero:
		return !s.Param.Type.Has("WriteHeader") && m.api.Concrete(s) != nil && api.FitOf(m.api.Concrete(s), s.Param.Type) == api.AsItIs
	case value.Ref:
		return slices.ContainsFunc(s.Scope, func(v api.Variable) bool {
			return v.Step == s.Step && v.Slot == s.Slot && api.FitOf(v.Type, s.Param.Type) != api.NoFit
		})
	case value.Call:
		return m.isKnown(s.Text, s.Items) && s.Slot < len(m.api.ByKey[s.Text].Results) && api.FitOf(m.api.ByKey[s.Text].Results[s.Slot], s.Param.Type) != api.NoFit
	case value.Stub:
		return m.stubSuits(s)
	}
	t := m.api.Concrete(s)
	if t == nil || !t.IsLiteral || api.FitOf(t, s.Param.Type) != api.AsItIs {
		return false
	}
	switch s.Kind {
	case value.Number:
		return t.IsNumber()
	case value.Text:
		return t.IsText()
	case value.Pointer:
		return t.Kind == reflect.Pointer && len(s.Items) == 1
	case value.Struct:
		s.Items = slices.DeleteFunc(s.Items, func(item value.Value) bool { return t.Field(item.Field) == nil })
		return t.Kind == reflect.Struct
	case value.List:
		return t.Kind == reflect.Slice || t.Kind == reflect.Array && len(s.Items) <= t.Len || t.Kind == reflect.Map && len(s.Items)%2 == 0
	}
	return false
}

func (m *Mutator) stubSuits(s api.Spot) bool {
	stub := m.api.StubOf(s)
	if !slices.Contains(s.Param.Type.Stubs, stub) {
		return false
	}
	s.Script.Answers = slices.DeleteFunc(s.Script.Answers, func(answer value.Value) bool {
		return stub.Method(answer.Field) == nil || len(stub.Method(answer.Field).Results) != len(answer.Items)
	})
	s.Script.Steps = m.knownSteps(s.Script.Steps)
	return len(s.Script.Steps) == 0 || stub.Method(s.Script.Hook) != nil
}
