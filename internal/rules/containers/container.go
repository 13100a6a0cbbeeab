package containers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// This file and reserve.go are what slice-growth and map-growth share.

// A fill is a statement that adds elements to a container.
type fill struct {
	statement inspector.Cursor
	count     int      // of elements, or
	spread    ast.Expr // the slice or map whose elements are added
}

// An origin is where a container starts out empty.
type origin struct {
	statement inspector.Cursor // or the function, for a named result
	value     ast.Expr         // nil for a nil slice
	elements  int              // that value, a slice literal, starts with
	movable   bool             // the statement declares nothing else
}

// A container is a slice or map that one function makes and fills.
type container struct {
	*source.File
	target ast.Expr
	v      *types.Var // nil if target is a field or another expression
	origin origin
	fills  []fill
}

// planReservation finds the origin of what the statement at c fills, points m at that, and works out the size.
func planReservation(file *source.File, m *rule.Match, c inspector.Cursor, fillOf func(*source.Package, ast.Node) (ast.Expr, fill)) (*reservation, error) {
	pkg := file.Package
	target, _ := fillOf(pkg, c.Node())
	box := &container{File: file, target: target}
	unknown := fmt.Errorf("%s is not made empty in this function", source.Brief(target))
	if v := pkg.Var(target); v != nil && v.Kind() == types.LocalVar {
		unknown = fmt.Errorf("%s does not start empty, or is filled in other ways too", v.Name())
	}
	if !effects.IsSimple(pkg, target) || !box.findOrigin(c) {
		return nil, unknown
	}
	fn, _ := source.Function(c)
	for _, stmt := range source.Within[ast.Stmt](fn) {
		if filled, f := fillOf(pkg, stmt.Node()); filled != nil && box.isTarget(filled) && stmt.Node().Pos() > box.origin.statement.Node().Pos() {
			f.statement = stmt
			box.fills = append(box.fills, f)
		}
	}
	m.Anchor, m.EditAt = box.originPos(), box.originPos()
	return box.reserve(c)
}

func (box *container) isTarget(e ast.Expr) bool {
	return types.ExprString(e) == types.ExprString(box.target) && box.Package.Var(e) == box.Package.Var(box.target)
}

// findOrigin looks for an assignment just before the loop, then for a declaration.
func (box *container) findOrigin(c inspector.Cursor) bool {
	pkg := box.Package
	v := pkg.Var(box.target)
	if v != nil && source.IsLocal(v) {
		def, _ := pkg.Def(v)
		d, declared := pkg.DeclarationOf(v)
		reassigned := pkg.AnyUse(v, func(use inspector.Cursor) bool {
			assign, ok := use.Parent().Node().(*ast.AssignStmt)
			return source.Assigned(use) && use.Node().Pos() < c.Node().Pos() && !(ok && len(assign.Rhs) == 1 && pkg.Callee(assign.Rhs[0]) == "append")
		})
		if box.v = v; !reassigned && def.Valid() && source.SameFunction(def, c) && (declared || v.Kind() == types.ResultVar) {
			if !declared {
				box.origin.statement, _ = source.Function(def)
				return true
			}
			box.origin.statement, _ = source.Statement(def)
			box.origin.movable = d.Statement.Valid()
			if !d.Value.Valid() {
				return true
			}
			box.origin.value = d.Value.Node().(ast.Expr)
			if literal, ok := box.origin.value.(*ast.CompositeLit); ok && box.origin.movable && source.Is[*types.Slice](v.Type()) && !slices.ContainsFunc(literal.Elts, needsLiteral) && !source.Shadows(literal, v) {
				box.origin.elements = len(literal.Elts)
			}
			return box.origin.elements > 0 || pkg.IsEmptyContainer(box.origin.value)
		}
	}
	for _, around := range append([]inspector.Cursor{c}, source.LoopsAround(c)...) {
		for stmt, ok := source.WithLabel(around).PrevSibling(); ok && source.InList(stmt); stmt, ok = stmt.PrevSibling() {
			if value := box.assignedBy(stmt.Node()); value != nil {
				box.origin = origin{statement: stmt, value: value}
				return pkg.IsEmptyContainer(value)
			}
			if box.leftNilBy(stmt) {
				box.origin = origin{statement: stmt}
				_, nameable := box.TypeName(pkg.Info.TypeOf(box.target), stmt.Node().Pos())
				return nameable
			}
			if !effects.OnlyDeclares(pkg, stmt.Node()) || box.sharedIn(stmt) {
				break
			}
		}
	}
	return false
}

// needsLiteral reports whether an element cannot be an argument of append.
func needsLiteral(e ast.Expr) bool {
	_, keyed := e.(*ast.KeyValueExpr)
	inner, isLiteral := e.(*ast.CompositeLit)
	return keyed || isLiteral && inner.Type == nil
}

// leftNilBy reports whether stmt is "var x T", or "x := &T{...}" without the
// target, x.f.
func (box *container) leftNilBy(stmt inspector.Cursor) bool {
	field, ok := box.target.(*ast.SelectorExpr)
	if !ok || box.Package.Var(field.X) == nil || len(box.Package.Info.Selections[field].Index()) != 1 {
		return false
	}
	d, ok := box.Package.DeclarationOf(box.Package.Var(field.X))
	if !ok || d.Statement != stmt {
		return false
	}
	if !d.Value.Valid() {
		return source.Is[*types.Struct](box.Package.Info.TypeOf(field.X))
	}
	literal, ok := source.WithoutAddress(d.Value.Node().(ast.Expr)).(*ast.CompositeLit)
	return ok && !slices.ContainsFunc(literal.Elts, func(e ast.Expr) bool {
		pair, keyed := e.(*ast.KeyValueExpr)
		return !keyed || types.ExprString(pair.Key) == field.Sel.Name
	})
}

// assignedBy returns the value that "x.f = v" or "x := &T{f: v}" gives the target.
func (box *container) assignedBy(stmt ast.Node) ast.Expr {
	assign, ok := stmt.(*ast.AssignStmt)
	if !ok || len(assign.Lhs) != 1 {
		return nil
	}
	value := assign.Rhs[0]
	if box.isTarget(assign.Lhs[0]) {
		return value
	}
	field, isField := box.target.(*ast.SelectorExpr)
	literal, isLiteral := source.WithoutAddress(value).(*ast.CompositeLit)
	if !isField || !isLiteral || box.Package.Var(field.X) == nil || box.Package.Var(field.X) != box.Package.Var(assign.Lhs[0]) || !effects.IsSimple(box.Package, literal) {
		return nil
	}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok && types.ExprString(pair.Key) == field.Sel.Name {
			return pair.Value
		}
	}
	return nil
}

// typeText returns how the container's type is written at its origin.
func (box *container) typeText() string {
	switch value := box.origin.value.(type) {
	case *ast.CompositeLit:
		return box.Source(value.Type)
	case *ast.CallExpr:
		return box.Source(value.Args[0])
	}
	if box.v == nil {
		name, _ := box.TypeName(box.Package.Info.TypeOf(box.target), box.origin.statement.Node().Pos())
		return name
	}
	def, _ := box.Package.Def(box.v)
	if result, ok := def.Parent().Node().(*ast.Field); ok {
		return box.Source(result.Type)
	}
	return box.Source(def.Parent().Node().(*ast.ValueSpec).Type)
}

// makeText returns the call that makes the container with room for size elements.
func (box *container) makeText(size string) string {
	if source.Is[*types.Map](source.CoreType(box.Package.Info.TypeOf(box.target))) {
		return "make(" + box.typeText() + ", " + size + ")"
	}
	return "make(" + box.typeText() + ", 0, " + size + ")"
}

// growthAllocations claims a line's own allocations. If the line also makes an
// object for each element, those of the commonest size are left to it.
func growthAllocations(s rule.Site, fill ast.Node) func(hotspot.Sample) bool {
	perElement := 0
	if slices.ContainsFunc(s.Nodes, func(c inspector.Cursor) bool {
		return source.Holds(fill, c.Node().Pos()) && rule.MayAllocate(s.Package, c)
	}) {
		counts := objectsBySize(s)
		if sizes := rule.Largest(counts); len(sizes) == 1 || len(sizes) > 1 && counts[sizes[0]] > 1.5*counts[sizes[len(sizes)-1]] {
			perElement = sizes[0]
		}
	}
	return func(sample hotspot.Sample) bool {
		return rule.AllocatesDirectly(sample) && sample.ObjectSize != perElement
	}
}

// originPos returns the place to edit.
func (box *container) originPos() token.Pos {
	if box.origin.value != nil {
		return box.origin.value.Pos()
	}
	if box.v == nil {
		return box.origin.statement.Node().Pos()
	}
	return box.v.Pos()
}

// sharedIn reports whether code may keep or replace the target, or learn how it was made.
func (box *container) sharedIn(code inspector.Cursor) bool {
	uses, all := flow.Occurrences(box.Package, code, box.target)
	return !all || slices.ContainsFunc(uses, func(use inspector.Cursor) bool {
		return !box.ownUse(use) && (source.Assigned(use) || flow.Reaches(box.Package, use, flow.Kept|flow.Capacity|flow.Nilness))
	})
}

// objectsBySize returns the share of the objects of each size that a line itself allocates.
func objectsBySize(s rule.Site) map[int]float64 {
	counts := make(map[int]float64)
	for _, sample := range s.Spot.Samples {
		if rule.AllocatesDirectly(sample) && sample.ObjectSize != hotspot.UnknownSize {
			counts[sample.ObjectSize] += sample.Share.Allocs
		}
	}
	return counts
}
