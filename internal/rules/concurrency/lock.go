package concurrency

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// LockContention finds a mutex that goroutines wait for:
//
//	mu.Lock(); hits++; mu.Unlock()  =>  hits.Add(1)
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

// A loneCounter is an integer whose mutex guards nothing else.
type loneCounter struct {
	pkg            *source.Package
	mutex, counter *types.Var
	steps          []atomicStep
}

// An atomicStep is a section as a single atomic operation.
type atomicStep struct {
	section
	method string // of the atomic type
	// update is the statement that changes the counter, and read the use that takes the result.
	update, read inspector.Cursor
	readsOld     bool // the read comes before an increment
}

var atomicTypes = map[types.BasicKind]types.BasicKind{
	types.Int: types.Int64, types.Int32: types.Int32, types.Int64: types.Int64, types.Uint: types.Uint64, types.Uint32: types.Uint32, types.Uint64: types.Uint64,
}

func planAtomic(file *source.File, hot section) ([]rule.Fix, error) {
	pkg := file.Package
	lc := &loneCounter{pkg: pkg, mutex: pkg.StoredIn(hot.mutex)}
	if lc.mutex == nil || lc.mutex.Embedded() || !pkg.UsedOnlyHere(lc.mutex) || !strings.HasPrefix(lc.mutex.Type().String(), "sync.") {
		return nil, fmt.Errorf("other code, or a test, can use %s", source.Brief(hot.mutex))
	}
	if err := lc.collect(); err != nil {
		return nil, err
	}
	if !file.Allows("go1.19") {
		return nil, errors.New("the atomic types need Go 1.19, and go.mod names an older version")
	}
	return rule.OneFix(fmt.Sprintf("make %s atomic, and drop %s", lc.counter.Name(), lc.mutex.Name()), lc.write), nil
}

func (lc *loneCounter) collect() error {
	pkg, covered := lc.pkg, 0
	for _, use := range pkg.Uses(lc.mutex) {
		call, _ := source.CallOn(use)
		if !call.Valid() {
			break
		}
		s, starts := sectionFrom(pkg, call.Parent())
		if !starts {
			continue
		}
		step, ok := lc.stepOf(s)
		if !ok {
			return fmt.Errorf("the section on line %d is more than one step on one counter", pkg.FileAt(use.Node().Pos()).Line(use.Node().Pos()))
		}
		lc.steps, covered = append(lc.steps, step), covered+2
	}
	unguarded := func(use inspector.Cursor) bool {
		return !slices.ContainsFunc(lc.steps, func(s atomicStep) bool {
			return source.WithSelector(use) == s.read || s.update.Valid() && s.update.Contains(use)
		})
	}
	if covered != len(pkg.Uses(lc.mutex)) || !pkg.UsedOnlyHere(lc.counter) || pkg.AnyUse(lc.counter, unguarded) {
		return errors.New("the lock or the counter is also used in other ways")
	}
	if !declaredAlone(pkg, lc.mutex) || !declaredAlone(pkg, lc.counter) {
		return errors.New("the lock or the counter shares its declaration, or has a first value")
	}
	return nil
}

// stepOf reads a section of an update, a read, or both.
func (lc *loneCounter) stepOf(s section) (atomicStep, bool) {
	step := atomicStep{section: s, method: "Load"}
	if !s.unlock.Valid() || len(s.body) == 0 || len(s.body) > 2 || !effects.IsSimple(lc.pkg, s.mutex) {
		return step, false
	}
	_, deferred := s.unlock.Node().(*ast.DeferStmt)
	if fn, _ := source.Function(s.lock); deferred && s.lock.Parent().Parent() != fn {
		return step, false
	}
	for i, statement := range s.body {
		method, isUpdate := lc.updateOf(statement, s)
		read, isRead := lc.readOf(statement, s, deferred)
		switch {
		case isUpdate && !step.update.Valid() && (i == 0 || method == "Store" && lc.isConstantStore(statement)):
			if step.update, step.method = statement, method; i > 0 {
				step.method = "Swap"
			}
		case isUpdate && step.read.Valid() && !step.update.Valid() && isIncrement(statement.Node()):
			step.update, step.method, step.readsOld = statement, method, true
		case isRead && !step.read.Valid() && step.method != "Store":
			step.read = read
		default:
			return step, false
		}
	}
	return step, true
}

func isIncrement(n ast.Node) bool {
	step, ok := n.(*ast.IncDecStmt)
	return ok && step.Tok == token.INC
}

func (lc *loneCounter) isConstantStore(statement inspector.Cursor) bool {
	return lc.pkg.Info.Types[statement.Node().(*ast.AssignStmt).Rhs[0]].Value != nil
}

// isCounter reports whether e is the counter that goes with the section's mutex.
// The first that it meets becomes the counter.
func (lc *loneCounter) isCounter(e ast.Expr, s section) bool {
	owner := func(e ast.Expr) string {
		if field, ok := e.(*ast.SelectorExpr); ok {
			return types.ExprString(field.X)
		}
		return ""
	}
	v := lc.pkg.StoredIn(e)
	if v == nil || atomicTypes[source.BasicKind(v.Type())] == types.Invalid || !types.Identical(v.Type(), v.Type().Underlying()) || owner(e) != owner(s.mutex) {
		return false
	}
	if lc.counter == nil {
		lc.counter = v
	}
	return v == lc.counter
}

// isOwnValue reports whether e is made of constants and the function's private variables.
func (lc *loneCounter) isOwnValue(c inspector.Cursor) bool {
	f := effects.Of(lc.pkg, c)
	return effects.IsSimple(lc.pkg, c.Node()) && !effects.May(lc.pkg, effects.Panic, c.Node()) && !slices.ContainsFunc(f.Reads, func(l effects.Location) bool { return !l.Sealed })
}

func (lc *loneCounter) updateOf(statement inspector.Cursor, s section) (method string, ok bool) {
	switch n := statement.Node().(type) {
	case *ast.IncDecStmt:
		return "Add", lc.isCounter(n.X, s)
	case *ast.AssignStmt:
		method = map[token.Token]string{token.ADD_ASSIGN: "Add", token.SUB_ASSIGN: "Add", token.ASSIGN: "Store"}[n.Tok]
		return method, method != "" && len(n.Lhs) == 1 && lc.isCounter(n.Lhs[0], s) && lc.isOwnValue(statement.Child(n.Rhs[0]))
	}
	return "", false
}

// readOf recognises "n := counter" and, under a deferred Unlock, "return counter".
func (lc *loneCounter) readOf(statement inspector.Cursor, s section, deferred bool) (inspector.Cursor, bool) {
	switch n := statement.Node().(type) {
	case *ast.ReturnStmt:
		if deferred && len(n.Results) == 1 && lc.isCounter(n.Results[0], s) {
			return statement.Child(n.Results[0]), true
		}
	case *ast.AssignStmt:
		if v := lc.pkg.Var(n.Lhs[0]); len(n.Lhs) == 1 && v != nil && lc.pkg.IsPrivate(v) && lc.isCounter(n.Rhs[0], s) {
			return statement.Child(n.Rhs[0]), true
		}
	}
	return inspector.Cursor{}, false
}

// declaredAlone reports whether v's declaration can be edited by itself. A literal
// without keys would name it by its place.
func declaredAlone(pkg *source.Package, v *types.Var) bool {
	def, _ := pkg.Def(v)
	if spec, ok := def.Parent().Node().(*ast.ValueSpec); ok {
		return len(spec.Names) == 1 && len(spec.Values) == 0
	}
	for c := range pkg.Root.Preorder((*ast.CompositeLit)(nil)) {
		literal := c.Node().(*ast.CompositeLit)
		if fields, ok := pkg.Info.TypeOf(literal).Underlying().(*types.Struct); ok && len(literal.Elts) > 0 && slices.Contains(slices.Collect(fields.Fields()), v) {
			if _, keyed := literal.Elts[0].(*ast.KeyValueExpr); !keyed {
				return false
			}
		}
	}
	return len(def.Parent().Node().(*ast.Field).Names) == 1
}

func (lc *loneCounter) write(r *refactor.Rewrite) {
	kind := atomicTypes[source.BasicKind(lc.counter.Type())]
	r.DeleteDeclaration(lc.mutex)
	counter, _ := lc.pkg.Def(lc.counter)
	declared, _ := counter.NextSibling()
	home := r.At(lc.counter.Pos())
	home.Replace(declared.Node(), home.Qualify(lc.counter.Pos(), "sync/atomic", refactor.UpperFirst(types.Typ[kind].Name())))
	for _, step := range lc.steps {
		lc.writeStep(r.At(step.lock.Node().Pos()), step, kind)
	}
}

func (lc *loneCounter) writeStep(r *refactor.Rewrite, step atomicStep, kind types.BasicKind) {
	r.Remove(step.lock)
	r.Remove(step.unlock)
	var target ast.Node
	amount := ""
	if !step.update.Valid() {
		target = step.read.Node()
	} else if n, ok := step.update.Node().(*ast.IncDecStmt); ok {
		if target, amount = n.X, "1"; n.Tok == token.DEC {
			amount = negated("1", kind, true)
		}
	} else {
		n := step.update.Node().(*ast.AssignStmt)
		_, literal := n.Rhs[0].(*ast.BasicLit)
		if target, amount = n.Lhs[0], r.Source(n.Rhs[0]); !literal && source.BasicKind(lc.counter.Type()) != kind {
			amount = refactor.Convert(amount, lc.counter.Type(), kind)
		} else if n.Tok == token.SUB_ASSIGN {
			amount = r.Operand(n.Rhs[0])
		}
		if n.Tok == token.SUB_ASSIGN {
			amount = negated(amount, kind, lc.pkg.Info.Types[n.Rhs[0]].Value != nil)
		}
	}
	call := fmt.Sprintf("%s.%s(%s)", r.Source(target), step.method, amount)
	if !step.read.Valid() {
		r.Replace(step.update.Node(), call)
		return
	}
	if step.readsOld {
		call += " - 1"
	}
	r.Replace(step.read.Node(), refactor.Convert(call, types.Typ[kind], source.BasicKind(lc.counter.Type())))
	if step.update.Valid() {
		r.Remove(step.update)
	}
}

// negated returns what to add in order to subtract amount. An unsigned constant has no negative.
func negated(amount string, kind types.BasicKind, constant bool) string {
	if constant && types.Typ[kind].Info()&types.IsUnsigned != 0 {
		return fmt.Sprintf("^%s(%s - 1)", types.Typ[kind].Name(), amount)
	}
	return "-" + amount
}
