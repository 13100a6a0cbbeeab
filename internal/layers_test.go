// Package internal holds no code, only the tests of how its packages are layered.
package internal

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers lists the top folders from the top down, as docs/architecture.md does.
var layers = [][]string{
	{"cli", "mcp", "skill"},
	{"command"},
	{"report"},
	{"judge"},
	{"rules", "upgrade"},
	{"workload", "profile"},
	{"traffic"},
	{"code"},
	{"workspace"},
	{"rt"},
	{"result", "stats", "proc", "progress", "rundir", "textfile", "property"},
}

const prefix = "github.com/hotline/hotline/internal/"

func layerOf(path string) int {
	top, _, _ := strings.Cut(path, "/")
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, top) })
}

// packages returns every package below this folder, by its path from here.
func packages(t *testing.T) map[string]*build.Package {
	found := make(map[string]*build.Package)
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || dir == "." {
			return err
		}
		if entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if pkg, _ := build.ImportDir(dir, 0); len(pkg.GoFiles) > 0 {
			found[filepath.ToSlash(dir)] = pkg
		}
		return nil
	})
	if err != nil || found["judge/check"] == nil {
		t.Fatalf("the packages were not found: %v", err)
	}
	return found
}

func TestNoPackageImportsFromAbove(t *testing.T) {
	for name, pkg := range packages(t) {
		if layerOf(name) < 0 {
			t.Errorf("%s has no layer", name)
		}
		for _, path := range pkg.Imports {
			if imported, isOwn := strings.CutPrefix(path, prefix); isOwn && layerOf(imported) < layerOf(name) {
				t.Errorf("%s imports %s, which is above it", name, imported)
			}
		}
	}
}

func TestRuntimesImportOnlyTheStandardLibrary(t *testing.T) {
	for name, pkg := range packages(t) {
		for _, path := range pkg.Imports {
			host, _, _ := strings.Cut(path, "/")
			if strings.HasPrefix(name+"/", "rt/") && strings.Contains(host, ".") && !strings.HasPrefix(path, prefix+"rt/") {
				t.Errorf("%s is compiled into users' binaries, but imports %s", name, path)
			}
		}
	}
}

func TestOnlyProcStartsProcesses(t *testing.T) {
	mayImportExec := []string{"proc", "workspace/gotool", "workspace/revision"} // the last two only look on PATH
	for name, pkg := range packages(t) {
		if slices.Contains(pkg.Imports, "os/exec") && !slices.Contains(mayImportExec, name) {
			t.Errorf("%s imports os/exec", name)
		}
	}
}

// A process that serves many commands has one working directory, and they each have their own.
// The runtimes run in the user's processes.
func TestOnlyFrontEndsReadTheWorkingDirectory(t *testing.T) {
	call := regexp.MustCompile(`\b(os\.Getwd|os\.Chdir|filepath\.Abs)\(`)
	for name, pkg := range packages(t) {
		for _, file := range pkg.GoFiles {
			text, err := os.ReadFile(filepath.Join(pkg.Dir, file))
			if err != nil {
				t.Fatal(err)
			}
			if found := call.Find(text); found != nil && layerOf(name) > 0 && !strings.HasPrefix(name, "rt/") {
				t.Errorf("%s/%s calls %s)", name, file, found)
			}
		}
	}
}
