package api

// This file adds what the standard library and the runtime world give a caller.

import (
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/rt/worker"
)

// The keys of the functions that a generator uses for ends of its own.
const (
	Pause         = "world.Pause"
	WriteFile     = "world.WriteFile"
	Symlink       = "world.Symlink"
	NewRequest    = "web.Request"
	NewResponse   = "web.NewResponse"
	BegunResponse = "web.BegunResponse"
	Setenv        = worker.SetPrefix + "environment"
	Respond       = "web.Respond"
	AddToHeaders  = "web.AddToHeaders"
	InZone        = "time.Time.In"
	FromNow       = "time.Now().Add"
	Twin          = "world.Twin"
	OtherTwin     = "world.OtherTwin"
)

// VariableNames is the name of the first parameter of Setenv.
const VariableNames = "environment variables"

// standardMakers lists, by package, the functions that make its types for a history.
var standardMakers = map[string]string{
	"bufio": "NewReader NewWriter NewScanner", "bytes": "NewBufferString NewReader", "context": "Background WithCancel WithTimeout",
	"crypto/sha256": "New", "errors": "New Join", "hash/fnv": "New32a New64a", "io": "NopCloser", "log": "New",
	"log/slog": "New NewJSONHandler NewRecord Any String Int GroupValue AnyValue", "math/big": "NewInt NewFloat NewRat",
	"math/rand": "New NewSource", "math/rand/v2": "New NewPCG", "net": "ParseIP IPv4 ParseCIDR", "net/netip": "ParseAddr ParsePrefix AddrFrom4 AddrFrom16",
	"net/url": "Parse ParseQuery", "os": "Create Open DirFS", "reflect": "ValueOf TypeOf", "regexp": "Compile", "strings": "NewReader",
	"time": "Unix Now FixedZone",
}

// Libraries returns the packages of the standard library that a harness may use beside dependencies.
func Libraries(dependencies []string) []string {
	paths := strings.Fields("bytes context errors io io/fs strings time")
	for path := range standardMakers {
		if slices.Contains(dependencies, path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if slices.Contains(dependencies, "hash") {
		paths = append(paths, "crypto/sha256", "hash/fnv")
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// standardUsers are the methods of the standard library's concrete types that histories call.
var standardUsers = strings.Fields(`bufio.Writer.Flush log.Logger.Print log/slog.Logger.Info log/slog.Logger.With log/slog.Logger.WithGroup
	net/http.HandlerFunc.ServeHTTP net/http.ServeMux.ServeHTTP os.File.Close`)

func isStandardUser(owner *types.Named, method *types.Func) bool {
	if types.IsInterface(owner) {
		return method.Exported() && !slices.Contains([]string{"context", "reflect"}, owner.Obj().Pkg().Path()) && owner.Obj().Name() != "ResponseWriter"
	}
	return slices.Contains(standardUsers, reach.Key(owner.Obj())+"."+method.Name())
}

// isStandardObject reports whether a type has one of standardUsers.
func isStandardObject(t *Type) bool {
	named := reach.Named(t.typ)
	return named != nil && slices.ContainsFunc(standardUsers, func(key string) bool { return strings.HasPrefix(key, reach.Key(named.Obj())+".") })
}

func (f *finder) lookup(path, name string) types.Object { return f.Imported[path].Scope().Lookup(name) }

// addRuntime adds a function of package world or web.
func (f *finder) addRuntime(path, name string, role Role, typeArgs ...types.Type) *Func {
	obj := f.lookup(path, name).(*types.Func)
	fn := &Func{Key: obj.Pkg().Name() + "." + name, Label: name, Template: qualified(obj), Role: role, source: qualified(obj)}
	signature := obj.Signature()
	if len(typeArgs) > 0 {
		instance, _ := types.Instantiate(nil, signature, typeArgs, false) // its constraints are any
		signature, fn.source = instance.(*types.Signature), fn.source+typeArguments(typeArgs...)
		fn.Template = fn.source
	}
	f.fill(fn, signature)
	f.add(fn)
	return fn
}

func (f *finder) addBasics() {
	for kind := range types.String + 1 {
		if basicKinds[kind] != reflect.Invalid {
			f.typeOf(types.Typ[kind])
		}
	}
	// The argument is always the slot of an earlier step, so there is no need for samples.
	anything := []Param{{Name: "x", Type: f.typeOf(types.NewInterfaceType(nil, nil))}}
	for _, key := range []string{worker.Overwrite, worker.AppendToEach} {
		source := qualified(f.lookup(f.world, strings.TrimPrefix(key, "world.")))
		fn := &Func{Key: key, Label: key, Template: source + "($0)", Params: anything, Role: Action, source: source}
		f.Funcs, f.ByKey[key] = append(f.Funcs, fn), fn
	}
	f.addRuntime(f.world, "Pause", Action)
	if f.Uses.Files = f.Uses.Files && f.Forbidden(nil) == ""; f.Uses.Files {
		f.addRuntime(f.world, "WriteFile", Maker)
		f.addRuntime(f.world, "Symlink", Maker)
		limit := qualified(f.lookup(f.world, "LimitFiles"))
		f.add(&Func{Key: worker.SetPrefix + "disk", Label: "LimitFiles", Template: "defer " + limit + "($0)()", Params: []Param{{Name: "size", Type: f.typeOf(types.Typ[types.Uint16])}}, Role: Setting, source: limit})
	}
	if f.Uses.Environment && f.Forbidden(nil) == "" {
		set, text := qualified(f.lookup(f.world, "Setenv")), f.typeOf(types.Typ[types.String])
		f.add(&Func{Key: Setenv, Label: "Setenv", Template: "defer " + set + "($0, $1)()", Params: []Param{{Name: VariableNames, Type: f.typeOf(types.NewSlice(text.typ))}, {Name: "value", Type: text}}, Role: Setting, source: set})
	}
	for _, name := range strings.Fields("io.EOF io.ErrUnexpectedEOF io.ErrShortWrite context.Canceled context.DeadlineExceeded io/fs.ErrNotExist io/fs.ErrClosed") {
		path, variable, _ := strings.Cut(name, ".")
		f.Errors = append(f.Errors, Sentinel{name, qualified(f.lookup(path, variable))})
	}
	f.Errors = append(f.Errors, Sentinel{"the stub's error", qualified(f.lookup(f.world, "ErrStub"))})
}

// addRefill lets histories pass a list or a record again, with other contents.
func (f *finder) addRefill(t *Type) {
	isRecord := t.Kind == reflect.Pointer && t.Elem.Kind == reflect.Struct && !hasPrivateFields(t.Elem)
	if t.Refill == nil && (t.Kind == reflect.Slice || t.Kind == reflect.Map || isRecord) {
		if fn := f.addRuntime(f.world, "Refill", Action, t.typ); f.ByKey[fn.Key] == fn {
			t.Refill = fn
		}
	}
}

// addSamples adds types of many sorts, once some function takes any value.
func (f *finder) addSamples() {
	if f.ByKey[Twin] != nil {
		return
	}
	f.addRuntime(f.world, "Twin", Maker)
	f.addRuntime(f.world, "OtherTwin", Maker)
	samples := []types.Type{f.lookup("time", "Time").Type(), f.lookup("time", "Duration").Type(), types.Universe.Lookup("error").Type()}
	for _, name := range strings.Fields("Label Level Base Record") {
		samples = append(samples, f.lookup(f.world, name).Type())
	}
	samples = append(samples, types.NewPointer(f.lookup(f.world, "Record").Type()))
	for _, sample := range samples {
		if t := f.typeOf(sample); !slices.Contains(f.Samples, t) {
			f.Samples = append(f.Samples, t)
		}
	}
	for _, t := range f.Samples {
		f.need(t)
	}
}

func (f *finder) addLibraryMakers(t *Type) {
	switch {
	case t.Kind == reflect.Chan && t.Elem.Kind != reflect.Invalid:
		if !strings.HasPrefix(t.underlying, "chan<-") {
			f.addRuntime(f.world, "Feed", Maker, t.Elem.typ)
		}
		if !strings.HasPrefix(t.underlying, "<-chan") {
			f.addRuntime(f.world, "Sink", Maker, t.Elem.typ)
		}
	case t.Name == "*⟦net/http⟧.Request" && f.Imported[f.Web] != nil:
		request := f.typeOf(f.lookup(f.Web, "Request").Type())
		f.add(&Func{Key: NewRequest, Label: "a request", Template: "$0.Build()", Params: []Param{{Name: "r", Type: request}}, Results: []*Type{t}, Role: Maker})
	case t.Name == "⟦net/http⟧.ResponseWriter" && f.Imported[f.Web] != nil:
		f.addRuntime(f.Web, "NewResponse", Maker)
		f.addRuntime(f.Web, "BegunResponse", Maker)
	case t.Name == "error":
		f.addRuntime(f.world, "Wrap", Maker)
		for _, sentinel := range f.Errors {
			if !strings.HasPrefix(sentinel.Name, "io/fs.") && !strings.HasPrefix(sentinel.Name, "io.Err") {
				f.add(&Func{Key: worker.GetPrefix + sentinel.Name, Label: sentinel.Name, Template: sentinel.Source, Results: []*Type{t}, Role: Maker})
			}
		}
	case t.Name == "⟦time⟧.Time":
		zone := f.typeOf(types.NewPointer(f.lookup("time", "Location").Type()))
		f.add(&Func{Key: InZone, Label: "In", Template: "$0.In($1)", Params: []Param{{Name: "t", Type: t}, {Name: "zone", Type: zone}}, Results: []*Type{t}, Role: Maker})
		if f.Uses.Clock {
			wait := Param{Name: "d", Type: f.typeOf(f.lookup("time", "Duration").Type())}
			f.add(&Func{Key: FromNow, Label: "Add", Template: "⟦time⟧.Now().Add($0)", Params: []Param{wait}, Results: []*Type{t}, Role: Maker})
		}
	}
	if !f.isStandardType(t) && (t.Kind != reflect.Interface || t.IsAny()) || t.Name == "⟦fmt⟧.Stringer" {
		return
	}
	for _, path := range Libraries(f.Host.Listed.Deps) {
		for name := range strings.FieldsSeq(standardMakers[path]) {
			fn, ok := f.lookup(path, name).(*types.Func)
			if !ok {
				continue // it is newer than the toolchain
			}
			result := f.typeOf(fn.Signature().Results().At(0).Type())
			isExact := reach.Named(result.typ) != nil && reach.Named(t.typ) != nil && spell(reach.Named(result.typ)) == spell(reach.Named(t.typ))
			// Many types can read or write. Those in memory do for all.
			isStandIn := slices.Contains([]string{"bytes", "strings", "io", "crypto/sha256", "hash/fnv", "math/rand/v2"}, path) && (!t.Has("Write") || t.Has("Sum") == result.Has("Sum"))
			if isExact || isStandIn && FitOf(result, t) == AsItIs {
				f.addFunction(fn, Maker)
			}
		}
	}
}

func (f *finder) addLibraryUsers(t *Type) {
	switch u := t.typ.Underlying().(type) {
	case *types.Chan:
		if u.Dir() != types.SendOnly && t.Elem.Kind != reflect.Invalid {
			f.addRuntime(f.world, "Receive", Method, u.Elem())
		}
	case *types.Slice:
		if f.hidesState(t.Elem) {
			f.addRuntime(f.world, "Item", Method, u.Elem())
		}
	case *types.Map:
		if f.hidesState(t.Elem) && (t.Key.IsNumber() || t.Key.IsText()) {
			f.addRuntime(f.world, "Entry", Method, u.Key(), u.Elem())
		}
	case *types.Signature:
		if yielded := yieldedBy(u); len(yielded) == 1 {
			f.addRuntime(f.world, "Collect", Method, yielded...)
		} else if len(yielded) == 2 {
			f.addRuntime(f.world, "CollectPairs", Method, yielded...)
		} else {
			f.addCall(t, u)
		}
	}
	if t.Name == "⟦net/http⟧.ResponseWriter" && f.Imported[f.Web] != nil {
		f.addRuntime(f.Web, "Respond", Action)
		f.addRuntime(f.Web, "AddToHeaders", Action)
	}
}

// hidesState reports whether only its methods tell what a value of t holds.
func (f *finder) hidesState(t *Type) bool {
	isOpaque := t.Kind == reflect.Interface || hasPrivateFields(t) || t.Kind == reflect.Pointer && hasPrivateFields(t.Elem)
	return t.Kind != reflect.Invalid && isOpaque && reach.Named(t.typ) != nil && !f.isStandardType(t)
}

// Picks reports whether a function takes an object out of a slice or a map.
func (f *Func) Picks() bool {
	return strings.HasPrefix(f.Key, "world.Item") || strings.HasPrefix(f.Key, "world.Entry")
}

// yieldedBy returns the types that an iterator yields, or nil for another function.
func yieldedBy(signature *types.Signature) (yielded []types.Type) {
	if signature.Params().Len() != 1 || signature.Results().Len() > 0 {
		return nil
	}
	yield, ok := signature.Params().At(0).Type().(*types.Signature)
	if !ok || yield.Results().Len() != 1 || spell(yield.Results().At(0).Type()) != "bool" {
		return nil
	}
	for v := range yield.Params().Variables() {
		yielded = append(yielded, v.Type())
	}
	return yielded
}

// addReading lets histories read a reader to its end, or for so many bytes.
func (f *finder) addReading(reader *Type, method *types.Func, label string) {
	bytes, failure := f.typeOf(types.NewSlice(types.Typ[types.Byte])), f.typeOf(types.Universe.Lookup("error").Type())
	f.add(&Func{
		Key: "read " + reader.Name, Declared: reach.Key(method), Label: label + ".Read", Template: "⟦io⟧.ReadAll(⟦io⟧.LimitReader($0, int64($1)+1))",
		Params: []Param{{Name: "r", Type: reader}, {Name: "limit", Type: f.typeOf(types.Typ[types.Uint16])}}, Results: []*Type{bytes, failure}, Role: Method, Object: method,
	})
}
