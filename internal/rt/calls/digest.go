//go:build go1.22

package calls

import (
	"hash/maphash"
	"math"
	"reflect"
)

var seed = maphash.MakeSeed()

// A digester reads only so many values. It never reads a map's entries, as another goroutine may be writing them.
type digester struct {
	sum       uint64
	left      int
	byContent bool // and not by address
}

func digest(values []any, byContent bool) uint64 {
	d := digester{sum: 1, byContent: byContent}
	for _, v := range values {
		d.left = 256
		d.add(reflect.ValueOf(v))
	}
	return d.sum
}

func (d *digester) mix(n uint64) { d.sum = ((d.sum<<31 | d.sum>>33) ^ n) * 0x9e3779b97f4a7c15 }

func (d *digester) add(v reflect.Value) {
	d.left--
	d.mix(uint64(v.Kind()))
	switch kind := v.Kind(); {
	case v.CanInt():
		d.mix(uint64(v.Int()))
	case v.CanUint():
		d.mix(v.Uint())
	case v.CanFloat():
		d.mix(math.Float64bits(v.Float()))
	case v.CanComplex():
		d.mix(math.Float64bits(real(v.Complex())))
		d.mix(math.Float64bits(imag(v.Complex())))
	case kind == reflect.Bool && v.Bool():
		d.mix(1)
	case kind == reflect.String:
		d.mix(maphash.String(seed, v.String()))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		d.mix(maphash.Bytes(seed, v.Bytes()))
	case kind == reflect.Slice || kind == reflect.Array:
		d.mix(uint64(v.Len()))
		for i := 0; i < v.Len() && d.left > 0; i++ {
			d.add(v.Index(i))
		}
		if kind == reflect.Slice && d.left <= 0 && !d.byContent {
			d.mix(uint64(v.Pointer()))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			d.add(v.Field(i))
		}
	case kind == reflect.Interface || kind == reflect.Pointer && d.byContent:
		if d.left > 0 {
			d.add(v.Elem())
		}
	case kind == reflect.Map && d.byContent:
		d.mix(uint64(v.Len()))
	case !d.byContent && (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Chan || kind == reflect.Func || kind == reflect.UnsafePointer):
		d.mix(uint64(v.Pointer()))
	}
}
