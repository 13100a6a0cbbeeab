// Package edit holds versions of the user's files as plain data. A Snapshot is one whole version, and a Tree
// is some files to lay over one. It also turns the Changes between two versions into a patch, or writes them to disk.
package edit

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// A Tree holds the contents of some files, by absolute path. Nil contents mean that the file is absent.
type Tree map[string][]byte

// With returns t with the files of changes laid over it.
func (t Tree) With(changes Tree) Tree {
	merged := make(Tree, len(t)+len(changes))
	maps.Copy(merged, t)
	maps.Copy(merged, changes)
	return merged
}

// Paths returns the files of t, sorted.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// ID is the same for trees that have the same contents at the same paths.
func (t Tree) ID() string {
	sum := sha256.New()
	for _, path := range t.Paths() {
		fmt.Fprintf(sum, "%q %t %d\n%s", path, t[path] == nil, len(t[path]), t[path])
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// ReadDisk returns what a file holds now, or nil if it is absent.
func ReadDisk(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}
