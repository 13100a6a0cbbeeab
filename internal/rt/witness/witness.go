//go:build go1.22

// Package witness is compiled into the user's benchmarks, through an overlay. It writes
// down what the functions that they call return, as far as other packages can see it.
package witness

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Variable names the file to write to.
const Variable = "HOTLINE_WITNESS"

// A Record is what one call returned.
type Record struct {
	Function string
	Call     int // from 1
	Parts    map[string]Part
}

// A Part is all the values at one path, such as "result[].Price".
type Part struct {
	Digest uint64
	Start  string
}

// MostCalls is how many of each function's are recorded.
const MostCalls = 1000

var logPath = os.Getenv(Variable)

// ownFolder is that of the binary, which each version has for itself.
var ownFolder = func() string {
	binary, _ := filepath.Abs(os.Args[0])
	return filepath.Dir(binary)
}()

var state struct {
	sync.Mutex
	file                  *json.Encoder
	calls                 map[string]int
	budgets               [2]int // for results and for arguments, so that neither can crowd out the other
	budget, looks, spared int    // the first is the one that is in use
}

// isWanted spares a call the look at its caller, which takes a microsecond, once there are enough records or looks.
// It ends the process once so many calls have been of no use that the rest of the run would only take time.
func isWanted(function string, kind int) bool {
	const mostLooks, mostSpared = 2_000_000, 4_000_000
	state.Lock()
	defer state.Unlock()
	if state.calls[function] >= MostCalls || state.budgets[kind] < 0 || state.looks >= mostLooks {
		if state.spared++; state.spared > mostSpared {
			os.Exit(0)
		}
		return false
	}
	state.looks++
	return true
}

// Returned is deferred, with pointers to the results.
func Returned(function string, results ...any) {
	if logPath == "" || !isWanted(function, 0) || !isCalledByTest() {
		return
	}
	parts := make(map[string]reflect.Value)
	for i, result := range results {
		path := "its result"
		if len(results) > 1 {
			path = fmt.Sprint("result ", i+1)
		}
		parts[path] = reflect.ValueOf(result).Elem()
	}
	write(function, 0, parts)
}

// ArgumentsSuffix follows the name of a function in the records that Changed writes.
const ArgumentsSuffix = " (arguments)"

// Changed is deferred in a function whose calls were recorded, with the name and the value of each argument in turn.
func Changed(function string, arguments ...any) {
	if logPath == "" || !isWanted(function+ArgumentsSuffix, 1) || !isCalledByTest() {
		return
	}
	parts := make(map[string]reflect.Value)
	for ; len(arguments) > 0; arguments = arguments[2:] {
		parts[fmt.Sprint("its argument ", arguments[0])] = reflect.ValueOf(&arguments[1]).Elem()
	}
	write(function+ArgumentsSuffix, 1, parts)
}

// isCalledByTest is false for a call of the code's own, as how it calls itself may change.
func isCalledByTest() bool {
	_, file, _, _ := runtime.Caller(3)
	return strings.HasSuffix(file, "_test.go")
}

func write(function string, kind int, parts map[string]reflect.Value) {
	state.Lock()
	defer state.Unlock()
	if state.file == nil {
		file, err := os.Create(logPath)
		if err != nil {
			return
		}
		state.file, state.calls, state.budgets = json.NewEncoder(file), map[string]int{}, [2]int{3_000_000, 3_000_000}
	}
	state.budget = state.budgets[kind]
	defer func() { state.budgets[kind] = state.budget }()
	if state.calls[function]++; state.calls[function] > MostCalls || state.budget < 0 {
		return
	}
	values := make(map[string][]byte)
	for path, v := range parts {
		walk(v, path, 0, values)
	}
	record := Record{function, state.calls[function], map[string]Part{}}
	for path, text := range values {
		hash := fnv.New64a()
		hash.Write(text)
		record.Parts[path] = Part{hash.Sum64(), strings.TrimSpace(string(text[:min(len(text), 120)]))}
	}
	if state.budget >= 0 { // or it is cut off, and at another place in each version
		_ = state.file.Encode(record) // a lost record is one call fewer
	}
}

func quote(text string) string { return strconv.Quote(strings.ReplaceAll(text, ownFolder, "0")) }

// walk calls none of the user's code. Private fields may hold a new form of the same state, so they are left out.
func walk(v reflect.Value, path string, depth int, values map[string][]byte) {
	const deepest = 8
	if state.budget--; state.budget < 0 || depth > deepest {
		return
	}
	note := func(value string) { values[path] = append(append(values[path], value...), ' ') }
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		if v.IsNil() {
			note("nil")
		} else if note("set"); kind == reflect.Pointer || v.NumMethod() == 0 || isStandIn(v.Elem().Type()) { // any type may stand behind methods
			walk(v.Elem(), path, depth+1, values)
		}
	case v.Type() == reflect.TypeFor[time.Time]() && v.CanInterface():
		note(v.Interface().(time.Time).Format(time.RFC3339Nano))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				walk(v.Field(i), path+"."+field.Name, depth+1, values)
			}
		}
	case kind == reflect.String:
		state.budget -= v.Len() / 64
		note(quote(v.String()))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		state.budget -= v.Len() / 64
		note(quote(string(v.Bytes())))
	case kind == reflect.Slice || kind == reflect.Array:
		note(fmt.Sprint(v.Len(), " items"))
		for i := 0; i < v.Len() && state.budget >= 0; i++ {
			walk(v.Index(i), path+"[]", depth+1, values)
		}
	case kind == reflect.Map:
		note(fmt.Sprint(v.Len(), " keys"))
		walkEntries(v, path, depth, values)
	case kind == reflect.Bool:
		note(fmt.Sprint(v.Bool()))
	case v.CanInt():
		note(fmt.Sprint(v.Int()))
	case v.CanUint() && kind != reflect.Uintptr:
		note(fmt.Sprint(v.Uint()))
	case v.CanFloat():
		note(fmt.Sprint(v.Float()))
	}
}

// isStandIn holds for the types by which a recorded benchmark keeps what is written.
func isStandIn(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer && strings.HasPrefix(t.Elem().Name(), "recorded")
}

// walkEntries takes the entries of a map in the order of what they look like.
func walkEntries(v reflect.Value, path string, depth int, values map[string][]byte) {
	type entry struct {
		order string
		parts map[string][]byte
	}
	var entries []entry
	for iter := v.MapRange(); iter.Next() && state.budget >= 0; {
		parts := make(map[string][]byte)
		walk(iter.Key(), path+" keys", depth+1, parts)
		walk(iter.Value(), path+"[]", depth+1, parts)
		entries = append(entries, entry{fmt.Sprintf("%s", parts), parts})
	}
	sort.Slice(entries, func(i, j int) bool { return entries[i].order < entries[j].order })
	for _, e := range entries {
		for path, text := range e.parts {
			values[path] = append(values[path], text...)
		}
	}
}
