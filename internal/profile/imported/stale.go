package imported

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

// This file tells where the source has changed since the profile was taken.

// findShifts notes how far each function has moved within its file. What the
// compiler generates is looked for near where the function before it went.
func (m *Matching) findShifts(p *profile.Profile, shifts map[*profile.Function]int64) {
	functions := slices.DeleteFunc(slices.Clone(p.Function), func(fn *profile.Function) bool {
		return len(m.Packages) == 0 || m.Lineless[fn.Name] || m.Owner(fn.Filename) != hotspot.User || path.Ext(fn.Filename) != ".go"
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
		default:
			if outer != nil && outer.Filename == fn.Filename {
				shifts[fn] = shifts[outer]
			}
			if line, ok := nearestClosure(file, name, int(fn.StartLine+shifts[fn])); ok && fn.StartLine > 0 {
				shifts[fn] = int64(line) - fn.StartLine
			}
		}
		if shifts[fn] != 0 {
			m.Moved[fn.Name] = true
		}
	}
}

var closureName = regexp.MustCompile(`\.func\d+(\.\d+)*$`)

// nearestClosure returns the first line of the function literal that a name such
// as "work.Adder.func2" may stand for, and that is nearest to a line.
func nearestClosure(file *source.File, name string, near int) (line int, found bool) {
	for c := range file.Cursor.Preorder((*ast.FuncLit)(nil)) {
		start := file.Line(c.Node().Pos())
		owner := cmp.Or(file.FunctionAt(start), "init")
		if closureName.MatchString(name) && strings.Contains("."+name, "."+owner+".") && (!found || max(start-near, near-start) < max(line-near, near-line)) {
			line, found = start, true
		}
	}
	return line, found
}

// MarkStale flags the spots of functions whose source is not what ran, and
// leaves in Moved and Stale only the functions that have a spot.
func (m *Matching) MarkStale(spots []*hotspot.Spot) {
	for _, spot := range spots {
		if file := m.parsed[spot.File]; file != nil && !m.Lineless[spot.Function] && !fits(file, spot) {
			m.Stale[spot.Function] = true
		}
	}
	hot := make(map[string]bool)
	for _, spot := range spots {
		spot.Stale, hot[spot.Function] = m.Stale[spot.Function] || m.Lineless[spot.Function] || len(m.Packages) == 0, true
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
		if len(sample.Callees) == 0 {
			continue
		}
		if inStatement && !explainsRuntime(file, statement, sample.Callees) {
			return false
		}
		if sample.Callees.Enters("runtime.", "internal/") {
			continue
		}
		_, callee := splitName(sample.Callees[0].Function)
		if !token.IsIdentifier(callee) || !token.IsExported(callee) || deferredIn(nodes[1], callee) {
			continue
		}
		if !inStatement || !names(statement, callee) && !mayCallValue(file, statement) {
			return false
		}
	}
	return true
}

// explainsRuntime reports whether a statement has the syntax that a call of the runtime needs.
func explainsRuntime(file *source.File, statement inspector.Cursor, callees hotspot.Stack) bool {
	has := func(kinds ...ast.Node) bool { return len(slices.Collect(statement.Preorder(kinds...))) > 0 }
	switch {
	case callees.Enters("runtime.growslice"):
		return names(statement, "append")
	case callees.Enters("runtime.mapassign", "runtime.mapaccess"):
		return has((*ast.IndexExpr)(nil), (*ast.KeyValueExpr)(nil))
	case callees.Enters("runtime.concatstring"):
		return strings.Contains(file.Source(statement.Node()), "+")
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
		standard := slices.ContainsFunc(file.Syntax.Imports, func(spec *ast.ImportSpec) bool {
			importPath := strings.Trim(spec.Path.Value, `"`)
			return path.Base(importPath) == qualifier && isStandard(importPath, "")
		})
		if !standard && types.Universe.Lookup(qualifier) == nil && declarationOf(file, qualifier) == nil && !strings.HasPrefix(qualifier, "[]") {
			return true
		}
	}
	return false
}
