package rules

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

var rebuiltPerCall = &Rule{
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
	signs:     []string{"regexp.Compile", "regexp.MustCompile", "regexp.Match", "strings.NewReplacer", "time.LoadLocation", "text/template.(*Template).Parse", "html/template.(*Template).Parse"},
	match: func(s site) []match {
		var matches []match
		for _, c := range s.nodes {
			for _, find := range []func(site, inspector.Cursor) (match, bool){rebuiltRegexp, rebuiltReplacer, rebuiltTemplate, rebuiltLocation, rebuiltTable, rebuiltBytes} {
				if m, ok := find(s, c); ok {
					matches = append(matches, m)
				}
			}
		}
		return matches
	},
}

const hoistRemedy = "Build it once, in a package-level variable."

func rebuiltRegexp(s site, c inspector.Cursor) (match, bool) {
	call, _ := c.Node().(*ast.CallExpr)
	name, isRegexp := strings.CutPrefix(s.Package.Callee(c.Node()), "regexp.")
	matches := strings.HasPrefix(name, "Match")
	if !isRegexp || !matches && !strings.Contains(name, "Compile") || len(call.Args) == 0 {
		return match{}, false
	}
	m := match{
		anchor: call.Lparen,
		claims: func(sample hotspot.Sample) bool {
			return sample.Callees.Enters("regexp."+name) && (!matches || sample.Callees.Has("regexp.Compile"))
		},
		summary: "The regular expression is compiled on every call.",
		remedy:  "Compile it once, in a package-level variable.",
	}
	pattern, constant := constantString(s.Package, call.Args[0])
	if _, computed := call.Args[0].(*ast.CallExpr); !constant && (computed || len(summands(s.Package, call.Args[0])) > 1) {
		m.remedy = "Keep the *regexp.Regexp for as long as the pattern's parts stay the same, or cache it by pattern."
	} else if !constant {
		m.remedy = fmt.Sprintf("Compile it where %s is set and keep the *regexp.Regexp, or cache it by pattern.", brief(call.Args[0]))
	}
	m.plan = func() ([]fix, error) {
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
			site: s, at: c, moved: call.Args[0], fallible: !strings.HasPrefix(name, "Must"),
			what: "compile the regular expression", names: regexpNames(s, c, pattern),
			initial: func(r *source.Rewrite, moved string) string {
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
func rebuiltReplacer(s site, c inspector.Cursor) (match, bool) {
	callee := s.Package.Callee(c.Node())
	if strings.HasPrefix(callee, "(*strings.Replacer).") {
		receiver := receiverOf(s.Package, c.Node().(*ast.CallExpr))
		if v := s.Package.Var(receiver); v == nil || !source.IsLocal(v) {
			return match{}, false
		}
		if value, ok := fixedValue(s.Package, receiver); ok && source.SameFunction(value, c) {
			c, callee = value, s.Package.Callee(value.Node())
		}
	}
	if callee != "strings.NewReplacer" {
		return match{}, false
	}
	call := c.Node().(*ast.CallExpr)
	return match{
		anchor: call.Lparen, editAt: call.Pos(),
		claims: func(sample hotspot.Sample) bool {
			return sample.Callees.Enters("strings.NewReplacer") || sample.Callees.Has("strings.(*Replacer).build")
		},
		summary: "A strings.Replacer is made on every call, and builds its tables anew on first use.",
		remedy:  hoistRemedy,
		plan: func() ([]fix, error) {
			if call.Ellipsis.IsValid() || len(call.Args)%2 != 0 {
				return nil, errors.New("the arguments are not a fixed list of pairs")
			}
			return hoist{site: s, at: c, moved: call, what: "build the replacer", names: functionNames(c, "Replacer")}.plan()
		},
	}, true
}

func rebuiltLocation(s site, c inspector.Cursor) (match, bool) {
	if s.Package.Callee(c.Node()) != "time.LoadLocation" {
		return match{}, false
	}
	call := c.Node().(*ast.CallExpr)
	zone, constant := constantString(s.Package, call.Args[0])
	m := match{
		anchor: call.Lparen, claims: calling("time.LoadLocation"),
		summary: "The time zone's file is read and parsed on every call.",
		remedy:  "Load it once and keep the *time.Location.",
	}
	m.plan = func() ([]fix, error) {
		if !constant {
			return nil, errors.New("the zone's name is not a constant")
		}
		name := camelCase("load " + zone[strings.LastIndex(zone, "/")+1:])
		return hoist{
			site: s, at: c, moved: call, what: "load the time zone", names: []string{name, name + "Zone"},
			use:     func(variable string) string { return variable + "()" },
			initial: func(r *source.Rewrite, moved string) string { return loadOnce(r, c, moved) },
		}.plan()
	}
	return m, true
}

// loadOnce returns a function value that makes call when first called. At
// start-up the zone database may not be registered yet, and an error would
// have no one to go to.
func loadOnce(r *source.Rewrite, at inspector.Cursor, call string) string {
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
func rebuiltTable(s site, c inspector.Cursor) (match, bool) {
	literal, ok := c.Node().(*ast.CompositeLit)
	if !ok || literal.Type == nil || len(literal.Elts) == 0 {
		return match{}, false
	}
	kind := "map"
	if t := s.Package.Info.TypeOf(literal); source.Is[*types.Slice](t) {
		kind = "slice"
	} else if !source.Is[*types.Map](t) {
		return match{}, false
	}
	for outer := range c.Parent().Enclosing((*ast.CompositeLit)(nil)) {
		if source.SameFunction(outer, c) {
			return match{}, false
		}
	}
	h := hoist{site: s, at: c, moved: literal, what: "build the " + kind, names: functionNames(c, "Table")}
	if _, inFunction := source.Function(c); !inFunction || h.checkConstant(literal) != nil || h.checkOnlyRead() != nil {
		return match{}, false
	}
	// On a line that it shares, a map's own time is more likely the lookup's.
	ownsLine := kind == "slice" || s.Line(literal.Pos()) != s.Line(literal.End())
	return match{
		anchor: literal.Lbrace, editAt: literal.Pos(),
		claims: func(sample hotspot.Sample) bool {
			return allocatesDirectly(sample) || ownsLine && len(sample.Callees) == 0 ||
				sample.Callees.Enters("runtime.mapassign", "runtime.makemap", "runtime.rand", "runtime.newobject", "runtime.duff", "runtime.wb")
		},
		summary: fmt.Sprintf("This %s never changes, but is built on every call.", kind),
		remedy:  hoistRemedy,
		plan:    h.plan,
	}, true
}

// rebuiltBytes finds []byte("constant") that is only read. It allocates if it
// goes through an interface, as to a Write.
func rebuiltBytes(s site, c inspector.Cursor) (match, bool) {
	conversion, ok := c.Node().(*ast.CallExpr)
	if !ok || !s.Package.IsConversion(conversion) || !isBytes(s.Package.Info.TypeOf(conversion)) || s.Package.Info.Types[conversion.Args[0]].Value == nil {
		return match{}, false
	}
	text, _ := constantString(s.Package, conversion.Args[0])
	names := functionNames(c, "Bytes")
	if word := cmp.Or(patternWords[regexp.QuoteMeta(text)], camelCase(text)); text == "\n" {
		names = []string{"newline", "newlineBytes"}
	} else if id, named := conversion.Args[0].(*ast.Ident); named {
		names = []string{unexported(id.Name) + "Bytes"}
	} else if meaningful(word) && len(word) < 20 {
		names = slices.Insert(names, 0, word+"Bytes")
	}
	h := hoist{site: s, at: c, moved: conversion, what: "convert " + brief(conversion.Args[0]), names: names}
	if _, inFunction := source.Function(c); !inFunction || h.checkOnlyRead() != nil || hasPrefix(s.Package.Callee(c.Parent().Node()), append([]string{"(*bytes.", "(*strings."}, readingFunctions...)...) {
		return match{}, false
	}
	return match{
		anchor: conversion.Lparen, claims: s.allocationIn(conversion, "runtime.newobject", "runtime.stringtoslicebyte"),
		summary: fmt.Sprintf("%s never changes, but is allocated on every call.", brief(conversion)),
		remedy:  hoistRemedy, plan: h.plan,
	}, true
}
