// Package watch is "hotline watch". It follows a process over time, and names the lines that hold or leak its memory.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/holders"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/leaks"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload"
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
	// MayPause allows stopping a remote process for a moment, to find what holds a leak.
	MayPause bool
}

type watcher struct {
	*analysis.Analyzer
	options       Options
	search        analysis.SourceSearch
	record        leaks.Record
	code          hotspot.Code
	window        *profile.Profile // the heap, with what was allocated while it was watched
	evidence      leaks.Evidence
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
	follow := w.followProgram
	if options.Remote != nil {
		w.Warn(options.Notes...)
		follow = w.followRemote
	}
	if err := follow(ctx); err != nil || len(w.record.Samples) == 0 {
		return nil, errors.Join(w.crash, err)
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
		w.crash = fmt.Errorf("cannot read the heap profile of %s: %w", process, err)
	} else if err != nil {
		w.crash = fmt.Errorf("lost %s: %w", process, err)
	}
	return w.examine(context.WithoutCancel(ctx), holders.Process{PID: process.PID()})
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
	i, err := main.LaunchVersion(ctx, gotool.Build{Snapshot: w.Disk(), Debug: true}, nil)
	if err != nil {
		return err
	}
	defer i.Close()
	if err := w.StartRunFolder(); err != nil {
		return err
	}
	if err = cmp.Or(i.SampleHeap(ctx, heapSampling), process.Ready(ctx, i)); err == nil {
		err = w.follow(ctx, i, service.LoadFor(i, w.options.Load))
	}
	w.result.Exited = i.IsOver()
	w.crash = i.Explain(err)
	if err := w.examine(context.WithoutCancel(ctx), holders.Process{PID: i.PID(), IsChild: true}); err != nil {
		return err
	}
	if code := i.Close().ExitCode; w.crash == nil && w.result.Exited && code != 0 {
		w.hasFailed = true
		w.Warn(main.StatusNote(code, i.Output()))
	}
	w.crash = errors.Join(w.crash, w.Raw.Save(rundir.File{Name: "output.txt", Kind: rundir.KindOutput}, []byte(i.Output())))
	return nil
}

// examine matches the record with the source, and finds its leaks while the process is still there to ask.
func (w *watcher) examine(ctx context.Context, p holders.Process) (err error) {
	if len(w.record.Samples) == 0 {
		return nil
	}
	if w.window, err = w.record.HeapInWindow(); err != nil {
		return err
	}
	creators := w.record.Creators()
	var all []hotspot.Imported
	for _, raw := range []workload.RawProfile{{Kind: "heap", Profile: w.record.Heap}, {Kind: "goroutine", Profile: w.record.Goroutines}, {Profile: w.window}, {Profile: creators}} {
		if raw.Profile == nil {
			continue
		}
		if all = append(all, hotspot.Whole(raw.Profile)); raw.Kind != "" {
			if err := w.SaveProfile(rundir.File{Name: "profiles/" + raw.Kind + ".pprof", Kind: raw.Kind}, analysis.Version{Snapshot: w.Disk()}, raw.Profile); err != nil {
				return err
			}
		}
	}
	if w.options.Remote == nil {
		w.code = analysis.CodeOf(w.Project, w.Disk())
	} else if err := w.FindSource(ctx, all, w.search); err != nil {
		return err
	} else {
		w.Matching.Apply()
		if w.code = w.Matching; w.KeepMatched() != nil {
			w.Warn("The source could not be saved in the run folder.")
		}
	}
	w.evidence = w.record.Examine(w.code, creators)
	w.listLeaks(ctx, p)
	return nil
}

// conclude gives the verdict, and the findings.
func (w *watcher) conclude(ctx context.Context) (err error) {
	r := &w.result
	r.Duration, r.Samples, r.GC = w.record.Duration(), w.record.Samples, w.record.GC()
	w.Warn(w.record.Notes...)
	if w.crash == nil {
		w.Warn(service.LoadNotes(r.Load)...)
	}
	j := w.evidence.Judge(leaks.Run{Load: r.Load, Failed: w.hasFailed || w.crash != nil, HasDefaultRate: w.options.HasDefaultRate, WasTurnedAway: w.wasTurnedAway})
	r.Verdict, r.Reason, r.Doubt, r.Memory = j.Verdict, j.Reason, j.Doubt, w.record.Memory()
	if w.record.Goroutines != nil && w.Book != nil {
		ledger, _ := hotspot.ChargeImported([]hotspot.Imported{hotspot.Whole(w.record.Goroutines)}, w.code, 0)
		defer w.Draw(analysis.Version{Snapshot: w.Disk()}, analysis.Imported(r.Target, ledger))
	}
	if w.window != nil {
		r.Findings, err = w.findings(ctx, w.window, w.code)
	}
	w.blameRequests()
	return err
}

// blameRequests moves leaks of an HTTP client's connections, which have no line of the user's on their stacks, to the line that makes the requests.
func (w *watcher) blameRequests() {
	r := &w.result
	i := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.Cause == "connection-churn" })
	for j := range r.Leaks {
		if leak := &r.Leaks[j]; leak.Stuck != nil && strings.Contains(leak.Stuck.Function, "(*persistConn).") {
			w.Warn("An HTTP client's connections pile up. Each stays until its response's body is closed, and an idle one as long as its Transport.")
			if i >= 0 {
				leak.Line = result.Line{Position: r.Findings[i].Position, Function: r.Findings[i].Function, Source: r.Findings[i].Source}
			}
		}
	}
}

func (w *watcher) describeLeak(leak leaks.Leak) result.Leak {
	described := result.Leak{Kind: leak.Kind, Line: w.Line(leak.At), PerSecond: leak.PerSecond, Now: leak.Now, Course: leak.Course, State: leak.State}
	if leak.Kind == result.GoroutineLeak {
		if described.Stuck = new(described.Line); leak.Start.File != "" {
			described.Line = w.Line(leak.Start)
		}
	}
	return described
}

// findings returns the lines that hold the live heap, and then those that make the garbage.
func (w *watcher) findings(ctx context.Context, heap *profile.Profile, code hotspot.Code) ([]result.Finding, error) {
	imported := hotspot.Whole(heap)
	imported.CountsAnyLive = true
	held := w.record.DropFloating(heap)
	ledger, _ := hotspot.ChargeImported([]hotspot.Imported{imported}, code, 0)
	p := analysis.Imported(w.result.Target, ledger)
	p.ChargeOrphans(w.LineFor)
	if w.Matching != nil {
		w.Matching.MarkStale(p.Spots)
		w.WarnOfMismatch(p.Ledger)
	}
	w.Draw(analysis.Version{Snapshot: w.Disk()}, p)
	explained, err := w.Explain(ctx, w.Disk(), []*analysis.Profiled{p}, analysis.Causes{})
	findings := explained.Findings
	for i := range findings {
		f := &findings[i]
		if f.Share.Live < analysis.LeastShare { // it is a finding for its garbage, of which a sample or two is still there
			f.Share.Live = 0
		}
		if f.LiveBytes = int64(f.Share.Live * held); w.result.GC.Live > 0 {
			f.Share.Live = float64(f.LiveBytes) / float64(w.result.GC.Live)
		}
		if f.LiveBytes > 0 && (f.Cause == rules.HotLine.Cause || f.Share.Bytes < analysis.LeastShare || f.Cause == "heap-escape") {
			f.Remedy, f.Fixable, f.Declined = "If that is too much, see what keeps it reachable, and bound that or drop what is no longer needed.", false, ""
		}
	}
	slices.SortStableFunc(findings, func(a, b result.Finding) int { return cmp.Compare(b.LiveBytes, a.LiveBytes) })
	return findings, err
}
