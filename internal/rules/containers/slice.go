package containers

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// SliceGrowth finds a slice or a buffer that grows to a size that was known:
//
//	s := []T{}  =>  s := make([]T, 0, len(items))
var SliceGrowth = &rule.Rule{
	Cause: "slice-growth",
	Title: "A slice grows step by step to a size that was known",
	Why: "When append runs out of room, it allocates a larger array and copies the old one. A slice " +
		"that starts empty does so a dozen times on its way to a thousand elements.",
	Before: "names := []string{}\nfor _, u := range users {\n\tnames = append(names, u.Name)\n}",
	After:  "names := make([]string, 0, len(users))\nfor _, u := range users {\n\tnames = append(names, u.Name)\n}",
	Traps: []string{
		"A nil result becomes an empty one, which JSON and reflect.DeepEqual tell apart.",
		"A negative bound makes make panic, where the loop did nothing.",
		"Two later appends to the same slice come to share its spare capacity.",
		"For a filter that keeps few elements, reserving room for all is several times slower.",
	},
	Rewrite: "Makes the slice with the capacity that its loop needs. A slice that was nil when empty stays so, " +
		"and room that may be left over is clipped off before other code gets the slice. " +
		"A strings.Builder or bytes.Buffer gets a Grow, if the code shows its size.",
	OnlyAllocation: true,
	Signs:          []string{"runtime.growslice"},
	Match:          rule.InOrder(rule.EachNode(matchSliceGrowth), rule.EachNode(matchNestedAppend), rule.EachNode(matchPrepend), rule.EachNode(matchUnsizedBuffer)),
}

// matchNestedAppend is for append(a, append(b, c...)...), which inserts b.
func matchNestedAppend(s rule.Site, _ inspector.Cursor, outer *ast.CallExpr) (rule.Match, bool) {
	if s.Package.Callee(outer) != "append" || !outer.Ellipsis.IsValid() || s.Package.Callee(outer.Args[1]) != "append" {
		return rule.Match{}, false
	}
	inner := outer.Args[1].(*ast.CallExpr)
	m := rule.Match{
		Anchor: outer.Lparen,
		Claims: func(sample hotspot.Sample) bool {
			return rule.AllocatesDirectly(sample) || sample.Callees.Enters("runtime.growslice", "runtime.memmove", "runtime.typedslicecopy")
		},
		Summary: fmt.Sprintf("The inner append grows %s into a temporary slice, only for the outer one to copy it again.", source.Brief(inner.Args[0])),
		Remedy:  "Shift the tail in place with copy, and then copy the new elements in.",
		Plan:    rule.Declines("the inner append may write to the spare capacity of " + source.Brief(inner.Args[0])),
	}
	if s.Allows("go1.21") {
		m.Remedy = "Use slices.Insert or slices.Replace, which shift the tail in place."
	}
	return m, true
}

// matchPrepend is for s = append([]T{x}, s...).
func matchPrepend(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	assign, ok := c.Parent().Node().(*ast.AssignStmt)
	if !ok || s.Package.Callee(call) != "append" || !call.Ellipsis.IsValid() || s.Source(assign.Lhs[0]) != s.Source(call.Args[1]) {
		return rule.Match{}, false
	}
	_, isRepeated := s.RepeatedBy(c)
	return rule.Match{
		Anchor:  call.Lparen,
		Claims:  rule.Either(rule.AllocatesDirectly, rule.Calling("runtime.growslice", "runtime.memmove", "runtime.typedslicecopy", "runtime.newobject")),
		Summary: fmt.Sprintf("To put an element in front, all of %s is copied to a new array each time.", source.Brief(call.Args[1])),
		Remedy:  "Append the elements instead, and reverse the slice once at the end.",
		Plan:    rule.Declines("other code may rely on the order meanwhile"),
	}, isRepeated
}

func matchSliceGrowth(s rule.Site, c inspector.Cursor, stmt ast.Stmt) (rule.Match, bool) {
	target, _ := appendFill(s.Package, stmt)
	if target == nil {
		return rule.Match{}, false
	}
	allocates := growthAllocations(s, c.Node())
	m := rule.Match{
		Anchor: c.Node().Pos(),
		Claims: func(sample hotspot.Sample) bool {
			return allocates(sample) || sample.Callees.Enters("runtime.growslice")
		},
		Summary: fmt.Sprintf("%s runs out of room, and is reallocated and copied as it grows.", source.Brief(target)),
		Remedy:  fmt.Sprintf("Make %s with the capacity that it will need, or reuse its array between calls.", source.Brief(target)),
	}
	res, err := planReservation(s.File, &m, c, appendFill)
	if err == nil {
		m.Remedy = res.remedy()
	} else if n := usualCapacity(s, target); n > 1 {
		m.Remedy += fmt.Sprintf(" In this workload, room for %d would mostly do.", n)
	}
	m.Plan = func() ([]rule.Fix, error) {
		if err != nil {
			return nil, err
		}
		return planSlice(res, c)
	}
	return m, true
}

// usualCapacity reads from the sizes of a slice's arrays how large it mostly
// gets: the largest that is at least a fifth as common as the commonest.
func usualCapacity(s rule.Site, target ast.Expr) int {
	slice, ok := s.Package.Info.TypeOf(target).Underlying().(*types.Slice)
	if !ok || source.IsGeneric(slice) {
		return 0
	}
	counts := objectsBySize(s)
	sizes, usual := rule.Largest(counts), 0
	for _, size := range sizes {
		if counts[size] >= counts[sizes[0]]/5 {
			usual = max(usual, size)
		}
	}
	return usual / int(max(1, s.Package.Sizes.Sizeof(slice.Elem())))
}

func planSlice(res *reservation, hot inspector.Cursor) ([]rule.Fix, error) {
	reserve, err := planRoom(res, hot)
	if err != nil {
		return nil, err
	}
	clip, err := res.planClipping()
	if err != nil {
		return nil, err
	}
	description := "reserve room in " + source.Brief(res.target)
	if !res.hot.certain {
		description += " for all that the loop looks at"
	}
	return rule.OneFix(description, func(r *refactor.Rewrite) {
		reserve(r)
		clip.write(r)
	}), nil
}

// planRoom returns the edit that makes the slice, such that nil stays nil.
func planRoom(res *reservation, hot inspector.Cursor) (func(*refactor.Rewrite), error) {
	if res.v == nil {
		if !res.hot.certain {
			return nil, fmt.Errorf("other code may append to %s, and share the capacity left over", source.Brief(res.target))
		}
		return func(r *refactor.Rewrite) { res.write(r, res.origin.value == nil) }, nil
	}
	if err := checkCapacityUnseen(res); err != nil {
		return nil, err
	}
	seen := res.whereNilShows()
	if res.origin.value != nil || len(seen) == 0 {
		return func(r *refactor.Rewrite) { res.write(r, false) }, nil
	}
	filledBy := res.terms[len(res.terms)-1].statement.Node().End()
	if res.hot.certain && !slices.ContainsFunc(seen, func(pos token.Pos) bool { return res.at.Node().Pos() <= pos && pos < filledBy }) {
		return func(r *refactor.Rewrite) { res.write(r, true) }, nil
	}
	// Only the first append can tell that the slice will not stay nil.
	res.terms = []term{res.hot}
	fixed := !slices.ContainsFunc(res.hot.bounds, func(b bound) bool {
		return !b.sameAt(res.File, hot.Node().Pos()) || !b.isLength && !unchangedIn(res.Package, b, res.hot.statement)
	})
	if !fixed || !source.InList(hot) || len(res.hot.bounds) != 1 || res.fillsIn(res.hot.statement) > 2 || !res.keepBound() {
		return nil, fmt.Errorf("%s must stay nil when nothing is appended", res.v.Name())
	}
	return func(r *refactor.Rewrite) {
		res.nameRange(r)
		size, _ := res.size()
		r.InsertBefore(hot.Node(), fmt.Sprintf("if %[1]s == nil {\n%[1]s = %[2]s\n}", res.v.Name(), res.makeText(size)))
	}, nil
}

// keepBound reports whether the bound can be taken within its loop, which may change
// what it reads. If need be, it has the range take its operand from a new variable.
func (res *reservation) keepBound() bool {
	pkg, b, loop := res.Package, &res.hot.bounds[0], res.hot.statement
	mayChange := func(e ast.Expr) bool {
		c, _ := loop.FindNode(e)
		return effects.Of(pkg, loop).Disturbs(effects.Of(pkg, c).Reads...)
	}
	if unchangedIn(pkg, *b, loop) || !slices.ContainsFunc(b.exprs, mayChange) {
		return true
	}
	ranged, ok := loop.Node().(*ast.RangeStmt)
	if !ok || res.at != loop || b.text != lengthOf(res.Source(ranged.X)).text {
		return !effects.May(pkg, effects.Panic, b.exprs...)
	}
	*b = bound{unnamed: ranged.X, isLength: true}
	return true
}

// unchangedIn reports whether a bound is made of private variables that a
// statement does not assign.
func unchangedIn(pkg *source.Package, b bound, statement inspector.Cursor) bool {
	return !slices.ContainsFunc(b.exprs, func(e ast.Expr) bool {
		v := pkg.Var(e)
		return pkg.Info.Types[e].Value == nil && (v == nil || !pkg.IsPrivate(v) ||
			pkg.AnyUse(v, func(use inspector.Cursor) bool { return statement.Contains(use) && source.Assigned(use) }))
	})
}

func (box *container) fillsIn(statement inspector.Cursor) int {
	return len(slices.DeleteFunc(slices.Clone(box.fills), func(f fill) bool { return !statement.Contains(f.statement) }))
}

// ownUse reports whether use is the x on either side of x = append(x, ...).
func (box *container) ownUse(use inspector.Cursor) bool {
	return box.isOrigin(use) || slices.ContainsFunc(box.fills, func(f fill) bool {
		return use.Parent() == f.statement || use.Parent().Parent() == f.statement && use.ParentEdgeIndex() == 0
	})
}

// checkCapacityUnseen refuses where behaviour depends on when the slice moves
// to a new array.
func checkCapacityUnseen(res *reservation) error {
	pkg, name := res.Package, res.v.Name()
	filledBy := res.fills[len(res.fills)-1].statement
	if loops := source.LoopsWithin(filledBy, res.v); len(loops) > 0 {
		filledBy = loops[len(loops)-1]
	}
	def, _ := pkg.Def(res.v)
	laterAliases := 0
	for _, use := range pkg.Uses(res.v) {
		parent, line := use.Parent(), res.Line(use.Node().Pos())
		callee := pkg.Callee(parent.Node())
		early := use.Node().Pos() < filledBy.Node().End() || !source.SameFunction(def, use)
		switch kind := use.ParentEdgeKind(); {
		case res.ownUse(use), callee == "len", kind == edge.BinaryExpr_X, kind == edge.ReturnStmt_Results && source.SameFunction(use, res.at):
		case callee == "cap":
			return fmt.Errorf("line %d looks at the capacity of %s", line, name)
		case callee == "append" && use.ParentEdgeIndex() == 0:
			if laterAliases++; early || laterAliases > 1 || len(source.LoopsWithin(use, res.v)) > 0 {
				return fmt.Errorf("the append on line %d would share the spare capacity of %s", line, name)
			}
		case !early && !res.hot.certain && kind == edge.CallExpr_Args && !stdfacts.Of(callee).Has(stdfacts.Inspects) && !stdfacts.Of(callee).Has(stdfacts.InPlace):
			if laterAliases++; laterAliases > 1 || len(source.LoopsWithin(use, res.v)) > 0 {
				return fmt.Errorf("the call on line %d might append to %s, and would share the spare capacity", line, name)
			}
		case !early, source.Assigned(use) && use.Node().Pos() > res.hot.statement.Node().End():
		case kind == edge.RangeStmt_X && !slices.ContainsFunc(res.fills, func(f fill) bool { return parent.Contains(f.statement) }):
		case kind == edge.IndexExpr_X && !pkg.AddressEscapes(parent), stdfacts.Of(callee).Has(stdfacts.Inspects):
		default:
			return fmt.Errorf("line %d keeps a view of %s, or replaces it, while it grows", line, name)
		}
	}
	return nil
}

// whereNilShows returns the places where a nil slice could be told from an empty one.
func (res *reservation) whereNilShows() []token.Pos {
	pkg := res.Package
	var places []token.Pos
	if !pkg.IsPrivate(res.v) && pkg.AnyUse(res.v, func(use inspector.Cursor) bool {
		return pkg.Addressed(use) || !source.SameFunction(use, res.at) && use.ParentEdgeKind() != edge.IndexExpr_X
	}) {
		places = append(places, res.at.Node().Pos()) // at any time
	}
	if res.v.Kind() == types.ResultVar {
		fn, _ := source.Function(res.at)
		places = append(places, fn.Node().End())
		for _, ret := range source.Within[*ast.ReturnStmt](fn) {
			if len(ret.Node().(*ast.ReturnStmt).Results) == 0 {
				places = append(places, ret.Node().Pos())
			}
		}
		if len(source.Within[*ast.DeferStmt](fn)) > 0 {
			places = append(places, res.at.Node().Pos()) // after a recovered panic
		}
	}
	for _, use := range pkg.Uses(res.v) {
		if !res.ownUse(use) && (source.Assigned(use) || flow.Reaches(pkg, use, flow.Nilness)) {
			places = append(places, use.Node().Pos())
		}
	}
	return places
}

// appendFill recognises x = append(x, ...), and returns x.
func appendFill(pkg *source.Package, n ast.Node) (ast.Expr, fill) {
	call := pkg.SelfAppend(n)
	if call == nil {
		return nil, fill{}
	}
	target := n.(*ast.AssignStmt).Lhs[0]
	if call.Ellipsis.IsValid() {
		return target, fill{spread: call.Args[1]}
	}
	return target, fill{count: len(call.Args) - 1}
}

// matchUnsizedBuffer is for a local strings.Builder or bytes.Buffer that is never told its size.
func matchUnsizedBuffer(s rule.Site, id inspector.Cursor, _ *ast.Ident) (rule.Match, bool) {
	v := s.Package.Var(id.Node())
	b, ok := textbuf.Of(s.File, v)
	if !ok || !b.Statement.Valid() || !textbuf.IsPointer(v.Type()) && !textbuf.IsPointer(types.NewPointer(v.Type())) {
		return rule.Match{}, false
	}
	if b.Grow() != "" || s.Package.AnyUse(v, func(use inspector.Cursor) bool { return source.MethodCalled(use) == "Grow" }) {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: v.Pos(), EditAt: v.Pos(),
		Claims: func(sample hotspot.Sample) bool {
			return sample.Callees.Has("bytes.(*Buffer).grow") || sample.Callees.Has("strings.(*Builder).Write") && (sample.ObjectSize > 0 || sample.Callees.Has("runtime.growslice"))
		},
		Summary: fmt.Sprintf("%s starts empty, and is reallocated and copied as it fills.", v.Name()),
		Remedy:  fmt.Sprintf("Call %s.Grow with the expected size before the first write.", v.Name()),
	}
	m.Plan = func() ([]rule.Fix, error) {
		size := b.ExpectedSize()
		if size == "" || !s.Predeclared(b.Statement.Node().Pos(), "len") {
			return nil, errors.New("the size is not known before the first write")
		}
		return rule.OneFix("reserve room in "+v.Name(), func(r *refactor.Rewrite) {
			for _, call := range textbuf.BytesHandedOn(s.Package, v) {
				r.Replace(call.Node(), r.Clipped(call.Node().(ast.Expr), call.Node().Pos()))
			}
			r.InsertBefore(b.FirstUse().Node(), v.Name()+".Grow("+size+")")
		}), nil
	}
	return m, true
}
