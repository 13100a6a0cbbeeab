package gotool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/store"
)

// A TestAction is what a TestEvent reports. See "go doc test2json".
type TestAction string

// The actions that hotline reads.
const (
	TestRun    TestAction = "run"
	TestCont   TestAction = "cont"
	TestPass   TestAction = "pass"
	TestFail   TestAction = "fail"
	TestSkip   TestAction = "skip"
	TestOutput TestAction = "output"
)

// A TestEvent is one step in a run of a test binary.
type TestEvent struct {
	Action  TestAction
	Test    string  // empty for the binary as a whole
	Elapsed float64 // in seconds
	Output  string
}

// test2json repeats as output the lines from which it has made an event.
var framing = regexp.MustCompile(`^(=== [A-Z]+ |\s*--- (PASS|FAIL|SKIP): |(PASS|FAIL)\n)`)

// RunTests runs a command from TestCommand, and passes its events in order to each.
func (t *Tool) RunTests(ctx context.Context, cmd proc.Command, each func(TestEvent)) (proc.Outcome, error) {
	converter, err := t.tools.Get("test2json", func() (string, error) {
		key := store.Key{"test2json", t.path, t.environment}
		if path, ok := t.Store.Read(key); ok && exists(string(path)) {
			return string(path), nil
		}
		path, err := t.RunTool(ctx, "-n", "test2json")
		if path = bytes.TrimSpace(path); err == nil {
			t.Store.Write(key, path)
		}
		return string(path), err
	})
	if err != nil { // not wrapped, as it is no complaint about the user's code
		return proc.Outcome{}, cmp.Or(context.Cause(ctx), fmt.Errorf("cannot build the toolchain's test2json: %v", err))
	}
	reader, writer := io.Pipe()
	converted := make(chan error, 1)
	go func() {
		defer reader.Close()
		outcome, err := proc.Run(ctx, proc.Command{Path: converter, Args: []string{"-t"}, Dir: t.dir, Stdin: reader, Watch: func(line string) bool {
			var event TestEvent
			if json.Unmarshal([]byte(line), &event) == nil && !framing.MatchString(event.Output) {
				each(event)
			}
			return false
		}})
		if err == nil && !outcome.OK() {
			err = fmt.Errorf("test2json ended with %s", outcome.Status)
		}
		converted <- err
	}()
	cmd.Args, cmd.Stderr = append([]string{"-test.v=test2json"}, cmd.Args...), writer
	outcome, err := proc.Run(ctx, cmd)
	writer.Close()
	return outcome, cmp.Or(err, <-converted)
}
