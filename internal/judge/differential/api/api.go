// Package api works out how a caller can reach a change: which functions to call, and
// how to make each of their arguments. It holds only what both versions have alike.
// It also writes the harness, which makes all of that known to a worker.
package api

import (
	"go/types"
	"reflect"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
)

// An API is what histories are made of.
type API struct {
	Funcs  []*Func
	ByKey  map[string]*Func
	Errors []Sentinel
	// Unreachable says, by the key of a function that leads to the change, why it cannot be called.
	Unreachable map[string]string
	// Samples are the types to put into an empty interface.
	Samples []*Type
	Uses    Uses

	types    map[string]*Type
	resolved map[*value.Type]*Type
	order    []*Type
	hidden   []string
	// world and web are the import paths of those runtimes.
	world, web string
}

// Uses says what the code below the entry points does.
type Uses struct {
	Clock, Files, Prints, Goroutines, Environment bool
	// StartTime means that it reads the real clock as its package starts, so no two processes quite agree.
	StartTime bool
}

// A Sentinel is an error that callers compare with.
type Sentinel struct{ Name, Source string }

// A Func is something that a step can call.
type Func struct {
	Key   string
	Label string // for people: "F" or "(*T).M"
	// Template is a call of it as Go source, with $0, $1 and so on for the arguments.
	Template   string
	Params     []Param // a receiver comes first
	Results    []*Type
	IsVariadic bool
	Role       Role
	// IsTarget means that it leads to the change, in Distance calls.
	IsTarget bool
	Distance int
	// IsCaller means that it is a target by its own calls. Others only handle a value that has a changed method.
	IsCaller bool
	// IsRelated means that it shares package-level variables with the change.
	IsRelated bool
	// AvoidsFiles means that it is known not to open or make any.
	AvoidsFiles bool
	// OnlyReads means that it is a method whose old version does not write through its receiver.
	OnlyReads bool
	// IsPrivate means that what it returns is not the package's promise to anyone.
	IsPrivate bool
	// Declared is the key of its declaration, if it has one.
	Declared string
	Object   *types.Func

	source string // an expression whose value is the function
}

// A Role says how a generator uses a function.
type Role uint8

// The roles.
const (
	Function Role = iota
	Method        // it uses its first argument, as a method, a call of a func value or a setter does
	Maker         // it is the standard library's or hotline's, and only makes values
	Setting       // it sets a package-level variable
	Action        // it is something that the caller does by itself, such as waiting
)

// A Param is a parameter of a function.
type Param struct {
	Name     string
	Type     *Type
	MayBeNil bool // the function itself allows for that
	// IsPointee means that it is what a pointer literal points to.
	IsReceiver, IsPointee bool
}

// A Type is a Go type, with the ways to get a value of it.
type Type struct {
	// Name is Go source, in which a package is written as ⟦path⟧.
	Name      string
	Kind      reflect.Kind
	Bits, Len int
	Key, Elem *Type
	Fields    []Field  // those that a literal may set
	Methods   []Signed // of an interface; a function type has one, called "call"
	Constants []value.Value
	Wire      *value.Type

	// IsLiteral means that callers may write a value of it.
	IsLiteral bool
	Makers    []Source
	Users     []*Func // those with the role Method that take it
	Held      []*Type // the literal types that an interface can hold
	Refill    *Func
	Stubs     []*Type // the stubs that an interface can hold; a function type is its own
	// HasState means that it is a struct that changes in private. A caller does not copy one that is in use.
	HasState bool
	// IsShared means that several goroutines may use one value at once.
	IsShared bool
	// IsReadAtOnce means that goroutines may share one for the methods that only read it.
	IsReadAtOnce bool
	// Depth is the least number of nested calls that make one, or Unmakeable.
	Depth int

	typ        types.Type
	underlying string
	methodSet  map[string]string
	isOpen     bool
	// isReshaped means that reflection can tell its versions apart.
	isReshaped bool
	// isNeeded and isUsed mean that its makers, and its users, have been looked for.
	isNeeded, isUsed bool
}

// Unmakeable is the Depth of a type that no caller can get.
const Unmakeable = 1 << 20

// A Field is a part of a struct.
type Field struct {
	Name string
	Type *Type
}

// A Signed is a method with its signature.
type Signed struct {
	Name            string
	Params, Results []*Type
	IsVariadic      bool
}

// A Source is a result of a function.
type Source struct {
	Func *Func
	Slot int
}

// IsBytes reports whether a value of t is written as text.
func (t *Type) IsBytes() bool { return t.Kind == reflect.Slice && t.Elem.Kind == reflect.Uint8 }

// IsText reports whether t is a string or bytes.
func (t *Type) IsText() bool { return t.Kind == reflect.String || t.IsBytes() }

// IsNumber reports whether t is a boolean or numeric type.
func (t *Type) IsNumber() bool { return t.Kind >= reflect.Bool && t.Kind <= reflect.Complex128 }

// IsFloat reports whether a Number of type t holds a float64.
func (t *Type) IsFloat() bool { return t.Kind >= reflect.Float32 && t.Kind <= reflect.Complex128 }

// IsSigned reports whether t is a signed integer type.
func (t *Type) IsSigned() bool { return t.Kind >= reflect.Int && t.Kind <= reflect.Int64 }

// IsAny reports whether t is an interface without methods.
func (t *Type) IsAny() bool { return t.Kind == reflect.Interface && len(t.methodSet) == 0 }

// IsNamed reports whether t is a declared or a predeclared type.
func (t *Type) IsNamed() bool {
	return t.Name != t.underlying || t.IsNumber() || t.Kind == reflect.String
}

// Has reports whether t has a method.
func (t *Type) Has(method string) bool { return t.methodSet[method] != "" }

// Field returns the type of a field that a literal may set, or nil.
func (t *Type) Field(name string) *Type {
	for _, f := range t.Fields {
		if f.Name == name {
			return f.Type
		}
	}
	return nil
}

// Method returns a method of an interface or a stub, or nil.
func (t *Type) Method(name string) *Signed {
	for i := range t.Methods {
		if t.Methods[i].Name == name {
			return &t.Methods[i]
		}
	}
	return nil
}

// Slot returns the type of one of a step's results and arguments, or nil.
func (f *Func) Slot(i int) *Type {
	if i < len(f.Results) {
		return f.Results[i]
	} else if i -= len(f.Results); i < len(f.Params) {
		return f.Params[i].Type
	}
	return nil
}

// IsEdited reports whether the function itself is a part of the change.
func (f *Func) IsEdited() bool { return f.IsTarget && f.Distance == 0 }

// Refills reports whether a call puts its second argument into the memory of its first, and returns that.
func (f *Func) Refills() bool { return strings.HasPrefix(f.Key, worker.Refill) }

// IsSetter reports whether a call assigns to a field.
func (f *Func) IsSetter() bool { return strings.HasSuffix(f.Template, " = $1") }

// VariablePrefix starts the key of a function that only returns its argument, a pointer to a new literal, so that later steps can share that.
const VariablePrefix = "var "

// A Fit is how a variable becomes an argument.
type Fit uint8

// The fits.
const (
	NoFit    Fit = iota
	AsItIs       // x
	Address      // &x
	Target       // *x
	Asserted     // x.(T), which may fail
)

// FitOf says how a variable of one type can be passed as another.
func FitOf(from, to *Type) Fit {
	switch {
	case from.isReshaped && to.IsAny():
		return NoFit
	case from.isAssignable(to):
		return AsItIs
	case to.Kind == reflect.Pointer && to.Elem == from && !to.IsNamed():
		return Address
	case from.Kind == reflect.Pointer && from.Elem == to:
		return Target
	case from.Kind == reflect.Interface && (to.Kind == reflect.Interface || to.isAssignable(from)):
		return Asserted
	}
	return NoFit
}

func (t *Type) isAssignable(to *Type) bool {
	switch {
	case t == to:
		return true
	case to.Kind == reflect.Interface:
		for name, signature := range to.methodSet {
			if t.methodSet[name] != signature {
				return false
			}
		}
		return true
	case t.Kind == reflect.Chan && to.Kind == reflect.Chan && t.underlying == "chan "+to.Elem.Name:
		return true
	}
	return t.underlying == to.underlying && (!t.IsNamed() || !to.IsNamed())
}

// Type returns the type with a name, or nil.
func (a *API) Type(name string) *Type { return a.types[name] }

var qualifier = regexp.MustCompile(`⟦([^⟧]*)⟧\.(\w*)`)

// Qualify rewrites each name of a package's in a type's name or a template.
func Qualify(source string, write func(importPath, name string) string) string {
	return qualifier.ReplaceAllStringFunc(source, func(match string) string {
		parts := qualifier.FindStringSubmatch(match)
		return write(parts[1], parts[2])
	})
}

// World returns the import path of the runtime world.
func (a *API) World() string { return a.world }

// Runtime returns the folder in package rt of an import path, or "".
func (a *API) Runtime(importPath string) string {
	return map[string]string{a.world: "world", a.web: "world/web"}[importPath]
}
