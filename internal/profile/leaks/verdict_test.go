package leaks

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/property"
	"github.com/hotline/hotline/internal/result"
)

const length, mega = 16, 1 << 20 // a run's seconds

// recordOf returns the record of a steady process, as change alters it at each time.
func recordOf(change func(v *live.Vitals, second float64)) *Record {
	r := new(Record)
	for second := 0.0; second <= length; second += 0.5 {
		v := live.Vitals{At: time.Unix(1, 0).Add(time.Duration(second * 1e9)), RSS: 40 * mega, System: 30 * mega, Live: 10 * mega, Goroutines: 5}
		change(&v, second)
		r.snapshots = append(r.snapshots, snapshot{vitals: v})
	}
	r.first, r.last = r.snapshots[0].vitals, r.snapshots[len(r.snapshots)-1].vitals
	return r
}

func steady(*live.Vitals, float64) {}

func checkDoubt(t *testing.T, name string, j Judgement, want result.Doubt) {
	t.Helper()
	if j.Doubt != want || (j.Verdict == result.NoLeak) != (want == "") {
		t.Errorf("%s: %+v", name, j)
	}
}

func TestMemoryThatNoProfileShows(t *testing.T) {
	megabytes := func(n float64) int64 { return int64(n * mega) }
	for _, c := range []struct {
		name   string
		change func(v *live.Vitals, s float64)
		want   result.Doubt
	}{
		{"steady", steady, ""},
		{"a cache outside that is soon full", func(v *live.Vitals, s float64) { v.RSS += megabytes(10 * min(s, 4)) }, ""},
		{"a few pages touched late", func(v *live.Vitals, s float64) { v.RSS += megabytes(2 * math.Floor(s/11)) }, ""},
		{"a heap that is given back", func(v *live.Vitals, s float64) { v.RSS, v.Released = v.RSS-megabytes(s), megabytes(s) }, ""},
		{"the same, seen from elsewhere", func(v *live.Vitals, s float64) { v.RSS, v.PeakRSS, v.Released = 0, v.RSS, megabytes(s) }, ""},
		{"pages of the heap that are touched late", func(v *live.Vitals, s float64) { v.RSS, v.BesideHeap = v.RSS+megabytes(s), 8*mega }, ""},

		{"mappings beside the heap", func(v *live.Vitals, s float64) { v.BesideHeap = megabytes(8 + s) }, result.DoubtResident},
		{"mmap", func(v *live.Vitals, s float64) { v.RSS += megabytes(10 * s) }, result.DoubtResident},
		{"a slow leak of C's", func(v *live.Vitals, s float64) { v.RSS += megabytes(s / 5) }, result.DoubtResident},
		{"in large steps", func(v *live.Vitals, s float64) { v.RSS += megabytes(32 * math.Floor(s/5)) }, result.DoubtResident},
		{"beside a heap that is never touched", func(v *live.Vitals, s float64) { v.RSS, v.System = v.RSS+megabytes(s), 1000*mega }, result.DoubtResident},
		{"while the heap shrinks", func(v *live.Vitals, s float64) { v.Released = megabytes(s) }, result.DoubtResident},
		{"on another machine", func(v *live.Vitals, s float64) { v.RSS, v.PeakRSS = 0, v.RSS+megabytes(s) }, result.DoubtResident},
		{"stacks", func(v *live.Vitals, s float64) { v.Stacks = megabytes(s) }, result.DoubtResident},
		{"the runtime's own", func(v *live.Vitals, s float64) { v.RSS, v.System = v.RSS+megabytes(s), v.System+megabytes(s) }, result.DoubtResident},
		{"no RSS", func(v *live.Vitals, _ float64) { v.RSS = 0 }, result.DoubtUnseen},
		{"no goroutines", func(v *live.Vitals, _ float64) { v.Goroutines = 0 }, result.DoubtUnseen},
	} {
		checkDoubt(t, c.name, recordOf(c.change).Examine(nil, nil).Judge(Run{}), c.want)
	}
}

func TestNoiseInTheRSSIsNoGrowth(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		random, noise := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.Int64Range(1, 4*mega).Draw(t, "noise")
		if j := recordOf(func(v *live.Vitals, _ float64) { v.RSS += random.Int64N(noise) }).Examine(nil, nil).Judge(Run{}); j.Verdict != result.NoLeak {
			t.Fatal(j.Reason)
		}
	})
}

func TestAProcessThatDidNotStayUp(t *testing.T) {
	r := recordOf(steady)
	checkDoubt(t, "failed", r.Examine(nil, nil).Judge(Run{Failed: true}), result.DoubtProcess)
	r.wasRestarted = true
	checkDoubt(t, "restarted", r.Examine(nil, nil).Judge(Run{}), result.DoubtProcess)
}

// loadOf returns a load with so many successes and failures in each second.
func loadOf(in func(second int64) (succeeded, failed int64)) *result.Load {
	l := new(result.Load)
	for second := range int64(length) {
		succeeded, failed := in(second)
		l.Succeeded, l.Requests = l.Succeeded+succeeded, l.Requests+succeeded+failed
		l.Timeline = append(l.Timeline, result.Moment{At: time.Duration(second) * time.Second, Length: time.Second, Requests: succeeded + failed, Failed: failed})
	}
	return l
}

func TestLoadMustSucceedThroughout(t *testing.T) {
	// between is healthy, but from one second up to another.
	between := func(from, to, succeeded, failed int64) *result.Load {
		return loadOf(func(second int64) (int64, int64) {
			if second >= from && second < to {
				return succeeded, failed
			}
			return 100, 0
		})
	}
	with := func(l *result.Load, change func(*result.Load)) *result.Load { change(l); return l }
	refusing := func(requests int64) *result.Load {
		return with(between(0, length, 100-requests, requests), func(l *result.Load) {
			l.ByTarget = []result.LoadGroup{{Name: "/", Requests: l.Succeeded, Succeeded: l.Succeeded}, {Name: "/orders", Requests: l.Requests - l.Succeeded}}
		})
	}
	for name, l := range map[string]*result.Load{
		"healthy":         between(0, 0, 0, 0),
		"some errors":     between(0, length, 80, 20),
		"warming up":      between(0, 3, 0, 100),
		"a short outage":  between(7, 8, 0, 100),
		"few requests":    loadOf(func(second int64) (int64, int64) { return second % 2, 0 }),
		"a stray target":  refusing(10),
		"a ramp downward": with(between(12, length, 5, 0), func(l *result.Load) { l.Plan.RateFrom, l.Plan.RateTo = 100, 1 }),
	} {
		checkDoubt(t, name, recordOf(steady).Examine(nil, nil).Judge(Run{Load: l}), "")
	}
	for name, l := range map[string]*result.Load{
		"mostly refused":     between(0, length, 10, 90),
		"no replies":         between(0, length, 0, 0),
		"refused part-way":   between(10, length, 0, 100),
		"refused at the end": between(14, length, 0, 100),
		"hung part-way":      between(10, length, 0, 0),
		"a trickle":          between(6, length, 2, 0),
		"a long outage":      between(4, 9, 0, 100),
		"stalled":            with(between(14, length, 0, 0), func(l *result.Load) { l.Stalled = 2 * time.Second }),
		"mostly unsent":      with(between(0, 0, 0, 0), func(l *result.Load) { l.Unsent = 10_000 }),
		"one route of three": refusing(33),
	} {
		checkDoubt(t, name, recordOf(steady).Examine(nil, nil).Judge(Run{Load: l}), result.DoubtLoad)
	}
}

func TestABusyServiceNeedNotReachTheDefaultRate(t *testing.T) {
	for perSecond, want := range map[int64]result.Doubt{200: "", 2: result.DoubtLoad} {
		l := loadOf(func(int64) (int64, int64) { return perSecond, 0 })
		l.Unsent = 1000*length - l.Requests
		checkDoubt(t, "saturated", recordOf(steady).Examine(nil, nil).Judge(Run{Load: l, HasDefaultRate: true}), want)
	}
}

func TestRequestsThatAreSentToSignInDoNoWork(t *testing.T) {
	l := loadOf(func(int64) (int64, int64) { return 100, 0 })
	checkDoubt(t, "turned away", recordOf(steady).Examine(nil, nil).Judge(Run{Load: l, WasTurnedAway: true}), result.DoubtLoad)
}

func TestALeakStandsWhateverElseWentWrong(t *testing.T) {
	if j := (Evidence{hasTrends: true, Leaks: []Leak{{}}}).Judge(Run{Load: new(result.Load), Failed: true}); j.Verdict != result.Leaks {
		t.Errorf("%+v", j)
	}
}
