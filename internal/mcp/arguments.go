package mcp

// This file turns the arguments of tools into options. They are named as the flags are, so advice that names a flag holds here too.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/command"
	"github.com/hotline/hotline/internal/command/compare"
	"github.com/hotline/hotline/internal/command/diagnose"
	"github.com/hotline/hotline/internal/command/verify"
	"github.com/hotline/hotline/internal/judge"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/workload/bench"
	"github.com/hotline/hotline/internal/workspace"
)

type targetArguments struct {
	Dir       string   `json:"dir" jsonschema:"the absolute path of the Go module, or of a directory in it"`
	Packages  []string `json:"packages,omitempty" jsonschema:"packages as go test takes them, relative to dir, such as ./parser or ./... (default: the one in dir)"`
	Bench     string   `json:"bench,omitempty" jsonschema:"a regexp that picks benchmarks, as for go test -bench (default: all); a few give a quicker and sharper answer"`
	SkipBench string   `json:"skip_bench,omitempty" jsonschema:"a regexp for benchmarks to leave out"`
	Run       string   `json:"run,omitempty" jsonschema:"a regexp that picks tests to use in place of benchmarks"`
	Tags      string   `json:"tags,omitempty" jsonschema:"build tags, separated by commas"`
	Short     bool     `json:"short,omitempty" jsonschema:"pass -short to tests and benchmarks"`
}

// A reader parses arguments, and collects what is wrong with them.
type reader struct{ err error }

func (r *reader) check(name string, err error) {
	if err != nil {
		r.err = errors.Join(r.err, fmt.Errorf("%s: %w", name, err))
	}
}

func (r *reader) pattern(name, text string) bench.Pattern {
	if text == "" {
		return bench.Pattern{}
	}
	pattern, err := bench.ParsePattern(text)
	r.check(name, err)
	return pattern
}

func (r *reader) duration(name, text string, usual time.Duration) time.Duration {
	if text == "" {
		return usual
	}
	d, err := command.ParseDuration(text)
	r.check(name, err)
	return d
}

func (r *reader) target(a targetArguments, testsAsFallback bool) command.Target {
	switch info, err := os.Stat(a.Dir); {
	case !filepath.IsAbs(a.Dir):
		r.check("dir", fmt.Errorf("%q is not an absolute path; the server does not know your working directory", a.Dir))
	case err != nil:
		r.check("dir", err)
	case !info.IsDir():
		r.check("dir", fmt.Errorf("%s is a file; name its directory", a.Dir))
	}
	for _, name := range a.Packages {
		if name == "" || name[0] == '-' || strings.Contains(name, "://") {
			r.check("packages", fmt.Errorf("%q is no package; write a directory such as ./parser, a pattern such as ./..., or an import path", name))
		}
	}
	target := command.DefaultTarget()
	if len(a.Packages) > 0 {
		target.Patterns = a.Packages
	}
	if a.Bench != "" || a.Run != "" {
		target.Bench.Bench, target.Bench.Run = r.pattern("bench", a.Bench), r.pattern("run", a.Run)
	} else {
		target.Bench.TestsAsFallback = testsAsFallback
	}
	target.Bench.Skip = r.pattern("skip_bench", a.SkipBench)
	target.Build.Tags, target.Bench.Short = a.Tags, a.Short
	return target
}

type diagnoseArguments struct {
	targetArguments
	Time string `json:"time,omitempty" jsonschema:"the time limit for profiling, such as 20s (default: 1m)"`
}

func (a diagnoseArguments) task() (task, error) {
	var r reader
	options := diagnose.Options{Target: r.target(a.targetArguments, true)}
	options.Time = r.duration("time", a.Time, options.Time)
	return task{"diagnose", a.Dir, func(ctx context.Context, ws *workspace.Workspace, output command.Output) (result.Report, error) {
		options.Output = output
		return diagnose.Run(ctx, ws, options)
	}}, r.err
}

type timingArguments struct {
	Base   string `json:"base,omitempty" jsonschema:"the git revision that the working tree is compared with (default: HEAD)"`
	Time   string `json:"time,omitempty" jsonschema:"the time limit for measuring each benchmark, such as 2m"`
	Budget string `json:"budget,omitempty" jsonschema:"the time limit for the whole job, which then reports what is settled"`
}

type verifyArguments struct {
	targetArguments
	timingArguments
	Patch   string   `json:"patch,omitempty" jsonschema:"the text of a unified diff to judge without applying it; leave it out to judge your edits to the files"`
	Require []string `json:"require,omitempty" jsonschema:"the least gain that counts, such as time=20%; also cpu, bytes and allocs"`
	Allow   []string `json:"allow,omitempty" jsonschema:"kinds of difference that the user has agreed to accept: error-text, old-panic, nil-empty, growth"`
	Corpus  []string `json:"corpus,omitempty" jsonschema:"files or folders of real inputs on which to compare old and new"`
	Tests   string   `json:"tests,omitempty" jsonschema:"a regexp that picks the tests to check with, as for go test -run (default: all)"`
	Effort  string   `json:"effort,omitempty" jsonschema:"the time limit for the search for differences, such as 30s"`
}

func (a verifyArguments) task() (task, error) {
	var r reader
	options := verify.Options{
		Target: r.target(a.targetArguments, true), CheckOptions: command.DefaultChecks(), Goal: judge.Goal{Margin: judge.DefaultMargin},
		Base: cmp.Or(a.Base, "HEAD"), PatchText: a.Patch,
		TimePerBenchmark: r.duration("time", a.Time, verify.DefaultTime), Budget: r.duration("budget", a.Budget, 0),
	}
	options.Corpus, options.Tests, options.Effort = a.Corpus, r.pattern("tests", a.Tests), r.duration("effort", a.Effort, 0)
	if a.Patch != "" && a.Base != "" {
		r.check("patch", errors.New("patch and base each name a change; pass only one of them"))
	} else if a.Patch != "" && !strings.Contains(a.Patch, "\n") {
		r.check("patch", errors.New("pass the text of the diff, and not the name of a file"))
	}
	for _, text := range a.Require {
		required, err := judge.ParseRequirements(text)
		r.check("require", err)
		options.Goal.Require = append(options.Goal.Require, required...)
	}
	for _, text := range a.Allow {
		kind, err := result.ParseAllowedKind(text)
		r.check("allow", err)
		options.Allow = append(options.Allow, kind)
	}
	return task{"verify", a.Dir, func(ctx context.Context, ws *workspace.Workspace, output command.Output) (result.Report, error) {
		options.Output = output
		return verify.Run(ctx, ws, options)
	}}, r.err
}

type compareArguments struct {
	targetArguments
	timingArguments
}

func (a compareArguments) task() (task, error) {
	var r reader
	options := compare.Options{
		Target: r.target(a.targetArguments, false), Base: cmp.Or(a.Base, "HEAD"), Margin: judge.DefaultMargin,
		TimePerBenchmark: r.duration("time", a.Time, compare.DefaultTime), Budget: r.duration("budget", a.Budget, 0),
	}
	return task{"compare", a.Dir, func(ctx context.Context, ws *workspace.Workspace, output command.Output) (result.Report, error) {
		options.Output = output
		return compare.Run(ctx, ws, options)
	}}, r.err
}
