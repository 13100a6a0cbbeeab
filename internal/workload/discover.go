package workload

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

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

// Families returns the selected benchmark functions of packages in tree, and
// how many others there are.
func Families(tree edit.Snapshot, packages []*gotool.Package, sel Selection) (selected []Family, others int, err error) {
	for _, pkg := range packages {
		for _, path := range pkg.TestSources() {
			content, err := tree.Read(path)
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

// Build builds the binaries that Discover and Profile run.
func (r *Runner) Build(ctx context.Context, tree edit.Snapshot, families []Family) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, len(families))
	for i, f := range families {
		if i > 0 && families[i-1].Package == f.Package {
			continue
		}
		group.Go(func() error {
			_, errs[i] = r.Project.Binary(ctx, r.profilingBuild(tree, f.Package))
			return nil
		})
	}
	_ = group.Wait() // the first error in the user's order is the one to show
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// A Discovery is what running each benchmark once has shown.
type Discovery struct {
	Benchmarks []*Benchmark
	LeftOut    []result.LeftOut
	Spent      time.Duration
	Failures   []*Failure // of the kind Failed; these are also left out
	// Skipped are the benchmarks and sub-benchmarks that skipped themselves, and
	// Unfinished the functions that the budget had no room for, in whole or in part.
	Skipped, Unfinished []result.BenchmarkName
	Units               Units
}

// OutOfTime is the reason for leaving out what the budget has no room for.
const OutOfTime = "no time left (raise --time, or narrow --bench)"

// Discover learns the names of sub-benchmarks, which only a run can tell. It
// starts nothing once the budget is spent. A benchmark that crashes or hangs
// is an error, a *Failure.
func (r *Runner) Discover(ctx context.Context, tree edit.Snapshot, families []Family, sel Selection, budget time.Duration) (Discovery, error) {
	var d Discovery
	deadline := time.Now().Add(budget)
	for i, family := range families {
		left := time.Until(deadline)
		if left <= 0 && len(d.Benchmarks) > 0 {
			d.leaveOut(family.Package, family.Name, OutOfTime)
			d.Unfinished = append(d.Unfinished, family.name(family.Name))
			continue
		}
		// One family may take more than its share, but not starve the others.
		share := min(left, 4*left/time.Duration(len(families)-i))
		if err := r.discover(ctx, tree, family, sel, share, &d); err != nil {
			return Discovery{}, err
		}
	}
	for _, b := range d.Benchmarks {
		b.Units = d.Units
	}
	d.Spent = budget - time.Until(deadline)
	return d, nil
}

func (d *Discovery) leaveOut(pkg *gotool.Package, name, reason string) {
	d.LeftOut = append(d.LeftOut, result.LeftOut{Package: pkg.ImportPath, Name: name, Reason: reason})
}

var errShareSpent = errors.New("the family's share of the budget is spent")

func (r *Runner) discover(ctx context.Context, tree edit.Snapshot, family Family, sel Selection, share time.Duration, d *Discovery) error {
	cpus := sel.CPUs
	if len(cpus) == 0 {
		cpus = []int{runtime.GOMAXPROCS(0)}
	}
	runCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	cmd, err := r.command(ctx, r.profilingBuild(tree, family.Package), family.Package, sel.Bench.narrow(family.Name), cpus[0], 1)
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
			b := &Benchmark{Package: family.Package, Name: name, Procs: procs, Label: name, first: reading}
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
		d.leaveOut(family.Package, fmt.Sprintf("%s and what follows it", running), OutOfTime)
		d.Unfinished = append(d.Unfinished, family.name(family.Name))
		return nil
	case err != nil:
		return err
	case outcome.OK() && (found > 0 || !strings.Contains(outcome.Output, "--- SKIP")):
		return nil
	}
	failure := r.failure(family.Package, running, outcome, cmd.Timeout)
	switch failure.Kind {
	case Crashed, Hung:
		return failure
	case Failed:
		failure.Benchmark = family.Name
		d.Failures = append(d.Failures, failure)
	}
	d.leaveOut(family.Package, failure.Benchmark, "it "+failure.Detail)
	return nil
}

// Spread orders benchmarks so that any first few of them come from as many
// packages and functions as can be.
func Spread(benchmarks []*Benchmark) []*Benchmark {
	byFunction := roundRobin(benchmarks, func(b *Benchmark) string {
		function, _, _ := strings.Cut(b.Name, "/")
		return b.Package.ImportPath + "." + function
	})
	return roundRobin(byFunction, func(b *Benchmark) string { return b.Package.ImportPath })
}

func roundRobin(benchmarks []*Benchmark, group func(*Benchmark) string) []*Benchmark {
	var rounds [][]*Benchmark
	seen := make(map[string]int)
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
