package gotest

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"runtime"
	"strings"
	"testing"
)

// A second test in a package finds the names of the helpers taken.
func TestHelpersCompileUnderOtherNames(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("some helpers are for Linux")
	}
	var names []string
	for _, h := range allHelpers() {
		names = append(names, h.name)
	}
	pasted := paste(names, func(name string) bool { return !strings.HasSuffix(name, "2") })
	text := "package p\n"
	for path := range pasted.imports {
		text += fmt.Sprintf("import %q\n", path)
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", text+pasted.source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	config := types.Config{Importer: importer.Default(), Error: func(err error) { t.Error(err) }}
	if pkg, _ := config.Check("p", files, []*ast.File{file}, nil); pkg.Scope().Lookup("Describe2") == nil {
		t.Error("Describe did not get another name")
	}
}
