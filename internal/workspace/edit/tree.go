// Package edit holds versions of the user's files as plain data, and turns
// the difference between two versions into a patch or writes it to disk.
package edit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// A Tree is a version of the user's files: what is on disk, except for the
// contents given here by absolute path. Nil contents mean that the file is
// absent. A Tree is never modified; the nil Tree is the disk itself.
type Tree map[string][]byte

// With returns t with the files of changes laid over it.
func (t Tree) With(changes Tree) Tree {
	merged := make(Tree, len(t)+len(changes))
	maps.Copy(merged, t)
	maps.Copy(merged, changes)
	return merged
}

// Read returns a file's contents, or nil if it is absent.
func (t Tree) Read(path string) ([]byte, error) {
	if content, ok := t[path]; ok {
		return content, nil
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Paths returns the files that t lays over the disk, sorted.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// ID is the same for trees that lay the same contents over the same paths.
func (t Tree) ID() string {
	sum := sha256.New()
	for _, path := range t.Paths() {
		fmt.Fprintf(sum, "%q %t %d\n%s", path, t[path] == nil, len(t[path]), t[path])
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// A Change is a file in two versions. Nil means absent.
type Change struct {
	Path          string
	Before, After []byte
}

// Changes returns the files that differ between two trees, sorted by path.
func Changes(before, after Tree) ([]Change, error) {
	var changes []Change
	for _, path := range before.With(after).Paths() {
		was, err := before.Read(path)
		if err != nil {
			return nil, err
		}
		is, err := after.Read(path)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(was, is) || (was == nil) != (is == nil) {
			changes = append(changes, Change{path, was, is})
		}
	}
	return changes, nil
}

// Snapshot returns a tree that holds what the given files contain now.
func Snapshot(paths []string) (Tree, error) {
	snapshot := make(Tree, len(paths))
	for _, path := range paths {
		content, err := Tree(nil).Read(path)
		if err != nil {
			return nil, err
		}
		snapshot[path] = content
	}
	return snapshot, nil
}
