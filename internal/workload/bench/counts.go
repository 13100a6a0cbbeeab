package bench

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/probe"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// WithCounters implements workload.Repeater.
func (*Suite) WithCounters(version edit.Snapshot, benchmarks []*workload.Benchmark, counters map[int]instrument.Counter) edit.Snapshot {
	var in instrument.Instrumenter
	home := benchmarks[0].Package // one runtime for all modules, so that one call saves all counts
	for _, b := range benchmarks {
		in.AddTestFile(b.Package, "counts", instrument.RuntimeIn(home, "probe"))
	}
	for _, place := range slices.Sorted(maps.Keys(counters)) {
		in.AddCounter(place, counters[place], home)
	}
	return version.With(in.Files())
}

// Count implements workload.Repeater. Two runs of different lengths cancel the set-up, unless only some points
// are counted and that would take long. If the code with counters does not build or run, the error is a *gotool.Error.
func (s *Suite) Count(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, iterations, limit int) (workload.Counts, error) {
	const slow = 50 * time.Millisecond
	counts := workload.Counts{PerOp: make(map[int]float64), Whole: make(map[int]float64)}
	dir, err := s.Project.TempDir("counts")
	if err != nil {
		return counts, err
	}
	defer os.RemoveAll(dir)
	weights := map[int]float64{workload.IdleIterations: -1 / float64(iterations), workload.IdleIterations + iterations: 1 / float64(iterations)}
	isRough := b.First.Wall > slow && limit < probe.Most
	if isRough {
		weights = map[int]float64{iterations: 1 / float64(iterations)}
	}
	for _, n := range slices.Backward(slices.Sorted(maps.Keys(weights))) {
		cmd, err := s.Command(ctx, gotool.Build{Snapshot: version}, b, n)
		if err != nil {
			return counts, err
		}
		log := instrument.ProbeLog(filepath.Join(dir, strconv.Itoa(n)))
		cmd.Env = append(cmd.Env, log.Env(), fmt.Sprint(probe.CountedVariable, "=", limit))
		cmd.Args = append(cmd.Args, "-test.bench="+workload.ExactPattern(b.Name)+"|BenchmarkHotlineSaveCounts")
		cmd.Watch = func(line string) bool {
			if name, reading, ok := parseResult(line, b.Procs); ok && b.IsCalled(name) && counts.NsPerOp == 0 {
				counts.NsPerOp = reading.PerOp[result.UnitTime]
			}
			return false
		}
		outcome, err := proc.Run(ctx, cmd)
		if err != nil {
			return counts, err
		}
		logged, err := log.Counts()
		if err != nil || !outcome.OK() {
			return counts, &gotool.Error{Output: b.Label + " ended with " + outcome.Status}
		}
		if isRough { // the set-up is in the counts, so it is in the time too
			counts.NsPerOp = float64(outcome.Wall) / float64(n)
		}
		if len(logged) == 0 {
			break
		}
		for id, count := range logged {
			counts.PerOp[id] += weights[n] * float64(count)
			counts.Whole[id] = max(counts.Whole[id], float64(count))
		}
	}
	return counts, nil
}
