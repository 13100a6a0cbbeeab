package repeated

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// RepeatedParse finds stored text that is parsed at each use:
//
//	strconv.Atoi(zone.City)  =>  zone.City, stored as an int
var RepeatedParse = &rule.Rule{
	Cause:  "repeated-parse",
	Title:  "A stored string is parsed again and again",
	Why:    "A number, a time or an address that is kept as text must be parsed wherever it is used. Parsed once, where it is stored, it is free to use.",
	Before: "type Zone struct{ City string }\n\ncity, _ := strconv.Atoi(zone.City)",
	After:  "type Zone struct{ City int }\n\ncity := zone.City",
	Traps: []string{
		`"" and "0", or "7" and "007", become the same value.`,
		"The field's type is a part of any JSON or other form in which it is stored.",
	},
	Match: rule.EachNode(matchParse),
}

func matchParse(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee := s.Package.Callee(call)
	if !stdfacts.Of(callee).Has(stdfacts.Parses) || s.Package.Spreads(call) {
		return rule.Match{}, false
	}
	var text ast.Expr
	for _, arg := range call.Args {
		if source.IsString(s.Package.Info.TypeOf(arg)) {
			text = arg
		}
	}
	stored, name := storedText(s, text)
	if stored == nil {
		return rule.Match{}, false
	}
	parsed := s.Package.Info.TypeOf(call)
	if tuple, ok := parsed.(*types.Tuple); ok {
		kept := 0
		if assign, ok := c.Parent().Node().(*ast.AssignStmt); ok && source.IsBlank(assign.Lhs[0]) && tuple.Len() > 2 {
			kept = 1
		}
		parsed = tuple.At(kept).Type()
	}
	m := rule.Match{
		Anchor: call.Lparen, Claims: func(sample hotspot.Sample) bool { return sample.Callees.Enters(callee) },
		Summary: fmt.Sprintf("%s is kept as text, and is parsed each time that this line runs.", name),
		Remedy:  fmt.Sprintf("Parse it once, where it is set, and store the %s.", s.Package.TypeString(parsed)),
	}
	if s.Package.Program.FileAt(stored.Pos()) != nil {
		m.EditAt = stored.Pos()
	}
	return m.Counting(c, func(often string) string { return fmt.Sprintf("%s is kept as text, and is parsed %s.", name, often) }), true
}

// storedText follows text back, through variables and calls, to where it is kept from one run of the line to the next, and names that.
func storedText(s rule.Site, text ast.Expr) (*types.Var, string) {
	v, name := originOfText(s.Package, text)
	for _, above := range s.Callers() {
		for _, call := range above.Calls() {
			for i, arg := range call.Node().(*ast.CallExpr).Args {
				if parameter, ok := above.Package.ParameterOf(source.Argument(call, i)); ok && parameter == v && name == "" {
					v, name = originOfText(above.Package, arg)
				}
			}
		}
	}
	if name == "" && v != nil && isListToTestAgainst(s.Package, v) {
		name = "Each of " + v.Name()
	}
	if name == "" {
		return nil, ""
	}
	return v, name
}

// isListToTestAgainst recognises the networks of allowed(ip, networks []string) bool. Such a list seldom differs between calls.
func isListToTestAgainst(pkg *source.Package, parameter *types.Var) bool {
	def, ok := pkg.Def(parameter)
	if !ok || parameter.Kind() != types.ParamVar || !source.Is[*types.Slice](parameter.Type()) || source.IsBytes(parameter.Type()) {
		return false
	}
	decl, ok := source.TopLevel(def).Node().(*ast.FuncDecl)
	return ok && decl.Type.Params.NumFields() > 1 && decl.Type.Results.NumFields() > 0 && source.BasicKind(pkg.Info.TypeOf(decl.Type.Results.List[0].Type)) == types.Bool
}

// originOfText returns a parameter with no name, as its text is the caller's.
func originOfText(pkg *source.Package, e ast.Expr) (*types.Var, string) {
	switch n := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return originOfText(pkg, n.X)
	case *ast.SliceExpr:
		return originOfText(pkg, n.X)
	case *ast.CallExpr:
		if pkg.IsConversion(n) || pkg.Calls(n, "strings.Trim", "strings.Split", "strings.Fields") {
			return originOfText(pkg, n.Args[0])
		}
	case *ast.SelectorExpr:
		if v := pkg.StoredIn(n); v != nil && v.IsField() && !pkg.Program.IsStandard(v.Pkg()) && !setNearby(pkg, v, n) && !isFresh(pkg, n.X) {
			owner := pkg.Info.TypeOf(n.X)
			if pointer, ok := owner.(*types.Pointer); ok {
				owner = pointer.Elem()
			}
			return v, pkg.TypeString(owner) + "." + v.Name()
		}
	case *ast.Ident:
		v := pkg.Var(n)
		if v == nil || !source.IsLocal(v) {
			return v, n.Name
		}
		if def, _ := pkg.Def(v); def.Valid() && isKeptByClosure(pkg, def, n) {
			return v, n.Name
		} else if v.Kind() == types.ParamVar {
			return v, ""
		} else if def.Valid() && def.ParentEdgeKind() == edge.RangeStmt_Value {
			if list := def.Parent().Node().(*ast.RangeStmt).X; isConstantList(pkg, list) {
				return v, "Each " + n.Name
			}
			return originOfText(pkg, def.Parent().Node().(*ast.RangeStmt).X)
		}
		if value, ok := pkg.FixedValue(n); ok && isConstantList(pkg, value.Node().(ast.Expr)) {
			return v, n.Name
		} else if ok {
			return originOfText(pkg, value.Node().(ast.Expr))
		}
	}
	return nil, ""
}

func isConstantList(pkg *source.Package, e ast.Expr) bool {
	list, ok := e.(*ast.CompositeLit)
	return ok && len(list.Elts) > 0 && !slices.ContainsFunc(list.Elts, func(e ast.Expr) bool { return pkg.Info.Types[e].Value == nil })
}

// isKeptByClosure reports whether a variable is used in a function that outlives the call which declared it, as a handler does.
func isKeptByClosure(pkg *source.Package, def inspector.Cursor, use *ast.Ident) bool {
	c, _ := pkg.FileAt(use.Pos()).Cursor.FindNode(use)
	if source.SameFunction(def, c) || !pkg.NeverModified(pkg.Var(use)) {
		return false
	}
	closure, _ := source.Function(c)
	statement, _ := source.Statement(closure)
	_, isReturned := statement.Node().(*ast.ReturnStmt)
	return isReturned
}

// setNearby reports whether the function that reads a field also sets it, so
// that its text is new each time.
func setNearby(pkg *source.Package, field *types.Var, read ast.Node) bool {
	return pkg.AnyUse(field, func(use inspector.Cursor) bool {
		return source.Assigned(source.WithSelector(use)) && source.Holds(source.TopLevel(use).Node(), read.Pos())
	})
}

// isFresh reports whether a struct was just made, as a lexer's token is.
func isFresh(pkg *source.Package, owner ast.Expr) bool {
	v := pkg.Var(owner)
	if v == nil || !source.IsLocal(v) {
		return false
	}
	def, _ := pkg.Def(v)
	assign, ok := def.Parent().Node().(*ast.AssignStmt)
	if !ok {
		return false
	}
	call, called := assign.Rhs[0].(*ast.CallExpr)
	return pkg.IsNew(assign.Rhs[0]) || called && source.HasAnyPrefix(strings.ToLower(source.CalledName(call)), "next", "scan", "read", "lex", "peek", "parse", "new")
}
