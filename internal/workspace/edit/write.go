package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hotline/hotline/internal/textfile"
)

// Write makes all the changes on disk or none of them. It refuses if a file
// no longer holds the contents that its change starts from.
func Write(changes []Change) error {
	// Everything that can run out of space happens before the first rename.
	var files []*stagedChange
	defer func() {
		for _, f := range files {
			f.discard()
		}
	}()
	for _, c := range changes {
		f := &stagedChange{Change: c}
		files = append(files, f)
		if err := f.stage(); err != nil {
			return err
		}
	}
	for _, f := range files {
		now, err := ReadDisk(f.target)
		if err != nil {
			return err
		}
		if !bytes.Equal(now, f.Before) {
			return fmt.Errorf("%s has changed since it was measured", f.Path)
		}
	}
	for i, f := range files {
		if err := textfile.Replace(f.target, f.next); err != nil {
			for _, done := range files[:i] {
				err = errors.Join(err, textfile.Replace(done.target, done.previous))
			}
			return err
		}
	}
	return nil
}

// A stagedChange has both versions of a file ready beside it.
type stagedChange struct {
	Change
	target         string // Path after symlinks, which a rename would replace
	previous, next string // temporary files; "" for an absent file
}

func (s *stagedChange) stage() (err error) {
	if s.target, err = textfile.Resolve(s.Path); err != nil {
		return err
	}
	if s.previous, err = textfile.Stage(s.target, s.Before); err != nil {
		return err
	}
	s.next, err = textfile.Stage(s.target, s.After)
	return err
}

func (s *stagedChange) discard() {
	os.Remove(s.previous)
	os.Remove(s.next)
}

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
