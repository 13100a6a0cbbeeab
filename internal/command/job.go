// Package command holds what the commands share. Each is a package below this one, with Options of its own and
// a function Run. A Job is one such run, and a Target names the code that it works on and how to run that.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/profile/flame"
	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/revision"
)

// Output says where a command reports.
type Output struct {
	Out      string // the run folder; empty for one in the cache
	Progress *progress.Meter
	Book     *flame.Book // set if there is to be a page
	// OnOpen, if set, is given the job once it has read the user's code.
	OnOpen func(*Job)
}

// A Job is one run of a command: the result's header, the run folder and, once it is opened, the user's code.
type Job struct {
	Output
	Workspace *workspace.Workspace
	Header    result.Header
	Raw       *rundir.Dir
	Project   *gotool.Project // nil for profiles whose source was not found
	Workload  workload.Workload

	// focus, if set, holds the packages that the user named, when the benchmarks are borrowed from others.
	focus    []*gotool.Package
	testData edit.Data
}

// Begin returns the job of the command with the given name. The caller must Close it.
func Begin(ws *workspace.Workspace, name string, output Output) *Job {
	return &Job{Output: output, Workspace: ws, Header: result.Header{Schema: result.Schema, Command: name}}
}

// Close removes the job's temporary files.
func (j *Job) Close() {
	if j.Project != nil {
		j.Project.Close()
	}
}

// Warn adds notes to the result, each once.
func (j *Job) Warn(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(j.Header.Warnings, note) {
			j.Header.Warnings = append(j.Header.Warnings, note)
		}
	}
}

// Disk returns the code as it was on disk at the start.
func (j *Job) Disk() edit.Snapshot {
	if j.Project == nil {
		return edit.Empty()
	}
	return j.Project.Disk
}

// EditedFiles names those that are no longer as they were at the start, or returns "". It also works after Close.
func (j *Job) EditedFiles() string {
	var names []string
	for _, path := range j.Disk().Drift().Paths() {
		if j.Project.PackageOf(path) != nil || gotool.IsModuleFile(path) || !gotool.IsSource(path) {
			names = append(names, j.Project.Relative(path))
		}
	}
	for _, path := range j.testData.Edited() {
		names = append(names, j.Project.Relative(path))
	}
	return result.SomeOf(slices.Compact(slices.Sorted(slices.Values(names))), 8)
}

// EditedMeanwhile says that in a sentence, if there are any.
func (j *Job) EditedMeanwhile() string {
	if names := j.EditedFiles(); names != "" {
		return names + " changed while hotline ran, so the results may not hold"
	}
	return ""
}

// StartRunFolder waits until the input is known to be good, so that a mistyped
// command does not replace an earlier run.
func (j *Job) StartRunFolder() (err error) {
	if j.Raw, err = rundir.Create(j.Workspace.Path(j.Out), j.Header.Command); err == nil {
		j.Header.RawData = j.Raw.Path()
	}
	return err
}

// Save keeps a result in the run folder, unless the command was cut short before it had one.
func (j *Job) Save(r result.Report) error {
	if j.Raw == nil {
		return nil
	}
	return j.Raw.SaveResult(r)
}

// SaveRuns keeps the runs of a comparison, for benchstat.
func (j *Job) SaveRuns(c *measure.Comparison) error {
	return errors.Join(
		j.Raw.Save(rundir.File{Name: "old.txt", Kind: rundir.KindBenchmarks}, c.Text(measure.Old)),
		j.Raw.Save(rundir.File{Name: "new.txt", Kind: rundir.KindBenchmarks}, c.Text(measure.New)),
	)
}

// KeepChecked saves the files whose changed statements a judgement's coverage check lists, and the tests of its counterexamples.
func (j *Job) KeepChecked(checks []result.Check) error {
	for _, c := range checks {
		if err := j.keepTest(c.Counterexample, "counterexample"); err != nil {
			return err
		}
		for i := range c.OtherCounterexamples {
			if err := j.keepTest(&c.OtherCounterexamples[i], fmt.Sprint("counterexample", i+2)); err != nil {
				return err
			}
		}
		for name, text := range c.Files {
			if err := j.Raw.KeepSource(rundir.SideChecked, name, name, func() []byte { return text }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *Job) keepTest(found *result.Counterexample, name string) error {
	if found == nil || found.Test == "" {
		return nil
	}
	name += "_test.go.txt" // as the folder may lie in the user's module
	found.TestFile = filepath.Join(j.Raw.Path(), name)
	return j.Raw.Save(rundir.File{Name: name, Kind: rundir.KindTest}, []byte(found.Test))
}

// A Base is a revision of the user's code.
type Base struct {
	edit.Snapshot
	Commit    string
	Unapplied []edit.Unapplied
}

// Checkout returns a revision.
func (j *Job) Checkout(ctx context.Context, ref string) (*Base, error) {
	scratch, err := j.Project.TempDir("base")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	found, err := revision.Checkout(ctx, j.Project.Root, ref, scratch, j.matters)
	if err != nil {
		return nil, err
	}
	base := &Base{j.Disk().With(found.Tree), found.Commit, found.Unapplied}
	if module := j.Project.Env.GOMOD; module != "" && module != os.DevNull {
		if content, err := base.Read(module); err != nil || content == nil {
			return nil, fmt.Errorf("%s has no %s, so its code cannot be built as a module\nname a later revision, or commit the file", ref, j.Project.Relative(module))
		}
	}
	return base, nil
}

// matters reports whether a build or a test can depend on a file. Any can be read at run time, or included
// by C code. The exceptions are the Go files of modules that play no part.
func (j *Job) matters(path string) bool {
	if filepath.Ext(path) != ".go" && !gotool.IsModuleFile(path) || edit.Within(j.Project.Root, path) {
		return true
	}
	return slices.ContainsFunc(j.Project.Packages, func(pkg *gotool.Package) bool {
		return pkg.Module != nil && pkg.Module.Dir != "" && edit.Within(pkg.Module.Dir, path) || gotool.IsModuleFile(path) && edit.Within(filepath.Dir(path), pkg.Dir)
	})
}

// NewJudge returns a judge that measures the job's workload. It has no checks yet.
func (j *Job) NewJudge(goal judge.Goal, timePerBenchmark time.Duration) *judge.Judge {
	rig := func(ctx context.Context, old, new edit.Snapshot) (measure.Rig, error) {
		return measure.NewVersions(ctx, j.Project, j.Workload, old, new)
	}
	return &judge.Judge{Rig: rig, Goal: goal, TimePerBenchmark: timePerBenchmark, Progress: j.Progress}
}
