package diagnose

import (
	"cmp"
	"context"
	"errors"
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

func (d *diagnoser) diagnoseRemote(ctx context.Context) error {
	d.Warn(d.options.Notes...)
	process, err := d.options.Remote.Dial(ctx, d.Progress)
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

	run, window := new(program.Run), cmp.Or(d.options.Window, usualWindow)
	d.Progress.Step(fmt.Sprintf("profiling %s for %v", process, window))
	err = service.Record(ctx, run, process, d.options.Remote.Load, window, usualWindow, filepath.Join(dir, "trace"))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		d.crash = fmt.Errorf("lost %s: %w", process, err)
	}
	d.Warn(run.Notes...)
	if err == nil {
		d.Warn(service.LoadNotes(run.Load)...)
	}
	if len(run.Profiles()) == 0 && run.Trace == "" {
		return cmp.Or(d.crash, fmt.Errorf("%s gave no profile\n%s", process, strings.Join(run.Notes, "\n")))
	}
	if err := d.StartRunFolder(); err != nil {
		return err
	}
	in, err := d.keepRemote(ctx, run)
	if err != nil {
		return err
	}
	in.name = process.String()
	if run.CPU != nil && len(run.CPU.Sample) < fewSamples {
		d.Warn("The process used little CPU, so its shares are rough. Profile it for longer with --time, or put it under load with --url and --rate.")
	}
	if err := d.diagnoseImported(ctx, in); err != nil {
		return err
	}
	d.diagnosis.Load = run.Load
	d.addRoutes(run.CPU, run.Routes, d.Matching)
	d.crash = errors.Join(d.crash, d.KeepMatched())
	return nil
}

// diagnoseFleet explains the merged profiles of many processes.
func (d *diagnoser) diagnoseFleet(ctx context.Context) error {
	scrape := *d.options.Fleet
	scrape.Window, scrape.Progress = cmp.Or(d.options.Window, usualWindow), d.Progress
	f, err := scrape.Run(ctx)
	if err == nil {
		err = d.StartRunFolder()
	}
	if err != nil {
		return err
	}
	d.Header.Warnings = f.Notes
	d.crash = context.Cause(ctx)
	if d.crash != nil {
		ctx = context.WithoutCancel(ctx) // to explain those that are done
	}
	in, err := d.keepRemote(ctx, &program.Run{Capture: f.Capture})
	if err != nil {
		return err
	}
	in.name = "the fleet"
	if err := d.diagnoseImported(ctx, in); err != nil {
		return err
	}
	d.diagnosis.Instances = f.Instances
	d.crash = errors.Join(d.crash, d.KeepMatched())
	return nil
}

// keepRemote saves a run's profiles before they are matched with source, which changes them.
func (d *diagnoser) keepRemote(ctx context.Context, run *program.Run) (in inputs, err error) {
	for _, raw := range workload.RawProfiles(&run.Capture) {
		if raw.Profile == nil {
			continue
		}
		file := rundir.File{Name: "profiles/" + raw.Kind + ".pprof", Kind: raw.Kind}
		if err := d.SaveProfile(file, analysis.Version{Snapshot: d.Disk()}, raw.Profile); err != nil {
			return in, err
		}
		in.profiles, in.files = append(in.profiles, hotspot.Whole(raw.Profile)), append(in.files, filepath.Join(d.Raw.Path(), file.Name))
	}
	if run.Trace == "" {
		return in, nil
	}
	if summary, err := tracing.Read(ctx, run.Trace); err != nil {
		d.Warn("The execution trace could not be read, so it is left out.")
	} else {
		summary.Workload = traffic.Redact(d.options.Remote.URL)
		in.traces = append(in.traces, summary)
	}
	return in, d.Raw.Move(rundir.File{Name: "traces/process.trace", Kind: rundir.KindTrace}, run.Trace)
}
