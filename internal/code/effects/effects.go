// Package effects says what running some code may do.
//
// One walk over the code, and over the functions of its package that it calls, yields a [Summary]:
// a set of [Effect] values, and each [Location] that it reads or writes. [Of] returns the summary, and
// [May] asks for some effects only. Every answer errs towards "it may". The rest of the package builds
// on those: whether an expression can be evaluated elsewhere, and which declarations code can [Reach].
package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// An Effect is a set of things that code may do.
type Effect uint8

const (
	// Call is a call of anything but a conversion or a builtin without effects, or a receive.
	Call Effect = 1 << iota
	// Write changes memory that the code did not make itself.
	Write
	// Vary gives another result each time: it reads the clock, or makes a value with an identity.
	Vary
	// Unknown is a call that cannot be seen into, or a channel operation. It may change anything shared.
	Unknown
	// Panic is any way of not reaching the end: a panic, an endless loop, or waiting for ever.
	Panic
	// Overrun is a panic that data which ends too soon can cause: an index, a call of panic, or an
	// unknown call.
	Overrun
	// dispatch is a call of a method through an interface, here or in another package.
	dispatch

	change = Write | Vary | Unknown
)

// May reports whether any of the code may have one of the effects.
func May[N ast.Node](pkg *source.Package, effects Effect, code ...N) bool {
	return slices.ContainsFunc(code, func(n N) bool {
		c, _ := pkg.FileAt(n.Pos()).Cursor.FindNode(n)
		s := &Summary{pkg: pkg, sought: effects}
		return s.summarize(c).effects&effects != 0
	})
}

// IsSimple reports whether code makes no call, so that it is cheap to repeat. It may still panic.
func IsSimple(pkg *source.Package, code ast.Node) bool { return !May(pkg, Call, code) }

// ChangesNothing reports whether no other code can tell that code has run, unless it panics.
func ChangesNothing(pkg *source.Package, code ast.Node) bool { return !May(pkg, change, code) }

// A Summary is what some code does, with the functions of its package that it calls.
// Variables that are declared within that code are left out.
type Summary struct {
	Reads, Writes []Location

	pkg     *source.Package
	effects Effect
	// sought, if set, ends the walk at the first of these effects, and leaves Reads empty.
	sought Effect
	// named is what the code itself refers to. If onlyNames is set, the walk enters no function.
	named     []types.Object
	onlyNames bool

	inside []ast.Node // the code, and the functions that the walk has entered
	active []ast.Node // those of them that it has not left yet
}

// Of returns the summary of some code.
func Of(pkg *source.Package, code ...inspector.Cursor) *Summary {
	return (&Summary{pkg: pkg}).summarize(code...)
}

// IsPure reports whether the code changes nothing, and its outcome depends on its reads alone.
func (s *Summary) IsPure() bool { return s.effects&change == 0 }

// Disturbs reports whether the code may change one of the locations.
func (s *Summary) Disturbs(locations ...Location) bool {
	return slices.ContainsFunc(locations, func(l Location) bool { return s.touches(s.Writes, l) })
}

// Sees reports whether the code may read a location.
func (s *Summary) Sees(l Location) bool { return s.touches(s.Reads, l) }

func (s *Summary) touches(known []Location, l Location) bool {
	return s.effects&Unknown != 0 && !l.Sealed || slices.ContainsFunc(known, l.overlaps)
}

// KeepsValue reports whether e changes nothing, and has the same value throughout the code.
func (s *Summary) KeepsValue(e inspector.Cursor) bool {
	for id := range e.Preorder((*ast.Ident)(nil)) {
		if v := s.pkg.Var(id.Node()); v != nil && s.declares(v) && !source.Holds(e.Node(), v.Pos()) {
			return false
		}
	}
	own := Of(s.pkg, e)
	return own.IsPure() && !s.Disturbs(own.Reads...)
}

// OnlyDeclares reports whether a statement does nothing but declare variables.
func OnlyDeclares(pkg *source.Package, stmt ast.Node) bool {
	switch n := stmt.(type) {
	case *ast.DeclStmt:
		return IsSimple(pkg, n)
	case *ast.AssignStmt:
		isOld := func(e ast.Expr) bool { return pkg.Info.Defs[e.(*ast.Ident)] == nil }
		return n.Tok == token.DEFINE && IsSimple(pkg, n) && !slices.ContainsFunc(n.Lhs, isOld)
	}
	return false
}

// MayRecover reports whether a defer statement may stop a panic.
func MayRecover(pkg *source.Package, deferred inspector.Cursor) bool {
	call := deferred.Node().(*ast.DeferStmt).Call
	if body, known := functionCalled(pkg, deferred.Child(call)); known {
		return slices.ContainsFunc(source.Within[*ast.CallExpr](body), func(c inspector.Cursor) bool { return pkg.Callee(c.Node()) == "recover" })
	}
	fn, isFunc := pkg.Info.Uses[source.CalledIdent(call)].(*types.Func)
	return !pkg.Info.Types[call.Fun].IsBuiltin() && !(isFunc && pkg.Program.IsStandard(fn.Pkg()))
}
