// Package rules names the cause of a hot line and, where the code shows that it is safe, rewrites it.
// A rule runs nothing.
//
// [Find] applies the rules in [All] to the hot spots of a profile. Each [Finding] is a cause with its
// cost, and may offer rewrites as [Candidate] values. The rules themselves are in the packages below
// this one, by family, and package rule holds what they are written with.
package rules

import (
	"slices"

	"github.com/hotline/hotline/internal/rules/allocation"
	"github.com/hotline/hotline/internal/rules/concurrency"
	"github.com/hotline/hotline/internal/rules/containers"
	"github.com/hotline/hotline/internal/rules/io"
	"github.com/hotline/hotline/internal/rules/repeated"
	"github.com/hotline/hotline/internal/rules/rule"
	"github.com/hotline/hotline/internal/rules/text"
)

// All returns the rules. Where two could claim a cost, the earlier has it.
func All() []*rule.Rule {
	return []*rule.Rule{
		DataRace,
		concurrency.TinyGoroutines,
		allocation.PoolMisuse,
		repeated.DiscardedWork,
		repeated.RebuiltPerCall,
		text.CaseFolding,
		repeated.LoopInvariant,
		allocation.UnpooledBuffer,
		io.ConnectionChurn,
		concurrency.TimerChurn,
		text.RegexpMatch,
		repeated.RepeatedParse,
		text.NeedlessSplit,
		io.UnbufferedIO,
		text.FmtOverhead,
		text.ConcatInLoop,
		text.NeedlessConversion,
		repeated.Reflection,
		io.HeaderSet,
		concurrency.LockContention,
		allocation.DeferInLoop,
		containers.SliceGrowth,
		containers.MapGrowth,
		containers.LinearSearch,
		allocation.HeapEscape,
		allocation.LargeCopy,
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

// EdgeCases returns those of all rules.
func EdgeCases() []string {
	var cases []string
	for _, r := range All() {
		cases = append(cases, r.EdgeCases...)
	}
	return cases
}
