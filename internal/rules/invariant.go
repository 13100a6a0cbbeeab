package rules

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

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

var loopInvariant = &Rule{
	Cause:  "loop-invariant",
	Title:  "A loop makes the same call on every turn",
	Why:    "The compiler does not move calls out of loops. One whose arguments never change gives the same answer each time.",
	Before: "for _, name := range names {\n\tif strings.Contains(name, strings.ToLower(query)) {",
	After:  "lowerQuery := strings.ToLower(query)\nfor _, name := range names {\n\tif strings.Contains(name, lowerQuery) {",
	Traps: []string{
		"The loop changes what the call reads, perhaps through a pointer or in another function.",
		"The call asks the clock: a deadline that is read once never passes.",
		"A loop with no turns never made the call, which may panic.",
		"The result is changed or kept, and turns would come to share it.",
	},
	Rewrite: "Moves a call with no effects ahead of the loop or, if it may panic, makes it on the first turn that needs it. " +
		"It never moves time.Now.",
	match: inOrder(matchInvariantCallers, matchInvariantCalls, eachNode(matchClockInLoop)),
}

// An invariant is a call that gives the same answer on each turn of a loop.
type invariant struct {
	*source.File
	call inspector.Cursor
	loop inspector.Cursor // the outermost such
}

// invariantAt returns nil if the call at c is not an invariant.
func (s site) invariantAt(c inspector.Cursor) *invariant {
	found, known := s.invariants[c]
	if known {
		return found
	}
	call, pkg := c.Node().(*ast.CallExpr), s.Package
	yields := pkg.Info.Types[call].IsValue() && pkg.Info.Types[call].Value == nil && c.ParentEdgeKind() != edge.ExprStmt_X && !holdsState(pkg.Info.TypeOf(call))
	if yields && strings.Contains(pkg.Callee(call), ".") && c.ParentEdgeKind() != edge.GoStmt_Call && c.ParentEdgeKind() != edge.DeferStmt_Call {
		for _, loop := range loopsAround(c) {
			if !footprintOf(pkg, loop).keepsValue(c) || !meansSameAt(s.File, call, loop.Node().Pos()) || !goesRound(pkg, c, loop) {
				break
			}
			found = &invariant{s.File, c, loop}
		}
	}
	s.invariants[c] = found
	return found
}

// goesRound reports whether the loop can go on after c has run.
func goesRound(pkg *source.Package, c, loop inspector.Cursor) bool {
	for inner := c; inner != loop; inner = inner.Parent() {
		switch n := inner.Node().(type) {
		case *ast.ReturnStmt:
			return false
		case *ast.IfStmt:
			// Code that settles its own condition has been made lazy already.
			if holds(n.Body, c.Node().Pos()) && slices.ContainsFunc(footprintOf(pkg, inner.Child(n.Body)).writes, func(l location) bool {
				return l.v != nil && mentions(pkg, n.Cond, l.v)
			}) {
				return false
			}
		case *ast.BlockStmt:
			if leaves(pkg, n) && !slices.ContainsFunc(within[*ast.BranchStmt](inner), func(branch inspector.Cursor) bool {
				return branch.Node().(*ast.BranchStmt).Tok == token.CONTINUE
			}) {
				return false
			}
		}
	}
	return true
}

// outermostInvariant returns the largest invariant call that holds c, or nil.
func (s site) outermostInvariant(c inspector.Cursor) (found *invariant) {
	for outer := range c.Enclosing((*ast.CallExpr)(nil)) {
		if !source.SameFunction(outer, c) {
			break
		}
		if inv := s.invariantAt(outer); inv != nil {
			found = inv
		}
	}
	return found
}

func matchInvariantCalls(s site) []match {
	var matches []match
	for _, c := range nodesOf[*ast.CallExpr](s) {
		if inv := s.invariantAt(c); inv != nil && s.outermostInvariant(c) == inv {
			matches = append(matches, inv.match(beneath(s.Package, c.Node())))
		}
	}
	return matches
}

// matchInvariantCallers is for the lines of a function that is itself the invariant.
func matchInvariantCallers(s site) []match {
	var matches []match
	for _, above := range slices.Backward(s.callers()) {
		if calls := above.calls(); len(calls) == 1 {
			if inv := above.outermostInvariant(calls[0]); inv != nil {
				matches = append(matches, inv.match(above.above))
			}
		}
	}
	return matches
}

func (inv *invariant) match(claims func(hotspot.Sample) bool) match {
	call := inv.call.Node().(*ast.CallExpr)
	return match{
		anchor: call.Lparen, at: call.Lparen, claims: claims,
		summary: fmt.Sprintf("%s gives the same answer on every turn of the loop on line %d.", brief(call), inv.Line(inv.loop.Node().Pos())),
		remedy:  "Call it once, before the loop.",
		plan:    inv.plan,
	}.withCount(inv.call)
}

func (inv *invariant) results() []types.Type {
	t := inv.Package.Info.TypeOf(inv.call.Node().(ast.Expr))
	tuple, ok := t.(*types.Tuple)
	if !ok {
		return []types.Type{t}
	}
	var all []types.Type
	for v := range tuple.Variables() {
		all = append(all, v.Type())
	}
	return all
}

// checkResultsShareable makes sure that turns cannot tell that they share a result.
func (inv *invariant) checkResultsShareable() error {
	for i, t := range inv.results() {
		if !holdsReferences(t) || t.String() == "time.Time" {
			continue
		}
		check := &readCheck{pkg: inv.Package, nested: true, seen: make(map[types.Object]bool)}
		err := check.escape(inv.call.Node())
		if assign, ok := inv.call.Parent().Node().(*ast.AssignStmt); ok && len(assign.Rhs) == 1 {
			if isError(t) && inv.onlyReports(inv.Package.Var(assign.Lhs[i])) {
				continue
			}
			err = check.variable(assign.Lhs[i], assign)
		} else if len(inv.results()) == 1 {
			err = check.value(inv.call)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// onlyReports reports whether the loop only tests, prints or returns the error in v.
// A turn that kept or opened it could edit it for the others.
func (inv *invariant) onlyReports(v *types.Var) bool {
	pkg := inv.Package
	return v != nil && private(pkg, v) && !slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool {
		statement, _ := source.Statement(use)
		_, returns := statement.Node().(*ast.ReturnStmt)
		call, called := callOn(use)
		return inv.loop.Contains(use) && !returns && !source.Assigned(use) && use.ParentEdgeKind() != edge.BinaryExpr_X &&
			!(called && calledName(call.Node().(*ast.CallExpr)) == "Error") &&
			!hasPrefix(pkg.Callee(use.Parent().Node()), "errors.Is", "fmt.Print", "fmt.Sprint", "fmt.Fprint", "log.", "(*log.Logger).")
	})
}

func (inv *invariant) plan() ([]fix, error) {
	if err := inv.checkResultsShareable(); err != nil {
		return nil, err
	}
	if !source.InList(withLabel(inv.loop)) || hasGoto(inv.loop) {
		return nil, errors.New("a goto may jump over the new variable")
	}
	call := inv.call.Node().(*ast.CallExpr)
	if alwaysReturns(inv.Package, call, 3) {
		return []fix{{"call " + brief(call.Fun) + " before the loop", inv.hoist}}, nil
	}
	statement, ok := statementBefore(inv.Package, inv.call)
	if !ok || !inv.loop.Contains(statement) || statement == inv.loop || !inv.Predeclared(statement.Node().Pos(), "true", "false") || slices.ContainsFunc(inv.results(), func(t types.Type) bool {
		_, nameable := inv.TypeName(t, inv.loop.Node().Pos())
		return !nameable
	}) {
		return nil, errors.New("the call may panic, and a loop with no turns never made it")
	}
	return []fix{{"call " + brief(call.Fun) + " on the first turn only", func(r *source.Rewrite) { inv.deferToFirstTurn(r, statement) }}}, nil
}

func (inv *invariant) hoist(r *source.Rewrite) {
	pkg, loop := inv.Package, withLabel(inv.loop).Node()
	if v, held := holderOf(pkg, inv.call); held && len(inv.results()) == 1 && pkg.NeverModified(v) {
		if d, _ := declarationOf(pkg, v); d.statement.Valid() {
			name := r.Name(inv.call, v, append([]string{v.Name()}, inv.names()...)...)
			for _, use := range pkg.Uses(v) {
				r.Replace(use.Node(), name)
			}
			r.InsertBefore(loop, r.Cut(d.statement.Node())+name+" := "+inv.Source(inv.call.Node()))
			return
		}
	}
	names := strings.Join(inv.variables(r), ", ")
	r.InsertBefore(loop, names+" := "+inv.Source(inv.call.Node()))
	r.Replace(inv.call.Node(), names)
}

func (inv *invariant) deferToFirstTurn(r *source.Rewrite, statement inspector.Cursor) {
	variables := inv.variables(r)
	var lines []string
	for i, t := range inv.results() {
		name, _ := inv.TypeName(t, inv.loop.Node().Pos())
		lines = append(lines, "var "+variables[i]+" "+name)
	}
	names, known := strings.Join(variables, ", "), r.Name(inv.call, nil, "have"+upperFirst(variables[0]))
	r.InsertBefore(withLabel(inv.loop).Node(), strings.Join(append(lines, known+" := false"), "\n"))
	r.InsertBefore(statement.Node(), fmt.Sprintf("if !%[1]s {\n%[2]s = %[3]s\n%[1]s = true\n}", known, names, inv.Source(inv.call.Node())))
	r.Replace(inv.call.Node(), names)
}

func (inv *invariant) variables(r *source.Rewrite) []string {
	names := []string{r.Name(inv.call, nil, inv.names()...)}
	for _, t := range inv.results()[1:] {
		suffix := map[string]string{"error": "Err", "bool": "OK"}[t.String()]
		names = append(names, r.Name(inv.call, nil, names[0]+suffix))
	}
	return names
}

var resultWords = map[string]string{
	"ToLower": "lower", "ToUpper": "upper", "TrimSpace": "trimmed", "Trim": "trimmed", "Atoi": "parsed", "Parse": "parsed", "ParseInt": "parsed",
	"ParseFloat": "parsed", "MustCompile": "compiled", "Compile": "compiled", "Sprintf": "formatted", "Itoa": "formatted", "RuneCountInString": "runes in", "Format": "formatted",
}

// names suggests names for the result, after the function and what it is given.
func (inv *invariant) names() []string {
	call := inv.call.Node().(*ast.CallExpr)
	function, subject := calledName(call), ""
	for id := range inv.call.Preorder((*ast.Ident)(nil)) {
		if v, ok := inv.Package.Info.Uses[id.Node().(*ast.Ident)].(*types.Var); ok && subject == "" && len(v.Name()) > 2 && whole(id).ParentEdgeKind() != edge.SelectorExpr_X {
			subject = v.Name()
		}
	}
	if word := resultWords[function]; word != "" {
		return []string{camelCase(word + " " + subject), word + "Value"}
	}
	for _, verb := range []string{"get", "compute", "calc", "make", "build", "new"} {
		if rest, ok := strings.CutPrefix(unexported(function), verb); ok && meaningful(rest) && rest == upperFirst(rest) {
			function = rest
		}
	}
	return []string{camelCase(subject + " " + function), unexported(function) + "Result"}
}

func matchClockInLoop(s site, c inspector.Cursor, call *ast.CallExpr) (match, bool) {
	callee := s.Package.Callee(call)
	return match{
		anchor: call.Lparen, claims: calling(callee, "time.runtimeNow", "time.now"),
		summary: "The loop reads the clock on every turn.",
		remedy:  "If the turns may share one moment, read it before the loop; for a deadline, look every so many turns.",
		plan:    declines("only you know whether time may stand still for the loop"),
	}.withCount(c), slices.Contains([]string{"time.Now", "time.Since", "time.Until"}, callee) && len(loopsAround(c)) > 0
}
