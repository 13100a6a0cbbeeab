//go:build go1.22

package driver

import (
	"bytes"
	"encoding/gob"
	"io"
	"math"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"
)

// CaptureVariable names the directory in which Capture keeps its records.
const CaptureVariable = "HOTLINE_CAPTURES"

// A Call is the arguments that a function was given. The values have no Type.
type Call struct {
	Function string
	Args     []Value
}

const (
	longestCapture = 16 << 10
	mostCaptures   = 300 // for each function
)

var captures struct {
	sync.Mutex
	file   *gob.Encoder
	counts map[string]int
}

// Capture records a call that the user's tests make. It takes pointers to the
// arguments.
func Capture(function string, args ...any) {
	// Describing an argument never calls the user's code, but a test may be parallel.
	captures.Lock()
	defer captures.Unlock()
	if captures.file == nil {
		f, err := os.CreateTemp(os.Getenv(CaptureVariable), "")
		if err != nil {
			return
		}
		captures.file, captures.counts = gob.NewEncoder(f), make(map[string]int)
	}
	if captures.counts[function]++; captures.counts[function] > mostCaptures {
		return
	}
	call, budget := Call{Function: function}, 2000
	for _, arg := range args {
		call.Args = append(call.Args, capture(reflect.ValueOf(arg).Elem(), &budget))
	}
	if budget > 0 {
		_ = captures.file.Encode(call) // a lost record is one seed fewer
	}
}

// capturers describe the values of packages that not every program imports.
var capturers []func(value any) (Value, bool)

// unknown is what Capture gives for a value that it cannot describe.
var unknown = Value{Kind: Supplied}

func capture(v reflect.Value, budget *int) Value {
	if *budget--; *budget <= 0 {
		return unknown
	}
	if v.IsZero() {
		return Value{}
	}
	if special, ok := captureSpecial(v); ok {
		return special
	}
	var out Value
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return Value{Kind: Number, Bits: 1}
	case v.CanInt():
		return Value{Kind: Number, Bits: uint64(v.Int())}
	case v.CanUint():
		return Value{Kind: Number, Bits: v.Uint()}
	case v.CanFloat():
		return Value{Kind: Number, Bits: math.Float64bits(v.Float())}
	case kind == reflect.String && v.Len() < longestCapture:
		return Value{Kind: Text, Text: v.String()}
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 && v.Len() < longestCapture:
		return Value{Kind: Text, Text: string(v.Bytes())}
	case kind == reflect.Slice || kind == reflect.Array:
		out.Kind = List
		for i := 0; i < v.Len() && *budget > 0; i++ {
			out.Items = append(out.Items, capture(v.Index(i), budget))
		}
	case kind == reflect.Map:
		out.Kind = Map
		for iter := v.MapRange(); iter.Next() && *budget > 0; {
			out.Items = append(out.Items, capture(addressable(iter.Key()), budget), capture(addressable(iter.Value()), budget))
		}
	case kind == reflect.Struct && !isMachinery(v.Type()):
		out.Kind = Struct
		for i := range v.NumField() {
			out.Names, out.Items = append(out.Names, v.Type().Field(i).Name), append(out.Items, capture(exposed(v.Field(i)), budget))
		}
	case kind == reflect.Pointer:
		return Value{Kind: Pointer, Items: []Value{capture(v.Elem(), budget)}}
	case kind == reflect.Interface:
		name := strings.NewReplacer("interface {}", "interface{}", "uint8", "byte").Replace(v.Elem().Type().String())
		return Value{Kind: Dynamic, Name: name, Items: []Value{capture(addressable(v.Elem()), budget)}}
	default:
		return unknown
	}
	return out
}

func captureSpecial(v reflect.Value) (Value, bool) {
	switch value := v.Interface().(type) {
	case time.Time:
		return Value{Kind: Supplied, Name: Time, Bits: uint64(value.UnixNano())}, true
	case *bytes.Buffer:
		return Value{Kind: Supplied, Text: string(value.Bytes()[:min(value.Len(), longestCapture)])}, true
	case *strings.Reader, *bytes.Reader:
		content, _ := io.ReadAll(io.NewSectionReader(value.(io.ReaderAt), 0, longestCapture))
		return Value{Kind: Supplied, Text: string(content)}, true
	}
	for _, capturer := range capturers {
		if special, ok := capturer(v.Interface()); ok {
			return special, true
		}
	}
	return Value{}, false
}
