package bench

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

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
