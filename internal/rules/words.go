package rules

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
)

// Names and code as messages quote them.

// brief returns an expression as it is short enough to quote.
func brief(e ast.Expr) string { return shorten(types.ExprString(e)) }

func shorten(code string) string {
	const limit = 44
	if text := []rune(code); len(text) > limit {
		return string(text[:limit-1]) + "…"
	}
	return code
}

// lastName returns "Grow" for "(*strings.Builder).Grow".
func lastName(callee string) string { return callee[strings.LastIndex(callee, ".")+1:] }

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// shortCallee returns "binary.Write" or "Buffer.Grow" for a callee's full name.
func shortCallee(callee string) string {
	name := callee[strings.LastIndex(callee, "/")+1:]
	if receiver, method, ok := strings.Cut(name, ")."); ok {
		return lastName(receiver) + "." + method
	}
	return name
}

// typeName returns a type as its package's code writes it, for a message.
func typeName(pkg *source.Package, t types.Type) string {
	return types.TypeString(t, func(other *types.Package) string {
		if other == pkg.Types {
			return ""
		}
		return other.Name()
	})
}

// list joins names as a sentence does.
func list(names []string) string {
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
