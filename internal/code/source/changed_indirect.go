package source

// This file finds the parts of a change that leave the text of every remaining declaration as it was.

import (
	"fmt"
	"go/ast"
	"go/types"
	"go/version"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// isImportable reports whether code outside the module can use the package.
func (p *Package) isImportable() bool {
	return p.Types.Name() != "main" && !slices.Contains(strings.Split(p.Types.Path(), "/"), "internal")
}

func (c *packageDiff) followEmbedded(files []string) {
	for _, u := range c.units {
		if i := slices.IndexFunc(files, u.embeds); i >= 0 {
			c.followDeclaration(u, c.alter(Alteration{What: filepath.Base(files[i]), EachUser: true, Visible: true}))
		}
	}
}

// embeds reports whether a pattern of the unit's matches a file, or a directory above it.
func (u unit) embeds(file string) bool {
	dir := filepath.Dir(u.file.Path)
	return edit.Within(dir, file) && slices.ContainsFunc(u.directive("//go:embed"), func(pattern string) bool {
		if strings.ContainsAny(pattern, "\"`") {
			return true // a name with spaces, which has come apart
		}
		for name := edit.Relative(dir, file); name != "."; name = path.Dir(name) {
			if matches, _ := path.Match(strings.TrimPrefix(pattern, "all:"), name); matches {
				return true
			}
		}
		return false
	})
}

// followForeign adds all code that leads into C or assembly, if any of that has changed.
func (c *packageDiff) followForeign(earlier *Package, files []string) {
	i := slices.IndexFunc(files, func(file string) bool {
		return !slices.ContainsFunc(c.units, func(u unit) bool { return u.embeds(file) })
	})
	what := "the C code in the comments of " + c.pkg.Types.Path()
	if i >= 0 {
		what = filepath.Base(files[i])
	} else if c.pkg.preambles() == earlier.preambles() {
		return
	}
	a := c.alter(Alteration{What: what, EachUser: true, Visible: true})
	for id := range c.pkg.Root.Preorder((*ast.Ident)(nil)) {
		switch obj := c.pkg.Info.Uses[id.Node().(*ast.Ident)].(type) {
		case *types.PkgName:
			if obj.Imported().Path() == "C" {
				c.followUse(id, a)
			}
		case *types.Func:
			if decl, ok := c.pkg.funcDecl(obj); ok && decl.Node().(*ast.FuncDecl).Body == nil {
				c.followUse(id, a)
			}
		}
	}
}

func (p *Package) funcDecl(obj types.Object) (inspector.Cursor, bool) {
	name, ok := p.Def(obj)
	if !ok || name.ParentEdgeKind() != edge.FuncDecl_Name {
		return inspector.Cursor{}, false
	}
	return name.Parent(), true
}

// preambles returns the comments before each import "C".
func (p *Package) preambles() string {
	var texts []string
	for spec := range p.Root.Preorder((*ast.ImportSpec)(nil)) {
		if imported := spec.Node().(*ast.ImportSpec); imported.Path.Value == `"C"` {
			texts = append(texts, imported.Doc.Text(), spec.Parent().Node().(*ast.GenDecl).Doc.Text())
		}
	}
	return strings.Join(texts, "")
}

func (c *packageDiff) unitNamed(name string) (unit, bool) {
	i := slices.IndexFunc(c.units, func(u unit) bool { return u.key == name })
	if i < 0 {
		return unit{}, false
	}
	return c.units[i], true
}

// followRemovals finds the declarations that are gone, and that something can miss without failing to compile.
func (c *packageDiff) followRemovals(earlier *Package) {
	for _, old := range earlier.units() {
		if _, remains := c.unitNamed(old.key); remains {
			continue
		}
		fn, isFunc := old.decl.Node().(*ast.FuncDecl)
		isPublic := ast.IsExported(old.name) && c.pkg.Types.Scope().Lookup(old.name) == nil
		switch {
		case isFunc && fn.Recv != nil:
			receiver := strings.Trim(old.name[:strings.LastIndex(old.name, ".")], "(*)")
			owner, remains := c.unitNamed(receiver)
			isPublic = ast.IsExported(receiver) && fn.Name.IsExported() && !c.hasMethod(receiver, fn.Name.Name)
			if remains && fn.Name.IsExported() { // an interface such as fmt.Stringer may miss it
				c.followDeclaration(owner, c.alter(Alteration{What: "the removal of " + old.name}))
			}
		case old.name == "init":
			for _, name := range earlier.variablesSetBy(old.decl, map[inspector.Cursor]bool{}) {
				if u, ok := c.unitNamed(name); ok {
					c.followDeclaration(u, c.alter(Alteration{What: "the start-up code that set " + name, EachUser: true}))
				}
			}
		}
		if isPublic && c.pkg.isImportable() {
			c.alter(Alteration{What: "the removal of " + old.name + ", which other modules may use", Visible: true})
		}
	}
}

func (c *packageDiff) hasMethod(receiver, name string) bool {
	owner := c.pkg.Types.Scope().Lookup(receiver)
	if owner == nil {
		return false
	}
	method, _, _ := types.LookupFieldOrMethod(owner.Type(), true, c.pkg.Types, name)
	return method != nil
}

// variablesSetBy returns the package's variables that a function mentions, or one that it calls.
func (p *Package) variablesSetBy(decl inspector.Cursor, seen map[inspector.Cursor]bool) (names []string) {
	seen[decl] = true
	for id := range decl.Preorder((*ast.Ident)(nil)) {
		obj := p.Info.Uses[id.Node().(*ast.Ident)]
		if callee, ok := p.funcDecl(obj); ok && !seen[callee] {
			names = append(names, p.variablesSetBy(callee, seen)...)
		} else if v, ok := obj.(*types.Var); ok && v.Parent() == p.Types.Scope() {
			names = append(names, v.Name())
		}
	}
	return names
}

// compareStartUp finds what a package did, or now does, to other packages as it starts.
func (c *packageDiff) compareStartUp(earlier *Package) {
	before, after := earlier.startUpEffects(), c.pkg.startUpEffects()
	var changed []string
	for _, e := range slices.Concat(before, after) {
		if slices.Contains(before, e) != slices.Contains(after, e) && !slices.Contains(changed, e.what) {
			changed = append(changed, e.what)
			c.alter(Alteration{What: e.what + " in " + c.pkg.Types.Path(), Visible: true})
		}
	}
}

type startUpEffect struct{ what, arguments string }

func (p *Package) startUpEffects() (effects []startUpEffect) {
	for _, f := range p.Files {
		for _, spec := range f.Syntax.Imports {
			if spec.Name != nil && spec.Name.Name == "_" && spec.Path.Value != `"embed"` && spec.Path.Value != `"unsafe"` {
				effects = append(effects, startUpEffect{what: "import _ " + spec.Path.Value})
			}
		}
		for _, group := range f.Syntax.Comments {
			for _, comment := range group.List {
				if strings.HasPrefix(comment.Text, "//go:debug ") {
					effects = append(effects, startUpEffect{what: comment.Text})
				}
			}
		}
	}
	for _, u := range p.units() {
		for call := range u.decl.Preorder((*ast.CallExpr)(nil)) {
			n := call.Node().(*ast.CallExpr)
			isRegistration := u.name == "init" && call.ParentEdgeKind() == edge.ExprStmt_X && p.isQualified(n.Fun)
			if isRegistration || u.name == "_" && call.ParentEdgeKind() == edge.ValueSpec_Values && !p.IsConversion(n) {
				effects = append(effects, startUpEffect{"the call of " + types.ExprString(n.Fun) + " at start-up", argumentsOf(n)})
			}
		}
	}
	return effects
}

// argumentsOf spells out a call's arguments, but for function literals, whose statements have probes of their own.
func argumentsOf(call *ast.CallExpr) string {
	var words []string
	ast.Inspect(call, func(n ast.Node) bool {
		if e, ok := n.(ast.Expr); ok {
			words = append(words, types.ExprString(e)) // which leaves out what stands in braces
		}
		_, isFunc := n.(*ast.FuncLit)
		return !isFunc
	})
	return strings.Join(words, " ")
}

type typeName struct{ importPath, name string }

// tags returns the fields of a type that have a tag, each with it, sorted.
func (u unit) tags() (tags []string) {
	for n := range ast.Preorder(u.decl.Node()) {
		if field, ok := n.(*ast.Field); ok && field.Tag != nil {
			tags = append(tags, fmt.Sprint(field.Names, field.Tag.Value))
		}
	}
	slices.Sort(tags)
	return tags
}

// followTags adds each function that has a value with changed tags in it. Any of them may hand it to code that reads the tags.
func (c *packageDiff) followTags() {
	for _, name := range slices.SortedFunc(maps.Keys(c.retagged), func(a, b typeName) int { return strings.Compare(a.importPath+a.name, b.importPath+b.name) }) {
		for node := range c.pkg.Root.Preorder((*ast.Ident)(nil), (*ast.CallExpr)(nil), (*ast.CompositeLit)(nil)) {
			value := c.pkg.Info.Types[node.Node().(ast.Expr)]
			if value.IsValue() && name.isIn(value.Type, map[types.Type]bool{}) {
				c.followUse(node, c.retagged[name])
			}
		}
	}
}

// isIn reports whether a value of type t can hold one of the named type.
func (name typeName) isIn(t types.Type, seen map[types.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return t.Obj().Pkg() != nil && name == typeName{t.Obj().Pkg().Path(), t.Obj().Name()} || name.isIn(t.Underlying(), seen)
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool { return name.isIn(field.Type(), seen) })
	case interface{ Elem() types.Type }:
		return name.isIn(t.Elem(), seen)
	}
	return false
}

// isQualified reports whether an expression is a name in another package.
func (p *Package) isQualified(e ast.Expr) bool {
	selector, ok := e.(*ast.SelectorExpr)
	return ok && p.Info.Selections[selector] == nil
}

// followLoopVariables adds the loops whose variables can outlive an iteration, if the
// change moves the module across Go 1.22, where each iteration got variables of its own.
func (c *packageDiff) followLoopVariables(earlier *Package) {
	isModern := func(p *Package) bool { return version.Compare(p.Types.GoVersion(), "go1.22") >= 0 }
	if isModern(earlier) == isModern(c.pkg) {
		return
	}
	a := c.alter(Alteration{What: "the go line of go.mod, which changes the scope of loop variables", EachUser: true})
	for loop := range c.pkg.Root.Preorder((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
		scope := c.pkg.Info.Scopes[loop.Node()]
		for _, name := range scope.Names() {
			for _, use := range c.pkg.Uses(scope.Lookup(name)) {
				if !SameFunction(use, loop) || c.pkg.Addressed(use) {
					c.followUse(use, a)
				}
			}
		}
	}
}
