package measure

import (
	"context"

	"github.com/hotline/hotline/internal/workload"
)

// SavesAllocation reports whether any of the benchmarks allocates less on the new side.
func SavesAllocation(ctx context.Context, rig Rig, benchmarks []*workload.Benchmark) (bool, error) {
	// The runtime's own allocations move the bytes a little.
	const steady = 0.998
	if err := rig.Link(ctx, 1, benchmarks); err != nil {
		return false, err
	}
	for _, b := range benchmarks {
		t := trial{benchmark: b}
		if err := t.plan(ctx, rig); err != nil {
			return false, err
		}
		// Of a very slow benchmark, the pace has no counts.
		if before, after := t.paces[Old], t.paces[New]; !before.Counted || !after.Counted || after.AllocsPerOp < before.AllocsPerOp || after.BytesPerOp < steady*before.BytesPerOp {
			return true, nil
		}
	}
	return false, nil
}
