package rules

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

var concatInLoop = &Rule{
	Cause: "concat-in-loop",
	Title: "A string is extended with += in a loop",
	Why: "Strings cannot be changed, so each += allocates a new one and copies all that came before. " +
		"The cost grows with the square of the length.",
	Before: "text := \"\"\nfor _, word := range words {\n\ttext += word\n}\nreturn text",
	After:  "var text strings.Builder\nfor _, word := range words {\n\ttext.WriteString(word)\n}\nreturn text.String()",
	Traps: []string{
		"The loop also assigns the string in other ways, such as cutting its end off.",
		"The string is a named result that a deferred call can see.",
		"The variable's address is taken, or it is copied: a Builder must not be.",
	},
	Rewrite:        "Builds the string in a strings.Builder, also where the loop resets or reads it on the way.",
	EdgeCases:      []string{"\x80", "\xc3\x28", "a\xffb"},
	OnlyAllocation: true,
	match: func(s site) []match {
		var matches []match
		for _, c := range nodesOf[*ast.AssignStmt](s) {
			if m, ok := matchConcat(s, c); ok {
				matches = append(matches, m)
			}
		}
		return matches
	},
}

func matchConcat(s site, c inspector.Cursor) (match, bool) {
	assign := c.Node().(*ast.AssignStmt)
	target := assign.Lhs[0]
	if len(assign.Lhs) != 1 || assign.Tok == token.DEFINE || basicKind(s.Package.Info.TypeOf(target)) != types.String {
		return match{}, false
	}
	isTarget := func(e ast.Expr) bool { return types.ExprString(e) == types.ExprString(target) }
	if terms := summands(s.Package, assign.Rhs[0]); assign.Tok != token.ADD_ASSIGN && (len(terms) < 2 || !slices.ContainsFunc(terms, isTarget)) {
		return match{}, false
	}
	v := s.Package.Var(target)
	loops := loopsWithin(c, v)
	if len(loops) == 0 {
		return match{}, false
	}
	m := match{
		anchor: assign.Pos(),
		claims: func(sample hotspot.Sample) bool {
			return allocatesDirectly(sample) || sample.Callees.Enters("runtime.concatstring", "runtime.intstring")
		},
		summary: fmt.Sprintf("Each turn of the loop copies all of %s to add to it.", brief(target)),
		remedy:  "Build it in a strings.Builder.",
		plan: func() ([]fix, error) {
			if v == nil || !source.IsLocal(v) {
				return nil, fmt.Errorf("other code can see %s while the loop runs", brief(target))
			}
			return planBuilder(s.File, v, loops[len(loops)-1])
		},
	}
	if v != nil && source.IsLocal(v) {
		m.anchor = v.Pos()
	}
	return m, true
}

// summands returns the operands of a chain of +, leaving constants whole.
func summands(pkg *source.Package, e ast.Expr) []ast.Expr {
	if sum, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && sum.Op == token.ADD && pkg.Info.Types[e].Value == nil {
		return append(summands(pkg, sum.X), summands(pkg, sum.Y)...)
	}
	return []ast.Expr{e}
}

// A stringWrite is a statement that adds to a string, or starts it afresh.
type stringWrite struct {
	statement inspector.Cursor
	reset     bool
	parts     []ast.Expr
}

// A builderPlan replaces a string variable by a Builder, within some code.
type builderPlan struct {
	*source.File
	v      *types.Var
	loop   inspector.Cursor // the outermost one that v outlives
	writes []stringWrite
	reads  []inspector.Cursor
}

func planBuilder(file *source.File, v *types.Var, loop inspector.Cursor) ([]fix, error) {
	if !file.Allows("go1.10") {
		return nil, errors.New("strings.Builder needs Go 1.10, and go.mod names an older version")
	}
	if _, ok := file.TypeName(v.Type(), loop.Node().Pos()); !ok {
		return nil, fmt.Errorf("the type of %s cannot be named here", v.Name())
	}
	description := fmt.Sprintf("build %s in a strings.Builder", v.Name())
	if d, ok := declarationOf(file.Package, v); ok && d.statement.Valid() {
		p := &builderPlan{File: file, v: v, loop: loop}
		if p.collect(file.Package.Uses(v)) == nil && p.writtenByOneFunction() {
			return p.variants(description, func(r *source.Rewrite, grow string) { p.replaceVariable(r, d, grow) }), nil
		}
	}
	p := &builderPlan{File: file, v: v, loop: loop}
	if err := p.checkLoopAlone(); err != nil {
		return nil, err
	}
	if err := p.collect(slices.DeleteFunc(slices.Clone(file.Package.Uses(v)), func(use inspector.Cursor) bool { return !loop.Contains(use) })); err != nil {
		return nil, err
	}
	return p.variants(description, p.replaceInLoop), nil
}

// collect sorts uses into writes and reads.
func (p *builderPlan) collect(uses []inspector.Cursor) error {
	var skipped ast.Expr // the s after the = in s = s + x
	for _, use := range uses {
		if p.Package.Addressed(use) {
			return fmt.Errorf("line %d takes the address of %s", p.Line(use.Node().Pos()), p.v.Name())
		}
		if !source.Assigned(use) {
			if use.Node() != skipped {
				p.reads = append(p.reads, use)
			}
			continue
		}
		assign, ok := use.Parent().Node().(*ast.AssignStmt)
		if ok = ok && len(assign.Lhs) == 1 && source.InList(use.Parent()); ok {
			w := stringWrite{statement: use.Parent(), parts: summands(p.Package, assign.Rhs[0])}
			switch {
			case assign.Tok == token.ADD_ASSIGN:
			case len(w.parts) > 1 && p.Package.Var(w.parts[0]) == p.v:
				skipped, w.parts = ast.Unparen(w.parts[0]), w.parts[1:]
			default:
				w.reset, ok = true, !mentions(p.Package, assign.Rhs[0], p.v)
			}
			p.writes = append(p.writes, w)
		}
		if !ok {
			return fmt.Errorf("line %d does more to %s than add to its end", p.Line(use.Node().Pos()), p.v.Name())
		}
	}
	return nil
}

// writtenByOneFunction rules out that a closure changes the string in the
// middle of a statement, or reads it in the middle of a split one or after a panic there.
func (p *builderPlan) writtenByOneFunction() bool {
	first := p.writes[0].statement
	if slices.ContainsFunc(p.writes, func(w stringWrite) bool { return !source.SameFunction(first, w.statement) }) {
		return false
	}
	return !slices.ContainsFunc(p.reads, func(read inspector.Cursor) bool {
		return !source.SameFunction(first, read) && slices.ContainsFunc(p.writes, func(w stringWrite) bool {
			return w.reset && len(w.parts) > 0 && (!pure(p.Package, w.statement.Node()) || mayPanic(p.Package, w.parts...))
		})
	})
}

// checkLoopAlone makes sure that nothing can see the variable lag behind the
// Builder while the loop runs.
func (p *builderPlan) checkLoopAlone() error {
	fn, _ := source.Function(p.loop)
	def, _ := p.Package.Def(p.v)
	switch {
	case !private(p.Package, p.v):
		return fmt.Errorf("a closure or a pointer can see %s while the loop runs", p.v.Name())
	case p.loop.Contains(def):
		return fmt.Errorf("%s is declared by the loop, which copies it on every turn", p.v.Name())
	case p.v.Kind() == types.ResultVar && len(within[*ast.DeferStmt](fn)) > 0:
		return fmt.Errorf("%s is a result, and a deferred call may recover and return it half built", p.v.Name())
	case len(exitsOf(p.loop).jumps) > 0 || p.loop != withLabel(p.loop) && slices.ContainsFunc(within[*ast.BranchStmt](fn), isGoto):
		return errors.New("a goto or a labelled branch leaves the loop")
	}
	return nil
}

func isGoto(c inspector.Cursor) bool { return c.Node().(*ast.BranchStmt).Tok == token.GOTO }

// variants offers the rewrite with its size reserved, where that is known, and without.
func (p *builderPlan) variants(description string, write func(r *source.Rewrite, grow string)) []fix {
	fixes := []fix{{description, func(r *source.Rewrite) { write(r, "") }}}
	if size := p.expectedSize(); size != "" {
		fixes = slices.Insert(fixes, 0, fix{description + " of the expected size", func(r *source.Rewrite) { write(r, size) }})
	}
	return fixes
}

// expectedSize recognises a loop that transcribes a string rune by rune.
func (p *builderPlan) expectedSize() string {
	loop, ok := p.loop.Node().(*ast.RangeStmt)
	if !ok || p.Package.Var(loop.X) == nil || p.Package.Var(loop.X) == p.v || basicKind(p.Package.Info.TypeOf(loop.X)) != types.String {
		return ""
	}
	e := exitsOf(p.loop)
	resets := slices.ContainsFunc(p.writes, func(w stringWrite) bool { return w.reset })
	if len(e.breaks)+len(e.jumps) > 0 || resets || !p.Predeclared(loop.Pos(), "len") || !onEveryPath(loop.Body, p.isWrite) {
		return ""
	}
	return "len(" + p.Source(loop.X) + ")"
}

func (p *builderPlan) isWrite(stmt ast.Stmt) bool {
	return slices.ContainsFunc(p.writes, func(w stringWrite) bool { return w.statement.Node() == stmt })
}
