package imported

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/google/pprof/profile"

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
		importPath, name := splitName(fn.Name)
		if generated := generatedName.FindStringIndex(name); generated != nil {
			name = name[:generated[0]]
		}
		fn.Filename, fn.StartLine, m.Lineless[fn.Name] = path.Join(importPath, noFile), 0, true
		for _, pkg := range own {
			if pkg.ImportPath != importPath && (importPath != "main" || pkg.Name != "main") {
				continue
			}
			for _, local := range pkg.Sources() {
				if decl := declarationOf(m.parse(local), name); decl != nil {
					fn.Filename, fn.StartLine = filepath.ToSlash(local), int64(m.parse(local).Line(decl.Pos()))
				}
			}
		}
	}
	for _, location := range p.Location {
		for i, line := range location.Line {
			location.Line[i].Line = line.Function.StartLine
		}
	}
}
