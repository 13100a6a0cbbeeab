package workload

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Failure is a benchmark that gave no result.
type Failure struct {
	Package, Benchmark string
	IsProgram          bool
	NextStep           string // if the usual advice does not fit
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
		advice := "fix that first"
		if strings.Contains(err.Error(), "undefined") {
			advice += ", or run \"go generate\" if the repository leaves out generated files"
		}
		return fmt.Errorf("the code does not compile:\n%w\n%s; \"go vet\" shows the same errors", err, advice)
	}
	failure, ok := errors.AsType[*Failure](err)
	switch {
	case !ok || failure.IsProgram && failure.NextStep == "":
		return err
	case failure.NextStep != "":
		return fmt.Errorf("%w\n%s", err, failure.NextStep)
	}
	skip := "leave it out with --skip-bench " + proc.Quote(ExactPattern(failure.Benchmark))
	if strings.HasPrefix(failure.Benchmark, TestsBenchmark) {
		skip = "choose other tests with --run"
	}
	if failure.Kind == Hung {
		return fmt.Errorf("%w\nif it hangs, fix it or %s; if it is only slow, raise --time", err, skip)
	}
	return fmt.Errorf("%w\nfix it, or %s", err, skip)
}

// ExplainAt is Explain for an error in a git revision, which the user cannot edit.
func ExplainAt(err error, revision string) error {
	advice := fmt.Sprintf("any lines named are those of %s, which git show %s prints; to use another revision, pass --base", revision, proc.Quote(revision+":./FILE"))
	if errors.As(err, new(*gotool.Error)) {
		return fmt.Errorf("the code of %s does not compile:\n%w\n%s", revision, err, advice)
	} else if errors.As(err, new(*Failure)) {
		return fmt.Errorf("in %s, %w\n%s", revision, err, advice)
	}
	return err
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
			return project.Relative(filepath.FromSlash(m[1])) + ":" + m[2]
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
