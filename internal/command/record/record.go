// Package record is "hotline record". It makes benchmarks of the calls that a real run makes.
//
// One run is profiled, and shows the candidates. In a second, package capture sends a sample of their calls. Each candidate's
// calls are then tried in a test binary, and the best become benchmarks, whose profiles are held against the real one.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/code/source"
	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/analysis"
	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload"
	"github.com/hotline/hotline/internal/workload/program"
	"github.com/hotline/hotline/internal/workload/recorded"
	"github.com/hotline/hotline/internal/workspace"
	"github.com/hotline/hotline/internal/workspace/edit"
	"github.com/hotline/hotline/internal/workspace/gotool"
)

// DefaultSize is the usual Size.
const DefaultSize = 8 << 20

// serviceWindow is longer than for a diagnosis, as fidelity needs many samples of each function.
const serviceWindow = 10 * time.Second

// Options say what to record, and where to put it.
type Options struct {
	command.Output
	command.Target
	Func *regexp.Regexp // nil for the hottest functions
	Size int            // the most bytes of one benchmark's data
	// Write puts the files into their packages, and Dir, if set, below that directory instead.
	Write, Force    bool
	Dir             string
	KeepCredentials bool
}

type recorder struct {
	*command.Job
	options    Options
	benchmarks []*workload.Benchmark // what the workload runs
	program    *source.Program
	real       []sample
	candidates []*candidate
	scrubber   *recorded.Scrubber               // nil to keep secrets
	builds     map[*source.Package]gotool.Build // for the trials
}

// Run starts a program or a service twice.
func Run(ctx context.Context, ws *workspace.Workspace, options Options) (*result.Recording, error) {
	r := &recorder{Job: command.Begin(ws, "record", options.Output), options: options, builds: map[*source.Package]gotool.Build{}}
	defer r.Close()
	for _, step := range []func(context.Context) error{r.open, r.profile, r.findCandidates, r.capture, r.findSecrets} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	chosen, err := r.choose(ctx)
	if err != nil {
		return nil, err
	}
	if edited := r.EditedMeanwhile(); edited != "" {
		r.Warn(edited)
	}
	res := r.describe(chosen)
	if res.Written, err = r.write(chosen); err != nil {
		return nil, err
	}
	if err := r.StartRunFolder(); err != nil {
		return nil, err
	}
	res.Header = r.Header
	return res, r.Save(res)
}

// open loads the code, and refuses what would fail later before anything has run.
func (r *recorder) open(ctx context.Context) error {
	if o := r.options.Program; r.options.Load != nil {
		o.Window = cmp.Or(o.Window, serviceWindow)
	}
	if err := r.Open(ctx, r.options.Target); err != nil {
		return err
	}
	if pkg := r.Project.Targets[0]; r.options.Program == nil && len(r.Project.Targets) == 1 && pkg.Name == "main" && !pkg.HasTests() {
		return fmt.Errorf("%s has no tests to record\nto run it as a program, add -- and its arguments; as a service, --url", r.Project.Typed)
	}
	var own []string
	for _, pkg := range r.Project.Packages {
		isUsed := func(target *gotool.Package) bool {
			return target.ImportPath == pkg.ImportPath || slices.Contains(target.Deps, pkg.ImportPath)
		}
		if r.Project.ReadOnly(pkg) == "" && len(pkg.Sources()) > 0 && slices.ContainsFunc(r.Project.Targets, isUsed) && !slices.Contains(own, pkg.ImportPath) {
			own = append(own, pkg.ImportPath)
		}
	}
	if len(own) == 0 {
		return fmt.Errorf("no benchmark can be added to %s, as %s\nrun hotline in a copy of its module", r.Project.Typed, r.Project.ReadOnly(r.Project.Targets[0]))
	}
	var err error
	if r.program, err = source.Load(ctx, r.Project.Tool, r.Disk(), own...); err != nil {
		return workload.Explain(err)
	}
	if r.options.Func != nil && !slices.ContainsFunc(declarations(r.program), r.isNamed) {
		return fmt.Errorf("--func %s matches no function of yours that %s uses\nit is matched against names such as Parse, (*Lexer).Next, Lexer.Next and lexer.Parse", r.options.Func, r.Project.Typed)
	}
	if info, err := os.Stat(r.Workspace.Path(r.options.Dir)); r.options.Dir != "" && err == nil && !info.IsDir() {
		return fmt.Errorf("-o %s is a file\nname a directory", r.options.Dir)
	}
	found, err := r.Discover(ctx, r.Disk(), r.options.Time/3)
	r.benchmarks = found.Benchmarks
	return err
}

// profile makes the first run.
func (r *recorder) profile(ctx context.Context) error {
	if _, isProcess := r.Workload.(program.Process); isProcess {
		r.Progress.Say(fmt.Sprintf("hotline record starts %s twice, with its real side effects: once to profile it, and once to capture calls.", r.benchmarks[0].Label))
	}
	code := analysis.CodeOf(r.Project, r.Disk())
	for i, b := range r.benchmarks {
		r.Progress.StepOf(i, len(r.benchmarks), "profiling "+b.Label)
		p, err := r.run(ctx, r.Disk(), b)
		if err != nil {
			return err
		}
		if r.Warn(p.Notes...); p.Raw[0].Profile != nil {
			r.real = append(r.real, r.samplesOf(p.Raw[0].Profile, code)...)
		}
	}
	return nil
}

func (r *recorder) run(ctx context.Context, version edit.Snapshot, b *workload.Benchmark) (*workload.Profile, error) {
	length := max(analysis.ShortestProfile, 2*analysis.LongestProfile/time.Duration(len(r.benchmarks)))
	p, err := r.Workload.Profile(ctx, version, b, workload.ProfileRequest{
		Length: length, OnlyCPU: true, IsWhole: true, Code: analysis.CodeOf(r.Project, version),
		LineFor: func(hotspot.Stack) (hotspot.Frame, int, bool) { return hotspot.Frame{}, 0, false },
	})
	return p, workload.Explain(err)
}

// findSecrets looks through all that was captured. Those of a candidate are replaced when it is tried, before any is written.
func (r *recorder) findSecrets(context.Context) error {
	if r.options.KeepCredentials {
		return nil
	}
	r.Progress.Step("looking for credentials")
	s := recorded.NewScrubber()
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		s.Learn(name, text)
	}
	if o := r.options.Program; o != nil {
		s.Learn("", strings.Join(o.Args, " "))
	}
	if o := r.options.Load; o != nil {
		s.LearnRequests(o.WithSecrets)
	}
	captured := slices.DeleteFunc(slices.Clone(r.candidates), func(c *candidate) bool { return c.recording == nil })
	for _, c := range captured {
		s.Find(c.recording)
	}
	for i, note := range r.Header.Warnings { // which may quote the program's output
		if before, output, ok := strings.Cut(note, "\n"); ok {
			r.Header.Warnings[i] = before + "\n" + s.Text(output)
		}
	}
	r.scrubber = s
	return nil
}

// describe returns the result, without its header.
func (r *recorder) describe(chosen []*candidate) *result.Recording {
	res := &result.Recording{Workload: r.Project.Typed}
	for _, c := range chosen {
		res.Recorded = append(res.Recorded, r.describeBenchmark(c))
	}
	for _, c := range r.candidates {
		isCovered := r.uncovered(c, chosen) < leastShare && !c.isNamed
		isAbove := slices.ContainsFunc(chosen, func(other *candidate) bool { return other.share < 0.8*c.share })
		if c.whyNot != "" && (!isCovered || isAbove) {
			res.NotRecorded = append(res.NotRecorded, result.NotRecorded{Position: r.position(c), Function: c.name(), Share: c.share, Reason: c.whyNot})
		}
	}
	return res
}

func (r *recorder) position(c *candidate) result.Position {
	return result.Position{File: r.Project.Relative(c.file.Path), Line: c.file.Line(c.decl.Pos())}
}

func (r *recorder) describeBenchmark(c *candidate) result.Recorded {
	d := result.Recorded{
		Position: r.position(c), Function: c.name(), Package: c.file.Package.Listed.ImportPath, Share: c.share,
		Calls: len(c.kept.Calls), CallsMade: int64(c.recording.Made), Benchmark: c.benchmark, Source: string(c.source(c.data)), DataSize: len(c.data.Text),
		NsPerOp: c.nsPerOp, Fidelity: c.fidelity, Differences: c.differences, Notes: c.notes, Remaining: c.kept.Kinds(),
	}
	if gaps := c.kept.Gaps(); len(gaps) > 0 {
		d.Notes = append(d.Notes, "These could not be captured, and are left nil: "+result.SomeOf(gaps, 5)+".")
	}
	if c.fidelity < result.LeastFidelity && len(c.replaced) > 0 {
		d.Notes = append(d.Notes, "The replaced values may send the calls another way. If they are no secrets, pass --keep-credentials.")
	}
	if c.kept.IsCut {
		d.Notes = append(d.Notes, "An input was too long for --size, so the benchmark has only its first lines.")
	}
	for _, f := range c.files() {
		d.Files = append(d.Files, r.Project.Relative(f.Path))
	}
	for _, name := range slices.Sorted(maps.Keys(c.replaced)) {
		d.Replaced = append(d.Replaced, result.Replaced{Name: name, Values: c.replaced[name]})
	}
	return d
}

var errNothingRan = errors.New("the run gave no CPU samples in your functions, so nothing is known to be hot\ngive it more work, or name a function with --func")
