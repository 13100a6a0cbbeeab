package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Discover implements workload.Workload. It adds the tests that the user chose or, if there are no benchmarks, all.
func (s *Suite) Discover(ctx context.Context, version edit.Snapshot, budget time.Duration) (workload.Discovery, error) {
	found, err := s.discoverBenchmarks(ctx, version, budget)
	selection, lacking := s.Selection, errors.Is(err, workload.ErrNoBenchmarks)
	if lacking && s.TestsAsFallback {
		selection.Run, _ = ParsePattern(".")
	}
	packages := s.withTests(selection.Run)
	switch targets := s.Project.Typed; {
	case err != nil && !lacking:
		return found, err
	case len(packages) == 0 && selection.Bench.Text == "":
		return found, fmt.Errorf("no test or example in %s matches --run %s\nlist them with: go test -list '^(Test|Example)' %[1]s", targets, selection.Run.Text)
	case len(packages) == 0:
		return found, err
	}
	s.Progress.Step("trying the tests as a workload")
	const runsInTheBudget = 4
	start, benchmarks := time.Now(), len(found.Benchmarks)
	if err := s.discoverTests(ctx, packages, selection, budget/runsInTheBudget, &found); err != nil {
		return found, err
	}
	if found.Spent += min(time.Since(start), budget); len(found.Benchmarks) == 0 {
		last := found.LeftOut[len(found.LeftOut)-1]
		return found, fmt.Errorf("there is no benchmark to run, and no test can serve as one: %s: %s\nwrite a func BenchmarkX(b *testing.B) that runs the slow code", last.Name, last.Reason)
	}
	if len(found.Benchmarks) > benchmarks {
		why := "The"
		if s.Selection.Run.Text == "" {
			why = "As there are no benchmarks, the"
		}
		found.Notes = append(found.Notes, why+" workload is tests and examples, which may not resemble production: they favour small inputs and rare cases.")
	}
	return found, nil
}

// discoverBenchmarks is Discover without the tests.
func (s *Suite) discoverBenchmarks(ctx context.Context, version edit.Snapshot, budget time.Duration) (workload.Discovery, error) {
	targets, err := s.Project.TargetsIn(ctx, version)
	if err != nil {
		return workload.Discovery{}, err
	}
	families, others, err := Families(version, targets, s.Selection)
	if err == nil && len(families) == 0 && len(targets) > 0 {
		_, err = s.Project.Compile(ctx, version, gotool.ImportPaths(targets)...)
	}
	if len(families) > 0 {
		s.Progress.Step("building, and running each benchmark once")
	}
	if err != nil {
		return workload.Discovery{}, err
	}
	found, err := s.RunOnce(ctx, version, families, budget)
	targetsTyped := s.Project.Typed
	switch {
	case err != nil:
		return found, err
	case len(found.Benchmarks) > 0:
		for _, failure := range found.Failures {
			found.Notes = append(found.Notes, failure.Error())
		}
		return found, nil
	case len(found.Failures) > 0:
		return found, found.Failures[0]
	case len(found.LeftOut) > 0:
		return found, fmt.Errorf("%w ran: %s: %s\nchoose others with --bench", workload.ErrNoBenchmarks, found.LeftOut[0].Name, found.LeftOut[0].Reason)
	case len(families)+others > 0:
		return found, fmt.Errorf("%w in %s matches --bench %s\nlist them with: go test -list Benchmark %[2]s", workload.ErrNoBenchmarks, targetsTyped, s.Selection.Bench.Text)
	}
	if len(targets) == 1 && targets[0].Name == "main" {
		return found, fmt.Errorf("there are %ws in %s\nto run it as a program, add -- and its arguments; as a service, --url; or write a func BenchmarkX(b *testing.B)", workload.ErrNoBenchmarks, targetsTyped)
	}
	return found, fmt.Errorf("there are %ws in %s\nwrite a func BenchmarkX(b *testing.B) that runs the slow code", workload.ErrNoBenchmarks, targetsTyped)
}

// A Selection is the user's choice of benchmarks.
type Selection struct {
	Bench, Skip Pattern
	Run         Pattern // the tests and examples to use as benchmarks
	CPUs        []int   // the values of GOMAXPROCS; by default, this machine's
}

// A Family is a top-level benchmark function.
type Family struct {
	Package *gotool.Package
	Name    string
}

func (f Family) name(benchmark string) result.BenchmarkName {
	return result.BenchmarkName{Package: f.Package.ImportPath, Benchmark: benchmark}
}

// Families returns the selected benchmark functions of packages in a version, and
// how many others there are.
func Families(version edit.Snapshot, packages []*gotool.Package, sel Selection) (selected []Family, others int, err error) {
	for _, pkg := range packages {
		for _, path := range pkg.TestSources() {
			content, err := version.Read(path)
			if err != nil {
				return nil, 0, err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, content, parser.SkipObjectResolution)
			if err != nil {
				return nil, 0, &gotool.Error{Output: err.Error()}
			}
			for _, decl := range file.Decls {
				fn, ok := decl.(*ast.FuncDecl)
				switch {
				case !ok || !IsBenchmark(fn):
				case sel.Bench.narrow(fn.Name.Name) == "" || sel.Skip.coversWhole(fn.Name.Name):
					others++
				default:
					selected = append(selected, Family{pkg, fn.Name.Name})
				}
			}
		}
	}
	return selected, others, nil
}

// IsBenchmark reports whether go test takes fn for a benchmark.
func IsBenchmark(fn *ast.FuncDecl) bool { return isTestFunction(fn, "Benchmark") }

func isTestFunction(fn *ast.FuncDecl, prefix string) bool {
	rest, ok := strings.CutPrefix(fn.Name.Name, prefix)
	next, _ := utf8.DecodeRuneInString(rest)
	return ok && fn.Recv == nil && !unicode.IsLower(next)
}

// build builds the binaries that RunOnce and Profile run.
func (s *Suite) build(ctx context.Context, version edit.Snapshot, families []Family) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, len(families))
	for i, f := range families {
		if i > 0 && families[i-1].Package == f.Package {
			continue
		}
		group.Go(func() error {
			_, errs[i] = s.Project.Binary(ctx, s.profilingBuild(version, f.Package))
			return nil
		})
	}
	_ = group.Wait() // the first error in the user's order is the one to show
	return cmp.Or(errs...)
}

// RunOnce learns the names of sub-benchmarks, which only a run can tell. It
// starts nothing once the budget is spent. A benchmark that crashes or hangs
// is an error, a *Failure.
func (s *Suite) RunOnce(ctx context.Context, version edit.Snapshot, families []Family, budget time.Duration) (workload.Discovery, error) {
	var d workload.Discovery
	if err := s.build(ctx, version, families); err != nil {
		return d, err
	}
	deadline := time.Now().Add(budget)
	for i, family := range families {
		left := time.Until(deadline)
		if left <= 0 && len(d.Benchmarks) > 0 {
			d.LeaveOut(family.Package, family.Name, workload.OutOfTime)
			d.Unfinished = append(d.Unfinished, family.name(family.Name))
			continue
		}
		// One family may take more than its share, but not starve the others.
		share := min(left, 4*left/time.Duration(len(families)-i))
		if err := s.discover(ctx, version, family, s.Selection, share, &d); err != nil {
			return workload.Discovery{}, err
		}
	}
	for _, b := range d.Benchmarks {
		b.Units = d.Units
	}
	d.Spent = budget - time.Until(deadline)
	return d, nil
}

var errShareSpent = errors.New("the family's share of the budget is spent")

func (s *Suite) discover(ctx context.Context, version edit.Snapshot, family Family, sel Selection, share time.Duration, d *workload.Discovery) error {
	cpus := sel.CPUs
	if len(cpus) == 0 {
		cpus = []int{runtime.GOMAXPROCS(0)}
	}
	runCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	cmd, err := s.command(ctx, s.profilingBuild(version, family.Package), family.Package, sel.Bench.narrow(family.Name), cpus[0], 1)
	if err != nil {
		return err
	}
	start, found, running := time.Now(), 0, family.Name
	previous := start
	cmd.Args = append(cmd.Args, "-test.skip="+sel.Skip.Text)
	cmd.Watch = func(line string) bool {
		name, reading, ok := parseResult(line, cpus[0])
		if !ok {
			d.Units.Read(line)
			if _, skipped, ok := strings.Cut(line, "--- SKIP: "); ok {
				d.Skipped = append(d.Skipped, family.name(skipped))
			}
			if strings.HasPrefix(line, family.Name+"/") && !strings.ContainsAny(line, " \t") {
				running = line
				if found > 0 && time.Since(start) > share {
					stop(errShareSpent)
				}
			}
			return false
		}
		reading.Wall, previous = time.Since(previous), time.Now()
		for _, procs := range cpus {
			b := &workload.Benchmark{Package: family.Package, Kind: result.KindBenchmark, Name: name, Procs: procs, Label: name, First: reading}
			if len(cpus) > 1 {
				b.Label += "-" + strconv.Itoa(procs)
			}
			d.Benchmarks = append(d.Benchmarks, b)
		}
		found++
		return true
	}
	outcome, err := proc.Run(runCtx, cmd)
	switch {
	case errors.Is(err, errShareSpent):
		d.LeaveOut(family.Package, fmt.Sprintf("%s and what follows it", running), workload.OutOfTime)
		d.Unfinished = append(d.Unfinished, family.name(family.Name))
		return nil
	case err != nil:
		return err
	case outcome.OK() && (found > 0 || !strings.Contains(outcome.Output, "--- SKIP")):
		return nil
	}
	failure := s.failure(family.Package, running, outcome, cmd.Timeout)
	switch failure.Kind {
	case workload.Crashed, workload.Hung:
		return failure
	case workload.Failed:
		failure.Benchmark = family.Name
		d.Failures = append(d.Failures, failure)
	}
	d.LeaveOut(family.Package, failure.Benchmark, "it "+failure.Detail)
	return nil
}
