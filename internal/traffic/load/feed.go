package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/vary"
)

// A feed prepares requests a little ahead of the engine, where they cannot all be prepared before the run.
type feed struct {
	run     *run
	origins map[string]*origin
	ready   chan *target
	count   int64        // of the targets so far
	bytes   atomic.Int64 // of the bodies in ready
	err     atomic.Pointer[error]
}

func newFeed(r *run, origins map[string]*origin) *feed {
	const ahead = 4096
	return &feed{run: r, origins: origins, ready: make(chan *target, ahead)}
}

// start returns when there is something to send, or never will be, or the run's time is up. The feed may outlive ctx while it waits for input.
func (f *feed) start(ctx context.Context) {
	hasFirst, signal := context.WithCancel(ctx)
	go func() {
		defer signal()
		defer close(f.ready)
		for request, err := range f.requests {
			if err == nil {
				err = f.add(ctx, request)
			}
			if ctx.Err() != nil {
				return
			} else if err != nil {
				f.err.Store(&err)
				return
			}
			signal()
		}
	}()
	select {
	case <-hasFirst.Done():
	case <-time.After(cmp.Or(f.run.Duration, never)):
		f.err.Store(new(fmt.Errorf("no whole target arrived in %v; an empty line ends one", f.run.Duration)))
		f.run.abort(nil)
	}
}

func (f *feed) requests(yield func(traffic.Request, error) bool) {
	if f.run.Lazy != nil {
		f.run.Lazy(yield)
		return
	}
	for n := f.run.First; yield(f.run.Request(n), nil); n++ {
	}
}

func (f *feed) add(ctx context.Context, request traffic.Request) error {
	const mostBytes = 32 << 20
	r, key := f.run, originKey(request.URL)
	if f.origins[key] == nil && len(f.origins) == mostOrigins {
		return errTooManyOrigins
	} else if f.origins[key] == nil && request.IsGRPC() {
		return errors.New("--lazy cannot read gRPC targets from a pipe\nsave them in a file")
	} else if f.origins[key] == nil {
		f.origins[key] = &origin{url: request.URL, transport: &r.Transport}
		if err := f.origins[key].locate(ctx, r.Timeout); err != nil {
			return err
		}
	}
	t, err := r.prepare(ctx, request, f.origins[key])
	if err != nil {
		return err
	}
	if t.group = f.rowOf(request); r.Stream != nil {
		t.shown = traffic.Redact(request.URL)
	}
	for f.bytes.Load() > mostBytes && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	f.bytes.Add(int64(len(t.Body)))
	select {
	case f.ready <- &t:
	case <-ctx.Done():
	}
	return nil
}

// rowOf must be called once for each request, in order. Those that vary have the row of their template.
func (f *feed) rowOf(request traffic.Request) int {
	if r := f.run; r.Varying != nil {
		request = r.Varying.Template(r.First + f.count)
	}
	f.count++
	return f.run.rows.of(request)
}

// next returns nil if no target is ready, and false if none ever will be.
func (f *feed) next(int64) (_ *target, hasMore bool) {
	select {
	case t, isOpen := <-f.ready:
		if isOpen {
			f.bytes.Add(-int64(len(t.Body)))
		}
		return t, isOpen
	default:
		return nil, true
	}
}

// failure returns why the feed has ended early, if it has.
func (f *feed) failure() error {
	if err := f.err.Load(); err != nil {
		return *err
	}
	return nil
}

// rows are the names of the targets in the report.
type rows struct {
	mu     sync.Mutex
	names  []string
	byPath map[rowKey]int
}

type rowKey struct {
	method, scheme, host, path string
	hasQuery                   bool
}

// of returns the row of a request that a feed has read. The first few paths get one each, and the last row takes the rest.
func (r *rows) of(request traffic.Request) int {
	const mostKeys = 20 * maxGroups // several may have one name, as secrets are masked
	r.mu.Lock()
	defer r.mu.Unlock()
	u := *request.URL
	key := rowKey{request.Method, u.Scheme, u.Host, u.Path, u.RawQuery != ""}
	if row, isKnown := r.byPath[key]; isKnown {
		return row
	} else if len(r.names) > maxGroups {
		return maxGroups
	}
	u.RawQuery = ""
	name := request.Method + " " + vary.Unescape(traffic.Redact(&u))
	if key.hasQuery {
		name += "?…"
	}
	row := slices.Index(r.names, name)
	if row < 0 && len(r.names) == maxGroups {
		row, r.names = maxGroups, append(r.names, otherTargets)
	} else if row < 0 {
		row, r.names = len(r.names), append(r.names, name)
	}
	if r.byPath == nil {
		r.byPath = make(map[rowKey]int)
	}
	if len(r.byPath) < mostKeys {
		r.byPath[key] = row
	}
	return row
}

func (r *rows) all() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.names)
}
