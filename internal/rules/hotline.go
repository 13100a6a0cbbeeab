package rules

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/rules/rule"
)

// HotLine takes the cost that no other rule claims.
var HotLine = &rule.Rule{
	Cause: "hot-line",
	Title: "A costly line with none of the known causes",
	Why: "The line takes a large share of the time, the allocation or the waiting, and no rule knows " +
		"its pattern. The finding says what the cost beneath the line is made of.",
	Traps: []string{
		"The line may be as fast as it can be, and only run too often: look at its callers.",
	},
	Match: func(s rule.Site) []rule.Match {
		m := rule.Match{Claims: rule.Everything}
		if m.Summary, m.Remedy = describeCost(s.Spot.Samples); m.Remedy == ownCode.remedy {
			m.Remedy += mainCaller(s)
		}
		if len(s.Nodes) > 0 {
			m = m.WithCount(s.Nodes[0])
		}
		return []rule.Match{m}
	},
}

// mainCaller names the line above that most of the cost comes through, if one does.
func mainCaller(s rule.Site) string {
	const most = 0.7
	weights := make(map[string]float64)
	for _, sample := range s.Spot.Samples {
		if len(sample.Callers) > 0 && sample.Callers[0].Function != s.Spot.Function {
			from := sample.Callers[0]
			weights[fmt.Sprintf("%s:%d", filepath.Base(from.File), from.Line)] += sample.Share.Weight()
		}
	}
	if from := rule.Largest(weights); len(from) > 0 && weights[from[0]] > most*rule.Weigh(s.Spot.Samples) {
		return " Most of the cost comes through the call at " + from[0] + "."
	}
	return ""
}

// deeperCost says what the time beneath a callee is mostly made of, or returns "".
func deeperCost(samples []hotspot.Sample, activityName func(hotspot.Sample) string, name string) string {
	const much = 0.35
	kinds := map[string][]string{
		"allocation": {"runtime.mallocgc"}, "system calls": {"syscall.", "internal/runtime/syscall"}, "reflection": {"reflect."},
		"map lookups": {"runtime.mapaccess"}, "copying": {"runtime.memmove"}, "building errors": {"fmt.Errorf", "time.newParseError", "strconv.syntaxError"},
	}
	parts, total := make(map[string]float64), 0.0
	for _, s := range samples {
		if len(s.Callees) == 0 || s.Callees.Enters("runtime.", "reflect.") || activityName(s) != name {
			continue
		}
		total += s.Share.CPU
		parts["allocation"] += s.Share.GC
		for kind, prefixes := range kinds {
			if s.Callees[1:].Has(prefixes...) && s.Share.GC == 0 {
				parts[kind] += s.Share.CPU
			}
		}
	}
	if top := rule.Largest(parts); total > leastDescribed && !strings.Contains(name, " within ") && !strings.HasPrefix(name, "allocating") && parts[top[0]] > much*total {
		return fmt.Sprintf("Within %s, %.0f%% of the time is %s.", name, 100*parts[top[0]]/total, top[0])
	}
	return ""
}

const leastDescribed = 0.05

// describeCost says what a line's cost is made of.
func describeCost(samples []hotspot.Sample) (summary, remedy string) {
	times, bytes, waits := map[string]float64{}, map[string]float64{}, map[string]float64{}
	weights, remedies := map[string]float64{}, map[string]string{}
	allocator := newObjects
	for _, a := range allocating {
		if slices.ContainsFunc(samples, func(s hotspot.Sample) bool { return s.Callees.Enters(a.prefixes...) }) {
			allocator = a
		}
	}
	for _, s := range samples {
		a := activityOf(s, allocator)
		times[a.name] += s.Share.CPU
		bytes[a.name] += s.Share.Bytes + s.Share.Live
		waits[a.name] += s.Share.Wait + s.Share.Goroutines
		weights[a.name] += s.Share.Weight()
		remedies[a.name] = a.remedy
	}
	var sentences []string
	if parts := mainParts(waits); parts != "" {
		sentences = append(sentences, "Goroutines block here, in "+parts+".")
	}
	switch time, memory := mainParts(times), mainParts(bytes); {
	case time != "" && time == memory:
		sentences = append(sentences, "The time and the memory go to "+time+".")
	case time != "" && memory != "":
		sentences = append(sentences, "The time goes to "+time+"; the memory to "+memory+".")
	case time != "":
		sentences = append(sentences, "The time goes to "+time+".")
	case len(sentences) == 0:
		sentences = append(sentences, "The memory goes to "+cmp.Or(memory, rule.Largest(weights)[0])+".")
	}
	if deeper := deeperCost(samples, func(s hotspot.Sample) string { return activityOf(s, allocator).name }, rule.Largest(times)[0]); deeper != "" {
		sentences = append(sentences, deeper)
	}
	if slices.ContainsFunc(samples, func(s hotspot.Sample) bool { return s.Share.Goroutines > s.Share.Weight() }) {
		return strings.Join(sentences, " "), "Unless they are idle workers, they may have leaked: see whether their number grows, and that something can still wake or cancel them."
	}
	return strings.Join(sentences, " "), remedies[rule.Largest(weights)[0]]
}

// mainParts lists the largest of totals, or returns "" if they are trifling.
func mainParts(totals map[string]float64) string {
	const trifle, minor, most = 0.005, 0.1, 3
	sum := 0.0
	for _, share := range totals {
		sum += share
	}
	if sum < trifle {
		return ""
	}
	var parts []string
	for i, name := range rule.Largest(totals) {
		part := totals[name] / sum
		if part > 1-minor {
			return name
		}
		if i == 0 || i < most && part >= minor {
			parts = append(parts, fmt.Sprintf("%s (%.0f%%)", name, 100*part))
		}
	}
	return rule.List(parts)
}
