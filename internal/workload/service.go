package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
)

const (
	startPatience = 30 * time.Second
	// serviceRun is how long a service is measured for at a time.
	serviceRun = 400 * time.Millisecond
)

// addresses returns where a load connects to.
func addresses(o *load.Options) (network string, all []string) {
	if o.UnixSocket != "" {
		return "unix", []string{o.UnixSocket}
	}
	for _, request := range o.Requests {
		if address := traffic.Address(request.URL); !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return "tcp", all
}

func accepts(ctx context.Context, network, address string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return false
	}
	defer conn.Close()
	return true
}

// checkPortsAreFree makes sure that the load will reach the service that is about to start, and no other.
func checkPortsAreFree(ctx context.Context, o *load.Options) error {
	network, all := addresses(o)
	for _, address := range all {
		if accepts(ctx, network, address) {
			return fmt.Errorf("the port is in use: something answers at %s before the service has started\nstop that, or give the service another port; to profile what is running, name its URL as the target", address)
		}
	}
	return nil
}

func (i *Instance) awaitAnswer(ctx context.Context) error {
	o := i.benchmark.Program.Load
	network, all := addresses(o)
	client := NewClient(o)
	defer client.CloseIdleConnections()
	// A proxy or a gate in front of the handlers answers so until they are ready.
	isReady := func() bool {
		status := Ask(ctx, client, o.Requests[0]).Values["status"]
		return status != fmt.Sprint(http.StatusServiceUnavailable) && status != fmt.Sprint(http.StatusBadGateway)
	}
	for pause := time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		all = slices.DeleteFunc(all, func(address string) bool { return accepts(ctx, network, address) })
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case i.IsOver():
			f, _ := errors.AsType[*Failure](i.Explain(live.ErrGone))
			f.Detail = "failed to start: it " + f.Detail
			return f
		case len(all) == 0 && isReady():
			return nil
		case time.Since(i.Started) > startPatience && len(all) > 0:
			return i.Failure(Hung, fmt.Sprintf("did not listen at %s within %v; see that the URL has its port", all[0], startPatience))
		case time.Since(i.Started) > startPatience:
			return i.Failure(Hung, fmt.Sprintf("still answers that it is unavailable after %v", startPatience))
		}
		time.Sleep(pause)
	}
}

// Load sends count requests, or for d, or else until ctx ends. It stops if the service does.
func (i *Instance) Load(ctx context.Context, count int, d time.Duration) (*result.Load, error) {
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
	l, err := SendLoad(loading, *i.benchmark.Program.Load, count, d)
	if i.IsOver() {
		return l, live.ErrGone
	}
	return l, err
}

// SendLoad sends count requests, or for d, or else until ctx ends.
func SendLoad(ctx context.Context, o load.Options, count int, d time.Duration) (*result.Load, error) {
	o.Count, o.Duration = int64(count), d
	generator, err := load.Prepare(ctx, o)
	if err != nil {
		return nil, err
	}
	return generator.Run(ctx, nil)
}

// WarmUp fills pools, caches and connections. It fails if no request succeeds, as the rest would then be of errors.
func (i *Instance) WarmUp(ctx context.Context, d time.Duration) (*result.Load, error) {
	l, err := i.Load(ctx, 0, d)
	if err = cmp.Or(err, context.Cause(ctx)); err == nil && l.Succeeded == 0 {
		time.Sleep(100 * time.Millisecond) // the first request may have brought it down
		if i.IsOver() {
			return nil, live.ErrGone
		}
		return nil, i.Failure(Failed, "answered no request with success: "+strings.Join(l.Errors, "; "))
	}
	return l, err
}

// serve measures n requests or, if n is 0, as many as make a run.
func (i *Instance) serve(ctx context.Context, n int, expected time.Duration) (Reading, error) {
	const leastRequests = 10
	if err := i.Run(ctx); err != nil {
		return Reading{}, err
	}
	warmUp := serviceRun / 2
	if n > 0 {
		warmUp = max(warmUp, expected/8)
	}
	warm, err := i.WarmUp(ctx, warmUp)
	if err != nil {
		return Reading{}, err
	}
	if n == 0 {
		n = max(leastRequests, int(float64(warm.Requests)*float64(serviceRun)/float64(max(warm.Duration+warm.Wait, warmUp))))
	}
	before, err := i.Vitals(ctx, false)
	if err != nil {
		return Reading{}, err
	}
	l, err := i.Load(ctx, n, 0)
	if err != nil {
		return Reading{}, err
	}
	after, err := i.Vitals(ctx, false)
	if err != nil {
		return Reading{}, err
	}
	reading := readingOf(before, after, n, cmp.Or(l.Service, &l.Latencies).P50)
	reading.PerOp[result.UnitFailed] = 1 - l.Success
	return reading, nil
}
