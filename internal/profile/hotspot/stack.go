package hotspot

import (
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// LeftOutCalls is the name of the frame that Pyroscope puts in place of the light branches of a large profile.
const LeftOutCalls = "other"

// A Stack is a list of frames.
type Stack []Frame

// Has reports whether the name of a function of the toolchain's or a
// dependency's starts with one of the prefixes.
func (s Stack) Has(prefixes ...string) bool {
	return slices.ContainsFunc(s, func(f Frame) bool { return f.Is(prefixes...) })
}

// Enters is like Has, for the first frame only. Rules match that one, the
// public callee: inner names drift between releases of Go.
func (s Stack) Enters(prefixes ...string) bool { return len(s) > 0 && s[0].Is(prefixes...) }

// Is reports whether the frame is not the user's and its function's name
// starts with one of the prefixes.
func (f Frame) Is(prefixes ...string) bool {
	return f.Owner < User && slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(f.Function, p) })
}

var typeArguments = regexp.MustCompile(`\[.*\]`)

// ShortName returns the function's name without its import path and the
// compiler's shapes. A closure of others' that was inlined into the user's code
// goes by the function that it came from.
func (f Frame) ShortName() string {
	if f.Function == LeftOutCalls {
		return "calls that the profile leaves out"
	}
	name := typeArguments.ReplaceAllString(f.Function, "")
	name = strings.ReplaceAll(name[strings.LastIndex(name, "/")+1:], "%2e", ".")
	parts, home := strings.Split(name, "."), filepath.Base(filepath.Dir(f.File))
	isInlined := f.Owner == Toolchain && parts[0] != home || f.Owner == Dependency && len(parts) > 4
	if home, _, _ = strings.Cut(home, "@"); isInlined && f.File != "" && strings.HasPrefix(parts[len(parts)-1], "func") {
		for _, part := range slices.Backward(parts) {
			if token.IsExported(part) {
				return home + "." + part
			}
		}
	}
	return name
}

// LocalPath spells a profile's file as this system does. Go writes forward slashes on Windows too.
func LocalPath(file string) string {
	if filepath.IsAbs(file) {
		return filepath.FromSlash(file)
	}
	return file
}

// StackOf returns a sample's frames, inlined ones too, outermost first.
func StackOf(sample *profile.Sample, code Code) Stack {
	stack := make(Stack, 0, len(sample.Location)+4)
	for _, location := range slices.Backward(sample.Location) {
		for _, line := range slices.Backward(location.Line) {
			if line.Function == nil {
				continue
			}
			frame := Frame{line.Function.Name, LocalPath(line.Function.Filename), int(line.Line), code.Owner(line.Function.Filename)}
			// On a busy machine, many samples land just as a goroutine is preempted.
			if frame.Is("runtime.asyncPreempt") {
				return stack
			}
			stack = append(stack, frame)
		}
	}
	return stack
}

// FunctionsOf returns only the names of a sample's frames, outermost first.
func FunctionsOf(sample *profile.Sample) (names []string) {
	for _, location := range slices.Backward(sample.Location) {
		for _, line := range slices.Backward(location.Line) {
			if line.Function != nil {
				names = append(names, line.Function.Name)
			}
		}
	}
	return names
}

// A debtor is who owes a sample.
type debtor int

const (
	nobody     debtor = iota // set-up, the testing package or the profiler
	userLine                 // the innermost of the user's frames
	testLine                 // the same, but that is in a test file
	collector                // background GC, which is owed by those who allocate
	transport                // the goroutines of an HTTP client, which work for those who make requests
	dependency               // a dependency's code, with none of the user's above it
	deep                     // not known until the stack has been completed
	unknown
)

// classify returns who owes a stack and, for a line, its index.
func classify(stack Stack, code Code) (debtor, int) {
	// Benchmarks run on goroutines of their own; the main one does init and TestMain.
	if stack.Enters("runtime.main") || stack.Has("runtime.doInit", "runtime/pprof.", "testing.(*M).", "testing.(*B).StopTimer", "testing.(*B).StartTimer", "testing.(*B).ResetTimer") {
		return nobody, 0
	}
	if slices.ContainsFunc(stack, func(f Frame) bool { return f.Owner == UserTest && code.Untimed(f.File, f.Line) }) {
		return nobody, 0
	}
	innermost := innermostOwn(stack)
	switch {
	case innermost >= 0 && stack[innermost].Owner == User:
		return userLine, innermost
	case innermost >= 0:
		return testLine, innermost
	case stack.Has("testing."):
		return nobody, 0
	case stack.Has(collecting...):
		return collector, 0
	case stack.Has(transporting...):
		return transport, 0
	}
	return unknown, 0
}

var collecting = []string{"runtime.gcBgMarkWorker", "runtime.bgsweep", "runtime.bgscavenge", "runtime._GC", "runtime.gcDrain", "runtime.gcMark", "runtime.gcStart"}

var transporting = []string{"net/http.(*Transport).dialConn", "net/http.(*persistConn).readLoop", "net/http.(*persistConn).writeLoop"}

// innermostOwn returns the index of the last of the user's frames, or -1.
func innermostOwn(stack Stack) int {
	for i, frame := range slices.Backward(stack) {
		if frame.Owner >= User {
			return i
		}
	}
	return -1
}
