package leaks

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/live"
)

func TestTrends(t *testing.T) {
	const mega = 1e6
	for _, c := range []struct {
		name   string
		amount func(second float64) float64
		noise  float64
		want   []course
	}{
		{"a leak", func(s float64) float64 { return s * mega }, 0.3 * mega, []course{growing}},
		{"a leak beside a large heap", func(s float64) float64 { return (500 + s/10) * mega }, 0.02 * mega, []course{growing}},
		{"a slice that doubles", func(s float64) float64 { return mega * math.Exp2(math.Ceil(math.Log2(s))) }, 0, []course{growing}},
		{"nothing", func(float64) float64 { return 50 * mega }, 3 * mega, []course{level}},
		{"a cache that is full early", func(s float64) float64 { return min(s, 5) * mega }, 0.1 * mega, []course{level}},
		{"a cache that is full after half", func(s float64) float64 { return min(s, 11) * mega }, 0.05 * mega, []course{level, unclear}},
		{"a cache that is full late", func(s float64) float64 { return min(s, 16) * mega }, 0.05 * mega, []course{unclear}},
		{"a cache of random keys", func(s float64) float64 { return 20 * mega * (1 - math.Exp(-s/8)) }, 0.05 * mega, []course{unclear}},
		{"a cache of random keys that has far to go", func(s float64) float64 { return 16 * mega * (1 - math.Exp(-s/25)) }, 0.005 * mega, []course{unclear}},
		{"a slow leak", func(s float64) float64 { return s * 8e3 }, 0, []course{unclear}},
		{"one step", func(s float64) float64 { return mega * math.Floor(s/13) }, 0.01 * mega, []course{unclear}},
		{"a buffer that is flushed", func(s float64) float64 { return mega * math.Mod(s, 3.3) }, 0, []course{level, unclear}},
	} {
		for seed := range uint64(50) {
			random := rand.New(rand.NewPCG(seed, 0))
			var seconds, amounts []float64
			for s := 1.0; s <= 20; s += 0.8 {
				seconds, amounts = append(seconds, s), append(amounts, c.amount(s)+c.noise*random.NormFloat64())
			}
			if got := trendOf(seconds, amounts, scale{floor: 128 << 10}); !slices.Contains(c.want, got.course) {
				t.Errorf("%s, with seed %d: %+v", c.name, seed, got)
				break
			}
		}
	}
}

func TestAMapThatIsCaughtInTheMiddleOfGrowingLeaks(t *testing.T) {
	kilobytes := []float64{1069, 1708, 1708, 2151, 3288, 3288, 3288, 3288, 3288, 4026, 6338, 6436, 6437, 6437, 6437, 6437, 6437, 6437, 6437, 6437, 6536, 8257}
	var seconds []float64
	for i := range kilobytes {
		seconds = append(seconds, 0.6*float64(i))
	}
	if got := trendOf(seconds, kilobytes, scale{floor: 128}); got.course != growing {
		t.Errorf("%+v", got)
	}
}

// An ageing is a process whose clock moves on by a second whenever it is asked.
type ageing struct {
	live.Process
	now time.Time
}

func (p *ageing) Vitals(context.Context, bool) (live.Vitals, error) {
	p.now = p.now.Add(time.Second)
	return live.Vitals{At: p.now, Live: 1}, nil
}

func (*ageing) Resident(_ context.Context, v live.Vitals) live.Vitals { return v }

func (*ageing) Profile(context.Context, string) (*profile.Profile, error) {
	return new(profile.Profile), nil
}

func TestADayOfWatchingTakesBoundedMemory(t *testing.T) {
	p := &ageing{now: time.Now()}
	f := follower{Record: new(Record), process: p, sampleGap: time.Second, snapshotGap: time.Second}
	for f.Duration() < 24*time.Hour {
		if err := f.look(t.Context(), true); err != nil {
			t.Fatal(err)
		}
	}
	first, last := f.snapshots[0].vitals.At, f.snapshots[len(f.snapshots)-1].vitals.At
	if len(f.Samples) > maxSamples || len(f.snapshots) > maxSnapshots || len(f.snapshots) < maxSnapshots/2 || last.Sub(first) < 20*time.Hour {
		t.Errorf("%d samples, and %d snapshots over %v", len(f.Samples), len(f.snapshots), last.Sub(first))
	}
}
