package rules

import (
	"fmt"
	"go/ast"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/profile/hotspot"
)

var discardedWork = &Rule{
	Cause:  "discarded-work",
	Title:  "Arguments are built for a log call that is switched off",
	Why:    "Go evaluates and boxes the arguments of a call before the logger can look at its level.",
	Before: `logger.Debug("state", "dump", dump(state))`,
	After:  "if logger.Enabled(ctx, slog.LevelDebug) {\n\tlogger.Debug(\"state\", \"dump\", dump(state))\n}",
	Traps:  []string{"An argument has a side effect, which then happens only when logging is on."},
	match:  matchDiscardedWork,
}

var logMethod = regexp.MustCompile(`^(?i:(log)?(debug|trace|verbose|info)(f|ln|w|context|log|logf)?|v?logf?|dprintf)$`)

// matchDiscardedWork looks at the line itself, and at those above a function
// that makes an argument.
func matchDiscardedWork(s site) []match {
	var matches []match
	for _, c := range nodesOf[*ast.CallExpr](s) {
		if log, ok := s.silentLogFedBy(c); ok {
			name := calledName(log.Node().(*ast.CallExpr))
			claims := beneath(s.Package, c.Node())
			if log == c {
				claims = func(sample hotspot.Sample) bool {
					return len(sample.Callees) == 0 || lastName(sample.Callees[0].Function) != name
				}
			}
			matches = append(matches, discardedMatch(s, log, claims))
		}
	}
	for _, above := range s.callers() {
		for _, c := range above.calls() {
			if log, ok := above.silentLogFedBy(c); ok && log != c {
				matches = append(matches, discardedMatch(above.site, log, above.above))
			}
		}
	}
	return matches
}

// silentLogFedBy returns the log call that c is or only serves, if that writes nothing.
func (s site) silentLogFedBy(c inspector.Cursor) (inspector.Cursor, bool) {
	if v, held := holderOf(s.Package, c); held && len(s.Package.Uses(v)) == 1 {
		c = s.Package.Uses(v)[0]
	}
	for ; c.Valid(); c = c.Parent() {
		if _, isExpression := c.Node().(ast.Expr); !isExpression {
			break
		}
		if call, ok := c.Node().(*ast.CallExpr); ok && c.ParentEdgeKind() == edge.ExprStmt_X && logMethod.MatchString(calledName(call)) && len(call.Args) > 0 {
			return c, !s.writesBeneath(call)
		}
	}
	return c, false
}

// writesBeneath reports whether any sample shows the logger at work on a message.
func (s site) writesBeneath(log *ast.CallExpr) bool {
	lines, name := s.Lines(log), calledName(log)
	isLogger := func(f hotspot.Frame) bool { return lastName(typeArguments.ReplaceAllString(f.Function, "")) == name }
	atWork := func(frames hotspot.Stack) bool {
		return frames.Has("fmt.", "os.", "io.", "strconv.", "time.", "encoding/", "bytes.", "sync.(*Pool)", "sync.(*Mutex)", "runtime.Caller")
	}
	for _, spot := range s.spots {
		for _, sample := range spot.Samples {
			if !atWork(sample.Callees) {
				continue
			}
			if spot.File == s.Path && lines.Contains(spot.Line) && isLogger(sample.Callees[0]) {
				return true
			}
			frames := slices.Insert(slices.Clone(sample.Callers), 0, hotspot.Frame{Function: spot.Function})
			if i := slices.IndexFunc(frames, func(f hotspot.Frame) bool { return f.File == s.Path && lines.Contains(f.Line) }); i > 0 && isLogger(frames[i-1]) {
				return true
			}
		}
	}
	return false
}

func discardedMatch(s site, log inspector.Cursor, claims func(hotspot.Sample) bool) match {
	call := log.Node().(*ast.CallExpr)
	m := match{
		anchor: call.Lparen, at: call.Lparen, claims: claims,
		summary: fmt.Sprintf("The arguments of %s are built every time, though the profile shows it writing nothing.", brief(call.Fun)),
		remedy:  "Test the logger's level before the call, so that they are built only when it is on.",
	}
	if hasPrefix(s.Package.Callee(call), "log/slog.", "(*log/slog.") {
		m.remedy = "Call it only if the logger's Enabled says so, or pass a slog.LogValuer, which is asked only then."
	}
	return m.withCount(log)
}
