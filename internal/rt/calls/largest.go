//go:build go1.22

package calls

// This file keeps the largest arguments that a function is given.

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// LargestVariable names the file that takes them. It has a line for each: its kind, a space, and the quoted text.
const LargestVariable = "HOTLINE_LARGEST"

// The kinds of argument.
const (
	Text    = "text"    // a string, bytes, or what a reader holds
	Literal = "literal" // Go source
	Other   = "other"
)

var (
	largestPath = os.Getenv(LargestVariable)
	largestMu   sync.Mutex
	largest     = -1
)

// Offer is given the arguments of a call as it starts. What it returns is to be deferred, with pointers to the results.
func Offer(arguments ...any) (answered func(results ...any)) {
	const mostBytes = 8 << 20
	var lines []byte
	size := 0
	for _, argument := range arguments {
		kind, text := describe(argument)
		lines, size = append(strconv.AppendQuote(append(lines, kind+" "...), text), '\n'), size+len(text)
	}
	return func(results ...any) {
		largestMu.Lock()
		defer largestMu.Unlock()
		if len(results) > 0 && hasFailed(results) && reflect.TypeOf(results[len(results)-1]) != reflect.TypeFor[*bool]() {
			return // an error's path says little
		}
		if size > largest && size <= mostBytes {
			largest = size
			_ = os.WriteFile(largestPath, lines, 0o600) // the suggestion can do without
		}
	}
}

func describe(argument any) (kind, text string) {
	switch a := argument.(type) {
	case *bytes.Buffer:
		return Text, a.String()
	case interface {
		io.ReaderAt
		Size() int64
	}:
		if v := reflect.ValueOf(a); v.Kind() != reflect.Pointer || !v.IsNil() {
			var all strings.Builder
			_, _ = io.Copy(&all, io.NewSectionReader(a, 0, a.Size())) // a part will do
			return Text, all.String()
		}
	case *os.File:
		if info, err := a.Stat(); err == nil && info.Mode().IsRegular() {
			return describe(io.NewSectionReader(a, 0, info.Size()))
		}
	}
	switch v := reflect.ValueOf(argument); {
	case v.Kind() == reflect.String:
		return Text, v.String()
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return Text, string(v.Bytes())
	case v.IsValid() && isPlain(v.Type()):
		return Literal, fmt.Sprintf("%#v", argument)
	}
	return Other, ""
}

// isPlain reports whether %#v prints a value of type t as Go source that needs no import.
func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		return t.Name() == "" && t.Elem().PkgPath() == "" && isPlain(t.Elem())
	case reflect.Map:
		return t.Name() == "" && t.Key().PkgPath()+t.Elem().PkgPath() == "" && isPlain(t.Key()) && isPlain(t.Elem())
	case reflect.String:
		return true
	}
	return t.Kind() <= reflect.Float64 && t.NumMethod() == 0
}
