package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// Join makes one finding of those that have one cause in one function. It speaks of the costliest of them.
func Join(findings []*Finding) (joined []*Finding) {
	type key struct {
		cause, file, function string
		line                  int
	}
	var keys []key
	groups := make(map[key][]*Finding)
	for _, f := range findings {
		k := key{cause: f.Cause, file: f.File, function: f.Function}
		if holdsMuch(f) {
			k.line = f.Line
		}
		if len(f.Samples) == 0 { // its cost is another's
			continue
		} else if groups[k] == nil {
			keys = append(keys, k)
		}
		groups[k] = append(groups[k], f)
	}
	for _, k := range keys {
		joined = append(joined, join(groups[k]))
	}
	return joined
}

// holdsMuch reports whether a line keeps memory or goroutines. What each such line keeps is a matter of its own.
func holdsMuch(f *Finding) bool {
	const much = 0.02
	var held float64
	for _, s := range f.Samples {
		held += s.Share.Live + s.Share.Goroutines
	}
	return held >= much
}

func join(parts []*Finding) *Finding {
	if len(parts) == 1 {
		return parts[0]
	}
	slices.SortStableFunc(parts, func(a, b *Finding) int { return cmp.Compare(rule.Weigh(b.Samples), rule.Weigh(a.Samples)) })
	f := *parts[0]
	f.Samples, f.Shared, f.Others, f.weights = nil, nil, nil, make(map[Place]float64)
	for _, part := range parts {
		f.Samples, f.Shared = append(f.Samples, part.Samples...), append(f.Shared, part.Shared...)
		f.weights[part.Place] += rule.Weigh(part.Samples)
		for _, at := range part.Others {
			f.weights[at] = max(f.weights[at], part.weights[at])
		}
	}
	f.listOthers()
	f.written = sync.OnceValues(func() ([]Candidate, error) {
		for _, part := range parts {
			if candidates, _ := part.Candidates(); len(candidates) > 0 {
				return candidates, nil
			}
		}
		return parts[0].Candidates()
	})
	const spread = 0.6
	if f.Rule == HotLine && (f.weights[f.Place] < spread*rule.Weigh(f.Samples) || cpuOf(parts[0].Samples) < spread*cpuOf(f.Samples)) {
		summary, remedy := describeCost(f.Samples)
		if remedy == ownCode.remedy {
			remedy = "No one line stands out. Call the function less often, give it less to do, or find another way to do its work."
		}
		f.Summary, f.Remedy = fmt.Sprintf("The cost is spread over %d lines of %s. %s", len(f.weights), f.Function, strings.Replace(summary, "the line's own", "its own", 2)), remedy
		f.match = rule.Match{}
	}
	return &f
}

func cpuOf(samples []hotspot.Sample) (cpu float64) {
	for _, s := range samples {
		cpu += s.Share.CPU
	}
	return cpu
}
