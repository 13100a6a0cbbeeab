package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
)

// findings returns a card for each. fix may be nil.
func (l *layout) findings(findings []result.Finding, fix *result.Fix, nameBenchmark bool) (cards Group) {
	for i, f := range findings {
		link := &Link{Position: f.Position, Note: f.Summary, Workload: f.Benchmark, Measure: mainMeasure(f.Share)}
		for _, r := range f.Related {
			link.Related = append(link.Related, r.Position)
		}
		cards = append(cards, Card{
			ID: findingID(i), Number: i + 1, Title: position(f.Position), Function: f.Function, Source: f.Source, Tag: f.Cause, Link: link,
			Blocks: group(l.findingFacts(f, nameBenchmark), l.findingDetails(f, fix.ChangeFor(f))),
		})
	}
	return cards
}

// findingDetails explain the cause and show the rewrite, or the change that fix tried if that is not nil.
func (l *layout) findingDetails(f result.Finding, change *result.Change) Group {
	if l.form != Page {
		return nil
	}
	rewrite := fold("The rewrite, not yet checked or measured", Code{Text: f.Diff, Language: Diff})
	if change != nil {
		rewrite = fold("The change, which is "+string(change.Verdict), Code{Text: change.Diff, Language: Diff})
	}
	return Group{fold("What "+f.Cause+" means", explanation(rules.Lookup(f.Cause))), rewrite}
}

func findingID(index int) string { return fmt.Sprint("finding-", index+1) }

func (l *layout) findingFacts(f result.Finding, nameBenchmark bool) (facts Facts) {
	if f.Share == (result.Share{}) {
		facts.add("seen", "in "+f.Benchmark)
	} else {
		facts.add("cost", Cost(f, nameBenchmark))
	}
	if f.Module != "" {
		f.Summary += " The cost arises in " + f.Module + "."
	}
	facts.add("cause", f.Summary)
	if f.Declined != "" {
		f.Remedy += " There is no rewrite, because " + f.Declined + "."
	}
	facts.add("remedy", f.Remedy)
	var others []string
	for _, r := range f.Related {
		switch {
		case r.Role != result.RoleCost:
			facts = append(facts, Fact{Name: string(r.Role), Text: position(r.Position), Source: r.Source})
		case l.form == Page:
			facts = append(facts, Fact{Name: "also", Text: position(r.Position), Source: r.Source})
		case r.File == f.File:
			others = append(others, "line "+strconv.Itoa(r.Line))
		default:
			others = append(others, position(r.Position))
		}
	}
	if len(others) > 0 {
		facts.add("also", "the cost includes "+strings.Join(others, ", "))
	}
	if f.MaxSaving > 0 {
		facts.add("gain", gain(f))
	}
	return facts
}

func leadsTo(findings []result.Finding) (leads Leads) {
	for i, f := range findings {
		opening, _, _ := strings.Cut(f.Summary, ". ")
		f.AlsoIn = nil
		leads = append(leads, Lead{findingID(i), position(f.Position), strings.TrimSuffix(opening, ".") + ".", Cost(f, false) + ", in " + f.Function})
	}
	return leads
}

// mainMeasure prefers CPU, unless another measure says much more.
func mainMeasure(s result.Share) hotspot.Measure {
	s.CPU = 5*s.CPU + 1e-9
	measures := []hotspot.Measure{hotspot.MeasureCPU, hotspot.MeasureLive, hotspot.MeasureBytes, hotspot.MeasureWait, hotspot.MeasureGoroutines}
	return slices.MaxFunc(measures, func(a, b hotspot.Measure) int { return cmp.Compare(a.Of(s), b.Of(s)) })
}

// Cost says in words what a finding costs.
func Cost(f result.Finding, nameBenchmark bool) string {
	var parts []string
	if f.LiveBytes > 0 {
		parts, f.Share.Live = []string{fmt.Sprintf("holds %s, %s of the live heap", bytesText(f.LiveBytes), percent(f.Share.Live))}, 0
	}
	if f.Share.GC == f.Share.CPU && f.Share.Bytes == 0 && f.Share.GC > 0 {
		parts = append(parts, percent(f.Share.GC)+" of the running time is collection")
	} else if f.Share.GC >= 0.005 {
		parts = append(parts, percent(f.Share.CPU)+" of CPU ("+percent(f.Share.GC)+" in GC)")
	} else if f.Share.CPU > 0 {
		parts = append(parts, percent(f.Share.CPU)+" of CPU")
	}
	if f.Share.Bytes > 0 {
		parts = append(parts, percent(f.Share.Bytes)+" of bytes")
	}
	if f.Share.Allocs > 0 {
		parts = append(parts, percent(f.Share.Allocs)+" of allocations")
	}
	if f.Share.Live > 0 {
		parts = append(parts, percent(f.Share.Live)+" of the live heap")
	}
	if f.Share.Goroutines > 0 {
		parts = append(parts, percent(f.Share.Goroutines)+" of goroutines")
	}
	waiting := "waiting for " + percent(f.Share.Wait) + " of the time"
	if f.MaxSaving == 0 { // there is no CPU profile to hold it against
		waiting = percent(f.Share.Wait) + " of the waiting"
	}
	if f.Share.Wait >= 0.005 {
		parts = append(parts, waiting)
	}
	text := strings.Join(parts, ", ")
	if nameBenchmark {
		text += " in " + f.Benchmark
	}
	if len(f.AlsoIn) > 0 {
		text += fmt.Sprintf("; hot in %d more", len(f.AlsoIn))
	}
	return text
}

// gain says in words what fixing a finding could gain.
func gain(f result.Finding) string {
	text := fmt.Sprintf("up to about %s less time", percent(f.MaxSaving))
	switch {
	case f.MaxSaving > 0.95:
		text = "nearly all of the time"
	case f.MaxSaving >= 0.35:
		text = fmt.Sprintf("up to about %.1fx faster", 1/(1-f.MaxSaving))
	case f.MaxSaving < 0.01:
		text = "under 1% of the time"
	}
	if f.Fixable {
		text += "; hotline fix has a rewrite"
	}
	return text
}
