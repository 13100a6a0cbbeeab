package live

import (
	"testing"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

func TestWithoutExitHooksAReturnFromMainIsStillCaught(t *testing.T) {
	project := testmodule.Open(t, "-- main.go --\npackage main\n\nvar kept []byte\n\nfunc main() { kept = make([]byte, 30<<20) }\n")
	if !HooksOf(project.Env.GOROOT).Exit {
		t.Error("this toolchain's exit hooks are not recognised, so profiles would not survive os.Exit")
	}
	tree := project.Disk.With(AgentFiles(project.Disk, project.Targets[0], nil, Hooks{}))
	binary, err := project.Binary(t.Context(), gotool.Build{Package: project.Targets[0].ImportPath, Snapshot: tree, Main: true})
	if err != nil {
		t.Fatal(err)
	}
	dir, err := project.TempDir("")
	if err != nil {
		t.Fatal(err)
	}
	child, err := StartChild(t.Context(), proc.Command{Path: binary}, dir)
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
	if v, err := child.Vitals(t.Context(), false); err != nil || v.Allocated < 30<<20 || !child.Stop().OK() {
		t.Errorf("%+v, %v", v, err)
	}
}
