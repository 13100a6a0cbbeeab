package concurrency

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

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
			amount = refactor.Converted(amount, lc.counter.Type(), kind)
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
	r.Replace(step.read.Node(), refactor.Converted(call, types.Typ[kind], source.BasicKind(lc.counter.Type())))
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
