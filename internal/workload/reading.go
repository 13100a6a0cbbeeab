package workload

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/hotline/hotline/internal/result"
)

// A Reading is the outcome of one run of one benchmark.
type Reading struct {
	Iterations int
	PerOp      map[string]float64 // by unit, as the benchmark printed it
	NotFinite  []string           // the units that it printed as NaN or Inf, which PerOp lacks
	Wall, CPU  time.Duration      // set-up included
	Peak       int64              // the memory of a benchmark's process, if that is known
	ExitCode   int                // of a program
	InputSize  int64              // of a turn, as given to b.SetBytes so far
	Preempted  bool               // the system took a core away during a turn
}

// Timed returns how long the benchmark's timer ran.
func (r Reading) Timed() time.Duration {
	return time.Duration(r.PerOp[result.UnitTime] * float64(r.Iterations))
}

// CPUPerOp returns the timed share of the CPU time, or 0 if that is not known.
func (r Reading) CPUPerOp() float64 {
	if measured, ok := r.PerOp[result.UnitCPU]; ok {
		return measured
	}
	return r.PerOp[result.UnitTime] * float64(r.CPU) / float64(max(r.Wall, 1))
}

// LargeHeap is the heap goal from which a collection takes many turns.
const LargeHeap = 16 << 20

// The runtime may allocate this much by itself in any run, as when it starts a thread.
const StrayBytes, StrayAllocs = 16 << 10, 30

// WholeCount gives bytes or allocations an operation as go test does: rounded down, and over a whole long run.
// There, a few first iterations that allocate less make 5 into 4. With several goroutines, some iterations
// are also half done when a turn ends. So a count that is nearly the long run's is taken to be that.
func (l *Loop) WholeCount(unit string, perOp float64) float64 {
	blur := 0.05
	if l.Goroutines > 1 {
		blur = min(blur+0.03*perOp, 0.5)
	}
	if long := l.Counts[unit]; math.Abs(perOp-long) <= blur {
		perOp = long
	}
	return math.Floor(max(perOp, 0) + 1e-9)
}

// A Pace tells how long a benchmark's process runs, and how long it must run to cost what a long run does.
type Pace struct {
	Setup time.Duration // whatever the number of iterations
	// TimedSetup is the part of Setup that the benchmark's timer includes,
	// as it lacks b.ResetTimer. Short runs overstate it.
	TimedSetup              time.Duration
	NsPerOp                 float64 // of wall time, including any time with the timer stopped
	BytesPerOp, AllocsPerOp float64
	Counted                 bool // those two are known
	// Batch, if set, is how many iterations make a run: for a program, one.
	Batch int
	// LongBatch is how many iterations let the heap reach its size.
	LongBatch int
	ExitCode  int // of a program

	// Least is the fewest iterations that stand for a long run.
	Least int
	// Loop is set if one run can be divided into turns.
	Loop *Loop
}

// A Loop is what is known of a benchmark's loop.
type Loop struct {
	// WarmUp is how many iterations fill its pools, caches and heap.
	WarmUp int
	// Cycle is how many iterations lie between collections, or 0 if those cost next to nothing.
	Cycle      int
	HeapGoal   int64
	IsLumpy    bool // a few iterations, far apart, take a good part of the time
	Goroutines int
	InputSize  int64              // as given to b.SetBytes
	Counts     map[string]float64 // the bytes and allocations of an operation in a long run, by unit
}

// A Study says how to find a pace.
type Study struct {
	// Length is how long a run must be to count as a long one.
	Length time.Duration
	// WholeRuns asks for a pace with no Loop.
	WholeRuns bool
}

// A Schedule says what a Series runs.
type Schedule struct {
	Turns, Iterations int // so many turns of so many iterations
	// With Divided, the turns are parts of one run, and follow WarmUp others. If not, each is a whole run.
	Divided bool
	WarmUp  int
	Pace    Pace
	// Expected is about how long the series may have to wait for its partner, or take for a turn.
	Expected time.Duration
}

// MaxIterations is the testing package's own limit.
const MaxIterations = 1_000_000_000

// Iterations returns how many iterations take d, and at least one.
func (p Pace) Iterations(d time.Duration) int {
	return int(max(1, min(float64(d)/p.NsPerOp, MaxIterations)))
}

// Duration returns how long a process of n iterations runs.
func (p Pace) Duration(n int) time.Duration {
	return p.Setup + time.Duration(p.NsPerOp*float64(n))
}

// IdleIterations is the length of a run that shows the cost of set-up. One
// iteration would not do: the testing package then sets up once, not twice.
const IdleIterations = 2

// Units is what the "Unit" lines of benchmark output declare, such as
// "Unit qps better=higher". They hold for all results, before or after them.
// The nil Units declares nothing.
type Units []*benchfmt.UnitMetadata

// A CI log's prefix, or the name of the benchmark that prints it, may come first.
var unitLine = regexp.MustCompile(`(?:^|\s)(Unit\s+\S+\s+[^\s=]+=.*)`)

// Read adds what a line of output declares, if anything.
func (u *Units) Read(line string) {
	if !strings.Contains(line, "Unit") {
		return
	}
	m := unitLine.FindStringSubmatchIndex(line)
	if m == nil || strings.Contains(line[:m[2]], ".go:") { // a test's log
		return
	}
	// A reader refuses a second value for a key, so each pair gets its own, and contradictions are kept.
	fields := strings.Fields(line[m[2]:])
	for _, pair := range fields[2:] {
		reader := benchfmt.NewReader(strings.NewReader("Unit "+fields[1]+" "+pair), "")
		if !reader.Scan() {
			continue
		}
		declared, ok := reader.Result().(*benchfmt.UnitMetadata)
		if ok && !slices.ContainsFunc(*u, func(known *benchfmt.UnitMetadata) bool { return *known == *declared }) {
			*u = append(*u, declared)
		}
	}
}

// values returns the distinct values that a key of a unit was given, in order.
func (u Units) values(unit, key string) (values []string) {
	for _, declared := range u {
		// Get knows that "MB/s" and "B/s" are one unit.
		applies := benchfmt.UnitMetadataMap{declared.UnitMetadataKey: declared}.Get(unit, key) != nil
		if applies && !slices.Contains(values, declared.Value) {
			values = append(values, declared.Value)
		}
	}
	return values
}

// HigherIsBetter goes by the first declaration or, without one, by whether the unit is a rate such as MB/s.
func (u Units) HigherIsBetter(unit string) bool {
	if better := u.values(unit, "better"); len(better) > 0 {
		return better[0] == "higher"
	}
	return strings.HasSuffix(unit, "/s") || strings.HasSuffix(unit, "/sec")
}

// IsUnclear reports whether a unit is declared better both ways, or in a way that the format lacks.
func (u Units) IsUnclear(unit string) bool {
	better := u.values(unit, "better")
	return len(better) > 1 || len(better) == 1 && better[0] != "higher" && better[0] != "lower"
}

var costOrRate = regexp.MustCompile(`(?i)/(op|s|sec)$|(^|[-_])(ns|us|µs|ms|s|sec|b|bytes|allocs)($|[-_/])`)

// IsGuessed reports whether neither a declaration nor its name says which way is better for a unit, as for "qps".
func (u Units) IsGuessed(unit string) bool {
	return len(u.values(unit, "better")) == 0 && !costOrRate.MatchString(unit)
}

// IsExact reports whether a unit is declared free of noise, so that one run is enough.
func (u Units) IsExact(unit string) bool {
	return slices.Equal(u.values(unit, "assume"), []string{"exact"})
}
