package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workspace/edit"
)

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
const leastAsked, mostAsked = 50, 2000

func (s Service) askAll(ctx context.Context, i *program.Instance) (answers []workload.Answer, err error) {
	const mostKept, mostTimeouts = 256 << 20, 2
	o := s.load
	client := newClient(o)
	defer client.CloseIdleConnections()
	kept, timeouts := 0, 0
	for n := 0; n < min(max(leastAsked, 2*len(o.Requests)), mostAsked) && kept < mostKept && ctx.Err() == nil && !i.IsOver(); n++ {
		request := o.Requests[n%len(o.Requests)]
		reply := ask(ctx, client, request)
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

var timedOut = replies.Failed("it timed out")

// newClient returns a client that reaches what a load does, and neither unpacks bodies nor follows redirects.
func newClient(o *load.Options) *http.Client {
	transport := &http.Transport{TLSClientConfig: o.TLS.Clone(), DisableCompression: true}
	if o.UnixSocket != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", o.UnixSocket)
		}
	}
	return &http.Client{Transport: transport, Timeout: o.Timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// ask sends one request.
func ask(ctx context.Context, client *http.Client, request traffic.Request) replies.Reply {
	response, err := client.Do(request.Standard(ctx))
	if failed, ok := errors.AsType[*url.Error](err); ok && failed.Timeout() {
		return timedOut
	} else if err != nil {
		return replies.Failed("the connection failed")
	}
	defer response.Body.Close()
	return replies.Read(response)
}
