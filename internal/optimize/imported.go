package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/imported"
	"github.com/hotline/hotline/internal/profile/tracing"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// inputs are profiles and traces that were made elsewhere.
type inputs struct {
	name     string
	files    []string // of the profiles
	profiles []hotspot.Imported
	traces   []*tracing.Summary
	queried  []queried // those of the profiles that have no file yet
}

// stacks returns all that is to be matched with source.
func (in inputs) stacks() []hotspot.Imported {
	all := slices.Clone(in.profiles)
	for _, t := range in.traces {
		all = append(all, hotspot.Whole(t.Stacks))
	}
	return all
}

// DiagnoseFiles explains the hot lines of options.Profiles, which were made elsewhere.
func DiagnoseFiles(ctx context.Context, options Options, causes Causes) (*result.Diagnosis, error) {
	s := &session{Options: options, header: result.Header{Schema: result.Schema, Command: "diagnose"}}
	if err := s.checkSource(); err != nil {
		return nil, err
	}
	in, err := s.readFiles(ctx)
	if err != nil {
		return nil, err
	}
	diagnosis, err := s.diagnoseImported(ctx, in, causes)
	if err == nil {
		err = s.startRunFolder()
	}
	if err == nil {
		err = s.referTo(in)
	}
	if err != nil {
		return nil, err
	}
	diagnosis.Header = s.header
	return diagnosis, s.raw.SaveResult(diagnosis)
}

// referTo lists the files in the run folder, which they may be too large to be copied to.
func (s *session) referTo(in inputs) error {
	errs := []error{s.keepMatched()}
	for _, q := range in.queried {
		errs = append(errs, s.saveProfile(q.file, version{tree: s.disk()}, q.profile))
	}
	for i, p := range in.profiles[:len(in.profiles)-len(in.queried)] {
		errs = append(errs, s.raw.Refer(in.files[i], string(hotspot.KindOf(p.Profile))))
	}
	for _, t := range in.traces {
		errs = append(errs, s.raw.Refer(t.Workload, rundir.KindTrace))
	}
	return errors.Join(errs...)
}

func (s *session) diagnoseImported(ctx context.Context, in inputs, causes Causes) (d *result.Diagnosis, err error) {
	if err := s.findSource(ctx, in.stacks()); err != nil {
		return nil, err
	}
	defer s.close()
	d = new(result.Diagnosis)
	profiles := []*profiled{s.chargeImported(in, 0, d)}
	if d.Findings, _, err = s.explainHot(ctx, profiles, causes); err != nil {
		return nil, err
	}
	s.addTraces(d, profiles, causes)
	d.Header = s.header
	return d, nil
}

func (s *session) readFiles(ctx context.Context) (inputs, error) {
	in := inputs{name: strings.Join(s.Profiles, ", ")}
	for _, path := range s.Profiles {
		s.Progress.Step("reading " + path)
		if tracing.IsTrace(path) {
			t, err := tracing.Read(ctx, path)
			if err != nil {
				return in, err
			}
			if t.Workload, in.traces = path, append(in.traces, t); t.Damage != nil {
				s.warn(fmt.Sprintf("%s is cut short or damaged, so only its first %v is used.", path, t.Duration.Round(time.Millisecond)))
			}
			continue
		}
		p, err := imported.Read(path)
		if err != nil {
			return in, err
		}
		if p.Stacks == 0 && hotspot.KindOf(p.Profile) == hotspot.Waits {
			s.warn(path + " has no samples. Block and mutex profiles are off until the program calls runtime.SetBlockProfileRate or SetMutexProfileFraction.")
		} else if p.Stacks == 0 {
			s.warn(path + " has no samples. The program may have been idle.")
		}
		in.profiles, in.files = append(in.profiles, p), append(in.files, path)
	}
	if s.Query != nil {
		err := s.query(ctx, &in)
		return in, err
	}
	return in, nil
}

func (s *session) checkSource() error {
	if info, err := os.Stat(s.Workspace.Path(s.Source)); s.Source != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("--source %s is not a directory\nname a directory of the module that the profile is of", s.Source)
	}
	return nil
}

// findSource opens the module that has most of the profiles' functions: the one that
// the user names, or else the current one, one beside the files or one at their paths.
func (s *session) findSource(ctx context.Context, profiles []hotspot.Imported) error {
	dirs := []string{s.Source}
	if s.Source == "" {
		dirs = []string{"."}
		if len(s.Profiles) > 0 {
			dirs = append(dirs, filepath.Dir(s.Profiles[0]))
		}
		dirs = append(dirs, imported.Homes(profiles)...)
	}
	s.Progress.Step("looking for the source")
	var trouble error
	var seen, bestOwn []*gotool.Package
	best := imported.Match(profiles, nil)
	for _, dir := range dirs {
		dir = s.Workspace.Path(dir)
		if slices.ContainsFunc(seen, func(pkg *gotool.Package) bool { return pkg.Dir == dir }) {
			continue
		}
		own, err := gotool.ListModule(ctx, dir, s.Build)
		trouble, seen = cmp.Or(trouble, err), append(seen, own...)
		if m := imported.Match(profiles, own); m.Evidence() > best.Evidence() {
			best, bestOwn = m, own
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(best.Packages)), func(pkg *gotool.Package) bool { return pkg.Name == "main" }) {
			break // a dependency that is replaced by a directory may have more functions
		}
	}
	if s.matching = imported.Match(profiles, bestOwn); best.Evidence() > 0 {
		if trouble = s.openMatched(ctx); trouble == nil {
			return nil
		}
	}
	switch s.matching = imported.Match(profiles, nil); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case trouble != nil && s.Source != "":
		return trouble
	case trouble != nil:
		s.warn("The source could not be loaded, so findings are by function:\n" + trouble.Error())
	case s.Source != "":
		s.warn(fmt.Sprintf("The source and the profile do not match: no function of the profile is in a module at %s. Findings are by function.", s.Source))
	case slices.ContainsFunc(profiles, func(p hotspot.Imported) bool { return p.Stacks > 0 }):
		s.warn("The source was not found, so findings are by function. Run hotline in the module that the profile is of, or name it with --source.")
	}
	return nil
}

func (s *session) openMatched(ctx context.Context) error {
	var dirs []string
	for _, pkg := range s.matching.Packages {
		dirs = append(dirs, pkg.Dir)
	}
	project, err := s.Workspace.Open(ctx, slices.Compact(slices.Sorted(slices.Values(dirs))), s.Build)
	if err != nil {
		return err
	}
	if _, err := project.Compile(ctx, project.Disk, gotool.ImportPaths(project.Targets)...); err != nil {
		project.Close()
		return explain(err)
	}
	s.project, s.header.Root, s.header.GoVersion = project, project.Root, project.Env.GOVERSION
	return nil
}

// matchTargets is for a profile that chooses what to rewrite in the targets.
func (s *session) matchTargets(ctx context.Context) (inputs, error) {
	in, err := s.readFiles(ctx)
	if err != nil {
		return in, err
	}
	own := slices.DeleteFunc(slices.Clone(s.project.Packages), func(pkg *gotool.Package) bool { return pkg.Module == nil || !s.project.Owns(pkg) })
	if s.matching = imported.Match(in.stacks(), own); len(s.matching.Packages) == 0 {
		return in, errors.New("the source and the profile do not match: no function of the profile is in " + strings.Join(s.Targets, " ") +
			"\n\"hotline diagnose FILE\" shows what the profile is of")
	}
	return in, nil
}

// chargeImported makes one workload of the inputs, and lists them in d.
func (s *session) chargeImported(in inputs, index int, d *result.Diagnosis) *profiled {
	s.matching.Apply()
	ledger, onlyLocks := hotspot.ChargeImported(in.profiles, s.matching, index)
	ledger.ChargeOrphans(s.uses().lineFor)
	for i, p := range in.profiles {
		d.Profiles = append(d.Profiles, result.Profile{File: in.files[i], Kind: string(hotspot.KindOf(p.Profile)), Stacks: p.Stacks, Duration: p.DurationNanos})
	}
	p := &profiled{Ledger: ledger, files: in.name}
	for _, t := range in.traces {
		s.chargeTrace(p, t, s.matching, index)
	}
	s.matching.MarkStale(ledger.Spots)
	s.warnOfMismatch(ledger)
	s.draw(version{tree: s.disk()}, p)
	if !onlyLocks && ledger.Own.Wait > 0 {
		s.warn("No goroutine waited for a lock, so the waiting shown is on channels and the like. Much of that is harmless, such as idle workers.")
	}
	if ledger.CPUSamples > 0 && ledger.Own.CPU < 0.5 {
		s.warn(fmt.Sprintf("Only %.0f%% of the CPU has a line of yours on its stack, or is collection of your garbage.", 100*ledger.Own.CPU))
	}
	return p
}

// warnOfMismatch says where the source is not what ran.
func (s *session) warnOfMismatch(ledger *hotspot.Ledger) {
	names := func(functions map[string]bool) string {
		const shown = 3
		var all []string
		for function := range functions {
			all = append(all, hotspot.Frame{Function: function}.ShortName())
		}
		all = slices.Compact(slices.Sorted(slices.Values(all)))
		if len(all) > shown {
			return fmt.Sprintf("%s and %d more", strings.Join(all[:shown], ", "), len(all)-shown)
		}
		return strings.Join(all, ", ")
	}
	if len(s.matching.Lineless) > 0 {
		s.warn("The profile has no line numbers, so findings are by function, and nothing can be rewritten.")
	}
	if len(s.matching.Stale) > 0 {
		s.warn(fmt.Sprintf("The source and the profile do not match in %s. Findings there are by function, with the profile's line numbers; check out the revision that ran to get their causes.", names(s.matching.Stale)))
	}
	if len(s.matching.Moved) > 0 {
		s.warn(fmt.Sprintf("The source does not match the profile line for line: code has moved (%s). Lines were shifted to follow it.", names(s.matching.Moved)))
	}
	for _, spot := range ledger.Spots {
		if spot.Stale || filepath.Ext(spot.File) != ".go" {
			continue
		}
		if !slices.Contains(s.project.PackageOf(spot.File).Sources(), spot.File) {
			s.warn(s.project.Relative(spot.File) + " is not part of the build here, so its findings are by function. Pass its build tags with --tags.")
		}
	}
}

func (s *session) hasForeignProfiles() bool { return len(s.Profiles) > 0 || s.Query != nil }
