package flow

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/code/stdfacts"
)

// A Confinement proves that nothing uses a value once its function returns, so
// that it can go back to a pool. It follows the value, whatever wraps it and any
// view of its bytes, through local variables and the package's own functions.
type Confinement struct {
	Pkg *source.Package
	// Since is where the value is made. A call deferred before that runs after the Put.
	Since inspector.Cursor
	seen  map[*types.Var]bool
}

func CheckConfined(pkg *source.Package, since inspector.Cursor, uses ...inspector.Cursor) error {
	check := &Confinement{pkg, since, make(map[*types.Var]bool)}
	for _, use := range uses {
		if err := check.value(use); err != nil {
			return err
		}
	}
	return nil
}

var (
	// These are done with their arguments when they return, by their code or their contract.
	borrowers = []string{
		"io.Copy", "io.ReadAll", "io.ReadFull", "io.ReadAtLeast", "io.WriteString", "io/ioutil.ReadAll", "fmt.Fprint", "fmt.Fscan", "fmt.Sprint",
		"encoding/binary.Read", "encoding/binary.Write", "encoding/json.Unmarshal", "encoding/xml.EscapeText", "os.WriteFile",
		"(*text/template.Template).Execute", "(*html/template.Template).Execute", "image/png.Encode", "image/jpeg.Encode",
		"(net/http.Handler).ServeHTTP", "(net/http.HandlerFunc).ServeHTTP", "hash/crc32.Checksum", "crypto/sha256.Sum", "crypto/sha1.Sum", "crypto/md5.Sum",
		"(*encoding/base64.Encoding).EncodeToString", "(io.Writer).Write", "(io.Reader).Read", "(io.WriterTo).WriteTo", "(io.ReaderFrom).ReadFrom",
		"(net/http.ResponseWriter).Write", "(net.Conn).Write", "(net.Conn).Read", "(*os.File).Write", "(*os.File).Read",
		"(*bytes.Buffer).Read", "(*bytes.Buffer).Write", "(*bytes.Reader).Read", "(*bytes.Reader).WriteTo", "(*strings.Reader).Read", "(*strings.Reader).WriteTo",
		"(*strings.Builder).Write", "(*bufio.Writer).Write", "(*bufio.Reader).Read", "(*compress/gzip.Writer).Write",
	}
	// These return something that holds an argument, or a part of it.
	Wrappers = []string{
		"bufio.New", "bytes.NewReader", "bytes.Trim", "compress/gzip.New", "compress/zlib.New", "compress/flate.New", "archive/tar.New",
		"encoding/json.New", "encoding/xml.New", "encoding/gob.New", "encoding/csv.New", "encoding/base64.NewEncoder", "encoding/base64.NewDecoder",
		"io.LimitReader", "io.TeeReader", "io.MultiReader", "io.MultiWriter", "io.NopCloser", "text/tabwriter.NewWriter",
	}
	// Any other method's result may be a view of its receiver.
	copiers = []string{"(*bufio.Reader).ReadBytes", "(*bytes.Buffer).ReadBytes", "(*encoding/csv.Reader).Read", "(*archive/tar.Reader).Next", "(*encoding/json.Decoder).Token"}
)

func (check *Confinement) outlives(n ast.Node) error {
	return fmt.Errorf("the buffer or its bytes may outlive the call, by way of %s", check.Pkg.FileAt(check.Since.Node().Pos()).DescribePlace(n.Pos()))
}

func (check *Confinement) value(c inspector.Cursor) error {
	c = c.UnparenEnclosing()
	parent := c.Parent()
	if t := check.Pkg.Info.TypeOf(c.Node().(ast.Expr)); t != nil && !mayHoldValue(t) && c.ParentEdgeKind() != edge.UnaryExpr_X {
		return nil
	}
	switch n := parent.Node().(type) {
	case *ast.ExprStmt, *ast.DeferStmt:
		return nil
	case *ast.BinaryExpr:
		if !source.IsBytes(check.Pkg.Info.TypeOf(c.Node().(ast.Expr))) { // those of a new Buffer are nil
			return nil
		}
	case *ast.RangeStmt:
		return check.variables(n, n.Key, n.Value)
	case *ast.IndexExpr:
		if c.ParentEdgeKind() == edge.IndexExpr_X && !check.Pkg.AddressEscapes(parent) {
			return check.value(parent)
		}
	case *ast.SliceExpr:
		// Only what stands in for a make is zeroed.
		if check.Pkg.Callee(check.Since.Node()) != "make" && !check.Pkg.StaysWithin(parent) {
			return fmt.Errorf("%s may reach past its length, into bytes that an earlier call left", source.Brief(n))
		}
		return check.value(parent)
	case *ast.UnaryExpr, *ast.KeyValueExpr:
		return check.value(parent)
	case *ast.CompositeLit:
		if !source.HasMethods(check.Pkg.Info.TypeOf(n), "Error") && !source.HasMethods(types.NewPointer(check.Pkg.Info.TypeOf(n)), "Error") {
			return check.value(parent)
		}
	case *ast.SelectorExpr:
		return check.member(parent)
	case *ast.AssignStmt:
		if c.ParentEdgeKind() == edge.AssignStmt_Lhs {
			return nil
		}
		if len(n.Lhs) > len(n.Rhs) {
			return check.variables(n, n.Lhs...)
		}
		return check.variables(n, n.Lhs[c.ParentEdgeIndex()])
	case *ast.ValueSpec:
		if len(n.Names) == len(n.Values) {
			return check.variables(n, n.Names[c.ParentEdgeIndex()])
		}
	case *ast.CallExpr:
		if c.ParentEdgeKind() == edge.CallExpr_Args && parent.ParentEdgeKind() != edge.GoStmt_Call {
			return check.argument(c)
		}
	}
	return check.outlives(parent.Node())
}

// member checks x.f or x.m(), where x is or holds the value.
func (check *Confinement) member(c inspector.Cursor) error {
	selector := c.Node().(*ast.SelectorExpr)
	member := check.Pkg.Info.Uses[selector.Sel]
	standard := check.Pkg.Program.IsStandard(member.Pkg())
	method, isMethod := member.(*types.Func)
	switch {
	case !isMethod:
		return check.value(c)
	case c.ParentEdgeKind() != edge.CallExpr_Fun || c.Parent().ParentEdgeKind() == edge.GoStmt_Call || method.Name() == "Cap" || method.Name() == "Available":
	case source.HasAnyPrefix(method.FullName(), copiers...):
		return nil
	case standard:
		return check.value(c.Parent())
	default:
		if _, own := check.Pkg.Declaration(c.Parent().Node().(*ast.CallExpr)); own {
			return check.uses(method.Origin().Signature().Recv())
		}
	}
	return check.outlives(selector)
}

// mayHoldValue reports whether something of type t can refer to a buffer. The
// standard readers' and writers' errors do not.
func mayHoldValue(t types.Type) bool {
	if results, ok := t.(*types.Tuple); ok {
		return slices.ContainsFunc(slices.Collect(results.Variables()), func(v *types.Var) bool { return mayHoldValue(v.Type()) })
	}
	return source.HoldsReferences(t) && !source.IsErrorType(t)
}

func (check *Confinement) variables(at ast.Node, names ...ast.Expr) error {
	for _, name := range names {
		if name == nil || source.IsBlank(name) || !mayHoldValue(check.Pkg.Info.TypeOf(name)) {
			continue
		}
		v := check.Pkg.Var(name)
		if v == nil || !source.IsLocal(v) || v.Kind() == types.ResultVar {
			return check.outlives(at)
		}
		if err := check.uses(v); err != nil {
			return err
		}
	}
	return nil
}

func (check *Confinement) uses(v *types.Var) error {
	if check.seen[v] {
		return nil
	}
	check.seen[v] = true
	def, _ := check.Pkg.Def(v)
	for _, use := range check.Pkg.Uses(v) {
		if !check.RunsInTime(def, use) {
			return check.outlives(use.Node())
		}
		if err := check.value(use); err != nil {
			return err
		}
	}
	return nil
}

// RunsInTime reports whether use, of a variable declared at def, runs before the Put.
func (check *Confinement) RunsInTime(def, use inspector.Cursor) bool {
	owner, _ := source.Function(check.Since)
	if owner.Contains(use) && !owner.Contains(def) {
		return false
	}
	for c := range use.Enclosing((*ast.FuncLit)(nil), (*ast.DeferStmt)(nil)) {
		if c.Contains(def) {
			break
		}
		_, deferred := c.Node().(*ast.DeferStmt)
		calledAtOnce := c.ParentEdgeKind() == edge.CallExpr_Fun && c.Parent().ParentEdgeKind() != edge.GoStmt_Call
		if deferred && owner.Contains(c) && c.Node().Pos() < check.Since.Node().Pos() || !deferred && !calledAtOnce {
			return false
		}
	}
	return true
}

func (check *Confinement) argument(c inspector.Cursor) error {
	call := c.Parent().Node().(*ast.CallExpr)
	switch callee := check.Pkg.Callee(call); {
	case check.Pkg.IsConversion(call) || source.HasAnyPrefix(callee, Wrappers...):
		return check.value(c.Parent())
	case callee == "append" && call.Ellipsis.IsValid() && c.ParentEdgeIndex() == 1 && source.IsBytes(check.Pkg.Info.TypeOf(call)):
		return nil
	case slices.Contains(stdfacts.ReadingFunctions, callee) && callee != "cap", callee == "copy" && source.IsBytes(check.Pkg.Info.TypeOf(call.Args[0])), source.HasAnyPrefix(callee, borrowers...):
		return nil
	default:
		if parameter, ok := check.Pkg.ParameterOf(c); ok {
			return check.uses(parameter)
		}
	}
	return check.outlives(call)
}

// A ReadCheck proves that a value is only read, so that calls can share it. It
// follows the value through local variables and the package's own functions.
type ReadCheck struct {
	Pkg *source.Package
	// Nested means that the value's elements can themselves be changed.
	Nested bool
	// toLength means that nothing may look past the length of a slice.
	toLength bool
	Seen     map[types.Object]bool
	origin   token.Pos
}

func NewReadCheck(pkg *source.Package, value ast.Expr) *ReadCheck {
	check := &ReadCheck{Pkg: pkg, Seen: make(map[types.Object]bool), origin: value.Pos()}
	for n := range ast.Preorder(value) {
		if e, ok := n.(ast.Expr); ok && e != value && pkg.Info.Types[e].IsValue() {
			t := pkg.Info.TypeOf(e)
			check.Nested = check.Nested || source.Is[*types.Map](t) || source.Is[*types.Slice](t) || source.Is[*types.Pointer](t)
		}
	}
	return check
}

// NewLengthCheck is for a slice whose capacity a rewrite changes.
func NewLengthCheck(pkg *source.Package) *ReadCheck {
	return &ReadCheck{Pkg: pkg, toLength: true, Seen: make(map[types.Object]bool)}
}

// Value checks the use that is made of the expression at c.
func (check *ReadCheck) Value(c inspector.Cursor) error {
	c = c.UnparenEnclosing()
	parent := c.Parent()
	kind, index := c.ParentEdge()
	switch n := parent.Node().(type) {
	case *ast.SelectorExpr:
		method, isMethod := check.Pkg.Info.Uses[n.Sel].(*types.Func)
		switch {
		case !isMethod:
			return check.element(parent)
		case method.FullName() == "(*regexp.Regexp).SubexpNames" && parent.ParentEdgeKind() == edge.CallExpr_Fun:
			return (&ReadCheck{Pkg: check.Pkg, Seen: check.Seen}).Value(parent.Parent())
		case slices.ContainsFunc(stdfacts.ReadingMethods, func(prefix string) bool { return strings.HasPrefix(method.FullName(), prefix) }):
			return nil
		}
		return fmt.Errorf("%s on %s may change the value", n.Sel.Name, check.line(n))
	case *ast.IndexExpr:
		if kind == edge.IndexExpr_X {
			return check.element(parent)
		}
	case *ast.SliceExpr:
		if !check.toLength || check.Pkg.StaysWithin(parent) {
			return check.Value(parent)
		}
	case *ast.RangeStmt:
		if !check.Nested {
			return nil
		}
		return cmp.Or(check.Variable(n.Key, n), check.Variable(n.Value, n))
	case *ast.BinaryExpr:
		if check.Pkg.Info.Types[n.X].IsNil() || check.Pkg.Info.Types[n.Y].IsNil() {
			return nil
		}
	case *ast.AssignStmt:
		return check.Variable(n.Lhs[index], n)
	case *ast.KeyValueExpr:
		if kind == edge.KeyValueExpr_Value && check.isRegexpField(n.Key) {
			return check.Uses(check.Pkg.StoredIn(n.Key))
		}
	case *ast.ValueSpec:
		return check.Variable(n.Names[index], n)
	case *ast.CallExpr:
		if kind == edge.CallExpr_Args {
			return check.argument(parent, index)
		}
	case *ast.ReturnStmt:
		return check.returned(parent)
	}
	return check.Escape(parent.Node())
}

func (check *ReadCheck) line(n ast.Node) string {
	return check.Pkg.FileAt(cmp.Or(check.origin, n.Pos())).DescribePlace(n.Pos())
}

func (check *ReadCheck) Escape(n ast.Node) error {
	return fmt.Errorf("on %s the value reaches code that could change it", check.line(n))
}

func (check *ReadCheck) element(c inspector.Cursor) error {
	if check.Pkg.Modified(c) {
		return fmt.Errorf("%s changes the value", check.line(c.Node()))
	}
	t := check.Pkg.Info.TypeOf(c.Node().(ast.Expr))
	if commaOK, ok := t.(*types.Tuple); ok {
		t = commaOK.At(0).Type()
	}
	if !check.Nested || !source.HoldsReferences(t) {
		return nil
	}
	return check.Value(c)
}

// Variable checks all uses of the variable that name gives the value to.
func (check *ReadCheck) Variable(name ast.Expr, at ast.Node) error {
	if name == nil || source.IsBlank(name) {
		return nil
	}
	if check.isRegexpField(name) {
		return check.Uses(check.Pkg.StoredIn(name))
	}
	v := check.Pkg.Var(name)
	if v == nil || !source.IsLocal(v) || v.Kind() == types.ResultVar {
		return check.Escape(at)
	}
	return check.Uses(v)
}

// isRegexpField reports whether e is a field for a compiled pattern, all of whose
// uses are in sight.
func (check *ReadCheck) isRegexpField(e ast.Expr) bool {
	field := check.Pkg.StoredIn(e)
	return field != nil && field.IsField() && !field.Embedded() && field.Type().String() == "*regexp.Regexp" && field.Pkg() == check.Pkg.Types &&
		!field.Exported() && !check.Pkg.NamedElsewhere(field)
}

func (check *ReadCheck) Uses(v *types.Var) error {
	if check.Seen[v] || !source.HoldsReferences(v.Type()) {
		return nil
	}
	check.Seen[v] = true
	for _, use := range check.Pkg.Uses(v) {
		if use = source.WithSelector(use); source.Assigned(use) || v.IsField() && use.ParentEdgeKind() == edge.KeyValueExpr_Key {
			continue
		}
		if err := check.Value(use); err != nil {
			return err
		}
	}
	return nil
}

func (check *ReadCheck) argument(c inspector.Cursor, index int) error {
	call := c.Node().(*ast.CallExpr)
	callee := check.Pkg.Callee(call)
	if check.toLength && callee == "cap" {
		return check.Escape(call)
	}
	copiesFrom := !check.Nested && index == 1 && (callee == "copy" || callee == "maps.Copy" || callee == "append" && call.Ellipsis.IsValid())
	// Write "must not modify the slice data, even temporarily", nor keep it.
	if copiesFrom || slices.Contains(stdfacts.WriteContracts, callee) || slices.Contains(stdfacts.ReadingFunctions, callee) || check.Pkg.IsConversion(call) && source.BasicKind(check.Pkg.Info.TypeOf(call)) == types.String {
		return nil
	}
	parameter, ok := check.Pkg.ParameterOf(source.Argument(c, index))
	if !ok {
		return check.Escape(call)
	}
	return check.Uses(parameter)
}

// returned follows a value to the callers of an unexported function.
func (check *ReadCheck) returned(c inspector.Cursor) error {
	fn, _ := source.Function(c)
	decl, ok := fn.Node().(*ast.FuncDecl)
	if !ok || decl.Recv != nil || token.IsExported(decl.Name.Name) || decl.Type.Results.NumFields() != 1 || len(decl.Type.Results.List[0].Names) > 0 {
		return check.Escape(c.Node())
	}
	obj := check.Pkg.Info.Defs[decl.Name]
	if check.Seen[obj] {
		return nil
	}
	check.Seen[obj] = true
	if check.Pkg.NamedElsewhere(obj) || check.toLength && check.Pkg.NamedInTests(obj.Name()) {
		return check.Escape(c.Node())
	}
	for _, use := range check.Pkg.Uses(obj) {
		if use.ParentEdgeKind() != edge.CallExpr_Fun {
			return check.Escape(use.Node())
		}
		if err := check.Value(use.Parent()); err != nil {
			return err
		}
	}
	return nil
}

// This file keeps reserved room that is left over from other code, where two
// appends would share it. The slice is clipped before that code gets it.

// ShowsCapacity reports whether the slice at use reaches code that may append to it,
// or look past its length.
func ShowsCapacity(pkg *source.Package, use inspector.Cursor) bool {
	callee := pkg.Callee(use.Parent().Node())
	if use.ParentEdgeKind() == edge.IndexExpr_X || slices.Contains(stdfacts.NilBlindFunctions, callee) {
		return false
	}
	return NewLengthCheck(pkg).Value(use) != nil
}
