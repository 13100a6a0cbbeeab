package instrument

import (
	"fmt"
	"go/ast"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/rt/calls"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Counter counts how often a point is reached, unless it has a Condition or a Function in the point's file.
type Counter struct {
	Point
	Condition ast.Expr      // has two counts: how often it holds, and how often not
	Function  *ast.FuncDecl // has those of package calls
}

// Places returns how many counts the counter has. They have numbers in a row.
func (c Counter) Places() int {
	switch {
	case c.Condition != nil:
		return 2
	case c.Function != nil:
		return calls.Places
	}
	return 1
}

// AddCounter adds one whose first count has a number. Its runtimes go into the module of home.
func (in *Instrumenter) AddCounter(place int, c Counter, home *gotool.Package) {
	switch number := strconv.Itoa(place); {
	case c.Condition != nil:
		in.Insert(Point{c.File, c.Condition.Pos()}, fmt.Sprintf("%s.CountOutcome(%d, ", in.Use(c.File, RuntimeIn(home, "probe")), place))
		in.Insert(Point{c.File, c.Condition.End()}, ")")
	case c.Function != nil:
		runtime := RuntimeIn(home, "calls")
		arguments := in.call(c.File, runtime, "Arguments", append([]string{number}, in.NameParams(c.File, c.Function)...))
		in.Defer(Point{c.File, c.Function.Body.Lbrace + 1}, runtime, "Answered", append([]string{number, arguments}, in.resultAddresses(c.File, c.Function)...)...)
	default:
		in.Call(c.Point, RuntimeIn(home, "probe"), "Count", number)
	}
}

// KeepLargestCall makes a function save the largest of its arguments, without its receiver, as package calls does.
func (in *Instrumenter) KeepLargestCall(file *source.File, fn *ast.FuncDecl) {
	offer := in.call(file, RuntimeIn(file.Package.Listed, "calls"), "Offer", in.name(file, fn.Type.Params, "hotlineParam"))
	in.Insert(Point{file, fn.Body.Lbrace + 1}, fmt.Sprintf("defer %s(%s); ", offer, strings.Join(in.resultAddresses(file, fn), ", ")))
}

func (in *Instrumenter) resultAddresses(file *source.File, fn *ast.FuncDecl) (addresses []string) {
	for _, name := range in.NameResults(file, fn.Type) {
		addresses = append(addresses, "&"+name)
	}
	return addresses
}
