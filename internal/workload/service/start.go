package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

const startPatience = 30 * time.Second

// start lets an instance run, and waits until it answers.
func (s Service) start(ctx context.Context, i *program.Instance) error {
	if err := i.Run(ctx); err != nil {
		return err
	}
	o := s.load
	network, all := addresses(o)
	client := newClient(o)
	defer client.close()
	for pause := time.Millisecond; ; pause = min(pause*3/2, 100*time.Millisecond) {
		all = slices.DeleteFunc(all, func(address string) bool { return accepts(ctx, network, address) })
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case i.IsOver():
			f, _ := errors.AsType[*workload.Failure](i.Explain(live.ErrGone))
			f.Detail = "failed to start: it " + f.Detail
			return f
		case len(all) == 0 && client.isReady(ctx, o.Request(0)):
			return nil
		case time.Since(i.Started) > startPatience && len(all) > 0:
			return i.Failure(workload.Hung, fmt.Sprintf("did not listen at %s within %v; see that the URL has its port", all[0], startPatience))
		case time.Since(i.Started) > startPatience:
			return i.Failure(workload.Hung, fmt.Sprintf("still answers that it is unavailable after %v", startPatience))
		}
		time.Sleep(pause)
	}
}

// addresses returns where a load connects to.
func addresses(o *load.Options) (network string, all []string) {
	if o.UnixSocket != "" {
		return "unix", []string{o.UnixSocket}
	}
	for request := range o.Requests.All() {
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

// StartFresh starts a version with its heap sampled, and returns where it listens: at, if that is
// given, or else the port that it opens. It sends no request, so the service is as fresh as can be.
func StartFresh(ctx context.Context, main *program.Main, version edit.Snapshot, at *url.URL, example traffic.Request) (*program.Instance, *url.URL, error) {
	if at != nil {
		if err := checkPortsAreFree(ctx, &load.Options{Requests: traffic.ListOf(traffic.Request{URL: at})}); err != nil {
			return nil, nil, err
		}
	}
	main.MustStay = true
	i, err := main.LaunchVersion(ctx, gotool.Build{Snapshot: version}, nil)
	if err != nil {
		return nil, nil, err
	}
	if err = cmp.Or(i.SampleHeap(ctx, program.HeapSampling), i.Run(ctx)); err == nil {
		at, err = awaitPort(ctx, i, main.Benchmark.Label, at, example)
	}
	if err != nil {
		defer i.Close()
		return nil, nil, i.Explain(err)
	}
	return i, at, nil
}

func awaitPort(ctx context.Context, i *program.Instance, name string, at *url.URL, example traffic.Request) (*url.URL, error) {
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
			return nil, i.Failure(workload.Hung, fmt.Sprintf("did not listen within %v; if --url is given, see that it has the right port", startPatience))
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
			return nil, fmt.Errorf("%s listens at %s\nsay with --url which of them the requests are for", name, strings.Join(open, " and "))
		} else if len(open) == 1 && time.Since(changed) > settle && !strings.HasSuffix(open[0], ":6060") {
			return &url.URL{Scheme: "http", Host: open[0]}, nil
		}
	}
}
