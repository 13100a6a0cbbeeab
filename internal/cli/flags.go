package cli

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/command/diagnose"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// workloadFlags choose and build the workload.
type workloadFlags struct {
	diagnose.Options
	program programFlags
	fleet   fleetFlags
}

func (f *workloadFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.Target = command.DefaultTarget()
	flags.Var((*patternValue)(&f.Bench.Bench), "bench", "run the benchmarks that match, as go test does")
	flags.Var((*patternValue)(&f.Bench.Skip), "skip-bench", "skip the benchmarks that match")
	flags.IntSliceVar(&f.Bench.CPUs, "cpu", nil, "run each benchmark with these values of GOMAXPROCS")
	flags.BoolVar(&f.Bench.Short, "short", false, "tell slow tests and benchmarks to shorten their run")
	flags.Var((*patternValue)(&f.Bench.Run), "run", "use the tests and examples that match as the workload")
	flags.StringArrayVar(&f.Build.Args, "args", nil, "pass the `rest` of the command line to the test binary, as go test does")
	f.addProcess(cmd)
}

// addProcess adds the flags that are not for benchmarks alone.
func (f *workloadFlags) addProcess(cmd *cobra.Command) {
	f.program.add(cmd)
	addBuildFlags(cmd, &f.Build)
	addOutFlag(cmd, &f.Out)
}

func addBuildFlags(cmd *cobra.Command, build *gotool.Flags) {
	cmd.Flags().StringVar(&build.Tags, "tags", "", "build tags, separated by commas")
	cmd.Flags().StringVar(&build.LDFlags, "ldflags", "", "flags for the linker")
}

func (f *workloadFlags) addSource(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Source, "source", "", "the `dir` of the module that a URL or a profile belongs to (default: detected)")
}

func addOutFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "out", "", "save the profiles and other raw data in `dir` (default: in your cache directory)")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
}

func (f *workloadFlags) addProfiling(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.Race, "race", false, "also look for data races, in a separate run")
	cmd.Flags().Var((*durationValue)(&f.Time), "time", "time limit for profiling; a service is profiled for 5s or 10s unless you set this")
	f.fleet.addQuery(cmd)
	cmd.Flags().Var((*durationValue)(&f.BenchTime), "benchtime", "profile each benchmark for this long (default: 0.5s to 2s)")
}

// options completes the flags with the command's arguments.
func (f *workloadFlags) options(cmd *cobra.Command, args []string) (diagnose.Options, error) {
	options, dash := f.Options, cmd.ArgsLenAtDash()
	args, programArgs := splitArgs(cmd, args)
	switch {
	case slices.ContainsFunc(f.Bench.CPUs, func(n int) bool { return n < 1 }):
		return options, errors.New("--cpu takes numbers from 1 up, such as 1,4")
	case slices.Contains(args, ""):
		return options, errors.New("a target is empty\nname a directory or an import path")
	}
	if options.Patterns = args; len(args) == 0 {
		options.Patterns = command.DefaultTarget().Patterns
	}
	places := &options.Profiles
	if cmd.Name() == "diagnose" {
		places = &options.Patterns
	}
	if err := f.fleet.applyQuery(cmd, &options, &f.program, places); err != nil || options.Query != nil && cmd.Name() == "diagnose" {
		return options, err
	}
	if isFleet, err := f.fleet.applyScrape(cmd, &options, &f.program); isFleet {
		return options, err
	}
	runsAlways := cmd.Name() == "watch" && !slices.ContainsFunc(args, isURL)
	if err := f.program.apply(cmd, &options, programArgs, dash >= 0 || runsAlways); err != nil {
		return options, err
	}
	if options.Program != nil || options.Remote != nil {
		if cmd.Flags().Changed("time") && (cmd.Flags().Lookup("race") != nil || cmd.Name() == "record") { // elsewhere it is the time for measuring
			options.Window = options.Time
			if options.Program != nil {
				options.Program.Window = options.Time
			}
		} else if cmd.Flags().Changed("time") {
			options.Time = max(options.Time, time.Duration(*cmd.Flags().Lookup("time").Value.(*durationValue))) // a run may take that long
		}
		options.Notes = f.program.requests.notes
		if options.Source != "" && options.Remote == nil {
			return options, errors.New("--source is for a URL or for profile files; a program's source is its target")
		}
		return options, f.program.consent(cmd, options)
	}
	if options.Bench.Bench.Text == "" {
		return options, errors.New("--bench is empty, which matches nothing\nleave it out to run all benchmarks")
	}
	if given := cmd.Flags().Changed; given("run") && options.Bench.Run.Text == "" {
		return options, errors.New("--run is empty\nname the tests to use, as in --run Parse")
	} else if given("run") && !given("bench") {
		options.Bench.Bench = bench.Pattern{}
	} else {
		options.Bench.TestsAsFallback = cmd.Name() != "compare" && !given("run") && !given("bench")
	}
	return options, nil
}

// splitArgs returns the targets, and the program's arguments, which follow --.
func splitArgs(cmd *cobra.Command, args []string) (targets, programArgs []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && dash <= len(args) {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func addCauseFlags(cmd *cobra.Command, causes *analysis.Causes) {
	cmd.Flags().Var((*causesValue)(&causes.Only), "only", "consider only these causes, separated by commas")
	cmd.Flags().Var((*causesValue)(&causes.Skip), "skip", "ignore these causes, separated by commas")
}

func addCheckFlags(cmd *cobra.Command, options *command.CheckOptions) {
	*options = command.DefaultChecks()
	cmd.Flags().StringSliceVar(&options.Ignore, "ignore", nil, "allow this `field` of the responses or the output to differ; may be repeated")
	cmd.Flags().Var((*patternValue)(&options.Tests), "tests", "check changes with only the tests that match, as go test -run does")
	cmd.Flags().Var((*durationValue)(&options.TestTimeout), "test-timeout", "time limit for each package's tests")
	cmd.Flags().Var((*kindsValue)(&options.Allow), "allow", "accept differences of this kind: "+result.JoinKinds(result.AllowableKinds(), ", ")+"; may be repeated")
	cmd.Flags().StringArrayVar(&options.Corpus, "corpus", nil, "also compare old and new on the inputs in this file or folder (`path`); may be repeated")
	cmd.Flags().Var((*effortValue)(&options.Effort), "effort", "time limit for the search for differences (default: about 8s, and less on a second try)")
	cmd.Flags().Uint64Var(&options.Seed, "seed", options.Seed, "the same `number` gives the same search for differences")
}

func addBaseFlag(cmd *cobra.Command, base *string) {
	cmd.Flags().StringVar(base, "base", "HEAD", "the git `revision` to compare the working tree with")
}

func addTimeFlag(cmd *cobra.Command, perBenchmark *time.Duration, initial time.Duration) {
	*perBenchmark = initial
	cmd.Flags().Var((*durationValue)(perBenchmark), "time", "time limit for measuring each benchmark")
}

func addMarginFlag(cmd *cobra.Command, margin *float64) {
	*margin = judge.DefaultMargin
	cmd.Flags().Var((*percentValue)(margin), "margin", "treat a difference smaller than this as no change")
}

func addGoalFlags(cmd *cobra.Command, goal *judge.Goal) {
	addMarginFlag(cmd, &goal.Margin)
	cmd.Flags().Var((*requirementsValue)(&goal.Require), "require", "the least gain that counts, such as time=20%; also cpu, bytes and allocs; may be repeated")
}

func addBudgetFlag(cmd *cobra.Command, budget *time.Duration) {
	cmd.Flags().Var((*durationValue)(budget), "budget", "time limit for the whole command, which then reports what is settled")
	cmd.Flags().Lookup("budget").DefValue = ""
}
