package load

import (
	"bytes"
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

// The tests that call SkipSlow need the machine to answer within seconds. The others bound
// times from below only, which a busy machine cannot break.

func TestEveryFaultIsCountedAndNothingIsResent(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool {
			switch {
			case x.n%9 == 0 && x.n <= 990:
				return x.reset()
			case x.n%9 == 1 && x.n <= 900:
				x.say("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\ncut")
				return false
			case x.n%9 == 2 && x.n <= 90:
				x.say("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n")
				return false
			case x.n%9 == 3 && x.n <= 180:
				return false
			case x.n%9 == 4 && x.n <= 27:
				return x.say("SSH-2.0-OpenSSH_9.2\r\n")
			}
			return x.say(okReply)
		})
		l := s.load(t, Options{Connections: 10, Count: 1200})
		expect(t, l, 1200-243, failures{result.Reset: 110, result.Truncated: 110, result.Closed: 20, result.Malformed: 3})
		if got := s.requests.Load(); got != 1200 || l.StatusCodes["0"] != 243 || l.Connections != s.connections.Load() {
			t.Errorf("the server got %d requests on %d connections; the report has %v on %d", got, s.connections.Load(), l.StatusCodes, l.Connections)
		}
	})
}

func TestUnansweredRequestsTimeOutAndStayInThePercentiles(t *testing.T) {
	testmodule.SkipSlow(t)
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool { return x.n%20 == 0 && x.hang() || x.say(okReply) })
		const timeout = 3 * time.Second
		l := s.load(t, Options{Connections: 18, Count: 100, Timeout: timeout})
		expect(t, l, 95, failures{result.Timeout: 5})
		if l.Latencies.P99 < timeout {
			t.Errorf("p99 is %v, though 5%% timed out", l.Latencies.P99)
		}
	})
}

func TestAStallShowsInLatencyAndNotInServiceTime(t *testing.T) {
	testmodule.SkipSlow(t)
	forEachEngine(t, func(t *testing.T, e engine) {
		var stall sync.RWMutex
		s := e.serve(t, func(x exchange) bool {
			if x.n == 1000 {
				stall.Lock()
				time.Sleep(time.Second)
				stall.Unlock()
			}
			stall.RLock()
			defer stall.RUnlock()
			return x.say(okReply)
		})
		l := s.load(t, Options{Connections: 10, Count: 5000, Rate: Rate{1000, 1000}})
		expect(t, l, 5000, failures{})
		if l.Latencies.P99 < 930*time.Millisecond || l.Late < 950 || l.Service.P99 >= l.Latencies.P99 || s.connections.Load() > 10 {
			t.Errorf("p99 %v, of service %v; %d late; %d connections", l.Latencies.P99, l.Service.P99, l.Late, s.connections.Load())
		}
	})
}

func TestOverloadOpensNoMoreConnectionsAndCountsWhatNeverWent(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool { time.Sleep(20 * time.Millisecond); return x.say(okReply) })
		l := s.load(t, Options{Connections: 4, Duration: 500 * time.Millisecond, Rate: Rate{20_000, 20_000}, Thresholds: Thresholds{MinSuccess: 0.5}})
		if l.Requests != s.requests.Load() || l.Requests+l.Unsent != 10_000 || l.Unsent < 9600 || s.connections.Load() > 4 {
			t.Errorf("%d sent and %d not; the server got %d on %d connections", l.Requests, l.Unsent, s.requests.Load(), s.connections.Load())
		}
		if l.Latencies.P50 < time.Second || l.Status() == result.GatePassed {
			t.Errorf("the median is %v and the run %s, though most requests never went", l.Latencies.P50, l.Status())
		}
	})
}

func TestRefusalsAreCountedAndFailTheRun(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		// The near end of a connection holds a port that no one can be listening on.
		s := e.serve(t, exchange.hang)
		conn, err := net.Dial("tcp", s.url[strings.Index(s.url, "//")+2:])
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		s.url = strings.Replace(s.url, conn.RemoteAddr().String(), conn.LocalAddr().String(), 1)
		l := s.load(t, Options{Connections: 7, Count: 50})
		if expect(t, l, 0, failures{result.Refused: 50}); l.Status() != result.GateFailed {
			t.Errorf("the run %s", l.Status())
		}
	})
}

func TestEndlessRepliesEnd(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool {
			x.say("HTTP/1.1 200 OK\r\n")
			if x.URL.Path == "/body" {
				x.say("\r\n")
			}
			for lines := strings.Repeat("A: b\r\n", 1000); x.say(lines); {
				if x.URL.Path == "/body" {
					time.Sleep(time.Millisecond)
				}
			}
			return false
		})
		expect(t, s.load(t, Options{Connections: 2, Count: 2}), 0, failures{result.Oversized: 2})
		body := []traffic.Request{request(t, "GET", s.url+"/body")}
		expect(t, s.load(t, Options{Requests: traffic.ListOf(body...), Connections: 2, Count: 2, Timeout: 200 * time.Millisecond}), 0, failures{result.Timeout: 2})
	})
}

func TestAnInterruptionKeepsTheResultSoFar(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		s := e.serve(t, func(x exchange) bool {
			if x.n == 24 {
				interrupt()
			}
			return x.n > 20 && x.hang() || x.say(okReply)
		})
		g, err := Prepare(ctx, Options{Requests: traffic.ListOf(request(t, "GET", s.url)), Connections: 4, Transport: s.transport})
		if err != nil {
			t.Fatal(err)
		}
		l, err := g.Run(ctx, nil)
		if err != nil {
			t.Fatal(err)
		}
		if expect(t, l, 20, failures{}); !l.Interrupted || l.Abandoned != 4 {
			t.Errorf("interrupted: %v, with %d in flight", l.Interrupted, l.Abandoned)
		}
	})
}

func TestAConnectionClosedWhileIdleIsNoFailure(t *testing.T) {
	testmodule.SkipSlow(t)
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool {
			x.say(okReply)
			time.Sleep(10 * time.Millisecond)
			return false
		})
		expect(t, s.load(t, Options{Connections: 1, Count: 2, Rate: Rate{0.3, 0.3}}), 2, failures{})
	})
}

func TestAReplyBeforeTheBodyIsSentCounts(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := e.serve(t, func(x exchange) bool {
			x.say("HTTP/1.1 413 Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
			<-t.Context().Done()
			return false
		})
		upload := request(t, "POST", s.url)
		upload.Body = make([]byte, 32<<20)
		if l := s.load(t, Options{Requests: traffic.ListOf(upload), Connections: 1, Count: 2}); l.StatusCodes["413"] != 2 {
			t.Errorf("got %v, %q", l.StatusCodes, l.Errors)
		}
	})
}

func TestAServerThatHungUntilTheInterruptionMissesThresholds(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	start := time.Now()
	s := engine{}.serve(t, func(x exchange) bool {
		if x.n == 3 {
			time.AfterFunc(time.Since(start)+300*time.Millisecond, interrupt)
		}
		return x.n == 3 && x.hang() || x.say(okReply)
	})
	g, err := Prepare(ctx, Options{
		Requests: traffic.ListOf(request(t, "GET", s.url)), Connections: 1,
		Thresholds: Thresholds{MinSuccess: 0.9, Latencies: []LatencyLimit{{"max", 100, 200 * time.Millisecond}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if l, err := g.Run(ctx, nil); err != nil || l.Thresholds[0].Status != result.GateFailed || l.Thresholds[1].Status != result.GateUnsure {
		t.Errorf("%+v, %v", l.Thresholds, err)
	}
}

// A stuckWriter takes nothing until it is told to.
type stuckWriter struct {
	ready chan struct{}
	lines int
}

func (w *stuckWriter) Write(p []byte) (int, error) {
	<-w.ready
	w.lines += bytes.Count(p, []byte("\n"))
	return len(p), nil
}

func TestASlowReaderOfResultsCostsNoRequest(t *testing.T) {
	testmodule.SkipSlow(t)
	t.Parallel()
	const timeout = 3 * time.Second
	w := &stuckWriter{ready: make(chan struct{})}
	time.AfterFunc(timeout+time.Second, func() { close(w.ready) })
	s := engine{}.serve(t, answerOK)
	long := []traffic.Request{request(t, "GET", s.url+"/"+strings.Repeat("x", 2000))}
	if expect(t, s.load(t, Options{Requests: traffic.ListOf(long...), Connections: 10, Count: 3000, Timeout: timeout, Stream: w}), 3000, failures{}); w.lines != 3000 {
		t.Errorf("%d results were written", w.lines)
	}
}
