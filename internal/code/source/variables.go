package source

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// Questions about variables and their values.

// Mentions reports whether v appears within n.
func (p *Package) Mentions(n ast.Node, v *types.Var) bool {
	return Any(n, func(inner ast.Node) bool {
		id, ok := inner.(*ast.Ident)
		return ok && p.Info.Uses[id] == v
	})
}

// IsPrivate reports whether only its own function's statements can reach v: it
// is local, no closure uses it, and its address is not taken.
func (p *Package) IsPrivate(v *types.Var) bool {
	def, ok := p.Def(v)
	return ok && IsLocal(v) && !p.AnyUse(v, func(use inspector.Cursor) bool {
		return !SameFunction(def, use) || p.Modified(use) && !Assigned(use)
	})
}

// A Declaration is where a variable or constant gets its first value.
type Declaration struct {
	Value inspector.Cursor // not valid for the zero value
	// Statement declares nothing else and stands in a list; or it is not valid.
	Statement inspector.Cursor
}

// DeclarationOf returns false for a parameter, a range variable, and one of
// several results of a call.
func (p *Package) DeclarationOf(obj types.Object) (Declaration, bool) {
	def, ok := p.Def(obj)
	if !ok {
		return Declaration{}, false
	}
	var d Declaration
	parent := def.Parent()
	switch n := parent.Node().(type) {
	case *ast.AssignStmt:
		if len(n.Lhs) != len(n.Rhs) {
			return d, false
		}
		d.Value = parent.ChildAt(edge.AssignStmt_Rhs, def.ParentEdgeIndex())
		if len(n.Lhs) == 1 && InList(parent) {
			d.Statement = parent
		}
	case *ast.ValueSpec:
		if len(n.Values) == len(n.Names) {
			d.Value = parent.ChildAt(edge.ValueSpec_Values, def.ParentEdgeIndex())
		} else if len(n.Values) > 0 {
			return d, false
		}
		if stmt := parent.Parent().Parent(); len(n.Names) == 1 && len(parent.Parent().Node().(*ast.GenDecl).Specs) == 1 && InList(stmt) {
			d.Statement = stmt
		}
	default:
		return d, false
	}
	return d, true
}

// FixedValue returns the only value that the variable e ever has.
func (p *Package) FixedValue(e ast.Node) (inspector.Cursor, bool) {
	v := p.Var(e)
	if v == nil || !p.NeverModified(v) {
		return inspector.Cursor{}, false
	}
	d, ok := p.DeclarationOf(v)
	return d.Value, ok && d.Value.Valid()
}

// ConstantString returns the value of e if it is a constant, or made of
// constants and variables that never change.
func (p *Package) ConstantString(e ast.Expr) (string, bool) {
	if value := p.Info.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value), true
	}
	if sum, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && sum.Op == token.ADD {
		left, leftOK := p.ConstantString(sum.X)
		right, rightOK := p.ConstantString(sum.Y)
		return left + right, leftOK && rightOK
	}
	if value, ok := p.FixedValue(e); ok {
		return p.ConstantString(value.Node().(ast.Expr))
	}
	return "", false
}

// IsEmptyString reports whether e is the constant "".
func (p *Package) IsEmptyString(e ast.Expr) bool {
	value := p.Info.Types[e].Value
	return value != nil && value.Kind() == constant.String && constant.StringVal(value) == ""
}

// ConstantInt returns the value of e if it is an integer constant.
func (p *Package) ConstantInt(e ast.Expr) (int, bool) {
	value := p.Info.Types[e].Value
	if value == nil {
		return 0, false
	}
	n, exact := constant.Int64Val(constant.ToInt(value))
	return int(n), exact
}

// HolderOf returns the local variable that the expression at c, or its first
// result, initialises. Nothing else is ever assigned to it.
func (p *Package) HolderOf(c inspector.Cursor) (*types.Var, bool) {
	var name ast.Expr
	switch n := c.Parent().Node().(type) {
	case *ast.AssignStmt:
		if c.ParentEdgeKind() == edge.AssignStmt_Rhs {
			name = n.Lhs[c.ParentEdgeIndex()]
		}
	case *ast.ValueSpec:
		if c.ParentEdgeKind() == edge.ValueSpec_Values && (n.Type == nil || len(n.Names) == 1 && types.Identical(p.Info.TypeOf(n.Type), p.Info.TypeOf(c.Node().(ast.Expr)))) {
			name = n.Names[c.ParentEdgeIndex()]
		}
	}
	v := p.Var(name)
	return v, v != nil && v.Pos() == name.Pos() && IsLocal(v) && !IsBlank(name) && !p.AnyUse(v, func(use inspector.Cursor) bool {
		return Assigned(use) || p.Addressed(use)
	})
}

// StoredIn returns the field or package-level variable that e names, or nil.
func (p *Package) StoredIn(e ast.Expr) *types.Var {
	if selector, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		e = selector.Sel
	}
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		if v, ok := p.Info.Uses[id].(*types.Var); ok && !IsLocal(v) {
			return v.Origin()
		}
	}
	return nil
}

// WithSelector returns x.f for the identifier f in it, and any other cursor as it is.
func WithSelector(use inspector.Cursor) inspector.Cursor {
	if use.ParentEdgeKind() == edge.SelectorExpr_Sel {
		return use.Parent()
	}
	return use
}

// Shadows reports whether code uses another variable of v's name.
func Shadows(code ast.Node, v *types.Var) bool {
	return Any(code, func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		return ok && id.Name == v.Name()
	})
}

// IsEmptyContainer recognises T{}, make(T) and make(T, 0).
func (p *Package) IsEmptyContainer(e ast.Expr) bool {
	if literal, ok := e.(*ast.CompositeLit); ok {
		return len(literal.Elts) == 0 && literal.Type != nil
	}
	return p.Callee(e) == "make" && !slices.ContainsFunc(e.(*ast.CallExpr).Args[1:], func(size ast.Expr) bool {
		value := p.Info.Types[size].Value
		return value == nil || value.String() != "0"
	})
}

// HoldsLastUse reports whether a label, or a variable other than except, is used only in code.
func (p *Package) HoldsLastUse(code inspector.Cursor, except *types.Var) bool {
	for id := range code.Preorder((*ast.Ident)(nil)) {
		if label, ok := p.Info.Uses[id.Node().(*ast.Ident)].(*types.Label); ok && !p.AnyUse(label, func(use inspector.Cursor) bool { return !code.Contains(use) }) {
			return true
		}
		if v := p.Var(id.Node()); v != nil && v != except && v.Kind() == types.LocalVar && !Holds(code.Node(), v.Pos()) &&
			!p.AnyUse(v, func(use inspector.Cursor) bool { return !code.Contains(use) && !Assigned(use) }) {
			return true
		}
	}
	return false
}

// IsBlank reports whether e is the identifier _.
func IsBlank(e ast.Expr) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == "_"
}

// ComparesWithNil reports whether e is "err != nil", or with op "err == nil".
func (p *Package) ComparesWithNil(e ast.Expr, err *types.Var, op token.Token) bool {
	comparison, ok := ast.Unparen(e).(*ast.BinaryExpr)
	return ok && comparison.Op == op && p.Var(comparison.X) == err && p.Info.Types[comparison.Y].IsNil()
}

// IsNew reports whether e makes new memory, which nothing else refers to.
func (p *Package) IsNew(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.UnaryExpr:
		_, literal := e.X.(*ast.CompositeLit)
		return literal
	case *ast.CallExpr:
		copies := p.IsConversion(e) && BasicKind(p.Info.TypeOf(e.Args[0])) == types.String
		return copies || p.Callee(e) == "make" || p.Callee(e) == "new"
	}
	return false
}

// AddressEscapes reports whether the element at c has its address taken.
func (p *Package) AddressEscapes(c inspector.Cursor) bool {
	outer := c
	for outer.ParentEdgeKind() == edge.SelectorExpr_X || outer.ParentEdgeKind() == edge.IndexExpr_X {
		outer = outer.Parent()
	}
	return p.Modified(c) && !Assigned(outer)
}

// Any reports whether n, or any node within it, is as wanted.
func Any(n ast.Node, wanted func(ast.Node) bool) bool {
	for inner := range ast.Preorder(n) {
		if wanted(inner) {
			return true
		}
	}
	return false
}

// AnyUse reports whether any use of obj is as wanted.
func (p *Package) AnyUse(obj types.Object, wanted func(inspector.Cursor) bool) bool {
	return slices.ContainsFunc(p.Uses(obj), wanted)
}

// UsesAfter returns the uses of v that follow a statement in the source, up to the next statement of its block that gives v a new value.
func (p *Package) UsesAfter(v *types.Var, statement inspector.Cursor) (uses []inspector.Cursor) {
	for _, use := range p.Uses(v) {
		switch {
		case use.Node().Pos() < statement.Node().End():
		case !Assigned(use):
			uses = append(uses, use)
		case use.Parent().Parent() == statement.Parent():
			if assign, ok := use.Parent().Node().(*ast.AssignStmt); ok && !p.Mentions(assign.Rhs[0], v) {
				return uses
			}
		}
	}
	return uses
}

// UsesOfValue returns the uses of the variable that holds the expression at c or, without one, c itself.
func (p *Package) UsesOfValue(c inspector.Cursor) []inspector.Cursor {
	if v, held := p.HolderOf(c); held {
		return p.Uses(v)
	}
	return []inspector.Cursor{c}
}

// UsesVariableOf reports whether e names a variable that is declared within code.
func (p *Package) UsesVariableOf(e, code ast.Node) bool {
	return Any(e, func(n ast.Node) bool { return p.Var(n) != nil && Holds(code, p.Var(n).Pos()) })
}

// WithoutAddress returns the x of &x, and any other expression as it is.
func WithoutAddress(e ast.Expr) ast.Expr {
	if address, ok := e.(*ast.UnaryExpr); ok && address.Op == token.AND {
		return address.X
	}
	return e
}

// Resolve returns the only value that the variable e ever has, and any other expression as it is.
func (p *Package) Resolve(e ast.Expr) ast.Expr {
	if value, ok := p.FixedValue(e); ok {
		return value.Node().(ast.Expr)
	}
	return e
}
