package mutator

// This file changes the steps of a history.

import (
	"reflect"
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// step returns a call. Its first argument is receiver, unless that is nil.
func (m *Mutator) step(fn *api.Func, receiver *api.Variable, at place) value.Step {
	step := value.Step{ID: m.newID(), Func: fn.Key, Args: make([]value.Value, len(fn.Params))}
	for i, param := range fn.Params {
		if i == 0 && receiver != nil {
			step.Args[i] = receiver.Ref()
		} else {
			step.Args[i] = m.value(param, at)
		}
	}
	return step
}

func (m *Mutator) insertCall(h value.History, at int, fn *api.Func, receiver *api.Variable) value.History {
	m.budget = valuesInStep
	step := m.step(fn, receiver, place{scope: m.api.ScopeAfter(h[:at])})
	return slices.Insert(h, at, m.hoist([]value.Step{step})...)
}

// position returns where to insert a step. The end is the likeliest.
func (m *Mutator) position(h value.History) int {
	if m.oneIn(2) {
		return len(h)
	}
	return m.random.IntN(len(h) + 1)
}

// user returns a variable with something to do with it, or nil.
func (m *Mutator) user(scope []api.Variable) (*api.Func, *api.Variable) {
	for _, i := range m.random.Perm(len(scope)) {
		v := &scope[i]
		if len(v.Type.Users) == 0 || !v.IsResult && len(v.Type.Stubs) > 0 && m.oneIn(2) {
			continue
		}
		for tries := range 4 {
			if fn := pick(m.random, v.Type.Users); m.canCall(fn) && (fn.IsCaller || tries > 0) && (!mayExit(fn) || tries == 3) {
				return fn, v
			}
		}
	}
	return nil, nil
}

func (m *Mutator) addCall(h value.History) value.History {
	at := m.position(h)
	if len(m.settings) > 0 && m.oneIn(6) {
		return m.insertCall(h, 0, pick(m.random, m.settings), nil)
	} else if fn, receiver := m.user(m.api.ScopeAfter(h[:at])); fn != nil && !m.oneIn(4) {
		return m.insertCall(h, at, fn, receiver)
	} else if len(m.others) > 0 && m.oneIn(3) {
		return m.insertCall(h, at, pick(m.random, m.others), nil)
	}
	return m.insertCall(h, at, pick(m.random, m.focus), nil)
}

// copyOf returns a step that does the same as another, with new IDs for it and its stubs.
func (m *Mutator) copyOf(step value.Step) value.Step {
	h, ids := value.History{step}.Clone(), map[int]int{}
	renew := func(id *int) {
		ids[*id] = m.newID()
		*id = ids[*id]
	}
	renew(&h[0].ID)
	h.Walk(func(v *value.Value) {
		if v.Script != nil {
			renew(&v.Script.ID)
			for i := range v.Script.Steps {
				renew(&v.Script.Steps[i].ID)
			}
		} else if id, isInner := ids[v.Step]; isInner && v.Kind == value.Ref {
			v.Step = id
		}
	})
	return h[0]
}

// callAgain repeats a call later, often with one difference. A cache must tell the two apart.
func (m *Mutator) callAgain(h value.History) value.History {
	from := m.random.IntN(len(h))
	at := max(from+1, m.position(h))
	h = slices.Insert(h, at, m.copyOf(h[from]))
	spots := slices.DeleteFunc(m.spots(h), func(s api.Spot) bool { return s.In != &h[at] })
	texts := slices.DeleteFunc(slices.Clone(spots), func(s api.Spot) bool { return s.Kind != value.Text || s.Counter != 0 })
	switch n := m.random.IntN(8); {
	case n < 2 || len(spots) == 0:
	case n == 2 && len(texts) > 1: // the same texts, split in another place
		i := m.random.IntN(len(texts) - 1)
		both := texts[i].Text + texts[i+1].Text
		cut := m.random.IntN(len(both) + 1)
		texts[i].Text, texts[i+1].Text = both[:cut], both[cut:]
	case n == 3 && len(texts) > 0:
		s := pick(m.random, texts)
		s.Text = lookalike(m.random, s.Text)
	default:
		m.changeSpot(pick(m.random, spots))
	}
	return h
}

// remove takes out a step, with those that use it, or else all that have nothing to do with it.
func (m *Mutator) remove(h value.History) value.History {
	i := m.random.IntN(len(h))
	if len(h) > 6 && m.oneIn(2) {
		return about(h, h[i].ID, true)
	}
	return h.Without(i, i+1)
}

func (m *Mutator) move(h value.History) value.History {
	i := m.random.IntN(len(h))
	step := h[i]
	h = slices.Delete(h, i, i+1)
	return m.hoist(m.repair(slices.Insert(h, m.random.IntN(len(h)+1), step)))
}

// splice appends another history, or makes some of its calls on the objects of this one.
func (m *Mutator) splice(h, other value.History) value.History {
	other = other.Shifted(m.lastID)
	m.lastID = max(m.lastID, other.LastID())
	if m.oneIn(2) && len(other) > 0 {
		other = other[m.random.IntN(len(other)):]
	}
	return m.hoist(m.repair(slices.Insert(h, m.position(h), other...)))
}

// feedBack passes a text that a call has returned to a later call, as from Marshal to Unmarshal.
func (m *Mutator) feedBack(h value.History) value.History {
	h = m.addCall(h)
	spots := m.spots(h)
	for _, i := range m.random.Perm(len(spots)) {
		s := spots[i]
		for _, v := range slices.Backward(s.Scope) {
			if v.IsResult && !v.Type.IsNumber() && s.Kind != value.Ref && api.FitOf(v.Type, s.Param.Type) == api.AsItIs && v.Type.Name != "error" {
				*s.Value = named(s.Field, v.Ref())
				return h
			}
		}
	}
	return h
}

// repeat makes a step run many times, mostly with a counter in its keys.
func (m *Mutator) repeat(h value.History) value.History {
	at := m.random.IntN(len(h))
	if m.oneIn(2) {
		h = slices.Insert(h, at+1, m.copyOf(h[at]))
		at++
	}
	times := pick(m.random, []int{2, 3, 5, 9, 17, m.size(mostRounds), m.size(mostRounds)})
	if !m.canRepeat(&h[at]) || times*h[at:at+1].Size() > 100*mostRounds {
		return h
	}
	if h[at].Times = times; !m.oneIn(4) {
		m.addCounters(h, at)
	}
	return h
}

func (m *Mutator) canRepeat(step *value.Step) bool {
	role := m.api.ByKey[step.Func].Role
	return !hasStub(step.Args) && (role == api.Function || role == api.Method)
}

// addCounters makes some of a step's texts and numbers differ in each round. It reports whether there were any.
func (m *Mutator) addCounters(h value.History, at int) bool {
	leaves := slices.DeleteFunc(m.spots(h), func(s api.Spot) bool {
		isCountable := s.Kind == value.Text && s.Field != "Method" || s.Kind == value.Number && m.api.Concrete(s).Kind != reflect.Bool
		return s.In != &h[at] || !isCountable
	})
	if len(leaves) > 1 && m.oneIn(2) {
		i := m.random.IntN(len(leaves)) * m.random.IntN(2)
		leaves = leaves[i : i+1]
	}
	for _, s := range leaves {
		s.Counter = value.Digits
		if s.Kind != value.Text {
			continue
		}
		s.Bits = uint64(len(s.Text))
		if tokens := wordToken.FindAllStringIndex(s.Text, 50); len(tokens) > 0 {
			s.Bits = uint64(pick(m.random, tokens)[1])
		}
		if s.Bits > 0 && s.Text[s.Bits-1] > '9' {
			s.Counter = value.Letters
		}
	}
	return len(leaves) > 0
}

// lookAtAll asks an object all that can be asked without making up an argument, and for the keys that the history has used.
func (m *Mutator) lookAtAll(h value.History) value.History {
	objects := slices.DeleteFunc(m.api.ScopeAfter(h), func(v api.Variable) bool { return len(v.Type.Users) == 0 })
	if len(objects) == 0 {
		return h
	}
	return m.ask(h, pick(m.random, objects))
}

func (m *Mutator) ask(h value.History, v api.Variable) value.History {
	const most = 8
	added := 0
	for _, i := range m.random.Perm(len(v.Type.Users)) {
		fn := v.Type.Users[i]
		isQuestion := len(fn.Params) == 1 && len(fn.Results) > 0 || len(fn.Params) <= 3 && (len(fn.Results) > 0 || len(fn.Params) == 1) && m.oneIn(4)
		if isQuestion && m.canCall(fn) && !mayExit(fn) && added < most {
			h, added = m.insertCall(h, len(h), fn, &v), added+1
		}
	}
	return h
}

// Inspect returns a history that goes on to ask the objects which a call of the change has returned all that takes no argument.
func (m *Mutator) Inspect(h value.History) value.History { return m.finish(m.inspect(m.begin(h))) }

func (m *Mutator) inspect(h value.History) value.History {
	const most = 10
	isObject := func(v api.Variable) bool { return v.IsResult && len(v.Type.Users) > 0 }
	var objects []api.Variable
	for i := range h {
		if made := slices.DeleteFunc(m.api.Declare(nil, &h[i]), func(v api.Variable) bool { return !isObject(v) }); len(made) > 0 && m.api.ByKey[h[i].Func].IsTarget && (objects == nil || !m.oneIn(3)) {
			objects = made
		}
	}
	for end := len(h) + most; len(objects) > 0; objects = objects[1:] {
		v := objects[0]
		for _, i := range m.random.Perm(len(v.Type.Users)) {
			fn := v.Type.Users[i]
			isQuestion := len(fn.Params) == 1 && slices.ContainsFunc(fn.Results, func(t *api.Type) bool { return t.Name != "error" && t != v.Type })
			if (isQuestion || fn.Picks()) && m.canCall(fn) && len(h) < end {
				h = m.insertCall(h, len(h), fn, &v)
				objects = append(objects, slices.DeleteFunc(m.api.Declare(nil, &h[len(h)-1]), func(v api.Variable) bool { return !isObject(v) })...)
			}
		}
	}
	return h
}

// wait lets time pass, and mostly asks again what was asked before.
func (m *Mutator) wait(h value.History) value.History {
	if !m.api.Uses.Clock {
		return m.addCall(h)
	}
	at := max(1, m.position(h))
	steps := []value.Step{m.pause()}
	if m.oneIn(2) {
		steps[0] = m.pauseWithin(h)
	}
	if !m.oneIn(3) {
		steps = append(steps, m.copyOf(h[at-1-m.random.IntN(min(at, 3))]))
	}
	return slices.Insert(h, at, steps...)
}
