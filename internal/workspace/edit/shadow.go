package edit

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A Shadow is a directory tree with some files changed, which programs can run
// in as they do in the original. Only a part is copied. The rest is symbolic
// links, so that every relative path still leads somewhere.
type Shadow struct {
	Files  Tree
	Copied []string // directories that are copied with all that they hold
	// Around is a directory above those, such as their repository. It is copied too, since a walk
	// does not follow links, but for large files and for what exceeds mostAround.
	Around string
	Made   []string // directories that must exist
	Except []string // directories that are never copied
}

// linkedNames are large, and no part of a version.
var linkedNames = []string{".git", ".hg", "node_modules"}

// The limits on what is copied of Around, in bytes. Each entry counts for some, to bound their number.
const mostAround, largestAround, perEntry = 512 << 20, 16 << 20, 16 << 10

// Write writes the shadow of the directory root to the empty directory to.
func (s Shadow) Write(root, to string) error {
	return s.write(root, to, os.Symlink)
}

func (s Shadow) write(root, to string, symlink func(destination, link string) error) error {
	w := &shadowWriter{Shadow: s, root: root, to: to, onTheWay: make(map[string]bool), symlink: symlink}
	leadTo := func(dir string) {
		for ; Within(root, dir) && !w.onTheWay[dir]; dir = filepath.Dir(dir) {
			w.onTheWay[dir] = true
		}
	}
	for path := range s.Files {
		leadTo(filepath.Dir(path))
	}
	for _, dir := range slices.Concat(s.Copied, s.Made) {
		leadTo(dir)
	}
	if err := w.fill(root, false); err != nil {
		return err
	}
	for path, content := range s.Files {
		if content == nil {
			continue
		}
		mode := fs.FileMode(0o755) // a tree has no modes, and the file may be a script
		if info, err := os.Stat(path); err == nil {
			mode = info.Mode().Perm()
		}
		if err := create(w.target(path), mode, bytes.NewReader(content)); err != nil {
			return err
		}
	}
	for _, dir := range s.Made {
		if err := os.MkdirAll(w.target(dir), 0o755); err != nil {
			return err
		}
	}
	return nil
}

type shadowWriter struct {
	Shadow
	root, to string
	// onTheWay holds the directories above what is written. They must be real, or the writing would reach the original.
	onTheWay map[string]bool
	spent    int64 // of mostAround
	symlink  func(destination, link string) error
}

func (w *shadowWriter) target(path string) string { return filepath.Join(w.to, Relative(w.root, path)) }

func (w *shadowWriter) fill(dir string, copying bool) error {
	copying = copying || slices.Contains(w.Copied, dir)
	entries, _ := os.ReadDir(dir) // what cannot be read is out of a program's reach too
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		copies := !slices.Contains(w.Except, path) && !slices.Contains(linkedNames, entry.Name()) && (copying || w.affords(path, entry))
		var err error
		switch _, replaced := w.Files[path]; {
		case replaced:
		case w.onTheWay[path] || copies && entry.IsDir():
			if err = os.Mkdir(w.target(path), 0o755); err == nil {
				err = w.fill(path, copying && copies)
			}
		case entry.IsDir() && entry.Name() == ".git" && copying:
			err = w.fillGit(path)
		case entry.Type() == fs.ModeSymlink:
			err = w.copyLink(path)
		case copies && entry.Type().IsRegular():
			err = w.copyFile(path)
		default:
			err = w.link(path, path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // it has gone meanwhile
			return err
		}
	}
	return nil
}

// fillGit makes a real directory of a repository's own, since code that lists files would take a link for a file.
// Its files are copied, as git refuses a HEAD that is a link.
func (w *shadowWriter) fillGit(dir string) error {
	errs := []error{os.Mkdir(w.target(dir), 0o755)}
	entries, _ := os.ReadDir(dir) // as in fill
	for _, entry := range entries {
		var err error
		if path := filepath.Join(dir, entry.Name()); entry.Type().IsRegular() {
			err = w.copyFile(path)
		} else {
			err = w.link(path, path)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// affords reports whether an entry outside Copied is to be copied, and counts its cost if so.
func (w *shadowWriter) affords(path string, entry fs.DirEntry) bool {
	if w.Around == "" || !Within(w.Around, path) || w.spent > mostAround {
		return false
	}
	info, err := entry.Info()
	if err != nil || info.Size() > largestAround {
		return false
	}
	w.spent += info.Size() + perEntry
	return true
}

// copyLink keeps a link inside the shadow.
func (w *shadowWriter) copyLink(path string) error {
	destination, err := os.Readlink(path)
	if err != nil {
		return err
	}
	if strings.HasPrefix(destination, w.root) {
		destination = w.target(destination)
	}
	return w.link(destination, path)
}

// link puts a link to destination in the place of path. Windows allows that only with a privilege. Without it,
// a file of the user's repository is copied whatever its size, and all else is left out.
func (w *shadowWriter) link(destination, path string) error {
	err := w.symlink(destination, w.target(path))
	if !errors.Is(err, errNoPrivilege) {
		return err
	}
	isOwn := slices.ContainsFunc(append(slices.Clip(w.Copied), w.Around), func(dir string) bool { return dir != "" && Within(dir, path) })
	if real, err := filepath.EvalSymlinks(path); err == nil && w.Files[real] != nil { // it must show this version
		return create(w.target(path), 0o644, bytes.NewReader(w.Files[real]))
	}
	if in, err := os.Open(path); err == nil {
		defer in.Close()
		if info, err := in.Stat(); err == nil && info.Mode().IsRegular() && isOwn {
			return create(w.target(path), info.Mode().Perm(), in)
		}
	}
	return nil
}

// errNoPrivilege is Windows' ERROR_PRIVILEGE_NOT_HELD. No other system has an error of that number.
const errNoPrivilege = syscall.Errno(1314)

func (w *shadowWriter) copyFile(path string) error {
	in, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return w.link(path, path)
	} else if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if err := create(w.target(path), info.Mode().Perm(), in); err != nil {
		return err
	}
	return os.Chtimes(w.target(path), info.ModTime(), info.ModTime())
}
