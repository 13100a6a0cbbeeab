package rules

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A respelling writes the code at c in another way that means the same, if it can.
type respelling func(r *refactor.Rewrite, c inspector.Cursor)

var respellings = map[string]respelling{
	"var":       func(r *refactor.Rewrite, c inspector.Cursor) { declare(r, c, "var ", "") },
	"var block": func(r *refactor.Rewrite, c inspector.Cursor) { declare(r, c, "var (\n_ = 0\n", "\n)") },
	"typed var": func(r *refactor.Rewrite, c inspector.Cursor) {
		if v, assign := defined(r, c); v != nil {
			if name, ok := r.TypeName(v.Type(), assign.Pos()); ok {
				r.ReplaceRange(assign.Pos(), assign.Rhs[0].Pos(), "var "+v.Name()+" "+name+" = ")
			}
		}
	},
	"named type": func(r *refactor.Rewrite, c inspector.Cursor) {
		kind := c.ParentEdgeKind()
		if kind != edge.CompositeLit_Type && kind != edge.ValueSpec_Type && (kind != edge.CallExpr_Args || r.Package.Callee(c.Parent().Node()) != "make") {
			return
		}
		array, isArray := c.Node().(*ast.ArrayType)
		_, isMap := c.Node().(*ast.MapType)
		if (isMap || isArray && array.Len == nil) && r.MeansSameAt(c.Node(), source.TopLevel(c).Node().Pos()) {
			name := fmt.Sprint("named", c.Node().Pos())
			r.Replace(c.Node(), name)
			r.Insert(r.Syntax.End(), "\ntype "+name+" "+r.Source(c.Node()))
		}
	},
	"else": func(r *refactor.Rewrite, c inspector.Cursor) {
		guard, ok := c.Node().(*ast.IfStmt)
		block, inBlock := c.Parent().Node().(*ast.BlockStmt)
		if ok && inBlock && guard.Else == nil && guard.Init == nil && r.Package.Leaves(guard.Body) && block.List[len(block.List)-1] != guard {
			r.Insert(guard.End(), " else {")
			r.Insert(block.Rbrace, "\n}")
		}
	},
	"helper": func(r *refactor.Rewrite, c inspector.Cursor) {
		if fn := standardCallee(r, c); fn != nil && fn.Signature().Recv() == nil && fn.Signature().Results().Len() > 0 {
			var params, args []string
			for i := range fn.Signature().Params().Len() {
				kind, _ := r.TypeName(fn.Signature().Params().At(i).Type(), r.Syntax.End()-1)
				params, args = append(params, fmt.Sprintf("a%d %s", i, kind)), append(args, fmt.Sprint("a", i))
			}
			if last := len(args) - 1; fn.Signature().Variadic() {
				params[last], args[last] = strings.Replace(params[last], "[]", "...", 1), args[last]+"..."
			}
			name, results := fmt.Sprint("helper", c.Node().Pos()), types.TypeString(fn.Signature().Results(), func(p *types.Package) string { return p.Name() })
			r.Replace(c.Node(), name)
			r.Insert(r.Syntax.End(), fmt.Sprintf("\nfunc %s(%s) %s { return %s(%s) }", name, strings.Join(params, ", "), results, r.Source(c.Node()), strings.Join(args, ", ")))
		}
	},
	"function value": func(r *refactor.Rewrite, c inspector.Cursor) {
		fn := standardCallee(r, c)
		statement, ok := source.Statement(c)
		if fn == nil || !ok || fn.Signature().Recv() != nil && (fn.Pkg().Path() != "regexp" || r.Package.Var(c.Node().(*ast.SelectorExpr).X) == nil) {
			return
		}
		name := fmt.Sprint("value", c.Node().Pos())
		if first := source.TopLevel(c).Node().(*ast.FuncDecl).Body.List[0]; r.MeansSameAt(c.Node(), first.Pos()) {
			statement, _ = r.Cursor.FindNode(first)
		}
		r.Insert(statement.Node().Pos(), name+" := "+r.Source(c.Node())+"\n")
		r.Replace(c.Node(), name)
	},
}

func defined(r *refactor.Rewrite, c inspector.Cursor) (*types.Var, *ast.AssignStmt) {
	if assign, ok := c.Node().(*ast.AssignStmt); ok && assign.Tok == token.DEFINE && len(assign.Lhs) == 1 && source.InList(c) {
		return r.Package.Var(assign.Lhs[0]), assign
	}
	return nil, nil
}

func declare(r *refactor.Rewrite, c inspector.Cursor, before, after string) {
	if v, assign := defined(r, c); v != nil {
		r.ReplaceRange(assign.Pos(), assign.Rhs[0].Pos(), before+v.Name()+" = ")
		r.Insert(assign.End(), after)
	}
}

// standardCallee returns the function that c names as the callee of a call, if it is a standard one and not generic.
func standardCallee(r *refactor.Rewrite, c inspector.Cursor) *types.Func {
	if selector, ok := c.Node().(*ast.SelectorExpr); ok && c.ParentEdgeKind() == edge.CallExpr_Fun {
		if fn, ok := r.Package.Info.Uses[selector.Sel].(*types.Func); ok && fn.Pkg() != nil && r.Package.Program.IsStandard(fn.Pkg()) && fn.Signature().TypeParams().Len() == 0 {
			return fn
		}
	}
	return nil
}

// TestRespellingsKeepTheFinding respells each case of the archives. The rule must still match, and
// give either a rewrite that compiles or a reason.
func TestRespellingsKeepTheFinding(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range archives {
		name := strings.TrimSuffix(filepath.Base(path), ".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cause, _, _ := strings.Cut(name, "_")
			_, _, file := loadArchive(t, path)
			respelt := 0
			for _, fn := range functions(file) {
				if fixed, _, _ := firstRewrite(Lookup(cause), file, source.FunctionName(fn)); fixed == nil {
					continue
				}
				for how, respell := range respellings {
					if checkRespelling(t, Lookup(cause), file, fn, how, respell) {
						respelt++
					}
				}
			}
			if respelt == 0 {
				t.Error("no case was respelt")
			}
		})
	}
}

// checkRespelling returns false if the respelling does not apply, or does not compile, as a named type may not.
func checkRespelling(t *testing.T, r *rule.Rule, file *source.File, fn *ast.FuncDecl, how string, respell respelling) bool {
	rewrite := refactor.New(file)
	body, _ := file.Cursor.FindNode(fn.Body)
	for c := range body.Preorder() {
		respell(rewrite, c)
	}
	files, err := rewrite.Finish()
	if err != nil || len(files) == 0 {
		return false
	}
	pkg, err := file.Package.Edited(t.Context(), files)
	if err != nil {
		return false
	}
	name := source.FunctionName(fn)
	switch fixed, reasons, matched := firstRewrite(r, pkg.Program.File(file.Path), name); {
	case !matched:
		t.Errorf("%s, %s: the finding is lost", name, how)
	case fixed == nil:
		if t.Logf("%s, %s: declines: %s", name, how, reasons[0]); reasons[0] == "<nil>" {
			t.Errorf("%s, %s: there is neither a rewrite nor a reason", name, how)
		}
	default:
		if _, err := pkg.Edited(t.Context(), edit.Tree{file.Path: fixed}); err != nil {
			t.Errorf("%s, %s: %v", name, how, err)
		}
	}
	return true
}
