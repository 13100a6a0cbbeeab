package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// A proxy passes clients' requests to the old build, and queues a copy of each once that has answered.
// Nothing that a client waits for depends on the new build, or on the disk.
type proxy struct {
	*mirror
	reverse  *httputil.ReverseProxy
	copies   *queue
	recorder *recorder
}

func (m *mirror) proxy(ctx context.Context) (began bool, err error) {
	listener, err := net.Listen("tcp", m.Listen)
	if err != nil {
		return false, fmt.Errorf("cannot listen: %w\nname another address with --listen", err)
	}
	defer listener.Close()
	if err := m.checkNoLoop(listener.Addr().(*net.TCPAddr)); err != nil {
		return false, err
	}
	p := &proxy{mirror: m}
	if m.Record != "" {
		if p.recorder, err = startRecorder(m.Record, m.KeepCredentials); err != nil {
			return false, err
		}
	}
	quiet := log.New(io.Discard, "", 0)
	p.reverse = &httputil.ReverseProxy{
		Rewrite: p.rewrite, Transport: m.old.transport, ModifyResponse: p.observe, ErrorHandler: p.fail, BufferPool: new(buffers), ErrorLog: quiet,
	}
	ctx, stop := m.Limit(ctx)
	defer stop()
	_, stopWeighing := m.weighBoth(ctx)
	defer stopWeighing()
	copying, stopCopying := context.WithCancel(context.WithoutCancel(ctx))
	defer stopCopying()
	p.copies = startQueue(m.Concurrency, func(c exchange) { m.compare(copying, c.request, c.old) })

	server := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, IdleTimeout: 5 * time.Minute, ErrorLog: quiet, DisableGeneralOptionsHandler: true}
	m.Progress.Step("listening at " + listener.Addr().String())
	go m.showProgress(ctx)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	// Clients that are being served get longer than copies do.
	m.Progress.Step("waiting for the requests that are under way")
	draining, cancel := context.WithTimeout(context.Background(), 5*m.grace)
	defer cancel()
	if server.Shutdown(draining) != nil {
		server.Close()
	}
	defer time.AfterFunc(m.grace, stopCopying).Stop()
	p.copies.close()
	if p.recorder != nil {
		err = errors.Join(err, p.recorder.close(m.Judge))
	}
	return true, err
}

// checkNoLoop refuses to be one of the builds, which would forward each request for ever.
func (m *mirror) checkNoLoop(own *net.TCPAddr) error {
	for _, b := range []*Build{m.old, m.new} {
		if b == nil {
			continue
		}
		to, err := net.ResolveTCPAddr("tcp", traffic.Address(b.URL))
		if err == nil && to.Port == own.Port && (to.IP.Equal(own.IP) || own.IP.IsUnspecified() && to.IP.IsLoopback()) {
			return fmt.Errorf("%s is the address that hotline listens at\ngive --listen a port of its own", traffic.Redact(b.URL))
		}
	}
	return nil
}

// A passage is one client's request on its way through.
type passage struct {
	began    time.Time
	sent     *http.Request // to the old build
	request  *keeper
	response *keeper
	old      *http.Response
	waited   time.Duration // for the old build's header
	failure  string
}

type passageKey struct{}

func passageOf(r *http.Request) *passage { return r.Context().Value(passageKey{}).(*passage) }

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pass := &passage{began: time.Now()}
	if r.ContentLength != 0 {
		pass.request = &keeper{ReadCloser: r.Body, limit: p.MaxBody, length: r.ContentLength}
		_ = http.NewResponseController(w).EnableFullDuplex() // which HTTP/1 allows
	}
	p.old.count()
	defer p.finish(r, pass) // also if the reply is cut off, which is a panic
	// A client that has closed its half of the connection looks as if it had left, and may still read.
	ctx, cancel := p.outlasting(r.Context())
	defer cancel()
	through := r.WithContext(context.WithValue(ctx, passageKey{}, pass))
	if pass.request != nil {
		through.Body = pass.request
	}
	p.reverse.ServeHTTP(flushing{w}, through)
}

// rewrite changes as little as it can. It adds the client's address to X-Forwarded-For.
func (p *proxy) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL = traffic.Request{URL: r.In.URL}.To(p.old.URL).URL
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := r.In.Header[name]; values != nil && !slices.Contains(traffic.NamedByConnection(r.In.Header), name) {
			r.Out.Header[name] = values
		}
	}
	if client, _, err := net.SplitHostPort(r.In.RemoteAddr); err == nil {
		r.Out.Header.Set("X-Forwarded-For", strings.Join(append(slices.Clone(r.In.Header["X-Forwarded-For"]), client), ", "))
	}
	passageOf(r.In).sent = r.Out
	if user := p.old.URL.User; user != nil || (traffic.Request{Method: r.Out.Method}).MayWrite() {
		r.Out = r.Out.Clone(r.Out.Context())
		if traffic.NeverResend(r.Out.Header); user != nil {
			r.Out.Header.Set("Authorization", traffic.BasicOf(user))
		}
	}
}

func (p *proxy) observe(response *http.Response) error {
	pass := passageOf(response.Request)
	if pass.old, pass.waited = response, time.Since(pass.began); response.StatusCode != http.StatusSwitchingProtocols {
		pass.response = &keeper{ReadCloser: response.Body, limit: p.MaxBody, length: -1}
		response.Body = pass.response
	}
	return nil
}

func (p *proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil { // or the client has left
		passageOf(r).failure = failureOf(err)
	}
	w.WriteHeader(http.StatusBadGateway)
}

// finish records and copies a request, once its client has all that there is.
func (p *proxy) finish(r *http.Request, pass *passage) {
	sent := pass.request.kept()
	if pass.sent == nil || traffic.IsUpgrade(r) || pass.old != nil && pass.response == nil || sent.isTooLarge || !sent.isWhole {
		p.Count(func(m *result.Mirror) { m.NotCopied++ })
		return
	}
	request := traffic.FromStandard(&http.Request{Method: r.Method, Host: r.Host, URL: r.URL, Header: pass.sent.Header}, sent.data)
	if request.At = pass.began; p.recorder != nil {
		p.recorder.add(request)
	}
	got, isHeld := pass.response.kept(), request.MayWrite() && !p.Writes
	if pass.failure != "" {
		p.old.book(time.Since(pass.began), true)
		p.Judge.Compare(request, Answer{Failure: pass.failure}, Answer{}, nil)
		return
	}
	isGone := pass.old == nil || !got.isWhole && r.Context().Err() != nil || !got.isWhole && got.err == nil
	if !isGone && (!isHeld || p.new == nil) {
		p.old.book(pass.waited+got.waited, false) // without the time that the client took to read
	}
	switch {
	case isGone || p.new == nil:
		p.Count(func(m *result.Mirror) { m.NotCopied++ })
	case isHeld:
		p.Count(func(m *result.Mirror) { m.HeldBack++ })
	case !p.copies.offer(exchange{request, Answer{
		Status: pass.old.StatusCode, Header: pass.old.Header, Trailer: pass.old.Trailer, Body: got.data, TooLarge: got.isTooLarge, Digest: got.digest, Cut: !got.isWhole, Took: pass.waited + got.waited,
	}}):
		p.Count(func(m *result.Mirror) { m.Dropped++ })
	}
}

// flushing passes each part of a reply on as it comes.
type flushing struct{ http.ResponseWriter }

func (w flushing) WriteHeader(status int) {
	if header := w.Header(); header["Content-Type"] == nil {
		header["Content-Type"] = nil // or one is guessed where the old build gave none
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w flushing) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	if err == nil {
		err = http.NewResponseController(w.ResponseWriter).Flush()
	}
	return n, err
}

func (w flushing) Unwrap() http.ResponseWriter { return w.ResponseWriter }

type buffers struct{ pool sync.Pool }

type buffer [32 << 10]byte

func (b *buffers) Get() []byte {
	if spare, ok := b.pool.Get().(*buffer); ok {
		return spare[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(used []byte) { b.pool.Put((*buffer)(used)) }

// An exchange is a request, with the old build's answer.
type exchange struct {
	request traffic.Request
	old     Answer
}

func (e exchange) size() int { return e.request.Size() + e.old.Size() }

const queueLength, queueBytes = 2000, 64 << 20

// A queue hands exchanges to workers. It never waits: what finds no room is refused.
type queue struct {
	items   chan exchange
	workers sync.WaitGroup

	mu       sync.Mutex
	bytes    int // of those that wait or are being worked on
	isClosed bool
}

func startQueue(workers int, work func(exchange)) *queue {
	q := &queue{items: make(chan exchange, queueLength)}
	for range workers {
		q.workers.Go(func() {
			for item := range q.items {
				work(item)
				q.mu.Lock()
				q.bytes -= item.size()
				q.mu.Unlock()
			}
		})
	}
	return q
}

func (q *queue) offer(item exchange) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isClosed || len(q.items) == queueLength || q.bytes > 0 && q.bytes+item.size() > queueBytes {
		return false
	}
	q.bytes += item.size()
	q.items <- item
	return true
}

// close returns once all that was taken has been worked on.
func (q *queue) close() {
	q.mu.Lock()
	q.isClosed = true
	close(q.items)
	q.mu.Unlock()
	q.workers.Wait()
}
