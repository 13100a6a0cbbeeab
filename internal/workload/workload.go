// Package workload says what it means to run the user's code. A Workload finds the Benchmarks
// of a version, and gives a Profile or a Series of Readings of each, or else a Failure.
package workload

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/profile/routes"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/replies"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Workload runs versions of the user's code. Packages bench, program and service each have one.
// Where a version does not compile, an error is a *gotool.Error; where it does not run, a *Failure.
type Workload interface {
	// Discover builds a version, and returns what there is to run in it.
	Discover(ctx context.Context, version edit.Snapshot, search Search) (Discovery, error)
	// Profile may return a profile with an error, for the sake of its Output.
	Profile(ctx context.Context, version edit.Snapshot, b *Benchmark, request ProfileRequest) (*Profile, error)
	// RunForRaces runs b briefly under the race detector.
	RunForRaces(ctx context.Context, version edit.Snapshot, b *Benchmark, reports *RaceReader) error

	// Timed adds to a version what the following methods need in their builds.
	Timed(ctx context.Context, version edit.Snapshot) (edit.Snapshot, error)
	// Link makes the binary, so that no build need disturb a run, and returns its path.
	Link(ctx context.Context, build gotool.Build) (string, error)
	Pace(ctx context.Context, build gotool.Build, b *Benchmark, study Study) (Pace, error)
	// Start returns when the first turn can begin. The caller must Close the series.
	Start(ctx context.Context, build gotool.Build, b *Benchmark, schedule Schedule) (Series, error)
}

// A Repeater is a Workload whose operations one process repeats as often as it is told.
type Repeater interface {
	Workload
	// Command builds b, and returns the process that runs it for n iterations.
	Command(ctx context.Context, build gotool.Build, b *Benchmark, n int) (proc.Command, error)
	// WithCounters returns a version with counters, by their first numbers, for Count to run the benchmarks in. The numbers are less than probe.Most.
	WithCounters(version edit.Snapshot, benchmarks []*Benchmark, counters map[int]instrument.Counter) edit.Snapshot
	// Count runs b for so many iterations, and counts the points whose numbers are less than limit.
	Count(ctx context.Context, version edit.Snapshot, b *Benchmark, iterations, limit int) (Counts, error)
}

// Counts say how often some points run.
type Counts struct {
	// PerOp has each point that ran. One that ran only in the set-up has about 0.
	PerOp   map[int]float64
	Whole   map[int]float64 // of a whole process, with its set-up
	NsPerOp float64         // with the counting
}

// An Observer is a Workload that gives answers, which can be compared.
type Observer interface {
	Workload
	Subject() Subject
	// Observe runs a version in a fresh process, with env added to its environment.
	Observe(ctx context.Context, version edit.Snapshot, env ...string) (Observation, error)
}

// A Subject is what an Observer runs.
type Subject struct {
	*Benchmark
	Dir      string                    // in which it runs
	Requests iter.Seq[traffic.Request] // whose secrets a service may log
}

// An Observation is what one run of a program or a service has shown of its behaviour.
type Observation struct {
	Answers []Answer
	Files   Files
}

// An Answer is what a program printed, or what a service replied to one request.
type Answer struct {
	Request traffic.Request
	replies.Reply
}

// Files are those that one run of a program has used.
type Files struct {
	// Known is false if the toolchain gave no way to follow them.
	Known  bool
	Opened []string // by their paths on the disk
	// Written are the files that it made or changed and left behind, by the paths at which they lie.
	Written []string
}

// A Series is a fixed number of turns of one benchmark, each taken on request.
type Series interface {
	// Next takes a turn, starting on the given core.
	Next(core byte) (Reading, error)
	// Close lets a benchmark whose turns are all taken end by itself, which may fail. Any other it stops.
	Close() error
}

// Alone is a Series that makes each run in a process of its own.
type Alone func() (Reading, error)

// Next implements Series.
func (run Alone) Next(byte) (Reading, error) { return run() }

// Close implements Series.
func (Alone) Close() error { return nil }

// ErrNoBenchmarks is the cause of the error when a version has none to run.
var ErrNoBenchmarks = errors.New("no benchmark")

// A Search says how to look for benchmarks.
type Search struct {
	// Budget is the time after which nothing more is started.
	Budget time.Duration
	// PastCrashes leaves out a benchmark that crashes or hangs, which is otherwise an error.
	// It is for old code, which the change at hand may be about to fix.
	PastCrashes bool
}

// A Discovery is what running each benchmark once has shown.
type Discovery struct {
	Benchmarks []*Benchmark
	LeftOut    []result.LeftOut
	Spent      time.Duration
	Failures   []*Failure // these are also left out
	// Skipped are the benchmarks and sub-benchmarks that skipped themselves, and
	// Unfinished the functions that the budget had no room for, in whole or in part.
	Skipped, Unfinished []result.BenchmarkName
	Units               Units
	Notes               []string // for the user
}

// OutOfTime is the reason for leaving out what the budget has no room for.
const OutOfTime = "no time left (raise --time, or narrow --bench)"

// LeaveOut notes why something is not run.
func (d *Discovery) LeaveOut(pkg *gotool.Package, name, reason string) {
	d.LeftOut = append(d.LeftOut, result.LeftOut{Package: pkg.ImportPath, Name: name, Reason: reason})
}

// A ProfileRequest says how to profile a benchmark, and how to charge its cost to lines.
type ProfileRequest struct {
	// Length is the benchmark's share of the time. A program or a service has a length of its own.
	Length time.Duration
	// TraceFile, if set, takes an execution trace. It is set for the profile that the user is shown.
	TraceFile string
	// IsWhole gives a program or a service the time that a profile with a trace gets.
	IsWhole bool
	// OnlyCPU spares a benchmark the runs that count allocations and waits.
	OnlyCPU bool
	Code    hotspot.Code
	Index   int // for the samples' Workload
	// LineFor finds a line for work that has none of the user's on its stack.
	LineFor func(hotspot.Stack) (at hotspot.Frame, from int, ok bool)
}

// A Profile is the cost of a benchmark, charged to lines.
type Profile struct {
	*hotspot.Ledger
	NsPerOp, BytesPerOp, AllocsPerOp float64
	Busy                             float64      // cores
	Starved                          float64      // see hotspot.Recording
	HeapSamples                      float64      // 0 if bytes are as good as exact
	Raw                              []RawProfile // that of CPU first
	IsTraced                         bool
	Notes                            []string

	// The rest is of a program or a service.

	Peak   int64 // its memory
	Load   *result.Load
	Routes routes.Requests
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
