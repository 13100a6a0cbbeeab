package rundir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Replaced returns the names of the files that Create would remove or replace in a folder.
func Replaced(dir string) []string {
	earlier, err := ReadManifest(dir)
	if err != nil {
		return nil
	}
	return append(earlier.names(), manifestName)
}

// MayWrite reports whether a command may write a file of this name, with slashes, in its run folder.
func MayWrite(command, name string) bool {
	taken := []string{manifestName, resultName, "secret"}
	if command != "load" {
		taken = append(taken, PatchName, "old.txt", "new.txt", "output.txt", "default.pgo", "profiles", "traces", "bin", "source")
	}
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(taken, top)
}

// names returns those of the files that are inside the folder.
func (m Manifest) names() (names []string) {
	for _, f := range m.Files {
		if filepath.IsLocal(f.Name) {
			names = append(names, filepath.Clean(f.Name))
		}
	}
	return names
}

// reuse clears an earlier run from the folder at path, or makes the folder.
func reuse(path string) (string, error) {
	earlier, err := ReadManifest(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, name := range earlier.names() {
		os.Remove(filepath.Join(path, name))
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			if info, err := os.Lstat(filepath.Join(path, dir)); err == nil && info.IsDir() {
				os.Remove(filepath.Join(path, dir)) // which fails unless it is empty
			}
		}
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.MkdirAll(path, dirMode)); err != nil {
		return "", err
	}
	makePrivate(path)
	return path, nil
}

// makePrivate closes a folder to other users, unless it has other files or is shared, as /tmp is.
// The run's own files are private either way.
func makePrivate(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != manifestName }) {
		return
	}
	if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky == 0 {
		_ = os.Chmod(dir, info.Mode()&dirMode) // it may be someone else's
	}
}
