package rules

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/source"
)

var poolMisuse = &Rule{
	Cause: "pool-misuse",
	Title: "A sync.Pool allocates as if it were not there",
	Why: "What is taken and never put back must be made anew by the pool's New. And a value that is " +
		"not a pointer is copied to the heap by every Put.",
	Before: "e := eventPool.Get().(*Event)\nreturn e.render()",
	After:  "e := eventPool.Get().(*Event)\ndefer eventPool.Put(e)\nreturn e.render()",
	Traps:  []string{"After the Put, nothing may use the value or any part of it, such as its bytes."},
	match:  inOrder(matchEmptyPool, eachNode(matchBoxedPut)),
}

// poolCall returns the pool that n calls a method on.
func poolCall(pkg *source.Package, n ast.Node, method string) (ast.Expr, bool) {
	if pkg.Callee(n) != "(*sync.Pool)."+method {
		return nil, false
	}
	pool := receiverOf(pkg, n.(*ast.CallExpr))
	return pool, pool != nil
}

// matchEmptyPool is for the cost of a pool's New. It blames the nearest line
// above the Get that does not hand the value on.
func matchEmptyPool(s site) []match {
	callers := s.callers()
	var matches []match
	for i, getter := range callers {
		for _, get := range nodesOf[*ast.CallExpr](getter.site) {
			pool, ok := poolCall(getter.Package, get.Node(), "Get")
			if !ok || len(getter.calls()) > 0 && getter.callee != "Get" {
				continue
			}
			for _, taker := range callers[i+1:] {
				for _, call := range taker.calls() {
					if handsOn(getter.Package, get) && !handsOn(taker.Package, call) {
						matches = append(matches, matchTaker(taker, call, pool, storedIn(getter.Package, pool)))
					}
				}
			}
			matches = append(matches, matchTaker(getter, get, pool, storedIn(getter.Package, pool)))
		}
	}
	return matches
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
	uses := []inspector.Cursor{taken(c)}
	if v, held := holderOf(pkg, taken(c)); held {
		uses = pkg.Uses(v)
	}
	return slices.ContainsFunc(uses, func(use inspector.Cursor) bool { return use.ParentEdgeKind() == edge.ReturnStmt_Results })
}

func matchTaker(taker caller, call inspector.Cursor, pool ast.Expr, stored *types.Var) match {
	pkg := taker.Package
	m := match{
		anchor: call.Node().Pos(), at: call.Node().Pos(), claims: taker.above,
		summary: fmt.Sprintf("%s is often empty here, so its New makes what the pool was to save.", brief(pool)),
		remedy:  "Put the value back on every path. A pool is also emptied by each collection, so other garbage counts against it.",
	}
	v, held := holderOf(pkg, taken(call))
	fn, _ := source.Function(call)
	if !held || handsOn(pkg, call) || putsBack(pkg, fn, stored, 2) {
		return m
	}
	uses := pkg.Uses(v)
	m.summary = fmt.Sprintf("%s comes from %s and is never put back, so the pool makes a new one every time.", v.Name(), brief(pool))
	m.remedy = fmt.Sprintf("Call %s.Put(%s) after its last use, if nothing keeps a part of it.", brief(pool), v.Name())
	if len(uses) > 0 {
		m.editAt = uses[len(uses)-1].Node().Pos()
	}
	return m
}

// putsBack reports whether code, or a function that it calls, puts into the pool.
func putsBack(pkg *source.Package, code inspector.Cursor, pool *types.Var, depth int) bool {
	for c := range code.Preorder((*ast.CallExpr)(nil)) {
		if into, ok := poolCall(pkg, c.Node(), "Put"); ok && storedIn(pkg, into) == pool {
			return true
		}
		if decl, ok := pkg.Declaration(c.Node().(*ast.CallExpr)); ok && depth > 0 && putsBack(pkg, decl, pool, depth-1) {
			return true
		}
	}
	return false
}

func matchBoxedPut(s site, _ inspector.Cursor, call *ast.CallExpr) (match, bool) {
	if _, ok := poolCall(s.Package, call, "Put"); !ok {
		return match{}, false
	}
	t := s.Package.Info.TypeOf(call.Args[0])
	return match{
		anchor: call.Lparen, claims: either(allocatesDirectly, calling("runtime.convT")),
		summary: fmt.Sprintf("%s is not a pointer, so every Put allocates a copy of it.", brief(call.Args[0])),
		remedy:  fmt.Sprintf("Pool a *%s, and put back the same pointer that Get gave.", typeName(s.Package, t)),
	}, source.Is[*types.Slice](t) || source.Is[*types.Struct](t) || source.Is[*types.Array](t) || isString(t)
}
