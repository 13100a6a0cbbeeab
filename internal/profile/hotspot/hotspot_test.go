package hotspot

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/result"
)

// testCode takes line 1 of a test file for set-up.
type testCode struct{}

func (testCode) Untimed(_ string, line int) bool { return line == 1 }

func (testCode) Owner(file string) Owner {
	return map[string]Owner{"p.go": User, "p_test.go": UserTest, "dep.go": Dependency}[file]
}

// build makes a profile from stacks, written outermost first as FUNCTION or
// FUNCTION@FILE:LINE, and their events, each of the given amount.
func build(amount int64, stacks map[string]int64) *profile.Profile {
	p := &profile.Profile{Period: amount}
	for stack, events := range stacks {
		sample := &profile.Sample{Value: []int64{events, events * amount}}
		for frame := range strings.FieldsSeq(stack) {
			function, at, _ := strings.Cut(frame, "@")
			file, number, _ := strings.Cut(at, ":")
			line, _ := strconv.ParseInt(number, 10, 64)
			location := &profile.Location{Line: []profile.Line{{Function: &profile.Function{Name: function, Filename: file}, Line: line}}}
			sample.Location = append([]*profile.Location{location}, sample.Location...)
		}
		p.Sample = append(p.Sample, sample)
	}
	return p
}

func checkShares(t *testing.T, ledger *Ledger, want map[int]result.Share) {
	t.Helper()
	got := make(map[int]result.Share)
	for _, spot := range ledger.Spots {
		for _, s := range spot.Samples {
			got[spot.Line] = got[spot.Line].Plus(s.Share)
		}
	}
	for line, share := range got {
		w := want[line]
		if math.Abs(share.CPU-w.CPU)+math.Abs(share.GC-w.GC)+math.Abs(share.Bytes-w.Bytes)+math.Abs(share.Allocs-w.Allocs)+math.Abs(share.Wait-w.Wait) > 1e-9 {
			t.Errorf("line %d has %+v, want %+v", line, share, w)
		}
	}
	if len(got) != len(want) {
		t.Errorf("lines: got %v, want %v", got, want)
	}
}

const timed = "testing.(*B).runN Bench@p_test.go:2 "

func TestChargeCPUAndGC(t *testing.T) {
	heap := build(100, map[string]int64{timed + "f@p.go:10": 30, timed + "f@p.go:11 lib.New@dep.go:1": 10})
	ledger := Charge(&Recording{
		CPU: Pair{Run: build(1000, map[string]int64{
			timed + "f@p.go:10 runtime.mallocgc": 20,
			// An inlined closure of a dependency bears the user's package's name.
			timed + "f@p.go:11 p.f.func1@dep.go:5 runtime.asyncPreempt": 10,
			// A user's package may be called runtime.
			timed + "runtime.main@p.go:12":                  10,
			timed + "f@p.go:13 callback@p_test.go:9":        15,
			"runtime.gcBgMarkWorker":                        40,
			"runtime.schedule":                              5,
			"testing.(*B).runN Bench@p_test.go:1 f@p.go:20": 500,
			"runtime.main runtime.doInit init@p.go:21":      500,
			"testing.(*B).runN runtime.GC":                  500,
		})},
		Heap: Pair{Run: heap, Iterations: 10}, SampledHeap: heap,
		BytesPerOp: 400, AllocsPerOp: 8, // half the objects are too tiny for the profile
	}, testCode{}, 0)
	checkShares(t, ledger, map[int]result.Share{
		10: {CPU: 0.5, GC: 0.3, Bytes: 0.75, Allocs: 0.375},
		11: {CPU: 0.2, GC: 0.1, Bytes: 0.25, Allocs: 0.125},
		12: {CPU: 0.1},
	})
	if h, u := ledger.Harness, ledger.Unattributed; h.CPU != 0.15 || u.CPU != 0.05 || u.Allocs != 0.5 || ledger.HarnessLine.Line != 9 {
		t.Errorf("harness %+v at line %d, unattributed %+v", h, ledger.HarnessLine.Line, u)
	}
}

func TestSetupOnOtherGoroutinesIsSubtracted(t *testing.T) {
	ledger := Charge(&Recording{
		CPU: Pair{
			Run:  build(1000, map[string]int64{timed + "f@p.go:10": 100, "load@p.go:20": 330, "runtime.gcBgMarkWorker": 50}),
			Idle: build(1000, map[string]int64{"load@p.go:20": 300}),
		},
	}, testCode{}, 0)
	checkShares(t, ledger, map[int]result.Share{10: {CPU: 1}})
}

func TestOnlyCostlyWaitsCount(t *testing.T) {
	block := build(1000, map[string]int64{
		"worker@p.go:10 sync.(*Mutex).Lock":        25,
		"worker@p.go:11 runtime.chanrecv1":         900,
		timed + "f@p.go:12 sync.(*WaitGroup).Wait": 100,
	})
	busy := Charge(&Recording{Block: Pair{Run: block}, BlockCPU: 75 * time.Microsecond, Busy: 2}, testCode{}, 0)
	checkShares(t, busy, map[int]result.Share{10: {Wait: 0.25}})
	idle := Charge(&Recording{Block: Pair{Run: block}, BlockCPU: 75 * time.Microsecond, Busy: 0.1}, testCode{}, 0)
	checkShares(t, idle, map[int]result.Share{10: {Wait: 0.125}, 12: {Wait: 0.5}})
}

func TestADeepStackGoesToTheOnlyLineThatLeadsToIt(t *testing.T) {
	deep := strings.Repeat("json.encode ", DeepestStack)
	for name, c := range map[string]struct {
		heap map[string]int64
		want DeepStacks
	}{
		"one line":         {map[string]int64{"p.F@p.go:5 json.Marshal": 1, "p.F@p.go:6 fmt.Sprint": 1}, DeepStacks{Placed: 1}},
		"one is nearer":    {map[string]int64{"p.F@p.go:5 json.Marshal json.encode": 1, "p.F@p.go:6 json.Valid": 1}, DeepStacks{Placed: 1}},
		"other is set-up":  {map[string]int64{"p.F@p.go:5 json.Marshal": 1, "p.B@p_test.go:1 json.Marshal": 1}, DeepStacks{Placed: 1}},
		"two lines":        {map[string]int64{"p.F@p.go:5 json.Marshal": 1, "p.F@p.go:6 json.Marshal": 1}, DeepStacks{Lost: 1}},
		"no line leads in": {map[string]int64{"p.F@p.go:6 fmt.Sprint": 1}, DeepStacks{Lost: 1}},
	} {
		ledger := Charge(&Recording{CPU: Pair{Run: build(10, map[string]int64{deep: 100})}, Heap: Pair{Run: build(8, c.heap)}}, testCode{}, 0)
		if ledger.Deep != c.want || ledger.Own.CPU != c.want.Placed || c.want.Placed > 0 && ledger.Spots[0].Line != 5 {
			t.Errorf("%s: got %+v, with %v of its own", name, ledger.Deep, ledger.Own.CPU)
		}
	}
}

func TestWaitingThatAnIdleRunHasTooIsSetUp(t *testing.T) {
	const open, work = "testing.(*B).runN p.Open@p.go:3 runtime.chanrecv1", "testing.(*B).runN p.F@p.go:7 runtime.chanrecv1"
	block := Pair{Run: build(1, map[string]int64{open: 1_010_000, work: 100_000}), Idle: build(1, map[string]int64{open: 1_000_000})}
	checkShares(t, Charge(&Recording{Block: block, BlockCPU: 100_000, Busy: 0.1}, testCode{}, 0), map[int]result.Share{7: {Wait: 0.5}})
}
