package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

// A packageTests is how one package's tests took a change.
type packageTests struct {
	pkg     *gotool.Package
	suite   *suite
	passed  int
	failure *result.Check
}

// tests fails if a test that passes reliably at the baseline no longer does.
func (c *Checker) tests(ctx context.Context, change *Change) (result.Check, error) {
	outcomes, err := each(ctx, withTests(change.affected), func(ctx context.Context, pkg *gotool.Package) (packageTests, error) {
		return c.testPackage(ctx, pkg, change.To)
	})
	if err != nil {
		return result.Check{}, err
	}
	tests, packages := 0, 0
	var notes, failing, flaky []string
	for _, o := range outcomes {
		if o.failure != nil {
			return *o.failure, nil
		}
		if o.suite.unusable != "" {
			notes = append(notes, fmt.Sprintf("the tests of %s %s without the change", o.pkg.ImportPath, o.suite.unusable))
		}
		if tests += o.passed; o.passed > 0 {
			packages++
		}
		failing, flaky = append(failing, o.suite.failing...), append(flaky, o.suite.flaky...)
	}
	if len(failing) > 0 {
		notes = append(notes, "failing without the change too: "+list(failing))
	}
	if len(flaky) > 0 {
		notes = append(notes, "flaky: "+list(flaky))
	}
	if tests == 0 {
		return skipped(strings.Join(slices.Insert(notes, 0, "there is no passing test to run"), "; ")), nil
	}
	summary := fmt.Sprintf("%s in %s passed", result.Count(tests, "test"), result.Count(packages, "package"))
	return passed(strings.Join(slices.Insert(notes, 0, summary), "; ")), nil
}

func (c *Checker) testPackage(ctx context.Context, pkg *gotool.Package, tree edit.Tree) (packageTests, error) {
	s, err := c.baseline(ctx, pkg)
	outcome := packageTests{pkg: pkg, suite: s}
	if err != nil || s.unusable != "" {
		return outcome, err
	}
	fail := func(detail, output string) (packageTests, error) {
		outcome.failure = new(failed(detail, output))
		return outcome, nil
	}
	for {
		run, err := c.runTests(ctx, pkg, gotool.Build{Tree: tree}, testRequest{skip: s.fatal, timeout: s.patience()})
		if isComplaint(err) {
			return fail(fmt.Sprintf("the tests of %s no longer build", pkg.ImportPath), err.Error())
		} else if err != nil {
			return outcome, err
		}
		name, regressed := s.regression(run)
		if !regressed {
			for name, status := range run.status {
				if status == testPassed && name == topLevel(name) {
					outcome.passed++
				}
			}
			return outcome, nil
		}
		flaky := false
		if name != "" && !run.TimedOut {
			if flaky, err = c.isFlaky(ctx, pkg, s, tree, name); err != nil {
				return outcome, err
			}
		}
		if !flaky {
			return fail(describeRegression(pkg, run, name), run.evidence(name))
		}
		if s.flaky = append(s.flaky, name); !run.completed {
			s.fatal = append(s.fatal, name)
		}
	}
}

func describeRegression(pkg *gotool.Package, run *testRun, name string) string {
	how := map[testStatus]string{testFailed: "fails", testSkipped: "is now skipped", testUnfinished: "crashes", "": "no longer runs"}[run.status[name]]
	switch {
	case run.TimedOut:
		how = "hangs"
	case name == "":
		how = "ends with " + run.Status
	}
	return fmt.Sprintf("%s in %s %s", cmp.Or(name, "the test binary"), pkg.ImportPath, how)
}

// isFlaky reruns a test that failed with the change, each time in a process of
// its own. It is flaky if it also fails without the change, or never fails again.
func (c *Checker) isFlaky(ctx context.Context, pkg *gotool.Package, s *suite, tree edit.Tree, name string) (bool, error) {
	const reruns, leastReruns, budget = 20, 3, 15 * time.Second
	request := testRequest{skip: s.fatal, timeout: s.patience()}
	passes := func(tree edit.Tree) (bool, error) {
		run, err := c.runTests(ctx, pkg, gotool.Build{Tree: tree}, request)
		if err != nil {
			return false, err
		}
		status, ran := run.status[name]
		return status == testPassed || !ran && run.status[topLevel(name)] == testPassed, nil
	}
	// In a slow suite the test runs alone, unless it depends on the others.
	if s.duration > budget/reruns {
		request.only = workload.ExactPattern(topLevel(name))
		if before, err := passes(c.Baseline); err != nil {
			return false, err
		} else if after, err := passes(tree); err != nil {
			return false, err
		} else if !before || after {
			request.only = ""
		}
	}
	failedAgain := false
	for i, start := 0, time.Now(); i < reruns && (i < leastReruns || time.Since(start) < budget); i++ {
		if before, err := passes(c.Baseline); err != nil || !before {
			return true, err
		}
		if !failedAgain {
			after, err := passes(tree)
			if err != nil {
				return false, err
			}
			failedAgain = !after
		}
	}
	return !failedAgain, nil
}
