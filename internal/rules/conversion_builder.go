package rules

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

	"github.com/hotline/hotline/internal/code/source"
)

// matchBuffer starts from string(buf), buf.String() or string(buf.Bytes()).
func matchBuffer(s site, c inspector.Cursor, call *ast.CallExpr) (match, bool) {
	pkg, last := s.Package, call
	if pkg.IsConversion(call) && pkg.Callee(call.Args[0]) == "(*bytes.Buffer).Bytes" {
		last = call.Args[0].(*ast.CallExpr)
	}
	var v *types.Var
	switch {
	case !isString(pkg.Info.TypeOf(call)):
	case strings.HasPrefix(pkg.Callee(last), "(*bytes.Buffer).") && len(last.Args) == 0:
		if v = pkg.Var(receiverOf(pkg, last)); v != nil && strings.TrimPrefix(v.Type().String(), "*") != "bytes.Buffer" {
			v = nil
		}
	case pkg.IsConversion(call) && types.Identical(pkg.Info.TypeOf(call.Args[0]), byteSlice):
		v = pkg.Var(call.Args[0])
	}
	if v == nil || !source.IsLocal(v) {
		return match{}, false
	}
	b := &textBuffer{File: s.File, v: v}
	if b.declaration, _ = declarationOf(pkg, v); !b.statement.Valid() || !b.startsEmpty() || isBytes(v.Type()) && !isAppendedTo(pkg, v) {
		return match{}, false
	}
	return match{
		anchor: v.Pos(), editAt: v.Pos(),
		claims:  either(s.allocationIn(call, "runtime.slicebytetostring"), calling("bytes.(*Buffer).String")),
		summary: fmt.Sprintf("The text is built in %s, and then copied whole to make the string.", v.Name()),
		remedy:  "Build it in a strings.Builder, whose String copies nothing.",
		plan:    b.plan,
	}, true
}

// isAppendedTo reports whether v is assigned, and only as in v = f(v, ...) or v = f(v[:0], ...).
func isAppendedTo(pkg *source.Package, v *types.Var) bool {
	assignments := slices.DeleteFunc(slices.Clone(pkg.Uses(v)), func(use inspector.Cursor) bool { return !source.Assigned(use) })
	return len(assignments) > 0 && !slices.ContainsFunc(assignments, func(use inspector.Cursor) bool {
		assign, ok := use.Parent().Node().(*ast.AssignStmt)
		return !ok || !mentions(pkg, assign.Rhs[0], v)
	})
}

func (b *textBuffer) plan() ([]fix, error) {
	if !b.Allows("go1.10") {
		return nil, errors.New("strings.Builder needs Go 1.10, and go.mod names an older version")
	}
	const worthKeeping = 1024
	if n, _ := b.capacity(); n != nil {
		if size, _ := constantInt(b.Package, n); size > worthKeeping {
			return nil, fmt.Errorf("each string would keep all %d bytes of the buffer", size)
		} else if shadows(n, b.v) {
			return nil, fmt.Errorf("the capacity is that of another %s", b.v.Name())
		}
	}
	b.edits = nil
	check := b.bufferUse
	if isBytes(b.v.Type()) {
		check = b.sliceUse
	}
	for _, use := range b.Package.Uses(b.v) {
		if !check(use) {
			return nil, fmt.Errorf("line %d needs more of %s than a strings.Builder offers", b.Line(use.Node().Pos()), b.v.Name())
		}
	}
	return []fix{{"build " + b.v.Name() + " in a strings.Builder", func(r *source.Rewrite) {
		name, builder := b.v.Name(), r.Qualify(b.statement.Node().Pos(), "strings", "Builder")
		text := "var " + name + " " + builder
		if source.Is[*types.Pointer](b.v.Type()) {
			text = name + " := new(" + builder + ")"
		}
		if n, _ := b.capacity(); n != nil {
			text += "\n" + name + ".Grow(" + converted(b.Source(n), b.Package.Info.TypeOf(n), types.Int) + ")"
		}
		r.Replace(b.statement.Node(), text)
		// Inner edits come first, as an outer one takes in their text.
		for _, edit := range slices.Backward(b.edits) {
			edit(r)
		}
	}}}, nil
}

func (b *textBuffer) replace(n ast.Node, text func(r *source.Rewrite) string) {
	b.edits = append(b.edits, func(r *source.Rewrite) { r.Replace(n, text(r)) })
}

func (b *textBuffer) toString(conversion inspector.Cursor) bool {
	call, ok := conversion.Node().(*ast.CallExpr)
	if !ok || !b.Package.IsConversion(call) || !isString(b.Package.Info.TypeOf(call)) {
		return false
	}
	text := b.v.Name() + ".String()"
	if !types.Identical(b.Package.Info.TypeOf(call), types.Typ[types.String]) {
		text = b.Source(call.Fun) + "(" + text + ")"
	}
	b.replace(call, func(*source.Rewrite) string { return text })
	return true
}

func (b *textBuffer) sliceUse(use inspector.Cursor) bool {
	pkg, parent, name := b.Package, use.Parent(), b.v.Name()
	switch {
	case !private(pkg, b.v):
		return false
	case pkg.Callee(parent.Node()) == "len":
		b.replace(parent.Node(), func(*source.Rewrite) string { return name + ".Len()" })
		return true
	case use.ParentEdgeKind() == edge.CallExpr_Args && use.ParentEdgeIndex() == 0 && pkg.Callee(parent.Node()) != "":
		assign, ok := parent.Parent().Node().(*ast.AssignStmt)
		return ok && pkg.Var(assign.Lhs[0]) == b.v // which has its own turn
	case use.ParentEdgeKind() != edge.AssignStmt_Lhs:
		return b.toString(parent)
	}
	assign := parent.Node().(*ast.AssignStmt)
	call, ok := assign.Rhs[0].(*ast.CallExpr)
	if !ok || len(assign.Lhs) != 1 || assign.Tok != token.ASSIGN || !source.InList(parent) || len(call.Args) < 2 || pkg.Var(call.Args[0]) != b.v {
		return false
	}
	added, method := call.Args[1:], "WriteByte"
	switch callee := pkg.Callee(call); {
	case callee == "unicode/utf8.AppendRune":
		method = "WriteRune"
	case callee != "append" || slices.ContainsFunc(added[1:], func(e ast.Expr) bool { return !pure(pkg, e) || mentions(pkg, e, b.v) }):
		return false
	case call.Ellipsis.IsValid() && isString(pkg.Info.TypeOf(added[0])):
		method = ""
	case call.Ellipsis.IsValid():
		method = "Write"
	}
	b.replace(assign, func(r *source.Rewrite) string {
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

// These only write to the writer that they are given.
var plainWriters = []string{
	"fmt.Fprint", "io.WriteString", "encoding/xml.EscapeText", "encoding/json.NewEncoder", "encoding/binary.Write",
	"(*text/template.Template).Execute", "(*html/template.Template).Execute", "text/template.HTMLEscape", "html/template.HTMLEscape",
}

func (b *textBuffer) bufferUse(use inspector.Cursor) bool {
	if call, ok := callOn(use); ok {
		switch calledName(call.Node().(*ast.CallExpr)) {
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
	if hasPrefix(b.Package.Callee(call), plainWriters...) {
		return use.ParentEdgeIndex() == 0
	}
	parameter, ok := parameterOf(b.Package, use)
	return ok && parameter.Type().String() == "io.Writer" && !assertsTypes(b.Package)
}

// assertsTypes reports whether the package ever asks what type an io.Writer has.
func assertsTypes(pkg *source.Package) bool {
	for c := range pkg.Root.Preorder((*ast.TypeAssertExpr)(nil)) {
		if t := pkg.Info.TypeOf(c.Node().(*ast.TypeAssertExpr).X); t == nil || t.String() == "io.Writer" {
			return true
		}
	}
	return false
}
