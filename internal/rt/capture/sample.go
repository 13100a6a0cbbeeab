//go:build go1.22

package capture

// This file chooses the calls. Each draws a random number, and is captured if that is below a threshold which only falls.
// So those below the last threshold are an even sample of the whole run, however long that turns out to be.

import (
	"math"
	"runtime"
	"sync/atomic"
	"time"
)

// mostWanted is a few more calls than a benchmark keeps, so that it can choose by their costs.
const mostWanted = 1500

type sample struct {
	calls, threshold atomic.Uint64
	// seconds and bytes are what a capture has cost of late.
	seconds, bytes float64
	captures       int
}

// Draw is called as a function starts. It returns 0, or the draw of a call that is to be captured.
func Draw(number int) uint64 {
	if f := functions[number].Load(); f != nil {
		if draw := scatter(f.calls.Add(1)); draw < f.threshold.Load() {
			return draw
		}
	}
	return 0
}

// scatter is the mixing function of SplitMix64.
func scatter(n uint64) uint64 {
	n *= 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

// active counts the calls of each recursive function that have not returned, and overlapping those that began meanwhile.
var active, overlapping [MostFunctions]atomic.Int64

// DrawOutermost is Draw for a recursive function, which must defer Leave. An inner call's work is a part of the outermost one's.
func DrawOutermost(number int) uint64 {
	const mostLooks = 20_000 // or about so many each time that the calls double
	if active[number].Add(1) > 1 {
		// The other call may be another goroutine's. Only the stack tells, and to look there is slow.
		if n := uint64(overlapping[number].Add(1)); scatter(n)%(n/mostLooks+1) != 0 || isNested() {
			return 0
		}
	}
	return Draw(number)
}

// Leave ends a call that DrawOutermost has counted.
func Leave(number int) { active[number].Add(-1) }

// isNested reports whether the caller of DrawOutermost is on the stack twice.
func isNested() bool {
	var stack [200]uintptr
	pcs := stack[:runtime.Callers(3, stack[:])]
	own := runtime.FuncForPC(pcs[0] - 1)
	for _, pc := range pcs[1:] {
		if fn := runtime.FuncForPC(pc - 1); fn != nil && fn.Entry() == own.Entry() && fn.Name() == own.Name() {
			return true
		}
	}
	return false
}

// learn lowers the threshold to what the plan can afford. It reports whether hotline should hear of the capture.
func (f *function) learn(failure string, w *walk, took time.Duration) bool {
	const (
		mostMisses, leastWanted = 5, 3
		capturesForEach         = 6 // that is left in the sample at the end
		roomFor                 = 200
		settling                = 2 // captures, which also read and send what all calls share
	)
	if f.lockMisses++; failure != lockHeld {
		f.lockMisses = 0
	} else if f.lockMisses < mostMisses {
		return false
	} else if f.captures == 0 {
		f.threshold.Store(0)
		return true
	}
	if f.captures++; f.captures <= settling {
		return failure != lockHeld
	}
	weight := math.Max(1/float64(f.captures-settling), 0.1)
	if !w.isFull || failure != "" { // full walks have a limit of their own
		f.seconds += weight * (took.Seconds() - f.seconds)
	}
	f.bytes += weight * (float64(w.sentBytes) - f.bytes)
	if f.captures > 50 && f.bytes > float64(f.Size/roomFor) {
		f.lacksOptional = true
	}
	wanted := math.Min(f.Time.Seconds()/capturesForEach/(f.seconds+1e-9), float64(f.Size)/(f.bytes+1))
	wanted = math.Max(leastWanted, math.Min(wanted, mostWanted))
	if share := wanted / float64(f.calls.Load()); share < 0.99 {
		f.threshold.Store(min(f.threshold.Load(), uint64(share*(1<<63))<<1))
	}
	return failure != lockHeld
}
