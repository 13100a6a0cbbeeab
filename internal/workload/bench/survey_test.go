package bench

import (
	"math/rand/v2"
	"testing"

	"github.com/hotline/hotline/internal/rt/gate"
)

// surveyOf returns 128 stretches of 1,000 iterations on a noisy machine. cost gives each one's time and bytes for an iteration.
func surveyOf(seed uint64, cost func(turn int) (ns, bytes int64)) survey {
	random := rand.New(rand.NewPCG(seed, 0))
	v := survey{heapGoal: 4 << 20, goroutines: 1}
	for turn := range 128 * gate.Stride {
		const n = 1000 / gate.Stride
		ns, bytes := cost(turn / gate.Stride)
		took := n * ns * (800 + random.Int64N(400)) / 1000
		c := gate.Cost{gate.Iterations: n, gate.Timed: took, gate.Wall: took, gate.CPU: took, gate.Bytes: n * bytes, gate.Garbage: n * bytes}
		if random.IntN(30) == 0 {
			c[gate.Timed], c[gate.Wall], c[gate.Preemptions] = 10*took, 10*took, 1
		}
		v.turns = append(v.turns, c)
	}
	return v
}

func TestAShortRunIncludesWhatALongOneHas(t *testing.T) {
	switchAt := func(turn int, before, after [2]int64) func(int) (int64, int64) {
		return func(at int) (int64, int64) {
			if at < turn {
				return before[0], before[1]
			}
			return after[0], after[1]
		}
	}
	every := func(turns int, rare, usual [2]int64) func(int) (int64, int64) {
		return func(at int) (int64, int64) { return switchAt(1, rare, usual)((at + 1) % turns) }
	}
	for name, c := range map[string]struct {
		cost          func(int) (int64, int64)
		warmUp, least [2]int // in turns, from and to
	}{
		"steady":                      {switchAt(0, [2]int64{}, [2]int64{3000, 100}), [2]int{0, 0}, [2]int{1, 2}},
		"a cache that fills":          {switchAt(30, [2]int64{9000, 900}, [2]int64{3000, 100}), [2]int{30, 31}, [2]int{1, 2}},
		"a table that fills in place": {switchAt(30, [2]int64{9000, 0}, [2]int64{3000, 0}), [2]int{29, 31}, [2]int{1, 2}},
		"a pool that is emptied":      {every(8, [2]int64{3000, 900}, [2]int64{3000, 100}), [2]int{0, 0}, [2]int{8, 8}},
		"a map that keeps growing":    {func(turn int) (int64, int64) { return 3000, int64(100 + 10*turn) }, [2]int{0, 0}, [2]int{128, 128}},
	} {
		for seed := range uint64(20) {
			pace := surveyOf(seed, c.cost).pace()
			if warmUp, least := pace.Loop.WarmUp/1000, pace.Least/1000; warmUp < c.warmUp[0] || warmUp > c.warmUp[1] || least < c.least[0] || least > c.least[1] {
				t.Errorf("%s, seed %d: a warm-up of %d turns, and then %d", name, seed, warmUp, least)
			}
		}
	}
}

func TestOnlyWorkThatGrowsCountsOutsideTheLoop(t *testing.T) {
	long := surveyOf(1, func(int) (int64, int64) { return 3000, 100 })
	short := survey{turns: long.turns[:16]}
	for _, c := range []struct {
		figure      int
		short, long int64
		want        bool
	}{
		{gate.Timed, 200e6, 230e6, false},
		{gate.Timed, 1e6, 64e6, true},
		{gate.Bytes, 50e6, 50e6, false},
		{gate.Bytes, 16e3, 1024e3, true},
	} {
		short.rest, long.rest = gate.Cost{}, gate.Cost{}
		short.rest[c.figure], long.rest[c.figure] = c.short, c.long
		if got := long.hasWorkOutsideLoop(short); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestOnlyLumpsThatComeAgainCount(t *testing.T) {
	withLumps := func(seed uint64, offset int) turns {
		all := surveyOf(seed, func(int) (int64, int64) { return 3000, 0 }).turns
		for i := offset; offset > 0 && i < len(all); i += 400 {
			for _, figure := range []int{gate.Timed, gate.Wall, gate.CPU} {
				all[i][figure] += 30 * 3000 * 1000 / gate.Stride
			}
		}
		return all
	}
	for seed := range uint64(20) {
		if none := withLumps(seed, 0); none.mayBeLumpy(1) || none.waits() {
			t.Errorf("seed %d: preemptions pass for the benchmark's own doing", seed)
		}
		first := withLumps(seed, 100)
		if !first.mayBeLumpy(1) || !first.isLumpyLike(withLumps(seed+100, 100), 1) || first.isLumpyLike(withLumps(seed+100, 170), 1) {
			t.Errorf("seed %d: stalls and lumps are not told apart", seed)
		}
	}
}

func TestOnlyAFewBytesInAFewTurnsAreTheRuntimes(t *testing.T) {
	for extra, want := range map[int64]float64{0: 64, 6000: 64, 30_000: 164} {
		all := turns{{gate.Iterations: 100, gate.Bytes: 6400}, {gate.Iterations: 100, gate.Bytes: 6400 + extra}, {gate.Iterations: 100, gate.Bytes: 6400}}
		if got := all.ownBytes(); got != want {
			t.Errorf("with %d more: %v", extra, got)
		}
	}
}
