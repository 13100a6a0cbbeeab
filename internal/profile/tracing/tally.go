package tracing

import (
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/exp/trace"

	"github.com/hotline/hotline/internal/result"
)

// A goroutine is one that is alive. It is small, as there may be millions.
type goroutine struct {
	since            trace.Time // when it began to run, or to wait for a core
	ran              time.Duration
	start            *Start
	core             int32
	isRunning        bool
	collects, waited bool
	assists, sweeps  bool
}

// A tally is the state of a trace that is being read.
type tally struct {
	first, last trace.Time
	goroutines  map[trace.GoID]goroutine
	stacks      *stackTable
	starts      map[*profile.Sample]*Start
	Summary

	cores                 []time.Duration
	collecting, assisting time.Duration
	delays, pauses        Times
	pausedAt              trace.Time
	heap                  sawtooth
	isForced              bool // the collection that is under way
}

func newTally() *tally {
	return &tally{goroutines: map[trace.GoID]goroutine{}, stacks: newStackTable(), starts: map[*profile.Sample]*Start{}}
}

func (t *tally) add(e *trace.Event) {
	kind := e.Kind()
	if kind == trace.EventSync {
		clear(t.stacks.recent)
		return
	}
	if t.last = e.Time(); t.first == 0 {
		t.first = t.last
	}
	switch kind {
	case trace.EventStateTransition:
		if change := e.StateTransition(); change.Resource.Kind == trace.ResourceGoroutine {
			t.transition(e, change)
		}
	case trace.EventRangeBegin, trace.EventRangeActive, trace.EventRangeEnd:
		t.span(e, kind)
	case trace.EventLabel:
		if label := e.Label(); label.Resource.Kind == trace.ResourceGoroutine && strings.HasPrefix(label.Label, "GC") {
			t.update(label.Resource.Goroutine(), func(g *goroutine) { g.collects = true })
		}
	case trace.EventMetric:
		switch metric := e.Metric(); metric.Name {
		case "/memory/classes/heap/objects:bytes":
			t.heap.add(t.last.Sub(t.first), int64(metric.Value.Uint64()))
		case "/sched/gomaxprocs:threads":
			t.countCores(int(metric.Value.Uint64()))
		}
	}
}

func (t *tally) countCores(n int) {
	const most = 4096
	if n = min(n, most); n > len(t.cores) {
		t.cores = append(t.cores, make([]time.Duration, n-len(t.cores))...)
	}
}

// settle books the time that g has run since it was last booked.
func (t *tally) settle(g *goroutine) {
	if !g.isRunning {
		return
	}
	d := t.last.Sub(g.since)
	g.since, t.Running = t.last, t.Running+d
	if t.countCores(int(g.core) + 1); g.core >= 0 && int(g.core) < len(t.cores) {
		t.cores[g.core] += d
	}
	switch {
	case g.assists:
		t.assisting, t.collecting = t.assisting+d, t.collecting+d
	case g.collects || g.sweeps:
		t.collecting += d
	default:
		g.ran += d
	}
}

func (t *tally) update(id trace.GoID, change func(*goroutine)) {
	if g, alive := t.goroutines[id]; alive {
		t.settle(&g)
		change(&g)
		t.goroutines[id] = g
	}
}

func (t *tally) transition(e *trace.Event, change trace.StateTransition) {
	id := change.Resource.Goroutine()
	from, to := change.Goroutine()
	if from == to {
		return // each generation tells every state again
	}
	g := t.goroutines[id]
	t.settle(&g)
	if from == trace.GoNotExist {
		g = goroutine{start: t.started(e.Stack())}
	}
	if from == trace.GoRunnable && to == trace.GoRunning {
		t.delays.add(t.last.Sub(g.since))
	}
	g.since, g.isRunning, g.core = t.last, to == trace.GoRunning, int32(e.Proc())
	g.waited = g.waited || to == trace.GoSyscall || change.Reason == "network" || change.Reason == "sleep" || change.Reason == "select"
	if to != trace.GoNotExist {
		t.goroutines[id] = g
		return
	}
	if delete(t.goroutines, id); g.start != nil {
		g.start.Ended++
		if g.start.Ran.add(g.ran); g.waited {
			g.start.Waited++
		}
	}
}

func (t *tally) started(stack trace.Stack) *Start {
	sample := t.stacks.count(stack, startDepth)
	if sample == nil {
		return nil
	}
	if t.starts[sample] == nil {
		t.starts[sample] = &Start{Stack: sample}
		t.Starts = append(t.Starts, t.starts[sample])
	}
	t.starts[sample].Started++
	return t.starts[sample]
}

func (t *tally) span(e *trace.Event, kind trace.EventKind) {
	begins := kind != trace.EventRangeEnd
	switch span := e.Range(); {
	case span.Name == "GC mark assist":
		t.update(span.Scope.Goroutine(), func(g *goroutine) { g.assists = begins })
	case span.Name == "GC incremental sweep":
		t.update(e.Goroutine(), func(g *goroutine) { g.sweeps = begins })
	case span.Name == "GC concurrent mark phase" && kind == trace.EventRangeBegin:
		t.collectionBegins(e.Stack())
	case span.Name == "GC concurrent mark phase" && !begins:
		t.heap.isWhole = t.heap.isWhole && !t.isForced
		t.heap.collected()
	case !strings.HasPrefix(span.Name, "stop-the-world (GC"):
	case begins:
		t.pausedAt = t.last
	case t.pausedAt != 0 && !t.isForced:
		t.pauses.add(t.last.Sub(t.pausedAt))
	}
}

func (t *tally) collectionBegins(stack trace.Stack) {
	t.isForced = false
	for frame := range stack.Frames() {
		t.isForced = t.isForced || frame.Func == "runtime.GC"
	}
	if t.isForced {
		return
	}
	t.GC.Count++
	if sample := t.stacks.count(stack, triggerDepth); sample != nil && sample.Value[0] == 1 {
		t.Triggers = append(t.Triggers, sample)
	}
}

func (t *tally) summary() *Summary {
	for _, g := range t.goroutines {
		t.settle(&g)
	}
	s := t.Summary
	s.Stacks, s.Duration, s.Heap, s.SchedulingDelay = t.stacks.profile, t.last.Sub(t.first), t.heap.points, t.delays.Quantiles()
	for _, busy := range t.cores {
		s.Cores = append(s.Cores, min(1, float64(busy)/float64(s.Duration)))
	}
	running := float64(max(s.Running, 1))
	s.GC = result.TraceGC{
		Count: s.GC.Count, PerSecond: float64(s.GC.Count) / s.Duration.Seconds(), Pauses: t.pauses.Quantiles(),
		CPU: float64(t.collecting) / running, Assists: float64(t.assisting) / running,
	}
	s.GC.Trough, s.GC.Peak = t.heap.mean()
	return &s
}
