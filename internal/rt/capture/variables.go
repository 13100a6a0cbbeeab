//go:build go1.22

package capture

// This file follows package-level variables. A benchmark's binary initialises them by itself, so it needs only those that have changed since.

import (
	"reflect"
	"sync"

	"github.com/hotline/hotline/internal/rt/value"
)

// declared holds a pointer to each variable by its name, and identities a value.Value that names the variable by the id of what it held at the start.
var declared, identities sync.Map

// Declare makes a variable known. It is for an init function.
func Declare(name string, pointer any) {
	p := reflect.ValueOf(pointer)
	declared.Store(name, p)
	identify := func(v reflect.Value, maker string) {
		identities.LoadOrStore(idOf(v), value.Value{Kind: value.Call, Text: maker, Items: []value.Value{{Kind: value.Text, Of: reflect.String, Text: name}}})
	}
	v := p.Elem()
	if v.Type().Size() > 0 {
		identify(p, MakeAddress)
	}
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Func, reflect.Map, reflect.Chan:
		if !v.IsNil() {
			identify(v, MakeGet)
			kept.Store(name, v.Interface())
		}
	}
}

// kept holds on to those values, so that nothing else gets their addresses.
var kept sync.Map

type variable struct {
	name       string
	pointer    reflect.Value
	digest     uint64 // at the start
	hasChanged bool
}

func (f *function) noteVariables() {
	for _, name := range f.Variables {
		if pointer, ok := declared.Load(name); ok {
			f.variables = append(f.variables, &variable{name: name, pointer: pointer.(reflect.Value)})
		}
	}
	for _, v := range f.variables {
		v.digest, _ = f.digest(v)
	}
}

// digest covers all that a variable leads to. It is 0 for one that cannot be read.
func (f *function) digest(v *variable) (digest uint64, failure string) {
	w := f.newWalk(true)
	defer func(lacksOptional bool) { f.lacksOptional = lacksOptional }(f.lacksOptional)
	w.isDigest, f.lacksOptional = true, true
	w.protect(&failure, func() {
		w.lockVariables()
		root := w.encode(v.pointer.Elem())
		w.drain()
		digest = digestOf(&root)
		for _, o := range w.objects {
			digest += digestOf(&o.Value)
		}
	})
	return digest, failure
}

// lockVariables takes the locks that are variables, and then those that are their fields. Any of them may guard an argument.
func (w *walk) lockVariables() {
	for _, v := range w.variables {
		w.lock(v.pointer.Elem())
	}
	for _, v := range w.variables {
		if held := reflect.Indirect(v.pointer.Elem()); held.Kind() == reflect.Struct && !isLock[held.Type()] {
			w.lockFields(held)
		}
	}
}

func (w *walk) findChangedVariables() {
	for _, v := range w.variables {
		if v.hasChanged {
			continue
		}
		digest, why := w.digest(v)
		if why == lockHeld {
			panic(failure(why))
		}
		v.hasChanged = digest != v.digest
	}
}

func (w *walk) changedVariables() (changed []value.Value) {
	for _, v := range w.variables {
		if v.hasChanged {
			encoded := w.encode(v.pointer.Elem())
			encoded.Field = v.name
			changed = append(changed, encoded)
		}
	}
	return changed
}

// identity returns the variable by which a benchmark can get the very same value, as it must for a sentinel or a key.
func (w *walk) identity(v reflect.Value) (value.Value, bool) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Func, reflect.Map, reflect.Chan:
	default:
		return value.Value{}, false
	}
	found, ok := identities.Load(idOf(v))
	if !ok || w.isDigest {
		return value.Value{}, false
	}
	made := found.(value.Value)
	name := made.Items[0].Text
	for _, v := range w.variables {
		if v.name == name {
			return made, w.canName(name) && (made.Text == MakeAddress || !v.hasChanged)
		}
	}
	// Nothing says whether any other still holds what it did, unless it is not the user's.
	path, _ := splitName(name)
	return made, w.canName(name) && !w.isUsers(path)
}
