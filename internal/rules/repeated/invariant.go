package repeated

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// LoopInvariant finds a call that gives the same answer on every iteration:
//
//	for { use(f(x)) }  =>  y := f(x); for { use(y) }
var LoopInvariant = &rule.Rule{
	Cause:  "loop-invariant",
	Title:  "A loop makes the same call on every iteration",
	Why:    "The compiler does not move calls out of loops. One whose arguments never change gives the same answer each time.",
	Before: "for _, name := range names {\n\tif strings.Contains(name, strings.ToLower(query)) {",
	After:  "lowerQuery := strings.ToLower(query)\nfor _, name := range names {\n\tif strings.Contains(name, lowerQuery) {",
	Traps: []string{
		"The loop changes what the call reads, perhaps through a pointer or in another function.",
		"The call asks the clock: a deadline that is read once never passes.",
		"A loop that does not run never made the call, which may panic.",
		"The result is changed or kept, and iterations would come to share it.",
	},
	Rewrite: "Moves a call with no effects ahead of the loop or, if it may panic, makes it on the first iteration that needs it. " +
		"It never moves time.Now.",
	Match: rule.InOrder(matchInvariantCallers, matchInvariantCalls, rule.EachNode(matchClockInLoop)),
}

// An invariant is a call that gives the same answer on each iteration of a loop.
type invariant struct {
	*source.File
	call inspector.Cursor
	loop inspector.Cursor // the outermost such
}

// outermostInvariant returns the largest invariant call that holds c, or nil.
func outermostInvariant(s rule.Site, c inspector.Cursor) (found *invariant) {
	for outer := range c.Enclosing((*ast.CallExpr)(nil)) {
		if !source.SameFunction(outer, c) {
			break
		}
		if loop := s.InvariantLoop(outer); loop.Valid() {
			found = &invariant{s.File, outer, loop}
		}
	}
	return found
}

func matchInvariantCalls(s rule.Site) []rule.Match {
	var matches []rule.Match
	for _, c := range rule.NodesOf[*ast.CallExpr](s) {
		if inv := outermostInvariant(s, c); inv != nil && inv.call == c {
			matches = append(matches, inv.match(rule.Beneath(s.Package, c.Node())))
		}
	}
	return matches
}

// matchInvariantCallers is for the lines of a function that is itself the invariant.
func matchInvariantCallers(s rule.Site) []rule.Match {
	var matches []rule.Match
	for _, above := range slices.Backward(s.Callers()) {
		if calls := above.Calls(); len(calls) == 1 {
			if inv := outermostInvariant(above.Site, calls[0]); inv != nil {
				matches = append(matches, inv.match(above.Above))
			}
		}
	}
	return matches
}

func (inv *invariant) match(claims func(hotspot.Sample) bool) rule.Match {
	call := inv.call.Node().(*ast.CallExpr)
	return rule.Match{
		Anchor: call.Lparen, At: call.Lparen, Claims: claims,
		Summary: fmt.Sprintf("%s gives the same answer on every iteration of the loop on line %d.", source.Brief(call), inv.Line(inv.loop.Node().Pos())),
		Remedy:  "Call it once, before the loop.",
		Plan:    inv.plan,
	}.WithCount(inv.call)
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

// checkResultsShareable makes sure that iterations cannot tell that they share a result.
func (inv *invariant) checkResultsShareable() error {
	for i, t := range inv.results() {
		if !source.HoldsReferences(t) || t.String() == "time.Time" {
			continue
		}
		query := flow.Query{File: inv.File, Forbid: flow.Changes, Deep: true}
		var err error
		switch assign, assigned := inv.call.Parent().Node().(*ast.AssignStmt); {
		case assigned && len(assign.Rhs) == 1:
			if !source.IsErrorType(t) || !inv.onlyReports(inv.Package.Var(assign.Lhs[i])) {
				err = query.AssignedTo(assign.Lhs[i])
			}
		case len(inv.results()) == 1:
			err = query.Value(inv.call)
		default:
			err = fmt.Errorf("on line %d the value reaches code that could change it", inv.Line(inv.call.Node().Pos()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// onlyReports reports whether the loop only tests, prints or returns the error in v.
// An iteration that kept or opened it could edit it for the others.
func (inv *invariant) onlyReports(v *types.Var) bool {
	pkg := inv.Package
	return v != nil && pkg.IsPrivate(v) && !pkg.AnyUse(v, func(use inspector.Cursor) bool {
		statement, _ := source.Statement(use)
		_, returns := statement.Node().(*ast.ReturnStmt)
		return inv.loop.Contains(use) && !returns && !source.Assigned(use) && use.ParentEdgeKind() != edge.BinaryExpr_X &&
			source.MethodCalled(use) != "Error" &&
			!pkg.Facts(use.Parent().Node()).Has(stdfacts.Reports)
	})
}

func (inv *invariant) plan() ([]rule.Fix, error) {
	if err := inv.checkResultsShareable(); err != nil {
		return nil, err
	}
	if !source.InList(source.WithLabel(inv.loop)) || source.HasGoto(inv.loop) {
		return nil, errors.New("a goto may jump over the new variable")
	}
	call := inv.call.Node().(*ast.CallExpr)
	if !effects.May(inv.Package, effects.Panic, call) {
		return rule.OneFix("call "+source.Brief(call.Fun)+" before the loop", inv.hoist), nil
	}
	statement, ok := effects.StatementBefore(inv.Package, inv.call)
	if !ok || !inv.loop.Contains(statement) || statement == inv.loop || !inv.Predeclared(statement.Node().Pos(), "true", "false") || slices.ContainsFunc(inv.results(), func(t types.Type) bool {
		_, nameable := inv.TypeName(t, inv.loop.Node().Pos())
		return !nameable
	}) {
		return nil, errors.New("the call may panic, and a loop that does not run never made it")
	}
	return rule.OneFix("call "+source.Brief(call.Fun)+" on the first iteration only", func(r *refactor.Rewrite) { inv.deferToFirstIteration(r, statement) }), nil
}

func (inv *invariant) hoist(r *refactor.Rewrite) {
	pkg, loop := inv.Package, source.WithLabel(inv.loop).Node()
	if v, held := pkg.HolderOf(inv.call); held && len(inv.results()) == 1 && pkg.NeverModified(v) {
		if d, _ := pkg.DeclarationOf(v); d.Statement.Valid() {
			name := r.Name(inv.call, v, append([]string{v.Name()}, inv.names()...)...)
			for _, use := range pkg.Uses(v) {
				r.Replace(use.Node(), name)
			}
			r.InsertBefore(loop, r.Cut(d.Statement.Node())+name+" := "+inv.Source(inv.call.Node()))
			return
		}
	}
	names := strings.Join(inv.variables(r), ", ")
	r.InsertBefore(loop, names+" := "+inv.Source(inv.call.Node()))
	r.Replace(inv.call.Node(), names)
}

func (inv *invariant) deferToFirstIteration(r *refactor.Rewrite, statement inspector.Cursor) {
	variables := inv.variables(r)
	var lines []string
	for i, t := range inv.results() {
		name, _ := inv.TypeName(t, inv.loop.Node().Pos())
		lines = append(lines, "var "+variables[i]+" "+name)
	}
	names, known := strings.Join(variables, ", "), r.Name(inv.call, nil, "have"+refactor.UpperFirst(variables[0]))
	r.InsertBefore(source.WithLabel(inv.loop).Node(), strings.Join(append(lines, known+" := false"), "\n"))
	r.InsertBefore(statement.Node(), fmt.Sprintf("if !%[1]s {\n%[2]s = %[3]s\n%[1]s = true\n}", known, names, inv.Source(inv.call.Node())))
	r.Replace(inv.call.Node(), names)
}

func (inv *invariant) variables(r *refactor.Rewrite) []string {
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
	function, subject := source.CalledName(call), ""
	for id := range inv.call.Preorder((*ast.Ident)(nil)) {
		if v, ok := inv.Package.Info.Uses[id.Node().(*ast.Ident)].(*types.Var); ok && subject == "" && len(v.Name()) > 2 && source.WithSelector(id).ParentEdgeKind() != edge.SelectorExpr_X {
			subject = v.Name()
		}
	}
	if word := resultWords[function]; word != "" {
		return []string{refactor.CamelCase(word + " " + subject), word + "Value"}
	}
	for _, verb := range []string{"get", "compute", "calc", "make", "build", "new"} {
		if rest, ok := strings.CutPrefix(refactor.Unexported(function), verb); ok && refactor.Meaningful(rest) && rest == refactor.UpperFirst(rest) {
			function = rest
		}
	}
	return []string{refactor.CamelCase(subject + " " + function), refactor.Unexported(function) + "Result"}
}

func matchClockInLoop(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee := s.Package.Callee(call)
	return rule.Match{
		Anchor: call.Lparen, Claims: rule.Calling(callee, "time.runtimeNow", "time.now"),
		Summary: "The loop reads the clock on every iteration.",
		Remedy:  "If the iterations can share one reading, read it before the loop; for a deadline, check it only every so many iterations.",
		Plan:    rule.Declines("only you know whether the whole loop can use one reading of the clock"),
	}.WithCount(c), slices.Contains([]string{"time.Now", "time.Since", "time.Until"}, callee) && len(source.LoopsAround(c)) > 0
}
