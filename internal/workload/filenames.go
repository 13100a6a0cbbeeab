package workload

import (
	"go/ast"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// NameOriginals makes profiles name the user's own files, and not those of a copy.
func NameOriginals(project *gotool.Project, profiles ...*profile.Profile) {
	for _, p := range profiles {
		for _, fn := range p.Function {
			fn.Filename = project.Original(fn.Filename)
			if strings.HasPrefix(fn.Filename, filepath.ToSlash(project.Env.GOROOT)) {
				bringHome(project, p, fn)
			}
		}
		// Inlined code with no frame of its own also lends its line to the function around it.
		for _, location := range p.Location {
			for i, line := range location.Line {
				if fn := line.Function; fn != nil && line.Line < fn.StartLine && filepath.Ext(fn.Filename) == ".go" {
					location.Line[i].Line = fn.StartLine
				}
			}
		}
	}
}

// bringHome mends a function of the user's that has the file of standard code which was inlined into it.
// The runtime names a function's file after its first sample, which may be of such code with no frame of its own.
func bringHome(project *gotool.Project, p *profile.Profile, fn *profile.Function) {
	i := slices.IndexFunc(project.Packages, func(pkg *gotool.Package) bool {
		return !pkg.Standard && strings.HasPrefix(strings.ReplaceAll(fn.Name, "%2e", "."), pkg.ImportPath+".") && project.Owns(pkg)
	})
	if i < 0 {
		return
	}
	name := hotspot.Frame{Function: fn.Name}.ShortName()
	name = strings.TrimPrefix(name, filepath.Base(project.Packages[i].ImportPath)+".")
	for _, file := range source.ParseAll(project.Disk, project.Packages[i].Sources()) {
		for _, decl := range file.Syntax.Decls {
			if decl, ok := decl.(*ast.FuncDecl); !ok || source.FunctionName(decl) != name {
				continue
			}
			// The function may have moved in the version that ran.
			first, length := fn.StartLine, int64(file.Lines(decl).End-file.Lines(decl).Start)
			fn.Filename = file.Path
			for _, location := range p.Location {
				for j, line := range location.Line {
					if line.Function == fn && line.Line >= first+length {
						location.Line[j].Line = first
					}
				}
			}
		}
	}
}
