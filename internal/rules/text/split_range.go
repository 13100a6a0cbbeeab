package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// sequence returns the call that yields the pieces one by one.
func (sp *split) sequence(r *refactor.Rewrite) string {
	return r.Qualify(sp.call.Pos(), sp.library, sp.function+"Seq") + sp.Between(sp.call.Lparen, sp.call.End())
}

func (sp *split) planRange() ([]rule.Fix, error) {
	c := sp.ranges[0]
	loop := c.Node().(*ast.RangeStmt)
	switch {
	case len(sp.ranges) > 1 || len(sp.fields)+len(sp.lasts)+len(sp.rests) > 0 || sp.function == "SplitN":
		return nil, errors.New("the pieces are used in more ways than one loop")
	case loop.Key != nil && !source.IsBlank(loop.Key):
		return nil, errors.New("the loop uses the index of each piece")
	case sp.v != nil && (len(source.LoopsWithin(c, sp.v)) > 0 || !source.SameFunction(c, sp.c) || source.HasGoto(c)):
		return nil, errors.New("the loop may run more than once")
	case sp.library == "bytes" && (sp.v != nil || effects.Of(sp.Package, c.Child(loop.Body)).Disturbs(effects.AnyBytes)):
		return nil, errors.New("the loop may change the bytes before they are split")
	}
	declaration, movable := sp.movesTo(append(slices.Clone(sp.counts), c.Child(loop.X)))
	if _, err := sp.separator(); len(sp.counts) > 0 && (err != nil || !movable) {
		return nil, errors.New("the number of pieces is used too")
	}
	replaceCounts := func(r *refactor.Rewrite) {
		for _, count := range sp.counts {
			r.ReplaceExpression(count, sp.countText(r), token.ADD)
		}
		if sp.v != nil {
			r.Remove(declaration)
		}
	}
	if sp.Allows("go1.24") {
		return rule.OneFix("range over the pieces without a slice", func(r *refactor.Rewrite) {
			if loop.Value != nil {
				r.ReplaceRange(loop.Key.Pos(), loop.Value.Pos(), "")
			}
			if !movable {
				r.Replace(sp.call, sp.sequence(r))
				return
			}
			r.Replace(loop.X, sp.sequence(r))
			replaceCounts(r)
		}), nil
	}
	if _, err := sp.separator(); err != nil {
		return nil, err
	}
	if !movable || loop.Tok != token.DEFINE || loop.Value == nil || source.IsBlank(loop.Value) || sp.library != "strings" || !sp.KeepsPredeclared(c, "len", "string", "bool", "true") {
		return nil, errors.New("SplitSeq needs Go 1.24, and go.mod names an older version")
	}
	return rule.OneFix("cut off the pieces one at a time", func(r *refactor.Rewrite) {
		piece, rest, more := sp.Source(loop.Value), r.LocalName(loop, nil, "rest", "remainder"), r.LocalName(loop, nil, "more", "hasMore")
		names := piece + ", " + rest + ", " + more
		header, body := fmt.Sprintf("%s, %s := %s, true", rest, more, sp.Source(sp.call.Args[0])), "\nvar "+piece+" string"
		// A variable of the body would clash with another, or be one for each turn where a closure saw one for all.
		if sp.Package.Info.Scopes[loop.Body].Lookup(piece) != nil || !sp.Package.IsPrivate(sp.Package.Var(loop.Value)) {
			header, body = fmt.Sprintf(`%s := "", %s, true`, names, sp.Source(sp.call.Args[0])), ""
		}
		r.ReplaceRange(loop.Key.Pos(), loop.X.End(), header+"; "+more+";")
		r.Insert(loop.Body.Lbrace+1, body+"\n"+names+" = "+sp.cut(r, rest))
		if sp.Line(loop.Body.Lbrace) == sp.Line(loop.Body.Rbrace) {
			r.Insert(loop.Body.Lbrace+1, "\n")
		}
		replaceCounts(r)
	}), nil
}

// movesTo reports whether the call can be made at its uses instead, and returns
// the declaration that then goes.
func (sp *split) movesTo(uses []inspector.Cursor) (inspector.Cursor, bool) {
	if sp.v == nil {
		return inspector.Cursor{}, true
	}
	d, _ := sp.Package.DeclarationOf(sp.v)
	return d.Statement, d.Statement.Valid() && sp.panicsAlike(d.Statement, uses) && !slices.ContainsFunc(uses, func(use inspector.Cursor) bool {
		return !effects.SameAtUse(sp.File, sp.c, d.Statement, use)
	})
}

// room returns how many pieces to gather, and whether those are all that can be told apart.
func (sp *split) room() (n int, enough bool) {
	const usual = 8
	n, enough = slices.Max(append(slices.Collect(maps.Keys(sp.fields)), 0))+1, len(sp.lasts)+len(sp.rests) == 0
	for _, count := range sp.counts {
		test, ok := sp.Package.AsLengthTest(count.Parent().Node(), sp.v)
		n, enough = max(n, test.Bound+1), enough && ok
	}
	if !enough {
		return max(n, usual), false
	}
	return n, true
}

func (sp *split) canGather() bool {
	const mostOnStack = 64
	if sp.v == nil || sp.function == "SplitN" || !sp.Allows("go1.24") || !sp.KeepsPredeclared(sp.c, "make", "append", "len", "cap", "string", "byte") {
		return false
	}
	d, _ := sp.Package.DeclarationOf(sp.v)
	n, _ := sp.room()
	return d.Statement.Valid() && n <= mostOnStack && !source.Shadows(sp.call, sp.v)
}

// gather keeps the slice, so that every index means and panics as it did, but
// gives it a constant capacity, which the compiler puts on the stack.
func (sp *split) gather(r *refactor.Rewrite) {
	d, _ := sp.Package.DeclarationOf(sp.v)
	n, enough := sp.room()
	parts, piece := sp.v.Name(), r.LocalName(d.Statement.Node(), nil, "field", "piece")
	body := fmt.Sprintf("%[1]s = append(%[1]s, %s)", parts, piece)
	if enough {
		body = fmt.Sprintf("if %s; len(%s) == cap(%[2]s) {\nbreak\n}", body, parts)
	}
	element := map[string]string{"strings": "string", "bytes": "[]byte"}[sp.library]
	r.Replace(d.Statement.Node(), fmt.Sprintf("%s := make([]%s, 0, %d)\nfor %s := range %s {\n%s\n}", parts, element, n, piece, sp.sequence(r), body))
}
