// Package sites adds calls of the runtime trace to one version of the user's code. They give
// the search its feedback, tell which changed lines have run, and hold the mutants.
package sites

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A Place identifies a node in any load of one version.
type Place struct {
	Path       string
	Start, End int
}

// PlaceOf returns where a node of a file stands.
func PlaceOf(file *source.File, n ast.Node) Place {
	return Place{file.Path, int(n.Pos() - file.Syntax.FileStart), int(n.End() - file.Syntax.FileStart)}
}

// A Kind says what it means that a site has run.
type Kind uint8

// The kinds.
const (
	Block     Kind = iota // the body of a loop, a case or a function literal has begun
	Entry                 // a declared function has
	Statement             // a statement of a changed function has
	IfFalse               // a condition was false. The next site is its IfTrue
	IfTrue
	Operand // a value was computed
)

// A Site is a point in the code that tells when it runs.
type Site struct {
	Kind Kind
	Place
	Decl   string // the key of the declaration that it is in
	Callee string // the key of the function that a condition calls
	// TestsState means that a condition reads no local variable but the receiver. Computes means that an
	// operand is more than a variable, or a call of the package's own with variables.
	TestsState, Computes bool
	// Function is set in a changed function. IsEdited means that the site is on an edited line of it.
	Function  *source.ChangedFunction
	IsEdited  bool
	IsExcused bool // it is a statement that need not run
	Mutants   []trace.Change
	// IsTelling means that its mutant alters a result, a text, or what is handed to a writer. That can hardly be harmless.
	IsTelling bool
}

// A Table is an instrumented version. The index of a site is its number; the first is none.
type Table struct {
	Sites []Site
	Files edit.Tree
}

// A Request says what to instrument.
type Request struct {
	Runtime instrument.Runtime
	Code    []reach.Decl // the nearest to the change first
	// Changed holds, by its key, each declaration to give statement sites and mutants.
	Changed map[string]*source.ChangedFunction
	// WatchName returns the name under which a function tells trace.Watch of its calls, or "".
	WatchName func(reach.Decl) string
}

// Add instruments the code, as far as there are numbers for its sites.
func Add(r Request) *Table {
	const room = 4000 // for one declaration
	a := &adder{Request: r, sites: make([]Site, 1)}
	for _, d := range r.Code {
		if len(a.sites) < trace.MostSites-room {
			a.declaration(d)
		}
	}
	return &Table{a.sites, a.in.Files()}
}

type adder struct {
	Request
	in    instrument.Instrumenter
	sites []Site

	// These describe the declaration in hand.
	decl       reach.Decl
	pkg        *source.Package
	function   *source.ChangedFunction
	statements map[Place]bool // whether each of the function's is edited
	excused    map[Place]bool
}

func (a *adder) declaration(d reach.Decl) {
	a.decl, a.pkg, a.function, a.statements = d, d.File.Package, a.Changed[d.Key()], map[Place]bool{}
	a.excused = map[Place]bool{}
	if fn := a.function; fn != nil {
		for _, statement := range fn.Statements {
			a.statements[PlaceOf(fn.File, statement.Node())] = fn.Edited[statement]
			a.excused[PlaceOf(fn.File, statement.Node())] = fn.Excused[statement]
		}
	}
	fn, isFunc := d.Node().(*ast.FuncDecl)
	switch {
	case !isFunc:
		for _, literal := range source.Within[*ast.FuncLit](d.Cursor) {
			if _, isNested := source.Statement(literal); !isNested {
				a.visit(literal)
			}
		}
	case fn.Body != nil && !hasPragma(fn):
		a.enter(fn)
		body, _ := d.LastChild()
		a.visit(body)
	}
}

// hasPragma reports whether a function may be one that must not call others.
func hasPragma(fn *ast.FuncDecl) bool {
	for i := 0; fn.Doc != nil && i < len(fn.Doc.List); i++ {
		if source.HasAnyPrefix(fn.Doc.List[i].Text, "//go:nosplit", "//go:systemstack", "//go:nowritebarrier") {
			return true
		}
	}
	return false
}

// add returns the number of a new site.
func (a *adder) add(kind Kind, c inspector.Cursor, mutants ...trace.Change) int {
	site := Site{Kind: kind, Place: PlaceOf(a.decl.File, c.Node()), Decl: a.decl.Key(), Function: a.function, IsEdited: a.isEdited(c)}
	if site.IsEdited || kind == Entry {
		site.Mutants, site.IsTelling = mutants, len(mutants) > 0 && a.isTelling(kind, c)
	}
	if call, ok := c.Node().(*ast.CallExpr); ok && kind == IfFalse {
		if fn := typeutil.StaticCallee(a.pkg.Info, call); fn != nil {
			site.Callee = reach.Key(fn)
		}
	}
	site.IsExcused = a.excused[site.Place]
	if site.IsEdited && kind == IfFalse {
		site.TestsState = !source.Any(c.Node(), a.isLocal)
	} else if site.IsEdited && kind == Operand {
		site.Computes = source.Any(c.Node(), a.computes)
	}
	a.sites = append(a.sites, site)
	return len(a.sites) - 1
}

func (a *adder) isLocal(n ast.Node) bool {
	v := a.pkg.Var(n)
	return v != nil && !v.IsField() && source.IsLocal(v) && v.Kind() != types.RecvVar
}

func (a *adder) computes(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.CallExpr:
		callee := typeutil.StaticCallee(a.pkg.Info, n)
		return callee == nil || callee.Pkg() != a.pkg.Types
	case *ast.BinaryExpr, *ast.SliceExpr, *ast.IndexExpr:
		return true
	}
	return false
}

func (a *adder) isEdited(c inspector.Cursor) bool {
	statement, ok := source.Statement(c)
	return ok && a.statements[PlaceOf(a.decl.File, statement.Node())]
}

// insert adds text in which each § stands for the runtime.
func (a *adder) insert(at instrument.Point, format string, args ...int) {
	text := format
	for _, n := range args {
		text = strings.Replace(text, "%d", fmt.Sprint(n), 1)
	}
	a.in.Insert(at, a.qualify(text))
}

func (a *adder) qualify(text string) string {
	return strings.ReplaceAll(text, "§", a.in.Use(a.decl.File, a.Runtime)+".")
}

func (a *adder) enter(fn *ast.FuncDecl) {
	file, name := a.decl.File, a.WatchName(a.decl)
	start := instrument.Point{File: file, At: fn.Body.Lbrace + 1}
	var results []string
	if name != "" || a.function != nil {
		results = a.in.NameResults(file, fn.Type)
	}
	if name != "" {
		args := append([]string{fmt.Sprintf("%+q", name)}, a.in.NameParams(file, fn)...)
		a.insert(start, "if §Watch != nil { if hotlineDone := §Watch("+strings.Join(args, ", ")+
			"); hotlineDone != nil { defer func() { hotlineDone("+strings.Join(results, ", ")+") }() } }; ")
	}
	if a.function != nil {
		a.insert(start, "if §Enter(%d) { return }; ", a.add(Entry, a.decl.Cursor, trace.Spoil))
	} else {
		a.insert(start, "§Hit(%d); ", a.add(Entry, a.decl.Cursor))
	}
}

// visit opens what goes around a node, visits its parts, and closes that.
func (a *adder) visit(c inspector.Cursor) {
	if e, ok := c.Node().(ast.Expr); ok && (a.pkg.Info.Types[e].Value != nil || a.pkg.Info.Types[e].IsType()) {
		return
	}
	closing := a.open(c)
	for part := range c.Children() {
		a.visit(part)
	}
	if closing != "" {
		a.insert(instrument.Point{File: a.decl.File, At: c.Node().End()}, closing)
	}
}
