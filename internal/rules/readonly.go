package rules

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A readCheck proves that a value is only read, so that calls can share it. It
// follows the value through local variables and the package's own functions.
type readCheck struct {
	pkg *source.Package
	// nested means that the value's elements can themselves be changed.
	nested bool
	// toLength means that nothing may look past the length of a slice.
	toLength bool
	seen     map[types.Object]bool
	origin   token.Pos
}

func newReadCheck(pkg *source.Package, value ast.Expr) *readCheck {
	check := &readCheck{pkg: pkg, seen: make(map[types.Object]bool), origin: value.Pos()}
	for n := range ast.Preorder(value) {
		if e, ok := n.(ast.Expr); ok && e != value && pkg.Info.Types[e].IsValue() {
			t := pkg.Info.TypeOf(e)
			check.nested = check.nested || source.Is[*types.Map](t) || source.Is[*types.Slice](t) || source.Is[*types.Pointer](t)
		}
	}
	return check
}

// newLengthCheck is for a slice whose capacity a rewrite changes.
func newLengthCheck(pkg *source.Package) *readCheck {
	return &readCheck{pkg: pkg, toLength: true, seen: make(map[types.Object]bool)}
}

var (
	// These have no effects, and neither keep their arguments nor return a part of them.
	readingFunctions = strings.Fields(`len cap strings.Join slices.Contains slices.Index slices.Equal slices.BinarySearch
		sort.SearchInts sort.SearchStrings sort.SearchFloat64s bytes.Equal bytes.Contains bytes.Compare bytes.Count
		bytes.HasPrefix bytes.HasSuffix bytes.Index bytes.IndexByte bytes.LastIndex bytes.EqualFold bytes.ToLower bytes.ToUpper
		bytes.ContainsAny bytes.ContainsRune bytes.IndexAny bytes.LastIndexByte encoding/hex.EncodeToString unicode/utf8.Valid unicode/utf8.RuneCount
		(*regexp.Regexp).Match`)
	writeContracts = []string{"(*bytes.Buffer).Write", "(*strings.Builder).Write", "(io.Writer).Write", "(net/http.ResponseWriter).Write", "(net.Conn).Write", "(*bufio.Writer).Write", "(*os.File).Write"}
	readingMethods = []string{
		"(*regexp.Regexp).Find", "(*regexp.Regexp).Match", "(*regexp.Regexp).Replace", "(*regexp.Regexp).Split",
		"(*regexp.Regexp).Expand", "(*regexp.Regexp).String", "(*regexp.Regexp).NumSubexp", "(*regexp.Regexp).SubexpIndex",
		"(*regexp.Regexp).LiteralPrefix", "(*strings.Replacer).",
		"(*text/template.Template).Execute", "(*text/template.Template).Name",
		"(*html/template.Template).Execute", "(*html/template.Template).Name",
	}
)

// value checks the use that is made of the expression at c.
func (check *readCheck) value(c inspector.Cursor) error {
	c = c.UnparenEnclosing()
	parent := c.Parent()
	kind, index := c.ParentEdge()
	switch n := parent.Node().(type) {
	case *ast.SelectorExpr:
		method, isMethod := check.pkg.Info.Uses[n.Sel].(*types.Func)
		switch {
		case !isMethod:
			return check.element(parent)
		case method.FullName() == "(*regexp.Regexp).SubexpNames" && parent.ParentEdgeKind() == edge.CallExpr_Fun:
			return (&readCheck{pkg: check.pkg, seen: check.seen}).value(parent.Parent())
		case slices.ContainsFunc(readingMethods, func(prefix string) bool { return strings.HasPrefix(method.FullName(), prefix) }):
			return nil
		}
		return fmt.Errorf("%s on %s may change the value", n.Sel.Name, check.line(n))
	case *ast.IndexExpr:
		if kind == edge.IndexExpr_X {
			return check.element(parent)
		}
	case *ast.SliceExpr:
		if !check.toLength || staysWithin(check.pkg, parent) {
			return check.value(parent)
		}
	case *ast.RangeStmt:
		if !check.nested {
			return nil
		}
		return cmp.Or(check.variable(n.Key, n), check.variable(n.Value, n))
	case *ast.BinaryExpr:
		if check.pkg.Info.Types[n.X].IsNil() || check.pkg.Info.Types[n.Y].IsNil() {
			return nil
		}
	case *ast.AssignStmt:
		return check.variable(n.Lhs[index], n)
	case *ast.KeyValueExpr:
		if kind == edge.KeyValueExpr_Value && check.isRegexpField(n.Key) {
			return check.uses(storedIn(check.pkg, n.Key))
		}
	case *ast.ValueSpec:
		return check.variable(n.Names[index], n)
	case *ast.CallExpr:
		if kind == edge.CallExpr_Args {
			return check.argument(parent, index)
		}
	case *ast.ReturnStmt:
		return check.returned(parent)
	}
	return check.escape(parent.Node())
}

func (check *readCheck) line(n ast.Node) string {
	return describePlace(check.pkg.FileAt(cmp.Or(check.origin, n.Pos())), n.Pos())
}

func (check *readCheck) escape(n ast.Node) error {
	return fmt.Errorf("on %s the value reaches code that could change it", check.line(n))
}

func (check *readCheck) element(c inspector.Cursor) error {
	if check.pkg.Modified(c) {
		return fmt.Errorf("%s changes the value", check.line(c.Node()))
	}
	t := check.pkg.Info.TypeOf(c.Node().(ast.Expr))
	if commaOK, ok := t.(*types.Tuple); ok {
		t = commaOK.At(0).Type()
	}
	if !check.nested || !holdsReferences(t) {
		return nil
	}
	return check.value(c)
}

// variable checks all uses of the variable that name gives the value to.
func (check *readCheck) variable(name ast.Expr, at ast.Node) error {
	if name == nil || isBlank(name) {
		return nil
	}
	if check.isRegexpField(name) {
		return check.uses(storedIn(check.pkg, name))
	}
	v := check.pkg.Var(name)
	if v == nil || !source.IsLocal(v) || v.Kind() == types.ResultVar {
		return check.escape(at)
	}
	return check.uses(v)
}

// isRegexpField reports whether e is a field for a compiled pattern, all of whose
// uses are in sight.
func (check *readCheck) isRegexpField(e ast.Expr) bool {
	field := storedIn(check.pkg, e)
	return field != nil && field.IsField() && !field.Embedded() && field.Type().String() == "*regexp.Regexp" && field.Pkg() == check.pkg.Types &&
		!field.Exported() && !check.pkg.NamedElsewhere(field)
}

func (check *readCheck) uses(v *types.Var) error {
	if check.seen[v] || !holdsReferences(v.Type()) {
		return nil
	}
	check.seen[v] = true
	for _, use := range check.pkg.Uses(v) {
		if use = whole(use); source.Assigned(use) || v.IsField() && use.ParentEdgeKind() == edge.KeyValueExpr_Key {
			continue
		}
		if err := check.value(use); err != nil {
			return err
		}
	}
	return nil
}

func (check *readCheck) argument(c inspector.Cursor, index int) error {
	call := c.Node().(*ast.CallExpr)
	callee := check.pkg.Callee(call)
	if check.toLength && callee == "cap" {
		return check.escape(call)
	}
	copiesFrom := !check.nested && index == 1 && (callee == "copy" || callee == "maps.Copy" || callee == "append" && call.Ellipsis.IsValid())
	// Write "must not modify the slice data, even temporarily", nor keep it.
	if copiesFrom || slices.Contains(writeContracts, callee) || slices.Contains(readingFunctions, callee) || check.pkg.IsConversion(call) && basicKind(check.pkg.Info.TypeOf(call)) == types.String {
		return nil
	}
	parameter, ok := parameterOf(check.pkg, argument(c, index))
	if !ok {
		return check.escape(call)
	}
	return check.uses(parameter)
}

// returned follows a value to the callers of an unexported function.
func (check *readCheck) returned(c inspector.Cursor) error {
	fn, _ := source.Function(c)
	decl, ok := fn.Node().(*ast.FuncDecl)
	if !ok || decl.Recv != nil || token.IsExported(decl.Name.Name) || decl.Type.Results.NumFields() != 1 || len(decl.Type.Results.List[0].Names) > 0 {
		return check.escape(c.Node())
	}
	obj := check.pkg.Info.Defs[decl.Name]
	if check.seen[obj] {
		return nil
	}
	check.seen[obj] = true
	if check.pkg.NamedElsewhere(obj) || check.toLength && check.pkg.NamedInTests(obj.Name()) {
		return check.escape(c.Node())
	}
	for _, use := range check.pkg.Uses(obj) {
		if use.ParentEdgeKind() != edge.CallExpr_Fun {
			return check.escape(use.Node())
		}
		if err := check.value(use.Parent()); err != nil {
			return err
		}
	}
	return nil
}

// holdsReferences reports whether a copy of a value of type t can be used to
// change the original.
func holdsReferences(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	case *types.Signature:
		return false
	case *types.Array:
		return holdsReferences(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return holdsReferences(f.Type()) })
	}
	return true
}
