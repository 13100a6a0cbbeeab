package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/tracing"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workload/service"
)

// usualWindow is how long a running process is profiled.
const usualWindow = 10 * time.Second

func (g *diagnoser) diagnoseRemote(ctx context.Context) error {
	g.Warn(g.options.Notes...)
	process, err := g.options.Remote.Dial(ctx, g.Progress)
	if err != nil {
		return err
	}
	defer process.Close()
	dir, err := os.MkdirTemp("", "hotline-")
	if err != nil {
		return err
	}
	proc.RemoveAtExit(dir)
	defer os.RemoveAll(dir)

	run, window := new(program.Run), cmp.Or(g.options.Window, usualWindow)
	g.Progress.Step(fmt.Sprintf("profiling %s for %v", process, window))
	err = service.Record(ctx, run, process, g.options.Remote.Load, window, usualWindow, filepath.Join(dir, "trace"))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		g.crash = fmt.Errorf("lost %s: %w", process, err)
	}
	g.Warn(run.Notes...)
	if err == nil {
		g.Warn(service.LoadNotes(run.Load)...)
	}
	if len(run.Profiles()) == 0 && run.Trace == "" {
		return cmp.Or(g.crash, fmt.Errorf("%s gave no profile\n%s", process, strings.Join(run.Notes, "\n")))
	}
	if err := g.StartRunFolder(); err != nil {
		return err
	}
	in, err := g.keepRemote(ctx, run)
	if err != nil {
		return err
	}
	in.name = process.String()
	if run.CPU != nil && len(run.CPU.Sample) < fewSamples {
		g.Warn("The process used little CPU, so its shares are rough. Profile it for longer with --time, or put it under load with --url and --rate.")
	}
	if err := g.diagnoseImported(ctx, in); err != nil {
		return err
	}
	g.diagnosis.Load = run.Load
	return g.KeepMatched()
}

// diagnoseFleet explains the merged profiles of many processes.
func (g *diagnoser) diagnoseFleet(ctx context.Context) error {
	scrape := *g.options.Fleet
	scrape.Window, scrape.Progress = cmp.Or(g.options.Window, usualWindow), g.Progress
	f, err := scrape.Run(ctx)
	if err == nil {
		err = g.StartRunFolder()
	}
	if err != nil {
		return err
	}
	g.Header.Warnings = f.Notes
	g.crash = context.Cause(ctx)
	if g.crash != nil {
		ctx = context.WithoutCancel(ctx) // to explain those that are done
	}
	in, err := g.keepRemote(ctx, &program.Run{Capture: f.Capture})
	if err != nil {
		return err
	}
	in.name = "the fleet"
	if err := g.diagnoseImported(ctx, in); err != nil {
		return err
	}
	g.diagnosis.Instances = f.Instances
	return g.KeepMatched()
}

// keepRemote saves a run's profiles before they are matched with source, which changes them.
func (g *diagnoser) keepRemote(ctx context.Context, run *program.Run) (in inputs, err error) {
	for _, raw := range workload.RawProfiles(&run.Capture) {
		if raw.Profile == nil {
			continue
		}
		file := rundir.File{Name: "profiles/" + raw.Kind + ".pprof", Kind: raw.Kind}
		if err := g.SaveProfile(file, analysis.Version{Snapshot: g.Disk()}, raw.Profile); err != nil {
			return in, err
		}
		in.profiles, in.files = append(in.profiles, hotspot.Whole(raw.Profile)), append(in.files, filepath.Join(g.Raw.Path(), file.Name))
	}
	if run.Trace == "" {
		return in, nil
	}
	if summary, err := tracing.Read(ctx, run.Trace); err != nil {
		g.Warn("The execution trace could not be read, so it is left out.")
	} else {
		summary.Workload = traffic.Redact(g.options.Remote.URL)
		in.traces = append(in.traces, summary)
	}
	return in, g.Raw.Move(rundir.File{Name: "traces/process.trace", Kind: rundir.KindTrace}, run.Trace)
}
