package load

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

const okReply = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// An engine is a way to run the same test.
type engine struct {
	name      string
	transport Transport
	secure    bool
}

var engines = []engine{
	{name: "default"},
	{name: "three loops", transport: Transport{Threads: 3}},
	{name: "portable", transport: Transport{Portable: true}},
	{name: "TLS", secure: true},
	{name: "net-http", transport: Transport{Redirects: 1}},
}

// forEachEngine runs them all at once, as these tests mostly wait.
func forEachEngine(t *testing.T, test func(t *testing.T, e engine)) {
	t.Parallel()
	var tests sync.WaitGroup
	for _, e := range engines {
		tests.Go(func() { t.Run(e.name, func(t *testing.T) { test(t, e) }) })
	}
	tests.Wait()
}

// testTLS returns the configurations of a server and of a client that trusts it.
var testTLS = sync.OnceValues(func() (server, client *tls.Config) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	return &tls.Config{Certificates: s.TLS.Certificates}, &tls.Config{RootCAs: roots}
})

// A rawServer writes whatever bytes its test wants, and counts what it got.
type rawServer struct {
	url                   string
	transport             Transport
	requests, connections atomic.Int64
}

// An exchange is the nth request that a rawServer got. Its body is unread.
type exchange struct {
	net.Conn
	*http.Request
	n    int64
	bare net.Conn
}

func (x exchange) say(text string) bool {
	_, err := io.WriteString(x.Conn, text)
	return err == nil
}

func (x exchange) reset() bool {
	_ = x.bare.(*net.TCPConn).SetLinger(0) // if not, the test fails
	x.bare.Close()
	return false
}

// hang waits until the client gives up.
func (x exchange) hang() bool {
	_, _ = io.Copy(io.Discard, x.Conn)
	return false
}

// serve starts a server. Its answer returns whether to keep the connection.
func (e engine) serve(t *testing.T, answer func(exchange) bool) *rawServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return e.serveOn(t, listener, answer)
}

func (e engine) serveOn(t *testing.T, listener net.Listener, answer func(exchange) bool) *rawServer {
	t.Cleanup(func() { listener.Close() })
	s := &rawServer{url: "http://" + listener.Addr().String(), transport: e.transport}
	serverTLS, clientTLS := testTLS()
	if e.secure {
		s.url, s.transport.TLS = "https://"+listener.Addr().String(), clientTLS
	}
	go func() {
		for bare, err := listener.Accept(); err == nil; bare, err = listener.Accept() {
			s.connections.Add(1)
			go func(conn net.Conn, bare net.Conn) {
				if e.secure {
					conn = tls.Server(bare, serverTLS)
				}
				defer conn.Close()
				for reader := bufio.NewReader(conn); ; {
					request, err := http.ReadRequest(reader)
					if err != nil || !answer(exchange{conn, request, s.requests.Add(1), bare}) {
						return
					}
				}
			}(bare, bare)
		}
	}()
	return s
}

func request(t *testing.T, method, url string) traffic.Request {
	u, err := traffic.ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	return traffic.Request{Method: method, URL: u}
}

// load sends the options' requests, or else GET /.
func (s *rawServer) load(t *testing.T, o Options) *result.Load {
	if o.Transport = s.transport; o.Requests.Len() == 0 {
		o.Requests = traffic.ListOf(request(t, "GET", s.url))
	}
	return send(t, o)
}

func send(t *testing.T, o Options) *result.Load {
	t.Helper()
	g, err := Prepare(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	l, err := g.Run(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

type failures = map[result.Failure]int64

func expect(t *testing.T, l *result.Load, succeeded int64, want failures) {
	t.Helper()
	total := succeeded
	for _, n := range want {
		total += n
	}
	if l.Succeeded != succeeded || l.Requests != total || !maps.Equal(l.Failures, want) {
		t.Errorf("%d of %d succeeded, with failures %v; want %d of %d, with %v\n%q", l.Succeeded, l.Requests, l.Failures, succeeded, total, want, l.Errors)
	}
}
