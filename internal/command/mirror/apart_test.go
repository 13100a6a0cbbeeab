package mirror

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hotline/hotline/internal/traffic"
)

// Nothing is sent to these addresses.
func TestSpellingsOfOneAddress(t *testing.T) {
	for pair, want := range map[string]bool{
		"http://localhost:8080 http://127.0.0.1:8080":          true,
		"http://LocalHost:80/ http://localhost.":               true,
		"https://127.0.0.1 https://me:pw@127.0.0.1:0443/?a":    true,
		"http://0.0.0.0:8080/v1/ http://127.0.0.1:8080/./v%31": true,
		"http://[::ffff:127.0.0.1]:8080 http://127.0.0.1:8080": true,
		"http://[::1]:1 http://127.0.0.1:1":                    true,
		"http://localhost:8080 http://localhost:8081":          false,
		"http://localhost:8080/old http://localhost:8080/new":  false,
		"http://192.0.2.1 http://192.0.2.2":                    false,
	} {
		first, second, _ := strings.Cut(pair, " ")
		a, errA := traffic.ParseURL(first)
		b, errB := traffic.ParseURL(second)
		if errA != nil || errB != nil || MayBeOne(t.Context(), a, b) != want {
			t.Errorf("%s: want %v; %v, %v", pair, want, errA, errB)
		}
	}
}

func TestAWriteIsNotSentAgainWhenItsConnectionFails(t *testing.T) {
	var writes atomic.Int64
	dropping := func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Idempotency-Key") != "" {
			writes.Add(1)
			panic(http.ErrAbortHandler)
		}
	}
	replay(t.Context(), t, "http://h/\nPOST http://h/\nIdempotency-Key: 1", dropping, dropping)
	proxy, stop := listen(t, between(serve(t, dropping), nil))
	fetch(t, "GET", proxy, "")
	fetch(t, "POST", proxy, "", "Idempotency-Key", "2")
	if stop(); writes.Load() != 2 {
		t.Errorf("two writes came %d times", writes.Load())
	}
}
