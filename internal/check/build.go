package check

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/gotool"
	"github.com/hotline/hotline/internal/result"
)

// build compiles the changed packages and those that import them.
func (c *Checker) build(ctx context.Context, change *Change) (result.Check, error) {
	if err := c.findAffected(ctx, change); isComplaint(err) {
		return failed(firstLine(err.Error()), err.Error()), nil
	} else if err != nil {
		return result.Check{}, err
	}
	compile := func(tree edit.Tree, packages ...*gotool.Package) error {
		if len(packages) == 0 {
			return nil
		}
		_, err := c.Project.Compile(ctx, tree, gotool.ImportPaths(packages)...)
		return err
	}
	var sound []*gotool.Package
	if err := compile(change.To, change.affected...); err == nil {
		sound = change.affected
	} else if !isComplaint(err) {
		return result.Check{}, err
	}
	for _, pkg := range change.affected[len(sound):] {
		switch err := compile(change.To, pkg); {
		case err == nil:
			sound = append(sound, pkg)
		case !isComplaint(err):
			return result.Check{}, err
		case slices.Contains(change.changed, pkg) || compile(c.Baseline, pkg) == nil:
			return failed(firstLine(err.Error()), err.Error()), nil
		}
	}
	detail := result.Count(len(sound), "package") + " built"
	if broken := len(change.affected) - len(sound); broken > 0 {
		detail += fmt.Sprintf("; %d more did not build before the change either", broken)
	}
	change.affected = sound
	return passed(detail), c.restoreTests(ctx, change)
}

// restoreTests works out Tested.
func (c *Checker) restoreTests(ctx context.Context, change *Change) error {
	files, err := edit.Changes(change.From, change.To)
	if err != nil {
		return err
	}
	change.Tested, change.Incompatible, change.OldWithNewTests = change.To, nil, change.From
	for _, pkg := range change.newTests {
		old := make(edit.Tree)
		for _, f := range files {
			if isTestOf(f.Path, pkg) {
				old[f.Path], change.OldWithNewTests = f.Before, change.OldWithNewTests.With(edit.Tree{f.Path: f.After})
			}
		}
		restored := change.Tested.With(old)
		builds := func(tree edit.Tree) error {
			_, err := c.Project.Binary(ctx, gotool.Build{Package: pkg.ImportPath, Tree: tree})
			return err
		}
		switch err := builds(restored); {
		case err != nil && !isComplaint(err):
			return err
		case err != nil && !errors.Is(err, gotool.ErrNoTests) && builds(change.From) == nil:
			change.Incompatible = append(change.Incompatible, pkg.ImportPath)
		default:
			change.Tested = restored
		}
	}
	change.Measured = change.Tested
	return nil
}

func isTestOf(file string, pkg *gotool.Package) bool {
	return strings.HasSuffix(file, "_test.go") && filepath.Dir(file) == pkg.Dir || edit.Within(filepath.Join(pkg.Dir, "testdata"), file)
}

func (c *Checker) findAffected(ctx context.Context, change *Change) error {
	files, err := edit.Changes(change.From, change.To)
	if err != nil {
		return err
	}
	packages, err := c.Project.ListOwn(ctx, change.To)
	if err != nil {
		return err
	}
	change.changed, change.affected, change.newTests = nil, nil, nil
	// A file of no package of the user's may belong to a dependency.
	everything := slices.ContainsFunc(files, func(f edit.Change) bool {
		return gotool.IsModuleFile(f.Path) || gotool.IsSource(f.Path) && !gotool.IsTest(f.Path) &&
			!slices.ContainsFunc(packages, func(pkg *gotool.Package) bool { return belongs(f.Path, pkg) })
	})
	change.onlyGo = !everything
	reaches := make(map[string]bool)
	for _, pkg := range packages {
		for _, f := range files {
			switch {
			case isTestOf(f.Path, pkg):
				if !slices.Contains(change.newTests, pkg) {
					change.newTests = append(change.newTests, pkg)
				}
			case belongs(f.Path, pkg):
				if change.onlyGo = change.onlyGo && filepath.Ext(f.Path) == ".go"; !reaches[pkg.ImportPath] {
					change.changed, reaches[pkg.ImportPath] = append(change.changed, pkg), true
				}
			}
		}
	}
	isReached := func(path string) bool { return reaches[path] }
	for _, pkg := range packages {
		reaches[pkg.ImportPath] = reaches[pkg.ImportPath] || slices.ContainsFunc(pkg.Deps, isReached)
	}
	// The changed packages go first: their tests are the likeliest to object.
	change.affected = slices.Clone(change.changed)
	for _, pkg := range packages {
		imports := slices.ContainsFunc(slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports), isReached)
		if !slices.Contains(change.changed, pkg) && (imports || everything || slices.Contains(change.newTests, pkg)) {
			change.affected = append(change.affected, pkg)
		}
	}
	return nil
}

func belongs(file string, pkg *gotool.Package) bool {
	return filepath.Dir(file) == pkg.Dir && gotool.IsSource(file) && !gotool.IsModuleFile(file) || slices.Contains(pkg.Inputs(), file)
}
