// Package service runs a main package under HTTP load as the workload, where an operation is one request.
// A Service is that workload. UnderLoad and Record also serve for a process that is running already.
package service

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Service is the workload of a main package that answers requests.
type Service struct {
	*program.Main
	load *load.Options // its Count and Duration are set for each run
}

// New makes a service of a main package.
func New(main *program.Main, o *load.Options) Service {
	main.Benchmark.Kind, main.MustStay, main.Requests = result.KindService, true, o.Requests
	main.BeforeLaunch = func(ctx context.Context) error { return checkPortsAreFree(ctx, o) }
	return Service{main, o}
}

// Ready implements program.Process.
func (s Service) Ready(ctx context.Context, i *program.Instance) error {
	if err := s.start(ctx, i); err != nil {
		return err
	}
	_, err := s.warmUp(ctx, i, 200*time.Millisecond)
	return err
}

// Pace implements workload.Workload.
func (s Service) Pace(ctx context.Context, build gotool.Build, _ *workload.Benchmark) (workload.Pace, error) {
	pace, err := program.PaceOf(func() (workload.Reading, error) { return s.run(ctx, build, 0, s.Patience) })
	pace.LongBatch *= 3
	return pace, err
}

// Start implements workload.Workload.
func (s Service) Start(ctx context.Context, build gotool.Build, _ *workload.Benchmark, n, _ int, expected time.Duration) (workload.Series, error) {
	return workload.Alone(func() (workload.Reading, error) { return s.run(ctx, build, n, expected) }), nil
}

func (s Service) run(ctx context.Context, build gotool.Build, n int, expected time.Duration) (workload.Reading, error) {
	i, err := s.Launch(ctx, build, program.DiscardOutput)
	if err != nil {
		return workload.Reading{}, err
	}
	defer i.Close()
	reading, err := s.serve(ctx, i, n, expected)
	return reading, i.Explain(err)
}

// serviceRun is how long a service is measured for at a time.
const serviceRun = 400 * time.Millisecond

// serve measures n requests or, if n is 0, as many as make a run.
func (s Service) serve(ctx context.Context, i *program.Instance, n int, expected time.Duration) (workload.Reading, error) {
	const leastRequests = 10
	if err := s.start(ctx, i); err != nil {
		return workload.Reading{}, err
	}
	warming := serviceRun / 2
	if n > 0 {
		warming = max(warming, expected/8)
	}
	warm, err := s.warmUp(ctx, i, warming)
	if err != nil {
		return workload.Reading{}, err
	}
	if n == 0 {
		n = max(leastRequests, int(float64(warm.Requests)*float64(serviceRun)/float64(max(warm.Duration+warm.Wait, warming))))
	}
	before, err := i.Vitals(ctx, false)
	if err != nil {
		return workload.Reading{}, err
	}
	l, err := s.send(ctx, i, n, 0)
	if err != nil {
		return workload.Reading{}, err
	}
	after, err := i.Vitals(ctx, false)
	if err != nil {
		return workload.Reading{}, err
	}
	reading := program.ReadingOf(before, after, n, cmp.Or(l.Service, &l.Latencies).P50)
	reading.PerOp[result.UnitFailed] = 1 - l.Success
	return reading, nil
}

// send sends count requests, or for d, or else until ctx ends. It stops if the service does.
func (s Service) send(ctx context.Context, i *program.Instance, count int, d time.Duration) (*result.Load, error) {
	loading, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-i.Exiting():
		case <-i.Ended():
		case <-loading.Done():
		}
		stop()
	}()
	l, err := sendLoad(loading, *s.load, count, d)
	if i.IsOver() {
		return l, live.ErrGone
	}
	return l, err
}

// sendLoad sends count requests, or for d, or else until ctx ends.
func sendLoad(ctx context.Context, o load.Options, count int, d time.Duration) (*result.Load, error) {
	o.Count, o.Duration = int64(count), d
	generator, err := load.Prepare(ctx, o)
	if err != nil {
		return nil, err
	}
	return generator.Run(ctx, nil)
}

// warmUp fills pools, caches and connections. It fails if no request succeeds, as the rest would then be of errors.
func (s Service) warmUp(ctx context.Context, i *program.Instance, d time.Duration) (*result.Load, error) {
	l, err := s.send(ctx, i, 0, d)
	if err = cmp.Or(err, context.Cause(ctx)); err == nil && l.Succeeded == 0 {
		time.Sleep(100 * time.Millisecond) // the first request may have brought it down
		if i.IsOver() {
			return nil, live.ErrGone
		}
		return nil, i.Failure(workload.Failed, "answered no request with success: "+strings.Join(l.Errors, "; "))
	}
	return l, err
}
