package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// FmtOverhead finds formatting that does not need fmt:
//
//	fmt.Sprintf("%s:%d", host, port)  =>  host + ":" + strconv.Itoa(port)
var FmtOverhead = &rule.Rule{
	Cause: "fmt-overhead",
	Title: "fmt does what concatenation and strconv can",
	Why: "fmt parses its format at run time, and takes each operand in an interface, which usually " +
		"allocates a copy. With plain verbs, all of that can be decided when the code is written.",
	Before: `key := fmt.Sprintf("%s:%d", host, port)`,
	After:  `key := host + ":" + strconv.Itoa(port)`,
	Traps: []string{
		"An operand has a String, Error or Format method, which fmt calls, even on nil.",
		"A large uint64 does not fit strconv.Itoa, and a float32 prints other digits as a float64.",
		"Sprint puts a space between operands only when neither is a string.",
		"One Write becomes several, or goes to a WriteString that a wrapper did not override.",
		"fmt copies its operands first; a writer may overwrite bytes that it is given directly.",
	},
	Rewrite: "Replaces Sprintf, Sprint, Sprintln and their F forms when every verb is plain (%s %d %02d %v %q %x %t %c %f %g) " +
		"and every operand has a basic type, or a String method that cannot panic. Many numbers are appended to a buffer on the stack. A writer still gets exactly one Write, unless it is a strings.Builder or the function's own bytes.Buffer.",
	EdgeCases: []string{"%s", "100%", "%!", "\x7f", "`"},
	Signs:     []string{"fmt.Sprint"},
	Match:     rule.EachNode(matchFmt),
}

func matchFmt(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	const largestBox = 24 // a slice's header
	if !s.Package.Calls(call, "fmt.Sprint", "fmt.Fprint", "fmt.Append", "fmt.Errorf") {
		return rule.Match{}, false
	}
	name := source.LastName(s.Package.Callee(call))
	m := rule.Match{
		Anchor: call.Lparen, EditAt: call.Pos(),
		Claims: func(sample hotspot.Sample) bool {
			if sample.Callees.Enters("fmt." + name) {
				// What Fprintf's writer does is not fmt's cost.
				return sample.Callees[0].Function == "fmt."+name && (name[0] != 'F' || len(sample.Callees) == 1 || sample.Callees[1:].Enters("fmt.", "runtime."))
			}
			return sample.Callees.Enters("runtime.convT") || rule.AllocatesDirectly(sample) && sample.ObjectSize <= largestBox
		},
		Summary: fmt.Sprintf("fmt.%s boxes its operands and works out how to print them at run time.", name),
		Remedy:  "Use concatenation and strconv.",
		Plan:    func() ([]rule.Fix, error) { return planFmt(s.File, c, name) },
	}
	m.Kind = fmt.Sprint(name[:1], len(source.LoopsAround(c)))
	if s.Package.Calls(c.Parent().Node(), "panic", "errors.New", "log.", "(*log.") { // such a one is a message, and not of the function's work
		m.Kind = ""
	}
	switch name[0] {
	case 'E':
		m.Remedy = "Return an error that was made beforehand, or a type that formats its message only when Error is called."
		m.Plan = rule.Declines("callers can tell an error's type, and what it wraps")
	case 'A':
		m.Remedy = "Use append and strconv's Append functions."
		m.Plan = rule.Declines("several appends may leave a part of the text in the old array, where one leaves none")
	case 'F':
		m.Remedy = "Write the parts directly, with strconv for the numbers."
		m.Kind, m.AllOrNone = m.Kind+" "+s.Source(source.WithoutAddress(call.Args[0])), true
	}
	return m, true
}

func planFmt(file *source.File, c inspector.Cursor, name string) ([]rule.Fix, error) {
	pkg, call := file.Package, c.Node().(*ast.CallExpr)
	args, toWriter := call.Args, name[0] == 'F'
	switch {
	case call.Ellipsis.IsValid() || pkg.Spreads(call):
		return nil, errors.New("the operands are not listed one by one")
	case source.IsPostponed(c) || c.ParentEdgeKind() == edge.ExprStmt_X && !toWriter:
		return nil, errors.New("the call is deferred, or its result is not used")
	case !file.Predeclared(call.Pos(), "string", "byte", "rune", "int", "int64", "uint64", "float64"):
		return nil, errors.New("a predeclared type's name has another meaning here")
	}
	if toWriter {
		args = args[1:]
	}
	pieces, err := piecesOf(file, name, args)
	if err != nil {
		return nil, err
	}
	if err := checkOperandOrder(pkg, c, pieces); err != nil {
		return nil, err
	}
	description := fmt.Sprintf("replace fmt.%s by concatenation", name)
	if len(pieces) == 1 && pieces[0].function != "" && pieces[0].width == 0 {
		description = fmt.Sprintf("replace fmt.%s by %s.%s", name, path.Base(pieces[0].importPath), pieces[0].function)
	}
	joined := rule.Fix{Description: description, Write: func(r *refactor.Rewrite) {
		text := concatenate(r, call.Pos(), pieces)
		if kind := c.ParentEdgeKind(); kind == edge.IndexExpr_X || kind == edge.SliceExpr_X {
			text = "(" + text + ")"
		}
		r.Replace(call, text)
	}}

	write := c
	switch parent := pkg.Callee(c.Parent().Node()); {
	case toWriter:
		onlyBytes := len(pieces) == 1 && pieces[0].function == "" && pieces[0].operand != nil && source.IsBytes(pkg.Info.TypeOf(pieces[0].operand)) && !source.HasMethods(pkg.Info.TypeOf(pieces[0].operand), "String")
		if onlyBytes && !textbuf.LeavesBytesAlone(file, call.Args[0], c) {
			return nil, fmt.Errorf("%s may change %s while it is written, where fmt gave it a copy", source.Brief(call.Args[0]), source.Brief(pieces[0].operand))
		}
		joined = rule.Fix{Description: fmt.Sprintf("replace fmt.%s by one write", name), Write: func(r *refactor.Rewrite) {
			text := "Write([]byte(" + concatenate(r, call.Pos(), pieces) + "))"
			if onlyBytes {
				text = "Write(" + file.Source(pieces[0].operand) + ")"
			} else if textbuf.IsPointer(pkg.Info.TypeOf(call.Args[0])) {
				text = "WriteString(" + concatenate(r, call.Pos(), pieces) + ")"
			}
			r.Replace(call, writerText(file, call.Args[0])+"."+text)
		}}
		if pkg.Info.Types[call.Args[0]].IsNil() {
			return nil, errors.New("the writer is nil")
		}
	case parent == "(*strings.Builder).WriteString" || parent == "(*bytes.Buffer).WriteString":
		write = c.Parent()
	default:
		if appended, ok := appendedPieces(file, c, pieces); ok {
			return []rule.Fix{appended, joined}, nil
		}
		return []rule.Fix{joined}, nil
	}
	if split, ok := splitWrites(file, write, pieces); ok {
		split.Description = fmt.Sprintf("replace fmt.%s by direct writes", name)
		return []rule.Fix{split, joined}, nil
	}
	return []rule.Fix{joined}, nil
}

// splitWrites replaces a statement that writes pieces to a buffer by a write
// for each, where no one can tell.
func splitWrites(file *source.File, write inspector.Cursor, pieces []piece) (rule.Fix, bool) {
	pkg, call := file.Package, write.Node().(*ast.CallExpr)
	buffer := pkg.ReceiverOf(call)
	if buffer == nil {
		if buffer = call.Args[0]; !textbuf.IsPointer(pkg.Info.TypeOf(buffer)) {
			return rule.Fix{}, false
		}
	}
	var operands []ast.Expr
	for _, p := range pieces {
		if p.operand != nil && (!effects.IsSimple(pkg, p.operand) || p.mutable) {
			return rule.Fix{}, false
		} else if p.operand != nil {
			operands = append(operands, p.operand)
		}
	}
	if len(pieces) < 2 || write.ParentEdgeKind() != edge.ExprStmt_X || !source.InList(write.Parent()) || !effects.IsSimple(pkg, buffer) || !textbuf.TakesPartsAlike(file, buffer, write, operands) {
		return rule.Fix{}, false
	}
	return rule.Fix{Write: func(r *refactor.Rewrite) {
		var lines []string
		for _, p := range pieces {
			lines = append(lines, writerText(file, buffer)+".WriteString("+p.text(r, call.Pos())+")")
		}
		r.Replace(call, strings.Join(lines, "\n"))
	}}, true
}

func writerText(file *source.File, w ast.Expr) string {
	if address, ok := w.(*ast.UnaryExpr); ok && address.Op == token.AND {
		if _, literal := address.X.(*ast.CompositeLit); !literal {
			w = address.X
		}
	}
	return file.Operand(w)
}

// concatenate joins pieces with +, on as many lines as they need.
func concatenate(r *refactor.Rewrite, at token.Pos, pieces []piece) string {
	const lineWidth = 80
	text := `""`
	for i, p := range pieces {
		switch next := p.text(r, at); {
		case i == 0:
			text = next
		case len(text)-strings.LastIndex(text, "\n")+len(next) > lineWidth && p.operand != nil:
			text += " +\n" + next
		default:
			text += " + " + next
		}
	}
	return text
}

// checkOperandOrder refuses where a later call, in an operand or in the rest of
// the statement, could change an operand. Go fixes the order of calls, but not
// when a variable between them is read.
func checkOperandOrder(pkg *source.Package, call inspector.Cursor, pieces []piece) error {
	later := effects.Following(pkg, call)
	for _, earlier := range slices.Backward(pieces) {
		if earlier.operand == nil {
			continue
		}
		if effect := effects.FirstEffect(pkg, later); effect != nil && (earlier.mutable || !effects.Settled(pkg, earlier.operand)) {
			return fmt.Errorf("%s may change %s before it is printed", source.Brief(effect), source.Brief(earlier.operand))
		}
		later = append(later, earlier.operand)
	}
	return nil
}

// appendedPieces builds the text in a buffer on the stack. That pays where
// concatenation would first make a string of each of many operands.
func appendedPieces(file *source.File, c inspector.Cursor, pieces []piece) (rule.Fix, bool) {
	const many, roomEach, mostRoom = 3, 16, 256
	converted, room := 0, 0
	for _, p := range pieces {
		if room += len(p.literal); p.operand != nil {
			room += roomEach
		}
		if p.function != "" {
			converted++
		}
		if p.width > 0 { // which would be joined to its zeros first
			converted++
		}
	}
	statement, ok := effects.StatementBefore(file.Package, c)
	if !ok || converted < many || room > mostRoom || !file.Predeclared(statement.Node().Pos(), "make", "append") || slices.ContainsFunc(pieces, func(p piece) bool {
		return p.mayBeLong(file.Package) || p.operand != nil && !effects.ChangesNothing(file.Package, p.operand) || p.importPath == "encoding/hex" && !file.Allows("go1.22")
	}) {
		return rule.Fix{}, false
	}
	return rule.Fix{Description: "append the parts to a buffer on the stack", Write: func(r *refactor.Rewrite) {
		call := c.Node().(*ast.CallExpr)
		buf := r.Name(c, nil, "buf", "text")
		lines := []string{fmt.Sprintf("%s := make([]byte, 0, %d)", buf, (room+roomEach-1)/roomEach*roomEach)}
		for _, p := range pieces {
			lines = append(lines, buf+" = "+p.appendedTo(r, call, buf))
		}
		r.InsertBefore(statement.Node(), strings.Join(lines, "\n"))
		r.Replace(call, "string("+buf+")")
	}}, true
}

// mayBeLong reports whether a piece could outgrow a buffer on the stack. That would then allocate more than fmt does.
func (p piece) mayBeLong(pkg *source.Package) bool {
	if p.operand == nil || p.function != "" && p.function != "Quote" && p.function != "EncodeToString" {
		return false
	}
	whole := p.operand
	if slice, ok := whole.(*ast.SliceExpr); ok {
		whole = slice.X
	}
	t := pkg.Info.TypeOf(whole)
	return pkg.Info.Types[whole].Value == nil && !source.IsByteArray(t) && source.BasicKind(t) != types.Byte && source.BasicKind(t) != types.Rune
}

func (p piece) appendedTo(r *refactor.Rewrite, at ast.Node, buf string) string {
	if p.width > 0 {
		helper := p.addHelper(r, at.Pos(), appendZeroPadded, "appendZeroPadded")
		return fmt.Sprintf("%s(%s, %s, %d)", helper, buf, p.argument, p.width)
	}
	function, args := "Append"+strings.TrimPrefix(p.function, "Format"), p.argument+p.extra
	switch p.function {
	case "":
		if len(p.literal) == 1 {
			return fmt.Sprintf("append(%s, %s)", buf, strconv.QuoteRune(rune(p.literal[0])))
		}
		return fmt.Sprintf("append(%s, %s...)", buf, p.text(r, at.Pos()))
	case "Itoa":
		function, args = "AppendInt", "int64("+r.Source(p.operand)+"), 10"
	case "EncodeToString":
		function = "AppendEncode"
	}
	return fmt.Sprintf("%s(%s, %s)", r.Qualify(at.Pos(), p.importPath, function), buf, args)
}
