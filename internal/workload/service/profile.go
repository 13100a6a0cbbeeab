package service

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// Profile implements workload.Workload.
func (s Service) Profile(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, request workload.ProfileRequest) (*workload.Profile, error) {
	const usual, again, part = 5 * time.Second, 3 * time.Second, 2 * time.Second
	length := cmp.Or(s.Window, usual)
	if s.Window == 0 && s.load.Requests.Len() > 1 { // each route needs samples of its own
		length *= 2
	}
	if request.TraceFile == "" && !request.IsWhole {
		length = min(length, again)
	} else {
		s.Progress.Step(fmt.Sprintf("starting %s, and profiling it under load for %v", b.Label, length))
	}
	run, p, err := s.ProfileWith(ctx, version, request, func(i *program.Instance, run *program.Run) error {
		if request.TraceFile != "" {
			run.Patterns = s.patternsIn(version)
			if err := i.LabelPaths(ctx); err != nil {
				return err
			}
		}
		if err := s.start(ctx, i); err != nil {
			return err
		}
		if _, err := s.warmUp(ctx, i, min(length/4, time.Second)); err != nil {
			return err
		}
		return Record(ctx, run, i, LoadFor(i, s.load), length, part, request.TraceFile)
	})
	if err != nil {
		return p, err
	}
	// The window is a little shorter than the load.
	requests := max(1, min(run.Load.Rate*run.Wall.Seconds(), float64(run.Load.Requests)))
	s.Charge(p, run, requests, request)
	p.NsPerOp, p.Busy = float64(run.After.CPU-run.Before.CPU)/requests, 1
	if p.Crash == nil {
		p.Notes = append(p.Notes, LoadNotes(run.Load)...)
	}
	return p, nil
}

// Record profiles a process for d and then traces it, under a load if one is given.
func Record(ctx context.Context, run *program.Run, p live.Process, o *load.Options, d, part time.Duration, traceFile string) (err error) {
	before := pathsOf(ctx, p)
	run.Load, err = UnderLoad(ctx, o, d, func() error { return run.Record(ctx, p, d, part) })
	labelRoutes(run, o, before, pathsOf(ctx, p))
	if run.Wall = run.After.At.Sub(run.Before.At); err != nil || traceFile == "" {
		return err
	}
	if o != nil { // go on where it ended
		o = o.After(run.Load.Requests)
		o.Rate.From = o.Rate.To
	}
	_, err = UnderLoad(ctx, o, 0, func() error { return run.RecordTrace(ctx, p, min(time.Second, d), traceFile) })
	return err
}

// LoadFor returns a load, which may be nil, as it goes on for an instance that has had some of it.
func LoadFor(i *program.Instance, o *load.Options) *load.Options {
	if o == nil {
		return nil
	}
	return o.After(i.Served)
}

// UnderLoad sends a load, if there is one, for as long as work takes. A ramp rises over span, and is then held.
func UnderLoad(ctx context.Context, o *load.Options, span time.Duration, work func() error) (*result.Load, error) {
	if o == nil {
		return nil, work()
	}
	endless := *o
	endless.RampTime, endless.Sweeps = span, true
	generator, err := load.Prepare(ctx, endless)
	if err != nil {
		return nil, err
	}
	loading, stop := context.WithCancel(ctx)
	defer stop()
	var l *result.Load
	var sending errgroup.Group
	sending.Go(func() (err error) {
		l, err = generator.Run(loading, nil)
		return err
	})
	err = work()
	stop()
	if err = cmp.Or(err, sending.Wait()); l != nil {
		l.Interrupted = false // that was the plan
	}
	return l, err
}

// LoadNotes says how a load fell short of what was asked for.
func LoadNotes(l *result.Load) (notes []string) {
	if l == nil {
		return nil
	}
	if failed := l.Requests - l.Succeeded; 100*failed > l.Requests {
		notes = append(notes, fmt.Sprintf("%s of %s requests did not succeed (%s), so the results are partly those of errors.", result.Grouped(failed), result.Grouped(l.Requests), strings.Join(l.Errors, "; ")))
	}
	if l.Stalled > 0 {
		notes = append(notes, fmt.Sprintf("The service stopped answering: no reply came in the last %v, with %s waiting.", l.Stalled.Round(100*time.Millisecond), result.Count(int(l.Abandoned), "request")))
	} else if 10*l.Unsent > l.Requests && l.Failures[result.Timeout] == 0 {
		notes = append(notes, fmt.Sprintf("The service did not keep up: it got %s requests a second. Use a lower --rate to see it when it is not overloaded.", result.Grouped(int64(l.Rate))))
	}
	return notes
}
