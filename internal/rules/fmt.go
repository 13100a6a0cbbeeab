package rules

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

var fmtOverhead = &Rule{
	Cause: "fmt-overhead",
	Title: "fmt does what concatenation and strconv can",
	Why: "fmt parses its format at run time, and takes each operand in an interface, which as a rule " +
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
	Rewrite: "Replaces Sprintf, Sprint, Sprintln and their F forms when every verb is plain (%s %d %v %q %x %t %c %f %g) " +
		"and every operand has a basic type, or a String method that cannot panic. Many numbers are appended to a buffer on the stack. A writer still gets exactly one Write, unless it is a strings.Builder or the function's own bytes.Buffer.",
	EdgeCases: []string{"%s", "100%", "%!", "\x7f", "`"},
	signs:     []string{"fmt.Sprint"},
	match: func(s site) []match {
		var matches []match
		for _, c := range nodesOf[*ast.CallExpr](s) {
			name, ok := strings.CutPrefix(s.Package.Callee(c.Node()), "fmt.")
			if ok && (strings.HasPrefix(name, "Sprint") || strings.HasPrefix(name, "Fprint") || strings.HasPrefix(name, "Append") || name == "Errorf") {
				matches = append(matches, matchFmt(s, c, name))
			}
		}
		return matches
	},
}

func matchFmt(s site, c inspector.Cursor, name string) match {
	const largestBox = 24 // a slice's header
	call := c.Node().(*ast.CallExpr)
	m := match{
		anchor: call.Lparen, editAt: call.Pos(),
		claims: func(sample hotspot.Sample) bool {
			if sample.Callees.Enters("fmt." + name) {
				// What Fprintf's writer does is not fmt's cost.
				return sample.Callees[0].Function == "fmt."+name && (name[0] != 'F' || len(sample.Callees) == 1 || sample.Callees[1:].Enters("fmt.", "runtime."))
			}
			return sample.Callees.Enters("runtime.convT") || allocatesDirectly(sample) && sample.ObjectSize <= largestBox
		},
		summary: fmt.Sprintf("fmt.%s boxes its operands and works out how to print them at run time.", name),
		remedy:  "Use concatenation and strconv.",
		plan:    func() ([]fix, error) { return planFmt(s.File, c, name) },
	}
	switch name[0] {
	case 'E':
		m.remedy = "Return an error that was made beforehand, or a type that formats its message only when Error is called."
		m.plan = nil
	case 'A':
		m.remedy = "Use append and strconv's Append functions."
		m.plan = nil
	case 'F':
		m.remedy = "Write the parts directly, with strconv for the numbers."
	}
	return m
}

func planFmt(file *source.File, c inspector.Cursor, name string) ([]fix, error) {
	pkg, call := file.Package, c.Node().(*ast.CallExpr)
	args, toWriter := call.Args, name[0] == 'F'
	switch kind := c.ParentEdgeKind(); {
	case call.Ellipsis.IsValid() || len(args) == 1 && source.Is[*types.Tuple](pkg.Info.TypeOf(args[0])):
		return nil, errors.New("the operands are not listed one by one")
	case kind == edge.GoStmt_Call || kind == edge.DeferStmt_Call || kind == edge.ExprStmt_X && !toWriter:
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
	if len(pieces) == 1 && pieces[0].function != "" {
		description = fmt.Sprintf("replace fmt.%s by %s.%s", name, path.Base(pieces[0].importPath), pieces[0].function)
	}
	joined := fix{description, func(r *source.Rewrite) {
		text := concatenate(r, call.Pos(), pieces)
		if kind := c.ParentEdgeKind(); kind == edge.IndexExpr_X || kind == edge.SliceExpr_X {
			text = "(" + text + ")"
		}
		r.Replace(call, text)
	}}

	write := c
	switch parent := pkg.Callee(c.Parent().Node()); {
	case toWriter:
		onlyBytes := len(pieces) == 1 && pieces[0].function == "" && pieces[0].operand != nil && isBytes(pkg.Info.TypeOf(pieces[0].operand)) && !hasMethods(pkg.Info.TypeOf(pieces[0].operand), "String")
		if onlyBytes && !leavesBytesAlone(file, call.Args[0], c) {
			return nil, fmt.Errorf("%s may change %s while it is written, where fmt gave it a copy", brief(call.Args[0]), brief(pieces[0].operand))
		}
		joined = fix{fmt.Sprintf("replace fmt.%s by one write", name), func(r *source.Rewrite) {
			text := "Write([]byte(" + concatenate(r, call.Pos(), pieces) + "))"
			if onlyBytes {
				text = "Write(" + file.Source(pieces[0].operand) + ")"
			} else if isStringBuffer(pkg.Info.TypeOf(call.Args[0])) {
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
			return []fix{appended, joined}, nil
		}
		return []fix{joined}, nil
	}
	if split, ok := splitWrites(file, write, pieces); ok {
		split.description = fmt.Sprintf("replace fmt.%s by direct writes", name)
		return []fix{split, joined}, nil
	}
	return []fix{joined}, nil
}

// splitWrites replaces a statement that writes pieces to a buffer by a write
// for each, where no one can tell.
func splitWrites(file *source.File, write inspector.Cursor, pieces []piece) (fix, bool) {
	pkg, call := file.Package, write.Node().(*ast.CallExpr)
	buffer := receiverOf(pkg, call)
	if buffer == nil {
		if buffer = call.Args[0]; !isStringBuffer(pkg.Info.TypeOf(buffer)) {
			return fix{}, false
		}
	}
	var operands []ast.Expr
	for _, p := range pieces {
		if p.operand != nil && (!pure(pkg, p.operand) || p.mutable) {
			return fix{}, false
		} else if p.operand != nil {
			operands = append(operands, p.operand)
		}
	}
	if len(pieces) < 2 || write.ParentEdgeKind() != edge.ExprStmt_X || !source.InList(write.Parent()) || !pure(pkg, buffer) || !takesPartsAlike(file, buffer, write, operands) {
		return fix{}, false
	}
	return fix{write: func(r *source.Rewrite) {
		var lines []string
		for _, p := range pieces {
			lines = append(lines, writerText(file, buffer)+".WriteString("+p.text(r, call.Pos())+")")
		}
		r.Replace(call, strings.Join(lines, "\n"))
	}}, true
}

func isStringBuffer(t types.Type) bool {
	name := types.Unalias(t).String()
	return name == "*strings.Builder" || name == "*bytes.Buffer"
}

func writerText(file *source.File, w ast.Expr) string {
	if address, ok := w.(*ast.UnaryExpr); ok && address.Op == token.AND {
		if _, literal := address.X.(*ast.CompositeLit); !literal {
			w = address.X
		}
	}
	return operand(file, w)
}

// concatenate joins pieces with +, on as many lines as they need.
func concatenate(r *source.Rewrite, at token.Pos, pieces []piece) string {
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
	later := following(pkg, call)
	for _, earlier := range slices.Backward(pieces) {
		if earlier.operand == nil {
			continue
		}
		if effect := firstEffect(pkg, later); effect != nil && (earlier.mutable || !settled(pkg, earlier.operand)) {
			return fmt.Errorf("%s may change %s before it is printed", brief(effect), brief(earlier.operand))
		}
		later = append(later, earlier.operand)
	}
	return nil
}
