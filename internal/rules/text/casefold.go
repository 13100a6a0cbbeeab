package text

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// CaseFolding finds text whose case is changed only to compare it:
//
//	strings.ToLower(s) == "get"  =>  strings.EqualFold(s, "get")
var CaseFolding = &rule.Rule{
	Cause: "case-folding",
	Title: "Text is converted to lower case only to be compared",
	Why: "ToLower and ToUpper read all of a string and, if any letter changes, allocate a copy. " +
		"A comparison that ignores case can stop at the first difference, and copies nothing.",
	Before: `if strings.ToLower(method) == "get" {`,
	After:  `if strings.EqualFold(method, "get") {`,
	Traps: []string{
		"EqualFold treats ſ (U+017F) as s, but not İ (U+0130) as i; ToLower does the opposite.",
		"With only one side in lower case, a capital on the other never matched.",
	},
	Rewrite: "Uses EqualFold if the other side is a constant for which that gives the same answer. Otherwise it adds a small " +
		"function that compares ASCII in place, and converts only from the first other character on.",
	EdgeCases: []string{"ſ", "İ", "ı", "K", "S", "s", "i", "I", "k", "ς", "Σ"},
	Match:     rule.InOrder(rule.EachNode(matchFoldedComparison), rule.EachNode(matchFoldedSearch), rule.EachNode(matchFoldedSwitch)),
}

// caseMapping returns "ToLower" or "ToUpper" for a call of that function of strings.
func caseMapping(pkg *source.Package, e ast.Expr) string {
	if name, ok := strings.CutPrefix(pkg.Callee(ast.Unparen(e)), "strings."); ok && (name == "ToLower" || name == "ToUpper") {
		return name
	}
	return ""
}

func mappedText(e ast.Expr) ast.Expr { return ast.Unparen(e).(*ast.CallExpr).Args[0] }

func matchFoldedComparison(s rule.Site, c inspector.Cursor, comparison *ast.BinaryExpr) (rule.Match, bool) {
	mapped, other := comparison.X, comparison.Y
	if caseMapping(s.Package, mapped) == "" {
		mapped, other = other, mapped
	}
	mapping := caseMapping(s.Package, mapped)
	if mapping == "" || comparison.Op != token.EQL && comparison.Op != token.NEQ {
		return rule.Match{}, false
	}
	return rule.Match{
		Anchor: comparison.OpPos, Claims: rule.Calling("strings." + mapping),
		Summary: fmt.Sprintf("strings.%s goes through all of %s, and may copy it, only for a comparison.", mapping, source.Brief(mappedText(mapped))),
		Remedy:  "Compare without regard to case, or store the text in one case.",
		Plan:    func() ([]rule.Fix, error) { return planFold(s.File, c, mapped, other) },
	}, true
}

func planFold(file *source.File, c inspector.Cursor, mapped, other ast.Expr) ([]rule.Fix, error) {
	pkg, comparison := file.Package, c.Node().(*ast.BinaryExpr)
	mapping, apply := caseMapping(pkg, mapped), unicode.ToLower
	if mapping == "ToUpper" {
		apply = unicode.ToUpper
	}
	args := []ast.Expr{mappedText(mapped), other}
	text, constant := pkg.ConstantString(other)
	switch {
	case caseMapping(pkg, other) == mapping:
		if constant, args[1] = false, mappedText(other); !effects.Settled(pkg, args[0]) && !effects.ChangesNothing(pkg, args[1]) {
			return nil, fmt.Errorf("%s may change %s", source.Brief(args[1]), source.Brief(args[0]))
		}
	case !constant || strings.Map(apply, text) != text:
		return nil, fmt.Errorf("%s may hold a letter of the other case, which never matched", source.Brief(other))
	}
	call := func(function string) string {
		return map[token.Token]string{token.NEQ: "!"}[comparison.Op] + function + "(" + file.Source(args[0]) + ", " + file.Source(args[1]) + ")"
	}
	if constant && foldsAsItMaps(text, apply) {
		return rule.OneFix("compare with strings.EqualFold", func(r *refactor.Rewrite) {
			r.ReplaceExpression(c, call(r.Qualify(comparison.Pos(), "strings", "EqualFold")), token.ILLEGAL)
		}), nil
	}
	if !file.KeepsPredeclared(c, "len", "string", "bool", "false") {
		return nil, errors.New("a predeclared name has another meaning here")
	}
	return rule.OneFix("compare without making copies", func(r *refactor.Rewrite) {
		q := r.Qualifier(c)
		r.ReplaceExpression(c, call(r.AddFunction(c, func(name string) string {
			return fmt.Sprintf(foldedComparison, name, q("strings", mapping), q("unicode/utf8", "RuneSelf"))
		}, "equal"+strings.TrimPrefix(mapping, "To"))), token.ILLEGAL)
	}), nil
}

const foldedComparison = `// %s reports whether %s(a) == %[2]s(b), without
// copying ASCII. EqualFold would answer otherwise for a few letters, such as U+017F.
func %[1]s(a, b string) bool {
	for i := 0; i < len(a) && i < len(b); i++ {
		if a[i]|b[i] >= %[3]s {
			return %[2]s(a[i:]) == %[2]s(b[i:])
		}
		if lower := a[i] | 0x20; a[i] != b[i] && (lower != b[i]|0x20 || lower < 'a' || lower > 'z') {
			return false
		}
	}
	return len(a) == len(b)
}`

// foldsAsItMaps reports whether the runes that map to each of text's are just
// those that EqualFold takes for it.
func foldsAsItMaps(text string, apply func(rune) rune) bool {
	for _, wanted := range text {
		orbit := []rune{wanted}
		for r := unicode.SimpleFold(wanted); r != wanted; r = unicode.SimpleFold(r) {
			orbit = append(orbit, r)
		}
		if wanted == unicode.ReplacementChar || slices.ContainsFunc(orbit, func(r rune) bool { return apply(r) != wanted }) {
			return false
		}
		for _, cased := range unicode.CaseRanges {
			for r := rune(cased.Lo); r <= rune(cased.Hi); r++ {
				if apply(r) == wanted && !slices.Contains(orbit, r) {
					return false
				}
			}
		}
	}
	return true
}

// matchFoldedSearch is for HasPrefix(ToLower(s), p) and the like.
func matchFoldedSearch(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee, search := s.Package.Callee(call), s.Package.Callee(c.Parent().Node())
	if !source.HasAnyPrefix(callee, "strings.ToLower", "strings.ToUpper", "bytes.ToLower", "bytes.ToUpper") ||
		!slices.Contains([]string{"Contains", "HasPrefix", "HasSuffix", "Index", "Equal", "Compare"}, source.LastName(search)) || s.InvariantLoop(c).Valid() {
		return rule.Match{}, false
	}
	m := rule.Match{
		Anchor: call.Lparen, Claims: rule.Calling(callee),
		Summary: fmt.Sprintf("%s goes through all of %s, and may copy it, only for %s.", callee, source.Brief(call.Args[0]), search),
		Remedy:  fmt.Sprintf("Keep a lower-case copy beside %s, made once.", source.Brief(call.Args[0])),
		Plan:    rule.Declines("no standard function ignores case in exactly this way"),
	}
	if !source.HasAnyPrefix(source.LastName(search), "Contains", "Index", "Compare") {
		m.Remedy = "If the text is ASCII, call EqualFold on the part that is compared."
	}
	return m, true
}

// matchFoldedSwitch is for lowered text that is only held against constants.
func matchFoldedSwitch(s rule.Site, c inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	mapping, uses := caseMapping(s.Package, call), s.Package.UsesOfValue(c)
	_, held := s.Package.HolderOf(c)
	if mapping == "" || s.InvariantLoop(c).Valid() || slices.ContainsFunc(uses, func(use inspector.Cursor) bool {
		comparison, compared := use.Parent().Node().(*ast.BinaryExpr)
		return use.ParentEdgeKind() != edge.SwitchStmt_Tag && !(held && compared && (comparison.Op == token.EQL || comparison.Op == token.NEQ))
	}) {
		return rule.Match{}, false
	}
	return rule.Match{
		Anchor: call.Lparen, Claims: rule.Calling("strings." + mapping),
		Summary: fmt.Sprintf("strings.%s goes through all of %s, and may copy it, only for comparisons.", mapping, source.Brief(call.Args[0])),
		Remedy:  "Try the usual spellings as they are first, or switch on the length and use EqualFold if the text is ASCII.",
		Plan:    rule.Declines("one copy serves several comparisons"),
	}, true
}
