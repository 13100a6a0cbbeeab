package repeated

import (
	"cmp"
	"go/ast"
	"regexp/syntax"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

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
	return append(names, refactor.FunctionNames(c, "RE")...)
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
