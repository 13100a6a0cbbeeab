package source

import (
	"bytes"
	"errors"
	"go/ast"
	"regexp"
	"strings"

	"github.com/hotline/hotline/internal/workspace/edit"
)

var ignoreDirective = regexp.MustCompile(`(?i)/[/*]\s*hotline:ignore\b`)

// Protected returns the lines that a //hotline:ignore comment covers: the
// statement or declaration that starts on its line or, if the comment stands
// alone, on the next line of code.
func (f *File) Protected() []edit.Span {
	var spans []edit.Span
	for _, group := range f.Syntax.Comments {
		for _, comment := range group.List {
			if !ignoreDirective.MatchString(comment.Text) {
				continue
			}
			line := f.Line(comment.Pos())
			if strings.HasPrefix(LineText(f.Text, line), comment.Text) {
				code := f.withoutComments()[f.offset(group.End()):]
				line = f.Line(group.End()) + bytes.Count(code[:len(code)-len(bytes.TrimLeft(code, " \t\n"))], []byte("\n"))
			}
			spans = append(spans, f.statementFrom(line))
		}
	}
	return spans
}

func (f *File) statementFrom(line int) edit.Span {
	for _, c := range f.OnLine(line) {
		switch n := c.Node().(type) {
		case ast.Stmt, ast.Decl:
			if f.Line(n.Pos()) == line {
				return f.Lines(n)
			}
		}
	}
	return edit.Span{Start: line, End: line + 1}
}

// Why a file may not be rewritten at all.
var (
	ErrGenerated = errors.New("the file is generated")
	ErrProtected = errors.New("a //hotline:ignore comment protects it")
)
