package mutator

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/rt/value"
)

// A Dictionary holds the values that mean something to the code under test.
type Dictionary struct {
	code      []string // literals of the code, the nearest to the change first
	examples  []string // what the tests pass, and their literals
	edges     []string // awkward for any code, or for a rule's rewrite
	keys      []string // what the code looks up in a request or a map
	tags      []string // the keys of struct tags
	variables []string // what it looks up in the environment
	wholeTags []string // those of the tests
	patterns  []*syntax.Regexp
	numbers   []int64
	// limits are the sizes at which the changed code may do something else.
	limits []int64
}

// NewDictionary returns one with the edge cases of all text, and some more.
func NewDictionary(edgeCases []string) *Dictionary {
	return &Dictionary{edges: slices.Concat(awkwardStrings, awkwardNumerals, edgeCases), tags: []string{"json"}}
}

// awkwardNumerals lie on both sides of where parsing overflows or rounds.
var awkwardNumerals = strings.Fields(`127 128 255 256 32768 65535 65536 2147483647 2147483648 -2147483649 4294967295 4294967296 9007199254740993
	92233720368547758 92233720368547759 922337203685477581 9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809
	9999999999999999999 18446744073709551615 18446744073709551616 18446744073709551617 99999999999999999999999 000000000000000000000001
	010 08 1_000 0b1 .5 5. 0.1 0.3 1.005 -0.5 1e-7 1e21 1e400 NaN Inf 0.30000000000000004 123456789.123456789 ٣`)

// awkwardStrings are edge cases of text in general.
var awkwardStrings = []string{
	"", "0", "00", "-0", "+1", "1", "-1", "1.0", "1e3", "0x10", " ", "  a ", "\t", "\n", "a\n", "\r\n", "\x00",
	"a", "A", "s", "S", "k", "i", "I", "ſ", "K", "İ", "ı", "ß", "é", "É", "世界", "🙂", "\u00a0", "\u2028", "\ufffd", "\xff", "a\xc3", "\xed\xa0\x80",
	`"`, `'`, `\`, "<", ">", "&", "%", "%d", "%zz", "$1", ",", ",,", ":", "a:b:c", "=", ";", "/", "//", "..", ".", "-", "--", "_", "!", "{}", "[]", "null", "true",
	"\r", "\v", "\f", "\x7f", "\x1f", "\u0085", "\ufeff", "\u3000", "@", "`", "+", "#", "*", "?", "|", "~", "^", "z", "Z", "9", "\\n", "%20", "%2F", "http://example.com",
}

const longestWord = 8 << 10

func add(list *[]string, word string) {
	const most = 600
	if len(word) <= longestWord && len(*list) < most && !slices.Contains(*list, word) {
		*list = append(*list, word)
	}
}

func addNumber(list *[]int64, n int64) {
	const most = 200
	if len(*list) < most && !slices.Contains(*list, n) {
		*list = append(*list, n)
	}
}

var lookUps = []string{"FormValue", "PostFormValue", "FormFile", "Get", "Has", "Values", "Cookie", "Lookup", "Set", "Del", "CanonicalHeaderKey", "CanonicalMIMEHeaderKey"}

var headerName = regexp.MustCompile(`^[A-Z][A-Za-z]*(-[A-Z][A-Za-z]*)+$`)

// ReadCode adds the constants of a declaration. isChanged means that it is a part of the change.
func (d *Dictionary) ReadCode(decl reach.Decl, isChanged bool) {
	pkg := decl.File.Package
	for c := range decl.Preorder() {
		e, ok := c.Node().(ast.Expr)
		if !ok {
			continue
		}
		info := pkg.Info.Types[e]
		if isChanged && info.IsType() {
			d.readWidth(info.Type)
		}
		switch {
		case info.Value == nil:
		case info.Value.Kind() == constant.String:
			d.readString(pkg, c, constant.StringVal(info.Value))
		case constant.ToInt(info.Value).Kind() == constant.Int:
			n, _ := constant.Int64Val(constant.ToInt(info.Value))
			literal, _ := e.(*ast.BasicLit)
			if addNumber(&d.numbers, n); literal != nil && literal.Kind == token.CHAR {
				add(&d.code, string(rune(n)))
			} else if isChanged && n > 2 {
				addNumber(&d.limits, n)
			}
		}
	}
}

// readWidth adds the count at which a narrow integer, or a set of bits, overflows.
func (d *Dictionary) readWidth(t types.Type) {
	limits := map[string]int64{"int8": 1 << 7, "uint8": 1 << 8, "int16": 1 << 15, "uint16": 1 << 16, "uint32": 32, "uint64": 64}
	if n := limits[t.String()]; n > 0 {
		addNumber(&d.limits, n)
	}
}

func (d *Dictionary) readString(pkg *source.Package, c inspector.Cursor, text string) {
	callee := pkg.Callee(c.Parent().Node())
	add(&d.code, text)
	if strings.HasPrefix(callee, "(reflect.StructTag).") {
		add(&d.tags, text)
	}
	if callee == "os.Getenv" || callee == "os.LookupEnv" {
		add(&d.variables, text)
	}
	if _, indexes := c.Parent().Node().(*ast.IndexExpr); indexes || slices.Contains(lookUps, source.LastName(callee)) || headerName.MatchString(text) {
		add(&d.keys, text)
	}
	if strings.HasPrefix(callee, "regexp.") || strings.ContainsAny(text, `^$[\`) {
		if pattern, err := syntax.Parse(text, syntax.Perl); err == nil {
			d.patterns = append(d.patterns, pattern)
		}
	}
}

// Limits returns the sizes at which the changed code may do something else.
func (d *Dictionary) Limits() []int64 { return d.limits }

// IsConstant reports whether the code that has been read has a text.
func (d *Dictionary) IsConstant(text string) bool { return slices.Contains(d.code, text) }

// ReadTests adds the strings of a test file.
func (d *Dictionary) ReadTests(text []byte) {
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
		if field, ok := n.(*ast.Field); ok && field.Tag != nil {
			if key := tagKey.FindStringSubmatch(field.Tag.Value); key != nil {
				add(&d.tags, key[1])
				tag, _ := strconv.Unquote(field.Tag.Value) // the parser has checked it
				add(&d.wholeTags, tag)
			}
			return false
		}
		_, isImport := n.(*ast.ImportSpec)
		return !isImport
	})
}

var tagKey = regexp.MustCompile(`(\w+):"`)

var testMessage = regexp.MustCompile(`(?i)(got|want|expect).*%|%.*(got|want|expect)`)

// ReadHistory adds the texts of a history.
func (d *Dictionary) ReadHistory(h value.History) {
	h.Walk(func(v *value.Value) {
		if v.Kind == value.Text && v.Text != "" {
			add(&d.examples, v.Text)
		}
	})
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

// word returns a string. As differences hide where two strings are nearly the
// same, it is often a variation of one in used.
func (d *Dictionary) word(random *rand.Rand, used []string) string {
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
