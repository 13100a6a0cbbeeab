package containers

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
)

// A clipping is where a slice gives up its spare capacity.
type clipping struct {
	*reservation
	uses   []inspector.Cursor // that get the clipped slice
	before []inspector.Cursor // returns that leave the slice behind
	after  inspector.Cursor   // the last statement that fills it, or not valid
}

func (res *reservation) planClipping() (*clipping, error) {
	span := res.span()
	if span == nil {
		return nil, fmt.Errorf("%s is also filled where it may be another slice", source.Brief(res.target))
	}
	last := span[len(span)-1]
	inSpan := func(c inspector.Cursor) bool {
		return res.at.Node().Pos() <= c.Node().Pos() && c.Node().End() <= last.Node().End()
	}
	if err := res.checkSpan(span); err != nil {
		return nil, err
	}
	clip := &clipping{reservation: res}
	isResult := res.v != nil && res.v.Kind() == types.ResultVar
	fn, _ := source.Function(res.at)
	if isResult && slices.ContainsFunc(source.Within[*ast.DeferStmt](fn), func(c inspector.Cursor) bool { return effects.MayRecover(res.Package, c) }) {
		return nil, fmt.Errorf("a deferred call may recover, and return %s with room left over", res.v.Name())
	}
	for _, ret := range source.Within[*ast.ReturnStmt](fn) {
		if inSpan(ret) && (res.outlivesCall() || isResult && len(ret.Node().(*ast.ReturnStmt).Results) == 0) {
			if !res.MeansSameAt(res.target, ret.Node().Pos()) {
				return nil, fmt.Errorf("line %d leaves %s with room left over", res.Line(ret.Node().Pos()), source.Brief(res.target))
			}
			clip.before = append(clip.before, ret)
		}
	}
	var later []inspector.Cursor
	for _, use := range res.showings() {
		switch {
		case inSpan(use) && res.Package.Addressed(use):
			return nil, fmt.Errorf("line %d takes the address of %s, with room left over", res.Line(use.Node().Pos()), res.v.Name())
		case inSpan(use):
			clip.uses = append(clip.uses, use)
		case use.Node().Pos() > last.Node().End() || len(source.LoopsWithin(last, res.v)) > 0:
			later = append(later, use)
		}
	}
	alwaysShown := res.v == nil || isResult || res.outlivesCall()
	next, _ := last.NextSibling()
	switch {
	case res.fillsExactly(span) || len(later) == 0 && !alwaysShown:
	case len(later) == 1 && !alwaysShown && later[0].ParentEdgeKind() == edge.ReturnStmt_Results && later[0].Parent() == next:
		clip.uses = append(clip.uses, later[0])
	default:
		clip.after = last
	}
	return clip, nil
}

func (clip *clipping) write(r *refactor.Rewrite) {
	assignment := func(at inspector.Cursor) string {
		return clip.Source(clip.target) + " = " + r.Clipped(clip.target, at.Node().Pos())
	}
	for _, use := range clip.uses {
		r.Replace(use.Node(), r.Clipped(clip.target, use.Node().Pos()))
	}
	for _, ret := range clip.before {
		r.InsertBefore(ret.Node(), assignment(ret))
	}
	if clip.after.Valid() {
		r.InsertAfter(clip.after.Node(), assignment(clip.after))
	}
}

// span returns the statements of one block from the reservation to the last fill,
// or nil if that fill can be reached without the origin.
func (res *reservation) span() []inspector.Cursor {
	for first := range res.at.Enclosing() {
		if first == res.origin.statement.Parent() {
			break
		}
		if last := source.SiblingAround(res.fills[len(res.fills)-1].statement, first); last.Valid() {
			span := []inspector.Cursor{first}
			for c := first; c != last; span = append(span, c) {
				c, _ = c.NextSibling()
			}
			return span
		}
	}
	return nil
}

// checkSpan refuses where other code can get at the slice on the way, unclipped.
func (res *reservation) checkSpan(span []inspector.Cursor) error {
	for _, statement := range span {
		for _, branch := range source.Within[*ast.BranchStmt](statement) {
			target, ok := source.BranchTarget(branch)
			if ok && !statement.Contains(target) && (res.v == nil || !source.Holds(target.Node(), res.v.Pos())) {
				return fmt.Errorf("line %d leaves %s with room left over", res.Line(branch.Node().Pos()), source.Brief(res.target))
			}
		}
		if res.v == nil && (res.sharedIn(statement) || res.outlivesCall() && res.seenByCallIn(statement)) {
			return fmt.Errorf("other code that sees %s may run while it has room left over", source.Brief(res.target))
		}
	}
	return nil
}

func (box *container) seenByCallIn(code inspector.Cursor) bool {
	pkg := box.Package
	place, shared := effects.Of(pkg, code).Locate(box.target)
	return shared && slices.ContainsFunc(source.Within[*ast.CallExpr](code), func(call inspector.Cursor) bool {
		return !pkg.Info.Types[call.Node().(*ast.CallExpr).Fun].IsBuiltin() && effects.Of(pkg, call).Sees(place)
	})
}

// outlivesCall reports whether other code may see the slice without being handed it.
func (res *reservation) outlivesCall() bool {
	if res.v != nil {
		def, _ := res.Package.Def(res.v)
		return !source.SameFunction(def, res.at)
	}
	field, ok := res.target.(*ast.SelectorExpr)
	return !ok || res.Package.Var(field.X) == nil || !source.Holds(res.origin.statement.Node(), res.Package.Var(field.X).Pos())
}

// showings returns the uses of the variable that show its capacity.
func (res *reservation) showings() []inspector.Cursor {
	if res.v == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(res.Package.Uses(res.v)), func(use inspector.Cursor) bool {
		return res.ownUse(use) || source.Assigned(use) || !flow.Reaches(res.Package, use, flow.Capacity)
	})
}

// fillsExactly reports whether the span, run to its end, adds just what is reserved.
func (res *reservation) fillsExactly(span []inspector.Cursor) bool {
	code, counted := effects.Of(res.Package, span...), 0
	for _, t := range res.terms {
		fills := slices.DeleteFunc(slices.Clone(res.fills), func(f fill) bool { return !t.statement.Contains(f.statement) })
		loops := slices.DeleteFunc(source.LoopsAround(fills[0].statement), func(loop inspector.Cursor) bool { return !t.statement.Contains(loop) })
		if !t.certain || t.mayFallShort || slices.ContainsFunc(loops, func(loop inspector.Cursor) bool { return !runsToBound(res.Package, code, loop) }) {
			return false
		}
		if len(fills) > 1 && (len(loops) == 0 || res.fillsIn(loops[0]) < len(fills) || len(source.Within[*ast.BranchStmt](t.statement)) > 0 || res.adds(source.LoopBody(loops[0])) != t.each) {
			return false
		}
		counted += len(fills)
	}
	return counted == len(res.fills)
}

// runsToBound reports whether a loop's bound, taken ahead of code, is the number of its iterations.
func runsToBound(pkg *source.Package, code *effects.Summary, loop inspector.Cursor) bool {
	if counted, ok := loop.Node().(*ast.ForStmt); ok {
		condition, isComparison := counted.Cond.(*ast.BinaryExpr)
		return isComparison && code.KeepsValue(loop.Child(condition).Child(condition.Y))
	}
	over := loop.Node().(*ast.RangeStmt).X
	t := source.CoreType(pkg.Info.TypeOf(over))
	return !source.IsString(t) && (!source.Is[*types.Map](t) || code.KeepsValue(loop.Child(over)))
}

// adds returns how many elements each way through stmt adds, or -1 if that is not known.
func (box *container) adds(stmt ast.Stmt) int {
	switch n := stmt.(type) {
	case nil:
		return 0
	case *ast.BlockStmt:
		total := 0
		for _, inner := range n.List {
			count := box.adds(inner)
			if total += count; count < 0 {
				return -1
			}
		}
		return total
	case *ast.IfStmt:
		if count := box.adds(n.Body); count == box.adds(n.Else) && box.adds(n.Init) == 0 {
			return count
		}
		return -1
	}
	switch i := slices.IndexFunc(box.fills, func(f fill) bool { return source.Holds(stmt, f.statement.Node().Pos()) }); {
	case i < 0:
		return 0
	case box.fills[i].statement.Node() == stmt && box.fills[i].spread == nil:
		return box.fills[i].count
	}
	return -1
}
