package optimize

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/instrument"
	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// explainHot returns the hot findings of the code on disk as users see them,
// with the compiler's reasons and with counts.
func (s *session) explainHot(ctx context.Context, profiles []*profiled, causes Causes) ([]result.Finding, *source.Program, error) {
	s.Progress.Step("reading the hot lines")
	program, err := s.load(ctx, s.disk(), profiles)
	if err != nil {
		return nil, nil, err
	}
	hot := slices.DeleteFunc(s.rank(program, profiles, Causes{}, false), isCold)
	var allocating []string
	for _, f := range hot {
		if f.Unexplained() && program.File(f.File) != nil {
			allocating = append(allocating, f.File)
		}
	}
	if len(allocating) > 0 {
		if err := program.LoadEscapes(ctx, s.packagesOf(allocating)...); err != nil {
			return nil, nil, explain(err)
		}
		hot = slices.DeleteFunc(s.rank(program, profiles, Causes{}, false), isCold)
	}
	hot = slices.DeleteFunc(hot, func(f *ranked) bool { return !causes.includes(f.Cause) })
	for _, f := range hot {
		f.score *= prospect(f)
	}
	slices.SortStableFunc(hot, func(a, b *ranked) int { return cmp.Compare(b.score, a.score) })
	if err := s.addCounts(ctx, hot, profiles); err != nil {
		return nil, nil, err
	}
	var findings []result.Finding
	for _, f := range hot {
		findings = append(findings, s.describe(s.disk(), f, profiles))
	}
	return findings, program, nil
}

// prospect discounts a cost by how unlikely it is to go: a line with no known
// cause may be the very work that the program is there to do.
func prospect(f *ranked) float64 {
	if candidates, _ := f.Candidates(); len(candidates) > 0 {
		return 1
	}
	if f.Rule == rules.HotLine {
		return 0.6
	}
	return 0.8
}

// addCounts tells the first few findings how often their statements run.
// Counts are a nicety, so code that does not take counters goes without.
func (s *session) addCounts(ctx context.Context, hot []*ranked, profiles []*profiled) error {
	const mostFindings = 25
	var counted []*ranked
	var benchmarks []*workload.Benchmark
	var points []instrument.Point
	for _, f := range hot[:min(len(hot), mostFindings)] {
		b := profiles[f.hotIn[0]].Benchmark
		if b == nil || b.Program != nil || s.project.ReadOnly(b.Package) != "" || len(f.Counted()) == 0 || b.LeastProfilingTime() > s.Time/4 {
			continue
		}
		counted, benchmarks = append(counted, f), append(benchmarks, b)
		points = append(points, f.Counted()...)
	}
	if len(counted) == 0 {
		return nil
	}
	s.Progress.Step("counting calls")
	tree := workload.WithCounters(s.disk(), benchmarks, points)
	counts, next := make(map[*workload.Benchmark]map[int]float64), 0
	for i, f := range counted {
		b := benchmarks[i]
		if _, tried := counts[b]; !tried {
			const enough = 100
			var err error
			if counts[b], err = s.runner.CountPerOp(ctx, tree, b, min(b.BriefIterations(), enough)); err != nil && !errors.As(err, new(*gotool.Error)) {
				return err
			}
		}
		perOp := make([]float64, len(f.Counted()))
		for j := range perOp {
			perOp[j], next = counts[b][next], next+1
		}
		if slices.Min(perOp) > 0 {
			f.Retell(perOp)
		}
	}
	return nil
}

// candidates returns a finding's rewrites, or why it may have none.
func (s *session) candidates(f *ranked) ([]rules.Candidate, error) {
	candidates, err := f.Candidates()
	if len(candidates) == 0 {
		return nil, err
	}
	if why := s.project.ReadOnly(s.project.PackageOf(f.File)); why != "" {
		return nil, errors.New(why)
	}
	return candidates, nil
}

// position returns a place as results show it. Without source, that is as the profile has it.
func (s *session) position(at rules.Place) result.Position {
	if s.project == nil {
		return result.Position(at)
	}
	return result.Position{File: s.project.Relative(at.File), Line: at.Line}
}

// describe returns a finding in a version of the code as users see it.
func (s *session) describe(tree edit.Snapshot, f *ranked, profiles []*profiled) result.Finding {
	textAt := func(at rules.Place) string {
		if f.Stale {
			return ""
		}
		text, _ := tree.Read(at.File) // a //line directive may name a file that is not there
		return source.LineText(text, at.Line)
	}
	best, share := profiles[f.hotIn[0]], f.shares[f.hotIn[0]]
	described := result.Finding{
		Position: s.position(f.Place), Function: f.Function, Source: textAt(f.Place), Cause: f.Cause, Summary: f.Summary, Remedy: f.Remedy,
		Share: clamp(share), Benchmark: best.name(), MaxSaving: best.maxSaving(share), Module: s.dependency(f),
	}
	if s.project != nil {
		described.Package = s.project.PackageOf(f.File).ImportPath
	}
	candidates, declined := s.candidates(f)
	if described.Fixable = len(candidates) > 0; declined != nil {
		described.Declined = declined.Error()
	}
	if described.Fixable {
		if changes, err := edit.Changes(tree, tree.With(candidates[0].Files)); err == nil { // fix would report it
			described.Diff = edit.Patch(s.project.Root, changes)
		}
	}
	for _, i := range f.hotIn[1:] {
		described.AlsoIn = append(described.AlsoIn, profiles[i].name())
	}
	relate := func(at rules.Place, role result.Role) {
		described.Related = append(described.Related, result.Related{Position: s.position(at), Role: role, Source: textAt(at)})
	}
	if f.Edit.Line != 0 && f.Edit != f.Place {
		relate(f.Edit, result.RoleEdit)
	}
	if described.Module != "" && len(tree.Edits()) == 0 {
		if at, ok := s.uses().broughtInBy(f); ok {
			relate(rules.Place{File: at.File, Line: at.Line}, result.RoleUse)
		}
	}
	for _, at := range f.Others {
		if at != f.Edit {
			relate(at, result.RoleCost)
		}
	}
	return described
}

// clamp removes the rounding error by which a sum of shares can exceed 1.
func clamp(s result.Share) result.Share {
	for _, part := range []*float64{&s.CPU, &s.GC, &s.Bytes, &s.Allocs, &s.Live, &s.Wait, &s.Goroutines} {
		*part = min(*part, 1)
	}
	return s
}

// dependency returns the module that most of a finding's cost arises in, if
// that is not the user's.
func (s *session) dependency(f *ranked) string {
	weights := make(map[string]float64)
	total := 0.0
	for _, sample := range f.Samples {
		total += sample.Share.Weight()
		if i := slices.IndexFunc(sample.Callees, func(c hotspot.Frame) bool { return c.Owner == hotspot.Dependency }); i >= 0 {
			weights[s.moduleOf(sample.Callees[i].File)] += sample.Share.Weight()
		}
	}
	for module, weight := range weights {
		if weight > total/2 {
			return module
		}
	}
	return ""
}

func (s *session) moduleOf(file string) string {
	named := ""
	if s.matching != nil {
		named = s.matching.Dependency(file)
	}
	if s.project == nil || strings.Contains(named, "@") {
		return named
	}
	pkg := s.project.PackageOf(file)
	if i := slices.IndexFunc(s.project.Packages, func(p *gotool.Package) bool { return p.ImportPath == named }); i >= 0 {
		pkg = s.project.Packages[i]
	}
	if pkg == nil || pkg.Module == nil {
		return named
	}
	return strings.TrimSuffix(pkg.Module.Path+"@"+pkg.Module.Version, "@")
}
