// Package compare is "hotline compare". It measures two revisions, or reads two files of results, and may hold them to a gate.
package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Options say what to compare.
type Options struct {
	command.Output
	command.Target
	Base                     string
	Margin                   float64
	FailOver                 *float64 // nil for no gate
	TimePerBenchmark, Budget time.Duration
}

// DefaultTime is the usual TimePerBenchmark.
const DefaultTime = 12 * time.Second

type comparer struct {
	*command.Job
	options Options
}

// Run measures the working tree against a revision. If ctx or the budget ends first, the result is what was settled until then.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Comparison, error) {
	ctx, stop := command.Within(ctx, options.Budget)
	defer stop()
	options.Bench.WillBeTimed = true
	c := &comparer{command.Begin(ws, "compare", options.Output), options}
	defer c.Close()
	r := &result.Comparison{Paired: true}
	measured, err := c.measure(ctx, r)
	why := command.WhyCutShort(ctx, err)
	if why == nil && err != nil {
		return nil, err
	}
	if measured != nil {
		r.Rows, r.Gaps = measured.Rows, append(r.Gaps, measured.Gaps()...)
		if err := c.SaveRuns(measured); err != nil {
			return nil, err
		}
	}
	if why != nil {
		noteUnfinished(r, measured, why)
	}
	if edited := c.EditedMeanwhile(); edited != "" {
		c.Warn(edited + ".")
		r.Gaps = append(r.Gaps, result.Gap{Kind: result.GapOtherCode, Detail: edited, Remedy: "run it again"})
	}
	options.gate(r)
	r.Header = c.Header
	return r, c.Save(r)
}

// measure may return a comparison with the error, if ctx has ended.
func (c *comparer) measure(ctx context.Context, r *result.Comparison) (*measure.Comparison, error) {
	options := c.options
	if err := c.Open(ctx, options.Target); err != nil {
		return nil, err
	}
	base, err := c.Checkout(ctx, options.Base)
	if err != nil {
		return nil, err
	}
	if r.Base = base.Commit; len(base.Unapplied) == 0 && !slices.ContainsFunc(base.Edits().Paths(), gotool.IsSource) {
		c.Warn(fmt.Sprintf("The Go code in the working tree is the same as in %s, so any difference is noise or comes from other files.", options.Base))
	}
	new, benchmarks, err := c.matchBenchmarks(ctx, base.Snapshot, options.Base, r)
	if err != nil {
		return nil, err
	}
	for _, u := range base.Unapplied {
		if gotool.IsBuiltFrom(c.Project.Packages, u) || gotool.IsTestData(u.Path) {
			r.Gaps = append(r.Gaps, result.Gap{Kind: result.GapOtherCode, Detail: u.Describe(c.Project.Root), Remedy: "make that a change of its own"})
		}
	}
	if err := c.StartRunFolder(); err != nil {
		return nil, err
	}
	measured, benchmarks, err := c.time(ctx, base.Snapshot, new, benchmarks, r)
	if err != nil {
		return measured, err
	}
	r.Moved, err = (&analysis.Analyzer{Job: c.Job}).MovedLines(ctx, base.Snapshot, new, benchmarks, measured.Rows)
	return measured, err
}

// time measures the benchmarks. It leaves out one that turns out to fail at the base in a longer run, and returns the rest.
func (c *comparer) time(ctx context.Context, old, new edit.Snapshot, benchmarks []*workload.Benchmark, r *result.Comparison) (*measure.Comparison, []*workload.Benchmark, error) {
	options := c.options
	timer := c.NewJudge(judge.Goal{Margin: options.Margin}, options.TimePerBenchmark)
	for {
		measured, err := timer.Compare(ctx, "against "+options.Base, old, new, benchmarks, measure.Options{Settled: options.settled})
		if blamed, ok := errors.AsType[*measure.SideError](err); !ok || blamed.Side == measure.New {
			return measured, benchmarks, workload.Explain(err)
		}
		failure, hasFailed := errors.AsType[*workload.Failure](err)
		rest := slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool {
			return hasFailed && b.ID() == result.BenchmarkName{Package: failure.Package, Benchmark: failure.Benchmark}
		})
		if len(rest) == 0 || len(rest) == len(benchmarks) {
			return nil, nil, workload.ExplainAt(err, options.Base)
		}
		c.Warn(fmt.Sprintf("In %s, %v", options.Base, failure))
		r.LeftOut = append(r.LeftOut, result.LeftOut{Package: failure.Package, Name: failure.Benchmark, Reason: "in " + options.Base + ", it " + failure.Detail})
		benchmarks = rest
	}
}

// noteUnfinished adds a gap for all that was to be measured, and was not.
func noteUnfinished(r *result.Comparison, measured *measure.Comparison, why error) {
	const remedy = "let it run for longer"
	switch {
	case measured == nil:
		r.Leave("the timing")
		r.Gaps = append(r.Gaps, result.Gap{Kind: result.GapCutOff, Detail: "nothing was measured, as " + why.Error(), Remedy: remedy})
	case len(measured.Unfinished) == 0:
		r.Leave("the profiles of what has changed")
	default:
		for _, b := range measured.Unfinished {
			r.Leave("the timing of " + b.Label)
			r.Gaps = append(r.Gaps, result.Gap{Kind: result.GapCutOff, BenchmarkName: b.ID(), Detail: "was not finished, as " + why.Error(), Remedy: remedy})
		}
	}
}

// settled stops once the time is known and, with a gate, each row's side of it.
func (o Options) settled(own, _ []result.Row) bool {
	return !slices.ContainsFunc(own, func(r result.Row) bool {
		if o.FailOver == nil {
			return r.IsTime() && r.Verdict == result.Unsure
		}
		// A loss that is certain may still turn out to be a small one.
		status := measure.GateStatus(r, *o.FailOver)
		return status == result.GateUnsure || status == result.GateFailed && !r.HigherIsBetter && r.Low <= 1+*o.FailOver
	})
}

func (o Options) gate(r *result.Comparison) {
	if r.Incomplete = r.Incomplete || len(r.Gaps) > 0; o.FailOver != nil {
		r.Gate = measure.Gate(r, *o.FailOver)
	}
}

// matchBenchmarks returns the version to measure against the base, and the
// benchmarks that both have. It notes the others in r, with the gaps so far.
func (c *comparer) matchBenchmarks(ctx context.Context, base edit.Snapshot, ref string, r *result.Comparison) (edit.Snapshot, []*workload.Benchmark, error) {
	after, afterErr := c.Discover(ctx, c.Disk(), c.options.Time)
	if afterErr != nil && !errors.Is(afterErr, workload.ErrNoBenchmarks) {
		return base, nil, afterErr
	}
	before, err := c.DiscoverOld(ctx, base, ref, c.options.Time)
	switch {
	case err != nil && afterErr != nil:
		return base, nil, afterErr
	case err != nil && !errors.Is(err, workload.ErrNoBenchmarks):
		return base, nil, err
	}
	if err := c.listDifferences(ctx, base, before, after, r); err != nil {
		return base, nil, err
	}
	new, err := c.pinInputs(ctx, side{base, before}, side{c.Disk(), after})
	if err != nil {
		return base, nil, err
	}
	common := workload.InBoth(new.Benchmarks, before.Benchmarks)
	r.Gaps = absences(before, after, common)
	if len(common) == 0 && len(r.Gaps) > 0 {
		return base, nil, fmt.Errorf("no benchmark ran both in %s and in the working tree\n%s", ref, r.Gaps[0].Sentence())
	} else if len(common) == 0 {
		return base, nil, fmt.Errorf("no benchmark is both in %s and in the working tree (%d added, %d removed)\n\"hotline verify\" runs new benchmarks on the old code too", ref, len(r.Added), len(r.Removed))
	}
	if paths := new.snapshot.Edits().Paths(); len(paths) > 0 {
		c.Warn(fmt.Sprintf("Both sides were measured with the test files and testdata of %s, which differ in %s, such as %s.", ref, result.Count(len(paths), "file"), c.Project.Relative(paths[0])))
	}
	declared := slices.Concat(before.Units, after.Units, new.Units)
	for _, b := range common {
		b.Units = declared
	}
	gaps, err := c.inputGaps(ctx, base, new.snapshot, common)
	r.Gaps = append(r.Gaps, gaps...)
	return new.snapshot, common, err
}

// listDifferences notes in r the benchmarks that the working tree adds, removes and edits.
func (c *comparer) listDifferences(ctx context.Context, base edit.Snapshot, before, after workload.Discovery, r *result.Comparison) error {
	common := workload.InBoth(after.Benchmarks, before.Benchmarks)
	r.LeftOut = slices.Compact(slices.Concat(after.LeftOut, before.LeftOut))
	only := func(benchmarks []*workload.Benchmark) (names []result.BenchmarkName) {
		for _, b := range benchmarks {
			leftOut := slices.ContainsFunc(r.LeftOut, func(l result.LeftOut) bool {
				return l.Package == b.Package.ImportPath && result.BenchmarkName{Benchmark: l.Name}.IsWithin(b.Function().Benchmark)
			})
			if !leftOut && !b.IsIn(common) {
				names = append(names, b.ID())
			}
		}
		return names
	}
	r.Added, r.Removed = only(after.Benchmarks), only(before.Benchmarks)
	edited, err := bench.Edited(ctx, c.Project, base, c.Disk(), common)
	for _, b := range edited {
		r.Changed = append(r.Changed, b.ID())
	}
	return err
}

// RunOnFiles compares two files of saved results. Of the options, it takes Out, Margin and FailOver.
func RunOnFiles(ws *workspace.Workspace, oldPath, newPath string, options Options) (*result.Comparison, error) {
	var saved [2]*measure.Saved
	for side, path := range []string{oldPath, newPath} {
		var err error
		if saved[side], err = measure.ReadSaved(ws.Path(path), path); err != nil {
			return nil, err
		}
	}
	r := &result.Comparison{Header: result.Header{Schema: result.Schema, Command: "compare"}}
	if err := measure.CompareSaved(saved[0], saved[1], options.Margin, r); err != nil {
		return nil, err
	}
	options.gate(r)
	if options.Out == "" {
		return r, nil // the files are the raw data
	}
	raw, err := rundir.Create(ws.Path(options.Out), r.Command)
	if err != nil {
		return nil, err
	}
	r.RawData = raw.Path()
	return r, raw.SaveResult(r)
}

// absences returns a gap for each benchmark that fails in the working tree or that there was no time
// for, and for each of the base's that now skips or was not measured. One that the base lacks, skips
// or fails has nothing to be worse than. One that was deleted needs no gap if the base's version was measured.
func absences(old, working workload.Discovery, measured []*workload.Benchmark) (gaps []result.Gap) {
	const leaveOut = "leave it out with --skip-bench"
	add := func(kind result.GapKind, name result.BenchmarkName, detail, remedy string) {
		if !slices.ContainsFunc(gaps, func(g result.Gap) bool { return g.Package == name.Package && name.IsWithin(g.Benchmark) }) {
			gaps = append(gaps, result.Gap{Kind: kind, BenchmarkName: name, Detail: detail, Remedy: remedy})
		}
	}
	for _, f := range working.Failures {
		add(result.GapFailed, result.BenchmarkName{Package: f.Package, Benchmark: f.Benchmark}, "fails in the working tree", "fix it, or "+leaveOut)
	}
	for _, name := range slices.Concat(old.Unfinished, working.Unfinished) {
		add(result.GapCutOff, name, "was not run in full, as the time ran out", "compare fewer at once, with --bench")
	}
	for _, b := range old.Benchmarks {
		name := result.BenchmarkName{Package: b.Package.ImportPath, Benchmark: b.Name}
		switch {
		case slices.ContainsFunc(working.Skipped, func(n result.BenchmarkName) bool { return n.Package == name.Package && name.IsWithin(n.Benchmark) }):
			add(result.GapSkipped, name, "ran at the base, and now skips itself", "have it run, or "+leaveOut)
		case !b.IsIn(measured):
			add(result.GapMissing, name, "ran at the base, and cannot be run with the new code", "if it is meant to go, "+leaveOut)
		}
	}
	return gaps
}
