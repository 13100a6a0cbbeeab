package command

import (
	"context"
	"time"

	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/judge/check"
	"github.com/hotline/hotline/internal/judge/measure"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// CheckOptions are the choices of the commands that check a change.
type CheckOptions struct {
	Tests       bench.Pattern
	TestTimeout time.Duration
	Ignore      []string // fields in which a program or a service may answer differently
}

// NewJudge returns a judge that measures the job's workload. It has no checks yet.
func (j *Job) NewJudge(margin float64, timePerBenchmark time.Duration) *judge.Judge {
	rig := func(ctx context.Context, old, new edit.Snapshot) (measure.Rig, error) {
		return measure.NewVersions(ctx, j.Workload, old, new)
	}
	return &judge.Judge{Rig: rig, Margin: margin, TimePerBenchmark: timePerBenchmark, Progress: j.Progress}
}

// NewChecker returns the checks of changes to a baseline.
func (j *Job) NewChecker(baseline edit.Snapshot, target Target, options CheckOptions) *check.Checker {
	return &check.Checker{
		Project: j.Project, Workload: j.Workload, Baseline: baseline, Tests: options.Tests.Text, Short: target.Bench.Short,
		Timeout: options.TestTimeout, EdgeCases: rules.EdgeCases(), Ignore: options.Ignore,
	}
}
