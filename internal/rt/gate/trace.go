//go:build go1.22

package gate

// This file records an execution trace of a loop, which shows whether it waits and who else works meanwhile.

import (
	"context"
	"io"
	"os"
	"runtime/trace"
	"time"
)

const (
	// TraceVariable names the file for a trace of the loop. It applies if no turn is Held.
	TraceVariable = "HOTLINE_TRACE"
	// InLoop is the category of the log events by which the loop's goroutines are known.
	InLoop = "hotline-loop"
	// TraceBytes is the size at which a trace is cut short, so that it is quick to read.
	TraceBytes = 1 << 20
	// TraceTime is the time at which it is. After a second, the tracer would allocate.
	TraceTime = 700 * time.Millisecond
)

// followTrace starts the trace as the loop starts, and stops it as that ends or at a limit.
func (r *run) followTrace(iterations int64) {
	switch {
	case iterations == 0:
		r.startTrace()
	case r.trace == nil:
		return
	case iterations >= int64(r.Iterations()):
		r.stopTrace()
	case iterations%int64(Stride*r.Length) != 0: // the allocations so far have not been reported
		return
	default:
		if size, _ := r.trace.Seek(0, io.SeekCurrent); size < TraceBytes && time.Since(r.traced) < TraceTime {
			return
		}
		r.stopTrace()
	}
	r.start = r.spent(0) // what that has allocated is not the benchmark's
	r.start[Iterations] = iterations
}

// startTrace leaves no trace if it fails, and hotline then times whole runs.
func (r *run) startTrace() {
	if file, err := os.Create(os.Getenv(TraceVariable)); err == nil && trace.Start(file) == nil {
		r.trace, r.traced = file, time.Now()
	}
}

func (r *run) stopTrace() {
	if r.trace != nil {
		trace.Stop()
		r.trace.Close()
		r.trace = nil
	}
}

func markLoop() { trace.Log(context.Background(), InLoop, "") }
