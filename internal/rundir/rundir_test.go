package rundir

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

func mustCreate(t *testing.T, path string, files ...File) *Dir {
	t.Helper()
	d, err := Create(path, "diagnose")
	for _, f := range files {
		if err == nil {
			err = d.Save(f, []byte("data"))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func TestReuseReplacesOnlyTheEarlierRun(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "old.txt"), []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	mustCreate(t, dir, File{Name: "profiles/first.pprof"})
	err := mustCreate(t, dir).Save(File{Name: "old.txt"}, []byte("theirs"))
	if kept, _ := os.ReadFile(filepath.Join(dir, "old.txt")); err == nil || string(kept) != "mine" || exists(dir, "profiles/first.pprof") {
		t.Errorf("error %v; old.txt holds %q", err, kept)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, manifestName), []byte(`{"format": 99, "command": "fix"}`), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := Create(dir, "fix"); err == nil || !strings.Contains(err.Error(), "newer hotline") {
		t.Errorf("error: %v", err)
	}
}

func TestPruneSparesARunInProgress(t *testing.T) {
	runs := t.TempDir()
	mustCreate(t, filepath.Join(runs, "00"))
	for i := 1; i <= keptRuns+1; i++ {
		mustCreate(t, filepath.Join(runs, fmt.Sprintf("%02d", i)), File{Name: "result.json", Kind: KindResult})
	}
	prune(runs, time.Now())
	if !exists(runs, "00") || exists(runs, "02") || !exists(runs, "03") {
		t.Errorf("00: %t, 02: %t, 03: %t", exists(runs, "00"), exists(runs, "02"), exists(runs, "03"))
	}
	if prune(runs, time.Now().Add(2*youngRun)); exists(runs, "00") {
		t.Error("an abandoned run is kept")
	}
}

func TestADamagedManifestCostsNoOtherFile(t *testing.T) {
	parent := t.TempDir()
	dir := mustCreate(t, filepath.Join(parent, "run"), File{Name: "a"}).Path()
	whole, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err = errors.Join(err, os.WriteFile(filepath.Join(parent, "a"), nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	property.Check(t, func(t *rapid.T) {
		content := property.Damage(t, bytes.Replace(whole, []byte(`"a"`), []byte(`"../a"`), 1))
		if err := os.WriteFile(filepath.Join(dir, manifestName), content, 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := reuse(dir); !exists(parent, "a") || err != nil && !strings.Contains(err.Error(), manifestName) {
			t.Fatalf("after %s: %v", content, err)
		}
	})
}

func TestPruneSparesARunThatIsAnInput(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, home)
	}
	runs, _ := runsInCache()
	for i := range keptRuns + 1 {
		mustCreate(t, filepath.Join(runs, fmt.Sprintf("%02d", i)), File{Name: "profiles/cpu.pprof"}, File{Name: ResultName, Kind: KindResult})
	}
	link := filepath.Join(home, "link")
	if err := os.Symlink(filepath.Join(runs, "00/profiles/cpu.pprof"), link); err != nil {
		t.Skip(err)
	}
	Hold(link, home, "missing")
	if mustCreate(t, ""); !exists(link) || exists(runs, "01") {
		t.Errorf("00: %t, 01: %t", exists(link), exists(runs, "01"))
	}
	if prune(runs, time.Now().Add(2*youngRun)); exists(runs, "00") {
		t.Error("a run is held for ever")
	}
}

func TestARunIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	must := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	for name, before := range map[string]map[string]string{
		"new":     nil,
		"empty":   {},
		"earlier": {manifestName: `{"format": 1, "command": "fix", "files": [{"name": "profiles/a"}]}`, "profiles/a": ""},
		"shared":  {"mine": ""},
	} {
		dir, trace, binary := filepath.Join(t.TempDir(), "run"), filepath.Join(t.TempDir(), "trace"), filepath.Join(t.TempDir(), "binary")
		if before != nil {
			must(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
		}
		for file, content := range before {
			must(os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755), os.WriteFile(filepath.Join(dir, file), []byte(content), 0o644))
		}
		must(os.WriteFile(trace, nil, 0o644), os.WriteFile(binary, nil, 0o755))
		d := mustCreate(t, dir, File{Name: "profiles/a"})
		_, err := d.KeepBinary(binary)
		must(err, d.Move(File{Name: "traces/a"}, trace), filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
			if isTheUsers := name == "shared" && path == dir; info.Name() != "mine" && (info.Mode().Perm()&0o077 != 0) != isTheUsers {
				t.Errorf("%s: %s has the mode %v", name, path, info.Mode())
			}
			return err
		}))
	}
}
