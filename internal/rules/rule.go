// Package rules names the cause of a hot line and, where the code shows that
// it is safe, rewrites it. A rule runs nothing.
package rules

import (
	"errors"
	"go/token"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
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
	// OnlyAllocation means that a rewrite which saves no allocation saves nothing.
	OnlyAllocation bool

	match func(site) []match
	// signs are functions beneath a line that show the cause even without its source.
	signs []string
}

// All returns the rules. Where two could claim a cost, the earlier has it.
func All() []*Rule {
	return []*Rule{
		DataRace, tinyGoroutines, poolMisuse, discardedWork, rebuiltPerCall, caseFolding, loopInvariant, unpooledBuffer, connectionChurn,
		timerChurn, regexpMatch, repeatedParse, needlessSplit, unbufferedIO, fmtOverhead, concatInLoop, needlessConversion,
		reflection, headerSet, lockContention, deferInLoop, sliceGrowth, mapGrowth, linearSearch, heapEscape, largeCopy, GCPressure, HotLine,
	}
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

// A match is a rule's account of some of a line's cost.
type match struct {
	// anchor joins matches on several lines into one finding.
	anchor token.Pos
	claims func(hotspot.Sample) bool

	summary, remedy string
	// at is where to report the finding, if its cost shows on other lines.
	at     token.Pos
	editAt token.Pos // if that is another place

	// retell gives a better summary and remedy, once it is known how often
	// each of counted runs in an operation.
	counted []inspector.Cursor
	retell  func(perOp []float64) (summary, remedy string)

	// plan is called only for a hot finding. It returns the rewrites to try,
	// best first, or why there is none. It is nil if the cause has none at all.
	plan func() ([]fix, error)
}

// counting returns m with another summary for when c is known to run several
// times an operation. That gets a phrase such as "1,200 times an operation".
func (m match) counting(c inspector.Cursor, summary func(often string) string) match {
	statement, ok := source.Statement(c)
	// A loop's condition runs more often than the loop does.
	if !ok || len(loopsAround(c)) != len(loopsAround(statement)) {
		return m
	}
	m.counted = []inspector.Cursor{statement}
	m.retell = func(perOp []float64) (string, string) {
		if perOp[0] < 1.5 {
			return m.summary, m.remedy
		}
		return summary(result.Times(perOp[0]) + " an operation"), m.remedy
	}
	return m
}

// withCount returns m with a sentence on how often c runs.
func (m match) withCount(c inspector.Cursor) match {
	return m.counting(c, func(often string) string { return m.summary + " It runs " + often + "." })
}

// A fix is one way to rewrite a match.
type fix struct {
	description string
	write       func(*source.Rewrite)
}

// declines is the plan of a match that has no safe rewrite.
func declines(why string) func() ([]fix, error) {
	return func() ([]fix, error) { return nil, errors.New(why) }
}
