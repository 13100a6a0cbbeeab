package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/witness"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A returned names a part of what one call returned.
type returned struct {
	function string
	call     int
	path     string
}

type testimony map[returned]witness.Part

// compareReturns runs benchmarks on both versions, and compares what their calls return. Their inputs are those
// that the gain is claimed for, and are often richer than any that can be generated. It passes with no detail if there is nothing to compare.
func (c *Checker) compareReturns(ctx context.Context, change *Change) (result.Check, error) {
	const mostBenchmarks = 4
	if len(change.repeated()) == 0 || change.Measured.ID() != change.Tested.ID() {
		return passed(""), nil // the two sides would not run the same benchmarks
	}
	benchmarks := change.repeated()[:min(len(change.repeated()), mostBenchmarks)]
	trees := c.addWitness([2]edit.Snapshot{change.From, change.Tested}, change, benchmarks)
	if trees[0].IsZero() {
		return passed(""), nil
	}
	calls := 0
	for _, b := range benchmarks {
		n, check, err := c.compareTestimony(ctx, trees, b)
		if isComplaint(err) {
			break
		} else if err != nil || check.Status == result.Failed {
			return check, err
		}
		calls += n
	}
	if calls == 0 {
		return passed(""), nil
	}
	return passed("the same results from " + result.Count(calls, "call") + " that the benchmarks make"), nil
}

// compareTestimony counts a difference only if each version gives its own answer every time.
func (c *Checker) compareTestimony(ctx context.Context, trees [2]edit.Snapshot, b *workload.Benchmark) (calls int, _ result.Check, err error) {
	var first [2]testimony
	for side := range first {
		if first[side], err = c.testify(ctx, trees[side], b); err != nil {
			return 0, result.Check{}, err
		}
	}
	var suspects []returned
	agreeing := make(map[returned]bool)
	for key, old := range first[0] {
		if new, ok := first[1][key]; ok && old.Digest != new.Digest {
			suspects = append(suspects, key)
		} else if ok {
			agreeing[returned{function: key.function, call: key.call}] = true
		}
	}
	for _, side := range []int{0, 0, 1, 0, 1, 0, 1, 0} {
		if len(suspects) == 0 {
			break
		}
		again, err := c.testify(ctx, trees[side], b)
		if err != nil {
			return 0, result.Check{}, err
		}
		varies := make(map[returned]bool) // in any call
		for key, part := range first[side] {
			if again[key].Digest != part.Digest {
				varies[returned{function: key.function, path: key.path}] = true
			}
		}
		suspects = slices.DeleteFunc(suspects, func(key returned) bool { return varies[returned{function: key.function, path: key.path}] })
	}
	if len(suspects) == 0 {
		return len(agreeing), passed(""), nil
	}
	at := slices.MinFunc(suspects, func(a, b returned) int {
		return cmp.Or(cmp.Compare(a.call, b.call), cmp.Compare(a.function, b.function), cmp.Compare(a.path, b.path))
	})
	return 0, failed(fmt.Sprintf("%s differs in %s, when %s makes call %d of it", at.function, at.path, b.Label, at.call),
		"old: "+first[0][at].Start+"\nnew: "+first[1][at].Start), nil
}

// testify returns nothing of a run that fails.
func (c *Checker) testify(ctx context.Context, tree edit.Snapshot, b *workload.Benchmark) (testimony, error) {
	dir, err := c.Project.TempDir("witness")
	if err != nil {
		return nil, err
	}
	cmd, err := c.repeater().Command(ctx, gotool.Build{Snapshot: tree}, b, callsToCompare(b))
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "log")
	cmd.Env = append(cmd.Env, witness.Variable+"="+path)
	if outcome, err := proc.Run(ctx, cmd); err != nil || !outcome.OK() {
		return nil, err
	}
	content, err := edit.ReadDisk(path)
	all := make(testimony)
	for line := range bytes.Lines(content) {
		var record witness.Record
		if json.Unmarshal(line, &record) == nil {
			for path, part := range record.Parts {
				all[returned{record.Function, record.Call, path}] = part
			}
		}
	}
	return all, err
}

// callsToCompare is generous where operations are many, as each may have another input and a busy machine must not hide the one that tells.
func callsToCompare(b *workload.Benchmark) int {
	const many = 100
	if n := b.IterationsIn(3 * time.Second); n >= many {
		return min(n, witness.MostCalls)
	}
	return b.IterationsIn(400 * time.Millisecond)
}
