package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Program says how to run a main package as the workload. An operation is
// one run of it or, if it has a Load and so is a service, one request.
type Program struct {
	Args  []string
	Dir   string        // the real path of the directory to run in
	Stdin string        // a file
	Load  *load.Options // its Count and Duration are set for each run
}

// IsService reports whether b is a main package that is run under load.
func (b *Benchmark) IsService() bool { return b.Program != nil && b.Program.Load != nil }

// Kind says what an operation of b is.
func (b *Benchmark) Kind() result.WorkloadKind {
	switch {
	case b.IsService():
		return result.KindService
	case b.Program != nil:
		return result.KindProgram
	}
	return result.KindBenchmark
}

// ProgramOf returns the workload of a main package.
func ProgramOf(main *gotool.Package, program *Program) *Benchmark {
	name := path.Base(main.ImportPath)
	return &Benchmark{Package: main, Name: name, Label: name, Procs: runtime.GOMAXPROCS(0), Program: program}
}

// WithAgent returns the build of a main package that hotline can look into.
func (r *Runner) WithAgent(ctx context.Context, build gotool.Build) (gotool.Build, error) {
	targets, err := r.Project.TargetsIn(ctx, build.Snapshot)
	if err != nil {
		return build, err
	}
	if len(targets) != 1 || targets[0].Name != "main" {
		return build, &gotool.Error{Output: "the target is not a main package there"}
	}
	build.Package, build.Main = targets[0].ImportPath, true
	own := slices.DeleteFunc(slices.Clone(r.Project.Packages), func(pkg *gotool.Package) bool {
		return pkg.Name == "main" || pkg.Module == nil || pkg.Module.Path != targets[0].Module.Path
	})
	build.Snapshot = build.Snapshot.With(live.AgentFiles(build.Snapshot, targets[0], own, live.HooksOf(r.Project.Env.GOROOT)))
	return build, nil
}

// An Instance is a program or a service that has been started.
type Instance struct {
	*live.Child
	runner    *Runner
	benchmark *Benchmark
	binary    string
	cleanUp   func()
	// Started is when it was let run.
	Started time.Time
}

// Launch starts a build that has the agent in it, and holds it before its main
// package starts. adjust, if set, may change the command. The caller must Close it.
func (r *Runner) Launch(ctx context.Context, build gotool.Build, b *Benchmark, adjust func(*proc.Command)) (*Instance, error) {
	const grace = 2 * time.Second
	binary, err := r.Project.Binary(ctx, build)
	if err != nil {
		return nil, err
	}
	if b.IsService() {
		if err := checkPortsAreFree(ctx, b.Program.Load); err != nil {
			return nil, err
		}
	}
	dir, err := r.Project.TempDir("")
	if err != nil {
		return nil, err
	}
	cmd := proc.Command{Path: binary, Env: build.Settings.Env(), Grace: grace}
	if cmd.Dir, cmd.Args, err = r.place(build.Snapshot, b.Program); err != nil {
		return nil, err
	}
	var stdin *os.File
	if b.Program.Stdin != "" {
		if stdin, err = os.Open(b.Program.Stdin); err != nil {
			return nil, err
		}
		cmd.Stdin = stdin
	}
	if adjust != nil {
		adjust(&cmd)
	}
	i := &Instance{runner: r, benchmark: b, binary: binary, cleanUp: func() { stdin.Close(); os.RemoveAll(dir) }}
	if i.Child, err = live.StartChild(ctx, cmd, dir); err != nil {
		i.cleanUp()
		return nil, err
	}
	return i, nil
}

// place returns the directory and the arguments for a version of a program. It runs where the
// user is, as its arguments may name files there, and sees the files of its own version.
func (r *Runner) place(tree edit.Snapshot, program *Program) (dir string, args []string, err error) {
	args = slices.Clone(program.Args)
	for i, arg := range args {
		if path := pathIn(arg); filepath.IsAbs(path) && edit.Within(r.Project.Root, path) {
			moved, err := r.Project.PathIn(tree, path)
			if err != nil {
				return "", nil, err
			}
			args[i] = strings.TrimSuffix(arg, path) + moved
		}
	}
	dir, err = r.Project.PathIn(tree, program.Dir)
	return dir, args, err
}

// pathIn returns the part of an argument that may name a file.
func pathIn(arg string) string {
	if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
		return value
	}
	return arg
}

// Close ends the process, and returns how it ended. It may be called again.
func (i *Instance) Close() proc.Outcome {
	defer i.cleanUp()
	return i.Stop()
}

// Run lets the program start and, if it is a service, waits until it answers.
func (i *Instance) Run(ctx context.Context) error {
	i.Started = time.Now()
	err := i.Release(ctx)
	if err == nil && i.benchmark.IsService() {
		err = i.awaitAnswer(ctx)
	}
	return err
}

// IsOver reports whether the process has exited, or is about to.
func (i *Instance) IsOver() bool {
	select {
	case <-i.Exiting():
	case <-i.Ended():
	default:
		return false
	}
	return true
}

func (i *Instance) wasExiting() bool {
	select {
	case <-i.Exiting():
		return true
	default:
		return false
	}
}

// Explain turns the error of a process that has died, or of a service that has
// exited, into a *Failure with the end of its output.
func (i *Instance) Explain(err error) error {
	if errors.As(err, new(*Failure)) || !errors.Is(err, live.ErrGone) && !(i.benchmark.IsService() && i.IsOver()) {
		return err
	}
	if !i.IsOver() {
		select { // its connection closes a moment before it is seen to have ended
		case <-i.Ended():
		case <-time.After(5 * time.Second):
		}
	}
	outcome := i.Close()
	f := i.Failure(Crashed, "ended with "+outcome.Status)
	if crash := crashLine.FindStringIndex(outcome.Output); crash != nil {
		f.Detail = "crashed"
		if at := i.runner.ownFrame(outcome.Output[crash[0]:]); at != "" {
			f.Detail += " at " + at
		}
		// The stacks of other goroutines would push the cause out of sight.
		before, stacks := outcome.Output[:crash[0]], strings.SplitAfter(outcome.Output[crash[0]:], "\n")
		f.Output = i.scrub(LastLines(before + strings.Join(stacks[:min(len(stacks), 9)], "")))
	} else if outcome.ExitCode == 0 && !i.benchmark.IsService() && !i.wasExiting() {
		f.Detail = "ended in a way that hotline could not catch, such as syscall.Exit, so its profiles are lost"
	}
	return f
}

// Failure ends the process, and returns an error with the end of its output.
func (i *Instance) Failure(kind FailureKind, detail string) *Failure {
	b := i.benchmark
	return &Failure{Package: b.Package.ImportPath, Benchmark: b.Label, IsProgram: true, Kind: kind, Detail: detail, Output: i.scrub(LastLines(i.Close().Output))}
}

// hung is Failure for a process that makes no headway. It adds where the user's code stands.
func (i *Instance) hung(ctx context.Context, detail string) *Failure {
	const mostPlaces = 3
	var places []string
	stacks, _ := i.Stacks(ctx) // the failure stands without them
	for stack := range strings.SplitSeq(string(stacks), "\n\n") {
		at := i.runner.ownFrame(stack)
		if at != "" && len(places) < mostPlaces && !slices.Contains(places, at) && !strings.Contains(stack, "/hotline_agent") && !strings.Contains(stack, ").Accept(") {
			places = append(places, at)
		}
	}
	if len(places) > 0 {
		detail += "; its goroutines were at " + strings.Join(places, ", ")
	}
	return i.Failure(Hung, detail)
}

// Output ends the process, and returns the end of what it printed.
func (i *Instance) Output() string { return i.scrub(i.Close().Output) }

// scrub removes the credentials that it may have logged, and the runtime's remark on the agent's profiling rate.
func (i *Instance) scrub(output string) string {
	output = strings.ReplaceAll(traffic.RedactURLs(output), "runtime: cannot set cpu profile rate until previous profile has finished.\n", "")
	output = traffic.ScrubArguments(output, i.benchmark.Program.Args)
	if i.benchmark.IsService() {
		return traffic.Scrub(output, i.benchmark.Program.Load.Requests)
	}
	return output
}

// AwaitExit waits until a program has done its work.
func (i *Instance) AwaitExit(ctx context.Context, patience time.Duration) error {
	select {
	case <-i.Exiting():
	case <-i.Ended():
		if !live.HooksOf(i.runner.Project.Env.GOROOT).Exit {
			return fmt.Errorf("%w: with this toolchain, only a return from main is caught", live.ErrGone)
		}
		return live.ErrGone
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(patience):
		return i.hung(ctx, fmt.Sprintf("did not finish in %v", patience.Round(time.Second)))
	}
	return nil
}

// runProgram makes one run of a program, or has a service answer n requests.
func (r *Runner) runProgram(ctx context.Context, build gotool.Build, b *Benchmark, n int, expected time.Duration) (Reading, error) {
	i, err := r.Launch(ctx, build, b, discardOutput)
	if err != nil {
		return Reading{}, err
	}
	defer i.Close()
	if b.IsService() {
		reading, err := i.serve(ctx, n, expected)
		return reading, i.Explain(err)
	}
	if err = i.Run(ctx); err == nil {
		err = i.AwaitExit(ctx, r.Patience+4*expected)
	}
	// All counts from the start of the process, or work could hide in a package's initialisation.
	wall := i.Startup + time.Since(i.Started)
	var after live.Vitals
	if err == nil {
		after, err = i.Vitals(ctx, false)
	}
	if err != nil {
		return Reading{}, i.Explain(err)
	}
	reading := readingOf(live.Vitals{At: i.Started.Add(-i.Startup)}, after, 1, wall)
	reading.ExitCode = i.Close().ExitCode
	return reading, nil
}

// discardOutput keeps hotline from competing with the program for a core.
func discardOutput(cmd *proc.Command) { cmd.Stdout = proc.Nowhere() }

// readingOf returns the cost of each of n operations that took each so long.
func readingOf(before, after live.Vitals, n int, each time.Duration) Reading {
	per := func(amount int64) float64 { return float64(amount) / float64(n) }
	r := Reading{Iterations: n, Wall: after.At.Sub(before.At), CPU: after.CPU - before.CPU, PerOp: map[string]float64{
		result.UnitTime:   float64(each),
		result.UnitCPU:    per(int64(after.CPU - before.CPU)),
		result.UnitBytes:  per(after.Allocated - before.Allocated),
		result.UnitAllocs: per(after.Objects - before.Objects),
		result.UnitPeak:   float64(cmp.Or(after.PeakRSS, after.System)),
	}}
	return r
}

// calibrateProgram finds how long a run takes and, for a service, how many requests make one.
func (r *Runner) calibrateProgram(ctx context.Context, build gotool.Build, b *Benchmark) (Pace, error) {
	start := time.Now()
	reading, err := r.runProgram(ctx, build, b, 0, r.Patience)
	if err != nil {
		return Pace{}, err
	}
	return Pace{
		Batch: reading.Iterations, NsPerOp: float64(reading.Wall) / float64(reading.Iterations), Setup: time.Since(start) - reading.Wall,
		BytesPerOp: reading.PerOp[result.UnitBytes], AllocsPerOp: reading.PerOp[result.UnitAllocs], ExitCode: reading.ExitCode,
	}, nil
}
