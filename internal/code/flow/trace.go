package flow

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
)

// A trace is one run of a query.
type trace struct {
	Query
	pkg  *source.Package
	seen map[types.Object]bool
	// found is the first forbidden use, and at is where; nil while there is none.
	found Use
	at    ast.Node
}

func (t *trace) note(use Use, at ast.Node) {
	if t.at == nil && use&(t.Forbid|Escapes) != 0 {
		t.found, t.at = use, at
	}
}

// value notes what the code around c does with it. c is the value, holds it or is a view of it.
func (t *trace) value(c inspector.Cursor) {
	c = c.UnparenEnclosing()
	kind, index := c.ParentEdge()
	if t.at != nil || !mayRefer(t.typeOf(c)) && kind != edge.UnaryExpr_X {
		return
	}
	parent := c.Parent()
	switch n := parent.Node(); kind {
	case edge.ExprStmt_X, edge.DeferStmt_Call, edge.AssignStmt_Lhs:
	case edge.BinaryExpr_X, edge.BinaryExpr_Y:
		t.comparison(c, n.(*ast.BinaryExpr))
	case edge.IndexExpr_X:
		if t.pkg.AddressEscapes(parent) {
			t.note(ElementAddressed, n)
		}
		t.element(parent)
	case edge.SelectorExpr_X:
		t.member(parent)
	case edge.SliceExpr_X:
		if !t.pkg.StaysWithin(parent) {
			t.note(Extended, n)
		}
		t.value(parent)
	case edge.RangeStmt_X:
		if t.Deep {
			t.assign(n.(*ast.RangeStmt).Key)
			t.assign(n.(*ast.RangeStmt).Value)
		}
	case edge.AssignStmt_Rhs:
		assignTo(t, n.(*ast.AssignStmt).Lhs, len(n.(*ast.AssignStmt).Rhs), index)
	case edge.ValueSpec_Values:
		assignTo(t, n.(*ast.ValueSpec).Names, len(n.(*ast.ValueSpec).Values), index)
	case edge.KeyValueExpr_Key, edge.KeyValueExpr_Value:
		if key := n.(*ast.KeyValueExpr).Key; kind == edge.KeyValueExpr_Value && t.isRegexpField(key) {
			t.assign(key)
		} else {
			t.wrap(parent.Parent())
		}
	case edge.CompositeLit_Elts, edge.UnaryExpr_X:
		t.wrap(parent)
	case edge.CallExpr_Args:
		t.argument(c)
	case edge.ReturnStmt_Results:
		t.returned(parent)
	default:
		t.note(Escapes, n)
	}
}

func (t *trace) typeOf(c inspector.Cursor) types.Type { return t.pkg.Info.TypeOf(c.Node().(ast.Expr)) }

// mayRefer reports whether something of type t can refer to the value. An error that comes
// after other results does not.
func mayRefer(t types.Type) bool {
	results, ok := t.(*types.Tuple)
	if !ok {
		return t == nil || source.HoldsReferences(t)
	}
	for i := range results.Len() {
		if t := results.At(i).Type(); mayRefer(t) && (i == 0 || !source.IsErrorType(t)) {
			return true
		}
	}
	return false
}

func (t *trace) comparison(c inspector.Cursor, n *ast.BinaryExpr) {
	if !t.pkg.Info.Types[n.X].IsNil() && !t.pkg.Info.Types[n.Y].IsNil() {
		t.note(Compared, n)
	} else if source.Is[*types.Slice](source.CoreType(t.typeOf(c))) {
		t.note(NilTested, n)
	}
}

// element is for x[i] or x.f.
func (t *trace) element(c inspector.Cursor) {
	if t.pkg.Modified(c) {
		t.note(Changed, c.Node())
	}
	if t.Deep {
		t.value(c)
	}
}

// wrap follows an expression that holds the value. An error is likely to be returned, unseen.
func (t *trace) wrap(c inspector.Cursor) {
	t.note(Wrapped, c.Node())
	if _, isLiteral := c.Node().(*ast.CompositeLit); isLiteral && source.HasMethods(types.NewPointer(t.typeOf(c)), "Error") {
		t.note(Escapes, c.Node())
	}
	t.value(c)
}

// member is for x.f or x.m.
func (t *trace) member(c inspector.Cursor) {
	selector := c.Node().(*ast.SelectorExpr)
	method, isMethod := t.pkg.Info.Uses[selector.Sel].(*types.Func)
	if !isMethod {
		t.element(c)
		return
	}
	facts := stdfacts.Of(method.FullName())
	if !facts.Has(stdfacts.ReadsReceiver) {
		t.note(Lent, selector)
	}
	if method.Name() == "Cap" || method.Name() == "Available" {
		t.note(Measured, selector)
	}
	call := c.Parent()
	if c.ParentEdgeKind() != edge.CallExpr_Fun { // a method value
		t.note(Late, selector)
		if !facts.Has(stdfacts.Copies) {
			t.note(Escapes, selector)
		}
		return
	}
	t.timing(call)
	if _, own := t.pkg.Declaration(call.Node().(*ast.CallExpr)); own {
		t.variable(method.Origin().Signature().Recv())
	} else if !t.pkg.Program.IsStandard(method.Pkg()) {
		t.note(Escapes, selector)
	} else if !facts.Has(stdfacts.Copies) && !source.IsErrorType(t.typeOf(call)) {
		t.value(call)
	}
}

// timing notes a call that gets the value now, and runs at another time.
func (t *trace) timing(call inspector.Cursor) {
	switch call.ParentEdgeKind() {
	case edge.GoStmt_Call:
		t.note(Late, call.Node())
	case edge.DeferStmt_Call:
		t.note(Aliased, call.Node())
	}
}

func (t *trace) argument(c inspector.Cursor) {
	call := c.Parent().Node().(*ast.CallExpr)
	t.timing(c.Parent())
	callee, facts := t.pkg.Callee(call), t.pkg.Facts(call)
	copiesFrom := c.ParentEdgeIndex() == 1 && (callee == "copy" || callee == "maps.Copy" || callee == "append" && call.Ellipsis.IsValid())
	switch {
	case t.pkg.IsConversion(call) && source.IsString(t.typeOf(c.Parent())):
	case t.pkg.IsConversion(call) || facts.Has(stdfacts.Wraps):
		t.wrap(c.Parent())
	case callee == "cap":
		t.note(Measured, call)
	case facts.Has(stdfacts.Inspects), copiesFrom && !t.followsElements(c):
	case facts.Has(stdfacts.ReadsArgs):
		t.note(Written, call)
	case facts.Has(stdfacts.InPlace) && !t.followsElements(c):
		t.note(Changed, call)
	case facts.Has(stdfacts.Borrows):
		t.note(Lent, call)
	default:
		parameter, own := t.pkg.ParameterOf(c)
		if !own {
			t.note(Escapes, call)
			return
		}
		t.note(Aliased, call)
		t.variable(parameter)
	}
}

// followsElements reports whether a copy of an element of c would have to be followed too.
func (t *trace) followsElements(c inspector.Cursor) bool {
	slice, isSlice := t.typeOf(c).Underlying().(*types.Slice)
	return t.Deep && (!isSlice || mayRefer(slice.Elem()))
}

// assignTo follows the value at index, of so many, to its targets. A call may have several.
func assignTo[E ast.Expr](t *trace, targets []E, values, index int) {
	t.assign(targets[index])
	if values == len(targets) {
		return
	}
	for _, target := range targets[1:] {
		if !source.IsErrorType(t.pkg.Info.TypeOf(target)) {
			t.assign(target)
		}
	}
}

func (t *trace) assign(target ast.Expr) {
	if target == nil || source.IsBlank(target) || !mayRefer(t.pkg.Info.TypeOf(target)) {
		return
	}
	switch v := t.pkg.Var(target); {
	case t.isRegexpField(target):
		t.note(Stored, target)
		t.variable(t.pkg.StoredIn(target))
	case v != nil && source.IsLocal(v) && v.Kind() != types.ResultVar:
		t.note(Aliased, target)
		t.variable(v)
	default:
		t.note(Escapes, target)
	}
}

// isRegexpField reports whether e is a field for a compiled pattern, all of whose uses are in sight.
func (t *trace) isRegexpField(e ast.Expr) bool {
	field := t.pkg.StoredIn(e)
	return field != nil && field.IsField() && !field.Embedded() && field.Type().String() == "*regexp.Regexp" &&
		field.Pkg() == t.pkg.Types && !field.Exported() && !t.pkg.NamedElsewhere(field)
}

func (t *trace) variable(v *types.Var) {
	if t.seen[v] {
		return
	}
	t.seen[v] = true
	def, _ := t.pkg.Def(v)
	for _, use := range t.pkg.Uses(v) {
		if t.at == nil && t.Since.Valid() && !RunsInTime(t.Since, def, use) {
			t.note(Late, use.Node())
		}
		use = source.WithSelector(use)
		if !source.Assigned(use) && !(v.IsField() && use.ParentEdgeKind() == edge.KeyValueExpr_Key) {
			t.value(use)
		}
	}
}

// RunsInTime reports whether use, of a variable declared at def, runs before a call that is deferred at since.
func RunsInTime(since, def, use inspector.Cursor) bool {
	owner, _ := source.Function(since)
	if owner.Contains(use) && !owner.Contains(def) {
		return false
	}
	for c := range use.Enclosing((*ast.FuncLit)(nil), (*ast.DeferStmt)(nil)) {
		if c.Contains(def) {
			break
		}
		_, deferred := c.Node().(*ast.DeferStmt)
		calledAtOnce := c.ParentEdgeKind() == edge.CallExpr_Fun && c.Parent().ParentEdgeKind() != edge.GoStmt_Call
		if deferred && owner.Contains(c) && c.Node().Pos() < since.Node().Pos() || !deferred && !calledAtOnce {
			return false
		}
	}
	return true
}

// returned follows a value to the callers of an unexported function with one result.
func (t *trace) returned(ret inspector.Cursor) {
	t.note(Returned, ret.Node())
	fn, _ := source.Function(ret)
	decl, ok := fn.Node().(*ast.FuncDecl)
	if !ok || decl.Recv != nil || decl.Name.IsExported() || decl.Type.Results.NumFields() != 1 || len(decl.Type.Results.List[0].Names) > 0 {
		t.note(Escapes, ret.Node())
		return
	}
	obj := t.pkg.Info.Defs[decl.Name]
	if t.seen[obj] {
		return
	}
	t.seen[obj] = true
	if t.pkg.NamedElsewhere(obj) {
		t.note(Escapes, ret.Node())
	}
	if t.pkg.NamedInTests(obj.Name()) { // a test may count on the capacity
		t.note(Measured, ret.Node())
	}
	for _, use := range t.pkg.Uses(obj) {
		if use.ParentEdgeKind() == edge.CallExpr_Fun {
			t.value(use.Parent())
		} else {
			t.note(Escapes, use.Node())
		}
	}
}
