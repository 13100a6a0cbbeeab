package check

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/filenames"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// An inventory says what each changed file is to the code. A file that is in none
// of its lists is a dependency's, or one that no build can contain.
type inventory struct {
	// packages are the user's, and those outside the module whose Go files changed.
	packages []*gotool.Package
	edited   []*gotool.Package // with changed Go files
	// inputs are the changed files that a package embeds or that hold its C and assembly, by its import path.
	inputs map[string][]string
	// runTime are the changed files that the code may read as it runs.
	runTime map[string]runTimeFile
	goFiles []edit.Change // those that the packages or their tests are built from
	// tests are the changed test files and testdata, by the import path of their package.
	tests map[string][]edit.Change
	// others are the files that no code names, such as a README or a golden file.
	others []edit.Change
	// unbuilt are the source files that this build leaves out.
	unbuilt      []string
	dependencies bool     // their versions, or their vendored files, may have changed
	modules      []string // the dependencies whose lines in go.mod have changed
	directives   []string // the changed lines of go.mod whose effect no check can show
}

type runTimeFile struct {
	readers []*gotool.Package
	namedBy filenames.Literal
}

func (c *Checker) takeInventory(ctx context.Context, from, to edit.Snapshot) (*inventory, error) {
	files, err := edit.Changes(from, to)
	if err != nil {
		return nil, err
	}
	inv := &inventory{inputs: map[string][]string{}, runTime: map[string]runTimeFile{}, tests: map[string][]edit.Change{}}
	if inv.packages, err = c.Project.ListOwn(ctx, to); err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f edit.Change) bool {
		isDependency := gotool.IsModuleFile(f.Path) && !gotool.IsTestData(f.Path) || c.Project.IsVendoredFile(f.Path)
		inv.dependencies = inv.dependencies || isDependency
		if isDependency && !c.Project.IsVendoredFile(f.Path) {
			inv.addModuleFile(f)
		}
		return isDependency
	})
	files = slices.DeleteFunc(files, func(f edit.Change) bool { return inv.addBuilt(f, inv.packages) })
	if len(files) == 0 {
		return inv, nil
	}
	// The rest may be of a module that go.mod replaces by a directory, or be gone.
	own := gotool.ImportPaths(inv.packages)
	for side, tree := range []edit.Snapshot{to, from} {
		listed, err := c.Project.ListForTests(ctx, tree, own...)
		if err != nil && !isComplaint(err) {
			return nil, err
		}
		listed = slices.DeleteFunc(listed, func(pkg *gotool.Package) bool { return pkg.Standard || !c.Project.CanOverlay(pkg) })
		files = slices.DeleteFunc(files, func(f edit.Change) bool {
			return (f.After == nil) == (side == 1) && inv.addBuilt(f, listed)
		})
	}
	names := &filenames.Finder{Version: to}
	for _, f := range files {
		if inv.addSource(f, to) {
			continue
		}
		readers, namedBy, err := names.Readers(ctx, c.Project.Tool, inv.packages, f.Path)
		switch {
		case err != nil:
			return nil, err
		case len(readers) > 0 && !gotool.IsTest(f.Path):
			inv.runTime[f.Path] = runTimeFile{readers, namedBy}
		case filepath.Ext(f.Path) != ".pgo":
			inv.others = append(inv.others, f)
		}
	}
	return inv, nil
}

// addBuilt reports whether a file is an input, a test or the testdata of one of packages.
func (inv *inventory) addBuilt(f edit.Change, packages []*gotool.Package) (found bool) {
	for _, pkg := range packages {
		switch {
		case slices.Contains(pkg.Sources(), f.Path):
			inv.edited = appendNew(inv.edited, inv.adopt(pkg))
			inv.goFiles = append(inv.goFiles, f)
		case slices.Contains(pkg.Embedded(), f.Path) || slices.Contains(pkg.Foreign(), f.Path) && !isHeader(f.Path):
			inv.inputs[pkg.ImportPath] = append(inv.inputs[inv.adopt(pkg).ImportPath], f.Path)
		default:
			continue
		}
		found = true
	}
	if i := slices.IndexFunc(packages, func(pkg *gotool.Package) bool { return isTestOf(f.Path, pkg) }); i >= 0 && !found {
		inv.tests[packages[i].ImportPath] = append(inv.tests[packages[i].ImportPath], f)
		if !gotool.IsTestData(f.Path) {
			inv.goFiles = append(inv.goFiles, f)
		}
		return true
	}
	return found
}

// adopt returns the inventory's own entry for a package, which it adds if need be.
func (inv *inventory) adopt(pkg *gotool.Package) *gotool.Package {
	if i := slices.IndexFunc(inv.packages, func(p *gotool.Package) bool { return p.ImportPath == pkg.ImportPath }); i >= 0 {
		return inv.packages[i]
	}
	inv.packages = append(inv.packages, pkg)
	return pkg
}

// addSource reports whether a file that the go command does not list is code all the same.
func (inv *inventory) addSource(f edit.Change, tree edit.Snapshot) bool {
	isCode := gotool.IsSource(f.Path) && !gotool.IsTest(f.Path) && filepath.Ext(f.Path) != ".pgo"
	if isCode && filepath.Ext(f.Path) == ".go" {
		if mayAlterAnotherBuild(f, inv.packages) {
			inv.unbuilt = append(inv.unbuilt, f.Path)
		}
		return true
	}
	if includers := inv.includers(f.Path, tree); len(includers) > 0 {
		for _, pkg := range includers {
			inv.inputs[pkg.ImportPath] = append(inv.inputs[pkg.ImportPath], f.Path)
		}
		return true
	}
	if isCode && slices.ContainsFunc(inv.packages, func(pkg *gotool.Package) bool { return pkg.Dir == filepath.Dir(f.Path) }) {
		inv.unbuilt = append(inv.unbuilt, f.Path)
		return true
	}
	return false
}

func isHeader(path string) bool {
	return slices.Contains([]string{".h", ".hh", ".hpp", ".hxx", ".inc", ".inl"}, filepath.Ext(path))
}

// includers returns the packages whose C or assembly may take in a file. Those that mention its
// name do. A header may also come by way of another, and a library by a flag such as -lfoo.
func (inv *inventory) includers(path string, tree edit.Snapshot) (includers []*gotool.Package) {
	isOutside := !slices.ContainsFunc(inv.packages, func(pkg *gotool.Package) bool { return pkg.Dir == filepath.Dir(path) })
	for _, pkg := range inv.packages {
		if len(pkg.CgoFiles)+len(pkg.SFiles) == 0 {
			continue
		}
		mentions := slices.ContainsFunc(slices.Concat(pkg.Cgo(), pkg.Foreign()), func(file string) bool {
			text, _ := tree.Read(file)
			return bytes.Contains(text, []byte(filepath.Base(path)+`"`)) || bytes.Contains(text, []byte(filepath.Base(path)+">"))
		})
		isUnseen := len(pkg.CgoFiles) > 0 && (gotool.IsLibrary(path) || isHeader(path) || isOutside && gotool.IsForeign(path))
		if mentions || isUnseen && !gotool.IsTestData(path) {
			includers = append(includers, pkg)
		}
	}
	return includers
}

func isTestOf(file string, pkg *gotool.Package) bool {
	return strings.HasSuffix(file, "_test.go") && filepath.Dir(file) == pkg.Dir || edit.Within(filepath.Join(pkg.Dir, "testdata"), file)
}

// changed returns the packages that the change itself touches, tests aside.
func (inv *inventory) changed() []*gotool.Package {
	changed := slices.Clone(inv.edited)
	for _, pkg := range inv.packages {
		if inv.inputs[pkg.ImportPath] != nil {
			changed = appendNew(changed, pkg)
		}
		for _, file := range inv.runTime {
			if slices.Contains(file.readers, pkg) {
				changed = appendNew(changed, pkg)
			}
		}
	}
	return changed
}

// affected returns the changed packages first, as their tests are the likeliest to
// object, and then those that import them or whose tests have changed.
func (inv *inventory) affected() []*gotool.Package {
	affected := inv.changed()
	reaches := make(map[string]bool)
	for _, pkg := range affected {
		reaches[pkg.ImportPath] = true
	}
	isReached := func(path string) bool { return reaches[path] }
	for _, pkg := range inv.packages {
		reaches[pkg.ImportPath] = reaches[pkg.ImportPath] || slices.ContainsFunc(pkg.Deps, isReached)
	}
	for _, pkg := range inv.packages {
		imports := slices.ContainsFunc(slices.Concat(pkg.Deps, pkg.TestImports, pkg.XTestImports), isReached)
		if imports || inv.dependencies || inv.tests[pkg.ImportPath] != nil {
			affected = appendNew(affected, pkg)
		}
	}
	return affected
}

// isOnlyGo reports whether probes in Go statements can tell which benchmarks run the change.
func (inv *inventory) isOnlyGo() bool {
	return !inv.dependencies && len(inv.inputs)+len(inv.runTime) == 0
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
