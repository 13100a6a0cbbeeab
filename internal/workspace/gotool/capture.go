package gotool

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// capture takes the snapshot of the modules that lie on the user's disk: their own, and those that replace a dependency.
func (p *Project) capture() (edit.Snapshot, error) {
	modules, embedded := make(map[string]bool), make(map[string]bool)
	if filepath.IsAbs(p.Env.GOMOD) && filepath.Base(p.Env.GOMOD) == "go.mod" {
		modules[filepath.Dir(p.Env.GOMOD)] = true
	}
	for _, pkg := range p.Packages {
		if pkg.Module == nil || pkg.Module.Dir == "" || !p.CanOverlay(pkg) || p.IsVendoredFile(pkg.Dir) {
			continue
		}
		modules[pkg.Module.Dir] = true
		for _, path := range pkg.Embedded() {
			embedded[path] = true
		}
	}
	var files []string
	for dir := range modules {
		files = append(files, edit.FilesBelow(dir)...)
	}
	if filepath.IsAbs(p.Env.GOWORK) {
		files = append(files, p.Env.GOWORK)
	}
	isSource := func(path string) bool {
		isHidden := strings.ContainsAny(filepath.Base(path)[:1], "._") // as an editor's backups are
		isInModule := path == p.Env.GOWORK || slices.ContainsFunc(slices.Collect(maps.Keys(modules)), func(dir string) bool { return edit.Within(dir, path) })
		return embedded[path] || IsSource(path) && isInModule && !isHidden && !p.IsVendoredFile(path)
	}
	p.headerStamps = p.stampHeaders()
	return edit.Capture(files, isSource, p.environment+p.headerStamps.ID())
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
