package edit

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy writes the directory from, as it is in a snapshot, to the directory to. It
// leaves out version control. A symbolic link to a file becomes a copy of the
// file, so that nothing done to the copy can reach the original.
func Copy(from, to string, snapshot Snapshot) error {
	files := snapshot.Drift().With(snapshot.Edits())
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name := entry.Name(); entry.IsDir() && (name == ".git" || name == ".hg" || path == to) {
			return fs.SkipDir
		}
		info, err := os.Stat(path)
		if _, laidOver := files[path]; err != nil || !info.Mode().IsRegular() || laidOver || entry.Name() == ".git" {
			return nil
		}
		in, err := os.Open(path)
		if err != nil {
			return err
		}
		defer in.Close()
		return create(filepath.Join(to, Relative(from, path)), info.Mode().Perm()|0o200, in)
	})
	for path, content := range files {
		if err == nil && content != nil && Within(from, path) {
			err = create(filepath.Join(to, Relative(from, path)), 0o644, bytes.NewReader(content))
		}
	}
	return err
}

func create(path string, mode fs.FileMode, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}
