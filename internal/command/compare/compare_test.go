package compare

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

func TestAbsentBenchmarks(t *testing.T) {
	pkg := &gotool.Package{ImportPath: "p"}
	a, b := &workload.Benchmark{Package: pkg, Name: "BenchmarkA", Label: "BenchmarkA"}, &workload.Benchmark{Package: pkg, Name: "BenchmarkB/big", Label: "BenchmarkB/big"}
	type (
		found = workload.Discovery
		list  = []*workload.Benchmark
	)
	named := func(name string) []result.BenchmarkName {
		return []result.BenchmarkName{{Package: "p", Benchmark: name}}
	}
	failing := func(name string) []*workload.Failure { return []*workload.Failure{{Package: "p", Benchmark: name}} }
	for _, c := range []struct {
		name         string
		old, working found
		measured     list
		want         []result.GapKind
	}{
		{"added", found{Benchmarks: list{a}}, found{Benchmarks: list{a, b}}, list{a}, nil},
		{"deleted, and measured all the same", found{Benchmarks: list{a, b}}, found{Benchmarks: list{a}}, list{a, b}, nil},
		{"skipped on both sides", found{Benchmarks: list{a}, Skipped: named("BenchmarkB")}, found{Skipped: named("BenchmarkB")}, list{a}, nil},
		{"fixed", found{Benchmarks: list{a}, Failures: failing("BenchmarkB")}, found{Benchmarks: list{a, b}}, list{a}, nil},
		{"gone", found{Benchmarks: list{a, b}}, found{Benchmarks: list{a}}, list{a}, []result.GapKind{result.GapMissing}},
		{"now skipped", found{Benchmarks: list{a, b}}, found{Skipped: named("BenchmarkB/big")}, list{a, b}, []result.GapKind{result.GapSkipped}},
		{"another fails", found{Benchmarks: list{a, b}, Failures: failing("BenchmarkC")}, found{Failures: failing("BenchmarkB")}, list{a}, []result.GapKind{result.GapFailed}},
		{"out of time", found{Benchmarks: list{a}, Unfinished: named("BenchmarkB")}, found{Benchmarks: list{a, b}}, list{a}, []result.GapKind{result.GapCutOff}},
	} {
		var got []result.GapKind
		for _, gap := range absences(c.old, c.working, c.measured) {
			got = append(got, gap.Kind)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v", c.name, got)
		}
	}
}

func TestArgumentsThatNameAFile(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "data", "in.txt")
	for arg, want := range map[string]bool{"data/in.txt": true, "-in=./data": true, file: true, "data/other.txt": false, "-v": false, "-name=": false} {
		if namesFile([]string{arg}, dir, file) != want {
			t.Errorf("%q names it: %t", arg, !want)
		}
	}
}

func TestHelperPackages(t *testing.T) {
	pkg := func(path, name string, imports ...string) *gotool.Package {
		return &gotool.Package{ImportPath: path, Dir: path, Name: name, Imports: imports}
	}
	own := []*gotool.Package{
		pkg("m", "m", "m/internal/core"), pkg("m/bench", "bench"), pkg("m/internal/core", "core"),
		pkg("m/internal/gen", "gen"), pkg("m/mtest", "mtest", "m"),
	}
	if got := helperDirs(own, own[1], gotool.ImportPaths(own)); !slices.Equal(got, []string{"m/internal/gen", "m/mtest"}) {
		t.Errorf("the helpers are %v", got)
	}
}
