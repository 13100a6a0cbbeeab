package rules

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// A confinement proves that nothing uses a value once its function returns, so
// that it can go back to a pool. It follows the value, whatever wraps it and any
// view of its bytes, through local variables and the package's own functions.
type confinement struct {
	pkg *source.Package
	// since is where the value is made. A call deferred before that runs after the Put.
	since inspector.Cursor
	seen  map[*types.Var]bool
}

func checkConfined(pkg *source.Package, since inspector.Cursor, uses ...inspector.Cursor) error {
	check := &confinement{pkg, since, make(map[*types.Var]bool)}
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
	wrappers = []string{
		"bufio.New", "bytes.NewReader", "bytes.Trim", "compress/gzip.New", "compress/zlib.New", "compress/flate.New", "archive/tar.New",
		"encoding/json.New", "encoding/xml.New", "encoding/gob.New", "encoding/csv.New", "encoding/base64.NewEncoder", "encoding/base64.NewDecoder",
		"io.LimitReader", "io.TeeReader", "io.MultiReader", "io.MultiWriter", "io.NopCloser", "text/tabwriter.NewWriter",
	}
	// Any other method's result may be a view of its receiver.
	copiers = []string{"(*bufio.Reader).ReadBytes", "(*bytes.Buffer).ReadBytes", "(*encoding/csv.Reader).Read", "(*archive/tar.Reader).Next", "(*encoding/json.Decoder).Token"}
)

func (check *confinement) outlives(n ast.Node) error {
	return fmt.Errorf("the buffer or its bytes may outlive the call, by way of %s", describePlace(check.pkg.FileAt(check.since.Node().Pos()), n.Pos()))
}

func (check *confinement) value(c inspector.Cursor) error {
	c = c.UnparenEnclosing()
	parent := c.Parent()
	if t := check.pkg.Info.TypeOf(c.Node().(ast.Expr)); t != nil && !mayHoldValue(t) && c.ParentEdgeKind() != edge.UnaryExpr_X {
		return nil
	}
	switch n := parent.Node().(type) {
	case *ast.ExprStmt, *ast.DeferStmt:
		return nil
	case *ast.BinaryExpr:
		if !isBytes(check.pkg.Info.TypeOf(c.Node().(ast.Expr))) { // those of a new Buffer are nil
			return nil
		}
	case *ast.RangeStmt:
		return check.variables(n, n.Key, n.Value)
	case *ast.IndexExpr:
		if c.ParentEdgeKind() == edge.IndexExpr_X && !addressEscapes(check.pkg, parent) {
			return check.value(parent)
		}
	case *ast.SliceExpr:
		// Only what stands in for a make is zeroed.
		if check.pkg.Callee(check.since.Node()) != "make" && !staysWithin(check.pkg, parent) {
			return fmt.Errorf("%s may reach past its length, into bytes that an earlier call left", brief(n))
		}
		return check.value(parent)
	case *ast.UnaryExpr, *ast.KeyValueExpr:
		return check.value(parent)
	case *ast.CompositeLit:
		if !hasMethods(check.pkg.Info.TypeOf(n), "Error") && !hasMethods(types.NewPointer(check.pkg.Info.TypeOf(n)), "Error") {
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
func (check *confinement) member(c inspector.Cursor) error {
	selector := c.Node().(*ast.SelectorExpr)
	member := check.pkg.Info.Uses[selector.Sel]
	standard := check.pkg.Program.IsStandard(member.Pkg())
	method, isMethod := member.(*types.Func)
	switch {
	case !isMethod:
		return check.value(c)
	case c.ParentEdgeKind() != edge.CallExpr_Fun || c.Parent().ParentEdgeKind() == edge.GoStmt_Call || method.Name() == "Cap" || method.Name() == "Available":
	case hasPrefix(method.FullName(), copiers...):
		return nil
	case standard:
		return check.value(c.Parent())
	default:
		if _, own := check.pkg.Declaration(c.Parent().Node().(*ast.CallExpr)); own {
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
	return holdsReferences(t) && !isError(t)
}

func (check *confinement) variables(at ast.Node, names ...ast.Expr) error {
	for _, name := range names {
		if name == nil || isBlank(name) || !mayHoldValue(check.pkg.Info.TypeOf(name)) {
			continue
		}
		v := check.pkg.Var(name)
		if v == nil || !source.IsLocal(v) || v.Kind() == types.ResultVar {
			return check.outlives(at)
		}
		if err := check.uses(v); err != nil {
			return err
		}
	}
	return nil
}

func (check *confinement) uses(v *types.Var) error {
	if check.seen[v] {
		return nil
	}
	check.seen[v] = true
	def, _ := check.pkg.Def(v)
	for _, use := range check.pkg.Uses(v) {
		if !check.runsInTime(def, use) {
			return check.outlives(use.Node())
		}
		if err := check.value(use); err != nil {
			return err
		}
	}
	return nil
}

// runsInTime reports whether use, of a variable declared at def, runs before the Put.
func (check *confinement) runsInTime(def, use inspector.Cursor) bool {
	owner, _ := source.Function(check.since)
	if owner.Contains(use) && !owner.Contains(def) {
		return false
	}
	for c := range use.Enclosing((*ast.FuncLit)(nil), (*ast.DeferStmt)(nil)) {
		if c.Contains(def) {
			break
		}
		_, deferred := c.Node().(*ast.DeferStmt)
		calledAtOnce := c.ParentEdgeKind() == edge.CallExpr_Fun && c.Parent().ParentEdgeKind() != edge.GoStmt_Call
		if deferred && owner.Contains(c) && c.Node().Pos() < check.since.Node().Pos() || !deferred && !calledAtOnce {
			return false
		}
	}
	return true
}

func (check *confinement) argument(c inspector.Cursor) error {
	call := c.Parent().Node().(*ast.CallExpr)
	switch callee := check.pkg.Callee(call); {
	case check.pkg.IsConversion(call) || hasPrefix(callee, wrappers...):
		return check.value(c.Parent())
	case callee == "append" && call.Ellipsis.IsValid() && c.ParentEdgeIndex() == 1 && isBytes(check.pkg.Info.TypeOf(call)):
		return nil
	case slices.Contains(readingFunctions, callee) && callee != "cap", callee == "copy" && isBytes(check.pkg.Info.TypeOf(call.Args[0])), hasPrefix(callee, borrowers...):
		return nil
	default:
		if parameter, ok := parameterOf(check.pkg, c); ok {
			return check.uses(parameter)
		}
	}
	return check.outlives(call)
}
