// Package hotspot attributes the samples of profiles to the user's own lines.
// It takes a Recording of a workload, and gives a Spot for each costly line.
package hotspot

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/result"
)

// A Recording is the profiles of one workload.
type Recording struct {
	CPU, Heap Pair
	// SampledHeap is from the same run as CPU.Run, so it tells how much of
	// that run's garbage came from set-up.
	SampledHeap *profile.Profile
	Block       Pair
	Mutex       *profile.Profile
	BlockCPU    time.Duration // used by the iterations that gave Block

	NsPerOp, BytesPerOp, AllocsPerOp float64
	Busy                             float64 // cores, on average
	Starved                          float64 // the share of the time in which it had work, and other processes had the cores
}

// A Pair is a profile and, optionally, one of a run that had the same set-up
// but hardly any iterations, to be subtracted from it.
type Pair struct {
	Run, Idle  *profile.Profile
	Iterations int
	Exact      bool // every event was recorded
}

// A Code tells whose a line is. It goes by file: function names mislead, as
// an inlined closure takes its caller's package and any package may be called
// "runtime".
type Code interface {
	Owner(file string) Owner
	// Untimed reports whether a line of a test file runs with the
	// benchmark's timer stopped, or before it is reset.
	Untimed(file string, line int) bool
}

// An Owner is the party that a file belongs to.
type Owner int

// The owners of files.
const (
	Toolchain Owner = iota // the runtime and the standard library
	Dependency
	User
	UserTest
)

// A Frame is a line in a function.
type Frame struct {
	Function string
	File     string
	Line     int
	Owner    Owner
}

// A Sample is a part of one workload's cost that is owed by one line.
type Sample struct {
	Workload int // as given to Charge
	Share    result.Share
	// Callees are the frames beneath the line, outermost first. Allocation
	// profiles omit the runtime's, so there append, concatenation, boxing and
	// map growth all have none.
	Callees Stack
	// Callers are the user's frames above the line, innermost first.
	Callers Stack
	// ObjectSize is in bytes. It is 0 unless the sample is of allocations, and may be UnknownSize.
	ObjectSize int
	// Tiny is set if the sample is the scheduler's work for the goroutines that the line starts.
	Tiny *Tiny
}

// UnknownSize is the ObjectSize of allocations in a profile that has lost their sizes. The allocator has no objects so small.
const UnknownSize = 1

// A Spot is a line of the user's with the samples that it owes.
type Spot struct {
	File     string
	Line     int
	Function string // as the profile names it
	Samples  []Sample
	// Stale means that the source at hand, if any, is not what ran.
	Stale bool
}

// A Ledger accounts for the whole cost of one workload.
type Ledger struct {
	Spots                      []*Spot
	Own, Harness, Unattributed result.Share
	CPUSamples                 int
	Costs                      []Cost
	// HarnessLine is the test files' line with the most CPU.
	HarnessLine Frame
	// Deep is what became of the stacks that were too deep to show a line of the user's.
	Deep DeepStacks
	// orphans are the part of Unattributed that has a dependency on its stack.
	orphans []Sample
}

// Charge attributes a recording. The samples carry the given workload number.
func Charge(rec *Recording, code Code, workload int) *Ledger {
	a := &accountant{code: code, workload: workload, spots: map[position]*Spot{}, harness: map[Frame]float64{}}
	a.entrances = entrancesIn(code, samplesOf(rec.CPU.Run, rec.Heap.Run))
	gc := a.chargeCPU(rec)
	a.chargeHeap(rec, gc)
	a.chargeWaits(rec)
	a.handOutTransport()
	a.Costs = a.costs(rec)
	for frame, share := range a.harness {
		if best := a.harness[a.HarnessLine]; share > best || share == best && frame.Line < a.HarnessLine.Line {
			a.HarnessLine = frame
		}
	}
	slices.SortFunc(a.Spots, compareSpots)
	return &a.Ledger
}

// Merge joins the spots of several workloads, line by line.
func Merge(spots ...[]*Spot) []*Spot {
	all := slices.Concat(spots...)
	slices.SortStableFunc(all, compareSpots)
	var merged []*Spot
	for _, s := range all {
		if len(merged) == 0 || compareSpots(merged[len(merged)-1], s) != 0 || merged[len(merged)-1].Stale != s.Stale {
			merged = append(merged, &Spot{File: s.File, Line: s.Line, Function: s.Function, Stale: s.Stale})
		}
		last := merged[len(merged)-1]
		last.Samples = append(last.Samples, s.Samples...)
	}
	return merged
}

func compareSpots(a, b *Spot) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

// Moved returns the spot after an edit to a file, given where each of its lines
// went. It returns false if the spot's own line was changed.
func (s *Spot) Moved(file string, follow func(line int) (int, bool)) (*Spot, bool) {
	moved, unchanged := *s, true
	if s.File == file {
		moved.Line, unchanged = follow(s.Line)
	}
	moved.Samples = slices.Clone(s.Samples)
	for i, sample := range moved.Samples {
		moved.Samples[i].Callers = slices.Clone(sample.Callers)
		for j, caller := range sample.Callers {
			if caller.File == file {
				moved.Samples[i].Callers[j].Line, _ = follow(caller.Line)
			}
		}
	}
	return &moved, unchanged
}

// CalibrateCPU makes a profile add up to the CPU time that was used. The
// kernel delivers at most one sample a tick, whatever rate was asked for.
func CalibrateCPU(p *profile.Profile, used time.Duration) {
	var samples int64
	for _, s := range p.Sample {
		samples += s.Value[0]
	}
	if samples == 0 {
		return
	}
	p.Period = max(p.Period, int64(used)/samples)
	for _, s := range p.Sample {
		s.Value[1] = s.Value[0] * p.Period
	}
}
