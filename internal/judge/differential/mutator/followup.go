package mutator

// This file puts the calls of the change to objects in states that the change itself does not make.

import (
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// FollowUp returns a history that goes on to make the last call of a core on an object of its own, or nil if none fits.
// So each new thing that the search makes an object do meets the change.
func (m *Mutator) FollowUp(h, core value.History) value.History {
	h, call := m.begin(h), core[len(core)-1]
	fn := m.api.ByKey[call.Func]
	if fn.Role != api.Method || !m.canCall(fn) || hasStub(call.Args) {
		return nil
	}
	objects := slices.DeleteFunc(m.api.ScopeAfter(h), func(v api.Variable) bool { return !slices.Contains(v.Type.Users, fn) })
	if len(objects) == 0 {
		return nil
	}
	v := objects[len(objects)-1]
	h = m.callWithEachKey(h, call, v)
	if m.api.Uses.Clock {
		h = m.callWithEachKey(append(h, m.pauseWithin(h)), call, v)
	}
	return m.finish(m.repair(h))
}

func (m *Mutator) callWithEachKey(h value.History, call value.Step, v api.Variable) value.History {
	const mostKeys = 4
	var keys []value.Value
	if fn := m.api.ByKey[call.Func]; isLookUp(fn) {
		keys = m.keysIn(h, fn.Params[1].Type)
	}
	for i := range max(min(len(keys), mostKeys), 1) {
		again := m.copyOf(call)
		if again.Args[0] = v.Ref(); len(keys) > 0 {
			again.Args[1] = keys[len(keys)-1-i].Clone()
		}
		h = append(h, again)
	}
	return h
}

// withContents returns histories in which the last call meets an object that holds several things, and that goes on being used.
// A core has none, as it is the least that reaches a line.
func (m *Mutator) withContents(h value.History) (all []value.History) {
	const most = 40
	v, at, ok := m.subject(h)
	for i := 0; ok && i < most; i++ {
		putters, chores := m.putters(v), m.methods(v, isChore)
		if len(putters) == 0 {
			break
		}
		putter, call := putters[m.random.IntN(min(len(putters), 3))], h[at]
		endPalette := m.usePalette(h)
		m.variety = 1000
		filled := m.putSome(h[:at].Clone(), putter, v)
		for _, chore := range chores[:min(len(chores), i%3)] {
			filled = m.insertCall(filled, len(filled), chore, &v)
		}
		filled = m.callWithEachKey(filled, call, v)
		if fn := m.api.ByKey[call.Func]; writes(fn) {
			filled = m.putSome(filled, putter, v)
		}
		all = append(all, m.finish(m.audit(filled, v)))
		endPalette()
	}
	return all
}

func (m *Mutator) putSome(h value.History, putter *api.Func, v api.Variable) value.History {
	for range 3 {
		h = m.insertCall(h, len(h), putter, &v)
	}
	return h
}
