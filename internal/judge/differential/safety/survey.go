package safety

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A survey finds all the code that some functions may run, and whether any of
// it can touch the world outside the process.
//
// A call through an interface or a function value can only reach what a
// history supplies, what the surveyed code makes, or what a package-level
// variable holds. So the survey follows every function that is mentioned, the
// methods of every type that appears, and whatever sets such a variable.
type survey struct {
	*version
	root *source.Package // the package under test

	seen    map[string]bool
	walked  map[inspector.Cursor]bool
	types   map[types.Type]bool
	named   []*types.Named
	dynamic map[methodShape]bool
	anyCall bool // reflection may call any exported method

	// hazard is the first way out that was found.
	hazard string
	// mentionsOnly turns off the search for what sets variables.
	mentionsOnly bool
}

// A methodShape is as much of a method as can be matched across loads.
type methodShape struct {
	name            string
	params, results int
}

func shapeOf(fn *types.Func) methodShape {
	return methodShape{fn.Name(), fn.Signature().Params().Len(), fn.Signature().Results().Len()}
}

func (v *version) newSurvey(root *source.Package) *survey {
	return &survey{
		version: v, root: root, seen: map[string]bool{},
		walked: map[inspector.Cursor]bool{}, types: map[types.Type]bool{}, dynamic: map[methodShape]bool{},
	}
}

func (s *survey) clone() *survey {
	c := *s
	c.seen, c.walked, c.types = maps.Clone(s.seen), maps.Clone(s.walked), maps.Clone(s.types)
	c.named, c.dynamic = slices.Clone(s.named), maps.Clone(s.dynamic)
	return &c
}

// add surveys a function with all that it may run.
func (s *survey) add(fn *types.Func) {
	s.object(fn, "")
	s.typ(fn.Signature())
	if receiver := fn.Signature().Recv(); receiver != nil {
		s.typ(receiver.Type())
	}
	s.followMethods()
}

func (s *survey) followMethods() {
	for known := -1; known != len(s.seen)+len(s.named) && !s.done(); {
		known = len(s.seen) + len(s.named)
		for i := 0; i < len(s.named); i++ {
			isOwn := !s.isStandard(s.named[i].Obj())
			for method := range s.named[i].Origin().Methods() {
				implicit := s.anyCall && method.Exported() || slices.Contains(implicitMethods, method.Name())
				// An *os.File needs no call of its own: fmt.Fprint will do.
				transfers := slices.Contains([]string{"Read", "Write"}, method.Name()) && shapeOf(method).results == 2
				if s.dynamic[shapeOf(method)] || isOwn && implicit || transfers {
					s.object(method, "an interface")
				}
			}
		}
	}
}

func (s *survey) done() bool { return s.hazard != "" && !s.mentionsOnly }

func (s *survey) fail(what, where string) {
	if s.hazard == "" && where != "" {
		s.hazard = what + " (" + where + ")"
	} else if s.hazard == "" {
		s.hazard = what
	}
}

func (s *survey) typ(t types.Type) {
	eachType(t, s.types, func(t types.Type) bool {
		named, ok := t.(*types.Named)
		if ok && !types.IsInterface(named) {
			s.named = append(s.named, named)
		}
		return !ok || !s.isStandard(named.Obj()) || named.TypeArgs().Len() > 0
	})
}

func (s *survey) object(obj types.Object, where string) {
	if s.seen[keyOf(obj)] || s.done() {
		return
	}
	s.seen[keyOf(obj)] = true
	switch obj := obj.(type) {
	case *types.Func:
		s.function(obj, where)
	case *types.Var:
		s.variable(obj, where)
	}
}

func (s *survey) function(fn *types.Func, where string) {
	if receiver := fn.Signature().Recv(); receiver != nil && types.IsInterface(receiver.Type()) {
		s.dynamic[shapeOf(fn)] = true
		return
	}
	if s.isStandard(fn) {
		if !isVetted(fn) {
			s.fail(fn.FullName(), where)
		}
		if s.anyCall = s.anyCall || callsAnyMethod(fn); fn.Pkg().Path() == "log" || fn.Pkg().Path() == "log/slog" {
			s.setters(fn.Pkg().Path(), "log.SetOutput", "log/slog.SetDefault", "(*log.Logger).SetOutput")
		}
		return
	}
	pkg, decl, ok := s.declaration(fn)
	if ok {
		syntax, isFunc := decl.Node().(*ast.FuncDecl)
		ok = isFunc && syntax.Body != nil
	}
	if !ok {
		s.fail(fn.FullName()+", whose Go source is not at hand", where)
		return
	}
	s.visit(pkg, decl)
}

func (s *survey) variable(v *types.Var, where string) {
	switch {
	case s.isStandard(v):
		if !isVetted(v) && s.holdsBehaviour(v.Type()) && v.Type().String() != "error" {
			s.fail(keyOf(v), where)
		}
	case s.mentionsOnly: // it may be another name for a variable that it mentions
		if pkg, decl, ok := s.declaration(v); ok {
			s.visit(pkg, decl)
		}
	default:
		pkg, decl, ok := s.declaration(v)
		if !ok {
			s.fail(keyOf(v)+", whose Go source is not at hand", where)
		} else if s.holdsBehaviour(v.Type()) {
			s.visit(pkg, decl)
			s.setters(v.Pkg().Path(), keyOf(v))
		}
	}
}

// holdsBehaviour reports whether a value of type t can carry code or a handle.
func (s *survey) holdsBehaviour(t types.Type) (holds bool) {
	eachType(t, map[types.Type]bool{}, func(t types.Type) bool {
		switch t := t.(type) {
		case *types.Signature, *types.Interface, *types.Chan:
			holds = true
		case *types.Named:
			holds = holds || s.isStandard(t.Obj()) && source.Is[*types.Struct](t) && !isVetted(t.Obj())
			return keyOf(t.Obj()) != "regexp.Regexp" && keyOf(t.Obj()) != "strings.Replacer"
		}
		return true
	})
	return holds
}

// setters surveys the start-up code that mentions one of keys, which belong to
// the package at importPath. Nothing else has run before a history's calls.
func (s *survey) setters(importPath string, keys ...string) {
	if s.mentionsOnly {
		return
	}
	for _, path := range append([]string{s.root.Listed.ImportPath}, s.root.Listed.Deps...) {
		if s.standard[path] || path != importPath && !slices.Contains(s.imports[path], importPath) {
			continue
		}
		pkg := s.load(path)
		if pkg == nil {
			continue
		}
		for _, decl := range startUpCode(pkg) {
			if mentioned := s.mentionedBy(pkg, decl); slices.ContainsFunc(keys, func(key string) bool { return mentioned[key] }) {
				s.visit(pkg, decl)
			}
		}
	}
}

func (s *survey) mentionedBy(pkg *source.Package, decl inspector.Cursor) map[string]bool {
	if s.mentions[decl] == nil {
		inner := s.newSurvey(pkg)
		inner.mentionsOnly = true
		inner.visit(pkg, decl)
		inner.followMethods()
		s.mentions[decl] = inner.seen
	}
	return s.mentions[decl]
}

// startUpCode returns a package's init functions and initialised variables.
func startUpCode(pkg *source.Package) []inspector.Cursor {
	var decls []inspector.Cursor
	for _, file := range pkg.Files {
		for decl := range file.Cursor.Children() {
			if fn, ok := decl.Node().(*ast.FuncDecl); ok && fn.Name.Name == "init" && fn.Recv == nil {
				decls = append(decls, decl)
			}
			for spec := range decl.Children() {
				if value, ok := spec.Node().(*ast.ValueSpec); ok && slices.ContainsFunc(value.Values, makesCall) {
					decls = append(decls, spec)
				}
			}
		}
	}
	return decls
}

func makesCall(e ast.Expr) (calls bool) {
	ast.Inspect(e, func(n ast.Node) bool {
		_, isCall := n.(*ast.CallExpr)
		_, isClosure := n.(*ast.FuncLit)
		calls = calls || isCall
		return !isClosure
	})
	return calls
}

func (s *survey) visit(pkg *source.Package, decl inspector.Cursor) {
	if s.walked[decl] {
		return
	}
	s.walked[decl] = true
	file := pkg.FileAt(decl.Node().Pos())
	for c := range decl.Preorder() {
		e, ok := c.Node().(ast.Expr)
		if !ok || s.done() {
			continue
		}
		id, _ := e.(*ast.Ident)
		obj := pkg.Info.Uses[id]
		// The process's own output goes to hotline.
		if selector, ok := e.(*ast.SelectorExpr); !(ok && isStandardStream(pkg.Info.Uses[selector.Sel])) && !isStandardStream(obj) {
			s.typ(pkg.Info.TypeOf(e))
		}
		if obj == nil {
			continue
		}
		where := func() string { return fmt.Sprintf("%s:%d", s.project.Relative(file.Path), file.Line(e.Pos())) }
		switch obj := obj.(type) {
		case *types.PkgName:
			if obj.Imported().Path() == "C" {
				s.fail("C code", where())
			}
		case *types.Func:
			if !loadsFixedZone(pkg, c, obj) {
				s.object(obj, where())
			}
		case *types.Var:
			if obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
				s.object(obj, where())
			}
		}
	}
}

func isStandardStream(obj types.Object) bool {
	return obj != nil && (keyOf(obj) == "os.Stdout" || keyOf(obj) == "os.Stderr")
}

// loadsFixedZone recognises time.LoadLocation("..."): no input reaches the file's name.
func loadsFixedZone(pkg *source.Package, name inspector.Cursor, fn *types.Func) bool {
	if fn.FullName() != "time.LoadLocation" || name.Parent().ParentEdgeKind() != edge.CallExpr_Fun {
		return false
	}
	return pkg.Info.Types[name.Parent().Parent().Node().(*ast.CallExpr).Args[0]].Value != nil
}
