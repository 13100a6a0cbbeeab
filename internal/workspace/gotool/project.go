package gotool

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Project is the code that the user pointed hotline at.
type Project struct {
	*Tool
	Root    string     // the module's root, or the directory above several
	Typed   string     // the targets, as the user gave them
	Targets []*Package // what the patterns matched
	// Packages holds the targets and all that their tests depend on.
	Packages []*Package

	// Disk is the code as it was when the project was loaded.
	Disk edit.Snapshot

	patterns []string
	mu       sync.Mutex // guards the rest
	byDir    map[string]*Package
	tempDirs []string
}

// Load returns the packages that patterns match. The user typed them as typed.
func (t *Tool) Load(ctx context.Context, patterns []string, typed string) (*Project, error) {
	p := &Project{Tool: t, Typed: typed, patterns: patterns}
	if err := p.requireModule(patterns); err != nil {
		return nil, err
	}
	var err error
	if p.Targets, err = p.List(ctx, edit.Snapshot{}, patterns...); err != nil {
		return nil, err
	}
	if len(p.Targets) == 0 {
		return nil, fmt.Errorf("%s matches no Go packages\nif their files have build constraints, pass --tags", typed)
	}
	if err := p.FirstError(p.Targets); err != nil {
		hint := `check the target with "go list"`
		if strings.Contains(err.Error(), "build constraints") {
			hint = "pass the package's build tags with --tags"
		}
		return nil, fmt.Errorf("cannot load %s:\n%w\n%s", typed, err, hint)
	}
	return p, p.AddTargets(ctx)
}

// TempDir returns a new directory that lasts until Close.
func (p *Project) TempDir(purpose string) (string, error) {
	dir, err := p.tempDir(purpose)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tempDirs = append(p.tempDirs, dir)
	return dir, err
}

// Close removes the project's temporary files. What was built stays with the tool.
func (p *Project) Close() {
	for _, dir := range p.tempDirs {
		os.RemoveAll(dir)
	}
}

// AddTargets adds packages to the targets, loads all that those depend on, and takes the snapshot.
func (p *Project) AddTargets(ctx context.Context, more ...*Package) (err error) {
	p.Targets, p.patterns = append(p.Targets, more...), append(p.patterns, ImportPaths(more)...)
	if p.Packages, err = p.ListForTests(ctx, edit.Snapshot{}, ImportPaths(p.Targets)...); err != nil {
		return err
	}
	p.byDir = make(map[string]*Package, len(p.Packages))
	for _, pkg := range p.Packages {
		p.byDir[pkg.Dir] = pkg
	}
	p.Root = p.moduleRoot(p.Targets[0])
	for _, target := range p.Targets {
		p.Root = edit.CommonDir(p.Root, p.moduleRoot(target))
	}
	for _, dir := range p.joined {
		p.Root = edit.CommonDir(p.Root, dir)
	}
	p.Disk, err = p.capture()
	return err
}

func (p *Project) requireModule(patterns []string) error {
	inModule := p.Env.GOMOD != "" && p.Env.GOMOD != os.DevNull || p.Env.GOWORK != "" && p.Env.GOWORK != "off"
	if inModule || !slices.ContainsFunc(patterns, isLocal) {
		return nil
	}
	if root, ok := findUp(p.dir, "go.mod"); ok {
		return fmt.Errorf("the go command ignores %s, so modules are turned off\nunset GO111MODULE", filepath.Join(root, "go.mod"))
	}
	return fmt.Errorf("%s is not in a Go module: there is no go.mod in it or above it\nname a directory of a module, or make one with \"go mod init\"", p.dir)
}

func (p *Project) moduleRoot(pkg *Package) string {
	switch {
	case pkg.Standard:
		return strings.TrimSuffix(pkg.Dir, string(filepath.Separator)+filepath.FromSlash(pkg.ImportPath))
	case pkg.Module != nil && pkg.Module.Dir != "":
		return pkg.Module.Dir
	}
	return pkg.Dir
}

// PackageOf returns the package that a file belongs to, or nil.
func (p *Project) PackageOf(file string) *Package {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byDir[filepath.Dir(p.Original(filepath.FromSlash(file)))]
}

// Owns reports whether a package is the user's code: a part of their modules
// or, when they name code of others, a target or a package below one.
func (p *Project) Owns(pkg *Package) bool {
	if pkg.Module != nil && pkg.Module.Main {
		return true
	}
	return slices.ContainsFunc(p.Targets, func(target *Package) bool {
		isOthers := target.Module == nil || !target.Module.Main
		return isOthers && edit.Within(target.Dir, pkg.Dir) && p.moduleRoot(target) == p.moduleRoot(pkg)
	})
}

// ReadOnly says why a package's files must not be rewritten, or returns "".
func (p *Project) ReadOnly(pkg *Package) string {
	switch {
	case !p.CanOverlay(pkg):
		return "the file is in the module cache"
	case pkg.Standard:
		return "the file is part of the Go installation"
	case pkg.Module == nil || !pkg.Module.Main:
		return "the file belongs to a dependency"
	}
	return ""
}

// Relative returns a path as results show it.
func (p *Project) Relative(path string) string { return edit.Relative(p.Root, p.Original(path)) }

// CanOverlay reports whether the go command lets an overlay add to a package.
func (p *Project) CanOverlay(pkg *Package) bool {
	return p.Env.GOMODCACHE == "" || !edit.Within(p.Env.GOMODCACHE, pkg.Dir)
}

// ListOwn returns all packages of the user's modules, as they are in a snapshot.
func (t *Tool) ListOwn(ctx context.Context, snapshot edit.Snapshot) ([]*Package, error) {
	out, err := t.run(ctx, "list", "-m", "-f={{.Dir}}")
	if err != nil {
		return nil, err
	}
	var patterns []string
	for dir := range strings.Lines(string(out)) {
		if dir = strings.TrimSpace(dir); dir != "" {
			patterns = append(patterns, dotted(edit.Relative(t.dir, dir))+"/...")
		}
	}
	return t.List(ctx, snapshot, patterns...)
}

// ListModule returns the packages of the module or workspace that holds dir, or
// none if there is no such thing.
func ListModule(ctx context.Context, dir string, flags Flags) ([]*Package, error) {
	root, ok := findUp(dir, "go.mod")
	if !ok {
		if root, ok = findUp(dir, "go.work"); !ok {
			return nil, nil
		}
	}
	tool, err := Open(ctx, root, flags)
	if err != nil {
		return nil, err
	}
	defer tool.Close()
	packages, err := tool.ListOwn(ctx, edit.Snapshot{})
	return slices.DeleteFunc(packages, func(pkg *Package) bool { return pkg.Module == nil || pkg.Dir == "" }), err
}

// Neighbours returns the other packages of the targets' module that import a
// target or lie below one.
func (p *Project) Neighbours(ctx context.Context) ([]*Package, error) {
	var packages []*Package
	var err error
	switch first := p.Targets[0]; {
	case first.Standard:
		packages, err = p.List(ctx, p.Disk, "std")
	case first.Module != nil && first.Module.Main:
		packages, err = p.ListOwn(ctx, p.Disk)
	}
	return slices.DeleteFunc(packages, func(pkg *Package) bool {
		imports := slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports)
		return pkg.Error != nil || slices.Contains(ImportPaths(p.Targets), pkg.ImportPath) || !slices.ContainsFunc(p.Targets, func(target *Package) bool {
			return edit.Within(target.Dir, pkg.Dir) || slices.Contains(imports, target.ImportPath)
		})
	}), err
}

// TargetsIn returns the targets as they are in a snapshot, which may have other files
// and other packages than the disk.
func (p *Project) TargetsIn(ctx context.Context, snapshot edit.Snapshot) ([]*Package, error) {
	if snapshot.ID() == p.Disk.ID() {
		return p.Targets, nil
	}
	packages, err := p.List(ctx, snapshot, p.patterns...)
	packages = slices.DeleteFunc(packages, func(pkg *Package) bool { return len(pkg.Inputs()) == 0 })
	p.remember(packages)
	return packages, err
}

// remember makes packages known to PackageOf, unless their directories are.
func (p *Project) remember(packages []*Package) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pkg := range packages {
		p.byDir[pkg.Dir] = cmp.Or(p.byDir[pkg.Dir], pkg)
	}
}

// ConfinedTestCommand is TestCommand for a process that can read the project, and write only to a new folder.
func (p *Project) ConfinedTestCommand(ctx context.Context, b Build, pkg *Package) (proc.Command, error) {
	cmd, err := p.TestCommand(ctx, b, pkg)
	if err != nil {
		return proc.Command{}, err
	}
	root, err := p.PathIn(b.Snapshot, p.Root)
	if err != nil {
		return proc.Command{}, err
	}
	scratch, err := p.TempDir("confined")
	confinement := &proc.Confinement{Scratch: scratch, Readable: []string{root, p.Root, cmd.Dir}}
	return proc.Command{Path: cmd.Path, LastArgs: cmd.LastArgs, Dir: cmd.Dir, Confined: confinement}, err
}

// MayRunOtherCode reports whether a package or its tests may run code that is not in their binary, as a child process or a plugin.
func (p *Project) MayRunOtherCode(pkg *Package) bool {
	seen := make(map[string]bool)
	for paths := slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports); len(paths) > 0; paths = paths[1:] {
		if paths[0] == "os/exec" || paths[0] == "plugin" {
			return true
		}
		i := slices.IndexFunc(p.Packages, func(other *Package) bool { return other.ImportPath == paths[0] })
		if i >= 0 && !seen[paths[0]] && !p.Packages[i].Standard {
			seen[paths[0]], paths = true, append(paths, p.Packages[i].Imports...)
		}
	}
	return false
}
