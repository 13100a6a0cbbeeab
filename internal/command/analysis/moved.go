package analysis

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// MovedLines profiles both sides of the benchmarks that moved most, and returns
// the lines that account for it.
func (a *Analyzer) MovedLines(ctx context.Context, old, new edit.Snapshot, benchmarks []*workload.Benchmark, rows []result.Row) ([]result.MovedLine, error) {
	const mostBenchmarks = 3
	rows = slices.DeleteFunc(slices.Clone(rows), func(r result.Row) bool {
		return r.Verdict != result.Better && r.Verdict != result.Worse || !r.IsTime() && !r.IsMemory() || r.Unit == result.UnitPeak || r.PerRequest && r.Unit == result.UnitTime
	})
	distance := func(r result.Row) float64 { return math.Abs(math.Log(max(r.Ratio, 1e-3))) }
	// Time explains more than memory does, and a loss needs explaining more than a gain.
	rank := func(r result.Row) float64 {
		rank := min(distance(r), 5)
		if r.IsTime() {
			rank += 10
		}
		if r.Verdict == result.Worse {
			rank += 20
		}
		return rank
	}
	slices.SortStableFunc(rows, func(a, b result.Row) int { return cmp.Compare(rank(b), rank(a)) })
	var moved []result.MovedLine
	var done []*workload.Benchmark
	for _, row := range rows {
		b := benchmarks[slices.IndexFunc(benchmarks, func(b *workload.Benchmark) bool {
			return b.ID() == row.Name()
		})]
		if slices.Contains(done, b) || len(done) == mostBenchmarks {
			continue
		}
		done = append(done, b)
		sides, err := a.profileBoth(ctx, BothVersions(old, new), b, len(done), row.IsTime() && a.Book == nil)
		if err != nil {
			return nil, err
		}
		moved = append(moved, a.CompareProfiles(old, new, sides, row)...)
	}
	if len(done) == 0 && len(benchmarks) > 0 && a.Book != nil { // a page shows where the time goes, even if none moved
		_, err := a.profileBoth(ctx, BothVersions(old, new), benchmarks[0], 1, false)
		return nil, err
	}
	return moved, nil
}

func (a *Analyzer) profileBoth(ctx context.Context, versions [2]Version, b *workload.Benchmark, number int, onlyCPU bool) (sides [2]*Profiled, err error) {
	const length = 600 * time.Millisecond
	a.Progress.Step("profiling both sides of " + b.Label)
	var errs [2]error
	profile := func(side int) {
		sides[side], errs[side] = a.Profile(ctx, versions[side].Snapshot, b, workload.ProfileRequest{Length: length, OnlyCPU: onlyCPU})
	}
	// Only the shares within each profile are used, so the two may be taken at once, unless they get in each other's way.
	if b.Kind == result.KindBenchmark && onlyCPU {
		var group sync.WaitGroup
		group.Go(func() { profile(0) })
		profile(1)
		group.Wait()
	}
	for side, v := range versions {
		if sides[side] == nil || errs[side] != nil {
			profile(side)
		}
		if errs[side] != nil {
			return sides, workload.Explain(errs[side])
		}
		if err := a.Keep(2*number-1+side, v, sides[side]); err != nil {
			return sides, err
		}
	}
	return sides, nil
}

// CompareProfiles splits a row's values among lines, by their shares.
func (a *Analyzer) CompareProfiles(old, new edit.Snapshot, sides [2]*Profiled, row result.Row) []result.MovedLine {
	const leastPart = 0.15
	type key struct {
		file string
		row  int // in the new version; negative for the start of lines that were removed
	}
	lines := make(map[key]*result.MovedLine)
	peak := make(map[key]float64)
	for side, p := range sides {
		for _, spot := range p.Spots {
			cost := ShareIn(row.Unit, spot) * [2]float64{row.Old, row.New}[side]
			before, _ := old.Read(spot.File)
			after, _ := new.Read(spot.File)
			hunks, text := edit.Compare(before, after), [2][]byte{before, after}[side]
			k, shown := key{spot.File, spot.Line}, spot.Line
			i := slices.IndexFunc(hunks, func(h edit.Hunk) bool { return [2]edit.Span{h.Old, h.New}[side].Contains(spot.Line) })
			if i >= 0 {
				k.row = -hunks[i].New.Start
			} else if side == 0 {
				k.row, _ = hunks.Follow(spot.Line)
				shown, text = k.row, after
			}
			m := lines[k]
			if m == nil {
				m = &result.MovedLine{BenchmarkName: result.BenchmarkName{Package: row.Package, Benchmark: row.Benchmark}, Unit: row.Unit, Edited: i >= 0}
				lines[k] = m
			}
			*[2]*float64{&m.Old, &m.New}[side] += cost
			// A group is shown by its costliest line, on the new side if it has any cost there.
			if removed := i >= 0 && side == 0; m.File == "" || cost > peak[k] || m.Removed && !removed && cost > 0 {
				peak[k], m.Removed, m.Source = cost, removed, source.LineText(text, shown)
				m.Position, m.Function = result.Position{File: a.Project.Relative(spot.File), Line: shown}, spot.Function
				if file, err := source.Parse(spot.File, text); err == nil {
					m.Function = cmp.Or(file.FunctionAt(shown), m.Function)
				}
			}
		}
	}
	total := row.New - row.Old
	var moved []result.MovedLine
	for _, m := range lines {
		// A sampled share has an error that grows with its size.
		noise := 0.0
		if row.IsTime() {
			noise = 2.5 * math.Sqrt(m.Old*row.Old/float64(max(sides[0].CPUSamples, 1))+m.New*row.New/float64(max(sides[1].CPUSamples, 1)))
		} else if sides[0].HeapSamples > 0 {
			noise = 2.5 * math.Sqrt(m.Old*row.Old/max(sides[0].HeapSamples, 1)+m.New*row.New/max(sides[1].HeapSamples, 1))
		}
		if delta := m.New - m.Old; delta/total >= leastPart && (math.Abs(delta) > noise || m.Edited) {
			moved = append(moved, *m)
		}
	}
	return MovedMost(moved)
}

// ShareIn returns a line's share of a profile's total in a unit.
func ShareIn(unit string, spot *hotspot.Spot) float64 {
	var share result.Share
	for _, sample := range spot.Samples {
		share = share.Plus(sample.Share)
	}
	return map[string]float64{result.UnitTime: share.CPU, result.UnitCPU: share.CPU, result.UnitBytes: share.Bytes, result.UnitAllocs: share.Allocs}[unit]
}

// MovedMost returns the few lines whose cost has changed most.
func MovedMost(moved []result.MovedLine) []result.MovedLine {
	const mostLines = 4
	slices.SortStableFunc(moved, func(a, b result.MovedLine) int { return cmp.Compare(math.Abs(b.New-b.Old), math.Abs(a.New-a.Old)) })
	return moved[:min(len(moved), mostLines)]
}
