package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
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

// A returnRecord is what the calls in one run of a benchmark returned.
type returnRecord map[returned]witness.Part

// compareReturns runs benchmarks on both versions, and compares what their calls return. Their inputs are those
// that the gain is claimed for, and are often richer than any that can be generated. It returns how many calls agree, or a failed check.
func (c *Checker) compareReturns(ctx context.Context, change *Built) (calls int, difference *result.Check, err error) {
	const mostBenchmarks = 4
	if len(change.benchmarks) == 0 || change.measured.ID() != change.Tested.ID() {
		return 0, nil, nil // the two sides would not run the same benchmarks
	}
	benchmarks := change.benchmarks[:min(len(change.benchmarks), mostBenchmarks)]
	trees := c.addWitness([2]edit.Snapshot{change.From, change.Tested}, change, benchmarks)
	if trees[0].IsZero() {
		return 0, nil, nil
	}
	for _, b := range benchmarks {
		n, difference, err := c.compareRecords(ctx, trees, b)
		if isComplaint(err) {
			break
		} else if err != nil || difference != nil {
			return 0, difference, err
		}
		calls += n
	}
	return calls, nil, nil
}

// compareRecords counts a difference only if each version gives its own answer every time.
func (c *Checker) compareRecords(ctx context.Context, trees [2]edit.Snapshot, b *workload.Benchmark) (calls int, difference *result.Check, err error) {
	var first [2]returnRecord
	for side := range first {
		if first[side], err = c.recordReturns(ctx, trees[side], b); err != nil {
			return 0, nil, err
		}
	}
	var suspects []returned
	agreeing := make(map[returned]bool)
	for key, old := range first[0] {
		if strings.HasSuffix(key.function, ".Error") && slices.Contains(c.Allow, result.KindErrorText) {
			continue
		}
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
		again, err := c.recordReturns(ctx, trees[side], b)
		if err != nil {
			return 0, nil, err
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
		return len(agreeing), nil, nil
	}
	at := slices.MinFunc(suspects, func(a, b returned) int {
		return cmp.Or(cmp.Compare(a.call, b.call), cmp.Compare(a.function, b.function), cmp.Compare(a.path, b.path))
	})
	return 0, new(failed(fmt.Sprintf("%s differs in %s, when %s makes call %d of it", at.function, at.path, b.Label, at.call),
		"old: "+first[0][at].Start+"\nnew: "+first[1][at].Start)), nil
}

// recordReturns returns nothing of a run that fails.
func (c *Checker) recordReturns(ctx context.Context, tree edit.Snapshot, b *workload.Benchmark) (returnRecord, error) {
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
	all := make(returnRecord)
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
