package optimize

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/edit"
	"github.com/hotline/hotline/internal/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/source"
)

// Causes is the user's choice of causes.
type Causes struct{ Only, Skip []string }

func (c Causes) includes(cause string) bool {
	return (len(c.Only) == 0 || slices.Contains(c.Only, cause)) && !slices.Contains(c.Skip, cause)
}

// A hotFinding is a finding that matters in at least one benchmark.
type hotFinding struct {
	*rules.Finding
	shares map[int]result.Share
	hotIn  []int // indexes of profiles, hottest first
	score  float64
}

// What a finding must cost to be one.
const (
	leastShare   = 0.02
	leastSamples = 5 // of CPU; fewer may be chance
	// leastAllocationCost keeps out a line that makes all the garbage of a
	// benchmark that makes next to none.
	leastAllocationCost = 0.005
)

// allocationCost estimates the share of the benchmark's CPU that a share of
// its allocation takes. CPU samples are too coarse to tell for a single line.
func (p *profiled) allocationCost(share result.Share) float64 {
	const nsPerObject, nsPerByte = 25, 0.2
	return (share.Allocs*p.allocsPerOp*nsPerObject + share.Bytes*p.bytesPerOp*nsPerByte) / max(p.nsPerOp*min(1, p.busy), 0.1)
}

func (p *profiled) isHot(share result.Share) bool {
	sampled := (share.CPU - share.GC) * float64(p.CPUSamples)
	return share.CPU >= leastShare && sampled >= leastSamples || share.Wait >= leastShare ||
		max(share.Bytes, share.Allocs) >= leastShare && p.allocationCost(share) >= leastAllocationCost
}

// score ranks a share of this benchmark against shares of others. Each
// benchmark counts the same, however long its operation is.
func (p *profiled) score(share result.Share) float64 {
	const fullWeightFrom = 0.05
	matters := min(1, p.allocationCost(result.Share{Bytes: 1, Allocs: 1})/fullWeightFrom)
	share.Bytes, share.Allocs = share.Bytes*matters, share.Allocs*matters
	return rules.Weight(share)
}

// findHot returns the hot findings in a version of the code, best first.
func (s *session) findHot(ctx context.Context, tree edit.Tree, profiles []*profiled, causes Causes) ([]*hotFinding, error) {
	var lists [][]*hotspot.Spot
	for _, p := range profiles {
		lists = append(lists, p.Spots)
	}
	spots := hotspot.Merge(lists...)
	packages := make(map[string]bool)
	for _, spot := range spots {
		packages[s.project.PackageOf(spot.File).ImportPath] = true
	}
	program, err := source.Load(ctx, s.project.Tool, tree, slices.Sorted(maps.Keys(packages))...)
	if err != nil {
		return nil, explain(err)
	}
	findings, faults := rules.Find(program, spots)
	if faults != nil {
		s.warn(faults.Error())
	}
	var hot []*hotFinding
	for _, f := range findings {
		h := &hotFinding{Finding: f, shares: f.Shares()}
		score := func(i int) float64 { return profiles[i].score(h.shares[i]) }
		for i, p := range profiles {
			if p.isHot(h.shares[i]) {
				h.hotIn = append(h.hotIn, i)
			}
		}
		if len(h.hotIn) > 0 && causes.includes(f.Cause) && s.inFocus(f.File) {
			slices.SortStableFunc(h.hotIn, func(a, b int) int { return cmp.Compare(score(b), score(a)) })
			h.score, hot = score(h.hotIn[0]), append(hot, h)
		}
	}
	slices.SortStableFunc(hot, func(a, b *hotFinding) int { return cmp.Compare(b.score, a.score) })
	return hot, nil
}

// candidates returns a finding's rewrites, or why it may have none.
func (s *session) candidates(f *hotFinding) ([]rules.Candidate, error) {
	candidates, err := f.Candidates()
	if why := s.project.ReadOnly(s.project.PackageOf(f.File)); why != "" && len(candidates) > 0 {
		return nil, errors.New(why)
	}
	return candidates, err
}

// describe returns a finding in a version of the code as users see it.
func (s *session) describe(tree edit.Tree, f *hotFinding, profiles []*profiled) result.Finding {
	text, _ := tree.Read(f.File) // a //line directive may name a file that is not there
	best, share := profiles[f.hotIn[0]], f.shares[f.hotIn[0]]
	at := func(line int) result.Position { return result.Position{File: s.project.Relative(f.File), Line: line} }
	described := result.Finding{
		Position: at(f.Line), Function: f.Function, Package: s.project.PackageOf(f.File).ImportPath,
		Source: source.LineText(text, f.Line), Cause: f.Cause, Summary: f.Summary, Remedy: f.Remedy,
		Share: clamp(share), Benchmark: best.Label, MaxSaving: best.maxSaving(share), Module: s.dependency(f),
	}
	candidates, declined := s.candidates(f)
	if described.Fixable = len(candidates) > 0; declined != nil {
		described.Declined = declined.Error()
	}
	for _, i := range f.hotIn[1:] {
		described.AlsoIn = append(described.AlsoIn, profiles[i].Label)
	}
	relate := func(line int, role result.Role) {
		described.Related = append(described.Related, result.Related{Position: at(line), Role: role, Source: source.LineText(text, line)})
	}
	if f.EditLine != 0 && f.EditLine != f.Line {
		relate(f.EditLine, result.RoleEdit)
	}
	for _, line := range f.OtherLines {
		if line != f.EditLine {
			relate(line, result.RoleCost)
		}
	}
	return described
}

// clamp removes the rounding error by which a sum of shares can exceed 1.
func clamp(s result.Share) result.Share {
	return result.Share{CPU: min(s.CPU, 1), GC: min(s.GC, 1), Bytes: min(s.Bytes, 1), Allocs: min(s.Allocs, 1), Live: min(s.Live, 1), Wait: min(s.Wait, 1)}
}

// maxSaving is generous, as a ceiling should be: it counts the unattributed
// CPU, mostly the scheduler's, as going in proportion.
func (p *profiled) maxSaving(share result.Share) float64 {
	cpu := share.CPU / max(1-p.Unattributed.CPU, 0.5)
	// An end to waiting helps only as far as there are idle cores to use.
	idleCores := max(0, 1-p.busy/float64(min(p.Procs, runtime.NumCPU())))
	return min(1, max(cpu, min(p.allocationCost(share), 0.05))*min(1, 2*p.busy)+min(share.Wait, idleCores))
}

// dependency returns the module that most of a finding's cost arises in, if
// that is not the user's.
func (s *session) dependency(f *hotFinding) string {
	weights := make(map[string]float64)
	total := 0.0
	for _, sample := range f.Samples {
		total += rules.Weight(sample.Share)
		if i := slices.IndexFunc(sample.Callees, func(c hotspot.Frame) bool { return c.Owner == hotspot.Dependency }); i >= 0 {
			if module := s.project.PackageOf(sample.Callees[i].File).Module; module != nil {
				weights[strings.TrimSuffix(module.Path+"@"+module.Version, "@")] += rules.Weight(sample.Share)
			}
		}
	}
	for module, weight := range weights {
		if weight > total/2 {
			return module
		}
	}
	return ""
}
