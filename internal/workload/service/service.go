// Package service runs a main package under load as the workload, where an operation is one request.
// A Service is that workload. UnderLoad and Record also serve for a process that is running already.
package service

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Service is the workload of a main package that answers requests.
type Service struct {
	*program.Main
	load *load.Options // its Count and Duration are set for each run
}

// New makes a service of a main package.
func New(main *program.Main, o *load.Options) Service {
	main.Benchmark.Kind, main.MustStay, main.Requests = result.KindService, true, o.WithSecrets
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
func (s Service) Pace(ctx context.Context, build gotool.Build, _ *workload.Benchmark, _ workload.Study) (workload.Pace, error) {
	pace, err := program.PaceOf(func() (workload.Reading, error) { return s.run(ctx, build, 0, s.Patience) })
	pace.LongBatch *= 3
	return pace, err
}

// Start implements workload.Workload.
func (s Service) Start(ctx context.Context, build gotool.Build, _ *workload.Benchmark, schedule workload.Schedule) (workload.Series, error) {
	return workload.Alone(func() (workload.Reading, error) { return s.run(ctx, build, schedule.Iterations, schedule.Expected) }), nil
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
	l, err := sendLoad(loading, *LoadFor(i, s.load), count, d)
	if l != nil {
		i.Served += l.Requests
	}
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

// Observe implements workload.Observer. It asks the requests one at a time, and in order.
func (s Service) Observe(ctx context.Context, version edit.Snapshot, env ...string) (workload.Observation, error) {
	return s.ObserveWith(ctx, version, env, nil, nil, func(i *program.Instance) ([]workload.Answer, error) {
		if err := s.start(ctx, i); err != nil {
			return nil, err
		}
		return s.askAll(ctx, i)
	})
}

// RunForRaces implements workload.Workload.
func (s Service) RunForRaces(ctx context.Context, version edit.Snapshot, _ *workload.Benchmark, reports *workload.RaceReader) error {
	return s.RaceWith(ctx, version, reports, func(i *program.Instance) error {
		if err := s.start(ctx, i); err != nil {
			return err
		}
		// Requests must overlap for a race to show, whatever the rate.
		flatOut := *s.load
		flatOut.Rate, flatOut.Connections = load.Rate{}, 8
		_, err := sendLoad(ctx, flatOut, 2000, time.Second)
		return err
	})
}

// A service gets its requests again and again up to leastAsked, since a fault in reusing something shows only later.
const leastAsked, askedIfVarying, mostAsked = 50, 500, 2000

func (s Service) askAll(ctx context.Context, i *program.Instance) (answers []workload.Answer, err error) {
	const mostKept, mostTimeouts = 256 << 20, 2
	o := s.load
	client := newClient(o)
	defer client.close()
	count, kept, timeouts := min(max(leastAsked, 2*o.Requests.Len()), mostAsked), 0, 0
	if o.Varying != nil {
		count = max(count, askedIfVarying)
	}
	for n := 0; n < count && kept < mostKept && ctx.Err() == nil && !i.IsOver(); n++ {
		request := o.Request(int64(n % max(count/2, o.Requests.Len())))
		reply, err := client.ask(ctx, request)
		if err != nil && !i.IsOver() {
			return nil, err
		}
		kept += len(reply.Texts["body"])
		answers = append(answers, workload.Answer{Request: request, Reply: reply})
		if reply.Texts == nil {
			time.Sleep(20 * time.Millisecond) // it may be dying
		}
		if timeouts++; reply.Values["status"] != timedOut.Values["status"] {
			timeouts = 0
		} else if timeouts == mostTimeouts {
			return nil, i.Hang(ctx, fmt.Sprintf("stopped answering at request %d, %s %s", n+2-mostTimeouts, request.Method, traffic.Redact(request.URL)))
		}
	}
	return answers, context.Cause(ctx)
}
