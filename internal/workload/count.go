package workload

import (
	"context"
	"embed"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload/counter"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

//go:embed counter/*.go
var counterSource embed.FS

// MostCounters is how many points WithCounters takes.
const MostCounters = counter.Most

const (
	// Benchmarks run in the order of their files, those of the external test last.
	counterHookFile = "zzz_hotline_test.go"
	counterHookName = "BenchmarkHotlineSaveCounts"
	counterHook     = `package %s_test

import (
	hotlineCounter %q
	hotlineTesting "testing"
)

func %s(b *hotlineTesting.B) { b.Skip(hotlineCounter.Save()) }
`
)

// A Point is where a statement could stand.
type Point struct {
	File *source.File
	At   token.Pos
}

// WithCounters returns tree, a version of module, with a counter at each point,
// for CountPerOp to run the benchmarks in.
func WithCounters(tree edit.Snapshot, module *gotool.Module, benchmarks []*Benchmark, points []Point) (edit.Snapshot, error) {
	files, counterPath := gotool.Inject(module, counterSource, "counter")
	for _, b := range benchmarks {
		files[filepath.Join(b.Package.Dir, counterHookFile)] = fmt.Appendf(nil, counterHook, b.Package.Name, counterPath, counterHookName)
	}
	var insertions []source.Insertion
	imports := make(map[*source.File]bool)
	for id, p := range points {
		if !imports[p.File] {
			imports[p.File] = true
			insertions = append(insertions, source.Insertion{File: p.File, At: p.File.Syntax.Name.End(), Text: "; import hotlineCounter " + strconv.Quote(counterPath)})
		}
		insertions = append(insertions, source.Insertion{File: p.File, At: p.At, Text: fmt.Sprintf("hotlineCounter.Count(%d); ", id)})
	}
	counted, err := source.Insert(insertions)
	return tree.With(files).With(counted), err
}

// CountPerOp returns how often each point runs in an iteration, over so many.
// Two runs of different lengths cancel the set-up. If the code with counters
// does not build or run, the error is a *gotool.Error.
func (r *Runner) CountPerOp(ctx context.Context, tree edit.Snapshot, b *Benchmark, iterations int) (map[int]float64, error) {
	dir, err := r.Project.TempDir("counts")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	perOp := make(map[int]float64)
	for n, sign := range map[int]float64{IdleIterations: -1, IdleIterations + iterations: 1} {
		cmd, err := r.Command(ctx, gotool.Build{Snapshot: tree}, b, n)
		if err != nil {
			return nil, err
		}
		file := filepath.Join(dir, strconv.Itoa(n))
		cmd.Env = append(cmd.Env, counter.Variable+"="+file)
		cmd.Args = append(cmd.Args, "-test.bench="+ExactPattern(b.Name)+"|"+counterHookName)
		outcome, err := proc.Run(ctx, cmd)
		if err != nil {
			return nil, err
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, &gotool.Error{Output: b.Label + " ended with " + outcome.Status}
		}
		for line := range strings.Lines(string(content)) {
			var id, count int
			if _, err := fmt.Sscan(line, &id, &count); err == nil {
				perOp[id] += sign * float64(count) / float64(iterations)
			}
		}
	}
	return perOp, nil
}
