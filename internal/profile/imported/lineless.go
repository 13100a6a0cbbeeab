package imported

import (
	"go/ast"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// This file is for profiles that name functions but no lines, as those of eBPF profilers do.

// noFile stands for the file of such a function, in the directory that a trimmed build would give it.
const noFile = "?"

// placeLineless puts each function that has no lines where the user's packages declare it, if they do.
func (m *Matching) placeLineless(p *profile.Profile, own []*gotool.Package) {
	if slices.ContainsFunc(p.Location, func(l *profile.Location) bool { return len(l.Line) > 0 && l.Line[0].Line > 0 }) && !slices.Contains(p.Comments, noFile) {
		return
	}
	if !slices.Contains(p.Comments, noFile) {
		p.Comments = append(p.Comments, noFile) // for the next matching, as it has lines from here on
	}
	for _, fn := range p.Function {
		if fn.Name == hotspot.LeftOutCalls {
			continue
		}
		importPath, _ := splitName(fn.Name)
		fn.Filename, fn.StartLine, m.Lineless[fn.Name] = path.Join(importPath, noFile), 0, true
		if file, decl := m.findDeclaration(fn, own); decl != nil {
			fn.Filename, fn.StartLine = filepath.ToSlash(file.Path), int64(file.Line(decl.Pos()))
		}
	}
	for _, location := range p.Location {
		for i, line := range location.Line {
			location.Line[i].Line = line.Function.StartLine
		}
	}
}

// findDeclaration goes by a function's name alone. For a closure, it finds the function around it.
func (m *Matching) findDeclaration(fn *profile.Function, own []*gotool.Package) (*source.File, *ast.FuncDecl) {
	importPath, name := splitName(fn.Name)
	if generated := generatedName.FindStringIndex(name); generated != nil {
		name = name[:generated[0]]
	}
	for _, pkg := range own {
		if pkg.ImportPath != importPath && (importPath != "main" || pkg.Name != "main") {
			continue
		}
		for _, local := range pkg.Sources() {
			if decl := declarationOf(m.parse(local), name); decl != nil {
				return m.parse(local), decl
			}
		}
	}
	return nil, nil
}
