package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

func TestTooManyTargetsToPrepareAreSentInTurn(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		var mu sync.Mutex
		seen := make(map[string]int)
		s := e.serve(t, func(x exchange) bool {
			mu.Lock()
			defer mu.Unlock()
			seen[x.RequestURI]++
			return x.say(okReply)
		})
		var list traffic.ListBuilder
		for n := range mostPrepared + 1 {
			list.Add(request(t, "GET", fmt.Sprint(s.url, "/item/", n)))
		}
		l := s.load(t, Options{Requests: list.List().StartingAt(mostPrepared - 99), Connections: 3, Count: 200})
		expect(t, l, 200, failures{})
		mu.Lock()
		defer mu.Unlock()
		if others := l.ByTarget[len(l.ByTarget)-1]; len(seen) != 200 || seen["/item/10000"] != 1 || seen["/item/99"] != 1 || others.Name != otherTargets || others.Requests != 200-maxGroups {
			t.Errorf("%d paths were asked for, and the last row is %+v", len(seen), others)
		}
	})
}

func TestLazyTargetsAreSentAsTheyCome(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		arrived := make(chan struct{})
		s := e.serve(t, func(x exchange) bool { arrived <- struct{}{}; return x.say(okReply) })
		var stream bytes.Buffer
		o := Options{Connections: 2, Transport: s.transport, Stream: &stream, Lazy: func(yield func(traffic.Request, error) bool) {
			for range 3 {
				yield(request(t, "GET", s.url+"/?token=Zq7Rk2sesame"), nil)
				<-arrived
			}
			yield(traffic.Request{}, errors.New("line 4 is wrong"))
		}}
		g, err := Prepare(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		l, err := g.Run(t.Context(), nil)
		if expect(t, l, 3, failures{}); err == nil || err.Error() != "line 4 is wrong" || strings.Contains(stream.String(), "sesame") || len(l.ByTarget) != 1 {
			t.Errorf("got %v, rows %+v and %s", err, l.ByTarget, &stream)
		}
	})
}

func TestHeadersKeepTheirLetterCaseAfterARedirect(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	heads := make(chan string, 2)
	go func() {
		conn, _ := listener.Accept()
		defer conn.Close()
		lines := textproto.NewReader(bufio.NewReader(conn))
		for _, reply := range []string{"HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: /b\r\n\r\n", okReply} {
			head := ""
			for line, _ := lines.ReadLine(); line != ""; line, _ = lines.ReadLine() {
				head += line + "\n"
			}
			heads <- head
			io.WriteString(conn, reply)
		}
	}()
	r := request(t, "GET", "http://"+listener.Addr().String())
	r.Header = traffic.Header{{Name: "x-API-key", Value: "k"}, {Name: "user-agent", Value: "u"}, {Name: "authorization", Value: "a"}}
	expect(t, send(t, Options{Requests: traffic.ListOf(r), Connections: 1, Count: 1, Transport: Transport{Redirects: 1}}), 1, failures{})
	for range 2 {
		if head := <-heads; !strings.Contains(head, "authorization: a\nuser-agent: u\nx-API-key: k\n") || strings.Contains(head, "User-Agent") {
			t.Errorf("got\n%s", head)
		}
	}
}

func TestAHangIsShownWhenItsRequestsWereDue(t *testing.T) {
	s := engine{}.serve(t, func(x exchange) bool {
		if x.URL.Path == "/hang" {
			return x.hang()
		}
		return x.say("HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n")
	})
	requests := traffic.ListOf(request(t, "GET", s.url+"/hang"), request(t, "GET", s.url))
	l := s.load(t, Options{Requests: requests, Connections: 10, Count: 4, Rate: Rate{20, 20}, Timeout: 2 * time.Second})
	got := make(map[string][]time.Duration)
	for _, m := range l.ByDue {
		for kind := range m.Failures {
			got[kind] = append(got[kind], m.At)
		}
	}
	if fmt.Sprint(got[string(result.Timeout)], got["503"]) != "[0s 100ms] [50ms 125ms]" || l.Timeline[len(l.Timeline)-1].At < time.Second {
		t.Errorf("got %v, and the ends %+v", got, l.Timeline)
	}
}
