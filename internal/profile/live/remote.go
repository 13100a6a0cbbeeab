package live

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/traffic"
)

const (
	maxProfile = 256 << 20
	// answerTime is how long a server may take, beyond the time that it is asked to record for.
	answerTime = 30 * time.Second
)

// A Remote is a process that serves /debug/pprof.
type Remote struct {
	base   *url.URL // of the index, with its last slash
	header traffic.Header
	client *http.Client

	pid        int  // if it is on this machine
	hasMetrics bool // it uses package probe
	// The runtime keeps only its last 256 pauses, so they are added up here.
	pauses     map[time.Duration]int64
	pausesSeen int64
}

// A Refusal is a server's answer other than a profile.
type Refusal struct {
	Status int
	Text   string
}

func (r *Refusal) Error() string {
	switch {
	case r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden:
		return fmt.Sprintf("the server answered %d, so it wants credentials, or different ones: give them with -H or -A", r.Status)
	case r.Status == http.StatusNotFound:
		return "the server does not offer it (404)"
	case strings.Contains(r.Text, "already in use") || strings.Contains(r.Text, "already enabled"):
		return "the profiler is busy: something else, such as a continuous profiler, is recording"
	case r.isTooLong():
		return "the server's write timeout is too short for it"
	case r.Status == http.StatusOK:
		return "the server answered with something that is not a profile, such as a page of its own"
	}
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", r.Status, http.StatusText(r.Status)))
}

// Excuse says what is missing for it.
func (r *Refusal) Excuse(what string) string { return fmt.Sprintf("There is no %s, as %v.", what, r) }

// A server older than Go 1.23 says so. A timeout around the handler answers 503 or 504, or hangs up.
func (r *Refusal) isTooLong() bool {
	return strings.Contains(r.Text, "WriteTimeout") || r.Status == http.StatusServiceUnavailable || r.Status == http.StatusGatewayTimeout || r.Status == 0
}

var profilePath = regexp.MustCompile(`/(allocs|block|cmdline|goroutine|heap|mutex|profile|symbol|trace)/?$`)

// Dial finds the profiles at a URL: that of a host, of its /debug/pprof, or of one profile there.
func Dial(ctx context.Context, target *url.URL, header traffic.Header, config *tls.Config) (*Remote, error) {
	r := newRemote(target, header, config)
	if err := r.findAny(ctx); err != nil {
		return nil, r.explain(err)
	}
	r.learn(ctx)
	return r, nil
}

// Guess is Dial for a server that may well have no profiles. If it has none, it gets one request.
func Guess(ctx context.Context, target *url.URL, header traffic.Header, config *tls.Config) (*Remote, error) {
	r := newRemote(target, header, config)
	if !r.hasIndex(ctx) {
		r.Close()
		return nil, &Refusal{Status: http.StatusNotFound}
	}
	r.learn(ctx)
	return r, nil
}

// IndexOf returns the same text for all URLs of one process.
func IndexOf(target *url.URL) string { return indexURL(target).String() }

func indexURL(target *url.URL) *url.URL {
	base := *target
	if base.Path = strings.TrimSuffix(base.Path, "/"); strings.Contains(base.Path, "pprof") {
		base.Path = profilePath.ReplaceAllString(base.Path, "")
	} else {
		base.Path += "/debug/pprof"
	}
	query := base.Query()
	for _, name := range []string{"seconds", "debug", "gc"} {
		query.Del(name)
	}
	base.Path, base.RawPath, base.RawQuery = base.Path+"/", "", query.Encode()
	return &base
}

func newRemote(target *url.URL, header traffic.Header, config *tls.Config) *Remote {
	base := indexURL(target)
	if base.User != nil {
		header = header.WithDefaults(traffic.Header{{Name: "Authorization", Value: traffic.BasicOf(base.User)}})
	}
	return &Remote{base: base, header: header, pauses: map[time.Duration]int64{}, client: &http.Client{
		Transport: &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true}, // a Transport writes to its config
		// A redirect leads to a login page, and would take the credentials along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (r *Remote) explain(err error) error {
	hint := "name the port that serves /debug/pprof; to add that to a program, import net/http/pprof or hotline's package probe"
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Status/100 == 4 && refusal.Status != http.StatusNotFound {
		return fmt.Errorf("cannot read %s: %w", r, err)
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		hint = "name its certificate authority with --root-certs, or skip the check with --insecure"
	}
	return fmt.Errorf("cannot read %s: %w\n%s", r, err, hint)
}

func (r *Remote) hasIndex(ctx context.Context) bool {
	var index bytes.Buffer
	return r.copy(ctx, &index, 64<<10, "", 0, nil) == nil && bytes.Contains(index.Bytes(), []byte("Types of profiles available"))
}

// learn finds out what else can be read of the process.
func (r *Remote) learn(ctx context.Context) {
	text, _ := r.get(ctx, "metrics", 0, nil)
	_, r.hasMetrics = parseMetrics(text)
	// A local port may be forwarded, so its owner must be the same program.
	if commandLine, err := r.get(ctx, "cmdline", 0, nil); err == nil {
		r.pid, _ = proc.Listener(ctx, traffic.Address(r.base), strings.Split(string(commandLine), "\x00"))
	}
}

// findAny succeeds if there is any profile. A server may offer only some.
func (r *Remote) findAny(ctx context.Context) (err error) {
	for _, name := range []string{"heap", "goroutine"} {
		if _, err = r.Profile(ctx, name); !errors.As(err, new(*Refusal)) {
			return err
		}
	}
	if r.hasIndex(ctx) {
		return nil
	}
	if _, cpuErr := r.CPU(ctx, time.Second); cpuErr == nil {
		return nil
	}
	return err
}

func (r *Remote) String() string { return traffic.Redact(r.base) }

// Close ends the idle connection.
func (r *Remote) Close() { r.client.CloseIdleConnections() }

// Exiting implements Process. A remote process gives no notice.
func (*Remote) Exiting() <-chan struct{} { return nil }

// copy writes an endpoint's answer to w, up to limit bytes. A positive d is the time to record for.
func (r *Remote) copy(ctx context.Context, w io.Writer, limit int64, name string, d time.Duration, query url.Values) error {
	u := r.base.JoinPath(cmp.Or(name, "/"))
	all := u.Query()
	if maps.Copy(all, query); d > 0 {
		all.Set("seconds", strconv.FormatFloat(d.Seconds(), 'f', -1, 64))
	}
	u.RawQuery = all.Encode()
	limited, cancel := context.WithTimeout(ctx, d+answerTime)
	defer cancel()
	var wasAsked atomic.Bool
	traced := httptrace.WithClientTrace(limited, &httptrace.ClientTrace{WroteHeaders: func() { wasAsked.Store(true) }})
	request := (&http.Request{Method: http.MethodGet, URL: u, Header: r.header.Without("Host").Standard()}).WithContext(traced)
	request.Host, _ = r.header.Get("Host")
	// With a connection of its own, a recording that is cut off is not asked for again unseen.
	if request.Close = d > 0; d > 0 {
		r.Close()
	}
	response, err := r.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, which may hold a secret
	} else {
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			text, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
			return &Refusal{response.StatusCode, string(text)}
		}
		_, err = io.Copy(w, io.LimitReader(response.Body, limit))
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case limited.Err() != nil:
		return fmt.Errorf("no answer came in %v", d+answerTime)
	case d > 0 && wasAsked.Load() && !errors.As(err, new(*os.PathError)):
		// A write timeout arrives as EOF, a reset, a broken TLS record or the end of an HTTP/2 stream.
		return &Refusal{}
	}
	return err
}

func (r *Remote) get(ctx context.Context, name string, d time.Duration, query url.Values) ([]byte, error) {
	var body bytes.Buffer
	err := r.copy(ctx, &body, maxProfile, name, d, query)
	return body.Bytes(), err
}

func (r *Remote) profile(ctx context.Context, name string, d time.Duration) (*profile.Profile, error) {
	data, err := r.get(ctx, name, d, nil)
	if err != nil {
		return nil, err
	}
	p, err := parse(data)
	if err != nil || len(p.SampleType) == 0 {
		return nil, &Refusal{Status: http.StatusOK}
	}
	return p, nil
}

// Profile implements Process.
func (r *Remote) Profile(ctx context.Context, name string) (*profile.Profile, error) {
	return r.profile(ctx, name, 0)
}

// CPU implements Process. The server takes whole seconds only.
func (r *Remote) CPU(ctx context.Context, d time.Duration) (*profile.Profile, error) {
	return r.profile(ctx, "profile", max(d.Round(time.Second), time.Second))
}

// Stacks implements Process.
func (r *Remote) Stacks(ctx context.Context) ([]byte, error) {
	var dump bytes.Buffer
	err := r.copy(ctx, &dump, maxStacks, "goroutine", 0, url.Values{"debug": {"2"}})
	return dump.Bytes(), err
}

// Trace implements Process.
func (r *Remote) Trace(ctx context.Context, d time.Duration, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(r.copy(ctx, file, maxProfile, "trace", d, nil), file.Close())
}

// Vitals implements Process.
func (r *Remote) Vitals(ctx context.Context, collect bool) (v Vitals, err error) {
	query := url.Values{}
	if collect {
		query.Set("gc", "1")
	}
	if r.hasMetrics {
		var text []byte
		text, err = r.get(ctx, "metrics", 0, query)
		v, _ = parseMetrics(text)
	} else {
		v, err = r.memStats(ctx, query)
	}
	if v.At = time.Now(); r.pid > 0 {
		usage := proc.UsageOf(r.pid)
		v.CPU, v.RSS, v.PeakRSS = usage.CPU, usage.RSS, usage.PeakRSS
	}
	return v, err
}

// PID returns the process's id, or 0 if it is not known to be on this machine.
func (r *Remote) PID() int { return r.pid }

// Resident implements Process. It adds the peak that a process elsewhere reports, which its metrics lack.
func (r *Remote) Resident(ctx context.Context, v Vitals) Vitals {
	if pages, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", r.pid)); err == nil { // only Linux has it
		var size, resident, shared int64
		fmt.Sscan(string(pages), &size, &resident, &shared)
		v.FromFiles = shared * int64(os.Getpagesize())
	}
	if v.RSS == 0 && r.hasMetrics {
		fields, _ := r.memStatsFields(ctx, url.Values{}) // or it stays unknown
		v.PeakRSS, _ = strconv.ParseInt(fields["MaxRSS"], 10, 64)
	}
	return v
}

var goroutineTotal = regexp.MustCompile(`^goroutine profile: total (\d+)`)

// memStatsFields reads the runtime.MemStats that end the text form of a heap profile.
func (r *Remote) memStatsFields(ctx context.Context, query url.Values) (map[string]string, error) {
	query.Set("debug", "1")
	text, err := r.get(ctx, "heap", 0, query)
	_, text, found := bytes.Cut(text, []byte("# runtime.MemStats\n"))
	if err != nil || !found {
		return nil, cmp.Or(err, error(&Refusal{Status: http.StatusOK}))
	}
	fields := make(map[string]string)
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.Trim(line, "# \n"), " = ")
		fields[name] = value
	}
	return fields, nil
}

func (r *Remote) memStats(ctx context.Context, query url.Values) (v Vitals, err error) {
	fields, err := r.memStatsFields(ctx, query)
	if err != nil {
		return v, err
	}
	whole := func(name string) int64 { n, _ := strconv.ParseInt(fields[name], 10, 64); return n }
	v = Vitals{
		Heap: whole("HeapAlloc"), Goal: whole("NextGC"), System: whole("Sys"), PeakRSS: whole("MaxRSS"),
		Released: whole("HeapReleased"), Unreturned: whole("HeapSys") - whole("HeapReleased") - whole("HeapAlloc"),
		Allocated: whole("TotalAlloc"), Objects: whole("Mallocs"), Collections: whole("NumGC"), Forced: whole("NumForcedGC"),
	}
	_, stacks, _ := strings.Cut(fields["Stack"], " / ") // in use, and from the system
	v.Stacks, _ = strconv.ParseInt(stacks, 10, 64)
	if v.GCFraction, _ = strconv.ParseFloat(fields["GCCPUFraction"], 64); query.Has("gc") {
		v.Live = v.Heap
	}
	ring := strings.Fields(strings.Trim(fields["PauseNs"], "[]"))
	for cycle := max(r.pausesSeen, v.Collections-int64(len(ring))); cycle < v.Collections; cycle++ {
		pause, _ := strconv.ParseFloat(ring[cycle%int64(len(ring))], 64)
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(pause, 'g', 2, 64), 64) // so that there are few lengths
		r.pauses[time.Duration(rounded)]++
	}
	r.pausesSeen, v.Pauses = v.Collections, maps.Clone(r.pauses)
	if text, err := r.get(ctx, "goroutine", 0, url.Values{"debug": {"1"}}); err == nil {
		if total := goroutineTotal.FindSubmatch(text); total != nil {
			v.Goroutines, _ = strconv.ParseInt(string(total[1]), 10, 64)
		}
	}
	return v, nil
}
