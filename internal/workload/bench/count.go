package bench

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// WithCounters returns a version with a counter at each of at most probe.Most points, for CountPerOp to run the benchmarks in.
func (*Suite) WithCounters(version edit.Snapshot, benchmarks []*workload.Benchmark, points []instrument.Point) edit.Snapshot {
	var in instrument.Instrumenter
	counter := instrument.RuntimeIn(benchmarks[0].Package, "probe") // one for all modules, so that one call saves all counts
	for _, b := range benchmarks {
		in.AddTestFile(b.Package, "counts", counter)
	}
	for id, p := range points {
		in.Call(p, counter, "Count", strconv.Itoa(id))
	}
	return version.With(in.Files())
}

// CountPerOp returns how often each point runs in an iteration, over so many.
// Two runs of different lengths cancel the set-up. If the code with counters
// does not build or run, the error is a *gotool.Error.
func (s *Suite) CountPerOp(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, iterations int) (map[int]float64, error) {
	dir, err := s.Project.TempDir("counts")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	perOp := make(map[int]float64)
	for n, sign := range map[int]float64{workload.IdleIterations: -1, workload.IdleIterations + iterations: 1} {
		cmd, err := s.Command(ctx, gotool.Build{Snapshot: version}, b, n)
		if err != nil {
			return nil, err
		}
		log := instrument.ProbeLog(filepath.Join(dir, strconv.Itoa(n)))
		cmd.Env = append(cmd.Env, log.Env())
		cmd.Args = append(cmd.Args, "-test.bench="+workload.ExactPattern(b.Name)+"|BenchmarkHotlineSaveCounts")
		outcome, err := proc.Run(ctx, cmd)
		if err != nil {
			return nil, err
		}
		counts, err := log.Counts()
		if err != nil {
			return nil, &gotool.Error{Output: b.Label + " ended with " + outcome.Status}
		}
		for id, count := range counts {
			perOp[id] += sign * float64(count) / float64(iterations)
		}
	}
	return perOp, nil
}
