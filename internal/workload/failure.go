package workload

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Failure is a benchmark that gave no result.
type Failure struct {
	Package, Benchmark string
	IsProgram          bool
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

var (
	crashLine = regexp.MustCompile(`(?m)(panic: |^fatal error: ).*$`)
	stackLine = regexp.MustCompile(`(?m)^\t(.+\.go):(\d+)( \+0x.*)?$`)
	// What the testing package and hotline's own hook print in any run.
	routineLine = regexp.MustCompile(`^(goos|goarch|pkg|cpu): |^(PASS|FAIL|Benchmark\S*)$|^runtime: cannot set cpu|allocs/op$`)
)

func (r *Runner) failure(pkg *gotool.Package, name string, outcome proc.Outcome, timeout time.Duration) *Failure {
	f := &Failure{Package: pkg.ImportPath, Benchmark: name}
	crash := crashLine.FindStringIndex(outcome.Output)
	switch {
	case outcome.TimedOut:
		f.Kind, f.Detail = Hung, fmt.Sprintf("did not finish in %v", timeout.Round(time.Second))
		if at := r.ownFrame(benchmarkStack(outcome.Output)); at != "" {
			f.Detail += "; it was at " + at
		}
	case outcome.OK():
		f.Kind, f.Detail = Silent, "gave no result"
		if strings.Contains(outcome.Output, "--- SKIP") {
			f.Detail = "skipped itself"
		}
	case crash != nil && strings.Contains(outcome.Output[crash[0]:], "\ngoroutine "):
		f.Kind, f.Detail = Crashed, "crashed"
		if at := r.ownFrame(outcome.Output[crash[0]:]); at != "" {
			f.Detail += " at " + at
		}
		f.Detail += ": " + outcome.Output[crash[0]:crash[1]]
	case strings.Contains(outcome.Output, "--- FAIL"):
		f.Kind, f.Detail, f.Output = Failed, "failed", LastLines(outcome.Output)
	default:
		f.Kind, f.Detail, f.Output = Crashed, "ended with "+outcome.Status, LastLines(outcome.Output)
	}
	return f
}

// benchmarkStack returns, of a dump of all goroutines, the innermost benchmark's.
func benchmarkStack(dump string) string {
	for stack := range strings.SplitSeq(dump, "\n\n") {
		if strings.Contains(stack, "testing.(*B).runN(") && !strings.Contains(stack, "testing.(*B).Run(") {
			return stack
		}
	}
	return dump
}

// ownFrame returns the first line of the user's in a printed stack.
func (r *Runner) ownFrame(stack string) string {
	for _, m := range stackLine.FindAllStringSubmatch(stack, -1) {
		if pkg := r.Project.PackageOf(m[1]); pkg != nil && r.Project.Owns(pkg) {
			return r.Project.Relative(m[1]) + ":" + m[2]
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
