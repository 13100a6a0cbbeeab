package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
)

// A piece is a part of what a fmt call prints: literal text, or an operand.
type piece struct {
	literal string
	raw     bool // it is all from a raw string

	operand ast.Expr
	mutable bool // it is bytes that could change before they are printed
	// The operand, written as argument, is passed to importPath's function
	// with the extra arguments; without a function, argument is the string.
	argument             string
	importPath, function string
	extra                string
	width                int // if set, argument is an int that is padded with zeros
}

func (p piece) text(r *refactor.Rewrite, at token.Pos) string {
	switch {
	case p.operand == nil && p.wantsBackquotes():
		return "`" + p.literal + "`"
	case p.operand == nil:
		return strconv.Quote(p.literal)
	case p.width > 0:
		return fmt.Sprintf("%s(%s, %d)", p.addHelper(r, at, zeroPadded, "zeroPadded"), p.argument, p.width)
	case p.function == "":
		return p.argument
	}
	return r.Qualify(at, p.importPath, p.function) + "(" + p.argument + p.extra + ")"
}

// These are the helpers for %02d.
const (
	zeroPadded = `// %[1]s returns n with leading zeros, as fmt's %%0*d does.
func %[1]s(n, width int) string {
	s := %[2]s(n)
	if len(s) >= width {
		return s
	}
	zeros := %[3]s("0", width-len(s))
	if n < 0 {
		return "-" + zeros + s[1:]
	}
	return zeros + s
}`
	appendZeroPadded = `// %[1]s appends n with leading zeros, as fmt's %%0*d does.
func %[1]s(b []byte, n, width int) []byte {
	var scratch [20]byte
	digits := %[2]s(scratch[:0], int64(n), 10)
	zeros := width - len(digits)
	if n < 0 {
		b, digits = append(b, '-'), digits[1:]
	}
	for ; zeros > 0; zeros-- {
		b = append(b, '0')
	}
	return append(b, digits...)
}`
)

func (piece) addHelper(r *refactor.Rewrite, at token.Pos, text, name string) string {
	c, _ := r.Cursor.FindByPos(at, at)
	return r.AddFunction(c, func(name string) string {
		q := r.Qualifier(c)
		if text == appendZeroPadded {
			return fmt.Sprintf(text, name, q("strconv", "AppendInt"))
		}
		return fmt.Sprintf(text, name, q("strconv", "Itoa"), q("strings", "Repeat"))
	}, name, name+"Int")
}

// wantsBackquotes holds for text with quotes in it, and for several lines of a
// raw string.
func (p piece) wantsBackquotes() bool {
	if p.raw && strings.Contains(strings.TrimSuffix(p.literal, "\n"), "\n") {
		return true
	}
	return strings.ContainsAny(p.literal, `"\`) && strconv.CanBackquote(p.literal) && !strings.Contains(p.literal, "\t")
}

type pieceList []piece

func (l *pieceList) addLiteral(text string) {
	if last := len(*l) - 1; last >= 0 && (*l)[last].operand == nil {
		(*l)[last].literal += text
	} else if text != "" {
		*l = append(*l, piece{literal: text})
	}
}

func (l *pieceList) addOperand(file *source.File, e ast.Expr, verb string) error {
	p, err := formatOperand(file, e, verb)
	if _, isLiteral := e.(*ast.BasicLit); err == nil && isLiteral && p.function == "" && verb != "%c" {
		text, _ := file.Package.ConstantString(e)
		l.addLiteral(text)
	} else {
		*l = append(*l, p)
	}
	return err
}

var verbSyntax = regexp.MustCompile(`(?s)%[-+# 0-9.*\[\]]*.?`)

// piecesOf returns what the fmt function of that name prints, given its
// arguments from the format on.
func piecesOf(file *source.File, name string, args []ast.Expr) ([]piece, error) {
	var pieces pieceList
	if !strings.HasSuffix(name, "f") {
		isString := func(e ast.Expr) bool { return source.IsString(file.Package.Info.TypeOf(e)) }
		line := strings.HasSuffix(name, "ln")
		for i, arg := range args {
			if i > 0 && (line || !isString(arg) && !isString(args[i-1])) {
				pieces.addLiteral(" ")
			}
			if err := pieces.addOperand(file, arg, "%v"); err != nil {
				return nil, err
			}
		}
		if line {
			pieces.addLiteral("\n")
		}
		return pieces, nil
	}

	format, ok := file.Package.ConstantString(args[0])
	if !ok || file.Package.Info.Types[args[0]].Value == nil {
		return nil, errors.New("the format is not a constant")
	}
	operands, from := args[1:], 0
	for _, span := range verbSyntax.FindAllStringIndex(format, -1) {
		pieces.addLiteral(format[from:span[0]])
		verb := format[span[0]:span[1]]
		if from = span[1]; verb == "%%" {
			pieces.addLiteral("%")
			continue
		}
		if len(operands) == 0 {
			return nil, errors.New("the format has more verbs than there are operands")
		}
		if err := pieces.addOperand(file, operands[0], verb); err != nil {
			return nil, err
		}
		operands = operands[1:]
	}
	if len(operands) > 0 {
		return nil, errors.New("the format has fewer verbs than there are operands")
	}
	pieces.addLiteral(format[from:])
	for i, p := range pieces {
		pieces[i].raw = strings.Contains(file.Source(args[0]), p.literal) && file.Source(args[0])[0] == '`' && !strings.Contains(p.literal, "`")
	}
	return pieces, nil
}

var (
	floatVerb = regexp.MustCompile(`^%(?:\.(\d{1,2}))?([efgv])$`)
	paddedInt = regexp.MustCompile(`^%0([1-9]\d?)d$`)
	paddedHex = regexp.MustCompile(`^%(\d{1,3})x$`)
)

// formatOperand returns the piece that prints e as fmt does with verb.
func formatOperand(file *source.File, e ast.Expr, verb string) (piece, error) {
	t := types.Default(file.Package.Info.TypeOf(e))
	if t == nil || t == types.Typ[types.Invalid] {
		return piece{}, fmt.Errorf("the type of %s comes from C", source.Brief(e))
	}
	if types.IsInterface(t) {
		return piece{}, fmt.Errorf("the type of %s is known only at run time", source.Brief(e))
	}
	if (verb == "%s" || verb == "%v") && hasHarmlessString(file.Package, t) && effects.ChangesNothing(file.Package, e) {
		return piece{operand: e, mutable: source.HoldsReferences(t), argument: file.Operand(e) + ".String()"}, nil
	}
	// fmt prefers Format for any verb, and Error and String for those that suit a string.
	for _, method := range []string{"Format", "Error", "String"} {
		if types.NewMethodSet(t).Lookup(nil, method) != nil && (method == "Format" || strings.ContainsAny(verb, "vsxXq")) {
			return piece{}, fmt.Errorf("fmt calls the %s method of %s, and recovers if it panics", method, source.Brief(e))
		}
	}
	if padded := paddedHex.FindStringSubmatch(verb); padded != nil && (source.IsBytes(t) || source.IsByteArray(t)) {
		if width, _ := strconv.Atoi(padded[1]); file.AtLeastLong(e, (width+1)/2) {
			verb = "%x"
		}
	}
	text, kind := file.Source(e), source.BasicKind(t)
	p := piece{operand: e, mutable: kind == types.Invalid}
	as := func(kind types.BasicKind, function, extra string) (piece, error) {
		p.argument, p.importPath, p.function, p.extra = refactor.Convert(text, t, kind), "strconv", function, extra
		return p, nil
	}
	var info types.BasicInfo
	if kind != types.Invalid {
		info = types.Typ[kind].Info()
	}
	isText := kind == types.String || source.IsBytes(t)
	base := map[string]string{"%d": ", 10", "%v": ", 10", "%x": ", 16", "%o": ", 8", "%b": ", 2"}[verb]
	switch float := floatVerb.FindStringSubmatch(verb); {
	case isText && verb == "%s", kind == types.String && verb == "%v":
		return as(types.String, "", "")
	case isText && verb == "%q":
		return as(types.String, "Quote", "")
	case isText && verb == "%x":
		if p.argument, p.importPath, p.function = text, "encoding/hex", "EncodeToString"; kind == types.String {
			p.argument = "[]byte(" + text + ")"
		}
		return p, nil
	case verb == "%x" && source.IsByteArray(t) && file.Package.Info.Types[e].Addressable():
		p.argument, p.importPath, p.function = file.Operand(e)+"[:]", "encoding/hex", "EncodeToString"
		return p, nil
	case kind == types.Byte && verb == "%02x":
		p.argument, p.importPath, p.function = "[]byte{"+refactor.Convert(text, t, types.Byte)+"}", "encoding/hex", "EncodeToString"
		return p, nil
	case kind == types.Bool && (verb == "%t" || verb == "%v"):
		return as(types.Bool, "FormatBool", "")
	case (kind == types.Rune || kind == types.Byte) && verb == "%c":
		p.argument = "string(" + refactor.Convert(text, t, types.Rune) + ")"
		return p, nil
	case (kind == types.Rune || kind == types.Byte) && verb == "%q":
		return as(types.Rune, "QuoteRune", "")
	case paddedInt.MatchString(verb) && fitsInt[kind] && file.Predeclared(e.Pos(), "len", "append"):
		p.width, _ = strconv.Atoi(paddedInt.FindStringSubmatch(verb)[1])
		return as(types.Int, "Itoa", "")
	case base == ", 10" && fitsInt[kind]:
		return as(types.Int, "Itoa", "")
	case base != "" && info&types.IsUnsigned != 0:
		return as(types.Uint64, "FormatUint", base)
	case base != "" && info&types.IsInteger != 0:
		return as(types.Int64, "FormatInt", base)
	case float != nil && info&types.IsFloat != 0:
		format, digits, bits := strings.Replace(float[2], "v", "g", 1), 6, 64
		if float[1] != "" {
			digits, _ = strconv.Atoi(float[1])
		} else if format == "g" {
			digits = -1
		}
		if kind == types.Float32 {
			bits = 32
		}
		return as(types.Float64, "FormatFloat", fmt.Sprintf(", '%s', %d, %d", format, digits, bits))
	}
	return piece{}, fmt.Errorf("%s of %s has no plain equivalent", verb, source.Brief(e))
}

// hasHarmlessString reports whether fmt would call t's String method, and that
// can neither panic, which fmt would print, nor change anything.
func hasHarmlessString(pkg *source.Package, t types.Type) bool {
	if source.Is[*types.Pointer](t) || source.HasMethods(t, "Format", "Error") || !source.HasMethods(t, "String") {
		return false
	}
	selection := types.NewMethodSet(t).Lookup(nil, "String")
	method := selection.Obj().(*types.Func)
	if len(selection.Index()) > 1 || method.Signature().Params().Len() > 0 || method.Signature().Results().String() != "(string)" {
		return false
	}
	if name, own := pkg.Def(method); own {
		body := name.Parent().Node().(*ast.FuncDecl).Body
		return body != nil && !effects.May(pkg, effects.Panic, body) && effects.Of(pkg, name.Parent()).IsPure()
	}
	return stdfacts.Of(method.FullName()).Has(stdfacts.Stringer)
}

// fitsInt holds the integer types that fit an int on every platform.
var fitsInt = map[types.BasicKind]bool{types.Int: true, types.Int8: true, types.Int16: true, types.Int32: true, types.Uint8: true, types.Uint16: true}
