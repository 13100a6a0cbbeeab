package mirror

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/progress"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

func urlOf(t *testing.T, server *httptest.Server) *url.URL {
	t.Cleanup(server.Close)
	u, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func withoutProfiles(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/debug/pprof") {
			http.NotFound(w, r)
		} else {
			handler(w, r)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	return urlOf(t, httptest.NewServer(withoutProfiles(handler)))
}

// between sets time limits that a busy machine does not reach.
func between(old, new *url.URL) Options {
	return Options{Old: old, New: new, Concurrency: 4, Timeout: time.Hour, grace: time.Hour, MaxBody: 1 << 10, Slow: []time.Duration{0}}
}

// A lineSink passes on what a meter writes.
type lineSink chan string

func (s lineSink) Write(p []byte) (int, error) {
	select {
	case s <- string(p):
	default:
	}
	return len(p), nil
}

// listen starts a proxy, and returns its URL and the function that ends it.
func listen(t *testing.T, o Options) (string, func() *result.Mirror) {
	ctx, cancel := context.WithCancel(t.Context())
	lines, done := make(lineSink, 1), make(chan *result.Mirror, 1)
	o.Listen, o.Progress = "127.0.0.1:0", progress.New(lines, 0)
	go func() {
		m, err := runOnURLs(ctx, o)
		if done <- m; err != nil {
			lines <- err.Error()
		}
	}()
	address, ok := strings.CutPrefix(strings.TrimSpace(<-lines), "listening at ")
	if !ok {
		t.Fatal(address)
	}
	return "http://" + address, func() *result.Mirror { http.DefaultClient.CloseIdleConnections(); cancel(); return <-done }
}

func fetch(t *testing.T, method, url, body string, header ...string) string {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// shop answers with a time and a nonce, and gets the price wrong for ids that isWrong picks.
func shop(requests *atomic.Int64, isWrong func(id string) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		price := 5
		if isWrong(filepath.Base(r.URL.Path)) {
			price = 6
		}
		w.Header().Set("X-Request-Id", rand.Text())
		fmt.Fprintf(w, `{"at": %d, "second": %d, "nonce": %q, "item": {"price": %d}}`, time.Now().UnixNano(), time.Now().UnixMilli()/10, rand.Text(), price)
	}
}

func never(string) bool { return false }

func TestARareWrongFieldIsCaughtBesideNoise(t *testing.T) {
	for want, isWrong := range map[int]func(string) bool{0: never, 10: func(id string) bool { return strings.HasSuffix(id, "07") || strings.HasSuffix(id, "57") }} {
		var olds, news atomic.Int64
		proxy, stop := listen(t, between(serve(t, shop(&olds, never)), serve(t, shop(&news, isWrong))))
		for i := range 500 {
			fetch(t, "GET", fmt.Sprint(proxy, "/items/", 100+i), "")
		}
		m := stop()
		if m.Compared != 500 || news.Load() != 500 || olds.Load() > 700 || !slices.ContainsFunc(m.Noise, func(n result.Masked) bool { return n.Field == "body.nonce" }) {
			t.Errorf("%d compared, of %d and %d; noise %v", m.Compared, olds.Load(), news.Load(), m.Noise)
		}
		if want == 0 && (m.Verdict != result.MirrorSame || m.New.Slower[0].Count != 500) {
			t.Errorf("identical builds: %s, %+v, %+v", m.Reason, m.Differences, m.New)
		} else if want > 0 && (len(m.Differences) != 1 || fmt.Sprint(m.Differences[0].Field, m.Differences[0].Count, m.Differences[0].Route) != "body.item.price10GET /items/{id}" || !strings.Contains(m.Differences[0].Example.Curl, "7' -H")) {
			t.Errorf("%+v", m.Differences)
		}
	}
}

func TestAHungOrDeadNewBuildFailsNoClient(t *testing.T) {
	t.Parallel()
	dead := httptest.NewServer(nil)
	deadURL := urlOf(t, dead)
	dead.Close()
	for _, new := range []*url.URL{serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), deadURL} {
		o := between(serve(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "old") }), new)
		o.grace = time.Second // the hung copies end only with it
		proxy, stop := listen(t, o)
		const n = queueLength + 100
		for range n {
			if got := fetch(t, "GET", proxy, ""); got != "old" {
				t.Fatalf("a client got %q", got)
			}
		}
		if m := stop(); m.Requests != n || m.Dropped+m.Unanswered != n || m.Verdict != result.MirrorCannotTell || new != deadURL && m.Dropped < n-8 {
			t.Errorf("%+v", m)
		}
	}
}

func TestANewBuildThatFailsOnSomeRequestsDiffers(t *testing.T) {
	proxy, stop := listen(t, between(serve(t, func(http.ResponseWriter, *http.Request) {}), serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/bad" {
			panic(http.ErrAbortHandler)
		}
	})))
	fetch(t, "GET", proxy+"/good", "")
	fetch(t, "GET", proxy+"/bad", "")
	if m := stop(); len(m.Differences) != 1 || m.Differences[0].Route != "GET /bad" || m.Differences[0].Field != "status" {
		t.Errorf("%+v", m.Differences)
	}
}

func TestRequestsReachBothBuildsAsTheyCame(t *testing.T) {
	var mu sync.Mutex
	got := map[string][]string{}
	echo := func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			mu.Lock()
			defer mu.Unlock()
			got[name] = append(got[name], fmt.Sprintln(r.Method, r.Host, r.RequestURI, r.Header.Values("User-Agent"), r.Header.Get("X-Forwarded-For"), len(body)))
			w.Header()["Content-Type"] = nil
			w.Write(body)
		}
	}
	o := between(urlOf(t, httptest.NewTLSServer(withoutProfiles(echo("old")))), serve(t, echo("new")))
	o.TLS, o.Writes, o.Concurrency = &tls.Config{InsecureSkipVerify: true}, true, 1
	proxy, stop := listen(t, o)
	conn, err := net.Dial("tcp", strings.TrimPrefix(proxy, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	reader := bufio.NewReader(conn)
	for _, step := range [][2]string{
		{"POST /a%2Fb?x=1;y HTTP/1.1\r\nHost: shop\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", "200 OK hi"},
		{"PUT / HTTP/1.1\r\nHost: shop\r\nExpect: 100-continue\r\nContent-Length: 3\r\nX-Forwarded-For: 10.0.0.1\r\n\r\n", "100 Continue "},
		{"abc", "200 OK abc"},
		{"POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: 2000\r\n\r\n" + strings.Repeat("x", 2000), "200 OK " + strings.Repeat("x", 2000)},
	} {
		io.WriteString(conn, step[0])
		response, err := http.ReadResponse(reader, nil)
		for err == nil && response.StatusCode == 100 && !strings.HasPrefix(step[1], "100") { // the old build's, after the proxy's own
			response, err = http.ReadResponse(reader, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(response.Body); response.Status+" "+string(body) != step[1] || response.Header["Content-Type"] != nil {
			t.Errorf("%.40q: %s %v %.20q", step[0], response.Status, response.Header, body)
		}
	}
	conn.Close()
	m, want := stop(), []string{"POST shop /a%2Fb?x=1;y [] 127.0.0.1 2\n", "PUT shop / [] 10.0.0.1, 127.0.0.1 3\n"}
	if !slices.Equal(got["new"], want) || !slices.Equal(got["old"][:2], want) || m.Compared != 2 || m.NotCopied != 1 || m.Verdict != result.MirrorSame {
		t.Errorf("%q\n%+v", got, m)
	}
}

func TestRepliesStreamAndUpgradesPassThrough(t *testing.T) {
	proceed := make(chan struct{})
	old := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			w.Header().Set("Content-Length", "3001")
			io.WriteString(w, "a")
			w.(http.Flusher).Flush()
			<-proceed
			w.Write(make([]byte, 3000))
			return
		}
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		io.CopyN(conn, buffered, 4)
	})
	proxy, stop := listen(t, between(old, serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Write(make([]byte, 3001)) })))
	request, _ := http.NewRequest("GET", proxy, nil)
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	io.WriteString(response.Body.(io.Writer), "ping")
	if echoed, _ := io.ReadAll(response.Body); string(echoed) != "ping" {
		t.Errorf("through the upgrade came %q", echoed)
	}
	response.Body.Close()

	if response, err = http.Get(proxy); err != nil {
		t.Fatal(err)
	}
	if _, err := response.Body.Read(make([]byte, 1)); err != nil { // which hangs if the reply is held back
		t.Fatal(err)
	}
	close(proceed)
	rest, _ := io.ReadAll(response.Body)
	if m := stop(); len(rest) != 3000 || m.NotCopied != 1 || m.TooLarge != 1 {
		t.Errorf("%d bytes; %+v", len(rest), m)
	}
}

func TestARecordingMasksCredentialsAndReplays(t *testing.T) {
	var writes atomic.Int64
	guarded := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.Method == "POST" {
			writes.Add(1)
		}
	}
	for _, name := range []string{"day.gor", "day.gor.gz"} {
		path := filepath.Join(t.TempDir(), name)
		recording := between(serve(t, guarded), nil)
		recording.Record = path
		proxy, stop := listen(t, recording)
		fetch(t, "GET", proxy+"/?key=dark&api_key=sesame", "", "Authorization", "Bearer sesame", "Cookie", "id=sesame")
		fetch(t, "POST", proxy, `{"key": "dark", "password": "sesame"}`, "Authorization", "Bearer sesame")
		m := stop()
		content, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		if m.Recorded != 2 || m.Verdict != result.MirrorRecorded || info.Mode().Perm() != 0o600 || strings.Contains(string(content), "sesame") || name == "day.gor" && strings.Count(string(content), "dark") != 2 {
			t.Errorf("%+v, with mode %v:\n%s", m, info.Mode(), content)
		}
		recording.Listen = "127.0.0.1:0"
		if _, err := runOnURLs(t.Context(), recording); err == nil || !strings.Contains(err.Error(), "would be lost") {
			t.Errorf("recording over it: %v", err)
		}

		o := between(serve(t, guarded), serve(t, guarded))
		o.Replay = path
		if m, err := runOnURLs(t.Context(), o); err != nil || m.Verdict != result.MirrorCannotTell || m.Refused != 1 || m.HeldBack != 1 {
			t.Errorf("with masked credentials: %+v, %v", m, err)
		}
		writes.Store(0)
		o.Header, o.Writes = traffic.Header{{Name: "authorization", Value: "Bearer sesame"}}, true
		if m, err := runOnURLs(t.Context(), o); err != nil || m.Verdict != result.MirrorSame || m.Compared != 2 || writes.Load() != 2 {
			t.Errorf("with new ones: %+v, %v, after %d writes", m, err, writes.Load())
		}
	}
}

func TestReplayKeepsThePaceAndTheOrder(t *testing.T) {
	start := time.Now()
	var requests []traffic.Request
	for i := range 20 {
		requests = append(requests, traffic.Request{At: start.Add(time.Duration(i) * 50 * time.Millisecond)})
	}
	var order []int
	sendAtPace(t.Context(), Options{Speed: 10, InOrder: true, Concurrency: 8}, slices.Values(requests), func(n int, _ traffic.Request) {
		if order = append(order, n); time.Since(start) < time.Duration(n)*5*time.Millisecond {
			t.Errorf("request %d came early", n)
		}
	})
	if len(order) != 20 || !slices.IsSorted(order) {
		t.Errorf("they came as %v", order)
	}
}

func TestGRPCCallsAreLeftOutAndLeaveADoubt(t *testing.T) {
	var requests atomic.Int64
	o := between(serve(t, shop(&requests, never)), serve(t, shop(&requests, never)))
	o.Replay, o.Writes = filepath.Join(t.TempDir(), "targets"), true
	if err := os.WriteFile(o.Replay, []byte("GET http://shop/items/1\nGET http://shop/items/2\nPOST grpc://shop:9090/shop.Cart/Add\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	m, err := runOnURLs(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if m.Verdict != result.MirrorCannotTell || m.Compared != 2 || m.NotCopied != 1 || !strings.Contains(m.Reason, "gRPC") {
		t.Errorf("got %s after %d compared and %d not copied: %s", m.Verdict, m.Compared, m.NotCopied, m.Reason)
	}
}

func TestHeadersThatConnectionNamesAreNoDifference(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "x-trace, keep-alive")
		w.Header().Set("X-Trace", "of one hop")
	}
	proxy, stop := listen(t, between(serve(t, handler), serve(t, handler)))
	response, err := http.Get(proxy)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if m := stop(); m.Verdict != result.MirrorSame || response.Header["X-Trace"] != nil {
		t.Errorf("got %s: %+v", m.Verdict, m.Differences)
	}
}
