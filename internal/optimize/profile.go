package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// A profiled is a benchmark with its cost charged to lines. Its index among
// its fellows is the Workload of its samples.
type profiled struct {
	*workload.Benchmark // nil for imported profiles
	*hotspot.Ledger
	files                            string // the imported ones
	each                             string // what an operation is, if not what its kind says
	nsPerOp, bytesPerOp, allocsPerOp float64
	busy                             float64
	heapSamples                      float64      // 0 if bytes are as good as exact
	peak                             int64        // the memory of a program
	raw                              []rawProfile // that of CPU first
	traces                           []traced
}

// A rawProfile is one as it was recorded. It is nil if it could not be.
type rawProfile struct {
	kind string
	*profile.Profile
}

func (p *profiled) isImported() bool { return p.Benchmark == nil }

func (p *profiled) name() string {
	if p.isImported() {
		return p.files
	}
	return p.Label
}

// The time for which one benchmark is profiled, and what its other runs take.
const (
	longestProfile  = 2 * time.Second
	shortestProfile = 500 * time.Millisecond
	profileOverhead = 500 * time.Millisecond
)

// profileAll profiles as many of the benchmarks as the budget allows.
func (s *session) profileAll(ctx context.Context, found workload.Discovery, budget time.Duration) ([]*profiled, []result.LeftOut, error) {
	var profiles []*profiled
	leftOut := found.LeftOut
	leave := func(b *workload.Benchmark, reason string) {
		leftOut = append(leftOut, result.LeftOut{Package: b.Package.ImportPath, Name: b.Label, Reason: reason})
	}
	queue := found.Benchmarks
	if time.Duration(len(queue))*(longestProfile+profileOverhead) > budget {
		queue = workload.Spread(queue)
	}
	code := newProjectCode(s.project, s.disk())
	deadline := time.Now().Add(budget)
	for i, b := range queue {
		left := time.Until(deadline)
		length := s.profileLength(left/time.Duration(len(queue)-i), longestProfile)
		if len(profiles) > 0 && left < length+b.LeastProfilingTime() {
			leave(b, workload.OutOfTime)
			continue
		}
		s.Progress.StepOf(i, len(queue), "profiling "+b.Label)
		var p *profiled
		relevant, err := s.reachesFocus(ctx, code, b)
		if relevant {
			p, err = s.profile(ctx, s.disk(), code, b, len(profiles), length)
		}
		if failure, ok := errors.AsType[*workload.Failure](err); ok && failure.Kind < workload.Crashed && (len(profiles) > 0 || i < len(queue)-1) {
			leave(b, "it "+failure.Detail)
			continue
		} else if err != nil {
			return nil, nil, explain(err)
		}
		if !relevant {
			leave(b, "it spends no time in "+strings.Join(s.Targets, " "))
			continue
		}
		profiles = append(profiles, p)
		if err := cmp.Or(s.keep(len(profiles), version{tree: s.disk()}, p), s.traceBenchmark(ctx, p, code, len(profiles)-1)); err != nil {
			return nil, nil, err
		}
	}
	return profiles, leftOut, nil
}

// reachesFocus tells by a short profile whether a borrowed benchmark is worth a long one.
func (s *session) reachesFocus(ctx context.Context, code hotspot.Code, b *workload.Benchmark) (bool, error) {
	if s.focus == nil {
		return true, nil
	}
	p, err := s.profile(ctx, s.disk(), code, b, 0, shortestProfile/3)
	return err == nil && slices.ContainsFunc(p.Spots, func(spot *hotspot.Spot) bool { return s.inFocus(spot.File) }), err
}

// profileLength returns how long to profile a benchmark that may take slot in all.
func (s *session) profileLength(slot, longest time.Duration) time.Duration {
	return cmp.Or(s.BenchTime, max(shortestProfile, min(longest, slot-profileOverhead)))
}

func (s *session) profile(ctx context.Context, tree edit.Snapshot, code hotspot.Code, b *workload.Benchmark, index int, length time.Duration) (*profiled, error) {
	if b.Program != nil {
		return s.profileProgram(ctx, tree, code, index)
	}
	rec, err := s.runner.Profile(ctx, tree, b, length)
	if err != nil {
		return nil, err
	}
	return &profiled{
		Benchmark: b, Ledger: hotspot.Charge(rec, code, index), nsPerOp: rec.NsPerOp, bytesPerOp: rec.BytesPerOp, allocsPerOp: rec.AllocsPerOp, busy: rec.Busy,
		raw: []rawProfile{{"cpu", rec.CPU.Run}, {"allocs", rec.Heap.Run}, {"block", rec.Block}, {"mutex", rec.Mutex}},
	}, nil
}

// traceBenchmark goes without a trace if the benchmark fails with one, as when it takes its own.
func (s *session) traceBenchmark(ctx context.Context, p *profiled, code hotspot.Code, index int) error {
	dir, err := s.project.TempDir("trace")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "trace")
	if taken, err := s.runner.Trace(ctx, s.disk(), p.Benchmark, p.nsPerOp, path); !taken {
		if time.Duration(p.nsPerOp) > workload.LongestTraced {
			s.warn(fmt.Sprintf("An operation of %s is too long to trace, so tiny goroutines and GC pressure were not looked for.", p.Label))
		}
		if errors.As(err, new(*workload.Failure)) {
			return nil
		}
		return err
	}
	return s.addTrace(ctx, index+1, p, path, code, index)
}

// follow moves the profiles' lines as changes move those of the code. Unless it
// is kept, the cost of a changed line is unknown until the next profile.
func follow(profiles []*profiled, changes []edit.Change, keepChanged bool) {
	for _, c := range changes {
		hunks := edit.Compare(c.Before, c.After)
		for i, p := range profiles {
			moved, ledger := *p, *p.Ledger
			moved.Ledger, ledger.Spots = &ledger, nil
			for _, spot := range p.Spots {
				if next, unchanged := spot.Moved(c.Path, hunks.Follow); unchanged || keepChanged {
					ledger.Spots = append(ledger.Spots, next)
				}
			}
			profiles[i] = &moved
		}
	}
}

// runs reports whether the profile shows any of the lines running.
func (p *profiled) runs(file string, lines edit.Span) bool {
	return slices.ContainsFunc(p.Spots, func(spot *hotspot.Spot) bool {
		return spot.File == file && lines.Contains(spot.Line) || slices.ContainsFunc(spot.Samples, func(sample hotspot.Sample) bool {
			return slices.ContainsFunc(sample.Callers, func(f hotspot.Frame) bool { return f.File == file && lines.Contains(f.Line) })
		})
	})
}
