// Package check tests that a change to the user's code keeps its behaviour.
// Every check is against the baseline: what was already wrong there is
// reported, and not held against the change.
package check

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A Checker checks changes to one baseline, and remembers what it learns of it.
type Checker struct {
	Project  *gotool.Project
	Workload workload.Workload
	Baseline edit.Snapshot

	Tests   string // a pattern as for go test -run; empty for all
	Short   bool
	Timeout time.Duration // for one package's tests
	// EdgeCases are strings for the differential check to try.
	EdgeCases []string
	// Ignore holds the fields in which a program or a service may answer differently.
	Ignore []string

	mu        sync.Mutex
	baselines map[string]*suite
}

// A Change is what to check.
type Change struct {
	// From is the baseline, or a version of it that has passed already.
	From, To edit.Snapshot
	// Unapplied are the parts of the change that neither From nor To can hold.
	Unapplied []edit.Unapplied
	// ByRules means that hotline's own rules made the change. Each rewrites only where it has shown the result to be the same.
	ByRules bool

	// The first step sets the following.

	// Tested is To with From's tests, benchmarks and all files that only they can read, so that a
	// change cannot pass, or gain, by editing those. It lacks the old tests that no longer compile.
	Tested          edit.Snapshot
	OldWithNewTests edit.Snapshot
	files           *inventory
	changed         []*gotool.Package        // with files that differ
	affected        []*gotool.Package        // those, and the user's that import them
	newTests        []*gotool.Package        // with tests or test data that differ
	dropped         map[string][]droppedTest // by import path
	adapted         map[string][]string      // those of dropped whose new form passes

	// The caller may then set the benchmarks that show the gain, and the
	// version that they run in, which is Tested at first.
	Benchmarks []*workload.Benchmark
	Measured   edit.Snapshot

	probed *probed
	// What the program's check has shown.
	answersAgree, answersDiffer, hangs bool
}

// EditsTests reports whether the change touches any test or test data.
func (c *Change) EditsTests() bool { return len(c.newTests) > 0 }

// A Step is one check.
type Step struct {
	Name result.CheckName
	Run  func(context.Context, *Change) (result.Check, error)
}

// observer returns the workload if it has answers that must stay the same, or else nil.
func (c *Checker) observer() workload.Observer {
	observer, _ := c.Workload.(workload.Observer)
	return observer
}

// repeater is for a change that has Benchmarks, and no observer.
func (c *Checker) repeater() workload.Repeater { return c.Workload.(workload.Repeater) }

func (c *Checker) isService() bool { return c.observer().Subject().Kind == result.KindService }

// repeated returns the benchmarks of a change, unless those are a program, which has a check of its own.
func (c *Change) repeated() []*workload.Benchmark {
	return slices.DeleteFunc(slices.Clone(c.Benchmarks), func(b *workload.Benchmark) bool { return b.Kind != result.KindBenchmark })
}

// Build returns the first check, which prepares the change for the others.
func (c *Checker) Build() Step { return Step{result.CheckBuild, c.build} }

// Steps returns the checks that follow Build, in the order to run them.
func (c *Checker) Steps(change *Change) []Step {
	steps := []Step{{result.CheckVet, c.vet}, {result.CheckTests, c.tests}}
	if change.EditsTests() {
		steps = append(steps, Step{result.CheckNewTests, c.newTests})
	}
	if c.observer() != nil {
		steps = append(steps, c.programStep())
	}
	return append(steps, Step{result.CheckRace, c.race}, Step{result.CheckDifferential, c.differential}, Step{result.CheckCoverage, c.coverage})
}

func passed(detail string) result.Check { return result.Check{Status: result.Passed, Detail: detail} }

func skipped(detail string) result.Check { return result.Check{Status: result.Skipped, Detail: detail} }

func failed(detail, output string) result.Check {
	return result.Check{Status: result.Failed, Detail: detail, Output: clip(output)}
}

// clip keeps the start of a tool's output, which names the fault.
func clip(output string) string {
	const maxLines, maxWidth = 40, 400
	lines := strings.Split(strings.Trim(output, "\n"), "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], "...")
	}
	for i, line := range lines {
		if len(line) > maxWidth {
			lines[i] = strings.ToValidUTF8(line[:maxWidth], "") + "..."
		}
	}
	return strings.Join(lines, "\n")
}

// firstLine returns the first line of a complaint that says something.
func firstLine(text string) string {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "#") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

func isComplaint(err error) bool {
	_, ok := errors.AsType[*gotool.Error](err)
	return ok
}

// each calls f for all packages, several at a time, and returns the results in order.
func each[R any](ctx context.Context, packages []*gotool.Package, f func(context.Context, *gotool.Package) (R, error)) ([]R, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	results := make([]R, len(packages))
	for i, pkg := range packages {
		group.Go(func() (err error) {
			results[i], err = f(ctx, pkg)
			return err
		})
	}
	return results, group.Wait()
}

// list joins the first few names.
func list(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// testable returns the affected packages that have tests in either version.
func (c *Change) testable() []*gotool.Package {
	return slices.DeleteFunc(slices.Clone(c.affected), func(p *gotool.Package) bool { return !p.HasTests() && !slices.Contains(c.newTests, p) })
}
