package concurrency

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

var LockContention = &rule.Rule{
	Cause: "lock-contention",
	Title: "Goroutines queue for a lock",
	Why: "While one goroutine holds a mutex, the others spin and then sleep. The cost shows where they " +
		"wait, but its cause is what runs between Lock and Unlock.",
	Before: "s.mu.Lock()\ns.hits++\ns.mu.Unlock()",
	After:  "s.hits.Add(1) // hits is an atomic.Int64",
	Traps: []string{
		"The section checks the counter and then adds to it: two atomic steps are not one.",
		"The lock also guards something else, or the counter is used without it.",
	},
	Rewrite: "Replaces a mutex that guards nothing but one integer, in sections of a single step each, by an atomic (Go 1.19).",
	Signs:   locking,
	Match:   matchLock,
}

var locking = []string{"sync.(*Mutex).", "sync.(*RWMutex)."}

// A section is the statements between a Lock and its Unlock.
type section struct {
	lock, unlock inspector.Cursor // statements; unlock is not valid if it was not found in the same block
	mutex        ast.Expr
	body         []inspector.Cursor
}

// lockingCall returns the mutex and the method of "mu.Lock()" or "defer mu.Unlock()".
func lockingCall(pkg *source.Package, stmt ast.Node) (mutex ast.Expr, method string) {
	var call *ast.CallExpr
	switch n := stmt.(type) {
	case *ast.ExprStmt:
		call, _ = n.X.(*ast.CallExpr)
	case *ast.DeferStmt:
		call = n.Call
	}
	if call == nil || !pkg.Calls(call, "(*sync.Mutex).", "(*sync.RWMutex).") || pkg.ReceiverOf(call) == nil {
		return nil, ""
	}
	return pkg.ReceiverOf(call), source.CalledName(call)
}

func sectionFrom(pkg *source.Package, lock inspector.Cursor) (section, bool) {
	mutex, method := lockingCall(pkg, lock.Node())
	if _, deferred := lock.Node().(*ast.DeferStmt); deferred || method != "Lock" && method != "RLock" || !source.InList(lock) {
		return section{}, false
	}
	s := section{lock: lock, mutex: mutex}
	for c, ok := lock.NextSibling(); ok; c, ok = c.NextSibling() {
		other, release := lockingCall(pkg, c.Node())
		if !strings.HasSuffix(release, "Unlock") || types.ExprString(other) != types.ExprString(mutex) {
			s.body = append(s.body, c)
			continue
		}
		s.unlock = c
		if _, deferred := c.Node().(*ast.DeferStmt); !deferred {
			break
		}
	}
	return s, true
}

func contended(sample hotspot.Sample) bool {
	return sample.Callees.Enters(locking...) && (sample.Share.Wait+sample.Share.Goroutines > 0 || slices.ContainsFunc(sample.Callees, func(f hotspot.Frame) bool {
		return strings.HasSuffix(f.Function, "lockSlow") || strings.Contains(f.Function, "Semacquire")
	}))
}

// matchLock finds the section that the line starts or ends. A deferred Unlock
// shows wherever the function returns.
func matchLock(s rule.Site) []rule.Match {
	fn, ok := s.Function()
	if !ok || len(s.Spot.Samples) > 0 && !s.Shows(contended) {
		return nil
	}
	var found section
	for _, c := range source.Within[*ast.ExprStmt](fn) {
		if next, ok := sectionFrom(s.Package, c); ok && s.Line(c.Node().Pos()) <= s.Spot.Line {
			found = next
		}
	}
	if found.mutex == nil {
		return nil
	}
	m := rule.Match{
		Anchor: found.lock.Node().Pos(), At: found.lock.Node().Pos(), Claims: rule.Calling(locking...),
		Plan: func() ([]rule.Fix, error) { return planAtomic(s.File, found) },
	}
	m.Summary, m.Remedy = found.describe(s.File)
	if _, declined := m.Plan(); declined == nil {
		m.Remedy = "It guards only a counter: make that an atomic, and drop the lock."
	}
	return []rule.Match{m}
}

func (s section) describe(file *source.File) (summary, remedy string) {
	const mostCalls = 3
	pkg := file.Package
	summary = fmt.Sprintf("Goroutines queue for %s.", source.Brief(s.mutex))
	if len(s.body) == 0 {
		return summary, "Do less while the lock is held, or split it so that goroutines do not meet."
	}
	var calls, maps []string
	for _, statement := range s.body {
		for _, c := range source.Within[*ast.CallExpr](statement) {
			call := c.Node().(*ast.CallExpr)
			if name := source.Brief(call.Fun); pkg.IsFunctionCall(call) && !strings.HasSuffix(name, "nlock") && !slices.Contains(calls, name) && c.ParentEdgeKind() != edge.GoStmt_Call {
				calls = append(calls, name)
			}
		}
		for _, c := range source.Within[*ast.IndexExpr](statement) {
			if index := c.Node().(*ast.IndexExpr); source.Is[*types.Map](pkg.Info.TypeOf(index.X)) {
				maps = append(maps, source.Brief(index.X))
			}
		}
	}
	first, last := file.Line(s.body[0].Node().Pos()), file.Line(s.body[len(s.body)-1].Node().End())
	if first == last {
		summary += fmt.Sprint(" It is held over line ", first)
	} else {
		summary += fmt.Sprintf(" It is held over lines %d to %d", first, last)
	}
	_, method := lockingCall(pkg, s.lock.Node())
	switch {
	case len(calls) > 0:
		calls = calls[:min(len(calls), mostCalls)]
		return summary + ", for the calls of " + rule.List(calls) + ".", fmt.Sprintf("Call %s before the Lock or after the Unlock, where it does not need the lock.", rule.List(calls))
	case slices.ContainsFunc(s.body, func(c inspector.Cursor) bool {
		return len(source.Within[*ast.ForStmt](c))+len(source.Within[*ast.RangeStmt](c)) > 0
	}):
		return summary + ", for a loop.", "Run the loop outside the lock, on a copy or into a local result, and hold the lock only to take or store that."
	case len(maps) > 0 && method == "Lock" && len(effects.Of(pkg, s.body...).Writes) == 0:
		return summary + ", only to read " + maps[0] + ".", "Use a sync.RWMutex or, if writes are rare, swap whole maps in an atomic.Value."
	case len(maps) > 0:
		return summary + ", to use " + maps[0] + ".", fmt.Sprintf("Split %s into shards with a lock each, or gather changes in each goroutine and merge them.", maps[0])
	}
	return summary + ".", "The section is short, so take the lock less often: gather changes in each goroutine and apply them at once."
}
