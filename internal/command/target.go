package command

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workload/service"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Target is the code that the user has named, and how to run it.
type Target struct {
	Patterns []string
	Build    gotool.Flags
	Bench    bench.Options
	// Time is the budget for finding and profiling benchmarks, and about how long one may overrun.
	Time time.Duration
	// Program, if set, makes the target a main package to run. With a Load, it is a service.
	Program *program.Options
	Load    *load.Options
	Notes   []string // for the result
}

// Open loads the target, and chooses its workload.
func (j *Job) Open(ctx context.Context, target Target) error {
	j.Progress.Step("loading " + strings.Join(target.Patterns, " "))
	project, err := j.Workspace.Open(ctx, target.Patterns, target.Build)
	if err != nil {
		return err
	}
	j.Adopt(project)
	j.Warn(target.Notes...)

	const leastPatience = 5 * time.Second // or a short --time would call a slow start a hang
	patience := max(target.Time, leastPatience)
	if target.Program == nil {
		j.Workload = &bench.Suite{Options: target.Bench, Project: project, Patience: patience, Progress: j.Progress}
		return workload.Explain(j.borrowBenchmarks(ctx, target.Bench.Selection))
	}
	options := *target.Program
	options.Dir, options.Stdin, options.Limit = j.Workspace.Dir(), j.Workspace.Path(options.Stdin), target.Time
	main, err := program.NewMain(project, options, patience, j.Progress)
	if err != nil {
		return err
	}
	j.Workload = program.Program{Main: main}
	if target.Load != nil {
		j.Workload = service.New(main, target.Load)
	}
	return nil
}

// Adopt makes a project the job's own.
func (j *Job) Adopt(project *gotool.Project) {
	j.Project, j.Header.Root, j.Header.GoVersion = project, project.Root, project.Env.GOVERSION
}

// borrowBenchmarks adds the benchmarks of neighbouring packages, if the targets have none.
func (j *Job) borrowBenchmarks(ctx context.Context, selection bench.Selection) error {
	own, _, err := bench.Families(j.Disk(), j.Project.Targets, selection)
	if err != nil || len(own) > 0 || selection.Bench.Text == "" {
		return err
	}
	neighbours, err := j.Project.Neighbours(ctx)
	if err != nil {
		return err
	}
	neighbours = slices.DeleteFunc(neighbours, func(pkg *gotool.Package) bool {
		families, _, _ := bench.Families(j.Disk(), []*gotool.Package{pkg}, selection)
		return len(families) == 0
	})
	if len(neighbours) == 0 {
		return nil
	}
	j.focus = slices.Clone(j.Project.Targets)
	j.Warn(fmt.Sprintf("The benchmarks are those of %s, as there are none to run in %s.",
		strings.Join(gotool.ImportPaths(neighbours), ", "), j.Project.Typed))
	return j.Project.AddTargets(ctx, neighbours...)
}

// InFocus reports whether the user has asked about a file.
func (j *Job) InFocus(file string) bool {
	return j.focus == nil || slices.ContainsFunc(j.focus, func(pkg *gotool.Package) bool { return edit.Within(pkg.Dir, file) })
}

// HasFocus reports whether the benchmarks are borrowed, so that only a part of what they run is of interest.
func (j *Job) HasFocus() bool { return j.focus != nil }

// Discover builds a version, and returns what there is to run in it.
func (j *Job) Discover(ctx context.Context, snapshot edit.Snapshot, budget time.Duration) (workload.Discovery, error) {
	found, err := j.Workload.Discover(ctx, snapshot, budget)
	j.Warn(found.Notes...)
	return found, workload.Explain(err)
}

// A Remote is a process that is running already.
type Remote struct {
	URL    *url.URL
	Header traffic.Header
	TLS    *tls.Config
	Load   *load.Options // to put it under, if set
}

// Dial reaches the process.
func (r *Remote) Dial(ctx context.Context, meter *progress.Meter) (*live.Remote, error) {
	meter.Step("reaching " + traffic.Redact(r.URL))
	return live.Dial(ctx, r.URL, r.Header, r.TLS)
}
