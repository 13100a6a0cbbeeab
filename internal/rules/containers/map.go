package containers

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// MapGrowth finds a map that grows to a size that was known:
//
//	m := map[K]V{}  =>  m := make(map[K]V, len(items))
var MapGrowth = &rule.Rule{
	Cause:  "map-growth",
	Title:  "A map grows step by step to a size that was known",
	Why:    "When a map fills up, it allocates a larger table and hashes every key into it again.",
	Before: "byID := map[int]*User{}\nfor _, u := range users {\n\tbyID[u.ID] = u\n}",
	After:  "byID := make(map[int]*User, len(users))\nfor _, u := range users {\n\tbyID[u.ID] = u\n}",
	Traps: []string{
		"Where keys repeat, as in counting or grouping, the map needs far less room than the loop has iterations.",
		"A negative size may make make panic, where the loop did nothing.",
	},
	Rewrite:        "Makes the map with the size that its loop, or maps.Copy, needs.",
	OnlyAllocation: true,
	Match:          rule.EachNode(matchMapGrowth),
}

// mapFill recognises m[k] = v, m[k]++ and maps.Copy(m, from), and returns m.
func mapFill(pkg *source.Package, n ast.Node) (ast.Expr, fill) {
	var element ast.Expr
	switch n := n.(type) {
	case *ast.ExprStmt:
		if callee := pkg.Callee(n.X); callee == "maps.Copy" || callee == "golang.org/x/exp/maps.Copy" {
			if args := n.X.(*ast.CallExpr).Args; len(args) == 2 {
				return args[0], fill{spread: args[1]}
			}
		}
	case *ast.AssignStmt:
		element = n.Lhs[0]
	case *ast.IncDecStmt:
		element = n.X
	}
	if index, ok := element.(*ast.IndexExpr); ok && source.Is[*types.Map](source.CoreType(pkg.Info.TypeOf(index.X))) {
		return index.X, fill{count: 1}
	}
	return nil, fill{}
}

func matchMapGrowth(s rule.Site, c inspector.Cursor, stmt ast.Stmt) (rule.Match, bool) {
	target, _ := mapFill(s.Package, stmt)
	if target == nil {
		return rule.Match{}, false
	}
	allocates := growthAllocations(s, c.Node())
	// The line's objects are something else, such as boxes, if it allocates and no sample shows the map growing.
	if s.Shows(rule.Calling("runtime.convT", "runtime.newobject", "runtime.slicebytetostring", "runtime.concatstring")) &&
		!s.Shows(func(sample hotspot.Sample) bool { return sample.Callees.Has(growingMap...) }) {
		allocates = func(hotspot.Sample) bool { return false }
	}
	m := rule.Match{
		Anchor: c.Node().Pos(),
		Claims: func(sample hotspot.Sample) bool {
			return allocates(sample) || sample.ObjectSize > 0 && sample.Callees.Enters("maps.Copy", "golang.org/x/exp/maps.Copy") ||
				sample.Callees.Enters("runtime.mapassign", "maps.Copy", "golang.org/x/exp/maps.Copy") && sample.Callees.Has(growingMap...)
		},
		Summary: fmt.Sprintf("%s runs out of room, and its keys are hashed again as it grows.", source.Brief(target)),
		Remedy:  fmt.Sprintf("Make %s with the number of keys that it will hold, or clear and reuse it.", source.Brief(target)),
	}
	if s.Shows(func(sample hotspot.Sample) bool { return sample.Callees.Has(smallMap) }) &&
		!s.Shows(func(sample hotspot.Sample) bool {
			return sample.Callees.Has(growingMap[0], "internal/runtime/maps.(*Map).growToTable")
		}) {
		m.Summary = fmt.Sprintf("%s is a new map each time, and its first key allocates room for eight.", source.Brief(target))
		m.Remedy = "For so few keys, use a struct's fields or a slice; or clear one map and reuse it."
		m.Plan = rule.Declines("the map never outgrows its first room")
		return m, true
	}
	res, err := planReservation(s.File, &m, c, mapFill)
	switch {
	case err != nil:
	case res.origin.value == nil:
		err = fmt.Errorf("%s is not made in this function", source.Brief(target))
	case updatesElement(c.Node()):
		err = errors.New("the loop counts or groups, so its keys repeat and their number is not known")
	default:
		m.Remedy = res.remedy()
	}
	m.Plan = func() ([]rule.Fix, error) {
		if err != nil {
			return nil, err
		}
		return rule.OneFix("reserve room in "+source.Brief(target), func(r *refactor.Rewrite) { res.write(r, false) }), nil
	}
	return m, true
}

const smallMap = "internal/runtime/maps.(*Map).growToSmall"

// growingMap are the runtime's functions that grow a map, in Go 1.24's
// implementation and in the one before it.
var growingMap = []string{
	"internal/runtime/maps.(*table).rehash", "internal/runtime/maps.(*Map).growTo", "runtime.hashGrow", "runtime.growWork",
}

// updatesElement recognises m[k]++, m[k] += v and m[k] = f(m[k]).
func updatesElement(n ast.Node) bool {
	assign, ok := n.(*ast.AssignStmt)
	if !ok {
		_, counts := n.(*ast.IncDecStmt)
		return counts
	}
	return assign.Tok != token.ASSIGN || source.Any(assign.Rhs[0], func(inner ast.Node) bool {
		e, ok := inner.(*ast.IndexExpr)
		return ok && types.ExprString(e) == types.ExprString(assign.Lhs[0])
	})
}
