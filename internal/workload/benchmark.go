// Package workload finds, runs and profiles the user's benchmarks.
package workload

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
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Benchmark is one that has no sub-benchmarks, at one GOMAXPROCS.
type Benchmark struct {
	Package *gotool.Package
	Name    string // such as "BenchmarkParse/small"
	Procs   int
	// Label is Name, with Procs if the user asked for several.
	Label string
	// Program is set if the workload is a main package, and no benchmark function.
	Program *Program
	// Units is what the output of its version declares.
	Units Units

	first   Reading // of a single iteration
	ungated bool    // see Series
}

// A Reading is the outcome of one run of one benchmark.
type Reading struct {
	Iterations int
	PerOp      map[string]float64 // by unit, as the benchmark printed it
	NotFinite  []string           // the units that it printed as NaN or Inf, which PerOp lacks
	Wall, CPU  time.Duration      // set-up included
	Peak       int64              // the memory of a benchmark's process, if that is known
	ExitCode   int                // of a program
}

// Timed returns how long the benchmark's timer ran.
func (r Reading) Timed() time.Duration {
	return time.Duration(r.PerOp[result.UnitTime] * float64(r.Iterations))
}

// A Runner runs the benchmarks of a project.
type Runner struct {
	Project *gotool.Project
	Short   bool
	// Patience is how long a benchmark may overrun before it counts as hung.
	Patience time.Duration

	// Program, if set, is how the target is run, in place of its benchmarks.
	Program *Program

	// harness holds the benchmarks that run tests. It is laid over every version.
	harness edit.Tree
}

// Run runs b for n iterations, which should take about as long as expected.
// If the benchmark does not succeed, the error is a *Failure.
func (r *Runner) Run(ctx context.Context, build gotool.Build, b *Benchmark, n int, expected time.Duration) (Reading, error) {
	if b.Program != nil {
		return r.runProgram(ctx, build, b, n, expected)
	}
	return r.run(ctx, build, b, n, expected, nil, nil)
}

func (r *Runner) run(ctx context.Context, build gotool.Build, b *Benchmark, n int, expected time.Duration, flags, env []string) (Reading, error) {
	cmd, err := r.Command(ctx, build, b, n)
	if err != nil {
		return Reading{}, err
	}
	var reading Reading
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = append(cmd.Env, env...)
	cmd.Timeout += 4 * expected
	cmd.Watch = func(line string) bool {
		if name, found, ok := parseResult(line, b.Procs); ok && name == b.Name {
			reading = found
		}
		return false
	}
	outcome, err := proc.Run(ctx, cmd)
	if err != nil {
		return Reading{}, err
	}
	if !outcome.OK() || reading.Iterations == 0 {
		return Reading{}, r.failure(b.Package, b.Label, outcome, cmd.Timeout)
	}
	reading.Wall, reading.CPU = outcome.Wall, outcome.CPU
	return reading, nil
}

// Command builds b, and returns the process that runs it for n iterations.
func (r *Runner) Command(ctx context.Context, build gotool.Build, b *Benchmark, n int) (proc.Command, error) {
	return r.command(ctx, build, b.Package, ExactPattern(b.Name), b.Procs, n)
}

func (r *Runner) command(ctx context.Context, build gotool.Build, pkg *gotool.Package, pattern string, procs, n int) (proc.Command, error) {
	build.Snapshot = build.Snapshot.With(r.harness)
	cmd, err := r.Project.TestCommand(ctx, build, pkg)
	cmd.Timeout = r.Patience
	cmd.Args = []string{
		// With -test.v, what a benchmark prints cannot split its result line.
		"-test.v", "-test.run=^$", "-test.benchmem",
		"-test.bench=" + pattern,
		"-test.cpu=" + strconv.Itoa(procs),
		"-test.short=" + strconv.FormatBool(r.Short),
		fmt.Sprintf("-test.benchtime=%dx", n),
	}
	return cmd, err
}

// ExactPattern returns the pattern that selects one test or benchmark.
func ExactPattern(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	return strings.Join(parts, "/")
}

// A result may follow output that lacks its newline.
var resultLine = regexp.MustCompile(`Benchmark\S* *\t *\d+\t.*`)

func parseResult(line string, procs int) (name string, reading Reading, ok bool) {
	if !strings.Contains(line, " allocs/op") {
		return "", Reading{}, false
	}
	reader := benchfmt.NewReader(strings.NewReader(resultLine.FindString(line)), "")
	if !reader.Scan() {
		return "", Reading{}, false
	}
	parsed, ok := reader.Result().(*benchfmt.Result)
	if !ok {
		return "", Reading{}, false
	}
	name = "Benchmark" + parsed.Name.String()
	if procs != 1 {
		name = strings.TrimSuffix(name, "-"+strconv.Itoa(procs))
	}
	return name, ReadingOf(parsed), true
}

// ReadingOf returns a result's values in the units that were printed.
func ReadingOf(r *benchfmt.Result) Reading {
	reading := Reading{Iterations: r.Iters, PerOp: make(map[string]float64, len(r.Values))}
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
	return reading
}
