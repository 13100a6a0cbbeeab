package rules

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// This file keeps reserved room that is left over from other code, where two
// appends would share it. The slice is clipped before that code gets it.

// showsCapacity reports whether the slice at use reaches code that may append to it,
// or look past its length.
func showsCapacity(pkg *source.Package, use inspector.Cursor) bool {
	callee := pkg.Callee(use.Parent().Node())
	if use.ParentEdgeKind() == edge.IndexExpr_X || slices.Contains(nilBlindFunctions, callee) {
		return false
	}
	return newLengthCheck(pkg).value(use) != nil
}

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
		return nil, fmt.Errorf("%s is also filled where it may be another slice", brief(res.target))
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
	if isResult && slices.ContainsFunc(within[*ast.DeferStmt](fn), func(c inspector.Cursor) bool { return mayRecover(res.Package, c) }) {
		return nil, fmt.Errorf("a deferred call may recover, and return %s with room left over", res.v.Name())
	}
	for _, ret := range within[*ast.ReturnStmt](fn) {
		if inSpan(ret) && (res.outlivesCall() || isResult && len(ret.Node().(*ast.ReturnStmt).Results) == 0) {
			if !meansSameAt(res.File, res.target, ret.Node().Pos()) {
				return nil, fmt.Errorf("line %d leaves %s with room left over", res.Line(ret.Node().Pos()), brief(res.target))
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
		case use.Node().Pos() > last.Node().End() || len(loopsWithin(last, res.v)) > 0:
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

func (clip *clipping) write(r *source.Rewrite) {
	assignment := func(at inspector.Cursor) string {
		return clip.Source(clip.target) + " = " + clipped(r, clip.target, at.Node().Pos())
	}
	for _, use := range clip.uses {
		r.Replace(use.Node(), clipped(r, clip.target, use.Node().Pos()))
	}
	for _, ret := range clip.before {
		r.InsertBefore(ret.Node(), assignment(ret))
	}
	if clip.after.Valid() {
		r.InsertAfter(clip.after.Node(), assignment(clip.after))
	}
}

// clipped returns e, which can be repeated, without its spare capacity.
func clipped(r *source.Rewrite, e ast.Expr, at token.Pos) string {
	if r.Allows("go1.21") {
		return r.Qualify(at, "slices", "Clip") + "(" + r.Source(e) + ")"
	}
	return fmt.Sprintf("%s[:len(%[2]s):len(%[2]s)]", operand(r.File, e), r.Source(e))
}

// span returns the statements of one block from the reservation to the last fill,
// or nil if that fill can be reached without the origin.
func (res *reservation) span() []inspector.Cursor {
	for first := range res.at.Enclosing() {
		if first == res.origin.statement.Parent() {
			break
		}
		if last := siblingAround(res.fills[len(res.fills)-1].statement, first); last.Valid() {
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
		for _, branch := range within[*ast.BranchStmt](statement) {
			target, ok := branchTarget(branch)
			if ok && !statement.Contains(target) && (res.v == nil || !holds(target.Node(), res.v.Pos())) {
				return fmt.Errorf("line %d leaves %s with room left over", res.Line(branch.Node().Pos()), brief(res.target))
			}
		}
		if res.v == nil && (res.sharedIn(statement) || res.outlivesCall() && res.seenByCallIn(statement)) {
			return fmt.Errorf("other code that sees %s may run while it has room left over", brief(res.target))
		}
	}
	return nil
}

func (box *container) seenByCallIn(code inspector.Cursor) bool {
	pkg := box.Package
	place, shared := footprintOf(pkg, code).locate(box.target)
	return shared && slices.ContainsFunc(within[*ast.CallExpr](code), func(call inspector.Cursor) bool {
		return !pkg.Info.Types[call.Node().(*ast.CallExpr).Fun].IsBuiltin() && footprintOf(pkg, call).sees(place)
	})
}

// outlivesCall reports whether other code may see the slice without being handed it.
func (res *reservation) outlivesCall() bool {
	if res.v != nil {
		def, _ := res.Package.Def(res.v)
		return !source.SameFunction(def, res.at)
	}
	field, ok := res.target.(*ast.SelectorExpr)
	return !ok || res.Package.Var(field.X) == nil || !holds(res.origin.statement.Node(), res.Package.Var(field.X).Pos())
}

// showings returns the uses of the variable that show its capacity.
func (res *reservation) showings() []inspector.Cursor {
	if res.v == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(res.Package.Uses(res.v)), func(use inspector.Cursor) bool {
		return res.ownUse(use) || source.Assigned(use) || !showsCapacity(res.Package, use)
	})
}

// fillsExactly reports whether the span, run to its end, adds just what is reserved.
func (res *reservation) fillsExactly(span []inspector.Cursor) bool {
	code, counted := footprintOf(res.Package, span...), 0
	for _, t := range res.terms {
		fills := slices.DeleteFunc(slices.Clone(res.fills), func(f fill) bool { return !t.statement.Contains(f.statement) })
		loops := slices.DeleteFunc(loopsAround(fills[0].statement), func(loop inspector.Cursor) bool { return !t.statement.Contains(loop) })
		if !t.certain || t.mayFallShort || slices.ContainsFunc(loops, func(loop inspector.Cursor) bool { return !makesAllTurns(code, loop) }) {
			return false
		}
		if len(fills) > 1 && (len(loops) == 0 || res.fillsIn(loops[0]) < len(fills) || len(within[*ast.BranchStmt](t.statement)) > 0 || res.adds(loopBody(loops[0])) != t.each) {
			return false
		}
		counted += len(fills)
	}
	return counted == len(res.fills)
}

// makesAllTurns reports whether a loop's bound, taken ahead of code, is the number of its turns.
func makesAllTurns(code *footprint, loop inspector.Cursor) bool {
	if counted, ok := loop.Node().(*ast.ForStmt); ok {
		condition, isComparison := counted.Cond.(*ast.BinaryExpr)
		return isComparison && code.keepsValue(loop.Child(condition).Child(condition.Y))
	}
	over := loop.Node().(*ast.RangeStmt).X
	t := coreType(code.pkg.Info.TypeOf(over))
	return !isString(t) && (!source.Is[*types.Map](t) || code.keepsValue(loop.Child(over)))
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
	switch i := slices.IndexFunc(box.fills, func(f fill) bool { return holds(stmt, f.statement.Node().Pos()) }); {
	case i < 0:
		return 0
	case box.fills[i].statement.Node() == stmt && box.fills[i].spread == nil:
		return box.fills[i].count
	}
	return -1
}
