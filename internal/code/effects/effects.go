package effects

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// Questions about what evaluating some code may do.

var pureBuiltins = []string{"len", "cap", "min", "max", "make", "new"}

// IsSimple reports whether evaluating e changes nothing. It may still panic.
func IsSimple(pkg *source.Package, e ast.Node) bool {
	for n := range ast.Preorder(e) {
		switch n := n.(type) {
		case *ast.CallExpr:
			if !pkg.IsConversion(n) && !slices.Contains(pureBuiltins, pkg.Callee(n)) {
				return false
			}
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				return false
			}
		}
	}
	return true
}

// ChangesNothing is like pure, but also allows calls to standard functions that
// can reach none of the user's variables, and to the package's getters.
func ChangesNothing(pkg *source.Package, e ast.Node) bool {
	for n := range ast.Preorder(e) {
		if receive, ok := n.(*ast.UnaryExpr); ok && receive.Op == token.ARROW {
			return false
		}
		call, ok := n.(*ast.CallExpr)
		if !ok || pkg.IsConversion(call) || slices.Contains(pureBuiltins, pkg.Callee(call)) || isSelfContained(pkg, call) {
			continue
		}
		decl, ok := pkg.Declaration(call)
		if !ok {
			return false
		}
		body := decl.Node().(*ast.FuncDecl).Body.List
		if len(body) != 1 {
			return false
		}
		if _, returns := body[0].(*ast.ReturnStmt); !returns || !IsSimple(pkg, body[0]) {
			return false
		}
	}
	return true
}

var selfContained = []string{
	"strings.", "strconv.", "unicode.", "math.", "math/bits.", "path.", "html.", "fmt.Sprint", "(time.Time).", "(time.Duration).",
	"net/url.QueryEscape", "net/url.PathEscape", "net/url.QueryUnescape", "net/url.PathUnescape", "time.Parse", "time.Date", "time.Unix",
	"bytes.Contains", "bytes.Compare", "bytes.Count", "bytes.Cut", "bytes.Equal", "bytes.Has", "bytes.Index", "bytes.LastIndex", "bytes.To", "bytes.Trim",
	"unicode/utf8.Decode", "unicode/utf8.Rune", "unicode/utf8.Valid", "crypto/sha256.Sum", "crypto/sha512.Sum", "crypto/sha1.Sum", "crypto/md5.Sum",
	"encoding/hex.EncodeToString", "path/filepath.Join", "path/filepath.Clean", "path/filepath.Base", "path/filepath.Dir", "path/filepath.Ext",
	"net/http.CanonicalHeaderKey", "net/textproto.CanonicalMIMEHeaderKey", "regexp.Compile", "regexp.MustCompile", "regexp.QuoteMeta",
	"(*regexp.Regexp).Find", "(*regexp.Regexp).MatchString", "(*regexp.Regexp).Replace", "(*regexp.Regexp).Split", "(*strings.Replacer).Replace",
}

// isSelfContained reports whether a call is to a standard function, and gives it
// nothing through which it could run the user's code or write to their memory.
func isSelfContained(pkg *source.Package, call *ast.CallExpr) bool {
	callee := pkg.Callee(call)
	return slices.ContainsFunc(selfContained, func(prefix string) bool { return strings.HasPrefix(callee, prefix) }) &&
		!strings.Contains(callee, ".Append") && !strings.Contains(callee, "Reader") && !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		t := pkg.Info.TypeOf(arg)
		_, isBasic := t.(*types.Basic)
		return source.Is[*types.Signature](t) || strings.HasPrefix(callee, "fmt.") && !isBasic
	})
}

// MayRunOut reports whether code can end in a panic by running out of data: by an
// index, an explicit panic, or a call that cannot be seen into.
func MayRunOut(pkg *source.Package, code ast.Node, depth int) bool {
	for n := range ast.Preorder(code) {
		switch n := n.(type) {
		case *ast.SliceExpr:
			return true
		case *ast.IndexExpr:
			if t := source.CoreType(pkg.Info.TypeOf(n.X)); !source.Is[*types.Map](t) && !source.Is[*types.Signature](t) && !isRemainder(n.Index) {
				return true
			}
		case *ast.CallExpr:
			callee := pkg.Callee(n)
			if pkg.IsConversion(n) || pkg.Info.Types[n.Fun].IsBuiltin() && callee != "panic" || isSelfContained(pkg, n) || strings.Contains(callee, "math/rand") {
				continue
			}
			if decl, ok := pkg.Declaration(n); !ok || depth == 0 || MayRunOut(pkg, decl.Node(), depth-1) {
				return true
			}
		}
	}
	return false
}

// isRemainder recognises an index such as i%len(s), which never runs out.
func isRemainder(e ast.Expr) bool {
	operation, ok := ast.Unparen(e).(*ast.BinaryExpr)
	return ok && operation.Op == token.REM
}

// These panic on some arguments.
var partialFunctions = []string{"strings.Repeat", "strings.NewReplacer", "strconv.Format", "regexp.Must", "(*", "time.Date", "time.ParseIn", "(time.Time).In", "math/bits.Div", "math/bits.Rem", "unicode.Is", "unicode.In"}

// AlwaysReturns reports whether code can neither panic nor run for ever.
func AlwaysReturns(pkg *source.Package, code ast.Node, depth int) bool {
	for n := range ast.Preorder(code) {
		switch n := n.(type) {
		case *ast.IndexExpr, *ast.SliceExpr, *ast.StarExpr, *ast.TypeAssertExpr, *ast.ForStmt, *ast.BranchStmt:
			return false
		case *ast.SelectorExpr:
			if selection := pkg.Info.Selections[n]; selection != nil && selection.Indirect() {
				return false
			}
		case *ast.AssignStmt:
			if slices.Contains([]token.Token{token.QUO_ASSIGN, token.REM_ASSIGN, token.SHL_ASSIGN, token.SHR_ASSIGN}, n.Tok) && pkg.Info.Types[n.Rhs[0]].Value == nil {
				return false
			}
		case *ast.BinaryExpr:
			kind := source.BasicKind(pkg.Info.TypeOf(n.X))
			byVariable := slices.Contains([]token.Token{token.QUO, token.REM, token.SHL, token.SHR}, n.Op) && pkg.Info.Types[n.Y].Value == nil
			if kind == types.Invalid || byVariable && kind != types.Float64 && kind != types.Float32 {
				return false
			}
		case *ast.CallExpr:
			switch callee := pkg.Callee(n); {
			case pkg.IsConversion(n) && source.BasicKind(pkg.Info.TypeOf(n)) != types.Invalid, pkg.IsConversion(n) && source.Is[*types.Slice](pkg.Info.TypeOf(n)):
			case slices.Contains([]string{"len", "cap", "min", "max", "append"}, callee), isSelfContained(pkg, n) && !source.HasAnyPrefix(callee, partialFunctions...):
			default:
				if decl, ok := pkg.Declaration(n); !ok || depth == 0 || !AlwaysReturns(pkg, decl.Node().(*ast.FuncDecl).Body, depth-1) {
					return false
				}
			}
		}
	}
	return true
}

func MayPanic(pkg *source.Package, list ...ast.Expr) bool {
	const callsDeep = 2
	return slices.ContainsFunc(list, func(e ast.Expr) bool { return !AlwaysReturns(pkg, e, callsDeep) })
}

// MayRecover reports whether a deferred call may stop a panic.
func MayRecover(pkg *source.Package, deferred inspector.Cursor) bool {
	call := deferred.Node().(*ast.DeferStmt).Call
	body, known := pkg.Declaration(call)
	if !known {
		body, known = pkg.ClosureOf(deferred.Child(call).Child(call.Fun))
	}
	if known {
		return slices.ContainsFunc(source.Within[*ast.CallExpr](body), func(c inspector.Cursor) bool { return pkg.Callee(c.Node()) == "recover" })
	}
	fn, isFunc := pkg.Info.Uses[source.CalledIdent(call)].(*types.Func)
	return !pkg.Info.Types[call.Fun].IsBuiltin() && !(isFunc && pkg.Program.IsStandard(fn.Pkg()))
}

// OnlyDeclares reports whether a statement only declares variables.
func OnlyDeclares(pkg *source.Package, stmt ast.Node) bool {
	switch n := stmt.(type) {
	case *ast.DeclStmt:
		return IsSimple(pkg, n)
	case *ast.AssignStmt:
		return n.Tok == token.DEFINE && IsSimple(pkg, n) && !slices.ContainsFunc(n.Lhs, func(e ast.Expr) bool { return pkg.Info.Defs[e.(*ast.Ident)] == nil })
	}
	return false
}
