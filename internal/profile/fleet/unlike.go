package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
)

// leastSamples is how many of the CPU it takes to tell one mix of functions from another.
const leastSamples = 30

// describe fills in an instance's figures, and returns the share of its CPU that is beneath each of its larger functions.
func describe(in *result.Instance, c live.Capture) map[string]float64 {
	known := func(n float64) *float64 { return &n }
	if c.After.Live > 0 {
		in.LiveHeap = known(float64(c.After.Live))
	}
	if c.After.Goroutines > 0 {
		in.Goroutines = known(float64(c.After.Goroutines))
	}
	if bytes, _ := c.Allocated(); c.After.Allocated > 0 && c.After.At.After(c.Before.At) {
		in.BytesPerSecond = known(math.Round(bytes / c.After.At.Sub(c.Before.At).Seconds()))
	}
	for _, p := range c.Profiles() {
		if len(p.Mapping) > 0 {
			in.Build = cmp.Or(in.Build, p.Mapping[0].BuildID)
		}
	}
	if c.CPU == nil {
		return nil
	}
	shares := make(map[string]float64)
	var samples, total int64
	for _, s := range c.CPU.Sample {
		samples, total = samples+s.Value[0], total+s.Value[len(s.Value)-1]
		seen := make(map[string]bool)
		for _, location := range s.Location {
			for _, line := range location.Line {
				if name := line.Function.Name; !seen[name] {
					shares[name], seen[name] = shares[name]+float64(s.Value[0]), true
				}
			}
		}
	}
	if in.CPU = known(float64(total) / float64(max(c.CPU.DurationNanos, int64(time.Second)))); samples < leastSamples {
		return nil
	}
	for name, count := range shares {
		if shares[name] = count / float64(samples); shares[name] < 0.03 {
			delete(shares, name)
		}
	}
	return shares
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// markUnlike holds each instance against the median. It takes three to have a rest.
func (f *Fleet) markUnlike() {
	const least, factor = 3, 3
	reasons := make([][]string, len(f.Instances))
	bytes := func(n float64) string { return result.Quantity(n, result.UnitBytes) }
	for _, figure := range []struct {
		format string
		of     func(result.Instance) *float64
		text   func(float64) string
		floor  float64 // a smaller gap is of no matter
	}{
		{"it uses %s of a core", func(in result.Instance) *float64 { return in.CPU }, func(n float64) string { return fmt.Sprintf("%.0f%%", 100*n) }, 0.1},
		{"its live heap is %s", func(in result.Instance) *float64 { return in.LiveHeap }, bytes, 16 << 20},
		{"it has %s goroutines", func(in result.Instance) *float64 { return in.Goroutines }, func(n float64) string { return result.Grouped(int64(n)) }, 300},
		{"it allocates %s a second", func(in result.Instance) *float64 { return in.BytesPerSecond }, bytes, 16 << 20},
	} {
		isKnown := func(in result.Instance) bool { return in.Error == "" && figure.of(in) != nil }
		var values []float64
		for _, in := range f.Instances {
			if isKnown(in) {
				values = append(values, *figure.of(in))
			}
		}
		if len(values) < least {
			continue
		}
		usual := median(values)
		for i, in := range f.Instances {
			if !isKnown(in) {
				continue
			}
			if own := *figure.of(in); max(usual, own) > factor*min(usual, own) && math.Abs(own-usual) > figure.floor {
				reasons[i] = append(reasons[i], fmt.Sprintf(figure.format, figure.text(own))+", against a median of "+figure.text(usual))
			}
		}
	}
	usual := f.usualShares(least)
	for i := range f.Instances {
		in := &f.Instances[i]
		if name := standsOut(f.shares[i], usual); name != "" {
			reasons[i] = append(reasons[i], fmt.Sprintf("%s takes %.0f%% of its CPU, against a median of %.0f%%", hotspot.Frame{Function: name}.ShortName(), 100*f.shares[i][name], 100*usual[name]))
		}
		in.Unlike = strings.Join(reasons[i], "; ")
	}
}

// usualShares returns each function's median share, or nil if too few instances were busy enough to have any.
func (f *Fleet) usualShares(least int) map[string]float64 {
	busy := slices.DeleteFunc(slices.Clone(f.shares), func(shares map[string]float64) bool { return shares == nil })
	if len(busy) < least {
		return nil
	}
	all := make(map[string][]float64)
	for _, shares := range busy {
		for name, share := range shares {
			all[name] = append(all[name], share)
		}
	}
	usual := make(map[string]float64)
	for name, values := range all {
		if 2*len(values) >= len(busy) {
			usual[name] = median(append(values, make([]float64, len(busy)-len(values))...))
		}
	}
	return usual
}

// standsOut returns the function that takes far more than usual. Of those on one stack, it prefers the program's own, and then the innermost.
func standsOut(shares, usual map[string]float64) string {
	const leastGap = 0.35
	gap, widest := func(name string) float64 { return shares[name] - usual[name] }, 0.0
	for name := range shares {
		widest = max(widest, gap(name))
	}
	if usual == nil || widest < leastGap {
		return ""
	}
	rank := func(name string) float64 {
		first, _, hasPath := strings.Cut(name, "/")
		if strings.HasPrefix(name, "main.") || hasPath && strings.Contains(first, ".") {
			return shares[name] - 1
		}
		return shares[name]
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(shares)), func(name string) bool { return gap(name) < 0.85*widest })
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}
