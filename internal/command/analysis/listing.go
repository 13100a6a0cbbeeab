package analysis

// This file shows the costliest functions line by line.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/result"
)

// listed returns the functions that get a listing and a count of their calls.
func (g *callGraph) listed(b blend) []*function {
	const most = 6
	all := slices.DeleteFunc(slices.Clone(g.functions), func(fn *function) bool {
		return fn.decl == nil || fn.decl.Body == nil || len(fn.decl.Body.List) == 0 || b.of(fn.self) < LeastShare
	})
	slices.SortStableFunc(all, func(x, y *function) int { return cmp.Compare(b.of(y.self), b.of(x.self)) })
	return all[:min(len(all), most)]
}

// listing returns a short function whole. Of a long one it returns the first line, and those near a cost.
func (fn *function) listing(b blend) (lines []result.CostedLine) {
	const short, near, trace = 60, 4, 0.004
	span, text := fn.file.Lines(fn.decl), strings.Split(string(fn.file.Text), "\n")
	isNearCost := func(line int) bool {
		for other := line - near; other <= line+near; other++ {
			if b.of(fn.byLine[other]) >= trace {
				return true
			}
		}
		return false
	}
	for line := span.Start; line < span.End; line++ {
		if span.End-span.Start <= short || line == span.Start || isNearCost(line) {
			lines = append(lines, result.CostedLine{Line: line, Source: text[line-1], Total: b.of(fn.byLine[line])})
		}
	}
	return lines
}

// askAboutEntries counts a function's calls in the benchmark that spends most in it.
func (c *census) askAboutEntries(fn *function) {
	hottest := 0
	for i := range c.profiles {
		if fn.self[i].Weight() > fn.self[hottest].Weight() {
			hottest = i
		}
	}
	read := c.ask(hottest, instrument.Counter{Point: instrument.Point{File: fn.file, At: fn.decl.Body.Lbrace + 1}})
	c.conclusions = append(c.conclusions, func() {
		if perOp := read()[0].perOp; perOp > 0 {
			fn.calls = &result.CallCount{PerOp: perOp, Benchmark: c.profiles[hottest].Title()}
		}
	})
}
