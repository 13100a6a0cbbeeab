//go:build go1.22

// Package value is the one model of a Go value, and of a history of calls.
// It is plain data, so two versions of a package can each build their own
// value from it without sharing a type.
package value

import "reflect"

// A Kind says which fields of a Value count.
type Kind uint8

// The kinds.
const (
	Zero    Kind = iota // the zero value, such as nil
	Number              // Bits is a bool, an integer, or the bits of a float64
	Text                // Text is a string or a []byte
	List                // Items are the elements of a slice or an array, or a map's keys and values in turn
	Struct              // Items are the fields, each with its Field
	Pointer             // it points to Items[0]
	Ref                 // it is Slot of the earlier step called Step
	Call                // it is the first result of the function called Text, with the arguments Items
	Stub                // it is a function or an interface that follows Script
	Unknown             // it could not be captured
)

// A Value describes a value whose static type is known from where it stands.
type Value struct {
	Kind  Kind
	Type  *Type  // its dynamic type, if it is a literal in an interface
	Field string // its name in a struct, or the method that it answers in a script
	Bits  uint64
	Text  string
	Items []Value
	Spare int // the capacity of a slice beyond its length
	// Of is the kind of its static type. Only package capture sets it, as its values are written without their types at hand.
	Of reflect.Kind

	// Counter makes it differ in each round of a repeated step. The round is
	// added to a Number, and inserted into a Text at the offset Bits.
	Counter Counter

	Step, Slot int
	Script     *Script
}

// A Counter is a way to write the number of a round.
type Counter uint8

// The counters. The zero Counter is none.
const (
	Digits Counter = iota + 1
	Letters
	Runes // one character, from '0' on
)

// A Type is a registered type, if it has a Name, or else is spelled out.
type Type struct {
	Name      string
	Kind      reflect.Kind
	Len       int
	Key, Elem *Type
	Fields    []Field
}

// A Field is a part of a struct type.
type Field struct {
	Name, Tag string
	Embedded  bool
	Type      *Type
}

// A Script says how a stub behaves. See world.Stub for the fields that it shares with that.
type Script struct {
	ID   int
	Type string // the registered stub, or "" for a function

	Answers []Value // each is a List of the results of the method Field
	Input   string
	Chunk   int

	Fail   string
	FailAt int
	Panics bool

	// Steps run inside the method Hook. They refer to its arguments as slots of the step ID.
	Steps  []Step
	Hook   string
	HookAt int
}

// A Step is one call. Its slots are its results, and then its arguments.
type Step struct {
	ID   int
	Func string
	Args []Value // a receiver comes first, and variadic arguments are one slice
	// Times, if it is over 1, repeats the call.
	Times int
	// Thread, if it is over 0, makes the step run at once with the neighbouring steps of other threads.
	Thread int
	// Recovers means that the caller goes on if the call panics.
	Recovers bool
}

// A History is a sequence of calls, as a caller would make them.
type History []Step

// Clone returns a copy that shares nothing that can change.
func (h History) Clone() History {
	clone := append(History(nil), h...)
	for i := range clone {
		clone[i].Args = cloneAll(clone[i].Args)
	}
	return clone
}

// Clone returns a copy that shares nothing that can change.
func (v Value) Clone() Value {
	v.Items = cloneAll(v.Items)
	if v.Script != nil {
		script := *v.Script
		script.Answers, script.Steps = cloneAll(script.Answers), History(script.Steps).Clone()
		v.Script = &script
	}
	return v
}

func cloneAll(values []Value) []Value {
	if values == nil {
		return nil
	}
	clone := make([]Value, len(values))
	for i, v := range values {
		clone[i] = v.Clone()
	}
	return clone
}

// Walk calls visit for each value in the history, outer ones first.
func (h History) Walk(visit func(*Value)) {
	for i := range h {
		for j := range h[i].Args {
			h[i].Args[j].Walk(visit)
		}
	}
}

// Walk calls visit for v and each value in it.
func (v *Value) Walk(visit func(*Value)) {
	visit(v)
	for i := range v.Items {
		v.Items[i].Walk(visit)
	}
	if v.Script != nil {
		for i := range v.Script.Answers {
			v.Script.Answers[i].Walk(visit)
		}
		History(v.Script.Steps).Walk(visit)
	}
}

// Size is a measure of how much there is to read in a history.
func (h History) Size() int {
	size := 16 * len(h)
	h.Walk(func(v *Value) { size += 4 + len(v.Text) })
	return size
}

// Funcs calls visit with the name of each function that the history calls, wherever it does.
func (h History) Funcs(visit func(name string)) {
	for _, step := range h {
		visit(step.Func)
	}
	h.Walk(func(v *Value) {
		if v.Kind == Call {
			visit(v.Text)
		} else if v.Script != nil {
			for _, step := range v.Script.Steps {
				visit(step.Func)
			}
		}
	})
}

// Shifted returns a copy with n added to the ID of every step and stub, so that it can follow another history.
func (h History) Shifted(n int) History {
	h = h.Clone()
	for i := range h {
		h[i].ID += n
	}
	h.Walk(func(v *Value) {
		if v.Kind == Ref {
			v.Step += n
		} else if v.Script != nil {
			v.Script.ID += n
			for i := range v.Script.Steps {
				v.Script.Steps[i].ID += n
			}
		}
	})
	return h
}

// LastID returns the highest ID of a step or a stub.
func (h History) LastID() (last int) {
	for _, step := range h {
		last = max(last, step.ID)
	}
	h.Walk(func(v *Value) {
		if v.Script != nil {
			last = max(last, v.Script.ID, History(v.Script.Steps).LastID())
		}
	})
	return last
}

// Without returns a history that lacks the steps from start up to end, and those that need them. It shares the others.
func (h History) Without(start, end int) (kept History) {
	gone := make(map[int]bool)
	for i, step := range h {
		isGone := start <= i && i < end
		h[i : i+1].Walk(func(v *Value) { isGone = isGone || v.Kind == Ref && gone[v.Step] })
		if gone[step.ID] = isGone; !isGone {
			kept = append(kept, step)
		}
	}
	return kept
}
