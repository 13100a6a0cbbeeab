package bench

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// This file runs each benchmark function once, to learn the names of its sub-benchmarks.

// build builds the binaries that RunOnce and Profile run.
func (s *Suite) build(ctx context.Context, version edit.Snapshot, families []Family) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, len(families))
	for i, f := range families {
		if i > 0 && families[i-1].Package == f.Package {
			continue
		}
		group.Go(func() error {
			var build gotool.Build
			if build, errs[i] = s.profilingBuild(ctx, version, f.Package); errs[i] == nil {
				_, errs[i] = s.Project.Binary(ctx, build)
			}
			return nil
		})
	}
	_ = group.Wait() // the first error in the user's order is the one to show
	return cmp.Or(errs...)
}

// RunOnce learns the names of sub-benchmarks, which only a run can tell. Unless
// the search goes past crashes, a benchmark that crashes or hangs is an error, a *Failure.
func (s *Suite) RunOnce(ctx context.Context, version edit.Snapshot, families []Family, search workload.Search) (workload.Discovery, error) {
	var d workload.Discovery
	if err := s.build(ctx, version, families); err != nil {
		return d, err
	}
	deadline := time.Now().Add(search.Budget)
	var unstarted *gotool.Package
	for i, family := range families {
		left := time.Until(deadline)
		if family.Package == unstarted {
			d.LeaveOut(family.Package, family.Name, d.LeftOut[len(d.LeftOut)-1].Reason)
			continue
		} else if left <= 0 && len(d.Benchmarks) > 0 {
			d.LeaveOut(family.Package, family.Name, workload.OutOfTime)
			d.Unfinished = append(d.Unfinished, family.name(family.Name))
			continue
		}
		// One family may take more than its share, but not starve the others.
		share := workload.Search{Budget: min(left, 4*left/time.Duration(len(families)-i)), PastCrashes: search.PastCrashes}
		last, err := s.discover(ctx, version, family, s.Selection, share, &d)
		if err != nil {
			return workload.Discovery{}, err
		} else if last.hasHung {
			deadline = deadline.Add(s.Patience)
		}
		if last.failure != nil && !last.hasBegun {
			unstarted = family.Package
		}
	}
	for _, b := range d.Benchmarks {
		b.Units = d.Units
	}
	d.Spent = search.Budget - time.Until(deadline)
	return d, nil
}

// discover adds a family's benchmarks to d, and returns its last run.
func (s *Suite) discover(ctx context.Context, version edit.Snapshot, family Family, sel Selection, search workload.Search, d *workload.Discovery) (firstRun, error) {
	const mostCrashes = 5
	for crashes := 1; ; crashes++ {
		run, err := s.runFamily(ctx, version, family, sel, search.Budget)
		if err != nil {
			return run, err
		}
		hasCrashed := run.failure != nil && run.failure.Kind >= workload.Crashed
		if hasCrashed && !run.hasHung {
			if err := s.findCulprit(ctx, version, family, sel, search.Budget, &run); err != nil {
				return run, err
			}
		}
		if hasCrashed && !search.PastCrashes {
			return run, run.failure
		}
		// A crash also takes the sub-benchmarks that were still to come.
		if hasCrashed && !run.hasHung && run.running != family.Name && crashes < mostCrashes {
			run.addFailure(family, d)
			sel.Skip.Text = strings.TrimPrefix(sel.Skip.Text+"|"+workload.ExactPattern(run.running), "|")
			continue
		}
		if run.failure == nil && !run.isUnfinished && slices.ContainsFunc(run.names(), mayVary) {
			if slices.ContainsFunc(run.names(), mayHaveTime) {
				time.Sleep(time.Second)
			}
			again, err := s.runFamily(ctx, version, family, sel, search.Budget)
			if err != nil {
				return run, err
			}
			run.settleNames(again, family, d)
		}
		run.addTo(d, family, sel.cpus())
		return run, nil
	}
}

// findCulprit corrects a run that has crashed. The parent of a sub-benchmark that panics may report
// a result for it, and start the next ones, before the process dies. So the last few are tried alone. One
// try in fifty then ends the process before its panic does.
func (s *Suite) findCulprit(ctx context.Context, version edit.Snapshot, family Family, sel Selection, budget time.Duration, run *firstRun) error {
	const mostSuspects, tries = 2, 2
	suspects := slices.DeleteFunc(slices.Clone(run.started), func(name string) bool {
		isParent := slices.ContainsFunc(run.started, func(other string) bool { return strings.HasPrefix(other, name+"/") })
		return isParent || name == run.running || slices.Contains(run.skipped, family.name(name))
	})
	for _, name := range slices.Repeat(suspects[max(0, len(suspects)-mostSuspects):], tries) {
		sel.Bench, _ = ParsePattern(workload.ExactPattern(name)) // which is quoted
		alone, err := s.runFamily(ctx, version, family, sel, budget)
		if err != nil {
			return err
		} else if alone.failure != nil && alone.failure.Kind >= workload.Crashed && alone.running == name {
			run.running, run.failure = name, alone.failure
			run.results = slices.DeleteFunc(run.results, func(found firstResult) bool { return found.name == name })
			break
		}
	}
	return nil
}

// A firstRun is what one iteration of each of a family's benchmarks has shown.
type firstRun struct {
	results []firstResult
	skipped []result.BenchmarkName
	units   workload.Units
	outside string   // see workload.Benchmark
	started []string // sub-benchmarks
	running string   // the last to start
	failed  []string // the innermost sub-benchmarks that did
	failure *workload.Failure

	hasBegun, hasHung, isUnfinished bool
}

type firstResult struct {
	name string
	workload.Reading
}

func (r firstRun) names() (names []string) {
	for _, found := range r.results {
		names = append(names, found.name)
	}
	return names
}

var errShareSpent = errors.New("the family's share of the budget is spent")

func (s *Suite) runFamily(ctx context.Context, version edit.Snapshot, family Family, sel Selection, share time.Duration) (firstRun, error) {
	run, procs := firstRun{running: family.Name}, sel.cpus()[0]
	build, err := s.profilingBuild(ctx, version, family.Package)
	if err != nil {
		return run, err
	}
	cmd, err := s.command(ctx, build, family.Package, sel.Bench.narrow(family.Name), procs, 1)
	if err != nil {
		return run, err
	}
	dir, err := s.Project.TempDir("opened")
	if err != nil {
		return run, err
	}
	fileLog := filepath.Join(dir, "log")
	cmd.Args = append(cmd.Args, "-test.skip="+sel.Skip.Text, "-test.testlogfile="+fileLog)

	runCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	start, previous := time.Now(), time.Now()
	cmd.Watch = func(line string) bool {
		if name, reading, ok := parseResult(line, procs); ok {
			reading.Wall, previous = time.Since(previous), time.Now()
			run.results = append(run.results, firstResult{name, reading})
			return true
		}
		run.units.Read(line)
		if _, failed, ok := strings.Cut(line, "--- FAIL: "); ok && strings.HasPrefix(failed, family.Name+"/") && !slices.ContainsFunc(run.failed, func(name string) bool { return strings.HasPrefix(name, failed+"/") }) {
			run.failed = append(run.failed, failed)
		}
		if _, skipped, ok := strings.Cut(line, "--- SKIP: "); ok {
			run.skipped = append(run.skipped, family.name(skipped))
		}
		if strings.HasPrefix(line, family.Name+"/") && !strings.ContainsAny(line, " \t") {
			run.started = append(run.started, line)
			if run.running = line; len(run.results) > 0 && time.Since(start) > share {
				stop(errShareSpent)
			}
		}
		return false
	}
	outcome, err := proc.Run(runCtx, cmd)
	log, noLog := os.ReadFile(fileLog) // m.Run makes it first of all
	run.outside = edit.Stamp(s.Project.Outside(gotool.ParseFileLog([]byte(s.Project.Original(string(log))), family.Package.Dir).Opened))
	// TestMain may print PASS by itself.
	run.hasBegun, run.hasHung = hasBegun(outcome) && (noLog == nil || strings.Contains(outcome.Output, "goos: ")), outcome.TimedOut
	if run.isUnfinished = errors.Is(err, errShareSpent); run.isUnfinished {
		return run, nil
	}
	if err == nil && (!outcome.OK() || len(run.results) == 0 && (len(run.skipped) > 0 || !run.hasBegun)) {
		if run.failure = s.failure(family.Package, run.running, outcome, cmd.Timeout); !run.hasBegun && hasBegun(outcome) {
			run.failure.Detail = "ended with " + outcome.Status
			blameStart(run.failure, outcome)
		}
	}
	return run, err
}

func (r firstRun) addTo(d *workload.Discovery, family Family, cpus []int) {
	for _, found := range r.results {
		for _, procs := range cpus {
			b := &workload.Benchmark{Package: family.Package, Kind: result.KindBenchmark, Name: found.name, Procs: procs, Label: found.name, First: found.Reading, Outside: r.outside}
			if len(cpus) > 1 {
				b.Label += "-" + strconv.Itoa(procs)
			}
			d.Benchmarks = append(d.Benchmarks, b)
		}
	}
	d.Skipped, d.Units = append(d.Skipped, r.skipped...), append(d.Units, r.units...)
	if r.isUnfinished {
		d.LeaveOut(family.Package, r.running+" and what follows it", workload.OutOfTime)
		d.Unfinished = append(d.Unfinished, family.name(family.Name))
	} else if r.failure != nil {
		r.addFailure(family, d)
	}
}

func (r firstRun) addFailure(family Family, d *workload.Discovery) {
	if r.failure.Kind == workload.Failed { // the last to start need not be the one that failed
		r.failure.Benchmark = family.Name
		if len(r.failed) > 0 {
			r.failure.Benchmark = r.failed[0]
		}
	}
	if r.failure.Kind != workload.Silent || !r.hasBegun {
		d.Failures = append(d.Failures, r.failure)
	}
	d.LeaveOut(family.Package, r.failure.Benchmark, "it "+r.failure.Detail)
	for _, name := range r.failed[min(1, len(r.failed)):] {
		d.LeaveOut(family.Package, name, "it failed")
	}
}
