package gotool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/store"
)

// A Package is what "go list" says of one.
type Package struct {
	ImportPath, Name, Dir string
	Standard, DepOnly     bool
	ForTest               string
	Module                *Module
	Export                string
	ImportMap             map[string]string

	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string
	EmbedFiles, SFiles, CFiles, HFiles           []string
	CXXFiles, MFiles, FFiles, SysoFiles          []string
	Imports, Deps, TestImports, XTestImports     []string

	Error *struct{ Pos, Err string }
}

// A Module is what "go list" says of a package's module.
type Module struct {
	Path, Version, Dir, GoMod, GoVersion string
	Main                                 bool
	Replace                              *Module
}

const listFields = "ImportPath,Name,Dir,Standard,DepOnly,ForTest,Module,Export,ImportMap," +
	"GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,EmbedFiles,SFiles,CFiles,HFiles,CXXFiles,MFiles,FFiles,SysoFiles," +
	"Imports,Deps,TestImports,XTestImports,Error"

// HasTests reports whether the package has test files.
func (p *Package) HasTests() bool { return len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 }

// Sources returns the paths of the package's Go files, without its tests.
func (p *Package) Sources() []string { return p.paths(p.GoFiles, p.CgoFiles) }

// TestSources returns the paths of the package's test files.
func (p *Package) TestSources() []string { return p.paths(p.TestGoFiles, p.XTestGoFiles) }

// Inputs returns the paths of all files that go into the package's test binary.
func (p *Package) Inputs() []string {
	return slices.Concat(p.Sources(), p.TestSources(), p.Embedded(), p.Foreign())
}

// Cgo returns the paths of the package's Go files that import "C".
func (p *Package) Cgo() []string { return p.paths(p.CgoFiles) }

// Embedded returns the paths of the files that the package embeds.
func (p *Package) Embedded() []string { return p.paths(p.EmbedFiles) }

// Foreign returns the paths of the package's code that is not Go.
func (p *Package) Foreign() []string {
	return p.paths(p.SFiles, p.CFiles, p.HFiles, p.CXXFiles, p.MFiles, p.FFiles, p.SysoFiles)
}

func (p *Package) paths(lists ...[]string) []string {
	paths := slices.Concat(lists...)
	for i, name := range paths {
		paths[i] = filepath.Join(p.Dir, name)
	}
	return paths
}

// List returns the packages that match patterns. One that cannot be loaded
// has its Error set.
func (t *Tool) List(ctx context.Context, snapshot edit.Snapshot, patterns ...string) ([]*Package, error) {
	return t.list(ctx, snapshot, nil, patterns)
}

// ListForTests returns the given packages and all that their tests depend on.
func (t *Tool) ListForTests(ctx context.Context, snapshot edit.Snapshot, importPaths ...string) ([]*Package, error) {
	packages, err := t.list(ctx, snapshot, []string{"-deps", "-test"}, importPaths)
	return slices.DeleteFunc(packages, func(p *Package) bool {
		isTestMain := p.Name == "main" && filepath.Ext(p.ImportPath) == ".test" && !slices.Contains(importPaths, p.ImportPath)
		return p.ForTest != "" || isTestMain
	}), err
}

// Compile compiles the given packages and returns them with their
// dependencies, each with the file that holds its export data.
func (t *Tool) Compile(ctx context.Context, snapshot edit.Snapshot, importPaths ...string) ([]*Package, error) {
	packages, err := t.list(ctx, snapshot, []string{"-deps", "-export"}, importPaths)
	if err != nil {
		return nil, err
	}
	return packages, t.FirstError(packages)
}

// FirstError returns the error of the first package that has one.
func (t *Tool) FirstError(packages []*Package) error {
	for _, p := range packages {
		if p.Error == nil {
			continue
		}
		text := p.Error.Err
		if p.Error.Pos != "" {
			text = p.Error.Pos + ": " + text
		}
		return &Error{t.unmask(strings.TrimSpace(text))}
	}
	return nil
}

func (t *Tool) list(ctx context.Context, snapshot edit.Snapshot, flags, patterns []string) ([]*Package, error) {
	args := slices.Concat(flags, []string{"-e", "-json=" + listFields, "--"}, patterns)
	var key store.Key
	if !snapshot.IsZero() {
		key = t.buildKey(Build{Snapshot: snapshot}).With(snapshot.ID(), "list").With(args...)
	}
	if out, ok := t.Store.Read(key); ok {
		// The go command trims its own cache.
		if packages, err := t.parseList(out); err == nil && !slices.ContainsFunc(packages, func(p *Package) bool { return p.Export != "" && !exists(p.Export) }) {
			return packages, nil
		}
	}
	cmd, err := t.command("list", Build{Snapshot: snapshot}, args...)
	if err != nil {
		return nil, err
	}
	out, err := t.output(ctx, cmd)
	if err != nil {
		return nil, err
	}
	packages, err := t.parseList(out)
	if err == nil && key != nil && t.FirstError(packages) == nil && len(snapshot.Drift()) == 0 {
		t.Store.Write(key, out)
	}
	return packages, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (t *Tool) parseList(out []byte) ([]*Package, error) {
	var packages []*Package
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		p := new(Package)
		if err := decoder.Decode(p); err != nil {
			return nil, fmt.Errorf("reading go list: %w", err)
		}
		p.GoFiles = slices.DeleteFunc(p.GoFiles, func(name string) bool { return name == headerStampFile })
		p.Dir = t.Original(p.Dir)
		for m := p.Module; m != nil; m = m.Replace {
			m.Dir, m.GoMod = t.Original(m.Dir), t.Original(m.GoMod)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// ImportPaths returns the import path of each package.
func ImportPaths(packages []*Package) []string {
	paths := make([]string, len(packages))
	for i, p := range packages {
		paths[i] = p.ImportPath
	}
	return paths
}
