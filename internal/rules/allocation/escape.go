package allocation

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

	"github.com/hotline/hotline/internal/code/refactor"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// HeapEscape finds a value that the compiler puts on the heap, and says why:
//
//	h.Write(b); h.Sum(nil)  =>  sha256.Sum256(b)
var HeapEscape = &rule.Rule{
	Cause: "heap-escape",
	Title: "A value goes to the heap where the stack would do",
	Why: "The compiler allocates whatever it cannot prove to die with its function: a value put in an interface, " +
		"an argument of a method called through one, a variable that a closure keeps, a pointer that is returned. " +
		"The finding gives the compiler's own reason.",
	Before: "func sum(h hash.Hash, data []byte) []byte {\n\th.Write(data)\n\treturn h.Sum(nil)\n}",
	After:  "func sum(data []byte) [32]byte {\n\treturn sha256.Sum256(data)\n}",
	Traps:  []string{"An object that is reused still holds what its last user left in it."},
	Signs:  []string{"runtime.convT", "runtime.newobject"},
	Match:  matchEscapes,
}

// An escape is one of the compiler's, with the code that it speaks of.
type escape struct {
	gotool.Escape
	c inspector.Cursor
	// inlined is the call within which it lies, if it does.
	inlined *ast.CallExpr
}

func matchEscapes(s rule.Site) []rule.Match {
	var direct []escape
	var matches []rule.Match
	for _, fact := range s.Escapes {
		e, ok := locateEscape(s, fact)
		switch {
		case !ok || !isAvoidable(s, e):
		case e.inlined != nil:
			within := rule.Beneath(s.Package, e.inlined)
			matches = append(matches, matchEscape(s, e, func(sample hotspot.Sample) bool {
				return within(sample) && (sample.ObjectSize > 0 || sample.Callees.Has("runtime.mallocgc"))
			}))
		default:
			direct = append(direct, e)
		}
	}
	if len(direct) == 0 {
		return matches
	}
	m := matchEscape(s, direct[0], rule.Either(rule.AllocatesDirectly, rule.Calling("runtime.newobject", "runtime.convT", "runtime.mallocgc", "runtime.makeslice", "runtime.stringtoslice")))
	var others []string
	for _, e := range direct[1:] {
		if subject := e.subject(); subject != direct[0].subject() && !slices.Contains(others, subject) {
			others = append(others, subject)
		}
	}
	if len(others) > 0 {
		m.Summary += " The line also allocates " + rule.List(others[:min(3, len(others))]) + "."
	}
	return append(matches, m)
}

func locateEscape(s rule.Site, fact gotool.Escape) (escape, bool) {
	if fact.Line != s.Spot.Line || len(fact.Flow) == 0 || len(s.Nodes) == 0 {
		return escape{}, false
	}
	pos := s.Package.Fset.File(s.Syntax.Pos()).LineStart(fact.Line) + token.Pos(fact.Column-1)
	c, ok := s.Cursor.FindByPos(pos, pos+1)
	if !ok {
		return escape{}, false
	}
	e := escape{Escape: fact, c: c}
	if call, ok := c.Node().(*ast.CallExpr); ok && strings.Contains(s.Package.Callee(call), ".") && !strings.HasPrefix(fact.What, "... argument") && !strings.Contains(fact.What, source.CalledName(call)+"(") {
		e.inlined = call
	}
	return e, true
}

// isMade reports whether the escape is of text or a container that an expression makes.
func (e escape) isMade() bool {
	return source.HasAnyPrefix(e.What, "make(", "append", "([]byte)(", "([]rune)(", "string(", "map[") || strings.Contains(e.What, " + ") || strings.Contains(e.What, "~r")
}

// isAvoidable leaves out what is made to be kept, and what other functions make,
// unless it escapes only because the compiler cannot see a callee.
func isAvoidable(s rule.Site, e escape) bool {
	call := callOf(s, e)
	return !e.isMade() && e.inlined == nil || call != nil && isOpaque(s, call) && !strings.HasPrefix(e.What, "append")
}

// reason returns the step that takes the value out of the compiler's sight.
func (e escape) reason() gotool.Flow {
	if i := slices.IndexFunc(e.Flow, func(f gotool.Flow) bool { return f.How == "captured by a closure" }); i >= 0 {
		return e.Flow[i]
	}
	return e.Flow[len(e.Flow)-1]
}

// boxes reports whether the escape is of a copy made for an interface.
func (e escape) boxes() bool {
	return e.Flow[0].How == "spill" && e.inlined == nil && !e.isMade() && !source.HasAnyPrefix(e.What, "&", "new(", "func literal", "[]", "... argument")
}

func (e escape) subject() string {
	switch {
	case e.inlined != nil:
		return "what " + source.Brief(e.inlined.Fun) + " makes"
	case e.What == "func literal":
		return "the closure"
	case strings.HasPrefix(e.What, "... argument"):
		return "the slice of arguments"
	case strings.Contains(e.What, "<node ") || strings.Contains(e.What, "go.shape") || strings.Contains(e.What, ".autotmp_"):
		if code, ok := e.c.Node().(ast.Expr); ok {
			return source.Brief(code)
		}
		return "a value"
	case e.boxes():
		return "a copy of " + source.Shorten(e.What) + " for an interface"
	case strings.HasPrefix(e.What, "([]"):
		return strings.Replace(strings.Replace(source.Shorten(e.What), "(", "", 1), ")", "", 1)
	}
	return source.Shorten(e.What)
}

func matchEscape(s rule.Site, e escape, claims func(hotspot.Sample) bool) rule.Match {
	step := e.reason()
	where := ""
	if step.Line != e.Line {
		where = fmt.Sprint(" on line ", step.Line)
	}
	why, remedy := "outlives the call"+where, "Keep it by value, or reuse one."
	call := callOf(s, e)
	switch {
	case e.What == "func literal" && len(rule.NodesOf[*ast.GoStmt](s)) > 0:
		why, remedy = "runs as a goroutine", "Start fewer goroutines, and give each more to do."
	case call != nil && isOpaque(s, call):
		why = "is passed to " + source.Brief(call.Fun) + where + ", where the compiler cannot see which code runs"
		remedy = "Call the concrete type, not an interface or a function value, so that it can stay on the stack."
	case call != nil:
		why, remedy = "is passed to "+source.Brief(call.Fun)+where+", which may keep it", "Reuse one object for all these calls, or call a function that does not keep its argument."
	case step.How == "return":
		why, remedy = "is returned"+where, "Return the value rather than a pointer, or let the caller pass one in. For many, allocate a slice of them at once."
	case step.How == "captured by a closure":
		why, remedy = "is captured by a closure"+where+" that outlives the call", "Pass it as an argument, or keep the state in a struct that is reused."
	case step.How == "too large for stack" || step.How == "non-constant size":
		why, remedy = "is too large for the stack", "Keep it in a sync.Pool, or in a field."
	case step.How != "spill":
		why, remedy = "is stored"+where+" where it outlives the call", "Store values rather than pointers, or allocate a slice of them at once and point into that."
	}
	switch {
	case e.boxes():
		if remedy = "Take or store the concrete type, so that no interface is needed."; s.Allows("go1.18") {
			remedy += " A type parameter can serve several."
		}
	case e.What == "func literal":
		remedy = "Make the closure once, or use a function that captures nothing."
	}
	return rule.Match{
		Anchor: e.c.Node().Pos(), Claims: claims, Remedy: remedy,
		Summary: fmt.Sprintf("The compiler puts %s on the heap, as it %s.", e.subject(), why),
	}.WithCount(e.c)
}

// callOf returns the call that an escape's reason is, or lies within by inlining; or nil.
// The compiler's own text has the names of its temporaries in it.
func callOf(s rule.Site, e escape) (found *ast.CallExpr) {
	step := e.reason()
	inSource := strings.Contains(refactor.Squeezed(source.LineText(s.Text, step.Line)), refactor.Squeezed(strings.SplitN(step.Code, "=", 2)[0]))
	if step.How != "call parameter" && (inSource || step.How == "return" || step.How == "captured by a closure") {
		return nil
	}
	for _, c := range s.OnLine(step.Line) {
		call, ok := c.Node().(*ast.CallExpr)
		if !ok || call == e.inlined || s.Package.IsConversion(call) || s.Package.Info.Types[call.Fun].IsBuiltin() || source.CalledName(call) == "" {
			continue
		}
		if head, _, _ := strings.Cut(step.Code, source.CalledName(call)+"("); head != step.Code && !strings.Contains(head, ", ") {
			return call
		}
		found = cmp.Or(found, call)
	}
	return found
}

// isOpaque reports whether a call's callee is known only at run time, or is one
// of the package's that calls an argument's methods through an interface.
func isOpaque(s rule.Site, call *ast.CallExpr) bool {
	fn, declared := s.Package.Info.Uses[source.CalledIdent(call)].(*types.Func)
	if !declared {
		return true
	}
	if receiver := fn.Signature().Recv(); receiver != nil && types.IsInterface(receiver.Type()) {
		return true
	}
	return slices.ContainsFunc(slices.Collect(fn.Signature().Params().Variables()), func(v *types.Var) bool {
		return types.IsInterface(v.Type()) && s.Package.AnyUse(v, func(use inspector.Cursor) bool { return use.ParentEdgeKind() == edge.SelectorExpr_X })
	})
}
