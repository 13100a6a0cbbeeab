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

// A failure is the way in which a statement gives up, if that is all that it does.
type failure int

const (
	noFailure failure = iota
	// passesOn returns or stores the very error that "if err != nil" has tested.
	passesOn
	// handles stands under such a test too, and makes another error, closes something or ends the program.
	handles
	// asserts is a panic anywhere else.
	asserts
)

func (p *Package) failureOf(statement inspector.Cursor) failure {
	callee := ""
	var passed ast.Expr
	switch n := statement.Node().(type) {
	case *ast.ExprStmt:
		callee = p.Callee(n.X)
	case *ast.ReturnStmt:
		if len(n.Results) > 0 {
			passed = n.Results[len(n.Results)-1]
		}
	case *ast.AssignStmt:
		if len(n.Rhs) == 1 {
			passed = n.Rhs[0]
		}
	}
	switch tested := p.testedError(statement); {
	case tested == nil && callee == "panic":
		return asserts
	case tested == nil:
		return noFailure
	case passed != nil && types.ExprString(passed) == types.ExprString(tested):
		return passesOn
	case passed != nil && p.isError(passed), callee == "panic", strings.HasSuffix(callee, ".Close"), strings.HasPrefix(callee, "log.Fatal"):
		return handles
	}
	return noFailure
}

// testedError returns err for a statement that stands right under "if err != nil", and otherwise nil.
func (p *Package) testedError(statement inspector.Cursor) ast.Expr {
	if statement.Parent().ParentEdgeKind() != edge.IfStmt_Body {
		return nil
	}
	test, ok := statement.Parent().Parent().Node().(*ast.IfStmt).Cond.(*ast.BinaryExpr)
	if !ok || test.Op != token.NEQ || !p.isError(test.X) || !p.Info.Types[test.Y].IsNil() {
		return nil
	}
	return test.X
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
