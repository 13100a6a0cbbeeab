package rules

import "github.com/hotline/hotline/internal/rules/rule"

// DataRace is found by the race detector, not in a profile.
var DataRace = &rule.Rule{
	Cause: "data-race",
	Title: "Two goroutines use the same memory, and one writes",
	Why: "With --race, the workload has a run of its own under the race detector, which is not profiled. A race is " +
		"ranked first, with both of its accesses: code that is wrong need not be made fast.",
	Before: "g.visitors++ // in a handler",
	After:  "g.visitors.Add(1) // visitors is an atomic.Int64",
	Traps:  []string{"The detector sees only what runs at the same time, so a serial benchmark shows no race."},
}
