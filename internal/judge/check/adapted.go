package check

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
)

// An expectation is one statement of a test, or the head of one, as it must stay when the test is adapted to a change.
type expectation struct {
	words  []string // with "_" for a name that has changed, and for a whole call of a changed function
	inputs []string // the literals in such calls
	// diverts means that adding the statement to a test could take the force out of the others.
	diverts bool
}

// isAdapted reports whether a test expects all that it did, in the same order. Its calls of the
// changed names may take another form, and it may have more statements.
func isAdapted(name string, before, after source.Declarations, changed func(name string) bool) bool {
	oldNames, newNames := before.Closure(name), after.Closure(name)
	rest := expectationsOf(before, name, changed, newNames)
	var added []string
	for _, e := range expectationsOf(after, name, changed, oldNames) {
		switch {
		case len(rest) > 0 && slices.Equal(e.words, rest[0].words) && isSubsequence(rest[0].inputs, slices.Concat(added, e.inputs)):
			rest = rest[1:]
		case e.diverts:
			return false
		default:
			added = slices.Concat(added, e.words, e.inputs)
		}
	}
	return after[name] != nil && len(rest) == 0
}

func isSubsequence(part, whole []string) bool {
	for _, word := range whole {
		if len(part) > 0 && part[0] == word {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// expectationsOf lists those of a test and of all that it uses. A local name counts as renamed if otherVersion lacks it.
func expectationsOf(d source.Declarations, test string, changed func(string) bool, otherVersion []string) (all []expectation) {
	for _, name := range d.Closure(test) {
		for _, decl := range d[name] {
			locals := localNames(decl)
			isRenamed := func(name string) bool { return changed(name) || locals[name] && !slices.Contains(otherVersion, name) }
			for c := range decl.Preorder() {
				if _, isSpec := c.Node().(ast.Spec); source.InList(c) || isSpec && c.Parent() == decl.Cursor {
					e := expectationOf(c, changed, isRenamed)
					e.diverts = e.diverts && name == test
					all = append(all, e)
				}
			}
			for _, group := range decl.File.Syntax.Comments { // which hold an example's output
				if strings.HasPrefix(name, "Example") && decl.Node().Pos() < group.Pos() && group.End() < decl.Node().End() {
					all = append(all, expectation{words: strings.Fields(group.Text())})
				}
			}
		}
	}
	return all
}

func localNames(decl source.TopLevelDecl) map[string]bool {
	names := make(map[string]bool)
	for c := range decl.Preorder((*ast.Ident)(nil)) {
		switch c.ParentEdgeKind() {
		case edge.AssignStmt_Lhs, edge.RangeStmt_Key, edge.RangeStmt_Value, edge.ValueSpec_Names, edge.Field_Names:
			names[c.Node().(*ast.Ident).Name] = true
		}
	}
	return names
}

func expectationOf(statement inspector.Cursor, changed, isRenamed func(string) bool) (e expectation) {
	isChangedCall := func(n ast.Node) bool {
		call, ok := n.(*ast.CallExpr)
		if !ok {
			return false
		}
		callee := types.ExprString(call.Fun)
		return changed(callee[strings.LastIndex(callee, ".")+1:])
	}
	statement.Inspect(nil, func(c inspector.Cursor) bool {
		if c != statement && source.InList(c) || isMessage(c) {
			return false
		}
		isCall := isChangedCall(c.Node())
		word := ""
		switch n := c.Node().(type) {
		case *ast.ExprStmt:
			isCall = isChangedCall(n.X)
		case *ast.AssignStmt: // the call may have more results now, or fewer
			isCall = len(n.Rhs) == 1 && isChangedCall(n.Rhs[0])
			word, e.diverts = n.Tok.String(), e.diverts || n.Tok != token.DEFINE && !isCall
		case *ast.ReturnStmt:
			e.diverts = true
		case *ast.BranchStmt:
			word, e.diverts = n.Tok.String(), true
		case *ast.IncDecStmt:
			word = n.Tok.String()
		case *ast.BinaryExpr:
			word = n.Op.String()
		case *ast.UnaryExpr:
			word = n.Op.String()
		case *ast.BasicLit:
			word = n.Value
		case *ast.Ident:
			if word = n.Name; isRenamed(word) {
				word = "_"
			}
		}
		if isCall {
			e.words, e.inputs = append(e.words, "_"), append(e.inputs, literalsIn(c.Node())...)
		} else {
			e.words = append(e.words, cmp.Or(word, fmt.Sprintf("%T", c.Node())))
		}
		return !isCall
	})
	return e
}

var reportsFailure = regexp.MustCompile(`^(t|b|f|tb)\.(Error|Fatal|Log)f?$`)

// isMessage reports whether c is a text for a call such as t.Errorf, which often names the function under test.
func isMessage(c inspector.Cursor) bool {
	_, isLiteral := c.Node().(*ast.BasicLit)
	return isLiteral && c.ParentEdgeKind() == edge.CallExpr_Args && reportsFailure.MatchString(types.ExprString(c.Parent().Node().(*ast.CallExpr).Fun))
}

func literalsIn(call ast.Node) (literals []string) {
	for n := range ast.Preorder(call) {
		if literal, ok := n.(*ast.BasicLit); ok {
			literals = append(literals, literal.Value)
		} else if id, ok := n.(*ast.Ident); ok && slices.Contains([]string{"true", "false", "nil"}, id.Name) {
			literals = append(literals, id.Name)
		}
	}
	return literals
}
