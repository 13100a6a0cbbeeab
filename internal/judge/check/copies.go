package check

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// This file tells what a change does to tests from what a copy of the module does to them.

// passOnlyOnDisk returns the suspect tests that a version passes in the user's directory, and not in a copy of it.
func (c *Checker) passOnlyOnDisk(ctx context.Context, pkg *gotool.Package, version edit.Snapshot, isSuspect func(test string) bool, skip []string) ([]string, error) {
	onDisk, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: version}, testRequest{skip: skip})
	if isComplaint(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	tests := slices.DeleteFunc(slices.Sorted(maps.Keys(onDisk.status)), func(name string) bool { return onDisk.status[name] != gotool.TestPass || !isSuspect(name) })
	if len(tests) == 0 {
		return nil, nil
	}
	inCopy, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: version, InCopy: true}, testRequest{skip: skip})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(tests, func(name string) bool { return inCopy.status[name] == gotool.TestPass }), nil
}

// spoiltByCopy returns the suspect tests that the baseline, which is in a copy, may pass in the user's directory.
// It cannot run there as a whole, so its Go files are tried, and then the version that is there.
func (c *Checker) spoiltByCopy(ctx context.Context, pkg *gotool.Package, isSuspect func(test string) bool) ([]string, error) {
	goFiles := maps.Clone(c.Baseline.Edits())
	maps.DeleteFunc(goFiles, func(path string, _ []byte) bool { return filepath.Ext(path) != ".go" || gotool.IsTestData(path) })
	spoilt, err := c.passOnlyOnDisk(ctx, pkg, c.Project.Disk.With(goFiles), isSuspect, nil)
	if err != nil || len(spoilt) > 0 || len(goFiles) == 0 {
		return spoilt, err
	}
	return c.passOnlyOnDisk(ctx, pkg, c.Project.Disk, isSuspect, nil)
}

func copyGap(pkg *gotool.Package, tests []string) string {
	return fmt.Sprintf("%s in %s passes only in your own directory, and not in the copy that this change needs, "+
		"as it edits files other than Go's or files that the tests read; keep those edits for another change", list(tests), pkg.ImportPath)
}
