package filenames

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/hotline/hotline/internal/code/source"
)

// A pathFlow follows strings through a program, to tell which of them may name a file that it reads.
// It errs towards yes: it takes fields and methods of one name in one package for the same.
type pathFlow struct {
	uses      map[symbol][]expression
	functions map[symbol][]*types.Func
	seen      map[symbol]bool
}

// A symbol stands for an object, whichever package refers to it.
type symbol struct {
	name  string
	local token.Pos
}

func symbolOf(obj types.Object) symbol {
	if source.IsLocal(obj) || obj.Pkg() == nil {
		return symbol{local: obj.Pos()}
	}
	return symbol{name: obj.Pkg().Path() + "." + obj.Name()}
}

type expression struct {
	pkg *source.Package
	inspector.Cursor
}

func (e expression) parent() expression { return expression{e.pkg, e.Parent()} }

func newPathFlow(program *source.Program) *pathFlow {
	f := &pathFlow{uses: map[symbol][]expression{}, functions: map[symbol][]*types.Func{}}
	for _, pkg := range program.Packages {
		for c := range pkg.Root.Preorder((*ast.Ident)(nil)) {
			id := c.Node().(*ast.Ident)
			if obj := pkg.Info.Uses[id]; obj != nil {
				f.uses[symbolOf(obj)] = append(f.uses[symbolOf(obj)], expression{pkg, c})
			} else if fn, ok := pkg.Info.Defs[id].(*types.Func); ok {
				f.functions[symbolOf(fn)] = append(f.functions[symbolOf(fn)], fn)
			}
		}
	}
	return f
}

// isOpened reports whether a literal can reach a call that opens files.
func (f *pathFlow) isOpened(file *source.File, offset int) bool {
	start := file.Syntax.FileStart + token.Pos(offset)
	literal, ok := file.Cursor.FindByPos(start, start+1)
	f.seen = make(map[symbol]bool)
	return !ok || f.value(expression{file.Package, literal})
}

// value follows an expression that holds the string, or is made from it.
func (f *pathFlow) value(e expression) bool {
	t := e.pkg.Info.TypeOf(e.Node().(ast.Expr))
	if basic, ok := t.(*types.Basic); ok && basic.Info()&(types.IsBoolean|types.IsNumeric) != 0 || t == types.Universe.Lookup("error").Type() {
		return false
	}
	store := func(target ast.Expr) bool { return f.storedIn(e.pkg, target) }
	switch parent := e.Parent().Node().(type) {
	case *ast.CallExpr:
		if e.ParentEdgeKind() == edge.CallExpr_Args {
			return f.argument(e.parent(), e.ParentEdgeIndex())
		}
	case *ast.AssignStmt:
		if len(parent.Lhs) == len(parent.Rhs) {
			return store(parent.Lhs[e.ParentEdgeIndex()])
		}
		return slices.ContainsFunc(parent.Lhs, store)
	case *ast.ValueSpec:
		return slices.ContainsFunc(parent.Names, func(name *ast.Ident) bool { return store(name) })
	case *ast.RangeStmt:
		return store(parent.Key) || store(parent.Value)
	case *ast.SendStmt:
		return store(parent.Chan)
	case *ast.ReturnStmt:
		function, _ := source.Function(e.Cursor)
		if decl, ok := function.Node().(*ast.FuncDecl); ok {
			return store(decl.Name)
		}
		return f.value(expression{e.pkg, function})
	case *ast.KeyValueExpr:
		literal := e.parent().parent()
		if fields := structOf(literal); fields == nil {
			return f.value(literal)
		}
		return e.ParentEdgeKind() == edge.KeyValueExpr_Value && store(parent.Key)
	case *ast.CompositeLit:
		if fields := structOf(e.parent()); fields != nil && e.ParentEdgeKind() == edge.CompositeLit_Elts {
			return f.object(fields.Field(e.ParentEdgeIndex()))
		}
	case *ast.IndexExpr:
		if e.ParentEdgeKind() == edge.IndexExpr_Index {
			return source.Assigned(e.Parent()) && store(parent.X)
		}
	}
	_, isExpression := e.Parent().Node().(ast.Expr)
	return isExpression && f.value(e.parent())
}

func structOf(literal expression) *types.Struct {
	t := literal.pkg.Info.TypeOf(literal.Node().(ast.Expr)).Underlying()
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem().Underlying()
	}
	fields, _ := t.(*types.Struct)
	return fields
}

// storedIn follows the variable or the field that an expression is a part of.
func (f *pathFlow) storedIn(pkg *source.Package, target ast.Expr) bool {
	switch target := ast.Unparen(target).(type) {
	case *ast.Ident:
		return f.object(pkg.Info.ObjectOf(target))
	case *ast.SelectorExpr:
		return f.storedIn(pkg, target.Sel)
	case *ast.IndexExpr:
		return f.storedIn(pkg, target.X)
	case *ast.StarExpr:
		return f.storedIn(pkg, target.X)
	}
	return false
}

func (f *pathFlow) object(obj types.Object) bool {
	if obj == nil || f.seen[symbolOf(obj)] {
		return false
	}
	f.seen[symbolOf(obj)] = true
	isSetting := obj.Pkg() != nil && obj.Pkg().Path() == "os/exec" // such as Cmd.Args
	return isSetting || slices.ContainsFunc(f.uses[symbolOf(obj)], f.value)
}

// opensFiles matches the functions and methods of the standard library that take the name of a file to read or run.
var opensFiles = regexp.MustCompile(`^(Open.*|Read(File|Dir|link)|L?[sS]tat|DirFS|Sub|Chdir|Glob|Walk.*|Parse(Files?|Dir|Glob|FS)|ServeFile.*|Load.*|.*ServeTLS|Command.*|StartProcess)$`)

// argument follows one into a call. Code that cannot be seen may open it.
func (f *pathFlow) argument(call expression, index int) bool {
	n, pkg := call.Node().(*ast.CallExpr), call.pkg
	if pkg.IsConversion(n) {
		return pkg.Info.TypeOf(n).String() == "net/http.Dir" || f.value(call)
	}
	switch callee := typeutil.Callee(pkg.Info, n).(type) {
	case *types.Builtin:
		return f.value(call)
	case *types.Func:
		if own := f.functions[symbolOf(callee)]; own != nil {
			return slices.ContainsFunc(own, func(fn *types.Func) bool {
				parameters := fn.Signature().Params()
				return parameters.Len() > 0 && f.object(parameters.At(min(index, parameters.Len()-1)))
			})
		}
		if !pkg.Program.IsStandard(callee.Pkg()) || opensFiles.MatchString(callee.Name()) {
			return true
		}
		// It may pass to the result, to the receiver as in a strings.Builder, or through a pointer as in flag.StringVar.
		method, isSelector := n.Fun.(*ast.SelectorExpr)
		return f.value(call) || isSelector && callee.Signature().Recv() != nil && f.storedIn(pkg, method.X) ||
			slices.ContainsFunc(n.Args, func(arg ast.Expr) bool {
				address, ok := arg.(*ast.UnaryExpr)
				return ok && f.storedIn(pkg, address.X)
			})
	}
	return true
}
