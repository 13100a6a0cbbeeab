package check

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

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
	return passed(detail), nil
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
	change.changed, change.affected = nil, nil
	reaches := make(map[string]bool)
	for _, pkg := range packages {
		if slices.ContainsFunc(files, func(f edit.Change) bool { return belongs(f.Path, pkg) }) {
			change.changed, reaches[pkg.ImportPath] = append(change.changed, pkg), true
		}
	}
	isReached := func(path string) bool { return reaches[path] }
	for _, pkg := range packages {
		reaches[pkg.ImportPath] = reaches[pkg.ImportPath] || slices.ContainsFunc(pkg.Deps, isReached)
	}
	// The changed packages go first: their tests are the likeliest to object.
	change.affected = slices.Clone(change.changed)
	for _, pkg := range packages {
		if !slices.Contains(change.changed, pkg) && slices.ContainsFunc(slices.Concat(pkg.Imports, pkg.TestImports, pkg.XTestImports), isReached) {
			change.affected = append(change.affected, pkg)
		}
	}
	return nil
}

func belongs(file string, pkg *gotool.Package) bool {
	return filepath.Dir(file) == pkg.Dir && filepath.Ext(file) == ".go" || slices.Contains(pkg.Inputs(), file)
}
