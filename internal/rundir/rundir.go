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
	"sync"
	"time"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/result"
)

// Format is the version of a run folder's layout.
const Format = 1

const (
	manifestName = "run.json"
	keptRuns     = 20
	// A folder this young may belong to a run that is still going.
	youngRun = 6 * time.Hour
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
		path, err = reuse(path)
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
	return d.add(file, func(path string) error { return os.WriteFile(path, content, 0o666) })
}

// SaveSecret is Save for a file that only its owner may read.
func (d *Dir) SaveSecret(name string, content []byte) error {
	return d.add(File{Name: name, Kind: KindSecret}, func(path string) error { return os.WriteFile(path, content, 0o600) })
}

// Move is like Save for a temporary file, which may be large.
func (d *Dir) Move(file File, from string) error {
	return d.add(file, func(path string) error {
		if os.Rename(from, path) == nil {
			return nil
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
	copied, err := os.Create(to)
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
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return errors.Join(write(path), d.writeManifest())
}

func (d *Dir) writeManifest() error {
	content, err := json.MarshalIndent(d.manifest, "", "  ")
	if err != nil {
		return err
	}
	return edit.WriteFile(filepath.Join(d.path, manifestName), append(content, '\n'))
}

// ReadManifest returns the manifest of the run folder at path.
func ReadManifest(path string) (Manifest, error) {
	name := filepath.Join(path, manifestName)
	content, err := edit.ReadText(name, 16<<20)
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

func reuse(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	earlier, err := ReadManifest(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, f := range earlier.Files {
		if filepath.IsLocal(f.Name) {
			os.Remove(filepath.Join(path, f.Name))
		}
	}
	return path, os.MkdirAll(path, 0o777)
}

func createInCache() (string, error) {
	cache, err := os.UserCacheDir()
	runs := filepath.Join(cache, "hotline", "runs")
	if err != nil || os.MkdirAll(runs, 0o700) != nil {
		// Containers often have no home; that is no reason to stop.
		return os.MkdirTemp("", "hotline-run-")
	}
	prune(runs, time.Now())
	return os.MkdirTemp(runs, time.Now().UTC().Format("20060102-150405-"))
}

// prune removes the oldest runs, so that with the next one keptRuns remain.
func prune(runs string, now time.Time) {
	entries, _ := os.ReadDir(runs) // sorted by name, and so by time
	for _, entry := range entries[:max(0, len(entries)-keptRuns+1)] {
		path := filepath.Join(runs, entry.Name())
		m, err := ReadManifest(path)
		finished := slices.ContainsFunc(m.Files, func(f File) bool { return f.Kind == KindResult })
		if err == nil && (finished || now.Sub(m.Started) > youngRun) {
			os.RemoveAll(path)
		}
	}
}

// The kinds of file in a run folder, besides profiles, whose kind is their own.
const (
	KindResult     = "result"     // what --json prints
	KindPatch      = "patch"      // a unified diff
	KindBenchmarks = "benchmarks" // Go benchmark text
	KindTrace      = "trace"      // an execution trace
	KindOutput     = "output"     // the end of what a program printed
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
	return d.Save(File{Name: "result.json", Kind: KindResult}, text)
}
