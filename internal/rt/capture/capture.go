//go:build go1.22

// Package capture is compiled into the user's code by "hotline record". It sends hotline a sample of the calls of some functions,
// with their arguments as they were before the call.
//
// Arguments are values of package value. What they point to is a table of objects, each of which is sent only when it has changed.
// There, a Ref names an object by its Step, and its Items are a path of fields and indexes into that. A Call is one of the makers
// below. An Unknown says in its Text what stood there.
package capture

import (
	"encoding/gob"
	"fmt"
	"net"
	"reflect"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/rt/value"
)

// MostFunctions bounds the numbers of the functions.
const MostFunctions = 32

// A Plan says how to capture one function. A name in it starts with an import path.
type Plan struct {
	Function      int
	Socket        string
	Package, Main string   // the import paths of the function's package, and of what reflection calls "main"
	Modules       []string // the paths of the user's, which may lack a dot as those of the standard library do
	Size          int      // about how many bytes are wanted
	Time          time.Duration

	// Types are those that the user's packages declare, apart from their tests. A test in Package cannot import the packages in Unimportable.
	Types, Unimportable []string
	// Other goroutines may be writing the fields in Unread. Those in Optional are safe to read, but the function does not need them.
	Unread, Optional []string
	// Variables are those that the function uses.
	Variables []string
	// AssertsReaders means that the program might notice a wrapper around a reader that the function is given.
	AssertsReaders bool
	// KeepsKeys allows capturing private keys.
	KeepsKeys bool
}

// A Message is a call, or else the Streams that an earlier one has read.
type Message struct {
	Function int
	// The sample is the calls whose Draw is below the last Threshold.
	Draw, Threshold uint64
	Calls           uint64 // so far
	Failure         string // why the call could not be captured
	Args            []value.Value
	Objects         []Object
	Shapes          []Shape // those that are new
	// IsFull means that the lasting objects were read too, and that Variables has those which have changed since the program started.
	IsFull    bool
	Variables []value.Value
	// Lasting are objects that are too large to read for each call, and will not be from now on.
	Lasting       []int
	LacksOptional bool

	Streams []Object
	IsCut   bool // a stream was too long
}

// An Object is what a pointer points to, or a slice, a map or a long string.
type Object struct {
	ID int
	value.Value
}

// A Shape lists the fields of a struct type, as the benchmark's loader does.
type Shape struct{ Type, Fields string }

// The makers, which the benchmark's loader knows by these names.
const (
	MakeAddress = "address" // of the variable in the first item
	MakeAtomic  = "atomic"
	MakeContext = "context" // from keys and values in turn
	MakeError   = "error"
	MakeFunc    = "func"
	MakeGet     = "get" // the value of a variable
	MakeOnce    = "once"
	MakeRand    = "rand"
	MakeRegexp  = "regexp"
	MakeSyncMap = "sync.Map"
	MakeText    = "text" // through UnmarshalText
	MakeZone    = "zone"
)

// The loader's types that stand in for files and sockets.
const (
	Response = "recordedResponse"
	Sink     = "recordedSink"
	Stream   = "recordedStream"
)

// A function is one that is being captured.
type function struct {
	Plan
	sample
	isUnread, isOptional, isOwnType, isUnimportable map[string]bool

	mu            sync.Mutex // guards the rest
	variables     []*variable
	sent          map[int]uint64 // a digest of each object
	large         map[int]*largeObject
	layouts       map[reflect.Type]*layout
	shaped        map[reflect.Type]bool
	nextFull      time.Time
	lacksOptional bool
	lockMisses    int // in a row
}

var functions [MostFunctions]atomic.Pointer[function]

// Begin starts to capture a function. It is for the last init function of its package.
func Begin(plan Plan) {
	f := &function{
		Plan: plan, isUnread: setOf(plan.Unread), isOptional: setOf(plan.Optional), isOwnType: setOf(plan.Types), isUnimportable: setOf(plan.Unimportable),
		sent: map[int]uint64{}, large: map[int]*largeObject{}, layouts: map[reflect.Type]*layout{}, shaped: map[reflect.Type]bool{},
	}
	f.threshold.Store(^uint64(0))
	f.noteVariables()
	functions[plan.Function].Store(f)
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Call captures a call that Draw has chosen. It gets pointers to the arguments, and may put a wrapper around one that is a reader.
// What it returns is to be deferred.
func Call(number int, draw uint64, args ...any) (done func()) {
	f := functions[number].Load()
	f.mu.Lock()
	defer f.mu.Unlock()
	if draw >= f.threshold.Load() {
		return func() {}
	}
	start := time.Now()
	w := f.newWalk(start.After(f.nextFull))
	m := w.call(args)
	if m.Failure == tooLarge && !f.lacksOptional {
		f.lacksOptional, w = true, f.newWalk(w.isFull)
		m = w.call(args)
	}
	took := time.Since(start)
	if w.isFull && m.Failure == "" {
		const rest = 10
		f.nextFull = time.Now().Add(rest * took)
	}
	if !f.learn(m.Failure, w, took) {
		return func() {}
	}
	m.Function, m.Draw, m.Threshold, m.Calls = number, draw, f.threshold.Load(), f.calls.Load()
	send(f.Socket, m)
	return func() {
		if len(w.streams) > 0 {
			send(f.Socket, w.endStreams())
		}
	}
}

// A failure is the panic that ends a walk.
type failure string

// The failures that have remedies.
const (
	tooLarge = "its arguments are too large"
	lockHeld = "its arguments are behind a lock that its caller seems to hold"
)

// call returns the message for a call, or one with a Failure.
func (w *walk) call(args []any) (m Message) {
	w.protect(&m.Failure, func() {
		if w.isFull {
			w.findChangedVariables()
		}
		w.lockVariables()
		for _, arg := range args {
			v := reflect.ValueOf(arg).Elem()
			m.Args = append(m.Args, w.encodeAt(v, place{isWrappable: !w.AssertsReaders}))
		}
		if w.isFull {
			m.Variables = w.changedVariables()
		}
		w.drain()
	})
	if m.Failure != "" {
		return Message{Failure: m.Failure}
	}
	w.pointInside(m.Args, m.Variables)
	m.IsFull, m.LacksOptional = w.isFull, w.lacksOptional
	m.Objects, m.Lasting, m.Shapes = w.changedObjects(), w.newLasting(), w.newShapes()
	return m
}

// protect runs a part of a walk, and then releases its locks. Nothing that goes wrong in it reaches the program.
func (w *walk) protect(why *string, read func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer w.unlockAll()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			*why = string(r)
		default:
			*why = fmt.Sprint("its arguments could not be read: ", r)
		}
	}()
	read()
}

var out struct {
	sync.Mutex
	encoder *gob.Encoder
	isGone  bool
}

// send uses a socket, so that no secret gets into a file. If hotline is gone, the program goes on without it.
func send(socket string, m Message) {
	out.Lock()
	defer out.Unlock()
	if out.encoder == nil && !out.isGone {
		conn, err := net.Dial("unix", socket)
		out.encoder, out.isGone = gob.NewEncoder(conn), err != nil
	}
	out.isGone = out.isGone || out.encoder.Encode(m) != nil
}
