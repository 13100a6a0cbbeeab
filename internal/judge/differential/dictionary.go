package differential

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/driver"
)

// A dictionary holds the values that mean something to the code under test.
type dictionary struct {
	code     []string // literals of the code that the function runs
	examples []string // what the tests pass, and their literals
	edges    []string // awkward for any code, or for a rule's rewrite
	keys     []string // what the code looks up in a request
	patterns []*syntax.Regexp
	numbers  []int64
}

// awkwardStrings are edge cases of text in general.
var awkwardStrings = []string{
	"", "0", "00", "-0", "+1", "1", "-1", "1.0", "1e3", "0x10", "9223372036854775808", " ", "  a ", "\t", "\n", "a\n", "\r\n", "\x00",
	"a", "A", "s", "S", "k", "i", "I", "ſ", "K", "İ", "ı", "ß", "é", "É", "世界", "🙂", "\u00a0", "\u2028", "\ufffd", "\xff", "a\xc3", "\xed\xa0\x80",
	`"`, `'`, `\`, "<", ">", "&", "%", "%d", "%zz", "$1", ",", ",,", ":", "a:b:c", "=", ";", "/", "//", "..", ".", "-", "--", "_", "!", "{}", "[]", "null", "true",
}

const longestWord = 8 << 10

func add(list *[]string, word string) {
	const most = 600
	if len(word) <= longestWord && len(*list) < most && !slices.Contains(*list, word) {
		*list = append(*list, word)
	}
}

func (d *dictionary) addNumber(n int64) {
	if !slices.Contains(d.numbers, n) && len(d.numbers) < 200 {
		d.numbers = append(d.numbers, n)
	}
}

var lookUps = []string{"FormValue", "PostFormValue", "Get", "Has", "Values", "Cookie"}

// readCode adds the constants of a declaration.
func (d *dictionary) readCode(pkg *source.Package, decl inspector.Cursor) {
	for c := range decl.Preorder() {
		e, ok := c.Node().(ast.Expr)
		value := pkg.Info.Types[e].Value
		if !ok || value == nil {
			continue
		}
		callee := pkg.Callee(c.Parent().Node())
		switch value.Kind() {
		case constant.String:
			text := constant.StringVal(value)
			add(&d.code, text)
			if _, indexes := c.Parent().Node().(*ast.IndexExpr); indexes || slices.Contains(lookUps, callee[strings.LastIndex(callee, ".")+1:]) {
				add(&d.keys, text)
			}
			if strings.HasPrefix(callee, "regexp.") || strings.ContainsAny(text, `^$[\`) {
				if pattern, err := syntax.Parse(text, syntax.Perl); err == nil {
					d.patterns = append(d.patterns, pattern)
				}
			}
		case constant.Int:
			n, _ := constant.Int64Val(value)
			if literal, ok := e.(*ast.BasicLit); ok && literal.Kind == token.CHAR {
				add(&d.code, string(rune(n)))
			}
			d.addNumber(n)
		}
	}
}

// readTests adds the strings of a test file.
func (d *dictionary) readTests(text []byte) {
	file, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if err != nil {
		return
	}
	ast.Inspect(file, func(n ast.Node) bool {
		if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			if word, err := strconv.Unquote(literal.Value); err == nil && !testMessage.MatchString(word) {
				add(&d.examples, word)
			}
		}
		_, isImport := n.(*ast.ImportSpec)
		return !isImport
	})
}

var testMessage = regexp.MustCompile(`(?i)(got|want|expect).*%|%.*(got|want|expect)`)

// readValue adds the strings within a value.
func (d *dictionary) readValue(v driver.Value) {
	if v.Text != "" {
		add(&d.examples, v.Text)
	}
	for _, item := range v.Items {
		d.readValue(item)
	}
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

// word returns a string. As differences hide where two strings are nearly the
// same, it is often a variation of one in used.
func (d *dictionary) word(random *rand.Rand, used []string) string {
	for {
		var word string
		switch n := random.IntN(20); {
		case n < 7 && len(used) > 0:
			if word = pick(random, used); n < 4 {
				return lookalike(random, word)
			}
			return word
		case n < 10 && len(d.examples) > 0:
			word = pick(random, d.examples)
		case n < 13 && len(d.code) > 0:
			word = pick(random, d.code)
		case n < 16 && len(d.patterns) > 0:
			word = matching(random, pick(random, d.patterns))
		case n >= 16 && n < 19:
			word = pick(random, d.edges)
		case n == 19:
			for range random.IntN(12) {
				word += string(rune(' ' + random.IntN('~'-' ')))
			}
		default:
			continue
		}
		for random.IntN(5) < 2 {
			word = d.mutate(random, word)
		}
		return word
	}
}

// matching returns a string that a pattern matches, anchors aside.
func matching(random *rand.Rand, re *syntax.Regexp) string {
	var text strings.Builder
	repeat := func(least, most int) {
		for range least + random.IntN(most-least+1) {
			text.WriteString(matching(random, re.Sub[0]))
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		if len(re.Rune) > 0 {
			i := 2 * random.IntN(len(re.Rune)/2)
			low, high := re.Rune[i], re.Rune[i+1]
			text.WriteRune(pick(random, []rune{low, high, low + random.Int32N(min(high-low, 200)+1)}))
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		text.WriteRune(pick(random, []rune("ax1 -é")))
	case syntax.OpAlternate:
		return matching(random, pick(random, re.Sub))
	case syntax.OpStar:
		repeat(0, 3)
	case syntax.OpPlus:
		repeat(1, 4)
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpRepeat:
		repeat(re.Min, max(re.Max, re.Min))
	default:
		for _, sub := range re.Sub {
			text.WriteString(matching(random, sub))
		}
	}
	return text.String()
}
