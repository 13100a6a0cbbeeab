package record

// This file holds a benchmark's profile against the real run's.

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
)

const profileLength = 2500 * time.Millisecond

// fewSamples is the least from which chance can be told from a difference.
const fewSamples = 100

// measure profiles a candidate's calls for a few seconds, after one run of its real benchmark.
func (r *recorder) measure(ctx context.Context, c *candidate) error {
	const slowToRestore = 10
	dir, report, err := r.runBenchmarks(ctx, c, c.data, []string{c.benchmark, c.repeatName()}, "-test.cpuprofile=")
	if err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(dir, outputName))
	if err != nil {
		return err
	}
	p, err := profile.ParseData(text)
	if err != nil {
		return err
	}
	if c.nsPerOp, c.restoresSlowly = report.NsPerOp, report.Slowdown > slowToRestore; c.restoresSlowly {
		c.notes = append(c.notes, fmt.Sprintf("To undo what the calls change takes long, so the benchmark runs for %.0f times its -benchtime.", report.Slowdown))
	}
	workload.NameOriginals(r.Project, p)
	real, replayed := r.partsBelow(r.real, c.function), r.partsBelow(r.samplesOf(p, analysis.CodeOf(r.Project, r.Disk())), c.function)
	c.fidelity, c.differences = overlap(real, replayed)
	if n := total(real); n < fewSamples {
		c.isRough = true
		c.notes = append(c.notes, fmt.Sprintf("The real run has only %s in it, so its fidelity is rough, and reads low. Give it more work.", result.Count(int(n), "CPU sample")))
	}
	return nil
}

// A stack has the names of what a sample is in, the outermost first: functions, and the lines of the user's.
type stack struct {
	parts []string
	count float64
}

func total(stacks []stack) (sum float64) {
	for _, s := range stacks {
		sum += s.count
	}
	return sum
}

func (r *recorder) partsBelow(samples []sample, f function) (stacks []stack) {
	for _, s := range samples {
		var parts []string
		for _, at := range s.below(f) {
			if at.in.decl != nil {
				parts = append(parts, at.in.name(), fmt.Sprintf("%s (%s:%d)", at.in.name(), r.Project.Relative(at.File), at.Line))
			} else if at.Owner == hotspot.UserTest || at.Is("runtime.", "internal/") || !strings.Contains(at.Function, ".") {
				break // what a stand-in or the runtime does counts for its caller
			} else {
				parts = append(parts, at.ShortName())
			}
		}
		if len(parts) > 0 {
			stacks = append(stacks, stack{parts, s.count})
		}
	}
	return stacks
}

// overlap returns the share that two profiles have in common, and where they differ most. Each sample counts for the innermost part
// that has a twentieth of either profile. Two profiles of the very same work differ by chance, so each part's difference is
// reduced by what its number of samples explains.
func overlap(real, replayed []stack) (common float64, differences []result.ProfileDifference) {
	const leastPart, leastDifference, mostDifferences = 0.05, 0.03, 4
	if len(real) == 0 || len(replayed) == 0 {
		return 0, nil
	}
	profiles, isLarge := [2][]stack{real, replayed}, make(map[string]bool)
	for _, stacks := range profiles {
		within, sum := make(map[string]float64), total(stacks)
		for _, s := range stacks {
			for _, part := range slices.Compact(slices.Sorted(slices.Values(s.parts))) {
				within[part] += s.count
				isLarge[part] = isLarge[part] || within[part] >= leastPart*sum
			}
		}
	}
	shares := make(map[string][2]float64)
	for side, stacks := range profiles {
		sum := total(stacks)
		for _, s := range stacks {
			i := len(s.parts) - 1
			for !isLarge[s.parts[i]] && i > 0 {
				i--
			}
			both := shares[s.parts[i]]
			both[side] += s.count / sum
			shares[s.parts[i]] = both
		}
	}
	common, sizes := 1, [2]float64{total(real), total(replayed)}
	for part, both := range shares {
		difference, variance := both[0]-both[1], 0.0
		if mean := (both[0] + both[1]) / 2; min(sizes[0], sizes[1]) >= fewSamples {
			variance = mean * max(0, 1-mean) * (1/sizes[0] + 1/sizes[1])
		}
		if common -= math.Sqrt(max(0, difference*difference-variance)) / 2; math.Abs(difference) >= leastDifference {
			differences = append(differences, result.ProfileDifference{Where: part, Real: both[0], Benchmark: both[1]})
		}
	}
	slices.SortFunc(differences, func(a, b result.ProfileDifference) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Real-b.Benchmark), math.Abs(a.Real-a.Benchmark)), cmp.Compare(a.Where, b.Where))
	})
	return max(common, 0), differences[:min(len(differences), mostDifferences)]
}
