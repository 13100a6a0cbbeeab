package repeated

import (
	"fmt"
	"go/ast"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// DiscardedWork finds arguments that are built for a disabled log call:
//
//	log.Debug(dump(x))  =>  if debugging { log.Debug(dump(x)) }
var DiscardedWork = &rule.Rule{
	Cause:  "discarded-work",
	Title:  "Arguments are built for a log call that is switched off",
	Why:    "Go evaluates and boxes the arguments of a call before the logger can look at its level.",
	Before: `logger.Debug("state", "dump", dump(state))`,
	After:  "if logger.Enabled(ctx, slog.LevelDebug) {\n\tlogger.Debug(\"state\", \"dump\", dump(state))\n}",
	Traps:  []string{"An argument has a side effect, which then happens only when logging is on."},
	Match:  matchDiscardedWork,
}

var logMethod = regexp.MustCompile(`^(?i:(log)?(debug|trace|verbose|info)(f|ln|w|context|log|logf)?|v?logf?|dprintf)$`)

// matchDiscardedWork looks at the line itself, and at those above a function
// that makes an argument.
func matchDiscardedWork(s rule.Site) []rule.Match {
	var matches []rule.Match
	for _, c := range rule.NodesOf[*ast.CallExpr](s) {
		if log, ok := silentLogFedBy(s, c); ok {
			name := source.CalledName(log.Node().(*ast.CallExpr))
			claims := rule.Beneath(s.Package, c.Node())
			if log == c {
				claims = func(sample hotspot.Sample) bool {
					return len(sample.Callees) == 0 || source.LastName(sample.Callees[0].Function) != name
				}
			}
			matches = append(matches, discardedMatch(s, log, claims))
		}
	}
	for _, above := range s.Callers() {
		for _, c := range above.Calls() {
			if log, ok := silentLogFedBy(above.Site, c); ok && log != c {
				matches = append(matches, discardedMatch(above.Site, log, above.Above))
			}
		}
	}
	return matches
}

// silentLogFedBy returns the log call that c is or only serves, if that writes nothing.
func silentLogFedBy(s rule.Site, c inspector.Cursor) (inspector.Cursor, bool) {
	if v, held := s.Package.HolderOf(c); held && len(s.Package.Uses(v)) == 1 {
		c = s.Package.Uses(v)[0]
	}
	for ; c.Valid(); c = c.Parent() {
		if _, isExpression := c.Node().(ast.Expr); !isExpression {
			break
		}
		if call, ok := c.Node().(*ast.CallExpr); ok && c.ParentEdgeKind() == edge.ExprStmt_X && logMethod.MatchString(source.CalledName(call)) && len(call.Args) > 0 {
			return c, !writesBeneath(s, call)
		}
	}
	return c, false
}

// writesBeneath reports whether any sample shows the logger at work on a message.
func writesBeneath(s rule.Site, log *ast.CallExpr) bool {
	lines, name := s.Lines(log), source.CalledName(log)
	isLogger := func(f hotspot.Frame) bool {
		return source.LastName(rule.TypeArguments.ReplaceAllString(f.Function, "")) == name
	}
	atWork := func(frames hotspot.Stack) bool {
		return frames.Has("fmt.", "os.", "io.", "strconv.", "time.", "encoding/", "bytes.", "sync.(*Pool)", "sync.(*Mutex)", "runtime.Caller")
	}
	for _, spot := range s.Spots {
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

func discardedMatch(s rule.Site, log inspector.Cursor, claims func(hotspot.Sample) bool) rule.Match {
	call := log.Node().(*ast.CallExpr)
	m := rule.Match{
		Anchor: call.Lparen, At: call.Lparen, Claims: claims,
		Summary: fmt.Sprintf("The arguments of %s are built every time, though the profile shows it writing nothing.", source.Brief(call.Fun)),
		Remedy:  "Test the logger's level before the call, so that they are built only when it is on.",
	}
	if s.Package.Calls(call, "log/slog.", "(*log/slog.") {
		m.Remedy = "Call it only if the logger's Enabled says so, or pass a slog.LogValuer, which is asked only then."
	}
	return m.WithCount(log)
}
