package rules

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/source"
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
