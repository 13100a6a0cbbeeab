package check

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/source"
	"github.com/hotline/hotline/internal/workload"
)

// A probed is a change built so that its changed statements tell when they run.
type probed struct {
	functions []*source.ChangedFunction
	probes    []source.Probe
	owners    []*source.ChangedFunction // of each probe
	files     edit.Tree
	log       string
	differs   bool         // the differential check failed
	compared  map[int]bool // the probes that the differential check ran
}

func (c *Checker) instrument(ctx context.Context, change *Change) (*probed, error) {
	if change.probed != nil {
		return change.probed, nil
	}
	paths := gotool.ImportPaths(change.changed)
	for _, at := range change.Leading {
		paths = append(paths, c.Project.PackageOf(at.File).ImportPath)
	}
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
	for _, at := range change.Leading {
		if file := after.File(at.File); file != nil && len(file.OnLine(at.Line)) > 0 {
			nodes := file.OnLine(at.Line)
			if statement, ok := source.Statement(nodes[len(nodes)-1]); ok {
				p.probes, p.owners = append(p.probes, source.Probe{File: file, Statement: statement}), append(p.owners, nil)
			}
		}
	}
	dir, err := c.Project.TempDir("probes")
	if err != nil {
		return nil, err
	}
	p.log = filepath.Join(dir, "log")
	p.files, err = source.Instrument(p.probes, p.log)
	change.probed = p
	return p, err
}

// coverage fails unless passing tests or the differential check run the change: some of it in every
// edited function, and all of it that the benchmarks run, where the gain is.
// It also shows that the overlay did reach the binaries.
func (c *Checker) coverage(ctx context.Context, change *Change) (result.Check, error) {
	p, err := c.instrument(ctx, change)
	if err != nil {
		return result.Check{}, err
	}
	if len(p.functions) == 0 && change.answersAgree {
		return passed("no statement of the module's changed; " + c.Program.Label + " ran with the change in it"), nil
	}
	if len(p.probes) == 0 {
		return skipped("no statement of the module's changed"), nil
	}
	if change.answersDiffer || change.hangs {
		return skipped("not run, as the " + string(c.programStep().Name) + " check failed"), nil
	}
	if p.differs {
		return skipped("not run, as the differential check failed"), nil
	}
	defer c.Project.Forget(change.Measured.With(p.files))
	tested, err := c.probeTests(ctx, change, p)
	benchmarked := map[int]bool{}
	if c.Program != nil && err == nil && len(tested) < len(p.probes) {
		if benchmarked, err = c.probeProgram(ctx, change.To, p); change.answersAgree {
			maps.Copy(tested, benchmarked)
		}
	}
	for _, b := range change.Benchmarks {
		if err == nil && len(tested) > 0 && len(tested) < len(p.probes) {
			var ran map[int]bool
			ran, err = c.probeBenchmark(ctx, change.Measured, p, b)
			maps.Copy(benchmarked, ran)
		}
	}
	if isComplaint(err) {
		return skipped("the code does not build with probes in it: " + firstLine(err.Error())), nil
	} else if err != nil {
		return result.Check{}, err
	}
	check := c.judgeCoverage(p, tested, benchmarked)
	check.Files = make(map[string][]byte)
	for id, probe := range p.probes {
		at := result.Position{File: c.Project.Relative(probe.File.Path), Line: probe.File.Line(probe.Statement.Node().Pos())}
		if check.Files[at.File] == nil {
			check.Files[at.File], _ = change.To.Read(probe.File.Path) // it has just been built
		}
		check.Statements = append(check.Statements, result.Statement{Position: at, Source: source.LineText(check.Files[at.File], at.Line), Ran: tested[id]})
	}
	if c.Program != nil && !change.answersAgree && check.Status == result.Failed {
		check.Detail += "; the " + string(c.programStep().Name) + " check does not count, as it was skipped"
	}
	return check, nil
}

// probeTests returns the probes that the differential check or a passing test has run.
func (c *Checker) probeTests(ctx context.Context, change *Change, p *probed) (map[int]bool, error) {
	ran := make(map[int]bool)
	maps.Copy(ran, p.compared)
	run := func(pkg *gotool.Package, tree edit.Tree, skip []string) error {
		if _, err := source.TakeProbeLog(p.log); err != nil || len(ran) == len(p.probes) {
			return err
		}
		if _, err := c.runTests(ctx, pkg, gotool.Build{Tree: tree.With(p.files)}, testRequest{skip: skip}); err != nil {
			return err
		}
		logged, err := source.TakeProbeLog(p.log)
		maps.Copy(ran, logged)
		return err
	}
	for _, pkg := range change.testable() {
		s, err := c.baseline(ctx, pkg)
		if err == nil && len(s.passing) > 0 && !slices.Contains(change.Incompatible, pkg.ImportPath) {
			err = run(pkg, change.Tested, s.unreliable())
		}
		if err != nil {
			return nil, err
		}
	}
	// A test that comes with the change shows the same behaviour only if the old code passes it too.
	for _, pkg := range change.newTests {
		onOld, err := c.runTests(ctx, pkg, gotool.Build{Tree: change.OldWithNewTests}, testRequest{})
		if err == nil && onOld.completed && slices.Contains(slices.Collect(maps.Values(onOld.status)), testPassed) {
			err = run(pkg, change.To, onOld.faulty())
		}
		if err != nil && !isComplaint(err) {
			return nil, err
		}
	}
	return ran, nil
}

func (c *Checker) probeBenchmark(ctx context.Context, tree edit.Tree, p *probed, b BenchmarkRun) (map[int]bool, error) {
	cmd, err := c.Runner.Command(ctx, gotool.Build{Tree: tree.With(p.files)}, b.Benchmark, b.Iterations)
	if err != nil {
		return nil, err
	}
	if _, err := proc.Run(ctx, cmd); err != nil {
		return nil, err
	}
	return source.TakeProbeLog(p.log)
}

// Reaching returns those of benchmarks that, in tree, may run the change.
func (c *Checker) Reaching(ctx context.Context, change *Change, tree edit.Tree, benchmarks []*workload.Benchmark) ([]*workload.Benchmark, error) {
	p, err := c.instrument(ctx, change)
	if err != nil {
		return nil, err
	}
	var reaching []*workload.Benchmark
	for _, b := range benchmarks {
		reaches := len(change.changed) > 0 && slices.ContainsFunc(change.affected, func(pkg *gotool.Package) bool { return pkg.ImportPath == b.Package.ImportPath })
		if reaches && change.onlyGo && len(p.probes) > 0 {
			ran, err := c.probeBenchmark(ctx, tree, p, BenchmarkRun{b, b.BriefIterations()})
			if err != nil && !isComplaint(err) {
				return nil, err
			}
			reaches = err != nil || len(ran) > 0
		}
		if reaches || !change.onlyGo {
			reaching = append(reaching, b)
		}
	}
	return reaching, nil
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
	case len(p.functions) == 0 && len(tested) == 0:
		return failed("no check ran a line that leads into the dependency", "")
	case len(p.functions) == 0:
		return passed("the checks ran " + result.Count(len(tested), "line") + " of yours leading into the dependency")
	case len(untested) > 0:
		return failed("no check ran the changed lines of "+list(untested), "")
	case len(missedHot) > 0:
		return failed("the benchmarks run changed lines that no check does: "+list(missedHot)+" of the new code", "")
	case len(missed) > 0:
		return passed(fmt.Sprintf("the checks ran %d of %d changed statements; not %s of the new code", len(tested), len(p.probes), list(missed)))
	}
	return passed(fmt.Sprintf("the checks ran %d of %s", len(tested), result.Count(len(p.probes), "changed statement")))
}
