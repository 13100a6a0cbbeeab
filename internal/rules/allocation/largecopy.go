package allocation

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

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// LargeCopy finds a large value that is copied only to be read:
//
//	o := orders[i]  =>  o := &orders[i]
var LargeCopy = &rule.Rule{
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
	Rewrite: "Points at the element in place of a range variable or a local copy, and reads single fields straight from a map. " +
		"A constant table whose values are only passed on by address gets pointers.",
	Match: rule.InOrder(rule.EachNode(matchRangeCopy), rule.EachNode(matchLookupCopy), rule.EachNode(matchAddressedCopy), rule.EachNode(matchCallCopy)),
}

// largeValue is the size in bytes from which a copy is a loop or a call.
const largeValue = 128

func describeSize(pkg *source.Package, t types.Type) string {
	return fmt.Sprintf("%s (%d bytes)", pkg.TypeString(t), pkg.SizeOf(t))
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

// dereference adds a * to the uses of v that need the whole value, and takes the & from those that have one.
func dereference(r *refactor.Rewrite, v *types.Var) {
	for _, use := range r.Package.Uses(v) {
		if kind := use.ParentEdgeKind(); kind == edge.UnaryExpr_X {
			r.Replace(use.Parent().Node(), v.Name())
		} else if kind != edge.SelectorExpr_X && kind != edge.IndexExpr_X {
			r.Insert(use.Node().Pos(), "*")
		}
	}
}

func matchRangeCopy(s rule.Site, c inspector.Cursor, loop *ast.RangeStmt) (rule.Match, bool) {
	v := s.Package.Var(loop.Value)
	if v == nil || s.Spot.Line > s.Line(loop.Body.Lbrace) || s.Package.SizeOf(v.Type()) < largeValue {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: loop.Pos(), Claims: copying,
		Summary: fmt.Sprintf("Each iteration copies a whole %s into %s.", describeSize(s.Package, v.Type()), v.Name()),
		Remedy:  "Range over the index, and point at the element.",
		Plan:    func() ([]rule.Fix, error) { return planRangeCopy(s.File, c, v) },
	}
	if source.Is[*types.Map](s.Package.Info.TypeOf(loop.X)) {
		m.Remedy = fmt.Sprintf("Keep pointers in %s, or indexes into a slice; a missing key then gives nil.", source.Brief(loop.X))
		m.Plan = rule.Declines("a map's elements have no address")
	}
	return m, true
}

func planRangeCopy(file *source.File, c inspector.Cursor, v *types.Var) ([]rule.Fix, error) {
	pkg, loop := file.Package, c.Node().(*ast.RangeStmt)
	over := pkg.Info.Types[loop.X]
	_, hasElements := effects.ContentsOf(over.Type)
	if !hasElements && !(source.Is[*types.Array](over.Type) && over.Addressable()) || loop.Tok != token.DEFINE || !effects.IsSimple(pkg, loop.X) || cmp.Or(pkg.Var(loop.X), pkg.StoredIn(loop.X)) == nil && !isPlainIndex(pkg, loop.X) {
		return nil, fmt.Errorf("the elements of %s cannot be pointed at", source.Brief(loop.X))
	}
	body, slice := effects.Of(pkg, c.Child(loop.Body)), pkg.Var(loop.X)
	steadySlice := slice != nil && source.Is[*types.Slice](over.Type) && pkg.NeverModified(slice)
	if pkg.Info.Scopes[loop.Body].Lookup(v.Name()) != nil || !file.MeansSameAt(loop.X, loop.Body.Lbrace) {
		return nil, fmt.Errorf("a name in the loop would hide %s", source.Brief(loop.X))
	}
	if err := readsInPlace(file, v, func(use inspector.Cursor) bool {
		// A slice that keeps its name can only be changed by the iteration so far; an array was copied before the first.
		return body.KeepsValue(c.Child(loop.X)) || steadySlice && effects.SameAtUse(file, c.Child(loop.X), c.Child(loop.Body), use)
	}); err != nil {
		return nil, err
	}
	return rule.OneFix("point at each element of "+source.Brief(loop.X), func(r *refactor.Rewrite) {
		index := file.Source(loop.Key)
		if source.IsBlank(loop.Key) {
			index = r.LocalName(loop, nil, "i", "j", "k", "index")
		}
		r.ReplaceRange(loop.Key.Pos(), loop.Value.End(), index)
		r.InsertBefore(loop.Body.List[0], fmt.Sprintf("%s := &%s[%s]", v.Name(), file.Operand(loop.X), index))
		dereference(r, v)
	}), nil
}

// isPlainIndex recognises rows[i], which is cheap to repeat.
func isPlainIndex(pkg *source.Package, e ast.Expr) bool {
	index, ok := e.(*ast.IndexExpr)
	return ok && pkg.Var(index.X) != nil && source.Is[*types.Slice](pkg.Info.TypeOf(index.X))
}

func matchLookupCopy(s rule.Site, c inspector.Cursor, lookup *ast.IndexExpr) (rule.Match, bool) {
	v, held := s.Package.HolderOf(c)
	if !held || s.Package.SizeOf(v.Type()) < largeValue {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: lookup.Lbrack, Claims: copying,
		Summary: fmt.Sprintf("A whole %s is copied out of %s.", describeSize(s.Package, v.Type()), source.Brief(lookup.X)),
		Remedy:  "Point at the element.",
	}
	inMap := source.Is[*types.Map](s.Package.Info.TypeOf(lookup.X))
	if inMap {
		m.Remedy = fmt.Sprintf("Read the fields straight from %s, or keep pointers in the map and test for a missing key.", source.Brief(lookup))
	}
	m.Plan = func() ([]rule.Fix, error) {
		statement := c.Parent()
		if !source.InList(statement) || !effects.IsSimple(s.Package, lookup) || !inMap && !s.Package.Info.Types[lookup].Addressable() {
			return nil, errors.New("the lookup is not a statement of its own, or cannot be repeated")
		}
		if err := readsInPlace(s.File, v, func(use inspector.Cursor) bool { return effects.SameAtUse(s.File, c, statement, use) }); err != nil {
			return nil, err
		}
		if inMap {
			return planFieldLookups(s.File, c, v)
		}
		return rule.OneFix("point at "+source.Brief(lookup), func(r *refactor.Rewrite) {
			r.Insert(lookup.Pos(), "&")
			dereference(r, v)
		}), nil
	}
	return m, true
}

// planFieldLookups keeps a map of values, so that a missing key still gives zeros.
func planFieldLookups(file *source.File, c inspector.Cursor, v *types.Var) ([]rule.Fix, error) {
	const cheaperThanCopy = 2
	pkg, assign, uses := file.Package, c.Parent().Node().(*ast.AssignStmt), file.Package.Uses(v)
	if len(assign.Rhs) > 1 || len(uses) > cheaperThanCopy || slices.ContainsFunc(uses, func(use inspector.Cursor) bool {
		field, ok := use.Parent().Node().(*ast.SelectorExpr)
		return !ok || pkg.Info.Selections[field].Kind() != types.FieldVal || len(source.LoopsWithin(use, v)) > 0
	}) {
		return nil, errors.New("more than two fields are read, and a map of pointers would panic on a missing key")
	}
	lookup, removed := c.Node().(*ast.IndexExpr), len(assign.Lhs) == 1 || source.IsBlank(assign.Lhs[1])
	key := pkg.Info.TypeOf(lookup.X).Underlying().(*types.Map).Key()
	unhashable := source.HoldsReferences(key) && !source.Is[*types.Pointer](key)
	if removed && (unhashable || effects.May(pkg, effects.Panic, lookup.X, lookup.Index)) && !effects.FollowsAtOnce(pkg, c.Parent(), uses[0]) {
		return nil, fmt.Errorf("%s may panic, and would no longer be evaluated on every path", source.Brief(lookup))
	}
	return rule.OneFix("read the fields straight from "+source.Brief(c.Node().(ast.Expr)), func(r *refactor.Rewrite) {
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
	}), nil
}

func matchCallCopy(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	pkg := s.Package
	fn, ok := pkg.Info.Uses[source.CalledIdent(call)].(*types.Func)
	if !ok || s.Line(call.Lparen) != s.Spot.Line {
		return rule.Match{}, false
	}
	signature := fn.Signature()
	candidates := slices.Concat(slices.Collect(signature.Params().Variables()), slices.Collect(signature.Results().Variables()))
	if signature.Recv() != nil {
		candidates = append(candidates, signature.Recv())
	}
	// The line's own time is also the rest of its code's, so it takes more to be sure.
	i := slices.IndexFunc(candidates, func(v *types.Var) bool { return pkg.SizeOf(v.Type()) >= 2*largeValue })
	if i < 0 {
		return rule.Match{}, false
	}
	v := candidates[i]
	role := map[types.VarKind]string{types.RecvVar: "its receiver", types.ResultVar: "its result"}[v.Kind()]
	m := rule.Match{
		Anchor: call.Lparen, Claims: copying,
		Summary: fmt.Sprintf("Each call of %s copies a whole %s as %s.", fn.Name(), describeSize(pkg, v.Type()), cmp.Or(role, "an argument")),
		Remedy:  fmt.Sprintf("Use a *%s there, if %s does not write to it.", pkg.TypeString(v.Type()), fn.Name()),
		Plan:    rule.Declines("the signature would change"),
	}
	if fn.Pkg() == pkg.Types {
		m.EditAt = fn.Pos()
	}
	return m.WithCount(c), true
}
