package analysis

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
)

// Causes is the user's choice of causes.
type Causes struct{ Only, Skip []string }

// Includes reports whether the user wants a cause.
func (c Causes) Includes(cause string) bool {
	return (len(c.Only) == 0 || slices.Contains(c.Only, cause)) && !slices.Contains(c.Skip, cause)
}

// A Ranked is a finding with its standing among the profiles.
type Ranked struct {
	*rules.Finding
	Shares map[int]result.Share
	HotIn  []int // indexes of profiles, hottest first
	Score  float64
}

// Weigh finds where the finding is hot. An imported profile, if there is one, alone says so.
func (f *Ranked) Weigh(profiles []*Profiled) {
	decisive := slices.IndexFunc(profiles, (*Profiled).IsImported)
	for i, p := range profiles {
		if p.isHot(f.Shares[i]) && (decisive < 0 || i == decisive) {
			f.HotIn = append(f.HotIn, i)
		}
	}
	if f.HottestFirst(f.HotIn, profiles); !IsCold(f) {
		f.Score = profiles[f.HotIn[0]].score(f.Shares[f.HotIn[0]])
	}
}

// HottestFirst sorts indexes of profiles by the weight of the finding in them.
func (f *Ranked) HottestFirst(indexes []int, profiles []*Profiled) {
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(profiles[b].score(f.Shares[b]), profiles[a].score(f.Shares[a])) })
}

// IsCold reports whether a finding is hot in no profile.
func IsCold(f *Ranked) bool { return len(f.HotIn) == 0 }

// What a finding must cost to be one.
const (
	LeastShare   = 0.02
	leastSamples = 5 // of CPU; fewer may be chance
	// leastAllocationCost keeps out a line that makes all the garbage of a
	// benchmark that makes next to none.
	leastAllocationCost = 0.005
	// The line that makes most of so many objects an operation counts at a fifth of that: a real heap is costlier to collect.
	manyObjects = 20
)

// AllocationCost estimates the share of the benchmark's CPU that a share of
// its allocation takes. CPU samples are too coarse to tell for a single line.
func (p *Profiled) AllocationCost(share result.Share) float64 {
	const nsPerObject, nsPerByte = 25, 0.2
	if p.IsImported() { // with no rates to go by, allocation is taken to matter
		return max(share.Allocs, share.Bytes)
	}
	return (share.Allocs*p.AllocsPerOp*nsPerObject + share.Bytes*p.BytesPerOp*nsPerByte) / max(p.NsPerOp*min(1, p.Busy), 0.1)
}

func (p *Profiled) isHot(share result.Share) bool {
	sampled := (share.CPU - share.GC) * float64(p.CPUSamples)
	return share.CPU >= LeastShare && (sampled >= leastSamples || p.CPUSamples == 0 && share.CPU > share.GC) || max(share.Wait, share.Live, share.Goroutines) >= LeastShare ||
		max(share.Bytes, share.Allocs) >= LeastShare && p.AllocationCost(share) >= leastAllocationCost ||
		share.Allocs >= 0.5 && p.AllocsPerOp >= manyObjects && p.AllocationCost(share) >= leastAllocationCost/5
}

// score ranks a share of this benchmark against shares of others. Each
// benchmark counts the same, however long its operation is.
func (p *Profiled) score(share result.Share) float64 {
	const fullWeightFrom = 0.05
	matters := min(1, p.AllocationCost(result.Share{Bytes: 1, Allocs: 1})/fullWeightFrom)
	share.Bytes, share.Allocs = share.Bytes*matters, share.Allocs*matters
	return share.Weight()
}

// maxSaving is generous, as a ceiling should be: it counts the unattributed
// CPU, mostly the scheduler's, as going in proportion.
func (p *Profiled) maxSaving(share result.Share) float64 {
	cpu := share.CPU / max(1-p.Unattributed.CPU, 0.5)
	if p.IsImported() {
		return min(1, cpu)
	}
	// An end to waiting helps only as far as there are idle cores to use.
	idleCores := max(0, 1-p.Busy/float64(min(p.Procs, runtime.NumCPU())))
	return min(1, max(cpu, min(p.AllocationCost(share), 0.05))*min(1, 2*(p.Busy+p.Starved))+min(share.Wait, idleCores))
}

// Load type-checks the packages that the profiles show running in a version of the code.
func (a *Analyzer) Load(ctx context.Context, snapshot edit.Snapshot, profiles []*Profiled) (*source.Program, error) {
	if a.Project == nil {
		return source.Load(ctx, nil, a.Disk())
	}
	files := make(map[string]bool)
	for _, p := range profiles {
		for _, spot := range p.Spots {
			files[spot.File] = true
			for _, sample := range spot.Samples {
				for _, caller := range sample.Callers {
					files[caller.File] = true
				}
			}
		}
	}
	program, err := source.Load(ctx, a.Project.Tool, snapshot, a.packagesOf(slices.Collect(maps.Keys(files)))...)
	return program, workload.Explain(err)
}

func (a *Analyzer) packagesOf(files []string) []string {
	var paths []string
	for _, file := range files {
		if pkg := a.Project.PackageOf(file); pkg != nil {
			paths = append(paths, pkg.ImportPath)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// Rank returns all findings for choosing rewrites, hot ones first and best first. Each also counts the cost that it shares with an earlier one.
func (a *Analyzer) Rank(program *source.Program, profiles []*Profiled, causes Causes) (all []*Ranked) {
	for _, f := range a.find(program, profiles) {
		if causes.Includes(f.Cause) {
			all = append(all, newRanked(f, rules.Shares(f.Samples, f.Shared), profiles))
		}
	}
	sortByScore(all)
	return all
}

// hotByFunction returns the hot findings, best first, with one for each cause in a function.
func (a *Analyzer) hotByFunction(program *source.Program, profiles []*Profiled) (hot []*Ranked) {
	for _, f := range rules.Join(a.find(program, profiles)) {
		hot = append(hot, newRanked(f, rules.Shares(f.Samples), profiles))
	}
	hot = slices.DeleteFunc(hot, IsCold)
	sortByScore(hot)
	return hot
}

func newRanked(f *rules.Finding, shares map[int]result.Share, profiles []*Profiled) *Ranked {
	ranked := &Ranked{Finding: f, Shares: shares}
	ranked.Weigh(profiles)
	return ranked
}

func sortByScore(findings []*Ranked) {
	slices.SortStableFunc(findings, func(a, b *Ranked) int { return cmp.Compare(b.Score, a.Score) })
}

func (a *Analyzer) find(program *source.Program, profiles []*Profiled) []*rules.Finding {
	var lists [][]*hotspot.Spot
	for _, p := range profiles {
		lists = append(lists, p.Spots)
	}
	findings, faults := rules.Find(program, hotspot.Merge(lists...))
	if faults != nil {
		a.Warn(faults.Error())
	}
	return slices.DeleteFunc(findings, func(f *rules.Finding) bool { return !a.InFocus(f.File) })
}
