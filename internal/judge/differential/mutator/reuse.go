package mutator

// This file has the caller use its memory again. Code that keeps such memory, or knows it by its address, goes wrong.

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// refill makes a call again, with a list or a record that it was passed and that the caller has changed since.
func (m *Mutator) refill(h value.History) value.History {
	for _, at := range m.random.Perm(len(h)) {
		if params := m.refillable(h[at]); len(params) > 0 {
			return m.refilled(h, at, pick(m.random, params))
		}
	}
	return m.callAgain(h)
}

// refillable returns the indexes of the arguments that a step makes, and that can be refilled.
func (m *Mutator) refillable(step value.Step) (params []int) {
	for i, param := range m.api.ByKey[step.Func].Params {
		arg := step.Args[i]
		if param.Type.Refill != nil && step.Thread == 0 && step.Times <= 1 && (arg.Kind == value.Text || arg.Kind == value.List || arg.Kind == value.Pointer) && !hasStub(arg.Items) {
			params = append(params, i)
		}
	}
	return params
}

func (m *Mutator) refilled(h value.History, at, param int) value.History {
	fn, again := m.api.ByKey[h[at].Func], m.copyOf(h[at])
	var leaves []*value.Value
	again.Args[param].Walk(func(v *value.Value) {
		if v.Kind == value.Text && v.Text != "" || v.Kind == value.Number && v.Bits < 1<<7 {
			leaves = append(leaves, v)
		}
	})
	for i, only := 0, m.random.IntN(2*len(leaves)+1); i < len(leaves); i++ { // one of them or all, with their lengths kept
		switch v := leaves[i]; {
		case only < len(leaves) && only != i:
		case v.Kind == value.Number:
			v.Bits ^= 1
		case fn.Params[param].Type.IsBytes():
			v.Text = m.respell(v.Text)
		default:
			v.Text += "x"
		}
	}
	passed := value.Value{Kind: value.Ref, Step: h[at].ID, Slot: len(fn.Results) + param}
	again.Args[param] = made(fn.Params[param].Type.Refill.Key, passed, again.Args[param])
	return slices.Insert(h, at+1, again)
}

// withReuse returns the histories that make the last call again, after the caller has changed what it passed or was given.
func (m *Mutator) withReuse(h value.History) (all []value.History) {
	last := len(h) - 1
	for _, param := range slices.Repeat(m.refillable(h[last]), 4) {
		all = append(all, m.refilled(h.Clone(), last, param))
	}
	twice := append(h.Clone(), m.copyOf(h[last])) // a cache may share only what it has kept
	for _, h := range []value.History{h, twice} {
		for _, v := range m.api.Declare(nil, &h[len(h)-1]) {
			if canBeOverwritten(v) {
				all = append(all, append(h.Clone(), value.Step{ID: m.newID(), Func: worker.Overwrite, Args: []value.Value{v.Ref()}}, m.copyOf(h[last])))
			}
		}
	}
	return all
}

// overwrite makes the caller reuse memory that it has passed or been given, and mostly call again.
func (m *Mutator) overwrite(h value.History) value.History {
	at := m.position(h)
	owned := slices.DeleteFunc(m.api.ScopeAfter(h[:at]), func(v api.Variable) bool { return !canBeOverwritten(v) })
	if len(owned) == 0 {
		return m.callAgain(h)
	}
	v, how := pick(m.random, owned), worker.Overwrite
	if v.Type.Kind == reflect.Slice && v.Type.Elem.Kind == reflect.Slice && m.oneIn(2) {
		how = worker.AppendToEach
	}
	h = slices.Insert(h, at, value.Step{ID: m.newID(), Func: how, Args: []value.Value{v.Ref()}})
	if i := slices.IndexFunc(h, func(step value.Step) bool { return step.ID == v.Step }); m.oneIn(2) {
		return append(h, m.copyOf(h[i]))
	}
	return m.lookAtAll(h)
}

// isRecord reports whether t points to a struct with exported numbers or strings. Errors are shared by custom.
func isRecord(t *api.Type) bool {
	isPlain := func(f api.Field) bool { return f.Type.IsNumber() || f.Type.Kind == reflect.String }
	return t.Kind == reflect.Pointer && !t.Has("Error") && slices.ContainsFunc(t.Elem.Fields, isPlain)
}

// canBeOverwritten reports whether a caller who holds a variable can change memory that others may share.
func canBeOverwritten(v api.Variable) bool {
	t := v.Type
	if v.IsResult && (isRecord(t) || t.Kind == reflect.Interface && slices.ContainsFunc(t.Held, isRecord)) {
		return true
	}
	if t.Kind == reflect.Pointer {
		t = t.Elem
	}
	isList := func(t *api.Type) bool { return t.Kind == reflect.Slice || t.Kind == reflect.Map }
	return isList(t) || strings.HasPrefix(t.Name, "⟦math/big⟧.") || t.IsAny() || t.Kind == reflect.Struct && t.IsLiteral && len(t.Users) == 0 && slices.ContainsFunc(t.Fields, func(f api.Field) bool { return isList(f.Type) })
}
