package io

import (
	"fmt"
	"go/ast"
	"net/textproto"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
)

// HeaderSet finds a constant header that each response sets:
//
//	h.Set("Vary", "Origin")  =>  h["Vary"] = varyOrigin
var HeaderSet = &rule.Rule{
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
	Signs: []string{"net/http.Header.Set"},
	Match: rule.EachNode(matchHeaderSet),
}

func matchHeaderSet(s rule.Site, _ inspector.Cursor, call *ast.CallExpr) (rule.Match, bool) {
	callee := s.Package.Callee(call)
	if callee != "(net/http.Header).Set" || len(call.Args) != 2 || s.Package.ReceiverOf(call) == nil {
		return rule.Match{}, false
	}
	key, constantKey := s.Package.ConstantString(call.Args[0])
	value, constantValue := s.Package.ConstantString(call.Args[1])
	canonical := textproto.CanonicalMIMEHeaderKey(key)
	m := rule.Match{
		Anchor: call.Lparen, Claims: rule.Calling(rule.ProfileName(callee)),
		Summary: fmt.Sprintf("Set checks the key %q, and allocates a slice for the same value, on every call.", key),
		Remedy: fmt.Sprintf("Keep []string{%q} in a package-level variable and assign it to %s[%q], if nothing edits that header in place.",
			source.Shorten(value), source.Brief(s.Package.ReceiverOf(call)), canonical),
	}
	if canonical != key {
		m.Summary += fmt.Sprintf(" It also has to respell the key as %q.", canonical)
	}
	return m, constantKey && constantValue
}
