package analysis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// An Explanation is what the profiles of a version of the code come to.
type Explanation struct {
	Findings  []result.Finding
	Functions []result.Function
	// Entries are the functions that a benchmark could call, the best first.
	Entries []Entry
}

// Explain returns the hot findings as users see them, with the compiler's reasons and with counts.
func (a *Analyzer) Explain(ctx context.Context, snapshot edit.Snapshot, profiles []*Profiled, causes Causes) (Explanation, error) {
	a.Progress.Step("reading the hot lines")
	program, err := a.Load(ctx, snapshot, profiles)
	if err != nil {
		return Explanation{}, err
	}
	hot := a.hotByFunction(program, profiles)
	var allocating []string
	for _, f := range hot {
		if f.Unexplained() && program.File(f.File) != nil {
			allocating = append(allocating, f.File)
		}
	}
	if len(allocating) > 0 {
		if err := program.LoadEscapes(ctx, a.packagesOf(allocating)...); err != nil {
			return Explanation{}, workload.Explain(err)
		}
		hot = a.hotByFunction(program, profiles)
	}
	graph := newCallGraph(program, profiles)
	if hot, err = a.addCounts(ctx, snapshot, hot, graph, profiles); err != nil {
		return Explanation{}, err
	}
	hot = slices.DeleteFunc(hot, func(f *Ranked) bool { return !causes.Includes(f.Cause) })
	for _, f := range hot {
		f.Score *= discount(f)
	}
	sortByScore(hot)
	e := Explanation{Functions: a.describeFunctions(graph, profiles), Entries: graph.entries(profiles)}
	for _, f := range hot {
		e.Findings = append(e.Findings, a.Describe(ctx, snapshot, f, profiles))
	}
	return e, nil
}

// discount lowers a cost by how unlikely it is to go: a line with no known
// cause may be the very work that the program is there to do.
func discount(f *Ranked) float64 {
	if candidates, _ := f.Candidates(); len(candidates) > 0 {
		return 1
	}
	if f.Rule == rules.HotLine {
		return 0.6
	}
	return 0.8
}

// Candidates returns a finding's rewrites, or why it may have none.
func (a *Analyzer) Candidates(f *Ranked) ([]rules.Candidate, error) {
	candidates, err := f.Candidates()
	if len(candidates) == 0 {
		return nil, err
	}
	if why := a.Project.ReadOnly(a.Project.PackageOf(f.File)); why != "" {
		return nil, errors.New(why)
	}
	return candidates, nil
}

// Position returns a place as results show it. Without source, that is as the profile has it.
func (a *Analyzer) Position(at rules.Place) result.Position {
	if a.Project == nil {
		return result.Position(at)
	}
	return result.Position{File: a.Project.Relative(at.File), Line: at.Line}
}

// Describe returns a finding in a version of the code as users see it.
func (a *Analyzer) Describe(ctx context.Context, snapshot edit.Snapshot, f *Ranked, profiles []*Profiled) result.Finding {
	textAt := func(at rules.Place) string {
		if f.Stale {
			return ""
		}
		text, _ := snapshot.Read(at.File) // a //line directive may name a file that is not there
		return source.LineText(text, at.Line)
	}
	best, share := profiles[f.HotIn[0]], f.Shares[f.HotIn[0]]
	described := result.Finding{
		Position: a.Position(f.Place), Function: f.Function, Package: a.packageOf(f.File), Source: textAt(f.Place), Cause: f.Cause, Summary: f.Summary, Remedy: f.Remedy,
		Share: Clamp(share), Benchmark: best.Title(), MaxSaving: best.maxSaving(share), Module: a.Dependency(f),
	}
	candidates, declined := a.Candidates(f)
	if described.Fixable = len(candidates) > 0; declined != nil {
		described.Declined = declined.Error()
	}
	if described.Fixable {
		if changes, err := edit.Changes(snapshot, snapshot.With(candidates[0].WithNeighbours(ctx).Files)); err == nil { // fix would report it
			described.Diff = edit.Patch(a.Project.Root, changes)
		}
	}
	for _, i := range f.HotIn[1:] {
		described.AlsoIn = append(described.AlsoIn, profiles[i].Title())
	}
	relate := func(at rules.Place, role result.Role) {
		described.Related = append(described.Related, result.Related{Position: a.Position(at), Role: role, Source: textAt(at)})
	}
	if f.Edit.Line != 0 && f.Edit != f.Place {
		relate(f.Edit, result.RoleEdit)
	}
	if described.Module != "" && len(snapshot.Edits()) == 0 {
		if at, ok := a.uses().broughtInBy(f); ok {
			relate(rules.Place{File: at.File, Line: at.Line}, result.RoleUse)
		}
	}
	for _, at := range f.Others {
		if at != f.Edit {
			relate(at, result.RoleCost)
		}
	}
	for _, at := range f.MainCalls() {
		relate(at, result.RoleCall)
	}
	return described
}

// DescribeBenchmarks returns those of the profiles that hotline has taken.
func DescribeBenchmarks(profiles []*Profiled) (all []result.Benchmark) {
	for _, p := range profiles {
		if !p.IsImported() {
			all = append(all, result.Benchmark{
				Package: p.Package.ImportPath, Name: p.Label, Kind: p.Kind, PeakMemory: p.Peak,
				NsPerOp: p.NsPerOp, BytesPerOp: p.BytesPerOp, AllocsPerOp: p.AllocsPerOp, CPUSamples: p.CPUSamples,
				Own: Clamp(p.Own), Harness: Clamp(p.Harness), Unattributed: Clamp(p.Unattributed),
			})
		}
	}
	return all
}

// Clamp removes the rounding error by which a sum of shares can exceed 1.
func Clamp(s result.Share) result.Share {
	for _, part := range []*float64{&s.CPU, &s.GC, &s.Bytes, &s.Allocs, &s.Live, &s.Wait, &s.Goroutines} {
		*part = min(*part, 1)
	}
	return s
}

// Dependency returns the module that most of a finding's cost arises in, if
// that is not the user's.
func (a *Analyzer) Dependency(f *Ranked) string {
	weights := make(map[string]float64)
	total := 0.0
	for _, sample := range f.Samples {
		total += sample.Share.Weight()
		if i := slices.IndexFunc(sample.Callees, func(c hotspot.Frame) bool { return c.Owner == hotspot.Dependency }); i >= 0 {
			weights[a.moduleOf(sample.Callees[i].File)] += sample.Share.Weight()
		}
	}
	for module, weight := range weights {
		if weight > total/2 {
			return module
		}
	}
	return ""
}

func (a *Analyzer) moduleOf(file string) string {
	named := ""
	if a.Matching != nil {
		named = a.Matching.Dependency(file)
	}
	if a.Project == nil || strings.Contains(named, "@") {
		return named
	}
	pkg := a.Project.PackageOf(file)
	if i := slices.IndexFunc(a.Project.Packages, func(p *gotool.Package) bool { return p.ImportPath == named }); i >= 0 {
		pkg = a.Project.Packages[i]
	}
	if pkg == nil || pkg.Module == nil {
		return named
	}
	return strings.TrimSuffix(pkg.Module.Path+"@"+pkg.Module.Version, "@")
}

// Line returns a frame as results show it.
func (a *Analyzer) Line(at hotspot.Frame) result.Line {
	line := result.Line{Position: a.Position(rules.Place{File: at.File, Line: at.Line}), Function: at.ShortName()}
	if a.Project == nil || a.Matching != nil && a.Matching.Stale[at.Function] {
		return line
	}
	if at.Owner < hotspot.User {
		line.File = a.othersName(at.File)
	}
	text, _ := edit.ReadDisk(at.File) // it may be another machine's
	line.Source = source.LineText(text, at.Line)
	if file, err := source.Parse(at.File, text); err == nil && at.Owner == hotspot.User {
		line.Function = cmp.Or(file.FunctionAt(at.Line), line.Function)
	}
	return line
}
