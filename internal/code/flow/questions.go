package flow

import (
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// The sets of uses that the rules forbid.
const (
	// Changes may alter a value, or tell one shared value from a new one each time.
	Changes = Changed | Lent | Wrapped | Compared
	// Capacity may show the room behind a slice's length, or what lies there.
	Capacity = Measured | Extended | Lent | Wrapped
	// Kept leave a view of a slice behind when their statement ends.
	Kept = ElementAddressed | Aliased | Wrapped | Stored | Returned | Late
	// Nilness may tell a nil slice from an empty one, at once or later.
	Nilness = NilTested | Written | Lent | Extended | Kept&^ElementAddressed
)

// ReadOnly returns the query that proves that calls can share the value which an expression builds.
func ReadOnly(file *source.File, built ast.Expr) Query {
	q := Query{File: file, Forbid: Changes}
	for n := range ast.Preorder(built) {
		if e, ok := n.(ast.Expr); ok && e != built && file.Package.Info.Types[e].IsValue() {
			t := file.Package.Info.TypeOf(e)
			q.Deep = q.Deep || source.Is[*types.Map](t) || source.Is[*types.Slice](t) || source.Is[*types.Pointer](t)
		}
	}
	return q
}

// Confined returns the query that proves that a buffer, made at since, can go back to a pool when its
// function returns: nothing uses it later, and nothing can tell that it is not new.
func Confined(file *source.File, since inspector.Cursor) Query {
	forbid := ElementAddressed | Stored | Returned | Late | Measured | NilTested
	if file.Package.Callee(since.Node()) != "make" { // only what stands in for a make is zeroed
		forbid |= Extended
	}
	return Query{File: file, Forbid: forbid, Deep: true, Since: since}
}

// Reaches reports whether the value at c may have one of the uses, or escape.
func Reaches(pkg *source.Package, c inspector.Cursor, uses Use) bool {
	return Query{File: pkg.FileAt(c.Node().Pos()), Forbid: uses}.Value(c) != nil
}

// Occurrences returns the places in code that are written like target, such as x.f[i].g. It reports
// false if code also hands on something that holds target, such as x or x.f, so that it may have more.
func Occurrences(pkg *source.Package, code inspector.Cursor, target ast.Expr) (found []inspector.Cursor, all bool) {
	wanted := types.ExprString(target)
	for c := range code.Preorder((*ast.Ident)(nil), (*ast.SelectorExpr)(nil)) {
		text, kind := types.ExprString(c.Node().(ast.Expr)), c.ParentEdgeKind()
		switch {
		case kind == edge.SelectorExpr_Sel || kind == edge.KeyValueExpr_Key:
		case text == wanted:
			found = append(found, c)
		case strings.HasPrefix(wanted, text+".") || strings.HasPrefix(wanted, text+"["):
			selector, _ := c.Parent().Node().(*ast.SelectorExpr)
			if selection := pkg.Info.Selections[selector]; selection == nil || selection.Kind() != types.FieldVal {
				return found, false
			}
		}
	}
	return found, true
}
