//go:build go1.22

package capture

// This file has the types whose memory says little, or would be of no use in another process.

import (
	"context"
	"encoding"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/rt/value"
)

func unknown(what string) value.Value { return value.Value{Kind: value.Unknown, Text: what} }

func (w *walk) made(maker, text string) value.Value {
	return value.Value{Kind: value.Call, Text: maker, Items: []value.Value{w.text(text)}}
}

// outside says what a type is, if it stands for something beyond the process's memory.
var outside = map[string]string{
	"os.File": "an open file", "os.Root": "an open folder", "os.Process": "a process", "os/exec.Cmd": "a process",
	"net.TCPConn": "a socket", "net.UDPConn": "a socket", "net.UnixConn": "a socket", "net.IPConn": "a socket", "net.pipe": "a socket", "crypto/tls.Conn": "a socket",
	"net.TCPListener": "a socket", "net.UnixListener": "a socket", "google.golang.org/grpc.ClientConn": "a socket", "google.golang.org/grpc.Server": "a server",
	"net/http.Client": "an HTTP client", "net/http.Transport": "an HTTP client", "net/http.Server": "a server",
	"database/sql.DB": "a database", "database/sql.Conn": "a database", "database/sql.Tx": "a database", "database/sql.Stmt": "a database", "database/sql.Rows": "a database",
	"time.Timer": "a timer", "time.Ticker": "a timer", "testing.T": "a test", "testing.B": "a test",
	"reflect.Value": "reflection's data", "reflect.rtype": "reflection's data", "unique.Handle": "a handle", "weak.Pointer": "a weak pointer",
}

// neverRead are fields that are not the call's business.
var neverRead = setOf(strings.Fields(`net/http.Request.TLS net/http.Request.Cancel net/http.Request.Response net/http.Request.GetBody
	sync.Cond.notify sync.Cond.checker sync.Pool.local sync.Pool.localSize sync.Pool.victim sync.Pool.victimSize strings.Builder.addr`))

// outsideOf says what a value of t, or what it points to, stands for.
func (w *walk) outsideOf(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if !w.KeepsKeys && strings.HasSuffix(t.Name(), "PrivateKey") && t.Kind() != reflect.Interface { // no stand-in would be a valid one
		return "a private key"
	} else if t.Kind() != reflect.Struct {
		return ""
	}
	return outside[w.layoutOf(t).name]
}

func (w *walk) special(v reflect.Value) (value.Value, bool) {
	if made, ok := w.identity(v); ok {
		return made, true
	}
	if what := w.outsideOf(v.Type()); what != "" {
		return unknown(what), true
	}
	switch t := v.Type(); {
	case t.Kind() == reflect.Func:
		return w.funcValue(v), true
	case t.Kind() == reflect.Chan:
		return unknown("a channel"), true
	case t.Kind() == reflect.UnsafePointer:
		return unknown("an unsafe pointer"), true
	case t.Kind() == reflect.Struct:
		return w.specialStruct(w.layoutOf(t).name, v)
	case t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct:
		switch w.layoutOf(t.Elem()).name {
		case "regexp.Regexp":
			return w.made(MakeRegexp, v.Interface().(fmt.Stringer).String()), true
		case "time.Location":
			return w.made(MakeZone, v.Interface().(*time.Location).String()), true
		case "math/rand.Rand":
			return w.made(MakeRand, ""), true
		}
	}
	return value.Value{}, false
}

func (w *walk) specialStruct(name string, v reflect.Value) (value.Value, bool) {
	switch name {
	case "sync.Mutex", "sync.RWMutex", "sync.WaitGroup", "google.golang.org/protobuf/internal/impl.MessageState":
		return value.Value{}, true
	case "sync.Once":
		if isDone(addressable(v).Addr().Interface().(*sync.Once)) {
			return w.made(MakeOnce, ""), true
		}
		return value.Value{}, true
	case "sync.Map":
		return value.Value{Kind: value.Call, Of: reflect.Map, Text: MakeSyncMap, Items: w.entries(func(yield func(key, item reflect.Value)) {
			addressable(v).Addr().Interface().(*sync.Map).Range(func(key, item any) bool {
				yield(reflect.ValueOf(&key).Elem(), reflect.ValueOf(&item).Elem())
				return true
			})
		})}, true
	case "time.Time", "net/netip.Addr":
		text, err := v.Interface().(encoding.TextMarshaler).MarshalText()
		if v.IsZero() || err != nil {
			return value.Value{}, true
		}
		return w.made(MakeText, string(text)), true
	}
	if strings.HasPrefix(name, "sync/atomic.") && v.Type().Size() > 0 {
		held := w.encode(addressable(v).Addr().MethodByName("Load").Call(nil)[0])
		if isZero(held) || held.Kind == value.Unknown {
			return held, true
		}
		return value.Value{Kind: value.Call, Text: MakeAtomic, Items: []value.Value{held}}, true
	}
	return value.Value{}, false
}

// specialField describes a field of a struct that needs a look at the others.
func (w *walk) specialField(key string, of reflect.Value) (value.Value, bool) {
	switch {
	case key == "bufio.Writer.buf": // what earlier calls have written only takes room
		return value.Value{Kind: value.Text, Of: reflect.Slice, Text: strings.Repeat("\x00", of.FieldByName("buf").Len())}, true
	case key == "net/http.Request.Body" && of.FieldByName("ContentLength").Int() == 0 && !of.FieldByName("Body").IsNil():
		return w.standIn(Stream), true
	}
	return value.Value{}, false
}

var standIns atomic.Uint64

// standIn returns a new, empty value of one of the loader's types.
func (w *walk) standIn(name string) value.Value {
	if w.isDigest {
		return value.Value{}
	}
	return standInRef(name, w.add(value.Value{Kind: value.Pointer, Items: []value.Value{{Kind: value.Struct}}}))
}

func standInRef(name string, o *object) value.Value {
	return value.Value{Kind: value.Ref, Step: o.ID, Type: &value.Type{Kind: reflect.Pointer, Elem: &value.Type{Name: name}}}
}

var (
	contextType = reflect.TypeFor[context.Context]()
	streamType  = reflect.TypeFor[io.ReadCloser]()
	sinkType    = reflect.TypeFor[interface {
		io.WriteCloser
		io.StringWriter
	}]()
)

// dynamic describes what an interface holds.
func (w *walk) dynamic(v reflect.Value, at place) value.Value {
	static, held := v.Type(), v.Elem()
	spelled, what := w.spell(held.Type()), w.outsideOf(held.Type())
	isOpaque := (spelled == nil || what != "") && static.NumMethod() > 0
	switch name := static.String(); {
	case static == contextType && isOpaque:
		return w.context(held)
	case name == "http.ResponseWriter" && (isOpaque || held.Type().String() == "*httptest.ResponseRecorder"):
		return w.standIn(Response)
	case streamType.Implements(static) && hasMethod(static, "Read") && (isOpaque || !(held.Kind() == reflect.Pointer && held.IsNil()) && followMemory(held.Interface(), 0) != nil):
		return w.stream(v, at)
	case isOpaque && sinkType.Implements(static):
		return w.standIn(Sink)
	}
	if made, ok := w.identity(held); ok {
		return made
	}
	if err, ok := held.Interface().(error); ok && spelled == nil && (held.Type().String() == "*errors.errorString" || held.Type().String() == "*fmt.wrapError") {
		return w.made(MakeError, err.Error())
	}
	switch {
	case what != "":
		return unknown(what)
	case held.Kind() == reflect.Func && spelled == nil:
		return unknown("a function in an interface")
	case spelled == nil:
		return unknown("of the private type " + held.Type().String())
	case held.Kind() == reflect.Pointer && held.IsNil():
		return value.Value{Type: spelled}
	}
	encoded := w.encodeAt(held, place{isKey: at.isKey})
	if encoded.Kind != value.Unknown {
		encoded.Type = spelled
	}
	return encoded
}

func hasMethod(t reflect.Type, name string) bool {
	for i := range t.NumMethod() {
		if t.Method(i).Name == name {
			return true
		}
	}
	return false
}

// context keeps the values whose keys can be had again. Deadlines would have passed.
func (w *walk) context(v reflect.Value) value.Value {
	made := value.Value{Kind: value.Call, Text: MakeContext}
	for v.Kind() == reflect.Pointer && v.Type().Elem().PkgPath() == "context" {
		if v = v.Elem(); v.Type().Name() == "valueCtx" {
			// A new pointer would equal no key.
			key := exposed(v.FieldByName("key"))
			if _, isKnown := w.identity(key.Elem()); isKnown || key.Elem().Kind() != reflect.Pointer && w.spell(key.Elem().Type()) != nil {
				made.Items = append([]value.Value{w.encodeAt(key, place{isKey: true}), w.encode(exposed(v.FieldByName("val")))}, made.Items...)
			}
		}
		if v = v.FieldByName("Context"); v.IsValid() {
			v = exposed(v).Elem()
		}
	}
	return made
}
