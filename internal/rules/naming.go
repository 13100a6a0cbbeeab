package rules

import (
	"go/ast"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// vagueNames say too little outside the function that they came from.
var vagueNames = strings.Fields(`arr buf data dict exp expr format funcs input item items keys line list loc lookup
	mapping match matcher name pat pattern reg regex regexp rep repl replacer res rex rgx set slice src str table temp templ template
	test text tmp tmpl tpl val vals value values`)

func meaningful(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return len(name) > 2 && unicode.IsLetter(first) && !slices.Contains(vagueNames, strings.ToLower(name))
}

func upperFirst(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.ToUpper(s[:size]) + s[size:]
}

// unexported lowers a name's first word: "URLPath" becomes "urlPath".
func unexported(name string) string {
	runes := []rune(name)
	for i := range runes {
		if !unicode.IsUpper(runes[i]) || i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

// camelCase turns "New_York" into "newYork".
func camelCase(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i := range words {
		words[i] = upperFirst(words[i])
	}
	return unexported(strings.Join(words, ""))
}

// functionNames suggests names for something that belongs to the function around c.
func functionNames(c inspector.Cursor, suffix string) []string {
	switch decl := source.TopLevel(c).Node().(type) {
	case *ast.FuncDecl:
		full := camelCase(source.FunctionName(decl)) + suffix
		if slices.Contains([]string{"String", "Error", "ServeHTTP", "Write", "Read"}, decl.Name.Name) {
			return []string{full}
		}
		return []string{camelCase(decl.Name.Name) + suffix, full}
	case *ast.GenDecl:
		return []string{camelCase(source.DeclaredNames(decl)[0] + " " + suffix)}
	}
	return []string{unexported(suffix)}
}

// regexpNames suggests names for a compiled pattern: after what it tests, what
// it matches, or its function.
func regexpNames(s site, c inspector.Cursor, pattern string) []string {
	var names []string
	user := c.Node().(*ast.CallExpr)
	if c.ParentEdgeKind() == edge.SelectorExpr_X {
		user, _ = c.Parent().Parent().Node().(*ast.CallExpr)
	}
	if user != nil && strings.HasPrefix(lastName(s.Package.Callee(user)), "Match") {
		subject := user.Args[len(user.Args)-1]
		if conversion, ok := subject.(*ast.CallExpr); ok && s.Package.IsConversion(conversion) {
			subject = conversion.Args[0]
		}
		if field, ok := subject.(*ast.SelectorExpr); ok {
			subject = field.Sel
		}
		if id, ok := subject.(*ast.Ident); ok && (meaningful(id.Name) || strings.EqualFold(id.Name, "id")) {
			names = append(names, unexported(id.Name)+"RE")
		}
	}
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil && describePattern(parsed) != "" {
		names = append(names, describePattern(parsed)+"RE")
	}
	return append(names, functionNames(c, "RE")...)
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
