package command

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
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
	// BorrowsNothing leaves out the benchmarks of other packages, where the target has none.
	BorrowsNothing bool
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
		if j.focus = nil; !target.BorrowsNothing {
			err = j.borrowBenchmarks(ctx, target)
		}
		j.Workload = &bench.Suite{Options: target.Bench, Project: j.Project, Patience: patience, Progress: j.Progress}
		return workload.Explain(err)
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
	var testData []string
	for _, pkg := range project.Packages {
		if pkg.ForTest == "" && pkg.Module != nil && pkg.Module.Main {
			testData = append(testData, edit.FilesBelow(filepath.Join(pkg.Dir, "testdata"))...)
		}
	}
	j.testData = edit.Remember(testData)
	if j.OnOpen != nil {
		j.OnOpen(j)
	}
}

// Discover builds a version, and returns what there is to run in it. A borrowed benchmark that crashes is left out.
func (j *Job) Discover(ctx context.Context, snapshot edit.Snapshot, budget time.Duration) (workload.Discovery, error) {
	found, err := j.Workload.Discover(ctx, snapshot, workload.Search{Budget: budget, PastCrashes: j.HasFocus()})
	j.Warn(found.Notes...)
	if err == nil {
		for _, failure := range found.Failures {
			j.Warn(failure.Error())
		}
	}
	return found, workload.Explain(err)
}

// DiscoverOld is Discover for the version before a change. It leaves out the benchmarks that crash
// there, as the change may fix them. revision is that version's name in git, or "" if it is on the disk.
func (j *Job) DiscoverOld(ctx context.Context, snapshot edit.Snapshot, revision string, budget time.Duration) (workload.Discovery, error) {
	found, err := j.Workload.Discover(ctx, snapshot, workload.Search{Budget: budget, PastCrashes: true})
	j.Warn(found.Notes...)
	where := "Without the change"
	if revision != "" {
		where = "In " + revision
	}
	if err != nil && revision != "" {
		return found, workload.ExplainAt(err, revision)
	} else if err != nil && !errors.Is(err, workload.ErrNoBenchmarks) {
		return found, fmt.Errorf("without the change, %w", workload.Explain(err))
	}
	for i, left := range found.LeftOut {
		if slices.ContainsFunc(found.Failures, func(f *workload.Failure) bool { return f.Package == left.Package && f.Benchmark == left.Name }) {
			found.LeftOut[i].Reason = strings.ToLower(where[:1]) + where[1:] + ", " + left.Reason
		}
	}
	for _, failure := range found.Failures {
		j.Warn(fmt.Sprintf("%s, %v", where, failure))
	}
	return found, err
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
