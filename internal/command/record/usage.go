package record

// This file works out what the code below a function uses. What it does not use may belong to other goroutines, and is not read.

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential/reach"
)

// A usage is that of the code below a function.
type usage struct {
	// unread and optional are fields, as a capture.Plan has them.
	unread, optional []string
	variables        map[string]variable // by name
	prints           bool
	assertsReaders   bool
}

// A variable is a package-level one, with a package of the user's that can name it.
type variable struct {
	*types.Var
	home *source.Package
}

type codeGraph struct {
	*reach.Graph
	program *source.Program
	// isConcurrent means that goroutines may share data, and isWritten holds the fields that change once their struct is made.
	isConcurrent bool
	isWritten    map[string]bool
	// assertsReaders is of the whole program, as a function may keep a reader for other code.
	assertsReaders bool
}

func newCodeGraph(program *source.Program, isService bool) *codeGraph {
	g := &codeGraph{Graph: reach.New(program.Packages), program: program, isConcurrent: isService, isWritten: map[string]bool{}}
	for _, pkg := range program.Packages {
		// Other code can start goroutines too, but only for a function or an object that it is given.
		g.isConcurrent = g.isConcurrent || slices.ContainsFunc(pkg.Listed.Imports, func(path string) bool {
			return source.HasAnyPrefix(path, "sync", "net/http", "net/rpc", "golang.org/x/sync", "google.golang.org/grpc")
		})
		g.assertsReaders = g.assertsReaders || looksIntoReader(pkg)
		for c := range pkg.Root.Preorder((*ast.SelectorExpr)(nil), (*ast.GoStmt)(nil)) {
			selector, ok := c.Node().(*ast.SelectorExpr)
			if g.isConcurrent = g.isConcurrent || !ok || pkg.Calls(c.Parent().Node(), "time.AfterFunc"); !ok {
				continue
			}
			if field, ok := pkg.Info.Uses[selector.Sel].(*types.Var); ok && field.IsField() && mayWrite(pkg, c) && !isInConstructor(pkg, c) {
				g.isWritten[fieldKey(pkg, field)] = true
			}
		}
	}
	return g
}

// looksIntoReader reports whether a package asks which type a reader has, or which reader it is.
func looksIntoReader(pkg *source.Package) bool {
	isReader := func(e ast.Expr) bool {
		t := pkg.Info.TypeOf(e)
		return t != nil && types.IsInterface(t) && source.HasMethods(t, "Read")
	}
	isValue := func(e ast.Expr) bool { return !pkg.Info.Types[e].IsNil() && types.ExprString(e) != "http.NoBody" }
	for c := range pkg.Root.Preorder((*ast.TypeAssertExpr)(nil), (*ast.BinaryExpr)(nil)) {
		switch n := c.Node().(type) {
		case *ast.TypeAssertExpr:
			if isReader(n.X) {
				return true
			}
		case *ast.BinaryExpr:
			if isReader(n.X) && isValue(n.Y) || isReader(n.Y) && isValue(n.X) {
				return true
			}
		}
	}
	return false
}

// fieldKey is the same whether a field's package was read from source or from export data.
func fieldKey(pkg *source.Package, field *types.Var) string {
	at := pkg.Fset.Position(field.Origin().Pos())
	return fmt.Sprint(filepath.Base(at.Filename), ":", at.Line, ":", field.Name())
}

// mayWrite reports whether the use of a field at c may change it or, for a map or a slice, what it holds.
func mayWrite(pkg *source.Package, c inspector.Cursor) bool {
	for c.ParentEdgeKind() == edge.IndexExpr_X || c.ParentEdgeKind() == edge.StarExpr_X {
		c = c.Parent()
	}
	t := pkg.Info.TypeOf(c.Node().(ast.Expr))
	isOnlyRead := c.ParentEdgeKind() == edge.RangeStmt_X || slices.Contains([]string{"len", "cap"}, pkg.Callee(c.Parent().Node()))
	return pkg.Modified(c) || (source.Is[*types.Map](t) || source.Is[*types.Slice](t)) && !isOnlyRead
}

// isInConstructor reports whether the selector at c starts from a variable that its own function has made anew.
func isInConstructor(pkg *source.Package, c inspector.Cursor) bool {
	made, ok := pkg.FixedValue(c.Node().(*ast.SelectorExpr).X)
	if !ok || !source.SameFunction(made, c) {
		return false
	}
	_, isLiteral := source.WithoutAddress(made.Node().(ast.Expr)).(*ast.CompositeLit)
	return isLiteral || pkg.Callee(made.Node()) == "new"
}

// A reading is a usage that is being worked out.
type reading struct {
	usage
	isUsed map[string]bool // by fieldKey
	// usesExported means that reflection may be given any type.
	usesExported bool
	wholes       map[types.Type]bool
}

func (g *codeGraph) usageBelow(roots []string) usage {
	r := &reading{usage: usage{variables: map[string]variable{}, assertsReaders: g.assertsReaders}, isUsed: map[string]bool{}, wholes: map[types.Type]bool{}}
	for _, d := range g.Code(g.Below(roots...)) {
		if fn, ok := d.Node().(*ast.FuncDecl); ok && fn.Recv == nil && fn.Name.Name == "init" {
			continue
		}
		for c := range d.Preorder() {
			r.note(g.program, d.File.Package, c.Node())
		}
	}
	for _, pkg := range g.program.Packages {
		for _, name := range pkg.Types.Scope().Names() {
			obj := pkg.Types.Scope().Lookup(name)
			if fields, ok := obj.Type().Underlying().(*types.Struct); ok && isTypeName(obj) {
				g.sortFields(r, pkg, reach.Key(obj), fields)
			}
		}
	}
	return r.usage
}

func isTypeName(obj types.Object) bool {
	name, ok := obj.(*types.TypeName)
	return ok && !name.IsAlias()
}

// sortFields adds the fields of a struct that the code does not use to the unread or the optional ones.
func (g *codeGraph) sortFields(r *reading, pkg *source.Package, owner string, fields *types.Struct) {
	for field := range fields.Fields() {
		key, name := fieldKey(pkg, field), owner+"."+field.Name()
		switch {
		case r.isUsed[key] || field.Pkg() != pkg.Types:
		case isLock(field.Type()): // the caller may hold it
			r.unread = append(r.unread, name)
		case field.Embedded() || field.Exported() && r.usesExported:
		case g.isConcurrent && (g.isWritten[key] || !isPlainData(field.Type(), 4)):
			r.unread = append(r.unread, name)
		case !isSmall(field.Type()):
			r.optional = append(r.optional, name)
		}
	}
}

func isLock(t types.Type) bool {
	named := reach.Named(t)
	return named != nil && slices.Contains([]string{"sync.Mutex", "sync.RWMutex", "sync.Cond", "sync.Once"}, reach.Key(named.Obj()))
}

func isSmall(t types.Type) bool { return source.Is[*types.Basic](t) }

// isPlainData reports whether a type holds no pointer that could lead to another goroutine's data.
func isPlainData(t types.Type, depth int) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return true
	case *types.Map:
		return isPlainData(t.Key(), depth) && depth > 0 && isPlainData(t.Elem(), depth-1)
	case *types.Slice:
		return depth > 0 && isPlainData(t.Elem(), depth-1)
	case *types.Array:
		return isPlainData(t.Elem(), depth)
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool { return !isPlainData(field.Type(), depth) })
	}
	return false
}

func (r *reading) note(program *source.Program, pkg *source.Package, n ast.Node) {
	switch n := n.(type) {
	case *ast.SelectorExpr:
		r.noteSelection(pkg, pkg.Info.Selections[n])
	case *ast.Ident:
		obj := pkg.Info.Uses[n]
		if obj == nil || obj.Pkg() == nil || obj.Parent() != obj.Pkg().Scope() {
			return
		}
		key := reach.Key(obj)
		r.prints = r.prints || source.HasAnyPrefix(key, "fmt.Print", "os.Stdout", "os.Stderr", "log.", "log/slog.")
		if v, ok := obj.(*types.Var); ok {
			r.variables[key] = variable{v, cmp.Or(packageOf(program, v.Pkg().Path()), pkg)}
		}
	case *ast.BinaryExpr:
		if t := pkg.Info.TypeOf(n.X); (n.Op == token.EQL || n.Op == token.NEQ) && source.Is[*types.Struct](t) {
			r.useWhole(pkg, t)
		}
	case *ast.CallExpr:
		r.noteCall(program, pkg, n)
	}
}

func packageOf(program *source.Program, importPath string) *source.Package {
	if i := slices.IndexFunc(program.Packages, func(pkg *source.Package) bool { return pkg.Listed.ImportPath == importPath }); i >= 0 {
		return program.Packages[i]
	}
	return nil
}

// noteSelection takes in the embedded fields on the way, such as the Mutex of s.Lock.
func (r *reading) noteSelection(pkg *source.Package, selection *types.Selection) {
	if selection == nil {
		return
	}
	t, path := selection.Recv(), selection.Index()
	if selection.Kind() != types.FieldVal {
		path = path[:len(path)-1]
	}
	for _, i := range path {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
		}
		if fields, ok := t.Underlying().(*types.Struct); ok {
			r.isUsed[fieldKey(pkg, fields.Field(i))], t = true, fields.Field(i).Type()
		}
	}
}

// noteCall takes it that code outside the program may use reflection on all that it gets as an empty interface.
func (r *reading) noteCall(program *source.Program, pkg *source.Package, call *ast.CallExpr) {
	callee, _ := typeutil.Callee(pkg.Info, call).(*types.Func)
	if callee == nil || callee.Pkg() == nil || packageOf(program, callee.Pkg().Path()) != nil {
		return
	}
	params := callee.Signature().Params()
	for i := 0; i < len(call.Args) && params.Len() > 0; i++ {
		t := params.At(min(i, params.Len()-1)).Type()
		if slice, ok := t.(*types.Slice); ok && callee.Signature().Variadic() {
			t = slice.Elem()
		}
		if methods, ok := types.Unalias(t).(*types.Interface); ok && methods.Empty() && !strings.HasPrefix(callee.FullName(), "(*sync") {
			r.useWhole(pkg, pkg.Info.TypeOf(call.Args[i]))
		}
	}
}

// useWhole marks all the fields that a type leads to, but for locks.
func (r *reading) useWhole(pkg *source.Package, t types.Type) {
	if t == nil || r.wholes[t] || source.IsErrorType(t) {
		return
	}
	r.wholes[t] = true
	switch t := t.Underlying().(type) {
	case *types.Interface:
		r.usesExported = true
	case *types.Struct:
		for field := range t.Fields() {
			// Encoders skip what is private, and fmt does not follow a pointer there.
			if !isLock(field.Type()) && (field.Exported() || field.Embedded() || isPlainData(field.Type(), 0)) {
				r.isUsed[fieldKey(pkg, field)] = true
				r.useWhole(pkg, field.Type())
			}
		}
	case *types.Map:
		r.useWhole(pkg, t.Key())
		r.useWhole(pkg, t.Elem())
	case interface{ Elem() types.Type }:
		r.useWhole(pkg, t.Elem())
	}
}

// ownVariables returns the names of the variables that the user's packages declare.
func (u usage) ownVariables() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(u.variables)), func(name string) bool {
		return u.variables[name].Pkg().Path() != u.variables[name].home.Listed.ImportPath
	})
}
