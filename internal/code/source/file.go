package source

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A File is a Go file of a Package.
type File struct {
	Path    string
	Package *Package
	Raw     []byte // as it is stored
	Text    []byte // as it was parsed: LF line endings, no byte order mark
	Syntax  *ast.File
	Cursor  inspector.Cursor
	// Escapes is set by Program.LoadEscapes.
	Escapes []gotool.Escape
}

// FileAt returns the file that holds pos.
func (p *Package) FileAt(pos token.Pos) *File {
	for _, f := range p.Files {
		if f.Syntax.FileStart <= pos && pos <= f.Syntax.FileEnd {
			return f
		}
	}
	return nil
}

func (f *File) offset(pos token.Pos) int { return int(pos - f.Syntax.FileStart) }

// Line returns the line of pos, whatever //line directives say.
func (f *File) Line(pos token.Pos) int { return f.Package.Fset.PositionFor(pos, false).Line }

// Lines returns the lines that a node stands on.
func (f *File) Lines(n ast.Node) edit.Span {
	return edit.Span{Start: f.Line(n.Pos()), End: f.Line(n.End()) + 1}
}

// Source returns the text of a node.
func (f *File) Source(n ast.Node) string { return f.Between(n.Pos(), n.End()) }

// Between returns the text from one position up to another.
func (f *File) Between(from, to token.Pos) string { return string(f.Text[f.offset(from):f.offset(to)]) }

// Without returns the file's text with spaces in place of a node, so that no line moves.
func (f *File) Without(n ast.Node) []byte {
	text := bytes.Clone(f.Text)
	f.blank(text, n)
	return text
}

func (f *File) blank(text []byte, n ast.Node) {
	for i := f.offset(n.Pos()); i < f.offset(n.End()); i++ {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
}

// LineText returns a line of text without the space around it.
func LineText(text []byte, line int) string {
	for content := range bytes.Lines(text) {
		if line--; line == 0 {
			return string(bytes.TrimSpace(edit.Normalize(content)))
		}
	}
	return ""
}

// Allows reports whether the file may use what came with a version of Go,
// such as "go1.21".
func (f *File) Allows(release string) bool {
	v := f.Package.Info.FileVersions[f.Syntax]
	return v == "" || version.Compare(v, release) >= 0
}

// Generated reports whether the file says that a program wrote it.
func (f *File) Generated() bool {
	if ast.IsGenerated(f.Syntax) {
		return true
	}
	// Generators from before the convention have their own wording.
	for _, group := range f.Syntax.Comments {
		if len(f.Syntax.Decls) > 0 && group.Pos() > f.Syntax.Decls[0].Pos() {
			break
		}
		text := strings.ToLower(group.Text())
		if strings.Contains(text, "generated") && (strings.Contains(text, "do not edit") || strings.Contains(text, "do not modify")) {
			return true
		}
	}
	return false
}

// OnLine returns the nodes, outermost first, that stand on a line or span it.
// Code within a function literal that only starts or ends there is included.
func (f *File) OnLine(line int) []inspector.Cursor {
	var found []inspector.Cursor
	f.Cursor.Inspect(nil, func(c inspector.Cursor) bool {
		if !f.Lines(c.Node()).Contains(line) {
			return false
		}
		found = append(found, c)
		return true
	})
	return found
}

// FunctionAt names the declared function that holds a line, or returns "".
func (f *File) FunctionAt(line int) string {
	for _, decl := range f.Syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && f.Lines(fn).Contains(line) {
			return FunctionName(fn)
		}
	}
	return ""
}

// FunctionName returns "F", "T.M" or "(*T).M".
func FunctionName(fn *ast.FuncDecl) string {
	if fn.Recv == nil || len(fn.Recv.List) == 0 {
		return fn.Name.Name
	}
	receiver, _, _ := strings.Cut(types.ExprString(ast.Unparen(fn.Recv.List[0].Type)), "[")
	if strings.HasPrefix(receiver, "*") {
		receiver = "(" + receiver + ")"
	}
	return receiver + "." + fn.Name.Name
}
