package gotool

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/proc"
)

// IsSource reports whether only the go command reads a file, by its name.
func IsSource(path string) bool {
	extensions := []string{".go", ".s", ".S", ".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".m", ".f", ".syso", ".pgo"}
	return !IsTestData(path) && (slices.Contains(extensions, filepath.Ext(path)) || IsModuleFile(path))
}

// IsModuleFile reports whether a file decides the versions of dependencies.
func IsModuleFile(path string) bool {
	return slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt"}, filepath.Base(path))
}

// IsTestData reports whether a file lies in a testdata directory of its module.
func IsTestData(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "testdata" {
			return true
		}
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return false
}

// IsTest reports whether a file is a test or its data.
func IsTest(path string) bool { return strings.HasSuffix(path, "_test.go") || IsTestData(path) }

// WorkDir returns the directory in which to run the tests of the package in dir.
// An overlay does not reach the files that they read. So if tree changes any,
// the directory is in a mirror that has those files, and links to all others.
func (p *Project) WorkDir(tree edit.Tree, dir string) (string, error) {
	data := make(edit.Tree)
	for path, content := range tree {
		if !IsSource(path) {
			data[path] = content
		}
	}
	if _, err := os.Stat(dir); err == nil && len(data) == 0 {
		return dir, nil
	}
	return p.mirrors.get(data.ID()+dir, func() (string, error) {
		mirror, err := p.TempDir("mirror")
		if err != nil {
			return "", err
		}
		root := edit.CommonDir(p.Root, append(data.Paths(), dir)...)
		return filepath.Join(mirror, edit.Relative(root, dir)), fillMirror(mirror, root, data, append(data.Paths(), filepath.Join(dir, "any")))
	})
}

// fillMirror makes real directories on the way to each of wanted, so that ".."
// leads back into the mirror.
func fillMirror(mirror, real string, data edit.Tree, wanted []string) error {
	if err := os.MkdirAll(mirror, 0o700); err != nil {
		return err
	}
	names := make(map[string]bool) // true on the way to something wanted
	entries, _ := os.ReadDir(real) // it may exist only in the tree
	for _, entry := range entries {
		names[entry.Name()] = false
	}
	for _, path := range wanted {
		if name, _, deeper := strings.Cut(edit.Relative(real, path), "/"); edit.Within(real, path) && (deeper || data[path] != nil) {
			names[name] = deeper
		}
	}
	for name, onTheWay := range names {
		var err error
		from, to := filepath.Join(real, name), filepath.Join(mirror, name)
		switch content, laidOver := data[from]; {
		case onTheWay:
			err = fillMirror(to, from, data, wanted)
		case !laidOver:
			err = os.Symlink(from, to)
		case content != nil:
			err = os.WriteFile(to, content, 0o700)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// TestCommand builds a package's tests, and returns the process that runs them,
// without arguments.
func (p *Project) TestCommand(ctx context.Context, build Build, pkg *Package) (proc.Command, error) {
	build.Package = pkg.ImportPath
	binary, err := p.Binary(ctx, build)
	if err != nil {
		return proc.Command{}, err
	}
	dir, err := p.WorkDir(build.Tree, pkg.Dir)
	return proc.Command{Path: binary, Dir: dir, Env: append(p.ChildEnv(), build.Settings.Env()...)}, err
}
