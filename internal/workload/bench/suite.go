// Package bench finds, runs and profiles the user's benchmarks, and their tests where those stand
// in for benchmarks. A Suite is the workload, and a Selection says which of them it holds.
package bench

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/memo"
)

// Options are the user's choices.
type Options struct {
	Selection
	Short bool
	// TestsAsFallback lets tests stand in where there is no benchmark.
	TestsAsFallback bool
	// WillBeTimed saves a build: benchmarks are then found and profiled in the binary that is timed.
	WillBeTimed bool
}

// A Suite is the workload.Repeater of a project's benchmarks.
type Suite struct {
	Options
	Project *gotool.Project
	// Patience is how long a benchmark may overrun before it counts as hung.
	Patience time.Duration
	Progress *progress.Meter

	// harness holds the benchmarks that run tests. It is laid over every version.
	harness edit.Tree
	timed   memo.Map[string, edit.Snapshot]
	paces   memo.Map[string, workload.Pace]
}

// Run runs b for n iterations, which should take about as long as expected.
// If the benchmark does not succeed, the error is a *Failure.
func (s *Suite) Run(ctx context.Context, build gotool.Build, b *workload.Benchmark, n int, expected time.Duration) (workload.Reading, error) {
	return s.run(ctx, build, b, n, expected, nil, nil)
}

func (s *Suite) run(ctx context.Context, build gotool.Build, b *workload.Benchmark, n int, expected time.Duration, flags, env []string) (workload.Reading, error) {
	cmd, err := s.Command(ctx, build, b, n)
	if err != nil {
		return workload.Reading{}, err
	}
	var reading workload.Reading
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = append(cmd.Env, env...)
	cmd.Timeout += 4 * expected
	cmd.Watch = func(line string) bool {
		if name, found, ok := parseResult(line, b.Procs); ok && b.IsCalled(name) {
			reading = found
		}
		return false
	}
	outcome, err := proc.Run(ctx, cmd)
	if err != nil {
		return workload.Reading{}, err
	}
	if !outcome.OK() || reading.Iterations == 0 {
		return workload.Reading{}, s.failure(b.Package, b.Label, outcome, cmd.Timeout)
	}
	reading.Wall, reading.CPU = outcome.Wall, outcome.CPU
	return reading, nil
}

// Command builds b, and returns the process that runs it for n iterations.
func (s *Suite) Command(ctx context.Context, build gotool.Build, b *workload.Benchmark, n int) (proc.Command, error) {
	return s.command(ctx, build, b.Package, workload.ExactPattern(b.Name), b.Procs, n)
}

func (s *Suite) command(ctx context.Context, build gotool.Build, pkg *gotool.Package, pattern string, procs, n int) (proc.Command, error) {
	build.Snapshot = build.Snapshot.With(s.harness)
	cmd, err := s.Project.TestCommand(ctx, build, pkg)
	cmd.Timeout = s.Patience
	cmd.Args = []string{
		// With -test.v, what a benchmark prints cannot split its result line.
		"-test.v", "-test.run=^$", "-test.benchmem",
		"-test.bench=" + pattern,
		"-test.cpu=" + strconv.Itoa(procs),
		"-test.short=" + strconv.FormatBool(s.Short),
		fmt.Sprintf("-test.benchtime=%dx", n),
	}
	return cmd, err
}

// RunForRaces implements workload.Workload.
func (s *Suite) RunForRaces(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, reports *workload.RaceReader) error {
	// Several threads make a parallel benchmark's goroutines meet.
	const leastProcs = 4
	parallel := *b
	parallel.Procs = max(parallel.Procs, leastProcs)
	cmd, err := s.Command(ctx, gotool.Build{Snapshot: version, Race: true}, &parallel, b.BriefIterations())
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, workload.RaceOptions)
	cmd.Watch = func(line string) bool { reports.Read(line); return false }
	outcome, err := proc.Run(ctx, cmd)
	if err != nil {
		return err
	}
	return reports.Conclusive(b.Package, outcome)
}

// A result may follow output that lacks its newline.
var resultLine = regexp.MustCompile(`Benchmark\S* *\t *\d+\t.*`)

func parseResult(line string, procs int) (name string, reading workload.Reading, ok bool) {
	if !strings.Contains(line, " allocs/op") {
		return "", workload.Reading{}, false
	}
	name, reading, ok = ParseResult(resultLine.FindString(line))
	if procs != 1 {
		name = strings.TrimSuffix(name, "-"+strconv.Itoa(procs))
	}
	return name, reading, ok
}

// ParseResult reads one line in Go's benchmark format. The values are in the units that were printed.
func ParseResult(line string) (name string, reading workload.Reading, ok bool) {
	reader := benchfmt.NewReader(strings.NewReader(line), "")
	if !reader.Scan() {
		return "", reading, false
	}
	r, ok := reader.Result().(*benchfmt.Result)
	if !ok {
		return "", reading, false
	}
	reading = workload.Reading{Iterations: r.Iters, PerOp: make(map[string]float64, len(r.Values))}
	for _, v := range r.Values {
		unit, value := v.Unit, v.Value
		if v.OrigUnit != "" {
			unit, value = v.OrigUnit, v.OrigValue
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			reading.NotFinite = append(reading.NotFinite, unit)
		} else {
			reading.PerOp[unit] = value
		}
	}
	return "Benchmark" + r.Name.String(), reading, true
}
