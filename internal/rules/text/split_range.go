package text

// This file rewrites a loop over the pieces of a split.

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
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
	hasIndex := loop.Key != nil && !source.IsBlank(loop.Key)
	switch {
	case len(sp.ranges) > 1 || len(sp.fields)+len(sp.lasts)+len(sp.rests) > 0 || sp.function == "SplitN":
		return nil, errors.New("the pieces are used in more ways than one loop")
	case hasIndex && (loop.Value == nil || loop.Tok != token.DEFINE || !sp.canCount(c)):
		return nil, errors.New("the loop changes its index, or a closure keeps it")
	case sp.v != nil && (len(source.LoopsWithin(c, sp.v)) > 0 || !source.SameFunction(c, sp.c) || source.HasGoto(c)):
		return nil, errors.New("the loop may run more than once")
	case sp.library == "bytes" && (sp.v != nil || effects.Of(sp.Package, c.Child(loop.Body)).Disturbs(effects.AnyBytes)):
		return nil, errors.New("the loop may change the bytes before they are split")
	}
	declaration, movable := sp.movesTo(append(slices.Clone(sp.counts), c.Child(loop.X)))
	if _, err := sp.separator(); len(sp.counts) > 0 && (err != nil || !movable) {
		return nil, errors.New("the number of pieces is used too")
	} else if slices.ContainsFunc(sp.counts, c.Contains) {
		return nil, errors.New("the loop uses the number of pieces, which would be counted again for each")
	}
	for _, count := range sp.counts {
		if _, isFixed := sp.fixedOutcome(count); isFixed && !sp.canDrop(count) {
			return nil, fmt.Errorf("the test on line %d has the same outcome for any text, and is best removed first", sp.Line(count.Node().Pos()))
		}
	}
	finish := func(r *refactor.Rewrite) {
		for _, count := range sp.counts {
			if holds, _ := sp.fixedOutcome(count); sp.canDrop(count) {
				defer r.ReplaceCondition(count.Parent(), holds) // after what is inserted before the loop
			} else {
				r.ReplaceExpression(count, sp.countText(r), token.ADD)
			}
		}
		if sp.v != nil && movable {
			r.Remove(declaration)
		}
		if hasIndex {
			sp.countIterations(r, c)
		}
	}
	if sp.Allows("go1.24") {
		return rule.OneFix("range over the pieces without a slice", func(r *refactor.Rewrite) {
			if loop.Value != nil {
				r.ReplaceRange(loop.Key.Pos(), loop.Value.Pos(), "")
			}
			if movable {
				r.Replace(loop.X, sp.sequence(r))
			} else {
				sp.replaceCall(r, sp.sequence(r))
			}
			finish(r)
		}), nil
	}
	if _, err := sp.separator(); err != nil {
		return nil, err
	}
	if !movable || loop.Tok != token.DEFINE || loop.Value == nil || source.IsBlank(loop.Value) || sp.library != "strings" ||
		!sp.Package.IsPrivate(sp.Package.Var(loop.Value)) || source.HasGoto(c) || !sp.KeepsPredeclared(c, "len", "string", "bool", "true", "false") {
		return nil, errors.New("SplitSeq needs Go 1.24, and go.mod names an older version")
	}
	return rule.OneFix("take the pieces one at a time", func(r *refactor.Rewrite) {
		sp.useSplitter(r, c)
		finish(r)
	}), nil
}

// canCount reports whether a variable outside the loop can stand in for its index.
func (sp *split) canCount(loop inspector.Cursor) bool {
	index := sp.Package.Var(loop.Node().(*ast.RangeStmt).Key)
	return sp.Package.IsPrivate(index) && sp.Package.NeverModified(index) && !source.HasGoto(loop)
}

// countIterations gives the loop a counter in place of its index.
func (sp *split) countIterations(r *refactor.Rewrite, c inspector.Cursor) {
	loop := c.Node().(*ast.RangeStmt)
	index := sp.Package.Var(loop.Key)
	name := r.Name(c, index, index.Name(), "index", "n", "position")
	for _, use := range sp.Package.Uses(index) {
		r.Replace(use.Node(), name)
	}
	last := loop.Body.List[len(loop.Body.List)-1]
	if len(source.ExitsOf(c).Continues) == 0 && !sp.Package.Leaves(loop.Body) {
		r.InsertBefore(source.WithLabel(c).Node(), name+" := 0")
		r.InsertAfter(last, name+"++")
	} else {
		r.InsertBefore(source.WithLabel(c).Node(), name+" := -1")
		r.InsertBefore(loop.Body.List[0], name+"++")
	}
}

const splitter = `// A %[1]s yields the pieces of strings.Split one at a time, without a slice.
type %[1]s struct {
	rest, sep string
	piece     string
	done      bool
}

// next sets piece to the next one, and reports whether there was one.
func (s *%[1]s) next() bool {
	if s.done {
		return false
	}
	if i := %[2]s(s.rest, s.sep); i >= 0 {
		s.piece, s.rest = s.rest[:i], s.rest[i+len(s.sep):]
	} else {
		s.piece, s.done = s.rest, true
	}
	return true
}`

// useSplitter is for versions of Go that have no SplitSeq. All loops of a package share one helper.
func (sp *split) useSplitter(r *refactor.Rewrite, c inspector.Cursor) {
	loop := c.Node().(*ast.RangeStmt)
	piece := sp.Package.Var(loop.Value)
	kind := r.AddFunction(c, func(name string) string { return fmt.Sprintf(splitter, name, r.Qualifier(c)("strings", "Index")) }, "splitter", "textSplitter")
	wanted := []string{"pieces", "parts", "fields", piece.Name() + "s"}
	if sp.v != nil {
		wanted = slices.Insert(wanted, 0, sp.v.Name())
	}
	pieces := r.Name(c, sp.v, wanted...)
	r.InsertBefore(source.WithLabel(c).Node(), fmt.Sprintf("%s := %s{rest: %s, sep: %s}", pieces, kind, sp.Source(sp.call.Args[0]), sp.Source(sp.call.Args[1])))
	r.ReplaceRange(loop.Key.Pos(), loop.X.End(), pieces+".next()")
	if uses := sp.Package.Uses(piece); len(uses) == 1 || sp.Package.Info.Scopes[loop.Body].Lookup(piece.Name()) != nil {
		for _, use := range uses {
			r.Replace(use.Node(), pieces+".piece")
		}
		return
	}
	r.InsertBefore(loop.Body.List[0], piece.Name()+" := "+pieces+".piece")
}
