// Package rundir keeps the raw data of a run in a folder.
package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/textfile"
)

// Format is the version of a run folder's layout.
const Format = 1

const (
	manifestName = "run.json"
	// ResultName is the file with what --json prints.
	ResultName = "result.json"
	// PatchName is the file in which fix keeps its patch.
	PatchName = "fix.patch"
	// SeriesName is the folder in which it keeps each change as a commit.
	SeriesName = "patches"
)

// A run holds source, requests and what programs printed, so only its owner may read it.
const (
	dirMode  fs.FileMode = 0o700
	fileMode fs.FileMode = 0o600
)

// A Manifest says what a run folder holds.
type Manifest struct {
	Format  int       `json:"format"`
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	Files   []File    `json:"files"`
}

// A File is one file of a run folder.
type File struct {
	Name      string `json:"name"` // relative to the folder
	Kind      string `json:"kind"`
	Package   string `json:"package,omitempty"`
	Benchmark string `json:"benchmark,omitempty"`
	Side      string `json:"side,omitempty"`
	// Binary names the file of the program that a profile is of, if that was kept.
	Binary string `json:"binary,omitempty"`
	// Original is the path by which profiles know a source file.
	Original string `json:"original,omitempty"`
	// Modified is set for a file that stands elsewhere, whose Name is absolute.
	Modified time.Time `json:"modified,omitzero"`
}

// A Dir is a run folder that is being filled.
type Dir struct {
	path string

	mu       sync.Mutex
	manifest Manifest
	// kept holds the names of the binaries and sources so far, by where they came from.
	kept                 map[string]string
	binaries, binarySize int64
}

// Create starts a run folder at path or, if path is empty, in the user's
// cache. An earlier run at path is replaced; other files there are left alone.
func Create(path, command string) (*Dir, error) {
	var err error
	if path == "" {
		path, err = createInCache()
	} else {
		path, err = reuse(filepath.Clean(path))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the raw data: %w\nname one with --out DIR", err)
	}
	d := &Dir{path: path, kept: map[string]string{}, manifest: Manifest{Format: Format, Command: command, Started: time.Now().UTC(), Files: []File{}}}
	return d, d.writeManifest()
}

// Path returns the folder's absolute path.
func (d *Dir) Path() string { return d.path }

// Save adds a file to the folder, or replaces one that was saved before.
func (d *Dir) Save(file File, content []byte) error {
	return d.add(file, func(path string) error { return os.WriteFile(path, content, fileMode) })
}

// Move is like Save for a temporary file, which may be large.
func (d *Dir) Move(file File, from string) error {
	return d.add(file, func(path string) error {
		if os.Rename(from, path) == nil {
			return os.Chmod(path, fileMode)
		}
		defer os.Remove(from)
		return copyFile(from, path) // it is on another device
	})
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

func (d *Dir) add(file File, write func(path string) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	path := filepath.Join(d.path, filepath.FromSlash(file.Name))
	if !slices.ContainsFunc(d.manifest.Files, func(f File) bool { return f.Name == file.Name }) {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s is not from an earlier run and would be lost; name another folder with --out", path)
		}
		d.manifest.Files = append(d.manifest.Files, file)
	}
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	return errors.Join(write(path), d.writeManifest())
}

func (d *Dir) writeManifest() error {
	content, err := json.MarshalIndent(d.manifest, "", "  ")
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(d.path, ".hotline-") // which is private, whatever the last one was
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", filepath.Join(d.path, manifestName), errors.Unwrap(err))
	}
	defer os.Remove(next.Name())
	_, err = next.Write(append(content, '\n'))
	if err = errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), filepath.Join(d.path, manifestName))
}

// ReadManifest returns the manifest of the run folder at path.
func ReadManifest(path string) (Manifest, error) {
	name := filepath.Join(path, manifestName)
	content, err := textfile.ReadText(name, 16<<20)
	if err != nil {
		return Manifest{}, err
	}
	var m Manifest
	if err := json.Unmarshal(content, &m); err != nil || m.Format < 1 || m.Command == "" {
		return Manifest{}, fmt.Errorf("%s is not the manifest of a hotline run", name)
	}
	if m.Format > Format {
		return Manifest{}, fmt.Errorf("%s has format %d, which needs a newer hotline", name, m.Format)
	}
	return m, nil
}

// The kinds of file in a run folder, besides profiles, whose kind is their own.
const (
	KindResult     = "result"     // what --json prints
	KindPatch      = "patch"      // a unified diff
	KindCommit     = "commit"     // one change, as a mail for git am
	KindProposal   = "proposal"   // a commit that another program wrote
	KindBenchmarks = "benchmarks" // Go benchmark text
	KindTrace      = "trace"      // an execution trace
	KindOutput     = "output"     // the end of what a program printed
	KindTest       = "test"       // a counterexample
	KindBinary     = "binary"
	KindSecret     = "secret" // for the pods of a load
	KindSource     = "source"
)

// SaveResult stores what --json prints.
func (d *Dir) SaveResult(r result.Report) error {
	text, err := result.JSON(r)
	if err != nil {
		return err
	}
	d.markAsLast()
	return d.Save(File{Name: ResultName, Kind: KindResult}, text)
}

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
	taken := []string{manifestName, ResultName, "secret"}
	if command != "load" {
		taken = append(taken, PatchName, SeriesName, "old.txt", "new.txt", "output.txt", "default.pgo", "profiles", "traces", "bin", "source")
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
