package rules

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// This file finds places for the statements and functions that a rewrite adds.

// statementBefore returns the statement ahead of which the expression at c can
// be evaluated instead: c runs exactly once in it, and no effect comes between.
func statementBefore(pkg *source.Package, c inspector.Cursor) (inspector.Cursor, bool) {
	statement, ok := source.Statement(c)
	if !ok || hasGoto(c) {
		return statement, false
	}
	harmless := changesNothing(pkg, c.Node())
	for inner := c; inner != statement; inner = inner.Parent() {
		switch parent := inner.Parent().Node(); inner.ParentEdgeKind() {
		case edge.BinaryExpr_Y:
			if op := parent.(*ast.BinaryExpr).Op; op == token.LAND || op == token.LOR {
				return statement, false
			}
		case edge.IfStmt_Else, edge.ForStmt_Cond, edge.ForStmt_Post, edge.CaseClause_List, edge.CommClause_Comm, edge.LabeledStmt_Stmt:
			return statement, false
		}
		for earlier, ok := inner.PrevSibling(); ok; earlier, ok = earlier.PrevSibling() {
			_, isInit := earlier.Node().(ast.Stmt)
			_, isName := earlier.Node().(*ast.Ident)
			if isInit || !changesNothing(pkg, earlier.Node()) || !harmless && !isName && earlier.ParentEdgeKind() != edge.CallExpr_Fun {
				return statement, false
			}
		}
	}
	return statement, true
}

// addFunction puts a function below the declaration around at, and returns its
// name: the first of wanted that is free, or that of the same function added before.
func addFunction(r *source.Rewrite, at inspector.Cursor, text func(name string) string, wanted ...string) string {
	for c := range r.Cursor.Preorder((*ast.FuncDecl)(nil)) {
		fn := c.Node().(*ast.FuncDecl)
		if fn.Doc != nil && r.Lookup(fn.Name.Name, at.Node().Pos()) == r.Package.Info.Defs[fn.Name] && squeezed(r.Between(fn.Doc.Pos(), fn.End())) == squeezed(text(fn.Name.Name)) {
			return fn.Name.Name
		}
	}
	name := r.Name(at, nil, wanted...)
	r.InsertAfter(source.TopLevel(at).Node(), "\n"+text(name))
	return name
}

// squeezed returns code without its layout.
func squeezed(code string) string { return strings.Join(strings.Fields(code), "") }

// qualifier returns how to write a member of a standard package in a function
// that is added beside the one around at.
func qualifier(r *source.Rewrite, at inspector.Cursor) func(importPath, member string) string {
	return func(importPath, member string) string {
		return r.Qualify(source.TopLevel(at).Node().Pos(), importPath, member)
	}
}

// keepsPredeclared reports whether no predeclared name has another meaning at c,
// of those that added code uses.
func keepsPredeclared(file *source.File, c inspector.Cursor, names ...string) bool {
	return file.Predeclared(c.Node().Pos(), names...) && file.Predeclared(source.TopLevel(c).Node().Pos(), names...)
}

// replaceExpression puts text in place of the expression at c, in parentheses
// if its operator binds less tightly than its surroundings need.
func replaceExpression(r *source.Rewrite, c inspector.Cursor, text string, op token.Token) {
	if not, ok := c.Parent().Node().(*ast.UnaryExpr); ok && not.Op == token.NOT && op == token.EQL && strings.Count(text, " == ") == 1 {
		c, text, op = c.Parent(), strings.Replace(text, " == ", " != ", 1), token.NEQ
	}
	// A comparison takes on a named boolean type, and a call or a variable does not.
	if t := r.Package.Info.TypeOf(c.Node().(ast.Expr)); basicKind(t) == types.Bool && !types.Identical(types.Default(t), types.Typ[types.Bool]) {
		name, _ := r.TypeName(t, c.Node().Pos())
		text, op = name+"("+text+")", token.ILLEGAL
	}
	needed := 0
	switch parent := c.Parent().Node().(type) {
	case *ast.BinaryExpr:
		if needed = parent.Op.Precedence(); c.ParentEdgeKind() == edge.BinaryExpr_Y && (op != parent.Op || op != token.LAND && op != token.LOR) {
			needed++
		}
	case *ast.UnaryExpr, *ast.SelectorExpr:
		needed = token.UnaryPrec
	case *ast.IndexExpr, *ast.SliceExpr:
		if c.ParentEdgeKind() == edge.IndexExpr_X || c.ParentEdgeKind() == edge.SliceExpr_X {
			needed = token.UnaryPrec
		}
	}
	if op != token.ILLEGAL && op.Precedence() < needed {
		text = "(" + text + ")"
	}
	r.Replace(c.Node(), text)
}

// localName returns the first of wanted that hides nothing which is used in scope,
// a part of the function around at.
func localName(r *source.Rewrite, scope ast.Node, replaced []*types.Var, wanted ...string) string {
	used := make(map[string]bool)
	for n := range ast.Preorder(scope) {
		if id, ok := n.(*ast.Ident); ok && !slices.Contains(replaced, r.Package.Var(id)) {
			used[id.Name] = true
		}
	}
	if i := slices.IndexFunc(wanted, func(name string) bool { return !used[name] }); i >= 0 {
		return wanted[i]
	}
	at, _ := r.Cursor.FindNode(scope)
	return r.Name(at, nil, wanted...)
}

// describePlace returns "line 12", or "parse.go:12" for one in another file.
func describePlace(from *source.File, pos token.Pos) string {
	file := from.Package.Program.FileAt(pos)
	if file == from {
		return fmt.Sprint("line ", file.Line(pos))
	}
	return fmt.Sprintf("%s:%d", filepath.Base(file.Path), file.Line(pos))
}

// meansSameAt reports whether the names in code mean at pos what they do there.
func meansSameAt(file *source.File, code ast.Node, pos token.Pos) bool {
	for n := range ast.Preorder(code) {
		id, ok := n.(*ast.Ident)
		if obj := file.Package.Info.Uses[id]; ok && obj != nil && obj.Parent() != nil && file.Lookup(id.Name, id.Pos()) == obj && file.Lookup(id.Name, pos) != obj {
			return false
		}
	}
	return true
}

// sameAtUse reports whether e, a part of the statement from, would have the same
// value if it were written at use, which lies further down the same block. If from
// is a block, it is about the value at its start.
func sameAtUse(file *source.File, e, from, use inspector.Cursor) bool {
	if !source.SameFunction(from, use) || hasGoto(use) || !meansSameAt(file, e.Node(), use.Node().Pos()) {
		return false
	}
	between := []inspector.Cursor{use}
	for inner := use; inner != from && inner != from.Parent(); inner = inner.Parent() {
		switch inner.ParentEdgeKind() {
		case edge.ForStmt_Cond, edge.ForStmt_Post, edge.ForStmt_Body, edge.RangeStmt_Body, edge.DeferStmt_Call, edge.GoStmt_Call:
			between = append(between, inner.Parent())
		}
		for earlier, ok := inner.PrevSibling(); ok && earlier != from; earlier, ok = earlier.PrevSibling() {
			guard, isIf := earlier.Node().(*ast.IfStmt)
			switch {
			case isIf && guard.Init == nil && guard.Else == nil && leaves(file.Package, guard.Body):
				between = append(between, earlier.Child(guard.Cond))
			case source.Assigned(earlier): // the store comes after use, but its operands before
				between = slices.AppendSeq(between, earlier.Children())
			default:
				between = append(between, earlier)
			}
		}
		for later, ok := inner.NextSibling(); ok; later, ok = later.NextSibling() {
			if _, isExpression := later.Node().(ast.Expr); isExpression {
				between = append(between, later)
			}
		}
	}
	return footprintOf(file.Package, between...).keepsValue(e)
}

// followsAtOnce reports whether use is evaluated whenever statement has run, with
// nothing between that can be seen. A panic can then move from one to the other.
func followsAtOnce(pkg *source.Package, statement, use inspector.Cursor) bool {
	user, ok := statementBefore(pkg, use)
	next, more := statement.NextSibling()
	for more && next != user && isInert(pkg, next.Node()) && alwaysReturns(pkg, next.Node(), 0) {
		next, more = next.NextSibling()
	}
	return ok && next == user
}

// following returns the later expressions of c's statement that may run before a
// variable or a comparison in c's place. Go orders only calls, && and ||.
func following(pkg *source.Package, c inspector.Cursor) []ast.Expr {
	var later []ast.Expr
	for ; ; c = c.Parent() {
		_, inExpression := c.Node().(ast.Expr)
		logic, _ := c.Parent().Node().(*ast.BinaryExpr)
		if !inExpression || logic != nil && (logic.Op == token.LAND || logic.Op == token.LOR) {
			return later
		}
		for next, ok := c.NextSibling(); ok; next, ok = next.NextSibling() {
			if e, ok := next.Node().(ast.Expr); ok {
				later = append(later, e)
			}
		}
		if call, ok := c.Parent().Node().(*ast.CallExpr); ok && !pkg.IsConversion(call) && !pkg.Info.Types[call.Fun].IsBuiltin() {
			return later
		}
	}
}
