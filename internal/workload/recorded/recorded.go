// Package recorded holds real calls of a function, from the messages of package capture to the file that a benchmark replays.
//
// A Collector makes a Recording of the messages. A Scrubber replaces its secrets, Encode writes it as a File, and Read gives that back.
// docs/record.md describes the file.
package recorded

import (
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/rt/value"
)

// Dir is where a package keeps its files. Each is named after its benchmark.
const Dir = "testdata/recorded"

// Misfit is a part of what a benchmark says if the types of its calls have changed.
const Misfit = "the data no longer fits the code"

// A Recording is a sample of the calls of one function. Its values are as package capture describes them.
type Recording struct {
	Params []string // a receiver comes first
	Calls  []Call   // in random order
	// Variables are the package-level ones that the calls need, each with its name as its Field.
	Variables []value.Value
	// Objects holds what a Ref's Step counts. An object that has changed between calls is there once for each state.
	Objects []value.Value
	// IsLasting marks the objects of which all calls share the last state.
	IsLasting map[int]bool
	Shapes    map[string][]string

	Made          uint64 // about how many calls there were
	IsCut         bool   // a stream was too long to keep whole
	LacksOptional bool
	// Failed counts the calls of the sample that could not be captured, and Failure says why of the last.
	Failed  int
	Failure string
}

// A Call is the arguments of one.
type Call struct {
	Args []value.Value
	draw uint64
}

func eachRef(v *value.Value, visit func(ref *value.Value)) {
	if v.Kind == value.Ref {
		visit(v)
		return
	}
	for i := range v.Items {
		eachRef(&v.Items[i], visit)
	}
}

// reachable returns the objects that some values lead to.
func (r *Recording) reachable(roots []value.Value) (found []int) {
	seen := make(map[int]bool)
	add := func(ref *value.Value) {
		if !seen[ref.Step] {
			seen[ref.Step], found = true, append(found, ref.Step)
		}
	}
	eachRef(&value.Value{Items: roots}, add)
	for i := 0; i < len(found); i++ {
		eachRef(&r.Objects[found[i]], add)
	}
	return found
}

// A Path names a place in a call, such as "s.users.name".
type Path []string

// Walk calls visit for each value that the calls and the variables lead to, with the names on the way there. It enters an
// object once for each name that leads to it. visit may change the value, and must not keep the path.
func (r *Recording) Walk(visit func(path Path, v *value.Value)) {
	type entrance struct {
		object int
		name   string
	}
	type task struct {
		path Path
		v    *value.Value
	}
	var tasks []task
	entered := make(map[entrance]bool)
	var walk func(path Path, v *value.Value)
	walk = func(path Path, v *value.Value) {
		const longest = 12
		visit(path, v)
		if at := (entrance{v.Step, path[len(path)-1]}); v.Kind == value.Ref && !entered[at] {
			entered[at], tasks = true, append(tasks, task{slices.Clone(path[max(0, len(path)-longest):]), &r.Objects[v.Step]})
		}
		for i := 0; i < len(v.Items) && v.Kind != value.Ref; i++ {
			if item := &v.Items[i]; v.Kind == value.Struct {
				walk(append(path, item.Field), item)
			} else {
				walk(path, item)
			}
		}
	}
	for _, call := range r.Calls {
		for i := range call.Args {
			walk(Path{r.Params[i]}, &call.Args[i])
		}
	}
	for i, v := range r.Variables {
		walk(Path{LastName(v.Field)}, &r.Variables[i])
	}
	for ; len(tasks) > 0; tasks = tasks[1:] {
		walk(tasks[0].path, tasks[0].v)
	}
}

// String is short, as the end of a path says most.
func (p Path) String() string {
	const longest = 3
	return strings.Join(p[max(0, len(p)-longest):], ".")
}

// LastName returns a name without its import path.
func LastName(name string) string { return name[strings.LastIndex(name, ".")+1:] }
