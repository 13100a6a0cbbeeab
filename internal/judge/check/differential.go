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

type differentialEvidence struct {
	result.Check
	differs  bool         // in a result, which a race is not
	compared map[int]bool // the probes that ran in cases that were compared
}

// differential fails if old and new differ on a generated input, or on one of a benchmark's.
func (c *Checker) differential(ctx context.Context, change *Built, earlier Earlier) (differentialEvidence, error) {
	p, err := c.probesOf(ctx, change)
	if err != nil {
		return differentialEvidence{}, err
	}
	evidence, err := c.compareOnGenerated(ctx, change, earlier, p)
	if err != nil || evidence.Status == result.Failed {
		return evidence, err
	}
	calls, difference, err := c.compareReturns(ctx, change)
	if difference != nil {
		return differentialEvidence{Check: *difference, differs: true}, err
	}
	if calls > 0 {
		evidence.Detail += "; the same results from " + result.Count(calls, "call") + " that the benchmarks make"
	}
	return evidence, err
}

func (c *Checker) compareOnGenerated(ctx context.Context, change *Built, earlier Earlier, p *probed) (differentialEvidence, error) {
	if len(p.Functions) == 0 {
		return differentialEvidence{Check: skipped("no function of the module's changed")}, nil
	}
	report, err := differential.Compare(ctx, differential.Request{
		Project: c.Project, From: change.From, To: change.To, Changed: change.changed, Affected: change.affected,
		Functions: p.Functions, Old: p.old, New: p.new,
		Probed: change.To.With(p.files), ProbeLog: p.log, EdgeCases: c.EdgeCases,
		RunTests: func(ctx context.Context, tree edit.Snapshot, importPath, env string) error {
			return c.runForSeeds(ctx, change, earlier, tree, importPath, env)
		},
	})
	if err != nil {
		return differentialEvidence{}, err
	}
	return differentialEvidence{describeComparison(report, change.ByRules), report.Counterexample != nil, report.Probes}, nil
}

func describeComparison(report *differential.Report, byRules bool) result.Check {
	if found := report.Counterexample; found != nil {
		check := failed(fmt.Sprintf("%s differs in %s", found.Function, found.What), "")
		check.Counterexample = found
		return check
	}
	if race := report.Race; race != nil {
		return failed(fmt.Sprintf("%s now races with %s when both are called at once", race.Function, race.Partner), race.Report)
	}
	if len(report.Compared) == 0 {
		return skipped(sentences(report.Skipped))
	}
	parts := []string{fmt.Sprintf("no difference in %s to %s", result.Count(report.Inputs, "input"), list(report.Compared))}
	if len(report.Skipped) > 0 {
		parts = append(parts, "skipped "+sentences(report.Skipped))
	}
	check := passed(strings.Join(append(parts, report.Notes...), "; "))
	if len(report.PastLimit) > 0 {
		check.NotChecked = append(check.NotChecked, fmt.Sprintf("at most %d functions are compared, and %s were not; split the change", differential.MostFunctions, list(report.PastLimit)))
	}
	if len(report.Unrepeated) > 0 && !byRules {
		check.NotChecked = append(check.NotChecked, "the new "+list(report.Unrepeated)+" answered differently from the old, but only now and then; look for state that calls share, and run again")
	}
	return check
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
func (c *Checker) runForSeeds(ctx context.Context, change *Built, earlier Earlier, tree edit.Snapshot, importPath, env string) error {
	packages := change.testable()
	if i := slices.IndexFunc(packages, func(pkg *gotool.Package) bool { return pkg.ImportPath == importPath }); i > 0 {
		packages[0], packages[i] = packages[i], packages[0]
	}
	for _, pkg := range packages {
		s, err := c.suiteOf(ctx, earlier, pkg)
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
