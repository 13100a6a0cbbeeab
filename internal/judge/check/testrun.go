package check

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

type testStatus string

const (
	testPassed     testStatus = "PASS"
	testFailed     testStatus = "FAIL"
	testSkipped    testStatus = "SKIP"
	testUnfinished testStatus = "RUN"
)

// A testRun is one process of a test binary.
type testRun struct {
	proc.Outcome
	status map[string]testStatus // by full name
	output map[string]string     // of the tests that did not pass
	// completed means that the testing package got to print its last word.
	completed bool
	inCopy    bool
	opened    []string // by their paths on the disk
}

// A testRequest selects the tests of one run.
type testRequest struct {
	only    string // a pattern that replaces the user's
	skip    []string
	timeout time.Duration
	env     []string
	watch   func(line string)
}

// With -test.v=test2json, a byte that tests do not print marks each status line.
var statusLine = regexp.MustCompile("\x16\\s*(?:(?:=== |--- )([A-Z]+):? *(\\S*)|(PASS|FAIL)$)")

func (c *Checker) runTests(ctx context.Context, pkg *gotool.Package, build gotool.Build, request testRequest) (*testRun, error) {
	cmd, err := c.Project.TestCommand(ctx, build, pkg)
	if err != nil {
		return nil, err
	}
	dir, err := c.Project.TempDir("opened")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	fileLog := filepath.Join(dir, "log")
	skip := make([]string, len(request.skip))
	for i, name := range request.skip {
		skip[i] = workload.ExactPattern(name)
	}
	run := &testRun{status: map[string]testStatus{}, output: map[string]string{}, inCopy: cmd.Dir != pkg.Dir}
	current := ""
	cmd.Env, cmd.Timeout = append(cmd.Env, request.env...), cmp.Or(request.timeout, c.Timeout)
	cmd.Args = []string{
		"-test.v=test2json", "-test.paniconexit0", "-test.short=" + strconv.FormatBool(c.Short), "-test.testlogfile=" + fileLog,
		"-test.run=" + cmp.Or(request.only, c.Tests), "-test.skip=" + strings.Join(skip, "|"),
	}
	cmd.Watch = func(line string) bool {
		if request.watch != nil {
			request.watch(line)
		}
		current = run.record(current, line)
		return false
	}
	if run.Outcome, err = proc.Run(ctx, cmd); err != nil {
		return nil, err
	}
	log, _ := os.ReadFile(fileLog) // a crash leaves none
	for _, path := range gotool.ParseFileLog(log, cmd.Dir).Opened {
		run.opened = append(run.opened, c.Project.Original(path))
	}
	if !build.InCopy && slices.ContainsFunc(run.opened, func(path string) bool { return gotool.IsOnlyOverlaid(build.Snapshot, path) }) {
		build.InCopy = true // they have read a Go file of the wrong version
		return c.runTests(ctx, pkg, build, request)
	}
	return run, nil
}

// record takes in a line of output, and returns the test that prints the next.
func (r *testRun) record(current, line string) string {
	const keptOutput = 16 << 10
	m := statusLine.FindStringSubmatch(line)
	switch {
	case m == nil:
		if len(r.output[current]) < keptOutput {
			r.output[current] += line + "\n"
		}
		return current
	case m[3] != "":
		r.completed = true
		return ""
	}
	switch status := testStatus(m[1]); status {
	case testPassed:
		delete(r.output, m[2])
		fallthrough
	case testFailed, testSkipped, testUnfinished:
		r.status[m[2]] = status
	}
	return m[2]
}

// faulty returns the tests that failed or never ended, without those that did
// so only because a subtest did.
func (r *testRun) faulty() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(r.status)) {
		if r.status[name] == testFailed || r.status[name] == testUnfinished {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(names, func(other string) bool { return strings.HasPrefix(other, name+"/") })
	})
}

// evidence returns what a test printed, and how the process died if it did.
func (r *testRun) evidence(name string) string {
	text := r.output[name]
	if i := strings.LastIndex(r.Output, "panic: "); !r.completed && i >= 0 && !strings.Contains(text, "panic: ") {
		text += r.Output[i:]
	}
	return cmp.Or(text, r.output[""])
}

func topLevel(test string) string {
	name, _, _ := strings.Cut(test, "/")
	return name
}
