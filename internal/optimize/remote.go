package optimize

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/proc"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/live"
	"github.com/hotline/hotline/internal/profile/tracing"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
	"github.com/hotline/hotline/internal/workload"
)

// A Remote is a process that is running already.
type Remote struct {
	URL    *url.URL
	Header traffic.Header
	TLS    *tls.Config
	Load   *load.Options // to put it under, if set
}

const remoteWindow = 10 * time.Second

func (s *session) dial(ctx context.Context) (*live.Remote, error) {
	s.Progress.Step("reaching " + traffic.Redact(s.Remote.URL))
	if err := s.checkSource(); err != nil {
		return nil, err
	}
	return live.Dial(ctx, s.Remote.URL, s.Remote.Header, s.Remote.TLS)
}

// DiagnoseRemote profiles a process that is running already. If that goes away
// after something has been collected, it returns both a result and an error.
func DiagnoseRemote(ctx context.Context, options Options, causes Causes) (*result.Diagnosis, error) {
	s := &session{Options: options, header: result.Header{Schema: result.Schema, Command: "diagnose", Warnings: options.Notes}}
	process, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer process.Close()
	dir, err := os.MkdirTemp("", "hotline-")
	if err != nil {
		return nil, err
	}
	proc.RemoveAtExit(dir)
	defer os.RemoveAll(dir)

	run, window := new(workload.Run), cmp.Or(s.Window, remoteWindow)
	s.Progress.Step(fmt.Sprintf("profiling %s for %v", process, window))
	err = run.RecordUnderLoad(ctx, process, s.Remote.Load, window, remoteWindow, filepath.Join(dir, "trace"))
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		s.crash = fmt.Errorf("lost %s: %w", process, err)
	}
	if s.warnOfRun(run); len(run.Profiles()) == 0 && run.Trace == "" {
		return nil, cmp.Or(s.crash, fmt.Errorf("%s gave no profile\n%s", process, strings.Join(run.Notes, "\n")))
	}
	if err := s.startRunFolder(); err != nil {
		return nil, err
	}
	in, err := s.keepRemote(ctx, run)
	if err != nil {
		return nil, err
	}
	in.name = process.String()
	if run.CPU != nil && len(run.CPU.Sample) < fewSamples {
		s.warn("The process used little CPU, so its shares are rough. Profile it for longer with --time, or put it under load with --url and --rate.")
	}
	diagnosis, err := s.diagnoseImported(ctx, in, causes)
	if err != nil {
		return nil, err
	}
	diagnosis.Load = run.Load
	return diagnosis, errors.Join(s.crash, s.keepMatched(), s.raw.SaveResult(diagnosis))
}

// keepRemote saves a run's profiles before they are matched with source, which changes them.
func (s *session) keepRemote(ctx context.Context, run *workload.Run) (in inputs, err error) {
	for _, raw := range rawProfiles(&run.Capture) {
		if raw.Profile == nil {
			continue
		}
		file := rundir.File{Name: "profiles/" + raw.kind + ".pprof", Kind: raw.kind}
		if err := s.saveProfile(file, version{tree: s.disk()}, raw.Profile); err != nil {
			return in, err
		}
		in.profiles, in.files = append(in.profiles, hotspot.Whole(raw.Profile)), append(in.files, filepath.Join(s.raw.Path(), file.Name))
	}
	if run.Trace == "" {
		return in, nil
	}
	if summary, err := tracing.Read(ctx, run.Trace); err != nil {
		s.warn("The execution trace could not be read, so it is left out.")
	} else {
		summary.Workload = traffic.Redact(s.Remote.URL)
		in.traces = append(in.traces, summary)
	}
	return in, s.raw.Move(rundir.File{Name: "traces/process.trace", Kind: rundir.KindTrace}, run.Trace)
}
