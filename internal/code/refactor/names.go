package refactor

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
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

// Meaningful reports whether a name says enough to stand outside its function.
func Meaningful(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return len(name) > 2 && unicode.IsLetter(first) && !slices.Contains(vagueNames, strings.ToLower(name))
}

// UpperFirst makes the first letter a capital.
func UpperFirst(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.ToUpper(s[:size]) + s[size:]
}

// Unexported lowers a name's first word: "URLPath" becomes "urlPath".
func Unexported(name string) string {
	runes := []rune(name)
	for i := range runes {
		if !unicode.IsUpper(runes[i]) || i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}

// CamelCase turns "New_York" into "newYork".
func CamelCase(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i := range words {
		words[i] = UpperFirst(words[i])
	}
	return Unexported(strings.Join(words, ""))
}

// FunctionNames suggests names for something that belongs to the function around c.
func FunctionNames(c inspector.Cursor, suffix string) []string {
	switch decl := source.TopLevel(c).Node().(type) {
	case *ast.FuncDecl:
		full := CamelCase(source.FunctionName(decl)) + suffix
		if slices.Contains([]string{"String", "Error", "ServeHTTP", "Write", "Read"}, decl.Name.Name) {
			return []string{full}
		}
		return []string{CamelCase(decl.Name.Name) + suffix, full}
	case *ast.GenDecl:
		return []string{CamelCase(source.DeclaredNames(decl)[0] + " " + suffix)}
	}
	return []string{Unexported(suffix)}
}

// Name returns the first of the wanted names that is free within the
// declaration around at or, if all are taken, the last with a number. It may
// be the name of replaced, a variable that the rewrite removes.
func (r *Rewrite) Name(at inspector.Cursor, replaced types.Object, wanted ...string) string {
	used := make(map[string]bool)
	for c := range source.TopLevel(at).Preorder((*ast.Ident)(nil)) {
		id := c.Node().(*ast.Ident)
		if obj := r.Package.Info.ObjectOf(id); (obj == nil || obj != replaced) && c.ParentEdgeKind() != edge.SelectorExpr_Sel {
			used[id.Name] = true
		}
	}
	free := func(name string) bool {
		return token.IsIdentifier(name) && name != "_" && name != "init" && name != "main" && types.Universe.Lookup(name) == nil &&
			!used[name] && !r.named[name] && !r.Package.Taken(name)
	}
	name := wanted[len(wanted)-1]
	if i := slices.IndexFunc(wanted, free); i >= 0 {
		name = wanted[i]
	}
	for base, n := name, 2; !free(name); n++ {
		name = base + strconv.Itoa(n)
	}
	r.named[name] = true
	return name
}
