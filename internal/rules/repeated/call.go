package repeated

import "github.com/hotline/hotline/internal/rules/rule"

// RepeatedCall is shown by counting, not by the syntax:
//
//	layoutOf(kind)  =>  layouts[kind]
var RepeatedCall = &rule.Rule{
	Cause: "repeated-call",
	Title: "A function works out the same answer again and again",
	Why: "In a short run of the benchmark, hotline counts a hot function's calls, its distinct arguments, and whether the " +
		"same arguments always give the same answer. If few answers serve many calls, most of the work is repeated.",
	Before: "for _, row := range rows {\n\tcolumns := columnsOf(row.Type)",
	After:  "for _, row := range rows {\n\tcolumns, ok := known[row.Type]\n\tif !ok {\n\t\tcolumns = columnsOf(row.Type)\n\t\tknown[row.Type] = columns\n\t}",
	Traps: []string{
		"A cache whose keys come from outside grows without bound. One that lasts for a single call does not.",
		"Callers that share an answer must not change it, and goroutines that share a cache need a lock.",
		"Production may have more distinct arguments than the benchmark does.",
	},
}

// Superlinear is shown by benchmarks of several sizes:
//
//	slices.Contains(seen, x)  =>  seen[x]
var Superlinear = &rule.Rule{
	Cause: "superlinear",
	Title: "The cost grows faster than the input",
	Why: "Where benchmarks differ only by a number in their names, such as /n=100 and /n=1000, hotline takes that for a size. " +
		"A line whose time grows about as the square of the size, or faster, does work for each item that depends on all the others.",
	Before: "for _, a := range items {\n\tfor _, b := range items {\n\t\tif a.Key == b.Parent {",
	After:  "byKey := index(items)\nfor _, b := range items {\n\tif a, ok := byKey[b.Parent]; ok {",
	Traps:  []string{"The number may be the side of a square, or a depth, and then such growth is natural.", "An index costs more than it saves on small inputs."},
}
