package allocation

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// matchAddressedCopy finds a large value that is copied out of a map only to have an address:
//
//	rule, ok := rules[name]; apply(&rule)  =>  rules is a map[string]*Rule; apply(rule)
func matchAddressedCopy(s rule.Site, c inspector.Cursor, lookup *ast.IndexExpr) (rule.Match, bool) {
	pkg, v := s.Package, lookedUpInto(s.Package, c)
	if v == nil || !source.Is[*types.Map](pkg.Info.TypeOf(lookup.X)) || pkg.SizeOf(v.Type()) < largeValue || !pkg.AnyUse(v, pkg.Addressed) {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: lookup.Lbrack, Claims: rule.Either(copying, s.AllocationIn(lookup, "runtime.newobject")),
		Summary: fmt.Sprintf("A whole %s is copied out of %s, only to be passed on by address.", describeSize(pkg, v.Type()), source.Brief(lookup.X)),
		Remedy:  fmt.Sprintf("Keep pointers in %s, test for a missing key, and make sure that nothing writes through them.", source.Brief(lookup.X)),
		Plan:    func() ([]rule.Fix, error) { return planPointerMap(pkg, lookup.X) },
	}
	if table := pkg.StoredIn(lookup.X); table != nil && pkg.Program.FileAt(table.Pos()) != nil {
		m.EditAt = table.Pos()
	}
	return m, true
}

// lookedUpInto returns the new variable that takes the value of the lookup at c, or nil.
func lookedUpInto(pkg *source.Package, c inspector.Cursor) *types.Var {
	var name ast.Expr
	switch parent := c.Parent().Node().(type) {
	case *ast.AssignStmt:
		if len(parent.Rhs) == 1 && parent.Rhs[0] == c.Node() {
			name = parent.Lhs[0]
		}
	case *ast.ValueSpec:
		name = parent.Names[0]
	}
	if v := pkg.Var(name); v != nil && v.Pos() == name.Pos() && source.IsLocal(v) {
		return v
	}
	return nil
}

// planPointerMap is for a table that never changes, and whose every lookup is tested and then only read.
func planPointerMap(pkg *source.Package, name ast.Expr) ([]rule.Fix, error) {
	table := pkg.Var(name)
	if table == nil || source.IsLocal(table) || !pkg.UsedOnlyHere(table) || !pkg.NeverModified(table) {
		return nil, fmt.Errorf("%s is not a private table that never changes", source.Brief(name))
	}
	d, _ := pkg.DeclarationOf(table)
	var literal *ast.CompositeLit
	if d.Value.Valid() && d.Value.Parent().Node().(*ast.ValueSpec).Type == nil {
		literal, _ = d.Value.Node().(*ast.CompositeLit)
	}
	if literal == nil || slices.ContainsFunc(literal.Elts, func(e ast.Expr) bool { _, ok := e.(*ast.KeyValueExpr).Value.(*ast.CompositeLit); return !ok }) {
		return nil, fmt.Errorf("%s is not written out as a literal", table.Name())
	}
	mapType, ok := literal.Type.(*ast.MapType)
	if !ok {
		return nil, fmt.Errorf("the type of %s has a name, and other uses", table.Name())
	}
	var copies []*types.Var
	for _, use := range pkg.Uses(table) {
		v := lookedUpInto(pkg, use.Parent())
		if use.ParentEdgeKind() != edge.IndexExpr_X || v == nil {
			return nil, fmt.Errorf("%s has other uses than lookups, as on %s", table.Name(), pkg.FileAt(name.Pos()).DescribePlace(use.Node().Pos()))
		}
		if err := checkFoundAndRead(pkg, use.Parent().Parent(), v); err != nil {
			return nil, err
		}
		copies = append(copies, v)
	}
	return rule.OneFix("keep pointers in "+table.Name(), func(r *refactor.Rewrite) {
		r.At(literal.Pos()).Insert(mapType.Value.Pos(), "*")
		for _, e := range literal.Elts {
			if value := e.(*ast.KeyValueExpr).Value.(*ast.CompositeLit); value.Type != nil {
				r.At(literal.Pos()).ReplaceRange(value.Pos(), value.Lbrace, "")
			}
		}
		for _, v := range copies {
			dereference(r.At(v.Pos()), v)
		}
	}), nil
}

// checkFoundAndRead makes sure that v, which a statement looks up, is used only if the key is there, and that nothing writes to it.
func checkFoundAndRead(pkg *source.Package, statement inspector.Cursor, v *types.Var) error {
	assign, ok := statement.Node().(*ast.AssignStmt)
	untested := errors.New("a missing key gives zeros, where a map of pointers would give nil")
	if !ok || len(assign.Lhs) != 2 || pkg.Var(assign.Lhs[1]) == nil {
		return untested
	}
	found := pkg.Var(assign.Lhs[1])
	test, isIf := statement.Parent().Node().(*ast.IfStmt)
	if next, ok := statement.NextSibling(); ok && !isIf {
		test, isIf = next.Node().(*ast.IfStmt)
	}
	if !isIf || test.Init != nil && test.Init != assign || source.HasGoto(statement) {
		return untested
	}
	not, _ := test.Cond.(*ast.UnaryExpr)
	leavesIfMissing := not != nil && not.Op == token.NOT && pkg.Var(not.X) == found && pkg.Leaves(test.Body)
	for _, use := range pkg.Uses(v) {
		at := use.Node().Pos()
		if isSafe := pkg.Var(test.Cond) == found && source.Holds(test.Body, at) || leavesIfMissing && at > test.Body.End(); !isSafe {
			return untested
		}
		file := pkg.FileAt(at)
		reads := flow.Query{File: file, Forbid: flow.Changes | flow.Extended | flow.Kept&^flow.Aliased}
		switch {
		case use.ParentEdgeKind() == edge.UnaryExpr_X:
			if err := reads.Value(use.Parent()); err != nil {
				return err
			}
		case pkg.Addressed(use) && source.MethodCalled(use) != "":
			call, _ := source.CallOn(use)
			decl, known := pkg.Declaration(call.Node().(*ast.CallExpr))
			if !known || source.IsPostponed(call) {
				return fmt.Errorf("line %d may write to %s, which would reach the table", file.Line(at), v.Name())
			} else if names := decl.Node().(*ast.FuncDecl).Recv.List[0].Names; len(names) > 0 && !source.IsBlank(names[0]) {
				reads.File = pkg.FileAt(decl.Node().Pos())
				if err := reads.Variable(pkg.Var(names[0])); err != nil {
					return err
				}
			}
		case pkg.Modified(use):
			return fmt.Errorf("line %d may write to %s, which would reach the table", file.Line(at), v.Name())
		}
	}
	return nil
}
