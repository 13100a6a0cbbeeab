package check

// This file has what is special about the benchmarks that "hotline record" writes.

import (
	"context"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/recorded"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// recordedFirst returns the benchmarks with real inputs, and then others up to a number in all.
func recordedFirst(all []*workload.Benchmark, most int) []*workload.Benchmark {
	real := slices.DeleteFunc(slices.Clone(all), func(b *workload.Benchmark) bool { return b.Recorded == nil })
	others := slices.DeleteFunc(slices.Clone(all), func(b *workload.Benchmark) bool { return b.Recorded != nil })
	return append(real, others[:max(0, min(len(others), most-len(real)))]...)
}

// recordingOf returns that of a function of the package in dir, or nil.
func recordingOf(benchmarks []*workload.Benchmark, dir, function string) *recorded.Header {
	for _, b := range benchmarks {
		if b.Recorded != nil && b.Package.Dir == dir && b.Recorded.Function == function {
			return b.Recorded
		}
	}
	return nil
}

// dropBrokenRecordings takes out of Tested the recorded benchmarks that name a variable or a type which is gone. That is no fault of the change.
func (c *Checker) dropBrokenRecordings(ctx context.Context, change *Built) error {
	for _, pkg := range change.affected {
		if !slices.ContainsFunc(pkg.TestSources(), func(path string) bool { return strings.HasSuffix(path, recorded.SourceSuffix) }) {
			continue
		}
		err := c.compileTests(ctx, pkg, change.To)
		if isComplaint(err) && isOfRecordings(err) {
			change.brokenRecordings = append(change.brokenRecordings, pkg)
			err = c.dropUncompilable(ctx, change, pkg)
		}
		if err != nil && !isComplaint(err) {
			return err
		}
	}
	return nil
}

// isOfRecordings reports whether a compiler complains only of the files of recorded benchmarks.
func isOfRecordings(complaint error) bool {
	faults := compilerError.FindAllStringSubmatch(complaint.Error(), -1)
	return len(faults) > 0 && !slices.ContainsFunc(faults, func(fault []string) bool { return !strings.HasSuffix(fault[1], recorded.SourceSuffix) })
}

// WithoutOutdated leaves out the benchmarks whose recorded calls would not be real ones after a change, and says why. They hold
// the state that the old code has made, so they lack any field that it did not have or did not use.
func (change *Change) WithoutOutdated(all []*workload.Benchmark) (kept []*workload.Benchmark, reasons []string) {
	for _, b := range all {
		if why := change.outdates(b); why == "" {
			kept = append(kept, b)
		} else {
			reasons = append(reasons, b.Label+" cannot judge this change, as "+why+"; judge it on the program or with --run, and record again afterwards")
		}
	}
	return kept, reasons
}

func (change *Change) outdates(b *workload.Benchmark) string {
	if b.Recorded == nil {
		return ""
	}
	files, _ := edit.Changes(change.From, change.To) // the build reports a file that cannot be read
	fields, uses := [2]map[string]string{{}, {}}, make(map[string]int)
	for _, f := range files {
		for side, text := range [][]byte{f.Before, f.After} {
			file, err := source.Parse(f.Path, text)
			if err != nil || gotool.IsTest(f.Path) {
				continue
			}
			for n := range ast.Preorder(file.Syntax) {
				switch n := n.(type) {
				case *ast.TypeSpec:
					fields[side][file.Syntax.Name.Name+"."+n.Name.Name] = types.ExprString(n.Type)
				case *ast.SelectorExpr:
					uses[n.Sel.Name] += 2*side - 1
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Recorded.Structs)) {
		if name, _, _ = strings.Cut(name, "["); fields[0][name] != fields[1][name] {
			return "it changes the fields of " + name
		}
	}
	for _, field := range b.Recorded.Unread {
		if uses[recorded.LastName(field)] > 0 {
			return "it uses " + field + ", which was not recorded"
		}
	}
	return ""
}
