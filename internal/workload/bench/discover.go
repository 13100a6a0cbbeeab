package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/recorded"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// Discover implements workload.Workload. It adds the tests that the user chose or, if there are no benchmarks, all.
func (s *Suite) Discover(ctx context.Context, version edit.Snapshot, search workload.Search) (workload.Discovery, error) {
	found, err := s.discoverBenchmarks(ctx, version, search)
	selection, lacking := s.Selection, errors.Is(err, workload.ErrNoBenchmarks)
	if lacking && s.TestsAsFallback {
		selection.Run, _ = ParsePattern(".")
	}
	packages, listErr := s.withTests(ctx, version, selection.Run)
	switch targets := s.Project.Typed; {
	case err != nil && !lacking:
		return found, err
	case listErr != nil:
		return found, listErr
	case len(packages) == 0 && selection.Bench.Text == "":
		return found, fmt.Errorf("no test or example in %s matches --run %s\nlist them with: go test -list '^(Test|Example)' %[1]s", targets, selection.Run.Text)
	case len(packages) == 0:
		return found, err
	}
	s.Progress.Step("trying the tests as a workload")
	const runsInTheBudget = 4
	start, benchmarks := time.Now(), len(found.Benchmarks)
	if err := s.discoverTests(ctx, version, packages, selection, search.Budget/runsInTheBudget, &found); err != nil {
		return found, err
	}
	if found.Spent += min(time.Since(start), search.Budget); len(found.Benchmarks) == 0 {
		last := found.LeftOut[len(found.LeftOut)-1]
		return found, fmt.Errorf("there is no benchmark to run, and no test can serve as one: %s: %s\n%s", last.Name, strings.TrimSpace(last.Reason), writeOrRecord)
	}
	if len(found.Benchmarks) > benchmarks {
		why := "The"
		if s.Selection.Run.Text == "" {
			why = "As there are no benchmarks, the"
		}
		found.Notes = append(found.Notes, why+" workload is tests and examples, which may not resemble production: they favour small inputs and rare cases.")
		if s.Selection.Run.Text == "" {
			found.Notes = append(found.Notes, "To make a benchmark from real calls, run: "+s.recordCommand()+". It can also take them from a program or a service.")
		}
	}
	return found, nil
}

// discoverBenchmarks is Discover without the tests.
func (s *Suite) discoverBenchmarks(ctx context.Context, version edit.Snapshot, search workload.Search) (workload.Discovery, error) {
	targets, err := s.Project.TargetsIn(ctx, version)
	if err != nil {
		return workload.Discovery{}, err
	}
	families, others, err := Families(version, targets, s.Selection)
	if err == nil && len(families) == 0 && len(targets) > 0 {
		_, err = s.Project.Compile(ctx, version, gotool.ImportPaths(targets)...)
	}
	if len(families) > 0 {
		s.Progress.Step("building, and running each benchmark once")
	}
	if err != nil {
		return workload.Discovery{}, err
	}
	found, err := s.RunOnce(ctx, version, families, search)
	for _, b := range found.Benchmarks {
		b.Recorded = recorded.HeaderOf(b.Package.Dir, b.Name)
	}
	targetsTyped := s.Project.Typed
	switch {
	case err != nil:
		return found, err
	case len(found.Benchmarks) > 0:
		return found, nil
	case len(found.Failures) > 0:
		return found, found.Failures[0]
	case len(found.LeftOut) > 0:
		return found, fmt.Errorf("%w ran: %s: %s\nchoose others with --bench", workload.ErrNoBenchmarks, found.LeftOut[0].Name, found.LeftOut[0].Reason)
	case len(families)+others > 0:
		return found, fmt.Errorf("%w in %s matches --bench %s\nlist them with: go test -list Benchmark %[2]s", workload.ErrNoBenchmarks, targetsTyped, s.Selection.Bench.Text)
	}
	if len(targets) == 1 && targets[0].Name == "main" {
		return found, fmt.Errorf("there are %ws in %s\nto run it as a program, add -- and its arguments; as a service, --url\nto make a benchmark from its calls, add the same to: %s", workload.ErrNoBenchmarks, targetsTyped, s.recordCommand())
	}
	return found, fmt.Errorf("there are %ws in %s\n%s", workload.ErrNoBenchmarks, targetsTyped, writeOrRecord)
}

const writeOrRecord = "write a func BenchmarkX(b *testing.B) that runs the slow code, or make one from a program that does: hotline record -w ./cmd/NAME -- ARGS"

func (s *Suite) recordCommand() string {
	if tags := s.Project.Tags(); tags != "" {
		return "hotline record -w --tags " + proc.Quote(tags) + " " + s.Project.Typed
	}
	return "hotline record -w " + s.Project.Typed
}
