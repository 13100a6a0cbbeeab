package probe

import (
	"go/build"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

func TestStartServesOnLoopbackAndNotOnTheDefaultMux(t *testing.T) {
	p, err := Start(":0")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(p.URL(), "http://127.0.0.1:") || runtime.SetMutexProfileFraction(-1) == 0 {
		t.Errorf("it is at %s, with a mutex fraction of %d", p.URL(), runtime.SetMutexProfileFraction(-1))
	}
	for path, want := range map[string]string{
		"": "goroutine", "heap?gc=1": "\x1f\x8b", "block": "\x1f\x8b", "goroutine?debug=2": "goroutine ", "profile?seconds=0.01": "\x1f\x8b", "trace?seconds=0.01": " trace",
		"metrics": "\n/gc/heap/live:bytes ", "profile?seconds=-1": "over 0", "nothing": "404",
	} {
		response, err := http.Get(p.URL() + path)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || !strings.Contains(string(body), want) {
			t.Errorf("%s: %v, %.80q", path, err, body)
		}
	}
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest("GET", p.URL(), nil)); pattern != "" {
		t.Errorf("the default mux has %s", pattern)
	}
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := http.Get(p.URL()); err == nil {
		t.Error("it serves after Close")
	}
}

func TestDumpHeapAndSummary(t *testing.T) {
	path := filepath.Join(t.TempDir(), "heap.pprof")
	if err := DumpHeap(path); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	if p, err := profile.ParseData(content); err != nil || p.SampleType[3].Type != "inuse_space" {
		t.Errorf("%v, %v", p, err)
	}
	if err := DumpHeap(filepath.Join(path, "below a file")); err == nil {
		t.Error("a bad path gave no error")
	}
	var summary strings.Builder
	if err := WriteGCSummary(&summary); err != nil || !regexp.MustCompile(`(?s)^GC: [1-9]\d* collections.*p99 [\d.]+[µm]s.*MB live`).MatchString(summary.String()) {
		t.Errorf("%v\n%s", err, &summary)
	}
}

func TestItImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("it imports %s", path)
		}
	}
}
