package mutator

// This file makes the stubs, requests, files and times that surround the code.

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
)

func text(s string) value.Value { return value.Value{Kind: value.Text, Text: s} }

func number(n int64) value.Value { return value.Value{Kind: value.Number, Bits: uint64(n)} }

func named(field string, v value.Value) value.Value {
	v.Field = field
	return v
}

func made(key string, args ...value.Value) value.Value {
	return value.Value{Kind: value.Call, Text: key, Items: args}
}

// special makes the values that have a form which their type does not show.
func (m *Mutator) special(p api.Param, at place) (value.Value, bool) {
	switch t := p.Type; {
	case t.Name == "*⟦net/http⟧.Request" && m.api.ByKey[api.NewRequest] != nil:
		return made(api.NewRequest, m.request(at)), true
	case t.Name == "⟦net/http⟧.ResponseWriter" && m.api.ByKey[api.NewResponse] != nil:
		if m.oneIn(8) && !m.isPlain {
			return made(api.BegunResponse), true
		}
		return made(api.NewResponse, number(pick(m.random, []int64{0, 0, 0, 0, 0, 0, 0, 1, 9})*int64(btoi(!m.isPlain)))), true
	case t.Name == "⟦time⟧.Time" && m.api.ByKey["time.Unix"] != nil && m.oneIn(2):
		seconds := pick(m.random, []int64{0, -1, 951782400, 1e9, 1709251199, 2057245200, 253402300800, -62135596800}) + m.integer()%1e6
		return made("time.Unix", number(seconds), number(pick(m.random, []int64{0, 0, 1, 1e3, 12e7, 999999999}))), true
	case p.Name == api.VariableNames && t.Kind == reflect.Slice: // the code may also take a name from its input
		list := value.Value{Kind: value.List}
		for _, name := range slices.Concat(m.words.variables, variableName.FindAllString(strings.Join(m.texts, " "), 30)) {
			list.Items = append(list.Items, text(name))
		}
		return list, true
	case t.Name == "string" && m.api.ByKey[api.WriteFile] != nil && pathName.MatchString(p.Name) && m.oneIn(3):
		return m.path(), true
	}
	return value.Value{}, false
}

// path makes a file or, now and then, a link to a file, to a folder or to nothing.
func (m *Mutator) path() value.Value {
	file := made(api.WriteFile, text(pick(m.random, []string{"a.txt", "b.log"})), text(m.text("")))
	if m.isPlain || !m.oneIn(4) {
		return file
	}
	return made(api.Symlink, pick(m.random, []value.Value{file, text("."), text("missing")}))
}

var (
	variableName = regexp.MustCompile(`\w+`)
	methods      = []string{"GET", "GET", "GET", "POST", "POST", "PUT", "DELETE", "HEAD", "OPTIONS", "PATCH"}
	commonFields = []string{"Accept", "Accept-Encoding", "Authorization", "Content-Type", "Cookie", "Host", "If-None-Match", "Origin", "Range", "User-Agent", "X-Forwarded-For"}
)

func (m *Mutator) request(at place) value.Value {
	path := m.words.word(m.random, m.texts)
	for tries := 0; tries < 20 && !strings.HasPrefix(path, "/"); tries++ {
		path = m.words.word(m.random, m.texts)
	}
	r := value.Value{Kind: value.Struct, Items: []value.Value{named("Method", text(pick(m.random, methods))), named("Path", text(path))}}
	for _, part := range []struct {
		field string
		oneIn int
	}{{"Query", 2}, {"Header", 2}, {"Cookies", 5}, {"Form", 4}, {"Files", 12}} {
		if m.oneIn(part.oneIn) {
			r.Items = append(r.Items, named(part.field, m.pairs(part.field)))
		}
	}
	for _, field := range m.api.ByKey[api.NewRequest].Params[0].Type.Fields {
		if (field.Name == "Body" || field.Name == "User") && m.oneIn(3) || field.Name == "Context" && m.oneIn(10) {
			r.Items = append(r.Items, m.field(field, at))
		}
	}
	responses := slices.DeleteFunc(slices.Clone(at.scope), func(v api.Variable) bool { return !v.Type.Has("WriteHeader") })
	if len(responses) > 0 && m.oneIn(3) {
		r.Items = append(r.Items, named("After", pick(m.random, responses).Ref()))
	}
	return r
}

func (m *Mutator) pairs(field string) value.Value {
	list := value.Value{Kind: value.List}
	for range 1 + m.random.IntN(4) {
		name := m.text("")
		if len(m.words.keys) > 0 && !m.oneIn(5) {
			name = pick(m.random, m.words.keys)
		} else if field == "Header" {
			name = pick(m.random, commonFields)
		}
		list.Items = append(list.Items, Pair(name, m.text("")))
	}
	return list
}

// Pair returns a web.Pair.
func Pair(name, content string) value.Value {
	return value.Value{Kind: value.Struct, Items: []value.Value{named("Name", text(name)), named("Value", text(content))}}
}

func (m *Mutator) stub(t *api.Type, at place) value.Value {
	stub := t.Stubs[0]
	if m.oneIn(3) {
		stub = pick(m.random, t.Stubs)
	}
	script := &value.Script{ID: m.newID()}
	if stub.IsStub() {
		script.Type = stub.Name
	}
	for _, method := range stub.Methods {
		for range m.answersFor(method, at) {
			script.Answers = append(script.Answers, m.answer(method, at))
		}
	}
	if stub.Method("Read") != nil {
		script.Input, script.Chunk = m.text(""), pick(m.random, []int{0, 0, 0, 1, 3, -1})
	}
	v := value.Value{Kind: value.Stub, Script: script}
	if m.oneIn(3) && !m.isPlain {
		m.makeFail(script, stub)
	}
	isHandler := slices.ContainsFunc(stub.Methods[0].Params, func(t *api.Type) bool { return t.Has("WriteHeader") })
	if (isHandler || m.oneIn(5) && at.depth < 2 && !m.isPlain) && !m.isTight(at) {
		m.addHook(api.Spot{Value: &v, Param: api.Param{Type: t}, Scope: at.scope}, at.depth)
	}
	return v
}

func (m *Mutator) answersFor(method api.Signed, at place) int {
	switch isData := func(t *api.Type) bool { return t.Name != "error" }; {
	case !slices.ContainsFunc(method.Results, isData) && (len(method.Results) == 0 || m.oneIn(2)), slices.Contains([]string{"Read", "Write", "WriteString"}, method.Name):
		return 0
	case m.isTight(at):
		return 1
	}
	return 1 + m.random.IntN(3)
}

// answer mostly leaves errors nil, as a script has its own way to fail.
func (m *Mutator) answer(method api.Signed, at place) value.Value {
	answer := value.Value{Kind: value.List, Field: method.Name, Items: make([]value.Value, len(method.Results))}
	for i, t := range method.Results {
		if t.Name != "error" || m.oneIn(4) && !m.isPlain {
			answer.Items[i] = m.value(api.Param{Type: t}, place{at.scope, at.depth + 2})
		}
	}
	return answer
}

func (m *Mutator) makeFail(script *value.Script, stub *api.Type) {
	method := pick(m.random, stub.Methods)
	script.Fail, script.FailAt = method.Name, pick(m.random, []int{0, 0, 0, 1, 1, 2, 3, 5})
	canFail := len(method.Results) > 0 && method.Results[len(method.Results)-1].Name == "error"
	if script.Panics = !canFail; !canFail && (m.api.Uses.Goroutines || !m.oneIn(3)) { // a panic in a goroutine ends the process
		script.Fail, script.Panics = "", false
	}
	if (method.Name == "Read" || method.Name == "Write") && m.oneIn(2) {
		script.FailAt = pick(m.random, []int{m.random.IntN(40), m.random.IntN(len(script.Input) + 1), m.size(longestText)})
	}
}

// addHook makes a stub do something in mid-call: use what it is given, cancel a context, wait, or call back into the code.
func (m *Mutator) addHook(s api.Spot, depth int) {
	script := s.Script
	if len(script.Steps) == 0 {
		script.Hook, script.HookAt = pick(m.random, m.api.StubOf(s).Methods).Name, pick(m.random, []int{-1, -1, 0, 1, 2})
	}
	if isGetter(m.api.StubOf(s).Method(script.Hook)) {
		return
	}
	scope := m.api.HookScope(s)
	given := scope[len(s.Scope):]
	for i := range script.Steps {
		scope = m.api.Declare(scope, &script.Steps[i])
	}
	isResponse := func(v api.Variable) bool { return v.Type.Has("WriteHeader") }
	candidates := scope
	if i := slices.IndexFunc(given, isResponse); i >= 0 && (len(script.Steps) == 0 || m.oneIn(2)) {
		candidates, script.HookAt = given[i:i+1], -1
	} else if m.oneIn(2) && len(given) > 0 {
		candidates = append(slices.Clone(given), slices.DeleteFunc(slices.Clone(scope), func(v api.Variable) bool { return v.Type.Name != "⟦context⟧.CancelFunc" })...)
	}
	fn, receiver := m.user(candidates)
	switch {
	case m.api.Uses.Clock && m.oneIn(3):
		script.Steps = append(script.Steps, m.pause())
	case m.HasFocus() && (fn == nil || m.oneIn(6)):
		script.Steps = append(script.Steps, m.step(pick(m.random, m.focus), nil, place{scope, depth + 2}))
	case fn != nil:
		script.Steps = append(script.Steps, m.step(fn, receiver, place{scope, depth + 2}))
	}
}

// isGetter reports whether it makes no difference how often a method is called.
func isGetter(method *api.Signed) bool {
	return len(method.Params) == 0 && len(method.Results) > 0 && method.Name != "call" && method.Results[len(method.Results)-1].Name != "error"
}

func (m *Mutator) changeStub(s api.Spot) {
	script, stub := s.Script, m.api.StubOf(s)
	switch n := m.random.IntN(10); {
	case n < 5 && stub.Method("Read") != nil:
		script.Input = m.changedText(script.Input)
	case n < 6:
		m.makeFail(script, stub)
	case n < 7:
		script.Fail, script.Chunk, script.HookAt = "", pick(m.random, []int{0, 1, 2, 7, -1}), m.random.IntN(4)-1
	case n < 8:
		script.Steps = script.Steps[:len(script.Steps)/2]
	default:
		m.addHook(s, 1)
	}
}

// cancelMidCall gives a call a context of its own, which one of its stubs cancels.
func (m *Mutator) cancelMidCall(h value.History) value.History {
	withCancel, at := m.api.ByKey["context.WithCancel"], m.random.IntN(len(h))
	var stubs, contexts []api.Spot
	for _, s := range m.spots(h) {
		if s.In == &h[at] && s.Kind == value.Stub {
			stubs = append(stubs, s)
		} else if s.In == &h[at] && s.Param.Type.Name == "⟦context⟧.Context" {
			contexts = append(contexts, s)
		}
	}
	if withCancel == nil || len(withCancel.Results[1].Users) == 0 || len(stubs) == 0 || len(contexts) == 0 {
		m.changeValue(h)
		return h
	}
	first := value.Step{ID: m.newID(), Func: withCancel.Key, Args: []value.Value{made("context.Background")}}
	stub := pick(m.random, stubs)
	stub.Script.Hook, stub.Script.HookAt = pick(m.random, m.api.StubOf(stub).Methods).Name, pick(m.random, []int{0, 0, 1, 2})
	stub.Script.Steps = []value.Step{{ID: m.newID(), Func: withCancel.Results[1].Users[0].Key, Args: []value.Value{{Kind: value.Ref, Step: first.ID, Slot: 1}}}}
	*contexts[0].Value = value.Value{Kind: value.Ref, Step: first.ID, Field: contexts[0].Field}
	return m.repair(slices.Insert(h, at, first))
}

// pause returns a step that waits until about when something expires, or the date or the zone's offset changes.
func (m *Mutator) pause() value.Step {
	wait := pick(m.random, []time.Duration{time.Millisecond, time.Second, time.Minute, time.Hour, 12 * time.Hour, 24 * time.Hour})
	known := slices.DeleteFunc(append(slices.Clone(m.words.numbers), asIntegers(m.numbers)...), func(n int64) bool {
		return n < int64(time.Millisecond) || n > int64(90*24*time.Hour)
	})
	if len(known) > 0 && !m.oneIn(3) {
		wait = time.Duration(pick(m.random, known))
		wait += pick(m.random, []time.Duration{-1, 0, 1, 1, -wait / 2, -wait / 3, wait})
	} else if m.oneIn(60) {
		wait = 183 * 24 * time.Hour
	}
	return value.Step{ID: m.newID(), Func: api.Pause, Args: []value.Value{number(int64(wait))}}
}

func asIntegers(bits []uint64) (numbers []int64) {
	for _, n := range bits {
		numbers = append(numbers, int64(n))
	}
	return numbers
}
