package load

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

func TestARedirectToSignInIsToldFromOthers(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	}))
	defer s.Close()
	l := &result.Load{Requests: 10, StatusCodes: map[string]int64{"302": 10}}
	for to, want := range map[string]bool{"/login": true, "/articles/7": false} {
		o := Options{Requests: traffic.ListOf(request(t, "GET", s.URL+"/?to="+to)), Connections: 1, Timeout: time.Hour}
		if WasTurnedAway(t.Context(), o, l) != want {
			t.Errorf("%s: want %t", to, want)
		}
	}
}
