package rules

import (
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

var deferInLoop = &Rule{
	Cause: "defer-in-loop",
	Title: "A loop piles up deferred calls",
	Why: "A single defer costs next to nothing. In a loop, each allocates a record that stays until the " +
		"function returns, and keeps what it was to release for as long.",
	Before: "for _, name := range names {\n\tf := open(name)\n\tdefer f.Close()\n\tscan(f)\n}",
	After:  "for _, name := range names {\n\tscanFile(name) // opens, defers Close, and scans\n}",
	Traps: []string{
		"The calls ran last to first, when the function returned; now each runs at the end of its turn.",
		"A plain call does not run if the turn panics.",
	},
	match: matchDeferInLoop,
}

// matchDeferInLoop also looks at the lines where the function returns, which run the calls.
func matchDeferInLoop(s site) []match {
	var matches []match
	for _, c := range deferringAround(s) {
		statement := c.Node().(*ast.DeferStmt)
		if len(loopsAround(c)) == 0 {
			continue
		}
		claims := calling("runtime.deferreturn", "runtime.(*_panic).", "runtime.popDefer")
		if s.Lines(statement).Contains(s.spot.Line) {
			claims = either(allocatesDirectly, calling("runtime.defer", "runtime.newobject", "runtime.mallocgc"))
		}
		matches = append(matches, match{
			anchor: statement.Pos(), at: statement.Pos(), claims: claims,
			summary: fmt.Sprintf("Each turn of the loop allocates a record for %s, which runs only when the function returns.", brief(statement.Call)),
			remedy:  "Move the body of the loop into a function of its own, where the defer is free.",
		}.withCount(c))
	}
	return matches
}

// deferringAround returns the defer statements of the functions that the line is in or holds.
func deferringAround(s site) []inspector.Cursor {
	var statements []inspector.Cursor
	for _, fn := range slices.Concat(nodesOf[*ast.FuncLit](s), nodesOf[*ast.FuncDecl](s)) {
		statements = append(statements, within[*ast.DeferStmt](fn)...)
	}
	return statements
}
