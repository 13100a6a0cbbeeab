package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/profile/routes"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Run is one profiled run of a program or a service.
type Run struct {
	live.Capture
	Load *result.Load // in the window of the profiles
	// Patterns are those of the routes, as far as the source shows them.
	Patterns []string
	Routes   routes.Requests // in that window too
	Wall     time.Duration
	// CutShort means that a program was stopped, as its time was up.
	CutShort bool
}

// HeapSampling gives a second's run enough samples, at under 2% of its CPU.
const HeapSampling = 128 << 10

// Profile implements workload.Workload. It is of the whole run, but of no more than Limit.
func (p Program) Profile(ctx context.Context, version edit.Snapshot, b *workload.Benchmark, request workload.ProfileRequest) (*workload.Profile, error) {
	length := p.Limit
	if request.TraceFile != "" || request.IsWhole {
		length = cmp.Or(p.Window, length)
		p.Progress.Step("running " + b.Label)
	}
	var exitCode int
	run, profile, err := p.ProfileWith(ctx, version, request, func(i *Instance, run *Run) error {
		err := i.Explain(i.captureProgram(ctx, run, length, request.TraceFile))
		exitCode = i.Close().ExitCode
		return err
	})
	if err != nil {
		return profile, err
	}
	p.Charge(profile, run, 1, request)
	if run.CutShort {
		profile.CutShort = fmt.Errorf("%s did not finish in %v, and only a program that ends can be measured\n%s", b.Label, length, moreTime)
		profile.Notes = append(profile.Notes, fmt.Sprintf("%s was stopped after %v (--time). If it is a service, --url puts it under load.", b.Label, length))
	} else if exitCode != 0 && profile.Crash == nil {
		profile.Notes = append(profile.Notes, p.StatusNote(exitCode, string(profile.Output)))
	}
	return profile, nil
}

// ProfileWith launches a version, and has record fill in the run. After a crash it goes on with
// what has been collected, if the profile is one to show. The caller must Charge the profile.
func (m *Main) ProfileWith(ctx context.Context, version edit.Snapshot, request workload.ProfileRequest, record func(*Instance, *Run) error) (*Run, *workload.Profile, error) {
	i, err := m.LaunchVersion(ctx, gotool.Build{Snapshot: version}, nil)
	if err != nil {
		return nil, nil, err
	}
	defer i.Close()
	run := new(Run)
	if err = cmp.Or(i.SampleHeap(ctx, HeapSampling), i.SampleWaits(ctx)); err == nil {
		err = record(i, run)
	}
	crash := i.Explain(err)
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	profile := &workload.Profile{Output: append([]byte{}, i.Output()...), Load: run.Load, Routes: run.Routes, Notes: run.Notes}
	if crash == nil {
		_, err := os.Stat(run.Trace)
		profile.IsTraced = err == nil
		return run, profile, nil
	}
	if len(run.Profiles()) == 0 || request.TraceFile == "" {
		return nil, profile, crash
	}
	profile.Crash = workload.Explain(crash)
	profile.Notes = slices.Insert(profile.Notes, 0, fmt.Sprintf("%s ended early, so these findings are from its first %v.", m.Benchmark.Label, run.Wall.Round(time.Second)))
	return run, profile, nil
}

// Charge fills in p from a run of so many operations.
func (m *Main) Charge(p *workload.Profile, run *Run, operations float64, request workload.ProfileRequest) {
	workload.NameOriginals(m.Project, run.Profiles()...)
	var profiles []hotspot.Imported
	for _, whole := range run.Profiles() {
		profiles = append(profiles, hotspot.Whole(whole))
	}
	p.Ledger, _ = hotspot.ChargeImported(profiles, request.Code, request.Index)
	p.ChargeOrphans(request.LineFor)

	bytes, objects := run.Allocated()
	p.Raw, p.Peak = workload.RawProfiles(&run.Capture), run.After.PeakRSS
	p.NsPerOp, p.Busy = float64(run.Wall), float64(run.After.CPU-run.Before.CPU)/float64(max(run.Wall, 1))
	p.BytesPerOp, p.AllocsPerOp = math.Round(bytes/operations), math.Round(objects/operations)
	if run.Heap != nil && run.Heap.Period > 0 {
		p.HeapSamples = bytes / float64(run.Heap.Period)
	}
}

// StatusNote tells the user of a run that ended with an error.
func (m *Main) StatusNote(code int, output string) string {
	text := fmt.Sprintf("%s exited with status %d.", m.Benchmark.Label, code)
	if end := workload.LastLines(output); end != "" {
		text += " The end of its output:\n" + end
	}
	return text
}

// captureProgram takes all from one run, which may have side effects.
func (i *Instance) captureProgram(ctx context.Context, run *Run, d time.Duration, traceFile string) error {
	const longestTrace, firstPart = 3 * time.Second, 2 * time.Second
	if err := run.Begin(ctx, i); err != nil {
		return err
	}
	var tracing errgroup.Group
	defer tracing.Wait()
	if traceFile != "" {
		finish, err := i.BeginTrace(ctx, traceFile)
		if err != nil {
			return err
		}
		run.Trace = traceFile
		tracing.Go(func() error { return finish(min(d, longestTrace)) })
	}
	finish, err := i.BeginCPU(ctx)
	if err == nil {
		err = i.Run(ctx)
	}
	ended := make(chan time.Time, 1)
	go func() {
		select {
		case <-i.Exiting():
		case <-i.Ended():
		}
		ended <- time.Now()
	}()
	// In parts, so that a crash loses only the last; they grow, as each leaves a gap.
	for part := firstPart; err == nil; part *= 2 {
		var cpu *profile.Profile
		if cpu, err = finish(min(part, d-time.Since(i.Started))); err != nil {
			break
		}
		run.CutShort, run.Wall = !i.IsOver() && time.Since(i.Started) >= d, time.Since(i.Started)
		isLast := i.IsOver() || run.CutShort
		if !isLast {
			finish, err = i.BeginCPU(ctx)
		}
		if err = cmp.Or(err, run.AddCPU(cpu), run.Update(ctx, i)); isLast {
			break
		}
	}
	if err == nil && !run.CutShort {
		run.Wall = (<-ended).Sub(i.Started)
	}
	if traceErr := tracing.Wait(); !errors.Is(err, live.ErrGone) {
		err = cmp.Or(err, traceErr)
	}
	return err
}
