package workload

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Run is one profiled run of a program or a service.
type Run struct {
	live.Capture
	Load     *result.Load // in the window of the profiles
	Wall     time.Duration
	ExitCode int
	Output   string
	// CutShort means that a program was stopped, as its time was up.
	CutShort bool
}

// Requests estimates how many came in the window, which is a little shorter than the load.
func (run *Run) Requests() float64 {
	return max(1, min(run.Load.Rate*run.Wall.Seconds(), float64(run.Load.Requests)))
}

const (
	// heapSampling gives a second's run enough samples, at under 2% of its CPU.
	heapSampling = 128 << 10
	// TraceLength is how long a service is traced for.
	TraceLength = time.Second
)

// Capture profiles a service for d under its load, or a program for its whole run but at most d.
// It also traces it, if traceFile is set. After a crash, it returns what it has with a *Failure.
func (r *Runner) Capture(ctx context.Context, tree edit.Snapshot, b *Benchmark, d time.Duration, traceFile string) (*Run, error) {
	build, err := r.WithAgent(ctx, gotool.Build{Snapshot: tree})
	if err != nil {
		return nil, err
	}
	i, err := r.Launch(ctx, build, b, nil)
	if err != nil {
		return nil, err
	}
	defer i.Close()
	run := new(Run)
	if err = cmp.Or(i.SampleHeap(ctx, heapSampling), i.SampleWaits(ctx)); err == nil && b.IsService() {
		err = i.captureService(ctx, run, d, traceFile)
	} else if err == nil {
		err = i.captureProgram(ctx, run, d, traceFile)
	}
	err = i.Explain(err)
	run.ExitCode, run.Output = i.Close().ExitCode, i.Output()
	return run, err
}

func (i *Instance) captureService(ctx context.Context, run *Run, d time.Duration, traceFile string) error {
	if err := i.Run(ctx); err != nil {
		return err
	}
	if _, err := i.WarmUp(ctx, min(d/4, time.Second)); err != nil {
		return err
	}
	const part = 2 * time.Second
	return run.RecordUnderLoad(ctx, i, i.benchmark.Program.Load, d, part, traceFile)
}

// RecordUnderLoad profiles a process for d and then traces it, under a load if one is given.
func (run *Run) RecordUnderLoad(ctx context.Context, p live.Process, o *load.Options, d, part time.Duration, traceFile string) (err error) {
	run.Load, err = UnderLoad(ctx, o, d, func() error { return run.Record(ctx, p, d, part) })
	if run.Wall = run.After.At.Sub(run.Before.At); err != nil || traceFile == "" {
		return err
	}
	if o != nil && o.Rate.IsRamp() { // go on where it ended
		steady := *o
		steady.Rate.From, o = o.Rate.To, &steady
	}
	_, err = UnderLoad(ctx, o, 0, func() error { return run.RecordTrace(ctx, p, min(TraceLength, d), traceFile) })
	return err
}

// UnderLoad sends a load, if there is one, for as long as work takes. A ramp rises over span, and is then held.
func UnderLoad(ctx context.Context, o *load.Options, span time.Duration, work func() error) (*result.Load, error) {
	if o == nil {
		return nil, work()
	}
	endless := *o
	endless.RampTime = span
	generator, err := load.Prepare(ctx, endless)
	if err != nil {
		return nil, err
	}
	loading, stop := context.WithCancel(ctx)
	defer stop()
	var l *result.Load
	var sending errgroup.Group
	sending.Go(func() (err error) {
		l, err = generator.Run(loading, nil)
		return err
	})
	err = work()
	stop()
	if err = cmp.Or(err, sending.Wait()); l != nil {
		l.Interrupted = false // that was the plan
	}
	return l, err
}

// captureProgram takes all from one run, which may have side effects.
func (i *Instance) captureProgram(ctx context.Context, run *Run, d time.Duration, traceFile string) error {
	const longestTrace, firstPart = 3 * time.Second, 2 * time.Second
	if err := run.Begin(ctx, i); err != nil {
		return err
	}
	var tracing errgroup.Group
	defer tracing.Wait()
	if traceFile != "" {
		finish, err := i.BeginTrace(ctx, traceFile)
		if err != nil {
			return err
		}
		run.Trace = traceFile
		tracing.Go(func() error { return finish(min(d, longestTrace)) })
	}
	finish, err := i.BeginCPU(ctx)
	if err == nil {
		err = i.Run(ctx)
	}
	ended := make(chan time.Time, 1)
	go func() {
		select {
		case <-i.Exiting():
		case <-i.Ended():
		}
		ended <- time.Now()
	}()
	// In parts, so that a crash loses only the last; they grow, as each leaves a gap.
	for part := firstPart; err == nil; part *= 2 {
		var cpu *profile.Profile
		if cpu, err = finish(min(part, d-time.Since(i.Started))); err != nil {
			break
		}
		run.CutShort, run.Wall = !i.IsOver() && time.Since(i.Started) >= d, time.Since(i.Started)
		isLast := i.IsOver() || run.CutShort
		if !isLast {
			finish, err = i.BeginCPU(ctx)
		}
		if err = cmp.Or(err, run.AddCPU(cpu), run.Update(ctx, i)); isLast {
			break
		}
	}
	if err == nil && !run.CutShort {
		run.Wall = (<-ended).Sub(i.Started)
	}
	if traceErr := tracing.Wait(); !errors.Is(err, live.ErrGone) {
		err = cmp.Or(err, traceErr)
	}
	return err
}
