package workspace_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// restart is a later run of hotline, with the same store.
func (f *fixture) restart(kept *store.Store) *gotool.Project {
	f.ws.Close()
	f.ws = workspace.New(f.dir, kept)
	f.Cleanup(f.ws.Close)
	return f.open()
}

func TestTheBaselineIsNotBuiltAgainAfterAnEdit(t *testing.T) {
	f, dir := newFixture(t, "-- main.go --\n"+program("one")), t.TempDir()
	kept, path := store.New(dir, 1<<30, ""), filepath.Join(f.dir, "main.go")
	entries := func() int {
		all, _ := os.ReadDir(dir)
		return len(all)
	}
	first := f.restart(kept)
	f.wantOutput(first, first.Disk, "one")
	before := entries()

	testmodule.Write(t, f.dir, map[string]string{"main.go": program("two")})
	second := f.restart(kept)
	f.wantOutput(second, second.Disk.With(edit.Tree{path: []byte(program("one"))}), "one")
	if before == 0 || entries() != before {
		t.Errorf("%d entries became %d", before, entries())
	}
	f.wantOutput(second, second.Disk, "two")
}

func TestAStoredBinaryFollowsAllThatItIsBuiltFrom(t *testing.T) {
	testmodule.SkipSlow(t)
	f := newFixture(t, `
-- go.mod --
module example.com/m

go 1.24

require example.com/dep v1.0.0
-- vendor/modules.txt --
# example.com/dep v1.0.0
## explicit
example.com/dep
-- vendor/example.com/dep/dep.go --
package dep

const Word = "a"
-- word.txt --
b
-- main.go --
package main

import (
	_ "embed"

	"example.com/dep"
)

//go:embed word.txt
var embedded string

var linked = "c"

func main() { print(dep.Word, embedded[:1], linked) }
`)
	kept := store.New(t.TempDir(), 1<<30, "")
	want := func(output string) {
		t.Helper()
		project := f.restart(kept)
		f.wantOutput(project, project.Disk, output)
	}
	t.Setenv("GOFLAGS", "")
	want("abc")
	testmodule.Write(t, f.dir, map[string]string{"vendor/example.com/dep/dep.go": "package dep\n\nconst Word = \"A\"\n"})
	want("Abc")
	testmodule.Write(t, f.dir, map[string]string{"word.txt": "B\n"})
	want("ABc")
	t.Setenv("GOFLAGS", "-ldflags=-X=main.linked=C")
	want("ABC")
}

func TestWhatWasRunIsNamedByDataAndTheEnvironmentToo(t *testing.T) {
	f := newFixture(t, "-- main.go --\n"+program("one")+"-- testdata/in.txt --\n1\n")
	var seen []store.Key
	isNew := func() bool {
		project := f.open()
		key := project.RunKey(gotool.Build{Snapshot: project.Disk}, "tests")
		defer func() { seen = append(seen, key) }()
		return !slices.ContainsFunc(seen, func(other store.Key) bool { return slices.Equal(key, other) })
	}
	if !isNew() || isNew() {
		t.Fatal("the same code has another name")
	}
	path := filepath.Join(f.dir, "testdata", "in.txt")
	before, _ := os.Stat(path)
	testmodule.Write(t, f.dir, map[string]string{"testdata/in.txt": "2\n"})
	if err := os.Chtimes(path, before.ModTime(), before.ModTime()); err != nil || !isNew() {
		t.Errorf("data of the same size and time has the same name: %v", err)
	}
	if t.Setenv("DATABASE", "other"); !isNew() {
		t.Error("another environment has the same name")
	}
}
