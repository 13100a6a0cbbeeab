package differential

import (
	"bytes"
	"context"
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"path/filepath"
	"strings"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// capture returns the arguments that the tests pass to functions in the old
// version. They are only seeds, so tests that cannot run this way give none.
func (c *comparison) capture(ctx context.Context, home *source.Package, functions []*types.Func) (map[string][]driver.Call, error) {
	files, driverPath := Driver(home.Listed)
	var in instrument.Instrumenter
	for _, fn := range functions {
		pkg, decl, ok := c.old.declaration(fn)
		if !ok || pkg.Listed.ImportPath != home.Listed.ImportPath {
			continue
		}
		syntax := decl.Node().(*ast.FuncDecl)
		args := []string{fmt.Sprintf("%q", keyOf(fn))}
		for _, list := range []*ast.FieldList{syntax.Recv, syntax.Type.Params} {
			args = append(args, addresses(list)...)
		}
		in.Insert(instrument.Point{File: pkg.FileAt(syntax.Pos()), At: syntax.Body.Lbrace + 1}, "hotlineCapture("+strings.Join(args, ", ")+"); ")
	}
	instrumented := in.Files()
	instrumented[filepath.Join(home.Listed.Dir, "hotline_capture.go")] = fmt.Appendf(nil,
		"package %s\n\nimport hotlineDriver %q\n\nvar hotlineUnnamed chan int\n\nfunc hotlineCapture(name string, args ...interface{}) { hotlineDriver.Capture(name, args...) }\n",
		home.Listed.Name, driverPath)

	dir, err := c.Project.TempDir("captures")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	tree := c.From.With(files).With(instrumented)
	if err := c.RunTests(ctx, tree, home.Listed.ImportPath, driver.CaptureVariable+"="+dir); err != nil {
		return nil, err
	}
	return readCaptures(dir), nil
}

// addresses returns a pointer to each parameter. One with no name gets a stand-in.
func addresses(list *ast.FieldList) []string {
	var pointers []string
	if list == nil {
		return nil
	}
	for _, field := range list.List {
		if len(field.Names) == 0 {
			pointers = append(pointers, "&hotlineUnnamed")
		}
		for _, name := range field.Names {
			if name.Name == "_" {
				pointers = append(pointers, "&hotlineUnnamed")
			} else {
				pointers = append(pointers, "&"+name.Name)
			}
		}
	}
	return pointers
}

func readCaptures(dir string) map[string][]driver.Call {
	calls := make(map[string][]driver.Call)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		content, _ := edit.ReadDisk(filepath.Join(dir, entry.Name()))
		for _, call := range decodeAll[driver.Call](bytes.NewReader(content)) {
			calls[call.Function] = append(calls[call.Function], call)
		}
	}
	return calls
}
