package analysis

// This file adds up the cost of lines by function.

import (
	"cmp"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
)

// A function is a declared one, with its closures, and its cost in each profile.
type function struct {
	rules.Place
	name string
	file *source.File // nil without source, as is decl
	decl *ast.FuncDecl

	self, total map[int]result.Share
	// entered is the part of total that has no other function of the user's above it.
	entered map[int]result.Share
	callers map[*function]map[int]result.Share
	// calledAt weighs the lines that call it.
	calledAt map[rules.Place]float64
	byLine   map[int]map[int]result.Share // total, split by its own lines
	calls    *result.CallCount
}

// A callGraph has the user's functions that some profiles show.
type callGraph struct {
	program   *source.Program
	functions []*function
	byLine    map[hotspot.Frame]*function
	byName    map[[2]string]*function
}

func newCallGraph(program *source.Program, profiles []*Profiled) *callGraph {
	g := &callGraph{program: program, byLine: map[hotspot.Frame]*function{}, byName: map[[2]string]*function{}}
	for _, p := range profiles {
		for _, spot := range p.Spots {
			own := g.at(hotspot.Frame{Function: spot.Function, File: spot.File, Line: spot.Line, Owner: hotspot.User}, spot.Stale)
			for _, sample := range spot.Samples {
				g.add(own, spot.Line, sample)
			}
		}
	}
	return g
}

// add counts a sample once for each function on its stack, however often that recurs.
func (g *callGraph) add(own *function, line int, sample hotspot.Sample) {
	charge := func(shares map[int]result.Share) {
		shares[sample.Workload] = shares[sample.Workload].Plus(sample.Share)
	}
	charge(own.self)
	stack, lines := []*function{own}, []int{line}
	for _, caller := range sample.Callers {
		if fn, callee := g.at(caller, false), stack[len(stack)-1]; fn != callee {
			callee.calledAt[rules.Place{File: caller.File, Line: caller.Line}] += sample.Share.Weight()
			stack, lines = append(stack, fn), append(lines, caller.Line)
		}
	}
	for i, fn := range stack {
		if slices.Contains(stack[:i], fn) {
			continue
		}
		if fn.byLine[lines[i]] == nil {
			fn.byLine[lines[i]] = make(map[int]result.Share)
		}
		charge(fn.byLine[lines[i]])
		if charge(fn.total); i+1 < len(stack) {
			if fn.callers[stack[i+1]] == nil {
				fn.callers[stack[i+1]] = make(map[int]result.Share)
			}
			charge(fn.callers[stack[i+1]])
		}
	}
	charge(stack[len(stack)-1].entered)
}

func (g *callGraph) at(frame hotspot.Frame, isStale bool) *function {
	if fn := g.byLine[frame]; fn != nil {
		return fn
	}
	fn := &function{Place: rules.Place{File: frame.File, Line: frame.Line}, name: frame.ShortName()}
	if file := g.program.File(frame.File); file != nil && !isStale {
		for _, decl := range file.Syntax.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok && file.Lines(decl).Contains(frame.Line) {
				fn.file, fn.decl, fn.name, fn.Line = file, decl, source.FunctionName(decl), file.Line(decl.Pos())
			}
		}
	}
	key := [2]string{fn.File, fn.name}
	if g.byName[key] == nil {
		fn.self, fn.total, fn.entered = map[int]result.Share{}, map[int]result.Share{}, map[int]result.Share{}
		fn.callers, fn.calledAt, fn.byLine = map[*function]map[int]result.Share{}, map[rules.Place]float64{}, map[int]map[int]result.Share{}
		g.byName[key], g.functions = fn, append(g.functions, fn)
	}
	g.byLine[frame] = g.byName[key]
	return g.byLine[frame]
}

// mainCall returns the line that most of the function's cost comes through, if any calls it.
func (fn *function) mainCall() (main rules.Place) {
	for at, weight := range fn.calledAt {
		if weight > fn.calledAt[main] {
			main = at
		}
	}
	return main
}

// An Entry is a function by which a workload enters the user's code.
type Entry struct {
	File *source.File
	Decl *ast.FuncDecl
}

// entries returns those that cost something: the exported ones first, and then by what comes in through them.
func (g *callGraph) entries(profiles []*Profiled) (entries []Entry) {
	b := blendOf(profiles)
	isPublic := func(fn *function) bool {
		return fn.decl != nil && !slices.ContainsFunc(strings.FieldsFunc(fn.name, func(r rune) bool { return strings.ContainsRune("(*).", r) }), func(name string) bool { return !token.IsExported(name) })
	}
	weight := func(fn *function) float64 {
		switch share := b.of(fn.entered) + b.of(fn.total)/4; {
		case isPublic(fn) && fn.decl.Type.Params.NumFields() == 0: // its input is in its receiver, where the user must put it
			return 1 + share/4
		case isPublic(fn):
			return 1 + share
		}
		return b.of(fn.entered)
	}
	for _, fn := range slices.SortedStableFunc(slices.Values(g.functions), func(x, y *function) int { return cmp.Compare(weight(y), weight(x)) }) {
		if fn.decl != nil && fn.decl.Body != nil && b.of(fn.total) >= LeastShare {
			entries = append(entries, Entry{fn.file, fn.decl})
		}
	}
	return entries
}

// A blend makes one figure of the shares in several profiles. Each counts the same, as in a profile of one run of go test.
type blend struct {
	measure  hotspot.Measure
	profiles []int
}

// blendOf prefers CPU time. An imported profile, if there is one, alone counts.
func blendOf(profiles []*Profiled) (b blend) {
	decisive := slices.IndexFunc(profiles, (*Profiled).IsImported)
	var own result.Share
	for i, p := range profiles {
		if decisive < 0 || i == decisive {
			b.profiles, own = append(b.profiles, i), own.Plus(p.Own)
		}
	}
	for _, m := range slices.Backward([]hotspot.Measure{hotspot.MeasureCPU, hotspot.MeasureBytes, hotspot.MeasureLive, hotspot.MeasureWait, hotspot.MeasureGoroutines}) {
		if m.Of(own) > 0 {
			b.measure = m
		}
	}
	return b
}

func (b blend) of(shares map[int]result.Share) (mean float64) {
	for _, i := range b.profiles {
		mean += b.measure.Of(shares[i]) / float64(len(b.profiles))
	}
	return min(mean, 1)
}

// describeFunctions returns those that cost something, the costliest by themselves first.
func (a *Analyzer) describeFunctions(g *callGraph, profiles []*Profiled) (all []result.Function) {
	const most, leastOfCallers = 100, 0.01
	b := blendOf(profiles)
	listed := g.listed(b)
	for _, fn := range g.functions {
		described := result.Function{Position: a.Position(fn.Place), Function: fn.name, Package: a.packageOf(fn.File), Measure: string(b.measure), Self: b.of(fn.self), Total: b.of(fn.total)}
		if described.Total < LeastShare/4 {
			continue
		}
		if slices.Contains(listed, fn) {
			described.Calls, described.Lines = fn.calls, fn.listing(b)
		}
		for caller := range maps.Keys(fn.callers) {
			if share := b.of(fn.callers[caller]) / described.Total; share >= leastOfCallers {
				described.Callers = append(described.Callers, result.Caller{Function: caller.name, Package: a.packageOf(caller.File), Share: min(share, 1)})
			}
		}
		slices.SortFunc(described.Callers, func(x, y result.Caller) int {
			return cmp.Or(cmp.Compare(y.Share, x.Share), cmp.Compare(x.Function, y.Function))
		})
		all = append(all, described)
	}
	slices.SortStableFunc(all, func(x, y result.Function) int {
		return cmp.Or(cmp.Compare(y.Self, x.Self), cmp.Compare(y.Total, x.Total))
	})
	return all[:min(len(all), most)]
}

func (a *Analyzer) packageOf(file string) string {
	if a.Project == nil || a.Project.PackageOf(file) == nil {
		return ""
	}
	return a.Project.PackageOf(file).ImportPath
}
