package allocation

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// PoolMisuse finds a sync.Pool that still allocates:
//
//	e := pool.Get()  =>  e := pool.Get(); defer pool.Put(e)
var PoolMisuse = &rule.Rule{
	Cause: "pool-misuse",
	Title: "A sync.Pool allocates as if it were not there",
	Why: "What is taken and never put back must be allocated again by the pool's New. And a value that is " +
		"not a pointer is copied to the heap by every Put.",
	Before: "e := eventPool.Get().(*Event)\nreturn e.render()",
	After:  "e := eventPool.Get().(*Event)\ndefer eventPool.Put(e)\nreturn e.render()",
	Traps:  []string{"After the Put, nothing may use the value or any part of it, such as its bytes."},
	Match:  rule.InOrder(matchEmptyPool, rule.EachNode(matchBoxedPut)),
}

// poolCall returns the pool that n calls a method on.
func poolCall(pkg *source.Package, n ast.Node, method string) (ast.Expr, bool) {
	if pkg.Callee(n) != "(*sync.Pool)."+method {
		return nil, false
	}
	pool := pkg.ReceiverOf(n.(*ast.CallExpr))
	return pool, pool != nil
}

// matchEmptyPool is for the cost of a pool's New. It blames the nearest line
// above the Get that does not hand the value on.
func matchEmptyPool(s rule.Site) []rule.Match {
	callers := s.Callers()
	var matches []rule.Match
	blame := func(getter rule.Site, get inspector.Cursor, pool ast.Expr, above []rule.Caller, claims func(hotspot.Sample) bool) {
		for _, taker := range above {
			for _, call := range taker.Calls() {
				if handsOn(getter.Package, get) && !handsOn(taker.Package, call) {
					matches = append(matches, matchTaker(taker.Package, call, pool, getter.Package.StoredIn(pool), func(sample hotspot.Sample) bool {
						return claims(sample) && taker.Above(sample)
					}))
				}
			}
		}
		matches = append(matches, matchTaker(getter.Package, get, pool, getter.Package.StoredIn(pool), claims))
	}
	for i, getter := range callers {
		for _, get := range rule.NodesOf[*ast.CallExpr](getter.Site) {
			if pool, ok := poolCall(getter.Package, get.Node(), "Get"); ok && (len(getter.Calls()) == 0 || getter.Callee == "Get") {
				blame(getter.Site, get, pool, callers[i+1:], getter.Above)
			}
		}
	}
	if get, pool, ok := standsInForNew(s); ok {
		blame(s, get, pool, callers, rule.Either(rule.AllocatesDirectly, rule.Calling("runtime.newobject", "runtime.makeslice", "runtime.mallocgc")))
	}
	return matches
}

// standsInForNew finds the Get, on a pool with no New, that the line makes up for.
func standsInForNew(s rule.Site) (get inspector.Cursor, pool ast.Expr, ok bool) {
	fn, inFunction := s.Function()
	if !inFunction {
		return get, nil, false
	}
	for _, call := range source.Within[*ast.CallExpr](fn) {
		pool, gets := poolCall(s.Package, call.Node(), "Get")
		if gets && slices.ContainsFunc(rule.NodesOf[ast.Expr](s), func(c inspector.Cursor) bool {
			e := c.Node().(ast.Expr)
			return e.Pos() > call.Node().End() && s.Package.IsNew(e) && assertedIn(s.Package, fn, s.Package.Info.TypeOf(e))
		}) {
			return call, pool, true
		}
	}
	return get, nil, false
}

func assertedIn(pkg *source.Package, fn inspector.Cursor, t types.Type) bool {
	return slices.ContainsFunc(source.Within[*ast.TypeAssertExpr](fn), func(c inspector.Cursor) bool {
		asserted := c.Node().(*ast.TypeAssertExpr).Type
		return asserted != nil && types.Identical(pkg.Info.TypeOf(asserted), t)
	})
}

// taken returns the expression that has the value which the call at c yields.
func taken(c inspector.Cursor) inspector.Cursor {
	if c.ParentEdgeKind() == edge.TypeAssertExpr_X {
		return c.Parent()
	}
	return c
}

// handsOn reports whether the function returns what the call at c yields.
func handsOn(pkg *source.Package, c inspector.Cursor) bool {
	return slices.ContainsFunc(pkg.UsesOfValue(taken(c)), func(use inspector.Cursor) bool { return taken(use).ParentEdgeKind() == edge.ReturnStmt_Results })
}

func matchTaker(pkg *source.Package, call inspector.Cursor, pool ast.Expr, stored *types.Var, claims func(hotspot.Sample) bool) rule.Match {
	m := rule.Match{
		Anchor: call.Node().Pos(), At: call.Node().Pos(), Claims: claims,
		Summary: fmt.Sprintf("%s is often empty here, so the value is allocated again.", source.Brief(pool)),
		Remedy:  "Put the value back on every path. A pool is also emptied by each collection, so other garbage counts against it.",
	}
	v, held := pkg.HolderOf(taken(call))
	fn, _ := source.Function(call)
	if !held || handsOn(pkg, call) {
		return m
	}
	if putsBack(pkg, fn, stored, 2) {
		if skip, ok := returnBeforePut(pkg, call, stored); ok {
			m.EditAt, m.Remedy = skip, fmt.Sprintf("A return skips the Put: defer it, right after taking %s.", v.Name())
		}
		return m
	}
	uses := pkg.Uses(v)
	m.Summary = fmt.Sprintf("%s comes from %s and is never put back, so the pool makes a new one every time.", v.Name(), source.Brief(pool))
	m.Remedy = fmt.Sprintf("Call %s.Put(%s) after its last use, if nothing keeps a part of it.", source.Brief(pool), v.Name())
	if len(uses) > 0 {
		m.EditAt = uses[len(uses)-1].Node().Pos()
	}
	return m
}

// returnBeforePut finds a return between a Get and the next Put of its block.
func returnBeforePut(pkg *source.Package, get inspector.Cursor, pool *types.Var) (token.Pos, bool) {
	statement, _ := source.Statement(get)
	for c, ok := statement.NextSibling(); ok && !putsBack(pkg, c, pool, 2); c, ok = c.NextSibling() {
		if returns := source.Within[*ast.ReturnStmt](c); len(returns) > 0 {
			return returns[0].Node().Pos(), true
		}
	}
	return token.NoPos, false
}

// putsBack reports whether code, or a function that it calls, puts into the pool.
func putsBack(pkg *source.Package, code inspector.Cursor, pool *types.Var, depth int) bool {
	for c := range code.Preorder((*ast.CallExpr)(nil)) {
		if into, ok := poolCall(pkg, c.Node(), "Put"); ok && pkg.StoredIn(into) == pool {
			return true
		}
		if decl, ok := pkg.Declaration(c.Node().(*ast.CallExpr)); ok && depth > 0 && putsBack(pkg, decl, pool, depth-1) {
			return true
		}
	}
	return false
}

func matchBoxedPut(s rule.Site, _ inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	if _, ok := poolCall(s.Package, call, "Put"); !ok {
		return rule.Match{}, false
	}
	t := s.Package.Info.TypeOf(call.Args[0])
	return rule.Match{
		Anchor: call.Lparen, Claims: rule.Either(rule.AllocatesDirectly, rule.Calling("runtime.convT")),
		Summary: fmt.Sprintf("%s is not a pointer, so every Put allocates a copy of it.", source.Brief(call.Args[0])),
		Remedy:  fmt.Sprintf("Pool a *%s, and put back the same pointer that Get gave.", s.Package.TypeString(t)),
	}, source.Is[*types.Slice](t) || source.Is[*types.Struct](t) || source.Is[*types.Array](t) || source.IsString(t)
}
