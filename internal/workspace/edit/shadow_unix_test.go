//go:build unix

package edit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestShadowLeavesTheOriginalAlone(t *testing.T) {
	root, to := t.TempDir(), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	originals := []string{"m/kept", "m/edited", "m/gone", "m/sub/deep", "beside/kept", "beside/edited", "far/kept"}
	for _, name := range originals {
		must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(os.WriteFile(filepath.Join(root, name), []byte("old"), 0o750))
	}
	must(os.Symlink("edited", filepath.Join(root, "m/relative")))
	must(os.Symlink(filepath.Join(root, "beside/edited"), filepath.Join(root, "m/absolute")))
	files := Tree{filepath.Join(root, "m/gone"): nil}
	for _, name := range []string{"m/edited", "m/new/added", "beside/edited"} {
		files[filepath.Join(root, name)] = []byte("new")
	}
	must(Shadow{Files: files, Copied: []string{filepath.Join(root, "m")}}.Write(root, to))

	for name, want := range map[string]string{
		"m/kept": "old", "m/edited": "new", "m/gone": "", "m/new/added": "new", "m/relative": "new", "m/absolute": "new",
		"beside/kept": "old", "beside/edited": "new", "far/kept": "old",
	} {
		if got, _ := os.ReadFile(filepath.Join(to, name)); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	for _, name := range []string{"m/kept", "m/edited", "m/sub/deep"} {
		if info, err := os.Lstat(filepath.Join(to, name)); err != nil || info.Mode()&^0o070 != 0o700 {
			t.Errorf("%s is no executable copy: %v", name, err)
		}
		must(os.WriteFile(filepath.Join(to, name), []byte("written"), 0))
	}
	must(os.RemoveAll(to))
	for _, name := range originals {
		if got, _ := os.ReadFile(filepath.Join(root, name)); string(got) != "old" {
			t.Errorf("the original %s now holds %q", name, got)
		}
	}
}

func TestShadowCanBeWalkedBesideTheModule(t *testing.T) {
	root, to := t.TempDir(), t.TempDir()
	for _, name := range []string{"repo/m/a", "repo/fixtures/deep/small", "repo/fixtures/large", "far/a"} {
		if err := create(filepath.Join(root, name), 0o600, strings.NewReader("old")); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Truncate(filepath.Join(root, "repo/fixtures/large"), largestAround+1); err != nil {
		t.Fatal(err)
	}
	if err := (Shadow{Copied: []string{filepath.Join(root, "repo/m")}, Around: filepath.Join(root, "repo")}).Write(root, to); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]os.FileMode{
		"repo/fixtures": os.ModeDir, "repo/fixtures/deep": os.ModeDir, "repo/fixtures/deep/small": 0, "repo/fixtures/large": os.ModeSymlink, "far": os.ModeSymlink,
	} {
		if info, err := os.Lstat(filepath.Join(to, name)); err != nil || info.Mode().Type() != want {
			t.Errorf("%s: got %v, %v, want the type %v", name, info, err, want)
		}
	}
}
