package mirror

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/imported"
	"github.com/hotline/hotline/internal/result"
)

// A lineCost is what one line costs a request.
type lineCost struct {
	spot *hotspot.Spot
	cost float64
}

// movedLines compares two builds' profiles. Without their source, line numbers do not
// correspond, so it compares functions, and names the line that best accounts for each.
func movedLines(old, new *Build) (moved []result.MovedLine) {
	var ledgers [2]*hotspot.Ledger
	for i, b := range []*Build{old, new} {
		var profiles []hotspot.Imported
		for _, p := range b.Profiles() {
			profiles = append(profiles, hotspot.Whole(p))
		}
		matching := imported.Match(profiles, nil)
		matching.Apply()
		ledgers[i], _ = hotspot.ChargeImported(profiles, matching, 0)
	}
	before, after := old.Side(), new.Side()
	for side, s := range []result.MirrorSide{before, after} {
		old.options.Book.Add(flame.Workload{
			BenchmarkName: result.BenchmarkName{Benchmark: "the service"}, Side: flame.Side(side), Each: "a request",
			PerOp: result.Share{CPU: float64(s.CPUPerRequest), Bytes: s.BytesPerRequest, Allocs: s.AllocsPerRequest},
		}, ledgers[side])
	}
	const leastSamples = 30
	if min(ledgers[0].CPUSamples, ledgers[1].CPUSamples) > 0 && max(ledgers[0].CPUSamples, ledgers[1].CPUSamples) >= leastSamples {
		moved = movedIn(result.UnitCPU, ledgers, [2]float64{float64(before.CPUPerRequest), float64(after.CPUPerRequest)})
	}
	if old.Heap != nil && new.Heap != nil && max(old.bytes, new.bytes) > 0 && math.Abs(after.BytesPerRequest-before.BytesPerRequest)*float64(old.served) > 50*float64(old.Heap.Period) {
		moved = append(moved, movedIn(result.UnitBytes, ledgers, [2]float64{before.BytesPerRequest, after.BytesPerRequest})...)
	}
	return moved
}

func movedIn(unit string, ledgers [2]*hotspot.Ledger, totals [2]float64) (moved []result.MovedLine) {
	const leastChange, leastPart = 0.2, 0.2
	change := totals[1] - totals[0]
	if math.Abs(change) < leastChange*max(totals[0], totals[1]) {
		return nil
	}
	functions := make(map[string]*[2][]lineCost)
	for side, ledger := range ledgers {
		for _, spot := range ledger.Spots {
			line := lineCost{spot, analysis.ShareIn(unit, spot) * totals[side]}
			functions[spot.Function] = cmp.Or(functions[spot.Function], new([2][]lineCost))
			functions[spot.Function][side] = append(functions[spot.Function][side], line)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		m := result.MovedLine{Function: hotspot.Frame{Function: name}.ShortName(), Unit: unit}
		lines := functions[name]
		for side, sum := range []*float64{&m.Old, &m.New} {
			for _, line := range lines[side] {
				*sum += line.cost
			}
		}
		if (m.New-m.Old)/change < leastPart {
			continue
		}
		if m.Removed = change < 0; m.Removed {
			slices.Reverse(lines[:])
		}
		spot := unmatched(lines[1], lines[0])
		m.Position = result.Position{File: spot.File, Line: spot.Line}
		moved = append(moved, m)
	}
	return analysis.MovedMost(moved)
}

// unmatched returns the costliest of a function's lines that has no line of about the same cost in its cheaper version.
func unmatched(costlier, cheaper []lineCost) *hotspot.Spot {
	slices.SortFunc(costlier, func(a, b lineCost) int { return cmp.Compare(b.cost, a.cost) })
	for _, line := range costlier {
		i := slices.IndexFunc(cheaper, func(other lineCost) bool { return math.Abs(other.cost-line.cost) < 0.3*line.cost })
		if i < 0 {
			return line.spot
		}
		cheaper = slices.Delete(cheaper, i, i+1)
	}
	return costlier[0].spot
}
