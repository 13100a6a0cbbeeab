package gotool

import (
	"embed"
	"path/filepath"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// Inject returns the files that add one of hotline's own packages, embedded
// from dir, to a module of the user's, and its import path there.
func Inject(module *Module, source embed.FS, dir string) (edit.Tree, string) {
	files := make(edit.Tree)
	entries, _ := source.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			files[filepath.Join(module.Dir, "hotline_"+dir, entry.Name())], _ = source.ReadFile(dir + "/" + entry.Name())
		}
	}
	return files, module.Path + "/hotline_" + dir
}
