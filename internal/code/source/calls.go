package source

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/stdfacts"
)

// Questions about calls.

// ReceiverOf returns what a method is called on, or nil for another call.
func (p *Package) ReceiverOf(call *ast.CallExpr) ast.Expr {
	selector, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	selector = cmp.Or(p.FunctionValue(call), selector)
	if selection := p.Info.Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
		return selector.X
	}
	return nil
}

// CalledIdent returns the F of F(), p.F(), x.F() or F[T](), or nil.
func CalledIdent(call *ast.CallExpr) *ast.Ident {
	fun := ast.Unparen(call.Fun)
	switch instance := fun.(type) {
	case *ast.IndexExpr:
		fun = instance.X
	case *ast.IndexListExpr:
		fun = instance.X
	}
	if selector, ok := fun.(*ast.SelectorExpr); ok {
		return selector.Sel
	}
	id, _ := fun.(*ast.Ident)
	return id
}

// CalledName returns the name of CalledIdent, or "".
func CalledName(call *ast.CallExpr) string {
	if id := CalledIdent(call); id != nil {
		return id.Name
	}
	return ""
}

// Argument returns the cursor of a call's argument.
func Argument(call inspector.Cursor, i int) inspector.Cursor {
	return call.ChildAt(edge.CallExpr_Args, i)
}

// CallOn returns the call of a method on the variable or field at use.
func CallOn(use inspector.Cursor) (inspector.Cursor, bool) {
	use = WithSelector(use)
	if use.ParentEdgeKind() != edge.SelectorExpr_X || use.Parent().ParentEdgeKind() != edge.CallExpr_Fun {
		return inspector.Cursor{}, false
	}
	return use.Parent().Parent(), true
}

// ParameterOf returns the parameter of the package's own function that the argument at c becomes.
func (p *Package) ParameterOf(c inspector.Cursor) (*types.Var, bool) {
	call := c.Parent().Node().(*ast.CallExpr)
	decl, ok := p.Declaration(call)
	if !ok {
		return nil, false
	}
	signature := p.Info.Defs[decl.Node().(*ast.FuncDecl).Name].Type().(*types.Signature)
	if signature.Variadic() || signature.Params().Len() != len(call.Args) {
		return nil, false
	}
	return signature.Params().At(c.ParentEdgeIndex()), true
}

// Spreads reports whether a call's arguments are the results of another.
func (p *Package) Spreads(call *ast.CallExpr) bool {
	return len(call.Args) == 1 && Is[*types.Tuple](p.Info.TypeOf(call.Args[0]))
}

// Summands returns the operands of a chain of +, leaving constants whole.
func (p *Package) Summands(e ast.Expr) []ast.Expr {
	if sum, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && sum.Op == token.ADD && p.Info.Types[e].Value == nil {
		return append(p.Summands(sum.X), p.Summands(sum.Y)...)
	}
	return []ast.Expr{e}
}

// SelfAppend returns the call if n is the statement x = append(x, ...), and otherwise nil.
func (p *Package) SelfAppend(n ast.Node) *ast.CallExpr {
	assign, ok := n.(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 || p.Callee(assign.Rhs[0]) != "append" {
		return nil
	}
	call := assign.Rhs[0].(*ast.CallExpr)
	if len(call.Args) < 2 || types.ExprString(call.Args[0]) != types.ExprString(assign.Lhs[0]) || p.Var(call.Args[0]) != p.Var(assign.Lhs[0]) {
		return nil
	}
	return call
}

// LastName returns "Grow" for "(*strings.Builder).Grow".
func LastName(callee string) string { return callee[strings.LastIndex(callee, ".")+1:] }

// HasAnyPrefix reports whether name starts with one of the prefixes.
func HasAnyPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Calls reports whether n is a call whose Callee starts with one of the prefixes.
func (p *Package) Calls(n ast.Node, prefixes ...string) bool {
	return HasAnyPrefix(p.Callee(n), prefixes...)
}

// Facts returns what is known about the standard function or builtin that n calls. It returns
// none for any other node.
func (p *Package) Facts(n ast.Node) stdfacts.Facts { return stdfacts.Of(p.Callee(n)) }

// MethodCalled returns the name of the method that is called on the variable or field at use, or "".
func MethodCalled(use inspector.Cursor) string {
	if call, ok := CallOn(use); ok {
		return CalledName(call.Node().(*ast.CallExpr))
	}
	return ""
}

// Converted returns the x of the conversion T(x), or nil for any other node.
func (p *Package) Converted(n ast.Node) ast.Expr {
	e, _ := n.(ast.Expr)
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && p.IsConversion(call) {
		return call.Args[0]
	}
	return nil
}

// IsFunctionCall reports whether n is a call, other than a conversion or one of a builtin.
func (p *Package) IsFunctionCall(n ast.Node) bool {
	call, ok := n.(*ast.CallExpr)
	return ok && !p.IsConversion(call) && !p.Info.Types[call.Fun].IsBuiltin()
}

// IsPostponed reports whether c is the call of a go or defer statement.
func IsPostponed(c inspector.Cursor) bool {
	return c.ParentEdgeKind() == edge.GoStmt_Call || c.ParentEdgeKind() == edge.DeferStmt_Call
}
