package allocation

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// planReset makes a writer once before the loop that makes one for each iteration:
//
//	zw := gzip.NewWriter(w)  =>  zw.Reset(w)
func (p *pooling) planReset(loop inspector.Cursor) ([]rule.Fix, error) {
	pkg := p.Package
	v, held := pkg.HolderOf(p.c)
	statement := p.c.Parent()
	if !held || !source.InList(statement) || source.HasGoto(p.c) || !p.KeepsPredeclared(loop, "nil") || !p.MeansSameAt(p.call.Fun, loop.Node().Pos()) {
		return nil, errors.New("the value has no statement of its own in the loop")
	}
	if p.library == "encoding/csv" || p.mayBeBuffered() || p.kind == "Reader" && p.library != "bufio" {
		return nil, errors.New("in a loop, only a writer, or a bufio.Reader of its own, can be made beforehand")
	}
	assign := statement.Node().(*ast.AssignStmt)
	guard, err := p.deadErrorCheck(statement)
	if err != nil {
		return nil, err
	}
	if err := flow.Confined(p.File, p.c).Value(p.c); err != nil {
		return nil, err
	}
	if len(assign.Rhs) > 1 || pkg.AnyUse(v, func(use inspector.Cursor) bool {
		return !source.SameFunction(use, p.c) || mayLinger(pkg, use, source.LoopsAround(p.c)[0])
	}) {
		return nil, fmt.Errorf("%s may be used after its iteration", v.Name())
	}
	return rule.OneFix(fmt.Sprintf("make one %s.%s, and reset it on each iteration", path.Base(p.library), p.kind), func(r *refactor.Rewrite) {
		name := r.Name(p.c, v, v.Name(), path.Base(p.library)+p.kind)
		for _, use := range pkg.Uses(v) {
			r.Replace(use.Node(), name)
		}
		made := p.Between(p.call.Pos(), p.call.Args[0].Pos()) + "nil" + p.Between(p.call.Args[0].End(), p.call.End())
		declaration := name + " := " + made
		if len(assign.Lhs) > 1 {
			declaration = name + ", _ := " + made + " // the level is valid"
		}
		r.InsertBefore(source.WithLabel(loop).Node(), declaration)
		r.Replace(assign, name+".Reset("+p.Source(p.call.Args[0])+")")
		if guard != nil {
			r.Delete(guard)
		}
	}), nil
}

// deadErrorCheck makes sure that the constructor cannot fail, and returns the statement that tests its error, if any.
func (p *pooling) deadErrorCheck(statement inspector.Cursor) (ast.Node, error) {
	pkg, assign := p.Package, statement.Node().(*ast.AssignStmt)
	if err := p.checkSetting(); err != nil {
		return nil, err
	}
	if len(assign.Lhs) == 1 {
		return nil, nil
	}
	if !p.hasValidLevel() {
		return nil, errors.New("the level is not valid")
	} else if source.IsBlank(assign.Lhs[1]) {
		return nil, nil
	}
	if next, ok := statement.NextSibling(); ok {
		guard, isIf := next.Node().(*ast.IfStmt)
		failure := pkg.Var(assign.Lhs[1])
		if isIf && guard.Init == nil && guard.Else == nil && pkg.ComparesWithNil(guard.Cond, failure, token.NEQ) && failure.Pos() == assign.Lhs[1].Pos() &&
			!pkg.HoldsLastUse(next, failure) && !pkg.AnyUse(failure, func(use inspector.Cursor) bool { return !next.Contains(use) }) {
			return guard, nil
		}
	}
	return nil, errors.New("the constructor's error variable has other uses")
}

// mayLinger reports whether a use may leave a way to the value that outlasts the iteration, such as a deferred call or an encoder around it.
func mayLinger(pkg *source.Package, use, loop inspector.Cursor) bool {
	call := use.Parent()
	if use.ParentEdgeKind() == edge.SelectorExpr_X {
		if call = call.Parent(); source.MethodCalled(use) == "" {
			return pkg.Addressed(use.Parent())
		}
	} else if use.ParentEdgeKind() != edge.CallExpr_Args {
		return true
	}
	if source.IsPostponed(call) {
		return true
	}
	results := []types.Type{pkg.Info.TypeOf(call.Node().(ast.Expr))}
	if tuple, ok := results[0].(*types.Tuple); ok {
		results = nil
		for result := range tuple.Variables() {
			results = append(results, result.Type())
		}
	}
	if !slices.ContainsFunc(results, func(t types.Type) bool { return source.HoldsReferences(t) && !source.IsErrorType(t) }) {
		return false
	}
	return slices.ContainsFunc(pkg.UsesOfValue(call), func(next inspector.Cursor) bool {
		return !loop.Contains(next) || !source.SameFunction(next, use) || next.ParentEdgeKind() != edge.SelectorExpr_X || mayLinger(pkg, next, loop)
	})
}
