package optimize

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
	"github.com/hotline/hotline/internal/workspace/edit"
)

// Causes is the user's choice of causes.
type Causes struct{ Only, Skip []string }

func (c Causes) includes(cause string) bool {
	return (len(c.Only) == 0 || slices.Contains(c.Only, cause)) && !slices.Contains(c.Skip, cause)
}

// A ranked is a finding with its standing among the profiles.
type ranked struct {
	*rules.Finding
	shares map[int]result.Share
	hotIn  []int // indexes of profiles, hottest first
	score  float64
}

// weigh finds where the finding is hot. An imported profile, if there is one, alone says so.
func (f *ranked) weigh(profiles []*profiled) {
	decisive := slices.IndexFunc(profiles, (*profiled).isImported)
	for i, p := range profiles {
		if p.isHot(f.shares[i]) && (decisive < 0 || i == decisive) {
			f.hotIn = append(f.hotIn, i)
		}
	}
	if f.hottestFirst(f.hotIn, profiles); !isCold(f) {
		f.score = profiles[f.hotIn[0]].score(f.shares[f.hotIn[0]])
	}
}

func (f *ranked) hottestFirst(indexes []int, profiles []*profiled) {
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(profiles[b].score(f.shares[b]), profiles[a].score(f.shares[a])) })
}

func isCold(f *ranked) bool { return len(f.hotIn) == 0 }

// What a finding must cost to be one.
const (
	leastShare   = 0.02
	leastSamples = 5 // of CPU; fewer may be chance
	// leastAllocationCost keeps out a line that makes all the garbage of a
	// benchmark that makes next to none.
	leastAllocationCost = 0.005
	// The line that makes most of so many objects an operation counts at a fifth of that: a real heap is dearer to collect.
	manyObjects = 20
)

// allocationCost estimates the share of the benchmark's CPU that a share of
// its allocation takes. CPU samples are too coarse to tell for a single line.
func (p *profiled) allocationCost(share result.Share) float64 {
	const nsPerObject, nsPerByte = 25, 0.2
	if p.isImported() { // with no rates to go by, allocation is taken to matter
		return max(share.Allocs, share.Bytes)
	}
	return (share.Allocs*p.allocsPerOp*nsPerObject + share.Bytes*p.bytesPerOp*nsPerByte) / max(p.nsPerOp*min(1, p.busy), 0.1)
}

func (p *profiled) isHot(share result.Share) bool {
	sampled := (share.CPU - share.GC) * float64(p.CPUSamples)
	return share.CPU >= leastShare && (sampled >= leastSamples || p.CPUSamples == 0 && share.CPU > share.GC) || max(share.Wait, share.Live, share.Goroutines) >= leastShare ||
		max(share.Bytes, share.Allocs) >= leastShare && p.allocationCost(share) >= leastAllocationCost ||
		share.Allocs >= 0.5 && p.allocsPerOp >= manyObjects && p.allocationCost(share) >= leastAllocationCost/5
}

// score ranks a share of this benchmark against shares of others. Each
// benchmark counts the same, however long its operation is.
func (p *profiled) score(share result.Share) float64 {
	const fullWeightFrom = 0.05
	matters := min(1, p.allocationCost(result.Share{Bytes: 1, Allocs: 1})/fullWeightFrom)
	share.Bytes, share.Allocs = share.Bytes*matters, share.Allocs*matters
	return share.Weight()
}

// maxSaving is generous, as a ceiling should be: it counts the unattributed
// CPU, mostly the scheduler's, as going in proportion.
func (p *profiled) maxSaving(share result.Share) float64 {
	cpu := share.CPU / max(1-p.Unattributed.CPU, 0.5)
	if p.isImported() {
		return min(1, cpu)
	}
	// An end to waiting helps only as far as there are idle cores to use.
	idleCores := max(0, 1-p.busy/float64(min(p.Procs, runtime.NumCPU())))
	return min(1, max(cpu, min(p.allocationCost(share), 0.05))*min(1, 2*p.busy)+min(share.Wait, idleCores))
}

// load type-checks the packages that the profiles show running in a version of the code.
func (s *session) load(ctx context.Context, tree edit.Snapshot, profiles []*profiled) (*source.Program, error) {
	if s.project == nil {
		return source.Load(ctx, nil, s.disk())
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
	program, err := source.Load(ctx, s.project.Tool, tree, s.packagesOf(slices.Collect(maps.Keys(files)))...)
	return program, explain(err)
}

func (s *session) packagesOf(files []string) []string {
	var paths []string
	for _, file := range files {
		if pkg := s.project.PackageOf(file); pkg != nil {
			paths = append(paths, pkg.ImportPath)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// rank returns all findings, hot ones first and best first. For choosing
// rewrites, a finding also counts the cost that it shares with an earlier one.
func (s *session) rank(program *source.Program, profiles []*profiled, causes Causes, forRewrites bool) []*ranked {
	var lists [][]*hotspot.Spot
	for _, p := range profiles {
		lists = append(lists, p.Spots)
	}
	findings, faults := rules.Find(program, hotspot.Merge(lists...))
	if faults != nil {
		s.warn(faults.Error())
	}
	var all []*ranked
	for _, f := range findings {
		h := &ranked{Finding: f, shares: rules.Shares(f.Samples)}
		if forRewrites {
			h.shares = rules.Shares(f.Samples, f.Shared)
		}
		h.weigh(profiles)
		if causes.includes(f.Cause) && s.inFocus(f.File) {
			all = append(all, h)
		}
	}
	slices.SortStableFunc(all, func(a, b *ranked) int { return cmp.Compare(b.score, a.score) })
	return all
}
