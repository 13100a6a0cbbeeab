package mirror

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"hash/maphash"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/stats"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/replies"
)

// An Answer is a response as it came, or why there was none.
type Answer struct {
	Status          int
	Header, Trailer http.Header
	Body            []byte
	TooLarge, Cut   bool
	Digest          uint64 // of a body that is too large
	Failure         string
	Took            time.Duration
}

// refuses includes sending a request to sign in, or to the same place over TLS.
func (a Answer) refuses(request traffic.Request) bool {
	if a.Status < 300 || a.Status >= 400 {
		return a.Status >= 400
	}
	return traffic.TurnsAway(a.Header.Get("Location"), request)
}

// Size is about the memory that a takes.
func (a Answer) Size() int { return 400 + 100*len(a.Header) + cap(a.Body) }

// head returns a with only its status and header left to compare.
func (a Answer) head() Answer {
	return Answer{Status: a.Status, Header: a.Header, TooLarge: true}
}

func (a Answer) reply() replies.Reply {
	if a.Failure != "" {
		return replies.Failed(a.Failure)
	}
	r := replies.Read(&http.Response{StatusCode: a.Status, Header: a.Header, Trailer: a.Trailer, Body: io.NopCloser(bytes.NewReader(a.Body))})
	if a.TooLarge {
		r.Texts["body"] = []byte("(more than --max-body)")
	}
	if a.Cut {
		r.Values["error"] = "the body was cut short"
	}
	return r
}

// A Build is one of the two servers.
type Build struct {
	// URL may be changed between runs of a process that hotline starts.
	URL       *url.URL
	options   Options
	transport *http.Transport

	mu        sync.Mutex
	side      result.MirrorSide
	latencies stats.Series
	timeline  stats.Timeline
	began     time.Time
	cost
}

// newBuild returns the build at a URL. The caller must Close it.
func newBuild(at *url.URL, o Options) *Build {
	const idleConnections = 1024
	b := &Build{URL: at, options: o, began: time.Now(), transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: 30 * time.Second}).DialContext, TLSClientConfig: o.TLS.Clone(), TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: time.Minute, ExpectContinueTimeout: time.Second, DisableCompression: true,
	}}
	for _, than := range o.Slow {
		b.side.Slower = append(b.side.Slower, result.SlowCount{Than: than})
	}
	return b
}

// Close ends its idle connections.
func (b *Build) Close() { b.transport.CloseIdleConnections() }

// Ask sends a request, and books how long the answer took.
func (b *Build) Ask(ctx context.Context, request traffic.Request) Answer {
	start := time.Now()
	a := b.AskAgain(ctx, request)
	if a.Took = time.Since(start); a.Failure == "" || ctx.Err() == nil {
		b.book(a.Took, a.Failure != "")
	}
	return a
}

// AskAgain is Ask for a request that the other build may not get, and whose time is therefore left out.
func (b *Build) AskAgain(ctx context.Context, request traffic.Request) Answer {
	b.count()
	ctx, cancel := context.WithTimeout(ctx, b.options.Timeout)
	defer cancel()
	if request = request.To(b.URL); request.URL.User != nil {
		request = request.With(traffic.Header{{Name: "Authorization", Value: traffic.BasicOf(request.URL.User)}})
	}
	request.Header = request.Header.WithDefaults(traffic.Header{{Name: "User-Agent"}}) // or net/http adds its own
	response, err := b.transport.RoundTrip(request.Spell(request.Standard(ctx)))
	if err != nil {
		return Answer{Failure: failureOf(err)}
	}
	defer response.Body.Close()
	const mostHashed = 1 << 30 // as a body may be endless
	body := &keeper{ReadCloser: response.Body, limit: b.options.MaxBody, length: -1}
	_, _ = io.Copy(io.Discard, io.LimitReader(body, mostHashed)) // the keeper knows whether it ended
	got := body.kept()
	if ctx.Err() != nil && !got.isTooLarge {
		return Answer{Failure: failureOf(ctx.Err())}
	}
	return Answer{
		Status: response.StatusCode, Header: withoutHops(response.Header), Trailer: response.Trailer,
		Body: got.data, TooLarge: got.isTooLarge, Digest: got.digest, Cut: !got.isWhole,
	}
}

// withoutHops removes what a proxy does not pass on, since the old build's answer has been through one.
func withoutHops(header http.Header) http.Header {
	for _, name := range append(traffic.NamedByConnection(header), "Upgrade", "Trailer", "Te", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection") {
		delete(header, name)
	}
	return header
}

func failureOf(err error) string {
	switch invalid, isCertificate := errors.AsType[*tls.CertificateVerificationError](err); {
	case errors.Is(err, context.DeadlineExceeded):
		return "it timed out"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	case isCertificate:
		return invalid.Err.Error() + " (see --root-certs and --insecure)"
	case errors.As(err, new(*net.DNSError)):
		return "its host was not found"
	}
	return "the connection failed"
}

func (b *Build) count() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.side.Requests++
}

// Requests returns how many it has been sent.
func (b *Build) Requests() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.side.Requests
}

func (b *Build) book(took time.Duration, failed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timeline.Add(time.Since(b.began), took, failed)
	if b.latencies.Add(took, 1); failed {
		b.side.Failed++
	}
	for i := range b.side.Slower {
		if took > b.side.Slower[i].Than {
			b.side.Slower[i].Count++
		}
	}
}

// Side returns the build's figures.
func (b *Build) Side() result.MirrorSide {
	b.mu.Lock()
	defer b.mu.Unlock()
	side := b.side
	side.Name, side.Latencies, side.Slower = traffic.Redact(b.URL), b.latencies.Latencies(), slices.Clone(side.Slower)
	side.Timeline, side.Curve = b.timeline.Moments(), b.latencies.Curve()
	b.fill(&side)
	return side
}

// A keeper keeps a copy of a body as it passes, up to a limit, and beyond that its hash.
type keeper struct {
	io.ReadCloser
	limit, length int64 // length is -1 if it is not known

	mu   sync.Mutex // net/http may still be sending a request whose reply has ended
	body keptBody
	read int64
	hash maphash.Hash // of a body over the limit
}

type keptBody struct {
	data                []byte
	isWhole, isTooLarge bool
	digest              uint64        // if it is too large
	waited              time.Duration // in reading it
	err                 error
}

func (k *keeper) Read(p []byte) (int, error) {
	start := time.Now()
	n, err := k.ReadCloser.Read(p)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.read += int64(n)
	b := &k.body
	if b.isTooLarge = k.read > k.limit; b.isTooLarge {
		if k.read-int64(n) <= k.limit {
			k.hash.SetSeed(seed)
			k.hash.Write(b.data)
		}
		k.hash.Write(p[:n])
		b.data, b.digest = nil, k.hash.Sum64()
	} else {
		b.data = append(b.data, p[:n]...)
	}
	b.isWhole, b.waited, b.err = b.isWhole || err == io.EOF || k.read == k.length, b.waited+time.Since(start), err
	return n, err
}

// kept returns what has passed. A nil keeper stands for no body.
func (k *keeper) kept() keptBody {
	if k == nil {
		return keptBody{isWhole: true}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.body
}
