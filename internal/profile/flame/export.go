package flame

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
)

// Graphs are a book in the form that a page's script reads.
type Graphs struct {
	Names  []string        `json:"names"`  // of functions
	Owners []hotspot.Owner `json:"owners"` // of the same
	Graphs []Graph         `json:"graphs"`
	Files  []File          `json:"files"`
}

// A Graph is one measure of one workload. Its amounts are in parts of their side's total, of which there are Parts.
type Graph struct {
	Workload string          `json:"workload"`
	Package  string          `json:"package"`
	Measure  hotspot.Measure `json:"measure"`
	Each     string          `json:"each"`
	Totals   []float64       `json:"totals"` // one for each side
	// Nodes holds, for each frame from the root down and the widest first: its depth, its function and its amount on each side.
	Nodes []int32 `json:"nodes"`
	// Lines holds, for each side and each line: its function, file, number and amount.
	Lines [][]int32 `json:"lines"`
	// Least is the share below which frames were left out, if any were.
	Least float64 `json:"least"`
}

// Parts is the amount of a whole graph.
const Parts = 1e7

// The room on a page, in bytes.
const graphRoom, sourceRoom = 3 << 20, 800 << 10

// A Mark is a line that a page leads to.
type Mark struct {
	result.Position
	Side Side
}

// Export thins the book until it fits. The source of the marked lines is kept.
func (b *Book) Export(marks []Mark) Graphs {
	out := Graphs{Graphs: []Graph{}, Files: []File{}}
	if b == nil {
		return out
	}
	b.chooseSource(marks, sourceRoom)
	least := 1 / Parts
	for b.sizeAbove(least) > graphRoom && least < 1 {
		least *= 1.5
	}
	numbers := make(map[int32]int32)
	number := func(function int32) int32 {
		if _, known := numbers[function]; !known {
			numbers[function] = int32(len(out.Names))
			out.Names, out.Owners = append(out.Names, b.functions[function].name), append(out.Owners, b.functions[function].owner)
		}
		return numbers[function]
	}
	for _, g := range b.graphs {
		if g.totals[Old]+g.totals[New] > 0 {
			out.Graphs = append(out.Graphs, b.export(g, least, number))
		}
	}
	for _, f := range b.files {
		out.Files = append(out.Files, f.excerpt())
	}
	return out
}

func (n node) share() float64 { return max(n.amount[Old], n.amount[New]) }

func (b *Book) isShown(l line, c *lineCost, least float64) bool {
	return c.amount >= least && b.files[l.file].shown[int(l.number)]
}

func jsonSize(text string) int {
	encoded, _ := json.Marshal(text) // a string always can be
	return len(encoded) + 1
}

// sizeAbove estimates the bytes of all that has at least that share.
func (b *Book) sizeAbove(least float64) (size int) {
	const nodeSize, sideSize, lineSize = 9, 5, 20
	named := make([]bool, len(b.functions))
	name := func(function int32) {
		if !named[function] {
			named[function], size = true, size+jsonSize(b.functions[function].name)+2
		}
	}
	for _, g := range b.graphs {
		for _, n := range g.nodes[1:] {
			if size > graphRoom {
				return size
			} else if n.share() >= least {
				name(n.function)
				size += nodeSize + sideSize*g.sides()
			}
		}
		for _, lines := range g.lines {
			for l, c := range lines {
				if b.isShown(l, c, least) {
					name(l.function)
					size += lineSize
				}
			}
		}
	}
	return size
}

func (g *graph) sides() int {
	if g.isSided {
		return 2
	}
	return 1
}

func (b *Book) export(g *graph, least float64, number func(int32) int32) Graph {
	out := Graph{Workload: g.Benchmark, Package: g.Package, Measure: g.measure, Each: g.each, Totals: g.totals[:g.sides()]}
	parts := func(share float64) int32 { return int32(math.Round(share * Parts)) }
	children := make(map[int32][]int32)
	for i, n := range g.nodes[1:] {
		if n.share() >= least {
			children[n.parent] = append(children[n.parent], int32(i+1))
		} else if least > 1/Parts {
			out.Least = least
		}
	}
	width := func(i int32) float64 {
		return g.nodes[i].amount[Old]*g.totals[Old] + g.nodes[i].amount[New]*g.totals[New]
	}
	var walk func(i, depth, function int32)
	walk = func(i, depth, function int32) {
		out.Nodes = append(out.Nodes, depth, function)
		for _, share := range g.nodes[i].amount[:g.sides()] {
			out.Nodes = append(out.Nodes, parts(share))
		}
		slices.SortStableFunc(children[i], func(a, b int32) int { return cmp.Compare(width(b), width(a)) })
		for _, child := range children[i] {
			walk(child, depth+1, number(g.nodes[child].function))
		}
	}
	walk(0, 0, -1)
	for _, lines := range g.lines[:g.sides()] {
		flat := []int32{}
		for _, l := range slices.SortedFunc(maps.Keys(lines), compareLines) {
			if b.isShown(l, lines[l], least) {
				flat = append(flat, number(l.function), l.file, l.number, parts(lines[l].amount))
			}
		}
		out.Lines = append(out.Lines, flat)
	}
	return out
}
