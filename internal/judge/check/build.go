package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/hotline/hotline/internal/code/filenames"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/memo"
)

// Built is a change with what Build has worked out about it. It is not modified after that.
type Built struct {
	Change
	// Tested is To with From's tests, benchmarks and all files that only they can read, so that a
	// change cannot pass, or gain, by editing those. It lacks the old tests that no longer compile.
	Tested          edit.Snapshot
	OldWithNewTests edit.Snapshot

	files            *inventory
	changed          []*gotool.Package        // with files that differ
	affected         []*gotool.Package        // those, and the user's that import them
	newTests         []*gotool.Package        // with tests or test data that differ
	dropped          map[string][]droppedTest // by import path
	brokenRecordings []*gotool.Package        // whose recorded benchmarks no longer compile

	benchmarks    []*workload.Benchmark // those that show the gain, unless that is a program, which has a check of its own
	old, measured edit.Snapshot         // the versions that they run in

	probes  *memo.Map[struct{}, *probed] // worked out when first needed, as many changes are only measured
	watched *memo.Map[string, *watched]
}

// Measuring returns the change with the benchmarks that show its gain, and the versions that they run in.
func (c Built) Measuring(old, new edit.Snapshot, benchmarks []*workload.Benchmark) *Built {
	c.old, c.measured = old, new
	c.benchmarks = slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool { return b.Kind != result.KindBenchmark })
	return &c
}

// EditsTests reports whether the change touches any test or test data.
func (c *Built) EditsTests() bool { return len(c.newTests) > 0 }

// testable returns the affected packages that have tests in either version.
func (c *Built) testable() []*gotool.Package {
	return slices.DeleteFunc(slices.Clone(c.affected), func(p *gotool.Package) bool { return !p.HasTests() && !slices.Contains(c.newTests, p) })
}

// Build is the first check. It compiles the changed packages and those that import them. If it fails, no other check can run.
func (c *Checker) Build(ctx context.Context, change Change) (*Built, result.Check, error) {
	built := &Built{Change: change, probes: new(memo.Map[struct{}, *probed]), watched: new(memo.Map[string, *watched])}
	check, err := c.build(ctx, built)
	return built, check, err
}

func (c *Checker) build(ctx context.Context, change *Built) (_ result.Check, err error) {
	if change.files, err = c.takeInventory(ctx, change.From, change.To); isComplaint(err) {
		return failed(gotool.FirstLine(err), err.Error()), nil
	} else if err != nil {
		return result.Check{}, err
	}
	change.changed, change.affected = change.files.changed(), change.files.affected()
	compile := func(tree edit.Snapshot, packages ...*gotool.Package) error {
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
			return failed(gotool.FirstLine(err), err.Error()), nil
		}
	}
	check := passed(result.Count(len(sound), "package") + " built")
	if broken := len(change.affected) - len(sound); broken > 0 {
		check.Detail += fmt.Sprintf("; %d more did not build before the change either", broken)
	}
	change.affected = sound
	if err := c.restoreTests(ctx, change); err != nil {
		return result.Check{}, err
	}
	unapplied, err := c.unappliedGaps(ctx, change)
	check.NotChecked = slices.Concat(c.unbuiltGaps(change), c.otherBuildGaps(change), unapplied)
	if lines := change.files.directives; len(lines) > 0 {
		check.NotChecked = append(check.NotChecked, "no check can show the effect of "+list(lines)+"; make that a change of its own")
	}
	return check, err
}

// unappliedGaps describes the differences that neither side has, where a build or a test can depend on them.
func (c *Checker) unappliedGaps(ctx context.Context, change *Built) (gaps []string, err error) {
	if len(change.Unapplied) == 0 {
		return nil, nil
	}
	names := &filenames.Finder{Version: change.To}
	for _, u := range change.Unapplied {
		readers, err := c.testsThatRead(ctx, change, names, u.Path)
		if err != nil {
			return nil, err
		}
		isInput := gotool.IsBuiltFrom(slices.Concat(c.Project.Packages, change.files.packages), u)
		readByCode, _, err := names.Readers(ctx, c.Project.Tool, change.files.packages, u.Path)
		if err != nil {
			return nil, err
		}
		if isInput || len(readByCode)+len(readers) > 0 {
			gaps = append(gaps, u.Describe(c.Project.Root)+"; make that a change of its own")
		}
	}
	return gaps, nil
}
