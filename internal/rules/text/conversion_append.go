package text

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// This file adds text to a slice or a buffer without making a string of it first.
//
// One append writes all of the text in place, or none of it. Several may write a
// part, and then move to a new array. So only a slice that no one else can see gets
// its text piece by piece.

// scratch is an empty slice that the compiler keeps on the stack.
const scratch = "make([]byte, 0, 128)"

// appended rewords append(dst, text...), the call at c.
func (f *flipper) appended(c inspector.Cursor, text ast.Expr) rewording {
	pkg, first := f.Package, c.Node().(*ast.CallExpr).Args[0]
	dst, callee, own := f.Source(first), pkg.Callee(text), isOwnSlice(pkg, pkg.Var(first))
	whole := "append(" + escapeVerbs(dst) + ", %s...)"
	if r, ok := runeOf(f.File, text); ok && f.Allows("go1.18") {
		return rewording{text: f.Qualify(text.Pos(), "unicode/utf8", "AppendRune") + "(" + dst + ", " + r + ")", temporary: text}
	}
	if formatted := f.formattedTo(dst, text); formatted.text != "" {
		if own || callee == "strconv.FormatUint" || callee == "strconv.FormatBool" { // whose twins append once
			return formatted
		}
		return f.formattedTo(scratch, text).within(whole, token.ILLEGAL)
	}
	if terms := pkg.Summands(text); len(terms) > 1 && effects.IsSimple(pkg, text) && !slices.ContainsFunc(terms, func(e ast.Expr) bool { return pkg.Converted(e) != nil }) {
		if own && !pkg.Mentions(text, pkg.Var(first)) {
			return rewording{text: f.appendEach(dst, terms), temporary: text}
		}
		return f.appendedWithRoom(c, text, terms)
	}
	if call, ok := text.(*ast.CallExpr); ok && pkg.IsConversion(call) && source.IsBytes(pkg.Info.TypeOf(call)) {
		if inner := f.appended(c, call.Args[0]); inner.temporary != nil && inner.unless == "" {
			return inner
		}
	}
	return f.flip(text).within(whole, token.ILLEGAL)
}

// appendedWithRoom grows the slice as the one append would have, so that the parts all fit.
func (f *flipper) appendedWithRoom(c inspector.Cursor, text ast.Expr, terms []ast.Expr) rewording {
	pkg, first := f.Package, c.Node().(*ast.CallExpr).Args[0]
	grown := fmt.Sprintf("append(%[1]s, make([]byte, %s)...)[:len(%[1]s)]", f.Source(first), f.totalLength(terms))
	if f.Allows("go1.21") {
		grown = fmt.Sprintf("%s(%s, %s)", f.Qualify(text.Pos(), "slices", "Grow"), f.Source(first), f.totalLength(terms))
	}
	found := rewording{text: f.appendEach(grown, terms), temporary: text}
	if parts, _ := c.FindNode(text); effects.Of(pkg, parts).Sees(effects.AnyBytes) {
		found.unless = "a part reads the bytes that an earlier one overwrites"
	} else if !effects.ChangesNothing(pkg, first) {
		found.unless = source.Brief(first) + " has an effect"
	}
	return found
}

func (f *flipper) appendEach(dst string, terms []ast.Expr) string {
	for _, term := range f.sources(terms) {
		dst = "append(" + dst + ", " + term + "...)"
	}
	return dst
}

// formattedTo returns the Append twin of the call that makes text. dst is given as source.
func (f *flipper) formattedTo(dst string, text ast.Expr) rewording {
	pkg := f.Package
	call, _ := text.(*ast.CallExpr)
	appending := func(function, args string) rewording {
		return rewording{text: function + "(" + dst + ", " + args + ")", temporary: text}
	}
	switch callee := pkg.Callee(text); {
	case callee == "strconv.Itoa":
		return appending(f.Qualify(text.Pos(), "strconv", "AppendInt"), "int64("+f.Source(call.Args[0])+"), 10")
	case stdfacts.Of(callee).Has(stdfacts.HasAppendForm) && !pkg.Spreads(call):
		return appending(f.Qualify(text.Pos(), "strconv", "Append"+strings.TrimPrefix(source.LastName(callee), "Format")), strings.Join(f.sources(call.Args), ", "))
	case callee == "(time.Time).Format" && pkg.ReceiverOf(call) != nil && effects.ChangesNothing(pkg, call) && pkg.Info.TypeOf(pkg.ReceiverOf(call)).String() == "time.Time":
		return appending(f.Operand(pkg.ReceiverOf(call))+".AppendFormat", f.Source(call.Args[0]))
	}
	return rewording{}
}

// isOwnSlice reports whether v is a slice that its function makes and appends to, and
// whose array and capacity no other code sees.
func isOwnSlice(pkg *source.Package, v *types.Var) bool {
	if v == nil || !pkg.IsPrivate(v) {
		return false
	}
	if d, declared := pkg.DeclarationOf(v); !declared || d.Value.Valid() && !pkg.IsNew(d.Value.Node().(ast.Expr)) {
		return false
	}
	assigned, regrown := 0, 0
	for _, use := range pkg.Uses(v) {
		switch {
		case source.Assigned(use):
			assigned++
		case isRegrown(pkg, use, v):
			regrown++
		case flow.Reaches(pkg, use, flow.Capacity|flow.Kept):
			return false
		}
	}
	return assigned == regrown
}

// isRegrown reports whether use is the source of v = append(v, ...) or v = v[:0], or the like.
func isRegrown(pkg *source.Package, use inspector.Cursor, v *types.Var) bool {
	for c := use; ; c = c.Parent() {
		switch parent := c.Parent().Node().(type) {
		case *ast.AssignStmt:
			return len(parent.Lhs) == 1 && pkg.Var(parent.Lhs[0]) == v
		case *ast.SliceExpr:
			if !pkg.StaysWithin(c.Parent()) {
				return false
			}
		case *ast.CallExpr:
			if c.ParentEdgeIndex() != 0 || !pkg.Facts(parent).Has(stdfacts.Appends) {
				return false
			}
		default:
			return false
		}
	}
}

// written is for Write and WriteString of the standard buffers, which treat
// strings and bytes alike.
func (f *flipper) written(c inspector.Cursor, call *ast.CallExpr) rewording {
	pkg, text := f.Package, call.Args[0]
	buffer := pkg.ReceiverOf(call)
	if buffer == nil || !writesAlike(pkg, buffer) {
		return rewording{}
	}
	to, buffered := escapeVerbs(f.Source(buffer)), strings.Contains(pkg.Info.TypeOf(buffer).String(), "bufio")
	if r, ok := runeOf(f.File, text); ok {
		found := rewording{text: f.Source(buffer) + ".WriteRune(" + r + ")", temporary: text}
		if !textbuf.LeavesBytesAlone(f.File, buffer, c) { // WriteRune wants room for the longest rune
			found.unless = "what " + source.Brief(buffer) + " writes to is in use elsewhere when it fills up"
		}
		return found
	}
	if source.IsBytes(pkg.Info.TypeOf(text)) {
		return f.flip(text).within(to+".WriteString(%s)", token.ILLEGAL)
	}
	if terms := pkg.Summands(text); len(terms) > 1 && source.InList(c.Parent()) && c.ParentEdgeKind() == edge.ExprStmt_X && effects.IsSimple(pkg, buffer) && effects.ChangesNothing(pkg, text) && !buffered {
		if !textbuf.TakesPartsAlike(f.File, buffer, c, terms[1:]) {
			return rewording{text: f.Source(buffer) + ".Write(" + f.appendEach(scratch, terms) + ")", temporary: text}
		}
		var lines []string
		for _, term := range terms {
			lines = append(lines, f.Source(buffer)+"."+writeCall(f.Rewrite, term))
		}
		return rewording{text: strings.Join(lines, "\n"), temporary: text}
	}
	found := f.flip(text).within(to+".Write(%s)", token.ILLEGAL)
	if !textbuf.LeavesBytesAlone(f.File, buffer, c) && pkg.Callee(text) != "(*bufio.Scanner).Text" {
		found.unless = "the text is made from bytes of " + source.Brief(buffer) + " itself"
	}
	return found
}

// writesAlike reports whether Write and WriteString of w do the same. A bufio.Writer
// passes a long text on to the method of the same name, so its own writer must be known.
func writesAlike(pkg *source.Package, w ast.Expr) bool {
	switch strings.TrimPrefix(types.Unalias(pkg.Info.TypeOf(w)).String(), "*") {
	case "strings.Builder", "bytes.Buffer":
		return true
	case "bufio.Writer":
		made, fixed := pkg.FixedValue(w)
		if !fixed || !pkg.Calls(made.Node(), "bufio.NewWriter") {
			return false
		}
		beneath := pkg.Info.TypeOf(made.Node().(*ast.CallExpr).Args[0])
		return (textbuf.IsPointer(beneath) || beneath.String() == "*os.File") && !pkg.AnyUse(pkg.Var(w), func(use inspector.Cursor) bool {
			return source.MethodCalled(use) == "Reset"
		})
	}
	return false
}
