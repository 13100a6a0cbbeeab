//go:build go1.22

package capture

// This file takes the locks that the function itself would, so that a walk sees no data while another goroutine writes it.

import (
	"reflect"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// lockPatience is far longer than a lock is usually held. A walk waits no longer, so it cannot cause a deadlock.
const lockPatience = 100 * time.Millisecond

// lock takes what is at an addressable place until the walk ends, if that is a lock or points to one.
func (w *walk) lock(v reflect.Value) {
	if v.Kind() == reflect.Pointer && isLock[v.Type().Elem()] && !v.IsNil() {
		v = v.Elem()
	}
	if v.Kind() != reflect.Struct || !isLock[v.Type()] {
		return
	}
	switch l := exposed(v).Addr().Interface().(type) {
	case *sync.Mutex:
		w.acquire(unsafe.Pointer(l), l.TryLock, l.Lock, l.Unlock)
	case *sync.RWMutex:
		w.acquire(unsafe.Pointer(l), l.TryRLock, l.RLock, l.RUnlock)
	case *sync.Cond:
		if l.L != nil {
			w.lock(reflect.ValueOf(l.L))
		}
	case *sync.Once:
		if !isDone(l) {
			w.lock(v.FieldByName("m"))
		}
	}
}

func (w *walk) lockFields(v reflect.Value) {
	l := w.layoutOf(v.Type())
	for i := range l.fields {
		if w.reads(l, i) {
			w.lock(v.Field(i))
		}
	}
}

var isLock = map[reflect.Type]bool{
	reflect.TypeFor[sync.Mutex](): true, reflect.TypeFor[sync.RWMutex](): true, reflect.TypeFor[sync.Cond](): true, reflect.TypeFor[sync.Once](): true,
}

// isDone reads a field that has had four bytes in every version of Go.
func isDone(once *sync.Once) bool {
	return atomic.LoadUint32((*uint32)(reflect.ValueOf(once).Elem().FieldByName("done").Addr().UnsafePointer())) != 0
}

func (w *walk) acquire(at unsafe.Pointer, try func() bool, lock, unlock func()) {
	if w.held[at] != nil {
		return
	}
	if !try() && !lockWithin(lockPatience, lock, unlock) {
		panic(failure(lockHeld))
	}
	w.held[at] = unlock
}

// lockWithin waits in the lock's queue, as trying again and again never gets a busy one.
func lockWithin(patience time.Duration, lock, unlock func()) bool {
	got, gaveUp, timer := make(chan struct{}), make(chan struct{}), time.NewTimer(patience)
	defer timer.Stop()
	go func() {
		lock()
		select {
		case got <- struct{}{}:
		case <-gaveUp:
			unlock()
		}
	}()
	select {
	case <-got:
		return true
	case <-timer.C:
		close(gaveUp)
		return false
	}
}

func (w *walk) unlockAll() {
	for _, unlock := range w.held {
		unlock()
	}
	clear(w.held)
}
