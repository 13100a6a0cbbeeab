package bench

import (
	"go/ast"
	"go/parser"
	"go/token"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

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

func (sel Selection) cpus() []int {
	if len(sel.CPUs) == 0 {
		return []int{runtime.GOMAXPROCS(0)}
	}
	return sel.CPUs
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
