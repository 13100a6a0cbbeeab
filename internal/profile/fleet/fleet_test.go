package fleet

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/profile/fleet/standin"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/traffic"
)

// cpuProfile has so many samples in each function, over ten seconds.
func cpuProfile(samples map[string]int64) *profile.Profile {
	nanoseconds := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, nanoseconds}, PeriodType: nanoseconds, DurationNanos: 10e9}
	for name, n := range samples {
		function := &profile.Function{ID: uint64(len(p.Function) + 1), Name: name}
		location := &profile.Location{ID: function.ID, Line: []profile.Line{{Function: function}}}
		p.Function, p.Location = append(p.Function, function), append(p.Location, location)
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{n, n * 10e6}})
	}
	return p
}

func TestAnInstanceUnlikeTheRest(t *testing.T) {
	usual := func(n int64) live.Capture {
		return live.Capture{CPU: cpuProfile(map[string]int64{"main.serve": n, "main.log": 20}), After: live.Vitals{Live: 50 << 20, Goroutines: n}}
	}
	with := func(change func(*live.Capture)) live.Capture { c := usual(100); change(&c); return c }
	for want, odd := range map[string]live.Capture{
		"":                        usual(170),
		"it uses 92% of a core":   with(func(c *live.Capture) { c.CPU = usual(900).CPU }),
		"main.retry takes 75%":    with(func(c *live.Capture) { c.CPU = cpuProfile(map[string]int64{"main.serve": 30, "main.retry": 90}) }),
		"it has 9,000 goroutines": with(func(c *live.Capture) { c.After.Goroutines = 9000 }),
		"its live heap is":        with(func(c *live.Capture) { c.After.Live = 1 << 30 }),
	} {
		f := newFleet(5)
		for i, c := range []live.Capture{odd, usual(80), usual(100), usual(130), {}} {
			f.add(i, fmt.Sprint("//", i), c, nil)
		}
		f.markUnlike()
		for i, in := range f.Instances {
			if (in.Unlike != "") != (i == 0 && want != "") || i == 0 && !strings.Contains(in.Unlike, strings.TrimPrefix(want, "main.")) {
				t.Errorf("instance %d: %q, where the first is to have %q", i, in.Unlike, want)
			}
		}
	}
}

func TestURLsAsPeopleSaveThem(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
		text, count := "", rapid.IntRange(1, 5).Draw(t, "count")
		for i := range count {
			text += pick("", "\n", "# shop\r\n", " \t") + fmt.Sprintf(pick("%s", `"%s",`), fmt.Sprint("http://host:", i)) + pick(" ", "\n", "\r\n", "\r", " # old\n", "\t# old\r")
		}
		urls, err := ParseURLs([]byte(text), func(string) bool { return true }, url.Parse)
		if err != nil || len(urls) != count || urls[count-1].String() != fmt.Sprint("http://host:", count-1) {
			t.Fatalf("%q gives %v, %v", text, urls, err)
		}
	})
}

func queryOf(t *testing.T, handler http.Handler) Query {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	u, _ := url.Parse(server.URL)
	now := time.Now().Truncate(time.Millisecond)
	return Query{URL: u, Text: `{service_name="shop"}`, From: now.Add(-72 * time.Hour), To: now, Header: traffic.Header{{Name: "X-Scope-OrgID", Value: "team"}}}
}

func TestPyroscope(t *testing.T) {
	held := map[string]*profile.Profile{"process_cpu:cpu:nanoseconds:cpu:nanoseconds": cpuProfile(map[string]int64{"main.serve": 70, "other": 30})}
	for _, isOld := range []bool{false, true} {
		server := &standin.Pyroscope{Profiles: held, Tenant: "team", Selector: `{service_name="shop"}`, IsOld: isOld}
		q := queryOf(t, server)
		// A profile at the very start of a day is counted once.
		for _, server.At = range []time.Time{q.From, q.From.Add(24 * time.Hour), q.To.Add(-time.Minute)} {
			profiles, notes, err := q.Run(t.Context())
			if err != nil || len(profiles) != 1 || profiles[0].Sample[0].Value[0]+profiles[0].Sample[1].Value[0] != 100 || !strings.Contains(fmt.Sprint(notes), "30% of the cpu") {
				t.Errorf("old: %v; got %v, %v, %v", isOld, profiles, notes, err)
			}
		}
		for want, change := range map[string]func(*Query){
			"X-Scope-OrgID":      func(q *Query) { q.Header = nil },
			"no samples":         func(q *Query) { q.Text = `{service_name="shoq"}` },
			"labels in braces":   func(q *Query) { q.Text = "shop" },
			"no type of profile": func(q *Query) { q.Text = "wall{}" },
			"not Grafana":        func(q *Query) { q.URL = q.URL.JoinPath("explore") },
		} {
			changed := q
			change(&changed)
			if _, _, err := changed.Run(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("old: %v; got %v, want %q", isOld, err, want)
			}
		}
	}
}

func TestAnyAnswerIsAProfileOrAnError(t *testing.T) {
	answers := make(chan []byte, 1)
	q := queryOf(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "application/proto"); strings.HasSuffix(r.URL.Path, "Profile") {
			w.Write(<-answers)
		}
	}))
	q.Text, q.From = "cpu{}", q.To.Add(-time.Hour)
	var whole strings.Builder
	if err := cpuProfile(map[string]int64{"other": 1}).WriteUncompressed(&whole); err != nil {
		t.Fatal(err)
	}
	property.Check(t, func(t *rapid.T) {
		answer := property.Damage(t, []byte(whole.String()))
		answers <- answer
		if profiles, _, err := q.Run(context.Background()); err == nil && profiles[0].CheckValid() != nil {
			t.Fatalf("%x gave %v", answer, profiles[0])
		}
	})
}

func TestABusyPyroscopeIsAskedOnce(t *testing.T) {
	var asked atomic.Int64
	q := queryOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		http.Error(w, "later", http.StatusTooManyRequests)
	}))
	if _, _, err := q.Run(t.Context()); !strings.Contains(fmt.Sprint(err), "429 Too Many Requests") || asked.Load() != 1 {
		t.Errorf("after %d requests: %v", asked.Load(), err)
	}
}
