// Package diagnose is "hotline diagnose". It profiles a workload, a running process or a fleet, or reads
// profiles that were made elsewhere, and ranks the hot lines with their causes.
package diagnose

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/fleet"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace"
)

// Options say what to diagnose. Remote, Fleet, or else Profiles or Query with no Patterns, stand in for the target.
type Options struct {
	command.Output
	command.Target
	Causes analysis.Causes
	Race   bool
	// BenchTime is how long to profile each benchmark; 0 to share out Time.
	BenchTime time.Duration
	// ProfileTime, if set, is shared out in place of Time, which still says when a benchmark hangs.
	ProfileTime time.Duration
	// LongestProfile, if set, is the most that one benchmark gets of that.
	LongestProfile time.Duration

	// Profiles are files made elsewhere, Query asks for more of them, and Source is where their code is.
	Profiles []string
	Query    *fleet.Query
	Source   string
	Remote   *command.Remote
	Fleet    *fleet.Scrape
	// Window is how long to profile either of the last two; 0 for the usual time.
	Window time.Duration
}

type diagnoser struct {
	*analysis.Analyzer
	options   Options
	diagnosis *result.Diagnosis
	traces    []traced
	// crash is what ended a recording early, or kept a part of it from being saved. It leaves findings to show.
	crash error
}

// Run profiles what the options name, and explains its hot lines. If a process is lost
// after something has been collected, it returns both a result and an error.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Diagnosis, error) {
	job := command.Begin(ws, "diagnose", options.Output)
	defer job.Close()
	d := newDiagnoser(job, options)
	if err := d.search().Check(ws); err != nil {
		return nil, err
	}
	var err error
	switch {
	case options.Remote != nil:
		err = d.diagnoseRemote(ctx)
	case options.Fleet != nil:
		err = d.diagnoseFleet(ctx)
	case len(options.Patterns) == 0:
		err = d.diagnoseFiles(ctx)
	default:
		_, err = d.diagnoseTarget(ctx)
	}
	if err != nil {
		return nil, err
	}
	d.diagnosis.Header = job.Header
	return d.diagnosis, errors.Join(d.crash, job.Raw.SaveResult(d.diagnosis))
}

// A Start is a diagnosis for fix to start from.
type Start struct {
	Diagnosis *result.Diagnosis
	Profiles  []*analysis.Profiled
	Analyzer  *analysis.Analyzer
}

// ForFixing opens and diagnoses a job's target. It is an error if the workload cannot be measured.
func ForFixing(ctx context.Context, job *command.Job, options Options) (Start, error) {
	d := newDiagnoser(job, options)
	profiles, err := d.diagnoseTarget(ctx)
	for _, p := range profiles {
		err = cmp.Or(err, p.Crash, p.CutShort)
	}
	return Start{d.diagnosis, profiles, d.Analyzer}, err
}

func newDiagnoser(job *command.Job, options Options) *diagnoser {
	return &diagnoser{Analyzer: &analysis.Analyzer{Job: job, CountTime: cmp.Or(options.ProfileTime, options.Time) / 4}, options: options, diagnosis: new(result.Diagnosis)}
}

func (d *diagnoser) diagnoseTarget(ctx context.Context) ([]*analysis.Profiled, error) {
	if err := d.Open(ctx, d.options.Target); err != nil {
		return nil, err
	}
	var files inputs
	var err error
	hasFiles := len(d.options.Profiles) > 0 || d.options.Query != nil
	if hasFiles {
		files, err = d.matchTargets(ctx)
	}
	if err == nil && d.options.Race {
		err = workload.CanDetectRaces(d.Project.Env)
	}
	if err != nil {
		return nil, err
	}
	found, err := d.Discover(ctx, d.Disk(), d.options.Time/3)
	if err != nil {
		return nil, err
	}
	if d.Raw == nil {
		if err := d.StartRunFolder(); err != nil {
			return nil, err
		}
	}
	if d.options.Race && d.options.Causes.Includes(rules.DataRace.Cause) {
		if d.diagnosis.Findings, err = d.findRaces(ctx, found.Benchmarks); err != nil {
			return nil, err
		}
	}
	profiles, err := d.profileAll(ctx, found)
	if err != nil {
		return nil, err
	}
	if len(profiles) == 0 && d.HasFocus() { // the benchmarks that it has borrowed do not run the target
		d.Close()
		d.options.BorrowsNothing, d.Header.Warnings = true, nil
		return d.diagnoseTarget(ctx)
	}
	d.listBenchmarks(profiles)
	if hasFiles {
		profiles = append(profiles, d.chargeImported(files, len(profiles)))
	}
	explained, err := d.Explain(ctx, d.Disk(), profiles, d.options.Causes)
	if err != nil {
		return nil, err
	}
	d.diagnosis.Findings, d.diagnosis.Functions = append(d.diagnosis.Findings, explained.Findings...), explained.Functions
	d.addTraces()
	if slices.ContainsFunc(found.Benchmarks, func(b *workload.Benchmark) bool { return b.Name == workload.TestsBenchmark }) {
		d.diagnosis.Suggestion, err = d.suggestBenchmark(ctx, explained.Entries, found.Benchmarks)
	}
	return profiles, err
}

// suggestBenchmark is for the first of the entries that one can call. A private function would be no help in place of a generic one.
func (d *diagnoser) suggestBenchmark(ctx context.Context, entries []analysis.Entry, benchmarks []*workload.Benchmark) (*result.Suggestion, error) {
	isExported := func(e analysis.Entry) bool { return e.Decl.Name.IsExported() }
	hasExported := slices.ContainsFunc(entries, isExported)
	i := slices.IndexFunc(entries, func(e analysis.Entry) bool {
		return bench.CanSuggest(e.File, e.Decl) && d.InFocus(e.File.Path) && (isExported(e) || !hasExported)
	})
	suite, ok := d.Workload.(*bench.Suite)
	if i < 0 || !ok {
		return nil, nil
	}
	file, decl := entries[i].File, entries[i].Decl
	d.Progress.Step("looking for the largest input of " + source.FunctionName(decl))
	arguments, err := suite.LargestCall(ctx, file, decl, benchmarks)
	return &result.Suggestion{
		Function: source.FunctionName(decl), File: strings.TrimSuffix(d.Project.Relative(file.Path), ".go") + "_bench_test.go", Code: bench.SuggestBenchmark(file, decl, arguments),
	}, err
}
