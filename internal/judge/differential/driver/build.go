//go:build go1.22

package driver

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing/iotest"
	"time"
	"unsafe"
)

// basicTypes are those that an empty interface may be given.
var basicTypes = map[string]reflect.Type{
	"string": reflect.TypeFor[string](), "int": reflect.TypeFor[int](), "int64": reflect.TypeFor[int64](),
	"uint64": reflect.TypeFor[uint64](), "float64": reflect.TypeFor[float64](), "bool": reflect.TypeFor[bool](),
	"[]byte": reflect.TypeFor[[]byte](), "[]string": reflect.TypeFor[[]string](),
	"[]interface{}": reflect.TypeFor[[]any](), "map[string]interface{}": reflect.TypeFor[map[string]any](),
}

// build makes a value of type t. It panics if v does not describe one.
func (m *machine) build(v Value, t reflect.Type, variable string) reflect.Value {
	out := reflect.New(t).Elem()
	switch v.Kind {
	case Number:
		setNumber(out, v.Bits)
	case Text:
		if t.Kind() == reflect.String {
			out.SetString(v.Text)
			break
		}
		input := append(make([]byte, 0, len(v.Text)), v.Text...)
		out.SetBytes(input)
		m.inputs = append(m.inputs, input)
	case List:
		if t.Kind() == reflect.Slice {
			out.Set(reflect.MakeSlice(t, len(v.Items), len(v.Items)))
		}
		for i, item := range v.Items {
			out.Index(i).Set(m.build(item, t.Elem(), variable))
		}
	case Map:
		out.Set(reflect.MakeMap(t))
		for i := 0; i < len(v.Items); i += 2 {
			out.SetMapIndex(m.build(v.Items[i], t.Key(), variable), m.build(v.Items[i+1], t.Elem(), variable))
		}
	case Struct:
		for i, name := range v.Names {
			field := exposed(out.FieldByName(name))
			field.Set(m.build(v.Items[i], field.Type(), variable))
		}
	case Pointer:
		out.Set(m.build(v.Items[0], t.Elem(), variable).Addr())
	case Dynamic:
		out.Set(m.build(v.Items[0], cmp.Or(m.registry.Types[v.Name], basicTypes[v.Name]), variable))
	case Variable:
		out.Set(fit(m.values[v.Name], t))
	case Supplied:
		out.Set(fit(m.supply(v, t, variable), t))
	}
	return out
}

func setNumber(out reflect.Value, bits uint64) {
	switch {
	case out.CanInt():
		out.SetInt(int64(bits))
	case out.CanUint():
		out.SetUint(bits)
	case out.CanFloat():
		out.SetFloat(math.Float64frombits(bits))
	default:
		out.SetBool(bits != 0)
	}
}

// exposed lifts reflect's ban on an addressable unexported field.
func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

// suppliers make the values of packages that not every program imports.
var suppliers = map[string]func(Value) reflect.Value{}

func (m *machine) supply(v Value, t reflect.Type, variable string) reflect.Value {
	switch v.Name {
	case Reader:
		if v.Bits == 1 {
			return reflect.ValueOf(&source{iotest.OneByteReader(strings.NewReader(v.Text))})
		}
		return reflect.ValueOf(&source{strings.NewReader(v.Text)})
	case SeekReader:
		return reflect.ValueOf(strings.NewReader(v.Text))
	case BufioReader:
		return reflect.ValueOf(bufio.NewReader(strings.NewReader(v.Text)))
	case Writer:
		m.faulty = m.faulty || v.Bits == 1
		return reflect.ValueOf(&sink{broken: v.Bits == 1})
	case Buffer:
		return reflect.ValueOf(bytes.NewBufferString(v.Text))
	case Builder:
		b := new(strings.Builder)
		b.WriteString(v.Text)
		return reflect.ValueOf(b)
	case Context:
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		if m.cancels = append(m.cancels, cancel); v.Bits == 1 {
			cancel()
		}
		return reflect.ValueOf(ctx)
	case Error:
		return reflect.ValueOf(errors.New(v.Text))
	case Time:
		return reflect.ValueOf(time.Unix(0, int64(v.Bits)).UTC())
	case URL:
		u, _ := url.Parse(v.Text) // nil, if it is none
		return reflect.ValueOf(u)
	case Regexp:
		return reflect.ValueOf(regexp.MustCompile(v.Text))
	case Callback:
		return m.callback(v, t, variable)
	}
	return suppliers[v.Name](v)
}

// A source is a reader and no more. How far it is read is not observed, so
// code is free to read ahead.
type source struct{ io.Reader }

func (*source) Close() error { return nil }

// A sink is a writer and no more.
type sink struct {
	mu      sync.Mutex
	written []byte
	broken  bool
}

func (s *sink) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken && len(p) > 0 {
		return 0, io.ErrClosedPipe
	}
	s.written = append(s.written, p...)
	return len(p), nil
}

func (*sink) Close() error { return nil }

// callback makes a function whose answer depends on its arguments alone, so
// that code may call it more or less often. One with no answer logs its calls.
func (m *machine) callback(v Value, t reflect.Type, variable string) reflect.Value {
	var mu sync.Mutex
	log := new([]string)
	if t.NumOut() == 0 {
		m.logs[variable] = log
	}
	return reflect.MakeFunc(t, func(args []reflect.Value) []reflect.Value {
		mu.Lock()
		defer mu.Unlock()
		texts := make([]string, len(args))
		for i, arg := range args {
			texts[i] = m.describe(arg)
		}
		if t.NumOut() == 0 {
			*log = append(*log, strings.Join(texts, ", "))
			return nil
		}
		// A comparison must be a consistent order, or no two sorts agree.
		if t.NumIn() == 2 && t.In(0) == t.In(1) && t.NumOut() == 1 {
			switch order := strings.Compare(texts[0], texts[1]); t.Out(0).Kind() {
			case reflect.Bool:
				return []reflect.Value{reflect.ValueOf(order < 0).Convert(t.Out(0))}
			case reflect.Int:
				return []reflect.Value{reflect.ValueOf(order).Convert(t.Out(0))}
			}
		}
		hash := fnv.New32a()
		fmt.Fprint(hash, texts)
		answer := v.Items[hash.Sum32()>>8%uint32(len(v.Items))]
		results := make([]reflect.Value, t.NumOut())
		for i := range results {
			results[i] = m.build(answer.Items[i], t.Out(i), variable)
		}
		return results
	})
}
