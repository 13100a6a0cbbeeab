// Package watch is "hotline watch". It follows a process over time, and names the lines that hold or leak its memory.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/leaks"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workload/service"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Options say what to watch. Remote, if set, stands in for the target, and Source is where its code is.
type Options struct {
	command.Output
	command.Target
	Remote   *command.Remote
	Source   string
	Duration time.Duration // 0 for until the program exits, or the context ends
	Show     func(target string, samples []result.Vitals)
	// HasDefaultRate means that the user asked for no rate.
	HasDefaultRate bool
}

type watcher struct {
	*analysis.Analyzer
	options       Options
	search        analysis.SourceSearch
	record        leaks.Record
	result        result.Watch
	crash         error
	hasFailed     bool // the program has exited with an error
	wasTurnedAway bool
}

// Run follows a program, a service or a remote process, and says whether it leaks. The end of ctx
// ends the watching, not the command. After a crash, it returns both a result and an error.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Watch, error) {
	job := command.Begin(ws, "watch", options.Output)
	defer job.Close()
	w := &watcher{Analyzer: &analysis.Analyzer{Job: job}, options: options, search: analysis.SourceSearch{Dir: options.Source, Build: options.Build}}
	if err := w.search.Check(ws); err != nil {
		return nil, err
	}
	if options.Remote != nil {
		w.Warn(options.Notes...)
		w.crash = w.followRemote(ctx)
	} else {
		w.crash = w.followProgram(ctx)
	}
	if len(w.record.Samples) == 0 {
		return nil, w.crash
	}
	w.Progress.Step("reading the lines that hold memory")
	if err := w.conclude(context.WithoutCancel(ctx)); err != nil {
		return nil, errors.Join(w.crash, err)
	}
	w.result.Header = w.Header
	return &w.result, errors.Join(w.crash, w.Raw.SaveResult(&w.result))
}

func (w *watcher) follow(ctx context.Context, p live.Process, under *load.Options) (err error) {
	const usualRamp = time.Minute
	w.result.Load, err = service.UnderLoad(ctx, under, cmp.Or(w.options.Duration, usualRamp), func() error {
		return w.record.Follow(ctx, p, w.options.Duration, func(r *leaks.Record) { w.options.Show(w.result.Target, r.Samples) })
	})
	if err == nil && w.result.Load != nil {
		w.wasTurnedAway = load.WasTurnedAway(context.WithoutCancel(ctx), *under, w.result.Load)
	}
	return err
}

func (w *watcher) followRemote(ctx context.Context) error {
	process, err := w.options.Remote.Dial(ctx, w.Progress)
	if err != nil {
		return err
	}
	defer process.Close()
	if err := w.StartRunFolder(); err != nil {
		return err
	}
	w.result.Target = process.String()
	if err := w.follow(ctx, process, w.options.Remote.Load); errors.As(err, new(*live.Refusal)) {
		return fmt.Errorf("cannot read the heap profile of %s: %w", process, err)
	} else if err != nil {
		return fmt.Errorf("lost %s: %w", process, err)
	}
	return nil
}

func (w *watcher) followProgram(ctx context.Context) error {
	// A slow leak must show in the heap profile within seconds.
	const heapSampling = 32 << 10
	if err := w.Open(ctx, w.options.Target); err != nil {
		return err
	}
	process := w.Workload.(program.Process)
	main := process.Launcher()
	w.result.Target = main.Benchmark.Label
	if _, err := w.Discover(ctx, w.Disk(), 0); err != nil {
		return err
	}
	i, err := main.LaunchVersion(ctx, gotool.Build{Snapshot: w.Disk()}, nil)
	if err != nil {
		return err
	}
	defer i.Close()
	if err := w.StartRunFolder(); err != nil {
		return err
	}
	if err = cmp.Or(i.SampleHeap(ctx, heapSampling), process.Ready(ctx, i)); err == nil {
		err = w.follow(ctx, i, w.options.Load)
	}
	w.result.Exited = i.IsOver()
	err = i.Explain(err)
	if code := i.Close().ExitCode; err == nil && w.result.Exited && code != 0 {
		w.hasFailed = true
		w.Warn(main.StatusNote(code, i.Output()))
	}
	return errors.Join(err, w.Raw.Save(rundir.File{Name: "output.txt", Kind: rundir.KindOutput}, []byte(i.Output())))
}
