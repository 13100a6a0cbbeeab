//go:build go1.22

package trace

// A Caller answers a call of a stub's method. The results are pointers to fill.
type Caller = func(method string, args []any, results ...any)

// The harness fills these as its packages start, under the names that histories use.
var (
	Funcs   = map[string]any{}
	Types   = map[string]any{}  // a nil pointer to each
	Open    = map[string]bool{} // the types whose private fields count as plain data
	Private = map[string]bool{} // the functions that other packages cannot call
	Hidden  = map[string]bool{} // the fields that only one version has, as "Type.Field"
	Stubs   = map[string]func(Caller) any{}
	Errors  = map[string]error{} // those that callers compare with
)

// Watch, if it is set, is told the arguments of each call of a watched function.
// What it returns, if not nil, is told the results.
var Watch func(name string, args ...any) func(results ...any)
