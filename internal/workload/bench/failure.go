package bench

// This file tells from a process's output why a benchmark gave no result.

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// The testing package prints one of these for any benchmark that it starts, and when it has nothing to start.
var testingOutput = regexp.MustCompile(`(?m)(goos: \w+|^PASS|^FAIL)\r?$`)

func (s *Suite) failure(pkg *gotool.Package, name string, outcome proc.Outcome, timeout time.Duration) *workload.Failure {
	f := &workload.Failure{Package: pkg.ImportPath, Benchmark: name}
	crash := workload.CrashLine.FindStringIndex(outcome.Output)
	switch {
	case outcome.TimedOut:
		f.Kind, f.Detail = workload.Hung, fmt.Sprintf("did not finish in %v", timeout.Round(time.Second))
		if at := workload.OwnFrame(s.Project, benchmarkStack(outcome.Output)); at != "" {
			f.Detail += "; it was at " + at
		}
	case outcome.OK() && strings.Contains(outcome.Output, "--- SKIP"):
		f.Kind, f.Detail = workload.Silent, "skipped itself"
	case outcome.OK() && strings.Contains(name, "/") && strings.Contains(outcome.Output, "PASS"):
		f.Kind, f.Detail = workload.Silent, "was not there when it was run alone, so its name may change from run to run"
		f.NextStep = "give b.Run a name that is the same each time"
	case outcome.OK():
		f.Kind, f.Detail = workload.Silent, "gave no result"
	case crash != nil && strings.Contains(outcome.Output[crash[0]:], "\ngoroutine "):
		f.Kind, f.Detail = workload.Crashed, "crashed"
		if at := workload.OwnFrame(s.Project, outcome.Output[crash[0]:]); at != "" {
			f.Detail += " at " + at
		}
		f.Detail += ": " + outcome.Output[crash[0]:crash[1]]
	case strings.Contains(outcome.Output, "--- FAIL"):
		f.Kind, f.Detail, f.Output = workload.Failed, "failed", workload.LastLines(outcome.Output)
	case passedLine.MatchString(outcome.Output):
		f.Kind, f.Detail, f.Output = workload.Failed, "passed, but TestMain then ended with "+outcome.Status, workload.LastLines(outcome.Output)
		f.NextStep = "fix what TestMain checks after m.Run; go test -bench fails in the same way"
	default:
		f.Kind, f.Detail, f.Output = workload.Crashed, "ended with "+outcome.Status, workload.LastLines(outcome.Output)
	}
	if !hasBegun(outcome) {
		blameStart(f, outcome)
	}
	return f
}

var passedLine = regexp.MustCompile(`(?m)^PASS\r?$`)

func hasBegun(outcome proc.Outcome) bool {
	return outcome.IsOutputCut || testingOutput.MatchString(outcome.Output)
}

// blameStart rewords the failure of a process that never came to its benchmark.
func blameStart(f *workload.Failure, outcome proc.Outcome) {
	if outcome.OK() {
		f.Detail = "exited with status 0"
	}
	if f.Kind != workload.Hung && !workload.CrashLine.MatchString(f.Detail) {
		f.Output = workload.LastLines(outcome.Output)
	}
	f.Detail = "did not start, as TestMain or an init function " + f.Detail
	f.NextStep = "give the tests what they need to reach m.Run; flags for them go after -args"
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
