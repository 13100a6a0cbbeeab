package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// StartService starts a main package with its heap sampled, and returns where it listens: at, if that is
// given, or else the port that it opens. It sends no request, so the service is as fresh as can be.
func (r *Runner) StartService(ctx context.Context, build gotool.Build, b *Benchmark, at *url.URL, example traffic.Request) (*Instance, *url.URL, error) {
	if at != nil {
		if err := checkPortsAreFree(ctx, &load.Options{Requests: []traffic.Request{{URL: at}}}); err != nil {
			return nil, nil, err
		}
	}
	i, err := r.Launch(ctx, build, b, nil)
	if err != nil {
		return nil, nil, err
	}
	if err = cmp.Or(i.SampleHeap(ctx, heapSampling), i.Run(ctx)); err == nil {
		at, err = i.awaitPort(ctx, at, example)
	}
	if err != nil {
		defer i.Close()
		return nil, nil, i.ExplainExit(err)
	}
	return i, at, nil
}

// ExplainExit is Explain for a process that must not exit.
func (i *Instance) ExplainExit(err error) error {
	if i.IsOver() && !errors.As(err, new(*Failure)) {
		err = live.ErrGone
	}
	return i.Explain(err)
}

func (i *Instance) awaitPort(ctx context.Context, at *url.URL, example traffic.Request) (*url.URL, error) {
	// A service may open its port for profiles or metrics first.
	const settle = 300 * time.Millisecond
	var seen []string
	for changed := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case i.IsOver():
			return nil, live.ErrGone
		case time.Since(i.Started) > startPatience:
			return nil, i.Failure(Hung, fmt.Sprintf("did not listen within %v; if --url is given, see that it has the right port", startPatience))
		case at != nil && accepts(ctx, "tcp", traffic.Address(at)):
			return at, nil
		case at != nil:
			continue
		}
		open := proc.Listening(ctx, i.PID())
		if !slices.Equal(open, seen) {
			seen, changed = open, time.Now()
		}
		isRecorded := func(address string) bool { return strings.HasSuffix(address, ":"+example.URL.Port()) }
		if j := slices.IndexFunc(open, isRecorded); j >= 0 {
			return &url.URL{Scheme: "http", Host: open[j]}, nil
		}
		if len(open) > 1 { // 6060 is the custom for profiles
			open = slices.DeleteFunc(open, func(address string) bool { return strings.HasSuffix(address, ":6060") })
		}
		if len(open) > 1 && time.Since(changed) > settle {
			return nil, fmt.Errorf("%s listens at %s\nsay with --url which of them the requests are for", i.benchmark.Label, strings.Join(open, " and "))
		} else if len(open) == 1 && time.Since(changed) > settle && !strings.HasSuffix(open[0], ":6060") {
			return &url.URL{Scheme: "http", Host: open[0]}, nil
		}
	}
}
