//go:build go1.22

// Package routes labels the CPU profile with the path of each request that a net/http server
// handles. Import it for that effect, and link with -checklinkname=0.
package routes

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname

	"github.com/hotline/hotline/internal/rt/agent"
)

//go:linkname onServe net/http.testHookServerServe
var onServe func(*http.Server, net.Listener)

func init() { onServe, agent.WritePaths = wrap, write }

// A path is the requests of one method and path, with its plainest ids left out.
type path struct {
	key      string
	labels   context.Context
	requests atomic.Int64
	pattern  atomic.Pointer[string] // the router's, once a request has been through it
}

var (
	mu      sync.RWMutex
	wrapped = map[*http.Server]bool{}
	byKey   = map[string]*path{}
	paths   []*path
)

func wrap(server *http.Server, _ net.Listener) {
	mu.Lock()
	defer mu.Unlock()
	if !agent.LabelsPaths.Load() || wrapped[server] {
		return
	}
	h := handler{server.Handler}
	if h.next == nil {
		h.next = http.DefaultServeMux
	}
	server.Handler, wrapped[server] = h, true
}

type handler struct{ next http.Handler }

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == "PRI" { // the start of a connection that will carry many requests
		h.next.ServeHTTP(w, r)
		return
	}
	p := begin(r)
	defer h.end(p, r)
	h.next.ServeHTTP(w, r)
}

// labelled keeps the label on a handler that adds its own with pprof.Do.
type labelled struct {
	context.Context
	path *path
}

func (c *labelled) Value(key any) any {
	if labels := c.path.labels.Value(key); labels != nil {
		return labels
	}
	return c.Context.Value(key)
}

// begin allocates agent.PathOverhead bytes, in one object.
func begin(r *http.Request) *path {
	p := pathOf(r)
	p.requests.Add(1)
	*r = *r.WithContext(&labelled{r.Context(), p}) // the server cleans up after the request that it knows
	pprof.SetGoroutineLabels(p.labels)
	return p
}

func (h handler) end(p *path, r *http.Request) {
	pprof.SetGoroutineLabels(context.Background())
	if p.pattern.Load() == nil {
		pattern := patternOf(h.next, r)
		p.pattern.Store(&pattern)
	}
}

// patternOf asks net/http's mux, or chi's, which pattern has matched a request. It returns "" for other routers.
func patternOf(router http.Handler, r *http.Request) string {
	if find := reflect.ValueOf(router).MethodByName("Find"); find.IsValid() && find.Type().String() == "func(*chi.Context, string, string) string" {
		return find.Call([]reflect.Value{reflect.New(find.Type().In(0).Elem()), reflect.ValueOf(r.Method), reflect.ValueOf(r.URL.Path)})[0].String()
	}
	if pattern := reflect.ValueOf(r).Elem().FieldByName("Pattern"); pattern.IsValid() { // since Go 1.23
		return pattern.String()
	}
	return ""
}

func pathOf(r *http.Request) *path {
	const mostPaths, longest = 10_000, 512
	var room [longest]byte
	key := appendKey(room[:0], r.Method, r.URL.Path[:min(len(r.URL.Path), longest)])
	mu.RLock()
	p := byKey[string(key)]
	mu.RUnlock()
	if p != nil {
		return p
	}
	mu.Lock()
	defer mu.Unlock()
	name := string(key)
	if byKey[name] == nil && len(paths) >= mostPaths {
		name = name[:strings.LastIndexByte(name, '/')+1] + "0" // as if it were a number
	}
	if byKey[name] == nil && len(paths) >= 2*mostPaths {
		name = "ANY /*"
	}
	if byKey[name] == nil {
		byKey[name] = &path{key: name, labels: pprof.WithLabels(context.Background(), pprof.Labels(agent.PathLabel, strconv.Itoa(len(paths))))}
		paths = append(paths, byKey[name])
	}
	return byKey[name]
}

// appendKey writes 0 for each number or long hexadecimal id, which keeps the paths few.
func appendKey(key []byte, method, path string) []byte {
	key = append(append(key, method...), ' ')
	for rest, hasMore := strings.TrimPrefix(path, "/"), true; hasMore; {
		var segment string
		segment, rest, hasMore = strings.Cut(rest, "/")
		if segment != "" && strings.Trim(segment, "0123456789") == "" || len(segment) >= 16 && strings.Trim(segment, "0123456789abcdefABCDEF-") == "" {
			segment = "0"
		}
		key = append(append(key, '/'), segment...)
	}
	return key
}

func write(w io.Writer) error {
	mu.RLock()
	defer mu.RUnlock()
	var text []byte
	for _, p := range paths {
		pattern := ""
		if known := p.pattern.Load(); known != nil {
			pattern = *known
		}
		text = fmt.Appendf(text, agent.PathFormat, p.requests.Load(), p.key, pattern)
	}
	_, err := w.Write(text)
	return err
}
