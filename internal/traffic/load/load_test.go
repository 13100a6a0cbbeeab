package load

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

func answerOK(x exchange) bool { return x.say(okReply) }

func TestEveryFramingOfAReply(t *testing.T) {
	replies := map[string]string{
		"/large":   "HTTP/1.1 200 OK\r\ncontent-length: 3000000\r\n\r\n" + strings.Repeat("x", 3e6),
		"/chunked": "HTTP/1.1 200 OK\r\nTRANSFER-ENCODING: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n",
		"/close":   "HTTP/1.0 200 OK\r\n\r\nfive!",
		"/head":    "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n",
		"/interim": "HTTP/1.1 103 Early Hints\r\n\r\n" + okReply,
		"/204":     "HTTP/1.1 204 No Content\r\n\r\n",
		"/304":     "HTTP/1.1 304 Not Modified\r\nContent-Length: 99\r\n\r\n",
	}
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool { return x.say(replies[x.URL.Path]) && x.URL.Path != "/close" })
		var requests []traffic.Request
		for path := range replies {
			if requests = append(requests, request(t, "GET", s.url+path)); path == "/head" {
				requests[len(requests)-1].Method = "HEAD"
			}
		}
		l := s.load(t, Options{Requests: traffic.ListOf(requests...), Connections: 3, Count: 70})
		expect(t, l, 70, failures{})
		if l.BytesIn.Total != 10*(3e6+3+5+2) || l.Connections > 13 || len(l.ByTarget) != 7 || l.ByTarget[6].Requests != 10 {
			t.Errorf("%d bytes on %d connections, by target %+v", l.BytesIn.Total, l.Connections, l.ByTarget)
		}
	})
}

func TestRequestsArriveWhole(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		body := bytes.Repeat([]byte("0123456789"), 500_000)
		s := e.serve(t, func(x exchange) bool {
			got, err := io.ReadAll(x.Body)
			if user, password, _ := x.BasicAuth(); err != nil || !bytes.Equal(got, body) || x.Host != "shop" || user+password != "annsesame" || x.RequestURI != "/?token=sesame" {
				t.Errorf("%d bytes for %s%s from %s: %v", len(got), x.Host, x.RequestURI, user, err)
			}
			return x.say(okReply)
		})
		upload := request(t, "PUT", strings.Replace(s.url, "//", "//ann:sesame@", 1)+"/?token=sesame")
		upload.Body, upload.Header = body, traffic.Header{{Name: "host", Value: "shop"}}
		var stream bytes.Buffer
		l := s.load(t, Options{Requests: traffic.ListOf(upload), Connections: 2, Count: 6, Stream: &stream})
		text, err := result.JSON(l)
		if expect(t, l, 6, failures{}); err != nil || l.BytesOut.Total != 30e6 || strings.Contains(string(text)+stream.String(), "sesame") {
			t.Errorf("%v\n%s\n%s", err, text, &stream)
		}
	})
}

func TestWithoutKeepAliveEachRequestConnects(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool { return x.Request.Close && x.say(okReply) })
		s.transport.NoKeepAlive = true
		if expect(t, s.load(t, Options{Connections: 4, Count: 30}), 30, failures{}); s.connections.Load() != 30 {
			t.Errorf("%d connections", s.connections.Load())
		}
	})
}

func TestSeveralServersEachKeepTheirConnections(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		a, b := e.serve(t, answerOK), e.serve(t, answerOK)
		l := a.load(t, Options{Requests: traffic.ListOf(request(t, "GET", a.url), request(t, "GET", b.url)), Connections: 3, Count: 301})
		if a.requests.Load() != 151 || b.requests.Load() != 150 || l.Connections > 6 {
			t.Errorf("%d and %d requests, on %d connections", a.requests.Load(), b.requests.Load(), l.Connections)
		}
	})
}

func TestOtherKindsOfAddress(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		dir, err := os.MkdirTemp("", "") // that of the test is too long for a socket
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		for network, address := range map[string]string{"unix": filepath.Join(dir, "s"), "tcp6": "[::1]:0"} {
			listener, err := net.Listen(network, address)
			if err != nil {
				t.Logf("this machine has no %s: %v", network, err)
				continue
			}
			s := e.serveOn(t, listener, answerOK)
			if network == "unix" {
				s.url, s.transport.UnixSocket = strings.TrimSuffix(s.url, address)+"example.com", address
			}
			expect(t, s.load(t, Options{Connections: 3, Count: 20}), 20, failures{})
		}
	})
}

func TestAProxyCarriesPlainAndSecureRequests(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, answerOK)
		proxy := engine{}.serve(t, func(x exchange) bool {
			if x.Header.Get("Proxy-Authorization") != traffic.Basic("a:b") || x.Method != "CONNECT" {
				return x.RequestURI == s.url+"/" && x.Header.Get("Proxy-Authorization") != "" && x.say(okReply)
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(s.url, "https://"))
			if err == nil && x.say("HTTP/1.1 200 OK\r\n\r\n") {
				go func() { _, _ = io.Copy(far, x.Conn); far.Close() }()
				_, _ = io.Copy(x.Conn, far)
			}
			return false
		})
		s.transport.Proxy = request(t, "", proxy.url).URL
		s.transport.Proxy.User = url.UserPassword("a", "b")
		if expect(t, s.load(t, Options{Connections: 1, Count: 5}), 5, failures{}); proxy.connections.Load() != 1 {
			t.Errorf("the proxy had %d connections", proxy.connections.Load())
		}
	})
}

func TestCertificatesAreVerified(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		s := engine{secure: true}.serve(t, answerOK)
		s.transport = Transport{HTTP2: http2}
		l := s.load(t, Options{Connections: 1, Count: 2})
		if expect(t, l, 0, failures{result.BadTLS: 2}); !strings.Contains(strings.Join(l.Warnings, ""), "--root-certs") {
			t.Errorf("notes: %q", l.Warnings)
		}
	}
}

func TestHTTP2CountsResetStreams(t *testing.T) {
	for _, secure := range []bool{true, false} {
		var count atomic.Int64
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if count.Add(1)%10 == 0 || r.ProtoMajor != 2 {
				panic(http.ErrAbortHandler)
			}
		}))
		defer s.Close()
		_, client := testTLS()
		if s.EnableHTTP2 = secure; secure {
			s.StartTLS()
		} else {
			s.Config.Protocols = new(http.Protocols)
			s.Config.Protocols.SetUnencryptedHTTP2(true)
			s.Start()
		}
		l := send(t, Options{Requests: traffic.ListOf(request(t, "GET", s.URL)), Connections: 4, Count: 100, Transport: Transport{HTTP2: secure, H2C: !secure, TLS: client}})
		if expect(t, l, 90, failures{result.Reset: 10}); count.Load() != 100 || l.Connections > 14 {
			t.Errorf("the server got %d on %d connections", count.Load(), l.Connections)
		}
	}
}

func TestRedirectsAreFollowedOnlyAsFarAsAsked(t *testing.T) {
	s := engine{}.serve(t, func(x exchange) bool {
		return x.URL.Path == "/xx" && x.say(okReply) || x.say("HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: "+x.URL.Path+"x\r\n\r\n")
	})
	for redirects, want := range []string{"302", "redirects", "200"} {
		s.transport.Redirects = redirects
		if l := s.load(t, Options{Connections: 1, Count: 3}); l.ByStatus[0].Name != want || l.Requests != 3 {
			t.Errorf("with %d: %+v", redirects, l.ByStatus)
		}
	}
}

func TestAnEncodedSlashIsSentAndFollowedAsItIs(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool {
			if x.RequestURI == "/a%2Fb%7C/c" {
				return x.say("HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: d%2Fe|f\r\n\r\n")
			}
			return x.RequestURI == "/a%2Fb%7C/d%2Fe%7Cf" && x.say(okReply)
		})
		expect(t, s.load(t, Options{Requests: traffic.ListOf(request(t, "GET", s.url+"/a%2Fb|/c")), Connections: 1, Count: 1}), 1, failures{})
	})
}

func TestTheStreamAgreesWithTheReport(t *testing.T) {
	s := engine{}.serve(t, func(x exchange) bool { return x.n%4 != 0 && x.say(okReply) })
	var stream bytes.Buffer
	l := s.load(t, Options{Connections: 3, Count: 40, Stream: &stream, Name: `a "name"`})
	var total time.Duration
	var seqs []int
	for line := range bytes.Lines(stream.Bytes()) {
		var r struct {
			Attack, Error, Method, URL string
			Seq, Code                  int
			Timestamp                  time.Time
			Latency                    time.Duration
		}
		if err := json.Unmarshal(line, &r); err != nil || (r.Code == 0) != (r.Error != "") || r.Attack != `a "name"` || r.URL != s.url || r.Timestamp.Before(l.Earliest) {
			t.Errorf("%v: %s", err, line)
		}
		total, seqs = total+r.Latency, append(seqs, r.Seq)
	}
	if slices.Sort(seqs); total != l.Latencies.Total || len(slices.Compact(seqs)) != 40 {
		t.Errorf("the stream has %v in %v; the report has %v", total, seqs, l.Latencies.Total)
	}
}

func TestManyTargetsMakeFewRows(t *testing.T) {
	for pattern, want := range map[string][2]string{"/a?id=%d": {"GET http://h/a?…", "GET http://h/a?…"}, "/a/%d": {"GET http://h/a/0", "all others"}} {
		targets := make([]target, 1000)
		for i := range targets {
			targets[i].Request = request(t, "GET", "http://h"+fmt.Sprintf(pattern, i))
		}
		showTargets(targets)
		names := groupTargets(targets)
		if got := [2]string{names[targets[0].group], names[targets[999].group]}; got != want || len(names) > maxGroups+1 {
			t.Errorf("%s: %d rows, from %q", pattern, len(names), got)
		}
	}
}

// The server here allocates nothing either, so all is the generator's.
func TestARequestAllocatesNothing(t *testing.T) {
	serverTLS, clientTLS := testTLS()
	for _, e := range engines[:4] {
		for _, rate := range []float64{0, 50_000} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			scheme := "http://"
			if e.transport.TLS = clientTLS; e.secure {
				listener, scheme = tls.NewListener(listener, serverTLS), "https://"
			}
			go answerBlindly(listener)
			mallocs := func(count int64) int64 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				send(t, Options{
					Requests: traffic.ListOf(request(t, "GET", scheme+listener.Addr().String())), Transport: e.transport,
					Connections: 1, Count: count, Rate: Rate{rate, rate}, Timeout: time.Minute, Stream: io.Discard,
				})
				runtime.ReadMemStats(&after)
				return int64(after.Mallocs - before.Mallocs)
			}
			allowed := int64(500)
			if e.secure {
				allowed += 2 * 5000 // crypto/tls allocates once for each read, on both sides
			}
			if few, many := mallocs(100), mallocs(5100); many-few > allowed {
				t.Errorf("%s at rate %v: %d more allocations for 5,000 more requests", e.name, rate, many-few)
			}
		}
	}
}

func answerBlindly(listener net.Listener) {
	buffer, reply := make([]byte, 1024), []byte(okReply)
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		for _, err := conn.Read(buffer); err == nil; _, err = conn.Read(buffer) {
			_, _ = conn.Write(reply) // the next read fails too
		}
		conn.Close()
	}
}
