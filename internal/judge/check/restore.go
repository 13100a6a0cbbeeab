package check

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hotline/hotline/internal/code/filenames"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// restoreTests works out Tested, and the packages whose tests or test data the change edits.
func (c *Checker) restoreTests(ctx context.Context, change *Built) error {
	old, new := make(edit.Tree), make(edit.Tree)
	edited := slices.Concat(slices.Collect(maps.Values(change.files.tests))...)
	for _, f := range slices.Concat(edited, change.files.others) {
		old[f.Path], new[f.Path] = f.Before, f.After
	}
	change.Tested, change.OldWithNewTests = change.To.With(old), change.From.With(new)

	for _, pkg := range change.affected {
		if change.files.tests[pkg.ImportPath] != nil {
			change.newTests = append(change.newTests, pkg)
		}
	}
	names := &filenames.Finder{Version: change.To}
	for _, f := range change.files.others {
		readers, err := c.testsThatRead(ctx, change, names, f.Path)
		if err != nil {
			return err
		}
		for _, pkg := range readers {
			change.newTests, change.affected = appendNew(change.newTests, pkg), appendNew(change.affected, pkg)
		}
	}

	change.dropped = make(map[string][]droppedTest)
	for _, pkg := range change.newTests {
		if change.files.tests[pkg.ImportPath] == nil {
			continue
		}
		if err := c.dropUncompilable(ctx, change, pkg); err != nil {
			return err
		}
	}
	if err := c.dropBrokenRecordings(ctx, change); err != nil {
		return err
	}
	change.old, change.measured = change.From, change.Tested
	return nil
}

// testsThatRead returns the packages whose tests name a file or a directory, or were seen to open it.
func (c *Checker) testsThatRead(ctx context.Context, change *Built, names *filenames.Finder, path string) (readers []*gotool.Package, err error) {
	for _, pkg := range change.files.packages {
		reads := len(names.Mentions(pkg.TestSources(), path)) > 0
		if !reads && pkg.HasTests() && slices.Contains(change.affected, pkg) {
			s, err := c.baseline(ctx, pkg)
			if err != nil {
				return nil, err
			}
			reads = slices.ContainsFunc(s.opened, func(file string) bool { return edit.Within(path, file) })
		}
		if reads {
			readers = append(readers, pkg)
		}
	}
	return readers, nil
}

// compileTests returns a complaint if a package has tests, and they do not compile.
func (c *Checker) compileTests(ctx context.Context, pkg *gotool.Package, tree edit.Snapshot) error {
	_, err := c.Project.Binary(ctx, gotool.Build{Package: pkg.ImportPath, Snapshot: tree})
	if errors.Is(err, gotool.ErrNoTests) {
		return nil
	}
	return err
}
