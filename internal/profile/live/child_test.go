package live

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/rt/agent"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// holdAtExit runs a program whose main ends with the given statement, and checks that the
// agent holds it at its exit. It returns the log of the files that the program used.
func holdAtExit(t *testing.T, ending string, useHooks bool) string {
	project := testmodule.Open(t, `
-- main.go --
package main

import "os"

var kept []byte

func main() {
	os.Stat("settings.json")
	kept = make([]byte, 30<<20)
	`+ending+`
}
`)
	var hooks Hooks
	if useHooks {
		hooks = HooksOf(project.Env.GOROOT)
	}
	tree := project.Disk.With(AgentFiles(project.Disk, project.Targets[0], nil, hooks))
	binary, err := project.Binary(t.Context(), gotool.Build{Package: project.Targets[0].ImportPath, Snapshot: tree, Main: true})
	if err != nil {
		t.Fatal(err)
	}
	dir, err := project.TempDir("")
	if err != nil {
		t.Fatal(err)
	}
	fileLog := filepath.Join(dir, "files")
	child, err := StartChild(t.Context(), proc.Command{Path: binary, Env: []string{agent.FileLogVariable + "=" + fileLog}}, dir)
	if err != nil {
		t.Fatal(err)
	}
	defer child.Stop()
	if err := child.Release(t.Context()); err != nil {
		t.Fatal(err)
	}
	select {
	case <-child.Exiting():
	case <-child.Ended():
	}
	if v, err := child.Vitals(t.Context(), false); err != nil || v.Allocated < 30<<20 {
		t.Errorf("%+v, %v", v, err)
	}
	child.conn.Close() // which lets it exit; Stop would wait only a few seconds for that
	<-child.Ended()
	if outcome := child.Stop(); !outcome.OK() {
		t.Errorf("%+v", outcome)
	}
	log, _ := os.ReadFile(fileLog)
	return string(log)
}

func TestThisToolchainsHooksCatchOSExitAndListFiles(t *testing.T) {
	if log := holdAtExit(t, "os.Exit(0)", true); !strings.Contains(log, "stat settings.json\n") {
		t.Errorf("the log of files has %q", log)
	}
}

func TestWithoutExitHooksAReturnFromMainIsStillCaught(t *testing.T) {
	holdAtExit(t, "return", false)
}
