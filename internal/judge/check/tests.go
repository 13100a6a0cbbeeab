package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A packageTests is how one package's tests took a change.
type packageTests struct {
	pkg     *gotool.Package
	suite   *suite
	passed  []string
	failure *result.Check
	gaps    []string
}

// testsEvidence is that of the tests check, and of new-tests.
type testsEvidence struct {
	result.Check
	suites  map[string]*suite   // by import path, with the tests that have proved flaky
	adapted map[string][]string // the dropped tests whose new form passes
}

// tests fails if a test that passes reliably at the baseline no longer does, or one that failed has a new complaint.
func (c *Checker) tests(ctx context.Context, change *Built, earlier Earlier) (testsEvidence, error) {
	if failure, err := c.failNearest(ctx, change); err != nil {
		return testsEvidence{}, err
	} else if failure != nil {
		return testsEvidence{Check: *failure}, nil
	}
	outcomes, err := c.testAll(ctx, change, earlier, change.testable(), true)
	if err != nil {
		return testsEvidence{}, err
	}
	check := testsEvidence{Check: summarize(outcomes), suites: suitesOf(earlier, outcomes)}
	if change.EditsTests() {
		check.Detail = "with the baseline's tests: " + check.Detail
	}
	var dropped []string
	for _, o := range outcomes {
		for _, d := range change.dropped[o.pkg.ImportPath] {
			if o.suite.passing[d.name] {
				dropped = append(dropped, d.name)
			}
		}
	}
	if len(dropped) > 0 && check.Status != result.Failed {
		check.Detail += "; not run, as they no longer compile: " + list(dropped)
	}
	return check, nil
}

// newTests runs the tests as the change leaves them. They must stand in for the old ones that no longer compile.
func (c *Checker) newTests(ctx context.Context, change *Built, earlier Earlier) (testsEvidence, error) {
	outcomes, err := c.testAll(ctx, change, earlier, change.newTests, false)
	if err != nil {
		return testsEvidence{}, err
	}
	check := testsEvidence{Check: summarize(outcomes), suites: suitesOf(earlier, outcomes)}
	check.adapted = make(map[string][]string)
	var lost []string
	for _, o := range outcomes {
		for _, d := range change.dropped[o.pkg.ImportPath] {
			switch {
			case !o.suite.passing[d.name]:
			case d.adapted && slices.Contains(o.passed, d.name):
				check.adapted[o.pkg.ImportPath] = append(check.adapted[o.pkg.ImportPath], d.name)
			case !d.obsolete:
				lost = append(lost, d.name)
			}
		}
	}
	if len(lost) > 0 {
		check.NotChecked = append(check.NotChecked, fmt.Sprintf(
			"the baseline's %s cannot be compiled with the change, which drops or alters what was expected there; adapt the calls, and keep the expected values", list(lost)))
	}
	return check, nil
}

// testAll runs the baseline's tests on the change or, without sameTests, the change's own.
func (c *Checker) testAll(ctx context.Context, change *Built, earlier Earlier, all []*gotool.Package, sameTests bool) ([]packageTests, error) {
	return each(ctx, all, func(ctx context.Context, pkg *gotool.Package) (packageTests, error) {
		s, err := c.suiteOf(ctx, earlier, pkg)
		if err != nil {
			return packageTests{}, err
		}
		return c.testPackage(ctx, change, pkg, s, sameTests)
	})
}

func suitesOf(earlier Earlier, outcomes []packageTests) map[string]*suite {
	suites := make(map[string]*suite)
	maps.Copy(suites, latest[testsEvidence](earlier).suites)
	for _, o := range outcomes {
		suites[o.pkg.ImportPath] = o.suite
	}
	return suites
}

func summarize(outcomes []packageTests) result.Check {
	tests, packages := 0, 0
	var notes, failing, flaky, gaps []string
	for _, o := range outcomes {
		if o.failure != nil {
			return *o.failure
		}
		if o.suite.unusable != "" && o.suite.unusable != doNotExist {
			notes = append(notes, fmt.Sprintf("the tests of %s %s without the change", o.pkg.ImportPath, o.suite.unusable))
		}
		if tests += len(o.passed); len(o.passed) > 0 {
			packages++
		}
		failing, flaky, gaps = append(failing, o.suite.failing...), append(flaky, o.suite.flaky...), append(gaps, o.gaps...)
	}
	if len(failing) > 0 {
		notes = append(notes, "failing without the change too: "+list(failing))
	}
	if len(flaky) > 0 {
		notes = append(notes, "flaky: "+list(flaky))
	}
	check := passed(fmt.Sprintf("%s in %s passed", result.Count(tests, "test"), result.Count(packages, "package")))
	if tests == 0 {
		check = skipped("there is no passing test to run")
	}
	check.Detail, check.NotChecked = strings.Join(slices.Insert(notes, 0, check.Detail), "; "), gaps
	return check
}

func (c *Checker) testPackage(ctx context.Context, change *Built, pkg *gotool.Package, s *suite, sameTests bool) (_ packageTests, err error) {
	outcome := packageTests{pkg: pkg, suite: s}
	if s.unusable == doNotFinish || s.unusable == keepCrashing {
		outcome.gaps = []string{fmt.Sprintf("the tests of %s %s, even without the change; choose among them with --tests or --short, or raise --test-timeout", pkg.ImportPath, s.unusable)}
	}
	if len(s.spoilt) > 0 && sameTests {
		outcome.gaps = append(outcome.gaps, copyGap(pkg, s.spoilt))
	}
	if slices.Contains(change.brokenRecordings, pkg) {
		if !sameTests {
			return outcome, nil
		}
		outcome.gaps = append(outcome.gaps, fmt.Sprintf("the tests of %s no longer build, as a recorded benchmark names what the change removes; have the change delete that benchmark, and record again afterwards", pkg.ImportPath))
	}
	if s.unusable != "" && (sameTests || s.builds()) {
		return outcome, nil
	}
	fail := func(detail, output string) (packageTests, error) {
		outcome.failure = new(failed(detail, c.Project.Original(output)))
		return outcome, nil
	}
	tree, timeout := change.To, time.Duration(0)
	if sameTests {
		tree, timeout = change.Tested, s.patience()
	}
	isDropped := func(name string) bool { return change.Drops(pkg.ImportPath, name) }
	var run *testRun
	for {
		run, err = c.runTests(ctx, pkg, gotool.Build{Snapshot: tree}, testRequest{skip: s.fatal, timeout: timeout})
		if errors.Is(err, gotool.ErrNoTests) {
			return outcome, nil
		} else if isComplaint(err) {
			return fail(fmt.Sprintf("the tests of %s no longer build", pkg.ImportPath), err.Error())
		} else if err != nil {
			return outcome, err
		}
		name, regressed := s.regression(run, sameTests, isDropped)
		if s.isStored && (regressed || !run.OK()) { // what the tests need from outside may have changed since
			if s, err = c.surveyBaseline(ctx, pkg); err != nil {
				return outcome, err
			}
			return c.testPackage(ctx, change, pkg, s, sameTests)
		}
		if !regressed {
			break
		}
		blame := onTheChange
		if s.passing[topLevel(name)] && !run.TimedOut {
			if blame, err = c.rerun(ctx, pkg, s, tree, name); err != nil {
				return outcome, err
			}
		}
		if blame == onTheChange && run.inCopy && !run.TimedOut {
			spoilt, err := c.passOnlyOnDisk(ctx, pkg, c.Baseline, func(test string) bool { return test == name }, s.fatal)
			if err != nil {
				return outcome, err
			} else if len(spoilt) > 0 {
				blame = onTheCopy
			}
		}
		switch blame {
		case onTheCopy:
			outcome.gaps = append(outcome.gaps, copyGap(pkg, []string{name}))
		case onTheChange:
			return fail(describeRegression(pkg, run, name), run.evidence(name))
		case unknown:
			outcome.gaps = append(outcome.gaps, fmt.Sprintf("%s in %s fails now and then, and the change may be the cause; run again, or make the test reliable", name, pkg.ImportPath))
		}
		s = s.withFlaky(name, !run.completed)
		outcome.suite = s
	}
	for _, name := range slices.Sorted(maps.Keys(s.reports)) {
		// The change's own form of a test has other lines, so its complaints cannot be matched with the old.
		if !sameTests && change.editsTestCode(pkg) || isDropped(name) {
			continue
		}
		if fresh, err := c.newFailures(ctx, pkg, s, tree, run, name); err != nil {
			return outcome, err
		} else if len(fresh) > 0 {
			return fail(fmt.Sprintf("%s in %s failed before too, but now fails in a new way", name, pkg.ImportPath), strings.Join(fresh, "\n"))
		}
	}
	for name, status := range run.status {
		if status == gotool.TestPass && name == topLevel(name) {
			outcome.passed = append(outcome.passed, name)
		}
	}
	return outcome, nil
}

func (c *Built) editsTestCode(pkg *gotool.Package) bool {
	return slices.ContainsFunc(c.files.tests[pkg.ImportPath], func(f edit.Change) bool { return filepath.Dir(f.Path) == pkg.Dir })
}

func describeRegression(pkg *gotool.Package, run *testRun, name string) string {
	how := map[gotool.TestAction]string{gotool.TestFail: "fails", gotool.TestSkip: "is now skipped", gotool.TestRun: "crashes", "": "no longer runs"}[run.status[name]]
	switch {
	case run.TimedOut:
		how = "hangs"
	case name == "":
		how = "ends with " + run.Status
	}
	return fmt.Sprintf("%s in %s %s", cmp.Or(name, "the test binary"), pkg.ImportPath, how)
}
