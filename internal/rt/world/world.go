//go:build go1.22

// Package world is what surrounds the user's code in a history: its callers'
// stubs, channels, files and clock, and what they can see of a value.
//
// A counterexample's test gets a copy of each declaration here that it uses, so
// it runs as the history did. They are therefore short, and use nothing of hotline's.
package world

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"sort"
	"strconv"
	"strings"
	"time"
)

// Letters writes a number in letters.
func Letters(n int) string {
	return strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, strconv.Itoa(n))
}

// Overwrite changes all that a caller can change in slices, maps and structs that it
// holds, as one does who reuses a buffer, appends to a result or adjusts its fields.
func Overwrite(x any) { overwrite(reflect.ValueOf(x), 3) }

func overwrite(v reflect.Value, depth int) {
	if depth < 0 {
		return
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		overwrite(v.Elem(), depth)
	case reflect.Struct:
		if v.Type().PkgPath() == "math/big" && v.CanAddr() { // whose arithmetic works in place
			v.Addr().MethodByName("SetInt64").Call([]reflect.Value{reflect.ValueOf(int64('#'))})
		}
		for i := range v.NumField() {
			switch field := v.Field(i); {
			case !v.Type().Field(i).IsExported():
			case field.Kind() == reflect.Slice || field.Kind() == reflect.Map:
				overwrite(field, depth-1)
			case field.CanSet() && (field.CanInt() || field.CanUint() || field.CanFloat() || field.Kind() == reflect.String):
				field.SetZero()
			}
		}
	case reflect.Map:
		v.Clear()
	case reflect.Slice:
		v = v.Slice(0, min(v.Cap(), v.Len()+1024))
		for i := range v.Len() {
			if item := v.Index(i); item.Kind() == reflect.Uint8 {
				item.SetUint('#')
			} else if item.Kind() == reflect.Slice {
				overwrite(item, depth-1)
			} else {
				item.SetZero()
			}
		}
	}
}

// WithRoom returns a copy of a list that has spare capacity, with other data in it.
func WithRoom[S ~[]E, E any](list S, spare int) S {
	roomy := append(make(S, 0, len(list)+spare), list...)
	FillRoom(reflect.ValueOf(roomy))
	return roomy
}

// FillRoom puts data past the end of a slice, where a write of zeros would not show otherwise.
func FillRoom(list reflect.Value) {
	room := list.Slice(list.Len(), list.Cap())
	for i := range room.Len() {
		soil(room.Index(i))
	}
}

func soil(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.CanUint():
		v.SetUint('#')
	case v.CanInt():
		v.SetInt('#')
	case v.Kind() == reflect.String:
		v.SetString("#")
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			soil(v.Field(i))
		}
	}
}

// Refill puts new contents into a slice, a map or a struct that the caller has passed before, and returns that.
// A slice that is too short cannot be used again.
func Refill[T any](old, contents T) T {
	to, from := reflect.ValueOf(&old).Elem(), reflect.ValueOf(contents)
	switch {
	case to.IsNil() || from.IsNil() || to.Kind() == reflect.Slice && to.Len() < from.Len():
		return contents
	case to.Kind() == reflect.Slice:
		to.SetLen(reflect.Copy(to, from))
	case to.Kind() == reflect.Pointer:
		to.Elem().Set(from.Elem())
	case to.Pointer() != from.Pointer():
		to.Clear()
		for entries := from.MapRange(); entries.Next(); {
			to.SetMapIndex(entries.Key(), entries.Value())
		}
	}
	return old
}

// Setenv sets some variables of the environment, and returns what undoes that.
func Setenv(names []string, value string) (undo func()) {
	before := os.Environ()
	for _, name := range names {
		_ = os.Setenv(name, value) // or the code finds it as it was
	}
	return func() {
		os.Clearenv()
		for _, entry := range before {
			name, value, _ := strings.Cut(entry, "=")
			_ = os.Setenv(name, value)
		}
	}
}

// AppendToEach appends to each part of a list, as its owner may. That must not reach the other parts.
func AppendToEach(x any) {
	list := reflect.ValueOf(x)
	for i := range list.Len() {
		part := list.Index(i)
		reflect.Append(part, reflect.Zero(part.Type().Elem()))
	}
}

// Wrap returns an error that wraps another.
func Wrap(err error) error { return fmt.Errorf("wrapped: %w", err) }

// Item returns an element of a list, counting round and round.
func Item[T any](list []T, n uint8) (item T, err error) {
	if len(list) == 0 {
		return item, io.EOF
	}
	return list[int(n)%len(list)], nil
}

// Entry is Item for the values of a map, in the order of their keys.
func Entry[K comparable, V any](m map[K]V, n uint8) (V, error) {
	var keys []K
	for key := range m {
		keys = append(keys, key)
	}
	sort.Slice(keys, func(i, j int) bool { return Describe(keys[i]) < Describe(keys[j]) })
	key, err := Item(keys, n)
	return m[key], err
}

// Collect runs an iterator, and stops it after so many items, if that is over 0.
func Collect[T any](seq func(func(T) bool), most int) (items []T) {
	return CollectPairs(func(yield func(T, bool) bool) { seq(func(item T) bool { return yield(item, true) }) }, most).Keys
}

// Pairs are what an iterator of two values yields.
type Pairs[K, V any] struct {
	Keys   []K
	Values []V
}

// CollectPairs is Collect for an iterator of two values.
func CollectPairs[K, V any](seq func(func(K, V) bool), most int) (pairs Pairs[K, V]) {
	if most <= 0 {
		most = 5000
	}
	seq(func(key K, value V) bool {
		if len(pairs.Keys) == most {
			panic("the iterator went on after it was stopped")
		}
		pairs.Keys, pairs.Values = append(pairs.Keys, key), append(pairs.Values, value)
		return len(pairs.Keys) < most
	})
	return pairs
}

// Feed returns a channel that gets each item after a pause, and is then closed.
func Feed[T any](items []T, pause time.Duration) chan T {
	ch := make(chan T)
	go func() {
		defer close(ch)
		for _, item := range items {
			Pause(pause)
			ch <- item
		}
	}()
	return ch
}

// Received is what came out of a channel.
type Received[T any] struct {
	Items  []T
	Closed bool
}

// Receive takes items from a channel, each after a pause, and keeps them. It leaves
// after so many, if that is over 0, or when nothing has come for a while.
func Receive[T any](ch <-chan T, most int, pause time.Duration) (got Received[T]) {
	for (most <= 0 || len(got.Items) < most) && len(got.Items) < 5000 {
		Pause(pause)
		select {
		case item, ok := <-ch:
			if got.Closed = !ok; got.Closed {
				return got
			}
			got.Items = append(got.Items, item)
		case <-time.After(patience()):
			return got
		}
	}
	return got
}

// Sink returns a channel whose receiver takes items as Receive does, and then a function that tells what it took.
func Sink[T any](most int, pause time.Duration) (chan T, func() Received[T]) {
	ch, done := make(chan T), make(chan Received[T], 1)
	go func() { done <- Receive(ch, most, pause) }()
	return ch, func() Received[T] {
		got := <-done
		done <- got
		return got
	}
}

// FakeClock is true inside a bubble of testing/synctest.
var FakeClock bool

// Pause lets time pass.
func Pause(d time.Duration) {
	if FakeClock {
		time.Sleep(d)
	}
}

func patience() time.Duration {
	if FakeClock {
		return 10 * time.Second
	}
	return 20 * time.Millisecond
}

// WriteFile makes a file in the current folder, and returns its name. Each gets a later time, however coarse the system's clock.
func WriteFile(name, content string) string {
	name = filepath.Base(name)
	written := time.Unix(2e9, 0)
	if info, err := os.Lstat(name); err == nil {
		written = info.ModTime().Add(time.Second)
	}
	if os.WriteFile(name, []byte(content), 0o644) == nil { // or the code under test finds none
		_ = os.Chtimes(name, written, written)
	}
	return name
}

// Symlink makes a symbolic link in the current folder to another name there, which need not exist. It returns the link's name.
func Symlink(to string) string {
	if to = filepath.Base(to); !filepath.IsLocal(to) {
		to = "."
	}
	_ = os.Symlink(to, "link-"+to) // or the code under test finds none
	return "link-" + to
}

// LinkData makes the data files of a package's folder show in another, as symbolic links. It returns that other folder.
func LinkData(from, to string) string {
	from, _ = filepath.Abs(from)
	entries, _ := os.ReadDir(from) // without them, the code only finds no data
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && !strings.HasSuffix(name, ".go") {
			_ = os.Symlink(filepath.Join(from, name), filepath.Join(to, name))
		}
	}
	return to
}

// Files lists what lies in the current folder and below it, but for links by absolute paths, such as those of LinkData.
func Files() string {
	var list strings.Builder
	_ = filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error { // it returns no error
		to, _ := os.Readlink(path) // empty, unless it is a link
		if err != nil || path == "." || filepath.IsAbs(to) {
			return nil
		}
		if to != "" {
			list.WriteString(path + " -> " + to + "\n")
		} else if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() < 1<<24 {
			content, _ := os.ReadFile(path)
			list.WriteString(path + " " + info.Mode().String() + " " + strconv.Quote(string(content)) + "\n")
		} else {
			list.WriteString(path + "\n")
		}
		return nil
	})
	return list.String()
}

// OpenFiles counts the process's open files, where the system lists them.
func OpenFiles() int {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		entries, _ = os.ReadDir("/dev/fd")
	}
	return len(entries)
}

// LiveHeap returns the bytes that are still in use.
func LiveHeap() int {
	runtime.GC()
	runtime.GC() // the first only ages the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Divert sends all that is written to a file, such as os.Stdout, to another.
// It also reaches code that has kept the pointer.
func Divert(from, to *os.File) (original *os.File) {
	saved := *from
	*from = *to
	return &saved
}
