package check

import (
	"cmp"
	"context"
	"errors"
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
	packages := slices.DeleteFunc(change.testable(), func(pkg *gotool.Package) bool { return slices.Contains(change.Incompatible, pkg.ImportPath) })
	check, err := c.testAll(ctx, packages, change.Tested, true)
	if len(change.Incompatible) > 0 && check.Status != result.Failed {
		check = skipped(fmt.Sprintf("the baseline's tests of %s no longer compile; of the rest, %s", list(change.Incompatible), check.Detail))
	} else if change.EditsTests() {
		check.Detail = "with the baseline's tests: " + check.Detail
	}
	return check, err
}

// newTests runs the tests as the change leaves them.
func (c *Checker) newTests(ctx context.Context, change *Change) (result.Check, error) {
	return c.testAll(ctx, change.newTests, change.To, false)
}

func (c *Checker) testAll(ctx context.Context, all []*gotool.Package, tree edit.Tree, sameTests bool) (result.Check, error) {
	outcomes, err := each(ctx, all, func(ctx context.Context, pkg *gotool.Package) (packageTests, error) {
		return c.testPackage(ctx, pkg, tree, sameTests)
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
		if o.suite.unusable != "" && o.suite.unusable != doNotExist {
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

func (c *Checker) testPackage(ctx context.Context, pkg *gotool.Package, tree edit.Tree, sameTests bool) (packageTests, error) {
	s, err := c.baseline(ctx, pkg)
	outcome := packageTests{pkg: pkg, suite: s}
	if err != nil || s.unusable != "" && (sameTests || s.builds()) {
		return outcome, err
	}
	fail := func(detail, output string) (packageTests, error) {
		outcome.failure = new(failed(detail, output))
		return outcome, nil
	}
	for {
		request := testRequest{skip: s.fatal}
		if sameTests {
			request.timeout = s.patience()
		}
		run, err := c.runTests(ctx, pkg, gotool.Build{Tree: tree}, request)
		if errors.Is(err, gotool.ErrNoTests) {
			return outcome, nil
		} else if isComplaint(err) {
			return fail(fmt.Sprintf("the tests of %s no longer build", pkg.ImportPath), err.Error())
		} else if err != nil {
			return outcome, err
		}
		name, regressed := s.regression(run, sameTests)
		if !regressed {
			for name, status := range run.status {
				if status == testPassed && name == topLevel(name) {
					outcome.passed++
				}
			}
			return outcome, nil
		}
		flaky := false
		if s.passing[topLevel(name)] && !run.TimedOut {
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
