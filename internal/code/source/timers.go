package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"

	"github.com/hotline/hotline/internal/workspace/edit"
)

// UntimedLines returns the lines of a test file that a benchmark's timer does
// not count. It errs towards timed: a closure's lines may run at any time.
func UntimedLines(text []byte) map[int]bool {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", edit.Normalize(text), parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	untimed := make(map[int]bool)
	ast.Inspect(file, func(n ast.Node) bool {
		s := timerScan{fset: fset, untimed: untimed}
		switch fn := n.(type) {
		case *ast.FuncDecl:
			if fn.Body != nil {
				s.block(fn.Body.List, false)
			}
		case *ast.FuncLit:
			s.block(fn.Body.List, false)
		}
		return true
	})
	return untimed
}

type timerScan struct {
	fset    *token.FileSet
	untimed map[int]bool
}

// block follows the timer through statements and returns whether it is
// stopped after them.
func (s *timerScan) block(statements []ast.Stmt, stopped bool) bool {
	timer := ""
	for i, stmt := range statements {
		receiver, method := timerCall(stmt)
		if method != "" { // on a line that it shares, some of the code is timed
			defer delete(s.untimed, s.fset.PositionFor(stmt.Pos(), false).Line)
		}
		switch method {
		case "ResetTimer":
			s.mark(statements[:i]...)
		case "Loop":
			s.mark(statements[:i]...)
			s.block(stmt.(*ast.ForStmt).Body.List, false)
			s.mark(statements[i+1:]...)
			return true
		case "StopTimer":
			stopped, timer = true, receiver
		case "StartTimer":
			stopped = false
		default:
			restarts := slices.ContainsFunc(statements[i:], func(later ast.Stmt) bool {
				_, method := timerCall(later)
				return method == "StartTimer"
			})
			switch {
			case touchesTimer(stmt):
				for _, inner := range innerBlocks(stmt) {
					stopped = s.block(inner, stopped) && stopped
				}
			case stopped && !restarts && passes(stmt, timer):
				stopped = false // the helper may start it
			case stopped:
				s.mark(stmt)
			}
		}
	}
	return stopped
}

// timerCall recognises b.ResetTimer() and its kin, and "for b.Loop()".
func timerCall(stmt ast.Stmt) (receiver, method string) {
	var expr ast.Expr
	var methods []string
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		expr, methods = stmt.X, []string{"ResetTimer", "StopTimer", "StartTimer"}
	case *ast.ForStmt:
		expr, methods = stmt.Cond, []string{"Loop"}
	}
	call, ok := expr.(*ast.CallExpr)
	if !ok || len(call.Args) > 0 {
		return "", ""
	}
	selector, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || !slices.Contains(methods, selector.Sel.Name) {
		return "", ""
	}
	if id, ok := selector.X.(*ast.Ident); ok {
		receiver = id.Name
	}
	return receiver, selector.Sel.Name
}

func touchesTimer(root ast.Stmt) bool {
	return Any(root, func(n ast.Node) bool {
		stmt, _ := n.(ast.Stmt)
		_, method := timerCall(stmt)
		return method != ""
	})
}

// innerBlocks returns the outermost lists of statements within stmt.
func innerBlocks(stmt ast.Stmt) [][]ast.Stmt {
	var blocks [][]ast.Stmt
	ast.Inspect(stmt, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
		case *ast.BlockStmt:
			blocks = append(blocks, n.List)
		case *ast.CaseClause:
			blocks = append(blocks, n.Body)
		default:
			return true
		}
		return false
	})
	return blocks
}

// passes reports whether stmt hands the variable of that name to a function.
func passes(stmt ast.Stmt, name string) bool {
	return Any(stmt, func(n ast.Node) bool {
		call, ok := n.(*ast.CallExpr)
		return ok && slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return types.ExprString(arg) == name })
	})
}

func (s *timerScan) mark(statements ...ast.Stmt) {
	line := func(pos token.Pos) int { return s.fset.PositionFor(pos, false).Line }
	for _, stmt := range statements {
		var closures []edit.Span
		for n := range ast.Preorder(stmt) {
			if lit, ok := n.(*ast.FuncLit); ok {
				closures = append(closures, edit.Span{Start: line(lit.Pos()), End: line(lit.End()) + 1})
			}
		}
		for l := line(stmt.Pos()); l <= line(stmt.End()); l++ {
			if !slices.ContainsFunc(closures, func(c edit.Span) bool { return c.Contains(l) }) {
				s.untimed[l] = true
			}
		}
	}
}
