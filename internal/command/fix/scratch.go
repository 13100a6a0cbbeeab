package fix

// This file lets another program edit a copy of the module, and reads its edits.

import (
	"bytes"
	"cmp"
	"fmt"
	"go/format"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// scratchEdits are how a copy differs from the current version.
type scratchEdits struct {
	files     edit.Tree
	discarded []string // the first few tests and data files that differ too
}

// editsOfCopy copies a version, calls run with the copy of the module, and returns the edits to that.
func (im *improver) editsOfCopy(version edit.Snapshot, run func(dir string) error) (scratchEdits, error) {
	scratch, err := im.Project.TempDir("scratch")
	if err != nil {
		return scratchEdits{}, err
	}
	defer os.RemoveAll(scratch)
	dir, err := im.copyModules(scratch, version)
	if err != nil {
		return scratchEdits{}, fmt.Errorf("cannot make a scratch copy of the module: %w", err)
	}
	if err := run(dir); err != nil {
		return scratchEdits{}, err
	}
	return im.editsIn(dir)
}

// copyModules also copies those that the module reaches by a relative path, so that it builds. It returns where the module itself is.
func (im *improver) copyModules(scratch string, version edit.Snapshot) (string, error) {
	dirs := []string{im.Project.Root}
	for _, pkg := range im.Project.Packages {
		if m := pkg.Module; m != nil && m.Replace != nil && strings.HasPrefix(m.Replace.Path, "..") && m.Dir != "" {
			dirs = append(dirs, m.Dir)
		}
	}
	slices.Sort(dirs)
	top := edit.CommonDir(im.Project.Root, dirs...)
	var copied []string
	for _, dir := range dirs {
		if slices.ContainsFunc(copied, func(outer string) bool { return edit.Within(outer, dir) }) {
			continue
		}
		if err := edit.Copy(dir, filepath.Join(scratch, edit.Relative(top, dir)), version); err != nil {
			return "", err
		}
		copied = append(copied, dir)
	}
	return filepath.Join(scratch, edit.Relative(top, im.Project.Root)), nil
}

// editsIn returns how the files in dir differ from the current version.
func (im *improver) editsIn(dir string) (scratchEdits, error) {
	const mostDiscarded = 5
	found, discarded, err := im.readCopy(dir)
	if err != nil {
		return scratchEdits{}, err
	}
	changes, err := edit.Changes(im.snapshot, im.snapshot.With(found))
	files := make(edit.Tree)
	for _, c := range changes {
		if im.Project.IsTestCode(c.Path) {
			discarded = append(discarded, c.Path)
		} else {
			files[c.Path] = formatted(c)
		}
	}
	if slices.ContainsFunc(discarded, im.Project.IsTestCode) {
		im.Warn("The proposed edits to tests and benchmarks were left out: a change is judged by the existing ones.")
	}
	edits := scratchEdits{files: files}
	for _, path := range discarded[:min(len(discarded), mostDiscarded)] {
		edits.discarded = append(edits.discarded, im.Project.Relative(path))
	}
	return edits, err
}

// readCopy returns all source files by their real paths, and the paths of the other files that are new or have another size.
func (im *improver) readCopy(dir string) (sources edit.Tree, others []string, err error) {
	sources = make(edit.Tree)
	for _, path := range im.snapshot.Sources() {
		if edit.Within(im.Project.Root, path) && !strings.Contains("/"+im.Project.Relative(path), "/.") {
			sources[path] = nil // unless it is still there
		}
	}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && path != dir && strings.HasPrefix(entry.Name(), ".") {
			return cmp.Or(err, fs.SkipDir)
		}
		real := filepath.Join(im.Project.Root, edit.Relative(dir, path))
		_, isInput := sources[real]
		switch {
		case !entry.Type().IsRegular():
		case isInput || gotool.IsSource(real):
			sources[real], err = edit.ReadDisk(path)
		case !hasSameSize(path, real):
			others = append(others, real)
		}
		return err
	})
	return sources, others, err
}

func hasSameSize(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && first.Size() == second.Size()
}

// formatted runs gofmt on a Go file, unless that would also touch lines which the change does not.
func formatted(c edit.Change) []byte {
	before, errBefore := format.Source(c.Before)
	after, errAfter := format.Source(c.After)
	if filepath.Ext(c.Path) != ".go" || c.After == nil || errBefore != nil || errAfter != nil || !bytes.Equal(before, c.Before) {
		return c.After
	}
	return after
}

// offLimitsIn describes the changes to files that no proposal may edit.
func (im *improver) offLimitsIn(changes []edit.Change) (sentences []string) {
	for _, c := range changes {
		if why := im.offLimits(c); why != "" {
			sentences = append(sentences, fmt.Sprintf("it edits %s, but %s", im.Project.Relative(c.Path), why))
		}
	}
	return sentences
}

func (im *improver) offLimits(c edit.Change) string {
	if slices.Contains(strings.Split(im.Project.Relative(c.Path), "/"), "vendor") {
		return "the file is vendored"
	}
	file, err := source.Parse(c.Path, c.Before)
	switch {
	case err != nil: // it is new, or not Go
	case file.Generated():
		return source.ErrGenerated.Error()
	case slices.ContainsFunc(edit.Compare(c.Before, c.After), func(h edit.Hunk) bool {
		return slices.ContainsFunc(file.Protected(), func(lines edit.Span) bool { return h.Old.Start < lines.End && lines.Start < h.Old.End })
	}):
		return source.ErrProtected.Error()
	}
	return ""
}
