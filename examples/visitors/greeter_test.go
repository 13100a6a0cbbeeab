package main

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
)

func visit(g *Greeter, color string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	g.ServeHTTP(reply, httptest.NewRequest("GET", "/?color="+url.QueryEscape(color), nil))
	return reply
}

func TestGreeting(t *testing.T) {
	reply := visit(new(Greeter), "teal")
	for _, want := range []string{"color: teal", "Welcome!", "visitor number 1."} {
		if !strings.Contains(reply.Body.String(), want) {
			t.Errorf("reply %q lacks %q", reply.Body, want)
		}
	}
	if got := reply.Header().Get("Content-Type"); got != "text/html; charset=utf-8" {
		t.Errorf("Content-Type = %q", got)
	}
}

func TestColorIsValidated(t *testing.T) {
	for color, want := range map[string]int{
		"":         http.StatusOK,
		"red":      http.StatusOK,
		"<script>": http.StatusBadRequest,
	} {
		if got := visit(new(Greeter), color).Code; got != want {
			t.Errorf("color %q: status %d, want %d", color, got, want)
		}
	}
}

func TestEveryVisitorIsCounted(t *testing.T) {
	g := new(Greeter)
	var visits sync.WaitGroup
	for range 20 {
		visits.Add(1)
		go func() {
			defer visits.Done()
			visit(g, "")
		}()
	}
	visits.Wait()
	if body := visit(g, "").Body.String(); !strings.Contains(body, "number 21.") {
		t.Errorf("after 20 visits: %q", body)
	}
}

// discard is a response writer that costs nothing, so that the benchmarks
// measure the handler alone.
type discard struct{ header http.Header }

func (d discard) Header() http.Header       { return d.header }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

func BenchmarkGreeter(b *testing.B) {
	g := new(Greeter)
	w, r := &discard{http.Header{}}, httptest.NewRequest("GET", "/?color=teal", nil)
	for b.Loop() {
		g.ServeHTTP(w, r)
	}
}

func BenchmarkGreeterParallel(b *testing.B) {
	g := new(Greeter)
	b.RunParallel(func(pb *testing.PB) {
		w, r := &discard{http.Header{}}, httptest.NewRequest("GET", "/?color=teal", nil)
		for pb.Next() {
			g.ServeHTTP(w, r)
		}
	})
}
