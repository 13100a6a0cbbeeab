package source

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// index finds where each object of a package is declared and used.
type index struct {
	defs map[types.Object]inspector.Cursor
	uses map[types.Object][]inspector.Cursor
}

func (p *Package) indexed() *index {
	if p.index == nil {
		p.index = &index{map[types.Object]inspector.Cursor{}, map[types.Object][]inspector.Cursor{}}
		for c := range p.Root.Preorder((*ast.Ident)(nil)) {
			id := c.Node().(*ast.Ident)
			if obj := p.Info.Defs[id]; obj != nil {
				p.index.defs[obj] = c
			}
			if obj := p.Info.Uses[id]; obj != nil {
				p.index.uses[Origin(obj)] = append(p.index.uses[Origin(obj)], c)
			}
		}
	}
	return p.index
}

// Origin returns the generic declaration that obj is an instance of, or obj.
func Origin(obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Func:
		return obj.Origin()
	case *types.Var:
		return obj.Origin()
	}
	return obj
}

// Def returns the identifier that declares obj, if this package does.
func (p *Package) Def(obj types.Object) (inspector.Cursor, bool) {
	c, ok := p.indexed().defs[Origin(obj)]
	return c, ok
}

// Uses returns the identifiers that refer to obj, in the order of the source.
func (p *Package) Uses(obj types.Object) []inspector.Cursor { return p.indexed().uses[Origin(obj)] }

// Var returns the variable that an expression names, or nil. A field is none.
func (p *Package) Var(expr ast.Node) *types.Var {
	e, _ := expr.(ast.Expr)
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		if v, ok := p.Info.ObjectOf(id).(*types.Var); ok && !v.IsField() {
			return v
		}
	}
	return nil
}

// IsLocal reports whether obj is declared within a function.
func IsLocal(obj types.Object) bool {
	parent := obj.Parent()
	_, isImport := obj.(*types.PkgName)
	return !isImport && parent != nil && parent != types.Universe && obj.Pkg() != nil && parent != obj.Pkg().Scope()
}

// Callee names what a call calls: "append", "fmt.Sprintf" or
// "(*strings.Builder).Grow", with whole import paths. For a conversion, and for a node that is no call, it returns "".
// It sees through a wrapper of the package's that Forwards, and through a FunctionValue, but not through other variables.
func (p *Package) Callee(n ast.Node) string {
	call, ok := n.(*ast.CallExpr)
	if !ok {
		return ""
	}
	if value := p.FunctionValue(call); value != nil {
		return p.Info.Uses[value.Sel].(*types.Func).FullName()
	}
	switch obj := typeutil.Callee(p.Info, call).(type) {
	case *types.Func:
		if name, ok := p.Def(obj); ok {
			if wrapped := p.Forwards(name.Parent().Node()); wrapped != nil {
				obj = wrapped
			}
		}
		return obj.Origin().FullName()
	case *types.Builtin:
		return obj.Name()
	}
	return ""
}

// FunctionValue returns what the variable that a call calls always holds, if that is a standard
// function, or a method of a pattern or a replacer, which never change. Otherwise it returns nil.
func (p *Package) FunctionValue(call *ast.CallExpr) *ast.SelectorExpr {
	value, ok := p.FixedValue(call.Fun)
	if !ok {
		return nil
	}
	selector, ok := value.Node().(*ast.SelectorExpr)
	if !ok {
		return nil
	}
	fn, ok := p.Info.Uses[selector.Sel].(*types.Func)
	if !ok || fn.Pkg() == nil || !p.Program.IsStandard(fn.Pkg()) {
		return nil
	}
	selection := p.Info.Selections[selector]
	if selection == nil || selection.Kind() == types.MethodVal && fn.Name() != "Longest" && HasAnyPrefix(fn.FullName(), "(*regexp.Regexp).", "(*strings.Replacer).") {
		return selector
	}
	return nil
}

// Forwards returns the standard function that a declared function is only
// another name for: it has the same signature, and returns the result of
// passing on its parameters. For any other node it returns nil.
func (p *Package) Forwards(n ast.Node) *types.Func {
	decl, ok := n.(*ast.FuncDecl)
	if !ok || decl.Recv != nil || decl.Body == nil || len(decl.Body.List) != 1 {
		return nil
	}
	ret, ok := decl.Body.List[0].(*ast.ReturnStmt)
	if !ok || len(ret.Results) != 1 {
		return nil
	}
	call, ok := ret.Results[0].(*ast.CallExpr)
	if !ok {
		return nil
	}
	own, wrapped := p.Info.Defs[decl.Name].(*types.Func).Signature(), typeutil.StaticCallee(p.Info, call)
	if wrapped == nil || wrapped.Pkg() == p.Types || !p.Program.IsStandard(wrapped.Pkg()) || wrapped.Signature().Recv() != nil ||
		!types.Identical(own, wrapped.Signature()) || len(call.Args) != own.Params().Len() || call.Ellipsis.IsValid() != own.Variadic() {
		return nil
	}
	for i, arg := range call.Args {
		if p.Var(arg) != own.Params().At(i) {
			return nil
		}
	}
	return wrapped
}

// Declaration returns the declaration of the function that a call calls, if
// it is in this package and has a body.
func (p *Package) Declaration(call *ast.CallExpr) (inspector.Cursor, bool) {
	if fn := typeutil.StaticCallee(p.Info, call); fn != nil {
		if name, ok := p.Def(fn); ok {
			decl, ok := name.Parent().Node().(*ast.FuncDecl)
			return name.Parent(), ok && decl.Body != nil
		}
	}
	return inspector.Cursor{}, false
}

// IsConversion reports whether a call converts its argument to a type.
func (p *Package) IsConversion(call *ast.CallExpr) bool { return p.Info.Types[call.Fun].IsType() }

// Assigned reports whether the expression at c is given a value there.
func Assigned(c inspector.Cursor) bool {
	switch c.UnparenEnclosing().ParentEdgeKind() {
	case edge.AssignStmt_Lhs, edge.IncDecStmt_X, edge.RangeStmt_Key, edge.RangeStmt_Value:
		return true
	}
	return false
}

// Addressed reports whether the address of the expression at c is taken there:
// with &, by a method with a pointer receiver, or by slicing an array.
func (p *Package) Addressed(c inspector.Cursor) bool {
	t := p.Info.TypeOf(c.Node().(ast.Expr))
	switch parent := c.UnparenEnclosing().Parent().Node().(type) {
	case *ast.UnaryExpr:
		return parent.Op == token.AND
	case *ast.SliceExpr:
		return c.UnparenEnclosing().ParentEdgeKind() == edge.SliceExpr_X && Is[*types.Array](t)
	case *ast.SelectorExpr:
		selection := p.Info.Selections[parent]
		if selection == nil || selection.Kind() != types.MethodVal || Is[*types.Pointer](t) {
			return false
		}
		return Is[*types.Pointer](selection.Obj().(*types.Func).Signature().Recv().Type())
	}
	return false
}

// Is reports whether t's underlying type is a T.
func Is[T types.Type](t types.Type) bool {
	if t == nil {
		return false
	}
	_, ok := t.Underlying().(T)
	return ok
}

// Modified reports whether the variable at c, or a field or array element of
// it, is assigned or has its address taken there.
func (p *Package) Modified(c inspector.Cursor) bool {
	for {
		if Assigned(c) || p.Addressed(c) {
			return true
		}
		t := p.Info.TypeOf(c.Node().(ast.Expr))
		c = c.UnparenEnclosing()
		kind := c.ParentEdgeKind()
		if !(kind == edge.SelectorExpr_X && Is[*types.Struct](t) || kind == edge.IndexExpr_X && Is[*types.Array](t)) {
			return false
		}
		c = c.Parent()
	}
}

// Function returns the innermost function, declared or literal, around c.
func Function(c inspector.Cursor) (inspector.Cursor, bool) {
	for fn := range c.Parent().Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn, true
	}
	return inspector.Cursor{}, false
}

// SameFunction reports whether no function literal separates a and b.
func SameFunction(a, b inspector.Cursor) bool {
	fa, _ := Function(a)
	fb, _ := Function(b)
	return fa == fb
}

// Statement returns the statement around c, or c itself, that stands in a
// list, so that others can be put before or after it.
func Statement(c inspector.Cursor) (inspector.Cursor, bool) {
	for s := range c.Enclosing() {
		if InList(s) {
			return s, true
		}
	}
	return inspector.Cursor{}, false
}

// InList reports whether c is a statement of a block or a case.
func InList(c inspector.Cursor) bool {
	switch c.Node().(type) {
	case nil, *ast.CaseClause, *ast.CommClause:
		return false
	}
	kind := c.ParentEdgeKind()
	return kind == edge.BlockStmt_List || kind == edge.CaseClause_Body || kind == edge.CommClause_Body
}

// TopLevel returns the declaration of the file that holds c.
func TopLevel(c inspector.Cursor) inspector.Cursor {
	for c.ParentEdgeKind() != edge.File_Decls {
		c = c.Parent()
	}
	return c
}
