package check

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
	"github.com/hotline/hotline/internal/workspace/testmodule"
)

const module = `
-- lib/lib.go --
package lib

import (
	"fmt"
	"sync"
)

func Double(n int) int {
	if n > 1000 {
		return n + n
	}
	return 2 * n
}

func OnlyImporterTests() string { return "ok" }

func OnlyFailingTests() int { return 1 }

func Vetted() string { return fmt.Sprintf("%d", "old complaint") }

var (
	mu    sync.Mutex
	count int
)

func Count() {
	mu.Lock()
	defer mu.Unlock()
	count++
}
-- lib/lib_test.go --
package lib

import (
	"os"
	"testing"
)

func TestAlwaysPanics(t *testing.T) { panic("at the baseline") }

func TestAlwaysFails(t *testing.T) { t.Error(OnlyFailingTests()) }

// It passes on every other run.
func TestFlaky(t *testing.T) {
	marker := os.TempDir() + "/flaky"
	if os.Remove(marker) == nil {
		t.Fatal("flaked")
	}
	os.WriteFile(marker, nil, 0o600)
}

func TestDouble(t *testing.T) {
	t.Run("small", func(t *testing.T) {
		if got := Double(2); got != 4 {
			t.Errorf("Double(2) = %d", got)
		}
	})
}

func BenchmarkDouble(b *testing.B) {
	for b.Loop() {
		Double(5000)
	}
}

func BenchmarkCount(b *testing.B) {
	for b.Loop() {
		done := make(chan bool)
		go func() { Count(); close(done) }()
		Count()
		<-done
	}
}
-- app/app.go --
package app

import "example.com/m/lib"

func Status() string { return lib.OnlyImporterTests() }
-- app/app_test.go --
package app

import "testing"

func TestStatus(t *testing.T) {
	if Status() != "ok" {
		t.Error("not ok")
	}
}
`

func TestChecks(t *testing.T) {
	testmodule.SkipSlow(t)
	project := testmodule.Open(t, module)
	path := filepath.Join(project.Root, "lib", "lib.go")
	original, err := edit.ReadDisk(path)
	if err != nil {
		t.Fatal(err)
	}
	suite := &bench.Suite{Project: project, Patience: time.Minute}
	checker := &Checker{Project: project, Workload: suite, Baseline: project.Disk, Timeout: time.Minute, Effort: 2 * time.Second}
	var benchmarks []*workload.Benchmark
	for _, name := range []string{"BenchmarkDouble", "BenchmarkCount"} {
		benchmarks = append(benchmarks, &workload.Benchmark{Package: project.PackageOf(path), Kind: result.KindBenchmark, Name: name, Procs: 2})
	}

	for _, c := range []struct {
		name, old, new string
		check          result.CheckName
		status         result.Status
		detail         string
	}{
		{"old faults are named, not blamed", "2 * n", "n << 1", result.CheckTests, result.Passed, `in 2 packages passed; failing without the change too: TestAlwaysFails, TestAlwaysPanics; flaky: TestFlaky`},
		{"an old vet complaint", "2 * n", "n << 1", result.CheckVet, result.Passed, `1 from before`},
		{"no race", "2 * n", "n << 1", result.CheckRace, result.Passed, `no race`},
		{"tested lines", "2 * n", "n << 1", result.CheckCoverage, result.Passed, `1 of 1`},
		{"a compile error", "2 * n", "2 * m", result.CheckBuild, result.Failed, `lib/lib.go:12:\d+: undefined: m`},
		{"an importer that breaks", "func OnlyImporterTests", "func Renamed", result.CheckBuild, result.Failed, `app/app.go`},
		{"a new vet complaint", "count++", "count = count", result.CheckVet, result.Failed, `^lib/lib.go:\d+.*self-assignment`},
		{"a wrong answer", "2 * n", "3 * n", result.CheckTests, result.Failed, `(?s)TestDouble/small in example.com/m/lib fails.*Double\(2\) = 6`},
		{"a panic", "2 * n", "2 / (n - 2)", result.CheckTests, result.Failed, `(?s)TestDouble.*divide by zero`},
		{"an importer's test", `"ok"`, `"no"`, result.CheckTests, result.Failed, `TestStatus in example.com/m/app`},
		{"a race that only a benchmark shows", "mu.Lock()\n\tdefer mu.Unlock()", "", result.CheckRace, result.Failed, `data race at lib/lib.go`},
		{"lines that only a failing test runs", "return 1", "return 2", result.CheckCoverage, result.Failed, `OnlyFailingTests`},
		{"lines that only an importer's test runs", `"ok"`, `"o" + "k"`, result.CheckCoverage, result.Passed, `1 of 1`},
		{"lines that only a benchmark runs", "n + n\n\t}\n\treturn 2 * n", "n << 1\n\t}\n\treturn n << 1", result.CheckCoverage, result.Failed, `benchmarks run changed lines.*lib/lib.go:10`},
	} {
		t.Run(c.name, func(t *testing.T) {
			change := Change{From: project.Disk, To: project.Disk.With(edit.Tree{path: []byte(strings.Replace(string(original), c.old, c.new, 1))})}
			got := runStep(t, checker, change, benchmarks, c.check)
			if c.check == result.CheckRace && got.Status == result.Skipped && !raceWorks(t, project) {
				t.Skip(got.Detail)
			}
			if got.Status != c.status || !regexp.MustCompile(c.detail).MatchString(got.Detail+"\n"+got.Output) {
				t.Errorf("got %+v, want %s, matching %q", got, c.status, c.detail)
			}
		})
	}
}

func runStep(t *testing.T, checker *Checker, change Change, benchmarks []*workload.Benchmark, name result.CheckName) result.Check {
	t.Helper()
	built, outcome, err := checker.Build(t.Context(), change)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range checker.Steps(built.Measuring(built.From, built.Tested, benchmarks)) {
		if step.Name == name {
			evidence, err := step.Run(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			return evidence.Summary()
		}
	}
	return outcome
}

func raceWorks(t *testing.T, project *gotool.Project) bool {
	_, err := project.Binary(t.Context(), gotool.Build{Package: "example.com/m/app", Snapshot: project.Disk, Race: true})
	return err == nil
}
