package check

import (
	"cmp"
	"context"
	"fmt"
	"go/ast"
	"iter"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	graph "github.com/hotline/hotline/internal/judge/differential/reach"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/probe"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A place is a function or a loop that a change does not touch.
type place struct {
	what, at string
	file     string
	block    int // the line on which it starts
}

// SkippedWork describes untouched code that a benchmark runs far less often
// after the change than before it. That is what a
// cache does, and also what a bug does that makes the code faster. Where such code
// has an effect that no check compares, it is a gap and not a note.
func (c *Checker) SkippedWork(ctx context.Context, change *Built, earlier Earlier) (notes, gaps []string, err error) {
	const mostBenchmarks, mostPlaces, farLess = 4, 3, 0.35
	if len(change.changed) == 0 || len(change.benchmarks) == 0 {
		return nil, nil, nil
	}
	benchmarks := change.benchmarks[:min(len(change.benchmarks), mostBenchmarks)]
	w, err := c.watch(ctx, change, change.old, change.measured, change.benchmarks)
	if err != nil {
		return nil, nil, err
	}
	p, err := c.probesOf(ctx, change)
	if err != nil {
		return nil, nil, err
	}
	named := make(map[int]bool)
	for _, b := range benchmarks {
		var counts [2]map[int]float64
		for side, tree := range w.trees {
			counted, err := c.repeater().Count(ctx, tree, b, b.BriefIterations(), probe.Most)
			if counts[side] = counted.PerOp; isComplaint(err) {
				return []string{"Whether the change skips work is not known, as counters could not be added: " + gotool.FirstLine(err)}, nil, nil
			} else if err != nil {
				return nil, nil, err
			}
		}
		var fallen []int
		for id, before := range counts[0] {
			if before >= 0.5 && counts[1][id] <= farLess*before && !named[id] {
				fallen = append(fallen, id)
			}
		}
		slices.SortFunc(fallen, func(a, b int) int { return cmp.Or(cmp.Compare(counts[0][b], counts[0][a]), cmp.Compare(a, b)) })
		var parts []string
		for _, id := range fallen[:min(len(fallen), mostPlaces)] {
			parts = append(parts, fmt.Sprintf("%s (%s) from %s to %s", w.places[id-firstPlace].what, w.places[id-firstPlace].at, result.Quantity(counts[0][id], ""), result.Quantity(max(0, counts[1][id]), "")))
		}
		for _, id := range fallen {
			named[id] = true
			if effect := uncomparedEffect(p.new, w.places[id-firstPlace], latest[differentialEvidence](earlier).report.Ran); effect != "" {
				gaps = append(gaps, fmt.Sprintf("%s now runs far less often, and no check compares %s; call it as before", w.places[id-firstPlace].what, effect))
			}
		}
		if len(parts) > 0 {
			notes = append(notes, fmt.Sprintf("Untouched code runs far less often than before; make sure that the change does not skip work that is needed. Runs in an operation of %s: %s.",
				b.Label, strings.Join(parts, "; ")))
		}
	}
	return notes, gaps, nil
}

// uncomparedEffect describes something that the code at a place does, and that would not show if it were left out:
// it sends data away, or sets a package-level variable whose readers have not all run in the differential check.
func uncomparedEffect(packages []*source.Package, at place, compared map[string]bool) string {
	for _, pkg := range packages {
		file := pkg.Program.File(at.file)
		if file == nil {
			continue
		}
		for block := range file.Cursor.Preorder((*ast.BlockStmt)(nil)) {
			if file.Line(block.Node().Pos()) != at.block {
				continue
			}
			if sender := pkg.SendsOut(block); sender != "" {
				return "what it sends out through " + sender
			}
			isUncompared := func(use inspector.Cursor) bool {
				reader := source.TopLevel(use)
				return reader != source.TopLevel(block) && !compared[graph.Decl{File: pkg.FileAt(use.Node().Pos()), Cursor: reader}.Key()]
			}
			for _, v := range pkg.WrittenGlobals(block) {
				if v.Exported() || slices.ContainsFunc(pkg.Uses(v), isUncompared) {
					return v.Name() + ", which it sets and other code reads"
				}
			}
		}
	}
	return ""
}

// untouchedPlaces returns the places, and where each is in both versions, by the number of its counter.
func (c *Checker) untouchedPlaces(versions [2]edit.Snapshot) (places []place, points [2]map[int]instrument.Counter) {
	points = [2]map[int]instrument.Counter{{}, {}}
	for _, pkg := range c.Project.Packages {
		if c.Project.ReadOnly(pkg) != "" {
			continue
		}
		for _, path := range pkg.Sources() {
			var files [2]*source.File
			for side, tree := range versions {
				if content, _ := tree.Read(path); content != nil {
					files[side], _ = source.Parse(path, content)
				}
			}
			if files[0] == nil || files[1] == nil {
				continue
			}
			for blocks, what := range untouchedBlocks(files) {
				if firstPlace+len(places) == probe.Most {
					break
				}
				for side, block := range blocks {
					points[side][firstPlace+len(places)] = instrument.Counter{Point: instrument.Point{File: files[side], At: block.Lbrace + 1}}
				}
				line := files[1].Line(blocks[1].Lbrace)
				places = append(places, place{what, fmt.Sprintf("%s:%d", c.Project.Relative(path), line), path, line})
			}
		}
	}
	return places, points
}

// untouchedBlocks yields the bodies of functions and loops that two versions of
// a file have in common, each with a description.
func untouchedBlocks(files [2]*source.File) iter.Seq2[[2]*ast.BlockStmt, string] {
	bodies := func(f *source.File) (blocks []*ast.BlockStmt, isLoop map[*ast.BlockStmt]bool) {
		isLoop = make(map[*ast.BlockStmt]bool)
		for c := range f.Cursor.Preorder((*ast.BlockStmt)(nil)) {
			block, kind := c.Node().(*ast.BlockStmt), c.ParentEdgeKind()
			if isLoop[block] = kind == edge.ForStmt_Body || kind == edge.RangeStmt_Body; isLoop[block] || kind == edge.FuncDecl_Body {
				blocks = append(blocks, block)
			}
		}
		return blocks, isLoop
	}
	return func(yield func([2]*ast.BlockStmt, string) bool) {
		hunks := edit.Compare(files[0].Text, files[1].Text)
		before, isLoop := bodies(files[0])
		after, _ := bodies(files[1])
		for _, block := range before {
			line, _ := hunks.Follow(files[0].Line(block.Lbrace))
			i := slices.IndexFunc(after, func(other *ast.BlockStmt) bool {
				return files[1].Line(other.Lbrace) == line && slices.Equal(strings.Fields(files[1].Source(other)), strings.Fields(files[0].Source(block)))
			})
			if i < 0 {
				continue
			}
			what := files[1].FunctionAt(line)
			if isLoop[block] {
				what = "a loop in " + what
			}
			if !yield([2]*ast.BlockStmt{block, after[i]}, what) {
				return
			}
		}
	}
}
