package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/stdfacts"
)

// OnlyFails reports whether a statement does no more than give up: it panics or, under
// "if err != nil", it passes an error on, closes something or ends the program.
func (p *Package) OnlyFails(statement inspector.Cursor) bool {
	callee := ""
	if expr, ok := statement.Node().(*ast.ExprStmt); ok {
		callee = p.Callee(expr.X)
	}
	if callee == "panic" {
		return true
	}
	if statement.Parent().ParentEdgeKind() != edge.IfStmt_Body {
		return false
	}
	test, ok := statement.Parent().Parent().Node().(*ast.IfStmt).Cond.(*ast.BinaryExpr)
	if !ok || test.Op != token.NEQ || !p.isError(test.X) || !p.Info.Types[test.Y].IsNil() {
		return false
	}
	switch n := statement.Node().(type) {
	case *ast.ReturnStmt:
		return len(n.Results) > 0 && p.isError(n.Results[len(n.Results)-1])
	case *ast.AssignStmt:
		return len(n.Rhs) == 1 && p.isError(n.Rhs[0])
	}
	return strings.HasSuffix(callee, ".Close") || strings.HasPrefix(callee, "log.Fatal")
}

// isError is false for nil.
func (p *Package) isError(e ast.Expr) bool {
	t := p.Info.TypeOf(e)
	return t != nil && !p.Info.Types[e].IsNil() && types.AssignableTo(t, types.Universe.Lookup("error").Type())
}

// SendsOut returns a function that decl calls, and that sends data where neither a
// program's output nor its files show it, or returns "".
func (p *Package) SendsOut(decl inspector.Cursor) string {
	for call := range decl.Preorder((*ast.CallExpr)(nil)) {
		callee := p.Callee(call.Node())
		if stdfacts.Of(callee).Has(stdfacts.Sends) || p.makesRequestWithBody(call.Node().(*ast.CallExpr), callee) {
			return callee
		}
	}
	return ""
}

func (p *Package) makesRequestWithBody(call *ast.CallExpr, callee string) bool {
	return strings.HasPrefix(callee, "net/http.NewRequest") && !p.Info.Types[call.Args[len(call.Args)-1]].IsNil()
}

// WrittenGlobals returns the package-level variables that the code in c assigns to, wholly or in part.
func (p *Package) WrittenGlobals(c inspector.Cursor) (written []*types.Var) {
	for id := range c.Preorder((*ast.Ident)(nil)) {
		if v := p.Var(id.Node()); v != nil && v.Parent() == p.Types.Scope() && isWrittenThrough(id) {
			written = append(written, v)
		}
	}
	return written
}

// isWrittenThrough reports whether a variable is assigned at c, or a field or an element that it leads to.
func isWrittenThrough(c inspector.Cursor) bool {
	for slices.Contains([]edge.Kind{edge.SelectorExpr_X, edge.IndexExpr_X, edge.StarExpr_X, edge.ParenExpr_X}, c.ParentEdgeKind()) {
		c = c.Parent()
	}
	return Assigned(c)
}

// sharesState reports whether a unit uses goroutines or locks, or writes to a package-level variable or its receiver.
func (u unit) sharesState() bool {
	p := u.file.Package
	for c := range u.decl.Preorder((*ast.GoStmt)(nil), (*ast.SendStmt)(nil), (*ast.Ident)(nil)) {
		id, ok := c.Node().(*ast.Ident)
		if !ok {
			return true
		}
		obj := p.Info.Uses[id]
		if obj == nil || obj.Pkg() == nil {
			continue
		}
		v, isVar := obj.(*types.Var)
		switch {
		case obj.Pkg().Path() == "sync" || obj.Pkg().Path() == "sync/atomic":
			return true
		case isVar && v.Kind() == types.RecvVar && isWrittenThrough(c):
			return true
		case isVar && v.Parent() == p.Types.Scope() && (isWrittenThrough(c) || p.Modified(c) || c.ParentEdgeKind() == edge.SliceExpr_X):
			return true
		}
	}
	return false
}
