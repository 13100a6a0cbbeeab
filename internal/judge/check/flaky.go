package check

import (
	"context"
	"time"

	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A blame says why a test that had passed at the baseline failed with the change.
type blame int

const (
	unknown blame = iota
	onTheChange
	onTheTest // it is flaky
	onTheCopy // it passes only in the user's directory
)

// flakyReruns is how often a test is tried before it counts as reliable, and leastReruns how often if it is slow.
const flakyReruns, leastReruns = 20, 3

// rerun runs a test that failed with the change again on both sides, each time in a process of its own.
// The change is to blame if the test fails again with it, and never without. The test is flaky if it
// fails without the change too, and can pass with it.
func (c *Checker) rerun(ctx context.Context, pkg *gotool.Package, s *suite, tree edit.Snapshot, name string) (blame, error) {
	const reruns, budget = flakyReruns, 15 * time.Second
	request := testRequest{skip: s.fatal, timeout: s.patience()}
	passes := func(tree edit.Snapshot) (bool, error) {
		run, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: tree}, request)
		if err != nil {
			return false, err
		}
		status, ran := run.status[name]
		return status == gotool.TestPass || !ran && run.status[topLevel(name)] == gotool.TestPass, nil
	}
	// In a slow suite the test runs alone, unless it depends on the others.
	if s.duration > budget/reruns {
		request.only = workload.ExactPattern(topLevel(name))
		if before, err := passes(c.Baseline); err != nil {
			return unknown, err
		} else if after, err := passes(tree); err != nil {
			return unknown, err
		} else if !before || after {
			request.only = ""
		}
	}
	// seen reports whether the test ends in a given way before the runs or the time are spent.
	seen := func(tree edit.Snapshot, passing bool) (bool, error) {
		for i, start := 0, time.Now(); i < reruns && (i < leastReruns || time.Since(start) < budget); i++ {
			if passed, err := passes(tree); err != nil || passed == passing {
				return true, err
			}
		}
		return false, nil
	}
	isFlaky, err := seen(c.Baseline, false)
	if err != nil {
		return unknown, err
	}
	switch confirmed, err := seen(tree, isFlaky); {
	case err != nil || !confirmed:
		return unknown, err
	case isFlaky:
		return onTheTest, nil
	}
	return onTheChange, nil
}
