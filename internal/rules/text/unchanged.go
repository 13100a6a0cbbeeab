package text

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/textbuf"
)

// UnchangedCopy finds a function that replaces a few characters, and copies the text even if it has none of them:
//
//	b := []byte(s); ...  =>  if !strings.ContainsAny(s, "<&") { return s }; b := []byte(s); ...
var UnchangedCopy = &rule.Rule{
	Cause: "unchanged-copy",
	Title: "Text is copied even if nothing in it is replaced",
	Why: "A function that escapes or replaces a few characters builds a new string every time. Most text has none " +
		"of them, and a quick search would let the function return its argument.",
	Before: "var b strings.Builder\nfor i := range len(s) {\n\tswitch s[i] {\n\tcase '<', '&':",
	After:  "if !strings.ContainsAny(s, \"<&\") {\n\treturn s\n}\nvar b strings.Builder\nfor i := range len(s) {",
	Traps: []string{
		"A loop over runes also replaces each invalid byte with U+FFFD.",
		"If most text does have the characters, the search is only more work.",
		"A result that is part of a large string keeps all of it in memory, which a copy did not.",
	},
	Rewrite:        "Returns the text itself if it has none of the characters that the loop tests for.",
	EdgeCases:      []string{"\xff", "a\xc3"},
	OnlyAllocation: true,
	Match:          rule.EachNode(matchUnchangedCopy),
}

// A replacer is a buffer's declaration, a loop that copies text to it but for some characters, and the return of the result.
type replacer struct {
	*source.File
	buffer, text *types.Var
	first, loop  inspector.Cursor
	ret          *ast.ReturnStmt
	isInPlace    bool // the buffer starts as a copy of the text

	// These describe the loop's variables. index and element may be nil.
	index, element *types.Var
	byRune         bool
	replaced       []rune
}

// matchUnchangedCopy starts from any mention of the buffer.
func matchUnchangedCopy(s rule.Site, _ inspector.Cursor, id *ast.Ident) (rule.Match, bool) {
	p := &replacer{File: s.File, buffer: s.Package.Var(id)}
	if p.buffer == nil || !source.IsLocal(p.buffer) || !p.readStatements() || !p.readLoop() {
		return rule.Match{}, false
	}
	if previous, ok := p.first.PrevSibling(); ok && p.isSearch(previous) {
		return rule.Match{}, false
	}
	characters := strconv.Quote(string(p.replaced))
	return rule.Match{
		Anchor: p.buffer.Pos(), EditAt: p.first.Node().Pos(),
		Claims: rule.Either(rule.AllocatesDirectly, rule.Calling("runtime.stringtoslicebyte", "runtime.slicebytetostring", "runtime.growslice",
			"runtime.makeslice", "strings.(*Builder).", "bytes.(*Buffer).")),
		Summary: fmt.Sprintf("%s is copied into %s even if it has none of the characters %s.", p.text.Name(), p.buffer.Name(), characters),
		Remedy:  fmt.Sprintf("If most text has none of them, search for them first, and return %s itself.", p.text.Name()),
		Plan:    p.plan,
	}, true
}

// readStatements allows only a call of Grow between the declaration and the loop.
func (p *replacer) readStatements() bool {
	pkg := p.Package
	d, isDeclared := pkg.DeclarationOf(p.buffer)
	if !isDeclared {
		return false
	}
	def, _ := pkg.Def(p.buffer)
	if p.first, isDeclared = source.Statement(def); !isDeclared {
		return false
	}
	if d.Value.Valid() && source.IsBytes(p.buffer.Type()) && pkg.Converted(d.Value.Node()) != nil {
		p.text, p.isInPlace = pkg.Var(pkg.Converted(d.Value.Node())), true
	} else if _, startsEmpty := textbuf.Of(p.File, p.buffer); !startsEmpty {
		return false
	}
	p.loop, _ = p.first.NextSibling()
	if p.loop.Valid() && p.bufferCall(p.loop.Node(), "Grow") != nil {
		p.loop, _ = p.loop.NextSibling()
	}
	if !p.loop.Valid() {
		return false
	}
	last, hasNext := p.loop.NextSibling()
	if !hasNext {
		return false
	}
	if p.ret, _ = last.Node().(*ast.ReturnStmt); p.ret == nil || len(p.ret.Results) == 0 {
		return false
	}
	result := p.ret.Results[0]
	call, _ := result.(*ast.CallExpr)
	return call != nil && types.Identical(pkg.Info.TypeOf(result), types.Typ[types.String]) &&
		(source.IsBytes(p.buffer.Type()) && pkg.Var(pkg.Converted(call)) == p.buffer || p.bufferCall(&ast.ExprStmt{X: call}, "String") != nil)
}

// bufferCall returns the call if statement is one of a method of a standard buffer.
func (p *replacer) bufferCall(statement ast.Node, method string) *ast.CallExpr {
	expression, ok := statement.(*ast.ExprStmt)
	if !ok || !slices.Contains([]string{"(*strings.Builder)." + method, "(*bytes.Buffer)." + method}, p.Package.Callee(expression.X)) {
		return nil
	}
	if call := expression.X.(*ast.CallExpr); p.Package.Var(p.Package.ReceiverOf(call)) == p.buffer {
		return call
	}
	return nil
}

func (p *replacer) readLoop() bool {
	pkg := p.Package
	var over ast.Expr
	over, p.index = pkg.IndexLoop(p.loop)
	if loop, ok := p.loop.Node().(*ast.RangeStmt); ok && loop.Tok == token.DEFINE {
		p.element, p.byRune = pkg.Var(loop.Value), source.IsString(pkg.Info.TypeOf(loop.X))
		if p.byRune && !p.isInPlace {
			over = loop.X
		} else if source.IsBytes(pkg.Info.TypeOf(loop.X)) && pkg.Converted(loop.X) != nil {
			over = pkg.Converted(loop.X)
		}
	}
	if over == nil || pkg.Var(over) == nil {
		return false
	}
	if !p.isInPlace {
		p.text = pkg.Var(over)
	}
	if p.text == nil || !types.Identical(p.text.Type(), types.Typ[types.String]) || pkg.Var(over) != p.text && pkg.Var(over) != p.buffer {
		return false
	}
	body := source.LoopBody(p.loop).List
	if len(body) > 1 && p.readElement(body[0]) {
		body = body[1:]
	}
	const mostCharacters = 12
	return len(body) > 0 && p.readChoice(body[0], body[1:]) && len(p.replaced) > 0 && len(p.replaced) <= mostCharacters
}

// readElement reads "c := s[i]", and its spellings with var.
func (p *replacer) readElement(statement ast.Stmt) bool {
	c, _ := p.loop.FindNode(statement)
	for _, at := range source.Within[*ast.IndexExpr](c) {
		if v, isHeld := p.Package.HolderOf(at); isHeld && p.isElement(at.Node().(ast.Expr)) && effects.IsSimple(p.Package, statement) && isDeclaration(statement) {
			p.element = v
			return true
		}
	}
	return false
}

func isDeclaration(statement ast.Stmt) bool {
	assign, isAssignment := statement.(*ast.AssignStmt)
	_, isVar := statement.(*ast.DeclStmt)
	return isVar || isAssignment && assign.Tok == token.DEFINE && len(assign.Lhs) == 1
}

func (p *replacer) isElement(e ast.Expr) bool {
	pkg := p.Package
	if at, ok := ast.Unparen(e).(*ast.IndexExpr); ok {
		return !p.byRune && p.index != nil && pkg.Var(at.Index) == p.index && (pkg.Var(at.X) == p.text || p.isInPlace && pkg.Var(at.X) == p.buffer)
	}
	return p.element != nil && pkg.Var(e) == p.element
}

// readChoice collects the characters that an if or a switch tests for. It reports whether all others are just copied, there or in the statements after it.
func (p *replacer) readChoice(statement ast.Stmt, after []ast.Stmt) bool {
	switch n := statement.(type) {
	case *ast.IfStmt:
		if n.Init != nil && !p.readElement(n.Init) || !p.readTest(n.Cond) {
			return false
		}
		if block, isLast := n.Else.(*ast.BlockStmt); isLast {
			return p.copies(slices.Concat(block.List, after))
		}
		return n.Else == nil && p.copies(after) || p.readChoice(n.Else, after)
	case *ast.SwitchStmt:
		if n.Init != nil && !p.readElement(n.Init) || n.Tag != nil && !p.isElement(n.Tag) {
			return false
		}
		var otherwise []ast.Stmt
		for _, clause := range n.Body.List {
			clause := clause.(*ast.CaseClause)
			if clause.List == nil {
				otherwise = clause.Body
			}
			for _, e := range clause.List {
				if n.Tag == nil && !p.readTest(e) || n.Tag != nil && !p.readCharacter(e) {
					return false
				}
			}
		}
		return p.copies(slices.Concat(otherwise, after))
	}
	return false
}

func (p *replacer) readTest(e ast.Expr) bool {
	test, ok := ast.Unparen(e).(*ast.BinaryExpr)
	if ok && test.Op == token.LOR {
		return p.readTest(test.X) && p.readTest(test.Y)
	}
	return ok && test.Op == token.EQL && p.isElement(test.X) && p.readCharacter(test.Y)
}

func (p *replacer) readCharacter(e ast.Expr) bool {
	c, isConstant := p.Package.ConstantInt(e)
	canSearch := isConstant && c >= 0 && (c < utf8.RuneSelf || p.byRune && utf8.ValidRune(rune(c)))
	if canSearch && !slices.Contains(p.replaced, rune(c)) {
		p.replaced = append(p.replaced, rune(c))
	}
	return canSearch
}

// copies reports whether statements leave the element in the buffer, and do nothing else.
func (p *replacer) copies(statements []ast.Stmt) bool {
	if p.isInPlace || len(statements) != 1 {
		return p.isInPlace && len(statements) == 0
	}
	if p.byRune {
		call := p.bufferCall(statements[0], "WriteRune")
		return call != nil && p.isElement(call.Args[0])
	}
	if call := p.bufferCall(statements[0], "WriteByte"); call != nil {
		return p.isElement(call.Args[0])
	}
	call := p.Package.SelfAppend(statements[0])
	return call != nil && p.Package.Var(call.Args[0]) == p.buffer && len(call.Args) == 2 && p.isElement(call.Args[1])
}

func (p *replacer) plan() ([]rule.Fix, error) {
	pkg, at := p.Package, p.first.Node().Pos()
	results := []string{p.text.Name()}
	for _, e := range p.ret.Results[1:] {
		if value := pkg.Info.Types[e]; value.Value == nil && !value.IsNil() || !p.MeansSameAt(e, at) {
			return nil, fmt.Errorf("%s is not known before the loop", source.Brief(e))
		}
		results = append(results, p.Source(e))
	}
	grow, _ := p.loop.PrevSibling()
	if call := p.bufferCall(grow.Node(), "Grow"); call != nil && !effects.ChangesNothing(pkg, call.Args[0]) || !effects.ChangesNothing(pkg, p.first.Node()) || p.Lookup(p.text.Name(), at) != p.text {
		return nil, fmt.Errorf("making %s does more than that", p.buffer.Name())
	}
	return rule.OneFix("return "+p.text.Name()+" itself if there is nothing to replace", func(r *refactor.Rewrite) {
		search := "ContainsAny"
		if len(p.replaced) == 1 {
			search = "Contains"
		}
		condition := fmt.Sprintf("!%s(%s, %s)", r.Qualify(at, "strings", search), p.text.Name(), piece{literal: string(p.replaced)}.text(r, at))
		if p.byRune {
			condition += fmt.Sprintf(" && %s(%s)", r.Qualify(at, "unicode/utf8", "ValidString"), p.text.Name())
		}
		guard := fmt.Sprintf("if %s {\nreturn %s\n}", condition, strings.Join(results, ", "))
		if previous, ok := p.first.PrevSibling(); ok && p.isTestForEmpty(previous.Node()) && len(results) == 1 {
			r.Replace(previous.Node(), guard)
		} else {
			r.InsertBefore(p.first.Node(), guard)
		}
	}), nil
}

// isSearch recognises a guard that passes the text to a function, and then returns it.
func (p *replacer) isSearch(c inspector.Cursor) bool {
	guard, ok := c.Node().(*ast.IfStmt)
	return ok && p.returnsText(guard.Body) && p.Package.Mentions(guard.Body.List[0].(*ast.ReturnStmt).Results[0], p.text) && source.Any(guard.Cond, p.Package.IsFunctionCall) && p.Package.Mentions(guard.Cond, p.text)
}

func (p *replacer) returnsText(block *ast.BlockStmt) bool {
	if len(block.List) != 1 {
		return false
	}
	ret, ok := block.List[0].(*ast.ReturnStmt)
	return ok && len(ret.Results) > 0 && (p.Package.Var(ret.Results[0]) == p.text || p.Package.IsEmptyString(ret.Results[0]))
}

// isTestForEmpty recognises `if s == "" { return s }`, which the search takes over.
func (p *replacer) isTestForEmpty(statement ast.Node) bool {
	guard, ok := statement.(*ast.IfStmt)
	if !ok || guard.Init != nil || guard.Else != nil || !p.returnsText(guard.Body) {
		return false
	}
	if test, ok := p.Package.AsLengthTest(guard.Cond, p.text); ok {
		return test.Bound <= 1 && test.HoldsFor(0) && !test.HoldsFor(1) && !test.HoldsFor(2)
	}
	test, ok := guard.Cond.(*ast.BinaryExpr)
	return ok && test.Op == token.EQL && p.Package.Var(test.X) == p.text && p.Package.IsEmptyString(test.Y)
}
