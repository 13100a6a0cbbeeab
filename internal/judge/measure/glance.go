package measure

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/hotline/hotline/internal/workload"
)

// SavesAllocation reports whether any of the benchmarks allocates less on the new side.
func SavesAllocation(ctx context.Context, rig Rig, benchmarks []*workload.Benchmark) (bool, error) {
	// The runtime's own allocations, and the length of a run, move the bytes a little.
	const steady = 0.99
	if err := rig.Link(ctx, 1, benchmarks); err != nil {
		return false, err
	}
	for _, b := range benchmarks {
		t := trial{benchmark: b, isBrief: true}
		if err := t.study(ctx, rig, false); err != nil {
			return false, err
		}
		// Of a very slow benchmark, the pace has no counts.
		if before, after := t.paces[Old], t.paces[New]; !before.Counted || !after.Counted || after.AllocsPerOp < before.AllocsPerOp || after.BytesPerOp < steady*before.BytesPerOp {
			return true, nil
		}
	}
	return false, nil
}

// Glance returns the ratio of new to old in each unit, from one layout and so with no interval.
func Glance(ctx context.Context, rig Rig, b *workload.Benchmark, runs int) (map[string]float64, error) {
	t := trial{benchmark: b, order: rand.New(rand.NewPCG(rand.Uint64(), 0)), isBrief: true}
	if err := rig.Link(ctx, 1, []*workload.Benchmark{b}); err != nil {
		return nil, err
	}
	for range runs {
		if err := t.run(ctx, rig, 1); err != nil {
			return nil, err
		}
	}
	ratios := make(map[string]float64)
	for _, unit := range t.units() {
		ratios[unit] = pairedRow([][]sample{slices.Concat(t.values(unit)...)}, unit, b.Units, 1, 0).Ratio
	}
	return ratios, nil
}
