package mutator

// This file aims at state: caches that go stale, and data structures that lose their order.

import (
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// A palette holds the few values that each type of text or number takes, so that keys and times meet again.
type palette map[*api.Type][]value.Value

// usePalette starts one with some of a history's values, and returns what ends it.
func (m *Mutator) usePalette(h value.History) (end func()) {
	m.palette, m.variety = palette{}, pick(m.random, []int{1, 1, 6, 30})
	m.span = pick(m.random, []int{0, 0, 0, 200, 1000})
	for _, s := range m.spots(h) {
		if isPlain := s.Kind == value.Text || s.Kind == value.Number; isPlain && s.IsArgument && s.Param.Type.Name != duration && s.Counter == 0 && len(m.palette[s.Param.Type]) < 2 && m.oneIn(2) {
			m.palette[s.Param.Type] = append(m.palette[s.Param.Type], *s.Value)
		}
	}
	return func() { m.palette = nil }
}

// relative returns a key that a tree or an ordered list keeps next to another.
func (m *Mutator) relative(key string) string {
	shorter := key[:max(len(key)-1, 0)]
	return pick(m.random, []string{key + "a", key + "b", key + "ab", key + "/a", shorter, shorter, shorter + "c", key[:len(key)/2]})
}

// fromPalette reports false unless a workout is being made.
func (m *Mutator) fromPalette(p api.Param, at place) (value.Value, bool) {
	t, colours := p.Type, m.palette
	if colours == nil || !t.IsLiteral && !t.IsAny() || !t.IsText() && !t.IsNumber() && !t.IsAny() {
		return value.Value{}, false
	}
	if n := len(colours[t]); n == 0 || m.oneIn(max(1, n*n*n/m.variety)*(1+4*btoi(t.Name == duration))) {
		m.palette = nil
		v := m.value(p, place{depth: max(at.depth, 3)})
		if m.palette = colours; hasStub([]value.Value{v}) {
			return v, true
		}
		if t.Name == duration && n == 0 && (int64(v.Bits) < int64(time.Millisecond) || v.Bits > uint64(time.Hour)) && !m.oneIn(4) {
			v = number(int64(time.Minute))
		}
		if m.span > 0 && v.Kind == value.Number && t.Bits > 8 && t.IsNumber() && !t.IsFloat() && t.Name != duration && len(t.Constants) == 0 {
			v.Bits = uint64(m.random.IntN(m.span))
		}
		if n > 0 && t.IsText() && v.Kind == value.Text && m.oneIn(2) {
			v.Text = m.relative(pick(m.random, colours[t]).Text)
		}
		colours[t] = append(colours[t], v)
		return v.Clone(), true
	}
	return pick(m.random, colours[t]).Clone(), true
}

// Workout returns a history that goes on with a workout.
func (m *Mutator) Workout(h value.History) value.History { return m.finish(m.workout(m.begin(h))) }

// workout makes many calls on one object, and then asks it what it holds. Each workout uses only a few of its
// methods, since a long run of those finds more than a mix of all, in which one undoes the work of another.
func (m *Mutator) workout(h value.History) value.History {
	objects := slices.DeleteFunc(m.api.ScopeAfter(h), func(v api.Variable) bool {
		return !slices.ContainsFunc(v.Type.Users, func(fn *api.Func) bool { return fn.IsTarget && m.canCall(fn) })
	})
	if len(objects) == 0 {
		return m.callAgain(h)
	}
	v := pick(m.random, objects)
	if !m.oneIn(4) {
		h = about(h, v.Step, m.oneIn(2))
	}
	methods, checkUp := m.someMethods(v)
	if len(methods) == 0 {
		return m.callAgain(h)
	}
	defer m.usePalette(h)()
	for n, pauseRate := pick(m.random, []int{3, 5, 8, 12, 16}), 2+m.random.IntN(3); n > 0; n-- {
		h = m.callOn(h, pick(m.random, methods), v)
		if !m.oneIn(pauseRate) {
			continue
		} else if m.api.Uses.Clock {
			h = append(h, m.pauseWithin(h))
		}
		for _, fn := range checkUp {
			h = m.insertCall(h, len(h), fn, &v)
		}
	}
	return m.audit(h, v)
}

// someMethods returns those for one workout, with the ones that put things in several times.
// The check-up may have a chore, such as Flush or Expire, and a few questions.
func (m *Mutator) someMethods(v api.Variable) (methods, checkUp []*api.Func) {
	some := func(n int, suits func(*api.Func) bool) []*api.Func {
		suited := m.methods(v, suits)
		return suited[:min(n, len(suited))]
	}
	putters := m.putters(v)
	methods = slices.Concat(
		slices.Repeat(putters[:min(len(putters), 1+m.random.IntN(2))], 3),
		some(1+m.random.IntN(2), func(fn *api.Func) bool { return fn.IsCaller }),
		some(m.random.IntN(3), func(fn *api.Func) bool { return fn.IsEdited() }),
		some(m.random.IntN(2), writes),
		some(m.random.IntN(2), func(*api.Func) bool { return true }),
	)
	return methods, slices.Concat(
		some(m.random.IntN(2), func(fn *api.Func) bool { return len(fn.Params) == 1 && len(fn.Results) == 0 }),
		some(m.random.IntN(3), func(fn *api.Func) bool { return len(fn.Params) == 1 && len(fn.Results) > 0 }),
	)
}

// about returns only the steps that make the object of one step and, if withUses is set, those that use it.
func about(h value.History, id int, withUses bool) value.History {
	needed := map[int]bool{id: true}
	for i := 0; i < len(h) && withUses; i++ {
		if args := h[i].Args; len(args) > 0 && args[0].Kind == value.Ref && needed[args[0].Step] {
			needed[h[i].ID] = true
		}
	}
	for i := len(h) - 1; i >= 0; i-- {
		if needed[h[i].ID] {
			h[i : i+1].Walk(func(v *value.Value) { needed[v.Step] = needed[v.Step] || v.Kind == value.Ref })
		}
	}
	return slices.DeleteFunc(h, func(step value.Step) bool { return !needed[step.ID] })
}

// pauseWithin waits for a part of a duration that the history has passed, or a little more than all of it.
// Sevenths fall between the ticks of a sweeper.
func (m *Mutator) pauseWithin(h value.History) value.Step {
	step := m.pause()
	if waits := m.durationsIn(h); len(waits) > 0 {
		wait := pick(m.random, waits[max(0, len(waits)-3):])
		step.Args[0].Bits = pick(m.random, []uint64{wait / 7 * 2, wait / 7 * 4, wait / 10 * 6, wait + 1, wait + 1, wait / 10 * 11})
	}
	return step
}

func (m *Mutator) durationsIn(h value.History) (waits []uint64) {
	for _, s := range m.spots(h) {
		if s.Param.Type.Name == duration && s.Kind == value.Number && s.Bits > 0 && s.Bits < uint64(90*24*time.Hour) {
			waits = append(waits, s.Bits)
		}
	}
	return waits
}

// changeBetween makes a call, changes something that its answer may depend on, and makes the call again.
func (m *Mutator) changeBetween(h value.History) value.History {
	at := len(h) - 1
	for at > 0 && (!m.api.ByKey[h[at].Func].IsTarget || m.oneIn(4)) {
		at--
	}
	again, changed := h[at], slices.Clone(h[:at+1])
	for range pick(m.random, []int{1, 1, 2}) {
		earlier := pick(m.random, h[:at+1])
		switch fn, receiver := m.user(m.api.ScopeAfter(changed)); {
		case m.api.Uses.Clock && m.oneIn(4):
			changed = append(changed, m.pauseWithin(h))
		case len(m.settings) > 0 && m.oneIn(4):
			changed = m.insertCall(changed, len(changed), pick(m.random, m.settings), nil)
		case fn != nil && m.oneIn(2):
			changed = m.insertCall(changed, len(changed), fn, receiver)
		case len(m.others) > 0 && m.oneIn(4):
			changed = m.insertCall(changed, len(changed), pick(m.random, m.others), nil)
		default:
			changed = append(changed, m.copyOf(earlier))
			m.changeLast(changed)
		}
	}
	// What followed the call may be what shows its answer, so that comes again too.
	rest := h[at:min(len(h), at+4)].Shifted(m.lastID)
	rest.Walk(func(v *value.Value) {
		if v.Kind == value.Ref && slices.ContainsFunc(h[:at], func(step value.Step) bool { return step.ID == v.Step-m.lastID }) {
			v.Step -= m.lastID
		}
	})
	if m.lastID = max(m.lastID, rest.LastID()); len(rest) == 1 {
		rest[0] = m.copyOf(again)
	}
	return m.repair(append(changed, rest...))
}

// changeLast changes the last argument of the last step that is no reference. That is mostly a value, and not its key.
func (m *Mutator) changeLast(h value.History) {
	for _, s := range slices.Backward(m.spots(h)) {
		if s.In == &h[len(h)-1] && s.IsArgument && s.Kind != value.Ref {
			m.replace(s)
			return
		}
	}
}
