package guard

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const page = "<!doctype html>\n<title>hotline load: 5 requests</title>"

// enterProject makes a module, an earlier run, and links to both, and goes there.
func enterProject(t *testing.T) {
	t.Chdir(t.TempDir())
	var errs []error
	for name, content := range map[string]string{
		"m/go.mod":                 "module m",
		"m/main.go":                "package main\n//go:embed static \"with space.md\" all:t/*.html\nvar a, b, c = \"words.txt\", \"views/*.html\", \"*\"",
		"m/static/deep/index.html": page,
		"m/with space.md":          "mine",
		"m/t/a.html":               "mine",
		"m/testdata/golden.html":   page,
		"m/data/words.txt":         "mine",
		"m/views/home.html":        "mine",
		"m/README.md":              "mine",
		"m/default.pgo":            "mine",
		"m/stale.html":             "stale",
		"m/page.html":              page,
		"m/run.json":               `{"format": 1, "command": "fix", "files": [{"name": "default.pgo"}]}`,
		"run/run.json":             `{"format": 1, "command": "fix", "files": [{"name": "profiles/cpu.pprof"}, {"name": "default.pgo"}]}`,
		"run/profiles/cpu.pprof":   "profile",
		"run/default.pgo":          "profile",
		"run/notes.txt":            "mine",
		"in/a.txt":                 "mine",
		"in/page.html":             page,
	} {
		errs = append(errs, os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666))
	}
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"to-a": "in/a.txt", "to-main": "m/main.go", "to-run": "run", "to-profiles": "run/profiles", "dangling": "new"} {
		errs = append(errs, os.Symlink(target, link))
	}
	if err := errors.Join(append(errs, os.Link("in/a.txt", "hard-a"), os.Link("m/main.go", "hard-main"))...); err != nil {
		t.Skip(err)
	}
}

func pages(paths ...string) (outputs []Output) {
	for _, path := range paths {
		outputs = append(outputs, Output{"--html", path, Page})
	}
	return outputs
}

func expect(t *testing.T, r Run, want string) {
	t.Helper()
	if err := r.Check(t.Context()); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%+v: got %v, want %q", r, err, want)
	}
}

func open(t *testing.T, name string) *os.File {
	f, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func TestAnInputIsKnownByAnyName(t *testing.T) {
	enterProject(t)
	absolute, _ := filepath.Abs("in/a.txt")
	names := []string{"in/a.txt", "./m/../in//a.txt", absolute, "to-a", "hard-a", "to-profiles/../../in/a.txt"}
	for _, output := range names {
		for _, input := range names {
			expect(t, Run{Inputs: []string{input}, Outputs: pages(output)}, "this run uses")
		}
		expect(t, Run{Stdin: open(t, "in/a.txt"), Outputs: pages(output)}, "this run uses")
	}
	expect(t, Run{InputDirs: []string{"in"}, Outputs: pages("to-a")}, "a folder that this run uses")
	expect(t, Run{InputDirs: []string{"in"}, Outputs: pages("in/page.html", "in/new.html")}, "")
	expect(t, Run{HasUnseenInputs: true, Outputs: pages("m/stale.html")}, "through a pipe")
	expect(t, Run{HasUnseenInputs: true, Outputs: pages("m/page.html", "new")}, "")
	expect(t, Run{Inputs: []string{os.DevNull}, Outputs: pages(os.DevNull, os.DevNull)}, "")
}

func TestSourceIsNotReplaced(t *testing.T) {
	enterProject(t)
	for path, want := range map[string]string{
		"m/main.go": "source code", "m/go.mod": "source code", "to-main": "source code", "m/default.pgo": "source code", "m/README.md": "source code",
		"hard-main":                "another name",
		"m/testdata/golden.html":   "your tests",
		"m/static/deep/index.html": "embeds", "m/with space.md": "embeds", "m/t/a.html": "embeds",
		"m/data/words.txt": "names", "m/views/home.html": "names",
		"m": "is a directory", "nowhere/page.html": "no directory",
		"m/page.html": "", "m/stale.html": "", "m/new.html": "",
	} {
		expect(t, Run{Outputs: pages(path)}, want)
	}
	if err := errors.Join(exec.Command("git", "init", "-q").Run(), exec.Command("git", "add", "m").Run()); err != nil {
		t.Skip(err)
	}
	expect(t, Run{Outputs: pages("m/stale.html")}, "git keeps")
	expect(t, Run{Outputs: pages(".git/HEAD")}, "git keeps")
	expect(t, Run{Outputs: pages("m/page.html", "run/notes.txt")}, "")
}

func TestOutputsDoNotCollide(t *testing.T) {
	enterProject(t)
	for _, pair := range [][]string{{"new", "./new"}, {"new", "dangling"}, {"run/new", "to-run/new"}, {"m/page.html", "in/../m/page.html"}} {
		expect(t, Run{Outputs: pages(pair...)}, "--html writes too")
	}
	expect(t, Run{Stdout: open(t, "m/page.html"), Outputs: pages("m/page.html")}, "standard output writes too")
	for _, path := range []string{"run/result.json", "to-run/run.json", "to-profiles/cpu.pprof", "run/fix.patch"} {
		expect(t, Run{Folder: "run", Outputs: pages(path)}, "--out writes too")
	}
	expect(t, Run{Folder: "new/run", Outputs: pages("new")}, "--out writes too")
	expect(t, Run{Folder: "run", Outputs: append(pages("run/page.html"), Output{"-o", "run/fix.patch", Patch})}, "")
}

func TestAnEarlierRunIsNotReplacedWhileItIsAnInput(t *testing.T) {
	enterProject(t)
	for _, folder := range []string{"run", "to-run", "./in/../run/"} {
		for _, input := range []string{"run/profiles/cpu.pprof", "to-profiles/cpu.pprof", "run/run.json"} {
			expect(t, Run{Folder: folder, Inputs: []string{input}}, "this run uses")
		}
		expect(t, Run{Folder: folder, InputDirs: []string{"to-profiles"}}, "this run uses")
		expect(t, Run{Folder: folder, Stdin: open(t, "run/default.pgo")}, "this run uses")
		expect(t, Run{Folder: folder, Inputs: []string{"run/notes.txt", "run"}, InputDirs: []string{"."}}, "")
	}
	expect(t, Run{Folder: "m"}, "source code")
}

func TestTheRunFolderIsFoundFromTheRealDirectory(t *testing.T) {
	enterProject(t)
	linked, _ := filepath.Abs("to-profiles")
	t.Chdir(linked)
	expect(t, Run{Folder: "..", Inputs: []string{"cpu.pprof"}}, "this run uses")
}
