package measure

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A loops simulates divided runs. An operation takes 1 µs in the old version, where
// every tenth stretch of 600 takes twice as long, as with a collection. Some turns are preempted.
type loops struct {
	mu     sync.Mutex
	random *rand.Rand
	// The new version's usual and tenth stretches take so many times as long as the old one's usual.
	usual, tenth float64
	isSameCode   bool
	clashes      bool // two processes cannot be in their loops at once
	areDistant   bool // the guards
	onStart      func(layout int, b *workload.Benchmark)
	linked       int
}

func (l *loops) normal() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.random.NormFloat64()
}

func (l *loops) Link(_ context.Context, layout int, _ []*workload.Benchmark) error {
	l.linked = max(l.linked, layout)
	return nil
}

func (l *loops) IsSameCode(context.Context, *workload.Benchmark) (bool, error) {
	return l.isSameCode, nil
}

func (l *loops) Pace(_ context.Context, _ Side, _ *workload.Benchmark, study workload.Study) (workload.Pace, error) {
	pace := workload.Pace{NsPerOp: 1000, Least: 30_000, Counted: true}
	if !study.WholeRuns {
		pace.Loop = &workload.Loop{Goroutines: 1}
	}
	return pace, nil
}

func (l *loops) Start(ctx context.Context, side Side, layout int, b *workload.Benchmark, schedule workload.Schedule) (workload.Series, error) {
	if l.onStart != nil && side == Old {
		l.onStart(layout, b)
	}
	if l.clashes && schedule.Divided {
		return nil, &SideError{side, errors.New("address already in use")}
	}
	done, speed := int(1e6*math.Abs(l.normal())), 1000*math.Exp(0.02*l.normal())
	return workload.Alone(func() (workload.Reading, error) {
		rare := func(n int) int { return n/6000*600 + min(n%6000, 600) }
		share := float64(rare(done+schedule.Iterations)-rare(done)) / float64(schedule.Iterations)
		done += schedule.Iterations
		factors := [2][2]float64{{1, 2}, {l.usual, l.tenth}}[side]
		ns := speed * math.Exp(0.05*l.normal()) * (factors[0]*(1-share) + factors[1]*share)
		cpu := time.Duration(ns * float64(schedule.Iterations))
		reading := workload.Reading{Iterations: schedule.Iterations, PerOp: map[string]float64{result.UnitTime: ns}, CPU: cpu, Wall: cpu}
		if l.normal() > 1.5 {
			reading.PerOp[result.UnitTime], reading.Wall, reading.Preempted = 6*ns, 6*cpu, true
		}
		return reading, ctx.Err()
	}), nil
}

func (l *loops) compare(ctx context.Context, seed uint64, benchmarks, guards int) (*Comparison, error) {
	l.random = rand.New(rand.NewPCG(seed, 0))
	var all []*workload.Benchmark
	for i := range benchmarks {
		all = append(all, &workload.Benchmark{Package: new(gotool.Package), Label: fmt.Sprint(i)})
	}
	var distant []*workload.Benchmark
	if l.areDistant {
		distant = all[:guards]
	}
	return Compare(ctx, l, all, Options{
		Margin: 0.02, TimePerBenchmark: time.Hour, Order: rand.New(rand.NewPCG(seed, 1)), Guards: all[:guards], Distant: distant,
		Settled: func(own, _ []result.Row) bool { return own[0].Verdict != result.Unsure },
	})
}

func TestDividedRunsGiveTheRatioOfAllTime(t *testing.T) {
	for name, c := range map[string]struct {
		usual, tenth float64
		want         result.RowVerdict
	}{
		"no change":                           {1, 2, result.Same},
		"a small loss":                        {1.05, 2.1, result.Worse},
		"a gain that rare costs outweigh":     {0.95, 3.5, result.Worse},
		"a loss that saves more in rare ones": {1.03, 1.03, result.Better},
		"a large gain":                        {0.2, 0.4, result.Better},
	} {
		right, covered, truth := 0, 0, (9*c.usual+c.tenth)/11
		for seed := range uint64(20) {
			got, err := (&loops{usual: c.usual, tenth: c.tenth}).compare(t.Context(), seed, 1, 0)
			if err != nil {
				t.Fatal(err)
			}
			row := got.Rows[0]
			if row.Verdict == c.want {
				right++
			}
			if row.Low <= truth && truth <= row.High {
				covered++
			}
			if row.High/row.Low > 1.25 || math.Abs(row.Old/1100-1) > 0.05 {
				t.Errorf("%s: %+v", name, row)
			}
		}
		if right < 19 || covered < 17 {
			t.Errorf("%s: of 20, %d are %s, and %d hold the true ratio", name, right, c.want, covered)
		}
	}
}

func TestTheSameMachineCodeIsTheSameAtOnce(t *testing.T) {
	rig := &loops{usual: 1, tenth: 2, isSameCode: true}
	c, err := rig.compare(t.Context(), 1, 1, 0)
	if row := c.Rows[0]; err != nil || rig.linked != 1 || row.Verdict != result.Same || row.Low != 1 || row.High != 1 || !row.SameCode {
		t.Errorf("after %d layouts: %+v, %v", rig.linked, row, err)
	}
}

func TestADistantGuardIsFollowedUpOnlyForALargeMove(t *testing.T) {
	for _, c := range []struct {
		loss      float64
		isDistant bool
		want      result.RowVerdict
	}{{1.06, false, result.Worse}, {1.04, true, result.Unsure}, {1.2, true, result.Worse}, {0.78, false, result.Better}, {0.78, true, result.Unsure}, {0.3, true, result.Better}} {
		right := 0
		for seed := range uint64(20) {
			got, err := (&loops{usual: c.loss, tenth: 2 * c.loss, areDistant: c.isDistant}).compare(t.Context(), seed, 1, 1)
			if err == nil && got.Rows[0].Verdict == c.want {
				right++
			}
		}
		if right < 18 {
			t.Errorf("%+v: %d times in 20", c, right)
		}
	}
}

func TestStrayBytesAreDroppedFromBothSidesOrNeither(t *testing.T) {
	for _, c := range []struct{ surveyed, bytes, allocs, want [2]float64 }{
		{[2]float64{0, 0}, [2]float64{3, 2}, [2]float64{0.004, 0.004}, [2]float64{0, 0}},
		{[2]float64{1, 0}, [2]float64{3, 2}, [2]float64{0.004, 0.004}, [2]float64{0, 0}},
		{[2]float64{3, 3}, [2]float64{3, 3}, [2]float64{0.004, 0.004}, [2]float64{3, 3}},
		{[2]float64{40, 0}, [2]float64{40, 2}, [2]float64{0.004, 0.004}, [2]float64{40, 0}},
		{[2]float64{0, 4}, [2]float64{2, 4}, [2]float64{0.004, 1}, [2]float64{0, 4}},
	} {
		var runs pair
		for side := range runs {
			runs[side].Reading = workload.Reading{Iterations: 2000, PerOp: map[string]float64{result.UnitBytes: c.bytes[side], result.UnitAllocs: c.allocs[side]}}
		}
		runs.dropStrayBytes(paces{{BytesPerOp: c.surveyed[Old]}, {BytesPerOp: c.surveyed[New]}})
		if got := [2]float64{runs[Old].PerOp[result.UnitBytes], runs[New].PerOp[result.UnitBytes]}; got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestProcessesThatClashTakeWholeRuns(t *testing.T) {
	c, err := (&loops{usual: 0.5, tenth: 1, clashes: true}).compare(t.Context(), 1, 1, 0)
	if err != nil || c.Rows[0].Verdict != result.Better {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestAComparisonThatIsCutShortHasTheLeadingBenchmarks(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rig := &loops{usual: 0.5, tenth: 1, onStart: func(layout int, b *workload.Benchmark) {
		if b.Label == "0" && layout == 1 {
			cancel()
		}
	}}
	c, err := rig.compare(ctx, 1, 3, 2)
	hasOthers := slices.ContainsFunc(c.Rows, func(r result.Row) bool { return r.Benchmark != "2" })
	if !errors.Is(err, context.Canceled) || len(c.Unfinished) != 2 || len(c.Rows) == 0 || hasOthers {
		t.Errorf("%d unfinished, %+v, %v", len(c.Unfinished), c.Rows, err)
	}
}

func TestSchedulesHoldWholeCollections(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		var p paces
		for side := range p {
			ns := math.Exp(random.Float64() * 20)
			p[side] = workload.Pace{NsPerOp: ns, Least: 1, Loop: &workload.Loop{Goroutines: 1 + 7*random.IntN(2), HeapGoal: 4 << (20 + random.IntN(8)), WarmUp: random.IntN(1000)}}
			if random.IntN(2) == 0 {
				p[side].Loop.Cycle = p[side].Iterations(time.Duration(random.Int64N(int64(time.Second))))
			}
		}
		s := p.divided(random)
		for side, pace := range p {
			measured, warmUp := s[side].Turns*s[side].Iterations, s[side].WarmUp*s[side].Iterations
			isCold := pace.NsPerOp < float64(longWindow) && warmUp < max(pace.Loop.WarmUp, pace.Loop.Cycle)
			if s[side].Turns != s[Old].Turns || measured < 1 || float64(measured) < 0.65*float64(pace.Loop.Cycle) || isCold {
				t.Fatalf("%+v for %+v", s[side], *pace.Loop)
			}
		}
		if p.areAlike() && s[Old].Iterations != s[New].Iterations {
			t.Fatalf("alike paces run %d and %d iterations", s[Old].Iterations, s[New].Iterations)
		}
	}
}
