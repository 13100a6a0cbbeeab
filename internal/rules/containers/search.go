package containers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// LinearSearch finds a search of a slice within a loop:
//
//	slices.Contains(ids, id)  =>  isID[id]
var LinearSearch = &rule.Rule{
	Cause:  "linear-search",
	Title:  "A loop searches a slice on every iteration",
	Why:    "A scan within a loop costs the product of the two lengths. A map, built once, answers each search in constant time.",
	Before: "for _, o := range orders {\n\tfor _, u := range users {\n\t\tif u.ID == o.User {",
	After:  "byID := indexByID(users)\nfor _, o := range orders {\n\tif u, ok := byID[o.User]; ok {",
	Traps: []string{
		"For a handful of elements, the scan is faster than the map.",
		"The scan finds the first match, and a map that is filled in order keeps the last.",
		"A value in an interface may not be hashable.",
	},
	Match: rule.InOrder(matchScanLoop, rule.EachNode(matchScanCall)),
}

var comparing = []string{"runtime.memequal", "runtime.strequal", "runtime.cmpstring", "memeqbody", "runtime.ifaceeq", "runtime.efaceeq", "runtime.duff", "bytes.Equal", "strings.EqualFold"}

func compares(sample hotspot.Sample) bool {
	return sample.ObjectSize == 0 && (len(sample.Callees) == 0 || sample.Callees.Enters(comparing...))
}

// Below this many elements, a scan beats a map.
const handful = 12

// worthIndexing reports whether each iteration of a loop searches the same slice, and that may be long.
func worthIndexing(pkg *source.Package, searched ast.Expr, loop inspector.Cursor) bool {
	if pkg.UsesVariableOf(searched, loop.Node()) {
		return false
	}
	if v := pkg.Var(searched); v != nil && !pkg.AnyUse(v, source.Assigned) {
		if d, _ := pkg.DeclarationOf(v); d.Value.Valid() {
			searched = d.Value.Node().(ast.Expr)
		}
	}
	literal, ok := searched.(*ast.CompositeLit)
	return !ok || len(literal.Elts) >= handful
}

func matchScanLoop(s rule.Site) []rule.Match {
	i := slices.IndexFunc(s.Nodes, func(c inspector.Cursor) bool {
		_, ranges := c.Node().(*ast.RangeStmt)
		_, counts := c.Node().(*ast.ForStmt)
		return ranges || counts
	})
	if i < 0 {
		return nil
	}
	scan := s.Nodes[i]
	test, key, ok := soughtBy(s.Package, scan)
	if !ok {
		return nil
	}
	outer, repeated := s.RepeatedBy(scan)
	if !repeated || s.Spot.Line > s.Line(test.Node().(*ast.IfStmt).Body.Lbrace) {
		return nil
	}
	searched := "the elements"
	if loop, ok := scan.Node().(*ast.RangeStmt); ok {
		if searched = source.Brief(loop.X); !worthIndexing(s.Package, loop.X, outer) {
			return nil
		}
	}
	m := scanMatch(s, scan, outer, searched, source.Brief(key))
	m.Claims = compares
	m.Counted = []inspector.Cursor{source.WithLabel(scan), test}
	m.Retell = func(perOp []float64) (string, string) {
		length := perOp[1] / max(perOp[0], 1e-9)
		summary := fmt.Sprintf("%s A search looks at about %.0f elements.", m.Summary, length)
		if length < handful {
			return summary, "At that length a map is no faster. Search less often, or keep the last result."
		}
		return summary, m.Remedy
	}
	return []rule.Match{m}
}

// soughtBy recognises a loop whose body tests each element for equality with a fixed key.
func soughtBy(pkg *source.Package, loop inspector.Cursor) (test inspector.Cursor, key ast.Expr, ok bool) {
	body := source.LoopBody(loop)
	if r, ranges := loop.Node().(*ast.RangeStmt); len(body.List) == 0 || len(body.List) > 2 || ranges && source.IsString(pkg.Info.TypeOf(r.X)) {
		return test, nil, false
	}
	guard, isIf := body.List[len(body.List)-1].(*ast.IfStmt)
	if !isIf || guard.Else != nil || len(body.List) == 2 && !effects.OnlyDeclares(pkg, body.List[0]) {
		return test, nil, false
	}
	condition := ast.Unparen(guard.Cond)
	for and, ok := condition.(*ast.BinaryExpr); ok && and.Op == token.LAND; and, ok = condition.(*ast.BinaryExpr) {
		condition = and.X
	}
	var sides []ast.Expr
	if equal, ok := condition.(*ast.BinaryExpr); ok && equal.Op == token.EQL {
		sides = []ast.Expr{equal.X, equal.Y}
	} else if callee := pkg.Callee(condition); callee == "bytes.Equal" || callee == "strings.EqualFold" {
		sides = condition.(*ast.CallExpr).Args
	}
	sides = slices.DeleteFunc(slices.Clone(sides), func(side ast.Expr) bool { return pkg.UsesVariableOf(side, loop.Node()) })
	if len(sides) != 1 || pkg.Info.Types[sides[0]].Value != nil || pkg.Info.Types[sides[0]].IsNil() || source.BasicKind(pkg.Info.TypeOf(sides[0])) == types.Byte {
		return test, nil, false
	}
	return loop.Child(body).Child(guard), sides[0], true
}

func matchScanCall(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee := s.Package.Callee(call)
	if !slices.Contains([]string{"slices.Contains", "slices.Index", "slices.ContainsFunc", "slices.IndexFunc"}, callee) || s.Package.Spreads(call) {
		return rule.Match{}, false
	}
	outer, repeated := s.RepeatedBy(c)
	if !repeated || !worthIndexing(s.Package, call.Args[0], outer) {
		return rule.Match{}, false
	}
	key := "a match"
	if !strings.HasSuffix(callee, "Func") {
		key = source.Brief(call.Args[1])
	}
	m := scanMatch(s, c, outer, source.Brief(call.Args[0]), key)
	m.Claims = rule.Calling(callee)
	if _, predicate := call.Args[1].(*ast.FuncLit); predicate {
		m.Claims = rule.Either(m.Claims, compares)
	}
	return m.WithCount(c), true
}

func scanMatch(s rule.Site, scan, outer inspector.Cursor, searched, key string) rule.Match {
	return rule.Match{
		Anchor: scan.Node().Pos(), EditAt: outer.Node().Pos(),
		Summary: fmt.Sprintf("On each iteration of the loop on %s, this looks through %s for %s.", s.DescribePlace(outer.Node().Pos()), searched, key),
		Remedy:  fmt.Sprintf("Unless there are only a handful, index %s in a map before that loop. Keep the first of equal keys.", searched),
	}
}
