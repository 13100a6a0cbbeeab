package gotest

// This file copies declarations of the packages world and web into a test.

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt"
)

// A helper is one declaration.
type helper struct {
	name    string // of a method, that of its type
	text    string
	uses    map[int]string // the package-level names in it, by offset
	imports []string
}

var allHelpers = sync.OnceValue(func() (all []helper) {
	files, _ := fs.Glob(rt.Source, "world/*.go") // the source is embedded, and parses
	for _, name := range append(files, "world/web/web.go") {
		if strings.HasSuffix(name, "_test.go") || strings.HasSuffix(name, "_old.go") {
			continue
		}
		text, _ := rt.Source.ReadFile(name)
		file, _ := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
		root, _ := inspector.New([]*ast.File{file}).Root().FirstChild()
		for c := range root.Children() {
			if h, ok := readHelper(file, text, c); ok {
				all = append(all, h)
			}
		}
	}
	return all
})

func readHelper(file *ast.File, text []byte, c inspector.Cursor) (h helper, ok bool) {
	start := c.Node().Pos()
	var doc *ast.CommentGroup
	switch n := c.Node().(type) {
	case *ast.FuncDecl:
		if h.name, doc = n.Name.Name, n.Doc; n.Recv != nil {
			h.name = strings.Trim(strings.Split(source.FunctionName(n), ".")[0], "(*)")
		}
	case *ast.GenDecl:
		if n.Tok == token.IMPORT {
			return h, false
		}
		h.name, doc = source.DeclaredNames(n)[0], n.Doc
	default:
		return h, false
	}
	if doc != nil {
		start = doc.Pos()
	}
	h.text, h.uses = string(text[start-file.FileStart:c.Node().End()-file.FileStart]), map[int]string{}
	for id := range c.Preorder((*ast.Ident)(nil)) {
		name, kind := id.Node().(*ast.Ident).Name, id.ParentEdgeKind()
		isMethod := kind == edge.FuncDecl_Name && name != h.name
		if kind != edge.SelectorExpr_Sel && kind != edge.KeyValueExpr_Key && kind != edge.Field_Names && !isMethod {
			h.uses[int(id.Node().Pos()-start)] = name
		}
		for _, spec := range file.Imports {
			if kind == edge.SelectorExpr_X && path.Base(source.ImportPath(spec)) == name {
				h.imports = append(h.imports, source.ImportPath(spec))
			}
		}
	}
	return h, true
}

// helpers are the declarations that one test gets.
type helpers struct {
	source  string
	names   map[string]string // what each is called there
	imports map[string]string // names by path
}

// paste returns the declarations with some names, and all that they use. One whose name is taken gets another.
func paste(wanted []string, isTaken func(string) bool) helpers {
	pasted := helpers{names: map[string]string{}, imports: map[string]string{}}
	for ; len(wanted) > 0; wanted = wanted[1:] {
		for _, h := range allHelpers() {
			if h.name == wanted[0] && pasted.names[h.name] == "" {
				wanted = slices.AppendSeq(wanted, maps.Values(h.uses))
			}
		}
		if name := wanted[0]; slices.ContainsFunc(allHelpers(), func(h helper) bool { return h.name == name }) {
			for pasted.names[wanted[0]] = name; isTaken(name); pasted.names[wanted[0]] = name {
				name += "2"
			}
		}
	}
	for _, h := range allHelpers() {
		if pasted.names[h.name] == "" {
			continue
		}
		for _, at := range slices.Backward(slices.Sorted(maps.Keys(h.uses))) {
			if name := pasted.names[h.uses[at]]; name != "" {
				h.text = h.text[:at] + name + h.text[at+len(h.uses[at]):]
			}
		}
		for _, importPath := range h.imports {
			pasted.imports[importPath] = path.Base(importPath)
		}
		pasted.source += "\n" + h.text + "\n"
	}
	if pasted.source != "" {
		pasted.source = result.HelpersComment + pasted.source
	}
	return pasted
}
