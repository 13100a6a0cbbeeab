// Package rules names the cause of a hot line and, where the code shows that it is safe, rewrites it.
// A rule runs nothing.
//
// [Find] applies the rules in [All] to the hot spots of a profile. Each [Finding] is a cause with its
// cost, and may offer rewrites as [Candidate] values. The rules themselves are in the packages below
// this one, by family, and package rule holds what they are written with.
package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/rules/allocation"
	"github.com/hotline/hotline/internal/rules/concurrency"
	"github.com/hotline/hotline/internal/rules/containers"
	"github.com/hotline/hotline/internal/rules/io"
	"github.com/hotline/hotline/internal/rules/repeated"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/text"
)

// All returns the rules in order: where two could claim a cost, the earlier gets it.
// A new rule is a file in one of the families, and a line here.
func All() []*rule.Rule {
	return []*rule.Rule{
		DataRace,
		concurrency.TinyGoroutines,
		allocation.PoolMisuse,
		repeated.DiscardedWork,
		repeated.UnusedResult,
		repeated.RebuiltPerCall,
		text.CaseFolding,
		repeated.LoopInvariant,
		text.UnchangedCopy,
		allocation.UnpooledBuffer,
		io.ConnectionChurn,
		concurrency.TimerChurn,
		text.RegexpMatch,
		repeated.RepeatedParse,
		text.NeedlessSplit,
		io.UnbufferedIO,
		text.NeedlessJoin,
		text.FmtOverhead,
		text.ConcatInLoop,
		text.NeedlessConversion,
		repeated.Reflection,
		io.HeaderSet,
		concurrency.LockContention,
		allocation.DeferInLoop,
		containers.SliceGrowth,
		containers.EmptyMap,
		containers.MapGrowth,
		containers.LinearSearch,
		allocation.HeapEscape,
		allocation.LargeCopy,
		repeated.RepeatedCall,
		repeated.FailingParse,
		repeated.Superlinear,
		GCPressure,
		HotLine,
	}
}

// Lookup returns the rule for a cause, or nil.
func Lookup(cause string) *rule.Rule {
	if i := slices.IndexFunc(All(), func(r *rule.Rule) bool { return r.Cause == cause }); i >= 0 {
		return All()[i]
	}
	return nil
}

// Named is Lookup for a name that a user has typed.
func Named(name string) (*rule.Rule, error) {
	if r := Lookup(strings.ToLower(strings.TrimSpace(name))); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("there is no cause %q; the causes are %s", name, strings.Join(Causes(), ", "))
}

// Causes returns the names of all.
func Causes() (names []string) {
	for _, r := range All() {
		names = append(names, r.Cause)
	}
	return names
}

// EdgeCases returns those of all rules.
func EdgeCases() []string {
	var cases []string
	for _, r := range All() {
		cases = append(cases, r.EdgeCases...)
	}
	return cases
}

// DataRace is found by the race detector, not in a profile:
//
//	visitors++  =>  visitors.Add(1)
var DataRace = &rule.Rule{
	Cause: "data-race",
	Title: "Two goroutines use the same memory, and one writes",
	Why: "With --race, the workload has a run of its own under the race detector, which is not profiled. A race is " +
		"ranked first, with both of its accesses: code that is wrong need not be made fast.",
	Before: "g.visitors++ // in a handler",
	After:  "g.visitors.Add(1) // visitors is an atomic.Int64",
	Traps:  []string{"The detector sees only what runs at the same time, so a serial benchmark shows no race."},
}

// GCPressure is found in an execution trace, not in a profile:
//
//	./server  =>  GOGC=400 ./server
var GCPressure = &rule.Rule{
	Cause: "gc-pressure",
	Title: "A small live heap is collected again and again",
	Why: "A collection starts whenever the heap has doubled. With a few megabytes live and much garbage, that is many times " +
		"a second, and each has a fixed cost. The finding stands at the line that allocates most.",
	Before: "./server",
	After:  "GOGC=400 ./server\nGOGC=off GOMEMLIMIT=512MiB ./server",
	Traps: []string{
		"Both settings buy CPU with memory. Allocating less costs neither.",
		"With GOGC=off, a live heap near GOMEMLIMIT is collected without pause.",
		"A benchmark's live heap is smaller than that of a real program, so it collects more often.",
	},
}
