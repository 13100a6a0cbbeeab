// Package instrument adds hotline's runtimes (see package rt), and calls to them,
// to the user's source, for builds that only hotline runs. No line moves, so
// profiles and stack traces still point at the user's files.
//
// A Runtime is a package placed in one of the user's modules. An Instrumenter
// collects the additions. Probes and a ProbeLog tell which statements have run.
package instrument

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rt"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// An Instrumenter collects additions to the user's source. The zero value is ready to use.
type Instrumenter struct {
	edited   map[string]*editedFile // by path
	added    edit.Tree
	runtimes []Runtime
}

type editedFile struct {
	text    []byte
	edits   []udiff.Edit
	imports map[string]bool
}

// A Point is a place where a statement could stand.
type Point struct {
	File *source.File
	At   token.Pos
}

// Insert adds text, which must have no line break. Texts at one point keep their order.
func (in *Instrumenter) Insert(p Point, text string) {
	offset := int(p.At - p.File.Syntax.FileStart)
	file := in.edit(p.File)
	file.edits = append(file.edits, udiff.Edit{Start: offset, End: offset, New: text})
}

// Replace puts text, which must have no line break, in place of the code from p up to end.
func (in *Instrumenter) Replace(p Point, end token.Pos, text string) {
	in.Insert(p, text)
	edits := in.edit(p.File).edits
	edits[len(edits)-1].End += int(end - p.At)
}

// Use makes a file import a runtime, and returns the name that it has there.
func (in *Instrumenter) Use(f *source.File, r Runtime) string {
	if file := in.edit(f); !file.imports[r.Path] {
		file.imports[r.Path] = true
		in.runtimes = append(in.runtimes, r)
		in.Insert(Point{f, f.Syntax.Name.End()}, fmt.Sprintf("; import %s %q", r.alias(), r.Path))
	}
	return r.alias()
}

// Call adds a statement that calls a function of a runtime. args are Go expressions.
func (in *Instrumenter) Call(p Point, r Runtime, function string, args ...string) {
	in.Insert(p, in.call(p.File, r, function, args)+"; ")
}

func (in *Instrumenter) call(f *source.File, r Runtime, function string, args []string) string {
	return fmt.Sprintf("%s.%s(%s)", in.Use(f, r), function, strings.Join(args, ", "))
}

// NameResults gives a name to each result of a function that lacks one, and returns the names of all.
func (in *Instrumenter) NameResults(file *source.File, fn *ast.FuncType) (names []string) {
	if fn.Results.NumFields() == 0 {
		return nil
	}
	if !fn.Results.Opening.IsValid() {
		in.Insert(Point{file, fn.Results.Pos()}, "(")
		in.Insert(Point{file, fn.Results.End()}, ")")
	}
	return in.name(file, fn.Results, "hotlineResult")
}

// NameParams is NameResults for a function's receiver and parameters.
func (in *Instrumenter) NameParams(file *source.File, fn *ast.FuncDecl) (names []string) {
	if fn.Recv != nil {
		names = in.name(file, fn.Recv, "hotlineReceiver")
	}
	return append(names, in.name(file, fn.Type.Params, "hotlineParam")...)
}

func (in *Instrumenter) name(file *source.File, fields *ast.FieldList, prefix string) (names []string) {
	for _, field := range fields.List {
		if len(field.Names) == 0 {
			names = append(names, fmt.Sprint(prefix, len(names)))
			in.Insert(Point{file, field.Pos()}, names[len(names)-1]+" ")
		}
		for _, name := range field.Names {
			if name.Name != "_" {
				names = append(names, name.Name)
				continue
			}
			names = append(names, fmt.Sprint(prefix, len(names)))
			in.Replace(Point{file, name.Pos()}, name.End(), names[len(names)-1])
		}
	}
	return names
}

// Defer is Call for a deferred call.
func (in *Instrumenter) Defer(p Point, r Runtime, function string, args ...string) {
	in.Insert(p, "defer ")
	in.Call(p, r, function, args...)
}

// Import adds a file that imports runtimes for their effects to the package called name in dir.
func (in *Instrumenter) Import(dir, name string, runtimes ...Runtime) {
	text := fmt.Appendf(nil, "package %s\n\n", name)
	for _, r := range runtimes {
		text = fmt.Appendf(text, "import _ %q\n", r.Path)
	}
	in.runtimes = append(in.runtimes, runtimes...)
	in.add(filepath.Join(dir, "hotline_imports.go"), text)
}

// AddTestFile copies a file of rt/xtest into a package's external tests, where it
// sorts after the user's files. If the file imports a runtime, that must be given.
func (in *Instrumenter) AddTestFile(pkg *gotool.Package, name string, imports ...Runtime) {
	text, _ := rt.Source.ReadFile("xtest/" + name + ".go") // it is embedded
	text = bytes.Replace(text, []byte("\npackage xtest\n"), []byte("\npackage "+pkg.Name+"_test\n"), 1)
	for _, r := range imports {
		text = r.relocate(text)
	}
	in.runtimes = append(in.runtimes, imports...)
	in.add(filepath.Join(pkg.Dir, "zzz_hotline_"+name+"_test.go"), text)
}

// Files returns the files that were edited or added, with those of the runtimes that they use.
func (in *Instrumenter) Files() edit.Tree {
	files := in.added.With(nil)
	done := make(map[string]bool)
	for _, r := range in.runtimes {
		if !done[r.Path] {
			done[r.Path] = true
			files = files.With(r.Files())
		}
	}
	for path, file := range in.edited {
		files[path], _ = udiff.ApplyBytes(file.text, file.edits) // callers replace only single tokens
	}
	return files
}

func (in *Instrumenter) edit(file *source.File) *editedFile {
	if in.edited == nil {
		in.edited = make(map[string]*editedFile)
	}
	if in.edited[file.Path] == nil {
		in.edited[file.Path] = &editedFile{text: file.Text, imports: make(map[string]bool)}
	}
	return in.edited[file.Path]
}

func (in *Instrumenter) add(path string, text []byte) {
	in.added = in.added.With(edit.Tree{path: text})
}
