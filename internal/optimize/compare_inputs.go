package optimize

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A side is a version of the code, with its benchmarks.
type side struct {
	tree edit.Snapshot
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
func (s *session) pinInputs(ctx context.Context, old, working side) (side, error) {
	inputs, err := s.changedInputs(old.tree)
	if err != nil {
		return side{}, err
	}
	if s.program != nil {
		return side{s.disk().With(pin(inputs, nil)), working.Discovery}, nil
	}
	families := familiesOf(old.Benchmarks)
	pinnings := make(map[string]pinning) // by directory
	for dir := range families {
		pinnings[dir] = testsAndData
	}
	wanted := inBoth(old.Benchmarks, working.Benchmarks)
	for {
		pinned := side{tree: s.disk().With(pin(inputs, pinnings))}
		if len(pinned.tree.Edits()) == 0 {
			return working, nil
		}
		s.Progress.Step("building the new code with the base's benchmarks")
		fits := true
		for _, dir := range slices.Sorted(maps.Keys(families)) {
			found, runs, err := s.rehearse(ctx, pinned.tree, families[dir])
			if err != nil {
				return side{}, err
			}
			lacksOne := slices.ContainsFunc(wanted, func(b *workload.Benchmark) bool { return b.Package.Dir == dir && !has(found.Benchmarks, b) })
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
func familiesOf(benchmarks []*workload.Benchmark) map[string][]workload.Family {
	families := make(map[string][]workload.Family)
	for _, b := range benchmarks {
		if family := (workload.Family{Package: b.Package, Name: familyName(b).Benchmark}); !slices.Contains(families[b.Package.Dir], family) {
			families[b.Package.Dir] = append(families[b.Package.Dir], family)
		}
	}
	return families
}

// rehearse runs each benchmark of one package once. It is no error if they do not build, or crash.
func (s *session) rehearse(ctx context.Context, tree edit.Snapshot, families []workload.Family) (found workload.Discovery, runs bool, err error) {
	if err = s.runner.Build(ctx, tree, families); err == nil {
		found, err = s.runner.Discover(ctx, tree, families, s.Benchmarks, s.Time)
	}
	if errors.As(err, new(*gotool.Error)) || errors.As(err, new(*workload.Failure)) {
		return found, false, nil
	}
	return found, err == nil, err
}

// changedInputs returns the base's version of each test file and file of testdata that differs in the working tree.
func (s *session) changedInputs(base edit.Snapshot) (edit.Tree, error) {
	changes, err := edit.Changes(base, s.disk())
	inputs := make(edit.Tree)
	for _, c := range changes {
		if gotool.IsTest(c.Path) {
			inputs[c.Path] = c.Before
		}
	}
	// What is built into the code under test is part of the change, wherever it lies.
	for _, pkg := range s.project.Packages {
		for _, path := range slices.Concat(pkg.Sources(), pkg.Embedded(), pkg.Foreign()) {
			delete(inputs, path)
		}
	}
	return inputs, err
}

// pin returns those of the inputs that the pinnings call for. Testdata of no package's may be read by any.
func pin(inputs edit.Tree, pinnings map[string]pinning) edit.Tree {
	tree := maps.Clone(inputs)
	maps.DeleteFunc(tree, func(path string, _ []byte) bool {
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
	return tree
}

func isDataOf(dir, path string) bool { return edit.Within(filepath.Join(dir, "testdata"), path) }

// inputGaps returns a gap for each benchmark function that may not do the same work in two versions.
func (s *session) inputGaps(ctx context.Context, old, new edit.Snapshot, benchmarks []*workload.Benchmark) (gaps []result.Gap, err error) {
	changes, err := edit.Changes(old, new)
	if err != nil {
		return nil, err
	}
	if s.program != nil {
		return s.argumentGaps(changes), nil
	}
	code, err := s.benchmarkCode(ctx, old, new)
	if err != nil {
		return nil, err
	}
	own, err := s.project.ListOwn(ctx, new)
	if err != nil {
		return nil, err
	}
	for _, b := range benchmarks {
		name := familyName(b)
		if slices.ContainsFunc(gaps, func(g result.Gap) bool { return g.BenchmarkName == name }) {
			continue
		}
		gap := result.Gap{Kind: result.GapOtherInput, BenchmarkName: name, Remedy: "commit that change on its own, or leave the benchmark out with --skip-bench"}
		before, after := code[0][name], code[1][name]
		helpers := helperDirs(own, b.Package, after.Imports)
		i := slices.IndexFunc(changes, func(c edit.Change) bool {
			isHelper := slices.Contains(helpers, filepath.Dir(c.Path)) && gotool.IsSource(c.Path) && !gotool.IsTest(c.Path)
			isData := isDataOf(b.Package.Dir, c.Path) && c.Before != nil
			return isHelper || isData || after.Names(edit.Relative(b.Package.Dir, c.Path))
		})
		switch {
		case before.Text != after.Text:
			gap.Detail = "has other code now, and the base's version does not build or run with the new code, so the sides may not do the same work"
		case i >= 0:
			gap.Detail = s.otherInput(changes[i])
		default:
			continue
		}
		gaps = append(gaps, gap)
	}
	return gaps, nil
}

func (s *session) otherInput(c edit.Change) string {
	return "may take its input from " + s.project.Relative(c.Path) + ", which differs between the sides"
}

// argumentGaps returns a gap if the program's arguments name a file that differs. That may be
// its input, or settings that are part of the change, so it cannot be pinned.
func (s *session) argumentGaps(changes []edit.Change) []result.Gap {
	i := slices.IndexFunc(changes, func(c edit.Change) bool { return namesFile(s.Program.Args, s.Program.Dir, c.Path) })
	if i < 0 {
		return nil
	}
	return []result.Gap{{Kind: result.GapOtherInput, BenchmarkName: nameOf(s.program), Detail: s.otherInput(changes[i]),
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
