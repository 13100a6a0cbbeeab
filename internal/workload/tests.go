package workload

import (
	"context"
	"fmt"
	"go/ast"
	"go/doc"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// TestsBenchmark is the benchmark that the runner adds to a package to run its
// tests. One operation runs them all, so each weighs as much as it costs.
const TestsBenchmark = "BenchmarkTestsAsWorkload"

const (
	harnessFile = "hotline_workload_test.go"
	harnessText = `package %s_test

import (
	hotlineFlag "flag"
	hotlineOS "os"
	hotlineRegexp "regexp"
	"testing"
%s)

func ` + TestsBenchmark + `(b *testing.B) {
	tests := []testing.InternalTest{
%s	}
	for name, value := range map[string]string{"test.run": %q, "test.count": "1", "test.v": "false"} {
		defer hotlineFlag.Set(name, hotlineFlag.Lookup(name).Value.String())
		hotlineFlag.Set(name, value)
	}
	discard, _ := hotlineOS.OpenFile(hotlineOS.DevNull, hotlineOS.O_WRONLY, 0)
	defer discard.Close()
	defer func(stdout *hotlineOS.File) { hotlineOS.Stdout = stdout }(hotlineOS.Stdout)
	hotlineOS.Stdout = discard
	failed := make(chan string, len(tests)+1)
	for i := range tests {
		run := tests[i].F
		tests[i].F = func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					failed <- t.Name()
				}
			})
			run(t)
		}
	}
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		if !testing.RunTests(hotlineRegexp.MatchString, tests) {
			failed <- "a test"
			b.Fatal(<-failed, "fails when it is run many times")
		}
	}
}
`
)

// A test is a test function, or an example that go test runs.
type test struct {
	name     string
	external bool
	takes    time.Duration
}

// testsOf returns the tests of a package that a pattern selects.
func testsOf(pkg *gotool.Package, run Pattern) []test {
	var tests []test
	for _, path := range pkg.TestSources() {
		content, _ := edit.ReadDisk(path)
		file, err := source.Parse(path, content)
		if err != nil {
			continue // the build reports it
		}
		var names []string
		for _, decl := range file.Syntax.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && isTestFunction(fn, "Test") && fn.Name.Name != "TestMain" {
				names = append(names, fn.Name.Name)
			}
		}
		for _, example := range doc.Examples(file.Syntax) {
			if example.Output != "" || example.EmptyOutput {
				names = append(names, "Example"+example.Name)
			}
		}
		for _, name := range names {
			if run.narrow(name) != "" {
				tests = append(tests, test{name: name, external: file.Syntax.Name.Name != pkg.Name})
			}
		}
	}
	return tests
}

// HasTests reports whether a pattern selects any test or example of the packages.
func HasTests(packages []*gotool.Package, run Pattern) bool {
	return slices.ContainsFunc(packages, func(pkg *gotool.Package) bool { return len(testsOf(pkg, run)) > 0 })
}

// DiscoverTests adds to d a benchmark for each package, of its selected tests
// that can be repeated. Together, they take about as long as once at most.
func (r *Runner) DiscoverTests(ctx context.Context, packages []*gotool.Package, sel Selection, once time.Duration, d *Discovery) error {
	packages = slices.DeleteFunc(slices.Clone(packages), func(pkg *gotool.Package) bool { return len(testsOf(pkg, sel.Run)) == 0 })
	for _, pkg := range packages {
		if !r.Project.CanOverlay(pkg) {
			d.leaveOut(pkg, "the tests", "the package is in the module cache, where no benchmark can be added")
			continue
		}
		tests, err := r.repeatable(ctx, pkg, testsOf(pkg, sel.Run), sel.Run, d)
		if err != nil {
			return err
		}
		if tests, err = r.withoutSleepers(ctx, pkg, tests, sel.Run, d); err != nil {
			return err
		}
		if tests = quickest(pkg, tests, once/time.Duration(len(packages)), d); len(tests) == 0 {
			continue
		}
		r.harness = r.harness.With(edit.Tree{filepath.Join(pkg.Dir, harnessFile): harness(pkg, tests, sel.Run)})
		all, _ := ParsePattern(".")
		if err := r.discover(ctx, r.Project.Disk, Family{pkg, TestsBenchmark}, Selection{Bench: all, CPUs: sel.CPUs}, r.Patience, d); err != nil {
			return err
		}
		for _, b := range d.Benchmarks {
			if b.Name == TestsBenchmark && b.Package == pkg && len(packages) > 1 {
				b.Label += "/" + r.Project.Relative(pkg.Dir)
			}
		}
	}
	return nil
}

func harness(pkg *gotool.Package, tests []test, run Pattern) []byte {
	var imports, entries strings.Builder
	for _, t := range tests {
		function := t.name
		if !t.external {
			function = "hotlineTested." + function
		}
		if strings.HasPrefix(t.name, "Example") {
			function = "func(*testing.T) { " + function + "() }"
		}
		fmt.Fprintf(&entries, "\t\t{Name: %q, F: %s},\n", t.name, function)
	}
	if slices.ContainsFunc(tests, func(t test) bool { return !t.external }) {
		fmt.Fprintf(&imports, "\thotlineTested %q\n", pkg.ImportPath)
	}
	subtests := ""
	if strings.Contains(run.Text, "/") {
		subtests = run.Text
	}
	return fmt.Appendf(nil, harnessText, pkg.Name, &imports, &entries, subtests)
}
