package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
)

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
			_, errs[i] = s.Project.Binary(ctx, s.profilingBuild(version, f.Package))
			return nil
		})
	}
	_ = group.Wait() // the first error in the user's order is the one to show
	return cmp.Or(errs...)
}

// RunOnce learns the names of sub-benchmarks, which only a run can tell. It
// starts nothing once the budget is spent. A benchmark that crashes or hangs
// is an error, a *Failure.
func (s *Suite) RunOnce(ctx context.Context, version edit.Snapshot, families []Family, budget time.Duration) (workload.Discovery, error) {
	var d workload.Discovery
	if err := s.build(ctx, version, families); err != nil {
		return d, err
	}
	deadline := time.Now().Add(budget)
	for i, family := range families {
		left := time.Until(deadline)
		if left <= 0 && len(d.Benchmarks) > 0 {
			d.LeaveOut(family.Package, family.Name, workload.OutOfTime)
			d.Unfinished = append(d.Unfinished, family.name(family.Name))
			continue
		}
		// One family may take more than its share, but not starve the others.
		share := min(left, 4*left/time.Duration(len(families)-i))
		if err := s.discover(ctx, version, family, s.Selection, share, &d); err != nil {
			return workload.Discovery{}, err
		}
	}
	for _, b := range d.Benchmarks {
		b.Units = d.Units
	}
	d.Spent = budget - time.Until(deadline)
	return d, nil
}

var errShareSpent = errors.New("the family's share of the budget is spent")

func (s *Suite) discover(ctx context.Context, version edit.Snapshot, family Family, sel Selection, share time.Duration, d *workload.Discovery) error {
	cpus := sel.CPUs
	if len(cpus) == 0 {
		cpus = []int{runtime.GOMAXPROCS(0)}
	}
	runCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	cmd, err := s.command(ctx, s.profilingBuild(version, family.Package), family.Package, sel.Bench.narrow(family.Name), cpus[0], 1)
	if err != nil {
		return err
	}
	start, found, running := time.Now(), 0, family.Name
	previous := start
	cmd.Args = append(cmd.Args, "-test.skip="+sel.Skip.Text)
	cmd.Watch = func(line string) bool {
		name, reading, ok := parseResult(line, cpus[0])
		if !ok {
			d.Units.Read(line)
			if _, skipped, ok := strings.Cut(line, "--- SKIP: "); ok {
				d.Skipped = append(d.Skipped, family.name(skipped))
			}
			if strings.HasPrefix(line, family.Name+"/") && !strings.ContainsAny(line, " \t") {
				running = line
				if found > 0 && time.Since(start) > share {
					stop(errShareSpent)
				}
			}
			return false
		}
		reading.Wall, previous = time.Since(previous), time.Now()
		for _, procs := range cpus {
			b := &workload.Benchmark{Package: family.Package, Kind: result.KindBenchmark, Name: name, Procs: procs, Label: name, First: reading}
			if len(cpus) > 1 {
				b.Label += "-" + strconv.Itoa(procs)
			}
			d.Benchmarks = append(d.Benchmarks, b)
		}
		found++
		return true
	}
	outcome, err := proc.Run(runCtx, cmd)
	switch {
	case errors.Is(err, errShareSpent):
		d.LeaveOut(family.Package, fmt.Sprintf("%s and what follows it", running), workload.OutOfTime)
		d.Unfinished = append(d.Unfinished, family.name(family.Name))
		return nil
	case err != nil:
		return err
	case outcome.OK() && (found > 0 || !strings.Contains(outcome.Output, "--- SKIP")):
		return nil
	}
	failure := s.failure(family.Package, running, outcome, cmd.Timeout)
	switch failure.Kind {
	case workload.Crashed, workload.Hung:
		return failure
	case workload.Failed:
		failure.Benchmark = family.Name
		d.Failures = append(d.Failures, failure)
	}
	d.LeaveOut(family.Package, failure.Benchmark, "it "+failure.Detail)
	return nil
}
