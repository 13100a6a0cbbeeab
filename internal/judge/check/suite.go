package check

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
)

// A suite is what is known of a package's tests at the baseline. It is not modified once it is made.
type suite struct {
	unusable trouble // why the tests cannot serve at all
	passing  map[string]bool
	failing  []string
	flaky    []string
	fatal    []string          // those of failing and flaky that take the process down
	reports  map[string]report // of each top-level test that fails
	opened   []string
	spoilt   []string // the tests that fail or are skipped only because the baseline is in a copy
	exitsOK  bool
	duration time.Duration
	isStored bool // it is from an earlier run
}

// A trouble completes "the tests ...".
type trouble string

const (
	doNotBuild   trouble = "do not build"
	doNotExist   trouble = "do not exist"
	doNotStart   trouble = "do not start"
	doNotFinish  trouble = "do not finish in time"
	keepCrashing trouble = "keep crashing"
)

// unreliable returns the tests whose outcome says nothing about a change.
func (s *suite) unreliable() []string { return slices.Concat(s.failing, s.flaky) }

// withFlaky returns the suite with one more flaky test.
func (s suite) withFlaky(name string, isFatal bool) *suite {
	s.flaky = append(slices.Clip(s.flaky), name)
	if isFatal {
		s.fatal = append(slices.Clip(s.fatal), name)
	}
	return &s
}

// patience is how long the same tests may take after a change.
func (s *suite) patience() time.Duration { return 10*s.duration + 20*time.Second }

func (s *suite) builds() bool { return s.unusable != doNotBuild && s.unusable != doNotExist }

// baseline runs a package's tests at the baseline, the first time it is asked.
func (c *Checker) baseline(ctx context.Context, pkg *gotool.Package) (*suite, error) {
	return c.baselines.Get(pkg.ImportPath, func() (*suite, error) {
		if s := c.storedSuite(pkg); s != nil {
			return s, nil
		}
		s, err := c.surveyBaseline(ctx, pkg)
		if err == nil {
			c.storeSuite(pkg, s)
		}
		return s, err
	})
}

// A cleanSuite is what the store keeps of a suite in which all passes. A failure may be due
// to the moment, and kept, it would excuse that test for good.
type cleanSuite struct {
	Passing  map[string]bool
	Opened   []string
	Outside  []string // those of Opened that no snapshot knows
	Stamp    string   // of those
	Duration time.Duration
}

func (c *Checker) suiteKey(pkg *gotool.Package) store.Key {
	return c.Project.RunKey(gotool.Build{Snapshot: c.Baseline}, "tests", pkg.ImportPath).With(c.testFlags(testRequest{})...)
}

func (c *Checker) storeSuite(pkg *gotool.Package, s *suite) {
	if s.unusable != "" || len(s.failing)+len(s.spoilt) > 0 || !s.exitsOK {
		return
	}
	outside := c.Project.Outside(s.opened)
	store.Save(c.Project.Store, c.suiteKey(pkg), cleanSuite{s.passing, s.opened, outside, edit.Stamp(outside), s.duration})
}

// storedSuite returns nil unless an earlier run has kept the baseline's suite.
func (c *Checker) storedSuite(pkg *gotool.Package) *suite {
	kept, ok := store.Load[cleanSuite](c.Project.Store, c.suiteKey(pkg))
	if !ok || edit.Stamp(kept.Outside) != kept.Stamp || kept.Duration > c.Timeout {
		return nil
	}
	return &suite{passing: kept.Passing, opened: kept.Opened, exitsOK: true, duration: kept.Duration, isStored: true}
}

// suiteOf returns the baseline's suite, with the flaky tests that earlier checks have found.
func (c *Checker) suiteOf(ctx context.Context, earlier Earlier, pkg *gotool.Package) (*suite, error) {
	if s := latest[testsEvidence](earlier).suites[pkg.ImportPath]; s != nil {
		return s, nil
	}
	return c.baseline(ctx, pkg)
}

func (c *Checker) surveyBaseline(ctx context.Context, pkg *gotool.Package) (*suite, error) {
	const maxRestarts = 8
	s := &suite{passing: make(map[string]bool), reports: make(map[string]report)}
	for range maxRestarts {
		run, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: c.Baseline}, testRequest{skip: s.fatal})
		if isComplaint(err) {
			if s.unusable = doNotBuild; errors.Is(err, gotool.ErrNoTests) {
				s.unusable = doNotExist
			}
			return s, nil
		} else if err != nil {
			return nil, err
		}
		faulty := run.faulty()
		s.failing = slices.Compact(slices.Sorted(slices.Values(append(s.failing, faulty...))))
		for _, name := range faulty {
			s.reports[topLevel(name)] = c.reportOf(run, topLevel(name))
		}
		if s.opened = run.opened; run.TimedOut {
			s.unusable = doNotFinish
			return s, nil
		}
		// A panic hides the tests after it, so go on without the culprit.
		if !run.completed && len(faulty) > 0 {
			s.fatal = append(s.fatal, faulty...)
			continue
		}
		for name, status := range run.status {
			if status == gotool.TestPass {
				s.passing[name] = true
			}
		}
		if s.exitsOK, s.duration = run.OK(), run.Wall; !run.OK() && len(run.status) == 0 {
			s.unusable = doNotStart
		}
		if run.inCopy && (len(s.failing) > 0 || len(s.passing) < len(run.status) || s.unusable == doNotStart) {
			s.spoilt, err = c.spoiltByCopy(ctx, pkg, func(name string) bool {
				return slices.Contains(s.failing, name) || run.status[name] == gotool.TestSkip || s.unusable == doNotStart
			})
		}
		return s, err
	}
	s.unusable = keepCrashing
	return s, nil
}

// regression returns a test that went wrong in run and not at the baseline. If
// the tests are the same ones, each that passed must also run again, unless it was dropped.
func (s *suite) regression(run *testRun, sameTests bool, isDropped func(name string) bool) (name string, found bool) {
	for _, name := range run.faulty() {
		// A subtest may have a new name; then its parent's record counts.
		if !slices.Contains(s.unreliable(), name) && (s.passing[name] || s.passing[topLevel(name)] || !run.completed || !sameTests) {
			return name, true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.passing)) {
		status, ran := run.status[name]
		if sameTests && !slices.Contains(s.flaky, name) && (status == gotool.TestSkip || !ran && name == topLevel(name) && !isDropped(name)) {
			return name, true
		}
	}
	return "", !run.OK() && (s.exitsOK || s.unusable != "") && len(run.faulty()) == 0
}
