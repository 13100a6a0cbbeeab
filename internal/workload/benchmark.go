package workload

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload/recorded"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Benchmark is one thing to run and to measure: a benchmark that has no
// sub-benchmarks, at one GOMAXPROCS, or a whole program or service.
type Benchmark struct {
	Package *gotool.Package
	Kind    result.WorkloadKind
	Name    string // such as "BenchmarkParse/small"
	Procs   int
	// Label is Name, with Procs if the user asked for several.
	Label string
	// Units is what the output of its version declares.
	Units Units
	// Outside changes with the files that it uses outside the module, whose state no snapshot has.
	Outside string
	// First is the reading of a single iteration. A program has none.
	First Reading
	// Recorded is set for a benchmark that "hotline record" has written.
	Recorded *recorded.Header
}

// ID names a benchmark in any version.
func (b *Benchmark) ID() result.BenchmarkName {
	return result.BenchmarkName{Package: b.Package.ImportPath, Benchmark: b.Label}
}

// Function names b's top-level function.
func (b *Benchmark) Function() result.BenchmarkName {
	function, _, _ := strings.Cut(b.Name, "/")
	return result.BenchmarkName{Package: b.Package.ImportPath, Benchmark: function}
}

// IsIn reports whether benchmarks, which may be of another version, has b.
func (b *Benchmark) IsIn(benchmarks []*Benchmark) bool {
	return slices.ContainsFunc(benchmarks, func(other *Benchmark) bool { return other.ID() == b.ID() })
}

// InBoth returns those of benchmarks that others has too.
func InBoth(benchmarks, others []*Benchmark) []*Benchmark {
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *Benchmark) bool { return !b.IsIn(others) })
}

// TestsBenchmark is the benchmark that the runner adds to a package to run its
// tests. One operation runs them all, so each weighs as much as it costs.
const TestsBenchmark = "BenchmarkTestsAsWorkload"

// Varying stands for a part of a benchmark's name that is another in each run, such as a port.
const Varying = "<any>"

// ExactPattern returns the pattern that selects one test or benchmark.
func ExactPattern(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = "^" + strings.ReplaceAll(regexp.QuoteMeta(part), Varying, "[^/]+") + "$"
	}
	return strings.Join(parts, "/")
}

// IsCalled reports whether a name that a run has printed is b's.
func (b *Benchmark) IsCalled(printed string) bool {
	if !strings.Contains(b.Name, Varying) {
		return printed == b.Name
	}
	return regexp.MustCompile(strings.ReplaceAll(ExactPattern(b.Name), "$/^", "/")).MatchString(printed)
}

// BriefIterations returns a number of iterations that is quick even under the
// race detector, and enough for a parallel benchmark's goroutines to meet.
func (b *Benchmark) BriefIterations() int {
	const brief, most = 50 * time.Millisecond, 5000
	return max(min(b.IterationsIn(brief), most), b.RecordedCalls())
}

// RecordedCalls returns how many iterations it takes to replay them all, or 0.
func (b *Benchmark) RecordedCalls() int {
	if b.Recorded == nil {
		return 0
	}
	return b.Recorded.Count
}

// IterationsIn estimates, from its first, how many iterations take d.
func (b *Benchmark) IterationsIn(d time.Duration) int {
	return Pace{NsPerOp: max(1, float64(b.First.Timed()))}.Iterations(d)
}

// LeastProfilingTime estimates what Profile takes beyond the time that it is
// given, for a benchmark with a slow set-up or iteration.
func (b *Benchmark) LeastProfilingTime() time.Duration {
	const setupsAndIterations = 8
	return setupsAndIterations * b.First.Wall
}

// Setup returns how long a benchmark takes before its timer starts.
func (b *Benchmark) Setup() time.Duration { return b.First.Wall - b.First.Timed() }

// HasHeavySetup reports whether a benchmark is to be started as seldom as can be.
func (b *Benchmark) HasHeavySetup() bool { return b.Setup() > max(time.Second, 4*b.First.Timed()) }

// Spread orders benchmarks so that any first few of them come from as many
// packages and functions as can be.
func Spread(benchmarks []*Benchmark) []*Benchmark {
	byFunction := roundRobin(benchmarks, (*Benchmark).Function)
	return roundRobin(byFunction, func(b *Benchmark) string { return b.Package.ImportPath })
}

func roundRobin[G comparable](benchmarks []*Benchmark, group func(*Benchmark) G) []*Benchmark {
	var rounds [][]*Benchmark
	seen := make(map[G]int)
	for _, b := range benchmarks {
		round := seen[group(b)]
		seen[group(b)]++
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], b)
	}
	return slices.Concat(rounds...)
}
