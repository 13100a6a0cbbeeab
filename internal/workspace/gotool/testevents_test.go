package gotool_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func TestRunTests(t *testing.T) {
	project := testmodule.Open(t, `-- p_test.go --
package p

import "testing"

func TestA(t *testing.T) { print("no end of line") }

func TestB(t *testing.T) { t.Run("sub", func(t *testing.T) { t.Error("wrong") }) }
`)
	cmd, err := project.TestCommand(t.Context(), gotool.Build{Snapshot: project.Disk}, project.Targets[0])
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	outcome, err := project.RunTests(t.Context(), cmd, func(e gotool.TestEvent) {
		got = append(got, strings.Join(strings.Fields(string(e.Action)+" "+e.Test+" "+e.Output), " "))
	})
	want := []string{
		"start", "run TestA", "output TestA no end of line", "pass TestA",
		"run TestB", "run TestB/sub", "output TestB/sub p_test.go:7: wrong", "fail TestB/sub", "fail TestB", "fail",
	}
	if err != nil || outcome.OK() || !slices.Equal(got, want) {
		t.Errorf("got %q, %s, %v", got, outcome.Status, err)
	}
}
