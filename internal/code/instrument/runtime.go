package instrument

import (
	"bytes"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/rt"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// folderPrefix sets a runtime's folder apart from the user's.
const folderPrefix = "hotline_"

// A Runtime is one of hotline's packages, placed at the root of a module of the user's.
type Runtime struct {
	// Path is its import path there.
	Path string

	name         string // its folder in rt
	dir          string // the module's root
	importPrefix string // what replaces rt.ImportPrefix
}

// RuntimeIn places a package of rt, such as "gate" or "agent/start", in the module of pkg.
func RuntimeIn(pkg *gotool.Package, name string) Runtime {
	r := Runtime{name: name, importPrefix: folderPrefix}
	if pkg.Module != nil {
		r.dir, r.importPrefix = pkg.Module.Dir, pkg.Module.Path+"/"+folderPrefix
	} else { // the standard library
		r.dir = strings.TrimSuffix(pkg.Dir, filepath.FromSlash(pkg.ImportPath))
	}
	r.Path = r.importPrefix + name
	return r
}

// Files returns the runtime's files, and those of the runtimes that it imports.
func (r Runtime) Files() edit.Tree {
	files := make(edit.Tree)
	folders := []string{r.name}
	for i := 0; i < len(folders); i++ {
		names, _ := fs.Glob(rt.Source, folders[i]+"/*.go") // the source is embedded
		for _, name := range slices.DeleteFunc(names, gotool.IsTest) {
			text, _ := rt.Source.ReadFile(name)
			files[filepath.Join(r.dir, folderPrefix+filepath.FromSlash(name))] = r.relocate(text)
			for _, imported := range runtimeImport.FindAllSubmatch(text, -1) {
				if folder := string(imported[1]); !slices.Contains(folders, folder) {
					folders = append(folders, folder)
				}
			}
		}
	}
	return files
}

var runtimeImport = regexp.MustCompile(regexp.QuoteMeta(rt.ImportPrefix) + `([\w/]+)"`)

// relocate makes the imports of runtimes in a file refer to r's module.
func (r Runtime) relocate(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte(rt.ImportPrefix), []byte(r.importPrefix))
}

// alias is the name by which the user's files import the runtime.
func (r Runtime) alias() string { return folderPrefix + path.Base(r.name) }
