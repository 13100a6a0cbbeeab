package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
)

// profileAll profiles as many of the benchmarks as the budget allows.
func (d *diagnoser) profileAll(ctx context.Context, found workload.Discovery) (profiles []*analysis.Profiled, err error) {
	d.diagnosis.LeftOut = found.LeftOut
	leave := func(b *workload.Benchmark, reason string) {
		d.diagnosis.LeftOut = append(d.diagnosis.LeftOut, result.LeftOut{Package: b.Package.ImportPath, Name: b.Label, Reason: reason})
	}
	queue, budget := found.Benchmarks, cmp.Or(d.options.ProfileTime, d.options.Time)-found.Spent
	longest := cmp.Or(d.options.LongestProfile, analysis.LongestProfile)
	if time.Duration(len(queue))*(longest+analysis.ProfileOverhead) > budget {
		queue = workload.Spread(queue)
	}
	deadline := time.Now().Add(budget)
	for i, b := range queue {
		left := time.Until(deadline)
		length := cmp.Or(d.options.BenchTime, analysis.ProfileLength(left/time.Duration(len(queue)-i), longest))
		if len(profiles) > 0 && left < length+b.LeastProfilingTime() {
			leave(b, workload.OutOfTime)
			continue
		}
		d.Progress.StepOf(i, len(queue), "profiling "+b.Label)
		p, err := d.profileOne(ctx, b, len(profiles), length)
		failure, hasFailed := errors.AsType[*workload.Failure](err)
		isOnlyOneLeft := len(profiles) == 0 && i == len(queue)-1
		switch {
		case hasFailed && failure.Kind < workload.Crashed && !isOnlyOneLeft:
			leave(b, "it "+failure.Detail)
		case err != nil:
			return nil, workload.Explain(err)
		case p == nil:
			leave(b, "it spends no time in "+d.Project.Typed)
		default:
			profiles = append(profiles, p)
		}
	}
	return profiles, nil
}

// profileOne profiles, traces and keeps a benchmark. It returns nil for a borrowed one that a short profile shows to be of no interest.
func (d *diagnoser) profileOne(ctx context.Context, b *workload.Benchmark, index int, length time.Duration) (*analysis.Profiled, error) {
	if d.HasFocus() {
		p, err := d.Profile(ctx, d.Disk(), b, workload.ProfileRequest{Length: analysis.ShortestProfile / 3})
		if err != nil || !slices.ContainsFunc(p.Spots, func(spot *hotspot.Spot) bool { return d.InFocus(spot.File) }) {
			return nil, err
		}
	}
	dir, err := d.Project.TempDir("trace")
	if err != nil {
		return nil, err
	}
	request := workload.ProfileRequest{Length: length, Index: index, TraceFile: filepath.Join(dir, "trace")}
	p, err := d.Profile(ctx, d.Disk(), b, request)
	if p.Profile != nil && p.Output != nil {
		err = errors.Join(err, d.Raw.Save(rundir.File{Name: "output.txt", Kind: rundir.KindOutput}, p.Output))
	}
	if err != nil {
		return nil, err
	}
	d.Warn(p.Notes...)
	d.diagnosis.Load, d.crash = p.Load, p.Crash
	if p.Routes != nil {
		d.addRoutes(p.Raw[0].Profile, p.Routes, analysis.CodeOf(d.Project, d.Disk()))
	}
	if err := d.Keep(index+1, analysis.Version{Snapshot: d.Disk()}, p); err != nil || !p.IsTraced {
		return p, err
	}
	return p, d.addTrace(ctx, p, request.TraceFile, index)
}

func (d *diagnoser) listBenchmarks(profiles []*analysis.Profiled) {
	d.diagnosis.Benchmarks = analysis.DescribeBenchmarks(profiles)
	for _, p := range profiles {
		d.warnOfBlindSpots(p)
	}
	d.warnOfTestCode(profiles)
}

const fewSamples = 25 // of CPU

// warnOfBlindSpots says when a benchmark's findings cannot be the whole story.
func (d *diagnoser) warnOfBlindSpots(p *analysis.Profiled) {
	const idle = 0.25
	d.warnOfDeepStacks(p)
	switch {
	case p.Starved > p.Busy:
		d.Warn(fmt.Sprintf("The machine is busy, and gave %s a core for only %.0f%% of its time. Its time is too long, but its shares hold.", p.Label, 100*p.Busy))
	case p.Busy+p.Starved < idle && p.Own.Wait < analysis.LeastShare:
		d.Warn(fmt.Sprintf("%s is on the CPU for only %.0f%% of its time. The rest is sleep, I/O or waiting for a core on a busy machine, which profiles do not show.", p.Label, 100*p.Busy))
	case p.CPUSamples < fewSamples:
		d.Warn(fmt.Sprintf("%s gave only %s, so its CPU shares are rough.", p.Label, result.Count(p.CPUSamples, "CPU sample")))
	}
}

func (d *diagnoser) warnOfDeepStacks(p *analysis.Profiled) {
	const noticeable = 0.05
	for _, part := range []struct {
		share float64
		fate  string
	}{
		{p.Deep.Placed, "It is charged to the only line of yours that other samples show to call that code."},
		{p.Deep.Lost, "No line of yours can be charged with it. An input that is nested less deeply would show the line."},
	} {
		if part.share >= noticeable {
			d.Warn(fmt.Sprintf("In %s, %.0f%% of the CPU is in stacks that are deeper than the %d frames that Go's profiler keeps. %s", p.Title(), 100*part.share, hotspot.DeepestStack, part.fate))
		}
	}
}

// warnOfTestCode names the benchmarks that hardly run the user's code.
func (d *diagnoser) warnOfTestCode(profiles []*analysis.Profiled) {
	const mostly = 0.8
	own := slices.DeleteFunc(slices.Clone(profiles), func(p *analysis.Profiled) bool { return p.Harness.CPU <= mostly || p.Name == workload.TestsBenchmark })
	if len(own) == 0 {
		return
	}
	p := own[0]
	text := fmt.Sprintf("%s spends %.0f%% of its CPU in test code, most at %s:%d, which is not reported.", p.Label, 100*p.Harness.CPU, d.Project.Relative(p.HarnessLine.File), p.HarnessLine.Line)
	if len(own) > 1 {
		text += fmt.Sprintf(" This is also true of %s.", result.Count(len(own)-1, "other benchmark"))
	}
	d.Warn(text)
}
