// Package live reads profiles and vital signs from a Go process as it runs:
// a child that has hotline's agent in it, or any that serves /debug/pprof.
package live

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

// A Process is a Go process that runs.
type Process interface {
	// Vitals may first have it collect its garbage, so that Live and the heap profile are up to date.
	Vitals(ctx context.Context, collect bool) (Vitals, error)
	// Profile returns the heap, goroutine or block profile, as it has added up since the start.
	Profile(ctx context.Context, name string) (*profile.Profile, error)
	// Stacks returns the start of a dump of all goroutines, which tells where each was started.
	Stacks(ctx context.Context) ([]byte, error)
	// CPU profiles it for d, or until it exits.
	CPU(ctx context.Context, d time.Duration) (*profile.Profile, error)
	// Trace writes an execution trace of d, or of less if that grows large.
	Trace(ctx context.Context, d time.Duration, path string) error
	// Exiting is closed when it has finished its work. It can still be read then.
	Exiting() <-chan struct{}
}

const (
	maxStacks = 32 << 20
	// enoughTrace takes about a second to read.
	enoughTrace = 32 << 20
)

// Vitals are the state of a process at one time. Counts are from its start, and zero means not known.
type Vitals struct {
	At                       time.Time
	CPU                      time.Duration
	RSS, PeakRSS             int64
	Heap, Live, Goal, System int64
	Allocated, Objects       int64
	Goroutines               int64
	Collections, Forced      int64
	// GCTime is of BusyTime, both by the runtime's own estimate at its last collection.
	GCTime, BusyTime time.Duration
	// GCFraction is of all the CPU that it could have used, where there is no GCTime.
	GCFraction float64
	Pauses     map[time.Duration]int64 // how many were up to each length
}

// parseMetrics reads runtime/metrics as the agent and package probe write them.
func parseMetrics(text []byte) (v Vitals, ok bool) {
	values := make(map[string]float64)
	v.Pauses = make(map[time.Duration]int64)
	for line := range bytes.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		if values[name], _ = strconv.ParseFloat(value, 64); name != "/sched/pauses/total/gc:seconds" {
			continue
		}
		for bucket := range strings.FieldsSeq(value) {
			bound, count, _ := strings.Cut(bucket, ":")
			length, _ := strconv.ParseFloat(bound, 64)
			v.Pauses[seconds(math.Min(length, 1e6))], _ = strconv.ParseInt(count, 10, 64)
		}
	}
	whole := func(name string) int64 { return int64(values[name]) }
	v.Heap, v.Live, v.Goal = whole("/memory/classes/heap/objects:bytes"), whole("/gc/heap/live:bytes"), whole("/gc/heap/goal:bytes")
	v.System, v.Goroutines = whole("/memory/classes/total:bytes"), whole("/sched/goroutines:goroutines")
	v.Allocated, v.Objects = whole("/gc/heap/allocs:bytes"), whole("/gc/heap/allocs:objects")+whole("/gc/heap/tiny/allocs:objects")
	v.Collections, v.Forced = whole("/gc/cycles/total:gc-cycles"), whole("/gc/cycles/forced:gc-cycles")
	v.GCTime = seconds(values["/cpu/classes/gc/total:cpu-seconds"])
	v.BusyTime = seconds(values["/cpu/classes/total:cpu-seconds"] - values["/cpu/classes/idle:cpu-seconds"])
	return v, v.System > 0
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// Since returns what a cumulative profile has gained. What is in use stays as it is now.
func Since(before, now *profile.Profile) (*profile.Profile, error) {
	before = before.Copy()
	factors := make([]float64, len(before.SampleType))
	for i, t := range before.SampleType {
		if !strings.HasPrefix(t.Type, "inuse_") {
			factors[i] = -1
		}
	}
	if err := before.ScaleN(factors); err != nil {
		return nil, err
	}
	gained, err := profile.Merge([]*profile.Profile{now, before})
	if err == nil {
		gained.DurationNanos = now.TimeNanos - before.TimeNanos
	}
	return gained, err
}

// observing are the functions that run only because the process is being observed.
var observing = []string{"runtime/pprof.", "net/http/pprof.", "runtime/trace.", "runtime.trace", "runtime.(*trace", "runtime.ReadTrace", "github.com/hotline/hotline/probe."}

// parse reads a profile, less the samples that observing has caused.
func parse(data []byte) (*profile.Profile, error) {
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, err
	}
	p.Sample = slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool {
		return calls(s, func(name string) bool {
			// These only label the user's own work, or are part of it.
			return name != "runtime/pprof.Do" && name != "runtime/trace.WithRegion" && !strings.HasPrefix(name, "runtime.traceback") &&
				(strings.Contains(name, "/hotline_agent.") || slices.ContainsFunc(observing, func(prefix string) bool { return strings.HasPrefix(name, prefix) }))
		})
	})
	return p, nil
}

func calls(s *profile.Sample, wanted func(function string) bool) bool {
	return slices.ContainsFunc(s.Location, func(l *profile.Location) bool {
		return slices.ContainsFunc(l.Line, func(line profile.Line) bool { return line.Function != nil && wanted(line.Function.Name) })
	})
}
