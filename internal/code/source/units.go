package source

import (
	"bytes"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/workspace/edit"
)

func firstStatement(decl inspector.Cursor) inspector.Cursor {
	for c := range decl.Preorder() {
		if InList(c) {
			return c
		}
	}
	return inspector.Cursor{}
}

// A unit is a function, or one specification of a variable, constant or type.
type unit struct {
	file      *File
	decl      inspector.Cursor
	name, key string
	code      []byte // line for line, without comments and indentation
}

func (p *Package) units() []unit {
	var units []unit
	seen := make(map[string]int)
	for _, f := range p.Files {
		code := f.withoutComments()
		add := func(decl inspector.Cursor, name string) {
			u := unit{file: f, decl: decl, name: name, key: name}
			if seen[name]++; seen[name] > 1 { // init, or _
				u.key += "#" + strconv.Itoa(seen[name])
			}
			for line := range bytes.Lines(code[f.offset(decl.Node().Pos()):f.offset(decl.Node().End())]) {
				u.code = append(append(u.code, bytes.TrimSpace(line)...), '\n')
			}
			units = append(units, u)
		}
		for decl := range f.Cursor.Children() {
			if fn, ok := decl.Node().(*ast.FuncDecl); ok {
				add(decl, FunctionName(fn))
			}
			for spec := range decl.Children() {
				switch n := spec.Node().(type) {
				case *ast.TypeSpec:
					add(spec, n.Name.Name)
				case *ast.ValueSpec:
					add(spec, n.Names[0].Name)
				}
			}
		}
	}
	return units
}

// isSame compares code, but not comments or layout.
func (u unit) isSame(other unit) bool {
	return bytes.Equal(dense(u.code), dense(other.code)) && u.meaning() == other.meaning()
}

func dense(code []byte) []byte { return bytes.Join(bytes.Fields(code), nil) }

func (u unit) isFunc() bool {
	_, ok := u.decl.Node().(*ast.FuncDecl)
	return ok
}

// directive returns the arguments of each comment such as "//go:embed" on the unit.
func (u unit) directive(prefix string) (arguments []string) {
	var docs []*ast.CommentGroup
	switch n := u.decl.Node().(type) {
	case *ast.FuncDecl:
		docs = append(docs, n.Doc)
	case *ast.ValueSpec:
		docs = append(docs, n.Doc, u.decl.Parent().Node().(*ast.GenDecl).Doc)
	}
	for _, doc := range docs {
		if doc == nil {
			continue
		}
		for _, comment := range doc.List {
			if rest, ok := strings.CutPrefix(comment.Text, prefix+" "); ok {
				arguments = append(arguments, strings.Fields(rest)...)
			}
		}
	}
	return arguments
}

// meaning returns what the code without its white space does not show: the contents of strings, the
// values of constants, which iota ties to their place, what its names of packages stand for, and its directives.
func (u unit) meaning() string {
	values := slices.Concat(u.directive("//go:embed"), u.directive("//go:linkname"))
	for n := range ast.Preorder(u.decl.Node()) {
		switch n := n.(type) {
		case *ast.BasicLit:
			values = append(values, n.Value)
		case *ast.Ident:
			if c, ok := u.file.Package.Info.Defs[n].(*types.Const); ok {
				values = append(values, c.Val().ExactString())
			} else if imported, ok := u.file.Package.Info.Uses[n].(*types.PkgName); ok {
				values = append(values, imported.Imported().Path())
			}
		}
	}
	return strings.Join(values, "\n")
}

func (f *File) withoutComments() []byte {
	code := bytes.Clone(f.Text)
	for _, group := range f.Syntax.Comments {
		f.blank(code, group)
	}
	return code
}

// editedStatements returns the innermost statement on each new or changed line. Apart
// from those, it returns the statements that now follow lines that were only removed.
func (u unit) editedStatements(before []byte) (statements, followers []inspector.Cursor) {
	first := u.file.Line(u.decl.Node().Pos())
	oldLines, newLines := bytes.Split(before, []byte("\n")), bytes.Split(u.code, []byte("\n"))
	isCode := func(line []byte) bool { return len(bytes.Trim(line, "{}()")) > 0 }
	for _, h := range edit.Compare(before, u.code) {
		found := len(statements)
		for line := h.New.Start; line < h.New.End; line++ {
			if isCode(newLines[line-1]) {
				statements = append(statements, u.statementsOn(first+line-1)...)
			}
		}
		if len(statements) > found || !slices.ContainsFunc(oldLines[h.Old.Start-1:h.Old.End-1], isCode) {
			continue
		}
		for line := h.New.End; line <= len(newLines); line++ {
			if next := u.statementsOn(first + line - 1); next != nil {
				followers = append(followers, next...)
				break
			}
		}
	}
	return statements, followers
}

// statementsOn returns the innermost statement that stands on a line or spans it.
func (u unit) statementsOn(line int) []inspector.Cursor {
	nodes := u.file.OnLine(line)
	for _, c := range slices.Backward(nodes) {
		if InList(c) && u.decl.Contains(c) {
			return []inspector.Cursor{c}
		}
	}
	return nil
}

// ChangedDeclarations returns the lines of each declaration in before that is
// not the same in after.
func ChangedDeclarations(before, after []byte) []edit.Span {
	file, err := Parse("", before)
	if err != nil {
		return nil
	}
	hunks := edit.Compare(before, after)
	var spans []edit.Span
	for _, decl := range file.Syntax.Decls {
		if lines := file.Lines(decl); slices.ContainsFunc(hunks, func(h edit.Hunk) bool { return h.Old.Start < lines.End && lines.Start < h.Old.End }) {
			spans = append(spans, lines)
		}
	}
	return spans
}
