package rules

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

var largeCopy = &Rule{
	Cause: "large-copy",
	Title: "A large value is copied to read a little of it",
	Why: "A range variable, a map lookup, a value receiver, an argument and a result are each a whole copy. The " +
		"copy is inline code, so the profile shows only time on the line itself; the size of the type gives it away.",
	Before: "for _, order := range orders {\n\tif order.Paid {",
	After:  "for i := range orders {\n\torder := &orders[i]\n\tif order.Paid {",
	Traps: []string{
		"A write to the copy would reach the original.",
		"A range over an array works on a snapshot, and the original may change before the copy is read.",
		"With a map of pointers, a missing key panics where it gave the zero value.",
	},
	Rewrite: "Points at the element in place of a range variable or a local copy, and reads single fields straight from a map.",
	match:   inOrder(eachNode(matchRangeCopy), eachNode(matchLookupCopy), eachNode(matchCallCopy)),
}

// largeValue is the size in bytes from which a copy is a loop or a call.
const largeValue = 128

func sizeOf(pkg *source.Package, t types.Type) int64 {
	if t == nil || isGeneric(t) || !source.Is[*types.Struct](t) && !source.Is[*types.Array](t) {
		return 0
	}
	return pkg.Sizes.Sizeof(t)
}

func describeSize(pkg *source.Package, t types.Type) string {
	return fmt.Sprintf("%s (%d bytes)", typeName(pkg, t), sizeOf(pkg, t))
}

func copying(sample hotspot.Sample) bool {
	return sample.ObjectSize == 0 && (len(sample.Callees) == 0 || sample.Callees.Enters("runtime.duff", "runtime.memmove", "runtime.typedmemmove", "runtime.wbMove"))
}

// readsInPlace makes sure that each use of a copy could read element instead.
func readsInPlace(file *source.File, v *types.Var, unchangedAt func(use inspector.Cursor) bool) error {
	def, _ := file.Package.Def(v)
	for _, use := range file.Package.Uses(v) {
		switch line := file.Line(use.Node().Pos()); {
		case file.Package.Modified(use):
			return fmt.Errorf("line %d may write to %s, which would reach the original", line, v.Name())
		case !source.SameFunction(def, use) || !unchangedAt(use):
			return fmt.Errorf("the original may change before line %d reads the copy", line)
		}
	}
	return nil
}

// dereference adds a * to the uses of v that need the whole value.
func dereference(r *source.Rewrite, v *types.Var) {
	for _, use := range r.Package.Uses(v) {
		if kind := use.ParentEdgeKind(); kind != edge.SelectorExpr_X && kind != edge.IndexExpr_X {
			r.Insert(use.Node().Pos(), "*")
		}
	}
}

func matchRangeCopy(s site, c inspector.Cursor, loop *ast.RangeStmt) (match, bool) {
	v := s.Package.Var(loop.Value)
	if v == nil || s.spot.Line > s.Line(loop.Body.Lbrace) || sizeOf(s.Package, v.Type()) < largeValue {
		return match{}, false
	}
	m := match{
		anchor: loop.Pos(), claims: copying,
		summary: fmt.Sprintf("Each turn copies a whole %s into %s.", describeSize(s.Package, v.Type()), v.Name()),
		remedy:  "Range over the index, and point at the element.",
		plan:    func() ([]fix, error) { return planRangeCopy(s.File, c, v) },
	}
	if source.Is[*types.Map](s.Package.Info.TypeOf(loop.X)) {
		m.remedy = fmt.Sprintf("Keep pointers in %s, or indexes into a slice; a missing key then gives nil.", brief(loop.X))
		m.plan = declines("a map's elements have no address")
	}
	return m, true
}

func planRangeCopy(file *source.File, c inspector.Cursor, v *types.Var) ([]fix, error) {
	pkg, loop := file.Package, c.Node().(*ast.RangeStmt)
	over := pkg.Info.Types[loop.X]
	_, hasElements := contentsOf(over.Type)
	if !hasElements && !(source.Is[*types.Array](over.Type) && over.Addressable()) || loop.Tok != token.DEFINE || !pure(pkg, loop.X) || cmp.Or(pkg.Var(loop.X), storedIn(pkg, loop.X)) == nil && !isPlainIndex(pkg, loop.X) {
		return nil, fmt.Errorf("the elements of %s cannot be pointed at", brief(loop.X))
	}
	body, slice := footprintOf(pkg, c.Child(loop.Body)), pkg.Var(loop.X)
	steadySlice := slice != nil && source.Is[*types.Slice](over.Type) && pkg.NeverModified(slice)
	if pkg.Info.Scopes[loop.Body].Lookup(v.Name()) != nil || !meansSameAt(file, loop.X, loop.Body.Lbrace) {
		return nil, fmt.Errorf("a name in the loop would hide %s", brief(loop.X))
	}
	if err := readsInPlace(file, v, func(use inspector.Cursor) bool {
		// A slice that keeps its name has only the turn so far to fear; an array was copied before the first.
		return body.keepsValue(c.Child(loop.X)) || steadySlice && sameAtUse(file, c.Child(loop.X), c.Child(loop.Body), use)
	}); err != nil {
		return nil, err
	}
	return []fix{{"point at each element of " + brief(loop.X), func(r *source.Rewrite) {
		index := file.Source(loop.Key)
		if isBlank(loop.Key) {
			index = localName(r, loop, nil, "i", "j", "k", "index")
		}
		r.ReplaceRange(loop.Key.Pos(), loop.Value.End(), index)
		r.InsertBefore(loop.Body.List[0], fmt.Sprintf("%s := &%s[%s]", v.Name(), operand(file, loop.X), index))
		dereference(r, v)
	}}}, nil
}

// isPlainIndex recognises rows[i], which is cheap to repeat.
func isPlainIndex(pkg *source.Package, e ast.Expr) bool {
	index, ok := e.(*ast.IndexExpr)
	return ok && pkg.Var(index.X) != nil && source.Is[*types.Slice](pkg.Info.TypeOf(index.X))
}

func matchLookupCopy(s site, c inspector.Cursor, lookup *ast.IndexExpr) (match, bool) {
	v, held := holderOf(s.Package, c)
	if !held || sizeOf(s.Package, v.Type()) < largeValue {
		return match{}, false
	}
	m := match{
		anchor: lookup.Lbrack, claims: copying,
		summary: fmt.Sprintf("A whole %s is copied out of %s.", describeSize(s.Package, v.Type()), brief(lookup.X)),
		remedy:  "Point at the element.",
	}
	inMap := source.Is[*types.Map](s.Package.Info.TypeOf(lookup.X))
	if inMap {
		m.remedy = fmt.Sprintf("Read the fields straight from %s, or keep pointers in the map and test for a missing key.", brief(lookup))
	}
	m.plan = func() ([]fix, error) {
		statement := c.Parent()
		if !source.InList(statement) || !pure(s.Package, lookup) || !inMap && !s.Package.Info.Types[lookup].Addressable() {
			return nil, errors.New("the lookup is not a statement of its own, or cannot be repeated")
		}
		if err := readsInPlace(s.File, v, func(use inspector.Cursor) bool { return sameAtUse(s.File, c, statement, use) }); err != nil {
			return nil, err
		}
		if inMap {
			return planFieldLookups(s.File, c, v)
		}
		return []fix{{"point at " + brief(lookup), func(r *source.Rewrite) {
			r.Insert(lookup.Pos(), "&")
			dereference(r, v)
		}}}, nil
	}
	return m, true
}

// planFieldLookups keeps a map of values, so that a missing key still gives zeros.
func planFieldLookups(file *source.File, c inspector.Cursor, v *types.Var) ([]fix, error) {
	const cheaperThanCopy = 2
	pkg, assign, uses := file.Package, c.Parent().Node().(*ast.AssignStmt), file.Package.Uses(v)
	if len(assign.Rhs) > 1 || len(uses) > cheaperThanCopy || slices.ContainsFunc(uses, func(use inspector.Cursor) bool {
		field, ok := use.Parent().Node().(*ast.SelectorExpr)
		return !ok || pkg.Info.Selections[field].Kind() != types.FieldVal || len(loopsWithin(use, v)) > 0
	}) {
		return nil, errors.New("more than two fields are read, and a map of pointers would panic on a missing key")
	}
	lookup, removed := c.Node().(*ast.IndexExpr), len(assign.Lhs) == 1 || isBlank(assign.Lhs[1])
	key := pkg.Info.TypeOf(lookup.X).Underlying().(*types.Map).Key()
	unhashable := holdsReferences(key) && !source.Is[*types.Pointer](key)
	if removed && (unhashable || mayPanic(pkg, lookup.X, lookup.Index)) && !followsAtOnce(pkg, c.Parent(), uses[0]) {
		return nil, fmt.Errorf("%s may panic, and would no longer be evaluated on every path", brief(lookup))
	}
	return []fix{{"read the fields straight from " + brief(c.Node().(ast.Expr)), func(r *source.Rewrite) {
		for _, use := range uses {
			r.Replace(use.Node(), file.Source(c.Node()))
		}
		if removed {
			r.Remove(c.Parent())
			return
		}
		if r.Replace(assign.Lhs[0], "_"); pkg.Info.Defs[assign.Lhs[1].(*ast.Ident)] == nil {
			r.ReplaceRange(assign.TokPos, assign.TokPos+token.Pos(len(":=")), "=")
		}
	}}}, nil
}

func matchCallCopy(s site, c inspector.Cursor, call *ast.CallExpr) (match, bool) {
	pkg := s.Package
	fn, ok := pkg.Info.Uses[calledIdent(call)].(*types.Func)
	if !ok || s.Line(call.Lparen) != s.spot.Line {
		return match{}, false
	}
	signature := fn.Signature()
	candidates := slices.Concat(slices.Collect(signature.Params().Variables()), slices.Collect(signature.Results().Variables()))
	if signature.Recv() != nil {
		candidates = append(candidates, signature.Recv())
	}
	// The line's own time is also the rest of its code's, so it takes more to be sure.
	i := slices.IndexFunc(candidates, func(v *types.Var) bool { return sizeOf(pkg, v.Type()) >= 2*largeValue })
	if i < 0 {
		return match{}, false
	}
	v := candidates[i]
	role := map[types.VarKind]string{types.RecvVar: "its receiver", types.ResultVar: "its result"}[v.Kind()]
	m := match{
		anchor: call.Lparen, claims: copying,
		summary: fmt.Sprintf("Each call of %s copies a whole %s as %s.", fn.Name(), describeSize(pkg, v.Type()), cmp.Or(role, "an argument")),
		remedy:  fmt.Sprintf("Use a *%s there, if %s does not write to it.", typeName(pkg, v.Type()), fn.Name()),
		plan:    declines("the signature would change"),
	}
	if fn.Pkg() == pkg.Types {
		m.editAt = fn.Pos()
	}
	return m.withCount(c), true
}
