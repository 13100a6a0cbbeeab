package mutator

// This file aims at the method that a change has forgotten: one that alters an object behind the back of a new cache, index or flag.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

// subject returns the object on which the last call of the change is made, with the index of that call.
func (m *Mutator) subject(h value.History) (v api.Variable, at int, ok bool) {
	scope := m.api.ScopeAfter(h)
	for at, step := range slices.Backward(h) {
		if fn := m.api.ByKey[step.Func]; fn.IsCaller && fn.Role == api.Method && step.Args[0].Kind == value.Ref && step.Thread == 0 {
			if i := slices.IndexFunc(scope, func(v api.Variable) bool { return v.Is(step.Args[0]) }); i >= 0 && len(scope[i].Type.Users) > 1 {
				return scope[i], at, true
			}
		}
	}
	return v, 0, false
}

// methods returns those of an object that suit, in random order.
func (m *Mutator) methods(v api.Variable, suits func(*api.Func) bool) []*api.Func {
	suited := slices.DeleteFunc(slices.Clone(v.Type.Users), func(fn *api.Func) bool { return !m.canCall(fn) || !suits(fn) || mayExit(fn) && !m.oneIn(20) })
	m.random.Shuffle(len(suited), func(i, j int) { suited[i], suited[j] = suited[j], suited[i] })
	return suited
}

// mayExit reports whether a function is known by its name to give up on any error. It would end most long histories.
func mayExit(fn *api.Func) bool {
	return fn.Object != nil && strings.HasPrefix(fn.Object.Name(), "Must") && !fn.IsEdited()
}

func writes(fn *api.Func) bool { return !fn.OnlyReads }

func isChore(fn *api.Func) bool { return writes(fn) && len(fn.Params) == 1 }

func (m *Mutator) interposeAny(h value.History) value.History {
	if v, at, ok := m.subject(h); ok {
		if writers := m.methods(v, writes); len(writers) > 0 {
			likely := slices.IndexFunc(writers, func(fn *api.Func) bool { return fn.IsEdited() || takesWhole(fn, v) })
			return m.interpose(h, v, at, writers[max(likely, 0)*m.random.IntN(2)])
		}
	}
	return m.changeBetween(h)
}

// withEachMethod returns histories in which each method that may alter the last call's object comes before that call.
func (m *Mutator) withEachMethod(h value.History) (all []value.History) {
	const most = 60
	v, at, ok := m.subject(h)
	if !ok {
		return nil
	}
	writers := m.methods(v, writes)
	tries := func(fn *api.Func) int { return 2 + 2*btoi(fn.IsEdited()) + 10*btoi(takesWhole(fn, v)) } // those are the ones most often forgotten
	slices.SortStableFunc(writers, func(a, b *api.Func) int { return tries(b) - tries(a) })
	for _, fn := range writers {
		for i := 0; i < tries(fn) && len(all) < most; i++ {
			all = append(all, m.finish(m.interpose(h.Clone(), v, at, fn)))
		}
	}
	return all
}

func takesWhole(fn *api.Func, v api.Variable) bool {
	return slices.ContainsFunc(fn.Params[1:], func(p api.Param) bool { return isOfKind(p, v) || p.Type.Has("Read") })
}

func isOfKind(p api.Param, v api.Variable) bool {
	return !p.Type.IsAny() && api.FitOf(v.Type, p.Type) == api.AsItIs
}

// interpose calls fn on an object before the step at, which may also come first, and then asks the object what it holds.
func (m *Mutator) interpose(h value.History, v api.Variable, at int, fn *api.Func) value.History {
	defer m.usePalette(h)()
	call := h[at]
	h = m.callOn(slices.Clone(h[:at+m.random.IntN(2)]), fn, v)
	if m.api.Uses.Clock && m.oneIn(2) {
		h = append(h, m.pauseWithin(h))
	}
	if chores := m.methods(v, isChore); isChore(fn) && len(chores) > 0 && m.oneIn(2) { // such as Stop after Start
		h = m.insertCall(h, len(h), chores[0], &v)
	}
	again := m.copyOf(call)
	if fn := m.api.ByKey[call.Func]; len(fn.Params) > 1 && m.oneIn(2) {
		if keys := m.keysIn(h, fn.Params[1].Type); len(keys) > 0 {
			again.Args[1] = keys[len(keys)-1-m.random.IntN(min(len(keys), 2))].Clone()
		}
	}
	h = append(h, again)
	return m.audit(h, v)
}

// callOn appends a call of a method. One that takes an object of the same kind, or what such an object has written, gets a second object.
func (m *Mutator) callOn(h value.History, fn *api.Func, v api.Variable) value.History {
	if !takesWhole(fn, v) || m.oneIn(4) || len(h) > mostSteps/2 {
		return m.insertCall(h, len(h), fn, &v)
	}
	h, other := m.addSibling(h, v)
	given := other.Ref()
	i := 1 + slices.IndexFunc(fn.Params[1:], func(p api.Param) bool { return isOfKind(p, v) })
	if i == 0 {
		i = 1 + slices.IndexFunc(fn.Params[1:], func(p api.Param) bool { return p.Type.Has("Read") })
		if h, given = m.addOutput(h, other, fn.Params[i].Type); given.Kind != value.Ref {
			return m.insertCall(h, len(h), fn, &v)
		}
	}
	h = m.insertCall(h, len(h), fn, &v)
	h[len(h)-1].Args[i] = given
	return h
}

// addSibling makes another object as v was made, and puts something into it.
func (m *Mutator) addSibling(h value.History, v api.Variable) (value.History, api.Variable) {
	making := about(h.Clone(), v.Step, false).Shifted(m.lastID)
	v.Step += m.lastID
	m.lastID = max(m.lastID, making.LastID())
	if m.oneIn(2) {
		m.changeValue(making)
	}
	h = append(h, making...)
	putters := m.putters(v)
	for n := m.random.IntN(3); n >= 0 && len(putters) > 0; n-- {
		h = m.insertCall(h, len(h), putters[0], &v)
	}
	return h, v
}

var putterName = regexp.MustCompile(`\.(Set|Add|Put|Insert|Store|Push|Append|Handle)$`)

// putters returns the methods that may put something into an object. Mostly, the likeliest come first.
func (m *Mutator) putters(v api.Variable) []*api.Func {
	putters := m.methods(v, func(fn *api.Func) bool {
		return writes(fn) && len(fn.Params) > 1 && !takesWhole(fn, v) && !fn.IsSetter()
	})
	byName := 2 * btoi(!m.oneIn(3))
	rank := func(fn *api.Func) int {
		return btoi(len(fn.Params) > 2) + byName*btoi(putterName.MatchString(fn.Label))
	}
	slices.SortStableFunc(putters, func(a, b *api.Func) int { return rank(b) - rank(a) })
	return putters
}

// addOutput has an object write itself to a buffer, and returns a reference to that, or a zero Value.
func (m *Mutator) addOutput(h value.History, v api.Variable, reader *api.Type) (value.History, value.Value) {
	newBuffer := m.api.ByKey["bytes.NewBufferString"]
	if newBuffer == nil || api.FitOf(newBuffer.Results[0], reader) != api.AsItIs {
		return h, value.Value{}
	}
	isWriter := func(p api.Param) bool {
		return p.Type.Has("Write") && api.FitOf(newBuffer.Results[0], p.Type) == api.AsItIs
	}
	savers := m.methods(v, func(fn *api.Func) bool { return slices.ContainsFunc(fn.Params[1:], isWriter) })
	if len(savers) == 0 {
		return h, value.Value{}
	}
	step := value.Step{ID: m.newID(), Func: newBuffer.Key, Args: []value.Value{text("")}}
	buffer := value.Value{Kind: value.Ref, Step: step.ID}
	h = m.insertCall(append(h, step), len(h)+1, savers[0], &v)
	h[len(h)-1].Args[1+slices.IndexFunc(savers[0].Params[1:], isWriter)] = buffer
	return h, buffer
}

// audit asks an object for each of the keys that the history has used, and then what else it can tell.
func (m *Mutator) audit(h value.History, v api.Variable) value.History {
	const mostKeys = 5
	lookUps := m.methods(v, isLookUp)
	rank := func(fn *api.Func) int { return btoi(!fn.OnlyReads) + btoi(!fn.IsEdited()) }
	slices.SortStableFunc(lookUps, func(a, b *api.Func) int { return rank(a) - rank(b) })
	if len(lookUps) > 0 {
		fn := lookUps[m.random.IntN(len(lookUps))*btoi(m.oneIn(3))]
		keys := m.keysIn(h, fn.Params[1].Type)
		for _, key := range keys[max(0, len(keys)-mostKeys):] {
			h = append(h, value.Step{ID: m.newID(), Func: fn.Key, Args: []value.Value{v.Ref(), key.Clone()}})
		}
	}
	return m.ask(h, v)
}

func isLookUp(fn *api.Func) bool {
	return len(fn.Params) == 2 && len(fn.Results) > 0 && isKey(fn.Params[1].Type)
}

func isKey(t *api.Type) bool { return t.IsLiteral && (t.IsText() || t.IsNumber()) || t.IsAny() }

// keysIn returns the distinct values of a type that methods get as their first argument, and the ids of that type that calls have returned.
func (m *Mutator) keysIn(h value.History, t *api.Type) (keys []value.Value) {
	if t.IsNumber() && t.Name != t.Kind.String() {
		for _, v := range m.api.ScopeAfter(h) {
			if v.IsResult && v.Type == t {
				keys = append(keys, v.Ref())
			}
		}
	}
	for _, step := range h {
		fn := m.api.ByKey[step.Func]
		if fn.Role != api.Method || len(fn.Params) < 2 || fn.Params[1].Type != t {
			continue
		}
		key := step.Args[1]
		isKnown := slices.ContainsFunc(keys, func(other value.Value) bool { return other.Text == key.Text && other.Bits == key.Bits })
		if (key.Kind == value.Text || key.Kind == value.Number) && key.Counter == 0 && !isKnown {
			keys = append(keys, key)
		}
	}
	return keys
}

// FillAndDrain returns a history that goes on to fill the object of another, and to drain it, or nil if that has no such methods.
func (m *Mutator) FillAndDrain(h value.History) value.History {
	return m.finish(m.fillAndDrain(m.begin(h)))
}

// fillAndDrain puts many keys into an object, takes most of them out again, and asks for all. Structures that grow and shrink go wrong there.
func (m *Mutator) fillAndDrain(h value.History) value.History {
	v, at, ok := m.subject(h)
	if !ok {
		return nil
	}
	isKeyed := func(fn *api.Func) bool { return len(fn.Params) > 1 && isKey(fn.Params[1].Type) && !fn.IsSetter() }
	writers := slices.DeleteFunc(m.putters(v), func(fn *api.Func) bool { return !isKeyed(fn) })
	if len(writers) < 2 {
		return nil
	}
	h = about(h[:at], v.Step, m.oneIn(2))
	defer m.usePalette(h)()
	keyType, size := writers[0].Params[1].Type, m.size(300)
	key := value.Value{Kind: value.Number, Counter: value.Digits}
	if keyType.IsText() {
		prefix := pick(m.random, []string{"", "k", "k"})
		key = value.Value{Kind: value.Text, Text: prefix + pick(m.random, []string{"", "", "a"}), Bits: uint64(len(prefix)), Counter: pick(m.random, []value.Counter{value.Digits, value.Runes})}
	} else if keyType.IsAny() {
		key.Type = m.api.Type("int").Wire
	}
	keys := []value.Value{key}
	if key.Kind == value.Text && m.oneIn(2) { // each has another below it
		key.Text += "b"
		keys = append(keys, key)
	}
	forEach := func(fns []*api.Func, times int) {
		i := slices.IndexFunc(fns, func(fn *api.Func) bool { return fn.Params[1].Type == keyType })
		for n := 0; i >= 0 && n < len(keys); n++ {
			if h = m.insertCall(h, len(h), fns[i], &v); m.canRepeat(&h[len(h)-1]) {
				h[len(h)-1].Args[1], h[len(h)-1].Times = keys[n], times
			}
		}
	}
	forEach(writers, size)
	removers := m.methods(v, func(fn *api.Func) bool { return isKeyed(fn) && writes(fn) && len(fn.Params) == 2 })
	forEach(removers, max(1, size-pick(m.random, []int{0, 1, 1, 2, size / 4})))
	if m.oneIn(3) {
		forEach(writers, size/2)
	}
	lookUps := m.methods(v, isLookUp)
	slices.SortStableFunc(lookUps, func(a, b *api.Func) int { return btoi(writes(a)) - btoi(writes(b)) })
	forEach(lookUps, size)
	return m.ask(h, v)
}
