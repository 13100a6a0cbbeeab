package text

import (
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
)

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
		lines = append(lines, name+".WriteString("+refactor.Converted(p.v.Name(), p.v.Type(), types.String)+")")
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
		return []string{builder + ".WriteString(" + refactor.Converted(strings.Join(texts, " + "), p.v.Type(), types.String) + ")"}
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
			return "WriteRune(" + refactor.Converted(r.Edited(conversion.Args[0]), from, types.Rune) + ")"
		case kind == types.String:
			return writeCall(r, conversion.Args[0])
		case source.IsBytes(from):
			return "Write(" + r.Edited(conversion.Args[0]) + ")"
		}
	}
	if _, literal := part.(*ast.BasicLit); literal {
		return "WriteString(" + r.Source(part) + ")"
	}
	return "WriteString(" + refactor.Converted(r.Edited(ast.Unparen(part)), info.TypeOf(part), types.String) + ")"
}
