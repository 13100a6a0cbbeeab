package check

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/source"
)

// A probed is a change built so that its changed statements tell when they run.
type probed struct {
	functions []*source.ChangedFunction
	probes    []source.Probe
	owners    []*source.ChangedFunction // of each probe
	tree      edit.Tree
	log       string
}

func (c *Checker) instrument(ctx context.Context, change *Change) (*probed, error) {
	paths := gotool.ImportPaths(change.changed)
	after, err := source.Load(ctx, c.Project.Tool, change.To, paths...)
	if err != nil {
		return nil, err
	}
	p := new(probed)
	for _, pkg := range after.Packages {
		var earlier *source.Package
		if before, err := source.Load(ctx, c.Project.Tool, change.From, pkg.Listed.ImportPath); err == nil {
			earlier = before.Packages[0]
		} else if !isComplaint(err) { // a complaint means that the package is new
			return nil, err
		}
		p.functions = append(p.functions, pkg.ChangedFunctions(earlier)...)
	}
	for _, fn := range p.functions {
		for _, statement := range fn.Statements {
			p.probes, p.owners = append(p.probes, source.Probe{File: fn.File, Statement: statement}), append(p.owners, fn)
		}
	}
	dir, err := c.Project.TempDir("probes")
	if err != nil {
		return nil, err
	}
	p.log = filepath.Join(dir, "log")
	files, err := source.Instrument(p.probes, p.log)
	p.tree = change.To.With(files)
	return p, err
}

// coverage fails unless passing tests run the change: some of it in every
// edited function, and all of it that the benchmarks run, where the gain is.
// It also shows that the overlay did reach the binaries.
func (c *Checker) coverage(ctx context.Context, change *Change) (result.Check, error) {
	p, err := c.instrument(ctx, change)
	if err != nil {
		return result.Check{}, err
	}
	if len(p.probes) == 0 {
		return skipped("no statement of the module's changed"), nil
	}
	defer c.Project.Forget(p.tree)
	tested, err := c.probeTests(ctx, change, p)
	benchmarked := map[int]bool{}
	if err == nil && len(tested) > 0 && len(tested) < len(p.probes) {
		benchmarked, err = c.probeBenchmarks(ctx, change, p)
	}
	if isComplaint(err) {
		return skipped("the code does not build with probes in it: " + firstLine(err.Error())), nil
	} else if err != nil {
		return result.Check{}, err
	}
	return c.judgeCoverage(p, tested, benchmarked), nil
}

func (c *Checker) probeTests(ctx context.Context, change *Change, p *probed) (map[int]bool, error) {
	ran := make(map[int]bool)
	for _, pkg := range withTests(change.affected) {
		s, err := c.baseline(ctx, pkg)
		if err != nil {
			return nil, err
		}
		if len(s.passing) == 0 || len(ran) == len(p.probes) {
			continue
		}
		if _, err := c.runTests(ctx, pkg, gotool.Build{Tree: p.tree}, testRequest{skip: s.unreliable(), timeout: s.patience()}); err != nil {
			return nil, err
		}
		logged, err := source.TakeProbeLog(p.log)
		if err != nil {
			return nil, err
		}
		maps.Copy(ran, logged)
	}
	return ran, nil
}

func (c *Checker) probeBenchmarks(ctx context.Context, change *Change, p *probed) (map[int]bool, error) {
	for _, b := range change.Benchmarks {
		binary, err := c.Project.TestBinary(ctx, gotool.Build{Package: b.Package.ImportPath, Tree: p.tree})
		if err != nil {
			return nil, err
		}
		if _, err := proc.Run(ctx, c.Runner.Command(binary, b.Benchmark, b.Iterations)); err != nil {
			return nil, err
		}
	}
	return source.TakeProbeLog(p.log)
}

func (c *Checker) judgeCoverage(p *probed, tested, benchmarked map[int]bool) result.Check {
	var missed, missedHot, untested []string
	reached := make(map[*source.ChangedFunction]bool)
	for id, probe := range p.probes {
		at := fmt.Sprintf("%s:%d", c.Project.Relative(probe.File.Path), probe.File.Line(probe.Statement.Node().Pos()))
		switch {
		case tested[id]:
			reached[p.owners[id]] = true
		case benchmarked[id]:
			missedHot = append(missedHot, at)
		default:
			missed = append(missed, at)
		}
	}
	for _, fn := range p.functions {
		if !reached[fn] && len(fn.Statements) > 0 && (fn.Edited || len(tested) == 0) {
			untested = append(untested, fn.Name)
		}
	}
	switch {
	case len(untested) > 0:
		return failed("no passing test runs the changed lines of "+list(untested), "")
	case len(missedHot) > 0:
		return failed("the benchmarks run changed lines that no passing test does: "+list(missedHot)+" of the new code", "")
	case len(missed) > 0:
		return passed(fmt.Sprintf("the tests ran %d of %d changed statements; not %s of the new code", len(tested), len(p.probes), list(missed)))
	}
	return passed(fmt.Sprintf("the tests ran %d of %s", len(tested), result.Count(len(p.probes), "changed statement")))
}
