// Package flame gathers a run's stacks into flame graphs, with the source that they
// name. A Book collects them, and its Export thins them to Graphs that fit on a page.
package flame

import (
	"slices"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
)

// A Side is a version of the code. A run with one version has only Old.
type Side int

const (
	Old Side = iota
	New
)

// A Workload says what a ledger is of.
type Workload struct {
	result.BenchmarkName
	Side Side
	// PerOp holds the CPU, bytes and allocations of an operation, which Each names, such as "a request".
	// Without Each, amounts stay as the profiles have them.
	PerOp result.Share
	Each  string
	// Source returns a frame's file as it ran, and the name to show it by. It may return nil, and may be nil.
	Source func(hotspot.Frame) (name string, text []byte)
}

// A Book holds the graphs of one run. A nil Book holds nothing, at no cost.
type Book struct {
	graphs    []*graph
	functions []function
	byName    map[string]int32
	files     []*file
	byPath    map[sidedPath]int32
}

type function struct {
	name  string
	owner hotspot.Owner
}

type sidedPath struct {
	side Side
	path string
}

type graph struct {
	result.BenchmarkName
	measure hotspot.Measure
	each    string
	isSided bool
	nodes   []node // the root first, and each after its parent
	byEdge  map[edge]int32
	// totals are in the measure's unit; all else is a share of its side's total.
	totals [2]float64
	lines  [2]map[line]*lineCost
}

type edge struct{ parent, function int32 }

type node struct {
	edge
	amount [2]float64
}

type line struct{ function, file, number int32 }

type lineCost struct {
	amount    float64
	lastStack int // so that recursion counts once
}

// mostNodes bounds a graph's memory. Past it, new stacks end early.
const mostNodes = 4 << 20

// NewBook returns an empty book.
func NewBook() *Book { return &Book{byName: map[string]int32{}, byPath: map[sidedPath]int32{}} }

// Add makes a graph of each cost in a ledger, or adds the other side to one.
func (b *Book) Add(w Workload, ledger *hotspot.Ledger) {
	if b == nil {
		return
	}
	for _, cost := range ledger.Costs {
		b.fill(b.graphOf(w, cost.Measure), w, cost)
	}
	for _, g := range b.graphs { // a cost may be gone altogether
		g.isSided = g.isSided || w.Side == New && g.BenchmarkName == w.BenchmarkName && g.each != ""
	}
}

func (b *Book) graphOf(w Workload, measure hotspot.Measure) *graph {
	if i := slices.IndexFunc(b.graphs, func(g *graph) bool { return g.BenchmarkName == w.BenchmarkName && g.measure == measure }); i >= 0 {
		return b.graphs[i]
	}
	g := &graph{BenchmarkName: w.BenchmarkName, measure: measure, nodes: make([]node, 1), byEdge: map[edge]int32{}}
	b.graphs = append(b.graphs, g)
	return g
}

func (b *Book) fill(g *graph, w Workload, cost hotspot.Cost) {
	lines, stacks := make(map[line]*lineCost), 0
	for stack, amount := range cost.Stacks {
		stacks++
		at := int32(0)
		g.nodes[at].amount[w.Side] += amount
		for _, frame := range stack {
			e := edge{at, b.functionOf(frame)}
			next, known := g.byEdge[e]
			if !known && len(g.nodes) == mostNodes {
				break
			} else if !known {
				next = int32(len(g.nodes))
				g.nodes, g.byEdge[e] = append(g.nodes, node{edge: e}), next
			}
			at = next
			g.nodes[at].amount[w.Side] += amount
			if file := b.fileOf(w, frame); file >= 0 {
				l := line{e.function, file, int32(frame.Line)}
				if lines[l] == nil {
					lines[l] = new(lineCost)
				}
				if c := lines[l]; c.lastStack != stacks {
					c.amount, c.lastStack = c.amount+amount, stacks
				}
			}
		}
	}
	total := g.nodes[0].amount[w.Side]
	if total == 0 {
		return
	}
	for i := range g.nodes {
		g.nodes[i].amount[w.Side] /= total
	}
	for _, c := range lines {
		c.amount /= total
	}
	g.lines[w.Side], g.totals[w.Side], g.isSided = lines, total, g.isSided || w.Side == New
	if perOp := cost.Measure.Of(w.PerOp); perOp > 0 && w.Each != "" {
		g.totals[w.Side], g.each = perOp, w.Each
	}
}

func (b *Book) functionOf(frame hotspot.Frame) int32 {
	id, known := b.byName[frame.Function]
	if !known {
		id = int32(len(b.functions))
		b.byName[frame.Function], b.functions = id, append(b.functions, function{frame.Function, frame.Owner})
	}
	return id
}

// fileOf returns -1 if the source is not at hand.
func (b *Book) fileOf(w Workload, frame hotspot.Frame) int32 {
	if w.Source == nil {
		return -1
	}
	key := sidedPath{w.Side, frame.File}
	id, known := b.byPath[key]
	if !known {
		id = -1
		if name, text := w.Source(frame); text != nil {
			id, b.files = int32(len(b.files)), append(b.files, newFile(name, text, w.Side, frame.Owner))
		}
		b.byPath[key] = id
	}
	return id
}

// Scale replaces the totals of graphs that have two sides by those that paired runs have measured.
func (b *Book) Scale(rows []result.Row) {
	if b == nil {
		return
	}
	units := map[hotspot.Measure]string{hotspot.MeasureCPU: result.UnitCPU, hotspot.MeasureBytes: result.UnitBytes, hotspot.MeasureAllocs: result.UnitAllocs}
	for _, r := range rows {
		for _, g := range b.graphs {
			if g.isSided && g.each != "" && g.Package == r.Package && g.Benchmark == r.Benchmark && units[g.measure] == r.Unit {
				g.totals = [2]float64{r.Old, r.New}
			}
		}
	}
}
