// Package flow follows a value to all the places where it goes.
//
// One trace goes through local variables, through whatever wraps the value or is a view of it, and
// into and out of the functions of its package. Each thing that happens to the value on the way is a
// [Use]. A [Query] lists the uses that would make a rewrite wrong, and fails at the first of them.
// questions.go has the queries that the rules ask.
package flow

import (
	"fmt"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A Use is a set of things that can happen to a value.
type Use uint16

const (
	// Changed means that an element or a field is written.
	Changed Use = 1 << iota
	// ElementAddressed means that the address of an element is taken.
	ElementAddressed
	// Measured means that its capacity is read.
	Measured
	// Extended means that it is sliced, perhaps past its length.
	Extended
	// NilTested means that it is a slice, and is compared with nil.
	NilTested
	// Compared means that it is compared with another value, which shows its identity.
	Compared
	// Written means that a Write method reads it.
	Written
	// Lent means that a function or method may do anything with it, but does not keep it.
	Lent

	// The trace goes on after these.

	// Aliased means that a variable, a parameter or a deferred call gets it.
	Aliased
	// Wrapped means that it becomes a part of another value, or gets another type.
	Wrapped
	// Stored means that it goes into a field whose uses are all in sight.
	Stored
	// Returned means that it goes to callers that are all in sight.
	Returned

	// Late means that it may be used after the function has returned.
	Late
	// Escapes means that it goes where the trace cannot follow. Every query fails there.
	Escapes
)

// A Query asks whether a value is safe from some uses.
type Query struct {
	File   *source.File // that the question is about
	Forbid Use
	// Deep also follows the value's elements and fields, where those refer to other memory.
	Deep bool
	// Since, if valid, is where the value is made. Any use that may run after a call that is
	// deferred there is Late.
	Since inspector.Cursor
}

// Value follows the values of some expressions. The error describes the first forbidden use.
func (q Query) Value(expressions ...inspector.Cursor) error {
	return q.run(func(t *trace) {
		for _, c := range expressions {
			t.value(c)
		}
	})
}

// Variable follows what a variable holds, from each of its uses.
func (q Query) Variable(v *types.Var) error { return q.run(func(t *trace) { t.variable(v) }) }

// AssignedTo follows a value that is assigned to target, which may be nil or blank.
func (q Query) AssignedTo(target ast.Expr) error { return q.run(func(t *trace) { t.assign(target) }) }

func (q Query) run(start func(*trace)) error {
	t := &trace{Query: q, pkg: q.File.Package, seen: make(map[types.Object]bool)}
	start(t)
	if t.at == nil {
		return nil
	}
	return t.refusal()
}

// refusal says what the forbidden use means for the rewrite.
func (t *trace) refusal() error {
	place := t.File.DescribePlace(t.at.Pos())
	method, isSelector := t.at.(*ast.SelectorExpr)
	switch {
	case t.Since.Valid() && t.found == Extended:
		return fmt.Errorf("%s may reach past its length, into bytes that an earlier call left", source.Brief(t.at.(ast.Expr)))
	case t.Since.Valid():
		return fmt.Errorf("the buffer or its bytes may outlive the call, by way of %s", place)
	case t.found == Lent && isSelector:
		return fmt.Errorf("%s on %s may change the value", method.Sel.Name, place)
	case t.found == Changed:
		return fmt.Errorf("%s changes the value", place)
	}
	return fmt.Errorf("on %s the value reaches code that could change it", place)
}
