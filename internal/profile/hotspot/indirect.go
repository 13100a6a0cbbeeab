package hotspot

import (
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/result"
)

// Tiny is what a trace shows of goroutines that do less work than it takes to start them.
type Tiny struct {
	PerSecond float64
	Median    time.Duration // of their running time
}

// OwnFrame returns the user's innermost line in a sample, and the frames beneath it.
// If there is none, it returns the innermost line outside the runtime.
func OwnFrame(sample *profile.Sample, code Code) (frame Frame, callees Stack, isOwn bool) {
	stack := StackOf(sample, code)
	if i := innermostOwn(stack); i >= 0 {
		return stack[i], stack[i+1:], true
	}
	for _, frame = range slices.Backward(stack) {
		if !frame.Is("runtime.", "internal/") {
			break
		}
	}
	return frame, nil, false
}

// Starter returns the line that starts goroutines from a stack. That is the go
// statement, or the user's call of a helper such as WaitGroup.Go.
func Starter(sample *profile.Sample, code Code) (frame Frame, isOwn bool) {
	frame, callees, isOwn := OwnFrame(sample, code)
	if slices.ContainsFunc(callees, func(f Frame) bool { return f.Owner == Toolchain && !f.Is("sync.") }) {
		return callees[len(callees)-1], false
	}
	return frame, isOwn && frame.Owner == User
}

// ChargeTiny books the scheduler's work, which profiles cannot attribute, to
// the line that starts such goroutines. estimate is its share by the trace.
func (l *Ledger) ChargeTiny(at Frame, tiny Tiny, estimate float64, workload int) {
	const enoughSamples = 50
	share := result.Share{CPU: estimate}
	if l.CPUSamples >= enoughSamples {
		share.CPU = min(estimate, l.Unattributed.CPU)
	}
	l.Unattributed.CPU = max(0, l.Unattributed.CPU-share.CPU)
	l.add(at, Sample{Workload: workload, Share: share, Tiny: &tiny})
}

// ChargeOrphans gives the work of dependencies that has no line of the user's
// above it, as with a middleware, to the line that lineFor says brings them in.
func (l *Ledger) ChargeOrphans(lineFor func(Stack) (at Frame, from int, ok bool)) {
	for _, sample := range l.orphans {
		if at, from, ok := lineFor(sample.Callees); ok {
			sample.Callees = sample.Callees[from:]
			l.Unattributed = l.Unattributed.Less(sample.Share)
			l.add(at, sample)
		}
	}
	l.orphans = nil
}

func (l *Ledger) add(at Frame, sample Sample) {
	spot := &Spot{File: at.File, Line: at.Line, Function: at.Function}
	i, found := slices.BinarySearchFunc(l.Spots, spot, compareSpots)
	if !found {
		l.Spots = slices.Insert(l.Spots, i, spot)
	}
	l.Own, l.Spots[i].Samples = l.Own.Plus(sample.Share), append(l.Spots[i].Samples, sample)
}
