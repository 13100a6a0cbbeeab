package edit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAShadowNeedsNoPrivilegeToMakeLinks(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	to := t.TempDir()
	for _, name := range []string{"other/a.txt", "outside.txt", "m/go.mod", "m/.git/HEAD", "m/.git/objects/a", "m/data.txt"} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(name), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	module := filepath.Join(root, "m")
	if err := os.Symlink("data.txt", filepath.Join(module, "link.txt")); err != nil {
		t.Skip(err)
	}
	refuse := func(destination, link string) error { return &os.LinkError{Op: "symlink", Err: errNoPrivilege} }
	if err := (Shadow{Files: Tree{filepath.Join(module, "data.txt"): []byte("new")}, Copied: []string{module}}).write(root, to, refuse); err != nil {
		t.Fatal(err)
	}
	var got []string
	err := fs.WalkDir(os.DirFS(to), ".", func(name string, entry fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(filepath.Join(to, name)); !entry.IsDir() {
			got = append(got, name+"="+string(content))
		}
		return err
	})
	if want := []string{"m/.git/HEAD=m/.git/HEAD", "m/data.txt=new", "m/go.mod=m/go.mod", "m/link.txt=new"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
