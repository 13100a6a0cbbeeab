package edit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
		now, err := Tree(nil).Read(f.target)
		if err != nil {
			return err
		}
		if !bytes.Equal(now, f.Before) {
			return fmt.Errorf("%s has changed since it was measured", f.Path)
		}
	}
	for i, f := range files {
		if err := replace(f.target, f.next); err != nil {
			for _, done := range files[:i] {
				err = errors.Join(err, replace(done.target, done.previous))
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
	if s.target, err = resolve(s.Path); err != nil {
		return err
	}
	if s.previous, err = writeBeside(s.target, s.Before); err != nil {
		return err
	}
	s.next, err = writeBeside(s.target, s.After)
	return err
}

func (s *stagedChange) discard() {
	os.Remove(s.previous)
	os.Remove(s.next)
}

// WriteFile replaces one file atomically. A device or a pipe is written to.
func WriteFile(path string, content []byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o644)
	}
	target, err := resolve(path)
	if err != nil {
		return err
	}
	next, err := writeBeside(target, append([]byte{}, content...))
	if err != nil {
		return err
	}
	defer os.Remove(next)
	return replace(target, next)
}

func resolve(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	return target, err
}

// writeBeside writes content to a new file with the directory, mode and
// owner of target.
func writeBeside(target string, content []byte) (string, error) {
	if content == nil {
		return "", nil
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return "", err
	}
	// The go command ignores names that start with a dot.
	f, err := os.CreateTemp(filepath.Dir(target), ".hotline-*")
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", target, errors.Unwrap(err))
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
		copyOwner(f, info)
	}
	_, err = f.Write(content)
	if err = errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		os.Remove(f.Name())
		return "", fmt.Errorf("cannot write %s: %w", target, err)
	}
	return f.Name(), nil
}

func replace(target, staged string) error {
	if staged == "" {
		return os.Remove(target)
	}
	return os.Rename(staged, target)
}
