package bench

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// A rehearsal is one process that runs some tests several times.
type rehearsal struct {
	proc.Outcome
	took    map[string]time.Duration
	failed  []string
	running string // the last to start or resume
}

func (s *Suite) rehearse(ctx context.Context, version edit.Snapshot, pkg *gotool.Package, tests []test, run Pattern, flags ...string) (*rehearsal, error) {
	cmd, err := s.Project.TestCommand(ctx, gotool.Build{Snapshot: version}, pkg)
	if err != nil {
		return nil, err
	}
	var patterns []string
	for _, t := range tests {
		patterns = append(patterns, run.narrow(t.name))
	}
	got := &rehearsal{took: make(map[string]time.Duration)}
	cmd.Args = append([]string{"-test.short=" + strconv.FormatBool(s.Short), "-test.run=" + strings.Join(patterns, "|")}, flags...)
	cmd.Timeout = s.Patience
	got.Outcome, err = s.Project.RunTests(ctx, cmd, func(e gotool.TestEvent) {
		switch {
		case !slices.ContainsFunc(tests, func(t test) bool { return t.name == e.Test }):
		case e.Action == gotool.TestRun || e.Action == gotool.TestCont:
			got.running = e.Test
		case e.Action == gotool.TestPass:
			got.took[e.Test] = time.Duration(e.Elapsed * float64(time.Second))
		case e.Action == gotool.TestFail && !slices.Contains(got.failed, e.Test):
			got.failed = append(got.failed, e.Test)
		}
	})
	return got, err
}

// repeatable runs the tests in one process, as a benchmark will: twice and, if
// they are quick, many times. It returns those that always pass.
func (s *Suite) repeatable(ctx context.Context, version edit.Snapshot, pkg *gotool.Package, tests []test, run Pattern, d *workload.Discovery) ([]test, error) {
	const mostRestarts, mostRuns, affordable = 10, 200, 500 * time.Millisecond
	count, flags := 2, []string(nil)
	for range mostRestarts {
		if len(tests) == 0 {
			return nil, nil
		}
		got, err := s.rehearse(ctx, version, pkg, tests, run, append(flags, "-test.count="+strconv.Itoa(count))...)
		if err != nil {
			return nil, err
		}
		dropped, why := got.failed, "it fails, at least when it is repeated"
		switch more := min(mostRuns, 2*int(affordable/got.Wall)); {
		case got.OK() && got.running == "":
			d.LeaveOut(pkg, "the tests", "TestMain exits before any has started\n"+workload.LastLines(got.Output))
			return nil, nil
		case got.OK() && count == 2 && more > count:
			count = more
			continue
		case got.OK():
			for i, t := range tests {
				tests[i].takes = got.took[t.name]
			}
			return tests, nil
		case len(dropped) > 0:
		case flags == nil && !got.TimedOut: // one at a time, the last to run is the culprit
			flags = []string{"-test.parallel=1"}
			continue
		case got.running == "":
			d.LeaveOut(pkg, "the tests", "they end with "+got.Status+" before any has started")
			return nil, nil
		case got.TimedOut:
			dropped, why = []string{got.running}, tooSlow
		default:
			dropped, why = []string{got.running}, "it ends the process, at least when it is repeated"
		}
		for _, name := range dropped {
			d.LeaveOut(pkg, name, why)
		}
		tests = slices.DeleteFunc(tests, func(t test) bool { return slices.Contains(dropped, t.name) })
	}
	d.LeaveOut(pkg, "the tests", "too many of them fail")
	return nil, nil
}

// withoutSleepers leaves out tests that mostly wait, which would take the time
// of the profile and add nothing to it. It keeps one.
func (s *Suite) withoutSleepers(ctx context.Context, version edit.Snapshot, pkg *gotool.Package, tests []test, run Pattern, d *workload.Discovery) ([]test, error) {
	const noticeable, longest, mostRuns = 20 * time.Millisecond, 2 * time.Second, 20
	suspects := slices.DeleteFunc(slices.Clone(tests), func(t test) bool { return t.takes < noticeable || t.takes > longest })
	for _, suspect := range suspects[:min(len(suspects), mostRuns)] {
		got, err := s.rehearse(ctx, version, pkg, []test{suspect}, run)
		if err != nil {
			return nil, err
		}
		if len(tests) == 1 || got.CPU >= got.Wall/4 {
			continue
		}
		working, err := s.shareAtWork(func(trace string) error {
			_, err := s.rehearse(ctx, version, pkg, []test{suspect}, run, trace)
			return err
		})
		if err != nil {
			return nil, err
		} else if working < 0.25 {
			d.LeaveOut(pkg, suspect.name, "it mostly waits")
			tests = slices.DeleteFunc(tests, func(t test) bool { return t == suspect })
		}
	}
	return tests, nil
}

const tooSlow = "too slow to repeat (raise --time, or narrow --run)"

// quickest leaves out the slowest tests until the rest fit, but keeps one.
func quickest(pkg *gotool.Package, tests []test, budget time.Duration, d *workload.Discovery) []test {
	var total time.Duration
	for _, t := range tests {
		total += t.takes
	}
	for total > budget && len(tests) > 1 {
		slowest := slices.MaxFunc(tests, func(a, b test) int { return cmp.Compare(a.takes, b.takes) })
		d.LeaveOut(pkg, slowest.name, tooSlow)
		tests, total = slices.DeleteFunc(tests, func(t test) bool { return t == slowest }), total-slowest.takes
	}
	return tests
}
