package source

import (
	"go/ast"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// ParseAll returns those of paths that exist in a version and can be parsed, with no types.
func ParseAll(version edit.Snapshot, paths []string) (files []*File) {
	for _, path := range paths {
		content, _ := version.Read(path) // the build reports what is wrong with a file
		if file, err := Parse(path, content); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// Declarations holds the top-level ones of some files by name. A method goes with its type.
type Declarations map[string][]TopLevelDecl

// A TopLevelDecl is a function, or a group of types, variables or constants.
type TopLevelDecl struct {
	File *File
	inspector.Cursor
}

// DeclarationsIn returns those of some files.
func DeclarationsIn(files []*File) Declarations {
	all := make(Declarations)
	for _, file := range files {
		for _, decl := range file.Syntax.Decls {
			names := DeclaredNames(decl)
			if fn, ok := decl.(*ast.FuncDecl); ok {
				owner, _, _ := strings.Cut(FunctionName(fn), ".")
				names = []string{strings.Trim(owner, "(*)")}
			}
			for _, name := range names {
				all[name] = append(all[name], TopLevelDecl{file, file.Cursor.Child(decl)})
			}
		}
	}
	delete(all, "_")
	return all
}

// Closure returns names, then all names in their declarations, then all in the declarations of those, and so on.
func (d Declarations) Closure(names ...string) []string {
	names = slices.Clone(names)
	for i := 0; i < len(names); i++ {
		for _, decl := range d[names[i]] {
			for id := range decl.Preorder((*ast.Ident)(nil)) {
				if name := id.Node().(*ast.Ident).Name; !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
