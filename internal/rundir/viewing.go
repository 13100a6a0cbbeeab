package rundir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The sides of profiles and sources. Without one, they are of the code as it was on disk.
const (
	SideOld     = "old"
	SideNew     = "new"
	SideChecked = "checked" // the source that the coverage check ran
)

// IsProfile reports whether pprof reads the file.
func (f File) IsProfile() bool {
	return slices.Contains([]string{"cpu", "allocs", "heap", "block", "mutex", "wait", "goroutine"}, f.Kind)
}

// KeepBinary adds a program once, and returns its name. If there is no more room for programs, that is "".
func (d *Dir) KeepBinary(path string) (string, error) {
	const alwaysKept, room = 2, 64 << 20
	info, err := os.Stat(path)
	if name, known := d.kept[path]; known || err != nil || d.binaries >= alwaysKept && d.binarySize+info.Size() > room {
		return name, err
	}
	d.binaries, d.binarySize = d.binaries+1, d.binarySize+info.Size()
	d.kept[path] = fmt.Sprintf("bin/%d-%s", d.binaries, filepath.Base(path))
	return d.kept[path], d.add(File{Name: d.kept[path], Kind: KindBinary}, func(to string) error {
		if os.Link(path, to) == nil {
			return os.Chmod(to, 0o700) // the original has the same mode, and is still to be run
		}
		return copyFile(path, to)
	})
}

// KeepSource adds a source file once, unless read returns nil.
func (d *Dir) KeepSource(side, relative, original string, read func() []byte) error {
	// The go command must not take it for source, as the folder may be inside a module.
	name := filepath.ToSlash(filepath.Join("source", side, relative)) + ".txt"
	if d.kept[name] != "" || !filepath.IsLocal(relative) {
		return nil
	}
	d.kept[name] = name
	if text := read(); text != nil {
		return d.Save(File{Name: name, Kind: KindSource, Side: side, Original: original}, text)
	}
	return nil
}

// Refer lists a file that stays where it is, by its absolute path. A pipe, which cannot be read again, is left out.
func (d *Dir) Refer(path, kind string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.manifest.Files = append(d.manifest.Files, File{Name: path, Kind: kind, Modified: info.ModTime().UTC()})
	return d.writeManifest()
}

// Locate returns the path of a file of the run folder at dir.
func Locate(dir string, f File) (string, error) {
	path := f.Name
	if f.Modified.IsZero() {
		if path = filepath.Join(dir, f.Name); !filepath.IsLocal(f.Name) {
			return "", fmt.Errorf("%s lists %s, which is outside it", dir, f.Name)
		}
	}
	info, err := os.Stat(path)
	if err == nil && !f.Modified.IsZero() && !info.ModTime().Equal(f.Modified) {
		err = fmt.Errorf("%s has changed since that run\nrun hotline diagnose on it again", path)
	}
	return path, err
}

func lastMark() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "hotline", "last")
}

// markAsLast does so only if there is something to view, and only if it can.
func (d *Dir) markAsLast() {
	isViewable := func(f File) bool { return f.IsProfile() || f.Kind == KindTrace || f.Side == SideChecked }
	if mark := lastMark(); mark != "" && slices.ContainsFunc(d.manifest.Files, isViewable) && os.MkdirAll(filepath.Dir(mark), 0o700) == nil {
		_ = os.WriteFile(mark, []byte(d.path), 0o600)
	}
}

// Last returns the folder of the last run that has something to view.
func Last() (string, error) {
	path, _ := os.ReadFile(lastMark())
	if _, err := os.Stat(filepath.Join(strings.TrimSpace(string(path)), manifestName)); len(path) == 0 || err != nil {
		return "", errors.New("there is no run to view\nrun hotline diagnose first, or name the folder that --out made")
	}
	return strings.TrimSpace(string(path)), nil
}
