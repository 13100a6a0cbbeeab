package differential

// This file turns what the user's tests and benchmarks call into histories.

import (
	"bufio"
	"context"
	"encoding/gob"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge/differential/api"
	"github.com/hotline/hotline/internal/rt/value"
	"github.com/hotline/hotline/internal/rt/worker"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/store"
)

// A capture is the calls that one process made.
type capture struct {
	by    Caller
	calls []worker.Call
}

// captureCalls runs the host's tests, those of one importer, and the benchmarks, in the old version.
func (s *scope) captureCalls(ctx context.Context) (captured []capture, err error) {
	const mostSuites = 2
	reaches := func(c Caller) bool {
		return c.Package.ImportPath == s.packages[0].ImportPath || slices.Contains(c.Package.Deps, s.packages[0].ImportPath)
	}
	benchmarks := slices.DeleteFunc(slices.Clone(s.Benchmarks), func(c Caller) bool { return !reaches(c) })
	tests := slices.DeleteFunc(slices.Clone(s.Tests), func(c Caller) bool { return !reaches(c) })
	rank := func(c Caller) int {
		isBuilt := slices.ContainsFunc(benchmarks, func(b Caller) bool { return b.Package.ImportPath == c.Package.ImportPath })
		return -4*btoi(c.Package.ImportPath == s.packages[0].ImportPath) - 2*btoi(isBuilt) - btoi(holds(s.packages, c.Package))
	}
	slices.SortStableFunc(tests, func(a, b Caller) int { return rank(a) - rank(b) })
	for _, caller := range slices.Concat(benchmarks, tests[:min(len(tests), mostSuites)]) {
		tree := s.From.With(s.runtimes.With(s.old.Files).With(s.harness.Files(caller.Package, false)))
		key := s.Project.RunKey(gotool.Build{Snapshot: tree}, "calls", caller.Package.ImportPath, caller.Name)
		processes, err := store.Get(s.Kept, key, func() ([][]worker.Call, error) { return s.callsOf(ctx, caller, tree) })
		if err != nil && obstacle(err) == "" {
			return nil, err
		}
		for _, calls := range processes {
			captured = append(captured, capture{caller, calls})
		}
	}
	return captured, nil
}

// callsOf returns the calls of each process that a caller starts.
func (s *scope) callsOf(ctx context.Context, caller Caller, tree edit.Snapshot) (processes [][]worker.Call, err error) {
	dir, err := s.Project.TempDir("calls")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	err = caller.Run(ctx, tree, worker.CaptureVariable+"="+dir)
	files, _ := filepath.Glob(filepath.Join(dir, "*")) // without them there are only fewer seeds
	for _, path := range files {
		processes = append(processes, readCalls(path))
	}
	return processes, err
}

// readCalls returns those that are whole, in the order in which they began.
func readCalls(path string) (calls []worker.Call) {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	for decoder := gob.NewDecoder(bufio.NewReader(file)); ; {
		var call worker.Call
		if decoder.Decode(&call) != nil {
			slices.SortStableFunc(calls, func(a, b worker.Call) int { return a.ID - b.ID })
			return calls
		}
		calls = append(calls, call)
	}
}

// related splits calls into lists that share no object.
func related(calls []worker.Call) (lists [][]worker.Call) {
	parent := make(map[int]int)
	root := func(id int) int {
		for ; parent[id] != 0; id = parent[id] {
			if above := parent[parent[id]]; above != 0 {
				parent[id] = above
			}
		}
		return id
	}
	for _, call := range calls {
		value.History{call.Step}.Walk(func(v *value.Value) {
			if a, b := root(v.Step), root(call.ID); v.Kind == value.Ref && a != b {
				parent[b] = a
			}
		})
	}
	index := make(map[int]int)
	for _, call := range calls {
		if _, ok := index[root(call.ID)]; !ok {
			index[root(call.ID)], lists = len(lists), append(lists, nil)
		}
		lists[index[root(call.ID)]] = append(lists[index[root(call.ID)]], call)
	}
	return lists
}

// leadingTo returns a short history that ends in the last of some related calls. Of many it keeps
// the first, which set things up, the latest, and those whose results the latest need.
func leadingTo(calls []worker.Call) (h value.History) {
	const first, latest, most = 20, 12, 45
	needed := make(map[int]bool)
	for i, call := range slices.Backward(calls) {
		if (i < first || i >= len(calls)-latest || needed[call.ID]) && (len(h) < most-first || i < first) {
			h = append(h, call.Step)
			h[len(h)-1:].Walk(func(v *value.Value) { needed[v.Step] = true })
		}
	}
	slices.Reverse(h)
	return h
}

// histories returns some that end in edited code or, for the words in them, in other code.
func (c capture) histories() (edited, others []value.History) {
	const apart, mostEach = 12, 40
	for _, calls := range related(c.calls) {
		taken := 0
		for end := len(calls); end > 0 && taken < mostEach; end-- {
			if calls[end-1].IsEdited {
				edited, taken = append(edited, leadingTo(calls[:end])), taken+1
				end -= max(apart, len(calls)/mostEach) - 1
			}
		}
		if taken == 0 {
			others = append(others, leadingTo(calls))
		}
	}
	return edited, others
}

// redated returns copies of the captures that have times near the present, with those given as distances from it.
// A search runs on a clock of its own, by which a test's "in an hour" would be years ago.
func redated(captured []capture) (all []capture) {
	const near = 20 * 365 * 24 * time.Hour
	for _, c := range captured {
		hasTime := false
		c.calls = slices.Clone(c.calls)
		for i, call := range c.calls {
			h := value.History{call.Step}.Clone()
			h.Walk(func(v *value.Value) {
				if v.Kind != value.Call || v.Text != "time.Unix" {
					return
				}
				distance := time.Unix(int64(v.Items[0].Bits), int64(v.Items[1].Bits)).Sub(time.Unix(0, call.At))
				if distance.Abs() < near {
					v.Text, v.Items = api.FromNow, []value.Value{{Kind: value.Number, Bits: uint64(distance.Round(time.Second))}}
					hasTime = true
				}
			})
			c.calls[i].Step = h[0]
		}
		if hasTime {
			all = append(all, c)
		}
	}
	return all
}

func seedsOf(captured []capture) []value.History {
	const mostEdited, mostOthers = 1500, 200
	var edited, others []value.History
	for _, c := range captured {
		more, rest := c.histories()
		edited, others = append(edited, more...), append(others, rest...)
	}
	return slices.Concat(spread(edited, mostEdited), spread(others, mostOthers))
}
