package mutator

// This file derives the histories of the searches that follow the main one.

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/judge/differential/corpus"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// With returns a history that has a real input in place of one of its own, or nil if it has no place for that.
func (m *Mutator) With(h value.History, input corpus.Input) value.History {
	h = m.begin(h)
	spots := slices.DeleteFunc(m.spots(h), func(s api.Spot) bool { return s.Counter != 0 })
	if input.Request != nil {
		for _, s := range slices.Backward(spots) {
			if s.Kind == value.Call && s.Text == api.NewRequest {
				s.Items[0] = requestOf(input)
				return h
			}
		}
		return nil
	}
	args, isUsed := input.Args, false
	if args == nil { // a file goes where the longest text is
		args = []corpus.Arg{{Text: string(input.Data), IsText: true}}
		m.random.Shuffle(len(spots), func(i, j int) { spots[i], spots[j] = spots[j], spots[i] })
		if m.oneIn(2) {
			slices.SortStableFunc(spots, func(a, b api.Spot) int {
				return len(b.Text)*btoi(b.Kind == value.Text) - len(a.Text)*btoi(a.Kind == value.Text)
			})
		}
	}
	for _, s := range spots {
		switch t := m.api.Concrete(s); {
		case len(args) == 0:
			continue
		case args[0].IsText && s.Kind == value.Text:
			s.Text = args[0].Text
		case args[0].IsText && s.Kind == value.Stub && m.api.StubOf(s).Method("Read") != nil:
			s.Script.Input = args[0].Text
		case !args[0].IsText && s.Kind == value.Number && args[0].IsFloat == t.IsFloat():
			s.Bits = args[0].Bits
		default:
			continue
		}
		args, isUsed = args[1:], true
	}
	if !isUsed {
		return nil
	}
	return h
}

func requestOf(input corpus.Input) value.Value {
	r, header := input.Request, value.Value{Kind: value.List}
	for _, field := range r.Header {
		header.Items = append(header.Items, Pair(field.Name, field.Value))
	}
	return value.Value{Kind: value.Struct, Items: []value.Value{
		named("Method", text(r.Method)), named("Path", text(r.URL.RequestURI())), named("Header", header), named("Body", text(string(r.Body))),
	}}
}

// Series returns a history whose last call with a request is made for each of inputs in turn, or nil if it has none.
func (m *Mutator) Series(h value.History, inputs []corpus.Input) value.History {
	for h = m.begin(h); len(h) > 0; h = h[:len(h)-1] {
		last := h[len(h)-1]
		at := slices.IndexFunc(last.Args, func(v value.Value) bool { return v.Kind == value.Call && v.Text == api.NewRequest })
		if at < 0 {
			continue
		}
		h = h[:len(h)-1]
		for _, input := range inputs {
			step := m.copyOf(last)
			step.Args[at].Items[0] = requestOf(input)
			h = append(h, step)
		}
		return h
	}
	return nil
}

// Distinct returns a history that ends in the step at, with other arguments in each round, or nil if those cannot vary.
func (m *Mutator) Distinct(h value.History, at int) value.History {
	h = m.begin(h[:at+1])
	if !m.canRepeat(&h[at]) || !m.addCounters(h, at) {
		return nil
	}
	return h
}

// Tidy appends what a caller does when done with each object: close it, stop it, cancel it, or drain it.
func (m *Mutator) Tidy(h value.History) value.History {
	h = m.begin(h)
	for _, v := range slices.Backward(m.api.ScopeAfter(h)) {
		for _, fn := range v.Type.Users {
			name := fn.Label[strings.LastIndex(fn.Label, ".")+1:]
			isEnd := slices.Contains([]string{"Close", "Stop", "Shutdown", "Cancel", "Release", "Receive"}, name)
			isCancel := v.IsResult && v.Type.Kind == reflect.Func && len(fn.Params) == 1
			if !m.canCall(fn) || !isEnd && !isCancel || slices.ContainsFunc(fn.Params[1:], func(p api.Param) bool { return !p.CanBeZero() }) {
				continue
			}
			step := value.Step{ID: m.newID(), Func: fn.Key, Args: make([]value.Value, len(fn.Params))}
			step.Args[0] = v.Ref()
			h = append(h, step)
		}
	}
	return h
}

// IsTidy reports whether a history makes each call that Tidy would add.
func (m *Mutator) IsTidy(h value.History) bool {
	for _, needed := range m.Tidy(h)[len(h):] {
		if !slices.ContainsFunc(h, func(step value.Step) bool {
			return step.Func == needed.Func && reflect.DeepEqual(step.Args, needed.Args)
		}) {
			return false
		}
	}
	return true
}

// AtOnce returns a history that makes the step at, and some like it, in several goroutines, and then looks at what they did.
// It returns nil if they would share a value that is not meant for that.
func (m *Mutator) AtOnce(h value.History, at int) value.History {
	h = m.begin(h)
	if params := m.api.ByKey[h[at].Func].Params; len(params) > 0 && params[0].IsReceiver && h[at].Args[0].Kind == value.Pointer {
		if fn := m.api.ByKey[api.VariablePrefix+params[0].Type.Name]; fn != nil {
			variable := value.Step{ID: m.newID(), Func: fn.Key, Args: []value.Value{h[at].Args[0]}}
			h[at].Args[0] = value.Value{Kind: value.Ref, Step: variable.ID}
			h, at = slices.Insert(h, at, variable), at+1
		}
	}
	first := h[at]
	before, after := slices.Clone(h[:at+m.random.IntN(2)]), h[at+1:]
	scope := m.api.ScopeAfter(before)
	shape := pick(m.random, [][]int{{1, 2}, {1, 2}, {1, 2, 3}, {1, 1, 2}, {1, 2, 2}, {1, 1, 2, 2}})
	var threads []value.Step
	for n, thread := range shape {
		step := m.copyOf(first)
		if n > 0 && !m.oneIn(3) {
			step = m.rival(h, first, scope)
		}
		steps := m.hoist([]value.Step{step})
		before, step = append(before, steps[:len(steps)-1]...), steps[len(steps)-1]
		step.Thread, step.Times = thread, 0
		threads = append(threads, step)
	}
	h = m.repair(slices.Concat(before, threads))
	if slices.ContainsFunc(threads, func(step value.Step) bool { return !m.canShare(before, step) }) {
		return nil
	}
	h = append(h, m.copyOf(first))
	for _, step := range slices.Concat(threads[1:], after[:min(len(after), 3)]) {
		step = m.copyOf(step)
		step.Thread = 0
		h = append(h, step)
	}
	h = slices.DeleteFunc(m.repair(h), func(step value.Step) bool { return step.Thread == 0 && step.Func == worker.Overwrite })
	return m.hoist(m.lookAtAll(h))
}

// rival returns a call to make at once with another: one of the history's, one with other values, or another use of its receiver.
func (m *Mutator) rival(h value.History, first value.Step, scope []api.Variable) value.Step {
	m.budget = valuesInStep
	receiver := slices.IndexFunc(scope, func(v api.Variable) bool {
		return len(first.Args) > 0 && v.Is(first.Args[0])
	})
	if fn, v := m.user(scope[max(receiver, 0) : receiver+1]); fn != nil && m.oneIn(2) {
		return m.step(fn, v, place{scope: scope})
	} else if other := pick(m.random, h); m.oneIn(2) && m.canRepeat(&other) {
		return m.copyOf(other)
	}
	step := m.copyOf(first)
	for i, arg := range step.Args {
		if param := m.api.ByKey[step.Func].Params[i]; arg.Kind != value.Ref && m.oneIn(2) {
			m.changeSpot(api.Spot{Value: &step.Args[i], Param: param, In: &step})
		}
	}
	return step
}

func (m *Mutator) canShare(before value.History, step value.Step) bool {
	fn, scope := m.api.ByKey[step.Func], m.api.ScopeAfter(before)
	can := (fn.Role == api.Function || fn.Role == api.Method) && !fn.IsSetter()
	value.History{step}.Walk(func(v *value.Value) {
		if v.Kind == value.Call && m.api.ByKey[v.Text].Refills() {
			can = false
		} else if v.Kind == value.Ref {
			can = can && !slices.ContainsFunc(scope, func(s api.Variable) bool {
				return s.Is(*v) && !s.Type.IsShared && !(s.Type.IsReadAtOnce && fn.OnlyReads && s.Is(step.Args[0]))
			})
		}
	})
	return can
}

// Alike returns a step whose texts and numbers have the form of another's but other contents, or false if it has none.
// It leaves the texts for which isFixed is true.
func (m *Mutator) Alike(h value.History, isFixed func(string) bool) (value.Step, bool) {
	h = m.begin(h)
	last, varies := &h[len(h)-1], false
	for _, s := range m.spots(h) {
		switch t := m.api.Concrete(s); {
		case s.In != last:
		case s.Kind == value.Number && !t.IsFloat() && t.Bits > 8 && int64(s.Bits) > 8 && len(t.Constants) == 0:
			s.Bits, varies = s.Bits-1-uint64(m.random.Int64N(int64(s.Bits)/8)), true
		case s.Kind == value.Text && !isFixed(s.Text) && s.Field != "Method" && s.Field != "Name":
			old := s.Text
			s.Text = m.respell(old)
			varies = varies || s.Text != old
		}
	}
	return *last, varies
}

// respell changes a few letters or digits of one word, each to another of its sort.
func (m *Mutator) respell(text string) string {
	tokens, changed := wordToken.FindAllStringIndex(text, 200), []byte(text)
	if len(tokens) == 0 {
		return text
	}
	span := pick(m.random, tokens)
	for range 3 {
		at := span[0] + m.random.IntN(span[1]-span[0])
		for _, sort := range []string{"123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"} {
			if strings.IndexByte(sort, text[at]) >= 0 {
				changed[at] = sort[m.random.IntN(len(sort))]
			}
		}
	}
	return string(changed)
}
