package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
)

// A card is a finding, a change or a leak.
type card struct {
	ID, Label string
	result.Position
	Function, Source string
	Tag              string
	Tone             report.Tone
	Facts            [][2]string
	Blocks           []block
	// These choose the graph to show its line by.
	Workload  string
	Measure   hotspot.Measure
	HasSource bool
}

func (c *card) fact(name, text string) {
	if text != "" {
		c.Facts = append(c.Facts, [2]string{name, text})
	}
}

func place(at result.Position) string { return fmt.Sprintf("%s:%d", at.File, at.Line) }

func fold(title string, blocks ...block) block {
	return block{Fold: &section{Title: title, Blocks: blocks}}
}

func table(t report.Table) block { return block{Table: &t} }

func asides(sentences []string) (blocks []block) {
	for _, sentence := range sentences {
		blocks = append(blocks, block{Aside: sentence})
	}
	return blocks
}

func (p *page) diagnosis(d *result.Diagnosis, fix *result.Fix) {
	if fix == nil && len(d.Findings) > 0 {
		p.Sentence = "" // the leads say it
		p.lead(d.Findings)
		if len(d.Findings) > len(p.Leads) {
			p.Title = fmt.Sprintf("The top %d of %d findings", len(p.Leads), len(d.Findings))
		}
	}
	p.flames()
	p.section("findings", "Findings", p.findings(d.Findings, fix, len(d.Benchmarks) > 1)...)
	p.traces(d.Traces)
	var workloads []block
	if len(d.Benchmarks) > 0 && d.Benchmarks[0].Kind != result.KindBenchmark {
		workloads = append(workloads, block{Text: report.ProgramCost(d.Benchmarks[0])})
	} else if len(d.Benchmarks) > 0 {
		workloads = append(workloads, table(report.BenchmarkTable(d.Benchmarks)))
	}
	if len(d.Instances) > 0 {
		workloads = append(workloads, table(report.InstanceTable(d.Instances)))
	}
	if workloads = append(workloads, asides(report.LeftOut(d.LeftOut))...); d.Load != nil {
		workloads = append(workloads, p.underLoad(d.Load)...)
	}
	if s := d.Suggestion; s != nil {
		workloads = append(workloads, block{Text: "For a truer picture, complete this benchmark of " + s.Function + " in " + s.File + ":"}, block{Code: plainCode(s.Code)})
	}
	p.section("workload", "Workload", workloads...)
}

func (p *page) lead(findings []result.Finding) {
	const shown = 3
	for i, f := range findings[:min(len(findings), shown)] {
		sentence, _, _ := strings.Cut(f.Summary, ". ")
		cost, _, _ := strings.Cut(report.Cost(f, false), ";")
		p.Leads = append(p.Leads, lead{fmt.Sprint("finding-", i+1), place(f.Position), strings.TrimSuffix(sentence, ".") + ".", cost + ", in " + f.Function})
	}
}

func (p *page) findings(findings []result.Finding, fix *result.Fix, nameBenchmark bool) (blocks []block) {
	const unfolded, most = 8, 100
	for i, f := range findings[:min(len(findings), most)] {
		c := &card{
			ID: fmt.Sprint("finding-", i+1), Label: fmt.Sprint(i + 1), Position: f.Position, Function: f.Function, Source: f.Source,
			Tag: f.Cause, Tone: report.Neutral, Workload: f.Benchmark, Measure: weightiest(f.Share),
		}
		c.fact("cost", report.Cost(f, nameBenchmark))
		c.fact("cause", f.Summary)
		c.fact("module", f.Module)
		if c.fact("remedy", f.Remedy); f.Declined != "" {
			c.fact("", "No rewrite, as "+f.Declined+".")
		}
		for _, r := range f.Related {
			c.fact(strings.Replace(string(r.Role), string(result.RoleCost), "also", 1), place(r.Position)+"  "+r.Source)
			p.marks = append(p.marks, r.Position)
		}
		if f.MaxSaving > 0 {
			c.fact("gain", report.Gain(f))
		}
		c.Blocks = append(c.Blocks, explanation(rules.Lookup(f.Cause)))
		if fix != nil && report.ChangeFor(fix, f) != nil {
			change := report.ChangeFor(fix, f)
			c.Blocks = append(c.Blocks, fold("The change, which is "+string(change.Verdict), block{Code: diffCode(change.Diff)}))
		} else if f.Diff != "" {
			c.Blocks = append(c.Blocks, fold("The rewrite, not yet checked or measured", block{Code: diffCode(f.Diff)}))
		}
		p.mark(c, f.Cause, f.Summary)
		blocks = append(blocks, block{Card: c})
	}
	if len(blocks) > unfolded+1 {
		blocks = append(blocks[:unfolded:unfolded], fold(result.Count(len(blocks)-unfolded, "smaller finding"), blocks[unfolded:]...))
	}
	if len(findings) > most {
		blocks = append(blocks, block{Aside: "--json has " + result.Count(len(findings)-most, "smaller finding") + " too."})
	}
	return blocks
}

// mark lets the source show a card's line, and lead back to the card.
func (p *page) mark(c *card, label, text string) {
	p.marks, p.Data.Notes = append(p.marks, c.Position), append(p.Data.Notes, note{c.Position, c.ID, label, text})
}

// weightiest prefers CPU, unless another measure says much more.
func weightiest(s result.Share) hotspot.Measure {
	s.CPU = 5*s.CPU + 1e-9
	measures := []hotspot.Measure{hotspot.MeasureCPU, hotspot.MeasureLive, hotspot.MeasureBytes, hotspot.MeasureWait, hotspot.MeasureGoroutines}
	return slices.MaxFunc(measures, func(a, b hotspot.Measure) int { return cmp.Compare(a.Of(s), b.Of(s)) })
}

func explanation(rule *rules.Rule) block {
	blocks := []block{{Text: rule.Why}}
	if rule.Before != "" {
		blocks = append(blocks, block{Code: plainCode("// Before\n" + rule.Before + "\n\n// After\n" + rule.After)})
	}
	for _, trap := range rule.Traps {
		blocks = append(blocks, block{Aside: "Trap: " + trap})
	}
	return fold("What "+rule.Cause+" means", blocks...)
}
