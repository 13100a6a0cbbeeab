package measure

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/hotline/hotline/internal/result"
)

// falseAlarmRate bounds the chance that any interval of two files misses the truth.
const falseAlarmRate = 0.035

// CompareSaved compares two files' results, which were not paired, into c.
func CompareSaved(old, new *Saved, margin float64, c *result.Comparison) error {
	c.Warnings = append(c.Warnings, "These runs were not paired, so a machine that sped up or slowed down between them shows as a change. "+
		"\"hotline compare PACKAGES --base REF\" pairs them.")
	old, new = align(old, new, c)
	if len(old.common(new)) == 0 {
		return fmt.Errorf("the files have no benchmark in common: the first has %s, the second %s", old.names[0].Benchmark, new.names[0].Benchmark)
	}
	c.Added, c.Removed = new.without(old), old.without(new)
	c.Gaps = slices.Concat(new.unfinished(old), old.unfinished(new), c.Gaps, otherMachine(old, new))
	for _, name := range c.Removed {
		c.Gaps = append(c.Gaps, new.lacks(name))
	}
	units := make(map[result.BenchmarkName][]string)
	rows := 0
	for _, name := range old.common(new) {
		units[name] = slices.DeleteFunc(unitsOf(old.runs[name]), func(unit string) bool {
			return old.runs[name].values(unit) == nil || new.runs[name].values(unit) == nil
		})
		rows += len(units[name])
	}
	declared := slices.Concat(old.units, new.units)
	for _, name := range old.common(new) {
		before, after := old.runs[name], new.runs[name]
		var own []result.Row
		for _, unit := range units[name] {
			row := result.Row{Package: name.Package, Benchmark: name.Benchmark, Unit: unit}
			own = append(own, unpairedRow(row, before.values(unit), after.values(unit), declared, falseAlarmRate/float64(rows), margin))
		}
		doubtRoundedCounts(own, margin)
		c.Rows, c.Gaps = append(c.Rows, own...), append(c.Gaps, gapsIn(name, before, after, own, declared)...)
	}
	if slices.ContainsFunc(c.Rows, func(r result.Row) bool { return r.Samples == 1 && !declared.IsExact(r.Unit) }) {
		c.Warnings = append(c.Warnings, "One run gives no interval; use go test -count 10.")
	}
	return nil
}

// unfinished returns a gap if a run of s failed or was cut off.
func (s *Saved) unfinished(other *Saved) []result.Gap {
	if s.failure != "" {
		return []result.Gap{{Kind: result.GapFailed, Detail: fmt.Sprintf("a run in %s failed (%s)", s.file, s.failure), Remedy: "fix that, and run the benchmarks again"}}
	}
	// People keep only the lines of results, and other tools write no others. So a
	// missing "PASS" counts where one was to be expected, or where runs are missing too.
	expectsEnd := s.hasEnd || s.hasHeader && other.hasEnd
	first, last := s.names[0], s.names[len(s.names)-1]
	lacksRuns := s.count(last) < s.count(first) && other.count(last) >= other.count(first) && other.count(first) > 0
	if s.endsMidway || s.wasCut && (expectsEnd || lacksRuns) {
		return []result.Gap{{Kind: result.GapCutOff, Detail: fmt.Sprintf("a run in %s was cut off before it finished", s.file), Remedy: "run the benchmarks again, and keep all of the output"}}
	}
	return nil
}

func (s *Saved) count(name result.BenchmarkName) int { return cmp.Or(s.runs[name], new(runs)).count }

// lacks returns the gap for a benchmark that only the old file has. Without -v, one that skips prints nothing, and so looks deleted.
func (s *Saved) lacks(name result.BenchmarkName) result.Gap {
	gap := result.Gap{Kind: result.GapMissing, BenchmarkName: name, Detail: "has no result in " + s.file + ": it was removed, skipped or not run",
		Remedy: "run it again or, if it is meant to go, take it out of the old file"}
	for skipped := range s.skipped {
		if name.IsWithin(skipped) || procsSuffix.ReplaceAllString(name.Benchmark, "") == skipped {
			gap.Kind, gap.Detail = result.GapSkipped, "is skipped in "+s.file
		}
	}
	return gap
}

const oneMachine = "make both files on one machine, with the same settings"

// otherMachine returns a gap if the files say that they were made on different ones: a faster machine hides a loss.
func otherMachine(old, new *Saved) []result.Gap {
	for _, key := range []string{"goos", "goarch", "cpu"} {
		if before, after := old.machine[key], new.machine[key]; before != after && before != "" && after != "" {
			return []result.Gap{{Kind: result.GapOtherMachine, Detail: fmt.Sprintf("the files come from different processors or systems: %s, and %s", before, after), Remedy: oneMachine}}
		}
	}
	return nil
}

// align renames the results of two files until they have some in common.
func align(old, new *Saved, c *result.Comparison) (*Saved, *Saved) {
	helps := func(rename func(result.BenchmarkName) result.BenchmarkName) bool {
		before, after := old.renamed(rename), new.renamed(rename)
		if before == nil || after == nil || len(before.common(after)) == 0 {
			return false
		}
		old, new = before, after
		return true
	}
	switch {
	case len(old.common(new)) > 0:
	case helps(withoutPackage):
		c.Warnings = append(c.Warnings, "The files do not name the same packages, so benchmarks are matched by name alone.")
	case helps(withoutProcs):
		c.Gaps = append(c.Gaps, result.Gap{Kind: result.GapOtherMachine, Detail: "the files were made with different values of GOMAXPROCS", Remedy: oneMachine})
	}
	return old, new
}

func withoutPackage(n result.BenchmarkName) result.BenchmarkName {
	return result.BenchmarkName{Benchmark: n.Benchmark}
}

func withoutProcs(n result.BenchmarkName) result.BenchmarkName {
	return result.BenchmarkName{Package: n.Package, Benchmark: procsSuffix.ReplaceAllString(n.Benchmark, "")}
}

// renamed returns the results under other names, or nil if two would merge.
func (s *Saved) renamed(rename func(result.BenchmarkName) result.BenchmarkName) *Saved {
	copied := *s
	copied.names, copied.runs = nil, make(map[result.BenchmarkName]*runs)
	for _, name := range s.names {
		if copied.runs[rename(name)] != nil {
			return nil
		}
		copied.names, copied.runs[rename(name)] = append(copied.names, rename(name)), s.runs[name]
	}
	return &copied
}

func (s *Saved) common(other *Saved) []result.BenchmarkName {
	return slices.DeleteFunc(slices.Clone(s.names), func(name result.BenchmarkName) bool { return other.runs[name] == nil })
}

func (s *Saved) without(other *Saved) []result.BenchmarkName {
	return slices.DeleteFunc(slices.Clone(s.names), func(name result.BenchmarkName) bool { return other.runs[name] != nil })
}

var procsSuffix = regexp.MustCompile(`-\d+$`)
