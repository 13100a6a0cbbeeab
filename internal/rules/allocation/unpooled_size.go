package allocation

import (
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// planSized gives a bufio.Reader of text in memory no more room than that needs:
//
//	bufio.NewReader(bytes.NewReader(b))  =>  bufio.NewReaderSize(bytes.NewReader(b), min(len(b)+1, 4096))
//
// With the extra byte the buffer never fills up, which ReadLine and ReadSlice would report.
func (p *pooling) planSized() ([]rule.Fix, bool) {
	pkg := p.Package
	if pkg.Callee(p.call) != "bufio.NewReader" || !pkg.Calls(p.call.Args[0], "bytes.NewReader", "strings.NewReader", "bytes.NewBuffer") {
		return nil, false
	}
	text := p.call.Args[0].(*ast.CallExpr).Args[0]
	if from := pkg.Converted(text); from != nil && source.IsText(pkg.Info.TypeOf(from)) {
		text = from
	}
	statement, hasPlace := source.Statement(p.c)
	hasPlace = hasPlace && pkg.Var(text) != nil && pkg.NeverModified(pkg.Var(text)) && source.SameFunction(statement, p.c) && p.MeansSameAt(text, statement.Node().Pos()) && !source.HasGoto(p.c)
	hasMin := p.Allows("go1.21") && p.Predeclared(p.call.Pos(), "min")
	if pkg.Var(text) == nil || !hasMin && !hasPlace || !p.Predeclared(p.call.Pos(), "len") || seesBufferSize(pkg) {
		return nil, false
	}
	// Other code could wrap it in a second bufio.Reader, as it does a small one, and that would swallow input.
	if _, isLost := flow.LosesSight(pkg, pkg.Info.TypeOf(p.call), true); isLost {
		return nil, false
	}
	return rule.OneFix("make the bufio.Reader no larger than its input", func(r *refactor.Rewrite) {
		size := fmt.Sprintf("min(len(%s)+1, 4096)", p.Source(text))
		if !hasMin {
			size = r.Name(p.c, nil, "size", "bufSize")
			r.InsertBefore(statement.Node(), fmt.Sprintf("%[1]s := 4096\nif len(%[2]s) < %[1]s {\n%[1]s = len(%[2]s) + 1\n}", size, p.Source(text)))
		}
		r.Replace(p.call, fmt.Sprintf("%s(%s, %s)", r.Qualify(p.call.Pos(), "bufio", "NewReaderSize"), p.Source(p.call.Args[0]), size))
	}), true
}

// seesBufferSize reports whether the package makes a call of any bufio.Reader whose outcome depends on its size.
func seesBufferSize(pkg *source.Package) bool {
	const leastSize = 16 // bufio's
	return slices.ContainsFunc(slices.Collect(pkg.Root.Preorder((*ast.CallExpr)(nil))), func(c inspector.Cursor) bool {
		call := c.Node().(*ast.CallExpr)
		if pkg.Callee(call) == "(*bufio.Reader).Peek" {
			n, isConstant := pkg.ConstantInt(call.Args[0])
			return !isConstant || n > leastSize
		}
		return pkg.Calls(call, "(*bufio.Reader).Size", "(*bufio.Reader).Reset")
	})
}
