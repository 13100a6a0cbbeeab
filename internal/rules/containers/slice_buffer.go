package containers

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// matchUnsizedBuffer is for a local strings.Builder or bytes.Buffer that is never told its size.
func matchUnsizedBuffer(s rule.Site, id inspector.Cursor, _ *ast.Ident) (rule.Match, bool) {
	v := s.Package.Var(id.Node())
	b, ok := textbuf.Of(s.File, v)
	if !ok || !b.Statement.Valid() || !textbuf.IsPointer(v.Type()) && !textbuf.IsPointer(types.NewPointer(v.Type())) {
		return rule.Match{}, false
	}
	if b.Grow() != "" || s.Package.AnyUse(v, func(use inspector.Cursor) bool { return source.MethodCalled(use) == "Grow" }) {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: v.Pos(), EditAt: v.Pos(),
		Claims: func(sample hotspot.Sample) bool {
			return sample.Callees.Has("bytes.(*Buffer).grow") || sample.Callees.Has("strings.(*Builder).Write") && (sample.ObjectSize > 0 || sample.Callees.Has("runtime.growslice"))
		},
		Summary: fmt.Sprintf("%s starts empty, and is reallocated and copied as it fills.", v.Name()),
		Remedy:  fmt.Sprintf("Call %s.Grow with the expected size before the first write.", v.Name()),
	}
	m.Plan = func() ([]rule.Fix, error) {
		size := b.ExpectedSize()
		if size == "" || !s.Predeclared(b.Statement.Node().Pos(), "len") {
			return nil, errors.New("the size is not known before the first write")
		}
		return rule.OneFix("reserve room in "+v.Name(), func(r *refactor.Rewrite) {
			for _, call := range textbuf.BytesHandedOn(s.Package, v) {
				r.Replace(call.Node(), r.Clipped(call.Node().(ast.Expr), call.Node().Pos()))
			}
			r.InsertBefore(b.FirstUse().Node(), v.Name()+".Grow("+size+")")
		}), nil
	}
	return m, true
}
