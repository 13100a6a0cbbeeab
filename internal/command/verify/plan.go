package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
)

// planVerification chooses the baseline's benchmarks that run the change. Only
// if there are none does it turn to those that the change brings.
func (v *verifier) planVerification(ctx context.Context, change *check.Built, baseline []*workload.Benchmark, noBenchmarks error) (judge.Plan, error) {
	p := judge.Plan{Old: change.From, New: change.Tested}
	if _, repeats := v.Workload.(workload.Repeater); !repeats { // a program is all that there is to run
		p.Benchmarks = baseline
		return p, nil
	}
	compatible := slices.DeleteFunc(slices.Clone(baseline), func(b *workload.Benchmark) bool { return change.Drops(b.Package.ImportPath, b.Name) })
	var err error
	if p.Benchmarks, err = v.checker.Reaching(ctx, change, p.New, compatible); err != nil {
		return p, err
	}
	if len(compatible) < len(baseline) {
		v.Warn(fmt.Sprintf("Of the baseline's benchmarks, %d cannot be compiled with the change.", len(baseline)-len(compatible)))
	}
	if len(p.Benchmarks) > 0 {
		return p, v.warnOfEditedBenchmarks(ctx, change, p.Benchmarks)
	}
	if change.EditsTests() {
		if p, err = v.planWithNewBenchmarks(ctx, change, baseline); err != nil || len(p.Benchmarks) > 0 {
			return p, err
		}
	}
	switch {
	case noBenchmarks != nil && v.options.Bench.Bench.Text != ".":
		return p, noBenchmarks
	case noBenchmarks != nil:
		v.Warn("Speed was not measured: " + noBenchmarks.Error())
	default:
		v.Warn("No benchmark runs the changed lines, so speed was not measured.")
	}
	return judge.Plan{Old: change.From, New: change.Tested}, nil
}

func (v *verifier) planWithNewBenchmarks(ctx context.Context, change *check.Built, baseline []*workload.Benchmark) (judge.Plan, error) {
	p := judge.Plan{Old: change.OldWithNewTests, New: change.To}
	found, err := v.Discover(ctx, p.Old, v.options.Time)
	warning := "The benchmarks are those that come with the change, run on both sides."
	if err != nil {
		// They need the new code, so each side can only run its own.
		p.Old, warning = change.From, "Neither side's benchmarks compile with the other's code, so each side ran its own."
		found, _ = v.Discover(ctx, change.To, v.options.Time) // the checks report what is wrong with it
		found.Benchmarks = workload.InBoth(baseline, found.Benchmarks)
		if slices.ContainsFunc(found.Benchmarks, func(b *workload.Benchmark) bool { return !change.KeepsInput(b.Package.ImportPath, b.Name) }) {
			p.Gaps = []string{"each side could only run its own benchmarks, and their inputs differ; adapt only the calls in them, or measure through a function that both sides have"}
		}
	}
	if p.Benchmarks, err = v.checker.Reaching(ctx, change, p.New, found.Benchmarks); len(p.Benchmarks) > 0 {
		v.Warn(warning)
	}
	return p, err
}

func (v *verifier) warnOfEditedBenchmarks(ctx context.Context, change *check.Built, benchmarks []*workload.Benchmark) error {
	edited, err := bench.Edited(ctx, v.Project, change.From, change.To, benchmarks)
	var names []string
	for _, b := range edited {
		names = append(names, b.Function().Benchmark)
	}
	if len(names) > 0 {
		v.Warn(fmt.Sprintf("The change edits %s. The baseline's version was measured on both sides.", strings.Join(slices.Compact(names), ", ")))
	}
	return err
}
