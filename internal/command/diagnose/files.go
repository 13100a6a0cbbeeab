package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/imported"
	"github.com/hotline/hotline/internal/profile/tracing"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/rundir"
	"github.com/hotline/hotline/internal/traffic"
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

func (d *diagnoser) diagnoseFiles(ctx context.Context) error {
	in, err := d.readFiles(ctx)
	if err != nil {
		return err
	}
	if err := d.diagnoseImported(ctx, in); err != nil {
		return err
	}
	if err := d.StartRunFolder(); err != nil {
		return err
	}
	return d.referTo(in)
}

// referTo lists the files in the run folder, which they may be too large to be copied to.
func (d *diagnoser) referTo(in inputs) error {
	errs := []error{d.KeepMatched()}
	for _, q := range in.queried {
		errs = append(errs, d.SaveProfile(q.file, analysis.Version{Snapshot: d.Disk()}, q.profile))
	}
	for i, p := range in.profiles[:len(in.profiles)-len(in.queried)] {
		errs = append(errs, d.Raw.Refer(d.Workspace.Path(in.files[i]), string(hotspot.KindOf(p.Profile))))
	}
	for _, t := range in.traces {
		errs = append(errs, d.Raw.Refer(d.Workspace.Path(t.Workload), rundir.KindTrace))
	}
	return errors.Join(errs...)
}

func (d *diagnoser) diagnoseImported(ctx context.Context, in inputs) error {
	if err := d.FindSource(ctx, in.stacks(), d.search()); err != nil {
		return err
	}
	explained, err := d.Explain(ctx, d.Disk(), []*analysis.Profiled{d.chargeImported(in, 0)}, d.options.Causes)
	if err != nil {
		return err
	}
	d.diagnosis.Findings, d.diagnosis.Functions = explained.Findings, explained.Functions
	d.addTraces()
	return nil
}

func (d *diagnoser) search() analysis.SourceSearch {
	search := analysis.SourceSearch{Dir: d.options.Source, Build: d.options.Build}
	if len(d.options.Profiles) > 0 {
		search.Near = d.options.Profiles[0]
	}
	return search
}

func (d *diagnoser) readFiles(ctx context.Context) (inputs, error) {
	in := inputs{name: strings.Join(d.options.Profiles, ", ")}
	for _, path := range d.options.Profiles {
		d.Progress.Step("reading " + path)
		if tracing.IsTrace(d.Workspace.Path(path)) {
			t, err := tracing.Read(ctx, d.Workspace.Path(path))
			if err != nil {
				return in, err
			}
			if t.Workload, in.traces = path, append(in.traces, t); t.Damage != nil {
				d.Warn(fmt.Sprintf("%s is cut short or damaged, so only its first %v is used.", path, t.Duration.Round(time.Millisecond)))
			}
			continue
		}
		p, err := imported.Read(d.Workspace.Path(path))
		if err != nil {
			return in, err
		}
		if p.Stacks == 0 && hotspot.KindOf(p.Profile) == hotspot.Waits {
			d.Warn(path + " has no samples. Block and mutex profiles are off until the program calls runtime.SetBlockProfileRate or SetMutexProfileFraction.")
		} else if p.Stacks == 0 {
			d.Warn(path + " has no samples. The program may have been idle.")
		}
		in.profiles, in.files = append(in.profiles, p), append(in.files, path)
	}
	if d.options.Query != nil {
		err := d.query(ctx, &in)
		return in, err
	}
	return in, nil
}

// matchTargets is for a profile that chooses what to rewrite in the targets.
func (d *diagnoser) matchTargets(ctx context.Context) (inputs, error) {
	in, err := d.readFiles(ctx)
	if err != nil {
		return in, err
	}
	own := slices.DeleteFunc(slices.Clone(d.Project.Packages), func(pkg *gotool.Package) bool { return pkg.Module == nil || !d.Project.Owns(pkg) })
	if d.Matching = imported.Match(in.stacks(), own); len(d.Matching.Packages) == 0 {
		return in, errors.New("the source and the profile do not match: no function of the profile is in " + d.Project.Typed +
			"\n\"hotline diagnose FILE\" shows what the profile is of")
	}
	return in, nil
}

// chargeImported makes one workload of the inputs, and lists them.
func (d *diagnoser) chargeImported(in inputs, index int) *analysis.Profiled {
	d.Matching.Apply()
	ledger, onlyLocks := hotspot.ChargeImported(in.profiles, d.Matching, index)
	ledger.ChargeOrphans(d.LineFor)
	for i, p := range in.profiles {
		d.diagnosis.Profiles = append(d.diagnosis.Profiles, result.Profile{File: in.files[i], Kind: string(hotspot.KindOf(p.Profile)), Stacks: p.Stacks, Duration: p.DurationNanos})
	}
	p := analysis.Imported(in.name, ledger)
	for _, t := range in.traces {
		d.chargeTrace(p, t, d.Matching, index)
	}
	d.Matching.MarkStale(ledger.Spots)
	d.WarnOfMismatch(ledger)
	d.Draw(analysis.Version{Snapshot: d.Disk()}, p)
	if !onlyLocks && ledger.Own.Wait > 0 {
		d.Warn("No goroutine waited for a lock, so the waiting shown is on channels and the like. Much of that is harmless, such as idle workers.")
	}
	d.warnOfDeepStacks(p)
	if ledger.CPUSamples > 0 && ledger.Own.CPU < 0.5 {
		d.Warn(fmt.Sprintf("Only %.0f%% of the CPU has a line of yours on its stack, or is collection of your garbage.", 100*ledger.Own.CPU))
	}
	return p
}

// query adds Pyroscope's profiles to the inputs.
func (d *diagnoser) query(ctx context.Context, in *inputs) error {
	q := d.options.Query
	d.Progress.Step(fmt.Sprintf("asking %s for %v of profiles", traffic.Redact(q.URL), q.To.Sub(q.From).Round(time.Second)))
	profiles, notes, err := q.Run(ctx)
	d.Warn(notes...)
	in.name = cmp.Or(in.name, q.Text)
	for _, p := range profiles {
		kind := hotspot.KindOf(p)
		if kind == "" {
			return fmt.Errorf("that profile measures %s\nhotline reads CPU, heap, block, mutex and goroutine profiles", p.SampleType[0].Type)
		}
		file := rundir.File{Name: "profiles/pyroscope-" + analysis.FileName(len(in.queried)+1, "", p.SampleType[0].Type) + ".pprof", Kind: string(kind)}
		in.profiles, in.files, in.queried = append(in.profiles, hotspot.Whole(p)), append(in.files, file.Name), append(in.queried, queried{file, p.Copy()})
	}
	return err
}

// A queried is a profile as it came, before it is matched with source.
type queried struct {
	file    rundir.File
	profile *profile.Profile
}
