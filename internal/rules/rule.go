// Package rules names the cause of a hot line and, where the code shows that
// it is safe, rewrites it. A rule runs nothing.
package rules

import (
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/hotspot"
	"github.com/hotline/hotline/internal/source"
)

// A Rule recognises one cause.
type Rule struct {
	Cause   string
	Title   string // one line
	Why     string // what it is, and why it costs
	Before  string // an example
	After   string
	Traps   []string // how the mend goes wrong
	Rewrite string   // what "hotline fix" does about it; empty if nothing
	// EdgeCases are inputs on which a careless mend of this cause goes wrong.
	EdgeCases []string

	match func(site) []match
}

// All returns the rules. Where two could claim a cost, the earlier has it.
func All() []*Rule {
	return []*Rule{rebuiltPerCall, fmtOverhead, concatInLoop, sliceGrowth, mapGrowth, hotLine}
}

// Lookup returns the rule for a cause, or nil.
func Lookup(cause string) *Rule {
	if i := slices.IndexFunc(All(), func(r *Rule) bool { return r.Cause == cause }); i >= 0 {
		return All()[i]
	}
	return nil
}

// EdgeCases returns those of all rules.
func EdgeCases() []string {
	var cases []string
	for _, rule := range All() {
		cases = append(cases, rule.EdgeCases...)
	}
	return cases
}

// A site is a line that has a cost, with its syntax.
type site struct {
	*source.File
	spot *hotspot.Spot
	// nodes stand on the line or span it, innermost first. A call's cost may
	// be charged to the line of any of its arguments.
	nodes []inspector.Cursor
}

func newSite(file *source.File, spot *hotspot.Spot) site {
	s := site{File: file, spot: spot, nodes: file.OnLine(spot.Line)}
	for i, c := range slices.Backward(s.nodes) {
		if lit, ok := c.Node().(*ast.FuncLit); ok && file.Line(lit.Pos()) < spot.Line && spot.Line < file.Line(lit.End()) {
			s.nodes = s.nodes[i:] // what surrounds a closure does not run with it
			break
		}
	}
	slices.Reverse(s.nodes)
	return s
}

// nodesOf returns the site's nodes of one type.
func nodesOf[N ast.Node](s site) []inspector.Cursor {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(c inspector.Cursor) bool {
		_, ok := c.Node().(N)
		return !ok
	})
}

// A match is a rule's account of some of a line's cost.
type match struct {
	// anchor joins matches on several lines into one finding.
	anchor token.Pos
	claims func(hotspot.Sample) bool

	summary, remedy string
	editAt          token.Pos // if that is another place

	// plan is called only for a hot finding. It returns the rewrites to try,
	// best first, or why there is none. It is nil if the cause has none at all.
	plan func() ([]fix, error)
}

// A fix is one way to rewrite a match.
type fix struct {
	description string
	write       func(*source.Rewrite)
}

// allocatesDirectly reports whether a sample is of objects that the line's own
// code allocated, rather than a function that it calls.
func allocatesDirectly(s hotspot.Sample) bool {
	return s.ObjectSize > 0 && (len(s.Callees) == 0 || s.Callees.Enters("runtime.", "internal/runtime/"))
}

// calling claims the cost beneath the functions with the given prefixes.
func calling(prefixes ...string) func(hotspot.Sample) bool {
	return func(s hotspot.Sample) bool { return s.Callees.Enters(prefixes...) }
}
