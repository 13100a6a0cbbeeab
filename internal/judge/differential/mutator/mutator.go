// Package mutator makes histories, and changes them into others. All that it returns
// suits the types of an API. The same seed and the same calls give the same histories.
package mutator

import (
	"math/rand/v2"
	"slices"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
)

// The limits of a history.
const (
	mostSteps   = 60
	longestText = 300 << 10
	mostItems   = 5000
	mostRounds  = 70000
)

// A Mutator is not safe for concurrent use.
type Mutator struct {
	api    *api.API
	words  *Dictionary
	random *rand.Rand

	focus            []*api.Func // those that lead to the change, the nearer ones several times
	others, settings []*api.Func
	private          bool

	// These describe the history in hand.
	lastID  int
	texts   []string
	numbers []uint64
	palette palette
	variety int  // how readily the palette grows
	span    int  // if over 0, the palette's integers are spread up to it, so that they fall into different words, pages or buckets
	isPlain bool // new values are to do no harm, and to come from the simplest makers
	budget  int  // how many more values may be made
}

// New returns a mutator whose histories call public functions only.
func New(a *api.API, words *Dictionary, seed uint64) *Mutator {
	m := &Mutator{api: a, words: words, random: rand.New(rand.NewPCG(seed, 1))}
	m.Focus(slices.DeleteFunc(slices.Clone(a.Funcs), func(fn *api.Func) bool { return !fn.IsTarget || fn.IsPrivate }))
	for _, fn := range a.Funcs {
		if fn.Role == api.Setting && m.canCall(fn) {
			m.settings = append(m.settings, slices.Repeat([]*api.Func{fn}, 1+2*btoi(fn.Key == api.Setenv))...)
		}
		if fn.Role != api.Maker && fn.Role != api.Action && m.canCall(fn) && (fn.IsRelated || fn.Role != api.Method) {
			m.others = append(m.others, slices.Repeat([]*api.Func{fn}, 1+5*btoi(fn.IsRelated))...)
		}
	}
	return m
}

// Focus sets the functions that new histories end in. It reports whether any of them can be called.
func (m *Mutator) Focus(funcs []*api.Func) bool {
	m.focus, m.private = nil, slices.ContainsFunc(funcs, func(fn *api.Func) bool { return fn.IsPrivate })
	for _, fn := range funcs {
		if m.canCall(fn) {
			m.focus = append(m.focus, slices.Repeat([]*api.Func{fn}, max(1, 4-fn.Distance)*(1+2*btoi(fn.IsCaller)))...)
		}
	}
	return m.HasFocus()
}

// HasFocus reports whether Generate can be called.
func (m *Mutator) HasFocus() bool { return len(m.focus) > 0 }

func (m *Mutator) canCall(fn *api.Func) bool {
	return fn.Depth() < api.Unmakeable && (m.private || !fn.IsPrivate)
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (m *Mutator) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *Mutator) newID() int {
	m.lastID++
	return m.lastID
}

// begin returns a copy of a history to work on, and notes its values, so that keys repeat.
func (m *Mutator) begin(h value.History) value.History {
	m.lastID, m.texts, m.numbers = h.LastID(), m.texts[:0], m.numbers[:0]
	h.Walk(func(v *value.Value) {
		if v.Kind == value.Text && len(v.Text) <= longestWord {
			m.texts = append(m.texts, v.Text)
		} else if v.Kind == value.Number {
			m.numbers = append(m.numbers, v.Bits)
		}
	})
	return h.Clone()
}

// Generate returns a new history with a call of a function of the focus.
func (m *Mutator) Generate() value.History {
	h := m.insertCall(m.begin(nil), 0, pick(m.random, m.focus), nil)
	if m.oneIn(3) {
		return m.finish(m.workout(h))
	}
	for range pick(m.random, []int{0, 0, 1, 2, 4, 8}) {
		h = m.addCall(h)
	}
	if m.oneIn(3) {
		h = m.lookAtAll(h)
	} else if m.oneIn(2) {
		h = m.inspect(h)
	}
	return m.finish(h)
}

// Mutate returns a history with a few changes. They may draw on another one, and on what the code compared when it ran h.
func (m *Mutator) Mutate(h, other value.History, operands []trace.Operands) value.History {
	h = m.begin(h)
	if len(operands) > 0 && m.oneIn(5) {
		if m.matchOperands(h, operands) && m.oneIn(2) {
			return m.finish(h)
		}
	}
	for range pick(m.random, []int{1, 1, 1, 2, 2, 3, 5}) {
		h = m.change(h, other)
	}
	if m.oneIn(6) {
		h = m.inspect(h)
	}
	return m.finish(h)
}

func (m *Mutator) change(h, other value.History) value.History {
	if len(h) == 0 {
		return m.insertCall(h, 0, pick(m.random, m.focus), nil)
	}
	n := m.random.IntN(allWeights)
	for _, c := range changes {
		if n -= c.weight; n < 0 {
			return c.apply(m, h)
		}
	}
	return m.splice(h, other)
}

// changes are the ways to change a history, but for splice, which has the weight that they leave.
var changes = []struct {
	weight int
	apply  func(*Mutator, value.History) value.History
}{
	{30, inPlace((*Mutator).changeValue)}, {10, inPlace((*Mutator).spice)}, {5, inPlace((*Mutator).link)}, {6, inPlace((*Mutator).retype)},
	{12, (*Mutator).addCall}, {10, (*Mutator).callAgain}, {12, (*Mutator).changeBetween}, {8, (*Mutator).workout},
	{3, (*Mutator).remove}, {2, (*Mutator).move}, {5, (*Mutator).overwrite}, {2, (*Mutator).repeat}, {3, (*Mutator).lookAtAll},
	{2, (*Mutator).feedBack}, {4, (*Mutator).wait}, {3, (*Mutator).cancelMidCall}, {2, (*Mutator).addFile},
	{6, (*Mutator).interposeAny}, {4, inPlace((*Mutator).rename)}, {3, (*Mutator).refill}, {4, inPlace((*Mutator).renumber)},
}

const allWeights = 140

func inPlace(change func(*Mutator, value.History)) func(*Mutator, value.History) value.History {
	return func(m *Mutator, h value.History) value.History {
		change(m, h)
		return h
	}
}

func (m *Mutator) finish(h value.History) value.History {
	return m.hoist(h[:min(len(h), mostSteps)])
}

// Repair returns a history from elsewhere with plain values in place of those that do not suit the API. It drops the steps that cannot be called.
func (m *Mutator) Repair(h value.History) value.History {
	m.isPlain = true
	defer func() { m.isPlain = false }()
	return m.finish(m.repair(m.knownSteps(m.begin(h))))
}

// hoist gives a step of its own to each call in an argument that makes an object, so that later steps can use that too.
func (m *Mutator) hoist(steps []value.Step) (hoisted []value.Step) {
	var visit func(v *value.Value)
	visit = func(v *value.Value) {
		for i := range v.Items {
			visit(&v.Items[i])
		}
		if v.Script != nil {
			for i := range v.Script.Answers {
				visit(&v.Script.Answers[i])
			}
			v.Script.Steps = m.hoist(v.Script.Steps)
		}
		if v.Kind == value.Call && m.makesObject(m.api.ByKey[v.Text]) {
			step := value.Step{ID: m.newID(), Func: v.Text, Args: v.Items}
			hoisted, *v = append(hoisted, step), value.Value{Kind: value.Ref, Step: step.ID, Slot: v.Slot, Field: v.Field}
		}
	}
	for _, step := range steps {
		for i := range step.Args {
			visit(&step.Args[i])
		}
		hoisted = append(hoisted, step)
	}
	return hoisted
}

func (m *Mutator) makesObject(fn *api.Func) bool {
	if fn.Refills() {
		return false
	}
	return fn.Role != api.Maker || fn.Key == api.WriteFile || fn.Key == api.Symlink || len(fn.Results) > 1 || len(fn.Results[0].Users) > 0 && fn.Key != api.NewRequest && !fn.Results[0].Has("WriteHeader")
}
