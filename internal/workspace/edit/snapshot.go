package edit

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A Snapshot is one whole version of the user's code: the disk as Capture found it, with edits
// laid over it. Later changes to the source on disk do not show in it. It is never modified.
type Snapshot struct {
	disk  *capture
	edits Tree
	sum   sums
}

// A capture holds the contents of the source files. Of the other files, which may be large, only its ID knows.
type capture struct {
	sum      sums
	digests  map[string]digest
	sources  Tree
	stamps   map[string]stamp // of the sources, and of their directories
	isSource func(path string) bool
}

// A digest stands for a file with its contents. That of several files is the exclusive or of theirs,
// so a version has the same one whichever of its files are on disk and whichever are edits.
type digest [sha256.Size]byte

func digestOf(path string, content []byte) digest {
	if content == nil {
		return digest{}
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q%s", path, content))
}

// sums are the digests of a version's source files, and of all its files.
type sums struct{ sources, all digest }

// toggle adds a file, or takes it out again.
func (s *sums) toggle(d digest, isSource bool) {
	if subtle.XORBytes(s.all[:], s.all[:], d[:]); isSource {
		subtle.XORBytes(s.sources[:], s.sources[:], d[:])
	}
}

// Stamp returns a digest of the sizes and the times of some files.
func Stamp(paths []string) string {
	stamps := make(Tree, len(paths))
	for _, path := range paths {
		stamps[path] = stampOf(path).text()
	}
	return stamps.ID()
}

func (s stamp) text() []byte {
	return fmt.Appendf(nil, "%d %d %d", s.size, s.modified.UnixNano(), s.changed)
}

type stamp struct {
	size     int64
	modified time.Time
	changed  int64
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime(), changeTime(path)}
}

// Capture returns the present state of files. It keeps the contents of those for which isSource
// holds. Its ID also depends on the size and the time of all others, and on environment.
func Capture(files []string, isSource func(path string) bool, environment string) (Snapshot, error) {
	c := &capture{sources: make(Tree), stamps: make(map[string]stamp), digests: make(map[string]digest), isSource: isSource}
	c.digests[""] = digestOf("", []byte(environment))
	for _, path := range files {
		now := stampOf(path)
		if !isSource(path) {
			c.digests[path] = digestOf("stamp of "+path, now.text())
			continue
		}
		content, err := ReadDisk(path)
		if os.IsPermission(err) {
			continue // a build that needs it says so
		} else if err != nil {
			return Snapshot{}, err
		}
		c.sources[path], c.digests[path], c.stamps[path] = content, digestOf(path, content), now
		if _, isKnown := c.stamps[filepath.Dir(path)]; !isKnown {
			c.stamps[filepath.Dir(path)] = stampOf(filepath.Dir(path))
		}
	}
	for path, d := range c.digests {
		_, isSource := c.sources[path]
		c.sum.toggle(d, isSource || path == "")
	}
	return Snapshot{disk: c, sum: c.sum}, nil
}

// Empty returns a snapshot that has captured nothing, for work on profiles whose source is not known.
func Empty() Snapshot { return Snapshot{disk: &capture{}} }

// FilesBelow lists the files in a directory and below it, without those of version control and node_modules.
func FilesBelow(dir string) (files []string) {
	dir += string(filepath.Separator)                                                 // in case it is a link
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // what cannot be read is in no build
		switch {
		case err != nil:
		case slices.Contains(linkedNames, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink && isRegular(path):
			files = append(files, path)
		}
		return nil
	})
	return files
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsZero reports whether s comes from no capture.
func (s Snapshot) IsZero() bool { return s.disk == nil }

// ID is the same for snapshots of the same files, even if they come from different captures.
func (s Snapshot) ID() string { return hex.EncodeToString(s.sum.all[:16]) }

// SourceID is the same for snapshots that differ only in files on disk that are no source.
func (s Snapshot) SourceID() string { return hex.EncodeToString(s.sum.sources[:16]) }

// DiskID is the ID of s without its edits.
func (s Snapshot) DiskID() string { return Snapshot{sum: s.disk.sum}.ID() }

// With returns s with files laid over it.
func (s Snapshot) With(files Tree) Snapshot {
	edits := s.edits.With(files)
	maps.DeleteFunc(edits, func(path string, content []byte) bool {
		captured, isCaptured := s.disk.sources[path]
		return isCaptured && isSame(captured, content)
	})
	if len(edits) == 0 {
		return Snapshot{disk: s.disk, sum: s.disk.sum}
	}
	sum := s.disk.sum
	for path, content := range edits {
		before, wasCaptured := s.disk.digests[path]
		_, wasSource := s.disk.sources[path]
		if !wasCaptured && content == nil { // it may lie on the disk, outside what was captured
			before = digestOf("no "+path, []byte{})
		}
		sum.toggle(before, wasSource || !wasCaptured)
		sum.toggle(digestOf(path, content), true)
	}
	return Snapshot{s.disk, edits, sum}
}

func isSame(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

// Edits returns the files that are laid over what was captured. The caller must not modify them.
func (s Snapshot) Edits() Tree { return s.edits }

// Read returns a file's contents, or nil if it is absent.
func (s Snapshot) Read(path string) ([]byte, error) {
	if content, ok := s.edits[path]; ok {
		return content, nil
	}
	if content, ok := s.disk.sources[path]; ok {
		return content, nil
	}
	if _, wasSeen := s.disk.stamps[filepath.Dir(path)]; wasSeen && s.disk.isSource(path) {
		return nil, nil
	}
	return ReadDisk(path)
}

// Sources returns the paths of the source files.
func (s Snapshot) Sources() []string {
	all := s.disk.sources.With(s.edits)
	return slices.DeleteFunc(all.Paths(), func(path string) bool { return all[path] == nil || !s.disk.isSource(path) })
}

// Drift returns the source files that have changed on disk since the capture, as they were then.
func (s Snapshot) Drift() Tree {
	drift := make(Tree)
	for path, then := range s.disk.stamps {
		if stampOf(path) == then {
			continue
		}
		if content, isFile := s.disk.sources[path]; isFile {
			if !IsOnDisk(path, content) {
				drift[path] = content
			}
			continue
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			file := filepath.Join(path, entry.Name())
			if _, wasThere := s.disk.sources[file]; !wasThere && s.disk.isSource(file) && isRegular(file) {
				drift[file] = nil
			}
		}
	}
	return drift
}

// IsOnDisk reports whether a file now has the given contents. Nil means absent.
func IsOnDisk(path string, content []byte) bool {
	now, err := ReadDisk(path)
	return err == nil && isSame(now, content)
}

// A Change is a file in two versions. Nil means absent.
type Change struct {
	Path          string
	Before, After []byte
}

// Changes returns the files that differ between two snapshots of one capture, sorted by path.
func Changes(before, after Snapshot) ([]Change, error) {
	var changes []Change
	for _, path := range before.edits.With(after.edits).Paths() {
		was, err := before.Read(path)
		if err != nil {
			return nil, err
		}
		is, err := after.Read(path)
		if err != nil {
			return nil, err
		}
		if !isSame(was, is) {
			changes = append(changes, Change{path, was, is})
		}
	}
	return changes, nil
}

// An Unapplied is a difference between two versions that snapshots cannot hold, so both have the file as it is on disk.
type Unapplied struct {
	Path string
	Why  Obstacle
}

// An Obstacle is what keeps a file out of a snapshot.
type Obstacle string

// The obstacles.
const (
	Submodule Obstacle = "is a submodule"
	Link      Obstacle = "is a symbolic link"
	NotAFile  Obstacle = "is no longer a file"
	TooLarge  Obstacle = "is too large to compare"
	OtherMode Obstacle = "has another mode"
)

// Describe says what follows from it, with its path as seen from dir.
func (u Unapplied) Describe(dir string) string {
	return fmt.Sprintf("%s has changed and %s, so both sides had it as it is on disk", Relative(dir, u.Path), u.Why)
}
