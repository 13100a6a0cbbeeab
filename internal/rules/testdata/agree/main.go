// Agree calls two versions of functions on the same seeded inputs, and names
// those whose results, panics, effects on their arguments or use of memory differ.
// Slices come with spare capacity, and may overlap. It is built as a part of each
// test's module, whose go.mod may name an old version of Go.
package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand"
	"reflect"
	"strings"
)

var agreed int

func main() { fmt.Println(agreed, "agree") }

func agree(name string, before, after interface{}) {
	old, new := &trial{}, &trial{}
	for seed := int64(0); seed < 2000; seed++ {
		old, new = call(before, seed, old), call(after, seed, new)
		if old.outcome != new.outcome || gainsRoom(old.spare, new.spare) {
			fmt.Printf("%s, seed %d:\nbefore: %s; spare: %v\nafter:  %s; spare: %v\n", name, seed, old.outcome, old.spare, new.outcome, new.spare)
			return
		}
	}
	agreed++
}

// gainsRoom reports whether two appends to a result could share an array where they
// did not. Less room is allowed, as Go does not say how much append leaves.
func gainsRoom(old, new []int) bool {
	for i := range old {
		if new[i] > old[i] {
			return true
		}
	}
	return false
}

// A trial is one call.
type trial struct {
	random  *rand.Rand
	arrays  []reflect.Value // behind the arguments, whole
	results []reflect.Value
	slices  []reflect.Value // within the results
	spare   []int           // the capacity left in each of those
	outcome string
}

// call also shows the results of the last call again, which a reused buffer would change.
func call(function interface{}, seed int64, last *trial) (t *trial) {
	t = &trial{random: rand.New(&source{uint64(seed)})}
	f := reflect.ValueOf(function)
	args := make([]reflect.Value, f.Type().NumIn())
	for i := range args {
		args[i] = t.generate(f.Type().In(i))
	}
	defer func() {
		t.outcome = fmt.Sprintf("%s panic: %v; arguments: %s arrays: %s last results: %s shared: %v",
			show(t.results), recover(), show(args), show(t.arrays), show(last.results), t.sharing(last))
	}()
	t.results = f.Call(args)
	for _, result := range t.results {
		t.collect(result)
	}
	return t
}

func (t *trial) collect(v reflect.Value) {
	switch v.Kind() {
	case reflect.Slice:
		t.slices, t.spare = append(t.slices, v), append(t.spare, v.Cap()-v.Len())
		for i := 0; i < v.Len(); i++ {
			t.collect(v.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			t.collect(v.Field(i))
		}
	}
}

// sharing tells where each slice of the results starts within an argument's array,
// an earlier result, or a result of the last call.
func (t *trial) sharing(last *trial) (places []string) {
	for i, v := range t.slices {
		for kind, others := range [][]reflect.Value{t.arrays, t.slices[:i], last.slices} {
			for j, other := range others {
				offset := v.Pointer() - other.Pointer()
				if v.Len() > 0 && offset < uintptr(other.Len())*other.Type().Elem().Size() {
					places = append(places, fmt.Sprintf("%d in %s %d at %d", i, []string{"array", "result", "last result"}[kind], j, offset))
				}
			}
		}
	}
	return places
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
		} else if written, ok := v.Interface().(*bytes.Buffer); ok {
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

func (t *trial) generate(typ reflect.Type) reflect.Value {
	v, random := reflect.New(typ).Elem(), t.random
	n := random.Intn(6)
	switch typ.Kind() {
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
			v.Index(i).Set(t.generate(typ.Elem()))
		}
	case reflect.Slice:
		if n > 0 {
			v.Set(t.slice(typ, n-1))
		}
	case reflect.Map:
		if n > 0 {
			for v.Set(reflect.MakeMap(typ)); n > 1; n-- {
				v.SetMapIndex(t.generate(typ.Key()), t.generate(typ.Elem()))
			}
		}
	case reflect.Ptr:
		v.Set(reflect.New(typ.Elem()))
		if buffer, ok := v.Interface().(*bytes.Buffer); ok && n > 0 {
			*buffer = *bytes.NewBuffer(t.slice(reflect.TypeOf([]byte{}), n).Bytes())
			buffer.Next(random.Intn(buffer.Len() + 1))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			v.Field(i).Set(t.generate(typ.Field(i).Type))
		}
	default:
		panic("no generator for " + typ.String())
	}
	return v
}

// slice returns about n elements with others around them, or a part of an earlier argument's array.
func (t *trial) slice(typ reflect.Type, n int) reflect.Value {
	for _, array := range t.arrays {
		if array.Type() == typ && t.random.Intn(2) == 0 {
			from := t.random.Intn(array.Len() + 1)
			return array.Slice(from, from+t.random.Intn(array.Len()-from+1))
		}
	}
	array := t.extend(reflect.MakeSlice(typ, 0, 0), t.random.Intn(2))
	from := array.Len()
	array = t.extend(array, n)
	to := array.Len()
	array = t.extend(array, t.random.Intn(3)*t.random.Intn(6))
	array = array.Slice3(0, array.Len(), array.Len())
	t.arrays = append(t.arrays, array)
	return array.Slice(from, to)
}

// extend adds n elements or, to bytes, n fragments of text.
func (t *trial) extend(v reflect.Value, n int) reflect.Value {
	for ; n > 0; n-- {
		if v.Type().Elem() == reflect.TypeOf(byte(0)) {
			v = reflect.AppendSlice(v, reflect.ValueOf([]byte(fragments[t.random.Intn(len(fragments))])))
		} else {
			v = reflect.Append(v, t.generate(v.Type().Elem()))
		}
	}
	return v
}
