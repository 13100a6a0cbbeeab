package live

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/probe"
)

func standardHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/cmdline", pprof.Cmdline)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

func dial(t *testing.T, handler http.Handler, path string, header traffic.Header) (*Remote, error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	u, err := url.Parse(server.URL + path)
	if err != nil {
		t.Fatal(err)
	}
	return Dial(t.Context(), u, header, nil)
}

var sink []byte

//go:noinline
func allocateBefore() { sink = make([]byte, 50<<20) }

//go:noinline
func allocateWithin() { sink = make([]byte, 20<<20) }

func allocatedBy(p *profile.Profile, function string) (bytes int64) {
	for _, s := range p.Sample {
		if calls(s, func(name string) bool { return strings.HasSuffix(name, function) }) {
			bytes += s.Value[1]
		}
	}
	return bytes
}

func TestAProcessElsewhereTellsItsMemory(t *testing.T) {
	for name, handler := range map[string]http.Handler{"net/http/pprof": standardHandler(), "probe": probe.Handler()} {
		r, err := dial(t, handler, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		r.pid = 0
		v, err := r.Vitals(t.Context(), false)
		if v = r.Resident(t.Context(), v); err != nil || v.PeakRSS == 0 || v.Stacks == 0 || v.Released >= v.System {
			t.Errorf("%s: %+v, %v", name, v, err)
		}
	}
}

func TestAllocationIsThatOfTheWindow(t *testing.T) {
	for path, handler := range map[string]http.Handler{"": standardHandler(), "/debug/pprof/heap?debug=1": probe.Handler()} {
		r, err := dial(t, handler, path, nil)
		if err != nil {
			t.Fatal(err)
		}
		var c Capture
		allocateBefore()
		if err := c.Begin(t.Context(), r); err != nil {
			t.Fatal(err)
		}
		allocateWithin()
		if err := c.Update(t.Context(), r); err != nil {
			t.Fatal(err)
		}
		if before, within := allocatedBy(c.Heap, "allocateBefore"), allocatedBy(c.Heap, "allocateWithin"); before != 0 || within != 20<<20 {
			t.Errorf("%q: %d bytes from before, and %d from within", path, before, within)
		}
		if v := c.After; v.Allocated-c.Before.Allocated < 20<<20 || v.Live < 20<<20 || v.Forced <= c.Before.Forced || v.Goroutines == 0 || len(v.Pauses) == 0 || v.RSS == 0 {
			t.Errorf("%q: %+v", path, v)
		}
	}
}

func TestWhatAServerRefusesIsNotedAndTheRestGoesOn(t *testing.T) {
	refusing := func(refuse func(http.ResponseWriter, *http.Request) bool) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !refuse(w, r) {
				standardHandler().ServeHTTP(w, r)
			}
		})
	}
	for want, c := range map[string]struct {
		handler http.Handler
		hasCPU  bool
	}{
		"the profiler is busy": {handler: refusing(func(w http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/profile") { // as net/http/pprof words it
				http.Error(w, "Could not enable CPU profiling: cpu profiling already in use", http.StatusInternalServerError)
			}
			return strings.HasSuffix(r.URL.Path, "/profile")
		})},
		"write timeout is too short": {hasCPU: true, handler: refusing(func(w http.ResponseWriter, r *http.Request) bool {
			if r.FormValue("seconds") == "2" {
				panic(http.ErrAbortHandler)
			}
			return false
		})},
	} {
		r, err := dial(t, c.handler, "/debug/pprof", nil)
		if err != nil {
			t.Fatal(err)
		}
		var got Capture
		if err := got.Record(t.Context(), r, 2*time.Second, time.Minute); err != nil {
			t.Fatal(err)
		}
		if err := got.RecordTrace(t.Context(), r, 10*time.Millisecond, filepath.Join(t.TempDir(), "trace")); err != nil {
			t.Fatal(err)
		}
		notes := strings.Join(got.Notes, "\n")
		if !strings.Contains(notes, want) || !strings.Contains(notes, "not enabled") || got.Heap == nil || got.Trace == "" || (got.CPU != nil) != c.hasCPU {
			t.Errorf("%s: %+v", want, got.Notes)
		}
	}
}

func TestCredentialsAreSentAndNotRepeated(t *testing.T) {
	guarded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "sesame" || r.FormValue("token") != "sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		standardHandler().ServeHTTP(w, r)
	})
	if _, err := dial(t, guarded, "?token=sesame", nil); err == nil || !strings.Contains(err.Error(), "wants credentials") || strings.Contains(err.Error(), "sesame") {
		t.Errorf("without the header: %v", err)
	}
	if r, err := dial(t, guarded, "?token=sesame", traffic.Header{{Name: "Authorization", Value: "sesame"}}); err != nil || strings.Contains(r.String(), "sesame") {
		t.Errorf("with it: %v, %v", r, err)
	}
}

func TestAnUnknownCertificateGetsItsOwnHint(t *testing.T) {
	server := httptest.NewTLSServer(standardHandler())
	defer server.Close()
	u, _ := url.Parse(server.URL)
	if _, err := Dial(t.Context(), u, nil, nil); err == nil || !strings.Contains(err.Error(), "--root-certs") {
		t.Errorf("got %v", err)
	}
}

func TestAWriteTimeoutIsKnownInEachProtocol(t *testing.T) {
	for name, isHTTP2 := range map[string]bool{"TLS": false, "HTTP/2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// It does not extend its deadline, as net/http/pprof behind a wrapper cannot.
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(300 * time.Millisecond)
				w.Write(make([]byte, 10_000))
			}))
			server.EnableHTTP2, server.Config.WriteTimeout = isHTTP2, 200*time.Millisecond
			server.StartTLS()
			defer server.Close()
			target, _ := url.Parse(server.URL)
			r := newRemote(target, nil, server.Client().Transport.(*http.Transport).TLSClientConfig)
			defer r.Close()
			_, err := r.CPU(t.Context(), 2*time.Second)
			if refusal, ok := errors.AsType[*Refusal](err); !ok || !refusal.isTooLong() {
				t.Errorf("got %v", err)
			}
			server.Close()
			if _, err = r.CPU(t.Context(), 2*time.Second); err == nil || errors.As(err, new(*Refusal)) {
				t.Errorf("with no server, got %v", err)
			}
		})
	}
}
