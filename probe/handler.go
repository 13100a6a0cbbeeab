package probe

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"strings"
	"time"
)

const prefix = "/debug/pprof/"

// Handler serves the paths of net/http/pprof under /debug/pprof/, and all of
// runtime/metrics at /debug/pprof/metrics. It is for a server of your own, such
// as one that asks for credentials, and does not turn sampling on.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	name, ok := strings.CutPrefix(r.URL.Path, prefix)
	if !ok && (r.URL.Path == "/" || r.URL.Path+"/" == prefix) {
		name = ""
	}
	if gc, _ := strconv.Atoi(r.FormValue("gc")); gc > 0 {
		runtime.GC()
	}
	switch profile := pprof.Lookup(name); {
	case name == "":
		fmt.Fprintf(w, "Types of profiles available under %s:\ncmdline\nmetrics\nprofile?seconds=30\ntrace?seconds=1\n", prefix)
		for _, p := range pprof.Profiles() {
			fmt.Fprintln(w, p.Name())
		}
	case name == "cmdline":
		fmt.Fprint(w, strings.Join(os.Args, "\x00"))
	case name == "metrics":
		writeMetrics(w)
	case name == "profile":
		record(w, r, 30*time.Second, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case name == "trace":
		record(w, r, time.Second, trace.Start, trace.Stop)
	case profile == nil:
		http.NotFound(w, r)
	case r.FormValue("seconds") != "":
		refuse(w, http.StatusBadRequest, "this profile adds up from the start; take two, and give pprof the first as -diff_base")
	default:
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		if debug == 0 {
			w.Header().Set("Content-Type", "application/octet-stream")
		}
		_ = profile.WriteTo(w, debug) // it fails only if the client has gone
	}
}

// refuse answers so that go tool pprof shows the reason.
func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("X-Go-Pprof", "1")
	http.Error(w, reason, status)
}

func record(w http.ResponseWriter, r *http.Request, length time.Duration, start func(io.Writer) error, stop func()) {
	const longest = time.Hour
	if text := r.FormValue("seconds"); text != "" {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil || !(seconds > 0 && seconds <= longest.Seconds()) {
			refuse(w, http.StatusBadRequest, "seconds must be over 0, and at most 3600")
			return
		}
		length = time.Duration(seconds * float64(time.Second))
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + time.Minute)) // a wrapper may not allow it
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := start(w); err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	defer stop()
	select {
	case <-time.After(length):
	case <-r.Context().Done():
	}
}

// writeMetrics writes a line for each: its name, and its value or, for each bucket in use, "upper bound:count".
func writeMetrics(w io.Writer) {
	var samples []metrics.Sample
	for _, description := range metrics.All() {
		samples = append(samples, metrics.Sample{Name: description.Name})
	}
	metrics.Read(samples)
	for _, s := range samples {
		switch s.Value.Kind() {
		case metrics.KindUint64:
			fmt.Fprintln(w, s.Name, s.Value.Uint64())
		case metrics.KindFloat64:
			fmt.Fprintln(w, s.Name, s.Value.Float64())
		case metrics.KindFloat64Histogram:
			line, h := s.Name, s.Value.Float64Histogram()
			for i, count := range h.Counts {
				if count > 0 {
					line += fmt.Sprintf(" %g:%d", h.Buckets[i+1], count)
				}
			}
			fmt.Fprintln(w, line)
		}
	}
}
