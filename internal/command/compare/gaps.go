package compare

import (
	"slices"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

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
