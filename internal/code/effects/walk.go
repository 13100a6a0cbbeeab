package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
)

// This file is the walk: what each kind of syntax adds to a summary.

// mostFunctions limits how many functions one walk enters. A call of any other is unknown.
const mostFunctions = 40

func (s *Summary) summarize(code ...inspector.Cursor) *Summary {
	for _, c := range code {
		s.inside = append(s.inside, c.Node())
	}
	for _, c := range code {
		s.walk(c)
	}
	return s
}

func (s *Summary) walk(code inspector.Cursor) {
	s.active = append(s.active, code.Node())
	for c := range code.Preorder() {
		if s.effects&s.sought != 0 {
			break
		}
		switch n := c.Node().(type) {
		case *ast.Ident:
			s.name(n)
			s.read(c, n)
		case ast.Expr:
			if !s.pkg.Info.Types[n].IsType() {
				s.expression(c, n)
				s.read(c, n)
			}
		case ast.Stmt:
			s.statement(c, n)
		}
	}
	s.active = s.active[:len(s.active)-1]
}

func (s *Summary) statement(c inspector.Cursor, stmt ast.Stmt) {
	switch n := stmt.(type) {
	case *ast.GoStmt, *ast.SendStmt, *ast.SelectStmt:
		s.effects |= Unknown | Panic
	case *ast.ForStmt, *ast.BranchStmt:
		s.effects |= Panic
	case *ast.IncDecStmt:
		s.write(s.Locate(n.X))
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			s.write(s.Locate(target))
		}
		s.operation(n.Tok, n.Lhs[0], n.Rhs[0])
	case *ast.RangeStmt:
		s.write(s.Locate(n.Key))
		s.write(s.Locate(n.Value))
		t, exits := source.CoreType(s.pkg.Info.TypeOf(n.X)), source.ExitsOf(c)
		if source.Is[*types.Chan](t) || source.Is[*types.Signature](t) {
			s.effects |= Unknown | Panic
		} else if source.Is[*types.Map](t) && len(exits.Breaks)+len(exits.Returns)+len(exits.Jumps) > 0 {
			s.effects |= Vary // it takes whichever key comes first
		}
	}
}

func (s *Summary) expression(c inspector.Cursor, e ast.Expr) {
	switch n := e.(type) {
	case *ast.StarExpr, *ast.TypeAssertExpr:
		s.effects |= Panic
	case *ast.SliceExpr:
		s.effects |= Panic | Overrun
	case *ast.IndexExpr:
		s.effects |= Panic
		if t := source.CoreType(s.pkg.Info.TypeOf(n.X)); !source.Is[*types.Map](t) && !source.Is[*types.Signature](t) && !isRemainder(n.Index) {
			s.effects |= Overrun
		}
	case *ast.SelectorExpr:
		if selection := s.pkg.Info.Selections[n]; selection != nil && selection.Indirect() {
			s.effects |= Panic
		}
		s.readImplicitly(n)
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			s.effects |= Call | Unknown | Panic
		}
	case *ast.BinaryExpr:
		if source.BasicKind(s.pkg.Info.TypeOf(n.X)) == types.Invalid { // an interface may hold what cannot be compared
			s.effects |= Panic
		}
		s.operation(n.Op, n.X, n.Y)
	case *ast.CallExpr:
		s.call(c, n)
	}
}

// isRemainder recognises an index such as i%len(s), which stays in range.
func isRemainder(e ast.Expr) bool {
	operation, ok := ast.Unparen(e).(*ast.BinaryExpr)
	return ok && operation.Op == token.REM
}

// operation notes that an integer may be divided by zero, or shifted by a negative count.
func (s *Summary) operation(op token.Token, x, y ast.Expr) {
	switch op {
	case token.QUO, token.REM, token.SHL, token.SHR, token.QUO_ASSIGN, token.REM_ASSIGN, token.SHL_ASSIGN, token.SHR_ASSIGN:
		kind := source.BasicKind(s.pkg.Info.TypeOf(x))
		if s.pkg.Info.Types[y].Value == nil && kind != types.Float32 && kind != types.Float64 {
			s.effects |= Panic
		}
	}
}

func (s *Summary) call(c inspector.Cursor, call *ast.CallExpr) {
	switch facts := s.pkg.Facts(call); {
	case s.pkg.IsConversion(call):
		// A slice may be too short for an array.
		if t := s.pkg.Info.TypeOf(call); source.BasicKind(t) == types.Invalid && !source.Is[*types.Slice](t) {
			s.effects |= Panic
		}
	case s.pkg.Info.Types[call.Fun].IsBuiltin():
		s.builtin(call, facts)
	case s.isPure(call):
		s.effects |= Call
		if facts.Has(stdfacts.MayPanic) {
			s.effects |= Panic
		}
	case facts.Has(stdfacts.Varies):
		s.effects |= Call | Vary | Panic
	case facts.Has(stdfacts.Random):
		s.effects |= Call | Unknown | Panic
	case facts.Has(stdfacts.FillsReceiver):
		s.effects |= Call | Panic
		s.fillBuffer(call)
	default:
		s.effects |= Call
		s.enter(c)
	}
}

func (s *Summary) builtin(call *ast.CallExpr, facts stdfacts.Facts) {
	switch name := s.pkg.Callee(call); {
	case facts.Has(stdfacts.Pure | stdfacts.MayPanic):
		s.effects |= Panic
	case facts.Has(stdfacts.Pure):
		if source.Is[*types.Chan](source.CoreType(s.pkg.Info.TypeOf(call.Args[0]))) {
			s.effects |= Vary
		}
	case name == "append" || name == "copy" || name == "clear":
		s.effects |= Call
		s.write(s.locateContents(call.Args[0]))
	case name == "delete":
		s.effects |= Call | Panic
		s.write(s.locateContents(call.Args[0]))
	case name == "panic":
		s.effects |= Call | Panic | Overrun
	default:
		s.effects |= Call | Unknown | Panic
	}
}

// isPure reports whether a call is of a pure standard function, and gives it no way to run the user's code.
func (s *Summary) isPure(call *ast.CallExpr) bool {
	facts := s.pkg.Facts(call)
	return facts.Has(stdfacts.Pure) && !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		t := s.pkg.Info.TypeOf(arg)
		_, isBasic := t.(*types.Basic)
		return source.Is[*types.Signature](t) || facts.Has(stdfacts.Formats) && !isBasic
	})
}

// fillBuffer notes a write to a strings.Builder or a bytes.Buffer, unless the code made it.
func (s *Summary) fillBuffer(call *ast.CallExpr) {
	buffer := s.pkg.ReceiverOf(call)
	if v := s.pkg.Var(buffer); v != nil && s.declares(v) && (!source.Is[*types.Pointer](v.Type()) || s.isOwn(buffer)) {
		return
	}
	method := s.pkg.Info.Uses[source.CalledIdent(call)].(*types.Func)
	s.write(Location{kind: inPointee, typ: method.Signature().Recv().Type().(*types.Pointer).Elem()}, true)
	s.write(AnyBytes, method.Pkg().Path() == "bytes")
}

// enter walks the function that is called at c, once.
func (s *Summary) enter(c inspector.Cursor) {
	if s.onlyNames || s.effects&s.sought != 0 {
		return
	}
	fn, known := functionCalled(s.pkg, c)
	switch {
	case !known || len(s.inside) > mostFunctions:
		s.effects |= Unknown | Panic | Overrun
	case slices.Contains(s.active, fn.Node()):
		s.effects |= Panic // the recursion may not end
	case source.Holds(fn.Node(), s.inside[0].Pos()):
		// Entering the function around the code would take its variables for the code's own.
		s.effects |= Unknown | Panic | Overrun
	case !s.holds(fn.Node().Pos()):
		s.inside = append(s.inside, fn.Node())
		s.walk(fn)
	}
}

// functionCalled returns the declaration or the literal that the call at c always runs.
func functionCalled(pkg *source.Package, c inspector.Cursor) (inspector.Cursor, bool) {
	call := c.Node().(*ast.CallExpr)
	if decl, ok := pkg.Declaration(call); ok {
		return decl, true
	}
	fun := c.Child(call.Fun)
	if value, ok := pkg.FixedValue(call.Fun); ok {
		fun = value
	}
	_, ok := fun.Node().(*ast.FuncLit)
	return fun, ok
}

func (s *Summary) name(id *ast.Ident) {
	obj := s.pkg.Info.Uses[id]
	if obj == nil || !s.onlyNames {
		return
	}
	s.named = append(s.named, obj)
	if fn, ok := obj.(*types.Func); ok && callsThroughInterface(s.pkg, fn) {
		s.effects |= dispatch
	}
}

func (s *Summary) write(l Location, shared bool) {
	if shared {
		s.effects |= Write
		s.Writes = append(s.Writes, l)
	}
}

// read notes the place that e names, and the elements that it refers to.
func (s *Summary) read(c inspector.Cursor, e ast.Expr) {
	t := s.pkg.Info.TypeOf(e)
	if s.sought != 0 || s.onlyNames || t == nil || s.pkg.Info.Types[e].IsType() || c.ParentEdgeKind() == edge.SelectorExpr_Sel {
		return
	}
	// Of x.f, only the field is read.
	partly := c.ParentEdgeKind() == edge.SelectorExpr_X && source.Is[*types.Struct](t) && s.pkg.Var(e) == nil &&
		s.pkg.Info.Selections[c.Parent().Node().(*ast.SelectorExpr)].Kind() == types.FieldVal
	if l, ok := s.Locate(e); ok && !partly {
		s.Reads = append(s.Reads, l)
	}
	if call, ok := e.(*ast.CallExpr); ok && s.isPure(call) {
		return // what it returns is new, or a part of an argument
	}
	if s.pkg.Callee(c.Parent().Node()) != "len" || source.Is[*types.Map](source.CoreType(t)) {
		if l, ok := ContentsOf(t); ok && !s.isOwn(e) {
			s.Reads = append(s.Reads, l)
		}
	}
}

// readImplicitly notes what x.m reaches with no syntax of its own: through
// embedded fields, or through a pointer for a method's value receiver.
func (s *Summary) readImplicitly(e *ast.SelectorExpr) {
	selection := s.pkg.Info.Selections[e]
	if selection == nil || selection.Kind() == types.MethodExpr {
		return
	}
	t := selection.Recv()
	for _, i := range selection.Index()[:len(selection.Index())-1] {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
		}
		field := t.Underlying().(*types.Struct).Field(i)
		if t = field.Type(); source.Is[*types.Pointer](t) || types.IsInterface(t) {
			s.Reads = append(s.Reads, Location{kind: inField, v: field.Origin(), typ: t})
		}
	}
	if method, ok := selection.Obj().(*types.Func); ok && selection.Indirect() {
		if receiver := method.Signature().Recv().Type(); !source.Is[*types.Pointer](receiver) {
			s.Reads = append(s.Reads, Location{kind: inPointee, typ: receiver})
		}
	}
}
