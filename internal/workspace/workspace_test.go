package workspace_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

type fixture struct {
	*testing.T
	dir string
	ws  *workspace.Workspace
}

func newFixture(t *testing.T, archive string) fixture {
	dir := testmodule.Extract(t, archive)
	f := fixture{t, dir, workspace.New(dir, nil)}
	t.Cleanup(f.ws.Close)
	return f
}

func (f fixture) open() *gotool.Project {
	project, err := f.ws.Open(f.Context(), []string{"."}, gotool.Flags{})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(project.Close)
	return project
}

// wantOutput builds and runs a version of the program, and returns its binary.
func (f fixture) wantOutput(project *gotool.Project, version edit.Snapshot, want string) string {
	f.Helper()
	binary, err := project.Binary(f.Context(), gotool.Build{Package: "example.com/m", Snapshot: version, Main: true})
	if err != nil {
		f.Fatal(err)
	}
	if got, _ := exec.Command(binary).CombinedOutput(); string(got) != want {
		f.Errorf("it prints %q, want %q", got, want)
	}
	return binary
}

func program(word string) string { return "package main\n\nfunc main() { print(\"" + word + "\") }\n" }

func TestAWorkspaceOutlivesEditsAndCancellations(t *testing.T) {
	f := newFixture(t, "-- main.go --\n"+program("one"))
	first := f.open()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := first.Binary(cancelled, gotool.Build{Package: "example.com/m", Snapshot: first.Disk, Main: true}); err == nil {
		t.Error("a cancelled build succeeded")
	}
	binary := f.wantOutput(first, first.Disk, "one")
	if again := f.open(); f.wantOutput(again, again.Disk, "one") != binary {
		t.Error("the same code was built again")
	}

	// The edit keeps the file's size and time.
	path := filepath.Join(f.dir, "main.go")
	before, _ := os.Stat(path)
	testmodule.Write(t, f.dir, map[string]string{"main.go": program("two")})
	if err := os.Chtimes(path, before.ModTime(), before.ModTime()); err != nil {
		t.Fatal(err)
	}
	second := f.open()
	f.wantOutput(second, second.Disk, "two")
}

func TestASnapshotDoesNotFollowTheDisk(t *testing.T) {
	f := newFixture(t, "-- main.go --\n"+program("one"))
	project := f.open()
	testmodule.Write(t, f.dir, map[string]string{"main.go": program("three"), "added.go": "package main\n\nfunc init() { print(\"added\") }\n"})
	f.wantOutput(project, project.Disk, "one")
	if drift := project.Disk.Drift(); len(drift) != 2 {
		t.Errorf("the drift is %q", drift)
	}
}

func TestAHeaderOutsideThePackageIsNotTakenFromGosCache(t *testing.T) {
	testmodule.SkipSlow(t)
	f := newFixture(t, "-- main.go --\npackage main\n\n// #include \"include/n.h\"\nimport \"C\"\n\nfunc main() { print(C.N) }\n")
	for _, n := range []string{"1", "2"} {
		testmodule.Write(t, f.dir, map[string]string{"include/n.h": "#define N " + n + "\n"})
		project := f.open()
		if project.Env.CGOEnabled != "1" {
			t.Skip("it needs cgo")
		}
		f.wantOutput(project, project.Disk, n)
	}
}

func TestAnEditOutsideTheTargetsGivesANewSnapshot(t *testing.T) {
	f := newFixture(t, `
-- go.work --
go 1.24

use (
	.
	../user
)
-- go.mod --
module example.com/m

go 1.24

replace example.com/unused => ../unused
-- main.go --
package main

import _ "example.com/m/linked"
`)
	testmodule.Write(t, f.dir, map[string]string{"../user/go.mod": "module example.com/user\n\ngo 1.24\n", "../elsewhere/a.go": "package linked\n"})
	if err := os.Symlink("../elsewhere", filepath.Join(f.dir, "linked")); err != nil {
		t.Skip(err)
	}
	t.Setenv("GOWORK", "")
	t.Setenv("GOFLAGS", "")
	last := f.open().Disk.ID()
	for _, name := range []string{"../user/a.go", "../unused/a.go", "../elsewhere/b.go"} {
		testmodule.Write(t, f.dir, map[string]string{name: "package linked\n"})
		now := f.open().Disk.ID()
		if now == last {
			t.Errorf("the snapshot is the same after %s was written", name)
		}
		last = now
	}
}

func TestACopyIsNotUsedByALaterCommand(t *testing.T) {
	f := newFixture(t, "-- main.go --\n"+program("one"))
	data := filepath.Join(f.dir, "data.txt")
	for range 2 {
		project := f.open()
		copied, err := project.PathIn(project.Disk.With(edit.Tree{data: []byte("fresh")}), data)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(copied); string(got) != "fresh" {
			t.Fatalf("the copy holds %q", got)
		}
		testmodule.Write(t, filepath.Dir(copied), map[string]string{"data.txt": "written by a test"})
	}
}
