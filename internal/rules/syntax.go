package rules

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/source"
)

// Questions about syntax that several rules ask.

// brief returns an expression as it is short enough to quote.
func brief(e ast.Expr) string { return shorten(types.ExprString(e)) }

func shorten(code string) string {
	const limit = 44
	if text := []rune(code); len(text) > limit {
		return string(text[:limit-1]) + "…"
	}
	return code
}

// loopsAround returns the loops that repeat c within its function, innermost first.
func loopsAround(c inspector.Cursor) []inspector.Cursor {
	var loops []inspector.Cursor
	for inner := range c.Enclosing() {
		switch inner.Node().(type) {
		case *ast.FuncLit, *ast.FuncDecl:
			return loops
		}
		switch inner.ParentEdgeKind() {
		case edge.ForStmt_Body, edge.ForStmt_Cond, edge.ForStmt_Post, edge.RangeStmt_Body:
			loops = append(loops, inner.Parent())
		}
	}
	return loops
}

// loopsWithin returns those of the loops around c that v outlives.
func loopsWithin(c inspector.Cursor, v *types.Var) []inspector.Cursor {
	return slices.DeleteFunc(loopsAround(c), func(loop inspector.Cursor) bool { return v != nil && holds(loopBody(loop), v.Pos()) })
}

func loopBody(loop inspector.Cursor) *ast.BlockStmt {
	if r, ok := loop.Node().(*ast.RangeStmt); ok {
		return r.Body
	}
	return loop.Node().(*ast.ForStmt).Body
}

func holds(n ast.Node, pos token.Pos) bool { return n.Pos() <= pos && pos < n.End() }

// withLabel returns the statement that stands in a list for a loop.
func withLabel(loop inspector.Cursor) inspector.Cursor {
	for loop.ParentEdgeKind() == edge.LabeledStmt_Stmt {
		loop = loop.Parent()
	}
	return loop
}

// within returns the nodes of one type under c, but not in function literals.
func within[N ast.Node](c inspector.Cursor) []inspector.Cursor {
	var found []inspector.Cursor
	c.Inspect(nil, func(inner inspector.Cursor) bool {
		if _, ok := inner.Node().(N); ok {
			found = append(found, inner)
		}
		_, isClosure := inner.Node().(*ast.FuncLit)
		return !isClosure || inner == c
	})
	return found
}

// branchTarget returns the statement that a break or continue leaves, or
// nothing for a goto or fallthrough.
func branchTarget(c inspector.Cursor) (inspector.Cursor, bool) {
	branch := c.Node().(*ast.BranchStmt)
	if branch.Tok != token.BREAK && branch.Tok != token.CONTINUE {
		return inspector.Cursor{}, false
	}
	for outer := range c.Enclosing() {
		switch n := outer.Node().(type) {
		case *ast.LabeledStmt:
			if branch.Label != nil && branch.Label.Name == n.Label.Name {
				return outer.Child(n.Stmt), true
			}
		case *ast.ForStmt, *ast.RangeStmt:
			if branch.Label == nil {
				return outer, true
			}
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			if branch.Label == nil && branch.Tok == token.BREAK {
				return outer, true
			}
		}
	}
	return inspector.Cursor{}, false
}

// exits tells how a loop's turn can end before its last statement.
type exits struct {
	breaks, continues, returns []inspector.Cursor
	jumps                      []inspector.Cursor // to somewhere other than the next statement
}

func exitsOf(loop inspector.Cursor) exits {
	e := exits{returns: within[*ast.ReturnStmt](loop)}
	for _, c := range within[*ast.BranchStmt](loop) {
		tok := c.Node().(*ast.BranchStmt).Tok
		switch target, ok := branchTarget(c); {
		case tok == token.FALLTHROUGH:
		case !ok || !loop.Contains(target):
			e.jumps = append(e.jumps, c)
		case target == loop && tok == token.BREAK:
			e.breaks = append(e.breaks, c)
		case target == loop:
			e.continues = append(e.continues, c)
		}
	}
	return e
}

// mentions reports whether v appears within n.
func mentions(pkg *source.Package, n ast.Node, v *types.Var) bool {
	for inner := range ast.Preorder(n) {
		if id, ok := inner.(*ast.Ident); ok && pkg.Info.Uses[id] == v {
			return true
		}
	}
	return false
}

// private reports whether only its own function's statements can reach v: it
// is local, no closure uses it, and its address is not taken.
func private(pkg *source.Package, v *types.Var) bool {
	def, ok := pkg.Def(v)
	return ok && source.IsLocal(v) && !slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool {
		return !source.SameFunction(def, use) || pkg.Modified(use) && !source.Assigned(use)
	})
}

// A declaration is where a variable or constant gets its first value.
type declaration struct {
	value inspector.Cursor // not valid for the zero value
	// statement declares nothing else and stands in a list; or it is not valid.
	statement inspector.Cursor
}

// declarationOf returns false for a parameter, a range variable, and one of
// several results of a call.
func declarationOf(pkg *source.Package, obj types.Object) (declaration, bool) {
	def, ok := pkg.Def(obj)
	if !ok {
		return declaration{}, false
	}
	var d declaration
	parent := def.Parent()
	switch n := parent.Node().(type) {
	case *ast.AssignStmt:
		if len(n.Lhs) != len(n.Rhs) {
			return d, false
		}
		d.value = parent.ChildAt(edge.AssignStmt_Rhs, def.ParentEdgeIndex())
		if len(n.Lhs) == 1 && source.InList(parent) {
			d.statement = parent
		}
	case *ast.ValueSpec:
		if len(n.Values) == len(n.Names) {
			d.value = parent.ChildAt(edge.ValueSpec_Values, def.ParentEdgeIndex())
		} else if len(n.Values) > 0 {
			return d, false
		}
		if stmt := parent.Parent().Parent(); len(n.Names) == 1 && len(parent.Parent().Node().(*ast.GenDecl).Specs) == 1 && source.InList(stmt) {
			d.statement = stmt
		}
	default:
		return d, false
	}
	return d, true
}

// fixedValue returns the only value that the variable e ever has.
func fixedValue(pkg *source.Package, e ast.Node) (inspector.Cursor, bool) {
	v := pkg.Var(e)
	if v == nil || !pkg.NeverModified(v) {
		return inspector.Cursor{}, false
	}
	d, ok := declarationOf(pkg, v)
	return d.value, ok && d.value.Valid()
}

// constantString returns the value of e if it is a constant, or made of
// constants and variables that never change.
func constantString(pkg *source.Package, e ast.Expr) (string, bool) {
	if value := pkg.Info.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value), true
	}
	if sum, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && sum.Op == token.ADD {
		left, leftOK := constantString(pkg, sum.X)
		right, rightOK := constantString(pkg, sum.Y)
		return left + right, leftOK && rightOK
	}
	if value, ok := fixedValue(pkg, e); ok {
		return constantString(pkg, value.Node().(ast.Expr))
	}
	return "", false
}

func isEmptyString(pkg *source.Package, e ast.Expr) bool {
	value := pkg.Info.Types[e].Value
	return value != nil && value.Kind() == constant.String && constant.StringVal(value) == ""
}

// basicKind returns the kind of t's underlying basic type, or types.Invalid.
func basicKind(t types.Type) types.BasicKind {
	if t != nil {
		if basic, ok := types.Default(t).Underlying().(*types.Basic); ok {
			return basic.Kind()
		}
	}
	return types.Invalid
}

func isBytes(t types.Type) bool {
	slice, ok := t.Underlying().(*types.Slice)
	return ok && types.Identical(slice.Elem(), types.Typ[types.Byte])
}

// converted returns text, which has type t, as a value of a basic type.
func converted(text string, t types.Type, to types.BasicKind) string {
	if types.Identical(types.Default(t), types.Typ[to]) {
		return text
	}
	if to == types.Rune {
		return "rune(" + text + ")"
	}
	return types.Typ[to].Name() + "(" + text + ")"
}

// operand returns the text of e, fit to stand before a dot or a bracket.
func operand(file *source.File, e ast.Expr) string {
	switch e.(type) {
	case *ast.BinaryExpr, *ast.UnaryExpr, *ast.StarExpr:
		return "(" + file.Source(e) + ")"
	}
	return file.Source(e)
}

// receiverOf returns what a method is called on, or nil for another call.
func receiverOf(pkg *source.Package, call *ast.CallExpr) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := pkg.Info.Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
			return selector.X
		}
	}
	return nil
}

// lastName returns "Grow" for "(*strings.Builder).Grow".
func lastName(callee string) string { return callee[strings.LastIndex(callee, ".")+1:] }

// coreType returns []E for a type parameter that is constrained by ~[]E, and
// any other type as it is.
func coreType(t types.Type) types.Type {
	if parameter, ok := t.(*types.TypeParam); ok {
		if constraint := parameter.Underlying().(*types.Interface); constraint.NumEmbeddeds() == 1 {
			if union, ok := constraint.EmbeddedType(0).(*types.Union); ok && union.Len() == 1 {
				return union.Term(0).Type()
			}
		}
	}
	return t
}

// onEveryPath reports whether each way through stmt, if nothing leaves it early,
// passes a statement that is wanted.
func onEveryPath(stmt ast.Stmt, wanted func(ast.Stmt) bool) bool {
	anyOf := func(list []ast.Stmt) bool {
		for _, s := range list {
			if onEveryPath(s, wanted) {
				return true
			}
			for n := range ast.Preorder(s) {
				if _, leaves := n.(*ast.BranchStmt); leaves {
					return false
				}
			}
		}
		return false
	}
	switch n := stmt.(type) {
	case *ast.BlockStmt:
		return anyOf(n.List)
	case *ast.IfStmt:
		return n.Else != nil && anyOf(n.Body.List) && onEveryPath(n.Else, wanted)
	case *ast.SwitchStmt:
		hasDefault := false
		for _, s := range n.Body.List {
			clause := s.(*ast.CaseClause)
			if hasDefault = hasDefault || clause.List == nil; !anyOf(clause.Body) {
				return false
			}
		}
		return hasDefault
	}
	return wanted(stmt)
}

func hasGoto(c inspector.Cursor) bool {
	return slices.ContainsFunc(slices.Collect(source.TopLevel(c).Preorder((*ast.BranchStmt)(nil))), isGoto)
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func constantInt(pkg *source.Package, e ast.Expr) (int, bool) {
	value := pkg.Info.Types[e].Value
	if value == nil {
		return 0, false
	}
	n, exact := constant.Int64Val(constant.ToInt(value))
	return int(n), exact
}

// calledIdent returns the F of F(), p.F(), x.F() or F[T](), or nil.
func calledIdent(call *ast.CallExpr) *ast.Ident {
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

func calledName(call *ast.CallExpr) string {
	if id := calledIdent(call); id != nil {
		return id.Name
	}
	return ""
}

// shortCallee returns "binary.Write" or "Buffer.Grow" for a callee's full name.
func shortCallee(callee string) string {
	name := callee[strings.LastIndex(callee, "/")+1:]
	if receiver, method, ok := strings.Cut(name, ")."); ok {
		return lastName(receiver) + "." + method
	}
	return name
}

// argument returns the cursor of a call's argument.
func argument(call inspector.Cursor, i int) inspector.Cursor {
	return call.ChildAt(edge.CallExpr_Args, i)
}

// holderOf returns the local variable that the expression at c, or its first
// result, initialises. Nothing else is ever assigned to it.
func holderOf(pkg *source.Package, c inspector.Cursor) (*types.Var, bool) {
	var name ast.Expr
	switch n := c.Parent().Node().(type) {
	case *ast.AssignStmt:
		if c.ParentEdgeKind() == edge.AssignStmt_Rhs {
			name = n.Lhs[c.ParentEdgeIndex()]
		}
	case *ast.ValueSpec:
		if c.ParentEdgeKind() == edge.ValueSpec_Values && n.Type == nil {
			name = n.Names[c.ParentEdgeIndex()]
		}
	}
	v := pkg.Var(name)
	return v, v != nil && v.Pos() == name.Pos() && source.IsLocal(v) && !isBlank(name) && !slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool {
		return source.Assigned(use) || pkg.Addressed(use)
	})
}

// storedIn returns the field or package-level variable that e names, or nil.
func storedIn(pkg *source.Package, e ast.Expr) *types.Var {
	if selector, ok := ast.Unparen(e).(*ast.SelectorExpr); ok {
		e = selector.Sel
	}
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		if v, ok := pkg.Info.Uses[id].(*types.Var); ok && !source.IsLocal(v) {
			return v.Origin()
		}
	}
	return nil
}

// isGeneric reports whether a type's layout or identity depends on a type parameter.
func isGeneric(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return true
	case *types.Named:
		return slices.ContainsFunc(slices.Collect(t.TypeArgs().Types()), isGeneric) || t.TypeParams().Len() > t.TypeArgs().Len()
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return isGeneric(f.Type()) })
	case *types.Map:
		return isGeneric(t.Key()) || isGeneric(t.Elem())
	case interface{ Elem() types.Type }:
		return isGeneric(t.Elem())
	}
	return false
}

// typeName returns a type as its package's code writes it, for a message.
func typeName(pkg *source.Package, t types.Type) string {
	return types.TypeString(t, func(other *types.Package) string {
		if other == pkg.Types {
			return ""
		}
		return other.Name()
	})
}

// list joins names as a sentence does.
func list(names []string) string {
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

var byteSlice = types.NewSlice(types.Typ[types.Byte])

func isString(t types.Type) bool { return basicKind(t) == types.String }

// whole returns x.f for the identifier f in it, and any other cursor as it is.
func whole(use inspector.Cursor) inspector.Cursor {
	if use.ParentEdgeKind() == edge.SelectorExpr_Sel {
		return use.Parent()
	}
	return use
}

// callOn returns the call of a method on the variable or field at use.
func callOn(use inspector.Cursor) (inspector.Cursor, bool) {
	use = whole(use)
	if use.ParentEdgeKind() != edge.SelectorExpr_X || use.Parent().ParentEdgeKind() != edge.CallExpr_Fun {
		return inspector.Cursor{}, false
	}
	return use.Parent().Parent(), true
}

// parameterOf returns the parameter of the package's own function that the argument at c becomes.
func parameterOf(pkg *source.Package, c inspector.Cursor) (*types.Var, bool) {
	call := c.Parent().Node().(*ast.CallExpr)
	decl, ok := pkg.Declaration(call)
	if !ok {
		return nil, false
	}
	signature := pkg.Info.Defs[decl.Node().(*ast.FuncDecl).Name].Type().(*types.Signature)
	if signature.Variadic() || signature.Params().Len() != len(call.Args) {
		return nil, false
	}
	return signature.Params().At(c.ParentEdgeIndex()), true
}
