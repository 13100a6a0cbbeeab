package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// takeProgram makes the one main package among the targets the workload.
func (s *session) takeProgram() error {
	typed := strings.Join(s.Targets, " ")
	switch main := s.project.Targets[0]; {
	case len(s.project.Targets) > 1:
		return fmt.Errorf("%s is %d packages, and a program is one\nname its main package, such as ./cmd/server", typed, len(s.project.Targets))
	case main.Name != "main":
		return fmt.Errorf("%s is not a main package, so it cannot be run\nname one such as ./cmd/server or, to run benchmarks, leave out --, --url, --targets and --stdin", typed)
	case s.project.ReadOnly(main) != "":
		return fmt.Errorf("profiling cannot be added to %s, as %s\nrun hotline in a copy of its module", typed, s.project.ReadOnly(main))
	default:
		s.program, s.runner.Program = workload.ProgramOf(main, s.Program), s.Program
	}
	s.Program.Dir, s.Program.Stdin = s.Workspace.Dir(), s.Workspace.Path(s.Program.Stdin)
	if !live.HooksOf(s.project.Env.GOROOT).Exit && !s.program.IsService() {
		s.warn("This toolchain gives no way to catch os.Exit, so the program must return from main.")
	}
	return nil
}

// buildProgram is discover for a main package.
func (s *session) buildProgram(ctx context.Context, tree edit.Snapshot) (workload.Discovery, error) {
	s.Progress.Step("building " + s.program.Label)
	build, err := s.runner.WithAgent(ctx, gotool.Build{Snapshot: tree})
	if err == nil {
		_, err = s.project.Binary(ctx, build)
	}
	return workload.Discovery{Benchmarks: []*workload.Benchmark{s.program}}, explain(err)
}

// diagnoseProgram profiles and traces the code on disk in one run. If that crashes
// after something has been collected, s.crash says so.
func (s *session) diagnoseProgram(ctx context.Context, d *result.Diagnosis) (*profiled, error) {
	const serviceWindow = 5 * time.Second
	length := cmp.Or(s.Window, s.Time)
	if s.program.IsService() {
		length = cmp.Or(s.Window, serviceWindow)
		s.Progress.Step(fmt.Sprintf("starting %s, and profiling it under load for %v", s.program.Label, length))
	} else {
		s.Progress.Step("running " + s.program.Label)
	}
	dir, err := s.project.TempDir("trace")
	if err != nil {
		return nil, err
	}
	run, err := s.runner.Capture(ctx, s.disk(), s.program, length, filepath.Join(dir, "trace"))
	if run == nil || ctx.Err() != nil {
		return nil, explain(cmp.Or(context.Cause(ctx), err))
	}
	if saveErr := s.raw.Save(rundir.File{Name: "output.txt", Kind: rundir.KindOutput}, []byte(run.Output)); saveErr != nil {
		return nil, saveErr
	}
	if s.crash = explain(err); err != nil && len(run.Profiles()) == 0 {
		return nil, s.crash
	} else if err != nil {
		s.warn(fmt.Sprintf("%s did not last, so these are the findings of its first %v.", s.program.Label, run.Wall.Round(time.Second)))
	}
	code := newProjectCode(s.project, s.disk())
	p := s.chargeRun(run, code, 0)
	d.Load = run.Load
	if s.warnOfRun(run); run.CutShort {
		s.cutShort = fmt.Errorf("%s did not finish in %v, and only a program that ends can be measured\nraise --time or, if it is a service, say with --url how to load it", s.program.Label, length)
		s.warn(fmt.Sprintf("%s was stopped after %v (--time). If it is a service, --url puts it under load.", s.program.Label, length))
	} else if !s.program.IsService() && run.ExitCode != 0 && s.crash == nil {
		s.warnOfStatus(run.ExitCode, run.Output)
	}
	if err := s.keep(1, version{tree: s.disk()}, p); err != nil {
		return nil, err
	}
	if _, err := os.Stat(run.Trace); err != nil || s.crash != nil {
		return p, nil
	}
	return p, s.addTrace(ctx, 1, p, run.Trace, code, 0)
}

// profileProgram is profile for a main package.
func (s *session) profileProgram(ctx context.Context, tree edit.Snapshot, code hotspot.Code, index int) (*profiled, error) {
	const serviceWindow = 3 * time.Second
	length := s.Time
	if s.program.IsService() {
		length = min(cmp.Or(s.Window, serviceWindow), serviceWindow)
	}
	run, err := s.runner.Capture(ctx, tree, s.program, length, "")
	if err != nil {
		return nil, err
	}
	return s.chargeRun(run, code, index), nil
}

// chargeRun charges the profiles of a program or a service to its lines.
func (s *session) chargeRun(run *workload.Run, code hotspot.Code, index int) *profiled {
	p := &profiled{Benchmark: s.program, raw: rawProfiles(&run.Capture), peak: run.After.PeakRSS}
	s.runner.NameOriginals(run.Profiles()...)
	var profiles []hotspot.Imported
	for _, whole := range run.Profiles() {
		profiles = append(profiles, hotspot.Whole(whole))
	}
	p.Ledger, _ = hotspot.ChargeImported(profiles, code, index)
	p.ChargeOrphans(s.uses().lineFor)

	cpu, operations := float64(run.After.CPU-run.Before.CPU), 1.0
	if p.nsPerOp, p.busy = float64(run.Wall), cpu/float64(max(run.Wall, 1)); s.program.IsService() {
		operations = run.Requests()
		p.nsPerOp, p.busy = cpu/operations, 1
	}
	bytes, objects := run.Allocated()
	p.bytesPerOp, p.allocsPerOp = math.Round(bytes/operations), math.Round(objects/operations)
	if run.Heap != nil && run.Heap.Period > 0 {
		p.heapSamples = bytes / float64(run.Heap.Period)
	}
	return p
}

func rawProfiles(c *live.Capture) []rawProfile {
	return []rawProfile{{"cpu", c.CPU}, {"allocs", c.Heap}, {"block", c.Waits}}
}

func (s *session) warnOfStatus(code int, output string) {
	text := fmt.Sprintf("%s exited with status %d.", s.program.Label, code)
	if end := workload.LastLines(output); end != "" {
		text += " The end of its output:\n" + end
	}
	s.warn(text)
}

// warnOfRun passes on what kept a recording from being whole, or its load from being what was asked for.
func (s *session) warnOfRun(run *workload.Run) {
	for _, note := range run.Notes {
		s.warn(note)
	}
	s.warnOfLoad(run.Load)
}

func (s *session) warnOfLoad(l *result.Load) {
	if l == nil || s.crash != nil {
		return
	}
	if failed := l.Requests - l.Succeeded; 100*failed > l.Requests {
		s.warn(fmt.Sprintf("%s of %s requests did not succeed (%s), so the results are partly those of errors.", result.Grouped(failed), result.Grouped(l.Requests), strings.Join(l.Errors, "; ")))
	}
	if l.Stalled > 0 {
		s.warn(fmt.Sprintf("The service stopped answering: no reply came in the last %v, with %s waiting.", l.Stalled.Round(100*time.Millisecond), result.Count(int(l.Abandoned), "request")))
	} else if 10*l.Unsent > l.Requests && l.Failures[result.Timeout] == 0 {
		s.warn(fmt.Sprintf("The service did not keep up: it got %s requests a second. A lower --rate shows it as it is when not overloaded.", result.Grouped(int64(l.Rate))))
	}
}

// explainProgram adds the next step to the failure of a program or a service.
func explainProgram(err error, failure *workload.Failure) error {
	if failure.Kind == workload.Hung && strings.HasPrefix(failure.Detail, "did not finish") {
		return errors.Join(err, errors.New("raise --time or, if it is a service, say with --url how to load it"))
	}
	return err
}
