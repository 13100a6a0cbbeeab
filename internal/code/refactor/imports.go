package refactor

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/hotline/hotline/internal/code/source"
)

// A newImport is a package of the standard library that a rewrite needs.
type newImport struct{ name, path string }

func (i newImport) String() string {
	if i.name == path.Base(i.path) {
		return strconv.Quote(i.path)
	}
	return i.name + " " + strconv.Quote(i.path)
}

// Qualify returns how to write a member of a standard package at pos, such as
// "strconv.Itoa", and imports the package if need be.
func (r *Rewrite) Qualify(pos token.Pos, importPath, member string) string {
	for _, spec := range r.Syntax.Imports {
		name := source.ImportName(spec)
		switch {
		case source.ImportPath(spec) != importPath:
		case name == "." && r.Lookup(member, pos) != nil && !source.IsLocal(r.Lookup(member, pos)):
			return member
		default:
			if pkg, ok := r.Lookup(name, pos).(*types.PkgName); ok && pkg.Imported().Path() == importPath {
				return name + "." + member
			}
		}
	}
	name := path.Base(importPath)
	for r.Lookup(name, pos) != nil || r.Package.DeclaredElsewhere(name) {
		name = "std" + name
	}
	if needed := (newImport{name, importPath}); !slices.Contains(r.imports, needed) {
		r.imports = append(r.imports, needed)
	}
	return name + "." + member
}

func isStandard(spec *ast.ImportSpec) bool {
	first, _, _ := strings.Cut(source.ImportPath(spec), "/")
	return !strings.Contains(first, ".")
}

// importEditor changes imports as text, so that their groups and comments stay.
type importEditor struct {
	text []byte
	file *ast.File
}

func (e *importEditor) parse(text []byte) (err error) {
	e.text = text
	// UsesImport needs object resolution to tell a package from a variable.
	e.file, err = parser.ParseFile(token.NewFileSet(), "", text, parser.ParseComments)
	return err
}

func (e *importEditor) offset(pos token.Pos) int { return int(pos - e.file.FileStart) }

func (e *importEditor) splice(start, end int, text string) error {
	return e.parse(slices.Concat(e.text[:start], []byte(text), e.text[end:]))
}

func (e *importEditor) lineEnd(pos token.Pos) int {
	rest, _, _ := strings.Cut(string(e.text[e.offset(pos):]), "\n")
	return e.offset(pos) + len(rest)
}

// fixImports drops from edited the imports that only original used, and adds
// the needed ones.
func fixImports(original, edited []byte, needed []newImport) ([]byte, error) {
	var before, e importEditor
	if err := errors.Join(before.parse(original), e.parse(edited)); err != nil {
		return nil, err
	}
	for _, spec := range before.file.Imports {
		if p := source.ImportPath(spec); p != "C" && astutil.UsesImport(before.file, p) && !astutil.UsesImport(e.file, p) {
			if err := e.remove(p); err != nil {
				return nil, err
			}
		}
	}
	for _, imp := range needed {
		if err := e.add(imp); err != nil {
			return nil, err
		}
	}
	for _, decl := range e.declarations() {
		if len(decl.Specs) == 0 {
			start, end := wholeLines(e.text, e.offset(decl.Pos()), e.offset(decl.End()))
			err := e.splice(start, end, "")
			return e.text, err
		}
	}
	return e.text, nil
}

// declarations returns the import declarations but those for cgo.
func (e *importEditor) declarations() []*ast.GenDecl {
	var decls []*ast.GenDecl
	for _, decl := range e.file.Decls {
		if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == token.IMPORT &&
			!slices.ContainsFunc(decl.Specs, func(s ast.Spec) bool { return source.ImportPath(s.(*ast.ImportSpec)) == "C" }) {
			decls = append(decls, decl)
		}
	}
	return decls
}

func (e *importEditor) remove(importPath string) error {
	for _, decl := range e.declarations() {
		for _, s := range decl.Specs {
			spec := s.(*ast.ImportSpec)
			if source.ImportPath(spec) != importPath {
				continue
			}
			from, to := spec.Pos(), spec.End()
			if !decl.Lparen.IsValid() {
				from = decl.Pos()
			}
			if spec.Comment != nil {
				to = spec.Comment.End()
			}
			start, end := wholeLines(e.text, e.offset(from), e.offset(to))
			return e.splice(start, end, "")
		}
	}
	return nil
}

func (e *importEditor) add(imp newImport) error {
	decls := e.declarations()
	if len(decls) == 0 {
		at := e.lineEnd(e.file.Name.End())
		return e.splice(at, at, "\n\nimport "+imp.String())
	}
	decl := decls[0]
	if !decl.Lparen.IsValid() {
		start, end := e.offset(decl.Specs[0].Pos()), e.lineEnd(decl.End())
		if err := e.splice(start, end, "(\n\t"+string(e.text[start:end])+"\n)"); err != nil {
			return err
		}
		decl = e.declarations()[0]
	}
	// After the last standard import that sorts before it; gofmt does the rest.
	after, separator := decl.Lparen, "\n"
	for _, s := range decl.Specs {
		spec := s.(*ast.ImportSpec)
		if !isStandard(spec) {
			break
		}
		if separator = ""; source.ImportPath(spec) < imp.path {
			after = spec.End()
		}
	}
	at := min(e.lineEnd(after), e.offset(decl.Rparen))
	if len(decl.Specs) == 0 {
		separator = ""
	}
	return e.splice(at, at, "\n\t"+imp.String()+separator)
}
