package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
)

// A race is one report of the race detector.
type race struct {
	report string
	// functions, the user's innermost in each access, identify it across versions.
	functions []string
	at        string
}

// A raceUnavailable says why the race detector could not do its work.
type raceUnavailable string

func (r raceUnavailable) Error() string { return string(r) }

// race fails on a data race that the baseline does not have.
func (c *Checker) race(ctx context.Context, change *Change) (result.Check, error) {
	if c.Project.Env.CGOEnabled != "1" && c.Project.Env.GOOS != "darwin" {
		return skipped("the race detector needs cgo and a C compiler"), nil
	}
	packages := change.testable()
	if len(packages) == 0 {
		return skipped("there is no test or benchmark to run"), nil
	}
	type outcome struct{ fresh, known []race }
	outcomes, err := each(ctx, packages, func(ctx context.Context, pkg *gotool.Package) (o outcome, err error) {
		if o.fresh, err = c.findRaces(ctx, pkg, change.Measured, change.Benchmarks); err != nil {
			return o, err
		}
		// A race shows only on some runs, so the baseline gets several.
		const baselineRuns = 4
		for i := 0; i < baselineRuns && len(o.fresh) > 0; i++ {
			before, err := c.findRaces(ctx, pkg, c.Baseline, change.Benchmarks)
			if err != nil {
				return o, err
			}
			o.known = append(o.known, before...)
			o.fresh = slices.DeleteFunc(o.fresh, func(r race) bool {
				return slices.ContainsFunc(before, func(old race) bool { return slices.Equal(old.functions, r.functions) })
			})
		}
		return o, nil
	})
	detail := "no race in the tests"
	if len(change.Benchmarks) > 0 {
		detail += " or in a short run of " + result.Count(len(change.Benchmarks), "benchmark")
	}
	for _, o := range outcomes {
		if len(o.fresh) > 0 && err == nil {
			return failed("data race at "+o.fresh[0].at, o.fresh[0].report), nil
		}
		if len(o.known) > 0 {
			detail = "no new race; there is one without the change too, at " + o.known[0].at
		}
	}
	if why, ok := errors.AsType[raceUnavailable](err); ok {
		return skipped(string(why)), nil
	}
	return passed(detail), err
}

// The detector otherwise sleeps for a second before the process exits.
const raceOptions = "GORACE=atexit_sleep_ms=0"

func (c *Checker) findRaces(ctx context.Context, pkg *gotool.Package, tree edit.Tree, benchmarks []BenchmarkRun) ([]race, error) {
	s, err := c.baseline(ctx, pkg)
	if err != nil {
		return nil, err
	}
	build := gotool.Build{Package: pkg.ImportPath, Tree: tree, Race: true}
	if _, err := c.Project.TestBinary(ctx, build); isComplaint(err) && !s.builds() {
		return nil, nil
	} else if isComplaint(err) {
		return nil, raceUnavailable("the tests do not build with -race: " + firstLine(err.Error()))
	} else if err != nil {
		return nil, err
	}
	reports := raceReader{project: c.Project}
	verify := func(outcome proc.Outcome) error {
		switch {
		case len(reports.races) > 0:
		case outcome.TimedOut:
			return raceUnavailable(fmt.Sprintf("%s does not finish in time under the race detector", pkg.ImportPath))
		case !outcome.OK() && strings.Contains(outcome.Output, "ThreadSanitizer"):
			return raceUnavailable("the race detector does not work here: " + firstLine(outcome.Output))
		}
		return nil
	}
	if s.unusable == "" || !s.builds() {
		run, err := c.runTests(ctx, pkg, build, testRequest{skip: s.fatal, env: []string{raceOptions}, watch: reports.read})
		if err != nil {
			return nil, err
		}
		if err := verify(run.Outcome); err != nil {
			return nil, err
		}
	}
	for _, b := range benchmarks {
		if b.Package.ImportPath != pkg.ImportPath {
			continue
		}
		// Several threads make a parallel benchmark's goroutines meet.
		const leastProcs = 4
		parallel := *b.Benchmark
		parallel.Procs = max(parallel.Procs, leastProcs)
		cmd, err := c.Runner.Command(ctx, build, &parallel, b.Iterations)
		if err != nil {
			return nil, err
		}
		cmd.Env = append(cmd.Env, raceOptions)
		cmd.Watch = func(line string) bool { reports.read(line); return false }
		outcome, err := proc.Run(ctx, cmd)
		if err != nil {
			return nil, err
		}
		if err := verify(outcome); err != nil {
			return nil, err
		}
	}
	return reports.races, nil
}

// A raceReader picks the race detector's reports out of a program's output.
type raceReader struct {
	project *gotool.Project
	races   []race
	lines   []string // of the report that is being read
}

const maxRaces = 100

func (r *raceReader) read(line string) {
	switch {
	case strings.HasSuffix(line, "WARNING: DATA RACE") && len(r.races) < maxRaces:
		r.lines = []string{"WARNING: DATA RACE"}
	case r.lines == nil:
	case strings.HasPrefix(line, "=================="):
		r.races, r.lines = append(r.races, r.parse(strings.Join(r.lines, "\n"))), nil
	default:
		r.lines = append(r.lines, line)
	}
}

var raceFrame = regexp.MustCompile(`(?m)^  (\S.*)\(\)\n\s+(.+):(\d+)(?: \+0x\w+)?$`)

func (r *raceReader) parse(report string) race {
	found := race{}
	accesses := strings.SplitN(report, "\n\n", 3)
	accesses = accesses[:min(2, len(accesses))]
	for _, access := range accesses {
		for _, m := range raceFrame.FindAllStringSubmatch(access, -1) {
			if pkg := r.project.PackageOf(m[2]); pkg == nil && edit.Within(r.project.Root, m[2]) || pkg != nil && r.project.Owns(pkg) {
				found.functions = append(found.functions, m[1])
				found.at = cmp.Or(found.at, r.project.Relative(m[2])+":"+m[3])
				break
			}
		}
	}
	slices.Sort(found.functions)
	found.at = cmp.Or(found.at, "a line outside the module")
	found.report = strings.ReplaceAll(strings.Join(accesses, "\n\n"), filepath.ToSlash(r.project.Root)+"/", "")
	return found
}
