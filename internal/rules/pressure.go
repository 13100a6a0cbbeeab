package rules

import "github.com/hotline/hotline/internal/rules/rule"

// GCPressure is found in an execution trace, not in a profile.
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
