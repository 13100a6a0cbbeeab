package text

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// NeedlessConversion finds text that is copied only to change its type:
//
//	append(b, []byte(s)...)  =>  append(b, s...)
var NeedlessConversion = &rule.Rule{
	Cause: "needless-conversion",
	Title: "Text is copied only to change its type",
	Why: "Each conversion between string, []byte and []rune copies the text, and usually allocates. Most " +
		"functions have an equivalent for the other type, and a strings.Builder hands over its bytes with no copy.",
	Before: "if strings.HasPrefix(string(line), \"#\") {\n\tout = append(out, []byte(name)...)\n}",
	After:  "if bytes.HasPrefix(line, []byte(\"#\")) {\n\tout = append(out, name...)\n}",
	Traps: []string{
		"The string was a snapshot, and the bytes change before they are used.",
		"One append becomes several, or an Append function: where the whole did not fit, a part now overwrites the caller's spare capacity.",
		"The bytes are a view of the bytes.Buffer that they are written to, which moves its contents first.",
		"A wrapper overrides Write and inherits WriteString, so io.WriteString bypasses it.",
		"The buffer is reused, or its bytes are read, so that it cannot be a strings.Builder.",
	},
	Rewrite: "Calls the equivalent function, appends or writes without the temporary, drops a variable that only holds the copy, " +
		"and builds bytes or runes that end as a string in a strings.Builder, or with strings.Repeat. A slice or Buffer that other code can see " +
		"still gets the text in one step: room is made for all of it first, or it is put together on the stack.",
	EdgeCases: []string{"\xff", "\ufffd", "é"},
	Signs:     convertingText,
	Match:     rule.InOrder(rule.EachNode(matchFill), rule.EachNode(matchBuffer), rule.EachNode(matchRuneAppend), rule.EachNode(matchCopyVariable), matchConsumers, rule.EachNode(matchRuneRange), rule.EachNode(matchWrappedWrite)),
}

var convertingText = []string{"runtime.slicebytetostring", "runtime.stringtoslice", "runtime.slicerunetostring", "runtime.intstring"}

// copyingIn claims the cost of the temporaries within code.
func copyingIn(s rule.Site, code ast.Node) func(hotspot.Sample) bool {
	return s.AllocationIn(code, append([]string{"runtime.concatstring", "runtime.concatbyte"}, convertingText...)...)
}

// matchConsumers finds the expressions that can do without a temporary, outermost first.
func matchConsumers(s rule.Site) []rule.Match {
	var matches []rule.Match
	for _, c := range slices.Backward(s.Nodes) {
		found, ok := (&flipper{Rewrite: refactor.New(s.File)}).consume(c)
		if !ok {
			continue
		}
		e := c.Node().(ast.Expr)
		claims := copyingIn(s, e)
		if _, isCall := found.temporary.(*ast.CallExpr); isCall {
			claims = rule.Either(claims, rule.Beneath(s.Package, found.temporary))
		}
		remedy, description := "Write "+found.text+" instead.", "do without "+source.Brief(found.temporary)
		if _, joins := found.temporary.(*ast.BinaryExpr); joins {
			remedy, description = "Take the parts one by one, without joining them first.", "take the parts of a concatenation one by one"
		}
		if found.unless != "" {
			remedy = strings.TrimSuffix(remedy, ".") + ", unless " + found.unless + "."
		}
		matches = append(matches, rule.Match{
			Anchor: found.temporary.Pos(), Claims: claims,
			Summary: fmt.Sprintf("%s is a temporary, made only to be used once and thrown away.", source.Brief(found.temporary)),
			Remedy:  remedy,
			Plan: func() ([]rule.Fix, error) {
				if found.unless != "" {
					return nil, errors.New("the rewrite would be wrong if " + found.unless)
				}
				return rule.OneFix(description, func(r *refactor.Rewrite) {
					again, _ := (&flipper{Rewrite: r}).consume(c)
					r.ReplaceExpression(c, again.text, again.op)
				}), nil
			},
		})
	}
	return matches
}

// consume returns the expression at c without a temporary that it uses up.
func (f *flipper) consume(c inspector.Cursor) (rewording, bool) {
	if source.IsPostponed(c) || !f.Predeclared(c.Node().Pos(), "string", "byte", "len", "append", "make", "int64") {
		return rewording{}, false
	}
	var found rewording
	switch e := c.Node().(type) {
	case *ast.BinaryExpr:
		// The compiler spares the copy of a bare conversion that is compared.
		if call, ok := e.X.(*ast.CallExpr); ok && source.Mirrored[e.Op] != token.ILLEGAL && !f.Package.IsConversion(call) && source.IsString(f.Package.Info.TypeOf(call)) && effects.ChangesNothing(f.Package, e.Y) {
			found = f.flip(call).within("string(%s) "+e.Op.String()+" "+escapeVerbs(f.Source(e.Y)), e.Op)
		}
	case *ast.CallExpr:
		if !f.Package.Spreads(e) && len(e.Args) > 0 && f.Package.Info.Types[e].Value == nil {
			found = f.consumeCall(c, e)
		}
	}
	// A comparison, unlike a call, may be made after a later call.
	if source.Mirrored[found.op] != token.ILLEGAL {
		if later := effects.FirstEffect(f.Package, effects.Following(f.Package, c)); later != nil {
			found.unless = source.Brief(later) + " changes what is compared"
		}
	}
	return found, found.text != "" && found.temporary != nil
}

func (f *flipper) consumeCall(c inspector.Cursor, call *ast.CallExpr) rewording {
	pkg, first := f.Package, call.Args[0]
	switch callee := pkg.Callee(call); {
	case pkg.IsConversion(call):
		return f.roundTrip(c, call)
	case callee == "len":
		if terms := pkg.Summands(first); len(terms) > 1 && source.IsString(pkg.Info.TypeOf(first)) {
			return rewording{text: f.totalLength(terms), op: token.ADD, temporary: first}
		}
		return f.flip(first).within("len(%s)", token.ILLEGAL)
	case callee == "append" && call.Ellipsis.IsValid() && source.IsBytes(pkg.Info.TypeOf(first)):
		found := f.appended(c, call.Args[1])
		assign, _ := c.Parent().Node().(*ast.AssignStmt)
		if !types.Identical(pkg.Info.TypeOf(first), source.ByteSlice) && (assign == nil || pkg.SelfAppend(assign) == nil) {
			found.unless = "the result must keep the type of " + source.Brief(first)
		}
		return found
	case callee == "copy" && source.IsBytes(pkg.Info.TypeOf(first)):
		return f.flip(call.Args[1]).within("copy("+escapeVerbs(f.Source(first))+", %s)", token.ILLEGAL)
	case callee == "bytes.Equal" && effects.ChangesNothing(pkg, call):
		left, right := f.asString(first), f.asString(call.Args[1])
		return rewording{text: left.text + " == " + right.text, op: token.EQL, temporary: cmp.Or(left.temporary, right.temporary)}
	case source.LastName(callee) == "Write" || source.LastName(callee) == "WriteString":
		return f.written(c, call)
	case callee == "bytes.NewReader" || callee == "bytes.NewBuffer":
		if pkg.Facts(c.Parent().Node()).Has(stdfacts.OnlyReads) {
			if text := f.flip(first); text.temporary != nil {
				return text.within(f.Qualify(call.Pos(), "strings", "NewReader")+"(%s)", token.ILLEGAL)
			}
		}
	case callee == "strings.Contains" || callee == "strings.Index":
		// For an invalid rune, string gives U+FFFD where IndexRune finds nothing or any invalid byte.
		set, constant := pkg.ConstantString(first)
		if r, ok := runeOf(f.File, call.Args[1]); ok && constant && !strings.ContainsRune(set, utf8.RuneError) {
			return rewording{text: fmt.Sprintf("%s(%s, %s)", f.Qualify(call.Pos(), "strings", source.LastName(callee)+"Rune"), f.Source(first), r), temporary: call.Args[1]}
		}
	}
	if t := stdfacts.TwinOf(pkg.Callee(call)); t.Name != "" && !t.ReturnsText {
		return f.twinCall(call, t)
	}
	return rewording{}
}

func (f *flipper) totalLength(terms []ast.Expr) string {
	return "len(" + strings.Join(f.sources(terms), ") + len(") + ")"
}

// roundTrip is for a conversion of text that was itself converted.
func (f *flipper) roundTrip(c inspector.Cursor, conversion *ast.CallExpr) rewording {
	pkg, inner := f.Package, conversion.Args[0]
	recased, reader := caseMapping(pkg, inner) != "", pkg.Callee(c.Parent().Node())
	switch to, from := pkg.Info.TypeOf(conversion), pkg.Info.TypeOf(inner); {
	case source.IsString(to) && source.IsBytes(from) && types.Identical(to, types.Typ[types.String]):
		return f.backToString(inner)
	case !types.Identical(to, source.ByteSlice) || !source.IsString(from):
	case pkg.Calls(inner, "strconv.Itoa", "strconv.Format", "strconv.Quote"): // never empty, so never nil
		if pkg.Calls(inner, "strconv.FormatFloat", "strconv.Quote") && flow.Reaches(pkg, c, flow.Capacity) {
			return f.formattedTo(scratch, inner).within("append([]byte(nil), %s...)", token.ILLEGAL)
		}
		return f.formattedTo("nil", inner)
	case recased && !flow.Reaches(pkg, c, flow.Capacity), stdfacts.Of(reader).Has(stdfacts.Inspects) && reader != "cap" && effects.ChangesNothing(pkg, c.Parent().Node()):
		return f.flip(inner)
	case recased && f.Allows("go1.21"):
		if flipped := f.flip(inner); flipped.text != "" {
			return flipped.within(f.Qualify(conversion.Pos(), "slices", "Clip")+"(%s)", token.ILLEGAL)
		}
	default:
		return f.flip(inner).within("append([]byte{}, %s...)", token.ILLEGAL)
	}
	return rewording{}
}

// backToString is for string(bytes), where those come from a string. With nothing
// between the two conversions, the copy is what the code is after.
func (f *flipper) backToString(bytes ast.Expr) rewording {
	flipped := f.flip(bytes)
	if flipped.temporary == nil || flipped.op == token.ADD || f.Package.Var(bytes) == nil && flipped.temporary != ast.Unparen(bytes) {
		return flipped
	}
	if !f.Allows("go1.18") {
		flipped.unless = "the copy is meant to part the string from the memory that it is in"
		return flipped
	}
	return flipped.within(f.Qualify(bytes.Pos(), "strings", "Clone")+"(%s)", token.ILLEGAL)
}

// runeOf returns the r of string(r), as source of the type rune.
func runeOf(file *source.File, e ast.Expr) (string, bool) {
	call, ok := e.(*ast.CallExpr)
	if !ok || !file.Package.IsConversion(call) || !source.IsString(file.Package.Info.TypeOf(call)) || file.Package.Info.Types[call].Value != nil {
		return "", false
	}
	from := file.Package.Info.TypeOf(call.Args[0])
	return refactor.Convert(file.Source(call.Args[0]), from, types.Rune), source.BasicKind(from) == types.Rune || source.BasicKind(from) == types.Byte
}

// matchWrappedWrite is for w.Write([]byte(s)) on a writer of unknown type.
func matchWrappedWrite(s rule.Site, _ inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	w := s.Package.ReceiverOf(call)
	if w == nil || source.CalledName(call) != "Write" || len(call.Args) != 1 || writesAlike(s.Package, w) || strings.HasPrefix(s.Package.Info.TypeOf(w).String(), "hash.") {
		return rule.Match{}, false
	}
	conversion, text := call.Args[0], s.Package.Converted(call.Args[0])
	if text == nil || !source.IsString(s.Package.Info.TypeOf(text)) {
		return rule.Match{}, false
	}
	return rule.Match{
		Anchor: conversion.Pos(), Claims: s.AllocationIn(conversion, "runtime.stringtoslicebyte", "runtime.newobject"),
		Summary: fmt.Sprintf("%s is copied to the heap, only to be written.", source.Brief(text)),
		Remedy:  fmt.Sprintf("Use io.WriteString, if every type that %s can have treats WriteString as Write.", source.Brief(w)),
		Plan:    rule.Declines(source.Brief(w) + " may be a wrapper that overrides Write and inherits WriteString"),
	}, true
}

// A copyVariable holds a conversion that its uses can do without.
type copyVariable struct {
	*source.File
	v                     *types.Var
	conversion, statement inspector.Cursor
	consumers             []inspector.Cursor // expressions that take the original as well
	// inlined are the uses that get the conversion itself: where the compiler
	// spares the copy, and at most one that is not always reached.
	inlined []inspector.Cursor
}

func matchCopyVariable(s rule.Site, c inspector.Cursor, conversion *ast.CallExpr) (rule.Match, bool) {
	v, held := s.Package.HolderOf(c)
	if !held || !s.Package.IsConversion(conversion) || (&flipper{Rewrite: refactor.New(s.File)}).flip(conversion).temporary == nil {
		return rule.Match{}, false
	}
	d, _ := s.Package.DeclarationOf(v)
	cv := &copyVariable{File: s.File, v: v, conversion: c, statement: d.Statement}
	if !cv.sortUses() {
		return rule.Match{}, false
	}
	original := source.Brief(conversion.Args[0])
	return rule.Match{
		Anchor: conversion.Pos(), Claims: copyingIn(s, conversion),
		Summary: fmt.Sprintf("%s is a copy of %s that the code does not need, or not always.", v.Name(), original),
		Remedy:  fmt.Sprintf("Work on %s itself, and convert it only where the copy is kept.", original),
		Plan: func() ([]rule.Fix, error) {
			if !d.Statement.Valid() {
				return nil, fmt.Errorf("%s is declared together with other variables", v.Name())
			}
			for _, use := range s.Package.Uses(v) {
				if !effects.IsSimple(s.Package, conversion) || !effects.SameAtUse(s.File, source.Argument(c, 0), d.Statement, use) {
					return nil, fmt.Errorf("%s may change before line %d uses the copy", original, s.Line(use.Node().Pos()))
				}
			}
			if !cv.panicsAlike() {
				return nil, fmt.Errorf("%s may panic, and would no longer be evaluated on every path", original)
			}
			return rule.OneFix("do without the copy in "+v.Name(), cv.write), nil
		},
	}, true
}

func (cv *copyVariable) flipper(r *refactor.Rewrite) *flipper {
	return &flipper{Rewrite: r, dissolved: cv.v, value: cv.conversion.Node().(ast.Expr)}
}

func (cv *copyVariable) sortUses() bool {
	needed := 0
	for _, use := range cv.Package.Uses(cv.v) {
		if slices.ContainsFunc(cv.consumers, func(c inspector.Cursor) bool { return c.Contains(use) }) {
			continue
		}
		if consumer, ok := cv.consumerOf(use); ok {
			if slices.ContainsFunc(slices.Concat(cv.consumers, cv.inlined), consumer.Contains) {
				return false
			}
			cv.consumers = append(cv.consumers, consumer)
			continue
		}
		if !source.IsString(cv.v.Type()) { // each copy of bytes has an identity
			return false
		}
		if cv.inlined = append(cv.inlined, use); !sparesCopy(cv.Package, use) {
			if needed++; needed > 1 || len(source.LoopsWithin(use, cv.v)) > 0 || !cv.maySkip(use) {
				return false
			}
		}
	}
	return true
}

// consumerOf returns the expression around a use that can be written without the variable.
func (cv *copyVariable) consumerOf(use inspector.Cursor) (inspector.Cursor, bool) {
	named := regexp.MustCompile(`\b` + regexp.QuoteMeta(cv.v.Name()) + `\b`)
	for c := use.Parent(); ; c = c.Parent() {
		if _, isExpression := c.Node().(ast.Expr); !isExpression {
			return c, false
		}
		if found, ok := cv.flipper(refactor.New(cv.File)).consume(c); ok && found.unless == "" && !named.MatchString(found.text) {
			return c, true
		}
	}
}

// sparesCopy reports whether the compiler makes no copy for a string(b) at c.
func sparesCopy(pkg *source.Package, c inspector.Cursor) bool {
	switch parent := c.Parent().Node().(type) {
	case *ast.BinaryExpr:
		return source.Mirrored[parent.Op] != token.ILLEGAL
	case *ast.SwitchStmt:
		return true
	case *ast.IndexExpr:
		return c.ParentEdgeKind() == edge.IndexExpr_Index && !source.Assigned(c.Parent()) && source.Is[*types.Map](pkg.Info.TypeOf(parent.X))
	}
	return false
}

// maySkip reports whether the function can get past the declaration without reaching use.
func (cv *copyVariable) maySkip(use inspector.Cursor) bool {
	statement, _ := source.Statement(use)
	if !cv.statement.Valid() || statement.Parent() != cv.statement.Parent() {
		return true
	}
	for between, _ := cv.statement.NextSibling(); between != statement; between, _ = between.NextSibling() {
		if len(source.Within[*ast.ReturnStmt](between))+len(source.Within[*ast.BranchStmt](between)) > 0 {
			return true
		}
	}
	return false
}

// panicsAlike reports whether the conversion cannot panic, or is still evaluated first.
func (cv *copyVariable) panicsAlike() bool {
	return effects.FollowsAtOnce(cv.Package, cv.statement, cv.Package.Uses(cv.v)[0]) || !effects.May(cv.Package, effects.Panic, cv.conversion.Node())
}

func (cv *copyVariable) write(r *refactor.Rewrite) {
	r.Remove(cv.statement)
	for _, c := range cv.consumers {
		found, _ := cv.flipper(r).consume(c)
		r.ReplaceExpression(c, found.text, found.op)
	}
	for _, use := range cv.inlined {
		r.Replace(use.Node(), cv.Source(cv.conversion.Node()))
	}
}
