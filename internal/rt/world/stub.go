//go:build go1.22

package world

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ErrStub is the error of a stub that fails.
var ErrStub = errors.New("the stub failed")

// A Stub stands for an interface or a callback of the caller's. It records its calls in
// order, and keeps what it is handed. A callback is a stub whose method is called "call".
type Stub struct {
	Answers map[string][][]any // the results that each method chooses from, by its arguments
	Input   string             // what Read gives
	Chunk   int                // the most that one Read gives; if negative, the last also gives the error

	// The method Fail fails in its call number FailAt, from 0. Read and Write fail after that many bytes.
	Fail   string
	FailAt int
	Panics bool // in place of an error

	// During runs inside the method Hook, in its call number HookAt or, if that is negative, in each. In Read and Write it runs in the first.
	During func(args []any)
	Hook   string
	HookAt int

	mu                  sync.Mutex
	log                 []string
	written             []byte
	calls               map[string]int
	kept                []keptValue
	read, writing, more int
	sum                 uint32
	inHook              map[string]bool // by goroutine
	overlaps            int             // of hooks
}

type keptValue struct {
	value any
	text  string
}

// Call answers a call. The results are pointers to fill.
func (s *Stub) Call(method string, args []any, results ...any) {
	if method == "WriteString" || method == "WriteByte" {
		method = "Write"
	}
	s.mu.Lock()
	if s.calls == nil {
		s.calls = map[string]int{}
	}
	n := s.calls[method]
	s.calls[method]++
	hooked := s.During != nil && method == s.Hook && (s.HookAt < 0 || n == s.HookAt)
	if method == "Read" || method == "Write" { // how the bytes are split into calls makes no difference
		hooked = s.During != nil && method == s.Hook && n == 0
	}
	caller := ""
	if hooked {
		caller, hooked = s.enterHook()
	}
	s.mu.Unlock()
	if hooked {
		s.During(args)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if hooked {
		delete(s.inHook, caller)
	}
	if !s.transfer(method, args, results) && !compare(args, results) {
		s.answer(method, n, args, results)
	}
}

// enterHook keeps a hook from running within itself. Other goroutines still get theirs, or what
// happens would depend on the scheduler. Only so many overlap, in case the hook itself starts them.
func (s *Stub) enterHook() (goroutine string, ok bool) {
	const mostOverlaps = 64
	var stack [32]byte
	goroutine, _, _ = strings.Cut(string(stack[:runtime.Stack(stack[:], false)]), "[")
	if s.inHook[goroutine] || len(s.inHook) > 0 && s.overlaps == mostOverlaps {
		return "", false
	}
	if len(s.inHook) > 0 {
		s.overlaps++
	} else {
		s.inHook = map[string]bool{}
	}
	s.inHook[goroutine] = true
	return goroutine, true
}

func (s *Stub) answer(method string, n int, args, results []any) {
	text := make([]string, len(args))
	for i, arg := range args {
		switch arg.(type) {
		case io.Writer, io.Reader: // which show in what becomes of their bytes
			args[i] = "a stream"
		}
		text[i] = Describe(args[i])
	}
	call := method + "(" + strings.Join(text, ", ") + ")"
	canFail := false
	if len(results) > 0 {
		_, canFail = results[len(results)-1].(*error)
	}
	choice := int(crc32.ChecksumIEEE([]byte(call)) >> 1)
	if len(args) == 0 && canFail {
		choice = n
	}
	if answers := s.Answers[method]; len(answers) > 0 {
		for i, answer := range answers[choice%len(answers)] {
			if answer != nil {
				reflect.ValueOf(results[i]).Elem().Set(reflect.ValueOf(answer))
			}
		}
	}
	if len(args) == 0 && len(results) > 0 && !canFail { // how often a getter is called makes no difference
		if now, isClock := results[0].(*time.Time); isClock {
			*now = time.Now()
		}
		return
	}
	s.note(call)
	for i := 0; i < len(args) && s.more == 0; i++ {
		s.kept = append(s.kept, keptValue{args[i], text[i]})
	}
	if method == s.Fail && n == s.FailAt {
		s.fail(results)
	}
}

func (s *Stub) fail(results []any) {
	if s.Panics {
		panic(ErrStub)
	}
	for _, result := range results {
		if err, ok := result.(*error); ok {
			*err = ErrStub
		} else {
			reflect.ValueOf(result).Elem().SetZero()
		}
	}
}

// transfer answers Read and Write. How the bytes are split into calls makes no difference.
func (s *Stub) transfer(method string, args, results []any) bool {
	if method != "Read" && method != "Write" || len(args) != 1 || len(results) == 0 {
		return false
	}
	var data []byte
	switch arg := args[0].(type) {
	case []byte:
		data = arg
	case string:
		data = []byte(arg)
	case byte:
		data = []byte{arg}
	default:
		return false
	}
	n, err := 0, error(nil)
	if method == "Read" {
		n, err = s.give(data)
	} else if n = len(data); s.Fail == method && s.writing+n > s.FailAt {
		n, err = s.FailAt-s.writing, ErrStub
	}
	if method == "Write" && !Forgetful {
		s.written, s.writing = append(s.written, data[:min(n, max(0, 1<<20-len(s.written)))]...), s.writing+n
	}
	for _, result := range results {
		switch result := result.(type) {
		case *int:
			*result = n
		case *error:
			*result = err
		}
	}
	return true
}

func (s *Stub) give(to []byte) (int, error) {
	input, end := s.Input, io.EOF
	if s.Fail == "Read" {
		input, end = input[:min(s.FailAt, len(input))], ErrStub
	}
	if s.Chunk > 0 {
		to = to[:min(s.Chunk, len(to))]
	}
	n := copy(to, input[s.read:])
	if s.read += n; s.read == len(input) && (n == 0 || s.Chunk < 0) {
		return n, end
	}
	return n, nil
}

// compare answers a call such as less(a, b) by a true order, since an algorithm may rely on one.
func compare(args, results []any) bool {
	if len(args) != 2 || len(results) != 1 || reflect.TypeOf(args[0]) != reflect.TypeOf(args[1]) || args[0] == nil {
		return false
	}
	a, b := Describe(args[0]), Describe(args[1])
	order := cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	switch result := results[0].(type) {
	case *bool:
		*result = order < 0
	case *int:
		*result = order
	default:
		return false
	}
	return true
}

// Forgetful keeps all stubs from listing their calls, so that they take no memory.
var Forgetful bool

// note lists the first calls, and only sums up the rest.
func (s *Stub) note(call string) {
	if len(s.written) > 0 {
		written := s.written
		s.written = nil
		s.note("wrote " + strconv.Quote(string(written)))
	}
	if len(s.log) < 200 && !Forgetful {
		s.log = append(s.log, call)
	} else {
		s.more, s.sum = s.more+1, crc32.Update(s.sum, crc32.IEEETable, []byte(call))
	}
}

// Note adds what During has seen to the calls.
func (s *Stub) Note(seen ...any) {
	text := "saw " + Describe(seen)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.log) < 200 && !Forgetful {
		s.log = append(s.log, text)
	}
}

// Calls lists the calls so far.
func (s *Stub) Calls() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.log[:len(s.log):len(s.log)]
	if s.more > 0 {
		calls = append(calls, fmt.Sprint(s.more, " more, with the checksum ", s.sum))
	}
	if len(s.written) > 0 {
		calls = append(calls, "wrote "+strconv.Quote(string(s.written)))
	}
	for i, kept := range s.kept {
		if signal, ok := kept.value.(<-chan struct{}); ok && isClosed(signal) {
			calls = append(calls, "argument "+strconv.Itoa(i+1)+" is closed")
		}
	}
	return strings.Join(calls, "; ")
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case _, isOpen := <-signal:
		return !isOpen
	default:
		return false
	}
}

// Changed describes the first value that the stub was handed and that has changed since, or returns "".
func (s *Stub) Changed() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kept := range s.kept {
		if now := Describe(kept.value); now != kept.text {
			return kept.text + " became " + now
		}
	}
	return ""
}

// Unread returns how many bytes of the input are left.
func (s *Stub) Unread() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.Input) - s.read
}
