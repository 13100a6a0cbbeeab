package api

import (
	"reflect"

	"github.com/hotline/hotline/internal/rt/value"
)

// A Variable is a slot that a value can refer to.
type Variable struct {
	Step, Slot int
	Type       *Type
	IsResult   bool
}

// Ref returns a value that refers to v.
func (v Variable) Ref() value.Value { return value.Value{Kind: value.Ref, Step: v.Step, Slot: v.Slot} }

// Is reports whether a value refers to v.
func (v Variable) Is(ref value.Value) bool {
	return ref.Kind == value.Ref && ref.Step == v.Step && ref.Slot == v.Slot
}

// A Spot is a value in a history, with what is known of where it stands.
type Spot struct {
	*value.Value
	Param
	Scope []Variable
	// In is the step whose arguments hold it. IsArgument means that it is the whole of one.
	In         *value.Step
	IsArgument bool
}

// Concrete returns the type that the value is written as. For a literal in an interface that is not the spot's own.
func (a *API) Concrete(s Spot) *Type {
	if s.Value.Type != nil && s.Param.Type.Kind == reflect.Interface {
		return a.Resolve(s.Value.Type)
	}
	return s.Param.Type
}

// StubOf returns the type whose methods a stub has, or nil.
func (a *API) StubOf(s Spot) *Type {
	if s.Script.Type == "" {
		return s.Param.Type
	}
	return a.types[s.Script.Type]
}

// Declare adds the slots of a step to a scope.
func (a *API) Declare(scope []Variable, step *value.Step) []Variable {
	fn := a.ByKey[step.Func]
	if fn.Role == Setting || len(fn.Results) == 0 && fn.Role == Action || step.Thread > 0 {
		return scope
	}
	for slot := range len(fn.Results) + len(fn.Params) {
		if arg := slot - len(fn.Results); arg < 0 || step.Args[arg].Kind != value.Ref {
			scope = append(scope, Variable{step.ID, slot, fn.Slot(slot), arg < 0})
		}
	}
	return scope
}

// ScopeAfter returns the slots that a step after the history can use.
func (a *API) ScopeAfter(h value.History) (scope []Variable) {
	for i := range h {
		scope = a.Declare(scope, &h[i])
	}
	return scope
}

// HookScope returns the slots that the steps of a stub's script start with.
func (a *API) HookScope(s Spot) []Variable {
	scope := s.Scope[:len(s.Scope):len(s.Scope)]
	for slot := 0; s.In != nil && s.In.Thread == 0 && s.In.Times <= 1 && slot < len(a.ByKey[s.In.Func].Results); slot++ {
		if t := a.ByKey[s.In.Func].Results[slot]; t.Kind == reflect.Pointer { // the object that the stub is given to
			scope = append(scope, Variable{s.In.ID, slot, t, true})
		}
	}
	if s.Script.Hook == "Read" || s.Script.Hook == "Write" { // how the bytes are split into calls is no promise
		return scope
	}
	for slot, t := range a.StubOf(s).Method(s.Script.Hook).Params {
		scope = append(scope, Variable{Step: s.Script.ID, Slot: slot, Type: t})
	}
	return scope
}

// Walk calls visit for each value in a history, outer ones first. It may replace the value, which must then suit its spot.
func (a *API) Walk(h value.History, visit func(Spot)) { a.walkSteps(h, nil, visit) }

func (a *API) walkSteps(steps []value.Step, scope []Variable, visit func(Spot)) {
	for i := range steps {
		step := &steps[i]
		for j, param := range a.ByKey[step.Func].Params {
			a.walk(Spot{&step.Args[j], param, scope[:len(scope):len(scope)], step, true}, visit)
		}
		scope = a.Declare(scope, step)
	}
}

func (a *API) walk(s Spot, visit func(Spot)) {
	visit(s)
	part := func(v *value.Value, param Param) { a.walk(Spot{v, param, s.Scope, s.In, false}, visit) }
	if s.Kind == value.Stub {
		for _, answer := range s.Script.Answers {
			for i, t := range a.StubOf(s).Method(answer.Field).Results {
				part(&answer.Items[i], Param{Type: t, MayBeNil: t.Name == "error"})
			}
		}
		if len(s.Script.Steps) > 0 {
			a.walkSteps(s.Script.Steps, a.HookScope(s), visit)
		}
	}
	for i := range s.Items {
		part(&s.Items[i], a.Item(s, i))
	}
}

// Item describes one of the items of a value.
func (a *API) Item(s Spot, i int) Param {
	if s.Kind == value.Call {
		return a.ByKey[s.Text].Params[i]
	}
	switch t := a.Concrete(s); {
	case s.Kind == value.Struct:
		return Param{Name: s.Items[i].Field, Type: t.Field(s.Items[i].Field), MayBeNil: true}
	case t.Kind == reflect.Map && i%2 == 0:
		return Param{Name: "key", Type: t.Key}
	default:
		return Param{Name: s.Name, Type: t.Elem, MayBeNil: t.Elem.IsAny(), IsPointee: t.Kind == reflect.Pointer}
	}
}

// CanBeZero reports whether a careful caller would pass the zero value.
func (p Param) CanBeZero() bool {
	switch p.Type.Kind {
	case reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan:
		return p.MayBeNil || p.Type.IsAny()
	}
	return p.Type.IsLiteral || p.MayBeNil
}
