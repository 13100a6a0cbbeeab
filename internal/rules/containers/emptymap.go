package containers

import (
	"errors"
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
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// EmptyMap finds a field's map that is made far more often than it gets a key:
//
//	&parser{seen: map[string]bool{}}  =>  if p.seen == nil { p.seen = make(map[string]bool) }
var EmptyMap = &rule.Rule{
	Cause: "empty-map",
	Title: "A map is made, and mostly stays empty",
	Why: "Even an empty map is an allocation. A nil map can be read, ranged over and deleted from, so the map " +
		"need not exist until its first key comes. The heap profile shows how seldom that is.",
	Before: "return &parser{seen: make(map[string]bool)}",
	After:  "if p.seen == nil {\n\tp.seen = make(map[string]bool)\n}\np.seen[name] = true",
	Traps: []string{
		"Copies of the struct shared one map, and would each make their own.",
		"Code that is given the map writes to it, or tells nil from empty, as JSON does.",
	},
	Rewrite:        "Leaves a private field nil until its first write, if no code copies the struct or gets the map itself.",
	OnlyAllocation: true,
	Match:          rule.EachNode(matchEmptyMap),
}

// A mapField is a field of a map type, with its uses in its package.
type mapField struct {
	*source.Package
	field *types.Var
	// makes are the values that are empty maps, and writes the uses that add a key.
	makes, writes []inspector.Cursor
	other         inspector.Cursor // a use that needs the map to exist
}

func matchEmptyMap(s rule.Site, c inspector.Cursor, e ast.Expr) (rule.Match, bool) {
	f := &mapField{Package: s.Package}
	if f.field = f.madeFor(c); f.field == nil || f.field.Pkg() != s.Package.Types {
		return rule.Match{}, false
	}
	if f.sortUses(); f.other.Valid() || f.isFilledAtOnce(c) || !f.mostlyStaysEmpty(s) {
		return rule.Match{}, false
	}
	// The struct around the map is often made on the same line, and only the size tells the two apart.
	const emptyMapSize = 48
	isMap := func(sample hotspot.Sample) bool {
		return rule.AllocatesDirectly(sample) && sample.ObjectSize == emptyMapSize
	}
	return rule.Match{
		Anchor: f.field.Pos(), Claims: rule.Either(isMap, s.AllocationIn(e, "runtime.makemap")),
		Summary: fmt.Sprintf("A new map is made for %s, and in this workload it seldom gets a key.", f.field.Name()),
		Remedy:  fmt.Sprintf("Leave %s nil, and make the map just before its first write.", f.field.Name()),
		Plan:    f.plan,
	}, true
}

// madeFor returns the field that the expression at c gives an empty map, or nil.
func (f *mapField) madeFor(c inspector.Cursor) *types.Var {
	e := c.Node().(ast.Expr)
	if t := f.Info.TypeOf(e); t == nil || !source.Is[*types.Map](t) || !f.IsEmptyContainer(e) {
		return nil
	}
	var name *ast.Ident
	switch parent := c.Parent().Node().(type) {
	case *ast.KeyValueExpr:
		name, _ = parent.Key.(*ast.Ident)
	case *ast.AssignStmt:
		if selector, ok := parent.Lhs[0].(*ast.SelectorExpr); ok && len(parent.Lhs) == 1 {
			name = selector.Sel
		}
	}
	if v, ok := f.Info.Uses[name].(*types.Var); ok && v.IsField() && source.Is[*types.Map](v.Type()) {
		return v.Origin()
	}
	return nil
}

func (f *mapField) sortUses() {
	for _, use := range f.Uses(f.field) {
		use = source.WithSelector(use)
		parent, kind := use.Parent(), use.ParentEdgeKind()
		switch {
		case kind == edge.KeyValueExpr_Key && f.madeFor(parent.ChildAt(edge.KeyValueExpr_Value, -1)) != nil:
			f.makes = append(f.makes, parent.ChildAt(edge.KeyValueExpr_Value, -1))
		case kind == edge.AssignStmt_Lhs && f.madeFor(parent.ChildAt(edge.AssignStmt_Rhs, 0)) != nil:
			f.makes = append(f.makes, parent.ChildAt(edge.AssignStmt_Rhs, 0))
		case kind == edge.IndexExpr_X && source.Assigned(parent):
			f.writes = append(f.writes, use)
		case kind == edge.IndexExpr_X, kind == edge.RangeStmt_X, slices.Contains([]string{"len", "delete", "clear"}, f.Callee(parent.Node())):
		default:
			f.other = use
		}
	}
}

// mostlyStaysEmpty compares the objects of two sorts of line. The first key of each map allocates too.
func (f *mapField) mostlyStaysEmpty(s rule.Site) bool {
	const seldom = 0.25
	objectsOn := func(places []inspector.Cursor) (share float64) {
		for _, spot := range s.Spots {
			isThere := slices.ContainsFunc(places, func(c inspector.Cursor) bool {
				file := f.FileAt(c.Node().Pos())
				return file.Path == spot.File && file.Line(c.Node().Pos()) == spot.Line
			})
			for i := 0; isThere && i < len(spot.Samples); i++ {
				share += spot.Samples[i].Share.Allocs
			}
		}
		return share
	}
	made := objectsOn(f.makes)
	isEveryLineHot := len(s.Spots) == 0 // as when rules are tried without a profile
	return isEveryLineHot || made > 0 && objectsOn(f.writes) <= seldom*made
}

// isFilledAtOnce reports whether the statement after a make writes to the new map, and calls nothing.
func (f *mapField) isFilledAtOnce(made inspector.Cursor) bool {
	return slices.ContainsFunc(f.writes, func(write inspector.Cursor) bool { return f.follows(write, made) })
}

func (f *mapField) follows(write, made inspector.Cursor) bool {
	assign, ok := made.Parent().Node().(*ast.AssignStmt)
	if !ok || !source.InList(made.Parent()) {
		return false
	}
	next, ok := made.Parent().NextSibling()
	holder := f.Var(write.Node().(*ast.SelectorExpr).X)
	return ok && next.Contains(write) && source.SameFunction(next, write) && !source.Any(next.Node(), f.IsFunctionCall) &&
		holder != nil && holder == f.Var(assign.Lhs[0].(*ast.SelectorExpr).X) && f.NeverModified(holder) && !slices.ContainsFunc(f.makes, next.Contains)
}

// followsWrite reports whether the statement before a write is one to the same map.
func (f *mapField) followsWrite(write inspector.Cursor) bool {
	statement := write.Parent().Parent()
	previous, ok := statement.PrevSibling()
	return ok && source.InList(statement) && f.onlyAssigns(statement.Node()) && slices.ContainsFunc(f.writes, func(other inspector.Cursor) bool {
		holder := f.Var(other.Node().(*ast.SelectorExpr).X)
		return other.Parent().Parent() == previous && holder != nil && holder == f.Var(write.Node().(*ast.SelectorExpr).X)
	})
}

func (f *mapField) plan() ([]rule.Fix, error) {
	const mostGuards = 3
	if err := f.checkOwner(); err != nil {
		return nil, err
	}
	dropped := slices.DeleteFunc(slices.Clone(f.makes), f.isFilledAtOnce)
	for _, made := range dropped {
		if file := f.FileAt(made.Node().Pos()); refactor.New(file).HasComment(made.Parent().Node()) {
			return nil, fmt.Errorf("the comment at %s might no longer be true", file.DescribePlace(made.Node().Pos()))
		}
	}
	guarded := slices.DeleteFunc(slices.Clone(f.writes), func(write inspector.Cursor) bool {
		return f.followsWrite(write) || slices.ContainsFunc(f.makes, func(made inspector.Cursor) bool { return f.follows(write, made) })
	})
	if len(guarded) > mostGuards {
		return nil, fmt.Errorf("%d places write to it, and each would need a test for nil", len(guarded))
	}
	for _, write := range guarded {
		statement, file := write.Parent().Parent(), f.FileAt(write.Node().Pos())
		_, canName := file.TypeName(f.Info.TypeOf(write.Node().(ast.Expr)), write.Node().Pos())
		if !source.InList(statement) || !canName || !file.KeepsPredeclared(write, "nil", "make") || !effects.IsSimple(f.Package, write.Node()) || !f.onlyAssigns(statement.Node()) {
			return nil, fmt.Errorf("the write at %s does more than add a key", file.DescribePlace(write.Node().Pos()))
		}
	}
	return rule.OneFix("make "+f.field.Name()+" when it is first written to", func(r *refactor.Rewrite) {
		for _, made := range dropped {
			leaveNil(r.At(made.Node().Pos()), made)
		}
		for _, write := range guarded {
			in := r.At(write.Node().Pos())
			name, _ := in.TypeName(f.Info.TypeOf(write.Node().(ast.Expr)), write.Node().Pos())
			in.InsertBefore(write.Parent().Parent().Node(), fmt.Sprintf("if %[1]s == nil {\n%[1]s = make(%s)\n}", in.Source(write.Node()), name))
		}
	}), nil
}

// onlyAssigns reports whether nothing in a statement could set the field back to nil before the write.
func (f *mapField) onlyAssigns(statement ast.Node) bool {
	assign, isAssignment := statement.(*ast.AssignStmt)
	_, isIncDec := statement.(*ast.IncDecStmt)
	return (isIncDec || isAssignment && len(assign.Lhs) == 1) && !source.Any(statement, func(n ast.Node) bool {
		return f.IsFunctionCall(n) && !effects.ChangesNothing(f.Package, n)
	})
}

// checkOwner makes sure that the struct is only ever reached through pointers.
func (f *mapField) checkOwner() error {
	def, _ := f.Def(f.field)
	var owner types.Object
	for c := range def.Enclosing((*ast.TypeSpec)(nil)) {
		owner = f.Info.Defs[c.Node().(*ast.TypeSpec).Name]
	}
	if owner == nil || owner.Exported() || !f.UsedOnlyHere(f.field) {
		return errors.New("other code may copy the struct, or use the field")
	}
	if c, isLost := flow.LosesSight(f.Package, types.NewPointer(owner.Type()), false); f.canBeEmptied() && (isLost || source.IsGeneric(owner.Type())) {
		where := def.Node().Pos()
		if isLost {
			where = c.Node().Pos()
		}
		return fmt.Errorf("by way of %s, reflect.DeepEqual could tell a nil map from one that is empty", f.FileAt(where).DescribePlace(where))
	}
	const deepest = 6 // a type may hold slices of itself
	for c := range f.Root.Preorder() {
		e, ok := c.Node().(ast.Expr)
		if !ok || !f.Info.Types[e].IsValue() || !holdsField(f.Info.TypeOf(e), f.field, deepest) {
			continue
		}
		literal, _ := e.(*ast.CompositeLit)
		if literal == nil || c.ParentEdgeKind() != edge.UnaryExpr_X || len(literal.Elts) > 0 && !isKeyed(literal) {
			return fmt.Errorf("%s may copy the %s, and the copies share one map", f.FileAt(e.Pos()).DescribePlace(e.Pos()), owner.Name())
		}
	}
	return nil
}

// canBeEmptied reports whether the rewritten code can have a map that is empty but not nil.
func (f *mapField) canBeEmptied() bool {
	return slices.ContainsFunc(f.makes, f.isFilledAtOnce) || f.AnyUse(f.field, func(use inspector.Cursor) bool {
		return f.Calls(source.WithSelector(use).Parent().Node(), "delete", "clear")
	})
}

func isKeyed(literal *ast.CompositeLit) bool {
	_, ok := literal.Elts[0].(*ast.KeyValueExpr)
	return ok
}

// holdsField reports whether a value of type t, or one of its elements, has the field without a pointer between.
func holdsField(t types.Type, field *types.Var, depth int) bool {
	switch t := t.Underlying().(type) {
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(v *types.Var) bool {
			return v.Origin() == field || depth > 0 && holdsField(v.Type(), field, depth-1)
		})
	case *types.Pointer:
		return false
	case interface{ Elem() types.Type }:
		return depth > 0 && holdsField(t.Elem(), field, depth-1)
	}
	return false
}

// leaveNil assigns nil in place of a new map, or drops the map from its struct literal.
func leaveNil(r *refactor.Rewrite, made inspector.Cursor) {
	pair := made.Parent()
	literal, isInLiteral := pair.Parent().Node().(*ast.CompositeLit)
	if !isInLiteral {
		r.Replace(made.Node(), "nil")
		return
	}
	switch i := pair.ParentEdgeIndex(); {
	case len(literal.Elts) == 1:
		r.ReplaceRange(literal.Lbrace+1, literal.Rbrace, "")
	case i+1 < len(literal.Elts) && !r.HasComment(literal.Elts[i+1]):
		r.ReplaceRange(pair.Node().Pos(), literal.Elts[i+1].Pos(), "")
	case i > 0 && i+1 == len(literal.Elts) && !r.HasComment(literal.Elts[i-1]):
		r.ReplaceRange(literal.Elts[i-1].End(), pair.Node().End(), "")
	default:
		r.Replace(made.Node(), "nil")
	}
}
