// Package live reads profiles and vital signs from a Go process as it runs:
// a child that has hotline's agent in it, or any that serves /debug/pprof.
// A Child and a Remote are both a Process, and a Capture is what was read of one.
package live

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

// A Process is a Go process that runs.
type Process interface {
	// Vitals may first have it collect its garbage, so that Live and the heap profile are up to date.
	Vitals(ctx context.Context, collect bool) (Vitals, error)
	// Resident returns v with whatever more can be found out, at some cost, about its resident memory.
	Resident(ctx context.Context, v Vitals) Vitals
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
		return hideLabelling(s) || calls(s, func(name string) bool {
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
