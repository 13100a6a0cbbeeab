package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/witness"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
)

// A returned names a part of what one call returned.
type returned struct {
	Function string
	Call     int
	Path     string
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
	benchmarks := recordedFirst(change.benchmarks, mostBenchmarks)
	w, err := c.watch(ctx, change, change.From, change.Tested, change.benchmarks)
	if err != nil || !w.hasWitness {
		return 0, nil, err
	}
	for _, b := range benchmarks {
		if n, agrees := c.agreesWithStored(ctx, w.trees, b); agrees {
			calls += n
			continue
		}
		n, difference, err := c.compareRecords(ctx, w.trees, b)
		if isComplaint(err) {
			break
		} else if err != nil || difference != nil {
			return 0, difference, err
		}
		calls += n
	}
	return calls, nil, nil
}

// storedReturns is what the store keeps of a benchmark's run in the old version.
type storedReturns struct {
	Iterations, Calls int
	Record            returnRecord
}

func (c *Checker) returnsKey(old edit.Snapshot, b *workload.Benchmark) store.Key {
	return c.Project.RunKey(gotool.Build{Snapshot: old}, "returns", b.Package.ImportPath, b.Label, b.Outside, strconv.FormatBool(c.Short))
}

// agreesWithStored reports whether the new version returns just what the old one did in an earlier run. If not, that shows nothing.
func (c *Checker) agreesWithStored(ctx context.Context, trees [2]edit.Snapshot, b *workload.Benchmark) (calls int, agrees bool) {
	old, ok := store.Load[storedReturns](c.Project.Store, c.returnsKey(trees[0], b))
	if !ok {
		return 0, false
	}
	new, err := c.recordReturns(ctx, trees[1], b, old.Iterations)
	return old.Calls, err == nil && maps.Equal(old.Record, new)
}

// compareRecords counts a difference only if each version gives its own answer every time.
func (c *Checker) compareRecords(ctx context.Context, trees [2]edit.Snapshot, b *workload.Benchmark) (calls int, difference *result.Check, err error) {
	var first [2]returnRecord
	iterations := max(callsToCompare(b), b.RecordedCalls())
	for side := range first {
		if first[side], err = c.recordReturns(ctx, trees[side], b, iterations); err != nil {
			return 0, nil, err
		}
	}
	var suspects []returned
	agreeing := make(map[returned]bool)
	for key, old := range first[0] {
		if strings.HasSuffix(key.Function, ".Error") && slices.Contains(c.Allow, result.KindErrorText) {
			continue
		}
		if new, ok := first[1][key]; ok && old.Digest != new.Digest {
			suspects = append(suspects, key)
		} else if ok {
			agreeing[returned{Function: strings.TrimSuffix(key.Function, witness.ArgumentsSuffix), Call: key.Call}] = true
		}
	}
	for _, side := range []int{0, 0, 1, 0, 1, 0, 1, 0} {
		if len(suspects) == 0 {
			break
		}
		again, err := c.recordReturns(ctx, trees[side], b, iterations)
		if err != nil {
			return 0, nil, err
		}
		varies := make(map[returned]bool) // in any call
		for key, part := range first[side] {
			if again[key].Digest != part.Digest {
				varies[returned{Function: key.Function, Path: key.Path}] = true
			}
		}
		suspects = slices.DeleteFunc(suspects, func(key returned) bool { return varies[returned{Function: key.Function, Path: key.Path}] })
	}
	if len(suspects) == 0 {
		if maps.Equal(first[0], first[1]) && len(agreeing) > 0 {
			store.Save(c.Project.Store, c.returnsKey(trees[0], b), storedReturns{iterations, len(agreeing), first[0]})
		}
		return len(agreeing), nil, nil
	}
	at := slices.MinFunc(suspects, func(a, b returned) int {
		return cmp.Or(cmp.Compare(a.Call, b.Call), cmp.Compare(a.Function, b.Function), cmp.Compare(a.Path, b.Path))
	})
	return 0, new(failed(fmt.Sprintf("%s differs in %s, when %s makes call %d of it", strings.TrimSuffix(at.Function, witness.ArgumentsSuffix), at.Path, b.Label, at.Call),
		"old: "+first[0][at].Start+"\nnew: "+first[1][at].Start)), nil
}

// recordReturns returns nothing of a run that fails.
func (c *Checker) recordReturns(ctx context.Context, tree edit.Snapshot, b *workload.Benchmark, iterations int) (returnRecord, error) {
	dir, err := c.Project.TempDir("witness")
	if err != nil {
		return nil, err
	}
	cmd, err := c.repeater().Command(ctx, gotool.Build{Snapshot: tree}, b, iterations)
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
