package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// race fails on a data race that the baseline does not have. A change that goroutines may feel cannot do without it.
func (c *Checker) race(ctx context.Context, change *Built, earlier Earlier) (result.Check, error) {
	check, err := c.detectRaces(ctx, change, earlier)
	why, isUnavailable := errors.AsType[workload.RaceUnavailable](err)
	if !isUnavailable {
		return check, err
	}
	p, err := c.probesOf(ctx, change)
	if err != nil {
		return result.Check{}, err
	}
	if check = skipped(string(why)); p.SharesState && !change.ByRules {
		check.NotChecked = []string{"the change touches state that goroutines may share, and races were not looked for: " + string(why)}
	}
	return check, nil
}

func (c *Checker) detectRaces(ctx context.Context, change *Built, earlier Earlier) (result.Check, error) {
	if err := workload.CanDetectRaces(c.Project.Env); err != nil {
		return result.Check{}, err
	}
	if c.isRefusedAlready(change, earlier) {
		return skipped(refusedAlready), nil
	}
	if latest[answersEvidence](earlier).hangs {
		return skipped("not run, as " + c.observer().Subject().Label + " hangs"), nil
	}
	const mostBenchmarks = 8 // the first spend most in the change
	benchmarks := change.benchmarks[:min(len(change.benchmarks), mostBenchmarks)]
	if len(change.benchmarks) > mostBenchmarks { // races show in parallel ones
		benchmarks = append(slices.Clone(benchmarks), parallelOnes(change, change.benchmarks[mostBenchmarks:])...)
	}
	type search func(context.Context, edit.Snapshot) ([]workload.Race, error)
	var searches []search
	for _, pkg := range change.testable() {
		searches = append(searches, func(ctx context.Context, version edit.Snapshot) ([]workload.Race, error) {
			return c.racePackage(ctx, earlier, pkg, version, benchmarks)
		})
	}
	if c.observer() != nil {
		searches = append(searches, c.raceProgram)
	}
	if len(searches) == 0 {
		return skipped("there is no test or benchmark to run"), nil
	}
	type outcome struct{ fresh, known []workload.Race }
	outcomes, err := each(ctx, searches, func(ctx context.Context, findRaces search) (o outcome, err error) {
		if o.fresh, err = findRaces(ctx, change.measured); err != nil {
			return o, err
		}
		// A race shows only on some runs, so the baseline gets several.
		const baselineRuns = 4
		for i := 0; i < baselineRuns && len(o.fresh) > 0; i++ {
			before, err := findRaces(ctx, c.Baseline)
			if err != nil {
				return o, err
			}
			o.known = append(o.known, before...)
			o.fresh = slices.DeleteFunc(o.fresh, func(r workload.Race) bool {
				return slices.ContainsFunc(before, func(old workload.Race) bool { return slices.Equal(functionsOf(old), functionsOf(r)) })
			})
		}
		return o, nil
	})
	detail := "no race in the tests"
	if c.observer() != nil {
		detail += " or in a run of " + c.observer().Subject().Label
	} else if len(benchmarks) > 0 {
		detail += " or in a short run of " + result.Count(len(benchmarks), "benchmark")
	}
	for _, o := range outcomes {
		if len(o.fresh) > 0 && err == nil {
			return failed("data race at "+c.placeOf(o.fresh[0]), o.fresh[0].Report), nil
		}
		if len(o.known) > 0 {
			detail = "no new race; there is one without the change too, at " + c.placeOf(o.known[0])
		}
	}
	return passed(detail), err
}

// parallelOnes returns those of benchmarks whose own code starts goroutines.
func parallelOnes(change *Built, benchmarks []*workload.Benchmark) []*workload.Benchmark {
	code := make(map[*gotool.Package]map[string]bench.Code)
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool {
		if code[b.Package] == nil {
			code[b.Package] = bench.BenchmarkCode(change.measured, b.Package)
		}
		words := strings.Fields(code[b.Package][b.Function().Benchmark].Text)
		return !slices.ContainsFunc(words, func(word string) bool { return word == "RunParallel" || word == "go" || word == "Go" })
	})
}

// functionsOf identifies a race across versions.
func functionsOf(r workload.Race) []string {
	var functions []string
	for _, access := range r.Accesses {
		functions = append(functions, access.Function)
	}
	return slices.Sorted(slices.Values(functions))
}

func (c *Checker) placeOf(r workload.Race) string {
	if len(r.Accesses) == 0 {
		return "a line outside the module"
	}
	return fmt.Sprintf("%s:%d", c.Project.Relative(r.Accesses[0].File), r.Accesses[0].Line)
}

func (c *Checker) racePackage(ctx context.Context, earlier Earlier, pkg *gotool.Package, tree edit.Snapshot, benchmarks []*workload.Benchmark) ([]workload.Race, error) {
	s, err := c.suiteOf(ctx, earlier, pkg)
	if err != nil {
		return nil, err
	}
	build := gotool.Build{Package: pkg.ImportPath, Snapshot: tree, Race: true}
	if _, err := c.Project.Binary(ctx, build); isComplaint(err) && !s.builds() || errors.Is(err, gotool.ErrNoTests) {
		return nil, nil
	} else if isComplaint(err) {
		return nil, workload.RaceUnavailable("the tests do not build with -race: " + gotool.FirstLine(err))
	} else if err != nil {
		return nil, err
	}
	reports := &workload.RaceReader{Project: c.Project}
	if s.unusable == "" || !s.builds() {
		run, err := c.runTests(ctx, pkg, build, testRequest{skip: s.fatal, env: []string{workload.RaceOptions}, watch: reports.Read})
		if err != nil {
			return nil, err
		}
		if err := reports.Conclusive(pkg, run.Outcome); err != nil {
			return nil, err
		}
	}
	for _, b := range benchmarks {
		if b.Package.ImportPath != pkg.ImportPath {
			continue
		}
		if err := c.Workload.RunForRaces(ctx, tree, b, reports); err != nil {
			return nil, err
		}
	}
	return reports.Races, nil
}
