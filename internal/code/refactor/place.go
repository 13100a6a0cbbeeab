package refactor

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/build"
	"go/token"
	"go/types"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// AddFunction puts a function, or a type with its methods, below the declaration around at. It returns its
// name: the first of wanted that is free, or that of the same helper added to the package before.
func (r *Rewrite) AddFunction(at inspector.Cursor, text func(name string) string, wanted ...string) string {
	for _, name := range wanted {
		if r.helpers[name] != "" && r.helpers[name] == text(name) {
			return name
		}
		obj := r.Package.Types.Scope().Lookup(name)
		if obj == nil || r.Lookup(name, at.Node().Pos()) != obj {
			continue
		}
		if file := r.Package.FileAt(obj.Pos()); (file == r.File || isAlwaysBuilt(file)) && strings.Contains(Squeezed(string(file.Text)), Squeezed(text(name))) {
			return name
		}
	}
	name := r.Name(at, nil, wanted...)
	r.helpers[name] = text(name)
	r.InsertAfter(source.TopLevel(at).Node(), "\n"+text(name))
	return name
}

// isAlwaysBuilt errs towards false.
func isAlwaysBuilt(file *source.File) bool {
	nowhere := build.Context{GOOS: "none", GOARCH: "none", OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file.Text)), nil }}
	matches, _ := nowhere.MatchFile(filepath.Split(file.Path))
	return matches && !bytes.Contains(file.Text, []byte("go:build")) && !bytes.Contains(file.Text, []byte("+build"))
}

// Squeezed returns code without its layout.
func Squeezed(code string) string { return strings.Join(strings.Fields(code), "") }

// Qualifier returns how to write a member of a standard package in a function
// that is added beside the one around at.
func (r *Rewrite) Qualifier(at inspector.Cursor) func(importPath, member string) string {
	return func(importPath, member string) string {
		return r.Qualify(source.TopLevel(at).Node().Pos(), importPath, member)
	}
}

// ReplaceExpression puts text in place of the expression at c, in parentheses
// if its operator binds less tightly than its surroundings need.
func (r *Rewrite) ReplaceExpression(c inspector.Cursor, text string, op token.Token) {
	if not, ok := c.Parent().Node().(*ast.UnaryExpr); ok && not.Op == token.NOT && op == token.EQL && strings.Count(text, " == ") == 1 {
		c, text, op = c.Parent(), strings.Replace(text, " == ", " != ", 1), token.NEQ
	}
	// A comparison takes on a named boolean type, and a call or a variable does not.
	if t := r.Package.Info.TypeOf(c.Node().(ast.Expr)); source.BasicKind(t) == types.Bool && !types.Identical(types.Default(t), types.Typ[types.Bool]) {
		name, _ := r.TypeName(t, c.Node().Pos())
		text, op = name+"("+text+")", token.ILLEGAL
	}
	needed := 0
	switch parent := c.Parent().Node().(type) {
	case *ast.BinaryExpr:
		if needed = parent.Op.Precedence(); c.ParentEdgeKind() == edge.BinaryExpr_Y && (op != parent.Op || op != token.LAND && op != token.LOR) {
			needed++
		}
	case *ast.UnaryExpr, *ast.SelectorExpr:
		needed = token.UnaryPrec
	case *ast.IndexExpr, *ast.SliceExpr:
		if c.ParentEdgeKind() == edge.IndexExpr_X || c.ParentEdgeKind() == edge.SliceExpr_X {
			needed = token.UnaryPrec
		}
	}
	if op != token.ILLEGAL && op.Precedence() < needed {
		text = "(" + text + ")"
	}
	r.Replace(c.Node(), text)
}

// LocalName returns the first of wanted that hides nothing which is used in scope,
// a part of the function around at.
func (r *Rewrite) LocalName(scope ast.Node, replaced []*types.Var, wanted ...string) string {
	used := make(map[string]bool)
	for n := range ast.Preorder(scope) {
		if id, ok := n.(*ast.Ident); ok && !slices.Contains(replaced, r.Package.Var(id)) {
			used[id.Name] = true
		}
	}
	if i := slices.IndexFunc(wanted, func(name string) bool { return !used[name] }); i >= 0 {
		return wanted[i]
	}
	at, _ := r.Cursor.FindNode(scope)
	return r.Name(at, nil, wanted...)
}

// Clipped returns e, which can be repeated, without its spare capacity.
func (r *Rewrite) Clipped(e ast.Expr, at token.Pos) string {
	if r.Allows("go1.21") {
		return r.Qualify(at, "slices", "Clip") + "(" + r.Source(e) + ")"
	}
	return fmt.Sprintf("%s[:len(%[2]s):len(%[2]s)]", r.File.Operand(e), r.Source(e))
}

// Convert returns text, which has type t, as a value of a basic type.
func Convert(text string, t types.Type, to types.BasicKind) string {
	if types.Identical(types.Default(t), types.Typ[to]) {
		return text
	}
	if to == types.Rune {
		return "rune(" + text + ")"
	}
	return types.Typ[to].Name() + "(" + text + ")"
}
