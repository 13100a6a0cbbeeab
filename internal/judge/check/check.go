// Package check tests that a change to the user's code keeps its behaviour. A Checker builds a Change, and
// then runs the checks on what was Built. Each returns its Evidence, and modifies nothing that another reads.
// Every check is against the baseline: what was already wrong there is reported, and not held against the change.
package check

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/judge/differential/corpus"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/memo"
)

// A Checker checks changes to one baseline, and remembers what it learns of it.
type Checker struct {
	Project  *gotool.Project
	Workload workload.Workload
	Baseline edit.Snapshot

	Tests   string // a pattern as for go test -run; empty for all
	Short   bool
	Timeout time.Duration // for one package's tests
	// EdgeCases are strings for the differential check to try.
	EdgeCases []string
	// Ignore holds the fields in which a program or a service may answer differently.
	Ignore []string

	// CanConfine means that processes can be confined. If not, code that does I/O gets no generated input, and tests get no mutants.
	CanConfine bool
	// Allow holds the kinds of difference that the user accepts. They are still reported.
	Allow []result.DifferenceKind
	// Corpus holds the user's own inputs for the differential check.
	Corpus []corpus.Input
	// Effort is the most time that the differential search takes; 0 for the default.
	Effort time.Duration
	Seed   uint64 // the same seed gives the same search

	baselines memo.Map[string, *suite] // by import path
}

// A Change is what to check.
type Change struct {
	// From is the baseline, or a version of it that has passed already.
	From, To edit.Snapshot
	// Unapplied are the parts of the change that neither From nor To can hold.
	Unapplied []edit.Unapplied
	// ByRules means that hotline's own rules made the change. Each rewrites only where it has shown the result to be the same.
	ByRules bool
}

// checks are those that follow Build, in the order to run them.
var checks = []definition{
	define(result.CheckVet, always, (*Checker).vet),
	define(result.CheckTests, always, (*Checker).tests),
	define(result.CheckNewTests, ifTestsChanged, (*Checker).newTests),
	define(result.CheckOutput, forPrograms, (*Checker).program),
	define(result.CheckResponses, forServices, (*Checker).program),
	define(result.CheckDifferential, always, (*Checker).differential),
	define(result.CheckRace, always, (*Checker).race),
	define(result.CheckCoverage, always, (*Checker).coverage),
}

// A condition says whether a check applies to a change. One that does not is left out of the report.
type condition func(*Checker, *Built) bool

func always(*Checker, *Built) bool                  { return true }
func ifTestsChanged(_ *Checker, change *Built) bool { return change.EditsTests() }
func forPrograms(c *Checker, _ *Built) bool         { return c.observer() != nil && !c.isService() }
func forServices(c *Checker, _ *Built) bool         { return c.isService() }

// Evidence is what a check returns: a result.Check or, if later checks need more, a type of its own that embeds one.
type Evidence interface{ Summary() result.Check }

// Earlier is the evidence of the checks that have run.
type Earlier []Evidence

// latest returns the last evidence of type E, or its zero value if no such check has run.
func latest[E Evidence](earlier Earlier) (found E) {
	for _, evidence := range earlier {
		if e, ok := evidence.(E); ok {
			found = e
		}
	}
	return found
}

// showDifference reports whether a check has found that the change behaves differently.
func (e Earlier) showDifference() bool {
	return slices.ContainsFunc(e, func(evidence Evidence) bool {
		_, isPlain := evidence.(result.Check) // as vet's is
		return !isPlain && evidence.Summary().Status == result.Failed
	})
}

// A Step is one check of one change.
type Step struct {
	Name     result.CheckName
	Expected time.Duration // a rough guess
	Run      func(context.Context, Earlier) (Evidence, error)
}

type definition struct {
	applies condition
	step    func(*Checker, *Built) Step
}

func define[E Evidence](name result.CheckName, applies condition, run func(*Checker, context.Context, *Built, Earlier) (E, error)) definition {
	return definition{applies, func(c *Checker, change *Built) Step {
		return Step{name, c.expected(name, change), func(ctx context.Context, earlier Earlier) (Evidence, error) { return run(c, ctx, change, earlier) }}
	}}
}

// expected guesses how long a check takes, with its builds.
func (c *Checker) expected(name result.CheckName, change *Built) time.Duration {
	expected := time.Second / 2
	switch name {
	case result.CheckDifferential:
		return 2*time.Second + cmp.Or(c.Effort, usualEffort(1, change.ByRules))
	case result.CheckTests, result.CheckRace:
		for _, pkg := range change.testable() {
			if s := c.storedSuite(pkg); s != nil {
				expected += s.duration
			}
		}
	}
	return expected
}

// Steps returns the checks that apply to a change.
func (c *Checker) Steps(change *Built) (steps []Step) {
	for _, check := range checks {
		if check.applies(c, change) {
			steps = append(steps, check.step(c, change))
		}
	}
	return steps
}

// observer returns the workload if it has answers that must stay the same, or else nil.
func (c *Checker) observer() workload.Observer {
	observer, _ := c.Workload.(workload.Observer)
	return observer
}

// repeater is for a change that has Benchmarks, and no observer.
func (c *Checker) repeater() workload.Repeater { return c.Workload.(workload.Repeater) }

func (c *Checker) isService() bool {
	return c.observer() != nil && c.observer().Subject().Kind == result.KindService
}

// each calls f for all items, several at a time, and returns the results in order.
func each[T, R any](ctx context.Context, items []T, f func(context.Context, T) (R, error)) ([]R, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	results := make([]R, len(items))
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = f(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}
