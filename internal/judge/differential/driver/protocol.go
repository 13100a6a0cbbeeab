//go:build go1.22

// Package driver is compiled into the user's program, through an overlay, to
// call its functions on given inputs and describe what they do. It imports only
// the standard library. The build constraint gives each file its language
// version, whatever the user's go.mod says.
package driver

// A Value describes a Go value in a way that both versions of a program can build.
type Value struct {
	Kind Kind
	// Type, as the user's package would write it, and Shape serve to print the value.
	Type  string
	Shape Shape
	Bits  uint64
	Text  string
	Name  string
	Names []string
	Items []Value
}

// A Shape is how a type's values are written.
type Shape uint8

// The shapes.
const (
	NilShape   Shape = iota
	BytesShape       // a slice, which if its Kind is Text is of bytes
	CompositeShape
	BoolShape
	StringShape
	SignedShape
	UnsignedShape
	FloatShape
)

// A Kind says which fields of a Value describe it.
type Kind uint8

// The kinds of value.
const (
	Zero     Kind = iota
	Number        // Bits: a bool, an integer, or a float64's
	Text          // Text: a string or a []byte
	List          // Items: of a slice or an array
	Map           // Items: keys and values in turn
	Struct        // Names and Items: the fields that are set
	Pointer       // Items[0]
	Dynamic       // Items[0], in an interface; Name is its type
	Variable      // Name: a result or an argument of an earlier step
	Supplied      // Name: one of the following, made from the other fields
)

// The values that the driver supplies.
const (
	Reader       = "reader"       // Text; it gives a byte at a time if Bits is 1
	SeekReader   = "seek reader"  // Text
	BufioReader  = "bufio reader" // Text
	Writer       = "writer"       // it fails if Bits is 1
	Buffer       = "buffer"       // Text
	Builder      = "builder"      // Text
	Context      = "context"      // it is cancelled if Bits is 1
	Error        = "error"        // Text
	Time         = "time"         // Bits: Unix nanoseconds
	URL          = "url"          // Text
	Regexp       = "regexp"       // Text
	Callback     = "callback"     // Items: a List of results for each answer that it may give
	Request      = "request"      // Items: the method, the target, the body, and header names and values in turn
	Response     = "response"
	InnerHandler = "inner handler" // Text: the body that it writes
)

// A Case is a short program.
type Case struct {
	Steps []Step
	// Duet means that the last two steps run at the same time, unobserved.
	Duet bool
}

// A Step is one call.
type Step struct {
	// Function is a registered name, or a variable that holds a function or an http.Handler.
	Function string
	Args     []Argument
	Results  []string // the variables to keep them in
	// Setup means that the step only prepares values. After any other, all
	// variables are observed.
	Setup bool

	// These serve to print the step.
	ResultType       string // of the first
	Variadic, Serves bool
}

// An Argument is a variable. The first step that names it gives it its value.
type Argument struct {
	Name  string
	Value Value
}

// A Batch is the work of one process.
type Batch struct {
	Cases []Case
	// Hidden holds, as "path.Type.field", the fields that are not observed.
	Hidden map[string]bool
	// Detailed asks for the leaves of each observation.
	Detailed bool
	// The limits for a case, and the time after which no other is started.
	CaseMillis, BatchMillis int
	MemoryBytes             uint64
}

// An Outcome is what a case did.
type Outcome struct {
	Observations []Observation
	// Cut is set if the case did not get to its end: one of the following, or
	// how the process died.
	Cut string
}

// Why a case was cut short.
const (
	SetupFailed = "could not be set up"
	Panicked    = "panics"
	TooSlow     = "does not return in time"
	TooLarge    = "runs out of memory"
)

// An Observation is of one variable or field, across all elements that have it.
type Observation struct {
	Step int // after which it was made; len(Steps) for after the arguments were overwritten
	Path string
	// Digests are indexed by Blur.
	Digests [Blurs]uint64
	Leaves  []Leaf
	Whole   string // the variable that it is a part of, for people
}

// A Leaf is a Go expression and its value, as %#v prints it.
type Leaf struct{ Expression, Value string }

// A Blur is what a digest leaves out, so that the rest can still be compared
// where a value differs from run to run.
type Blur int

// The blurs, mildest first.
const (
	Exact Blur = iota
	AnyOrder
	AnyNumbers
	AnyOrderOrNumbers
	Blurs
)
