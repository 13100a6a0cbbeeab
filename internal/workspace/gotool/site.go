package gotool

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// A site is where one version of the code is built and run.
//
// An overlay reaches only what the go command itself reads. C headers, and files
// that are read at run time, must really be there. So a version in which any such
// file differs from the disk gets a copy, and only its Go files stay in the overlay.
type site struct {
	copy    string // holds the whole file system as the version sees it; "" for the disk
	overlay string // the file for -overlay, or ""
}

type siteKey struct {
	tree   string
	inCopy bool
}

// path returns where a file of the disk is at the site.
func (s site) path(real string) string {
	if s.copy == "" {
		return real
	}
	return below(s.copy, real)
}

// below repeats an absolute path under dir.
func below(dir, path string) string {
	return filepath.Join(dir, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

func (t *Tool) siteOf(b Build) (site, error) {
	if b.Snapshot.IsZero() { // for the listing that comes before the first snapshot
		return site{}, nil
	}
	drift := b.Snapshot.Drift()
	return t.sites.Get(siteKey{b.Snapshot.DiskID() + b.Snapshot.ID() + drift.ID(), b.InCopy}, func() (s site, err error) {
		overlaid, copied := make(edit.Tree), make(edit.Tree)
		for path, content := range t.headerStamps.With(drift).With(b.Snapshot.Edits()) {
			if canOverlay(path) && !b.InCopy {
				overlaid[path] = content
			} else if !edit.IsOnDisk(path, content) {
				copied[path] = content
			}
		}
		if testDirs := newTestDirs(overlaid); b.InCopy || len(copied) > 0 || len(testDirs) > 0 {
			if s.copy, err = t.copyWith(b.Snapshot, copied, testDirs); err != nil {
				return site{}, err
			}
		}
		if len(overlaid) > 0 {
			s.overlay, err = t.writeOverlay(s, overlaid)
		}
		return s, err
	})
}

// The go command reads vendor/modules.txt from the disk, whatever the overlay says.
func canOverlay(path string) bool {
	return !IsTestData(path) && (filepath.Ext(path) == ".go" || IsModuleFile(path) && filepath.Base(path) != "modules.txt")
}

// IsOnlyOverlaid reports whether a program that is built from a snapshot, and not InCopy, finds another version of a file than the compiler did.
func IsOnlyOverlaid(snapshot edit.Snapshot, path string) bool {
	content, isLaidOver := snapshot.Edits()[path]
	return isLaidOver && canOverlay(path) && !edit.IsOnDisk(path, content)
}

// newTestDirs returns, sorted, the directories that the disk lacks and in which tree has tests. Those need them to run in.
func newTestDirs(tree edit.Tree) []string {
	var dirs []string
	for path, content := range tree {
		if content == nil || !IsTest(path) {
			continue
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// writeOverlay writes tree in the form that -overlay reads, and returns the file.
func (t *Tool) writeOverlay(s site, tree edit.Tree) (string, error) {
	dir, err := t.tempDir("overlay")
	if err != nil {
		return "", err
	}
	replace := make(map[string]string, len(tree))
	for path, content := range tree {
		backing := ""
		if content != nil {
			backing = below(dir, path) // for Original to find
			if err := os.MkdirAll(filepath.Dir(backing), 0o700); err != nil {
				return "", err
			}
			if err := os.WriteFile(backing, content, 0o600); err != nil {
				return "", err
			}
		}
		// An absolute path in go.mod leads out of a copy, back to the disk.
		replace[path], replace[s.path(path)] = backing, backing
	}
	index, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	return dir + ".json", os.WriteFile(dir+".json", index, 0o600)
}

// envAt returns the variables that a process needs to run at a site.
func (t *Tool) envAt(s site) []string {
	if s.copy == "" || !filepath.IsAbs(t.Env.GOWORK) {
		return nil
	}
	return []string{"GOWORK=" + s.path(t.Env.GOWORK)}
}

// PathIn returns where a program that was built from a snapshot finds a file or a directory of the disk.
func (t *Tool) PathIn(snapshot edit.Snapshot, path string) (string, error) {
	s, err := t.siteOf(Build{Snapshot: snapshot})
	return s.path(path), err
}

// siteName matches what follows the scratch directory in the path of a file in a copy or behind an overlay.
var siteName = regexp.MustCompile(`^[/\\](?:copy|overlay)-\d+`)

// Original returns text with the paths of the disk in place of those of copies and overlays.
func (t *Tool) Original(text string) string {
	text = withoutSites(text, t.scratch, filepath.VolumeName(t.dir))
	if slashed := filepath.ToSlash(t.scratch); slashed != t.scratch { // on Windows, profiles and stacks spell paths so
		text = withoutSites(text, slashed, filepath.VolumeName(t.dir))
	}
	return text
}

func withoutSites(text, scratch, volume string) string {
	parts := strings.Split(text, scratch)
	for i := 1; i < len(parts); i++ {
		if name := siteName.FindString(parts[i]); name != "" {
			parts[i] = volume + parts[i][len(name):]
		} else {
			parts[i] = scratch + parts[i]
		}
	}
	return strings.Join(parts, "")
}

// The go command gives a path relative to its directory where that is shorter.
var relativeBacking = regexp.MustCompile(`\.\.\S*overlay-\d+`)

// unmask makes the paths in a message of the go command those that the user knows.
func (t *Tool) unmask(message string) string {
	message = relativeBacking.ReplaceAllString(t.Original(message), "")
	return strings.ReplaceAll(message, t.dir+string(filepath.Separator), "")
}
