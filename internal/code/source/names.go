package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

// siblings describes the Go files in a package's directory that are not part
// of this build: its tests, and files for other systems and tags.
type siblings struct {
	declared map[string]bool // at the top level
	imported map[string]bool
	named    map[string]bool // anywhere outside tests
	tested   map[string]bool // anywhere in tests
	selected map[string]bool // anywhere, after a dot or as a literal's key
	modified map[string]bool // names that are assigned or have their address taken
}

func (p *Package) otherFiles() *siblings {
	if p.siblings != nil {
		return p.siblings
	}
	p.siblings = &siblings{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	entries, _ := os.ReadDir(p.Listed.Dir)
	for _, entry := range entries {
		path := filepath.Join(p.Listed.Dir, entry.Name())
		if !strings.HasSuffix(path, ".go") || slices.ContainsFunc(p.Files, func(f *File) bool { return f.Path == path }) {
			continue
		}
		content, _ := p.tree.Read(path)
		if file, _ := parser.ParseFile(token.NewFileSet(), path, append([]byte{}, content...), parser.SkipObjectResolution); file != nil && file.Name.Name == p.Listed.Name {
			p.siblings.add(file, strings.HasSuffix(path, "_test.go"))
		}
	}
	return p.siblings
}

func (s *siblings) add(file *ast.File, isTest bool) {
	for _, decl := range file.Decls {
		for _, name := range DeclaredNames(decl) {
			s.declared[name] = true
		}
	}
	for _, spec := range file.Imports {
		s.imported[ImportName(spec)] = true
	}
	note := func(e ast.Expr) {
		if id, ok := ast.Unparen(e).(*ast.Ident); ok {
			s.modified[id.Name] = true
		}
	}
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.Ident:
			s.named[n.Name], s.tested[n.Name] = s.named[n.Name] || !isTest, s.tested[n.Name] || isTest
		case *ast.SelectorExpr:
			s.selected[n.Sel.Name] = true
		case *ast.KeyValueExpr:
			s.selected[types.ExprString(n.Key)] = true
		case *ast.AssignStmt:
			for _, lhs := range n.Lhs {
				if n.Tok != token.DEFINE {
					note(lhs)
				}
			}
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				note(n.X)
			}
		}
	}
}

// DeclaredNames returns the names that a declaration adds to its package.
func DeclaredNames(decl ast.Decl) []string {
	var names []string
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv == nil {
			names = append(names, decl.Name.Name)
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name.Name)
			case *ast.ValueSpec:
				for _, id := range spec.Names {
					names = append(names, id.Name)
				}
			}
		}
	}
	return names
}

// NeverModified reports whether a variable keeps its first value: no file of
// the package, tests included, changes it, and no other package can.
func (p *Package) NeverModified(v *types.Var) bool {
	if !IsLocal(v) && (v.Exported() || v.Pkg() != p.Types || p.otherFiles().modified[v.Name()]) {
		return false
	}
	return !p.AnyUse(v, p.Modified)
}

// NamedElsewhere reports whether files for other systems or build tags may use
// a package-level object, in ways that Uses does not show.
func (p *Package) NamedElsewhere(obj types.Object) bool { return p.otherFiles().named[obj.Name()] }

// DeclaredElsewhere reports whether a test, or a file for another build, declares a package-level name.
func (p *Package) DeclaredElsewhere(name string) bool { return p.otherFiles().declared[name] }

// NamedInTests reports whether the package's own tests use a name.
func (p *Package) NamedInTests(name string) bool { return p.otherFiles().tested[name] }

// UsedOnlyHere reports whether Uses shows all uses of a field or a package-level
// object: neither tests, nor files for other builds, nor other packages have any.
func (p *Package) UsedOnlyHere(obj types.Object) bool {
	others := p.otherFiles()
	if v, ok := obj.(*types.Var); ok && v.IsField() {
		return obj.Pkg() == p.Types && !obj.Exported() && !others.selected[obj.Name()]
	}
	return obj.Pkg() == p.Types && !obj.Exported() && !others.named[obj.Name()] && !others.tested[obj.Name()]
}

// Taken reports whether a new package-level name would clash.
func (p *Package) Taken(name string) bool {
	if p.Types.Scope().Lookup(name) != nil || p.otherFiles().declared[name] || p.otherFiles().imported[name] {
		return true
	}
	return slices.ContainsFunc(p.Files, func(f *File) bool { return p.Info.Scopes[f.Syntax].Lookup(name) != nil })
}

// Lookup returns what a name means at a position, or nil.
func (f *File) Lookup(name string, pos token.Pos) types.Object {
	scope := f.Package.Info.Scopes[f.Syntax]
	if inner := scope.Innermost(pos); inner != nil {
		scope = inner
	}
	_, obj := scope.LookupParent(name, pos)
	return obj
}

// Predeclared reports whether all the names, such as "len", have their usual
// meaning at a position.
func (f *File) Predeclared(pos token.Pos, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return f.Lookup(name, pos) != types.Universe.Lookup(name) || f.Package.otherFiles().declared[name]
	})
}

// KeepsPredeclared reports whether no predeclared name has another meaning at c,
// of those that added code uses.
func (f *File) KeepsPredeclared(c inspector.Cursor, names ...string) bool {
	return f.Predeclared(c.Node().Pos(), names...) && f.Predeclared(TopLevel(c).Node().Pos(), names...)
}

// MeansSameAt reports whether the names in code mean at pos what they do there.
func (f *File) MeansSameAt(code ast.Node, pos token.Pos) bool {
	return !Any(code, func(n ast.Node) bool {
		id, _ := n.(*ast.Ident)
		obj := f.Package.Info.Uses[id]
		return obj != nil && obj.Parent() != nil && f.Lookup(id.Name, id.Pos()) == obj && f.Lookup(id.Name, pos) != obj
	})
}

// TypeName returns how to write a type at pos, or false if it cannot be named
// with the imports that the file has.
func (f *File) TypeName(t types.Type, pos token.Pos) (string, bool) {
	ok := true
	name := types.TypeString(t, func(pkg *types.Package) string {
		if pkg == f.Package.Types {
			return ""
		}
		for _, spec := range f.Syntax.Imports {
			if imported := f.Package.Info.PkgNameOf(spec); imported != nil && imported.Imported().Path() == pkg.Path() {
				return imported.Name()
			}
		}
		ok = false
		return pkg.Name()
	})
	// Evaluating the name shows up whatever shadows a part of it.
	meant, err := types.Eval(f.Package.Fset, f.Package.Types, pos, name)
	return name, ok && err == nil && meant.IsType() && types.Identical(meant.Type, t)
}

// ImportPath returns the path of an import, without its quotes.
func ImportPath(spec *ast.ImportSpec) string {
	importPath, _ := strconv.Unquote(spec.Path.Value)
	return importPath
}

// ImportName returns the name that an import most likely declares.
func ImportName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return path.Base(ImportPath(spec))
}
