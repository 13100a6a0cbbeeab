package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// differential fails if old and new differ on a generated input, or on one of a benchmark's.
func (c *Checker) differential(ctx context.Context, change *Change) (result.Check, error) {
	check, err := c.compareOnGenerated(ctx, change)
	if err != nil || check.Status == result.Failed {
		return check, err
	}
	returns, err := c.compareReturns(ctx, change)
	if returns.Status == result.Failed {
		change.probed.differs = true
		return returns, err
	} else if returns.Detail != "" {
		check.Detail += "; " + returns.Detail
	}
	return check, err
}

func (c *Checker) compareOnGenerated(ctx context.Context, change *Change) (result.Check, error) {
	p, err := c.instrument(ctx, change)
	if err != nil {
		return result.Check{}, err
	}
	if len(p.Functions) == 0 {
		return skipped("no function of the module's changed"), nil
	}
	report, err := differential.Compare(ctx, differential.Request{
		Project: c.Project, From: change.From, To: change.To, Changed: change.changed, Affected: change.affected,
		Functions: p.Functions, Old: p.old, New: p.new,
		Probed: change.To.With(p.files), ProbeLog: p.log, EdgeCases: c.EdgeCases,
		RunTests: func(ctx context.Context, tree edit.Snapshot, importPath, env string) error {
			return c.runForSeeds(ctx, change, tree, importPath, env)
		},
	})
	if err != nil {
		return result.Check{}, err
	}
	p.compared, p.differs = report.Probes, report.Counterexample != nil
	if found := report.Counterexample; found != nil {
		check := failed(fmt.Sprintf("%s differs in %s", found.Function, found.What), "")
		check.Counterexample = found
		return check, nil
	}
	if race := report.Race; race != nil {
		return failed(fmt.Sprintf("%s now races with %s when both are called at once", race.Function, race.Partner), race.Report), nil
	}
	if len(report.Compared) == 0 {
		return skipped(sentences(report.Skipped)), nil
	}
	parts := []string{fmt.Sprintf("no difference in %s to %s", result.Count(report.Inputs, "input"), list(report.Compared))}
	if len(report.Skipped) > 0 {
		parts = append(parts, "skipped "+sentences(report.Skipped))
	}
	check := passed(strings.Join(append(parts, report.Notes...), "; "))
	if len(report.PastLimit) > 0 {
		check.NotChecked = append(check.NotChecked, fmt.Sprintf("at most %d functions are compared, and %s were not; split the change", differential.MostFunctions, list(report.PastLimit)))
	}
	if len(report.Unrepeated) > 0 && !change.ByRules {
		check.NotChecked = append(check.NotChecked, "the new "+list(report.Unrepeated)+" gave another answer than the old, but not again; look for state that calls share, and run again")
	}
	return check, nil
}

func sentences(all []string) string {
	const shown = 3
	if len(all) > shown {
		return fmt.Sprintf("%s; and %d more", strings.Join(all[:shown], "; "), len(all)-shown)
	}
	return strings.Join(all, "; ")
}

// runForSeeds runs a package's passing tests or, if it has none, those of the
// first package that imports it.
func (c *Checker) runForSeeds(ctx context.Context, change *Change, tree edit.Snapshot, importPath, env string) error {
	packages := change.testable()
	if i := slices.IndexFunc(packages, func(pkg *gotool.Package) bool { return pkg.ImportPath == importPath }); i > 0 {
		packages[0], packages[i] = packages[i], packages[0]
	}
	for _, pkg := range packages {
		s, err := c.baseline(ctx, pkg)
		if err != nil {
			return err
		}
		if len(s.passing) > 0 {
			_, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: tree}, testRequest{skip: s.unreliable(), timeout: s.patience(), env: []string{env}})
			if !isComplaint(err) {
				return err
			}
		}
	}
	return nil
}
