package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/flow"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// RegexpMatch finds a pattern that is simple enough for a plain scan:
//
//	apiRE.MatchString(path)  =>  strings.HasPrefix(path, "/api/")
var RegexpMatch = &rule.Rule{
	Cause: "regexp-match",
	Title: "A regular expression does what a plain scan can",
	Why: "The regexp package interprets its pattern, at tens of nanoseconds a byte. The strings " +
		"package, or a loop over the bytes, tests a literal or a class of characters many times faster.",
	Before: "var apiRE = regexp.MustCompile(`^/api/`)\n\nif apiRE.MatchString(path) {",
	After:  `if strings.HasPrefix(path, "/api/") {`,
	Traps: []string{
		`\w, \d and \s are ASCII, unlike unicode.IsLetter; and (?i) folds letters outside ASCII.`,
		"A dot matches all but a newline, and (?m) makes ^ and $ match at each line.",
		"Invalid UTF-8 matches as U+FFFD, one byte at a time, and a count is of runes.",
		"FindAll returns nil for no match, where Split and Fields return a slice.",
		"A lost anchor lets through what the pattern was there to stop.",
	},
	Rewrite: "For a constant pattern of literals and classes, calls the strings package or adds a small function with a loop. " +
		"It covers Match, ReplaceAllString, Split and FindAllString, and removes the variable if nothing else uses it. " +
		"Before any other pattern, it tests for a literal part that every match has.",
	EdgeCases: []string{"a\nb", "\n", "٣", "ａ", "\v", "\u00a0"},
	Signs:     []string{"regexp.(*Regexp)."},
	Match:     rule.EachNode(matchRegexpUse),
}

// A regexpUse is a call of a method of a compiled pattern.
type regexpUse struct {
	*source.File
	c      inspector.Cursor
	call   *ast.CallExpr
	method string
	v      *types.Var // that holds the pattern
	*pattern
	isFixed bool // v always holds that pattern
}

// An expression writes what replaces a call, and returns its outermost operator, if any.
type expression func(*refactor.Rewrite) (string, token.Token)

func matchRegexpUse(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	method, ok := strings.CutPrefix(s.Package.Callee(call), "(*regexp.Regexp).")
	receiver := s.Package.ReceiverOf(call)
	if !ok || receiver == nil || len(call.Args) == 0 || s.Package.Spreads(call) {
		return rule.Match{}, false
	}
	u := &regexpUse{File: s.File, c: c, call: call, method: method, v: s.Package.Var(receiver)}
	err := u.readPattern(receiver)
	plain := func() ([]rule.Fix, error) {
		if err != nil {
			return nil, err
		}
		return u.plan()
	}
	m := rule.Match{
		Anchor: call.Lparen, Claims: rule.Calling("regexp.(*Regexp)." + method),
		Summary: fmt.Sprintf("%s is interpreted byte by byte over %s.", source.Brief(receiver), source.Brief(call.Args[0])),
		Remedy:  "Scan the text by hand, or rule most of it out with a cheap test first.",
		Plan: func() ([]rule.Fix, error) {
			fixes, err := plain()
			if err != nil && u.isFixed {
				guarded, noGuard := u.planGuard()
				if noGuard != nil {
					return nil, fmt.Errorf("%w, and %w", err, noGuard)
				}
				return guarded, nil
			}
			return fixes, err
		},
	}
	if u.pattern == nil {
		return m.WithCount(c), true
	}
	m.Summary = fmt.Sprintf("The pattern %s is interpreted byte by byte over %s.", source.Shorten(u.quoted()), source.Brief(call.Args[0]))
	if _, declined := plain(); declined == nil {
		m.Remedy = "The pattern is simple: use the strings package, or a loop."
	} else if literal := u.requiredLiteral(); literal != "" {
		m.Remedy = fmt.Sprintf("Scan the text by hand. If most of it does not match, test with strings.Contains first: every match holds %q.", literal)
	}
	return m.WithCount(c), true
}

func (u *regexpUse) readPattern(receiver ast.Expr) error {
	pkg := u.Package
	unknown := fmt.Errorf("%s is not a package-level variable that always holds one constant pattern", source.Brief(receiver))
	if u.v == nil || source.IsLocal(u.v) {
		return unknown
	}
	d, _ := pkg.DeclarationOf(u.v)
	value, fixed := d.Value, pkg.NeverModified(u.v)
	if !value.Valid() {
		value, fixed = setInInit(pkg, u.v)
	}
	if !value.Valid() || pkg.Callee(value.Node()) != "regexp.MustCompile" {
		return unknown
	}
	text, constant := pkg.ConstantString(value.Node().(*ast.CallExpr).Args[0])
	if !constant {
		return unknown
	}
	var err error
	u.pattern, err = parsePattern(text)
	if u.isFixed = u.pattern != nil && fixed && flow.ReadOnly(u.File, receiver).Variable(u.v) == nil; err == nil && !u.isFixed {
		return unknown
	}
	return err
}

// setInInit returns the value that an init function gives v, and whether v never has another.
func setInInit(pkg *source.Package, v *types.Var) (value inspector.Cursor, only bool) {
	changes := slices.DeleteFunc(slices.Clone(pkg.Uses(v)), func(use inspector.Cursor) bool { return !pkg.Modified(use) })
	if len(changes) != 1 {
		return value, false
	}
	statement := changes[0].Parent()
	assign, ok := statement.Node().(*ast.AssignStmt)
	if fn, inFunction := statement.Parent().Parent().Node().(*ast.FuncDecl); !ok || len(assign.Lhs) != 1 || !inFunction || source.FunctionName(fn) != "init" {
		return value, false
	}
	return statement.Child(assign.Rhs[0]), pkg.UsedOnlyHere(v)
}

func (u *regexpUse) plan() ([]rule.Fix, error) {
	if u.c.ParentEdgeKind() == edge.ExprStmt_X || source.IsPostponed(u.c) ||
		!u.KeepsPredeclared(u.c, "len", "string", "byte", "rune", "bool", "true", "false") {
		return nil, errors.New("the result is not used, or a predeclared name has another meaning here")
	}
	var write expression
	var err error
	switch u.method {
	case "MatchString", "Match":
		write, err = u.planMatch()
	case "ReplaceAllString", "ReplaceAllLiteralString":
		write, err = u.planReplace()
	case "Split", "FindAllString":
		write, err = u.planPieces()
	default:
		err = fmt.Errorf("%s has no plain equivalent", u.method)
	}
	if err != nil {
		return nil, err
	}
	return rule.OneFix("match "+u.quoted()+" without a regular expression", func(r *refactor.Rewrite) {
		text, op := write(r)
		r.ReplaceExpression(u.c, text, op)
		u.removeVariable(r)
	}), nil
}

func (u *regexpUse) removeVariable(r *refactor.Rewrite) {
	def, _ := u.Package.Def(u.v)
	uses := len(u.Package.Uses(u.v))
	value, inInit := setInInit(u.Package, u.v)
	if inInit {
		uses--
	}
	if uses > 1 || !u.Package.UsedOnlyHere(u.v) || len(def.Parent().Node().(*ast.ValueSpec).Names) > 1 {
		return
	}
	if inInit {
		assignment := value.Parent()
		if len(assignment.Parent().Node().(*ast.BlockStmt).List) == 1 {
			assignment = source.TopLevel(assignment)
		}
		r.At(assignment.Node().Pos()).DeleteWithComments(assignment.Node())
	}
	r.DeleteDeclaration(u.v)
}

// names suggests names for the function that replaces the pattern.
func (u *regexpUse) names(verb string) []string {
	stem := u.v.Name()
	for _, affix := range []string{"Regexp", "Regex", "Pattern", "Matcher", "RE", "Re", "Rx"} {
		if rest, ok := strings.CutPrefix(stem, strings.ToLower(affix)); ok && rest != "" && rest == refactor.UpperFirst(rest) {
			stem = rest
		}
		stem = strings.TrimSuffix(stem, affix)
	}
	if (len(stem) < 3 || slices.Contains([]string{"reg", "regex", "regexp", "pattern", "matcher"}, stem)) && stem != "id" {
		return []string{verb + refactor.UpperFirst(refactor.FunctionNames(u.c, "Pattern")[0])}
	}
	if stem == "id" {
		stem = "ID"
	}
	return []string{verb + refactor.UpperFirst(refactor.CamelCase(stem)), verb + refactor.UpperFirst(u.v.Name())}
}

func (u *regexpUse) planMatch() (expression, error) {
	subject, library, kind := u.Source(u.call.Args[0]), "strings", "string"
	if u.method == "Match" {
		library, kind = "bytes", "[]byte"
	}
	if u.literals != nil && (len(u.literals) == 1 || u.Package.Var(u.call.Args[0]) != nil || u.Package.StoredIn(u.call.Args[0]) != nil && effects.IsSimple(u.Package, u.call.Args[0])) {
		// A lone comparison, unlike a call, may be made after a later call.
		later := effects.FirstEffect(u.Package, effects.Following(u.Package, u.c))
		if later != nil && u.atStart && u.atEnd && len(u.literals) == 1 && (u.method == "Match" || !effects.Settled(u.Package, u.call.Args[0])) {
			return nil, fmt.Errorf("%s may change %s before it is compared", source.Brief(later), source.Brief(u.call.Args[0]))
		}
		return func(r *refactor.Rewrite) (string, token.Token) { return u.literalTests(r, subject, library) }, nil
	}
	body, err := u.matcherBody(kind)
	trims := err != nil && kind == "string" && u.isGreedyEnough()
	if trims {
		err = nil
	}
	return func(r *refactor.Rewrite) (string, token.Token) {
		if trims {
			body = u.trimmerBody(func(function string) string { return r.Qualifier(u.c)("strings", function) })
		}
		return r.AddFunction(u.c, func(name string) string {
			return fmt.Sprintf("// %[1]s reports whether s matches %s.\nfunc %[1]s(s %[3]s) bool {\n%s\n}", name, u.quoted(), kind, body)
		}, u.names("matches")...) + "(" + subject + ")", token.ILLEGAL
	}, err
}

func (u *regexpUse) literalTests(r *refactor.Rewrite, subject, library string) (string, token.Token) {
	function := map[[2]bool]string{{false, false}: "Contains", {true, false}: "HasPrefix", {false, true}: "HasSuffix"}[[2]bool{u.atStart, u.atEnd}]
	op := token.ILLEGAL
	var tests []string
	for _, literal := range u.literals {
		switch quoted := strconv.Quote(literal); {
		case function == "" && library == "bytes":
			tests, op = append(tests, "string("+subject+") == "+quoted), token.EQL
		case function == "":
			tests, op = append(tests, u.Operand(u.call.Args[0])+" == "+quoted), token.EQL
		case library == "bytes":
			quoted = "[]byte(" + quoted + ")"
			fallthrough
		default:
			tests = append(tests, fmt.Sprintf("%s(%s, %s)", r.Qualify(u.call.Pos(), library, function), subject, quoted))
		}
	}
	if len(tests) > 1 || op == token.EQL && strings.Count(tests[0], " == ") > 1 {
		op = token.LOR
	}
	return strings.Join(tests, " || "), op
}

const replacerOfClass = `// %[1]s replaces each match of %[2]s in s.
func %[1]s(s, with string) string {
	matches := func(c rune) bool { return %[3]s }
	i := %[4]s(s, matches)
	if i < 0 {
		return s
	}
	var b %[5]s
	b.Grow(len(s))
	for ; i >= 0; i = %[4]s(s, matches) {
		b.WriteString(s[:i])
		b.WriteString(with)
		%[6]s
	}
	b.WriteString(s)
	return b.String()
}`

func (u *regexpUse) planReplace() (expression, error) {
	subject, with := u.Source(u.call.Args[0]), u.Source(u.call.Args[1])
	if text, constant := u.Package.ConstantString(u.call.Args[1]); u.method == "ReplaceAllString" && (!constant || strings.Contains(text, "$")) {
		return nil, errors.New("the replacement may refer to the match, with $")
	}
	if literal, ok := u.bareLiteral(); ok && u.Allows("go1.12") {
		return func(r *refactor.Rewrite) (string, token.Token) {
			return fmt.Sprintf("%s(%s, %q, %s)", r.Qualify(u.call.Pos(), "strings", "ReplaceAll"), subject, literal, with), token.ILLEGAL
		}, nil
	}
	class, ok := u.bareClass()
	if !ok || !u.Allows("go1.10") {
		return nil, errors.New("the pattern is more than a literal, a class or a run of one")
	}
	return func(r *refactor.Rewrite) (string, token.Token) {
		q := r.Qualifier(u.c)
		var skip string
		if class.max == 1 {
			skip = fmt.Sprintf("_, size := %s(s[i:])\ns = s[i+size:]", q("unicode/utf8", "DecodeRuneInString"))
		} else {
			skip = fmt.Sprintf("s = %s(s[i:], matches)", q("strings", "TrimLeftFunc"))
		}
		return r.AddFunction(u.c, func(name string) string {
			return fmt.Sprintf(replacerOfClass, name, u.quoted(), class.test(true), q("strings", "IndexFunc"), q("strings", "Builder"), skip)
		}, u.names("replace")...) + "(" + subject + ", " + with + ")", token.ILLEGAL
	}, nil
}

func (u *regexpUse) planPieces() (expression, error) {
	subject := u.Source(u.call.Args[0])
	if n, constant := u.Package.ConstantInt(u.call.Args[1]); !constant || n >= 0 {
		return nil, errors.New("the number of pieces has a limit")
	}
	if literal, ok := u.bareLiteral(); ok && u.method == "Split" {
		return func(r *refactor.Rewrite) (string, token.Token) {
			return fmt.Sprintf("%s(%s, %q)", r.Qualify(u.call.Pos(), "strings", "Split"), subject, literal), token.ILLEGAL
		}, nil
	}
	class, ok := u.bareClass()
	if !ok || class.max == 1 || u.method == "Split" {
		return nil, errors.New("no function of the strings package gives the same pieces")
	}
	if slices.ContainsFunc(u.Package.UsesOfValue(u.c), func(use inspector.Cursor) bool {
		kind := use.ParentEdgeKind()
		return kind != edge.RangeStmt_X && kind != edge.IndexExpr_X && !slices.Contains([]string{"len", "strings.Join"}, u.Package.Callee(use.Parent().Node()))
	}) {
		return nil, errors.New("for no match, FindAllString returns nil and FieldsFunc does not")
	}
	return func(r *refactor.Rewrite) (string, token.Token) {
		return fmt.Sprintf("%s(%s, func(c rune) bool {\nreturn %s\n})", r.Qualify(u.call.Pos(), "strings", "FieldsFunc"), subject, class.test(false)), token.ILLEGAL
	}, nil
}
