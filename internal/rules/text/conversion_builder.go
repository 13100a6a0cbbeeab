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
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// matchRuneAppend finds a slice of runes where it grows. Room for the runes would not save their conversion.
func matchRuneAppend(s rule.Site, _ inspector.Cursor, assign *ast.AssignStmt) (rule.Match, bool) {
	v := s.Package.Var(assign.Lhs[0])
	if s.Package.SelfAppend(assign) == nil || v == nil || !types.Identical(v.Type(), runeSlice) {
		return rule.Match{}, false
	}
	for _, use := range s.Package.Uses(v) {
		call, isCall := use.Parent().Node().(*ast.CallExpr)
		if !isCall {
			continue
		}
		if m, ok := matchBuffer(s, use.Parent(), call); ok {
			m.Claims = s.AllocationIn(assign, "runtime.growslice")
			_, err := m.Plan()
			return m, err == nil
		}
	}
	return rule.Match{}, false
}

// matchBuffer starts from string(buf), buf.String() or string(buf.Bytes()).
func matchBuffer(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	pkg, last := s.Package, call
	if pkg.IsConversion(call) && pkg.Callee(call.Args[0]) == "(*bytes.Buffer).Bytes" {
		last = call.Args[0].(*ast.CallExpr)
	}
	var v *types.Var
	switch {
	case !source.IsString(pkg.Info.TypeOf(call)):
	case strings.HasPrefix(pkg.Callee(last), "(*bytes.Buffer).") && len(last.Args) == 0:
		if v = pkg.Var(pkg.ReceiverOf(last)); v != nil && strings.TrimPrefix(v.Type().String(), "*") != "bytes.Buffer" {
			v = nil
		}
	case pkg.IsConversion(call) && source.Is[*types.Slice](pkg.Info.TypeOf(call.Args[0])):
		v = pkg.Var(call.Args[0])
	}
	b, ok := textbuf.Of(s.File, v)
	if !ok || source.Is[*types.Slice](v.Type()) && !isAppendedTo(pkg, v) {
		return rule.Match{}, false
	}
	return rule.Match{
		Anchor: v.Pos(), EditAt: v.Pos(),
		Claims:  rule.Either(s.AllocationIn(call, "runtime.slicebytetostring", "runtime.slicerunetostring"), rule.Calling("bytes.(*Buffer).String")),
		Summary: fmt.Sprintf("The text is built in %s, and then copied whole to make the string.", v.Name()),
		Remedy:  "Build it in a strings.Builder, whose String copies nothing.",
		Plan:    (&toBuilder{Local: b}).plan,
	}, true
}

// isAppendedTo reports whether v is assigned, and only as in v = f(v, ...) or v = f(v[:0], ...).
func isAppendedTo(pkg *source.Package, v *types.Var) bool {
	assignments := slices.DeleteFunc(slices.Clone(pkg.Uses(v)), func(use inspector.Cursor) bool { return !source.Assigned(use) })
	return len(assignments) > 0 && !slices.ContainsFunc(assignments, func(use inspector.Cursor) bool {
		assign, ok := use.Parent().Node().(*ast.AssignStmt)
		return !ok || !pkg.Mentions(assign.Rhs[0], v)
	})
}

// A toBuilder turns a local buffer into a strings.Builder.
type toBuilder struct {
	*textbuf.Local
	name  string // of the Builder
	edits []func(*refactor.Rewrite)
}

func (b *toBuilder) plan() ([]rule.Fix, error) {
	if !b.Allows("go1.10") {
		return nil, errors.New("strings.Builder needs Go 1.10, and go.mod names an older version")
	}
	isSlice := source.Is[*types.Slice](b.V.Type())
	if !b.Statement.Valid() || isSlice && !types.Identical(b.V.Type(), source.ByteSlice) && !b.holdsRunes() {
		return nil, fmt.Errorf("%s is declared together with other variables, or has a type of its own", b.V.Name())
	}
	const worthKeeping = 1024
	if n, _ := b.Capacity(); n != nil {
		if size, _ := b.Package.ConstantInt(n); size > worthKeeping {
			return nil, fmt.Errorf("each string would keep all %d bytes of the buffer", size)
		} else if source.Shadows(n, b.V) {
			return nil, fmt.Errorf("the capacity is that of another %s", b.V.Name())
		}
	}
	b.name, b.edits = b.V.Name(), nil
	if plain := strings.TrimSuffix(b.name, "Runes"); b.holdsRunes() && plain != b.name {
		b.name = refactor.New(b.File).Name(b.Statement, b.V, plain, "sb")
	} else if b.holdsRunes() && b.name == "runes" {
		b.name = refactor.New(b.File).Name(b.Statement, b.V, "b", "sb", "text")
	}
	check := b.bufferUse
	if isSlice {
		check = b.sliceUse
	}
	for _, use := range b.Package.Uses(b.V) {
		if !check(use) {
			return nil, fmt.Errorf("line %d needs more of %s than a strings.Builder offers", b.Line(use.Node().Pos()), b.V.Name())
		}
	}
	return rule.OneFix("build "+b.V.Name()+" in a strings.Builder", func(r *refactor.Rewrite) {
		name, builder := b.name, r.Qualify(b.Statement.Node().Pos(), "strings", "Builder")
		text := "var " + name + " " + builder
		if source.Is[*types.Pointer](b.V.Type()) {
			text = name + " := new(" + builder + ")"
		}
		r.Replace(b.Statement.Node(), text+strings.Replace(b.Grow(), b.V.Name(), name, 1))
		// Inner edits come first, as an outer one takes in their text.
		for _, edit := range slices.Backward(b.edits) {
			edit(r)
		}
	}), nil
}

func (b *toBuilder) holdsRunes() bool { return types.Identical(b.V.Type(), runeSlice) }

func (b *toBuilder) replace(n ast.Node, text func(r *refactor.Rewrite) string) {
	b.edits = append(b.edits, func(r *refactor.Rewrite) { r.Replace(n, text(r)) })
}

func (b *toBuilder) toString(conversion inspector.Cursor) bool {
	call, ok := conversion.Node().(*ast.CallExpr)
	if !ok || !b.Package.IsConversion(call) || !source.IsString(b.Package.Info.TypeOf(call)) {
		return false
	}
	text := b.name + ".String()"
	if !types.Identical(b.Package.Info.TypeOf(call), types.Typ[types.String]) {
		text = b.Source(call.Fun) + "(" + text + ")"
	}
	b.replace(call, func(*refactor.Rewrite) string { return text })
	return true
}

func (b *toBuilder) sliceUse(use inspector.Cursor) bool {
	pkg, parent, name := b.Package, use.Parent(), b.name
	switch {
	case !pkg.IsPrivate(b.V):
		return false
	case pkg.Callee(parent.Node()) == "len" && !b.holdsRunes():
		b.replace(parent.Node(), func(*refactor.Rewrite) string { return name + ".Len()" })
		return true
	case use.ParentEdgeKind() == edge.CallExpr_Args && use.ParentEdgeIndex() == 0 && pkg.Callee(parent.Node()) != "":
		assign, ok := parent.Parent().Node().(*ast.AssignStmt)
		return ok && pkg.Var(assign.Lhs[0]) == b.V // which is checked by itself
	case use.ParentEdgeKind() != edge.AssignStmt_Lhs:
		return b.toString(parent)
	}
	assign := parent.Node().(*ast.AssignStmt)
	call, ok := assign.Rhs[0].(*ast.CallExpr)
	if !ok || len(assign.Lhs) != 1 || assign.Tok != token.ASSIGN || !source.InList(parent) || len(call.Args) < 2 || pkg.Var(call.Args[0]) != b.V {
		return false
	}
	added, method := call.Args[1:], "WriteByte"
	switch callee := pkg.Callee(call); {
	case callee == "unicode/utf8.AppendRune":
		method = "WriteRune"
	case callee != "append" || slices.ContainsFunc(added[1:], func(e ast.Expr) bool { return !effects.IsSimple(pkg, e) || pkg.Mentions(e, b.V) }):
		return false
	case b.holdsRunes() && call.Ellipsis.IsValid():
		return false
	case b.holdsRunes():
		method = "WriteRune"
	case call.Ellipsis.IsValid() && source.IsString(pkg.Info.TypeOf(added[0])):
		method = ""
	case call.Ellipsis.IsValid():
		method = "Write"
	}
	b.replace(assign, func(r *refactor.Rewrite) string {
		var lines []string
		for _, e := range added {
			if method == "" {
				lines = append(lines, name+"."+writeCall(r, e))
			} else {
				lines = append(lines, name+"."+method+"("+r.Edited(e)+")")
			}
		}
		return strings.Join(lines, "\n")
	})
	return true
}

func (b *toBuilder) bufferUse(use inspector.Cursor) bool {
	if call, ok := source.CallOn(use); ok {
		switch source.MethodCalled(use) {
		case "Write", "WriteByte", "WriteRune", "WriteString", "Len", "Grow", "String":
			return true
		case "Bytes":
			return b.toString(call.Parent())
		}
		return false
	}
	if use.ParentEdgeKind() == edge.UnaryExpr_X {
		use = use.Parent()
	}
	if use.ParentEdgeKind() != edge.CallExpr_Args || !source.Is[*types.Pointer](b.Package.Info.TypeOf(use.Node().(ast.Expr))) {
		return false
	}
	call := use.Parent().Node().(*ast.CallExpr)
	if b.Package.Facts(call).Has(stdfacts.OnlyWrites) {
		return use.ParentEdgeIndex() == 0
	}
	parameter, ok := b.Package.ParameterOf(use)
	return ok && parameter.Type().String() == "io.Writer" && !assertsTypes(b.Package)
}

// assertsTypes reports whether the package ever asks what type an io.Writer has.
func assertsTypes(pkg *source.Package) bool {
	return slices.ContainsFunc(slices.Collect(pkg.Root.Preorder((*ast.TypeAssertExpr)(nil))), func(c inspector.Cursor) bool {
		t := pkg.Info.TypeOf(c.Node().(*ast.TypeAssertExpr).X)
		return t == nil || t.String() == "io.Writer"
	})
}
