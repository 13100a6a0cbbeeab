package rules

import (
	"fmt"
	"go/ast"
	"net/textproto"

	"golang.org/x/tools/go/ast/inspector"
)

var headerSet = &Rule{
	Cause:  "header-set",
	Title:  "Header.Set rebuilds a constant header",
	Why:    "Set checks and canonicalises its key, and allocates a slice for the value: about 60 ns, which only the leanest handlers notice.",
	Before: `w.Header().Set("Content-Type", "text/plain")`,
	After:  "var textPlain = []string{\"text/plain\"}\n\nw.Header()[\"Content-Type\"] = textPlain",
	Traps: []string{
		"Without a Content-Type, the server sniffs the body, which costs more.",
		"All responses share the slice, so code that edits a header's value in place changes them all.",
		"A key that is not in canonical form is not found by Get.",
	},
	signs: []string{"net/http.Header.Set"},
	match: eachNode(matchHeaderSet),
}

func matchHeaderSet(s site, _ inspector.Cursor, call *ast.CallExpr) (match, bool) {
	callee := s.Package.Callee(call)
	if callee != "(net/http.Header).Set" || len(call.Args) != 2 || receiverOf(s.Package, call) == nil {
		return match{}, false
	}
	key, constantKey := constantString(s.Package, call.Args[0])
	value, constantValue := constantString(s.Package, call.Args[1])
	canonical := textproto.CanonicalMIMEHeaderKey(key)
	m := match{
		anchor: call.Lparen, claims: calling(profileName(callee)),
		summary: fmt.Sprintf("Set checks the key %q, and allocates a slice for the same value, on every call.", key),
		remedy: fmt.Sprintf("Keep []string{%q} in a package-level variable and assign it to %s[%q], if nothing edits that header in place.",
			shorten(value), brief(receiverOf(s.Package, call)), canonical),
	}
	if canonical != key {
		m.summary += fmt.Sprintf(" It also has to respell the key as %q.", canonical)
	}
	return m, constantKey && constantValue
}
