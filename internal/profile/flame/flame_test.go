package flame

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
)

// ledger has an amount for each stack, which is names between spaces. Each function is at line 50 of its own file.
func ledger(amounts map[string]float64) *hotspot.Ledger {
	stacks := func(yield func(hotspot.Stack, float64) bool) {
		for names, amount := range amounts {
			var stack hotspot.Stack
			for name := range strings.FieldsSeq(names) {
				stack = append(stack, hotspot.Frame{Function: name, File: name + ".go", Line: 50, Owner: hotspot.User})
			}
			if !yield(stack, amount) {
				return
			}
		}
	}
	return &hotspot.Ledger{Costs: []hotspot.Cost{{Measure: hotspot.MeasureCPU, Stacks: stacks}}}
}

// outline returns the first graph's frames below the root, as in ">>name 25 50": its depth, and its percentage on each side.
func outline(out Graphs) (frames []string) {
	g := out.Graphs[0]
	for node := range slices.Chunk(g.Nodes, 2+len(g.Totals)) {
		if node[0] > 0 {
			frame := strings.Repeat(">", int(node[0])) + out.Names[node[1]]
			for _, parts := range node[2:] {
				frame += fmt.Sprint(" ", 100*float64(parts)/Parts)
			}
			frames = append(frames, frame)
		}
	}
	return frames
}

func TestStacksMergeWithTheWidestFirst(t *testing.T) {
	book := NewBook()
	book.Add(Workload{}, ledger(map[string]float64{"main a": 2, "main b c": 5, "main b": 1}))
	out := book.Export(nil)
	want := []string{">main 100", ">>b 75", ">>>c 62.5", ">>a 25"}
	if got := outline(out); !slices.Equal(got, want) || out.Graphs[0].Totals[0] != 8 {
		t.Errorf("got %q of %v", got, out.Graphs[0].Totals)
	}
}

func TestTwoSidesShareAGraphWithMeasuredTotals(t *testing.T) {
	book := NewBook()
	w := Workload{BenchmarkName: result.BenchmarkName{Benchmark: "B"}, Each: "an operation", PerOp: result.Share{CPU: 90}}
	book.Add(w, ledger(map[string]float64{"gone": 3, "kept": 1}))
	w.Side = New
	book.Add(w, ledger(map[string]float64{"kept": 1}))
	book.Scale([]result.Row{{Benchmark: "B", Unit: result.UnitCPU, Old: 100, New: 20}, {Benchmark: "Other", Unit: result.UnitCPU, Old: 1, New: 1}})
	out := book.Export(nil)
	if got := outline(out); !slices.Equal(got, []string{">gone 75 0", ">kept 25 100"}) || !slices.Equal(out.Graphs[0].Totals, []float64{100, 20}) {
		t.Errorf("got %q of %v", got, out.Graphs[0].Totals)
	}
}

func TestSourceIsShownAroundCostlyAndMarkedLines(t *testing.T) {
	source := func(f hotspot.Frame) (string, []byte) { return f.File, []byte(strings.Repeat("x\r\n", 100)) }
	book := NewBook()
	book.Add(Workload{Source: source}, ledger(map[string]float64{"f f f": 1}))
	out := book.Export([]Mark{{Position: result.Position{File: "f.go", Line: 100}}})
	var got []string
	for _, part := range out.Files[0].Parts {
		got = append(got, fmt.Sprint(part.First, "+", len(part.Lines), part.Lines[0]))
	}
	if want := []string{"38+25x", "88+13x"}; !slices.Equal(got, want) {
		t.Errorf("the parts are %q, want %q", got, want)
	}
	if lines := out.Graphs[0].Lines[Old]; !slices.Equal(lines, []int32{0, 0, 50, Parts}) {
		t.Errorf("a recursive line must count once: %v", lines)
	}
}

func TestALargeBookLosesItsNarrowestFrames(t *testing.T) {
	amounts := map[string]float64{"wide": 1000}
	for i := range 5000 {
		amounts[fmt.Sprint(strings.Repeat("n", 1000), i)] = 1
	}
	book := NewBook()
	book.Add(Workload{}, ledger(amounts))
	out := book.Export(nil)
	encoded, err := json.Marshal(out)
	if err != nil || len(encoded) > graphRoom || !slices.Contains(out.Names, "wide") || out.Graphs[0].Least == 0 {
		t.Errorf("%d bytes, %d names, least %v, error %v", len(encoded), len(out.Names), out.Graphs[0].Least, err)
	}
}

func TestANilBookHoldsNothing(t *testing.T) {
	var book *Book
	book.Add(Workload{}, ledger(map[string]float64{"f": 1}))
	book.Scale([]result.Row{{}})
	if out := book.Export(nil); len(out.Graphs) != 0 {
		t.Error(out)
	}
}
