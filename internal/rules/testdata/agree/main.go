// Agree calls two versions of functions on the same seeded inputs, and fails
// if their results, panics or effects on their arguments differ. It is built
// as a part of each test's module, whose go.mod may name an old version of Go.
package main

import (
	"fmt"
	"math"
	"math/rand"
	"os"
	"reflect"
	"strings"
)

var agreed int

func main() { fmt.Println(agreed, "agree") }

func agree(name string, before, after interface{}) {
	for seed := int64(0); seed < 2000; seed++ {
		if old, new := call(before, seed), call(after, seed); old != new {
			fmt.Printf("%s, seed %d:\nbefore: %s\nafter:  %s\n", name, seed, old, new)
			os.Exit(1)
		}
	}
	agreed++
}

func call(function interface{}, seed int64) (outcome string) {
	f, random := reflect.ValueOf(function), rand.New(&source{uint64(seed)})
	args := make([]reflect.Value, f.Type().NumIn())
	for i := range args {
		args[i] = generate(f.Type().In(i), random)
	}
	defer func() { outcome += fmt.Sprintf(" panic: %v; arguments: %s", recover(), show(args)) }()
	return show(f.Call(args))
}

// source is SplitMix64, which unlike rand.NewSource costs nothing to seed.
type source struct{ state uint64 }

func (s *source) Seed(int64) {}
func (s *source) Int63() int64 {
	s.state += 0x9e3779b97f4a7c15
	z := (s.state ^ s.state>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return int64((z ^ z>>31) >> 1)
}

// show tells nil from empty, as %#v does.
func show(values []reflect.Value) (text string) {
	for _, v := range values {
		if err, ok := v.Interface().(error); ok {
			text += "error " + err.Error() + ", "
		} else if written, ok := v.Interface().(*strings.Builder); ok {
			text += fmt.Sprintf("%q, ", written)
		} else {
			text += fmt.Sprintf("%#v, ", v.Interface())
		}
	}
	return text
}

var (
	fragments = []string{"a", "B", "go", "7", "42", " ", "-", "_", ",", ":", "=", ".", "\n", "\"", "<", "%d", "é", "ſ", "İ", "K", "世", "\xff", "\x00"}
	floats    = []float64{0, math.Copysign(0, -1), 0.1, -2.5, 1e6, 1e21, 1e-5, 123456789.125, math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat32}
	integers  = []int64{0, 1, -1, 'a', 200, 0xD800, 0x10FFFF, 0x110000, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64}
)

func generate(t reflect.Type, random *rand.Rand) reflect.Value {
	v := reflect.New(t).Elem()
	n := random.Intn(6)
	switch t.Kind() {
	case reflect.Bool:
		v.SetBool(n%2 == 0)
	case reflect.Int: // as a rule, a count
		v.SetInt(int64(random.Intn(16) - 3))
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		v.SetInt(integers[random.Intn(len(integers))])
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		v.SetUint(uint64(integers[random.Intn(len(integers))]))
	case reflect.Float32, reflect.Float64:
		v.SetFloat(floats[random.Intn(len(floats))])
	case reflect.String:
		for ; n > 0; n-- {
			v.SetString(v.String() + fragments[random.Intn(len(fragments))])
		}
	case reflect.Array:
		for i := 0; i < v.Len(); i++ {
			v.Index(i).Set(generate(t.Elem(), random))
		}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 && n > 1 {
			v.SetBytes([]byte(generate(reflect.TypeOf(""), random).String()))
		} else if n > 0 {
			for v.Set(reflect.MakeSlice(t, 0, n)); n > 1; n-- {
				v.Set(reflect.Append(v, generate(t.Elem(), random)))
			}
		}
	case reflect.Map:
		if n > 0 {
			for v.Set(reflect.MakeMap(t)); n > 1; n-- {
				v.SetMapIndex(generate(t.Key(), random), generate(t.Elem(), random))
			}
		}
	case reflect.Ptr:
		v.Set(reflect.New(t.Elem()))
	case reflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			v.Field(i).Set(generate(t.Field(i).Type, random))
		}
	default:
		panic("no generator for " + t.String())
	}
	return v
}
