package source

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
)

// Names and code as messages quote them.

// Brief returns an expression as it is short enough to quote.
func Brief(e ast.Expr) string {
	if pair, ok := e.(*ast.KeyValueExpr); ok { // which ExprString cannot print
		e = pair.Value
	}
	return Shorten(types.ExprString(e))
}

// Shorten cuts code to a length that a message can quote.
func Shorten(code string) string {
	const limit = 44
	if text := []rune(code); len(text) > limit {
		return string(text[:limit-1]) + "…"
	}
	return code
}

// ShortCallee returns "binary.Write" or "Buffer.Grow" for a callee's full name.
func ShortCallee(callee string) string {
	name := callee[strings.LastIndex(callee, "/")+1:]
	if receiver, method, ok := strings.Cut(name, ")."); ok {
		return LastName(receiver) + "." + method
	}
	return name
}

// TypeString returns a type as its package's code writes it, for a message.
func (p *Package) TypeString(t types.Type) string {
	return types.TypeString(t, func(other *types.Package) string {
		if other == p.Types {
			return ""
		}
		return other.Name()
	})
}

// DescribePlace returns "line 12", or "parse.go:12" for one in another file.
func (f *File) DescribePlace(pos token.Pos) string {
	file := f.Package.Program.FileAt(pos)
	if file == f {
		return fmt.Sprint("line ", file.Line(pos))
	}
	return fmt.Sprintf("%s:%d", filepath.Base(file.Path), file.Line(pos))
}

// Operand returns the text of e, fit to stand before a dot or a bracket.
func (f *File) Operand(e ast.Expr) string {
	switch e.(type) {
	case *ast.BinaryExpr, *ast.UnaryExpr, *ast.StarExpr:
		return "(" + f.Source(e) + ")"
	}
	return f.Source(e)
}
