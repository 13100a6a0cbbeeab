package optimize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// CompareOptions are the choices that only "hotline compare" has.
type CompareOptions struct {
	Base     string
	Margin   float64
	FailOver *float64      // nil for no gate
	Budget   time.Duration // for measuring one benchmark
}

// Compare measures the working tree against a revision.
func Compare(ctx context.Context, options Options, compare CompareOptions) (*result.Comparison, error) {
	s, err := open(ctx, "compare", options)
	if err != nil {
		return nil, err
	}
	defer s.close()
	base, err := s.checkout(ctx, compare.Base)
	if err != nil {
		return nil, err
	}
	if len(base.Unapplied) == 0 && !slices.ContainsFunc(base.Edits().Paths(), gotool.IsSource) {
		s.warn(fmt.Sprintf("The Go code in the working tree is the same as in %s, so any difference is noise or comes from other files.", compare.Base))
	}
	r := &result.Comparison{Base: base.Commit, Paired: true}
	new, benchmarks, err := s.matchBenchmarks(ctx, base.Snapshot, compare.Base, r)
	if err != nil {
		return nil, err
	}
	for _, u := range base.Unapplied {
		if gotool.IsBuiltFrom(s.project.Packages, u) || gotool.IsTestData(u.Path) {
			r.Gaps = append(r.Gaps, result.Gap{Kind: result.GapOtherCode, Detail: u.Describe(s.project.Root), Remedy: "make that a change of its own"})
		}
	}
	if err := s.startRunFolder(); err != nil {
		return nil, err
	}
	j := &judge{session: s, margin: compare.Margin, budget: compare.Budget}
	measured, err := j.compare(ctx, "against "+compare.Base, base.Snapshot, new, benchmarks, measure.Options{Settled: compare.settled})
	if err != nil {
		return nil, explain(err)
	}
	r.Rows, r.Gaps = measured.Rows, append(r.Gaps, measured.Gaps()...)
	if r.Moved, err = s.movedLines(ctx, base.Snapshot, new, benchmarks, r.Rows); err != nil {
		return nil, err
	}
	if err := s.saveRuns(measured); err != nil {
		return nil, err
	}
	if edited := s.editedMeanwhile(); edited != "" {
		s.warn(edited + ".")
		r.Gaps = append(r.Gaps, result.Gap{Kind: result.GapOtherCode, Detail: edited, Remedy: "run it again"})
	}
	compare.gate(r)
	r.Header = s.header
	return r, s.raw.SaveResult(r)
}

// settled stops once the time is known and, with a gate, each row's side of it.
func (o CompareOptions) settled(own, _ []result.Row) bool {
	return !slices.ContainsFunc(own, func(r result.Row) bool {
		if o.FailOver == nil {
			return isTime(r) && r.Verdict == result.Unsure
		}
		// A loss that is certain may still turn out to be a small one.
		status := measure.GateStatus(r, *o.FailOver)
		return status == result.GateUnsure || status == result.GateFailed && !r.HigherIsBetter && r.Low <= 1+*o.FailOver
	})
}

func (o CompareOptions) gate(r *result.Comparison) {
	if r.Incomplete = len(r.Gaps) > 0; o.FailOver != nil {
		r.Gate = measure.Gate(r, *o.FailOver)
	}
}

// matchBenchmarks returns the version to measure against the base, and the
// benchmarks that both have. It notes the others in r, with the gaps so far.
func (s *session) matchBenchmarks(ctx context.Context, base edit.Snapshot, ref string, r *result.Comparison) (edit.Snapshot, []*workload.Benchmark, error) {
	after, afterErr := s.discover(ctx, s.disk(), s.Time)
	if afterErr != nil && !errors.Is(afterErr, errNoBenchmarks) {
		return base, nil, afterErr
	}
	before, err := s.discover(ctx, base, s.Time)
	switch {
	case err != nil && afterErr != nil:
		return base, nil, afterErr
	case err != nil && !errors.Is(err, errNoBenchmarks):
		return base, nil, fmt.Errorf("in %s, %w", ref, err)
	}
	if err := s.listDifferences(ctx, base, before, after, r); err != nil {
		return base, nil, err
	}
	new, err := s.pinInputs(ctx, side{base, before}, side{s.disk(), after})
	if err != nil {
		return base, nil, err
	}
	common := inBoth(new.Benchmarks, before.Benchmarks)
	r.Gaps = absences(before, after, common)
	if len(common) == 0 && len(r.Gaps) > 0 {
		return base, nil, fmt.Errorf("no benchmark ran both in %s and in the working tree\n%s", ref, r.Gaps[0].Sentence())
	} else if len(common) == 0 {
		return base, nil, fmt.Errorf("no benchmark is both in %s and in the working tree (%d added, %d removed)\n\"hotline verify\" runs new benchmarks on the old code too", ref, len(r.Added), len(r.Removed))
	}
	if paths := new.tree.Edits().Paths(); len(paths) > 0 {
		s.warn(fmt.Sprintf("Both sides were measured with the test files and testdata of %s, which differ in %s, such as %s.", ref, result.Count(len(paths), "file"), s.project.Relative(paths[0])))
	}
	declared := slices.Concat(before.Units, after.Units, new.Units)
	for _, b := range common {
		b.Units = declared
	}
	gaps, err := s.inputGaps(ctx, base, new.tree, common)
	r.Gaps = append(r.Gaps, gaps...)
	return new.tree, common, err
}

// listDifferences notes in r the benchmarks that the working tree adds, removes and edits.
func (s *session) listDifferences(ctx context.Context, base edit.Snapshot, before, after workload.Discovery, r *result.Comparison) error {
	common := inBoth(after.Benchmarks, before.Benchmarks)
	r.LeftOut = slices.Compact(slices.Concat(after.LeftOut, before.LeftOut))
	only := func(benchmarks []*workload.Benchmark) (names []result.BenchmarkName) {
		for _, b := range benchmarks {
			leftOut := slices.ContainsFunc(r.LeftOut, func(l result.LeftOut) bool {
				return l.Package == b.Package.ImportPath && result.BenchmarkName{Benchmark: l.Name}.IsWithin(familyName(b).Benchmark)
			})
			if !leftOut && !has(common, b) {
				names = append(names, nameOf(b))
			}
		}
		return names
	}
	r.Added, r.Removed = only(after.Benchmarks), only(before.Benchmarks)
	edited, err := s.editedBenchmarks(ctx, base, s.disk(), common)
	for _, b := range edited {
		r.Changed = append(r.Changed, nameOf(b))
	}
	return err
}

func nameOf(b *workload.Benchmark) result.BenchmarkName {
	return result.BenchmarkName{Package: b.Package.ImportPath, Benchmark: b.Label}
}

// familyName returns the name of b's top-level function.
func familyName(b *workload.Benchmark) result.BenchmarkName {
	function, _, _ := strings.Cut(b.Name, "/")
	return result.BenchmarkName{Package: b.Package.ImportPath, Benchmark: function}
}

func has(benchmarks []*workload.Benchmark, b *workload.Benchmark) bool {
	return slices.ContainsFunc(benchmarks, func(other *workload.Benchmark) bool { return nameOf(other) == nameOf(b) })
}

// inBoth returns those of benchmarks that others has too.
func inBoth(benchmarks, others []*workload.Benchmark) []*workload.Benchmark {
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool { return !has(others, b) })
}

// benchmarkCode returns the code of each benchmark function in two versions.
func (s *session) benchmarkCode(ctx context.Context, old, new edit.Snapshot) (code [2]map[result.BenchmarkName]workload.Code, err error) {
	for i, tree := range []edit.Snapshot{old, new} {
		packages, err := s.project.TargetsIn(ctx, tree)
		if err != nil {
			return code, err
		}
		code[i] = make(map[result.BenchmarkName]workload.Code)
		for _, pkg := range packages {
			for name, c := range workload.BenchmarkCode(tree, pkg) {
				code[i][result.BenchmarkName{Package: pkg.ImportPath, Benchmark: name}] = c
			}
		}
	}
	return code, nil
}

// editedBenchmarks returns those whose own code differs between two versions.
func (s *session) editedBenchmarks(ctx context.Context, old, new edit.Snapshot, benchmarks []*workload.Benchmark) ([]*workload.Benchmark, error) {
	code, err := s.benchmarkCode(ctx, old, new)
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool {
		return code[0][familyName(b)].Text == code[1][familyName(b)].Text
	}), err
}

func (s *session) warnOfEditedBenchmarks(ctx context.Context, old, new edit.Snapshot, benchmarks []*workload.Benchmark, format string) error {
	edited, err := s.editedBenchmarks(ctx, old, new, benchmarks)
	var names []string
	for _, b := range edited {
		names = append(names, familyName(b).Benchmark)
	}
	if len(names) > 0 {
		s.warn(fmt.Sprintf(format, strings.Join(slices.Compact(names), ", ")))
	}
	return err
}

// CompareFiles compares two files of saved results.
func CompareFiles(oldPath, newPath, out string, compare CompareOptions) (*result.Comparison, error) {
	var saved [2]*measure.Saved
	for side, path := range []string{oldPath, newPath} {
		var err error
		if saved[side], err = measure.ReadSaved(path); err != nil {
			return nil, err
		}
	}
	r := &result.Comparison{Header: result.Header{Schema: result.Schema, Command: "compare"}}
	if err := measure.CompareSaved(saved[0], saved[1], compare.Margin, r); err != nil {
		return nil, err
	}
	if compare.gate(r); out == "" {
		return r, nil // the files are the raw data
	}
	raw, err := rundir.Create(out, r.Command)
	if err != nil {
		return nil, err
	}
	r.RawData = raw.Path()
	return r, raw.SaveResult(r)
}
