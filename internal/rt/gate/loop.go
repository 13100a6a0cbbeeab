//go:build go1.22

package gate

// This file divides one long run into turns. Between turns hotline stops the whole process, its
// collector too, so its heap, pools and caches are those of a run that was never interrupted.

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	// TurnsVariable holds a Turns, as its String method gives it. The process needs -test.benchtime=1x.
	TurnsVariable = "HOTLINE_TURNS"
	// Turn starts the line that gives the Cost of a turn. The first such line is of what
	// precedes the loop, and the last of what follows it.
	Turn = "hotline-gate turn"
	// Shape starts the last line. It gives how many metrics of its own
	// the benchmark reports, and how many goroutines ran its loop.
	Shape = "hotline-gate shape "
)

// Turns divides a run.
type Turns struct {
	Length int // in iterations
	// The Free turns come first. If there are Held ones, the first line is of all that precedes those, and
	// the process waits before each and after the last. Only the last has the allocations of them all.
	Free, Held int
	Grain      int // how many iterations b.RunParallel hands out at a time
}

func (t Turns) String() string { return fmt.Sprint(t.Length, t.Free, t.Held, t.Grain) }

// Stride is how many turns share a count of allocations, if none is Held. The last of them has it.
const Stride = 8

// Iterations returns how many the run has.
func (t Turns) Iterations() int { return t.Length * (t.Free + t.Held) }

// A Cost is what a turn has spent, by the indexes below. Times are in nanoseconds.
type Cost [Figures]int64

// The figures of a Cost.
const (
	Iterations = iota
	Timed      // with the benchmark's timer on, as are the next two
	Bytes
	Allocs
	Wall // with the timer on or off, as are the rest
	CPU
	Preemptions
	Garbage // bytes
	Collections
	HeapGoal  // not spent, but as it stands, as is the next
	InputSize // as given to b.SetBytes
	Figures
)

// A run is the held benchmark, in its loop.
type run struct {
	Turns
	b     internals
	began time.Time
	procs int64
	// begun counts the iterations that Tick has handed out, and due is the count at which the turn ends.
	begun, due atomic.Int64
	// arrived counts the goroutines that wait for the next turn, awake those of them that
	// run again once it is given, and finished those that have left the loop.
	arrived, awake, finished atomic.Int64

	mu     sync.Mutex // guards the rest
	start  Cost
	stats  runtime.MemStats
	line   []byte    // so that a turn allocates nothing
	trace  *os.File  // while it is being written
	traced time.Time // since when
}

var current *run

// divide makes the run of one iteration, with which the testing package starts, into the long one. That saves a set-up.
func divide(b *testing.B, turns string) {
	fields, ok := internalsOf(b)
	if !ok {
		return // and hotline times whole runs
	}
	r := &run{b: fields, began: time.Now(), procs: int64(runtime.GOMAXPROCS(0)), line: make([]byte, 0, 512)}
	_, _ = fmt.Sscan(turns, &r.Length, &r.Free, &r.Held, &r.Grain) // hotline wrote it
	if r.Held > 0 {
		r.due.Store(int64(r.Free * r.Length))
	}
	r.b.lengthen(r.Iterations(), r.Grain)
	b.Cleanup(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.report(r.spent(r.begun.Load()))
		r.stopTrace()
		fmt.Fprintf(out, "\n%s%d %d\n", Shape, r.b.extra.Len(), r.finished.Load())
	})
	b.ResetTimer()
	r.start, current = r.spent(0), r
}

// Tick is called as an iteration of a benchmark's loop starts. It returns how many more may start before the next call.
func Tick(isParallel bool) (left int) {
	r := current
	if r == nil {
		return math.MaxInt
	}
	batch := int64(r.Length) // alone, a goroutine need not call before the turn ends
	if isParallel {          // what the other goroutines have left of their batches blurs the count
		batch = batch/(128*r.procs) + 1
	}
	if begun := r.begun.Add(batch) - batch; begun >= r.due.Load() {
		r.endTurns(begun, isParallel)
	}
	return int(batch) - 1
}

// End is called after a loop, with what is left of the last result of Tick.
func End(left int) {
	if r := current; r != nil {
		r.finished.Add(1)
		if begun := r.begun.Add(-int64(left)); begun == int64(r.Iterations()) {
			r.endTurns(begun, false)
		}
	}
}

// endTurns ends those that are due. Other goroutines wait here meanwhile, and keep their threads if it is held.
func (r *run) endTurns(begun int64, isParallel bool) {
	isHeld := r.Held > 0
	if isParallel && isHeld {
		// Left alone, the threads would often wake on one core, and share it for most of a turn.
		defer unpin(pin(int(r.arrived.Add(1))))
	}
	for isAwake := false; r.due.Load() <= begun; {
		if !isAwake && r.awake.Load() > 0 {
			isAwake = true
			r.awake.Add(1)
		}
		if !isHeld {
			r.mu.Lock()
		} else if !r.mu.TryLock() {
			continue
		}
		if due := r.due.Load(); due <= begun {
			r.endTurn(due, isParallel)
			r.due.Add(int64(r.Length))
		}
		r.mu.Unlock()
	}
	markLoop()
}

func (r *run) endTurn(iterations int64, isParallel bool) {
	spent, isHeld := r.spent(iterations), r.Held > 0 && iterations <= int64(r.Iterations())
	if isHeld && isParallel {
		awaitCount(&r.arrived, r.procs, 200*time.Microsecond)
	}
	r.report(spent)
	if isHeld {
		if core := awaitTurn(); !isParallel {
			moveTo(core)
		}
		r.awake.Store(1) // a core that has been idle may be slow to start
		awaitCount(&r.awake, min(r.arrived.Load(), r.procs), 2*time.Millisecond)
		r.awake.Store(0)
		r.arrived.Store(0)
	} else if r.Held == 0 {
		r.followTrace(iterations)
	}
	r.readClocks(&r.start)
}

func awaitCount(count *atomic.Int64, wanted int64, patience time.Duration) {
	for start := time.Now(); count.Load() < wanted && time.Since(start) < patience; {
	}
}

// spent returns all that the run has spent. It leaves the timer on, or what other goroutines allocate meanwhile would be lost.
func (r *run) spent(iterations int64) Cost {
	c := r.start
	c[Iterations] = iterations
	r.readClocks(&c)
	c[InputSize] = r.b.bytes.Int()
	turn := int(iterations) / r.Length
	// To count allocations stops the world, which would weigh on a short turn.
	if r.Held == 0 && turn%Stride == 0 || turn == r.Free || turn >= r.Free+r.Held {
		runtime.ReadMemStats(&r.stats)
		c[Bytes], c[Allocs] = r.b.allocated(&r.stats)
		c[Garbage], c[Collections], c[HeapGoal] = int64(r.stats.TotalAlloc), int64(r.stats.NumGC), int64(r.stats.NextGC)
	}
	return c
}

func (r *run) readClocks(c *Cost) {
	cpu, preemptions := usage()
	c[CPU], c[Preemptions], c[Wall], c[Timed] = int64(cpu), preemptions, int64(time.Since(r.began)), int64(r.b.Elapsed())
}

func (r *run) report(spent Cost) {
	r.line, r.start[HeapGoal], r.start[InputSize] = append(r.line[:0], "\n"+Turn...), 0, 0
	for i := range spent {
		r.line = strconv.AppendInt(append(r.line, ' '), spent[i]-r.start[i], 10)
	}
	r.start = spent
	_, _ = out.Write(append(r.line, '\n')) // if hotline has gone, awaitTurn notices
}
