package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/tracing"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/rundir"
)

// A traced is a trace, with the code that tells whose its lines are.
type traced struct {
	*tracing.Summary
	of   *analysis.Profiled
	code hotspot.Code
}

// addTrace reads and keeps the trace that hotline took of a workload.
func (d *diagnoser) addTrace(ctx context.Context, p *analysis.Profiled, path string, index int) error {
	summary, err := tracing.Read(ctx, path)
	if ctx.Err() != nil {
		return err
	} else if err != nil {
		d.Warn(fmt.Sprintf("The execution trace of %s could not be read, so it is left out.", p.Title()))
		return nil
	}
	summary.Workload = p.Title()
	d.chargeTrace(p, summary, analysis.CodeOf(d.Project, d.Disk()), index)
	file := rundir.File{Name: "traces/" + analysis.FileName(index+1, "", p.Title()) + ".trace", Kind: rundir.KindTrace, Package: p.Package.ImportPath, Benchmark: p.Title()}
	return d.Raw.Move(file, path)
}

// A statement is the goroutines that one line starts.
type statement struct {
	tracing.Start
	at    hotspot.Frame
	isOwn bool
}

const (
	// goroutineCost is about what it takes to start, schedule and join one.
	goroutineCost = time.Microsecond
	// At tinyRun, that is a tenth of the work. A trace adds up to a microsecond to what is seen.
	tinyRun = 10 * time.Microsecond
)

// chargeTrace lists a trace's go statements, and charges those whose goroutines are too small to pay.
func (d *diagnoser) chargeTrace(p *analysis.Profiled, t *tracing.Summary, code hotspot.Code, index int) {
	const mostListed, leastEnded, leastOverhead = 20, 200, 0.05
	d.traces = append(d.traces, traced{t, p, code})
	for i, st := range statementsOf(t, code) {
		times := st.Ran.Quantiles()
		if i < mostListed {
			t.GoStatements = append(t.GoStatements, result.GoStatement{
				Position: d.Position(rules.Place{File: st.at.File, Line: st.at.Line}), Function: st.at.ShortName(), Own: st.isOwn,
				Started: st.Started, Ended: st.Ended, Median: times.P50, Mean: times.Total / time.Duration(max(st.Ended, 1)),
			})
		}
		overhead := float64(time.Duration(st.Ended) * goroutineCost)
		share := overhead / (float64(t.Running) + overhead)
		if st.isOwn && st.Ended >= leastEnded && times.P50 < tinyRun && 2*st.Waited < st.Ended && share >= leastOverhead {
			p.ChargeTiny(st.at, hotspot.Tiny{PerSecond: float64(st.Started) / t.Duration.Seconds(), Median: times.P50}, share, index)
		}
	}
}

// statementsOf returns the busiest first, without those of the runtime and of the tracing itself.
func statementsOf(t *tracing.Summary, code hotspot.Code) []*statement {
	byLine := make(map[rules.Place]*statement)
	for _, start := range t.Starts {
		at, isOwn := hotspot.Starter(start.Stack, code)
		if at.Is("runtime.", "runtime/", "testing.", "internal/") || strings.Contains(at.Function, "/hotline_agent.") {
			continue
		}
		place := rules.Place{File: at.File, Line: at.Line}
		if byLine[place] == nil {
			byLine[place] = &statement{at: at, isOwn: isOwn}
		}
		st := byLine[place]
		st.Started, st.Ended, st.Waited = st.Started+start.Started, st.Ended+start.Ended, st.Waited+start.Waited
		st.Ran.Merge(start.Ran)
	}
	return slices.SortedFunc(maps.Values(byLine), func(a, b *statement) int {
		return cmp.Or(cmp.Compare(b.Started, a.Started), cmp.Compare(a.at.File, b.at.File), cmp.Compare(a.at.Line, b.at.Line))
	})
}

// addTraces lists the traces, and adds a finding for the one that is under most pressure from collection.
func (d *diagnoser) addTraces() {
	const leastCount, leastPerSecond, leastCPU = 5, 4, 0.08
	var worst result.Finding
	isBenchmark := false
	for _, t := range d.traces {
		d.diagnosis.Traces = append(d.diagnosis.Traces, t.Trace)
		if t.GC.Count < leastCount || t.GC.PerSecond < leastPerSecond || t.GC.CPU < max(leastCPU, worst.Share.GC) {
			continue
		}
		if f, ok := d.gcPressure(d.diagnosis.Findings, t.of, t); ok {
			worst, isBenchmark = f, !t.of.IsImported() && t.of.Kind == result.KindBenchmark
		}
	}
	if worst.Cause == "" || !d.options.Causes.Includes(worst.Cause) {
		return
	}
	// It comes after the cause of the garbage. A benchmark's heap is too unlike a program's to rank it at all.
	i := 1 + slices.IndexFunc(d.diagnosis.Findings, func(f result.Finding) bool { return f.Position == worst.Position })
	for i < len(d.diagnosis.Findings) && (isBenchmark || d.diagnosis.Findings[i].Share.CPU > worst.Share.CPU/2 || d.diagnosis.Findings[i].Cause == rules.DataRace.Cause) {
		i++
	}
	d.diagnosis.Findings = slices.Insert(d.diagnosis.Findings, i, worst)
}

// gcPressure returns the finding for a trace, at the line that allocates most.
func (d *diagnoser) gcPressure(findings []result.Finding, p *analysis.Profiled, t traced) (result.Finding, bool) {
	bytes := func(n int64) string { return result.Quantity(float64(n), result.UnitBytes) }
	var most result.Finding
	bytesAt := make(map[result.Position]float64)
	for _, spot := range p.Spots {
		bytesAt[d.Position(rules.Place{File: spot.File, Line: spot.Line})] += analysis.ShareIn(result.UnitBytes, spot)
	}
	for _, f := range findings { // whose own shares may be of another workload
		if f.Share.Bytes = min(1, bytesAt[f.Position]); f.Share.Bytes > most.Share.Bytes {
			most = f
		}
	}
	if most.Cause == "" {
		most = d.mainTrigger(t)
	}
	f := result.Finding{
		Position: most.Position, Function: most.Function, Package: most.Package, Source: most.Source, Module: most.Module,
		Cause: rules.GCPressure.Cause, Benchmark: p.Title(), Share: result.Share{CPU: t.GC.CPU, GC: t.GC.CPU}, MaxSaving: 0.75 * t.GC.CPU,
		Summary: fmt.Sprintf("Garbage is collected %s a second, as the heap goes up and down between %s and %s. This line allocates the most: %.0f%% of the bytes.",
			result.Times(t.GC.PerSecond), bytes(t.GC.Trough), bytes(t.GC.Peak), 100*most.Share.Bytes),
		Remedy: "Allocate less, or spend memory on fewer collections: hotline fix --settings measures GOGC and GOMEMLIMIT.",
	}
	return f, most.Share.Bytes > 0
}

// mainTrigger returns the user's line that set off most collections, for a trace with no heap profile beside it.
func (d *diagnoser) mainTrigger(t traced) (f result.Finding) {
	counts := make(map[hotspot.Frame]int64)
	var most hotspot.Frame
	for _, sample := range t.Triggers {
		if at, _, _ := hotspot.OwnFrame(sample, t.code); at.Owner == hotspot.User && d.InFocus(at.File) {
			if counts[at] += sample.Value[0]; counts[at] > counts[most] {
				most = at
			}
		}
	}
	line := d.Line(most)
	return result.Finding{Position: line.Position, Function: line.Function, Source: line.Source, Share: result.Share{Bytes: float64(counts[most]) / float64(t.GC.Count)}}
}
