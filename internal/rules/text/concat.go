package text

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

// ConcatInLoop finds a string that a loop extends:
//
//	s += word  =>  b.WriteString(word)
var ConcatInLoop = &rule.Rule{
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
	Match:          rule.EachNode(matchConcat),
}

func matchConcat(s rule.Site, c inspector.Cursor, assign *ast.AssignStmt) (rule.Match, bool) {
	target := assign.Lhs[0]
	if len(assign.Lhs) != 1 || assign.Tok == token.DEFINE || !source.IsString(s.Package.Info.TypeOf(target)) {
		return rule.Match{}, false
	}
	isTarget := func(e ast.Expr) bool { return types.ExprString(e) == types.ExprString(target) }
	if terms := s.Package.Summands(assign.Rhs[0]); assign.Tok != token.ADD_ASSIGN && (len(terms) < 2 || !slices.ContainsFunc(terms, isTarget)) {
		return rule.Match{}, false
	}
	v := s.Package.Var(target)
	loops := source.LoopsWithin(c, v)
	if len(loops) == 0 {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: assign.Pos(),
		Claims: func(sample hotspot.Sample) bool {
			return rule.AllocatesDirectly(sample) || sample.Callees.Enters("runtime.concatstring", "runtime.intstring")
		},
		Summary: fmt.Sprintf("Each iteration of the loop copies all of %s to add to it.", source.Brief(target)),
		Remedy:  "Build it in a strings.Builder.",
		Plan: func() ([]rule.Fix, error) {
			if v == nil || !source.IsLocal(v) {
				return nil, fmt.Errorf("other code can see %s while the loop runs", source.Brief(target))
			}
			return planBuilder(s.File, v, loops[len(loops)-1])
		},
	}
	if v != nil && source.IsLocal(v) {
		m.Anchor = v.Pos()
	}
	return m, true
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

func planBuilder(file *source.File, v *types.Var, loop inspector.Cursor) ([]rule.Fix, error) {
	if !file.Allows("go1.10") {
		return nil, errors.New("strings.Builder needs Go 1.10, and go.mod names an older version")
	}
	if _, ok := file.TypeName(v.Type(), loop.Node().Pos()); !ok {
		return nil, fmt.Errorf("the type of %s cannot be named here", v.Name())
	}
	description := fmt.Sprintf("build %s in a strings.Builder", v.Name())
	if d, ok := file.Package.DeclarationOf(v); ok && d.Statement.Valid() {
		p := &builderPlan{File: file, v: v, loop: loop}
		if p.collect(file.Package.Uses(v)) == nil && p.writtenByOneFunction() {
			return p.variants(description, func(r *refactor.Rewrite, grow string) { p.replaceVariable(r, d, grow) }), nil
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
			w := stringWrite{statement: use.Parent(), parts: p.Package.Summands(assign.Rhs[0])}
			switch {
			case assign.Tok == token.ADD_ASSIGN:
			case len(w.parts) > 1 && p.Package.Var(w.parts[0]) == p.v:
				skipped, w.parts = ast.Unparen(w.parts[0]), w.parts[1:]
			default:
				w.reset, ok = true, !p.Package.Mentions(assign.Rhs[0], p.v)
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
			return w.reset && len(w.parts) > 0 && (!effects.IsSimple(p.Package, w.statement.Node()) || effects.May(p.Package, effects.Panic, w.parts...))
		})
	})
}

// checkLoopAlone makes sure that nothing can see the variable lag behind the
// Builder while the loop runs.
func (p *builderPlan) checkLoopAlone() error {
	fn, _ := source.Function(p.loop)
	def, _ := p.Package.Def(p.v)
	switch {
	case !p.Package.IsPrivate(p.v):
		return fmt.Errorf("a closure or a pointer can see %s while the loop runs", p.v.Name())
	case p.loop.Contains(def):
		return fmt.Errorf("%s is declared by the loop, which copies it on every iteration", p.v.Name())
	case p.v.Kind() == types.ResultVar && len(source.Within[*ast.DeferStmt](fn)) > 0:
		return fmt.Errorf("%s is a result, and a deferred call may recover and return it half built", p.v.Name())
	case len(source.ExitsOf(p.loop).Jumps) > 0 || p.loop != source.WithLabel(p.loop) && slices.ContainsFunc(source.Within[*ast.BranchStmt](fn), source.IsGoto):
		return errors.New("a goto or a labelled branch leaves the loop")
	}
	return nil
}

// variants offers the rewrite with its size reserved, where that is known, and without.
func (p *builderPlan) variants(description string, write func(r *refactor.Rewrite, grow string)) []rule.Fix {
	fixes := rule.OneFix(description, func(r *refactor.Rewrite) { write(r, "") })
	if size := p.expectedSize(); size != "" {
		fixes = slices.Insert(fixes, 0, rule.Fix{Description: description + " of the expected size", Write: func(r *refactor.Rewrite) { write(r, size) }})
	}
	return fixes
}

// expectedSize recognises a loop that transcribes a string rune by rune.
func (p *builderPlan) expectedSize() string {
	loop, ok := p.loop.Node().(*ast.RangeStmt)
	if !ok || p.Package.Var(loop.X) == nil || p.Package.Var(loop.X) == p.v || !source.IsString(p.Package.Info.TypeOf(loop.X)) {
		return ""
	}
	e := source.ExitsOf(p.loop)
	resets := slices.ContainsFunc(p.writes, func(w stringWrite) bool { return w.reset })
	if len(e.Breaks)+len(e.Jumps) > 0 || resets || !p.Predeclared(loop.Pos(), "len") || !source.OnEveryPath(loop.Body, p.isWrite) {
		return ""
	}
	return "len(" + p.Source(loop.X) + ")"
}

func (p *builderPlan) isWrite(stmt ast.Stmt) bool {
	return slices.ContainsFunc(p.writes, func(w stringWrite) bool { return w.statement.Node() == stmt })
}

// replaceVariable makes the variable itself a Builder.
func (p *builderPlan) replaceVariable(r *refactor.Rewrite, d source.Declaration, grow string) {
	name, statement := p.v.Name(), d.Statement.Node()
	lines := []string{"var " + name + " " + r.Qualify(statement.Pos(), "strings", "Builder")}
	if d.Value.Valid() {
		lines = append(lines, p.writeCalls(r, name, p.Package.Summands(d.Value.Node().(ast.Expr)))...)
	}
	r.Replace(statement, strings.Join(lines, "\n"))
	if grow != "" {
		r.InsertBefore(source.WithLabel(p.loop).Node(), name+".Grow("+grow+")")
	}
	p.replaceUses(r, name)
}

// replaceInLoop adds a Builder that stands in for the variable during the loop.
func (p *builderPlan) replaceInLoop(r *refactor.Rewrite, grow string) {
	name, loop := r.Name(p.loop, nil, "b", "sb", "builder"), source.WithLabel(p.loop)
	uses := p.Package.Uses(p.v)
	isResult := p.v.Kind() == types.ResultVar
	neededAfter := isResult || uses[len(uses)-1].Node().Pos() > loop.Node().End() || len(source.LoopsAround(loop)) > 0

	lines := []string{"var " + name + " " + r.Qualify(loop.Node().Pos(), "strings", "Builder")}
	if grow != "" {
		lines = append(lines, name+".Grow("+grow+")")
	}
	d, declared := p.Package.DeclarationOf(p.v)
	startsEmpty := isResult || declared && (!d.Value.Valid() || p.Package.IsEmptyString(d.Value.Node().(ast.Expr)))
	copied := !startsEmpty || !p.loop.Contains(uses[0]) || !neededAfter || source.HasGoto(loop)
	if copied {
		lines = append(lines, name+".WriteString("+refactor.Convert(p.v.Name(), p.v.Type(), types.String)+")")
	}
	r.InsertBefore(loop.Node(), strings.Join(lines, "\n"))
	p.replaceUses(r, name)

	store := p.v.Name() + " = " + p.value(name, loop.Node().Pos())
	e := source.ExitsOf(p.loop)
	for _, ret := range e.Returns {
		if isResult && len(ret.Node().(*ast.ReturnStmt).Results) == 0 {
			r.InsertBefore(ret.Node(), store)
		}
	}
	if endless, ok := p.loop.Node().(*ast.ForStmt); !neededAfter || ok && endless.Cond == nil && len(e.Breaks) == 0 {
		return
	}
	if next, ok := loop.NextSibling(); ok && (isResult || copied) && p.returnsOnlyVariable(next) {
		r.Replace(next.Node(), "return "+p.value(name, loop.Node().Pos()))
	} else {
		r.InsertAfter(loop.Node(), store)
	}
}

func (p *builderPlan) returnsOnlyVariable(c inspector.Cursor) bool {
	ret, ok := c.Node().(*ast.ReturnStmt)
	if !ok {
		return false
	}
	if len(ret.Results) == 1 {
		return p.Package.Var(ret.Results[0]) == p.v
	}
	def, _ := p.Package.Def(p.v)
	return len(ret.Results) == 0 && p.v.Kind() == types.ResultVar && def.Parent().Parent().Node().(*ast.FieldList).NumFields() == 1
}

// value returns the Builder's contents as the variable's type.
func (p *builderPlan) value(builder string, at token.Pos) string {
	if name, _ := p.TypeName(p.v.Type(), at); name != "string" {
		return name + "(" + builder + ".String())"
	}
	return builder + ".String()"
}

func (p *builderPlan) replaceUses(r *refactor.Rewrite, builder string) {
	for _, read := range p.reads {
		parent := read.Parent().Node()
		comparison, _ := parent.(*ast.BinaryExpr)
		switch {
		case p.Package.Callee(parent) == "len":
			r.Replace(parent, builder+".Len()")
		case read.ParentEdgeKind() == edge.BinaryExpr_X && comparison.Op == token.EQL && p.Package.IsEmptyString(comparison.Y):
			r.Replace(parent, builder+".Len() == 0")
		case read.ParentEdgeKind() == edge.BinaryExpr_X && comparison.Op == token.NEQ && p.Package.IsEmptyString(comparison.Y):
			r.Replace(parent, builder+".Len() > 0")
		default:
			r.Replace(read.Node(), p.value(builder, read.Node().Pos()))
		}
	}
	for _, w := range p.writes {
		calls := p.writeCalls(r, builder, w.parts)
		if w.reset {
			calls = slices.Insert(calls, 0, builder+".Reset()")
		}
		r.Replace(w.statement.Node(), strings.Join(calls, "\n"))
	}
}

// writeCalls returns the statements that add parts to the Builder: one for
// each, unless a later part could then see or change an earlier one.
func (p *builderPlan) writeCalls(r *refactor.Rewrite, builder string, parts []ast.Expr) []string {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part ast.Expr) bool { return p.Package.IsEmptyString(part) })
	if len(parts) > 1 && (!p.Package.IsPrivate(p.v) || p.orderMatters(parts)) {
		var texts []string
		for _, part := range parts {
			texts = append(texts, r.Edited(part))
		}
		return []string{builder + ".WriteString(" + refactor.Convert(strings.Join(texts, " + "), p.v.Type(), types.String) + ")"}
	}
	var calls []string
	for _, part := range parts {
		calls = append(calls, builder+"."+writeCall(r, part))
	}
	return calls
}

func (p *builderPlan) orderMatters(parts []ast.Expr) bool {
	for i := 1; i < len(parts); i++ {
		unsettled := slices.ContainsFunc(parts[:i], func(earlier ast.Expr) bool { return !effects.Settled(p.Package, earlier) })
		if p.Package.Mentions(parts[i], p.v) || unsettled && !effects.ChangesNothing(p.Package, parts[i]) {
			return true
		}
	}
	return false
}

// writeCall returns the method call that adds a string to a Builder or Buffer.
func writeCall(r *refactor.Rewrite, part ast.Expr) string {
	info := r.Package.Info
	if conversion, ok := ast.Unparen(part).(*ast.CallExpr); ok && r.Package.IsConversion(conversion) {
		from := info.TypeOf(conversion.Args[0])
		switch kind := source.BasicKind(from); {
		case kind == types.Rune || kind == types.Byte: // string(b) encodes a byte as a rune
			return "WriteRune(" + refactor.Convert(r.Edited(conversion.Args[0]), from, types.Rune) + ")"
		case kind == types.String:
			return writeCall(r, conversion.Args[0])
		case source.IsBytes(from):
			return "Write(" + r.Edited(conversion.Args[0]) + ")"
		}
	}
	if _, literal := part.(*ast.BasicLit); literal {
		return "WriteString(" + r.Source(part) + ")"
	}
	return "WriteString(" + refactor.Convert(r.Edited(ast.Unparen(part)), info.TypeOf(part), types.String) + ")"
}
