package watch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/leaks"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/service"
)

// conclude turns the record into the result.
func (w *watcher) conclude(ctx context.Context) error {
	r := &w.result
	r.Duration, r.Samples, r.GC = w.record.Duration(), w.record.Samples, w.record.GC()
	w.Warn(w.record.Notes...)
	if w.crash == nil {
		w.Warn(service.LoadNotes(r.Load)...)
	}
	heap, err := w.record.HeapInWindow()
	if err != nil {
		return err
	}
	creators := w.record.Creators()
	var all []hotspot.Imported
	for _, raw := range []workload.RawProfile{{Kind: "heap", Profile: w.record.Heap}, {Kind: "goroutine", Profile: w.record.Goroutines}, {Profile: heap}, {Profile: creators}} {
		if raw.Profile == nil {
			continue
		}
		if all = append(all, hotspot.Whole(raw.Profile)); raw.Kind != "" {
			if err := w.SaveProfile(rundir.File{Name: "profiles/" + raw.Kind + ".pprof", Kind: raw.Kind}, analysis.Version{Snapshot: w.Disk()}, raw.Profile); err != nil {
				return err
			}
		}
	}
	var code hotspot.Code
	if w.options.Remote == nil {
		code = analysis.CodeOf(w.Project, w.Disk())
	} else if err := w.FindSource(ctx, all, w.search); err != nil {
		return err
	} else {
		w.Matching.Apply()
		if code = w.Matching; w.KeepMatched() != nil {
			w.Warn("The source could not be saved in the run folder.")
		}
	}
	j := w.record.Judge(code, creators, leaks.Run{Load: r.Load, Failed: w.hasFailed || w.crash != nil, HasDefaultRate: w.options.HasDefaultRate, WasTurnedAway: w.wasTurnedAway})
	r.Verdict, r.Reason, r.Doubt, r.Memory = j.Verdict, j.Reason, j.Doubt, w.record.Memory()
	for _, leak := range j.Leaks {
		r.Leaks = append(r.Leaks, w.describeLeak(leak))
	}
	if w.record.Goroutines != nil && w.Book != nil {
		ledger, _ := hotspot.ChargeImported([]hotspot.Imported{hotspot.Whole(w.record.Goroutines)}, code, 0)
		defer w.Draw(analysis.Version{Snapshot: w.Disk()}, analysis.Imported(r.Target, ledger))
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

// holders returns the lines that hold the live heap, and then those that make the garbage.
func (w *watcher) holders(ctx context.Context, heap *profile.Profile, code hotspot.Code) ([]result.Finding, error) {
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
	findings, _, err := w.Explain(ctx, []*analysis.Profiled{p}, analysis.Causes{})
	for i := range findings {
		f := &findings[i]
		if f.LiveBytes = int64(f.Share.Live * held); f.LiveBytes > 0 && (f.Cause == rules.HotLine.Cause || f.Share.Bytes < analysis.LeastShare || f.Cause == "heap-escape") {
			f.Remedy, f.Fixable, f.Declined = "If that is too much, see what keeps it reachable, and bound that or drop what is no longer needed.", false, ""
		}
	}
	slices.SortStableFunc(findings, func(a, b result.Finding) int { return cmp.Compare(b.LiveBytes, a.LiveBytes) })
	return findings, err
}
