package program

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Program is the workload of a main package that runs to its end.
type Program struct{ *Main }

const moreTime = "raise --time or, if it is a service, say with --url how to load it"

// Ready implements Process.
func (Program) Ready(ctx context.Context, i *Instance) error { return i.Run(ctx) }

// finish lets an instance do all its work.
func finish(ctx context.Context, i *Instance, patience time.Duration) error {
	if err := i.Run(ctx); err != nil {
		return err
	}
	return i.AwaitExit(ctx, patience)
}

// Observe implements workload.Observer.
func (p Program) Observe(ctx context.Context, version edit.Snapshot, env ...string) (workload.Observation, error) {
	var stdout, stderr replies.Text
	return p.ObserveWith(ctx, version, env, &stdout, &stderr, func(i *Instance) ([]workload.Answer, error) {
		if err := finish(ctx, i, p.Patience); err != nil {
			return nil, err
		}
		outcome := i.Close()
		// Each version's binary is at a path of its own, and so may its files be.
		plain := func(text *replies.Text) []byte {
			return []byte(p.Project.Original(strings.ReplaceAll(string(text.Bytes()), i.binary, p.Benchmark.Name)))
		}
		return []workload.Answer{{Reply: replies.Reply{
			Values: map[string]string{"exit": outcome.Status}, Texts: map[string][]byte{"stdout": plain(&stdout), "stderr": plain(&stderr)}, Took: outcome.Wall,
		}}}, nil
	})
}

// RunForRaces implements workload.Workload.
func (p Program) RunForRaces(ctx context.Context, version edit.Snapshot, _ *workload.Benchmark, reports *workload.RaceReader) error {
	return p.RaceWith(ctx, version, reports, func(i *Instance) error { return finish(ctx, i, p.Patience) })
}

// Pace implements workload.Workload.
func (p Program) Pace(ctx context.Context, build gotool.Build, _ *workload.Benchmark, _ workload.Study) (workload.Pace, error) {
	return PaceOf(func() (workload.Reading, error) { return p.run(ctx, build, p.Patience) })
}

// Start implements workload.Workload.
func (p Program) Start(ctx context.Context, build gotool.Build, _ *workload.Benchmark, schedule workload.Schedule) (workload.Series, error) {
	return workload.Alone(func() (workload.Reading, error) { return p.run(ctx, build, schedule.Expected) }), nil
}

func (p Program) run(ctx context.Context, build gotool.Build, expected time.Duration) (workload.Reading, error) {
	i, err := p.Launch(ctx, build, DiscardOutput)
	if err != nil {
		return workload.Reading{}, err
	}
	defer i.Close()
	if err := finish(ctx, i, p.Patience+4*expected); err != nil {
		return workload.Reading{}, i.Explain(err)
	}
	// All counts from the start of the process, or work could hide in a package's initialisation.
	wall := i.Startup + time.Since(i.Started)
	after, err := i.Vitals(ctx, false)
	if err != nil {
		return workload.Reading{}, i.Explain(err)
	}
	reading := ReadingOf(live.Vitals{At: i.Started.Add(-i.Startup)}, after, 1, wall)
	reading.ExitCode = i.Close().ExitCode
	return reading, nil
}

// PaceOf finds from one run how long a run takes, and how many operations make one.
func PaceOf(run workload.Alone) (workload.Pace, error) {
	start := time.Now()
	reading, err := run()
	if err != nil {
		return workload.Pace{}, err
	}
	return workload.Pace{
		Batch: reading.Iterations, LongBatch: reading.Iterations, NsPerOp: float64(reading.Wall) / float64(reading.Iterations), Setup: time.Since(start) - reading.Wall,
		BytesPerOp: reading.PerOp[result.UnitBytes], AllocsPerOp: reading.PerOp[result.UnitAllocs], ExitCode: reading.ExitCode,
	}, nil
}

// ReadingOf returns the cost of each of n operations that took each so long.
func ReadingOf(before, after live.Vitals, n int, each time.Duration) workload.Reading {
	per := func(amount int64) float64 { return float64(amount) / float64(n) }
	return workload.Reading{Iterations: n, Wall: after.At.Sub(before.At), CPU: after.CPU - before.CPU, PerOp: map[string]float64{
		result.UnitTime:   float64(each),
		result.UnitCPU:    per(int64(after.CPU - before.CPU)),
		result.UnitBytes:  per(after.Allocated - before.Allocated),
		result.UnitAllocs: per(after.Objects - before.Objects),
		result.UnitPeak:   float64(cmp.Or(after.PeakRSS, after.System)),
	}}
}
