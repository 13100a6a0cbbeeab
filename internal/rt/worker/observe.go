//go:build go1.22

package worker

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/world"
)

// A stepRecord is what was seen of one step, or of the end.
type stepRecord struct {
	started, skipped, panicked, isFault bool
	stops                               bool // the history cannot go on
	sum                                 uint32
	observations                        []Observation
	marks                               []Mark
}

// A heldSlot is a result or an argument that the caller still has.
type heldSlot struct {
	owner    string
	id, slot int
	value    reflect.Value
	text     string
}

func checksum(sum uint32, text string) uint32 {
	return crc32.Update(sum+1, crc32.IEEETable, unsafe.Slice(unsafe.StringData(text), len(text)))
}

// lineNumber is a place in the source, as a log or a stack trace gives it. Any edit may move it.
var lineNumber = regexp.MustCompile(`\.go:\d+`)

var hexadecimal = regexp.MustCompile(`0x[0-9a-f]{6,12}\b`)

// withoutAddress hides a number that points into the binary or the heap, as fmt prints for a pointer or a function.
func withoutAddress(number string) string {
	n, _ := strconv.ParseUint(number, 0, 64)
	isNear := func(address uintptr, distance uint64) bool {
		return n+distance > uint64(address) && n < uint64(address)+distance
	}
	code, data := reflect.ValueOf(runtime.GC).Pointer(), uintptr(unsafe.Pointer(&ballast))
	if isNear((code+data)/2, uint64(data-code)) || isNear(uintptr(unsafe.Pointer(unsafe.SliceData(ballast))), 1<<32) && n > 1<<32 {
		return "0x0"
	}
	return number
}

// ownFolder is that of the binary, which each version has for itself.
var ownFolder = func() string {
	binary, _ := filepath.Abs(os.Args[0])
	return filepath.Dir(binary)
}()

// stubNumbers are the addresses of the functions in stubs, as fmt prints them for verbs such as %d.
var stubNumbers = func() (numbers []string) {
	for _, fn := range []reflect.Value{reflect.ValueOf(callerOf(nil)), callback(reflect.TypeFor[func()](), nil)} {
		for _, verb := range []string{"%d", "%x", "%X", "%o", "%b"} {
			numbers = append(numbers, fmt.Sprintf(verb, fn.Pointer()))
		}
	}
	return numbers
}()

// stubAddresses returns stubNumbers if a history has a stub. In any other, they are numbers like the rest.
func stubAddresses(h value.History) (numbers []string) {
	h.Walk(func(v *value.Value) {
		if v.Kind == value.Stub {
			numbers = stubNumbers
		}
	})
	return numbers
}

// steady hides what differs between any two builds or runs: line numbers, addresses and folders.
func (e *execution) steady(text string) string {
	if strings.Contains(text, ".go:") {
		text = lineNumber.ReplaceAllString(text, ".go:0")
	}
	if strings.Contains(text, "0x") {
		text = hexadecimal.ReplaceAllStringFunc(text, withoutAddress)
	}
	for _, number := range e.stubAddresses {
		if strings.Contains(text, number) { // a digest may have it by chance, but not as a word
			text = regexp.MustCompile(`\b`+number+`\b`).ReplaceAllString(text, "0")
		}
	}
	text = strings.ReplaceAll(text, ownFolder, "0")
	if e.Files {
		text = strings.ReplaceAll(text, e.scratch, "/scratch")
	}
	return text
}

func (e *execution) observe(at Place, text string) {
	text = e.steady(text)
	record := &e.steps[at.After]
	record.sum = checksum(record.sum, text)
	if e.Detailed {
		record.observations = append(record.observations, Observation{Place: at, Text: text})
	}
}

func (e *execution) observeValue(at Place, v reflect.Value) string {
	text := e.view.Describe(v)
	e.observe(at, text)
	if all := e.steps[at.After].observations; e.Detailed && isFlat(v.Type(), 3) {
		all[len(all)-1].IsGoSyntax = text == fmt.Sprintf("%#v", v.Interface())
	}
	return text
}

// isFlat reports whether fmt can print a value without meeting a cycle.
func isFlat(t reflect.Type, depth int) bool {
	switch t.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		return depth > 0 && isFlat(t.Elem(), depth-1)
	}
	return t.Kind() == reflect.String || t.Kind() <= reflect.Complex128
}

// canChange reports whether a call can alter what its caller sees in an argument.
func canChange(v reflect.Value) bool {
	kind := v.Kind()
	return kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface || kind == reflect.Struct
}

func (e *execution) sum(sum uint32, results, args []reflect.Value) uint32 {
	for _, result := range results {
		sum = checksum(sum, e.steady(e.view.Describe(result)))
	}
	for _, arg := range args {
		if arg.Kind() == reflect.Interface { // such as a response
			sum = checksum(sum, e.steady(e.view.Describe(arg)))
		}
	}
	return sum
}

// describeLent describes the slices that a function may use up: those of a type that it returns. The others get "".
func (e *execution) describeLent(fn reflect.Type, args []reflect.Value) []string {
	texts := make([]string, len(args))
	for n, arg := range args {
		if arg.Kind() == reflect.Slice && fn.NumOut() > 0 && fn.Out(0) == arg.Type() {
			texts[n] = e.view.Describe(arg)
		}
	}
	return texts
}

func (t *thread) observeCall(i int, results, args []reflect.Value, passed []string, stubs []liveStub) {
	step := &t.History[i]
	for slot, result := range results {
		text := t.observeValue(Place{After: i, Subject: Result, ID: step.ID, Slot: slot}, result)
		if canChange(result) || result.Kind() == reflect.String {
			t.held = append(t.held, heldSlot{step.Func, step.ID, slot, result, text})
		}
		if result.Type() == errorType && !result.IsNil() {
			t.observeSentinels(Place{After: i, Subject: Sentinel, ID: step.ID, Slot: slot}, result.Interface().(error))
		}
	}
	for n, arg := range args {
		slot, isOwn := len(results)+n, step.Args[n].Kind != value.Ref
		if !canChange(arg) || step.Thread > 0 && !isOwn { // another thread may be changing it
			continue
		}
		var text string
		if passed[n] == "" {
			text = t.observeValue(Place{After: i, Subject: Argument, ID: step.ID, Slot: slot}, arg)
		} else if text = t.view.Describe(arg); text != passed[n] {
			t.mark(Mark{Consumed, step.Func, i, step.ID, slot, passed[n], text})
		}
		if isOwn {
			t.held = append(t.held, heldSlot{step.Func, step.ID, slot, arg, text})
		}
		if request, ok := arg.Interface().(interface{ Context() context.Context }); ok && isOwn && arg.Type().String() == "*http.Request" && !arg.IsNil() {
			t.observe(Place{After: i, Subject: Argument, ID: step.ID, Slot: slot, Name: "Context"}, fmt.Sprint(request.Context() == context.Background()))
		}
		if spare := step.Args[n].Spare; spare > 0 && arg.Kind() == reflect.Slice {
			room := reflect.MakeSlice(arg.Type(), 0, spare)
			world.FillRoom(room)
			now, before := t.view.Describe(arg.Slice(arg.Len(), arg.Cap())), t.view.Describe(room.Slice(0, spare))
			if now != before {
				t.mark(Mark{WroteSpare, step.Func, i, step.ID, slot, before, now})
			}
		}
	}
	for _, stub := range stubs {
		if stub.Input != "" && stub.Chunk == 0 && !hasFailed(results) {
			t.markReading(i, stub)
		}
	}
}

// markReading notes a call that takes all of a short input. One that leaves some of it has no buffer, and its caller may read on.
func (t *thread) markReading(i int, stub liveStub) {
	const smallestBuffer = 256
	if len(stub.Input) < smallestBuffer && stub.Unread() == 0 {
		t.mark(Mark{Harm: ReadAhead, Func: stub.owner, After: i, ID: stub.id})
	}
}

func (t *thread) observeSentinels(at Place, err error) {
	for _, name := range t.sentinels {
		if sentinel := trace.Errors[name]; errors.Is(err, sentinel) {
			at.Name = name
			t.steps[at.After].sum = checksum(t.steps[at.After].sum, name)
			t.observe(at, fmt.Sprintf("errors.Is: true, ==: %v", reflect.ValueOf(err).Comparable() && err == sentinel))
		}
	}
}

// observeWorld looks at what a step may have changed besides its arguments.
func (t *thread) observeWorld(i int) {
	for _, stub := range t.stubs {
		t.observe(Place{After: i, Subject: StubCalls, ID: stub.id}, stub.Calls())
	}
	if t.Files {
		t.observe(Place{After: i, Subject: Folder}, world.Files())
	}
}

func (t *thread) observeEnd() {
	end := len(t.History)
	t.steps[end].started = true
	t.observeWorld(end)
	for _, held := range t.held {
		if isObject(held.value) {
			t.observeValue(Place{After: end, Subject: Final, ID: held.id, Slot: held.slot}, held.value)
		}
	}
	t.markChanges(end, ChangedLater)
	for _, stub := range t.stubs {
		if change := stub.Changed(); change != "" {
			t.mark(Mark{Harm: ChangedHanded, Func: stub.owner, After: end, ID: stub.id, Now: change})
		}
	}
}

// isObject reports whether a value is meant to change with later calls.
func isObject(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface && v.Type() != errorType && v.Elem().Kind() == reflect.Pointer
}

func (t *thread) markChanges(after int, harm Harm) {
	for n := range t.held {
		held := &t.held[n]
		if isObject(held.value) && harm == ChangedLater {
			continue
		}
		if now := t.view.Describe(held.value); now != held.text {
			if !isObject(held.value) {
				t.mark(Mark{harm, held.owner, after, held.id, held.slot, held.text, now})
			}
			held.text = now
		}
	}
}

// forgive accepts the present state of the slot that a step has overwritten.
func (t *thread) forgive(step *value.Step) {
	for n, held := range t.held {
		if target := step.Args[0]; step.Func == Overwrite && held.id == target.Step && held.slot == target.Slot {
			t.held[n].text = t.view.Describe(held.value)
		}
	}
}

func (e *execution) mark(m Mark) {
	if !e.Detailed {
		m.Before, m.Now = "", ""
	}
	record := &e.steps[max(m.After, 0)]
	record.marks = append(record.marks, m)
}

// gather fills an outcome from the steps' records.
func (e *execution) gather(outcome *Outcome, isDone bool) {
	if end := len(e.History); e.Prints {
		if printed := e.takePrinted(); e.steps[end].started {
			e.observe(Place{After: end, Subject: Printed}, printed)
		}
	}
	for i := range e.steps {
		record := &e.steps[i]
		if !record.started {
			continue
		}
		switch {
		case record.skipped:
			outcome.Skipped = append(outcome.Skipped, i)
		case record.stops && record.panicked:
			outcome.End, outcome.IsFault = Panicked, record.isFault
		case record.stops && !isDone:
			outcome.End, outcome.IsSpent = Blocked, !world.FakeClock
			e.observe(Place{After: i, Subject: Ending}, Blocks)
		}
		outcome.Sums = append(outcome.Sums, record.sum)
		outcome.Observations = append(outcome.Observations, record.observations...)
		outcome.Marks = append(outcome.Marks, record.marks...)
	}
}
