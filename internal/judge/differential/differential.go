// Package differential looks for a history of calls on which the old and the new version of some code
// answer differently. It is the coordinator of a coverage-guided fuzzer, whose other parts are below it:
//
//   - api works out what a caller can call, and writes the harness.
//   - sites adds feedback and mutants to the code.
//   - mutator makes histories, and minimize shrinks them.
//   - workers runs them, each version in processes of its own.
//   - mismatch compares what was seen, and gotest writes a difference as a test.
//
// A history is plain data (see package value in rt), so the versions need not share a type.
package differential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/corpus"
	"github.com/hotline/hotline/internal/judge/differential/sites"
	"github.com/hotline/hotline/internal/judge/differential/workers"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
)

// A Request is a change to compare.
type Request struct {
	Project  *gotool.Project
	From, To edit.Snapshot
	Diff     *source.Diff
	// Changed are the packages whose files differ, and Added those of them that From lacks. Affected adds their importers.
	Changed, Added, Affected []*gotool.Package

	// Tests and Benchmarks make calls for the search to start from.
	Tests, Benchmarks []Caller
	Corpus            []corpus.Input
	EdgeCases         []string
	// Kept, if set, keeps counterexamples, with which a later search of the same functions begins.
	Kept *store.Store
	// MayResume lets a search begin with what an earlier one of the same functions has reached. It then needs less of Effort.
	MayResume bool

	Allow  []result.DifferenceKind
	Effort time.Duration // the most time to search for, without builds
	// Overtime may be added if few cases have run, as on a busy machine, or if an edited statement has not.
	Overtime time.Duration
	// Patience, if set, is how many cases in a row may find nothing new before the main search ends. Otherwise that grows with Effort.
	Patience int
	Seed     uint64
	// Confine is whether processes can be confined. If not, code that can reach outside its process is never called.
	Confine bool
}

// A Caller is some of the user's tests, or one benchmark.
type Caller struct {
	Package   *gotool.Package
	Benchmark result.BenchmarkName
	Name      string // of what it runs, and how
	// Run runs it in a version of From, with a variable set. What it makes of that does not matter.
	Run func(ctx context.Context, version edit.Snapshot, env string) error
}

// A Report is what a comparison found.
type Report struct {
	Counterexamples []result.Counterexample // the gravest first
	Cases           int
	Called          []string // the public functions through which changed code ran
	Functions       map[*source.ChangedFunction]*Function
	// Old and New hold what ran in cases that were compared, and Ran the keys of the new version's declarations that did.
	Old, New map[Point]bool
	Ran      map[string]bool
	// Doubts are signs of a difference that could be neither shown nor dismissed.
	Doubts []string
	Varied []result.VariedInputs
}

// A Point is a statement, or one outcome of a condition.
type Point struct {
	sites.Place
	Kind sites.Kind
}

// A Function is what was learnt of a changed one.
type Function struct {
	Cases int
	// Why says what kept it from being compared, if Cases is 0.
	Why     string
	Mutants result.MutantCount
	// IsRefutable means that the cases would have shown a fault in it, or that no fault in it could matter by itself.
	IsRefutable bool
	// Untried are mutants that the user's tests might catch, in To with the files Mutable.
	Untried []trace.Mutant
	Mutable edit.Tree
}

// MostFunctions is how many edited functions one comparison does justice to.
const MostFunctions = 200

// Compare searches for differences in the changed functions.
func Compare(ctx context.Context, request Request) (*Report, error) {
	report := &Report{Functions: map[*source.ChangedFunction]*Function{}, Old: map[Point]bool{}, New: map[Point]bool{}, Ran: map[string]bool{}}
	for _, fn := range request.Diff.Functions {
		report.Functions[fn] = &Function{Why: "no package that both versions have calls it"}
	}
	groups := request.groups()
	for _, g := range groups {
		err := g.compare(ctx, &request, report, max(request.Effort/time.Duration(len(groups)), request.Effort/3))
		if why := obstacle(err); why != "" && ctx.Err() == nil {
			for _, fn := range g.functions {
				report.Functions[fn].Why = why
			}
			if errors.As(err, new(*gotool.Error)) { // so there are no mutants to measure the tests by, either
				report.Doubts = append(report.Doubts, "the differential check could not run, as "+why+"; please report that as a fault of hotline's")
			}
		} else if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(report.Counterexamples, func(c result.Counterexample) bool { return !c.Kind.CanBeAllowed() }) {
			break
		}
	}
	slices.SortStableFunc(report.Counterexamples, func(a, b result.Counterexample) int {
		return cmp.Or(
			btoi(a.Allowed)-btoi(b.Allowed),
			btoi(a.Kind.CanBeAllowed())-btoi(b.Kind.CanBeAllowed()),
			btoi(a.Test == "")-btoi(b.Test == ""),
			a.Kind.Gravity()-b.Kind.Gravity(),
		)
	})
	return report, nil
}

// obstacle describes an error that keeps some code from being compared, but lets the other checks go on. For others it returns "".
func obstacle(err error) string {
	if complaint, ok := errors.AsType[*gotool.Error](err); ok {
		return "its harness does not build: " + gotool.FirstLine(complaint)
	}
	if cause, ok := errors.AsType[*workers.StartError](err); ok {
		return fmt.Sprint(cause)
	}
	return ""
}

func (g group) compare(ctx context.Context, request *Request, report *Report, effort time.Duration) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	scope, err := newScope(ctx, request, g)
	if err != nil {
		return err
	}
	for _, fn := range g.functions {
		*report.Functions[fn] = Function{Why: scope.whyNotCalled(fn), Untried: scope.mutantsOf(fn), Mutable: scope.new.Files}
	}
	if !scope.canCallChange() {
		return nil
	}
	if err := scope.makeTemp(); err != nil {
		return err
	}
	defer os.RemoveAll(scope.temp)
	pair, seeds, err := scope.prepare(ctx, fail)
	if err != nil {
		return err
	}
	newSearch(ctx, scope, pair, effort).run(seeds, report)
	return context.Cause(ctx)
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
