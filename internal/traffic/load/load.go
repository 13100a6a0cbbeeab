// Package load sends HTTP requests at a fixed concurrency or a fixed rate, and
// accounts for every one of them.
//
// A schedule hands out tickets, an engine turns each into an outcome, and a
// ledger adds the outcomes up. The engines differ only in how they wait.
package load

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// Options describe a run. With neither Count nor Duration, it lasts until its context ends.
type Options struct {
	Requests    []traffic.Request // cycled through in order
	Connections int               // the most requests in flight, and so connections to one server
	Count       int64
	Duration    time.Duration
	Rate        Rate          // zero to send as fast as replies come
	RampTime    time.Duration // for a ramp with no end: how long it rises before it is held
	Timeout     time.Duration // of one request, from when it goes; zero for none
	Turn        Turn
	Transport

	Thresholds Thresholds
	ABFigures  bool
	// Stream, if set, takes a line of vegeta's JSON for each request, under that Name.
	Stream io.Writer
	Name   string
}

// Transport says how requests reach their servers.
type Transport struct {
	NoKeepAlive bool
	TLS         *tls.Config
	HTTP2, H2C  bool
	Redirects   int // how many to follow
	Proxy       *url.URL
	UnixSocket  string
	Portable    bool // do without the event loop
	Threads     int  // event loops; zero to choose
}

// MaxConnections bounds Options.Connections.
const MaxConnections = 100_000

// A run is the state that the engines share.
type run struct {
	Options
	targets  []target
	origins  []*origin
	schedule *schedule
	ledger   *ledger
	start    time.Time
	abort    context.CancelCauseFunc
}

// now is the run's clock.
func (r *run) now() time.Duration { return time.Since(r.start) }

func (r *run) target(t ticket) *target { return &r.targets[t.seq%int64(len(r.targets))] }

// deadline returns when a request that began then times out.
func (r *run) deadline(began time.Duration) time.Duration {
	if r.Timeout == 0 {
		return never
	}
	return began + r.Timeout
}

// A fatalError ends a run for a reason of hotline's own.
type fatalError struct{ error }

// A Generator is a load that is ready to be sent, once.
type Generator struct{ run }

// Prepare checks the options, finds the servers and encodes the requests.
func Prepare(ctx context.Context, options Options) (*Generator, error) {
	r := &Generator{run{Options: options}}
	if len(r.Requests) == 0 || r.Connections < 1 || r.Connections > MaxConnections {
		return nil, fmt.Errorf("a load needs a request, and from 1 to %s connections", result.Grouped(MaxConnections))
	}
	var err error
	if r.schedule, err = newSchedule(r.Rate, r.Count, r.Duration, r.RampTime); err != nil {
		return nil, err
	}
	r.schedule.keepTo(r.Turn)
	r.Connections = int(min(int64(r.Connections), max(1, r.schedule.total))) // a turn may have no request
	return r, r.prepareTargets(ctx)
}

// Run sends the requests. If ctx ends first, it returns the result so far. If
// the generator fails, it returns an error with any result so far.
func (g *Generator) Run(ctx context.Context, meter *progress.Meter) (*result.Load, error) {
	r := &g.run
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	r.ledger = newLedger(r)

	r.start = time.Now()
	stopReporting := r.reportProgress(meter)
	generator, err := r.drive(ctx)
	stopped := r.now()
	stopReporting()

	if fatal, ok := errors.AsType[fatalError](context.Cause(ctx)); ok {
		err = errors.Join(err, fatal.error)
	}
	isInterrupted := ctx.Err() != nil
	if r.ledger.stream != nil {
		err = errors.Join(err, r.ledger.stream.close(ctx))
	}
	l := r.summarise(generator, stopped, isInterrupted)
	if shortages := r.ledger.shortages; err == nil && len(shortages) > 0 && r.schedule.taken() == 0 {
		err = noConnection(shortages[0])
	}
	if err != nil && l.Requests == 0 {
		return nil, err
	}
	return l, err
}

func (r *run) needsNetHTTP() bool { return r.HTTP2 || r.H2C || r.Redirects > 0 }
