package gotool

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// capture takes the snapshot of the modules that lie on the user's disk: their own, and those that replace a dependency.
func (p *Project) capture() (edit.Snapshot, error) {
	roots, embedded := make(map[string]bool), make(map[string]bool)
	// The targets may not need all of these, but the checks also build the packages that import the targets.
	own, replacing := localModules(p.Env.GOWORK)
	if filepath.Base(p.Env.GOMOD) == "go.mod" {
		own = append(own, filepath.Dir(p.Env.GOMOD))
	}
	own = append(own, p.joined...)
	for _, dir := range own {
		_, more := localModules(filepath.Join(dir, "go.mod"))
		replacing = append(replacing, more...)
	}
	for _, dir := range slices.Concat(own, replacing) {
		roots[dir] = true
	}
	for _, pkg := range p.Packages {
		if pkg.Module == nil || pkg.Module.Dir == "" || !p.CanOverlay(pkg) || p.IsVendoredFile(pkg.Dir) {
			continue
		}
		roots[pkg.Module.Dir] = true
		if real, _ := filepath.EvalSymlinks(pkg.Dir); real != pkg.Dir {
			roots[pkg.Dir] = true // the walk of its module does not follow links
		}
		for _, path := range pkg.Embedded() {
			embedded[path] = true
		}
	}
	var files []string
	for dir := range roots {
		files = append(files, edit.FilesBelow(dir)...)
	}
	if filepath.IsAbs(p.Env.GOWORK) {
		files = append(files, p.Env.GOWORK)
	}
	dirs := slices.Collect(maps.Keys(roots))
	isSource := func(path string) bool {
		isHidden := strings.ContainsAny(filepath.Base(path)[:1], "._") // as an editor's backups are
		isInModule := path == p.Env.GOWORK || slices.ContainsFunc(dirs, func(dir string) bool { return edit.Within(dir, path) })
		return embedded[path] || IsSource(path) && isInModule && !isHidden && !p.IsVendoredFile(path)
	}
	p.headerStamps, p.outside = p.stampHeaders(), p.stampOutside(files)
	return edit.Capture(files, isSource, p.environment+p.headerStamps.ID())
}

// localModules returns the directories that a go.work file uses, and those that it or a go.mod file puts in place of a module.
func localModules(file string) (used, replacing []string) {
	resolve := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(filepath.Dir(file), path)
	}
	content, _ := os.ReadFile(file) // the go command reports what is wrong with it
	var replacements []*modfile.Replace
	if work, err := modfile.ParseWork(file, content, nil); err == nil {
		replacements = work.Replace
		for _, use := range work.Use {
			used = append(used, resolve(use.Path))
		}
	} else if module, err := modfile.Parse(file, content, nil); err == nil {
		replacements = module.Replace
	}
	for _, r := range replacements {
		if r.New.Version == "" {
			replacing = append(replacing, resolve(r.New.Path))
		}
	}
	return used, replacing
}

const headerStampFile = "hotline_headers.go"

// stampHeaders returns a file for each of the user's packages with C or assembly, whose contents change
// with any header or library in the repository. The go command's cache sees only those in a package's own
// directory, and would serve code that was built with an older one.
func (p *Project) stampHeaders() edit.Tree {
	native := slices.DeleteFunc(slices.Clone(p.Packages), func(pkg *Package) bool {
		return len(pkg.CgoFiles)+len(pkg.SFiles) == 0 || p.ReadOnly(pkg) != ""
	})
	if len(native) == 0 {
		return nil
	}
	top, ok := edit.WorkTree(p.Root)
	if !ok {
		top = p.Root
	}
	headers, stamps := make(edit.Tree), make(edit.Tree)
	for _, path := range edit.FilesBelow(top) {
		if IsForeign(path) || IsLibrary(path) {
			headers[path], _ = edit.ReadDisk(path) // the compiler reports one that cannot be read
		}
	}
	for _, pkg := range native {
		stamps[filepath.Join(pkg.Dir, headerStampFile)] = fmt.Appendf(nil, "package %s\n\nconst _ = %q\n", pkg.Name, headers.ID())
	}
	return stamps
}
