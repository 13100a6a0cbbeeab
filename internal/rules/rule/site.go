package rule

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/effects"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
)

// A Site is a line that has a cost, with its syntax.
type Site struct {
	*source.File
	Spot *hotspot.Spot
	// Nodes stand on the line or span it, innermost first. A call's cost may
	// be charged to the line of any of its arguments.
	Nodes []inspector.Cursor
	*Profile
}

// A Profile is what all sites of one profile share.
type Profile struct {
	Spots      []*hotspot.Spot
	lines      map[fileLine][]inspector.Cursor
	invariants map[inspector.Cursor]inspector.Cursor
}

type fileLine struct {
	file string
	line int
}

// NewProfile returns the profile of the given hot spots.
func NewProfile(spots []*hotspot.Spot) *Profile {
	return &Profile{spots, map[fileLine][]inspector.Cursor{}, map[inspector.Cursor]inspector.Cursor{}}
}

// SiteAt returns the site of a spot in file.
func (v *Profile) SiteAt(file *source.File, spot *hotspot.Spot) Site {
	at := fileLine{file.Path, spot.Line}
	if _, known := v.lines[at]; !known {
		v.lines[at] = runningOn(file, spot.Line)
	}
	return Site{file, spot, v.lines[at], v}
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

// NodesOf returns the site's nodes of one type.
func NodesOf[N ast.Node](s Site) []inspector.Cursor {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(c inspector.Cursor) bool {
		_, ok := c.Node().(N)
		return !ok
	})
}

// EachNode makes a rule's match function from one that looks at a single node.
func EachNode[N ast.Node](find func(Site, inspector.Cursor, N) (Match, bool)) func(Site) []Match {
	return func(s Site) []Match {
		var matches []Match
		for _, c := range NodesOf[N](s) {
			if m, ok := find(s, c, c.Node().(N)); ok {
				matches = append(matches, m)
			}
		}
		return matches
	}
}

// InOrder makes one match function of several.
func InOrder(finders ...func(Site) []Match) func(Site) []Match {
	return func(s Site) []Match {
		var matches []Match
		for _, find := range finders {
			matches = append(matches, find(s)...)
		}
		return matches
	}
}

// Function returns the innermost function around the site.
func (s Site) Function() (inspector.Cursor, bool) {
	for _, c := range s.Nodes {
		switch c.Node().(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			return c, true
		}
	}
	return inspector.Cursor{}, false
}

// Shows reports whether any of the site's samples is as wanted.
func (s Site) Shows(wanted func(hotspot.Sample) bool) bool {
	return slices.ContainsFunc(s.Spot.Samples, wanted)
}

// A Caller is a line of the user's above a site.
type Caller struct {
	Site
	// Callee names the user's function that runs beneath it, without its receiver.
	Callee string
}

// Above reports whether a sample was taken beneath the caller.
func (c Caller) Above(sample hotspot.Sample) bool {
	return slices.ContainsFunc(sample.Callers, func(f hotspot.Frame) bool { return f.Line == c.Spot.Line && f.File == c.Path })
}

// Calls returns the calls on the caller's line that lead down to the site.
func (c Caller) Calls() []inspector.Cursor {
	return slices.DeleteFunc(NodesOf[*ast.CallExpr](c.Site), func(call inspector.Cursor) bool {
		return source.CalledName(call.Node().(*ast.CallExpr)) != c.Callee
	})
}

// Callers returns the nearest few lines above the site, innermost first.
func (s Site) Callers() []Caller {
	const deepest = 5
	var found []Caller
	seen := make(map[fileLine]bool)
	for depth := range deepest {
		for _, sample := range s.Spot.Samples {
			if depth >= len(sample.Callers) {
				continue
			}
			frame, inner := sample.Callers[depth], fileLine{s.Path, s.Spot.Line}
			if depth > 0 {
				inner = fileLine{sample.Callers[depth-1].File, sample.Callers[depth-1].Line}
			}
			file, below := s.Package.Program.File(frame.File), s.Package.Program.File(inner.file)
			if at := (fileLine{frame.File, frame.Line}); file != nil && below != nil && !seen[at] {
				seen[at] = true
				found = append(found, Caller{s.SiteAt(file, &hotspot.Spot{File: frame.File, Line: frame.Line}), source.LastName(below.FunctionAt(inner.line))})
			}
		}
	}
	return found
}

// RepeatedBy returns the nearest loop that repeats c, in its own function or in
// one of those above the site.
func (s Site) RepeatedBy(c inspector.Cursor) (inspector.Cursor, bool) {
	if loops := source.LoopsAround(c); len(loops) > 0 {
		return loops[0], true
	}
	for _, above := range s.Callers() {
		if len(above.Nodes) > 0 && len(source.LoopsAround(above.Nodes[0])) > 0 {
			return source.LoopsAround(above.Nodes[0])[0], true
		}
	}
	return inspector.Cursor{}, false
}

// InvariantLoop is effects.InvariantLoop, remembered for the whole profile.
func (s Site) InvariantLoop(c inspector.Cursor) inspector.Cursor {
	if _, known := s.invariants[c]; !known {
		s.invariants[c] = effects.InvariantLoop(s.File, c)
	}
	return s.invariants[c]
}
