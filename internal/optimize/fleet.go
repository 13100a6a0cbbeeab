package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/workload"
)

// DiagnoseFleet explains the merged profiles of many processes that are running.
func DiagnoseFleet(ctx context.Context, options Options, causes Causes) (*result.Diagnosis, error) {
	s := &session{Options: options, header: result.Header{Schema: result.Schema, Command: "diagnose"}}
	if err := s.checkSource(); err != nil {
		return nil, err
	}
	scrape := *options.Fleet
	scrape.Window, scrape.Progress = cmp.Or(s.Window, remoteWindow), s.Progress
	f, err := scrape.Run(ctx)
	if err == nil {
		err = s.startRunFolder()
	}
	if err != nil {
		return nil, err
	}
	s.header.Warnings = f.Notes
	interrupted := context.Cause(ctx)
	if interrupted != nil {
		ctx = context.WithoutCancel(ctx) // to explain those that are done
	}
	in, err := s.keepRemote(ctx, &workload.Run{Capture: f.Capture})
	if err != nil {
		return nil, err
	}
	in.name = "the fleet"
	diagnosis, err := s.diagnoseImported(ctx, in, causes)
	if err != nil {
		return nil, err
	}
	diagnosis.Instances = f.Instances
	return diagnosis, errors.Join(interrupted, s.keepMatched(), s.raw.SaveResult(diagnosis))
}

// query adds Pyroscope's profiles to the inputs.
func (s *session) query(ctx context.Context, in *inputs) error {
	q := s.Query
	s.Progress.Step(fmt.Sprintf("asking %s for %v of profiles", traffic.Redact(q.URL), q.To.Sub(q.From).Round(time.Second)))
	profiles, notes, err := q.Run(ctx)
	for _, note := range notes {
		s.warn(note)
	}
	in.name = cmp.Or(in.name, q.Text)
	for _, p := range profiles {
		kind := hotspot.KindOf(p)
		if kind == "" {
			return fmt.Errorf("that profile measures %s\nhotline reads CPU, heap, block, mutex and goroutine profiles", p.SampleType[0].Type)
		}
		file := rundir.File{Name: "profiles/pyroscope-" + fileName(len(in.queried)+1, "", p.SampleType[0].Type) + ".pprof", Kind: string(kind)}
		in.profiles, in.files, in.queried = append(in.profiles, hotspot.Whole(p)), append(in.files, file.Name), append(in.queried, queried{file, p.Copy()})
	}
	return err
}

// A queried is a profile as it came, before it is matched with source.
type queried struct {
	file    rundir.File
	profile *profile.Profile
}
