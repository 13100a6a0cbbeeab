package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/judge/differential"
	"github.com/hotline/hotline/internal/judge/differential/sites"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

type differentialEvidence struct {
	result.Check
	report differential.Report
}

// differential fails if old and new differ on a generated history, or on one of a benchmark's calls.
func (c *Checker) differential(ctx context.Context, change *Built, earlier Earlier) (differentialEvidence, error) {
	p, err := c.probesOf(ctx, change)
	if err != nil {
		return differentialEvidence{}, err
	}
	evidence := differentialEvidence{Check: skipped("no function of the module's changed")}
	if len(p.Functions) > 0 {
		report, err := c.search(ctx, change, earlier, p)
		if err != nil {
			return differentialEvidence{}, err
		}
		evidence = differentialEvidence{describeSearch(p, report, change.ByRules), *report}
	}
	if evidence.Status == result.Failed {
		return evidence, nil
	}
	calls, difference, err := c.compareReturns(ctx, change)
	if difference != nil {
		evidence.Check = *difference
	} else if calls > 0 {
		evidence.Detail += "; the same results from " + result.Count(calls, "call") + " that the benchmarks make"
	}
	return evidence, err
}

func (c *Checker) search(ctx context.Context, change *Built, earlier Earlier, p *probed) (*differential.Report, error) {
	request := differential.Request{
		Project: c.Project, From: change.From, To: change.To, Diff: &p.Diff, Changed: change.changed, Added: p.added, Affected: change.affected,
		Corpus: c.Corpus, EdgeCases: c.EdgeCases, Allow: c.Allow, Effort: cmp.Or(c.Effort, usualEffort(len(p.edited()), change.ByRules)), Seed: c.Seed, Confine: c.CanConfine, Kept: c.Project.Store,
	}
	switch {
	case c.Effort == 0 && earlier.showDifference(): // all that is wanted is a counterexample
		request.Effort /= 3
	case c.Effort == 0 && !change.ByRules:
		request.Overtime, request.MayResume = request.Effort/2, true
	}
	for _, pkg := range change.testable() {
		request.Tests = append(request.Tests, differential.Caller{Package: pkg, Name: fmt.Sprint(c.testFlags(testRequest{})), Run: func(ctx context.Context, version edit.Snapshot, env string) error {
			request := testRequest{timeout: captureTime, env: []string{env}}
			if s := latest[testsEvidence](earlier).suites[pkg.ImportPath]; s != nil {
				if request.skip = s.unreliable(); len(s.passing) == 0 {
					return nil
				}
			}
			_, err := c.runTests(ctx, pkg, gotool.Build{Snapshot: version}, request)
			return err
		}})
	}
	const mostBenchmarks, iterations = 4, 3
	for _, b := range recordedFirst(change.benchmarks, mostBenchmarks) {
		request.Benchmarks = append(request.Benchmarks, differential.Caller{Package: b.Package, Benchmark: b.ID(), Name: fmt.Sprint(b.Label, c.Short, b.Outside), Run: func(ctx context.Context, version edit.Snapshot, env string) error {
			cmd, err := c.repeater().Command(ctx, gotool.Build{Snapshot: version}, b, max(min(iterations, b.BriefIterations()), b.RecordedCalls()))
			if err == nil {
				cmd.Env, cmd.Timeout = append(cmd.Env, env), captureTime
				_, err = proc.Run(ctx, cmd)
			}
			return err
		}})
	}
	return differential.Compare(ctx, request)
}

// captureTime is how long tests or a benchmark run to give the search its first inputs.
const captureTime = 3 * time.Second

// usualEffort grows with the change. A rule's rewrite needs less, as it is right by design.
func usualEffort(functions int, byRules bool) time.Duration {
	const usual, functionsEach, most = 8 * time.Second, 15, 4
	effort := usual * time.Duration(min(1+functions/functionsEach, most))
	if byRules {
		return effort / 6
	}
	return effort
}

func describeSearch(p *probed, report *differential.Report, byRules bool) result.Check {
	var left []string
	why := ""
	for _, fn := range p.Functions {
		if f := report.Functions[fn]; f.Cases == 0 && (fn.Edited != nil || report.Cases == 0) {
			left, why = append(left, fn.Name), cmp.Or(why, f.Why)
		}
	}
	check := passed(fmt.Sprintf("no difference in %s to %s", result.Count(report.Cases, "input"), list(report.Called)))
	if report.Cases == 0 {
		check = skipped(list(left) + ": " + why)
	} else if len(left) > 0 {
		check.Detail += "; not compared: " + list(left)
	}
	if all := report.Counterexamples; len(all) > 0 {
		if check.Detail = strings.Replace(check.Detail, "no difference", "only allowed differences", 1); !all[0].Allowed {
			check = failed(fmt.Sprintf("%s differs in %s", all[0].Function, all[0].What), "")
		}
		check.Counterexample, check.OtherCounterexamples = &all[0], all[1:]
	}
	if edited := p.edited(); len(edited) > differential.MostFunctions {
		check.NotChecked = append(check.NotChecked, fmt.Sprintf("at most %d functions are compared, and the change edits %d; split it", differential.MostFunctions, len(edited)))
	}
	if !byRules {
		check.NotChecked, check.VariedInputs = slices.Concat(check.NotChecked, report.Doubts), report.Varied
	}
	return check
}

// comparedProbes returns those that ran in the cases that were compared.
func comparedProbes(probes []instrument.Probe, ran map[differential.Point]bool) map[int]bool {
	compared := make(map[int]bool)
	for id, probe := range probes {
		at := differential.Point{Place: sites.PlaceOf(probe.File, probe.Node()), Kind: sites.Statement}
		if !probe.Statement.Valid() {
			at.Kind = map[bool]sites.Kind{false: sites.IfFalse, true: sites.IfTrue}[probe.Branch.Outcome]
		}
		if ran[at] {
			compared[id] = true
		}
	}
	return compared
}

// edited returns the functions whose own text has changed.
func (p *probed) edited() []*source.ChangedFunction {
	return slices.DeleteFunc(slices.Clone(p.Functions), func(fn *source.ChangedFunction) bool { return fn.Edited == nil })
}
