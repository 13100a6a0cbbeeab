// Package sourcetest loads a few lines of Go as typed syntax, for the tests of analyses and edits.
package sourcetest

import (
	"go/ast"
	"iter"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// Load type-checks text as the only file of a new module.
func Load(t *testing.T, text string) *source.File {
	t.Helper()
	return LoadIn(t, testmodule.Open(t, "-- p.go --\npackage p\n"), text)
}

// LoadIn type-checks text as the file p.go at the root of a test module.
func LoadIn(t *testing.T, project *gotool.Project, text string) *source.File {
	t.Helper()
	path := filepath.Join(project.Root, "p.go")
	program, err := source.Load(t.Context(), project.Tool, project.Disk.With(edit.Tree{path: []byte(text)}), "example.com/m")
	if err != nil {
		t.Fatal(err)
	}
	return program.File(path)
}

// Cases returns the functions of a file that have a comment, by that comment's text and in order.
// The comment is what a test expects of the function.
func Cases(file *source.File) iter.Seq2[string, inspector.Cursor] {
	return func(yield func(string, inspector.Cursor) bool) {
		for c := range file.Cursor.Preorder((*ast.FuncDecl)(nil)) {
			doc := c.Node().(*ast.FuncDecl).Doc
			if doc != nil && !yield(strings.TrimSpace(doc.Text()), c) {
				return
			}
		}
	}
}
