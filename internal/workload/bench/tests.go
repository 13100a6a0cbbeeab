package bench

import (
	"context"
	"fmt"
	"go/ast"
	"go/doc"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// harnessFile declares TestsBenchmark.
const harnessFile = "hotline_workload_test.go"

// A test is a test function, or an example that go test runs.
type test struct {
	name     string
	external bool
	takes    time.Duration
}

// testsOf returns the tests of a package that a pattern selects.
func testsOf(version edit.Snapshot, pkg *gotool.Package, run Pattern) []test {
	var tests []test
	for _, path := range pkg.TestSources() {
		content, _ := version.Read(path)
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

// withTests returns the targets in which a pattern selects a test or an example.
func (s *Suite) withTests(ctx context.Context, version edit.Snapshot, run Pattern) ([]*gotool.Package, error) {
	if run.Text == "" {
		return nil, nil
	}
	targets, err := s.Project.TargetsIn(ctx, version)
	return slices.DeleteFunc(slices.Clone(targets), func(pkg *gotool.Package) bool { return len(testsOf(version, pkg, run)) == 0 }), err
}

// discoverTests adds to d a benchmark for each package, of its selected tests
// that can be repeated. Together, they take about as long as once at most.
func (s *Suite) discoverTests(ctx context.Context, version edit.Snapshot, packages []*gotool.Package, sel Selection, once time.Duration, d *workload.Discovery) error {
	for _, pkg := range packages {
		if !s.Project.CanOverlay(pkg) {
			d.LeaveOut(pkg, "the tests", "the package is in the module cache, where no benchmark can be added")
			continue
		}
		tests, err := s.repeatable(ctx, version, pkg, testsOf(version, pkg, sel.Run), sel.Run, d)
		if err != nil {
			return err
		}
		if tests, err = s.withoutSleepers(ctx, version, pkg, tests, sel.Run, d); err != nil {
			return err
		}
		if tests = quickest(pkg, tests, once/time.Duration(len(packages)), d); len(tests) == 0 {
			continue
		}
		s.harness = s.harness.With(harness(pkg, tests, sel.Run))
		all, _ := ParsePattern(".")
		if _, err := s.discover(ctx, version, Family{pkg, workload.TestsBenchmark}, Selection{Bench: all, CPUs: sel.CPUs}, workload.Search{Budget: s.Patience}, d); err != nil {
			return err
		}
		for _, b := range d.Benchmarks {
			if b.Name == workload.TestsBenchmark && b.Package == pkg && len(packages) > 1 {
				b.Label += "/" + s.Project.Relative(pkg.Dir)
			}
		}
	}
	return nil
}

// harness returns the files that add TestsBenchmark to a package.
func harness(pkg *gotool.Package, tests []test, run Pattern) edit.Tree {
	text := fmt.Appendf(nil, "package %s_test\nimport \"testing\"\n", pkg.Name)
	if slices.ContainsFunc(tests, func(t test) bool { return !t.external }) {
		text = fmt.Appendf(text, "import hotlineTested %q\n", pkg.ImportPath)
	}
	subtests := ""
	if strings.Contains(run.Text, "/") {
		subtests = run.Text
	}
	text = fmt.Appendf(text, "func %s(b *testing.B) { HotlineRunTests(b, %q, []testing.InternalTest{\n", workload.TestsBenchmark, subtests)
	for _, t := range tests {
		function := t.name
		if !t.external {
			function = "hotlineTested." + function
		}
		if strings.HasPrefix(t.name, "Example") {
			function = "func(*testing.T) { " + function + "() }"
		}
		text = fmt.Appendf(text, "{Name: %q, F: %s},\n", t.name, function)
	}
	var in instrument.Instrumenter
	in.AddTestFile(pkg, "harness")
	return in.Files().With(edit.Tree{filepath.Join(pkg.Dir, harnessFile): append(text, "})}\n"...)})
}
