package check

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A testRun is one process of a test binary.
type testRun struct {
	proc.Outcome
	status map[string]gotool.TestAction // by full name; TestRun for one that never ended
	output map[string]string            // of the tests that did not pass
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

func (c *Checker) testFlags(request testRequest) []string {
	skip := make([]string, len(request.skip))
	for i, name := range request.skip {
		skip[i] = workload.ExactPattern(name)
	}
	return []string{"-test.paniconexit0", "-test.short=" + strconv.FormatBool(c.Short), "-test.run=" + cmp.Or(request.only, c.Tests), "-test.skip=" + strings.Join(skip, "|")}
}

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
	run := &testRun{status: map[string]gotool.TestAction{}, output: map[string]string{}, inCopy: cmd.Dir != pkg.Dir}
	cmd.Env, cmd.Timeout = append(cmd.Env, request.env...), cmp.Or(request.timeout, c.Timeout)
	cmd.Args = append(c.testFlags(request), "-test.testlogfile="+fileLog)
	if request.watch != nil {
		cmd.Watch = func(line string) bool { request.watch(line); return false }
	}
	if run.Outcome, err = c.Project.RunTests(ctx, cmd, run.record); err != nil {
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

func (r *testRun) record(e gotool.TestEvent) {
	const keptOutput = 16 << 10
	switch e.Action {
	case gotool.TestOutput:
		if len(r.output[e.Test]) < keptOutput {
			r.output[e.Test] += e.Output
		}
	case gotool.TestRun, gotool.TestPass, gotool.TestFail, gotool.TestSkip:
		if e.Test == "" {
			r.completed = true
			return
		}
		r.status[e.Test] = e.Action
		if e.Action == gotool.TestPass {
			delete(r.output, e.Test)
		}
	}
}

// faulty returns the tests that failed or never ended, without those that did
// so only because a subtest did.
func (r *testRun) faulty() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(r.status)) {
		if r.status[name] == gotool.TestFail || r.status[name] == gotool.TestRun {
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
