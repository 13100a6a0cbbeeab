//go:build go1.22

package worker

import (
	"maps"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/world"
)

// A scope holds the slots of the steps that have run, by ID. A slot that is not valid cannot be used.
type scope map[int][]reflect.Value

func (s scope) clone() scope {
	clone := make(scope, len(s))
	for id, slots := range s {
		clone[id] = slots
	}
	return clone
}

// A builder makes the arguments of one call.
type builder struct {
	*thread
	scope scope
	round int
	owner string // the function that gets them
}

// missing is the panic for an argument that cannot be had, such as the result of a call that failed.
type missing struct{}

// build returns an addressable value of type t.
func (b builder) build(v *value.Value, t reflect.Type) reflect.Value {
	out := reflect.New(t).Elem()
	b.fill(out, v)
	return out
}

func (b builder) fill(out reflect.Value, v *value.Value) {
	switch {
	case v.Kind == value.Ref:
		slots := b.scope[v.Step]
		if v.Slot >= len(slots) {
			panic(missing{})
		}
		out.Set(adapt(slots[v.Slot], out.Type()))
	case v.Kind == value.Call:
		fn := b.funcs[v.Text]
		out.Set(adapt(usable(call(fn, b.arguments(fn, v.Items)))[0], out.Type()))
		for i := 0; i < len(b.held) && strings.HasPrefix(v.Text, Refill); i++ { // what it has changed is the caller's own doing
			b.held[i].text = b.view.Describe(b.held[i].value)
		}
	case v.Kind == value.Stub:
		out.Set(b.stub(v.Script, out.Type()))
	case v.Type != nil && out.Kind() == reflect.Interface:
		held := *v
		held.Type = nil
		out.Set(b.build(&held, b.resolve(v.Type)))
	case v.Kind == value.Number:
		b.number(out, v)
	case v.Kind == value.Text:
		b.text(out, v)
	case v.Kind == value.List:
		b.list(out, v)
	case v.Kind == value.Pointer:
		out.Set(b.build(&v.Items[0], out.Type().Elem()).Addr())
	case v.Kind == value.Struct:
		for i := range v.Items {
			b.fill(exposed(out.FieldByName(v.Items[i].Field)), &v.Items[i])
		}
	}
}

// exposed lets a private field of an addressable struct be read and set.
func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

func (b builder) arguments(fn reflect.Value, values []value.Value) []reflect.Value {
	args := make([]reflect.Value, len(values))
	for i := range values {
		args[i] = b.build(&values[i], fn.Type().In(i))
	}
	return args
}

// call returns addressable results, as variables would be.
func call(fn reflect.Value, args []reflect.Value) (results []reflect.Value) {
	if fn.Type().IsVariadic() {
		results = fn.CallSlice(args)
	} else {
		results = fn.Call(args)
	}
	for i, result := range results {
		results[i] = reflect.New(result.Type()).Elem()
		results[i].Set(result)
	}
	return results
}

var errorType = reflect.TypeFor[error]()

// usable leaves out the results that come with an error. A careful caller does not touch those.
func usable(results []reflect.Value) []reflect.Value {
	kept := append([]reflect.Value(nil), results...)
	if hasFailed(results) {
		clear(kept[:len(kept)-1])
	}
	return kept
}

func hasFailed(results []reflect.Value) bool {
	last := len(results) - 1
	return last >= 0 && results[last].Type() == errorType && !results[last].IsNil()
}

// adapt returns x, &x, *x or x.(T).
func adapt(x reflect.Value, to reflect.Type) reflect.Value {
	switch kind := x.Kind(); {
	case kind == reflect.Invalid:
	case (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Func || kind == reflect.Chan) && x.IsNil():
	case x.Type().AssignableTo(to):
		return x
	case x.CanAddr() && x.Addr().Type().AssignableTo(to):
		return x.Addr()
	case (kind == reflect.Pointer || kind == reflect.Interface) && x.Elem().Type().AssignableTo(to):
		return x.Elem()
	}
	panic(missing{})
}

func (b builder) number(out reflect.Value, v *value.Value) {
	bits, real := v.Bits, math.Float64frombits(v.Bits)
	if v.Counter != 0 {
		bits, real = bits+uint64(b.round), real+float64(b.round)
	}
	switch {
	case out.Kind() == reflect.Bool:
		out.SetBool(v.Bits != 0)
	case out.CanInt():
		out.SetInt(int64(bits))
	case out.CanUint():
		out.SetUint(bits)
	case out.CanFloat():
		out.SetFloat(real)
	default:
		out.SetComplex(complex(real, 0))
	}
}

func (b builder) text(out reflect.Value, v *value.Value) {
	text := v.Text
	switch v.Counter {
	case value.Digits:
		text = text[:v.Bits] + strconv.Itoa(b.round) + text[v.Bits:]
	case value.Letters:
		text = text[:v.Bits] + world.Letters(b.round) + text[v.Bits:]
	case value.Runes:
		text = text[:v.Bits] + string(rune('0'+b.round)) + text[v.Bits:]
	}
	if out.Kind() == reflect.String {
		out.SetString(text)
	} else {
		out.SetBytes(append(make([]byte, 0, len(text)+v.Spare), text...))
		world.FillRoom(out)
	}
}

func (b builder) list(out reflect.Value, v *value.Value) {
	switch t := out.Type(); t.Kind() {
	case reflect.Map:
		out.Set(reflect.MakeMap(t))
		for i := 0; i < len(v.Items); i += 2 {
			key := b.build(&v.Items[i], t.Key())
			if !key.Comparable() {
				panic(missing{})
			}
			if !out.MapIndex(key).IsValid() {
				out.SetMapIndex(key, b.build(&v.Items[i+1], t.Elem()))
			}
		}
		return
	case reflect.Slice:
		out.Set(reflect.MakeSlice(t, len(v.Items), len(v.Items)+v.Spare))
		world.FillRoom(out)
	}
	for i := range v.Items {
		b.fill(out.Index(i), &v.Items[i])
	}
}

// A liveStub is a stub that the code under test has been given.
type liveStub struct {
	*world.Stub
	id    int
	owner string
	// made holds the slots of the step that it was given to, once that has returned.
	made *atomic.Pointer[scope]
}

func (b builder) stub(script *value.Script, t reflect.Type) reflect.Value {
	stub := &world.Stub{
		Answers: map[string][][]any{}, Input: script.Input, Chunk: script.Chunk,
		Fail: script.Fail, FailAt: script.FailAt, Panics: script.Panics, Hook: script.Hook, HookAt: script.HookAt,
	}
	caller := callerOf(stub)
	var made reflect.Value
	signature := func(string) reflect.Type { return t }
	if script.Type == "" {
		made = callback(t, caller)
	} else {
		made = reflect.ValueOf(trace.Stubs[script.Type](caller))
		signature = func(method string) reflect.Type { return made.MethodByName(method).Type() }
	}
	for _, answer := range script.Answers {
		results := make([]any, len(answer.Items))
		for i := range results {
			results[i] = b.build(&answer.Items[i], signature(answer.Field).Out(i)).Interface()
		}
		stub.Answers[answer.Field] = append(stub.Answers[answer.Field], results)
	}
	live := liveStub{stub, script.ID, b.owner, new(atomic.Pointer[scope])}
	if len(script.Steps) > 0 {
		stub.During = b.hook(script, live, signature(script.Hook))
	}
	b.stubs = append(b.stubs, live)
	return made
}

// callerOf is not inlined, so that all of its results have one address.
//
//go:noinline
func callerOf(stub *world.Stub) trace.Caller {
	return func(method string, args []any, results ...any) {
		trace.Spend(20)
		stub.Call(method, args, results...)
	}
}

func callback(t reflect.Type, caller trace.Caller) reflect.Value {
	return reflect.MakeFunc(t, func(in []reflect.Value) []reflect.Value {
		results, pointers := make([]reflect.Value, t.NumOut()), make([]any, t.NumOut())
		for i := range results {
			pointer := reflect.New(t.Out(i))
			results[i], pointers[i] = pointer.Elem(), pointer.Interface()
		}
		caller("call", interfaces(in), pointers...)
		return results
	})
}

func interfaces(values []reflect.Value) []any {
	all := make([]any, len(values))
	for i, v := range values {
		all[i] = v.Interface()
	}
	return all
}

// hook returns what runs a script's steps inside a method.
func (b builder) hook(script *value.Script, stub liveStub, method reflect.Type) func([]any) {
	outer := b.scope.clone()
	return func(args []any) {
		inner := builder{thread: &thread{execution: b.execution}, scope: outer.clone(), owner: b.owner}
		if made := stub.made.Load(); made != nil {
			maps.Copy(inner.scope, *made)
		}
		for i, arg := range args {
			slot := reflect.New(method.In(i)).Elem()
			if arg != nil {
				slot.Set(reflect.ValueOf(arg))
			}
			inner.scope[script.ID] = append(inner.scope[script.ID], slot)
		}
		for _, step := range script.Steps {
			fn := b.funcs[step.Func]
			if args, ok := inner.tryArguments(fn, step.Args); ok {
				results := call(fn, args)
				inner.scope[step.ID] = append(usable(results), args...)
				if len(results) > 0 {
					stub.Note(interfaces(results)...)
				}
			}
		}
	}
}

func (b builder) tryArguments(fn reflect.Value, values []value.Value) (args []reflect.Value, ok bool) {
	defer func() {
		if r := recover(); r != nil && r != (missing{}) {
			panic(r)
		}
	}()
	return b.arguments(fn, values), true
}
