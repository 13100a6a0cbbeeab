package repeated

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// RebuiltPerCall finds a constant value that each call builds:
//
//	regexp.MustCompile(p).MatchString(s)  =>  idRE.MatchString(s)
var RebuiltPerCall = &rule.Rule{
	Cause: "rebuilt-per-call",
	Title: "A value that never changes is built on every call",
	Why: "Compiling a regular expression, parsing a template, loading a time zone, preparing a " +
		"strings.Replacer or filling a table costs far more than using the result once.",
	Before: "func valid(id string) bool {\n\treturn regexp.MustCompile(`^\\w+$`).MatchString(id)\n}",
	After:  "var idRE = regexp.MustCompile(`^\\w+$`)\n\nfunc valid(id string) bool {\n\treturn idRE.MatchString(id)\n}",
	Traps: []string{
		"The argument is not constant.",
		"The value is changed (Longest, Funcs, a write to the map), or reaches code that could change it.",
		"An error that the caller handled becomes a panic at start-up.",
		"Another package-level initialiser calls the function before the new variable has its value.",
		"A pool of compiled patterns gains nothing: a Regexp is safe for concurrent use.",
	},
	Rewrite:   "Moves the value to a package-level variable. A time zone is loaded on first use, so that its error is kept.",
	EdgeCases: []string{"ok\n", "\nok", "!ok", "ok!", "ök", "$0", "{{.}}"},
	Signs:     []string{"regexp.Compile", "regexp.MustCompile", "regexp.Match", "strings.NewReplacer", "time.LoadLocation", "text/template.(*Template).Parse", "html/template.(*Template).Parse"},
	Match:     rule.EachNode(matchRebuilt),
}

func matchRebuilt(s rule.Site, c inspector.Cursor, _ ast.Expr) (rule.Match, bool) {
	for _, find := range []func(rule.Site, inspector.Cursor) (rule.Match, bool){rebuiltRegexp, rebuiltReplacer, rebuiltTemplate, rebuiltLocation, rebuiltTable, rebuiltBytes} {
		if m, ok := find(s, c); ok {
			return m, true
		}
	}
	return rule.Match{}, false
}

const hoistRemedy = "Build it once, in a package-level variable."

func rebuiltRegexp(s rule.Site, c inspector.Cursor) (rule.Match, bool) {
	call, _ := c.Node().(*ast.CallExpr)
	name, isRegexp := strings.CutPrefix(s.Package.Callee(c.Node()), "regexp.")
	matches := strings.HasPrefix(name, "Match")
	if !isRegexp || !matches && !strings.Contains(name, "Compile") || len(call.Args) == 0 {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: call.Lparen,
		Claims: func(sample hotspot.Sample) bool {
			return sample.Callees.Enters("regexp."+name) && (!matches || sample.Callees.Has("regexp.Compile"))
		},
		Summary: "The regular expression is compiled on every call.",
		Remedy:  "Compile it once, in a package-level variable.",
		Kind:    "regexp",
	}
	pattern, constant := s.Package.ConstantString(call.Args[0])
	if _, computed := call.Args[0].(*ast.CallExpr); !constant && (computed || len(s.Package.Summands(call.Args[0])) > 1) {
		m.Remedy = "Keep the *regexp.Regexp for as long as the pattern's parts stay the same, or cache it by pattern."
	} else if !constant {
		m.Remedy = fmt.Sprintf("Compile it where %s is set and keep the *regexp.Regexp, or cache it by pattern.", source.Brief(call.Args[0]))
	}
	m.Plan = func() ([]rule.Fix, error) {
		if !constant {
			return nil, errors.New("the pattern is not a constant")
		}
		compile, must := regexp.Compile, "MustCompile"
		if strings.HasSuffix(name, "POSIX") {
			compile, must = regexp.CompilePOSIX, "MustCompilePOSIX"
		}
		if _, err := compile(pattern); err != nil {
			return nil, errors.New("the pattern is not valid, and would panic at start-up")
		}
		h := hoist{
			Site: s, at: c, moved: call.Args[0], fallible: !strings.HasPrefix(name, "Must"),
			what: "compile the regular expression", names: regexpNames(s, c, pattern),
			initial: func(r *refactor.Rewrite, moved string) string {
				return r.Qualify(source.TopLevel(c).Node().Pos(), "regexp", must) + "(" + moved + ")"
			},
		}
		if matches {
			h.use = func(variable string) string { return variable + "." + name + "(" + s.Source(call.Args[1]) + ")" }
		}
		return h.plan()
	}
	return m, true
}

// rebuiltReplacer also starts from a use: a Replacer does its work on the first.
func rebuiltReplacer(s rule.Site, c inspector.Cursor) (rule.Match, bool) {
	callee := s.Package.Callee(c.Node())
	if strings.HasPrefix(callee, "(*strings.Replacer).") {
		receiver := s.Package.ReceiverOf(c.Node().(*ast.CallExpr))
		if v := s.Package.Var(receiver); v == nil || !source.IsLocal(v) {
			return rule.Match{}, false
		}
		if value, ok := s.Package.FixedValue(receiver); ok && source.SameFunction(value, c) {
			c, callee = value, s.Package.Callee(value.Node())
		}
	}
	if callee != "strings.NewReplacer" {
		return rule.Match{}, false
	}
	call := c.Node().(*ast.CallExpr)
	return rule.Match{
		Anchor: call.Lparen, EditAt: call.Pos(),
		Claims: func(sample hotspot.Sample) bool {
			return sample.Callees.Enters("strings.NewReplacer") || sample.Callees.Has("strings.(*Replacer).build")
		},
		Summary: "A strings.Replacer is made on every call, and builds its tables again on first use.",
		Remedy:  hoistRemedy,
		Kind:    "replacer",
		Plan: func() ([]rule.Fix, error) {
			if call.Ellipsis.IsValid() || len(call.Args)%2 != 0 {
				return nil, errors.New("the arguments are not a fixed list of pairs")
			}
			return hoist{Site: s, at: c, moved: call, what: "build the replacer", names: refactor.FunctionNames(c, "Replacer")}.plan()
		},
	}, true
}

func rebuiltLocation(s rule.Site, c inspector.Cursor) (rule.Match, bool) {
	if s.Package.Callee(c.Node()) != "time.LoadLocation" {
		return rule.Match{}, false
	}
	call := c.Node().(*ast.CallExpr)
	zone, constant := s.Package.ConstantString(call.Args[0])
	m := rule.Match{
		Anchor: call.Lparen, Claims: rule.Calling("time.LoadLocation"),
		Summary: "The time zone's file is read and parsed on every call.",
		Remedy:  "Load it once and keep the *time.Location.",
	}
	m.Plan = func() ([]rule.Fix, error) {
		if !constant {
			return nil, errors.New("the zone's name is not a constant")
		}
		name := refactor.CamelCase("load " + zone[strings.LastIndex(zone, "/")+1:])
		return hoist{
			Site: s, at: c, moved: call, what: "load the time zone", names: []string{name, name + "Zone"},
			use:     func(variable string) string { return variable + "()" },
			initial: func(r *refactor.Rewrite, moved string) string { return loadOnce(r, c, moved) },
		}.plan()
	}
	return m, true
}

// loadOnce returns a function value that makes call when first called. At
// start-up the zone database may not be registered yet, and an error would
// have no one to go to.
func loadOnce(r *refactor.Rewrite, at inspector.Cursor, call string) string {
	pos := source.TopLevel(at).Node().Pos()
	location := "*" + r.Qualify(pos, "time", "Location")
	signature := fmt.Sprintf("func() (%s, error)", location)
	if r.Allows("go1.21") {
		return fmt.Sprintf("%s(%s {\nreturn %s\n})", r.Qualify(pos, "sync", "OnceValues"), signature, call)
	}
	return fmt.Sprintf("func() %[1]s {\nvar (\nonce %[2]s\nzone %[3]s\nerr error\n)\nreturn %[1]s {\nonce.Do(func() { zone, err = %[4]s })\nreturn zone, err\n}\n}()",
		signature, r.Qualify(pos, "sync", "Once"), location, call)
}

// rebuiltTable finds a map or slice literal that is constant and only read.
// Any other literal is a new value that the program needs.
func rebuiltTable(s rule.Site, c inspector.Cursor) (rule.Match, bool) {
	literal, ok := c.Node().(*ast.CompositeLit)
	if !ok || literal.Type == nil || len(literal.Elts) == 0 {
		return rule.Match{}, false
	}
	kind := "map"
	if t := s.Package.Info.TypeOf(literal); source.Is[*types.Slice](t) {
		kind = "slice"
	} else if !source.Is[*types.Map](t) {
		return rule.Match{}, false
	}
	for outer := range c.Parent().Enclosing((*ast.CompositeLit)(nil)) {
		if source.SameFunction(outer, c) {
			return rule.Match{}, false
		}
	}
	h := hoist{Site: s, at: c, moved: literal, what: "build the " + kind, names: refactor.FunctionNames(c, "Table")}
	if _, inFunction := source.Function(c); !inFunction || h.checkConstant(literal) != nil || h.checkOnlyRead() != nil {
		return rule.Match{}, false
	}
	// On a line that it shares, a map's own time is more likely the lookup's.
	ownsLine := kind == "slice" || s.Line(literal.Pos()) != s.Line(literal.End())
	return rule.Match{
		Anchor: literal.Lbrace, EditAt: literal.Pos(),
		Claims: func(sample hotspot.Sample) bool {
			return rule.AllocatesDirectly(sample) || ownsLine && len(sample.Callees) == 0 ||
				sample.Callees.Enters("runtime.mapassign", "runtime.makemap", "runtime.rand", "runtime.newobject", "runtime.duff", "runtime.wb")
		},
		Summary: fmt.Sprintf("This %s never changes, but is built on every call.", kind),
		Remedy:  hoistRemedy,
		Plan:    h.plan,
	}, true
}

// rebuiltBytes finds []byte("constant") that is only read. It allocates if it
// goes through an interface, as to a Write.
func rebuiltBytes(s rule.Site, c inspector.Cursor) (rule.Match, bool) {
	conversion, ok := c.Node().(*ast.CallExpr)
	if !ok || !s.Package.IsConversion(conversion) || !source.IsBytes(s.Package.Info.TypeOf(conversion)) || s.Package.Info.Types[conversion.Args[0]].Value == nil {
		return rule.Match{}, false
	}
	text, _ := s.Package.ConstantString(conversion.Args[0])
	names := refactor.FunctionNames(c, "Bytes")
	if word := cmp.Or(patternWords[regexp.QuoteMeta(text)], refactor.CamelCase(text)); text == "\n" {
		names = []string{"newline", "newlineBytes"}
	} else if id, named := conversion.Args[0].(*ast.Ident); named {
		names = []string{refactor.Unexported(id.Name) + "Bytes"}
	} else if refactor.Meaningful(word) && len(word) < 20 {
		names = slices.Insert(names, 0, word+"Bytes")
	}
	h := hoist{Site: s, at: c, moved: conversion, what: "convert " + source.Brief(conversion.Args[0]), names: names}
	// The compiler keeps the bytes on the stack if it can see what reads them.
	user := c.Parent().Node()
	onStack := s.Package.Calls(user, "(*bytes.", "(*strings.") || s.Package.Facts(user).Has(stdfacts.Inspects)
	if _, inFunction := source.Function(c); !inFunction || onStack || h.checkOnlyRead() != nil {
		return rule.Match{}, false
	}
	return rule.Match{
		Anchor: conversion.Lparen, Claims: s.AllocationIn(conversion, "runtime.newobject", "runtime.stringtoslicebyte"),
		Summary: fmt.Sprintf("%s never changes, but is allocated on every call.", source.Brief(conversion)),
		Remedy:  hoistRemedy, Plan: h.plan,
	}, true
}

// regexpNames suggests names for a compiled pattern: after what it tests, what
// it matches, or its function.
func regexpNames(s rule.Site, c inspector.Cursor, pattern string) []string {
	var names []string
	user := c.Node().(*ast.CallExpr)
	if c.ParentEdgeKind() == edge.SelectorExpr_X {
		user, _ = c.Parent().Parent().Node().(*ast.CallExpr)
	}
	if user != nil && strings.HasPrefix(source.LastName(s.Package.Callee(user)), "Match") {
		subject := user.Args[len(user.Args)-1]
		subject = cmp.Or(s.Package.Converted(subject), subject)
		if field, ok := subject.(*ast.SelectorExpr); ok {
			subject = field.Sel
		}
		if id, ok := subject.(*ast.Ident); ok && (refactor.Meaningful(id.Name) || strings.EqualFold(id.Name, "id")) {
			names = append(names, refactor.Unexported(id.Name)+"RE")
		}
	}
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil && describePattern(parsed) != "" {
		names = append(names, describePattern(parsed)+"RE")
	}
	own := refactor.FunctionNames(c, "RE")
	if fn, ok := source.Function(c); ok && !slices.ContainsFunc(source.Within[*ast.CallExpr](fn), func(other inspector.Cursor) bool {
		return other != c && s.Package.Calls(other.Node(), "regexp.")
	}) && !hasHoisted(s, fn) {
		names = append(names, own...)
	}
	// Where a function has several, its name does not tell them apart.
	for _, words := range [][]string{wordsAround(s, c), wordsIn(pattern)} {
		for n := range min(len(words), 3) {
			names = append(names, refactor.CamelCase(strings.Join(words[:n+1], " "))+"RE")
		}
	}
	if around, within := wordsAround(s, c), wordsIn(pattern); len(around) > 0 && len(within) > 0 {
		names = append(names, refactor.CamelCase(around[0]+" "+within[0])+"RE")
	}
	return append(names, own...)
}

// hasHoisted reports whether a function uses a package-level pattern that is named as a rewrite names them.
func hasHoisted(s rule.Site, fn inspector.Cursor) bool {
	return slices.ContainsFunc(source.Within[*ast.Ident](fn), func(id inspector.Cursor) bool {
		v := s.Package.Var(id.Node())
		return v != nil && !source.IsLocal(v) && strings.HasSuffix(v.Name(), "RE")
	})
}

// wordsAround returns those of the field or the key that the value at c is for, and of the short strings in its statement.
func wordsAround(s rule.Site, c inspector.Cursor) (words []string) {
	switch parent := c.Parent().Node().(type) {
	case *ast.KeyValueExpr:
		words = wordsIn(s.Source(parent.Key))
	case *ast.AssignStmt:
		words = wordsIn(source.LastName(s.Source(parent.Lhs[0])))
	}
	if statement, ok := source.Statement(c); ok {
		for _, literal := range source.Within[*ast.BasicLit](statement) {
			if text := s.Source(literal.Node()); !c.Contains(literal) && len(text) < 24 && s.Line(literal.Node().Pos())-s.Line(c.Node().Pos()) < 3 {
				words = append(words, wordsIn(text)...)
			}
		}
	}
	return words
}

var notWords, word = regexp.MustCompile(`\\[pP]\{\w+\}|\\.|\[[^]]*\]|\(\?[a-zA-Z]*[:)]`), regexp.MustCompile(`[A-Za-z]{2,}`)

// wordsIn returns those of a string or a pattern.
func wordsIn(text string) []string {
	return slices.DeleteFunc(word.FindAllString(notWords.ReplaceAllString(text, " "), -1), func(w string) bool { return w != "id" && !refactor.Meaningful(w) })
}

var patternWords = map[string]string{
	`-`: "dash", `_`: "underscore", `/`: "slash", `\.`: "dot", `,`: "comma", ` `: "space", `\n`: "newline",
	`[\t\n\f\r ]`: "space", `[\t ]`: "blank", `[0-9]`: "digit", `[0-9A-Z_a-z]`: "wordChar", `[A-Za-z]`: "letter",
	`[A-Z]`: "capital", `[^0-9]`: "nonDigit", `[^0-9A-Z_a-z]`: "nonWordChar",
}

// describePattern names a character class or its repetition, or returns "".
func describePattern(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpCapture:
		return describePattern(re.Sub[0])
	case syntax.OpPlus, syntax.OpRepeat:
		switch one := describePattern(re.Sub[0]); {
		case one == "" || strings.HasSuffix(one, "s"):
			return one
		case strings.HasSuffix(one, "sh"):
			return one + "es"
		default:
			return one + "s"
		}
	}
	if word := patternWords[re.String()]; word != "" {
		return word
	}
	if re.Op == syntax.OpCharClass && strings.HasPrefix(re.String(), "[^") {
		return "disallowedChar"
	}
	return ""
}
