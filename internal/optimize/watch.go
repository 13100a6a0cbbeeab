package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/profile/watch"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// WatchOptions are the choices that only "hotline watch" has.
type WatchOptions struct {
	Duration time.Duration // 0 for until the program exits, or the context ends
	Show     func(target string, samples []result.Vitals)
	// HasDefaultRate means that the user asked for no rate.
	HasDefaultRate bool
}

// A watcher is a session of "hotline watch".
type watcher struct {
	*session
	WatchOptions
	record        watch.Record
	result        result.Watch
	hasFailed     bool // the program has exited with an error
	wasTurnedAway bool
}

// Watch follows a program, a service or a remote process, and says whether it leaks. The end of ctx
// ends the watching, not the command. After a crash, it returns both a result and an error.
func Watch(ctx context.Context, options Options, watching WatchOptions) (*result.Watch, error) {
	w := &watcher{WatchOptions: watching, session: &session{Options: options, header: result.Header{Schema: result.Schema, Command: "watch", Warnings: options.Notes}}}
	follow := w.followRemote
	if options.Remote == nil {
		var err error
		if w.session, err = open(ctx, "watch", options); err != nil {
			return nil, err
		}
		follow = w.followProgram
	}
	defer w.close()
	if w.crash = follow(ctx); len(w.record.Samples) == 0 {
		return nil, w.crash
	}
	w.Progress.Step("reading the lines that hold memory")
	if err := w.conclude(context.WithoutCancel(ctx)); err != nil {
		return nil, errors.Join(w.crash, err)
	}
	w.result.Header = w.header
	return &w.result, errors.Join(w.crash, w.raw.SaveResult(&w.result))
}

func (w *watcher) follow(ctx context.Context, p live.Process, under *load.Options) (err error) {
	const usualRamp = time.Minute
	w.result.Load, err = workload.UnderLoad(ctx, under, cmp.Or(w.Duration, usualRamp), func() error {
		return w.record.Follow(ctx, p, w.Duration, func(r *watch.Record) { w.Show(w.result.Target, r.Samples) })
	})
	if err == nil && w.result.Load != nil {
		w.wasTurnedAway = load.WasTurnedAway(context.WithoutCancel(ctx), *under, w.result.Load)
	}
	return err
}

func (w *watcher) followRemote(ctx context.Context) error {
	process, err := w.dial(ctx)
	if err != nil {
		return err
	}
	defer process.Close()
	if err := w.startRunFolder(); err != nil {
		return err
	}
	w.result.Target = process.String()
	if err := w.follow(ctx, process, w.Remote.Load); errors.As(err, new(*live.Refusal)) {
		return fmt.Errorf("cannot read the heap profile of %s: %w", process, err)
	} else if err != nil {
		return fmt.Errorf("lost %s: %w", process, err)
	}
	return nil
}

func (w *watcher) followProgram(ctx context.Context) error {
	// A slow leak must show in the heap profile within seconds.
	const heapSampling = 32 << 10
	w.result.Target = w.program.Label
	if _, err := w.buildProgram(ctx, w.disk()); err != nil {
		return err
	}
	build, err := w.runner.WithAgent(ctx, gotool.Build{Snapshot: w.disk()})
	if err != nil {
		return err
	}
	i, err := w.runner.Launch(ctx, build, w.program, nil)
	if err != nil {
		return err
	}
	defer i.Close()
	if err := w.startRunFolder(); err != nil {
		return err
	}
	if err = cmp.Or(i.SampleHeap(ctx, heapSampling), i.Run(ctx)); err == nil && w.program.IsService() {
		_, err = i.WarmUp(ctx, 200*time.Millisecond)
	}
	if err == nil {
		err = w.follow(ctx, i, w.Program.Load)
	}
	w.result.Exited = i.IsOver()
	err = i.Explain(err)
	if code := i.Close().ExitCode; err == nil && w.result.Exited && code != 0 {
		w.hasFailed = true
		w.warnOfStatus(code, i.Output())
	}
	return errors.Join(err, w.raw.Save(rundir.File{Name: "output.txt", Kind: rundir.KindOutput}, []byte(i.Output())))
}

// conclude turns the record into the result.
func (w *watcher) conclude(ctx context.Context) error {
	r := &w.result
	r.Duration, r.Samples, r.GC = w.record.Duration(), w.record.Samples, w.record.GC()
	for _, note := range w.record.Notes {
		w.warn(note)
	}
	w.warnOfLoad(r.Load)
	heap, err := w.record.HeapInWindow()
	if err != nil {
		return err
	}
	creators := w.record.Creators()
	var all []hotspot.Imported
	for _, raw := range []rawProfile{{"heap", w.record.Heap}, {"goroutine", w.record.Goroutines}, {"", heap}, {"", creators}} {
		if raw.Profile == nil {
			continue
		}
		if all = append(all, hotspot.Whole(raw.Profile)); raw.kind != "" {
			if err := w.saveProfile(rundir.File{Name: "profiles/" + raw.kind + ".pprof", Kind: raw.kind}, version{tree: w.disk()}, raw.Profile); err != nil {
				return err
			}
		}
	}
	var code hotspot.Code
	if w.Remote == nil {
		code = newProjectCode(w.project, w.disk())
	} else if err := w.findSource(ctx, all); err != nil {
		return err
	} else {
		w.matching.Apply()
		if code = w.matching; w.keepMatched() != nil {
			w.warn("The source could not be saved in the run folder.")
		}
	}
	j := w.record.Judge(code, creators, watch.Run{Load: r.Load, Failed: w.hasFailed || w.crash != nil, HasDefaultRate: w.HasDefaultRate, WasTurnedAway: w.wasTurnedAway})
	r.Verdict, r.Reason, r.Doubt, r.Memory = j.Verdict, j.Reason, j.Doubt, w.record.Memory()
	for _, leak := range j.Leaks {
		r.Leaks = append(r.Leaks, w.describeLeak(leak))
	}
	if w.record.Goroutines != nil && w.Book != nil {
		ledger, _ := hotspot.ChargeImported([]hotspot.Imported{hotspot.Whole(w.record.Goroutines)}, code, 0)
		defer w.draw(version{tree: w.disk()}, &profiled{files: r.Target, Ledger: ledger})
	}
	if heap != nil {
		r.Findings, err = w.holders(ctx, heap, code)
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
			w.warn("An HTTP client's connections pile up. Each stays until its response's body is closed, and an idle one as long as its Transport.")
			if i >= 0 {
				leak.Line = result.Line{Position: r.Findings[i].Position, Function: r.Findings[i].Function, Source: r.Findings[i].Source}
			}
		}
	}
}

func (w *watcher) describeLeak(leak watch.Leak) result.Leak {
	described := result.Leak{Kind: leak.Kind, Line: w.line(leak.At), PerSecond: leak.PerSecond, Now: leak.Now, Course: leak.Course, State: leak.State}
	if leak.Kind == result.GoroutineLeak {
		if described.Stuck = new(described.Line); leak.Start.File != "" {
			described.Line = w.line(leak.Start)
		}
	}
	return described
}

// holders returns the lines that hold the live heap, and then those that make the garbage.
func (w *watcher) holders(ctx context.Context, heap *profile.Profile, code hotspot.Code) ([]result.Finding, error) {
	imported := hotspot.Whole(heap)
	imported.CountsAnyLive = true
	held := w.record.DropFloating(heap)
	p := &profiled{files: w.result.Target}
	p.Ledger, _ = hotspot.ChargeImported([]hotspot.Imported{imported}, code, 0)
	if p.ChargeOrphans(w.uses().lineFor); w.matching != nil {
		w.matching.MarkStale(p.Spots)
		w.warnOfMismatch(p.Ledger)
	}
	w.draw(version{tree: w.disk()}, p)
	findings, _, err := w.explainHot(ctx, []*profiled{p}, Causes{})
	for i := range findings {
		f := &findings[i]
		if f.LiveBytes = int64(f.Share.Live * held); f.LiveBytes > 0 && (f.Cause == rules.HotLine.Cause || f.Share.Bytes < leastShare || f.Cause == "heap-escape") {
			f.Remedy, f.Fixable, f.Declined = "If that is too much, see what keeps it reachable, and bound that or drop what is no longer needed.", false, ""
		}
	}
	slices.SortStableFunc(findings, func(a, b result.Finding) int { return cmp.Compare(b.LiveBytes, a.LiveBytes) })
	return findings, err
}
