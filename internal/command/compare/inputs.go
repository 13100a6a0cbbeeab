package compare

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A side is a version of the code, with its benchmarks.
type side struct {
	snapshot edit.Snapshot
	workload.Discovery
}

// A pinning is how much of the base's tests a package has on the new side.
type pinning int

const (
	testsAndData pinning = iota
	dataOnly
	unpinned
)

// pinInputs returns the working tree with the base's test files and testdata, so that both sides
// do the same work. A package whose benchmarks do not build or run like that keeps its own test
// files and, if that is not enough, its own testdata.
func (c *comparer) pinInputs(ctx context.Context, old, working side) (side, error) {
	inputs, err := c.changedInputs(old.snapshot)
	if err != nil {
		return side{}, err
	}
	suite, isSuite := c.Workload.(*bench.Suite)
	if !isSuite {
		return side{c.Disk().With(pin(inputs, nil)), working.Discovery}, nil
	}
	families := familiesOf(old.Benchmarks)
	pinnings := make(map[string]pinning) // by directory
	for dir := range families {
		pinnings[dir] = testsAndData
	}
	wanted := workload.InBoth(old.Benchmarks, working.Benchmarks)
	for {
		pinned := side{snapshot: c.Disk().With(pin(inputs, pinnings))}
		if len(pinned.snapshot.Edits()) == 0 {
			return working, nil
		}
		c.Progress.Step("building the new code with the base's benchmarks")
		fits := true
		for _, dir := range slices.Sorted(maps.Keys(families)) {
			found, runs, err := c.rehearse(ctx, suite, pinned.snapshot, families[dir])
			if err != nil {
				return side{}, err
			}
			lacksOne := slices.ContainsFunc(wanted, func(b *workload.Benchmark) bool { return b.Package.Dir == dir && !b.IsIn(found.Benchmarks) })
			if (!runs || lacksOne) && pinnings[dir] != unpinned {
				pinnings[dir]++
				fits = false
			}
			pinned.Benchmarks, pinned.Units = append(pinned.Benchmarks, found.Benchmarks...), append(pinned.Units, found.Units...)
		}
		if fits {
			return pinned, nil
		}
	}
}

// familiesOf returns the functions of benchmarks, by their package's directory.
func familiesOf(benchmarks []*workload.Benchmark) map[string][]bench.Family {
	families := make(map[string][]bench.Family)
	for _, b := range benchmarks {
		if family := (bench.Family{Package: b.Package, Name: b.Function().Benchmark}); !slices.Contains(families[b.Package.Dir], family) {
			families[b.Package.Dir] = append(families[b.Package.Dir], family)
		}
	}
	return families
}

// rehearse runs each benchmark of one package once. It is no error if they do not build.
func (c *comparer) rehearse(ctx context.Context, suite *bench.Suite, snapshot edit.Snapshot, families []bench.Family) (found workload.Discovery, runs bool, err error) {
	found, err = suite.RunOnce(ctx, snapshot, families, workload.Search{Budget: c.options.Time, PastCrashes: true})
	if errors.As(err, new(*gotool.Error)) {
		return found, false, nil
	}
	return found, err == nil, err
}

// changedInputs returns the base's version of each test file and file of testdata that differs in the working tree.
func (c *comparer) changedInputs(base edit.Snapshot) (edit.Tree, error) {
	changes, err := edit.Changes(base, c.Disk())
	inputs := make(edit.Tree)
	for _, f := range changes {
		if gotool.IsTest(f.Path) {
			inputs[f.Path] = f.Before
		}
	}
	// What is built into the code under test is part of the change, wherever it lies.
	for _, pkg := range c.Project.Packages {
		for _, path := range slices.Concat(pkg.Sources(), pkg.Embedded(), pkg.Foreign()) {
			delete(inputs, path)
		}
	}
	return inputs, err
}

// pin returns those of the inputs that the pinnings call for. Testdata that belongs to no package may be read by any.
func pin(inputs edit.Tree, pinnings map[string]pinning) edit.Tree {
	pinned := maps.Clone(inputs)
	maps.DeleteFunc(pinned, func(path string, _ []byte) bool {
		if p, isMeasured := pinnings[filepath.Dir(path)]; isMeasured || !gotool.IsTestData(path) {
			return !isMeasured || p != testsAndData
		}
		for dir, p := range pinnings {
			if p == unpinned && isDataOf(dir, path) {
				return true
			}
		}
		return false
	})
	return pinned
}

func isDataOf(dir, path string) bool { return edit.Within(filepath.Join(dir, "testdata"), path) }

// inputGaps returns a gap for each benchmark function that may not do the same work in two versions.
func (c *comparer) inputGaps(ctx context.Context, old, new edit.Snapshot, benchmarks []*workload.Benchmark) (gaps []result.Gap, err error) {
	changes, err := edit.Changes(old, new)
	if err != nil {
		return nil, err
	}
	if process, ok := c.Workload.(program.Process); ok {
		return c.argumentGaps(process.Launcher(), changes), nil
	}
	oldCode, err := bench.CodeOfTargets(ctx, c.Project, old)
	if err != nil {
		return nil, err
	}
	newCode, err := bench.CodeOfTargets(ctx, c.Project, new)
	if err != nil {
		return nil, err
	}
	own, err := c.Project.ListOwn(ctx, new)
	if err != nil {
		return nil, err
	}
	for _, b := range benchmarks {
		name := b.Function()
		if slices.ContainsFunc(gaps, func(g result.Gap) bool { return g.BenchmarkName == name }) {
			continue
		}
		gap := result.Gap{Kind: result.GapOtherInput, BenchmarkName: name, Remedy: "commit that change on its own, or leave the benchmark out with --skip-bench"}
		before, after := oldCode[name], newCode[name]
		helpers := helperDirs(own, b.Package, after.Imports)
		i := slices.IndexFunc(changes, func(f edit.Change) bool {
			isHelper := slices.Contains(helpers, filepath.Dir(f.Path)) && gotool.IsSource(f.Path) && !gotool.IsTest(f.Path)
			isData := isDataOf(b.Package.Dir, f.Path) && f.Before != nil
			return isHelper || isData || after.Names(edit.Relative(b.Package.Dir, f.Path))
		})
		switch {
		case before.Text != after.Text:
			gap.Detail = "has other code now, and the base's version does not build or run with the new code, so the sides may not do the same work"
		case i >= 0:
			gap.Detail = c.otherInput(changes[i])
		default:
			continue
		}
		gaps = append(gaps, gap)
	}
	return gaps, nil
}

func (c *comparer) otherInput(f edit.Change) string {
	return "may take its input from " + c.Project.Relative(f.Path) + ", which differs between the sides"
}

// argumentGaps returns a gap if the program's arguments name a file that differs. That may be
// its input, or settings that are part of the change, so it cannot be pinned.
func (c *comparer) argumentGaps(main *program.Main, changes []edit.Change) []result.Gap {
	i := slices.IndexFunc(changes, func(f edit.Change) bool { return namesFile(main.Args, main.Dir, f.Path) })
	if i < 0 {
		return nil
	}
	return []result.Gap{{Kind: result.GapOtherInput, BenchmarkName: main.Benchmark.ID(), Detail: c.otherInput(changes[i]),
		Remedy: "name a copy in testdata or outside the repository, or commit that change on its own"}}
}

// namesFile reports whether one of the arguments, given in dir, is a file or, unless that is source, a folder above it.
func namesFile(args []string, dir, file string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		if _, value, isFlag := strings.Cut(arg, "="); isFlag {
			arg = value
		}
		path := filepath.Clean(arg)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		return path == file || arg != "" && !gotool.IsSource(file) && edit.Within(path, file)
	})
}

// helperDirs returns the directories of those imports of a benchmark in pkg that are there for tests
// alone. They may make its input. They may also be what it measures, so they cannot be pinned.
func helperDirs(own []*gotool.Package, pkg *gotool.Package, imports []string) (dirs []string) {
	isForTests := func(p *gotool.Package) bool {
		return slices.Contains(p.Imports, "testing") || strings.Contains(p.Name, "test") || strings.Contains(p.Name, "fixture")
	}
	for _, p := range own {
		isUsed := slices.ContainsFunc(own, func(user *gotool.Package) bool {
			return !isForTests(user) && slices.Contains(user.Imports, p.ImportPath)
		})
		isInternal := slices.Contains(strings.Split(p.ImportPath, "/"), "internal")
		if p.Dir != pkg.Dir && slices.Contains(imports, p.ImportPath) && !isUsed && (isInternal || isForTests(p)) {
			dirs = append(dirs, p.Dir)
		}
	}
	return dirs
}
