package command

// This file finds benchmarks for targets that have none of their own.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// borrowBenchmarks adds those of neighbouring packages or else of nested modules, if the targets have none.
func (j *Job) borrowBenchmarks(ctx context.Context, target Target) error {
	selection := target.Bench.Selection
	own, _, err := bench.Families(j.Disk(), j.Project.Targets, selection)
	if err != nil || selection.Bench.Text == "" {
		return err
	}
	nested := slices.DeleteFunc(j.Project.NestedModules(), func(dir string) bool { return !hasBenchmarks(dir) })
	if len(own) > 0 {
		for _, dir := range nested {
			if selection.Bench.Text == "." {
				j.Warn(fmt.Sprintf("The module in %s has more benchmarks. To use those, name that directory.", j.Project.Relative(dir)))
			}
		}
		return nil
	}
	if found, err := j.borrowFromNeighbours(ctx, selection); found || err != nil {
		return err
	}
	alone := j.Project
	for _, dir := range nested {
		flags := target.Build
		flags.Modules = []string{dir}
		joined, err := j.Workspace.Open(ctx, target.Patterns, flags)
		found := false
		if err == nil {
			j.Adopt(joined)
			if found, err = j.borrowFromNeighbours(ctx, selection); found && err == nil {
				alone.Close()
				return nil
			}
			joined.Close()
			j.Adopt(alone)
		}
		if complaint, ok := errors.AsType[*gotool.Error](err); ok {
			j.Warn(fmt.Sprintf("The benchmarks in %s are left out, as their module cannot be loaded: %s", alone.Relative(dir), gotool.FirstLine(complaint)))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// hasBenchmarks tells without the go command, which may have to download a module's dependencies first.
func hasBenchmarks(dir string) bool {
	return slices.ContainsFunc(edit.FilesBelow(dir), func(path string) bool {
		if !gotool.IsTest(path) {
			return false
		}
		text, _ := os.ReadFile(path) // the go command reports one that cannot be read
		return bytes.Contains(text, []byte("func Benchmark"))
	})
}

func (j *Job) borrowFromNeighbours(ctx context.Context, selection bench.Selection) (found bool, err error) {
	neighbours, err := j.Project.Neighbours(ctx)
	if err != nil {
		return false, err
	}
	neighbours = slices.DeleteFunc(neighbours, func(pkg *gotool.Package) bool {
		families, _, _ := bench.Families(j.Disk(), []*gotool.Package{pkg}, selection)
		return len(families) == 0
	})
	if len(neighbours) == 0 {
		return false, nil
	}
	focus := slices.Clone(j.Project.Targets)
	if err := j.Project.AddTargets(ctx, neighbours...); err != nil {
		return false, err
	}
	if err := j.Project.FirstError(j.Project.Packages); err != nil && j.Project.IsJoined() {
		return false, err
	}
	j.focus = focus
	j.Warn(fmt.Sprintf("The benchmarks are those of %s, as %s has none to run.", strings.Join(gotool.ImportPaths(neighbours), ", "), j.Project.Typed))
	return true, nil
}

// InFocus reports whether the user has asked about a file.
func (j *Job) InFocus(file string) bool {
	return j.focus == nil || slices.ContainsFunc(j.focus, func(pkg *gotool.Package) bool { return edit.Within(pkg.Dir, file) })
}

// HasFocus reports whether the benchmarks are borrowed, so that only a part of what they run is of interest.
func (j *Job) HasFocus() bool { return j.focus != nil }
