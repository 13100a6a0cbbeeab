package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A reach is what has been run of a change.
type reach struct {
	// checked holds the probes that ran where a wrong answer would have shown, and measured those that the workload ran.
	checked, measured map[int]bool
	// unread are the changed files that the code names, and that no check has opened.
	unread []string
	// uncompared says where the program ran changed code whose work its answers do not show.
	uncompared []string
}

func (r *reach) isWhole(p *probed) bool {
	for id, probe := range p.probes {
		if !r.checked[id] && (id < p.statements || !isOptional(probe)) {
			return false
		}
	}
	return len(r.unread) == 0
}

// statements counts the changed statements that have been checked.
func (r *reach) statements(p *probed) (n int) {
	for id := range r.checked {
		if id < p.statements {
			n++
		}
	}
	return n
}

func (r *reach) read(opened []string) {
	r.unread = slices.DeleteFunc(r.unread, func(path string) bool { return slices.Contains(opened, path) })
}

// coverage fails unless passing tests or compared answers exercise the whole change.
// It also shows that the overlay did reach the binaries.
func (c *Checker) coverage(ctx context.Context, change *Built, earlier Earlier) (result.Check, error) {
	check, err := c.measureCoverage(ctx, change, earlier)
	isMoot := latest[answersEvidence](earlier).objects || latest[differentialEvidence](earlier).Status == result.Failed || check.Detail == refusedAlready
	if check.Status != result.Passed && len(check.NotChecked) == 0 && !isMoot {
		check.NotChecked = []string{check.Detail}
	}
	return check, err
}

func (c *Checker) measureCoverage(ctx context.Context, change *Built, earlier Earlier) (result.Check, error) {
	answers := latest[answersEvidence](earlier)
	if answers.objects {
		return skipped("not run, as the " + c.answersCheck() + " check failed"), nil
	}
	p, err := c.probesOf(ctx, change)
	if err != nil {
		return result.Check{}, err
	}
	search := latest[differentialEvidence](earlier)
	if search.Status == result.Failed {
		check := skipped("not run, as the differential check failed")
		check.Functions = c.functionEvidence(p, &search.report, comparedProbes(p.probes, search.report.New))
		return check, nil
	}
	if c.isRefusedAlready(change, earlier) {
		return skipped(refusedAlready), nil
	}
	r, err := c.findReach(ctx, change, earlier, p)
	if isComplaint(err) {
		return skipped("the code does not build with probes in it: " + gotool.FirstLine(err)), nil
	} else if err != nil {
		return result.Check{}, err
	}
	check := c.judgeCoverage(change, answers, p, r)
	check.Functions = c.functionEvidence(p, &search.report, r.checked)
	c.addMissedBranches(check.Functions, p, r)
	if check.Status != result.Failed && !change.ByRules {
		gaps, err := c.deeperGaps(ctx, change, earlier, p, r, check.Functions)
		if err != nil {
			return result.Check{}, err
		} else if len(gaps) > 0 {
			check.Status, check.Detail, check.NotChecked = result.Failed, gaps[0], gaps
		}
	}
	check.Files = make(map[string][]byte)
	for id, probe := range p.probes[:p.statements] {
		at := c.positionOf(probe)
		if check.Files[at.File] == nil {
			check.Files[at.File], _ = change.To.Read(probe.File.Path) // it has just been built
		}
		check.Statements = append(check.Statements, result.Statement{Position: at, Source: source.LineText(check.Files[at.File], at.Line), Ran: r.checked[id]})
	}
	return check, nil
}

// deeperGaps is for a change whose statements have all run. It adds what it learns to the evidence on the edited functions.
func (c *Checker) deeperGaps(ctx context.Context, change *Built, earlier Earlier, p *probed, r *reach, functions []result.FunctionEvidence) ([]string, error) {
	if gaps := c.branchGaps(p, r); len(gaps) > 0 {
		return gaps, nil
	}
	if gap, err := c.removalGap(ctx, change, earlier, p); gap != "" || err != nil {
		return []string{gap}, err
	}
	return c.mutantGaps(ctx, change, earlier, p, functions)
}

func (c *Checker) positionOf(probe instrument.Probe) result.Position {
	return result.Position{File: c.Project.Relative(probe.File.Path), Line: probe.File.Line(probe.Node().Pos())}
}

func (c *Checker) findReach(ctx context.Context, change *Built, earlier Earlier, p *probed) (*reach, error) {
	r := &reach{checked: comparedProbes(p.probes, latest[differentialEvidence](earlier).report.New), measured: map[int]bool{}, unread: slices.Sorted(maps.Keys(change.files.runTime))}
	if err := c.probeTests(ctx, change, earlier, p, r); err != nil {
		return nil, err
	}
	if c.observer() != nil && !r.isWhole(p) {
		if err := c.probeProgram(ctx, change, earlier, p, r); err != nil {
			return nil, err
		}
	}
	for _, b := range change.benchmarks {
		if len(r.checked) > 0 && r.statements(p) < p.statements {
			w, err := c.watch(ctx, change, change.old, change.measured, change.benchmarks)
			if err != nil {
				return nil, err
			}
			counts, err := c.countStatements(ctx, w, b)
			if err != nil && !isComplaint(err) { // the statements are missed all the same
				return nil, err
			}
			for id := range counts.PerOp {
				r.measured[id] = true
			}
		}
	}
	return r, nil
}

// probeTests adds what passing tests run.
func (c *Checker) probeTests(ctx context.Context, change *Built, earlier Earlier, p *probed, r *reach) error {
	run := func(pkg *gotool.Package, tree edit.Snapshot, request testRequest) error {
		if _, err := p.log.Take(); err != nil || r.isWhole(p) {
			return err
		}
		request.env = []string{p.log.Env()}
		ran, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: tree.With(p.files)}, request)
		if err != nil {
			return err
		}
		r.read(ran.opened)
		logged, err := p.log.Take()
		maps.Copy(r.checked, logged)
		return err
	}
	adapted := latest[testsEvidence](earlier).adapted
	for _, pkg := range change.testable() {
		s, err := c.suiteOf(ctx, earlier, pkg)
		if err == nil && len(s.passing) > 0 {
			skip := s.unreliable()
			for _, d := range change.dropped[pkg.ImportPath] { // the old version still has them
				if !slices.Contains(adapted[pkg.ImportPath], d.name) {
					skip = append(skip, d.name)
				}
			}
			err = run(pkg, change.Tested, testRequest{skip: skip})
		}
		if err != nil && !errors.Is(err, gotool.ErrNoTests) {
			return err
		}
	}
	// A test that comes with the change shows the same behaviour only if the old code passes it too, or passed what it was adapted from.
	for _, pkg := range change.newTests {
		if r.isWhole(p) {
			break
		}
		onOld, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: change.OldWithNewTests}, testRequest{})
		if err == nil && onOld.completed && slices.Contains(slices.Collect(maps.Values(onOld.status)), gotool.TestPass) {
			err = run(pkg, change.To, testRequest{skip: onOld.faulty()})
		} else if names := adapted[pkg.ImportPath]; len(names) > 0 {
			err = run(pkg, change.To, testRequest{only: "^(" + strings.Join(names, "|") + ")$"})
		}
		if err != nil && !isComplaint(err) {
			return err
		}
	}
	return nil
}

func (c *Checker) judgeCoverage(change *Built, answers answersEvidence, p *probed, r *reach) result.Check {
	reached := make(map[*source.ChangedFunction]bool)
	for id := range r.checked {
		reached[p.owners[id]] = true
	}
	gaps, excused := c.statementGaps(change, p, r, reached)
	for _, where := range slices.Sorted(slices.Values(r.uncompared)) {
		gaps = append(gaps, where+", which the "+c.answersCheck()+" check does not compare; add a test that does")
	}
	gaps = append(gaps, alterationGaps(p.Alterations, reached)...)
	for _, path := range r.unread {
		by := change.files.runTime[path].namedBy
		gaps = append(gaps, fmt.Sprintf("no check read %s, which has changed and which %q at %s:%d may open; add a test that does",
			c.Project.Relative(path), by.Value, c.Project.Relative(by.At.Filename), by.At.Line))
	}
	check := passed(fmt.Sprintf("the checks ran %d of %s", r.statements(p), result.Count(p.statements, "changed statement")))
	switch {
	case len(gaps) > 0:
		check = failed(gaps[0], "")
		check.NotChecked = gaps
		if c.observer() != nil && !answers.agree() {
			check.Detail += "; the " + c.answersCheck() + " check does not count, as it was skipped"
		}
	case len(p.probes) == 0 && len(change.files.runTime) > 0:
		check.Detail = "no statement changed, and the checks read each file that did"
	case len(p.probes) == 0 && answers.agree():
		check.Detail = "no statement of the module's changed; " + c.observer().Subject().Label + " ran with the change in it"
	case len(p.probes) == 0:
		check = skipped("no statement of the module's changed")
	case len(r.checked) == 0:
		check = failed("no check ran any of the changed code; add a test that does", "")
	case len(excused) > 0:
		check.Detail += "; not " + list(excused) + " of the new code"
	}
	return check
}

// statementGaps describes the changed statements that had to run and did not, and lists those that need not.
// An edited one must, unless it only passes on an error, or is part of a rule's rewrite that has run elsewhere in its function.
func (c *Checker) statementGaps(change *Built, p *probed, r *reach, reached map[*source.ChangedFunction]bool) (gaps, excused []string) {
	var untested, hot, cold []string
	for id, probe := range p.probes[:p.statements] {
		at, fn := c.positionOf(probe), p.owners[id]
		place := fmt.Sprintf("%s:%d", at.File, at.Line)
		switch {
		case r.checked[id]:
		case fn.Edited != nil && !reached[fn]:
			untested = appendNew(untested, fn.Name)
		case r.measured[id]:
			hot = appendNew(hot, place)
		case fn.Edited[probe.Statement] && !change.ByRules && !fn.Excused[probe.Statement]:
			cold = appendNew(cold, place)
		default:
			excused = appendNew(excused, place)
		}
	}
	if len(untested) > 0 {
		gaps = append(gaps, "no check ran the changed lines of "+list(untested)+"; add a test that does")
	}
	if len(hot) > 0 {
		gaps = append(gaps, "the benchmarks run changed lines that no check does: "+list(hot)+" of the new code; add a test that runs them")
	}
	if len(cold) > 0 {
		gaps = append(gaps, "no check ran "+list(cold)+" of the new code; add a test that does")
	}
	return gaps, excused
}

// alterationGaps describes the parts of a change, other than statements, whose users have not run.
func alterationGaps(alterations []*source.Alteration, reached map[*source.ChangedFunction]bool) (gaps []string) {
	for _, a := range alterations {
		var missed []string
		users := 0
		for _, fn := range a.Users {
			if len(fn.Statements) == 0 {
				continue
			}
			if users++; !reached[fn] {
				missed = append(missed, fn.Name)
			}
		}
		switch {
		case users == 0 && a.Visible:
			gaps = append(gaps, "no check can show the effect of "+a.What+"; make that a change of its own")
		case len(missed) > 0 && (a.EachUser || len(missed) == users):
			gaps = append(gaps, fmt.Sprintf("no check ran the lines of %s that depend on %s; add a test that does", list(missed), a.What))
		}
	}
	return gaps
}
