package check

// This file runs the tests that may reach a change before the others, so that a slow suite refuses a wrong change early.

import (
	"context"
	"go/ast"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// slowSuite is how long tests must take to be worth avoiding.
const slowSuite = 2 * time.Second

// nearestTests returns the tests of a package that lead to one of the functions, by names alone. The fewest steps come first.
func nearestTests(files []*source.File, functions []string) (tests []string) {
	users := make(map[string][]string)
	isTest := make(map[string]bool)
	for _, file := range files {
		for _, decl := range file.Syntax.Decls {
			names := source.DeclaredNames(decl)
			if fn, ok := decl.(*ast.FuncDecl); ok {
				names = []string{fn.Name.Name}
				isTest[fn.Name.Name] = isTest[fn.Name.Name] || gotool.IsTest(file.Path) && fn.Recv == nil && strings.HasPrefix(fn.Name.Name, "Test") && fn.Name.Name != "TestMain"
			}
			for n := range ast.Preorder(decl) {
				if id, ok := n.(*ast.Ident); ok {
					users[id.Name] = append(users[id.Name], names...)
				}
			}
		}
	}
	seen := make(map[string]bool)
	for queue := slices.Clone(functions); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			if seen[name], queue = true, append(queue, users[name]...); isTest[name] {
				tests = append(tests, name)
			}
		}
	}
	return tests
}

// failNearest returns a failed check if a test near the change fails with it every time, and never without.
// Otherwise it has shown nothing, and the whole suites must run.
func (c *Checker) failNearest(ctx context.Context, change *Built) (*result.Check, error) {
	const mostTests = 10
	p, err := c.probesOf(ctx, change)
	if err != nil || c.Tests != "" {
		return nil, err
	}
	var functions []string
	for _, fn := range p.edited() {
		if decl, ok := fn.Decl.Node().(*ast.FuncDecl); ok {
			functions = append(functions, decl.Name.Name)
		}
	}
	for _, pkg := range change.changed {
		patience := slowSuite
		if s := c.storedSuite(pkg); s != nil && s.duration < slowSuite {
			continue
		} else if s != nil {
			patience = min(patience, s.duration/5)
		}
		tests := nearestTests(source.ParseAll(change.Tested, slices.Concat(pkg.Sources(), pkg.TestSources())), functions)
		if len(tests) == 0 {
			continue
		}
		request := testRequest{only: "^(" + strings.Join(tests[:min(len(tests), mostTests)], "|") + ")$", timeout: patience}
		run, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: change.Tested}, request)
		if err != nil && !isComplaint(err) {
			return nil, err
		} else if err != nil {
			continue
		}
		i := slices.IndexFunc(run.faulty(), func(name string) bool { return run.status[name] == gotool.TestFail })
		if i < 0 {
			continue
		}
		name := run.faulty()[i]
		if isBlamed, err := c.failsOnlyWith(ctx, change, pkg, name); err != nil && !isComplaint(err) {
			return nil, err
		} else if isBlamed {
			run.TimedOut = false // a later test may have been cut short
			return new(failed(describeRegression(pkg, run, name), c.Project.Original(run.evidence(name)))), nil
		}
	}
	return nil, nil
}

// failsOnlyWith reports whether a test, run alone, fails each time with the change and never without. It is as
// strict as rerun if the test is quick, but gives up at the first doubt, which the whole suite then settles.
func (c *Checker) failsOnlyWith(ctx context.Context, change *Built, pkg *gotool.Package, name string) (bool, error) {
	request := testRequest{only: workload.ExactPattern(topLevel(name)), timeout: slowSuite}
	for n, start := 0, time.Now(); n < leastReruns || n < flakyReruns && time.Since(start) < slowSuite; n++ {
		before, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: c.Baseline}, request)
		if err != nil {
			return false, err
		}
		after, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: change.Tested}, request)
		if err != nil || before.status[name] != gotool.TestPass || after.status[name] != gotool.TestFail || before.inCopy != after.inCopy {
			return false, err
		}
	}
	return true, nil
}

// isRefusedAlready reports whether an earlier check has shown a difference, and the tests are not known to be quick.
// Running them again would then add little but time.
func (c *Checker) isRefusedAlready(change *Built, earlier Earlier) bool {
	return earlier.showDifference() && slices.ContainsFunc(change.testable(), func(pkg *gotool.Package) bool {
		s := latest[testsEvidence](earlier).suites[pkg.ImportPath]
		return s == nil || s.duration >= slowSuite
	})
}

const refusedAlready = "not run, as the change is known to differ and the tests may be slow"
