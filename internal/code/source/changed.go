package source

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Diff gathers, package by package, the code whose behaviour a change may have altered.
type Diff struct {
	Functions   []*ChangedFunction
	Alterations []*Alteration
	// Earlier holds the old version's functions that the change edits or removes, with the statements that they lose.
	Earlier []*ChangedFunction
	// SharesState tells that an edited function, in either version, touches what goroutines may share.
	SharesState bool

	byDecl map[inspector.Cursor]*ChangedFunction
	// imported holds the alterations that reach a package through an import: by the import path,
	// and then by the name that is used. The name "" stands for all functions and variables.
	imported map[string]map[string]*Alteration
	retagged map[typeName]*Alteration // the struct types whose tags have changed
}

// A ChangedFunction is a function whose behaviour a change may have altered.
// A package-level variable that holds function literals counts as one.
type ChangedFunction struct {
	File *File
	Name string
	Decl inspector.Cursor // a FuncDecl or a ValueSpec
	// Statements were edited, or use something that was altered.
	Statements []inspector.Cursor
	// Edited holds those of Statements whose own text changed. It is nil if the function's text is as it was.
	Edited map[inspector.Cursor]bool
	// Excused holds those of Edited that only give up, in a way that the change does not alter. They need not run.
	Excused map[inspector.Cursor]bool
	// Branches are both outcomes of each condition that the code it replaces does not have.
	Branches []Branch
	// IsNew means that the old version lacks the function.
	IsNew bool
	// Gone means that the function is one of Earlier, and the new version lacks it.
	Gone bool
}

// An Alteration is a part of a change that has no statements of its own, such as a new value
// of a constant or a new version of a dependency. Only the functions that use it can show it.
type Alteration struct {
	What  string // such as "the constant Limit"
	Users []*ChangedFunction
	// EachUser means that each user may now behave differently. For a type, one stands for the rest.
	EachUser bool
	// Visible means that it matters even if no function uses it.
	Visible bool
}

func (d *Diff) alter(a Alteration) *Alteration {
	d.Alterations = append(d.Alterations, &a)
	return &a
}

func (d *Diff) export(importPath, name string, a *Alteration) {
	if d.imported == nil {
		d.imported = make(map[string]map[string]*Alteration)
	}
	if d.imported[importPath] == nil {
		d.imported[importPath] = make(map[string]*Alteration)
	}
	d.imported[importPath][name] = a
}

// AddDependency notes that the code behind some import paths has changed. It comes before Add.
func (d *Diff) AddDependency(what string, importPaths []string) {
	a := d.alter(Alteration{What: what, EachUser: true, Visible: true})
	for _, path := range importPaths {
		if earlier := d.imported[path][""]; earlier != nil {
			a.Visible = false // it lies behind the other, whose users stand for both
		} else {
			d.export(path, "", a)
		}
	}
}

// Reaches reports whether a package imports something that has been altered.
func (d *Diff) Reaches(listed *gotool.Package) bool {
	for name := range d.retagged {
		if slices.Contains(listed.Deps, name.importPath) {
			return true
		}
	}
	return slices.ContainsFunc(listed.Imports, func(path string) bool { return d.imported[path] != nil })
}

// AltersAllOf reports whether any function of a package may have changed unseen, as when it has a new version.
func (d *Diff) AltersAllOf(importPath string) bool { return d.imported[importPath][""] != nil }

// Add compares a package with an earlier version, which may be nil. A package comes after those
// that it imports. The files are those of its other inputs that have changed: C, assembly, and what it embeds.
func (d *Diff) Add(p, earlier *Package, files []string) {
	if d.byDecl == nil {
		d.byDecl, d.retagged = make(map[inspector.Cursor]*ChangedFunction), make(map[typeName]*Alteration)
	}
	c := &packageDiff{Diff: d, pkg: p, units: p.units(), before: make(map[string]unit), altered: make(map[inspector.Cursor]bool)}
	if earlier != nil {
		for _, u := range earlier.units() {
			c.before[u.key] = u
		}
	}
	c.compareUnits()
	c.followImports()
	c.followTags()
	c.followEmbedded(files)
	if earlier != nil {
		c.findLostStatements(earlier)
		c.followForeign(earlier, files)
		c.followRemovals(earlier)
		c.compareStartUp(earlier)
		c.followLoopVariables(earlier)
	}
}

type packageDiff struct {
	*Diff
	pkg     *Package
	units   []unit
	before  map[string]unit
	altered map[inspector.Cursor]bool // the declarations whose uses have been followed
}

func (c *packageDiff) function(u unit, statement inspector.Cursor) *ChangedFunction {
	fn := c.byDecl[u.decl]
	if fn == nil {
		fn = &ChangedFunction{File: u.file, Name: u.name, Decl: u.decl}
		c.byDecl[u.decl], c.Functions = fn, append(c.Functions, fn)
	}
	if statement.Valid() && !slices.Contains(fn.Statements, statement) {
		fn.Statements = append(fn.Statements, statement)
	}
	return fn
}

func (c *packageDiff) compareUnits() {
	var declarations []unit
	gone := changedUnits(slices.Collect(maps.Values(c.before)), c.units)
	replaced, conditions := joinCode(gone), make(map[string]bool)
	for _, old := range gone {
		for _, condition := range old.conditions() {
			conditions[old.spelled(condition)] = true
		}
	}
	for _, u := range c.units {
		old, existed := c.before[u.key]
		if existed && u.isSame(old) {
			continue
		}
		edited, followers := u.editedStatements(old.code)
		statements := append(edited, followers...)
		if !u.isFunc() {
			declarations = append(declarations, u)
		} else if len(statements) == 0 {
			statements = append(statements, firstStatement(u.decl))
		}
		for _, statement := range statements {
			c.function(u, statement).markEdited(statement, replaced, passesOn, asserts)
			c.SharesState = c.SharesState || u.sharesState() || existed && old.sharesState()
		}
		if fn := c.byDecl[u.decl]; fn != nil {
			fn.Branches, fn.IsNew = u.newBranches(conditions), !existed
		}
	}
	for _, u := range declarations {
		c.followDeclaration(u, c.alterationOf(u))
	}
}

// findLostStatements fills Earlier. What the new version runs says nothing of a branch that it no longer has.
func (c *packageDiff) findLostStatements(earlier *Package) {
	replacements := joinCode(changedUnits(c.units, slices.Collect(maps.Values(c.before))))
	for _, old := range earlier.units() {
		u, remains := c.unitNamed(old.key)
		if remains && u.isSame(old) {
			continue
		}
		lost, _ := old.editedStatements(u.code)
		if len(lost) == 0 {
			continue
		}
		fn := &ChangedFunction{File: old.file, Name: old.name, Decl: old.decl, Statements: slices.Compact(lost), Gone: !remains}
		for _, statement := range fn.Statements {
			fn.markEdited(statement, replacements, passesOn)
		}
		c.Earlier = append(c.Earlier, fn)
	}
}

// changedUnits returns those of units that others lack or have in another form.
func changedUnits(units, others []unit) []unit {
	return slices.DeleteFunc(slices.Clone(units), func(u unit) bool {
		return slices.ContainsFunc(others, func(other unit) bool { return other.key == u.key && other.isSame(u) })
	})
}

func joinCode(units []unit) (code []byte) {
	for _, u := range units {
		code = append(code, dense(u.code)...)
	}
	return code
}

// markEdited excuses a statement if it gives up in one of the harmless ways, or in words that otherVersion has too.
func (fn *ChangedFunction) markEdited(statement inspector.Cursor, otherVersion []byte, harmless ...failure) {
	if fn.Edited == nil {
		fn.Edited, fn.Excused = make(map[inspector.Cursor]bool), make(map[inspector.Cursor]bool)
	}
	if !statement.Valid() { // the function has no statement
		return
	}
	how := fn.File.Package.failureOf(statement)
	isShared := how != noFailure && bytes.Contains(otherVersion, dense([]byte(fn.File.Source(statement.Node()))))
	fn.Edited[statement], fn.Excused[statement] = true, isShared || slices.Contains(harmless, how) || isDead(statement)
}

// isDead reports whether a statement follows a return, or a loop that only returns.
func isDead(statement inspector.Cursor) bool {
	before, ok := statement.PrevSibling()
	if _, isLabeled := statement.Node().(*ast.LabeledStmt); !ok || isLabeled {
		return false
	}
	loop, isLoop := before.Node().(*ast.ForStmt)
	_, isReturn := before.Node().(*ast.ReturnStmt)
	return isReturn || isLoop && (loop.Cond == nil || types.ExprString(loop.Cond) == "true") && !isLeft(before)
}

// isLeft reports whether a break may end a loop.
func isLeft(loop inspector.Cursor) bool {
	for c := range loop.Preorder((*ast.BranchStmt)(nil)) {
		branch := c.Node().(*ast.BranchStmt)
		for target := range c.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil), (*ast.SwitchStmt)(nil), (*ast.TypeSwitchStmt)(nil), (*ast.SelectStmt)(nil)) {
			if branch.Tok == token.BREAK && (branch.Label != nil || target == loop) {
				return true
			}
			break
		}
	}
	return false
}

// alterationOf starts one for a variable, a constant or a type.
func (c *packageDiff) alterationOf(u unit) *Alteration {
	old, existed := c.before[u.key]
	_, isType := u.decl.Node().(*ast.TypeSpec)
	isPublic := ast.IsExported(u.name) && c.pkg.isImportable() && !c.pkg.NamedInTests(u.name)
	if existed && isType && !slices.Equal(u.tags(), old.tags()) {
		c.retagged[typeName{c.pkg.Types.Path(), u.name}] = c.alter(Alteration{What: "the tags of " + u.name, EachUser: true})
		if ast.IsExported(u.name) && c.pkg.isImportable() {
			c.alter(Alteration{What: "the tags of " + u.name + ", which other modules may read", Visible: true})
		}
	}
	return c.alter(Alteration{What: "the declaration of " + u.name, EachUser: existed && !isType, Visible: existed && isPublic})
}

// followDeclaration adds the users of all that a variable, a constant or a type declares, fields included.
func (c *packageDiff) followDeclaration(u unit, a *Alteration) {
	if c.altered[u.decl] {
		a.Visible = false // an earlier alteration has its users
		return
	}
	c.altered[u.decl] = true
	for id := range u.decl.Preorder((*ast.Ident)(nil)) {
		obj := c.pkg.Info.Defs[id.Node().(*ast.Ident)]
		if obj == nil || IsLocal(obj) {
			continue
		}
		if a.EachUser && obj.Exported() && obj.Parent() == c.pkg.Types.Scope() {
			c.export(c.pkg.Types.Path(), obj.Name(), a)
		}
		for _, use := range c.pkg.Uses(obj) {
			c.followUse(use, a)
		}
	}
}

// followUse adds the function around a node or, if it stands in another declaration, the users of that.
func (c *packageDiff) followUse(use inspector.Cursor, a *Alteration) {
	i := slices.IndexFunc(c.units, func(u unit) bool { return u.decl.Contains(use) })
	if i < 0 {
		return
	}
	user := c.units[i]
	statement, ok := Statement(use)
	if !ok && !user.isFunc() {
		if !c.altered[user.decl] {
			c.followDeclaration(user, a)
		}
		return
	}
	if !ok {
		statement = firstStatement(user.decl)
	}
	if fn := c.function(user, statement); !slices.Contains(a.Users, fn) {
		a.Users = append(a.Users, fn)
	}
}

func (c *packageDiff) followImports() {
	if !c.Reaches(c.pkg.Listed) {
		return
	}
	for id := range c.pkg.Root.Preorder((*ast.Ident)(nil)) {
		obj := c.pkg.Info.Uses[id.Node().(*ast.Ident)]
		if obj == nil || obj.Pkg() == nil || obj.Pkg() == c.pkg.Types {
			continue
		}
		names := c.imported[obj.Pkg().Path()]
		_, isFunc := obj.(*types.Func)
		_, isType := obj.(*types.TypeName)
		isTopLevel := obj.Parent() == obj.Pkg().Scope()
		if a := names[obj.Name()]; a != nil && isTopLevel {
			c.followUse(id, a)
		} else if a := names[""]; a != nil && (isFunc || isTopLevel && !isType) {
			c.followUse(id, a)
		}
	}
}
