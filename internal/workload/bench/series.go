package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/rt/gate"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Link implements workload.Workload.
func (s *Suite) Link(ctx context.Context, build gotool.Build) (string, error) {
	return s.Project.Binary(ctx, build)
}

// Start implements workload.Workload, for a version that Timed has returned.
func (s *Suite) Start(ctx context.Context, build gotool.Build, b *workload.Benchmark, schedule workload.Schedule) (workload.Series, error) {
	if schedule.Divided {
		return s.startDivided(ctx, build, b, schedule)
	}
	return s.startRuns(ctx, build, b, schedule)
}

// A gated is a process that package gate holds between its turns.
type gated struct {
	pid     int // set before the first event
	release *os.File
	events  chan workload.Reading // one with no iterations tells that the benchmark waits
	stop    context.CancelFunc
	// These are set before events is closed. err says what went wrong, should a reading be missing.
	err      error
	exitedOK bool
}

// startGated starts cmd. read turns a line of its output into an event, if it is one.
func (s *Suite) startGated(ctx context.Context, cmd proc.Command, b *workload.Benchmark, read func(pid int, line string) (workload.Reading, bool)) (*gated, error) {
	stdin, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	g := &gated{release: release, events: make(chan workload.Reading), stop: stop}
	cmd.Env, cmd.Stdin = append(cmd.Env, gate.Variable+"="+b.Name), stdin
	started := make(chan struct{})
	cmd.Started = func(pid int) { g.pid = pid; close(started) }
	cmd.Watch = func(line string) bool {
		<-started
		event, ok := read(g.pid, line)
		if ok {
			select {
			case g.events <- event:
			case <-ctx.Done():
			}
		}
		return ok
	}
	go func() {
		defer close(g.events)
		defer stdin.Close()
		outcome, err := proc.Run(ctx, cmd)
		if g.err = err; err == nil {
			g.err, g.exitedOK = s.failure(b.Package, b.Label, outcome, cmd.Timeout), outcome.OK()
		}
	}()
	return g, nil
}

// let starts a turn. If the process has died, events says how.
func (g *gated) let(core byte) { _, _ = g.release.Write([]byte{core}) }

// Close ends the process.
func (g *gated) Close() error {
	g.stop()
	for range g.events {
	}
	return g.release.Close()
}

// wholeRuns is the series in which each turn is a run of the benchmark's function.
type wholeRuns struct{ *gated }

func (s *Suite) startRuns(ctx context.Context, build gotool.Build, b *workload.Benchmark, schedule workload.Schedule) (workload.Series, error) {
	cmd, err := s.Command(ctx, build, b, schedule.Iterations)
	if err != nil {
		return nil, err
	}
	cmd.Args = append(cmd.Args, "-test.count="+strconv.Itoa(schedule.Turns))
	// Between runs the runtime returns memory, and faulting it in again would
	// be much of a short run. The user's own setting, if any, comes later and wins.
	cmd.Env = append(cmd.Env, strings.TrimSuffix("GODEBUG=madvdontneed=0,"+os.Getenv("GODEBUG"), ","))
	cmd.Timeout += 4 * schedule.Expected
	var cpu, wall time.Duration
	var peak int64
	g, err := s.startGated(ctx, cmd, b, func(pid int, line string) (workload.Reading, bool) {
		if used, ok := strings.CutPrefix(line, gate.Used); ok {
			_, _ = fmt.Sscan(used, &cpu, &wall)         // the gate wrote it
			peak = max(peak, proc.UsageOf(pid).PeakRSS) // after its last run, it may be gone
		}
		name, reading, ok := parseResult(line, b.Procs)
		reading.CPU, reading.Wall, reading.Peak = cpu, wall, peak
		return reading, line == gate.Waiting || ok && b.IsCalled(name)
	})
	if err != nil {
		return nil, err
	}
	switch event, alive := <-g.events; {
	case !alive:
		return nil, errors.Join(g.err, g.Close())
	case event.Iterations > 0: // its function is not in a test file, so it has no gate
		return workload.Alone(func() (workload.Reading, error) { return s.Run(ctx, build, b, schedule.Iterations, schedule.Expected) }), g.Close()
	}
	return wholeRuns{g}, nil
}

// Next returns when the process is waiting again, or gone.
func (w wholeRuns) Next(core byte) (workload.Reading, error) {
	var reading workload.Reading
	// Before a run proper, the testing package may make one of a single iteration.
	for reading.Iterations == 0 {
		w.let(core)
		event, alive := <-w.events
		if !alive {
			return workload.Reading{}, w.err
		}
		reading = event
	}
	<-w.events
	return reading, nil
}
