package workload

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Failure is a benchmark that gave no result.
type Failure struct {
	Package, Benchmark string
	IsProgram          bool
	NextStep           string // for a program, if there is one
	Kind               FailureKind
	Detail             string // one line
	Output             string
}

// A FailureKind is a way in which a benchmark gives no result.
type FailureKind int

// The kinds of failure.
const (
	Silent  FailureKind = iota // it skipped itself, or no longer has that name
	Failed                     // it called b.Fatal or b.Error
	Crashed                    // it panicked or exited
	Hung
)

func (f *Failure) Error() string {
	if f.IsProgram && f.Output != "" {
		return fmt.Sprintf("%s %s\nthe end of its output:\n%s", f.Benchmark, f.Detail, f.Output)
	} else if f.IsProgram {
		return f.Benchmark + " " + f.Detail
	}
	return strings.TrimSpace(fmt.Sprintf("%s in %s %s\n%s", f.Benchmark, f.Package, f.Detail, f.Output))
}

// Explain adds the next step to an error that the user's code caused.
func Explain(err error) error {
	if _, ok := errors.AsType[*gotool.Error](err); ok {
		return fmt.Errorf("the code does not compile:\n%w\nfix that first; \"go vet\" shows the same errors", err)
	}
	failure, ok := errors.AsType[*Failure](err)
	switch {
	case !ok || failure.IsProgram && failure.NextStep == "":
		return err
	case failure.IsProgram:
		return fmt.Errorf("%w\n%s", err, failure.NextStep)
	}
	skip := fmt.Sprintf("leave it out with --skip-bench '%s'", ExactPattern(failure.Benchmark))
	if strings.HasPrefix(failure.Benchmark, TestsBenchmark) {
		skip = "choose other tests with --run"
	}
	if failure.Kind == Hung {
		return fmt.Errorf("%w\nif it hangs, fix it or %s; if it is only slow, raise --time", err, skip)
	}
	return fmt.Errorf("%w\nfix it, or %s", err, skip)
}

var (
	// CrashLine matches the start of what the runtime prints for a crash.
	CrashLine = regexp.MustCompile(`(?m)(panic: |^fatal error: ).*$`)
	stackLine = regexp.MustCompile(`(?m)^\t(.+\.go):(\d+)( \+0x.*)?$`)
	// What the testing package and hotline's own hook print in any run.
	routineLine = regexp.MustCompile(`^(goos|goarch|pkg|cpu): |^(PASS|FAIL|Benchmark\S*)$|^runtime: cannot set cpu|allocs/op$`)
)

// OwnFrame returns the first line of the user's in a printed stack.
func OwnFrame(project *gotool.Project, stack string) string {
	for _, m := range stackLine.FindAllStringSubmatch(stack, -1) {
		if pkg := project.PackageOf(m[1]); pkg != nil && project.Owns(pkg) {
			return project.Relative(m[1]) + ":" + m[2]
		}
	}
	return ""
}

// LastLines returns the end of a process's output, indented.
func LastLines(output string) string {
	const shown = 12
	var lines []string
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" && !routineLine.MatchString(line) {
			lines = append(lines, "    "+line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-shown):], "\n")
}
