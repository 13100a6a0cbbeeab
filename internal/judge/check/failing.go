package check

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A report is what a failing test and its subtests said, a line at a time.
type report []string

var (
	// testPosition is how the testing package starts a message.
	testPosition = regexp.MustCompile(`^\S+\.go:\d+: `)
	// Addresses, durations, temporary names, and lines outside tests may differ after any correct change.
	incidental = regexp.MustCompile(`0x[0-9a-f]{6,}|\b\d+(\.\d+)?(ns|µs|ms|s)\b|\d{7,}/\d+|\.go:\d+`)
)

func (c *Checker) reportOf(run *testRun, test string) (lines report) {
	for _, name := range slices.Sorted(maps.Keys(run.status)) {
		if status := run.status[name]; topLevel(name) != test || status != gotool.TestFail && status != gotool.TestRun {
			continue
		}
		text, _, _ := strings.Cut(c.Project.Original(run.output[name]), "\ngoroutine ")
		lines = append(lines, "--- FAIL: "+name)
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			at := testPosition.FindString(line)
			lines = append(lines, at+incidental.ReplaceAllString(line[len(at):], "..."))
		}
	}
	return lines
}

// outline keeps of a report only the places that spoke, and how often.
func (r report) outline() (places report) {
	for _, line := range r {
		if at := testPosition.FindString(line); at != "" {
			places = append(places, at)
		}
	}
	return places
}

// without returns the lines that other lacks, counting repeats.
func (r report) without(other report) (rest report) {
	counts := make(map[string]int)
	for _, line := range other {
		counts[line]++
	}
	for _, line := range r {
		if counts[line]--; counts[line] < 0 && line != "" {
			rest = append(rest, line)
		}
	}
	return rest
}

// newFailures returns what a test that fails at the baseline says only with the change. That
// counts if every run with the change says it, and no run without. Where the baseline's
// messages vary from run to run, only their places are compared.
func (c *Checker) newFailures(ctx context.Context, pkg *gotool.Package, s *suite, tree edit.Snapshot, run *testRun, test string) (report, error) {
	const reruns = 3
	wasSkipped := slices.ContainsFunc(s.fatal, func(name string) bool { return topLevel(name) == test })
	if !wasSkipped && len(c.reportOf(run, test).without(s.reports[test])) == 0 {
		return nil, nil
	}
	again := func(tree edit.Snapshot) (report, error) {
		request := testRequest{only: workload.ExactPattern(test), timeout: s.patience()}
		if !wasSkipped { // it may depend on the tests before it
			request.only, request.skip = "", s.fatal
		}
		run, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: tree}, request)
		if err != nil {
			return nil, err
		}
		return c.reportOf(run, test), nil
	}
	var fresh, freshPlaces, first report
	varies := false
	for i := range reruns {
		old, err := again(c.Baseline)
		if err != nil {
			return nil, err
		}
		new, err := again(tree)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			fresh, freshPlaces, first = new, new.outline(), old
		}
		varies = varies || len(old.without(first)) > 0
		fresh = fresh.without(fresh.without(new.without(old)))
		freshPlaces = freshPlaces.without(freshPlaces.without(new.outline().without(old.outline())))
		if len(fresh)+len(freshPlaces) == 0 {
			break
		}
	}
	if varies || len(fresh) == 0 {
		return freshPlaces, nil
	}
	return fresh, nil
}
