package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
)

// findRaces runs each benchmark briefly under the race detector.
func (d *diagnoser) findRaces(ctx context.Context, benchmarks []*workload.Benchmark) ([]result.Finding, error) {
	var findings []result.Finding
	for i, b := range benchmarks {
		d.Progress.StepOf(i, len(benchmarks), "looking for races in "+b.Label)
		reports := &workload.RaceReader{Project: d.Project}
		err := d.Workload.RunForRaces(ctx, d.Disk(), b, reports)
		if why, ok := errors.AsType[workload.RaceUnavailable](err); ok {
			d.Warn(fmt.Sprintf("%s was not checked for races: %s.", b.Label, why))
		} else if err != nil {
			return nil, workload.Explain(err)
		}
		for _, race := range reports.Races {
			if len(race.Accesses) == 0 {
				d.Warn(fmt.Sprintf("%s has a data race with no line of yours in it:\n%s", b.Label, race.Report))
				continue
			}
			f := d.describeRace(race.Accesses, b)
			if i := slices.IndexFunc(findings, func(earlier result.Finding) bool { return earlier.Position == f.Position }); i < 0 {
				findings = append(findings, f)
			} else if len(f.Related) > 0 && !slices.Contains(findings[i].Related, f.Related[0]) {
				findings[i].Related = append(findings[i].Related, f.Related...)
			}
		}
	}
	if len(findings) == 0 {
		d.Warn(fmt.Sprintf("The race detector found nothing in a short run of %s. It sees only what runs in parallel.", result.Count(len(benchmarks), "benchmark")))
	}
	return findings, nil
}

func (d *diagnoser) describeRace(accesses []workload.Access, b *workload.Benchmark) result.Finding {
	// The finding stands at a write, outside tests if it can.
	rank := func(a workload.Access) int {
		switch {
		case strings.HasSuffix(a.File, "_test.go"):
			return 2
		case !a.Writes:
			return 1
		}
		return 0
	}
	slices.SortFunc(accesses, func(a, b workload.Access) int { return cmp.Or(rank(a)-rank(b), a.Line-b.Line) })
	verbs := map[bool]string{true: "writes", false: "reads"}
	locate := func(a workload.Access) (result.Position, []byte) {
		text, _ := d.Disk().Read(a.File)
		return d.Position(rules.Place{File: a.File, Line: a.Line}), text
	}
	first := accesses[0]
	at, text := locate(first)
	f := result.Finding{
		Position: at, Function: first.Function, Source: source.LineText(text, at.Line), Cause: rules.DataRace.Cause, Benchmark: b.Label,
		Summary: fmt.Sprintf("This line %s memory that another goroutine uses at the same time, in a dependency or the standard library.", verbs[first.Writes]),
		Remedy:  "Guard both accesses with one mutex, or make the variable an atomic.",
	}
	if file, err := source.Parse(first.File, text); err == nil {
		f.Function = cmp.Or(file.FunctionAt(at.Line), f.Function)
	}
	if pkg := d.Project.PackageOf(first.File); pkg != nil {
		f.Package = pkg.ImportPath
	}
	for _, other := range accesses[1:] {
		at, text := locate(other)
		f.Summary = fmt.Sprintf("This line %s memory that another goroutine %s at %s:%d, with nothing to order the two.", verbs[first.Writes], verbs[other.Writes], at.File, at.Line)
		f.Related = append(f.Related, result.Related{Position: at, Role: result.RoleRace, Source: source.LineText(text, at.Line)})
	}
	return f
}
