package check

// This file says how well each edited function has been checked: in its branches, and by its mutants.

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/edge"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rt/trace"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// functionEvidence has an item for each of p.edited.
func (c *Checker) functionEvidence(p *probed, report *differential.Report, checked map[int]bool) (all []result.FunctionEvidence) {
	for _, fn := range p.edited() {
		e := result.FunctionEvidence{Function: fn.Name, File: c.Project.Relative(fn.File.Path), Line: fn.File.Line(fn.Decl.Node().Pos())}
		if f := report.Functions[fn]; f != nil {
			e.Compared, e.Cases, e.Mutants, e.Reason = f.Cases > 0, f.Cases, f.Mutants, f.Why
		}
		for id := p.statements; id < len(p.probes); id++ {
			if p.owners[id] != fn {
				continue
			}
			if e.Branches.Total++; checked[id] {
				e.Branches.Reached++
			}
		}
		all = append(all, e)
	}
	return all
}

// isOptional reports whether a branch need not be taken. It guards against what cannot happen, or ends a loop that always ends sooner.
func isOptional(probe instrument.Probe) bool {
	b := probe.Branch
	return probe.File.Package.IsDefensive(b) || !b.Outcome && b.Condition.ParentEdgeKind() == edge.ForStmt_Cond
}

func (c *Checker) describeBranch(probe instrument.Probe) string {
	at := c.positionOf(probe)
	return fmt.Sprintf("`%s` %t at %s:%d", strings.Join(strings.Fields(probe.File.Source(probe.Node())), " "), probe.Branch.Outcome, at.File, at.Line)
}

// missedBranches leaves out a condition that never ran, as the branch or the statement that leads to it is a gap, or is excused.
func missedBranches(p *probed, r *reach) (missed []int) {
	for id := p.statements; id < len(p.probes); id += 2 {
		for side := range 2 {
			if r.checked[id+1-side] && !r.checked[id+side] && !isOptional(p.probes[id+side]) {
				missed = append(missed, id+side)
			}
		}
	}
	return missed
}

func (c *Checker) addMissedBranches(functions []result.FunctionEvidence, p *probed, r *reach) {
	for _, id := range missedBranches(p, r) {
		if i := slices.Index(p.edited(), p.owners[id]); i >= 0 && functions[i].Reason == "" {
			functions[i].Reason = "no check made " + c.describeBranch(p.probes[id])
		}
	}
}

func (c *Checker) branchGaps(p *probed, r *reach) []string {
	var missed []string
	for _, id := range missedBranches(p, r) {
		missed = append(missed, c.describeBranch(p.probes[id]))
	}
	if len(missed) == 0 {
		return nil
	}
	return []string{"no check made " + list(missed) + "; add a test that does, or pass such an input with --corpus"}
}

// mutantGaps describes the edited functions in which no check would have noticed a fault.
func (c *Checker) mutantGaps(ctx context.Context, change *Built, earlier Earlier, p *probed, evidence []result.FunctionEvidence) ([]string, error) {
	var blind []string
	for i, fn := range p.edited() {
		f := latest[differentialEvidence](earlier).report.Functions[fn]
		hasNewTests := f != nil && f.Cases == 0 && change.EditsTests() // which have run it, as it is covered
		if hasNewTests || f == nil || f.IsRefutable || len(f.Untried) == 0 || latest[answersEvidence](earlier).agree() {
			continue
		}
		tried, isRefutable, err := c.tryMutants(ctx, change, earlier, fn, f)
		if err != nil {
			return nil, err
		}
		evidence[i].Mutants.Total = max(evidence[i].Mutants.Total, tried)
		if isRefutable {
			evidence[i].Mutants.Caught += min(tried, 1)
		} else {
			blind, evidence[i].Reason = append(blind, fn.Name), "no check notices deliberate faults in it"
		}
	}
	if len(blind) == 0 {
		return nil, nil
	}
	return []string{"no check notices deliberate faults in " + list(blind) + ", so none could have refused the change; add a test that looks at what it does"}, nil
}

// tryMutants runs the tests on a function's mutants until they catch one. A mutant may do anything, so it runs only confined.
// Where that cannot be done, or the tests need more than it allows, their passing has to do.
func (c *Checker) tryMutants(ctx context.Context, change *Built, earlier Earlier, fn *source.ChangedFunction, f *differential.Function) (tried int, isRefutable bool, err error) {
	const mostMutants = 6
	home := fn.File.Package.Listed.ImportPath
	for _, pkg := range change.testable() {
		s, err := c.suiteOf(ctx, earlier, pkg)
		switch {
		case err != nil:
			return 0, false, err
		case len(s.passing) == 0 || pkg.ImportPath != home && !slices.Contains(slices.Concat(pkg.Deps, pkg.TestImports, pkg.XTestImports), home):
			continue
		case !c.CanConfine:
			return 0, true, nil
		}
		passes := func(mutant trace.Mutant) (bool, error) {
			return c.passesConfined(ctx, gotool.Build{Snapshot: change.Tested.With(f.Mutable)}, pkg, s, trace.MutantVariable+"="+strconv.Itoa(mutant.Number()))
		}
		if ok, err := passes(trace.Mutant{}); isComplaint(err) || err == nil && !ok {
			return 0, true, nil
		} else if err != nil {
			return 0, false, err
		}
		for n, mutant := range f.Untried[:min(len(f.Untried), mostMutants)] {
			ok, err := passes(mutant)
			if tried = max(tried, n+1); !ok || err != nil {
				return tried, true, err
			}
		}
	}
	return tried, false, nil
}

func (c *Checker) passesConfined(ctx context.Context, build gotool.Build, pkg *gotool.Package, s *suite, env string) (bool, error) {
	cmd, err := c.Project.ConfinedTestCommand(ctx, build, pkg)
	if err != nil {
		return false, err
	}
	cmd.Args = append(c.testFlags(testRequest{skip: s.unreliable()}), "-test.failfast")
	cmd.Env, cmd.Timeout = []string{env}, 3*s.duration+captureTime
	outcome, err := proc.Run(ctx, cmd)
	return outcome.OK(), err
}
