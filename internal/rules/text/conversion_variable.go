package text

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// A copyVariable holds a conversion that its uses can do without.
type copyVariable struct {
	*source.File
	v                     *types.Var
	conversion, statement inspector.Cursor
	consumers             []inspector.Cursor // expressions that take the original as well
	// inlined are the uses that get the conversion itself: where the compiler
	// spares the copy, and at most one that is not always reached.
	inlined []inspector.Cursor
}

func matchCopyVariable(s rule.Site, c inspector.Cursor, conversion *ast.CallExpr) (rule.Match, bool) {
	v, held := s.Package.HolderOf(c)
	if !held || !s.Package.IsConversion(conversion) || (&flipper{Rewrite: refactor.New(s.File)}).flip(conversion).temporary == nil {
		return rule.Match{}, false
	}
	d, _ := s.Package.DeclarationOf(v)
	cv := &copyVariable{File: s.File, v: v, conversion: c, statement: d.Statement}
	if !d.Statement.Valid() || !cv.sortUses() {
		return rule.Match{}, false
	}
	original := source.Brief(conversion.Args[0])
	return rule.Match{
		Anchor: conversion.Pos(), Claims: copyingIn(s, conversion),
		Summary: fmt.Sprintf("%s is a copy of %s that the code does not need, or not always.", v.Name(), original),
		Remedy:  fmt.Sprintf("Work on %s itself, and convert it only where the copy is kept.", original),
		Plan: func() ([]rule.Fix, error) {
			for _, use := range s.Package.Uses(v) {
				if !effects.IsSimple(s.Package, conversion) || !effects.SameAtUse(s.File, source.Argument(c, 0), d.Statement, use) {
					return nil, fmt.Errorf("%s may change before line %d uses the copy", original, s.Line(use.Node().Pos()))
				}
			}
			if !cv.panicsAlike() {
				return nil, fmt.Errorf("%s may panic, and would no longer be evaluated on every path", original)
			}
			return rule.OneFix("do without the copy in "+v.Name(), cv.write), nil
		},
	}, true
}

func (cv *copyVariable) flipper(r *refactor.Rewrite) *flipper {
	return &flipper{Rewrite: r, dissolved: cv.v, value: cv.conversion.Node().(ast.Expr)}
}

func (cv *copyVariable) sortUses() bool {
	needed := 0
	for _, use := range cv.Package.Uses(cv.v) {
		if slices.ContainsFunc(cv.consumers, func(c inspector.Cursor) bool { return c.Contains(use) }) {
			continue
		}
		if consumer, ok := cv.consumerOf(use); ok {
			if slices.ContainsFunc(slices.Concat(cv.consumers, cv.inlined), consumer.Contains) {
				return false
			}
			cv.consumers = append(cv.consumers, consumer)
			continue
		}
		if !source.IsString(cv.v.Type()) { // each copy of bytes has an identity
			return false
		}
		if cv.inlined = append(cv.inlined, use); !sparesCopy(cv.Package, use) {
			if needed++; needed > 1 || len(source.LoopsWithin(use, cv.v)) > 0 || !cv.maySkip(use) {
				return false
			}
		}
	}
	return true
}

// consumerOf returns the expression around a use that can be written without the variable.
func (cv *copyVariable) consumerOf(use inspector.Cursor) (inspector.Cursor, bool) {
	named := regexp.MustCompile(`\b` + regexp.QuoteMeta(cv.v.Name()) + `\b`)
	for c := use.Parent(); ; c = c.Parent() {
		if _, isExpression := c.Node().(ast.Expr); !isExpression {
			return c, false
		}
		if found, ok := cv.flipper(refactor.New(cv.File)).consume(c); ok && found.unless == "" && !named.MatchString(found.text) {
			return c, true
		}
	}
}

// sparesCopy reports whether the compiler makes no copy for a string(b) at c.
func sparesCopy(pkg *source.Package, c inspector.Cursor) bool {
	switch parent := c.Parent().Node().(type) {
	case *ast.BinaryExpr:
		return source.Mirrored[parent.Op] != token.ILLEGAL
	case *ast.SwitchStmt:
		return true
	case *ast.IndexExpr:
		return c.ParentEdgeKind() == edge.IndexExpr_Index && !source.Assigned(c.Parent()) && source.Is[*types.Map](pkg.Info.TypeOf(parent.X))
	}
	return false
}

// maySkip reports whether the function can get past the declaration without reaching use.
func (cv *copyVariable) maySkip(use inspector.Cursor) bool {
	statement, _ := source.Statement(use)
	if statement.Parent() != cv.statement.Parent() {
		return true
	}
	for between, _ := cv.statement.NextSibling(); between != statement; between, _ = between.NextSibling() {
		if len(source.Within[*ast.ReturnStmt](between))+len(source.Within[*ast.BranchStmt](between)) > 0 {
			return true
		}
	}
	return false
}

// panicsAlike reports whether the conversion cannot panic, or is still evaluated first.
func (cv *copyVariable) panicsAlike() bool {
	return effects.FollowsAtOnce(cv.Package, cv.statement, cv.Package.Uses(cv.v)[0]) || !effects.May(cv.Package, effects.Panic, cv.conversion.Node())
}

func (cv *copyVariable) write(r *refactor.Rewrite) {
	r.Remove(cv.statement)
	for _, c := range cv.consumers {
		found, _ := cv.flipper(r).consume(c)
		r.ReplaceExpression(c, found.text, found.op)
	}
	for _, use := range cv.inlined {
		r.Replace(use.Node(), cv.Source(cv.conversion.Node()))
	}
}
