package optimize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/measure"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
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
	if len(base.Tree) == 0 {
		s.warn(fmt.Sprintf("The Go code in the working tree is the same as in %s, so any difference is noise.", compare.Base))
	}
	r := &result.Comparison{Base: base.Commit, Paired: true}
	benchmarks, err := s.matchBenchmarks(ctx, base.Tree, compare.Base, r)
	if err != nil {
		return nil, err
	}
	if err := s.startRunFolder(); err != nil {
		return nil, err
	}
	j := &judge{session: s, margin: compare.Margin, budget: compare.Budget}
	measured, err := j.compare(ctx, "against "+compare.Base, base.Tree, nil, benchmarks, measure.Options{Settled: compare.settled})
	if err != nil {
		return nil, explain(err)
	}
	r.Rows = measured.Rows
	if r.Moved, err = s.movedLines(ctx, base.Tree, nil, benchmarks, r.Rows); err != nil {
		return nil, err
	}
	if err := errors.Join(s.saveRuns(measured), s.warnOfEdits()); err != nil {
		return nil, err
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
	if o.FailOver == nil {
		return
	}
	if r.Gate = measure.Gate(r.Rows, *o.FailOver); r.Incomplete && r.Gate.Status == result.GatePassed {
		r.Gate.Status = result.GateUnsure
	}
}

// matchBenchmarks returns those that both versions have, and notes the others in r.
func (s *session) matchBenchmarks(ctx context.Context, old edit.Tree, ref string, r *result.Comparison) ([]*workload.Benchmark, error) {
	after, afterErr := s.discover(ctx, nil, s.Time)
	if afterErr != nil && !errors.Is(afterErr, errNoBenchmarks) {
		return nil, afterErr
	}
	before, err := s.discover(ctx, old, s.Time)
	switch {
	case err != nil && afterErr != nil:
		return nil, afterErr
	case err != nil && !errors.Is(err, errNoBenchmarks):
		return nil, fmt.Errorf("in %s, %w", ref, err)
	}
	common := inBoth(after.Benchmarks, before.Benchmarks)
	r.Incomplete = len(after.Failures) > len(before.Failures)
	r.LeftOut = slices.Compact(slices.Concat(after.LeftOut, before.LeftOut))
	only := func(benchmarks []*workload.Benchmark) (names []result.BenchmarkName) {
		for _, b := range benchmarks {
			leftOut := slices.ContainsFunc(r.LeftOut, func(l result.LeftOut) bool {
				family, _, _ := strings.Cut(b.Name, "/")
				return l.Package == b.Package.ImportPath && (l.Name == family || strings.HasPrefix(l.Name, family+"/"))
			})
			if !leftOut && len(inBoth([]*workload.Benchmark{b}, common)) == 0 {
				names = append(names, nameOf(b))
			}
		}
		return names
	}
	r.Added, r.Removed = only(after.Benchmarks), only(before.Benchmarks)
	if len(common) == 0 {
		return nil, fmt.Errorf("no benchmark is both in %s and in the working tree (%d added, %d removed)\n\"hotline verify\" runs new benchmarks on the old code too", ref, len(r.Added), len(r.Removed))
	}
	edited, err := s.editedBenchmarks(ctx, old, nil, common)
	for _, b := range edited {
		r.Changed = append(r.Changed, nameOf(b))
	}
	return common, err
}

func nameOf(b *workload.Benchmark) result.BenchmarkName {
	return result.BenchmarkName{Package: b.Package.ImportPath, Benchmark: b.Label}
}

// inBoth returns those of benchmarks that others has too.
func inBoth(benchmarks, others []*workload.Benchmark) []*workload.Benchmark {
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool {
		return !slices.ContainsFunc(others, func(other *workload.Benchmark) bool { return nameOf(other) == nameOf(b) })
	})
}

// editedBenchmarks returns those whose own code differs between two versions.
func (s *session) editedBenchmarks(ctx context.Context, old, new edit.Tree, benchmarks []*workload.Benchmark) ([]*workload.Benchmark, error) {
	var texts [2]map[result.BenchmarkName]string
	for side, tree := range []edit.Tree{old, new} {
		packages, err := s.project.TargetsIn(ctx, tree)
		if err != nil {
			return nil, err
		}
		texts[side] = make(map[result.BenchmarkName]string)
		for _, pkg := range packages {
			for name, text := range workload.BenchmarkCode(tree, pkg) {
				texts[side][result.BenchmarkName{Package: pkg.ImportPath, Benchmark: name}] = text
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(benchmarks), func(b *workload.Benchmark) bool {
		family := nameOf(b)
		family.Benchmark, _, _ = strings.Cut(b.Name, "/")
		return texts[0][family] == texts[1][family]
	}), nil
}

func (s *session) warnOfEditedBenchmarks(ctx context.Context, old, new edit.Tree, benchmarks []*workload.Benchmark, format string) error {
	edited, err := s.editedBenchmarks(ctx, old, new, benchmarks)
	var names []string
	for _, b := range edited {
		family, _, _ := strings.Cut(b.Name, "/")
		names = append(names, family)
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
