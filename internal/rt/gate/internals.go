//go:build go1.22

package gate

import (
	"reflect"
	"runtime"
	"testing"
	"time"
	"unsafe"
)

// internals are the private fields of a testing.B that dividing a run needs.
type internals struct {
	*testing.B
	count, previousN, previousDuration, timerOn, bytes, extra reflect.Value
	netBytes, netAllocs, startBytes, startAllocs              reflect.Value
}

// internalsOf returns false if this version of Go has other fields.
func internalsOf(b *testing.B) (_ internals, ok bool) {
	ok = true
	field := func(of reflect.Value, name string, kind reflect.Kind) reflect.Value {
		if ok = ok && of.FieldByName(name).Kind() == kind; !ok {
			return reflect.Value{}
		}
		f := of.FieldByName(name)
		return reflect.NewAt(f.Type(), unsafe.Pointer(f.UnsafeAddr())).Elem()
	}
	v := reflect.ValueOf(b).Elem()
	in := internals{
		B: b, count: field(field(v, "benchTime", reflect.Struct), "n", reflect.Int),
		previousN: field(v, "previousN", reflect.Int), previousDuration: field(v, "previousDuration", reflect.Int64),
		timerOn: field(v, "timerOn", reflect.Bool), bytes: field(v, "bytes", reflect.Int64), extra: field(v, "extra", reflect.Map),
		netBytes: field(v, "netBytes", reflect.Uint64), netAllocs: field(v, "netAllocs", reflect.Uint64),
		startBytes: field(v, "startBytes", reflect.Uint64), startAllocs: field(v, "startAllocs", reflect.Uint64),
	}
	return in, ok
}

// lengthen gives n iterations to the run that is starting. No other run follows it.
func (b internals) lengthen(n, grain int) {
	b.N = n
	b.count.SetInt(int64(n)) // for b.Loop
	b.Cleanup(func() { b.count.SetInt(1) })
	// b.RunParallel hands out as many iterations as took this long before.
	b.previousN.SetInt(int64(grain))
	b.previousDuration.SetInt(int64(100 * time.Microsecond))
}

// allocated returns what the benchmark has allocated with its timer on.
func (b internals) allocated(now *runtime.MemStats) (bytes, objects int64) {
	bytes, objects = int64(b.netBytes.Uint()), int64(b.netAllocs.Uint())
	if b.timerOn.Bool() {
		bytes += int64(now.TotalAlloc - b.startBytes.Uint())
		objects += int64(now.Mallocs - b.startAllocs.Uint())
	}
	return bytes, objects
}
