package allocation

import (
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// DeferInLoop finds a defer in a loop:
//
//	for { defer f.Close() }  =>  for { scanFile(name) }
var DeferInLoop = &rule.Rule{
	Cause: "defer-in-loop",
	Title: "A loop piles up deferred calls",
	Why: "A single defer costs next to nothing. In a loop, each allocates a record that stays until the " +
		"function returns, and keeps what it was to release for as long.",
	Before: "for _, name := range names {\n\tf := open(name)\n\tdefer f.Close()\n\tscan(f)\n}",
	After:  "for _, name := range names {\n\tscanFile(name) // opens, defers Close, and scans\n}",
	Traps: []string{
		"The calls ran last to first, when the function returned; now each runs at the end of its iteration.",
		"A plain call does not run if the iteration panics.",
	},
	Match: matchDeferInLoop,
}

// matchDeferInLoop also looks at the lines where the function returns, which run the calls.
func matchDeferInLoop(s rule.Site) []rule.Match {
	var matches []rule.Match
	for _, c := range deferringAround(s) {
		statement := c.Node().(*ast.DeferStmt)
		if len(source.LoopsAround(c)) == 0 {
			continue
		}
		claims := rule.Calling("runtime.deferreturn", "runtime.(*_panic).", "runtime.popDefer")
		if s.Lines(statement).Contains(s.Spot.Line) {
			claims = rule.Either(rule.AllocatesDirectly, rule.Calling("runtime.defer", "runtime.newobject", "runtime.mallocgc"))
		}
		matches = append(matches, rule.Match{
			Anchor: statement.Pos(), At: statement.Pos(), Claims: claims,
			Summary: fmt.Sprintf("Each iteration of the loop allocates a record for %s, which runs only when the function returns.", source.Brief(statement.Call)),
			Remedy:  "Move the body of the loop into a function of its own, where the defer is free.",
		}.WithCount(c))
	}
	return matches
}

// deferringAround returns the defer statements of the functions that the line is in or holds.
func deferringAround(s rule.Site) []inspector.Cursor {
	var statements []inspector.Cursor
	for _, fn := range slices.Concat(rule.NodesOf[*ast.FuncLit](s), rule.NodesOf[*ast.FuncDecl](s)) {
		statements = append(statements, source.Within[*ast.DeferStmt](fn)...)
	}
	return statements
}
