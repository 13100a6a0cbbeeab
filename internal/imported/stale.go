package imported

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/hotspot"
	"github.com/hotline/hotline/internal/source"
)

// This file tells where the source has changed since the profile was taken.

// findShifts notes how far each function has moved within its file. A closure
// moves with the function that starts last before it.
func (m *Matching) findShifts(p *profile.Profile, shifts map[*profile.Function]int64) {
	functions := slices.DeleteFunc(slices.Clone(p.Function), func(fn *profile.Function) bool {
		return len(m.Packages) == 0 || m.owners[fn.Filename] != hotspot.User || path.Ext(fn.Filename) != ".go"
	})
	slices.SortStableFunc(functions, func(a, b *profile.Function) int {
		return cmp.Or(cmp.Compare(a.Filename, b.Filename), cmp.Compare(a.StartLine, b.StartLine))
	})
	var outer *profile.Function
	for _, fn := range functions {
		_, name := splitName(fn.Name)
		file := m.parse(fn.Filename)
		switch decl := declarationOf(file, name); {
		case decl != nil && name != "init":
			if outer = fn; fn.StartLine > 0 {
				shifts[fn] = int64(file.Line(decl.Pos())) - fn.StartLine
			}
		case file == nil || !generatedName.MatchString(name):
			m.Stale[fn.Name] = true
		case outer != nil && outer.Filename == fn.Filename:
			shifts[fn] = shifts[outer]
		}
		if shifts[fn] != 0 {
			m.Moved[fn.Name] = true
		}
	}
}

// MarkStale flags the spots of functions whose source is not what ran.
func (m *Matching) MarkStale(spots []*hotspot.Spot) {
	for _, spot := range spots {
		if file := m.parsed[spot.File]; file != nil && !fits(file, spot) {
			m.Stale[spot.Function] = true
		}
	}
	hot := make(map[string]bool)
	for _, spot := range spots {
		spot.Stale, hot[spot.Function] = m.Stale[spot.Function] || len(m.Packages) == 0, true
	}
	maps.DeleteFunc(m.Stale, func(function string, _ bool) bool { return !hot[function] })
	maps.DeleteFunc(m.Moved, func(function string, _ bool) bool { return !hot[function] || m.Stale[function] })
}

// fits reports whether a line is in its function, and can make the calls that its samples show.
func fits(file *source.File, spot *hotspot.Spot) bool {
	_, name := splitName(spot.Function)
	nodes := file.OnLine(spot.Line)
	if len(nodes) < 2 || !generatedName.MatchString(name) && file.FunctionAt(spot.Line) != name {
		return false
	}
	statement, inStatement := source.Statement(nodes[len(nodes)-1])
	for _, sample := range spot.Samples {
		if len(sample.Callees) == 0 || sample.Callees.Enters("runtime.", "internal/") {
			continue
		}
		_, callee := splitName(sample.Callees[0].Function)
		if !token.IsIdentifier(callee) || !token.IsExported(callee) || deferredIn(nodes[1], callee) {
			continue
		}
		if !inStatement || !names(statement, callee) && (names(nodes[1], callee) || !mayCallValue(file, statement)) {
			return false
		}
	}
	return true
}

func names(code inspector.Cursor, name string) bool {
	return slices.ContainsFunc(slices.Collect(code.Preorder((*ast.Ident)(nil))), func(id inspector.Cursor) bool { return id.Node().(*ast.Ident).Name == name })
}

// deferredIn matters as a deferred call shows wherever the function returns.
func deferredIn(function inspector.Cursor, name string) bool {
	return slices.ContainsFunc(slices.Collect(function.Preorder((*ast.DeferStmt)(nil))), func(c inspector.Cursor) bool { return names(c, name) })
}

// mayCallValue reports whether a statement calls something that may be a variable.
func mayCallValue(file *source.File, statement inspector.Cursor) bool {
	for c := range statement.Preorder((*ast.CallExpr)(nil)) {
		qualifier, _, _ := strings.Cut(types.ExprString(c.Node().(*ast.CallExpr).Fun), ".")
		imported := slices.ContainsFunc(file.Syntax.Imports, func(spec *ast.ImportSpec) bool { return path.Base(strings.Trim(spec.Path.Value, `"`)) == qualifier })
		if !imported && types.Universe.Lookup(qualifier) == nil && declarationOf(file, qualifier) == nil && !strings.HasPrefix(qualifier, "[]") {
			return true
		}
	}
	return false
}
