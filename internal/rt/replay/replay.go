//go:build go1.22

package replay

// This file loads the calls in testdata/recorded for the benchmarks that replay them.

import (
	"bytes"
	"context"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"math/rand"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"
)

const recordedFormat = 1

var recordedDir = filepath.Join("testdata", "recorded")

// recordedNames holds what the data refers to by name: a function, a pointer to a variable, or a pointer to a value of a type.
type recordedNames map[string]any

// recordedCalls hands out calls in rotation. C has a field for each argument.
type recordedCalls[C any] struct {
	*recordedLoader
	calls []C
	at    int
}

// loadRecorded reads the calls of a benchmark, and sets the variables that they need until it ends.
func loadRecorded[C any](b *testing.B, names recordedNames) *recordedCalls[C] {
	b.Helper()
	path := filepath.Join(recordedDir, b.Name()+".json")
	r := &recordedCalls[C]{recordedLoader: &recordedLoader{names: names, built: map[int]reflect.Value{}}}
	if err := r.load(b, path, reflect.ValueOf(&r.calls).Elem()); err != nil {
		b.Fatalf("%s: %v; run \"hotline record\" to record again", path, err)
	}
	return r
}

// next returns the next call. Before the calls repeat, it undoes what they have changed, with the timer stopped.
func (r *recordedCalls[C]) next(b *testing.B) *C {
	if r.at == len(r.calls) {
		r.at = 0
		if len(r.states) > 0 {
			b.StopTimer()
			r.restore()
			b.StartTimer()
		}
	}
	r.at++
	return &r.calls[r.at-1]
}

type recordedLoader struct {
	file struct {
		Format int
		Prints bool                // the calls write to standard output, or to the log
		Types  map[string][]string // the fields that each struct had
		// The variables and the first few objects outlive calls, and are restored only every so many rounds.
		Lasting, RestoreEvery int
		Variables             map[string]any
		Objects, Calls        []any
	}
	names   recordedNames
	built   map[int]reflect.Value
	object  int // that is being filled
	checked map[reflect.Type]bool
	pending []func() // these need objects that have no type yet
	states  []recordedState
	rounds  int
}

func (l *recordedLoader) load(b *testing.B, path string, calls reflect.Value) (err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	decoder.UseNumber()
	if err = decoder.Decode(&l.file); l.file.Format != recordedFormat && l.file.Format != 0 {
		return fmt.Errorf("it has format %d, and this loader reads format %d", l.file.Format, recordedFormat)
	} else if err != nil || len(l.file.Calls) == 0 {
		return fmt.Errorf("it is damaged, or has no calls (%v)", err)
	}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the data no longer fits the code: %v", r)
		}
	}()
	if l.file.Prints {
		recordedSilence(b)
	}
	l.object, l.checked = -1, map[reflect.Type]bool{}
	for name, data := range l.file.Variables {
		variable := l.named(name).Elem()
		b.Cleanup(recordedState{live: variable}.saved().restore)
		variable.SetZero()
		l.fill(variable, data)
		l.keep(variable)
	}
	l.object = len(l.file.Objects)
	calls.Set(reflect.MakeSlice(calls.Type(), len(l.file.Calls), len(l.file.Calls)))
	for i, data := range l.file.Calls {
		l.fill(calls.Index(i), data)
	}
	for _, finish := range l.pending {
		finish()
	}
	for i, state := range l.states {
		l.states[i] = state.saved()
	}
	l.file.Objects, l.file.Calls, l.file.Variables = nil, nil, nil // or the collector would have to look at them
	return nil
}

func recordedSilence(b *testing.B) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		b.Fatal(err)
	}
	stdout, stderr, logged := os.Stdout, os.Stderr, log.Writer()
	os.Stdout, os.Stderr = null, null
	log.SetOutput(null)
	b.Cleanup(func() {
		os.Stdout, os.Stderr = stdout, stderr
		log.SetOutput(logged)
		null.Close()
	})
}

func (l *recordedLoader) named(name any) reflect.Value {
	found, ok := l.names[name.(string)]
	if !ok {
		panic(fmt.Sprint("the benchmark does not list ", name))
	}
	return reflect.ValueOf(found)
}

// fill sets an addressable zero value. Data is JSON, in which the members that start with $ are instructions.
func (l *recordedLoader) fill(out reflect.Value, data any) {
	members, _ := data.(map[string]any)
	switch kind := out.Kind(); {
	case data == nil:
	case members["$type"] != nil:
		held := l.build(l.named(members["$type"]).Type().Elem(), members["$value"])
		l.whenBuilt(func() { out.Set(held) })
	case members["$ref"] != nil:
		l.refer(out, recordedInt(members["$ref"]), members["$path"])
	case members["$make"] != nil:
		l.construct(out, members["$make"].(string), members["$args"].([]any))
	case kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice:
		l.allocate(out, data)
		l.fillObject(out, data)
	case kind == reflect.Struct:
		l.fillStruct(out, data.(map[string]any))
	case kind == reflect.Array:
		l.fillElements(out, data)
	case kind == reflect.String:
		out.SetString(string(recordedText(data)))
	case kind == reflect.Bool:
		out.SetBool(data.(bool))
	default:
		recordedSetNumber(out, data)
	}
}

func (l *recordedLoader) build(t reflect.Type, data any) reflect.Value {
	v := reflect.New(t).Elem()
	l.fill(v, data)
	return v
}

// whenBuilt is for a step that copies values. It waits if one of them may still lack a pointer.
func (l *recordedLoader) whenBuilt(step func()) {
	if len(l.pending) == 0 {
		step()
	} else {
		l.pending = append(l.pending, step)
	}
}

// refer sets a reference to an object, or a pointer to the part of one that a path leads to.
func (l *recordedLoader) refer(out reflect.Value, id int, path any) {
	if path != nil {
		point := func() {
			v := reflect.Indirect(l.built[id])
			for _, step := range path.([]any) {
				if field, ok := step.(string); ok {
					v = recordedField(v, field)
				} else {
					v = v.Index(recordedInt(step))
				}
			}
			out.Set(v.Addr())
		}
		if l.built[id].IsValid() {
			point()
		} else {
			l.pending = append(l.pending, point)
		}
		return
	}
	if !l.built[id].IsValid() {
		object, data, outer := reflect.New(out.Type()).Elem(), l.file.Objects[id], l.object
		l.object, l.built[id] = id, object
		if out.Kind() == reflect.String {
			l.fill(object, data)
		} else {
			l.allocate(object, data)
			l.fillObject(object, data)
		}
		l.object = outer
	}
	out.Set(l.built[id])
}

// allocate makes a pointer, a map or a slice.
func (l *recordedLoader) allocate(out reflect.Value, data any) {
	members, _ := data.(map[string]any)
	switch t := out.Type(); {
	case t.Kind() == reflect.Pointer:
		out.Set(reflect.New(t.Elem()))
	case t.Kind() == reflect.Map:
		out.Set(reflect.MakeMap(t))
	case members["$cap"] != nil:
		out.Set(reflect.MakeSlice(t, recordedInt(members["$len"]), recordedInt(members["$cap"])))
	case t.Elem().Kind() == reflect.Uint8:
		out.Set(reflect.MakeSlice(t, len(recordedText(data)), len(recordedText(data))))
	default:
		out.Set(reflect.MakeSlice(t, len(data.([]any)), len(data.([]any))))
	}
}

func (l *recordedLoader) fillObject(object reflect.Value, data any) {
	object = reflect.ValueOf(object.Interface()) // the place that holds it may be given another
	members, _ := data.(map[string]any)
	switch t := object.Type(); t.Kind() {
	case reflect.Pointer:
		object = object.Elem()
		l.fill(object, data)
	case reflect.Map:
		for items := members["$map"].([]any); len(items) > 0; items = items[2:] {
			key, item := l.build(t.Key(), items[0]), l.build(t.Elem(), items[1])
			l.whenBuilt(func() { object.SetMapIndex(key, item) })
		}
	default:
		if members["$cap"] != nil {
			data = members["$items"]
		}
		l.fillElements(object, data)
	}
	l.keep(object)
}

func (l *recordedLoader) fillElements(out reflect.Value, data any) {
	if out.Type().Elem().Kind() == reflect.Uint8 {
		reflect.Copy(reflect.ValueOf(out.Bytes()), reflect.ValueOf(recordedText(data)))
		return
	}
	for i, item := range data.([]any) {
		l.fill(out.Index(i), item)
	}
}

func (l *recordedLoader) fillStruct(out reflect.Value, members map[string]any) {
	if t := out.Type(); !l.checked[t] && t.Name() != "" {
		var fields []string
		for i := 0; i < t.NumField(); i++ {
			fields = append(fields, t.Field(i).Name+" "+t.Field(i).Type.String())
		}
		l.checked[t] = len(l.file.Types[t.String()]) == 0
		for _, recorded := range l.file.Types[t.String()] {
			l.checked[t] = l.checked[t] || recorded == strings.Join(fields, "; ")
		}
		if !l.checked[t] {
			panic(fmt.Sprintf("the fields of %v have changed", t))
		}
	}
	for name, data := range members {
		l.fill(recordedField(out, name), data)
	}
}

// recordedField returns a field that can be set, even if it is private.
func recordedField(of reflect.Value, name string) reflect.Value {
	field := of.FieldByName(name)
	if !field.IsValid() {
		panic(fmt.Sprintf("%v has no field %s", of.Type(), name))
	}
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

// construct sets a value that is not plain data.
func (l *recordedLoader) construct(out reflect.Value, maker string, args []any) {
	var pairs []reflect.Value
	var text string
	if maker == "context" || maker == "sync.Map" {
		for _, arg := range args {
			pairs = append(pairs, l.build(reflect.TypeOf(args).Elem(), arg))
		}
	} else if maker != "atomic" {
		text = string(recordedText(args[0]))
	}
	set := func(x any) { out.Set(reflect.ValueOf(x)) }
	switch maker {
	case "address", "func":
		out.Set(l.named(text))
	case "get":
		if v := l.named(text).Elem(); v.Kind() == reflect.Interface {
			out.Set(v.Elem())
		} else {
			out.Set(v)
		}
	case "atomic":
		store := out.Addr().MethodByName("Store")
		held := l.build(store.Type().In(0), args[0])
		l.whenBuilt(func() { store.Call([]reflect.Value{held}) })
	case "context":
		l.whenBuilt(func() {
			ctx := context.Background()
			for ; len(pairs) > 0; pairs = pairs[2:] {
				ctx = context.WithValue(ctx, pairs[0].Interface(), pairs[1].Interface())
			}
			set(ctx)
		})
	case "sync.Map":
		l.whenBuilt(func() {
			for ; len(pairs) > 0; pairs = pairs[2:] {
				out.Addr().Interface().(*sync.Map).Store(pairs[0].Interface(), pairs[1].Interface())
			}
		})
	case "error":
		set(errors.New(text))
	case "once":
		out.Addr().Interface().(*sync.Once).Do(func() {})
	case "rand":
		set(rand.New(rand.NewSource(1)))
	case "regexp":
		set(regexp.MustCompile(text))
	case "text":
		recordedMust(out.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)))
	case "zone":
		zone, err := time.LoadLocation(text)
		if err != nil {
			zone = time.FixedZone(text, 0)
		}
		set(zone)
	default:
		panic("there is no way to make " + maker)
	}
}

func recordedMust(err error) {
	if err != nil {
		panic(err)
	}
}

func recordedInt(data any) int {
	n, err := strconv.Atoi(string(data.(json.Number)))
	recordedMust(err)
	return n
}

func recordedText(data any) []byte {
	if members, ok := data.(map[string]any); ok {
		text, err := base64.StdEncoding.DecodeString(members["$base64"].(string))
		recordedMust(err)
		return text
	} else if data == nil {
		return nil
	}
	return []byte(data.(string))
}

func recordedSetNumber(out reflect.Value, data any) {
	switch {
	case out.CanInt():
		n, err := strconv.ParseInt(string(data.(json.Number)), 10, out.Type().Bits())
		recordedMust(err)
		out.SetInt(n)
	case out.CanUint():
		n, err := strconv.ParseUint(string(data.(json.Number)), 10, out.Type().Bits())
		recordedMust(err)
		out.SetUint(n)
	case out.CanComplex():
		var parts [2]float64
		for i, part := range data.([]any) {
			if part != nil {
				recordedSetNumber(reflect.ValueOf(&parts[i]).Elem(), part)
			}
		}
		out.SetComplex(complex(parts[0], parts[1]))
	default:
		x, err := strconv.ParseFloat(fmt.Sprint(data), 64) // NaN and Inf are strings
		recordedMust(err)
		out.SetFloat(x)
	}
}

// A recordedState is memory that a call may change: a map, a slice's elements, or an addressable value. It has a shallow copy.
type recordedState struct {
	live, before reflect.Value
	object       int
}

func (l *recordedLoader) keep(live reflect.Value) {
	l.states = append(l.states, recordedState{live: live, object: l.object})
}

// restore learns in the first round what the calls change, and looks at nothing else after that.
func (l *recordedLoader) restore() {
	if l.rounds++; l.rounds == 1 {
		var changed []recordedState
		for _, state := range l.states {
			if state.hasChanged() {
				changed = append(changed, state)
			}
		}
		l.states = changed
	}
	for _, state := range l.states {
		if state.object >= l.file.Lasting || l.file.RestoreEvery < 2 || l.rounds%l.file.RestoreEvery == 0 {
			state.restore()
		}
	}
}

func (s recordedState) saved() recordedState {
	switch t := s.live.Type(); {
	case s.live.CanAddr():
		s.before = reflect.New(t).Elem()
	case t.Kind() == reflect.Map:
		s.before = reflect.MakeMap(t)
	default:
		s.before = reflect.MakeSlice(t, s.live.Len(), s.live.Len())
	}
	recordedState{live: s.before, before: s.live}.restore()
	return s
}

func (s recordedState) restore() {
	switch {
	case s.live.CanAddr():
		s.live.Set(s.before)
	case s.live.Kind() == reflect.Map:
		s.live.Clear()
		for entries := s.before.MapRange(); entries.Next(); {
			s.live.SetMapIndex(entries.Key(), entries.Value())
		}
	default:
		reflect.Copy(s.live, s.before)
	}
}

func (s recordedState) hasChanged() bool {
	if s.live.CanAddr() || s.live.Kind() == reflect.Slice {
		return !bytes.Equal(recordedMemory(s.live), recordedMemory(s.before))
	}
	now, before := reflect.New(s.live.Type().Elem()).Elem(), reflect.New(s.live.Type().Elem()).Elem()
	for entries := s.before.MapRange(); entries.Next(); {
		item := s.live.MapIndex(entries.Key())
		if !item.IsValid() {
			return true
		}
		now.Set(item)
		if before.Set(entries.Value()); !bytes.Equal(recordedMemory(now), recordedMemory(before)) {
			return true
		}
	}
	return s.live.Len() != s.before.Len()
}

func recordedMemory(v reflect.Value) []byte {
	if v.CanAddr() {
		return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
	}
	return unsafe.Slice((*byte)(v.UnsafePointer()), uintptr(v.Len())*v.Type().Elem().Size())
}

// A recordedStream stands in for a file, a socket or a request's body.
type recordedStream struct{ data []byte }

func (s *recordedStream) Read(p []byte) (int, error) {
	if len(s.data) == 0 {
		return 0, io.EOF
	}
	n, _ := bytes.NewReader(s.data).Read(p) // the package may have a copy of its own
	s.data = s.data[n:]
	return n, nil
}

func (s *recordedStream) Close() error { return nil }

// A recordedSink stands in for a file or a socket that is written to. Its checksum lets two versions of the code be compared.
type recordedSink struct{ Written, Checksum uint32 }

func (s *recordedSink) Write(p []byte) (int, error) {
	s.Written, s.Checksum = s.Written+uint32(len(p)), crc32.Update(s.Checksum, crc32.IEEETable, p)
	return len(p), nil
}

func (s *recordedSink) WriteString(text string) (int, error) {
	return s.Write(unsafe.Slice(unsafe.StringData(text), len(text)))
}

func (s *recordedSink) Close() error { return nil }
