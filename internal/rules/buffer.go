package rules

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A textBuffer is a local []byte, bytes.Buffer or strings.Builder, which rules turn
// into a Builder, size, or take from a pool.
type textBuffer struct {
	*source.File
	v *types.Var
	declaration
	edits []func(*source.Rewrite)
}

// capacity returns the n of make([]byte, 0, n), alone or within bytes.NewBuffer.
func (b *textBuffer) capacity() (n ast.Expr, empty bool) {
	if !b.value.Valid() {
		return nil, !source.Is[*types.Pointer](b.v.Type())
	}
	e := b.value.Node().(ast.Expr)
	if b.Package.Callee(e) == "bytes.NewBuffer" {
		e = e.(*ast.CallExpr).Args[0]
	} else if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	if call, _ := e.(*ast.CallExpr); b.Package.Callee(e) == "make" && len(call.Args) == 3 {
		length, constant := constantInt(b.Package, call.Args[1])
		return call.Args[2], constant && length == 0
	}
	return nil, b.Package.Callee(e) == "new" || b.Package.Info.Types[e].IsNil() || isEmptyContainer(b.Package, e)
}

func (b *textBuffer) startsEmpty() bool {
	_, empty := b.capacity()
	return empty
}

// calls returns the calls of the buffer's methods.
func (b *textBuffer) calls() []inspector.Cursor {
	var calls []inspector.Cursor
	for _, use := range b.Package.Uses(b.v) {
		if call, ok := callOn(use); ok {
			calls = append(calls, call)
		}
	}
	return calls
}

// firstUse returns the statement of the declaration's block that first uses the buffer.
func (b *textBuffer) firstUse() inspector.Cursor {
	return siblingAround(b.Package.Uses(b.v)[0], b.statement)
}

// isOwnBuffer reports whether w, as it is written to at c, is a Builder or Buffer that
// the function made and has not yet shown to other code. Then no operand is a view of
// its bytes, its array is no one else's, and no one finds it half written after a panic.
func isOwnBuffer(file *source.File, w ast.Expr, c inspector.Cursor) bool {
	pkg := file.Package
	v := bufferVariable(pkg, w)
	if v == nil || !source.IsLocal(v) || hasGoto(c) {
		return false
	}
	d, declared := declarationOf(pkg, v)
	def, _ := pkg.Def(v)
	if !declared || !(&textBuffer{File: file, v: v, declaration: d}).startsEmpty() || !source.SameFunction(def, c) {
		return false
	}
	end := c.Node().End()
	if loops := loopsWithin(c, v); len(loops) > 0 {
		end = loops[len(loops)-1].Node().End()
	}
	return !slices.ContainsFunc(pkg.Uses(v), func(use inspector.Cursor) bool {
		return use.Node().Pos() < end && (!source.SameFunction(def, use) || showsBuffer(pkg, use))
	})
}

// showsBuffer reports whether a use lets other code see the buffer or its bytes afterwards.
func showsBuffer(pkg *source.Package, use inspector.Cursor) bool {
	call, isMethod := callOn(use)
	if !isMethod {
		if use.ParentEdgeKind() == edge.UnaryExpr_X {
			use = use.Parent()
		}
		call = use.Parent()
	}
	switch {
	case call.ParentEdgeKind() == edge.DeferStmt_Call || call.ParentEdgeKind() == edge.GoStmt_Call:
		return true
	case isMethod:
		return isBytes(pkg.Info.TypeOf(call.Node().(ast.Expr))) || calledName(call.Node().(*ast.CallExpr)) == "Peek"
	}
	return !hasPrefix(pkg.Callee(call.Node()), plainWriters...) || use.ParentEdgeIndex() != 0
}

func isBuilder(t types.Type) bool {
	return strings.TrimPrefix(types.Unalias(t).String(), "*") == "strings.Builder"
}

// takesPartsAlike reports whether writing parts to w one by one, at c, is as good as
// writing them joined. Another's Buffer may slide or leave its array between two writes.
func takesPartsAlike(file *source.File, w ast.Expr, c inspector.Cursor, parts []ast.Expr) bool {
	if isOwnBuffer(file, w, c) {
		return len(bytesHandedOn(file.Package, bufferVariable(file.Package, w))) == 0
	}
	return isBuilder(file.Package.Info.TypeOf(w)) && !mayPanic(file.Package, parts...)
}

// bufferVariable returns the b of b or &b, or nil.
func bufferVariable(pkg *source.Package, w ast.Expr) *types.Var {
	if address, ok := w.(*ast.UnaryExpr); ok {
		w = address.X
	}
	return pkg.Var(w)
}

// bytesHandedOn returns the calls of v.Bytes whose capacity, which depends on how v grew, can be seen.
func bytesHandedOn(pkg *source.Package, v *types.Var) []inspector.Cursor {
	var calls []inspector.Cursor
	for _, use := range pkg.Uses(v) {
		if call, ok := callOn(use); ok && pkg.Callee(call.Node()) == "(*bytes.Buffer).Bytes" && showsCapacity(pkg, call) {
			calls = append(calls, call)
		}
	}
	return calls
}

// leavesBytesAlone reports whether a Write to w, at c, cannot change the bytes that it is given.
func leavesBytesAlone(file *source.File, w ast.Expr, c inspector.Cursor) bool {
	t := file.Package.Info.TypeOf(w)
	return isBuilder(t) || t.String() == "*os.File" || (isStringBuffer(t) || isStringBuffer(types.NewPointer(t))) && isOwnBuffer(file, w, c)
}
