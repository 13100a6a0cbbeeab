// Package rule holds what a rule is written with.
//
// A [Rule] looks at a [Site], which is a hot line with its syntax and its samples. For each pattern
// that it sees there, it returns a [Match], which claims some of the samples and may plan a [Fix].
package rule

import (
	"errors"
	"go/token"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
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
	Traps   []string // how the fix goes wrong
	Rewrite string   // what "hotline fix" does about it; empty if nothing
	// EdgeCases are inputs on which a careless fix of this cause goes wrong.
	EdgeCases []string
	// OnlyAllocation means that a rewrite which saves no allocation saves nothing.
	OnlyAllocation bool

	Match func(Site) []Match
	// Signs are functions beneath a line that show the cause even without its source.
	Signs []string
}

// A Match is a rule's account of some of a line's cost.
type Match struct {
	// Anchor joins matches on several lines into one finding.
	Anchor token.Pos
	Claims func(hotspot.Sample) bool

	Summary, Remedy string
	// At is where to report the finding, if its cost shows on other lines.
	At     token.Pos
	EditAt token.Pos // if that is another place

	// Retell gives a better summary and remedy, once it is known how often
	// each of Counted runs in an operation.
	Counted []inspector.Cursor
	Retell  func(perOp []float64) (summary, remedy string)

	// Kind, if set, makes a rewrite take in the other matches of that kind in its function, however cold.
	// With AllOrNone, there is no rewrite unless all of those in its block have one.
	Kind      string
	AllOrNone bool

	// Plan is called only for a hot finding. It returns the rewrites to try,
	// best first, or why there is none. It is nil if the cause has none at all.
	Plan func() ([]Fix, error)
}

// Counting returns m with another summary for when c is known to run several
// times an operation. That gets a phrase such as "1,200 times an operation".
func (m Match) Counting(c inspector.Cursor, summary func(often string) string) Match {
	statement, ok := Countable(c)
	if !ok {
		return m
	}
	m.Counted = []inspector.Cursor{statement}
	m.Retell = func(perOp []float64) (string, string) {
		if perOp[0] < 1.5 {
			return m.Summary, m.Remedy
		}
		return summary(result.Times(perOp[0]) + " an operation"), m.Remedy
	}
	return m
}

// Countable returns the statement that runs as often as c does. A loop's condition has none.
func Countable(c inspector.Cursor) (inspector.Cursor, bool) {
	statement, ok := source.Statement(c)
	return statement, ok && len(source.LoopsAround(c)) == len(source.LoopsAround(statement))
}

// WithCount returns m with a sentence on how often c runs.
func (m Match) WithCount(c inspector.Cursor) Match {
	return m.Counting(c, func(often string) string { return m.Summary + " It runs " + often + "." })
}

// A Fix is one way to rewrite a match.
type Fix struct {
	Description string
	Write       func(*refactor.Rewrite)
}

// OneFix returns the plan of a match that has a single rewrite.
func OneFix(description string, write func(*refactor.Rewrite)) []Fix {
	return []Fix{{description, write}}
}

// Declines is the plan of a match that has no safe rewrite.
func Declines(why string) func() ([]Fix, error) {
	return func() ([]Fix, error) { return nil, errors.New(why) }
}

// List joins names as a sentence does.
func List(names []string) string {
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
