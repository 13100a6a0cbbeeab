package text

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
)

// A rewording is an expression written another way. The zero one means that there is none.
type rewording struct {
	text      string
	op        token.Token // the outermost, if it is a binary expression
	temporary ast.Expr    // a copy that it does without, if any
	unless    string      // a condition under which it is wrong, and that the code does not rule out
}

// within puts the rewording in place of the %s in format.
func (w rewording) within(format string, op token.Token) rewording {
	if w.text == "" {
		return w
	}
	return rewording{fmt.Sprintf(format, w.text), op, w.temporary, w.unless}
}

func escapeVerbs(text string) string { return strings.ReplaceAll(text, "%", "%%") }

// A flipper writes a string as bytes, and bytes as a string, without a copy.
// What it writes may only be read, and at once.
type flipper struct {
	*refactor.Rewrite
	// dissolved is a variable that is being replaced by its value, a conversion.
	dissolved *types.Var
	value     ast.Expr
}

func (f *flipper) flip(e ast.Expr) rewording {
	pkg := f.Package
	e = ast.Unparen(e)
	if pkg.Info.Types[e].Value != nil && source.IsString(pkg.Info.TypeOf(e)) {
		return rewording{text: "[]byte(" + f.Source(e) + ")"}
	}
	if f.dissolved != nil && pkg.Var(e) == f.dissolved {
		return f.flip(f.value)
	}
	call, ok := e.(*ast.CallExpr)
	if !ok || pkg.Spreads(call) {
		return rewording{}
	}
	switch callee := pkg.Callee(call); {
	case pkg.IsConversion(call):
		return f.unconverted(call)
	case callee == "(*bufio.Scanner).Text", callee == "(*bytes.Buffer).String" && isNonNilBuffer(pkg, pkg.ReceiverOf(call)):
		if from := pkg.ReceiverOf(call); from != nil && len(pkg.Info.Selections[ast.Unparen(call.Fun).(*ast.SelectorExpr)].Index()) == 1 {
			return rewording{text: f.Source(from) + ".Bytes()", temporary: call}
		}
	case stdfacts.TwinOf(callee).ReturnsText:
		return f.twinCall(call, stdfacts.TwinOf(callee))
	}
	return rewording{}
}

// isNonNilBuffer matters as String, unlike Bytes, accepts a nil Buffer.
func isNonNilBuffer(pkg *source.Package, e ast.Expr) bool {
	if e == nil {
		return false
	}
	value, fixed := pkg.FixedValue(e)
	return !source.Is[*types.Pointer](pkg.Info.TypeOf(e)) || fixed && pkg.IsNew(value.Node().(ast.Expr))
}

// unconverted returns the operand of string(b) or []byte(s).
func (f *flipper) unconverted(conversion *ast.CallExpr) rewording {
	pkg, inner := f.Package, conversion.Args[0]
	to, from := pkg.Info.TypeOf(conversion), pkg.Info.TypeOf(inner)
	switch {
	case source.IsString(to) && source.IsBytes(from):
		return rewording{text: f.Source(inner), temporary: conversion}
	case !source.IsBytes(to) || !source.IsString(from):
		return rewording{}
	case pkg.Info.Types[inner].Value != nil:
		return rewording{text: refactor.Convert(f.Source(inner), from, types.String)}
	}
	if _, sum := inner.(*ast.BinaryExpr); sum {
		return rewording{text: refactor.Convert(f.Source(inner), from, types.String), op: token.ADD, temporary: conversion}
	}
	return rewording{text: refactor.Convert(f.Source(inner), from, types.String), temporary: conversion}
}

func (f *flipper) twinCall(call *ast.CallExpr, t stdfacts.Twin) rewording {
	args, found := f.sources(call.Args), rewording{}
	for i, arg := range call.Args {
		// A later argument could change bytes that an earlier one used to copy.
		if found.temporary != nil && !effects.ChangesNothing(f.Package, arg) {
			return rewording{}
		}
		if i < t.TextArguments {
			flipped := f.flip(arg)
			// The compiler spares the copy of a string that the bytes package only reads.
			if flipped.text == "" && found.temporary != nil && t.Library == "bytes" && !t.ReturnsText {
				flipped.text = "[]byte(" + args[i] + ")"
			} else if flipped.text == "" {
				return rewording{}
			}
			args[i], found.temporary = flipped.text, cmp.Or(found.temporary, flipped.temporary)
		}
	}
	switch receiver := f.Package.ReceiverOf(call); {
	case found.temporary == nil:
		return rewording{}
	case t.Library != "" && (t.Name != "ReplaceAll" || f.Allows("go1.12")):
		found.text = f.Qualify(call.Pos(), t.Library, t.Name)
	case receiver != nil && f.Package.Info.TypeOf(receiver).String() == "*regexp.Regexp":
		found.text = f.Source(receiver) + "." + t.Name
	default:
		return rewording{}
	}
	found.text += "(" + strings.Join(args, ", ") + ")"
	return found
}

// asString returns bytes as a string that is only compared, which needs no copy.
func (f *flipper) asString(e ast.Expr) rewording {
	if flipped := f.flip(e); flipped.text != "" {
		return flipped
	}
	if f.Package.Info.Types[e].IsNil() {
		return rewording{text: `""`}
	}
	return rewording{text: "string(" + f.Source(e) + ")"}
}

func (f *flipper) sources(list []ast.Expr) []string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = f.Source(e)
	}
	return texts
}
