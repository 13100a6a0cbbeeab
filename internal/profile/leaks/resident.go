package leaks

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
)

// residentOf returns the RSS or, of a process on another machine, its peak, which a leak raises too.
func residentOf(v live.Vitals) int64 { return cmp.Or(v.RSS, v.PeakRSS) }

// heldOf returns what Go's runtime has from the system, resident or not, and runtimeOf the part that is not heap or stacks.
func heldOf(v live.Vitals) int64    { return v.System - v.Released }
func runtimeOf(v live.Vitals) int64 { return max(0, heldOf(v)-v.Heap-v.Stacks-v.Unreturned) }

// outsideOf returns the resident memory that is not Go's. Where the mappings cannot
// be read, it falls short by the pages that Go holds and has never touched.
func outsideOf(v live.Vitals) int64 {
	if v.BesideHeap > 0 {
		return v.BesideHeap - runtimeOf(v)
	}
	return residentOf(v) - heldOf(v)
}

// Memory returns where the memory was at the last snapshot, or nil if there is none.
func (r *Record) Memory() *result.Memory {
	if len(r.snapshots) == 0 {
		return nil
	}
	return divide(r.snapshots[len(r.snapshots)-1].vitals)
}

// divide makes the parts add up to the RSS, if that is known. The runtime counts pages whether or not they were ever touched.
func divide(v live.Vitals) *result.Memory {
	alive := min(cmp.Or(v.Live, v.Heap), v.Heap)
	if v.RSS == 0 {
		return &result.Memory{Heap: alive, Stacks: v.Stacks, Runtime: runtimeOf(v), Unreturned: v.Unreturned + v.Heap - alive}
	}
	left := v.RSS
	take := func(bytes int64) int64 {
		bytes = max(0, min(bytes, left))
		left -= bytes
		return bytes
	}
	m := &result.Memory{Resident: v.RSS, OutsideGo: take(max(outsideOf(v), v.FromFiles))}
	m.Runtime = take(min(runtimeOf(v), cmp.Or(v.BesideHeap, v.RSS)))
	m.Stacks, m.Heap = take(v.Stacks), take(alive)
	m.Unreturned, m.Untouched = left, alive-m.Heap
	return m
}

// doubtOfResident looks for growth that no profile shows. It cannot be called a leak,
// as a mapped file that is being read grows in the same way.
func (r *Record) doubtOfResident() *doubt {
	if slices.ContainsFunc(r.settled(), func(s snapshot) bool { return residentOf(s.vitals) == 0 }) {
		return &doubt{result.DoubtUnseen, "the heap and the goroutines stayed level, but the process does not tell its RSS; run hotline on its machine"}
	}
	// Pages of the binary and of the heap are touched for the first time in steps of
	// a megabyte or so. So growth that is uneven counts only if it is larger.
	steady, uneven := scale{floor: 1 << 20}, scale{floor: 4 << 20}
	of := func(s scale, amount func(live.Vitals) int64) trend {
		return r.trend(s, func(snap snapshot) int64 { return amount(snap.vitals) })
	}
	grows := func(amount func(live.Vitals) int64) bool {
		return of(steady, amount).course == growing || of(uneven, amount).course != level
	}
	rate := func(amount func(live.Vitals) int64) string {
		return result.Quantity(math.Round(of(steady, amount).perSecond), result.UnitBytes)
	}
	stacks := func(v live.Vitals) int64 { return v.Stacks }
	// A heap that shrinks meanwhile can keep the RSS level. It cannot raise these two.
	besideHeap := func(v live.Vitals) int64 { return v.BesideHeap }
	surelyOutside := func(v live.Vitals) int64 { return max(0, v.RSS-heldOf(v)) }
	isMapped := r.settled()[0].vitals.BesideHeap > 0
	switch {
	case isMapped && grows(besideHeap), !isMapped && (grows(outsideOf) && grows(residentOf) || of(uneven, surelyOutside).course == growing):
		return &doubt{result.DoubtResident, fmt.Sprintf("the RSS grows by %s a second outside Go's heap, as memory of cgo or mmap does; "+
			"watch for longer to see if it levels off, or use a profiler for C's heap", rate(outsideOf))}
	case of(uneven, stacks).course != level:
		return &doubt{result.DoubtResident, fmt.Sprintf("the goroutines' stacks grow by %s a second; look for a recursion that does not return, or watch for longer", rate(stacks))}
	case of(uneven, residentOf).course == growing && of(uneven, heldOf).course == growing:
		return &doubt{result.DoubtResident, fmt.Sprintf("the RSS grows by %s a second, though the live heap does not; watch for longer", rate(residentOf))}
	}
	return nil
}
