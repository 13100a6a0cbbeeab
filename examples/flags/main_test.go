package main

import (
	"compress/gzip"
	_ "embed"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

//go:embed user.json
var user string

func post(router http.Handler, body string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest("POST", "/evaluate", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Accept-Encoding", "gzip")
	router.ServeHTTP(reply, request)
	return reply
}

func TestDecisionsComeCompressed(t *testing.T) {
	unzipped, err := gzip.NewReader(post(newRouter(features), user).Body)
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(unzipped)
	for _, want := range []string{`"instant-payout","on":true`, `"audit-log","on":true`, `"smart-search","on":false`, `"legacy-export","on":false`} {
		if !strings.Contains(string(body), want) {
			t.Errorf("%s lacks %s", body, want)
		}
	}
}

func TestAUserNeedsAnID(t *testing.T) {
	if got := post(newRouter(features), "{}").Code; got != http.StatusBadRequest {
		t.Errorf("status %d", got)
	}
}

func BenchmarkEvaluate(b *testing.B) {
	router := newRouter(features)
	for b.Loop() {
		post(router, user)
	}
}
