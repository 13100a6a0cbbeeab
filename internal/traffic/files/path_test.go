package files

import (
	"testing"
	"time"

	"github.com/hotline/hotline/internal/traffic"
)

func TestAnEncodedSlashStaysOne(t *testing.T) {
	server, err := traffic.ParseURL("http://other/v%2F^%2F")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/a%2Fb":       "/a%2Fb",
		"/a%2fb|c":     "/a%2fb%7Cc",
		"/é%2F{x}%3B":  "/%C3%A9%2F%7Bx%7D%3B",
		"/\xff%2F\"[]": "/%FF%2F%22[]",
	} {
		written, err := traffic.ParseURL("http://h" + path)
		if err != nil {
			t.Fatal(err)
		}
		recorded, _, _, err := parseRequest([]byte("GET "+path+" HTTP/1.1\r\n\r\n"), time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range []traffic.Request{{URL: written}, recorded, traffic.Masked(recorded)} {
			if got, moved := r.URL.RequestURI(), r.To(server).URL.RequestURI(); got != want || moved != "/v%2F%5E%2F"+want {
				t.Errorf("%q became %q, and %q below another path", path, got, moved)
			}
		}
	}
}
