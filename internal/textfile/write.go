package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces one file atomically. A device or a pipe is written to.
func Write(path string, content []byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o644)
	}
	target, err := Resolve(path)
	if err != nil {
		return err
	}
	next, err := Stage(target, append([]byte{}, content...))
	if err != nil {
		return err
	}
	defer os.Remove(next)
	return Replace(target, next)
}

// Resolve returns the file that a path leads to. Renaming over a symbolic link would replace the link.
func Resolve(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	return target, err
}

// Stage writes content to a new file with the directory, mode and
// owner of target. For nil content it returns "".
func Stage(target string, content []byte) (string, error) {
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

// Replace puts a staged file in the place of target, or removes target if there is none.
func Replace(target, staged string) error {
	if staged == "" {
		return os.Remove(target)
	}
	return os.Rename(staged, target)
}
