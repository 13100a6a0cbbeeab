package workload

import (
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A ProfileRequest says how to profile a benchmark, and how to charge its cost to lines.
type ProfileRequest struct {
	// Length is the benchmark's share of the time. A program or a service has a length of its own.
	Length time.Duration
	// TraceFile, if set, takes an execution trace. It is set for the profile that the user is shown.
	TraceFile string
	Code      hotspot.Code
	Index     int // for the samples' Workload
	// LineFor finds a line for work that has none of the user's on its stack.
	LineFor func(hotspot.Stack) (at hotspot.Frame, from int, ok bool)
}

// A Profile is the cost of a benchmark, charged to lines.
type Profile struct {
	*hotspot.Ledger
	NsPerOp, BytesPerOp, AllocsPerOp float64
	Busy                             float64      // cores
	HeapSamples                      float64      // 0 if bytes are as good as exact
	Raw                              []RawProfile // that of CPU first
	IsTraced                         bool
	Notes                            []string

	// The rest is of a program or a service.

	Peak   int64 // its memory
	Load   *result.Load
	Output []byte // the end of it; nil for a benchmark
	// Crash is what ended the recording early, and CutShort says that the program's time ran out.
	// Both leave findings to show, but nothing to measure.
	Crash, CutShort error
}

// A RawProfile is one as it was recorded. It is nil if it could not be.
type RawProfile struct {
	Kind string
	*profile.Profile
}

// RawProfiles returns those that were taken of a running process.
func RawProfiles(c *live.Capture) []RawProfile {
	return []RawProfile{{"cpu", c.CPU}, {"allocs", c.Heap}, {"block", c.Waits}}
}

// NameOriginals makes the profiles of a version that was built in a copy name the user's own files.
func NameOriginals(project *gotool.Project, profiles ...*profile.Profile) {
	for _, p := range profiles {
		for _, fn := range p.Function {
			fn.Filename = project.Original(fn.Filename)
		}
	}
}
