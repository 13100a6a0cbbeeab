package concurrency

import (
	"fmt"
	"go/ast"
	"slices"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rules/rule"
)

// TinyGoroutines finds goroutines that cost more to start than to run:
//
//	go parse(line)  =>  parse(line)
var TinyGoroutines = &rule.Rule{
	Cause: "tiny-goroutines",
	Title: "Goroutines do less work than it takes to start them",
	Why: "Starting, scheduling and joining a goroutine takes about a microsecond, which a profile shows as the runtime's. " +
		"The execution trace shows how long the goroutines of each go statement run. Those that sleep or do I/O are not counted.",
	Before: "for i, line := range lines {\n\twg.Go(func() { fields[i] = parse(line) })\n}\nwg.Wait()",
	After:  "for i, line := range lines {\n\tfields[i] = parse(line)\n}",
	Traps: []string{
		"A send that another goroutine was to receive blocks for ever once the work is done in line.",
		"Workers finish in any order, so results need an index if their order matters.",
		"One channel send for each small task costs nearly as much: give each worker a chunk.",
	},
	Match: matchTinyGoroutines,
}

// IsTiny reports whether a sample is of goroutines that do very little.
func IsTiny(sample hotspot.Sample) bool { return sample.Tiny != nil }

func matchTinyGoroutines(s rule.Site) []rule.Match {
	i := slices.IndexFunc(s.Spot.Samples, IsTiny)
	if i < 0 {
		return nil
	}
	m := rule.Match{Claims: rule.Everything} // the closure and the hand-over go with the goroutine
	m.Summary, m.Remedy = DescribeTiny(*s.Spot.Samples[i].Tiny)
	if statements := rule.NodesOf[*ast.GoStmt](s); len(statements) > 0 {
		m.Anchor = statements[0].Node().Pos()
	}
	return []rule.Match{m}
}

// DescribeTiny words the finding for such goroutines.
func DescribeTiny(tiny hotspot.Tiny) (summary, remedy string) {
	return fmt.Sprintf("This starts %s goroutines a second, and half of them run for %s or less, tracing included. Starting and scheduling one adds about a microsecond.",
			result.Quantity(tiny.PerSecond, ""), result.Quantity(float64(tiny.Median), result.UnitTime)),
		"Do the work in line, or give a few long-lived workers a large chunk each."
}
