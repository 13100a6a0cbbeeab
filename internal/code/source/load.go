// Package source gives the user's code as typed syntax, and rewrites it.
package source

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"go/version"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/gcexportdata"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Program is some of the user's packages in one version of their tree.
type Program struct {
	Packages []*Package
	Listed   []*gotool.Package // those, and all that they depend on
	files    map[string]*File
	loader   *loader
}

// File returns the file at path, or nil if it is not Go source of the program.
func (p *Program) File(path string) *File { return p.files[path] }

// FileAt returns the file that holds pos, or nil.
func (p *Program) FileAt(pos token.Pos) *File {
	for _, pkg := range p.Packages {
		if f := pkg.FileAt(pos); f != nil {
			return f
		}
	}
	return nil
}

// IsStandard reports whether a package is of the standard library.
func (p *Program) IsStandard(pkg *types.Package) bool {
	if pkg == nil {
		return false
	}
	i := slices.IndexFunc(p.Listed, func(listed *gotool.Package) bool { return listed.ImportPath == pkg.Path() })
	return i < 0 || p.Listed[i].Standard // only a rewrite imports what is not listed
}

// Import returns the types of packages that the program need not depend on.
func (p *Program) Import(ctx context.Context, importPaths ...string) (map[string]*types.Package, error) {
	if missing := slices.DeleteFunc(slices.Clone(importPaths), func(path string) bool { return p.loader.exports[path] != "" }); len(missing) > 0 {
		compiled, err := p.loader.tool.Compile(ctx, p.loader.snapshot, missing...)
		if err != nil {
			return nil, err
		}
		p.loader.note(compiled)
	}
	packages := make(map[string]*types.Package)
	for _, path := range importPaths {
		pkg, err := p.loader.importFor(ctx, new(gotool.Package), path)
		if err != nil {
			return nil, err
		}
		packages[path] = pkg
	}
	return packages, nil
}

// LoadEscapes asks the compiler what goes to the heap in some of the packages.
func (p *Program) LoadEscapes(ctx context.Context, importPaths ...string) error {
	if len(importPaths) == 0 {
		return nil
	}
	escapes, err := p.loader.tool.Escapes(ctx, gotool.WithTrueLines(p.Packages[0].tree, slices.Collect(maps.Keys(p.files))), importPaths...)
	for _, e := range escapes {
		if f := p.files[e.File]; f != nil && !slices.ContainsFunc(f.Escapes, e.IsAt) {
			f.Escapes = append(f.Escapes, e)
		}
	}
	return err
}

// A Package is a type-checked package, without its tests.
type Package struct {
	Program *Program
	Listed  *gotool.Package
	Fset    *token.FileSet
	Files   []*File
	Types   *types.Package
	Info    *types.Info
	Sizes   types.Sizes
	Root    inspector.Cursor

	tree     edit.Snapshot
	index    *index
	siblings *siblings
}

// Load type-checks the given packages as they are in tree. Their dependencies
// come from the compiler's export data. Callers that ask for the same packages share the result.
func Load(ctx context.Context, tool *gotool.Tool, tree edit.Snapshot, importPaths ...string) (*Program, error) {
	if len(importPaths) == 0 {
		return new(Program), nil
	}
	loaded, err := tool.Share(tree, strings.Join(importPaths, " "), func() (gotool.Loaded, error) { return load(ctx, tool, tree, importPaths) })
	if err != nil {
		return nil, err
	}
	return loaded.(*Program), nil
}

// FromSnapshot makes a Program a gotool.Loaded.
func (*Program) FromSnapshot() {}

func load(ctx context.Context, tool *gotool.Tool, tree edit.Snapshot, importPaths []string) (*Program, error) {
	program := &Program{files: make(map[string]*File)}
	listed, err := tool.Compile(ctx, tree, importPaths...)
	if err != nil {
		return nil, err
	}
	program.Listed = listed
	program.loader = &loader{tool: tool, snapshot: tree, fset: token.NewFileSet(), exports: map[string]string{}, imported: map[string]*types.Package{}}
	program.loader.note(listed)
	for _, p := range listed {
		if p.DepOnly {
			continue
		}
		pkg, err := program.loader.check(ctx, tree, p)
		if err != nil {
			return nil, program.loader.tooOld(p, err)
		}
		program.add(pkg)
	}
	return program, nil
}

// With type-checks the package anew after a rule's rewrite, without running the
// compiler. The rewrite must add no file, and change nothing that other packages see.
func (p *Package) With(ctx context.Context, changed edit.Tree) (*Package, error) {
	return p.Program.loader.check(ctx, p.tree.With(changed), p.Listed)
}

// Edited is With, for a package that then makes up a program of its own.
func (p *Package) Edited(ctx context.Context, changed edit.Tree) (*Package, error) {
	next, err := (&Program{Listed: p.Program.Listed, Packages: []*Package{p}, loader: p.Program.loader}).With(ctx, changed)
	if err != nil {
		return nil, err
	}
	return next.Packages[0], nil
}

// With does for all packages what Package.With does for one.
func (p *Program) With(ctx context.Context, changed edit.Tree) (*Program, error) {
	next := &Program{Listed: p.Listed, files: make(map[string]*File), loader: p.loader}
	for _, old := range p.Packages {
		pkg, err := old.With(ctx, changed)
		if err != nil {
			return nil, err
		}
		next.add(pkg)
	}
	return next, nil
}

func (p *Program) add(pkg *Package) {
	pkg.Program, p.Packages = p, append(p.Packages, pkg)
	for _, f := range pkg.Files {
		p.files[f.Path] = f
	}
}

type loader struct {
	tool     *gotool.Tool
	snapshot edit.Snapshot
	fset     *token.FileSet
	exports  map[string]string
	imported map[string]*types.Package
}

func (l *loader) note(compiled []*gotool.Package) {
	for _, p := range compiled {
		l.exports[p.ImportPath] = p.Export
	}
}

func (l *loader) check(ctx context.Context, tree edit.Snapshot, listed *gotool.Package) (*Package, error) {
	pkg := &Package{Listed: listed, Fset: l.fset, Sizes: types.SizesFor("gc", l.tool.Env.GOARCH), tree: tree}
	var syntax []*ast.File
	// Cgo files are read as the user wrote them, because those are the ones to
	// edit. What comes from C has an invalid type then, and rules leave it alone.
	for _, path := range slices.Sorted(slices.Values(listed.Sources())) {
		raw, err := tree.Read(path)
		if err != nil {
			return nil, err
		}
		f := &File{Path: path, Package: pkg, Raw: raw, Text: edit.Normalize(raw)}
		if f.Syntax, err = parser.ParseFile(l.fset, path, f.Text, parser.ParseComments|parser.SkipObjectResolution); err != nil {
			return nil, err
		}
		pkg.Files, syntax = append(pkg.Files, f), append(syntax, f.Syntax)
	}
	var firstErr error
	config := types.Config{
		Importer:    importerFunc(func(path string) (*types.Package, error) { return l.importFor(ctx, listed, path) }),
		FakeImportC: true,
		GoVersion:   languageVersion(listed, l.tool.Env.GOVERSION),
		Sizes:       pkg.Sizes,
		Error: func(err error) {
			if firstErr == nil {
				firstErr = err
			}
		},
	}
	pkg.Info = &types.Info{
		Types:        map[ast.Expr]types.TypeAndValue{},
		Defs:         map[*ast.Ident]types.Object{},
		Uses:         map[*ast.Ident]types.Object{},
		Implicits:    map[ast.Node]types.Object{},
		Instances:    map[*ast.Ident]types.Instance{},
		Selections:   map[*ast.SelectorExpr]*types.Selection{},
		Scopes:       map[ast.Node]*types.Scope{},
		FileVersions: map[*ast.File]string{},
	}
	pkg.Types, _ = config.Check(listed.ImportPath, l.fset, syntax, pkg.Info)
	if firstErr != nil && len(listed.CgoFiles) == 0 {
		return nil, firstErr
	}
	pkg.Root = inspector.New(syntax).Root()
	for c := range pkg.Root.Preorder() {
		if e, ok := c.Node().(ast.Expr); ok && len(listed.CgoFiles) > 0 && pkg.Info.TypeOf(e) == nil {
			pkg.Info.Types[e] = types.TypeAndValue{Type: types.Typ[types.Invalid]}
		}
	}
	for i, cursor := range slices.Collect(pkg.Root.Children()) {
		pkg.Files[i].Cursor = cursor
	}
	return pkg, nil
}

// tooOld explains an error in code that the compiler has accepted.
func (l *loader) tooOld(listed *gotool.Package, err error) error {
	return fmt.Errorf("this hotline, built with %s, cannot read %s, which %s compiles: %w\nrebuild hotline with that version of Go",
		runtime.Version(), listed.ImportPath, l.tool.Env.GOVERSION, err)
}

// languageVersion returns the version of Go whose features a package may use.
func languageVersion(listed *gotool.Package, toolchain string) string {
	switch {
	case listed.Module == nil:
		return min(version.Lang(toolchain), version.Lang(runtime.Version()))
	case listed.Module.GoVersion == "":
		return "go1.16" // as the go command assumes
	}
	return version.Lang("go" + listed.Module.GoVersion)
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func (l *loader) importFor(ctx context.Context, importer *gotool.Package, path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	if vendored, ok := importer.ImportMap[path]; ok {
		path = vendored
	}
	if pkg := l.imported[path]; pkg != nil && pkg.Complete() {
		return pkg, nil
	}
	if l.exports[path] == "" { // a rewrite has added the import
		compiled, err := l.tool.Compile(ctx, l.snapshot, path)
		if err != nil {
			return nil, err
		}
		l.note(compiled)
	}
	f, err := os.Open(l.exports[path])
	if err != nil {
		return nil, err
	}
	defer f.Close()
	//lint:ignore SA1019 Until Go 1.28 the file is an archive, which only NewReader opens.
	data, err := gcexportdata.NewReader(f)
	if err != nil {
		return nil, err
	}
	return gcexportdata.Read(data, l.fset, l.imported, path)
}

// Parse returns a file by itself, with no types.
func Parse(path string, raw []byte) (*File, error) {
	f := &File{Path: path, Package: &Package{Fset: token.NewFileSet()}, Raw: raw, Text: append([]byte{}, edit.Normalize(raw)...)}
	var err error
	if f.Syntax, err = parser.ParseFile(f.Package.Fset, path, f.Text, parser.ParseComments|parser.SkipObjectResolution); err != nil {
		return nil, err
	}
	f.Cursor, _ = inspector.New([]*ast.File{f.Syntax}).Root().FirstChild()
	return f, nil
}
