package rules

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

// A site is a line that has a cost, with its syntax.
type site struct {
	*source.File
	spot *hotspot.Spot
	// nodes stand on the line or span it, innermost first. A call's cost may
	// be charged to the line of any of its arguments.
	nodes []inspector.Cursor
	*survey
}

// A survey is what all sites of one profile share.
type survey struct {
	spots      []*hotspot.Spot
	lines      map[Place][]inspector.Cursor
	invariants map[inspector.Cursor]*invariant
}

func newSurvey(spots []*hotspot.Spot) *survey {
	return &survey{spots, map[Place][]inspector.Cursor{}, map[inspector.Cursor]*invariant{}}
}

func (v *survey) site(file *source.File, spot *hotspot.Spot) site {
	at := Place{file.Path, spot.Line}
	if _, known := v.lines[at]; !known {
		v.lines[at] = runningOn(file, spot.Line)
	}
	return site{file, spot, v.lines[at], v}
}

func runningOn(file *source.File, line int) []inspector.Cursor {
	nodes := file.OnLine(line)
	for i, c := range slices.Backward(nodes) {
		if lit, ok := c.Node().(*ast.FuncLit); ok && file.Line(lit.Pos()) < line && line < file.Line(lit.End()) {
			nodes = nodes[i:] // what surrounds a closure does not run with it
			break
		}
	}
	slices.Reverse(nodes)
	return nodes
}

// nodesOf returns the site's nodes of one type.
func nodesOf[N ast.Node](s site) []inspector.Cursor {
	return slices.DeleteFunc(slices.Clone(s.nodes), func(c inspector.Cursor) bool {
		_, ok := c.Node().(N)
		return !ok
	})
}

// eachNode makes a rule's match function from one that looks at a single node.
func eachNode[N ast.Node](find func(site, inspector.Cursor, N) (match, bool)) func(site) []match {
	return func(s site) []match {
		var matches []match
		for _, c := range nodesOf[N](s) {
			if m, ok := find(s, c, c.Node().(N)); ok {
				matches = append(matches, m)
			}
		}
		return matches
	}
}

// inOrder makes one match function of several.
func inOrder(finders ...func(site) []match) func(site) []match {
	return func(s site) []match {
		var matches []match
		for _, find := range finders {
			matches = append(matches, find(s)...)
		}
		return matches
	}
}

// function returns the innermost function around the site.
func (s site) function() (inspector.Cursor, bool) {
	for _, c := range s.nodes {
		switch c.Node().(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			return c, true
		}
	}
	return inspector.Cursor{}, false
}

// shows reports whether any of the site's samples is as wanted.
func (s site) shows(wanted func(hotspot.Sample) bool) bool {
	return slices.ContainsFunc(s.spot.Samples, wanted)
}

// A caller is a line of the user's above a site.
type caller struct {
	site
	// callee names the user's function that runs beneath it, without its receiver.
	callee string
	depth  int // 0 for the nearest
}

// above reports whether a sample was taken beneath the caller.
func (c caller) above(sample hotspot.Sample) bool {
	return slices.ContainsFunc(sample.Callers, func(f hotspot.Frame) bool { return f.Line == c.spot.Line && f.File == c.Path })
}

// calls returns the calls on the caller's line that lead down to the site.
func (c caller) calls() []inspector.Cursor {
	return slices.DeleteFunc(nodesOf[*ast.CallExpr](c.site), func(call inspector.Cursor) bool {
		return calledName(call.Node().(*ast.CallExpr)) != c.callee
	})
}

// callers returns the nearest few lines above the site, innermost first.
func (s site) callers() []caller {
	const deepest = 5
	var found []caller
	seen := make(map[Place]bool)
	for depth := range deepest {
		for _, sample := range s.spot.Samples {
			if depth >= len(sample.Callers) {
				continue
			}
			frame, inner := sample.Callers[depth], Place{s.Path, s.spot.Line}
			if depth > 0 {
				inner = Place{sample.Callers[depth-1].File, sample.Callers[depth-1].Line}
			}
			file, below := s.Package.Program.File(frame.File), s.Package.Program.File(inner.File)
			if at := (Place{frame.File, frame.Line}); file != nil && below != nil && !seen[at] {
				seen[at] = true
				found = append(found, caller{s.site(file, &hotspot.Spot{File: frame.File, Line: frame.Line}), lastName(below.FunctionAt(inner.Line)), depth})
			}
		}
	}
	return found
}

// repeatedBy returns the nearest loop that repeats c, in its own function or in
// one of those above the site.
func (s site) repeatedBy(c inspector.Cursor) (inspector.Cursor, bool) {
	if loops := loopsAround(c); len(loops) > 0 {
		return loops[0], true
	}
	for _, above := range s.callers() {
		if len(above.nodes) > 0 && len(loopsAround(above.nodes[0])) > 0 {
			return loopsAround(above.nodes[0])[0], true
		}
	}
	return inspector.Cursor{}, false
}

// where names a place for a reader who is at the site.
func (s site) where(pos token.Pos) string { return describePlace(s.File, pos) }

func everything(hotspot.Sample) bool { return true }

// allocatesDirectly reports whether a sample is of objects that the line's own
// code allocated, rather than a function that it calls.
func allocatesDirectly(s hotspot.Sample) bool {
	return s.ObjectSize > 0 && (len(s.Callees) == 0 || s.Callees.Enters("runtime.", "internal/runtime/"))
}

// calling claims the cost beneath the functions with the given prefixes.
func calling(prefixes ...string) func(hotspot.Sample) bool {
	return func(s hotspot.Sample) bool { return s.Callees.Enters(prefixes...) }
}

// either claims what any of several do.
func either(claims ...func(hotspot.Sample) bool) func(hotspot.Sample) bool {
	return func(s hotspot.Sample) bool {
		return slices.ContainsFunc(claims, func(claim func(hotspot.Sample) bool) bool { return claim(s) })
	}
}

// beneath claims the cost beneath the calls within code, other than the user's.
func beneath(pkg *source.Package, code ast.Node) func(hotspot.Sample) bool {
	var names []string
	for n := range ast.Preorder(code) {
		if callee := pkg.Callee(n); strings.Contains(callee, ".") {
			names = append(names, profileName(callee))
		}
	}
	return func(s hotspot.Sample) bool {
		return len(s.Callees) > 0 && slices.Contains(names, typeArguments.ReplaceAllString(s.Callees[0].Function, ""))
	}
}

// profileName turns "(*bytes.Buffer).Grow" into "bytes.(*Buffer).Grow".
func profileName(callee string) string {
	receiver, method, isMethod := strings.Cut(typeArguments.ReplaceAllString(callee, ""), ").")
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

// allocationIn claims what code allocates through the runtime's functions with
// the given prefixes. Heap profiles do not show those, so if other code on the
// line allocates too, the line's objects go where most of its CPU samples do.
func (s site) allocationIn(code ast.Node, prefixes ...string) func(hotspot.Sample) bool {
	var ours, others float64
	for _, sample := range s.spot.Samples {
		if sample.Callees.Enters(prefixes...) {
			ours += sample.Share.CPU
		} else if sample.Callees.Enters("runtime.") && sample.Callees.Has("runtime.mallocgc") {
			others += sample.Share.CPU
		}
	}
	alone := !slices.ContainsFunc(s.nodes, func(c inspector.Cursor) bool {
		n := c.Node()
		index, _ := n.(*ast.IndexExpr)
		fillsMap := index != nil && source.Assigned(c) && source.Is[*types.Map](s.Package.Info.TypeOf(index.X))
		return !holds(code, n.Pos()) && s.Line(n.Pos()) == s.spot.Line && (mayAllocate(s.Package, c) || fillsMap || s.Package.Callee(n) == "append")
	})
	if ours > others || alone && ours == others {
		return either(allocatesDirectly, calling(prefixes...))
	}
	return calling(prefixes...)
}
