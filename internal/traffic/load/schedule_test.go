package load

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hotline/hotline/internal/property"
)

func TestParseRate(t *testing.T) {
	for text, want := range map[string]Rate{
		"1000": {1000, 1000}, "0": {}, "infinity": {}, "0.5": {0.5, 0.5}, "50/100ms": {500, 500}, "120/m": {2, 2},
		"100..5000": {100, 5000}, "0..60/1m": {0, 1}, "10/s..0": {10, 0},
	} {
		if got, err := ParseRate(text); got != want || err != nil {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1", "NaN", "inf", "1e10", "5/0s", "5/", "5/day", "1..", "1..2..3", "10k"} {
		if got, err := ParseRate(text); err == nil {
			t.Errorf("%q is taken as %v", text, got)
		}
	}
}

func TestAScheduleGivesTheAreaUnderItsRateInOrder(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		from, to := rapid.IntRange(0, 4000).Draw(t, "from")*2, rapid.IntRange(1, 4000).Draw(t, "to")*2
		if rapid.Bool().Draw(t, "down") {
			from, to = to, from
		}
		s, err := scheduleOf(Rate{float64(from), float64(to)}, 0, time.Second, 0)
		if err != nil {
			t.Fatal(err)
		}
		var now time.Duration
		count, firstHalf := 0, 0
		for next, ok := s.take(now, 0); next.due != never; next, ok = s.take(now, 0) {
			if next.due < now || next.due >= time.Second {
				t.Fatalf("request %d is due at %v, after one at %v", next.seq, next.due, now)
			}
			if now = next.due; ok {
				if count++; now < time.Second/2 {
					firstHalf++
				}
			}
		}
		if want := (3*from + to) / 8; count != (from+to)/2 || firstHalf < want || firstHalf > want+1 {
			t.Fatalf("%d requests, %d in the first half", count, firstHalf)
		}
	})
}

func TestLatenessIsBlamedOnWhoeverHeldTheRequestUp(t *testing.T) {
	const ms = time.Millisecond
	s, err := scheduleOf(Rate{1000, 1000}, 0, time.Minute, 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, step := range []struct {
		now, free time.Duration
		ownFault  bool
	}{
		{50 * ms, 0, true},          // it had room all along
		{51 * ms, 51 * ms, true},    // it is still making up for that
		{200 * ms, 200 * ms, false}, // the server kept every connection
	} {
		if got, ok := s.take(step.now, step.free); !ok || got.ownFault != step.ownFault {
			t.Errorf("request %d: %+v", i, got)
		}
	}
}

func TestTurnsMakeUpTheWholeSchedule(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		rate := Rate{rapid.Float64Range(0, 500).Draw(t, "from"), rapid.Float64Range(1, 500).Draw(t, "to")}
		count, of := rapid.Int64Range(0, 900).Draw(t, "count"), rapid.Int64Range(1, 9).Draw(t, "of")
		times := func(turn Turn) (due []time.Duration) {
			s, err := scheduleOf(rate, count, 2*time.Second, 0)
			if err != nil {
				t.Fatal(err)
			}
			for s.keepTo(turn); int64(len(due)) < s.total; {
				due = append(due, s.pace.due(int64(len(due))))
			}
			return due
		}
		var shared []time.Duration
		for index := range of {
			shared = append(shared, times(Turn{index, of})...)
		}
		if slices.Sort(shared); !slices.Equal(shared, times(Turn{})) {
			t.Fatalf("the turns send at %v, and one alone at %v", shared, times(Turn{}))
		}
	})
}

// scheduleOf returns a schedule for one target.
func scheduleOf(rate Rate, count int64, duration, rampTime time.Duration) (*schedule, error) {
	s, err := newSchedule(rate, count, duration, rampTime)
	if err == nil {
		s.targetFor = func(int64) (*target, bool) { return new(target), true }
	}
	return s, err
}

func TestTicketsAreIssuedInTheOrderOfTheirNumbers(t *testing.T) {
	s, _ := scheduleOf(Rate{}, 0, time.Minute, 0)
	first, _ := s.take(20, 0)
	second, _ := s.take(10, 0) // it read the clock before the first did
	s.giveBack(first)
	again, _ := s.take(30, 0)
	if second.issued != 20 || again.seq != 0 || again.issued != 20 || again.due != 30 {
		t.Errorf("got %+v and %+v", second, again)
	}
}

func TestASweepMeetsTheKernelsTicksAtEveryPhase(t *testing.T) {
	const rate, requests, kernelTick = 250, 1250, 4 * time.Millisecond
	p := newPace(Rate{rate, rate}, never)
	p.sweeps = true
	var phases [8]int
	for seq := range int64(requests) {
		phases[p.due(seq)%kernelTick*8/kernelTick]++
		if p.due(seq+1) <= p.due(seq) || (p.due(seq)-time.Duration(seq)*time.Second/rate).Abs() > 21*time.Millisecond {
			t.Fatalf("request %d is due at %v, and the next at %v", seq, p.due(seq), p.due(seq+1))
		}
	}
	if slices.Min(phases[:]) < requests/8*85/100 {
		t.Errorf("the phases have %v requests", phases)
	}
}
