// Package optimize puts the steps in order: from a target to its findings, and
// from those to a change that is shown to be safe and to pay.
package optimize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/profile/fleet"
	"github.com/hotline/hotline/internal/profile/imported"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Options are the choices that all commands on packages share.
type Options struct {
	Workspace  *workspace.Workspace
	Targets    []string
	Build      gotool.Flags
	Benchmarks workload.Selection
	Short      bool
	Time       time.Duration // the budget for profiling
	// BenchTime is how long to profile each benchmark; 0 to share out Time.
	BenchTime time.Duration
	Out       string // the run folder; empty for one in the cache
	// TestsAsFallback lets tests stand in where there is no benchmark.
	TestsAsFallback bool
	Race            bool
	// Profiles are files made elsewhere, and Source is where their code is.
	Profiles []string
	Source   string
	Query    *fleet.Query  // for more of them
	Fleet    *fleet.Scrape // stands in for a target
	// Program, if set, makes the target a main package to run, and Remote stands in for a target.
	Program *workload.Program
	Remote  *Remote
	// Window is how long to profile either of those; 0 for the usual time.
	Window   time.Duration
	Notes    []string // for the result
	Progress *progress.Meter
	Book     *flame.Book // set if there is to be a page
}

// A session is one command's work on one project.
type session struct {
	Options
	project  *gotool.Project // nil for profiles whose source was not found
	matching *imported.Matching
	runner   *workload.Runner
	raw      *rundir.Dir
	header   result.Header
	// focus, if set, holds the packages that the user named, when the
	// benchmarks are borrowed from others.
	focus   []*gotool.Package
	program *workload.Benchmark // for Options.Program
	// crash is what ended a recording early, and cutShort says that the program's time ran out.
	// Both leave findings to show, but nothing to measure.
	crash, cutShort error
	usesFound       *uses
}

// leastPatience keeps a short --time from calling a slow start a hang.
const leastPatience = 5 * time.Second

func open(ctx context.Context, command string, options Options) (*session, error) {
	options.Progress.Step("loading " + strings.Join(options.Targets, " "))
	project, err := options.Workspace.Open(ctx, options.Targets, options.Build)
	if err != nil {
		return nil, err
	}
	s := &session{
		Options: options,
		project: project,
		runner:  &workload.Runner{Project: project, Short: options.Short, Patience: max(options.Time, leastPatience)},
		header:  result.Header{Schema: result.Schema, Command: command, Root: project.Root, GoVersion: project.Env.GOVERSION, Warnings: options.Notes},
	}
	if options.Program != nil {
		err = s.takeProgram()
	} else {
		err = s.borrowBenchmarks(ctx)
	}
	if err != nil {
		project.Close()
		return nil, explain(err)
	}
	return s, nil
}

// disk returns the code as it was on disk at the start.
func (s *session) disk() edit.Snapshot {
	if s.project == nil {
		return edit.Empty()
	}
	return s.project.Disk
}

// borrowBenchmarks turns to the neighbours of targets that have none.
func (s *session) borrowBenchmarks(ctx context.Context) error {
	own, _, err := workload.Families(s.disk(), s.project.Targets, s.Benchmarks)
	if err != nil || len(own) > 0 || s.Benchmarks.Bench.Text == "" {
		return err
	}
	neighbours, err := s.project.Neighbours(ctx)
	if err != nil {
		return err
	}
	neighbours = slices.DeleteFunc(neighbours, func(pkg *gotool.Package) bool {
		families, _, _ := workload.Families(s.disk(), []*gotool.Package{pkg}, s.Benchmarks)
		return len(families) == 0
	})
	if len(neighbours) == 0 {
		return nil
	}
	s.focus = slices.Clone(s.project.Targets)
	s.warn(fmt.Sprintf("The benchmarks are those of %s, as there are none to run in %s.",
		strings.Join(gotool.ImportPaths(neighbours), ", "), strings.Join(s.Targets, " ")))
	return s.project.AddTargets(ctx, neighbours...)
}

// inFocus reports whether the user has asked about a file.
func (s *session) inFocus(file string) bool {
	return s.focus == nil || slices.ContainsFunc(s.focus, func(pkg *gotool.Package) bool { return edit.Within(pkg.Dir, file) })
}

func (s *session) close() {
	if s.project != nil {
		s.project.Close()
	}
}

// startRunFolder waits until the input is known to be good, so that a mistyped
// command does not replace an earlier run.
func (s *session) startRunFolder() (err error) {
	if s.raw, err = rundir.Create(s.Workspace.Path(s.Out), s.header.Command); err == nil {
		s.header.RawData = s.raw.Path()
	}
	return err
}

func (s *session) warn(text string) {
	if !slices.Contains(s.header.Warnings, text) {
		s.header.Warnings = append(s.header.Warnings, text)
	}
}

// editedMeanwhile describes the files that are no longer as they were at the
// start, or returns "".
func (s *session) editedMeanwhile() string {
	var names []string
	for _, path := range s.disk().Drift().Paths() {
		if s.project.PackageOf(path) != nil || gotool.IsModuleFile(path) || !gotool.IsSource(path) {
			names = append(names, s.project.Relative(path))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return strings.Join(names, ", ") + " changed while hotline ran, so the results may not hold"
}

// explain adds the next step to an error that the user's code caused.
func explain(err error) error {
	if _, ok := errors.AsType[*gotool.Error](err); ok {
		return fmt.Errorf("the code does not compile:\n%w\nmend that first; \"go vet\" shows the same errors", err)
	}
	failure, ok := errors.AsType[*workload.Failure](err)
	if !ok {
		return err
	} else if failure.IsProgram {
		return explainProgram(err, failure)
	}
	skip := fmt.Sprintf("leave it out with --skip-bench '%s'", workload.ExactPattern(failure.Benchmark))
	if strings.HasPrefix(failure.Benchmark, workload.TestsBenchmark) {
		skip = "choose other tests with --run"
	}
	if failure.Kind == workload.Hung {
		return fmt.Errorf("%w\nif it hangs, mend it or %s; if it is only slow, raise --time", err, skip)
	}
	return fmt.Errorf("%w\nmend it, or %s", err, skip)
}
