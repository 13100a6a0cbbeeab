package optimize

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// errNoBenchmarks is the cause of the error when a version has none to run.
var errNoBenchmarks = errors.New("no benchmark")

// discover builds and finds the selected benchmarks of tree.
func (s *session) discover(ctx context.Context, tree edit.Snapshot, budget time.Duration) (workload.Discovery, error) {
	if s.program != nil {
		return s.buildProgram(ctx, tree)
	}
	targets, err := s.project.TargetsIn(ctx, tree)
	if err != nil {
		return workload.Discovery{}, explain(err)
	}
	families, others, err := workload.Families(tree, targets, s.Benchmarks)
	if err == nil && len(families) == 0 && len(targets) > 0 {
		_, err = s.project.Compile(ctx, tree, gotool.ImportPaths(targets)...)
	}
	if err == nil && len(families) > 0 {
		s.Progress.Step("building, and running each benchmark once")
		err = s.runner.Build(ctx, tree, families)
	}
	if err != nil {
		return workload.Discovery{}, explain(err)
	}
	found, err := s.runner.Discover(ctx, tree, families, s.Benchmarks, budget)
	targetsTyped := strings.Join(s.Targets, " ")
	switch {
	case err != nil:
		return found, explain(err)
	case len(found.Benchmarks) > 0:
		for _, failure := range found.Failures {
			s.warn(failure.Error())
		}
		return found, nil
	case len(found.Failures) > 0:
		return found, explain(found.Failures[0])
	case len(found.LeftOut) > 0:
		return found, fmt.Errorf("%w ran: %s: %s\nchoose others with --bench", errNoBenchmarks, found.LeftOut[0].Name, found.LeftOut[0].Reason)
	case len(families)+others > 0:
		return found, fmt.Errorf("%w in %s matches --bench %s\nlist them with: go test -list Benchmark %[2]s", errNoBenchmarks, targetsTyped, s.Benchmarks.Bench.Text)
	}
	if len(targets) == 1 && targets[0].Name == "main" {
		return found, fmt.Errorf("there are %ws in %s\nto run it as a program, add -- and its arguments; as a service, --url; or write a func BenchmarkX(b *testing.B)", errNoBenchmarks, targetsTyped)
	}
	return found, fmt.Errorf("there are %ws in %s\nwrite a func BenchmarkX(b *testing.B) that runs the slow code", errNoBenchmarks, targetsTyped)
}

// discoverWorkload is like discover for the code on disk, and adds the tests
// that the user chose or, for want of benchmarks, all.
func (s *session) discoverWorkload(ctx context.Context) (workload.Discovery, error) {
	found, err := s.discover(ctx, s.disk(), s.Time/3)
	if s.program != nil {
		return found, err
	}
	selection, lacking := s.Benchmarks, errors.Is(err, errNoBenchmarks)
	if lacking && s.TestsAsFallback {
		selection.Run, _ = workload.ParsePattern(".")
	}
	switch targets := strings.Join(s.Targets, " "); {
	case err != nil && !lacking:
		return found, err
	case !workload.HasTests(s.project.Targets, selection.Run) && selection.Bench.Text == "":
		return found, fmt.Errorf("no test or example in %s matches --run %s\nlist them with: go test -list '^(Test|Example)' %[1]s", targets, selection.Run.Text)
	case !workload.HasTests(s.project.Targets, selection.Run):
		return found, err
	}
	s.Progress.Step("rehearsing the tests")
	const runsInAProfile = 12
	start, benchmarks := time.Now(), len(found.Benchmarks)
	if err := s.runner.DiscoverTests(ctx, s.project.Targets, selection, s.Time/runsInAProfile, &found); err != nil {
		return found, explain(err)
	}
	if found.Spent += min(time.Since(start), s.Time/3); len(found.Benchmarks) == 0 {
		last := found.LeftOut[len(found.LeftOut)-1]
		return found, fmt.Errorf("there is no benchmark to run, and no test can serve as one: %s: %s\nwrite a func BenchmarkX(b *testing.B) that runs the slow code", last.Name, last.Reason)
	}
	if len(found.Benchmarks) > benchmarks {
		why := "The"
		if s.Benchmarks.Run.Text == "" {
			why = "As there are no benchmarks, the"
		}
		s.warn(why + " workload is tests and examples, which may not resemble production: they favour small inputs and rare cases.")
	}
	return found, nil
}
