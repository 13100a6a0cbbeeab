// Package load sends HTTP requests and gRPC calls at a fixed concurrency or a fixed rate, and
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
	"iter"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/rpc"
	"github.com/hotline/hotline/internal/traffic/vary"
)

// Options describe a run. With neither Count nor Duration, it lasts until its context ends.
type Options struct {
	Requests traffic.List // cycled through in order
	// Lazy, if set, stands in for Requests. Each that it yields is sent once, and the run ends when it does.
	Lazy iter.Seq2[traffic.Request, error]
	// Varying, if set, fills in the placeholders of Requests.
	Varying *vary.Requests
	// First is the number of the first request that varies.
	First int64
	// Methods describe the gRPC calls among the requests.
	Methods     *rpc.Methods
	Connections int // the most requests in flight, and so connections to one server
	Count       int64
	Duration    time.Duration
	Rate        Rate          // zero to send as fast as replies come
	RampTime    time.Duration // for a ramp with no end: how long it rises before it is held
	Timeout     time.Duration // of one request, from when it goes; zero for none
	// Sweeps lets the schedule drift by a few milliseconds, at the same mean rate. A CPU profile is sampled
	// at the kernel's ticks, and would see the same moment of the same request each time if they kept in step.
	Sweeps bool
	Turn   Turn
	Transport

	Thresholds Thresholds
	ABFigures  bool
	// Stream, if set, takes a line of vegeta's JSON for each request, under that Name.
	Stream io.Writer
	Name   string
	// KeepsTimings fills in the result's Timings, which takes memory for each request.
	KeepsTimings bool
}

// Request returns the nth request.
func (o *Options) Request(n int64) traffic.Request {
	if o.Varying != nil {
		return o.Varying.At(n)
	}
	return o.Requests.At(int(n % int64(o.Requests.Len())))
}

// WithSecrets yields the requests as they were written and, if they take values from a table, as its first rows fill them in.
func (o *Options) WithSecrets(yield func(traffic.Request) bool) {
	const mostFilledIn = 50_000
	for request := range o.Requests.All() {
		if !yield(request) {
			return
		}
	}
	for n := int64(0); o.Varying != nil && n < min(o.Varying.FromTable(), mostFilledIn) && yield(o.Varying.At(n)); n++ {
	}
}

// After returns the load that goes on after so many requests, so that none that varies is sent twice.
// It starts a new round of the targets, whose order may matter.
func (o Options) After(requests int64) *Options {
	if round := int64(o.Requests.Len()); o.Varying != nil {
		o.First += (requests + round - 1) / round * round
	}
	return &o
}

// Transport says how requests reach their servers.
type Transport struct {
	NoKeepAlive  bool
	TLS          *tls.Config
	HTTP2, H2C   bool
	Redirects    int // how many to follow
	Proxy        *url.URL
	UnixSocket   string
	LocalAddress net.Addr          // to connect from
	ConnectTo    map[string]string // the host:port to connect to in place of another, which is in small letters
	Portable     bool              // do without the event loop
	Threads      int               // event loops; zero to choose
}

// MaxConnections bounds Options.Connections.
const MaxConnections = 100_000

// A run is the state that the engines share.
type run struct {
	Options
	// targets are all of the requests, ready to send. If there are too many for that, they come from feed.
	targets  []target
	feed     *feed
	rows     rows
	origins  []*origin // but for those of Lazy
	schedule *schedule
	ledger   *ledger
	start    time.Time
	clock    clock
	abort    context.CancelCauseFunc
}

// now is the run's clock.
func (r *run) now() time.Duration { return r.clock.elapsed() }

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
	if r.Requests.Len() == 0 && r.Lazy == nil || r.Connections < 1 || r.Connections > MaxConnections {
		return nil, fmt.Errorf("a load needs a request, and from 1 to %s connections", result.Grouped(MaxConnections))
	}
	var err error
	if r.schedule, err = newSchedule(r.Rate, r.Count, r.Duration, r.RampTime); err != nil {
		return nil, err
	}
	r.schedule.keepTo(r.Turn)
	r.schedule.pace.sweeps = r.Sweeps
	r.Connections = int(min(int64(r.Connections), max(1, r.schedule.total))) // a turn may have no request
	if err := r.prepareTargets(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close ends the connections for gRPC, which preparing a load opens. Run does that too.
func (g *Generator) Close() {
	for _, o := range g.origins {
		if o.rpc != nil {
			o.rpc.Close()
		}
	}
}

// Run sends the requests. If ctx ends first, it returns the result so far. If
// the generator fails, it returns an error with any result so far.
func (g *Generator) Run(ctx context.Context, meter *progress.Meter) (*result.Load, error) {
	r := &g.run
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	defer g.Close()
	r.ledger = newLedger(r)
	if r.feed != nil {
		r.feed.start(ctx)
	}

	r.start, r.clock = time.Now(), startClock()
	stopReporting := r.reportProgress(meter)
	generator, err := r.drive(ctx)
	stopped := r.now()
	stopReporting()

	if fatal, ok := errors.AsType[fatalError](context.Cause(ctx)); ok {
		err = errors.Join(err, fatal.error)
	}
	isInterrupted := ctx.Err() != nil
	if r.feed != nil && r.feed.failure() != nil {
		err, isInterrupted = errors.Join(err, r.feed.failure()), true
	}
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

func (r *run) hasGRPC() bool {
	return slices.ContainsFunc(r.origins, func(o *origin) bool { return o.rpc != nil })
}

func (r *run) needsNetHTTP() bool { return r.HTTP2 || r.H2C || r.Redirects > 0 }
