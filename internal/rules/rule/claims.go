package rule

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

// MayAllocate reports whether the expression at c may itself allocate.
func MayAllocate(pkg *source.Package, c inspector.Cursor) bool {
	switch n := c.Node().(type) {
	case *ast.UnaryExpr:
		return n.Op == token.AND
	case *ast.BinaryExpr:
		return source.IsString(pkg.Info.TypeOf(n))
	case *ast.CompositeLit:
		return !source.Is[*types.Struct](pkg.Info.TypeOf(n))
	case *ast.CallExpr:
		t := pkg.Info.TypeOf(n)
		return pkg.Callee(n) == "make" || pkg.Callee(n) == "new" || pkg.IsConversion(n) && (source.IsString(t) || source.Is[*types.Slice](t)) ||
			pkg.Callee(n) == "append" && c.ParentEdgeKind() != edge.AssignStmt_Rhs
	case *ast.FuncLit:
		return true
	}
	return false
}

// Weigh adds up the weights of samples.
func Weigh(samples []hotspot.Sample) float64 {
	total := 0.0
	for _, s := range samples {
		total += s.Share.Weight()
	}
	return total
}

// Largest returns the keys of totals, largest value first.
func Largest[K cmp.Ordered](totals map[K]float64) []K {
	return slices.SortedFunc(maps.Keys(totals), func(a, b K) int {
		return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b))
	})
}

// TypeArguments hold compiler's shapes, which tell a reader nothing.
var TypeArguments = regexp.MustCompile(`\[.*\]`)

// Everything claims every sample.
func Everything(hotspot.Sample) bool { return true }

// AllocatesDirectly reports whether a sample is of objects that the line's own
// code allocated, rather than a function that it calls.
func AllocatesDirectly(s hotspot.Sample) bool {
	return s.ObjectSize > 0 && (len(s.Callees) == 0 || s.Callees.Enters("runtime.", "internal/runtime/"))
}

// Calling claims the cost beneath the functions with the given prefixes.
func Calling(prefixes ...string) func(hotspot.Sample) bool {
	return func(s hotspot.Sample) bool { return s.Callees.Enters(prefixes...) }
}

// Either claims what any of several do.
func Either(claims ...func(hotspot.Sample) bool) func(hotspot.Sample) bool {
	return func(s hotspot.Sample) bool {
		return slices.ContainsFunc(claims, func(claim func(hotspot.Sample) bool) bool { return claim(s) })
	}
}

// Beneath claims the cost beneath the calls within code, other than the user's.
func Beneath(pkg *source.Package, code ast.Node) func(hotspot.Sample) bool {
	var names []string
	for n := range ast.Preorder(code) {
		if callee := pkg.Callee(n); strings.Contains(callee, ".") {
			names = append(names, ProfileName(callee))
		}
	}
	return func(s hotspot.Sample) bool {
		return len(s.Callees) > 0 && slices.Contains(names, TypeArguments.ReplaceAllString(s.Callees[0].Function, ""))
	}
}

// ProfileName turns "(*bytes.Buffer).Grow" into "bytes.(*Buffer).Grow".
func ProfileName(callee string) string {
	receiver, method, isMethod := strings.Cut(TypeArguments.ReplaceAllString(callee, ""), ").")
	if !isMethod {
		return callee
	}
	dot := strings.LastIndex(receiver, ".")
	if dot < 0 {
		return callee
	}
	if pkg, pointer := strings.CutPrefix(receiver[:dot], "(*"); pointer {
		return pkg + ".(*" + receiver[dot+1:] + ")." + method
	}
	return receiver[1:] + "." + method
}

// AllocationIn claims what code allocates through the runtime's functions with
// the given prefixes. Heap profiles do not show those, so if other code on the
// line allocates too, the line's objects go where most of its CPU samples do.
func (s Site) AllocationIn(code ast.Node, prefixes ...string) func(hotspot.Sample) bool {
	var ours, others float64
	for _, sample := range s.Spot.Samples {
		if sample.Callees.Enters(prefixes...) {
			ours += sample.Share.CPU
		} else if sample.Callees.Enters("runtime.") && sample.Callees.Has("runtime.mallocgc") {
			others += sample.Share.CPU
		}
	}
	alone := !slices.ContainsFunc(s.Nodes, func(c inspector.Cursor) bool {
		n := c.Node()
		index, _ := n.(*ast.IndexExpr)
		fillsMap := index != nil && source.Assigned(c) && source.Is[*types.Map](s.Package.Info.TypeOf(index.X))
		return !source.Holds(code, n.Pos()) && s.Line(n.Pos()) == s.Spot.Line && (MayAllocate(s.Package, c) || fillsMap || s.Package.Callee(n) == "append")
	})
	if ours > others || alone && ours == others {
		return Either(AllocatesDirectly, Calling(prefixes...))
	}
	return Calling(prefixes...)
}
